package scc

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

// computeTransitiveClosure returns which kept nodes lead to which, by Warshall's algorithm.
func computeTransitiveClosure(edge [][]bool, keep []bool) [][]bool {
	n := len(edge)
	reach := make([][]bool, n)
	for u := range n {
		reach[u] = make([]bool, n)
		for v := range n {
			reach[u][v] = keep[u] && keep[v] && (u == v || edge[u][v])
		}
	}
	for k := range n {
		for u := range n {
			for v := 0; v < n && reach[u][k]; v++ {
				reach[u][v] = reach[u][v] || reach[k][v]
			}
		}
	}
	return reach
}

// The graph spans several stages of the search for descendants. Each third of the nodes is a
// ring with chords, the first leads to the others, and every 1,000th node has no out-edge.
func TestLargeGraphAtAnyThreadCount(t *testing.T) {
	const ringSize = 50_000
	rng, offsets, sources := rand.New(rand.NewPCG(1, 2)), []int64{0}, []uint32(nil)
	for v := range uint32(3 * ringSize) {
		first := v / ringSize * ringSize
		for _, u := range []uint32{v + ringSize - 1, v + ringSize - 2, rng.Uint32N(ringSize)} {
			if u%1000 != 0 {
				sources = append(sources, first+u%ringSize)
			}
		}
		if v%ringSize == 1 {
			sources = append(sources, 2, 2, 2)
		}
		offsets = append(offsets, int64(len(sources)))
	}
	expected, closed, err := Find(t.Context(), offsets, sources, nil, 1)
	if err != nil || len(closed) != 3+3*ringSize/1000 {
		t.Fatalf("actual %d components and error %v, expected %d", len(closed), err, 3+3*ringSize/1000)
	}
	if actual, _, err := Find(t.Context(), offsets, sources, nil, 3); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("3 threads give other components than 1, or the error %v", err)
	}
}

func TestAgainstTransitiveClosure(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range testutil.SelectSize(3000, 400) {
		n := rng.IntN(12)
		if trial%20 == 0 {
			n = 60 + rng.IntN(100)
		}
		edge, keep := make([][]bool, n), make([]bool, n)
		for v := range n {
			edge[v], keep[v] = make([]bool, n), trial%2 == 0 || rng.IntN(5) > 0
		}
		offsets, sources, maxDegree := []int64{0}, []uint32(nil), 2+rng.IntN(4)
		for v := range n {
			for range rng.IntN(maxDegree) {
				u := rng.IntN(n)
				edge[u][v], sources = true, append(sources, uint32(u))
			}
			offsets = append(offsets, int64(len(sources)))
		}
		of, closed, err := Find(t.Context(), offsets, sources, keep, 2)
		if err != nil {
			t.Fatal(err)
		}
		reach := computeTransitiveClosure(edge, keep)
		for u := range n {
			if !keep[u] {
				if of[u] != None {
					t.Fatalf("trial %d: node %d is excluded, but has component %d", trial, u, of[u])
				}
				continue
			}
			leaves := false
			for v := range n {
				if same := reach[u][v] && reach[v][u]; same != (of[u] == of[v]) || reach[u][v] && of[u] > of[v] {
					t.Fatalf("trial %d: nodes %d and %d have components %d and %d", trial, u, v, of[u], of[v])
				}
				leaves = leaves || reach[u][v] && !reach[v][u]
			}
			if closed[of[u]] == leaves {
				t.Fatalf("trial %d: node %d: closed is %v", trial, u, leaves)
			}
		}
	}
}
