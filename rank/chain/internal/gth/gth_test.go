package gth

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var unlimited = Budget{math.Inf(1), math.Inf(1)}

type entry struct {
	from, to int
	weight   float64
}

// buildMatrix scales each state's entries and leak to sum to 1.
func buildMatrix(entries []entry, leak []float64) *Matrix {
	total := slices.Clone(leak)
	for _, e := range entries {
		total[e.from] += e.weight
	}
	rows := func(ends func(entry) (int, int)) Rows {
		byRow := make([][]entry, len(leak))
		for _, e := range entries {
			i, _ := ends(e)
			byRow[i] = append(byRow[i], e)
		}
		r := Rows{Offsets: []int64{0}}
		for _, row := range byRow {
			for _, e := range row {
				_, j := ends(e)
				r.Cols, r.Values = append(r.Cols, uint32(j)), append(r.Values, e.weight/total[e.from])
			}
			r.Offsets = append(r.Offsets, int64(len(r.Cols)))
		}
		return r
	}
	for i := range leak {
		leak[i] /= total[i]
	}
	return &Matrix{rows(func(e entry) (int, int) { return e.from, e.to }), rows(func(e entry) (int, int) { return e.to, e.from }), leak}
}

// buildRandomMatrix returns a matrix with local and far entries, repeats and perhaps a hub.
func buildRandomMatrix(rng *rand.Rand, n int) *Matrix {
	var entries []entry
	leak, reach, hub := make([]float64, n), 1+rng.IntN(n), rng.IntN(3) == 0
	banded, width := rng.IntN(3) == 0, rng.IntN(maxBandwidth+2)
	for i := range n {
		leak[i] = 0.01 * rng.Float64()
		for range rng.IntN(5) {
			j := (i + 1 + rng.IntN(reach)) % n
			if banded {
				j = max(0, min(i+rng.IntN(2*width+1)-width, n-1))
			}
			if j != i {
				entries = append(entries, entry{i, j, rng.Float64()})
			}
		}
		if hub && i > 0 {
			entries = append(entries, entry{i, 0, 0.1}, entry{0, i, 0.1})
		}
	}
	return buildMatrix(entries, leak)
}

func checkSolves(t *testing.T, rows *Rows, solve func([]float64), rng *rand.Rand) {
	t.Helper()
	b := make([]float64, len(rows.Offsets)-1)
	for i := range b {
		b[i] = rng.Float64()
	}
	x := slices.Clone(b)
	solve(x)
	for i, expected := range b {
		for e := rows.Offsets[i]; e < rows.Offsets[i+1]; e++ {
			expected += rows.Values[e] * x[rows.Cols[e]]
		}
		if !(math.Abs(x[i]-expected) <= 1e-13*expected) {
			t.Fatalf("%d states: entry %d is %v, but its equation gives %v", len(b), i, x[i], expected)
		}
	}
}

func TestSolutionsSatisfyTheirEquations(t *testing.T) {
	defer func(was bool) { hasVectorTiles = was }(hasVectorTiles)
	rng, canVector := rand.New(rand.NewPCG(3, 4)), hasVectorTiles
	var lu LU
	for trial := range 300 {
		hasVectorTiles = canVector && trial%2 == 0
		m := buildRandomMatrix(rng, 1+rng.IntN([]int{30, 100, 500}[trial%3]))
		if err := lu.Factor(t.Context(), m, unlimited, 2); err != nil {
			t.Fatal(err)
		}
		if trial%5 == 0 {
			lu.extended.math, lu.isExtended = extendedArithmetic{}, true
			if err := lu.extended.factor(t.Context(), &lu.plan, m, 1); err != nil {
				t.Fatal(err)
			}
		}
		checkSolves(t, &m.Out, lu.SolveRight, rng)
		checkSolves(t, &m.In, lu.SolveLeft, rng)
	}
}

func buildGrid(side int) *Matrix {
	var entries []entry
	for v := range side * side {
		if v%side > 0 {
			entries = append(entries, entry{v, v - 1, 1}, entry{v - 1, v, 1})
		}
		if v >= side {
			entries = append(entries, entry{v, v - side, 1}, entry{v - side, v, 1})
		}
	}
	leak := make([]float64, side*side)
	leak[0] = 1
	return buildMatrix(entries, leak)
}

func TestOrderingLimitsFillAndEnforcesBudget(t *testing.T) {
	m := buildGrid(100) // row by row, it would store 200 numbers a state
	var lu LU
	if err := lu.Factor(t.Context(), m, Budget{50 * 100 * 100, math.Inf(1)}, 1); err != nil {
		t.Fatal(err)
	}
	if err := lu.Factor(t.Context(), m, Budget{10 * 100 * 100, math.Inf(1)}, 1); !errors.Is(err, ErrOverBudget) {
		t.Fatalf("actual %v, expected %v", err, ErrOverBudget)
	}
}

func TestFactorIsDeterministicAcrossThreadCounts(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	const n = 700
	var entries []entry
	for i := range 8 * n {
		entries = append(entries, entry{i % n, (i + 1 + rng.IntN(n-1)) % n, rng.Float64()})
	}
	m := buildMatrix(entries, slices.Repeat([]float64{0.01}, n))
	var first []float64
	for _, threads := range []int{1, 2, 7} {
		var lu LU
		if err := lu.Factor(t.Context(), m, unlimited, threads); err != nil {
			t.Fatal(err)
		}
		x := slices.Repeat([]float64{1}, n)
		lu.SolveLeft(x)
		if first == nil {
			first = x
		} else if !slices.Equal(x, first) {
			t.Errorf("%d threads change the answer", threads)
		}
	}
}

func BenchmarkFactorGrid(b *testing.B) {
	m := buildGrid(500)
	for b.Loop() {
		var lu LU
		if err := lu.Factor(b.Context(), m, unlimited, 0); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(lu.plan.cost.Entries, "entries")
		b.ReportMetric(lu.plan.cost.Operations, "multiply-adds")
	}
}
