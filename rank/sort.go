package rank

import (
	"context"
	"math/bits"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

const (
	maxInsertionSortLength = 24
	maxRadixBits           = 11
	minChunkLength         = 1 << 16 // of the range that one thread scans
)

// countChunks returns the number of ranges in which to scan length elements in parallel.
func countChunks(length int) int {
	return max(1, min(length/minChunkLength, 4*parallel.ResolveThreadCount(0)))
}

// forEachChunk calls visit concurrently for chunkCount consecutive ranges of [0, length).
func forEachChunk(length, chunkCount int, visit func(chunk, from, to int) error) error {
	size := (length + chunkCount - 1) / chunkCount
	return parallel.For(context.Background(), 0, chunkCount, func(_, chunk int) error {
		return visit(chunk, min(length, chunk*size), min(length, (chunk+1)*size))
	})
}

// keyedNodes holds nodes and their sort keys in parallel arrays.
type keyedNodes struct {
	keys  []uint64
	nodes []graph.Node
}

func newKeyedNodes(length int) keyedNodes {
	return keyedNodes{memory.Make[uint64](length), memory.Make[graph.Node](length)}
}

func (r keyedNodes) slice(from, to int) keyedNodes {
	return keyedNodes{r.keys[from:to], r.nodes[from:to]}
}

func (r keyedNodes) copyFrom(source keyedNodes) {
	copy(r.keys, source.keys)
	copy(r.nodes, source.nodes)
}

// A radix maps the keys of a range to buckets by their highest bits that vary.
type radix struct {
	low         uint64
	shift       uint
	bucketCount int
}

func newRadix(low, high uint64, length int) radix {
	shift := uint(max(0, bits.Len64(high-low)-min(maxRadixBits, bits.Len(uint(length)))))
	return radix{low, shift, int((high-low)>>shift) + 1}
}

func (x radix) countKeys(counts []uint32, keys []uint64) {
	for _, key := range keys {
		counts[(key-x.low)>>(x.shift%64)]++
	}
}

// scatter moves each element of source to the next offset of its bucket.
func (x radix) scatter(destination, source keyedNodes, offsets []uint32) {
	for i, key := range source.keys {
		offset := &offsets[(key-x.low)>>(x.shift%64)]
		destination.keys[*offset], destination.nodes[*offset] = key, source.nodes[i]
		*offset++
	}
}

// sort orders r by key and then by name, with an MSD radix sort. scratch has the same length.
func (r keyedNodes) sort(scratch keyedNodes, names *graph.Names) error {
	if len(r.keys) <= maxInsertionSortLength {
		r.insertSorted(r, names)
		return nil
	}
	if chunkCount := countChunks(len(r.keys)); chunkCount > 1 {
		return r.sortInParallel(scratch, names, chunkCount)
	}
	low, high := slices.Min(r.keys), slices.Max(r.keys)
	if low == high {
		return r.sortTies(scratch, names)
	}
	x := newRadix(low, high, len(r.keys))
	var buffer [1 << maxRadixBits]uint32
	ends, offset := buffer[:x.bucketCount], uint32(0)
	x.countKeys(ends, r.keys)
	for bucket, count := range ends {
		ends[bucket], offset = offset, offset+count
	}
	x.scatter(scratch, r, ends)
	// One insertion sort finishes each range of short buckets.
	pending, from := 0, 0
	for _, end := range ends {
		if to := int(end); to-from > maxInsertionSortLength {
			r.slice(pending, from).insertSorted(scratch.slice(pending, from), names)
			if err := r.sortBucket(scratch, from, to, names); err != nil {
				return err
			}
			pending = to
		}
		from = int(end)
	}
	r.slice(pending, from).insertSorted(scratch.slice(pending, from), names)
	return nil
}

// sortBucket sets the range [from, to) of r to that of scratch, sorted.
func (r keyedNodes) sortBucket(scratch keyedNodes, from, to int, names *graph.Names) error {
	r.slice(from, to).copyFrom(scratch.slice(from, to))
	return r.slice(from, to).sort(scratch.slice(from, to), names)
}

// sortInParallel is [keyedNodes.sort] with a histogram for each chunk.
func (r keyedNodes) sortInParallel(scratch keyedNodes, names *graph.Names, chunkCount int) error {
	forEach := func(visit func(chunk int, part keyedNodes)) {
		_ = forEachChunk(len(r.keys), chunkCount, func(chunk, from, to int) error { // visit reads no file
			visit(chunk, r.slice(from, to))
			return nil
		})
	}
	lows, highs := make([]uint64, chunkCount), make([]uint64, chunkCount)
	forEach(func(chunk int, part keyedNodes) {
		lows[chunk], highs[chunk] = slices.Min(part.keys), slices.Max(part.keys)
	})
	low, high := slices.Min(lows), slices.Max(highs)
	if low == high {
		return r.sortTies(scratch, names)
	}
	x, offsets := newRadix(low, high, len(r.keys)), make([][1 << maxRadixBits]uint32, chunkCount)
	forEach(func(chunk int, part keyedNodes) { x.countKeys(offsets[chunk][:], part.keys) })
	starts, offset := make([]int, x.bucketCount+1), uint32(0)
	for bucket := range x.bucketCount {
		for chunk := range offsets {
			offsets[chunk][bucket], offset = offset, offset+offsets[chunk][bucket]
		}
		starts[bucket+1] = int(offset)
	}
	forEach(func(chunk int, part keyedNodes) { x.scatter(scratch, part, offsets[chunk][:]) })
	return parallel.For(context.Background(), 0, x.bucketCount, func(_, bucket int) error {
		return r.sortBucket(scratch, starts[bucket], starts[bucket+1], names)
	})
}

// sortTies orders nodes with equal keys by name. Integer names serve as keys meanwhile.
func (r keyedNodes) sortTies(scratch keyedNodes, names *graph.Names) error {
	if slices.IsSortedFunc(r.nodes, names.Compare) {
		return nil
	}
	if !names.AreIntegers() {
		slices.SortFunc(r.nodes, names.Compare)
		return nil
	}
	key := r.keys[0]
	for i, v := range r.nodes {
		r.keys[i] = names.ID(v)
	}
	err := r.sort(scratch, names)
	for i := range r.keys {
		r.keys[i] = key
	}
	return err
}

// insertSorted sets r to the sorted elements of source, which may be r, by insertion sort.
func (r keyedNodes) insertSorted(source keyedNodes, names *graph.Names) {
	for i, key := range source.keys {
		v := source.nodes[i]
		for ; i > 0 && (key < r.keys[i-1] || key == r.keys[i-1] && names.Compare(v, r.nodes[i-1]) < 0); i-- {
			r.keys[i], r.nodes[i] = r.keys[i-1], r.nodes[i-1]
		}
		r.keys[i], r.nodes[i] = key, v
	}
}
