package gth

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

// buildMesh returns a grid without the given fraction of its edges, and with a diagonal
// edge in the given fraction of its cells.
func buildMesh(rng *rand.Rand, width, height int, missingFraction, diagonalFraction float64) *Matrix {
	var entries []entry
	addEdge := func(u, v int, probability float64) {
		if rng.Float64() < probability {
			entries = append(entries, entry{u, v, 0.1 + rng.Float64()}, entry{v, u, 0.1 + rng.Float64()})
		}
	}
	for v := range width * height {
		if v%width > 0 {
			addEdge(v, v-1, 1-missingFraction)
		}
		if v >= width {
			addEdge(v, v-width, 1-missingFraction)
		}
		if v%width > 0 && v >= width {
			addEdge(v, v-width-1, diagonalFraction)
		}
	}
	return buildMatrix(entries, slices.Repeat([]float64{1e-4}, width*height))
}

func TestDissectionOrdersMeshes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, m := range map[string]*Matrix{
		"grid":      buildMesh(rng, 130, 130, 0, 0),
		"strip":     buildMesh(rng, 20, 900, 0, 0),
		"irregular": buildMesh(rng, 140, 120, 0.25, 0.4),
	} {
		order, ends, err := orderByDissection(t.Context(), m, 1)
		testutil.AssertNoError(t, err)
		concurrentOrder, concurrentEnds, err := orderByDissection(t.Context(), m, 3)
		if err != nil || !slices.Equal(order, concurrentOrder) || !slices.Equal(ends, concurrentEnds) {
			t.Errorf("%s: the thread count changes the order; error %v", name, err)
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(order))); len(distinct) != len(m.Leak) || int(ends[len(ends)-1]) != len(m.Leak) {
			t.Fatalf("%s: %d distinct states, expected %d", name, len(distinct), len(m.Leak))
		}
		testutil.AssertNoError(t, new(plan).buildInOrder(m, order, ends, getMeshBudget(len(order))))
		var lu LU
		testutil.AssertNoError(t, lu.Factor(t.Context(), m, unlimited, 2))
		checkSolves(t, &m.Out, lu.SolveRight, rng)
		checkSolves(t, &m.In, lu.SolveLeft, rng)
	}
}

func TestDissectionRejectsTreesAndHubs(t *testing.T) {
	const n = minDissectedStates
	var tree, wheel []entry
	for v := 1; v < n; v++ {
		tree, wheel = append(tree, entry{v, v / 2, 1}), append(wheel, entry{v, 0, 1}, entry{v, v%(n-1) + 1, 1})
	}
	for name, entries := range map[string][]entry{"tree": tree, "wheel": wheel} {
		m := buildMatrix(entries, slices.Repeat([]float64{0.1}, n))
		if _, _, err := orderByDissection(t.Context(), m, 1); !errors.Is(err, ErrOverBudget) {
			t.Errorf("%s: actual %v, expected %v", name, err, ErrOverBudget)
		}
		if err := new(LU).Factor(t.Context(), m, Budget{20 * n, 100 * n}, 1); err != nil {
			t.Errorf("%s: minimum degree returned %v", name, err)
		}
	}
}
