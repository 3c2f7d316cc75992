// Package build constructs a [matrix.Matrix] from entries in any order, in memory
// or by an external sort.
package build

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A Builder collects the entries of a [matrix.Matrix]. The zero value is ready.
//
// Building is a two-level counting sort. Each batch is sorted by block in place; each
// block then collects its entries from the batches and is packed in cache. Every stage
// is parallel and stable, so the result depends neither on the thread count nor on
// batch boundaries.
type Builder struct {
	// Memory, if above 0, limits the resident bytes of the process. Batches move to a
	// [spill] once the matrix might not fit in memory with them.
	Memory int64
	// ReclaimMemory, if set, is called before free memory is measured.
	ReclaimMemory func()

	spillLock sync.RWMutex // excludes Add while the batches move to disk
	spill     *spill
	err       error

	mu       sync.Mutex
	arena    memory.Arena
	batches  []*batch
	entries  int64
	size     int
	weighted bool
}

// Options configures [Builder.Build].
type Options struct {
	N           int      // rows and columns
	Renumbering []uint32 // maps each added index to its final one; nil is the identity
	Threads     int

	// Weighted gives the matrix values even if no entry has one.
	Weighted bool
	// Distinct removes duplicate entries, or fails with a [*ConflictError].
	Distinct bool
	// Rescale scales a column whose sum is beyond 2^±512 by a power of two, so that the
	// sum and its inverse are finite.
	Rescale bool
}

var scratchPool = sync.Pool{New: func() any { return new([]uint32) }}

// A workspace holds one worker's buffers.
type workspace struct {
	batchSorter
	matrix.Packer
}

// smallWorkspacePool serves small graphs, whose build time is dominated by allocation.
var smallWorkspacePool = sync.Pool{New: func() any { return new([1]workspace) }}

// Add copies entries into the builder. Values are positive and finite, or nil for all
// ones. It is safe for concurrent use; calls are sequenced by order, then by call
// time.
func (b *Builder) Add(order uint64, cols, rows []uint32, values []float64) {
	scratch := scratchPool.Get().(*[]uint32)
	defer scratchPool.Put(scratch)
	*scratch = memory.Resize(*scratch, min(len(cols), maxBatchEntries)+vectorLength)
	for from := 0; from < len(cols) && b.Err() == nil; from += maxBatchEntries {
		to := min(from+maxBatchEntries, len(cols))
		var part []float64
		if values != nil {
			part = values[from:to]
		}
		mustSpill, err := b.addBatch(order, cols[from:to], rows[from:to], part, *scratch)
		if mustSpill {
			err = b.startSpill()
		}
		if err != nil {
			b.mu.Lock()
			b.err = cmp.Or(b.err, err)
			b.mu.Unlock()
		}
	}
}

// addBatch adds one batch, and reports whether the builder must start to spill.
func (b *Builder) addBatch(order uint64, cols, rows []uint32, values []float64, scratch []uint32) (mustSpill bool, err error) {
	b.spillLock.RLock()
	defer b.spillLock.RUnlock()
	var added *batch
	var largest uint32
	if b.spill == nil {
		added, largest = newBatch(&b.arena, cols, rows, values, scratch)
	} else {
		s := spillBufferPool.Get().(*spillBuffer)
		defer spillBufferPool.Put(s)
		s.arena.Reset()
		added, largest = newBatch(&s.arena, cols, rows, values, scratch)
		err = b.spill.writeBatch(added, &s.buffer)
	}
	added.order = order
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batches = append(b.batches, added)
	before := b.entries
	b.entries += int64(len(cols))
	b.size = max(b.size, CountThrough(largest))
	b.weighted = b.weighted || values != nil
	// Provisional indices may be sparse, so the row count is an estimate.
	return b.spill == nil && before/maxBatchEntries != b.entries/maxBatchEntries && b.exceedsMemoryLimit(min(int64(b.size), b.entries/8)), err
}

// CountThrough returns v+1, saturated at the largest int.
func CountThrough(v uint32) int { return int(min(int64(v)+1, math.MaxInt)) }

// Size returns one more than the largest row or column added.
func (b *Builder) Size() int { return b.size }

// Err returns the I/O error that made the builder discard entries, if any.
func (b *Builder) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

// Reset empties the builder and releases its memory and its files.
func (b *Builder) Reset() {
	b.arena.Release()
	if b.spill != nil {
		b.spill.raw.close()
		b.spill.sorted.close()
	}
	b.batches, b.entries, b.size, b.weighted, b.spill, b.err = nil, 0, 0, false, nil, nil
}

// Build returns the matrix and empties the builder. After a spill, the matrix maps
// a temporary file.
func (b *Builder) Build(ctx context.Context, opt Options) (*matrix.Matrix, error) {
	defer b.Reset()
	if b.err != nil {
		return nil, b.err
	}
	b.weighted = b.weighted || opt.Weighted
	if err := b.prepareSpill(opt); err != nil {
		return nil, err
	}
	if err := b.normalizeBatches(ctx, opt); err != nil {
		return nil, err
	}
	shift := matrix.ChooseBlockShift(opt.N, b.entries)
	l := &layout{rowCount: opt.N, shift: shift, inputs: make([]matrix.BlockInput, (opt.N+1<<shift-1)>>shift)}
	if b.weighted && !opt.Distinct {
		if err := b.sumColumns(ctx, &l.columns, opt); err != nil {
			return nil, err
		}
	}

	counters, err := newColumnCounters(ctx, opt.N, opt.Threads)
	if err != nil {
		return nil, err
	}
	var workspaces []workspace
	if b.entries < maxBatchEntries && len(l.inputs) <= 1 {
		small := smallWorkspacePool.Get().(*[1]workspace)
		defer smallWorkspacePool.Put(small)
		workspaces, opt.Threads = small[:], 1
	} else {
		workspaces = make([]workspace, parallel.ResolveThreadCount(opt.Threads))
	}
	err = b.sortBatches(ctx, len(l.inputs), opt.Threads, func(worker int, unsorted *batch) {
		workspaces[worker].sort(unsorted, shift, len(l.inputs), counters)
	})
	if err != nil {
		return nil, err
	}
	if opt.Distinct {
		counters.release()
		return b.buildDistinct(ctx, shift, len(l.inputs), opt)
	}

	arena := new(memory.Arena)
	slots, err := l.assignFarSlots(ctx, counters, b.entries, arena, opt.Threads)
	if err != nil {
		return nil, err
	}
	l.columnsSorted = b.areColumnsSorted()
	if b.spill != nil {
		defer b.reclaimMemory()
		return b.packToFile(ctx, l, slots, opt.Threads)
	}
	blocks, finders := make([]matrix.Block, len(l.inputs)), make([]runFinder, len(workspaces))
	err = b.forEachRound(ctx, len(blocks), slots, opt.Threads, 0, func(r round) error {
		return parallel.For(ctx, r.threads, len(blocks), func(worker, i int) (err error) {
			r.findRuns(&finders[worker], i)
			blocks[i], err = l.packBlock(&workspaces[worker].Packer, i, &finders[worker], arena)
			return err
		})
	})
	return matrix.New(blocks, l.columns, l.farLength, b.weighted), err
}

// A layout holds what is known of the matrix before its blocks are packed.
type layout struct {
	rowCount                     int
	shift                        uint // log₂ of the rows in a block
	columns                      matrix.Columns
	columnsSorted                bool
	farLength, firstConstantSlot int
	inputs                       []matrix.BlockInput // without their entries
}

// packBlock packs block i from its runs.
func (l *layout) packBlock(packer *matrix.Packer, i int, runs *runFinder, arena *memory.Arena) (matrix.Block, error) {
	in := l.inputs[i]
	in.Near, in.Far, in.ColumnsSorted = runs.near, runs.far, l.columnsSorted
	in.FarLength, in.FirstConstantSlot = l.farLength, l.firstConstantSlot
	return packer.Pack(in, &l.columns, arena)
}

// normalizeBatches sorts the batches by order, applies the renumbering, and gives
// values to all of them or none.
func (b *Builder) normalizeBatches(ctx context.Context, opt Options) error {
	limit := opt.N
	if opt.Renumbering != nil {
		limit = len(opt.Renumbering)
	}
	if b.size > limit {
		return fmt.Errorf("entry in row or column %d of %d", b.size-1, limit)
	}
	slices.SortStableFunc(b.batches, func(x, y *batch) int { return cmp.Compare(x.order, y.order) })
	if opt.Renumbering == nil && !b.weighted {
		return nil
	}
	return b.transformBatches(ctx, opt.Threads, func(batch *batch) error {
		if opt.Renumbering != nil {
			batch.renumber(opt.Renumbering)
			if int(max(slices.Max(batch.cols), slices.Max(batch.entries))) >= opt.N {
				return fmt.Errorf("a node is renumbered out of range: there are %d", opt.N)
			}
		}
		if b.weighted && batch.values == nil {
			batch.values = slices.Repeat([]float64{1}, len(batch.entries))
		}
		return nil
	})
}

// sortBatches applies sort to every batch, in memory or on disk.
func (b *Builder) sortBatches(ctx context.Context, blocks, threads int, sort func(worker int, unsorted *batch)) error {
	if b.spill != nil {
		return b.sortSpill(ctx, blocks, threads, sort)
	}
	return parallel.For(ctx, threads, len(b.batches), func(worker, i int) error {
		sort(worker, b.batches[i])
		return nil
	})
}

// areColumnsSorted reports whether the entries were added in ascending order of
// column.
func (b *Builder) areColumnsSorted() bool {
	last := uint32(0)
	for _, batch := range b.batches {
		if !batch.columnsSorted || batch.cols[0] < last {
			return false
		}
		last = batch.cols[len(batch.cols)-1]
	}
	return true
}
