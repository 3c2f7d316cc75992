package store

import (
	"context"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// BuildGraph returns v as a graph whose nodes are its pages, in the order of their ids.
func (v *View) BuildGraph(ctx context.Context, names *graph.Names, threads int) (*graph.CSR, error) {
	const batchSize = 16 * ChunkSize // in ids
	var nodeOf []ID
	if v.PageCount < v.IDCount {
		nodeOf = v.NumberSelected(State.IsPage)
	}
	builder := graph.NewBuilder(graph.BuildOptions{Threads: threads})
	buffers := make([]struct{ sources, targets []ID }, parallel.ResolveThreadCount(threads))
	err := parallel.For(ctx, threads, (v.IDCount+batchSize-1)/batchSize, func(worker, batch int) error {
		buffer, capacity := &buffers[worker], int(min(v.LinkCount, 20*batchSize))
		sources, targets := slices.Grow(buffer.sources[:0], capacity), slices.Grow(buffer.targets[:0], capacity)
		var weights []float64 // nil until the first weighted row
		for u := ID(batch * batchSize); u < ID(min(v.IDCount, (batch+1)*batchSize)); u++ {
			row, rowWeights := v.Chunk(u).Links(u)
			if len(rowWeights) > 0 {
				weights = append(padWithOnes(weights, len(targets)), rowWeights...)
			}
			source := u
			if nodeOf == nil {
				targets = append(targets, row...)
			} else {
				targets, source = AppendMapped(targets, row, nodeOf), nodeOf[u]
			}
			for range row {
				sources = append(sources, source)
			}
		}
		if weights != nil {
			weights = padWithOnes(weights, len(targets))
		}
		builder.AddBatch(uint64(batch), sources, targets, weights)
		buffer.sources, buffer.targets = sources, targets
		return nil
	})
	if err != nil {
		return nil, err
	}
	return builder.Build(ctx, names)
}

func padWithOnes(weights []float64, length int) []float64 {
	for len(weights) < length {
		weights = append(weights, 1)
	}
	return weights
}
