package mmap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// CreateTemp creates a file that the system removes once it is closed, however the
// process ends. It is in TMPDIR, or else in a disk-backed directory.
func CreateTemp() (*os.File, error) {
	f, err := createTemp(filepath.Join(tempDir(), "surfer-"+rand.Text()))
	return f, WrapTempError(err)
}

// CopyToTemp returns a file of [CreateTemp] that holds all of r.
func CopyToTemp(ctx context.Context, r io.Reader) (*os.File, error) {
	f, err := CreateTemp()
	if err != nil {
		return nil, err
	}
	for err == nil {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(tempWriter{f}, r, 16<<20)
		}
	}
	if err != io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

type tempWriter struct{ file *os.File }

func (w tempWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, WrapTempError(err)
}

// WrapTempError rewrites an error from a file of [CreateTemp], whose name means nothing to
// the user. It returns nil for nil.
func WrapTempError(err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("cannot %s a temporary file in %s: %w (set TMPDIR to use another directory)", failed.Op, filepath.Dir(failed.Path), failed.Err)
}
