package testutil

import "testing"

// SelectSize returns short under -short, and otherwise full. The race detector and
// emulators run with -short, so short must still reach the code that the test is for.
func SelectSize[V any](full, short V) V {
	if testing.Short() {
		return short
	}
	return full
}
