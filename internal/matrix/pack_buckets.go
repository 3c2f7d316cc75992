package matrix

import (
	"iter"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// A row's class is twice its group, plus 1 if it is split among the wide stages.
const (
	rowClassCount = 4
	nonEmptyFlag  = rowClassCount // added to the class of a row that has a far entry
)

// bucketChunkLength is the number of entries by which a bucket grows.
const bucketChunkLength = 256

// farBuckets partitions a block's far entries by segment and row class in one pass. Each
// bucket is a linked list of chunks, so its size need not be counted first. An entry is
// its slot within the segment, shifted left by 16, plus its row.
type farBuckets struct {
	entries   []uint32
	values    []float64 // parallel to entries; nil unless the matrix is weighted
	ends      []uint32  // by bucket: the offset of its next entry
	counts    []uint32  // by bucket
	nextChunk []uint32  // by chunk; chunk i is the first of bucket i
}

// partition distributes the entries, and adds nonEmptyFlag to the class of their rows.
func (b *farBuckets) partition(far []PairRun, rowClass []uint8, segmentCount int, weighted bool) {
	bucketCount := segmentCount * rowClassCount
	capacity := int(countPairs(far)) + bucketCount*bucketChunkLength
	b.entries, b.nextChunk = memory.Resize(b.entries, capacity), memory.Resize(b.nextChunk, capacity/bucketChunkLength)[:bucketCount]
	if weighted {
		b.values = memory.Resize(b.values, capacity)
	} else {
		b.values = nil
	}
	b.ends, b.counts = memory.Resize(b.ends, bucketCount), memory.Resize(b.counts, bucketCount)
	for bucket := range b.ends {
		b.ends[bucket], b.counts[bucket] = uint32(bucket)*bucketChunkLength, 0
	}
	for i := range far {
		prefetchRuns(far[i+1:])
		b.appendRun(&far[i], rowClass)
	}
	for bucket, end := range b.ends {
		b.counts[bucket] += end % bucketChunkLength
	}
}

func (b *farBuckets) appendRun(run *PairRun, rowClass []uint8) {
	for done := 0; done < len(run.Pairs); {
		pairs := run.Pairs[done:]
		if b.values != nil {
			pairs = pairs[:1] // so that the offset of each value is known
		}
		count, bucket := b.appendPairs(pairs, run.Slots, rowClass)
		if b.values != nil {
			b.values[b.ends[bucket]-1] = run.Values[done]
		}
		done += count
		if end := b.ends[bucket]; end%bucketChunkLength == 0 {
			chunk := uint32(len(b.nextChunk))
			b.nextChunk = append(b.nextChunk, 0)
			b.nextChunk[end/bucketChunkLength-1], b.ends[bucket] = chunk, chunk*bucketChunkLength
			b.counts[bucket] += bucketChunkLength
			memory.Prefetch(memory.Bytes(b.entries[chunk*bucketChunkLength:][:bucketChunkLength]))
		}
	}
}

// appendPairs appends pairs until one fills its chunk. It returns their number, and
// the bucket of the last.
//
//go:noinline
func (b *farBuckets) appendPairs(pairs, slots []uint32, rowClass []uint8) (count int, bucket uint32) {
	entries, ends := memory.NewUnchecked(b.entries), memory.NewUnchecked(b.ends)
	groupSlots, classes := memory.NewUnchecked(slots), memory.NewUnchecked(rowClass)
	for i, pair := range pairs {
		row := pair & 0xffff
		slot, class := *groupSlots.At(pair >> 16), *classes.At(row)
		*classes.At(row) = class | nonEmptyFlag
		bucket = slot>>segmentShift*rowClassCount + uint32(class%rowClassCount)
		end := *ends.At(bucket)
		*ends.At(bucket), *entries.At(end) = end+1, slot<<16|row
		if (end+1)%bucketChunkLength == 0 {
			return i + 1, bucket
		}
	}
	return len(pairs), bucket
}

// prefetchRuns prefetches the pairs of runs[1], and the slots that runs[0] reads. Runs
// are short and far apart, so the hardware prefetcher does not predict them.
func prefetchRuns(runs []PairRun) {
	const maxPrefetchLength = 1024
	if len(runs) < 2 {
		return
	}
	memory.Prefetch(memory.Bytes(runs[1].Pairs[:min(len(runs[1].Pairs), maxPrefetchLength)]))
	if pairs, slots := runs[0].Pairs, runs[0].Slots; slots != nil {
		slots = slots[pairs[0]>>16 : pairs[len(pairs)-1]>>16+1]
		if len(slots) <= min(16*len(pairs), 4*maxPrefetchLength) {
			memory.Prefetch(memory.Bytes(slots))
		}
	}
}

// getChunks yields the start and end offsets of a bucket's chunks.
func (b *farBuckets) getChunks(bucket uint32) iter.Seq2[uint32, uint32] {
	return func(yield func(from, to uint32) bool) {
		for chunk, remaining := bucket, b.counts[bucket]; remaining > 0; chunk = b.nextChunk[chunk] {
			count := min(remaining, bucketChunkLength)
			remaining -= count
			if remaining > 0 {
				memory.Prefetch(memory.Bytes(b.entries[b.nextChunk[chunk]*bucketChunkLength:][:bucketChunkLength]))
			}
			if !yield(chunk*bucketChunkLength, chunk*bucketChunkLength+count) {
				return
			}
		}
	}
}
