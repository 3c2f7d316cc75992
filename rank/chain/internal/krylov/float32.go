package krylov

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/memory"
)

const (
	minFloat32Length = 1 << 16 // a shorter vector stays in cache in float64
	// minFloat32Norm is the squared norm of a change, relative to the first, below which
	// the rounding of their float32 sum would dominate.
	minFloat32Norm = 1e-12
)

// addFloat32Sweeps continues the plain sweeps from next, the sweep of previous, at a squared
// distance of norm. A sweep is linear, so each change is the sweep of the last, which needs only
// single precision: that halves the vector, whose cache misses are the cost of a sweep. The
// caller's next sweep corrects the rounding (residual replacement).
func (w *solveState) addFloat32Sweeps(ctx context.Context, previous, next []float64, norm float64) {
	if len(w.change) != len(next) {
		w.change, w.nextChange, w.totalChange = memory.Make[float32](len(next)), memory.Make[float32](len(next)), memory.Make[float32](len(next))
	}
	change, nextChange, unit := w.change, w.nextChange, math.Sqrt(norm)
	w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
		for i := lo; i < hi; i++ {
			change[i], w.totalChange[i] = float32((next[i]-previous[i])/unit), 0
		}
		return sum
	})
	for relativeNorm := 1.0; w.err == nil && w.Products < w.productLimit-1; change, nextChange = nextChange, change {
		w.err = w.RelaxFloat32(nextChange, change, SumLeakedMass(w.Leaks, change))
		w.countProduct()
		ratio := w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
			part := nextChange[lo:hi]
			vec.AddFloat32(w.totalChange[lo:hi], w.totalChange[lo:hi], part)
			sum[0], _ = vec.Dots(part, part, part)
			return sum
		})[0] / relativeNorm
		relativeNorm *= ratio
		predictedUnit := unit * math.Sqrt(ratio) // of the caller's next change
		if !(ratio < 0.5 && relativeNorm > minFloat32Norm) || w.isWithinTarget(next, func(i int) float64 { return predictedUnit * float64(nextChange[i]) }) {
			break
		}
	}
	w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
		for i := lo; i < hi; i++ {
			next[i] += unit * float64(w.totalChange[i])
		}
		return sum
	})
}
