package build

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/testutil"
)

// randomRows has rows of very different lengths, and many equal to the one before.
func randomRows(r *rand.Rand, n int) (offsets []int64, cols []uint32) {
	var row []uint32
	for i := range n {
		if r.IntN(3) > 0 {
			row = row[:0]
			for range int(math.Pow(1-r.Float64(), -0.9)) - r.IntN(2) {
				row = append(row, uint32([]int{r.IntN(n), (i + r.IntN(50)) % n}[r.IntN(2)]))
			}
		}
		offsets, cols = append(offsets, int64(len(cols))), append(cols, row...)
	}
	return append(offsets, int64(len(cols))), cols
}

// Small integers make every order of summation exact.
func TestProductMatchesPlainRows(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{0, 1, 9, 1500, 80000} {
		for _, weighted := range []bool{false, true} {
			offsets, cols := randomRows(r, n)
			x, expected := make([]float64, n), make([]float64, n)
			for i := range x {
				x[i] = float64(r.IntN(2000) - 1000)
			}
			var values []float64
			for i := range n {
				for _, col := range cols[offsets[i]:offsets[i+1]] {
					value := 1.0
					if weighted {
						value += float64(r.IntN(9))
						values = append(values, value)
					}
					expected[i] += value * x[col]
				}
			}
			m, err := buildFromRows(t.Context(), offsets, cols, values, 0)
			if err != nil {
				t.Fatal(err)
			}
			actual := make([]float64, n)
			if err := m.NewMultiplier(3).Multiply(t.Context(), actual, x); err != nil || !slices.Equal(actual, expected) {
				t.Errorf("n=%d weighted=%v: wrong product (%v)", n, weighted, err)
			}
		}
	}
}

func TestLongRowMeetsRoundingBound(t *testing.T) {
	const entries = 1 << 20 // adding 0.1 this often in order is off by over 100,000 roundings
	m, err := buildFromRows(t.Context(), []int64{0, entries}, make([]uint32, entries), nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	actual, expected := []float64{0}, 0.1*entries
	if err := m.NewMultiplier(1).Multiply(t.Context(), actual, []float64{0.1}); err != nil || math.Abs(actual[0]-expected) > matrix.RowError*expected {
		t.Errorf("actual %v, %v; expected %v", actual[0], err, expected)
	}
}

// With a small scale, a few sweeps reach the fixed point to rounding.
func TestRelaxSolvesTheNearRows(t *testing.T) {
	const scale, sweeps = 0.05, 16
	r := rand.New(rand.NewPCG(7, 8))
	for _, n := range []int{1, 13, 700, 9001} {
		offsets, cols := randomRows(r, n)
		m, err := buildFromRows(t.Context(), offsets, cols, nil, 1)
		if err != nil || m.BlockCount() != 1 {
			t.Fatalf("%d blocks: %v", m.BlockCount(), err)
		}
		expected := make([]float64, n)
		for range sweeps {
			for i := range n {
				sum := 0.0
				for _, col := range cols[offsets[i]:offsets[i+1]] {
					sum += expected[col] / m.ColumnSum(int(col))
				}
				expected[i] = 1 + scale*sum
			}
		}
		b, w, y := m.Block(0), matrix.NewWorkspace[float64](m), slices.Repeat([]float64{1}, n)
		b.LoadSources(y, w)
		b.Relax(y, scale, sweeps, w)
		actual := make([]float64, n)
		b.Scatter(actual, y)
		for v, count := range m.ColumnCounts() {
			if count == 0 {
				expected[v] = 1 // dangling rows are not relaxed
			}
		}
		testutil.AssertClose(t, "solution", actual, expected, 1e-13)
	}
}

// buildFromRows packs the matrix whose row i holds cols[offsets[i]:offsets[i+1]].
// Values are positive, or nil for all ones; repeated entries add.
func buildFromRows(ctx context.Context, offsets []int64, cols []uint32, values []float64, threads int) (*matrix.Matrix, error) {
	var b Builder
	n := len(offsets) - 1
	total := int(offsets[n] - offsets[0])
	buffers := make([][]uint32, parallel.ResolveThreadCount(threads))
	err := parallel.For(ctx, threads, (total+maxBatchEntries-1)/maxBatchEntries, func(worker, i int) error {
		from := offsets[0] + int64(i)*maxBatchEntries
		to := min(from+maxBatchEntries, offsets[n])
		row, _ := slices.BinarySearch(offsets, from+1)
		rows := memory.Resize(buffers[worker], int(to-from))
		for e := from; e < to; e++ {
			for offsets[row] <= e {
				row++
			}
			rows[e-from] = uint32(row - 1)
		}
		var part []float64
		if values != nil {
			part = values[from:to]
		}
		b.Add(uint64(i), cols[from:to], rows, part)
		buffers[worker] = rows
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b.Build(ctx, Options{N: n, Threads: threads})
}
