//go:build !amd64 || purego

package intern

import "sync/atomic"

// prefetch loads each address, in a loop so short that the cache misses overlap.
func prefetch(addresses []*uint64, _ int) {
	for _, address := range addresses {
		atomic.LoadUint64(address)
	}
}
