package mmap

import (
	"os"

	"golang.org/x/sys/unix"
)

// tempDir avoids /tmp if it is a tmpfs, whose files would count as memory.
func tempDir() string {
	var tmp unix.Statfs_t
	if os.Getenv("TMPDIR") == "" && unix.Statfs("/tmp", &tmp) == nil && tmp.Type == unix.TMPFS_MAGIC && unix.Access("/var/tmp", unix.W_OK) == nil {
		return "/var/tmp"
	}
	return os.TempDir()
}
