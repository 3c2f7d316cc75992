package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// GetAvailableBytes returns the installed physical memory in bytes, or 0 if that is unknown.
func GetAvailableBytes() int64 {
	var kilobytes uint64 // stays 0 if the call fails
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetPhysicallyInstalledSystemMemory").Call(uintptr(unsafe.Pointer(&kilobytes)))
	return int64(kilobytes << 10)
}
