package compare_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/compare"
)

// computeTauByDefinition is τ-b by its definition.
func computeTauByDefinition(a, b []float64) float64 {
	sign := func(x float64) float64 {
		if x == 0 {
			return 0
		}
		return math.Copysign(1, x)
	}
	var both, inA, inB float64
	for i := range a {
		for j := range i {
			s, t := sign(a[i]-a[j]), sign(b[i]-b[j])
			both, inA, inB = both+s*t, inA+s*s, inB+t*t
		}
	}
	return both / math.Sqrt(inA*inB)
}

func TestCompareAgainstDefinitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 120).Draw(t, "n")
		score := rapid.OneOf(rapid.Float64Range(0, 1), rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 0.5, 1}))
		a, b := append(rapid.SliceOfN(score, n, n).Draw(t, "a"), 1), append(rapid.SliceOfN(score, n, n).Draw(t, "b"), 1)
		actual, err := compare.Compare(a, b, 10, nil)
		if expected := computeTauByDefinition(a, b); err != nil || math.IsNaN(expected) != math.IsNaN(actual.KendallTau) || math.Abs(actual.KendallTau-expected) > 1e-14 {
			t.Fatalf("τ = %v, error %v; expected %v", actual.KendallTau, err, expected)
		}
		position := func(scores []float64, of float64) int {
			return 1 + len(slices.DeleteFunc(slices.Clone(scores), func(s float64) bool { return s <= of }))
		}
		for v, actual := range compare.ComputePositions(a) {
			if expected := position(a, a[v]); int(actual) != expected || compare.FindPositions(a, []graph.Node{graph.Node(v)})[0] != expected {
				t.Fatalf("node %d has position %d, expected %d", v, actual, expected)
			}
		}
	})
}

func TestCompareErrors(t *testing.T) {
	for message, b := range map[string][]float64{"2 and 1 nodes": {1}, "second score entry 1 is NaN": {1, math.NaN()}, "all zero": {0, 0}} {
		if _, err := compare.Compare([]float64{1, 2}, b, 1, nil); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("error %v, expected one that contains %q", err, message)
		}
	}
}

func ExampleCompare() {
	agreement, err := compare.Compare([]float64{0.5, 0.25, 0.125, 0.125}, []float64{4, 1, 2, 1}, 2, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", agreement)
	// Output:
	// {TotalVariation:0.125 KendallTau:0.4 TopOverlap:0.5}
}

func BenchmarkCompare(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		r, x, y := rand.New(rand.NewPCG(1, 1)), make([]float64, n), make([]float64, n)
		for v := range x {
			x[v] = r.ExpFloat64()
			y[v] = x[v] * (1 + r.Float64())
		}
		b.Run(fmt.Sprint("nodes=", n), func(b *testing.B) {
			for b.Loop() {
				if _, err := compare.Compare(x, y, 100, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
