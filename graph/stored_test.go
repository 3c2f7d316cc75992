package graph_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/testutil"
)

type link struct {
	from, to graph.Node
	weight   float64
}

// A sample is a graph given by a formula. testdata holds each as every version of
// the format stored it. Neither the samples nor those files may ever change.
type sample struct {
	name  string
	names *graph.Names
	links []link
}

func listSamples() []sample {
	// Several blocks, with shared, long, far and dangling rows.
	pages := sample{name: "pages"}
	var text []byte
	var ends []uint64
	for v := range graph.Node(600) {
		text = fmt.Appendf(text, "p/é%d", v)
		ends = append(ends, uint64(len(text)))
		for u := v &^ 255; u < min(v&^255+250, 590); u++ {
			pages.links = append(pages.links, link{u, v, 1})
		}
		for k := range v % 4 {
			pages.links = append(pages.links, link{(v + 256 + 7*k) % 512 &^ 6, v, 1})
		}
		if v < 590 && v%256 < 250 {
			pages.links = append(pages.links, link{v, 599 - v%2*300, 1})
		}
	}
	pages.names = graph.TextNames(text, ends)
	return []sample{
		pages,
		{"weights", graph.IntegerNames([]uint64{3, 1 << 40, 1<<63 + 1, 1<<64 - 2, 1<<64 - 1}), []link{
			{0, 1, 1e308}, {0, 2, 1e308}, {1, 0, 0.5}, {1, 0, 0.25}, {1, 1, 3}, {2, 3, 0x1p-1000},
		}},
		{"empty", graph.DenseNames(0), nil},
	}
}

func (s sample) build(t *testing.T, opt graph.BuildOptions) *graph.CSR {
	b := graph.NewBuilder(opt)
	for _, l := range s.links {
		if s.name == "weights" {
			b.AddWeighted(l.from, l.to, l.weight)
		} else {
			b.Add(l.from, l.to)
		}
	}
	g, err := b.Build(t.Context(), s.names)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func (s sample) encode(t *testing.T) []byte {
	var data bytes.Buffer
	if err := s.build(t, graph.BuildOptions{}).Write(t.Context(), &data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func sortLinks(links []link) []link {
	return slices.SortedFunc(slices.Values(links), func(a, b link) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to), cmp.Compare(a.weight, b.weight))
	})
}

func listLinks(g *graph.CSR) (links []link) {
	for u := range graph.Node(g.Nodes()) {
		row := g.Out().Row(u)
		for i, v := range row.Nodes {
			links = append(links, link{u, v, row.Weight(i) * g.WeightUnit(u)})
		}
	}
	return sortLinks(links)
}

func (s sample) assertMatches(t *testing.T, g *graph.CSR) {
	t.Helper()
	if g.Nodes() != s.names.Len() || g.Edges() != int64(len(s.links)) || !slices.Equal(listLinks(g), sortLinks(s.links)) {
		t.Fatalf("%s: the edges differ", s.name)
	}
	// The product reads the layout in its own way. Its sums here are exact.
	x, actual, expected := make([]float64, g.Nodes()), make([]float64, g.Nodes()), make([]float64, g.Nodes())
	out, dangling := make([]float64, g.Nodes()), 0
	for _, l := range s.links {
		x[l.from] = float64(l.from % 8)
		expected[l.to] += x[l.from] * (l.weight / g.WeightUnit(l.from))
		out[l.from] += l.weight / g.WeightUnit(l.from)
	}
	if err := matrix.Of(g).NewMultiplier(2).Multiply(t.Context(), actual, x); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("%s: wrong product (%v)", s.name, err)
	}
	for v := range graph.Node(g.Nodes()) {
		if found, _ := g.Names().Lookup(s.names.Name(v)); found != v || g.Names().Name(v) != s.names.Name(v) || g.OutWeight(v) != out[v] {
			t.Fatalf("%s: node %d differs", s.name, v)
		}
		if out[v] == 0 {
			dangling++
		}
	}
	if g.Dangling() != dangling {
		t.Errorf("%s: %d dangling nodes, expected %d", s.name, g.Dangling(), dangling)
	}
}

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "g.surf")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustOpen(t *testing.T, path string, opt graph.BuildOptions) *graph.CSR {
	g, err := graph.Open(t.Context(), path, opt)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func TestEveryVersionOpens(t *testing.T) {
	for _, s := range listSamples() {
		for _, version := range []string{"v1", "v2"} { // the v2 files have out-edges
			g := mustOpen(t, "testdata/"+version+"-"+s.name+".surf", graph.BuildOptions{})
			s.assertMatches(t, g)
			var rewritten bytes.Buffer
			testutil.AssertNoError(t, g.Write(t.Context(), &rewritten))
			if g = mustOpen(t, writeFile(t, rewritten.Bytes()), graph.BuildOptions{}); matrix.Of(g).IsVersion1() {
				t.Error("Write kept the old layout")
			}
			s.assertMatches(t, g)
		}
	}
}

func TestStoredOutEdgesAreMapped(t *testing.T) {
	for _, s := range listSamples() {
		var data bytes.Buffer
		built := s.build(t, graph.BuildOptions{})
		testutil.AssertNoError(t, built.WriteWithOutEdges(t.Context(), &data))
		g := mustOpen(t, writeFile(t, data.Bytes()), graph.BuildOptions{Memory: 1}) // a transpose would exceed this
		actual, expected := testutil.Must(g.OutEdges(t.Context())), built.Out()
		if !slices.Equal(actual.Offsets, expected.Offsets) || !slices.Equal(actual.Nodes, expected.Nodes) || !slices.Equal(actual.Weights, expected.Weights) {
			t.Errorf("%s: the out-edges differ", s.name)
		}
		data.Bytes()[data.Len()-1] ^= 1
		if _, err := mustOpen(t, writeFile(t, data.Bytes()), graph.BuildOptions{}).OutEdges(t.Context()); !errors.Is(err, graph.ErrDamaged) {
			t.Errorf("%s: actual %v, expected ErrDamaged", s.name, err)
		}
	}
}

func TestStoredRoundTrip(t *testing.T) {
	for _, s := range listSamples() {
		data := s.encode(t)
		s.assertMatches(t, mustOpen(t, writeFile(t, data), graph.BuildOptions{Memory: 1})) // so that every block streams
		g, err := graph.Read(t.Context(), bytes.NewReader(data), graph.BuildOptions{})
		if err != nil {
			t.Fatal(err)
		}
		var again bytes.Buffer
		if err := errors.Join(g.Write(t.Context(), &again), g.Close()); err != nil || !bytes.Equal(again.Bytes(), data) {
			t.Errorf("%s: storing it again changes it (%v)", s.name, err)
		}
	}
}

func TestOpenAppliesBuildOptions(t *testing.T) {
	s := listSamples()[1]
	path := writeFile(t, s.encode(t))
	for _, opt := range []graph.BuildOptions{{Transpose: true}, {DropLoops: true}, {DropWeights: true, DropRepeats: true, Undirected: true}} {
		actual, expected := mustOpen(t, path, opt), s.build(t, opt)
		if !slices.Equal(listLinks(actual), listLinks(expected)) || actual.Weighted() == opt.DropWeights || actual.Names().Name(4) != s.names.Name(4) {
			t.Errorf("%+v: actual %v, expected %v", opt, listLinks(actual), listLinks(expected))
		}
	}
}

func TestOpenDetectsCorruption(t *testing.T) {
	path := writeFile(t, nil)
	assertRejected := func(what string, data []byte, expected error) {
		t.Helper()
		_ = os.Remove(path) // overwriting would wait for the disk
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := graph.Open(t.Context(), path, graph.BuildOptions{}); !errors.Is(err, expected) || !strings.Contains(err.Error(), path) {
			t.Fatalf("%s: actual %v, expected %v", what, err, expected)
		}
	}
	for _, s := range listSamples() {
		data := s.encode(t)
		for at := 0; at < len(data); at += 1 + len(data)/300 {
			expected, changed := graph.ErrDamaged, slices.Clone(data)
			changed[at] ^= 4
			if at < 8 {
				expected = graph.ErrNotStored
			} else if at < 12 {
				expected = graph.ErrNewer
			}
			assertRejected(fmt.Sprint(s.name, " changed at ", at), changed, expected)
			assertRejected(fmt.Sprint(s.name, " cut at ", at), data[:max(1, at)], graph.ErrCutOff)
		}
		assertRejected("a longer file", append(data, 0), graph.ErrDamaged)
	}
	assertRejected("an empty file", nil, graph.ErrNotStored)
}

func TestFileTruncatedWhileOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file shrink")
	}
	path := writeFile(t, listSamples()[0].encode(t))
	g := mustOpen(t, path, graph.BuildOptions{})
	x, product := make([]float64, g.Nodes()), matrix.Of(g).NewMultiplier(2)
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{product.Multiply(t.Context(), x, slices.Clone(x)), g.Write(t.Context(), io.Discard), g.Close()} {
		if err == nil || !strings.Contains(err.Error(), "changed while in use") {
			t.Errorf("actual %v", err)
		}
	}
}

func TestAdjacencyOfTruncatedFileIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file shrink")
	}
	path := writeFile(t, listSamples()[0].encode(t))
	g := mustOpen(t, path, graph.BuildOptions{})
	testutil.AssertNoError(t, os.Truncate(path, 0))
	for range g.InRows() {
		t.Fatal("InRows yielded a row")
	}
	_, inErr := g.InEdges(t.Context())
	_, outErr := g.OutEdges(t.Context())
	if inErr == nil || outErr == nil || g.Err() == nil || len(g.In().Row(0).Nodes)+len(g.Out().Row(0).Nodes)+g.OutDegree(0) > 0 {
		t.Errorf("actual errors %v, %v and %v, or edges", inErr, outErr, g.Err())
	}
}

func TestOutEdgesRespectsMemoryLimitAndContext(t *testing.T) {
	path := writeFile(t, listSamples()[0].encode(t))
	_, err := mustOpen(t, path, graph.BuildOptions{Memory: 1}).OutEdges(t.Context())
	if _, ok := errors.AsType[*graph.MemoryError](err); !ok {
		t.Errorf("actual %v, expected a MemoryError", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g := mustOpen(t, path, graph.BuildOptions{})
	if _, err := g.OutEdges(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("actual %v, expected cancellation", err)
	}
	listSamples()[0].assertMatches(t, g)
}
