package intern

import (
	"math/bits"
	"unsafe"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

type pair struct{ key, value uint64 }

func makePairs(n int) []pair {
	return unsafe.Slice((*pair)(unsafe.Pointer(unsafe.SliceData(memory.Make[uint64](2*n+2)))), n)
}

func releasePairs(p []pair) {
	memory.Release(unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(p))), 2*len(p)))
}

// forEachRange calls work in parallel on subranges of [0, n).
func forEachRange(n, threads int, work func(from, to int)) {
	const size = 1 << 14
	parallel.Each(threads, (n+size-1)/size, func(_, i int) { work(i*size, min(n, (i+1)*size)) })
}

// sortPairs sorts by key, with a most-significant-digit radix sort.
func sortPairs(p []pair, threads int) {
	scratch := makePairs(len(p))
	radixSort(p, scratch, threads)
	releasePairs(scratch)
}

func radixSort(p, scratch []pair, threads int) {
	if len(p) <= 32 {
		for i, x := range p {
			for ; i > 0 && p[i-1].key > x.key; i-- {
				p[i] = p[i-1]
			}
			p[i] = x
		}
		return
	}
	minKey, maxKey := p[0].key, p[0].key
	for _, x := range p {
		minKey, maxKey = min(minKey, x.key), max(maxKey, x.key)
	}
	if minKey == maxKey {
		return
	}
	const maxRadixBits = 10
	digits := min(maxRadixBits, bits.Len(uint(len(p)))-2)
	shift := uint(max(0, bits.Len64(maxKey-minKey)-digits)) & 63
	var counts [1<<maxRadixBits + 1]int
	starts := counts[:1<<digits+1]
	for _, x := range p {
		starts[(x.key-minKey)>>shift]++
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	for _, x := range p {
		index := &starts[(x.key-minKey)>>shift]
		*index--
		scratch[*index] = x
	}
	if len(p) < 1<<16 {
		for i, to := range starts[1:] {
			sortInto(p[starts[i]:to], scratch[starts[i]:to], 1)
		}
		return
	}
	shared := append([]int(nil), starts...) // a copy, so that counts stays on the stack
	parallel.Each(threads, len(shared)-1, func(_, i int) {
		sortInto(p[shared[i]:shared[i+1]], scratch[shared[i]:shared[i+1]], threads)
	})
}

func sortInto(dst, src []pair, threads int) {
	copy(dst, src)
	radixSort(dst, src, threads)
}
