package graph

import (
	"cmp"
	"context"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

const (
	localDistance   = 1 << 14 // the largest index difference of a local edge
	minLocalityGain = 0.2     // the fraction of all edges that must become local
)

// Reorder returns the same graph with its nodes renumbered so that densely linked nodes
// are adjacent, which makes ranking faster if the ids are hashes or otherwise unordered.
// Each node keeps its name. If no better order is found, it returns g itself.
//
// It clusters the nodes by label propagation and then merges clusters, in linear time. It
// needs [CSR.InEdges] and [CSR.OutEdges]. The result does not depend on the thread count.
func (g *CSR) Reorder(ctx context.Context) (*CSR, error) {
	in, inErr := g.InEdges(ctx)
	out, outErr := g.OutEdges(ctx)
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	reordered := g
	err := mmap.RecoverFaults(func() error {
		order, err := orderByCluster(ctx, in, out, g.threads)
		if err != nil {
			return err
		}
		renumbering := memory.Make[Node](len(order))
		for index, v := range order {
			renumbering[v] = Node(index)
		}
		if improvesLocality(out, renumbering) {
			reordered, err = g.buildInOrder(ctx, out, order, renumbering)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return reordered, nil
}

// improvesLocality reports whether renumbering makes enough of a sample of the edges local.
func improvesLocality(out *Adjacency, renumbering []Node) bool {
	gain, sampleSize := 0, 0
	isLocal := func(u, v Node) int { return 1 - int(min(1, (max(u, v)-min(u, v))/localDistance)) }
	for u := 0; u < len(renumbering); u += 16 {
		for _, v := range out.Row(Node(u)).Nodes {
			gain, sampleSize = gain+isLocal(renumbering[u], renumbering[v])-isLocal(Node(u), v), sampleSize+1
		}
	}
	return float64(gain) > minLocalityGain*float64(sampleSize)
}

// buildInOrder returns the graph in which node i is order[i]. renumbering is the inverse of order.
func (g *CSR) buildInOrder(ctx context.Context, out *Adjacency, order, renumbering []Node) (*CSR, error) {
	const chunkLength = 1 << 12 // nodes
	b := NewBuilder(g.getResources())
	defer b.Reset()
	b.weighted = g.Weighted()
	buffers := make([]edges, parallel.ResolveThreadCount(g.threads))
	err := parallel.For(ctx, g.threads, (len(order)+chunkLength-1)/chunkLength, func(worker, chunk int) error {
		e, first := &buffers[worker], chunk*chunkLength
		e.src, e.dst, e.weights = e.src[:0], e.dst[:0], e.weights[:0]
		for i, u := range order[first:min(first+chunkLength, len(order))] {
			row := out.Row(u)
			e.dst = append(e.dst, row.Nodes...)
			for range row.Nodes {
				e.src = append(e.src, Node(first+i))
			}
			for _, weight := range row.Weights {
				e.weights = append(e.weights, weight*g.WeightUnit(u))
			}
		}
		for i, v := range e.dst {
			e.dst[i] = renumbering[v]
		}
		b.AddBatch(uint64(chunk), e.src, e.dst, e.weights)
		return b.Err()
	})
	if err := cmp.Or(err, g.Err()); err != nil {
		return nil, err
	}
	reordered, err := b.Build(ctx, g.names.permute(order))
	if err != nil {
		return nil, err
	}
	reordered.rates = g.rates
	return reordered, nil
}
