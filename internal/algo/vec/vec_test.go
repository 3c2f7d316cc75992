package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type vectors struct {
	x, y, z []float64
	f, g, h []float32
}

func (v vectors) slice(i, j int) vectors {
	return vectors{v.x[i:j], v.y[i:j], v.z[i:j], v.f[i:j], v.g[i:j], v.h[i:j]}
}

// newIntegerVectors fills vectors with small integers, so that no operation rounds.
func newIntegerVectors(n int) (v vectors) {
	r := rand.New(rand.NewPCG(uint64(n), 0))
	next := func() float32 { return float32(r.IntN(41) - 20) }
	for range n {
		v.x, v.y, v.z = append(v.x, float64(next())), append(v.y, float64(next())), append(v.z, float64(next()))
		v.f, v.g, v.h = append(v.f, next()), append(v.g, next()), append(v.h, next())
	}
	return v
}

// One entry at a time never reaches the vector code.
func TestSIMDMatchesPortableCode(t *testing.T) {
	if simdLength(8) == 0 {
		t.Skip("no SIMD code on this platform")
	}
	for name, op := range map[string]func(v vectors) float64{
		"Fill":      func(v vectors) float64 { Fill(v.x, 3); return 0 },
		"Clamp":     func(v vectors) float64 { ClampNegative(v.x); return 0 },
		"Total":     func(v vectors) float64 { return SumSlice(v.x) },
		"Mul":       func(v vectors) float64 { Mul(v.x, v.y, v.z); return 0 },
		"AddScaled": func(v vectors) float64 { AddScaled(v.x, v.y, 3, v.z); return 0 },
		"Replace":   func(v vectors) float64 { return Replace(v.x, 3, v.y) },
		"Record":    func(v vectors) float64 { return RecordResidual(v.f, v.g, v.h, v.y, v.x, 4) },
		"Record32":  func(v vectors) float64 { return RecordResidualFloat32(v.f, v.g, v.h, slices.Clone(v.g)) },
		"Add32":     func(v vectors) float64 { return AddFloat32(v.f, v.g, v.h) },
		"ToFloat32": func(v vectors) float64 { ToFloat32(v.f, 4, v.x); return 0 },
		"Mul32":     func(v vectors) float64 { MulFloat32(v.f, v.g, v.h, v.x); return 0 },
		"Dots":      func(v vectors) float64 { a, b := Dots(v.f, v.g, v.h); return a + 1e7*b },
		"Advance": func(v vectors) float64 {
			rows := slices.Concat(v.h, v.f)
			ApplyAndersonUpdate(v.x, 0.5, rows[len(v.h):], v.g, rows, []float32{2, -3})
			copy(v.f, rows[len(v.h):])
			return 0
		},
		"Advance with no rows": func(v vectors) float64 { ApplyAndersonUpdate(v.x, 0.5, v.f, v.g, nil, nil); return 0 },
	} {
		for _, n := range []int{0, 7, 8, 9, 16, 127, 128, 300} {
			actual, expected := newIntegerVectors(n+1), newIntegerVectors(n+1)
			sum := op(actual.slice(0, n))
			for i := range n {
				sum -= op(expected.slice(i, i+1))
			}
			if sum != 0 || !slices.Equal(actual.x, expected.x) || !slices.Equal(actual.f, expected.f) || !slices.Equal(actual.g, expected.g) || !slices.Equal(actual.h, expected.h) {
				t.Errorf("%s differs on %d entries", name, n)
			}
		}
	}
}

func TestSumSliceMeetsRoundingBound(t *testing.T) {
	const n = 1 << 20
	if actual, expected := SumSlice(slices.Repeat([]float64{0.1}, n)), 0.1*n; math.Abs(actual-expected) > 20*0x1p-53*expected {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}

func TestSumCompensatesCancellation(t *testing.T) {
	var s Sum
	for _, x := range []float64{1, 1e100, 1, -1e100} {
		s.Add(x)
	}
	if s.Value() != 2 {
		t.Errorf("actual %v, expected 2", s.Value())
	}
}
