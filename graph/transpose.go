package graph

import (
	"context"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A bucket is 2^bucketShift sources, whose out-edges usually fit in cache.
const bucketShift = 13

// transpose sorts the in-edges by source with a two-level counting sort, which avoids
// random writes across memory: first into each bucket's range of the result, then
// within the bucket.
func (g *CSR) transpose(ctx context.Context, out *Adjacency) error {
	n := g.Nodes()
	for v, count := range g.matrix().ColumnCounts() {
		out.Offsets[v+1] = out.Offsets[v] + int64(count)
	}
	ends := make([]int64, (n+1<<bucketShift-1)>>bucketShift)
	for i := range ends {
		ends[i] = out.Offsets[i<<bucketShift]
	}
	sources := memory.Make[uint16](len(out.Nodes)) // relative to the bucket's first node
	defer memory.Release(sources)

	m := g.matrix()
	workers, in := make([]transposer, parallel.ResolveThreadCount(g.threads)), g.in.value.Load()
	var farCols []Node
	if in == nil {
		farCols = m.FarColumns()
	}
	for first := 0; first < m.BlockCount(); first += len(workers) {
		round := min(len(workers), m.BlockCount()-first)
		err := parallel.For(ctx, g.threads, round, func(_, i int) error {
			defer g.matrix().ReleaseBlock(first + i)
			workers[i].rows = workers[i].getRows(m.Block(first+i), in, farCols, g.Weighted())
			workers[i].countBuckets(len(ends))
			return nil
		})
		if err != nil {
			return err
		}
		for i := range round {
			for bucket, count := range workers[i].next {
				workers[i].next[bucket] = ends[bucket]
				ends[bucket] += count
			}
		}
		parallel.Each(g.threads, round, func(_, i int) { workers[i].scatterToBuckets(out, sources, Node(m.Block(first+i).FirstRow())) })
	}
	return parallel.For(ctx, g.threads, len(ends), func(worker, bucket int) error {
		first := bucket << bucketShift
		workers[worker].sortBucket(out, sources, out.Offsets[first:min(n, first+1<<bucketShift)], ends[bucket])
		return nil
	})
}

// A transposer holds one worker's buffers.
type transposer struct {
	blockReader
	rows *Adjacency // of the current block
	next []int64
}

// countBuckets sets next to the number of the block's edges that come from each bucket.
func (t *transposer) countBuckets(buckets int) {
	t.next = memory.Resize(t.next, buckets)
	clear(t.next)
	for _, src := range t.rows.Nodes[t.rows.Offsets[0]:t.rows.Offsets[len(t.rows.Offsets)-1]] {
		t.next[src>>bucketShift]++
	}
}

// scatterToBuckets moves the edges of the block that starts at node first to their buckets.
func (t *transposer) scatterToBuckets(out *Adjacency, sources []uint16, first Node) {
	next, targets := t.next, out.Nodes
	for r := range Node(len(t.rows.Offsets) - 1) {
		row := t.rows.Row(r)
		for i, src := range row.Nodes {
			to := next[src>>bucketShift]
			next[src>>bucketShift], targets[to], sources[to] = to+1, first+r, uint16(src&(1<<bucketShift-1))
			if row.Weights != nil {
				out.Weights[to] = row.Weights[i]
			}
		}
	}
}

// sortBucket sorts one bucket, whose rows have the given starts and end.
func (t *transposer) sortBucket(out *Adjacency, sources []uint16, starts []int64, end int64) {
	t.next, t.Nodes = append(t.next[:0], starts...), append(t.Nodes[:0], out.Nodes[starts[0]:end]...)
	if out.Weights != nil {
		t.Weights = append(t.Weights[:0], out.Weights[starts[0]:end]...)
	}
	for i, src := range sources[starts[0]:end] {
		to := t.next[src]
		t.next[src], out.Nodes[to] = to+1, t.Nodes[i]
		if out.Weights != nil {
			out.Weights[to] = t.Weights[i]
		}
	}
}
