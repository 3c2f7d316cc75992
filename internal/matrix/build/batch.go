package build

import (
	"math/bits"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// maxBatchEntries limits the size of a batch, so that a group index fits in 16 bits.
const maxBatchEntries = 1 << 16

// A batch buffers entries until they are packed. Consecutive entries of one column
// form a group, whose column is stored once: 4 bytes an entry for an edge list that is
// grouped by source, 8 otherwise.
type batch struct {
	order         uint64
	cols          []uint32 // the column of each group; later, its far slot
	groupStarts   []uint64 // a bit for each entry that starts a group
	entries       []uint32 // rows; after sorting, pairs
	values        []float64
	keyRanges     []keyRange // set by sorting
	columnsSorted bool       // set by sorting: cols is non-decreasing

	disk *onDisk // if set, the arrays are in a spill file
}

// makePair encodes an entry as described at [matrix.PairRun]. For a far entry, high is
// the index of its group in the batch.
func makePair(high, row uint32) uint32 { return high<<16 | row }

// A keyRange is the end offset of the entries with one sort key: twice the block
// index, plus 1 if far.
type keyRange struct{ key, end uint32 }

// newBatch stores up to maxBatchEntries entries, and also returns the largest row or
// column index among them. scratch must have len(cols)+vectorLength elements.
func newBatch(arena *memory.Arena, cols, rows []uint32, values []float64, scratch []uint32) (*batch, uint32) {
	b := &batch{
		groupStarts: memory.Allocate[uint64](arena, (len(cols)+63)/64),
		entries:     memory.Copy(arena, rows),
		values:      memory.Copy(arena, values),
	}
	groupCount, largest := findGroups(b.groupStarts, scratch, cols, rows)
	b.cols = memory.Copy(arena, scratch[:groupCount])
	return b, largest
}

// findGroupsPortable sets groupStarts and the column of each group, given the column
// that precedes cols. It returns the number of groups, and the largest row or column.
func findGroupsPortable(groupStarts []uint64, groupCols, cols, rows []uint32, previous uint32) (groupCount int, largest uint32) {
	for w := range groupStarts {
		part := cols[w*64 : min(w*64+64, len(cols))]
		rows := rows[w*64:][:len(part)]
		var word uint64
		for i, col := range part {
			var isStart uint64
			if col != previous {
				isStart = 1
			}
			groupCols[groupCount], previous = col, col
			groupCount += int(isStart)
			word = word>>1 | isStart<<63
			largest = max(largest, rows[i], col)
		}
		groupStarts[w] = word >> (64 - len(part))
	}
	return groupCount, largest
}

// getGroupEnds returns the end offset of each group of an unsorted batch, reusing
// ends.
func (b *batch) getGroupEnds(ends []uint32) []uint32 {
	ends = memory.Resize(ends, len(b.cols)+1)
	g := 0
	for w, word := range b.groupStarts {
		for ; word != 0; word &= word - 1 {
			ends[g] = uint32(w*64 + bits.TrailingZeros64(word))
			g++
		}
	}
	ends[g] = uint32(len(b.entries))
	return append(ends[:0], ends[1:]...)
}

// renumber replaces each row and column v by final[v].
func (b *batch) renumber(final []uint32) {
	for _, s := range [...][]uint32{b.cols, b.entries} {
		for i, v := range s {
			s[i] = final[v]
		}
	}
}
