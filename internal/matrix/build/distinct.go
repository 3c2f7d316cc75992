package build

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// ConflictError reports a duplicate entry with two different values.
type ConflictError struct {
	Col, Row uint32
	Values   [2]float64
}

func (c *ConflictError) Error() string {
	return fmt.Sprintf("entry (%d, %d) is both %v and %v", c.Row, c.Col, c.Values[0], c.Values[1])
}

// buildDistinct deduplicates the sorted batches into a second builder, and builds
// that.
func (b *Builder) buildDistinct(ctx context.Context, shift uint, blocks int, opt Options) (*matrix.Matrix, error) {
	second := Builder{Memory: b.Memory, ReclaimMemory: b.ReclaimMemory}
	defer second.Reset()
	if b.spill != nil {
		if err := second.startSpill(); err != nil {
			return nil, err
		}
		second.spill.roundBytes = b.spill.roundBytes
	}
	conflicts := make([]*ConflictError, blocks)
	workers := make([]deduplicator, parallel.ResolveThreadCount(opt.Threads))
	err := b.forEachRound(ctx, blocks, nil, opt.Threads, deduplicatorEntryBytes, func(r round) error {
		return parallel.For(ctx, r.threads, r.to-r.from, func(worker, k int) error {
			d, i := &workers[worker], r.from+k
			r.findRuns(&d.runs, i)
			conflicts[i] = d.deduplicateBlock(uint32(i), shift)
			if conflicts[i] == nil {
				second.Add(uint64(i), d.cols, d.rows, d.values)
			}
			return second.Err()
		})
	})
	b.arena.Release()
	clear(workers)
	if conflict := cmp.Or(conflicts...); conflict != nil {
		return nil, conflict
	}
	if err != nil {
		return nil, err
	}
	opt.Renumbering, opt.Distinct = nil, false
	return second.Build(ctx, opt)
}

// deduplicatorEntryBytes is a deduplicator's memory per entry, without values.
const deduplicatorEntryBytes = 24

// A deduplicator holds one worker's buffers for deduplicating a block.
type deduplicator struct {
	runs       runFinder
	entries    []entry  // if weighted
	keys       []uint64 // otherwise
	cols, rows []uint32
	values     []float64
}

type entry struct {
	key   uint64 // column, then row
	value float64
}

func (d *deduplicator) deduplicateBlock(block uint32, shift uint) *ConflictError {
	first, weighted := block<<shift, false
	pairRuns, count := [...][]matrix.PairRun{d.runs.near, d.runs.far}, 0
	for _, p := range slices.Concat(pairRuns[:]...) {
		count += len(p.Pairs)
	}
	d.entries, d.keys = d.entries[:0], d.keys[:0]
	if slices.ContainsFunc(slices.Concat(pairRuns[:]...), func(p matrix.PairRun) bool { return p.Values != nil }) {
		weighted, d.entries = true, memory.Resize(d.entries, count)[:0]
	} else {
		d.keys = memory.Resize(d.keys, count)[:0]
	}
	for far, list := range pairRuns {
		for _, p := range list {
			for i, pair := range p.Pairs {
				col := first + pair>>16
				if far == 1 {
					col = p.Slots[pair>>16]
				}
				if key := uint64(col)<<32 | uint64(first+pair&0xffff); weighted {
					d.entries = append(d.entries, entry{key, p.Values[i]})
				} else {
					d.keys = append(d.keys, key)
				}
			}
		}
	}
	slices.SortFunc(d.entries, func(x, y entry) int {
		if x.key != y.key {
			return cmp.Compare(x.key, y.key)
		}
		return cmp.Compare(x.value, y.value)
	})
	d.cols, d.rows = memory.Resize(d.cols, count)[:0], memory.Resize(d.rows, count)[:0]
	if weighted {
		d.values = memory.Resize(d.values, count)[:0]
	}
	slices.Sort(d.keys) // several times faster than a sort with a comparison function
	for _, key := range slices.Compact(d.keys) {
		d.cols, d.rows = append(d.cols, uint32(key>>32)), append(d.rows, uint32(key))
	}
	for i, e := range d.entries {
		col, row := uint32(e.key>>32), uint32(e.key)
		if i > 0 && e.key == d.entries[i-1].key {
			if other := d.entries[i-1].value; other != e.value {
				return &ConflictError{col, row, [2]float64{other, e.value}}
			}
			continue
		}
		d.cols, d.rows, d.values = append(d.cols, col), append(d.rows, row), append(d.values, e.value)
	}
	return nil
}
