package atomicfile

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// createAnonymous creates an unnamed file in the directory of path, if the file
// system supports O_TMPFILE and /proc is mounted for [linkAnonymous].
func createAnonymous(path string, mode fs.FileMode) (*os.File, bool) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		return nil, false
	}
	directory, _ := filepath.Split(path)
	file, err := os.OpenFile(cmp.Or(directory, "."), os.O_RDWR|unix.O_TMPFILE, mode)
	return file, err == nil
}

// linkAnonymous gives a file from [createAnonymous] a name.
func linkAnonymous(file *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
