// Package memory allocates large arrays of numbers on huge pages, where the system
// has them. That saves most page faults, and most address translation on random
// reads. The memory is ordinary Go heap, collected as usual.
package memory

import (
	"sync"
	"unsafe"
)

// Number is an element type without pointers.
type Number interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int32 | ~int64 | ~float32 | ~float64
}

const hugePage = 2 << 20

// Make returns n zeros.
func Make[T Number](n int) []T {
	s := make([]T, n)
	if b := alignToHugePages(s); b != nil {
		adviseHuge(b)
	}
	return s
}

// Release returns the pages of s to the system immediately, without waiting for the
// garbage collector. The contents of s are lost.
func Release[T Number](s []T) {
	if b := alignToHugePages(s); b != nil {
		adviseUnneeded(b)
	}
}

// alignToHugePages returns the aligned huge pages that lie inside s, or nil.
func alignToHugePages[T Number](s []T) []byte {
	base := unsafe.Pointer(unsafe.SliceData(s))
	skip := int(-uintptr(base) % hugePage)
	size := (len(s)*int(unsafe.Sizeof(s[0])) - skip) &^ (hugePage - 1)
	if size <= 0 {
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Add(base, skip)), size)
}

// An Arena packs many arrays with one lifetime into shared slabs. The zero
// value is ready, and it is safe for concurrent use.
type Arena struct {
	mu    sync.Mutex
	slabs [][]uint64
	free  []uint64
	words int // allocated so far
}

const (
	smallWords = 1 << 15 // an arena allocates this much from the heap before it uses slabs
	slabWords  = 8 << 20
)

// Allocate returns n zeros from a.
func Allocate[T Number](a *Arena, n int) []T {
	words := (n*int(unsafe.Sizeof(T(0))) + 7) / 8
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.words += words; a.words <= smallWords && words > len(a.free) || n == 0 {
		return make([]T, n)
	}
	if words > len(a.free) {
		a.free = Make[uint64](max(words, min(4*a.words, slabWords)))
		a.slabs = append(a.slabs, a.free)
	}
	s := unsafe.Slice((*T)(unsafe.Pointer(&a.free[0])), n)
	a.free = a.free[words:]
	return s
}

// Copy returns a copy of s allocated from a, or nil if s is nil.
func Copy[T Number](a *Arena, s []T) []T {
	if s == nil {
		return nil
	}
	return append(Allocate[T](a, len(s))[:0], s...)
}

// Release releases everything allocated from a, and empties it.
func (a *Arena) Release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, slab := range a.slabs {
		Release(slab)
	}
	a.slabs, a.free, a.words = nil, nil, 0
}

// Reset empties a, and keeps the capacity to allocate as much again.
// Earlier allocations must no longer be in use.
func (a *Arena) Reset() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.slabs) == 1 && a.words <= len(a.slabs[0]) {
		clear(a.slabs[0][:a.words])
	} else {
		for _, slab := range a.slabs {
			Release(slab)
		}
		a.slabs = [][]uint64{make([]uint64, a.words+a.words/4)}
	}
	a.free, a.words = a.slabs[0], 0
}

// Resize returns s with length n, reallocating without copying if necessary.
// The contents are arbitrary.
func Resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n, n+n/4)
}
