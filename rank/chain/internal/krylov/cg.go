package krylov

import (
	"context"
	"math"
)

// Symmetry describes a problem without leaks whose sweep is a Jacobi step, and in which
// diag(Weights)·(I − Q) is symmetric, as it is for the walk on an undirected graph.
type Symmetry struct {
	Weights []float64
	// Precondition sets dst to an approximation of (I − Q)⁻¹r. It must be self-adjoint and
	// positive in the inner product of Weights.
	Precondition func(dst, r []float64)
}

// runConjugateGradient iterates from x and its residual r, until the recurrence residual
// meets the target, stagnates or breaks down.
func (w *solveState) runConjugateGradient(ctx context.Context) error {
	weights, z := w.Symmetry.Weights, w.t
	clear(w.p)
	minRho, productLimit := math.Inf(1), w.productLimit
	for previousRho := math.Inf(1); w.err == nil && w.Products < productLimit; {
		w.Symmetry.Precondition(z, w.r)
		rho := w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
			for i := lo; i < hi; i++ {
				sum[0] += weights[i] * w.r[i] * z[i]
			}
			return sum
		})[0]
		if rho < minRho/4 {
			minRho, productLimit = rho, min(w.productLimit, w.Products+maxStagnantProducts)
		}
		beta := rho / previousRho
		w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
			for i := lo; i < hi; i++ {
				w.p[i] = z[i] + beta*w.p[i]
			}
			return sum
		})
		w.multiply(w.v, w.p, 0)
		alpha := rho / w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
			for i := lo; i < hi; i++ {
				w.v[i] = w.p[i] - w.v[i]
				sum[0] += weights[i] * w.p[i] * w.v[i]
			}
			return sum
		})[0]
		if !isFiniteNonzero(alpha) {
			break
		}
		w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
			for i := lo; i < hi; i++ {
				w.x[i] += alpha * w.p[i]
				w.r[i] -= alpha * w.v[i]
			}
			return sum
		})
		if w.meetsTarget() {
			break
		}
		previousRho = rho
	}
	return w.err
}
