//go:build !amd64 || purego

package memory

// Prefetch starts loading data into the cache, on processors for which there is assembly.
func Prefetch([]byte) {}
