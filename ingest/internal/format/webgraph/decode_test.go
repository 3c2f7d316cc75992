package webgraph

import (
	"bytes"
	"slices"
	"strconv"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/testutil"
)

// FuzzWebGraph covers the properties and the bits.
func FuzzWebGraph(f *testing.F) {
	f.Add([]byte{0x25, 0x3a, 0x12, 0x2f, 0x5f}, uint8(5), uint8(6), uint8(7), uint8(2), "RESIDUALS_ZETA", false)
	f.Add([]byte{0x25, 0x3a, 0x12, 0x2f, 0x5f}, uint8(9), uint8(9), uint8(1), uint8(0), "BLOCKS_DELTA|REFERENCES_GAMMA", true)
	f.Fuzz(func(t *testing.T, data []byte, nodes, arcs, window, interval uint8, flags string, little bool) {
		text := func(n uint8) string { return strconv.Itoa(int(n)) }
		set, err := parseParameters(map[string]string{
			"nodes": text(nodes), "arcs": text(arcs), "windowsize": text(window), "minintervallength": text(interval),
			"zetak": text(1 + window%32), "compressionflags": flags,
		})
		if err != nil {
			return
		}
		set.littleEndian = little
		source := testutil.Must((&stream.Opener{Stdin: bytes.NewReader(data)}).OpenRaw(t.Context(), "-"))
		source.Size = int64(len(data) + 1)
		defer source.Close()
		total := 0
		err = newDecoder(source, set).decodeAll(func(_ graph.Node, targets []graph.Node) error {
			if total += len(targets); len(targets) > 0 && slices.Max(targets) >= graph.Node(nodes) {
				t.Fatalf("%v among %d nodes", targets, nodes)
			}
			return nil
		})
		if err == nil && total != int(arcs) {
			t.Fatalf("%d arcs of %d", total, arcs)
		}
	})
}
