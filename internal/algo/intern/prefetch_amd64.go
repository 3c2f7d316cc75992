//go:build !purego

package intern

// prefetch prefetches the cache line at each address, and the one that is
// "after" bytes past it.
//
//go:noescape
func prefetch(addresses []*uint64, after int)
