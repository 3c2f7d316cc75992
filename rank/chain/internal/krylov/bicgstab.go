package krylov

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
)

// getShadowEntry returns entry i of the shadow residual. The usual choice, the initial
// residual, breaks down immediately when that is a unit vector on a directed graph, so
// this one is pseudorandom.
func getShadowEntry(seed uint64, i int) float64 {
	h := (uint64(i) + seed<<32) * 0x9e3779b97f4a7c15
	return float64(int32((h ^ h>>32) * 0xd6e8feb86659fd93 >> 32))
}

// maxStagnantProducts is the number of products allowed without the residual norm halving.
const maxStagnantProducts = 2000

// bicgstab runs van der Vorst's method from x and its residual r, until the
// recurrence residual meets the target, stagnates or breaks down.
func (w *solveState) bicgstab(ctx context.Context) error {
	seed := w.seed
	copy(w.p, w.r)
	rho := w.reduceChunks(ctx, func(lo, hi int) [3]float64 {
		sum := 0.0
		for i, r := range w.r[lo:hi] {
			sum += getShadowEntry(seed, lo+i) * r
		}
		return [3]float64{sum}
	})[0]
	minNorm, productLimit := math.Inf(1), w.productLimit
	for w.err == nil && w.Products < productLimit {
		w.multiply(w.v, w.p, 0)
		alpha := rho / w.reduceChunks(ctx, func(lo, hi int) [3]float64 {
			v, p, sum := w.v[lo:hi], w.p[lo:hi], 0.0
			for i := range v {
				v[i] = p[i] - v[i]
				sum += getShadowEntry(seed, lo+i) * v[i]
			}
			return [3]float64{sum}
		})[0]
		if !isFiniteNonzero(alpha) {
			break
		}
		w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
			vec.AddScaled(w.r[lo:hi], w.r[lo:hi], -alpha, w.v[lo:hi])
			return sum
		})
		w.multiply(w.t, w.r, 0)
		omega := computeOmega(w.reduceChunks(ctx, func(lo, hi int) [3]float64 {
			t, r := w.t[lo:hi], w.r[lo:hi]
			var tr, tt, rr float64
			for i := range t {
				t[i] = r[i] - t[i]
				tr, tt, rr = tr+t[i]*r[i], tt+t[i]*t[i], rr+r[i]*r[i]
			}
			return [3]float64{tr, tt, rr}
		}))
		sums := w.reduceChunks(ctx, func(lo, hi int) [3]float64 {
			x, r, p, t := w.x[lo:hi], w.r[lo:hi], w.p[lo:hi], w.t[lo:hi]
			var rho, norm float64
			for i := range x {
				x[i] += alpha*p[i] + omega*r[i]
				r[i] -= omega * t[i]
				rho, norm = rho+getShadowEntry(seed, lo+i)*r[i], norm+r[i]*r[i]
			}
			return [3]float64{rho, norm}
		})
		beta := sums[0] / rho * alpha / omega
		rho = sums[0]
		if !isFiniteNonzero(beta) || w.meetsTarget() || sums[1] > 1e24*minNorm {
			break
		}
		if sums[1] < minNorm/4 {
			minNorm, productLimit = sums[1], min(w.productLimit, w.Products+maxStagnantProducts)
		}
		w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
			p, r, v := w.p[lo:hi], w.r[lo:hi], w.v[lo:hi]
			for i := range p {
				p[i] = r[i] + beta*(p[i]-omega*v[i])
			}
			return sum
		})
	}
	return w.err
}

func isFiniteNonzero(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }

// computeOmega returns the ω that minimizes ‖r − ωt‖, from t·r, t·t and r·r. If t and
// r are nearly orthogonal, as on a nearly periodic chain, that ω causes stagnation,
// and its magnitude is increased by the rule of Sleijpen and van der Vorst.
func computeOmega(dots [3]float64) float64 {
	tr, tt, rr := dots[0], dots[1], dots[2]
	if !isFiniteNonzero(tt) {
		return 0
	}
	return math.Copysign(max(math.Abs(tr)/tt, 0.7*math.Sqrt(rr/tt)), tr)
}
