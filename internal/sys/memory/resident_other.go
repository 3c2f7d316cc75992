//go:build !linux

package memory

// GetResidentBytes returns the bytes that the process has in memory, apart from mapped files.
func GetResidentBytes() int64 { return getRuntimeBytes() }
