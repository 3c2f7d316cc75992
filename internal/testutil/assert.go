package testutil

import "math"

// T is the part of testing.TB that *rapid.T also implements.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Must returns value, and panics if err is not nil.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// AssertNoError fails the test if err is not nil.
func AssertNoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// AssertClose fails the test unless actual and expected have equal lengths and
// each entry is within the relative tolerance. Infinities must match exactly.
func AssertClose(t T, label string, actual, expected []float64, tolerance float64) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s: actual %d entries, expected %d", label, len(actual), len(expected))
	}
	for i, e := range expected {
		if actual[i] != e && (math.IsInf(e, 0) || !(math.Abs(actual[i]-e) <= tolerance*math.Abs(e))) {
			t.Fatalf("%s: entry %d is %v, expected %v", label, i, actual[i], e)
		}
	}
}
