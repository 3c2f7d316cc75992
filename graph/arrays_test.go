package graph_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

func TestFromIDsKeepsEveryEdge(t *testing.T) {
	const edgeCount = 150_000 // several chunks
	r, expected, nodes := rand.New(rand.NewPCG(1, 2)), map[[2]uint64]float64{}, map[uint64]bool{}
	drawID := func() uint64 { return r.Uint64N(3000) * []uint64{1, 1, 1 << 52}[r.IntN(3)] }
	sources, targets, weights := make([]uint64, edgeCount), make([]uint64, edgeCount), make([]float64, edgeCount)
	for i := range edgeCount {
		sources[i], targets[i], weights[i] = drawID(), drawID(), float64(r.IntN(2+i/140_000))
		nodes[sources[i]], nodes[targets[i]] = true, true
		if weights[i] > 0 {
			expected[[2]uint64{sources[i], targets[i]}] += weights[i]
		}
	}
	g, actual := testutil.Must(graph.FromIDs(t.Context(), sources, targets, weights, graph.BuildOptions{})), map[[2]uint64]float64{}
	for v, row := range g.InRows() {
		for i, u := range row.Nodes {
			actual[[2]uint64{g.Names().ID(u), g.Names().ID(v)}] += row.Weight(i)
		}
	}
	if g.Nodes() != len(nodes) || !maps.Equal(actual, expected) {
		t.Errorf("actual %d nodes and %d distinct edges, expected %d and %d", g.Nodes(), len(actual), len(nodes), len(expected))
	}
}
