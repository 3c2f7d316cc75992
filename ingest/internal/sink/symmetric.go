package sink

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/surferrank/surfer/graph"
)

// removeMirroredCopies corrects the graph of an undirected file that lists each
// edge in both directions, so that mirroring has doubled every edge except the
// loops. It returns g itself if that is not the case, and otherwise closes g.
func (s *Sink) removeMirroredCopies(ctx context.Context, g *graph.CSR) (*graph.CSR, error) {
	type inEdge struct {
		source graph.Node
		weight float64
	}
	s.builder = graph.NewBuilder(s.getResourceOptions())
	defer s.builder.Reset()
	var edges []inEdge
	doubled := false
	for v, row := range g.InRows() {
		edges = edges[:0]
		for i, u := range row.Nodes {
			edges = append(edges, inEdge{u, row.Weight(i) * g.WeightUnit(u)})
		}
		slices.SortFunc(edges, func(a, b inEdge) int { return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.weight, b.weight)) })
		for i := 0; i < len(edges); i++ {
			edge := edges[i]
			if edge.source != v {
				i++
				if i == len(edges) || edges[i] != edge {
					return g, nil
				}
				doubled = true
			}
			if g.Weighted() {
				s.builder.AddWeighted(edge.source, v, edge.weight)
			} else {
				s.builder.Add(edge.source, v)
			}
		}
		if v%1024 == 0 && ctx.Err() != nil {
			return g, ctx.Err()
		}
	}
	if !doubled {
		return g, nil
	}
	s.Notef("the file already lists both directions, so no edge was added")
	corrected, err := s.builder.Build(ctx, g.Names())
	return corrected, errors.Join(err, g.Close())
}
