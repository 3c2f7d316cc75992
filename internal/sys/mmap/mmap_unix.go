//go:build unix

package mmap

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Advice is only a hint: the memory works the same if the kernel declines it.

func prefetchPages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_WILLNEED) }
func evictPages(pages []byte)    { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }

func createTemp(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
