package solver

import (
	"math/rand/v2"
	"testing"
)

func TestScanMatchesPortable(t *testing.T) {
	if !hasAssembly {
		t.Skip("this build has no vector scan")
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		var x [blockSize]float64
		for i := range x {
			x[i] = float64(random.IntN(2001) - 1000) // sums are exact in any order
		}
		threshold := float64(random.IntN(1100))
		var actual, expected blockSummary
		if a, b := scan(&x, threshold, &actual, &x[0]), scanPortable(&x, threshold, &expected); a != b || actual != expected {
			t.Fatalf("actual %x %v, expected %x %v", a, actual, b, expected)
		}
	}
}
