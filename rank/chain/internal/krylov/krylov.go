// Package krylov solves x = b + Qx iteratively, for a sparse Q with spectral radius
// below 1, and estimates eigenvalues. Its callers compute the error bounds.
package krylov

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Float is the element type of a vector.
type Float interface{ float32 | float64 }

// A Problem is x = c·Source + Qx, where c is 1 unless there are Leaks.
type Problem struct {
	// Relax sets dst to x after one sweep over the equation with the given c.
	// It is linear in (x, c), and the solution is its fixed point.
	Relax        func(dst, x []float64, c float64) error
	RelaxFloat32 func(dst, x []float32, c float64) error // Relax in single precision
	Source       []float64

	// Leaks lists 1 minus each column sum of Q, where that is positive. With Leaks,
	// Source must sum to 1 and c is the mass that leaks from x. Reinjecting that mass
	// deflates the slow mode of a nearly closed chain, and leaves the scale of x free.
	Leaks []Leak

	Symmetry *Symmetry // selects conjugate gradients; may be nil
}

// A Leak is the exit probability of one state.
type Leak struct {
	State       uint32
	Probability float64
}

// SumLeakedMass returns the mass that leaks from x.
func SumLeakedMass[T Float](leaks []Leak, x []T) float64 {
	var sum vec.Sum
	for _, l := range leaks {
		sum.Add(l.Probability * float64(x[l.State]))
	}
	return sum.Value()
}

// A Target limits the residual, which is the change that a sweep makes, to
// c·(SolutionFactor·|x[i]| + SourceFactor·Source[i] + Floor), plus rounding error.
type Target struct {
	SolutionFactor, SourceFactor, Floor float64
	MaxProducts                         int // limit on the matrix-vector products of one Solve
}

// A Solver holds scratch vectors, and counts its work.
type Solver struct {
	Threads  int
	Pool     *parallel.Pool // may be nil
	Observe  func()         // called after each product; may be nil
	Products int            // sweeps, over all calls

	Residual []float64 // scratch, which the caller may supply or take between calls

	p, v, t, best                   []float64
	change, nextChange, totalChange []float32
	partial                         [][3]float64
}

// Solve improves x in place, and reports whether it met the target. It takes
// plain sweeps while they reduce the residual quickly, which Krylov acceleration
// cannot improve on an expander, and uses BiCGSTAB or conjugate gradients otherwise.
// The result does not depend on the number of threads.
func (s *Solver) Solve(ctx context.Context, problem Problem, x []float64, target Target) (bool, error) {
	if len(x) != len(s.Residual) {
		s.Residual = memory.Make[float64](len(x))
	}
	w := solveState{Solver: s, Problem: problem, Target: target, x: x, r: s.Residual, productLimit: s.Products + target.MaxProducts}
	minNorm := math.Inf(1)
	for stagnationCount := 0; ; {
		norm, met, err := w.runPlainSweeps(ctx)
		if met || err != nil {
			return met, err
		}
		if len(x) != len(s.best) {
			vectors := []*[]float64{&s.p, &s.v, &s.t, &s.best}
			parallel.Each(s.Threads, len(vectors), func(_, i int) { *vectors[i] = memory.Make[float64](len(x)) })
		}
		if !(norm < minNorm/4) {
			stagnationCount++
		}
		if norm < minNorm {
			minNorm = norm
			copy(s.best, x)
		} else if minNorm < math.Inf(1) {
			copy(x, s.best)
		}
		if stagnationCount == 3 || s.Products >= w.productLimit {
			return false, nil
		}
		if norm == minNorm {
			w.seed++
			accelerate := w.bicgstab
			if w.Symmetry != nil {
				accelerate = w.runConjugateGradient
			}
			if err := accelerate(ctx); err != nil {
				return false, err
			}
		} else {
			minNorm = math.Inf(1) // restart from the best iterate, with a new shadow residual
		}
	}
}

// solveState is the state of one call to Solve.
type solveState struct {
	*Solver
	Problem
	Target
	x, r         []float64
	productLimit int // the count of products at which to stop
	seed         uint64
	err          error // once set, passes and products do nothing
}

const chunkSize = 1 << 14

// reduceChunks runs f over fixed chunks of the vectors, and adds its results in order.
func (w *solveState) reduceChunks(ctx context.Context, f func(lo, hi int) [3]float64) (total [3]float64) {
	if w.err != nil {
		return total
	}
	w.partial = append(w.partial[:0], make([][3]float64, (len(w.x)+chunkSize-1)/chunkSize)...)
	w.err = w.Pool.For(ctx, w.Threads, len(w.partial), func(_, i int) error {
		w.partial[i] = f(i*chunkSize, min((i+1)*chunkSize, len(w.x)))
		return nil
	})
	for _, p := range w.partial {
		total[0], total[1], total[2] = total[0]+p[0], total[1]+p[1], total[2]+p[2]
	}
	return total
}

// multiply sets dst to the sweep of x. c is used only if there are no leaks.
func (w *solveState) multiply(dst, x []float64, c float64) {
	if w.Leaks != nil {
		c = SumLeakedMass(w.Leaks, x)
	}
	if w.err == nil {
		w.err = w.Relax(dst, x, c)
	}
	w.countProduct()
}

func (w *solveState) countProduct() {
	w.Products++
	if w.Observe != nil {
		w.Observe()
	}
}

// meetsTarget reports whether the residual w.r of w.x is within the target.
func (w *solveState) meetsTarget() bool {
	return w.isWithinTarget(w.x, func(i int) float64 { return w.r[i] })
}

// isWithinTarget reports whether a residual of x is within the target. It returns at the first violation.
func (w *solveState) isWithinTarget(x []float64, getResidual func(i int) float64) bool {
	c := 1.0
	if w.Leaks != nil {
		c = math.Abs(SumLeakedMass(w.Leaks, x))
	}
	solutionFactor := c*w.SolutionFactor + 8*model.Roundoff
	for i, value := range x {
		if !(math.Abs(getResidual(i)) <= solutionFactor*math.Abs(value)+c*(w.SourceFactor*w.Source[i]+w.Floor)) {
			return false
		}
	}
	return true
}

// runPlainSweeps sweeps while two sweeps at least halve the residual norm. Unless it meets
// the target, it leaves the residual of x in r and returns its squared L2 norm.
func (w *solveState) runPlainSweeps(ctx context.Context) (norm float64, met bool, err error) {
	current, next := w.x, w.r
	for previousNorms := [2]float64{math.Inf(1), math.Inf(1)}; ; previousNorms = [2]float64{previousNorms[1], norm} {
		w.multiply(next, current, 1)
		if w.isWithinTarget(current, func(i int) float64 { return next[i] - current[i] }) {
			copy(w.x, next)
			return 0, true, w.err
		}
		norm = w.reduceChunks(ctx, func(lo, hi int) [3]float64 {
			return [3]float64{computeSquaredDistance(current[lo:hi], next[lo:hi])}
		})[0]
		if w.err != nil || !(norm < previousNorms[0]/4) || w.Products >= w.productLimit {
			break
		}
		if len(next) >= minFloat32Length && norm < previousNorms[1]/2 && previousNorms[1] < math.Inf(1) {
			w.addFloat32Sweeps(ctx, current, next, norm)
		}
		current, next = next, current
	}
	w.reduceChunks(ctx, func(lo, hi int) (sum [3]float64) {
		for i := lo; i < hi; i++ {
			w.x[i], w.r[i] = current[i], next[i]-current[i]
		}
		return sum
	})
	return norm, false, w.err
}

func computeSquaredDistance(x, y []float64) float64 {
	var even, odd float64
	for ; len(x) >= 2 && len(y) >= 2; x, y = x[2:], y[2:] {
		even, odd = even+(x[0]-y[0])*(x[0]-y[0]), odd+(x[1]-y[1])*(x[1]-y[1])
	}
	if len(x) > 0 {
		even += (x[0] - y[0]) * (x[0] - y[0])
	}
	return even + odd
}
