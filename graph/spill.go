package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
)

// spillBatchEdges is the number of edges in one write to a temporary file. It keeps the
// page cache from using huge pages, of which each random read would map a whole one.
const spillBatchEdges = 1 << 16

// minSpillBytes is the size up to which edges are never spilled, and the smallest buffer.
const minSpillBytes = 4 << 20

// A spillFunc sets offsets, and passes all edges to write in order. It may allocate
// buffers for maxEdges edges.
type spillFunc func(ctx context.Context, offsets []int64, maxEdges int64, write func(Row) error) error

func (g *CSR) getBytesPerEdge() int64 {
	if g.Weighted() {
		return 12
	}
	return 4
}

// spill writes an adjacency to a temporary file, and maps it. Only the offsets stay on the heap.
func (l *lazyAdjacency) spill(ctx context.Context, g *CSR, bufferBytes int64, produce spillFunc) (*Adjacency, error) {
	file, err := mmap.CreateTemp()
	if err != nil {
		return nil, err
	}
	a, written := &Adjacency{Offsets: memory.Make[int64](g.Nodes() + 1)}, int64(0)
	nodesStart := (g.getBytesPerEdge() - 4) * g.Edges() // the weights are first, for their alignment
	err = produce(ctx, a.Offsets, bufferBytes/g.getBytesPerEdge(), func(edges Row) (err error) {
		for lo := 0; lo < len(edges.Nodes) && err == nil; lo += spillBatchEdges {
			hi := min(lo+spillBatchEdges, len(edges.Nodes))
			_, err = file.WriteAt(memory.Bytes(edges.Nodes[lo:hi]), nodesStart+4*written)
			if err == nil && g.Weighted() {
				_, err = file.WriteAt(memory.Bytes(edges.Weights[lo:hi]), 8*written)
			}
			written += int64(hi - lo)
		}
		return mmap.WrapTempError(err)
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	mapped, err := mmap.New(file)
	if err != nil {
		return nil, err
	}
	data, err := mapped.MapEvictable()
	if err != nil {
		return nil, errors.Join(err, mapped.Close())
	}
	l.file, a.Nodes, a.Weights = mapped, memory.View[Node](data[nodesStart:]), memory.View[float64](data[:nodesStart])
	return a, nil
}

func (l *lazyAdjacency) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.file
	if file == nil {
		return nil
	}
	l.file = nil
	l.value.Store(nil)
	return file.Close()
}

// spillInEdges is the [spillFunc] of the in-edges.
func (g *CSR) spillInEdges(ctx context.Context, offsets []int64, _ int64, write func(Row) error) error {
	var batch Row
	for v, row := range g.InRows() {
		offsets[v+1] = offsets[v] + int64(len(row.Nodes))
		batch.Nodes, batch.Weights = append(batch.Nodes, row.Nodes...), append(batch.Weights, row.Weights...)
		if len(batch.Nodes) >= spillBatchEdges {
			if err := cmp.Or(ctx.Err(), write(batch)); err != nil {
				return err
			}
			batch.Nodes, batch.Weights = batch.Nodes[:0], batch.Weights[:0]
		}
	}
	return cmp.Or(g.Err(), write(batch))
}

// spillOutEdges is the [spillFunc] of the out-edges. It takes a pass over the in-edges
// for each range of sources whose edges fit in the buffer.
func (g *CSR) spillOutEdges(ctx context.Context, offsets []int64, maxEdges int64, write func(Row) error) error {
	for v := range Node(g.Nodes()) {
		offsets[v+1] = offsets[v] + int64(g.OutDegree(v))
	}
	var batch Row
	for first := 0; first < g.Nodes(); {
		base := offsets[first]
		end, _ := slices.BinarySearch(offsets, base+maxEdges+1)
		end = max(end-1, first+1)
		batch.Nodes = memory.Resize(batch.Nodes, int(max(maxEdges, offsets[end]-base)))[:offsets[end]-base]
		if g.Weighted() {
			batch.Weights = memory.Resize(batch.Weights, cap(batch.Nodes))[:len(batch.Nodes)]
		}
		cursors := offsets[first:end] // each advances to the start of the next row
		for v, row := range g.InRows() {
			if v%4096 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			for k, u := range row.Nodes {
				if i := uint(u) - uint(first); i < uint(len(cursors)) {
					batch.Nodes[cursors[i]-base] = v
					if row.Weights != nil {
						batch.Weights[cursors[i]-base] = row.Weights[k]
					}
					cursors[i]++
				}
			}
		}
		if err := cmp.Or(g.Err(), write(batch)); err != nil {
			return err
		}
		copy(cursors[1:], cursors)
		cursors[0], first = base, end
	}
	memory.Release(batch.Nodes)
	memory.Release(batch.Weights)
	return nil
}
