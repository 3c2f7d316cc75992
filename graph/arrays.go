package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/algo/intern"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// arrayChunkSize is the number of edges that one task copies from the caller's arrays.
const arrayChunkSize = 1 << 16

// arrayChunk holds one worker's buffers.
type arrayChunk struct {
	sources, targets []Node
	ids              []intern.ID
	inserter         *intern.Inserter
}

// addChunks adds edgeCount edges in parallel. fill sets the endpoints of those from start on.
func (b *Builder) addChunks(ctx context.Context, edgeCount int, weights []float64, fill func(chunk *arrayChunk, start int) error) error {
	if weights != nil && len(weights) != edgeCount {
		return fmt.Errorf("got %d weights for %d edges", len(weights), edgeCount)
	}
	chunks := make([]arrayChunk, parallel.ResolveThreadCount(b.opt.Threads))
	errs := make([]error, (edgeCount+arrayChunkSize-1)/arrayChunkSize)
	err := parallel.For(ctx, b.opt.Threads, len(errs), func(worker, k int) error {
		chunk, start, end := &chunks[worker], k*arrayChunkSize, min(edgeCount, (k+1)*arrayChunkSize)
		chunk.sources, chunk.targets = memory.Resize(chunk.sources, end-start), memory.Resize(chunk.targets, end-start)
		if errs[k] = fill(chunk, start); errs[k] != nil {
			return errs[k]
		}
		sources, targets, chunkWeights := chunk.sources, chunk.targets, []float64(nil)
		if weights != nil && slices.ContainsFunc(weights[start:end], func(weight float64) bool { return weight != 1 }) {
			chunkWeights = weights[start:end]
			if !b.opt.DropWeights && !slices.ContainsFunc(chunkWeights, func(weight float64) bool { return weight != 0 && weight != 1 }) {
				sources, targets, chunkWeights = selectNonzero(sources, chunkWeights), selectNonzero(targets, chunkWeights), nil
			}
		}
		b.AddBatch(uint64(k), sources, targets, chunkWeights)
		return nil
	})
	if err != nil {
		b.Reset()
	}
	return cmp.Or(cmp.Or(errs...), err) // the first error by position, at any thread count
}

// selectNonzero keeps, in place, the nodes whose weights are not 0.
func selectNonzero(nodes []Node, weights []float64) []Node {
	kept := nodes[:0]
	for i, v := range nodes {
		if weights[i] != 0 {
			kept = append(kept, v)
		}
	}
	return kept
}

// FromRows returns the graph of a square matrix in compressed sparse row form: node i
// has an edge to each of columns[offsets[i]:offsets[i+1]]. values gives their weights,
// or is nil. Its nodes are named from 0. Columns may be unsorted or repeated. If every
// value is 0 or 1 the graph is unweighted.
func FromRows[Index int | int32 | int64](ctx context.Context, offsets, columns []Index, values []float64, opt BuildOptions) (*CSR, error) {
	n := max(len(offsets)-1, 0)
	switch {
	case len(offsets) == 0 && len(columns) == 0:
	case len(offsets) == 0 || offsets[0] != 0 || !slices.IsSorted(offsets):
		return nil, errors.New("row offsets must start at 0 and be non-decreasing")
	case int64(offsets[n]) != int64(len(columns)):
		return nil, fmt.Errorf("row offsets count %d entries, but there are %d columns", offsets[n], len(columns))
	case uint64(n) > MaxNodes:
		return nil, fmt.Errorf("%d rows: expected at most %d", n, uint64(MaxNodes))
	}
	b := NewBuilder(opt)
	err := b.addChunks(ctx, len(columns), values, func(chunk *arrayChunk, start int) error {
		row, _ := slices.BinarySearch(offsets, Index(start+1))
		for i := 0; i < len(chunk.sources); row++ {
			for end := min(int(offsets[row])-start, len(chunk.sources)); i < end; i++ {
				column := columns[start+i]
				if uint64(column) >= uint64(n) {
					return fmt.Errorf("row %d has column %d: expected 0 to %d", row-1, column, n-1)
				}
				if values != nil && !(values[start+i] >= 0 && values[start+i] <= math.MaxFloat64) {
					return fmt.Errorf("entry (%d, %d) is %v: expected a finite number >= 0", row-1, column, values[start+i])
				}
				chunk.sources[i], chunk.targets[i] = Node(row-1), Node(column)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b.Build(ctx, DenseNames(n))
}

// FromIDs returns the graph with an edge from each of sources to the same entry of
// targets. weights gives their weights, or is nil. Its nodes are the ids that occur,
// in ascending order.
func FromIDs[ID uint32 | uint64](ctx context.Context, sources, targets []ID, weights []float64, opt BuildOptions) (*CSR, error) {
	if len(sources) != len(targets) {
		return nil, fmt.Errorf("got %d sources and %d targets", len(sources), len(targets))
	}
	// Small ids are their own provisional index, and others go through a hash table.
	directLimit := uint64(min(2*len(sources)+64, math.MaxInt32))
	table, seen, b := intern.New(uint32(directLimit)), make([]atomic.Uint64, (directLimit+63)/64), NewBuilder(opt)
	err := b.addChunks(ctx, len(sources), weights, func(chunk *arrayChunk, start int) error {
		if chunk.inserter == nil {
			chunk.inserter = table.NewInserter()
		}
		assignIndices := func(ids []ID, indices []Node) error {
			chunk.ids = chunk.ids[:0]
			for i, id := range ids[start:][:len(indices)] {
				if uint64(id) >= directLimit {
					chunk.ids = append(chunk.ids, intern.ID{Value: uint64(id), OutputIndex: uint32(i)})
					continue
				}
				indices[i] = Node(id)
				if word, bit := &seen[id/64], uint64(1)<<(id%64); word.Load()&bit == 0 {
					word.Or(bit)
				}
			}
			return chunk.inserter.InsertIDs(chunk.ids, indices)
		}
		return cmp.Or(assignIndices(sources, chunk.sources), assignIndices(targets, chunk.targets))
	})
	if err != nil {
		return nil, err
	}
	var ids []uint64
	renumbering := make([]Node, table.IndexLimit())
	for i := range seen {
		for word := seen[i].Load(); word != 0; word &= word - 1 {
			id := 64*i + bits.TrailingZeros64(word)
			renumbering[id], ids = Node(len(ids)), append(ids, uint64(id))
		}
	}
	largeIDs, indices := table.ExtractIDs(opt.Threads)
	for i, index := range indices {
		renumbering[index] = Node(len(ids) + i)
	}
	return b.BuildRenumbered(ctx, IntegerNames(append(ids, largeIDs...)), renumbering)
}
