package chain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

var inf = math.Inf(1)

type addEdge = func(from, to int, weight float64)

func buildGraph(t testing.TB, edges func(add addEdge)) *graph.CSR {
	t.Helper()
	b := graph.NewBuilder(graph.BuildOptions{})
	edges(func(from, to int, weight float64) { b.AddWeighted(graph.Node(from), graph.Node(to), weight) })
	return testutil.Must(b.Build(t.Context(), nil))
}

// parseGraph reads edges written as from>to:weight.
func parseGraph(t testing.TB, edges string) *graph.CSR { return parseCopies(t, edges, 1, 0) }

// parseCopies repeats a graph on size states.
func parseCopies(t testing.TB, edges string, count, size int) *graph.CSR {
	t.Helper()
	return buildGraph(t, func(add addEdge) {
		for edge := range strings.FieldsSeq(edges) {
			var from, to int
			var weight float64
			testutil.Must(fmt.Sscanf(edge, "%d>%d:%g", &from, &to, &weight))
			for k := range count {
				add(from+k*size, to+k*size, weight)
			}
		}
	})
}

// newNormalizedChain returns the chain on g with its weights scaled.
func newNormalizedChain(g *graph.CSR, method Method) *Chain {
	opt := DefaultOptions()
	opt.Normalize, opt.Method = true, method
	return testutil.Must(New(g, opt))
}

func newVector(x ...float64) []float64       { return x }
func newStates(v ...graph.Node) []graph.Node { return v }

// addExpander adds a ring on n states from first, and four random edges out of each.
func addExpander(add addEdge, rng *rand.Rand, first, n int) {
	for v := range n {
		add(first+v, first+(v+1)%n, 0.1+rng.Float64())
		for range 4 {
			add(first+v, first+rng.IntN(n), 0.1+rng.Float64())
		}
	}
}

// addGrid adds a square mesh with the given weights.
func addGrid(add addEdge, side int, weight func(from, to int) float64) {
	link := func(u, v int) { add(u, v, weight(u, v)); add(v, u, weight(v, u)) }
	for v := range side * side {
		if v%side > 0 {
			link(v, v-1)
		}
		if v >= side {
			link(v, v-side)
		}
	}
}
