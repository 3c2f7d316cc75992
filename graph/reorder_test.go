package graph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
)

func TestReorderRecoversLocalityAndKeepsNames(t *testing.T) {
	n := testutil.SelectSize(80_000, 70_000)
	web, shuffled := testutil.Must(gen.Web(gen.Options{Nodes: n, Degree: 5, Seed: 1})), rand.New(rand.NewPCG(1, 2)).Perm(n)
	var text []byte
	var ends []uint64
	for v := range n {
		text = fmt.Append(text, "p", v)
		ends = append(ends, uint64(len(text)))
	}
	for _, names := range []*graph.Names{graph.TextNames(text, ends), graph.DenseNames(n)}[:testutil.SelectSize(2, 1)] {
		b := graph.NewBuilder(graph.BuildOptions{})
		for u, v := range web.Edges() {
			b.AddWeighted(graph.Node(shuffled[u]), graph.Node(shuffled[v]), float64(1+u%3))
		}
		g := testutil.Must(b.Build(t.Context(), names))
		reordered := testutil.Must(g.Reorder(t.Context()))
		original := make([]graph.Node, n)
		for v := range graph.Node(n) {
			index, found := reordered.Names().Lookup(names.Name(v))
			if !found || reordered.Names().Compare(index, index) != 0 {
				t.Fatalf("name %s is lost", names.Name(v))
			}
			original[index] = v
		}
		links, localCount := listLinks(reordered), 0
		for i, l := range links {
			if max(l.from, l.to)-min(l.from, l.to) < 1<<14 {
				localCount++
			}
			links[i].from, links[i].to = original[l.from], original[l.to]
		}
		if !slices.Equal(sortLinks(links), listLinks(g)) || localCount < len(links)*8/10 {
			t.Errorf("the edges differ, or only %d of %d are local", localCount, len(links))
		}
		if testutil.Must(reordered.Reorder(t.Context())) != reordered {
			t.Error("an ordered graph was renumbered")
		}
	}
}
