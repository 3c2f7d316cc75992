//go:build !linux && !darwin && !windows

package memory

// GetAvailableBytes returns 0: the size of the machine is unknown.
func GetAvailableBytes() int64 { return 0 }
