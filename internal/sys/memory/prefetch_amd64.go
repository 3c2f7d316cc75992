//go:build !purego

package memory

// Prefetch starts loading data into the cache, on processors for which there is assembly.
//
//go:noescape
func Prefetch(data []byte)
