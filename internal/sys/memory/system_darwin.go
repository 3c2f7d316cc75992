package memory

import "golang.org/x/sys/unix"

// GetAvailableBytes returns the bytes in the machine, or 0 if that is unknown.
func GetAvailableBytes() int64 {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return int64(bytes)
}
