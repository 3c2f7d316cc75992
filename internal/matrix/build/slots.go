package build

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// columnCounters counts each column's entries in the low half of a word, and its far
// entries in the high half: atomically while sorting, non-atomically afterwards.
type columnCounters struct {
	words  []uint64
	counts []atomic.Uint64

	// Bitsets of the non-empty rows; nil if the matrix is too small to need them. Workers
	// take turns with several, since atomic updates of one would contend for cache lines.
	partialRowSets chan []uint64
	nonEmptyRows   []uint64 // their union, once sorted
}

// maxPartialRowSets limits the bitsets to 2 bytes a row.
const maxPartialRowSets = 16

// minConstantColumns is the fewest exported constant columns that get their own segments.
const minConstantColumns = matrix.SegmentLength / 4

func newColumnCounters(ctx context.Context, n, threads int) (*columnCounters, error) {
	words := memory.Make[uint64](n)
	c := &columnCounters{words: words, counts: unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(unsafe.SliceData(words))), n)}
	if n >= minConstantColumns {
		c.partialRowSets = make(chan []uint64, min(parallel.ResolveThreadCount(threads), maxPartialRowSets))
		for range cap(c.partialRowSets) {
			c.partialRowSets <- memory.Make[uint64]((n + 63) / 64)
		}
	}
	// Counting reads before it writes, which would fault each fresh page twice.
	const chunkLength = 1 << 18
	return c, parallel.For(ctx, threads, (n+chunkLength-1)/chunkLength, func(_, i int) error {
		clear(words[i*chunkLength : min(n, (i+1)*chunkLength)])
		return nil
	})
}

func (c *columnCounters) release() { memory.Release(c.words) }

func (c *columnCounters) markRows(rows []uint32) {
	if c.partialRowSets == nil {
		return
	}
	set := <-c.partialRowSets
	setBits(set, rows)
	c.partialRowSets <- set
}

//go:noinline
func setBits(set []uint64, indices []uint32) {
	words, k := memory.NewUnchecked(set), 0
	for ; k < len(indices)-3; k += 4 {
		w, x, y, z := indices[k], indices[k+1], indices[k+2], indices[k+3]
		*words.At(w / 64) |= 1 << (w % 64)
		*words.At(x / 64) |= 1 << (x % 64)
		*words.At(y / 64) |= 1 << (y % 64)
		*words.At(z / 64) |= 1 << (z % 64)
	}
	for _, i := range indices[k:] {
		set[i/64] |= 1 << (i % 64)
	}
}

// mergeRowSets sets nonEmptyRows.
func (c *columnCounters) mergeRowSets() {
	if c.partialRowSets == nil {
		return
	}
	c.nonEmptyRows = <-c.partialRowSets
	for len(c.partialRowSets) > 0 {
		set := <-c.partialRowSets
		for w, word := range set {
			c.nonEmptyRows[w] |= word
		}
		memory.Release(set)
	}
}

// Exported columns are ordered by class: variable before constant, and then by
// descending bit length of the far count.
const (
	firstConstantClass = 32
	classCount         = 64
)

// getClass returns the class of an exported column v. A column is constant if its row is empty.
func (c *columnCounters) getClass(v int) int {
	class := bits.LeadingZeros32(uint32(c.words[v] >> 32))
	if c.nonEmptyRows != nil {
		class += firstConstantClass * int(^c.nonEmptyRows[uint(v)/64]>>(uint(v)%64)&1)
	}
	return class
}

// assignFarSlots sets the column counts, gives each column with far entries a slot in
// the far vector, by class and then by index, and returns those slots, or nil.
func (l *layout) assignFarSlots(ctx context.Context, c *columnCounters, entryCount int64, arena *memory.Arena, threads int) ([]uint32, error) {
	defer c.release()
	c.mergeRowSets()
	l.columns.Counts = memory.Make[uint32](l.rowCount)
	sizes := make([][classCount]uint32, len(l.inputs))
	var countedEntries, farEntries, constantEntries, constantColumns atomic.Int64
	scratch := make([][]uint16, parallel.ResolveThreadCount(threads))
	err := parallel.For(ctx, threads, len(l.inputs), func(worker, i int) error {
		in := &l.inputs[i]
		in.FirstRow = i << l.shift
		in.RowCount = min(1<<l.shift, l.rowCount-in.FirstRow)
		scratch[worker] = memory.Resize(scratch[worker], in.RowCount)
		words := c.words[in.FirstRow:][:in.RowCount]
		exportCount, total := splitCounters(words, l.columns.Counts[in.FirstRow:], scratch[worker])
		in.Exports = memory.Copy(arena, scratch[worker][:exportCount])
		var far, constant, columns int64
		for _, row := range in.Exports {
			farCount, class := int64(words[row]>>32), c.getClass(in.FirstRow+int(row))
			isConstant := int64(uint(class) / firstConstantClass)
			far, constant, columns = far+farCount, constant+isConstant*farCount, columns+isConstant
			sizes[i][class]++
		}
		countedEntries.Add(total)
		farEntries.Add(far)
		constantEntries.Add(constant)
		constantColumns.Add(columns)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if countedEntries.Load() != entryCount {
		return nil, matrix.ErrTooManyEntries
	}
	if constantColumns.Load() < minConstantColumns || 16*constantEntries.Load() < farEntries.Load() {
		c.nonEmptyRows = nil
		for i := range sizes {
			for class := range firstConstantClass {
				sizes[i][class], sizes[i][firstConstantClass+class] = sizes[i][class]+sizes[i][firstConstantClass+class], 0
			}
		}
	}
	firstSlots, err := l.allocateSpans(sizes, c.nonEmptyRows != nil)
	if err != nil || l.farLength == 1 {
		return nil, err
	}

	slots := memory.Make[uint32](l.rowCount)
	return slots, parallel.For(ctx, threads, len(l.inputs), func(worker, i int) error {
		in, nextSlot := &l.inputs[i], &firstSlots[i]
		var exportIndex [classCount]uint32
		for class, size := range sizes[i][:classCount-1] {
			exportIndex[class+1] = exportIndex[class] + size
		}
		scratch[worker] = append(scratch[worker][:0], in.Exports...)
		for _, row := range scratch[worker] {
			class := c.getClass(in.FirstRow + int(row))
			if nextSlot[class]%matrix.SegmentLength == 0 {
				nextSlot[class]++
			}
			slots[in.FirstRow+int(row)], in.Exports[exportIndex[class]] = nextSlot[class], row
			nextSlot[class]++
			exportIndex[class]++
		}
		return nil
	})
}

// splitCounters copies the entry count of each counter to counts, and lists in exports the
// columns with far entries. It returns their number, and the sum of the counts.
func splitCounters(words []uint64, counts []uint32, exports []uint16) (exportCount int, total int64) {
	for column, word := range words {
		counts[column], exports[exportCount] = uint32(word), uint16(column)
		exportCount, total = exportCount+int(min(word>>32, 1)), total+int64(uint32(word))
	}
	return exportCount, total
}

// allocateSpans gives each block the slots for its number of columns in each class,
// skipping the first slot of every segment, and returns where each range starts.
func (l *layout) allocateSpans(sizes [][classCount]uint32, hasConstants bool) (firstSlots [][classCount]uint32, err error) {
	firstSlots = make([][classCount]uint32, len(sizes))
	slot, firstConstant := int64(1), int64(0)
	for class := range classCount {
		if class == firstConstantClass && hasConstants {
			slot += -slot & (matrix.SegmentLength - 1)
			firstConstant = slot
		}
		for i := range sizes {
			firstSlots[i][class] = uint32(slot)
			for remaining := int64(sizes[i][class]); remaining > 0; {
				if slot%matrix.SegmentLength == 0 {
					slot++
				}
				count := min(remaining, matrix.SegmentLength-slot%matrix.SegmentLength)
				l.inputs[i].Spans = append(l.inputs[i].Spans, matrix.Span{Slot: uint32(slot), Count: uint32(count)})
				slot, remaining = slot+count, remaining-count
			}
		}
	}
	if slot > min(math.MaxUint32, math.MaxInt) {
		return nil, errors.New("too many nodes have edges that leave their block")
	}
	l.farLength, l.firstConstantSlot = int(slot), int(cmp.Or(firstConstant, slot))
	return firstSlots, nil
}
