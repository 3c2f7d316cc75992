package transient

import (
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/chain/internal/krylov"
)

// The proof. Write A for I − Q, or its transpose on the left side. Its inverse
// has no negative entry. So if some z has Az ≥ c > 0, and the residual of x has
// |b − Ax| ≤ ρc, then x is within ρz of the answer, entry by entry. With c = 1,
// z is the familiar h ≥ 1 + Qh, a bound on the time to leave. It does not matter
// how x and z were found, since both inequalities are checked independently, rounding
// included.

// An errorMeasure selects the norm to which the tolerance applies.
type errorMeasure int

const (
	absolute errorMeasure = iota // right side: the largest error
	relative                     // right side: the largest relative error
	total                        // left side: the relative error of all visits, and of all exits
)

func (m errorMeasure) side() side {
	if m == total {
		return left
	}
	return right
}

// A certificate is a pair z, c with Az ≥ c > 0. If z is x itself, c is nil and
// stands for the input minus the residual.
type certificate struct{ z, c []float64 }

// An estimate is an approximate solution with entrywise error bounds.
type estimate struct {
	x, bounds     []float64
	measuredError float64 // error bound in the requested errorMeasure
	maxError      float64 // on the left side, its largest relative error; else the same
}

// An iteration is the state of one block's solve.
type iteration struct {
	*System
	b        *block
	m        errorMeasure
	edges    *graph.Adjacency
	input    []float64
	leakList []krylov.Leak    // on the left side
	symmetry *krylov.Symmetry // on the right side; may be nil
}

// iterate returns the estimate with the smallest proved error. It may move the cut
// of a closed class, and change input to match.
func (s *System) iterate(ctx context.Context, b *block, m errorMeasure, input []float64) (best estimate, err error) {
	it := &iteration{System: s, b: b, m: m, edges: s.getEdges(m.side()), input: input}
	s.solver.Pool = new(parallel.Pool)
	it.allocateChunks()
	defer it.finish(s.solver.Products)
	if m.side() == right {
		if b.symmetry == nil {
			if b.symmetry, err = s.newSymmetry(ctx, b); err != nil {
				return best, err
			}
		}
		it.symmetry = b.symmetry
	}
	mass := 1.0
	if m.side() == left {
		it.listLeaks()
		if b.cut == scc.None { // normalize, so that the underflow allowance does not dominate a tiny input
			mass, it.input = vec.SumSlice(input), slices.Clone(input)
			divide(it.input, mass)
		}
	}
	var x []float64
	s.makeVectors(len(input), &x, &s.solver.Residual)
	// Each round tightens the residual target and the floor for small entries.
	for round, toleranceFactor := 0, 1.0; round < 3; round++ {
		w, converged, err := it.runRound(ctx, x, round, toleranceFactor)
		if err != nil {
			return best, err
		}
		next, err := it.computeBounds(ctx, x, w)
		if err != nil {
			return best, err
		}
		if round == 0 || next.measuredError <= max(best.measuredError, s.opt.Tol) {
			best = next
		}
		if best.maxError <= s.opt.Tol || !converged {
			break
		}
		x = slices.Clone(x)
		toleranceFactor *= max(1e-4, min(0.25, s.opt.Tol/next.measuredError/4))
	}
	for i := 0; i < len(x) && mass != 1; i++ {
		best.x[i] *= mass
		best.bounds[i] *= mass
	}
	return best, nil
}

// finish stops the workers, and records the products since productsBefore.
func (it *iteration) finish(productsBefore int) {
	it.solver.Pool.Close()
	it.solver.Pool = nil
	products := it.solver.Products - productsBefore
	it.Work.Products += products
	it.Work.Edges += float64(products) * float64(it.packed.edgeCount)
}

func (it *iteration) listLeaks() {
	if it.b.cut != scc.None {
		it.leakList = it.listCutLeaks(it.b)
		return
	}
	for i, leak := range it.getLeaks(it.b) {
		if leak > 0 {
			it.leakList = append(it.leakList, krylov.Leak{State: uint32(i), Probability: leak})
		}
	}
}

// moveCut moves the cut of a closed class to the state with the most visits in x.
// A shorter return time to the cut gives a tighter bound.
func (it *iteration) moveCut(x []float64) {
	if maxVisits := findLargest(x); maxVisits > 4 {
		index := slices.Index(x, maxVisits)
		for _, row := range []int{index, int(it.memberIndex[it.b.cut] - it.b.start)} {
			it.packed.chunks[row/chunkRows].segments = nil // a chunk omits the row of the cut
		}
		it.b.cutAt(index, it.input)
		it.listLeaks()
		divide(x, maxVisits)
	}
}

// runRound refines x and returns a certificate for it, or nil.
func (it *iteration) runRound(ctx context.Context, x []float64, round int, toleranceFactor float64) (w *certificate, converged bool, err error) {
	input, tol, n := it.input, it.opt.Tol*toleranceFactor, float64(len(x))
	switch {
	case it.m == total:
		// A source proportional to x gives every entry about the same relative bound.
		floor := 1e-3 * math.Pow(1e-10, float64(round)) / n
		converged, err = it.refine(ctx, input, x, krylov.Target{SolutionFactor: tol / 2, Floor: tol / 2 * floor})
		if err != nil || !converged && it.b.stage != longIteration {
			return nil, false, err
		}
		if it.b.cut != scc.None && round == 0 {
			it.moveCut(x)
		}
		var source, z []float64
		it.makeVectors(len(x), &source, &z)
		mass := vec.SumSlice(x)
		err = it.forEachChunk(ctx, 0, len(x), func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				source[i], z[i] = (x[i]/mass+floor)/(1+floor*n), x[i]
			}
		})
		if err != nil {
			return nil, false, err
		}
		w, err = it.findCertificate(ctx, source, z)
		return w, converged && w != nil, err
	case it.m == relative && round < 2 && !slices.Contains(input, 0):
		// Mean times are their own certificate: Ax is close to the input, which is positive.
		converged, err = it.refine(ctx, input, x, krylov.Target{SourceFactor: tol})
		return &certificate{z: x}, converged, err
	}
	if it.b.exitTimeCertificate == nil {
		if it.b.exitTimeCertificate, err = it.findCertificate(ctx, slices.Repeat([]float64{1}, len(x)), memory.Make[float64](len(x))); err != nil {
			return nil, false, err
		}
	}
	maxExitTime := n
	if it.b.exitTimeCertificate != nil {
		maxExitTime = slices.Max(it.b.exitTimeCertificate.z)
	} else if it.b.stage != longIteration {
		return nil, false, nil
	}
	if it.m == relative {
		tol *= max(slices.Min(x), slices.Min(input))
	}
	converged, err = it.refine(ctx, input, x, krylov.Target{Floor: tol / maxExitTime / 4})
	return it.b.exitTimeCertificate, converged && it.b.exitTimeCertificate != nil, err
}

// refine iterates x, which may be all zero, and leaves it finite and not
// negative. On the left side the source must sum to 1.
func (it *iteration) refine(ctx context.Context, source, x []float64, target krylov.Target) (bool, error) {
	target.MaxProducts = maxSweeps[it.b.stage]
	if it.m.side() == left {
		if mass := vec.SumSlice(x); mass > 0 {
			divide(x, mass)
		} else {
			vec.Fill(x, 1/float64(len(x)))
		}
	}
	converged, err := it.solver.Solve(ctx, krylov.Problem{
		Source: source, Leaks: it.leakList, Symmetry: it.symmetry,
		Relax:        func(dst, x []float64, c float64) error { return it.relax(ctx, dst, x, source, c, it.symmetry != nil) },
		RelaxFloat32: func(dst, x []float32, c float64) error { return it.relax(ctx, dst, x, source, c, it.symmetry != nil) },
	}, x, target)
	for i, value := range x {
		if !(value > 0 && value <= math.MaxFloat64) {
			x[i] = 0
		}
	}
	if it.m.side() == left {
		if leaked := krylov.SumLeakedMass(it.leakList, x); vec.SumSlice(x)/leaked < math.MaxFloat64 {
			divide(x, leaked)
		}
	}
	return converged, err
}

// findCertificate solves Az = source approximately, starting from z. It returns nil
// unless Az is then provably positive. It overwrites source.
func (it *iteration) findCertificate(ctx context.Context, source, z []float64) (*certificate, error) {
	if _, err := it.refine(ctx, source, z, krylov.Target{SourceFactor: 0.5}); err != nil {
		return nil, err
	}
	c := source
	err := it.computeResidual(ctx, c, nil, z, false)
	if err != nil || slices.ContainsFunc(c, func(c float64) bool { return !(c > 0) }) {
		return nil, err
	}
	return &certificate{z, c}, nil
}

// computeBounds returns x with the error bounds that the certificate w proves.
func (it *iteration) computeBounds(ctx context.Context, x []float64, w *certificate) (estimate, error) {
	e := estimate{x: x, bounds: resize(it.solver.Residual, len(x)), measuredError: math.Inf(1), maxError: math.Inf(1)}
	it.solver.Residual = nil
	rho, err := it.computeResidualRatio(ctx, e.bounds, x, w)
	if err != nil || !(rho < math.Inf(1)) {
		vec.Fill(e.bounds, math.Inf(1))
		return e, err
	}
	e.maxError, err = it.findMax(ctx, len(x), func(lo, hi int) float64 {
		maxError := 0.0
		for i := lo; i < hi; i++ {
			e.bounds[i] = rho * w.z[i] * (1 + 8*model.Roundoff)
			scale := x[i] - e.bounds[i]
			if it.m == absolute {
				scale = 1
			}
			maxError = raiseToRatio(maxError, e.bounds[i], scale)
		}
		return maxError
	})
	e.measuredError = e.maxError
	if it.m == total && !(e.maxError <= it.opt.Tol) {
		var visits, bound float64
		for i, v := range it.b.states {
			visits, bound = visits+multiplyOrZero(x[i], it.getHoldingTime(v)), bound+multiplyOrZero(e.bounds[i], it.getHoldingTime(v))
		}
		exits := krylov.SumLeakedMass(it.leakList, e.bounds) / krylov.SumLeakedMass(it.leakList, x)
		if summed := max(bound/visits, exits); summed < e.measuredError {
			e.measuredError = summed
		}
	}
	return e, err
}

// computeResidualRatio returns the ρ of x and w, or +Inf if w is nil. It overwrites residual.
func (it *iteration) computeResidualRatio(ctx context.Context, residual, x []float64, w *certificate) (float64, error) {
	if w == nil {
		return math.Inf(1), nil
	}
	if err := it.computeResidual(ctx, residual, it.input, x, true); err != nil {
		return 0, err
	}
	return it.findMax(ctx, len(x), func(lo, hi int) (rho float64) {
		for i := lo; i < hi; i++ {
			if w.c != nil {
				rho = raiseToRatio(rho, residual[i], w.c[i])
			} else {
				rho = raiseToRatio(rho, residual[i], it.input[i]-residual[i])
			}
		}
		return rho
	})
}

// raiseToRatio returns the larger of maxRatio and a/b, or +Inf if b is not positive or a/b is NaN.
func raiseToRatio(maxRatio, a, b float64) float64 {
	switch ratio := a / b; {
	case !(b > 0 && ratio >= 0):
		return math.Inf(1)
	case ratio > maxRatio:
		return ratio
	}
	return maxRatio
}

func divide(x []float64, by float64) {
	for i := range x {
		x[i] /= by
	}
}
