package graph

import (
	"context"

	"github.com/surferrank/surfer/internal/algo/scc"
)

// Components lists the strongly connected components (SCCs) of a graph. They are
// numbered from 0 in topological order, so no edge leads to a component with a lower
// index.
type Components struct {
	Of     []uint32 // the component of each node
	Sizes  []uint32 // the number of nodes in each component
	Closed []bool   // whether no edge leaves each component; a dangling node is closed
}

// Components finds the strong components of g in O(n+m) time, without
// recursion. It reads [CSR.InEdges], and needs at most 24 more bytes a node.
func (g *CSR) Components(ctx context.Context) (*Components, error) {
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, err
	}
	of, closed, err := scc.Find(ctx, in.Offsets, in.Nodes, nil, g.threads)
	if err != nil {
		return nil, err
	}
	sizes := make([]uint32, len(closed))
	for _, c := range of {
		sizes[c]++
	}
	return &Components{Of: of, Sizes: sizes, Closed: closed}, nil
}
