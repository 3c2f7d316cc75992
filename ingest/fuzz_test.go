package ingest

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/format/delimited"
	"github.com/surferrank/surfer/ingest/internal/scan"
)

// FuzzText covers every text format: no panic, every error located, and the
// fast paths agreeing with the general one.
func FuzzText(f *testing.F) {
	for i, text := range []string{
		"1 2\n2 3\n", "T\nsource;target;weight\n\"a\"\"\";b;0,5\n", "a\t\"b\nc\"\n#x\ty\n", `{"from":"a","to":1}`,
		"Type,Source,Destination,Follow\nHREF,a,b,true\n", "# Nodes: 2 Edges: 1\n1\t2\n", "% bip positive\n% 1 2 2\n1 2 3\n",
		"%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 .5\n", "%%MatrixMarket matrix array real general\n2 2\n1\n0\n2\n3\n",
		"# Transitions (DTMC)\n2 1\n0 1 1/1 a\n", ",a,b\na,1/2,0.5\nb,0,1\n", "http://a.org/ b.com\n", "\xff\xfea\x00,\x00b\x00",
		strings.Repeat("12 345\r\n", 30), strings.Repeat("12345678901,2,0.25\n", 8), "escaped_source\tescaped_target\na\\t\tb\n",
		"p sp 2 1\na 1 2 3\n", "*Vertices 2\n1 a\n*Edges\n1 2\n*Matrix\n0 1\n1 0\n", "2 1 11\n1 2 3\n1 1 3\n", "a b {'weight': 2}\n", "dtmc\n0 1 1\n",
		`<graphml><graph><edge source="a" target="b"/></graph></graphml>`, `{"src":1,"dst":[2,"\u00e9"]}` + "\n" + `{"src":"a\n","dst":1.5}`,
		"Type,Source,Destination,Follow\nHREF,a,b,true\nHTTP Redirect,b,c,true\nHTML Canonical,c,b,true\n",
	} {
		f.Add([]byte(text), uint16(0), []byte("id,name\n1,a\n2,b\n3,c\n"))
		f.Add([]byte(text), uint16(i*977), []byte("a\nb c\n"))
	}
	f.Fuzz(func(t *testing.T, text []byte, flags uint16, nodes []byte) {
		flag := func(bit int) bool { return flags>>bit&1 == 1 }
		options := Options{SkipBadLines: flag(0), ReverseHosts: flag(1) && flag(2), Header: []Header{"", "", HasHeader, NoHeader}[flags>>3&3]}
		options.Threads, options.Weight, options.Group = 1, []string{"", "", NoWeight, "3"}[flags>>5&3], []Group{"", "", "", ByDomain}[flags>>7&3]
		if formats := Formats(); flag(9) {
			options.Format = formats[int(flags>>12)%len(formats)]
		}
		if hasLongNumber(text) && (bytes.ContainsAny(text, "%#*p") || options.Format != "") {
			t.Skip("a header may declare millions of nodes, which is allowed but slow")
		}
		paths := []string{"-"}
		if options.Stdin = bytes.NewReader(text); flag(10) && flag(11) {
			writeFiles(t, files{"n": string(nodes)})
			options.Nodes = []string{"n"}
		}
		g, _, err := Load(t.Context(), paths, options)
		if _, located := errors.AsType[*ParseError](err); err != nil && !located {
			t.Fatalf("no file named in %v", err)
		}
		delimited.DisableFastPaths = true
		defer func() { delimited.DisableFastPaths = false }()
		options.Stdin = bytes.NewReader(text)
		general, _, generalErr := Load(t.Context(), paths, options)
		if err != nil || generalErr != nil {
			if err == nil || generalErr == nil || err.Error() != generalErr.Error() {
				t.Fatalf("actual %v, but without the fast paths %v", err, generalErr)
			}
		} else if formatGraph(g) != formatGraph(general) || !slices.Equal(listNodes(g), listNodes(general)) {
			t.Fatalf("actual %q, but without the fast paths %q", formatGraph(g), formatGraph(general))
		}
	})
}

func hasLongNumber(text []byte) bool {
	return slices.ContainsFunc(bytes.Fields(text), func(word []byte) bool {
		id, ok := scan.ParseID(word)
		return ok && id > 9999 && id < 1<<27
	})
}

// FuzzValues covers tables of values.
func FuzzValues(f *testing.F) {
	for _, text := range []string{"node\tscore\na\t1e-3\n", "a;0,5\nb;1/3\n", "a\n", `{"node":"a","score":1}`, "0.30000000000000004", "18446744073709551615 "} {
		f.Add([]byte(text))
	}
	names := graph.TextNames([]byte("ab#c"), []uint64{1, 2, 4})
	f.Fuzz(func(t *testing.T, text []byte) {
		vec, err := ReadVector(t.Context(), "-", names, ValueOptions{SkipUnknown: len(text)%2 == 0, Stdin: bytes.NewReader(text)})
		if _, located := errors.AsType[*ParseError](err); err != nil && !located || slices.ContainsFunc(vec.Values, func(x float64) bool { return !(x >= 0 && x <= math.MaxFloat64) }) {
			t.Fatalf("actual %v, %v", vec, err)
		}
	})
}
