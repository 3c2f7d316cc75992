package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func writeText(path, text string, outcome error) error {
	return Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, outcome)
	})
}

func assertContents(t *testing.T, path, text string, fileCount int) {
	t.Helper()
	actual, err := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if err != nil || string(actual) != text || len(entries) != fileCount {
		t.Errorf("actual %.20q, %v among %v; expected %q among %d files", actual, err, entries, text, fileCount)
	}
}

func TestWriteIsAtomic(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	if err := errors.Join(writeText(path, "first", nil), writeText(path, "second", nil)); err != nil {
		t.Fatal(err)
	}
	if err := writeText(path, strings.Repeat("x", 1<<20), io.ErrShortWrite); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("actual %v", err)
	}
	assertContents(t, path, "second", 1)
}

func TestKeepsLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and permissions")
	}
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "target")
	if err := errors.Join(os.Symlink("target", link), writeText(link, "first", nil), os.Chmod(target, 0o600), writeText(link, "second", nil)); err != nil {
		t.Fatal(err)
	}
	assertContents(t, target, "second", 2)
	if info, _ := os.Stat(target); info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v, expected it private still", info.Mode())
	}
}

func TestFailsEarlyAndNamesThePath(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing", "out"), ""} {
		if _, err := Create(path); err == nil || !strings.HasPrefix(err.Error(), "write "+path+": ") {
			t.Errorf("%q: actual %v", path, err)
		}
	}
}

// A process that is killed while writing leaves whatever has a name at that moment.
func TestUncommittedFileHasNoName(t *testing.T) {
	dir := t.TempDir()
	f, err := Create(filepath.Join(dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Discard()
	if !f.anonymous {
		t.Skip("the file system does not support O_TMPFILE")
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("actual %v, expected an empty directory", entries)
	}
}
