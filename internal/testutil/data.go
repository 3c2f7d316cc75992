// Package testutil holds helpers that tests of several packages share.
package testutil

import (
	"os"
	"path/filepath"
	"testing"
)

// DataVariable names the environment variable that holds the directory of public
// test data.
const DataVariable = "SURFER_TESTDATA"

// DataPath returns the path of a file or directory in the public test data, given with
// forward slashes. It skips the test if SURFER_TESTDATA is unset, and fails it
// if the file is missing.
func DataPath(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv(DataVariable)
	if dir == "" {
		t.Skipf("needs %s: set %s to the directory of public test data", name, DataVariable)
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Fatal(err)
	}
	return path
}
