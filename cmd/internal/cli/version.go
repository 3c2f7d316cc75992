package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// getVersion reports what the Go tool recorded in this binary: a release tag, or
// the time and hash of a commit, with +dirty if the checkout had changes.
func getVersion() string {
	name := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
