package build

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// vectorLength is the number of 32-bit elements that the assembly reads or writes at once.
const vectorLength = 8

// A batchSorter holds one worker's buffers for sorting batches.
type batchSorter struct {
	keys, pairs []uint32 // by entry
	commonPairs []uint32 // see extractKey
	farBits     []uint64 // a bit for each far entry
	cols        []uint32 // the batch's, followed by vectorLength spare elements
	next        []uint32 // by key
	increments  []uint64 // by group, for its column's counter
	values      []float64
}

// sort converts the batch's entries to pairs, stably sorted by key (a counting sort),
// and adds them to counters.
func (s *batchSorter) sort(b *batch, shift uint, blocks int, counters *columnCounters) {
	n := len(b.entries)
	s.next, s.keys, s.pairs = memory.Resize(s.next, 2*blocks), memory.Resize(s.keys, n), memory.Resize(s.pairs, n)
	s.farBits, s.cols = memory.Resize(s.farBits, len(b.groupStarts)), memory.Resize(s.cols, len(b.cols)+vectorLength)
	copy(s.cols, b.cols)
	s.encodePairs(b, shift)
	s.countColumns(b, counters.counts)
	counters.markRows(b.entries)
	// With locality, most entries have one key. Counting them one at a time would be a chain
	// of dependent updates, so they are set aside first.
	commonKey, commonCount := b.cols[len(b.cols)/2]>>shift*2, 0
	if b.values == nil {
		commonCount = s.extractKey(commonKey)
	}
	clear(s.next)
	countKeys(s.next, s.keys)
	s.next[commonKey] += uint32(commonCount)

	b.columnsSorted = slices.IsSorted(b.cols)
	at, used := uint32(0), 0
	for _, count := range s.next {
		used += int(min(count, 1))
	}
	b.keyRanges = make([]keyRange, 0, used)
	for key, count := range s.next {
		s.next[key] = at
		if count > 0 {
			at += count
			b.keyRanges = append(b.keyRanges, keyRange{uint32(key), at})
		}
	}
	if b.values == nil {
		s.next[commonKey] += uint32(copy(b.entries[s.next[commonKey]:], s.commonPairs[:commonCount]))
		scatterPairs(b.entries, s.next, s.keys, s.pairs)
		return
	}
	s.values = append(s.values[:0], b.values...)
	for i, key := range s.keys {
		to := s.next[key]
		b.entries[to], b.values[to], s.next[key] = s.pairs[i], s.values[i], to+1
	}
}

// encodePairsPortable sets the keys, pairs and far bits of the entries from 64·firstWord
// on, which follow groupCount group starts. It has no data-dependent branch.
func (s *batchSorter) encodePairsPortable(b *batch, shift uint, firstWord, groupCount int) {
	group, mask := uint32(groupCount-1), uint32(1)<<shift-1
	for w := firstWord; w < len(b.groupStarts); w++ {
		rows := b.entries[w*64 : min(w*64+64, len(b.entries))]
		keys, pairs := s.keys[w*64:][:len(rows)], s.pairs[w*64:][:len(rows)]
		word := b.groupStarts[w] // far bits are shifted in as group starts are shifted out
		for i, row := range rows {
			group += uint32(word & 1)
			col := s.cols[group]
			far := uint32((uint64(mask) - uint64(col^row)) >> 63)
			col &= mask
			keys[i], pairs[i] = row>>(shift&31)*2+far, makePair(col^(col^group)&-far, row&mask)
			word = word>>1 | uint64(far)<<63
		}
		s.farBits[w] = word >> (64 - len(rows))
	}
}

//go:noinline
func countKeys(counts, keys []uint32) {
	c, i := memory.NewUnchecked(counts), 0
	for ; i < len(keys)-3; i += 4 {
		w, x, y, z := keys[i], keys[i+1], keys[i+2], keys[i+3]
		*c.At(w)++
		*c.At(x)++
		*c.At(y)++
		*c.At(z)++
	}
	for _, key := range keys[i:] {
		counts[key]++
	}
}

// scatterPairs moves each pair to the next offset for its key.
//
//go:noinline
func scatterPairs(sorted, next, keys, pairs []uint32) {
	output, offsets := memory.NewUnchecked(sorted), memory.NewUnchecked(next)
	advance := func(key uint32) uint32 {
		offset := *offsets.At(key)
		*offsets.At(key) = offset + 1
		return offset
	}
	i, pairs := 0, pairs[:len(keys)]
	for ; i < len(keys)-3; i += 4 { // grouping the loads before the stores is faster
		a, b, c, d := keys[i], keys[i+1], keys[i+2], keys[i+3]
		a, b, c, d = advance(a), advance(b), advance(c), advance(d)
		*output.At(a), *output.At(b), *output.At(c), *output.At(d) = pairs[i], pairs[i+1], pairs[i+2], pairs[i+3]
	}
	for ; i < len(keys); i++ {
		sorted[advance(keys[i])] = pairs[i]
	}
}

// countColumns adds the entries and far entries of each group to its column's counter.
func (s *batchSorter) countColumns(b *batch, columnCounts []atomic.Uint64) {
	// First, the counts that precede each group, in the format of a counter.
	s.increments = memory.Resize(s.increments, len(b.cols)+1)
	totals, group, farCount := s.increments, 0, 0
	for w, word := range b.groupStarts {
		farBits := s.farBits[w]
		for ; word != 0; word &= word - 1 {
			totals[group] = uint64(farCount+bits.OnesCount64(farBits&(word-1)&^word))<<32 | uint64(w*64+bits.TrailingZeros64(word))
			group++
		}
		farCount += bits.OnesCount64(farBits)
	}
	totals[group] = uint64(farCount)<<32 | uint64(len(b.entries))
	for from := 0; from < len(b.cols); from += 64 {
		cols := b.cols[from:min(from+64, len(b.cols))]
		// Prefetch: the cache misses of loads overlap, but those of atomic additions do not.
		for _, col := range cols {
			columnCounts[col].Load()
		}
		for i, col := range cols {
			columnCounts[col].Add(totals[from+i+1] - totals[from+i])
		}
	}
}

// A runFinder holds one worker's state for collecting the entries of blocks.
type runFinder struct {
	near, far []matrix.PairRun
	cursors   []uint32 // by batch: the index of the first key range not yet passed
}

// findRuns sets f.near and f.far to a block's entries in the sorted batches. The batches
// must be the same in each call, and the blocks ascending.
func (f *runFinder) findRuns(batches []*batch, block int) {
	if f.cursors == nil {
		f.cursors = make([]uint32, len(batches))
	}
	f.near, f.far = f.near[:0], f.far[:0]
	nearKey := 2 * uint32(block)
	for k, b := range batches {
		i := int(f.cursors[k])
		for ; i < len(b.keyRanges) && b.keyRanges[i].key <= nearKey+1; i++ {
			key, from, to := b.keyRanges[i].key, uint32(0), b.keyRanges[i].end
			if key < nearKey {
				continue
			}
			if i > 0 {
				from = b.keyRanges[i-1].end
			}
			run := matrix.PairRun{Pairs: b.entries[from:to]}
			if b.values != nil {
				run.Values = b.values[from:to]
			}
			if key == nearKey {
				f.near = append(f.near, run)
			} else {
				run.Slots = b.cols
				f.far = append(f.far, run)
			}
		}
		f.cursors[k] = uint32(i)
	}
}
