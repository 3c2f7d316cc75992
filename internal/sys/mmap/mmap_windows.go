package mmap

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func prefetchPages([]byte) {}

// evictPages relies on a documented effect: unlocking pages that are not locked
// reports an error, and removes them from the working set.
func evictPages(pages []byte) {
	_ = windows.VirtualUnlock(uintptr(unsafe.Pointer(unsafe.SliceData(pages))), uintptr(len(pages)))
}

func createTemp(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
