// Package atomicfile replaces files atomically, on Unix and on Windows.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A File is written to a temporary file in its destination's directory, until
// [File.Commit] renames it. On Linux that file has no name until [File.Sync], so a
// killed process leaves nothing; elsewhere its name is hidden. Errors name the destination.
type File struct {
	file              *os.File
	path              string // as given
	target            string // path with links followed; empty when writing straight to a device or pipe
	temp              string // the temporary name; it does not exist yet if the file is anonymous
	anonymous, synced bool
}

// Create starts a file that will replace path, and fails now if path cannot be
// written. A symbolic link is followed, and an earlier file's permissions are
// kept. A device or pipe cannot be replaced, so it is written directly.
func Create(path string) (*File, error) {
	f := &File{path: path}
	existing, err := os.Stat(path)
	switch {
	case err == nil:
		if f.file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
			return nil, f.wrap(err)
		}
		if !existing.Mode().IsRegular() {
			return f, nil
		}
		_ = f.file.Close() // opened only to test the permission
	case !errors.Is(err, fs.ErrNotExist) || path == "":
		return nil, f.wrap(err)
	}
	f.target = followLinks(path)
	mode := fs.FileMode(0o666)
	if existing != nil {
		mode = existing.Mode().Perm()
	}
	f.temp = f.tempPrefix() + rand.Text()[:12] + ".tmp"
	f.file, f.anonymous = createAnonymous(f.temp, mode)
	if !f.anonymous {
		if f.file, err = os.OpenFile(f.temp, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return nil, f.wrap(err)
		}
	}
	if existing != nil {
		_ = f.file.Chmod(mode) // undoes the umask; some file systems have no permissions
	}
	return f, nil
}

// tempPrefix returns the prefix of this destination's temporary file names.
func (f *File) tempPrefix() string {
	dir, base := filepath.Split(f.target)
	return fmt.Sprintf("%s.surfer-%08x-", dir, crc32.ChecksumIEEE([]byte(base)))
}

// RemoveStaleFiles removes the temporary files that killed writers of the same
// destination left. A writer that is still running will fail to commit.
func (f *File) RemoveStaleFiles() {
	if f.target == "" {
		return
	}
	dir, prefix := filepath.Split(f.tempPrefix())
	entries, _ := os.ReadDir(cmp.Or(dir, "."))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && name != filepath.Base(f.temp) {
			_ = os.Remove(dir + name)
		}
	}
}

// followLinks returns the name that path leads to, whether or not it exists.
func followLinks(path string) string {
	for range 255 {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			dir, _ := filepath.Split(path)
			next = dir + next
		}
		path = next
	}
	return path
}

// Write appends p, without buffering.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.wrap(err)
}

// WriteAt writes p at an offset.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	return n, f.wrap(err)
}

// Sync flushes the file to disk and closes it; a full disk may first be reported
// here. Sync several files before committing any, to replace them together.
func (f *File) Sync() error {
	if f.synced {
		return nil
	}
	if f.target != "" {
		if err := f.file.Sync(); err != nil {
			return f.wrap(err)
		}
	}
	if f.anonymous {
		if err := linkAnonymous(f.file, f.temp); err != nil {
			return f.wrap(err)
		}
	}
	err := f.file.Close()
	f.synced = err == nil
	return f.wrap(err)
}

// Commit renames the file to its destination.
func (f *File) Commit() error {
	if err := f.Sync(); err != nil || f.target == "" {
		return err
	}
	if err := os.Rename(f.temp, f.target); err != nil {
		return f.wrap(err)
	}
	// Make the rename durable, where directories can be synced.
	if dir, err := os.Open(filepath.Dir(f.target)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

// Discard removes the temporary file, unless it was committed. It can be deferred,
// and may be called while another goroutine writes.
func (f *File) Discard() {
	_ = f.file.Close()
	if f.target != "" {
		_ = os.Remove(f.temp)
	}
}

func (f *File) wrap(err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // drop the hidden name
	}
	return &fs.PathError{Op: "write", Path: f.path, Err: err}
}

// Write replaces path with what write produces, or leaves it as it was. The
// writer is buffered.
func Write(path string, write func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	buffered := bufio.NewWriterSize(f, 1<<18)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return f.Commit()
}
