package graph_test

import (
	"math/rand/v2"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
)

func TestShouldReorderOnlyRecoverableLocality(t *testing.T) {
	if testing.Short() {
		t.Skip("the probe is sequential, and needs graphs of 131,072 nodes")
	}
	const nodeCount = 1 << 17
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(nodeCount)
	for _, c := range []struct {
		name                 string
		generate             func(gen.Options) (*gen.Graph, error)
		isShuffled, expected bool
	}{
		{"shuffled web", gen.Web, true, true},
		{"ordered web", gen.Web, false, false},
		{"shuffled domain", gen.Domain, true, false},
		{"R-MAT", gen.RMAT, false, false},
	} {
		var sources, targets []graph.Node
		for u, v := range testutil.Must(c.generate(gen.Options{Nodes: nodeCount, Degree: 5, Seed: 1})).Edges() {
			if c.isShuffled {
				u, v = graph.Node(shuffled[u]), graph.Node(shuffled[v])
			}
			sources, targets = append(sources, u), append(targets, v)
		}
		builder := graph.NewBuilder(graph.BuildOptions{})
		builder.AddBatch(0, sources, targets, nil)
		g := testutil.Must(builder.Build(t.Context(), graph.DenseNames(nodeCount)))
		if actual := testutil.Must(g.ShouldReorder()); actual != c.expected {
			t.Errorf("%s: actual %t, expected %t", c.name, actual, c.expected)
		}
	}
}
