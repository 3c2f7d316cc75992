//go:build !linux

package mmap

import "os"

func tempDir() string { return os.TempDir() }
