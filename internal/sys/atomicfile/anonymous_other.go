//go:build !linux

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
)

func createAnonymous(string, fs.FileMode) (*os.File, bool) { return nil, false }

func linkAnonymous(*os.File, string) error { return errors.ErrUnsupported }
