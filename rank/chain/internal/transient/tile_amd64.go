//go:build !purego

package transient

import (
	"unsafe"

	"github.com/surferrank/surfer/rank/chain/internal/krylov"
)

// prefetchDistance is the number of entries between prefetching a source and reading it.
const prefetchDistance = 64

// addTilePrefix is addTileProduct for a prefix of the entries, whose length it returns.
func addTilePrefix[T krylov.Float](y []T, indices []uint32, values []float64, x []T) int {
	count := max(0, min(len(indices), cap(indices)-prefetchDistance)) &^ 3
	if count > 0 {
		addPrefetchedEntries(unsafe.Pointer(&y[0]), &indices[0], &values[0], unsafe.Pointer(&x[0]), count, unsafe.Sizeof(y[0]) == 4)
	}
	return count
}

// addPrefetchedEntries requires count to be a positive multiple of 4, and reads
// prefetchDistance further indices. It checks no bounds.
//
//go:noescape
func addPrefetchedEntries(y unsafe.Pointer, indices *uint32, values *float64, x unsafe.Pointer, count int, isFloat32 bool)
