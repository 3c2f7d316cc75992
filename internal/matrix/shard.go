package matrix

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// A Communicator connects the processes that each hold a range of one matrix's blocks,
// in the order of those ranges. The first is the root. Every process must make the
// same calls in the same order.
type Communicator interface {
	// Exchange fills the slots of far that this process reads and others export.
	Exchange(ctx context.Context, far []float64) error
	// ExchangeFloat32 is Exchange in single precision.
	ExchangeFloat32(ctx context.Context, far []float32) error
	// AllGather returns the concatenation of every process's values, valid until the next
	// call.
	AllGather(ctx context.Context, own []float64) ([]float64, error)
	// Gather passes a distributed vector, whose local range is own, to use on the root, in
	// order and in chunks.
	Gather(ctx context.Context, own []float64, use func(chunk []float64) error) error
	// Scatter is the inverse of Gather.
	Scatter(ctx context.Context, own []float64, fill func(chunk []float64) error) error
}

// AllGather is [Communicator.AllGather] for values of a type that has no pointers
// and whose size is a multiple of 8 bytes.
func AllGather[T any](ctx context.Context, c Communicator, values ...T) ([]T, error) {
	all, err := c.AllGather(ctx, memory.View[float64](memory.Bytes(values)))
	return slices.Clone(memory.View[T](memory.Bytes(all))), err
}

// Exchange calls the method of c for the precision of far.
func Exchange[T Float](ctx context.Context, c Communicator, far []T) error {
	if isFloat32[T]() {
		return c.ExchangeFloat32(ctx, memory.Cast[float32](far))
	}
	return c.Exchange(ctx, memory.Cast[float64](far))
}

// A Shard locates a [Matrix] within a larger one that is distributed over processes.
// The matrix numbers its own blocks and rows from 0.
type Shard struct {
	Communicator
	IsRoot, SingleProcess bool
	FirstBlock, FirstRow  int
	BlockCount            int           // of the whole matrix
	Rows                  int           // of the whole matrix
	Reads                 [2]ReadCounts // of the whole matrix
	Bytes                 int64         // memory held in addition to the matrix's file
}

// Shard returns the shard of m, which by default is the whole matrix.
func (m *Matrix) Shard() Shard {
	if m.shard != nil {
		return *m.shard
	}
	return Shard{Communicator: singleProcess{}, IsRoot: true, SingleProcess: true, BlockCount: len(m.blocks), Rows: m.rowCount, Reads: m.CountReads()}
}

// SetShard makes a newly mapped matrix part of a larger one.
func (m *Matrix) SetShard(s Shard) { m.shard = &s }

// singleProcess is the [Communicator] of a whole matrix.
type singleProcess struct{}

func (singleProcess) Exchange(context.Context, []float64) error { return nil }

func (singleProcess) ExchangeFloat32(context.Context, []float32) error { return nil }

func (singleProcess) AllGather(_ context.Context, own []float64) ([]float64, error) { return own, nil }

func (singleProcess) Gather(_ context.Context, own []float64, use func([]float64) error) error {
	return use(own)
}

func (singleProcess) Scatter(_ context.Context, own []float64, fill func([]float64) error) error {
	return fill(own)
}

// Split partitions the blocks into ranges of about equal work. Part k is the blocks
// [cuts[k], cuts[k+1]), and may be empty.
func (d Directory) Split(parts int) (cuts []int) {
	var all, done float64
	for i := range d.Records {
		all += float64(d.Records[i].work())
	}
	cuts = make([]int, parts+1)
	for k, i := 1, 0; k <= parts; k++ {
		for ; i < len(d.Records) && done+float64(d.Records[i].work())/2 <= all*float64(k)/float64(parts); i++ {
			done += float64(d.Records[i].work())
		}
		cuts[k] = i
	}
	return cuts
}

// SlotSet is a bitset of slots of the far vector.
type SlotSet []uint64

// Add adds a slot.
func (s SlotSet) Add(slot uint32) { s[slot/64] |= 1 << (slot % 64) }

// AppendWithin appends the members of s that are in span, ascending.
func (s SlotSet) AppendWithin(dst []uint32, span Span) []uint32 {
	from, to := int(span.Slot), int(span.Slot)+int(span.Count)
	for w := from / 64; w*64 < to; w++ {
		for word := s[w]; word != 0; word &= word - 1 {
			if slot := w*64 + bits.TrailingZeros64(word); slot >= from && slot < to {
				dst = append(dst, uint32(slot))
			}
		}
	}
	return dst
}

// GetExportedSpans returns the slots that m's blocks export, with adjacent spans
// merged.
func (m *Matrix) GetExportedSpans() (merged []Span) {
	var spans []Span
	for i := range m.blocks {
		spans = append(spans, m.blocks[i].spans...)
		m.ReleaseBlock(i)
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Slot, b.Slot) })
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && merged[last].Slot+merged[last].Count == span.Slot {
			merged[last].Count += span.Count
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// GetImportedSlots returns the slots that m's rows read.
func (m *Matrix) GetImportedSlots() SlotSet {
	imported := make(SlotSet, (m.farLength+63)/64)
	m.forEachGroup(func(g *rowGroup) {
		for _, slot := range g.wide.indices {
			imported.Add(slot)
		}
		for _, t := range g.tiles {
			for i := t.firstEntry; i < t.firstEntry+t.entryCount && t.isNarrow(); i++ {
				imported.Add(t.baseSlot + uint32(g.narrow.indices[i]))
			}
		}
	})
	return imported
}

func (m *Matrix) forEachGroup(visit func(*rowGroup)) {
	for i := range m.blocks {
		visit(&m.blocks[i].groups[NonDangling])
		visit(&m.blocks[i].groups[Dangling])
		m.ReleaseBlock(i)
	}
}

// CompactFarVector reduces the far vector of a shard to the slots that it imports or
// exports and the segments of its narrow tiles, in their old order, so that its size
// follows the shard's. The wide entries must then be copied out of the file, so it does
// nothing unless that saves memory. It takes the result of [Matrix.GetImportedSlots],
// also renumbers the given lists of slots, and returns the bytes that it copied.
func (m *Matrix) CompactFarVector(used SlotSet, lists [][]uint32) (bytes int64) {
	addSpan := func(span Span) {
		for k := range span.Count {
			used.Add(span.Slot + k)
		}
	}
	for _, span := range append(m.GetExportedSpans(), Span{0, 1}) {
		addSpan(span)
	}
	narrowSegments := map[uint32]bool{}
	m.forEachGroup(func(g *rowGroup) {
		bytes += 4 * int64(len(g.wide.indices))
		for _, t := range g.tiles {
			if t.isNarrow() && !narrowSegments[t.baseSlot] {
				narrowSegments[t.baseSlot] = true
				addSpan(Span{t.baseSlot, min(SegmentLength, uint32(m.farLength)-t.baseSlot)})
			}
		}
	})
	prefixCounts, length := make([]uint32, len(used)), 0
	for w, word := range used {
		prefixCounts[w], length = uint32(length), length+bits.OnesCount64(word)
	}
	if bytes >= 16*int64(m.farLength-length) { // a solver holds two far vectors
		return 0
	}
	renumber := func(slot uint32) uint32 {
		return prefixCounts[slot/64] + uint32(bits.OnesCount64(used[slot/64]&(1<<(slot%64)-1)))
	}
	free := memory.Make[uint32](int(bytes / 4))
	m.forEachGroup(func(g *rowGroup) {
		for i, slot := range g.wide.indices {
			free[i] = renumber(slot)
		}
		g.wide.indices, free, g.tiles = free[:len(g.wide.indices)], free[len(g.wide.indices):], slices.Clone(g.tiles)
		for i := range g.tiles {
			g.tiles[i].baseSlot = renumber(g.tiles[i].baseSlot)
		}
	})
	for i := range m.blocks {
		b := &m.blocks[i]
		b.spans = slices.Clone(b.spans)
		for k := range b.spans {
			b.spans[k].Slot = renumber(b.spans[k].Slot)
		}
		m.ReleaseBlock(i)
	}
	for _, list := range lists {
		for i, slot := range list {
			list[i] = renumber(slot)
		}
	}
	m.farLength, m.zeroSlots = length, []uint32{0}
	for baseSlot := range narrowSegments {
		m.zeroSlots = append(m.zeroSlots, renumber(baseSlot))
	}
	return bytes
}
