package rank_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func TestParallelTopMatchesComparisonSort(t *testing.T) {
	nodeCount := testutil.SelectSize(200_001, 131_073) // at least two chunks
	random := rand.New(rand.NewPCG(3, 4))
	scores, ids, expected := make([]float64, nodeCount), make([]uint64, nodeCount), make([]graph.Node, nodeCount)
	for v := range scores {
		// Most nodes tie, and some tie with the highest score.
		scores[v] = []float64{1, 1, 1, 1, 1, 1, min(3, random.ExpFloat64()), float64(random.IntN(2000)) / 1000}[random.IntN(8)]
		ids[v], expected[v] = uint64(v)*0x9e3779b97f4a7c15, graph.Node(v)
	}
	allNames := []*graph.Names{graph.DenseNames(nodeCount), graph.IntegerNames(ids)}
	for _, names := range testutil.SelectSize(allNames, allNames[:1]) {
		slices.SortFunc(expected, func(a, b graph.Node) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), names.Compare(a, b)) })
		for _, k := range testutil.SelectSize([]int{1, 1024, 1025, nodeCount / 3, nodeCount}, []int{100, nodeCount}) {
			if !slices.Equal(rank.Top(scores, k, names), expected[:k]) {
				t.Errorf("k = %d, %d bytes of names: the order differs from a comparison sort", k, names.Bytes())
			}
		}
	}
}
