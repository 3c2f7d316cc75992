package ingest

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"
)

// packBits packs a string of ones and zeros, from the top of each byte.
func packBits(text string) string {
	text = strings.ReplaceAll(text, " ", "")
	compressText := make([]byte, (len(text)+7)/8)
	for i, c := range text {
		compressText[i/8] |= byte(c-'0') << (7 - i%8)
	}
	return string(compressText)
}

func encodeGamma(values ...uint64) (text string) {
	for _, x := range values {
		text += fmt.Sprintf("%0*b", 2*bits.Len64(x+1)-1, x+1)
	}
	return text
}

// Node 0 has the run 1, 2 and the single 4. Node 1 skips 1, copies 2 and 4 and adds 0.
var (
	smallBV = packBits(encodeGamma(3) + "1" + encodeGamma(1, 2, 0) + "01 00001" +
		encodeGamma(3) + "01" + encodeGamma(2, 0, 0, 0) + "1 010" + encodeGamma(0, 0, 0))
	deltaBlocksBV = packBits(encodeGamma(3) + "1" + encodeGamma(1, 2, 0) + "01 00001" +
		encodeGamma(3) + "01" + "0101 1 1" + encodeGamma(0) + "1 010" + encodeGamma(0, 0, 0))
	smallBVProperties = "nodes=5\narcs=6\nwindowsize=7\nminintervallength=2\n"
)

func TestWebGraph(t *testing.T) {
	const expected = "0>1 0>2 0>4 1>0 1>2 1>4 3"
	bv := func(name, graph, properties, expected string) loadCase {
		return loadCase{name: name, path: "g.graph", files: files{"g.graph": graph, "g.properties": properties}, expected: expected}
	}
	named := bv("named", smallBV, smallBVProperties, "a>b a>c a>e b>a b>c b>e d")
	named.files["v"], named.options.Nodes = "0 a\n1 b\n2 c\n3 d\n4 e\n", []string{"v"}
	runCases(t, []loadCase{
		bv("default codes", smallBV, smallBVProperties, expected),
		named,
		bv("other codes", packBits("0100 0101 1 1"), "nodes=3\narcs=1\nwindowsize=0\nminintervallength=0\ncompressionflags=OUTDEGREES_DELTA | RESIDUALS_DELTA|OFFSETS_DELTA", "0>1 2"),
		bv("webgraph-rs block count", deltaBlocksBV, smallBVProperties+"endianness=big\ncompressionflags=BLOCKS_DELTA", expected),
		bv("unknown code", smallBV, smallBVProperties+"compressionflags=RESIDUALS_NIBBLE", `!"RESIDUALS_NIBBLE" is not supported`),
		bv("truncated", smallBV[:3], smallBVProperties, "!truncated"),
		bv("arcs missing", smallBV, smallBVProperties+"arcs=7", "!declares 7 arcs"),
		bv("out of range", smallBV, smallBVProperties+"nodes=4", "!corrupt"),
		bv("excessive size", smallBV, smallBVProperties+"nodes=4000000000", "!truncated"),
		bv("no window", smallBV, "nodes=5\narcs=6", "!g.properties: windowsize"),
		{name: "alone", path: "g.graph", files: files{"g.graph": smallBV}, options: Options{Format: WebGraph}, expected: "!needs g.properties"},
	})
}
