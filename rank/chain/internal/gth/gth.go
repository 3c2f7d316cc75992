// Package gth solves x = b + Qx and y = b + yQ for a sparse substochastic
// matrix Q, by Grassmann-Taksar-Heyman (GTH) elimination.
//
// Eliminating a state reroutes the transitions through it. Its pivot, 1 − Q(i,i)
// in ordinary elimination, is taken as the sum of its remaining exits. Nothing
// is ever subtracted, so every entry of a solution has a small relative error,
// however ill-conditioned the system.
//
// The factorization is multifrontal, in nested dissection order for a large mesh, and
// otherwise in approximate minimum degree (AMD) order.
package gth

import (
	"context"
	"errors"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// Rows holds a sparse matrix: row i lies at Offsets[i] up to Offsets[i+1].
// Repeated entries add.
type Rows struct {
	Offsets []int64
	Cols    []uint32
	Values  []float64
}

func (r *Rows) cols(i int32) []uint32   { return r.Cols[r.Offsets[i]:r.Offsets[i+1]] }
func (r *Rows) rowLength(i int32) int64 { return r.Offsets[i+1] - r.Offsets[i] }

// A Matrix is a Q with a zero diagonal, in which every state reaches a positive Leak.
type Matrix struct {
	Out, In Rows      // Q and its transpose
	Leak    []float64 // 1 minus each row sum of Q, computed without subtraction
}

// A Budget limits an elimination.
type Budget struct {
	Entries    float64 // numbers stored
	Operations float64 // multiply-adds
}

// addFront adds the cost of a front with the given numbers of pivots and other states.
func (b *Budget) addFront(pivots, rest int) {
	k, r := float64(pivots), float64(rest)
	b.Entries += k * (k + 2*r)
	b.Operations += k * (k*k/3 + k*r + r*r)
}

func (b Budget) exceeds(limit Budget) bool {
	return b.Entries > limit.Entries || b.Operations > limit.Operations
}

// ErrOverBudget means that the fill-in would exceed the [Budget].
var ErrOverBudget = errors.New("elimination would exceed its budget")

// An LU is a factored matrix. The zero value is ready for [LU.Factor], which
// reuses its storage.
type LU struct {
	plan           plan
	standard       factors[float64]
	extended       factors[extfloat.Float]
	isExtended     bool
	floatVector    []float64
	extendedVector []extfloat.Float
}

// maxFloat64ExitTime is the largest expected exit time for which float64 suffices.
// A product that underflows loses less than 1e-307 of probability per step, which
// is negligible over that many steps.
const maxFloat64ExitTime = 1e90

// Factor eliminates every state of m. If an expected exit time may exceed
// maxFloat64ExitTime, it factors again with extended exponents.
func (lu *LU) Factor(ctx context.Context, m *Matrix, budget Budget, threads int) error {
	if err := lu.plan.build(ctx, m, budget, threads); err != nil {
		return err
	}
	lu.standard.math, lu.isExtended = float64Arithmetic{}, false
	if err := lu.standard.factor(ctx, &lu.plan, m, threads); err != nil {
		return err
	}
	lu.floatVector = memory.Resize(lu.floatVector, len(m.Leak))
	for i := range lu.floatVector {
		lu.floatVector[i] = 1
	}
	// Back substitution averages later entries, so no exit time exceeds the sum of the forward results.
	lu.standard.substitute(&lu.plan, lu.floatVector, lu.standard.forwardRight, nil)
	if vec.SumSlice(lu.floatVector) < maxFloat64ExitTime {
		return nil
	}
	lu.standard, lu.extended.math, lu.isExtended = factors[float64]{}, extendedArithmetic{}, true
	return lu.extended.factor(ctx, &lu.plan, m, threads)
}

// SolveRight replaces b, finite and not negative, by the x with x = b + Qx.
func (lu *LU) SolveRight(b []float64) { lu.solve(b, lu.standard.solveRight, lu.extended.solveRight) }

// SolveLeft replaces b, finite and not negative, by the y with y = b + yQ.
func (lu *LU) SolveLeft(b []float64) { lu.solve(b, lu.standard.solveLeft, lu.extended.solveLeft) }

func (lu *LU) solve(b []float64, solveStandard func(*plan, []float64), solveExtended func(*plan, []extfloat.Float)) {
	if lu.isExtended {
		solveExtended(&lu.plan, lu.toExtended(b))
		for i, x := range lu.extendedVector {
			b[i] = x.Float64()
		}
		return
	}
	solveStandard(&lu.plan, b)
	for i, x := range b {
		if math.IsNaN(x) { // +Inf times an explicit zero of a front
			b[i] = math.Inf(1)
		}
	}
}

// SolveLeftExtended is [LU.SolveLeft] for a distribution b and an answer that may lie outside
// the range of float64. If the factors have extended exponents, it returns the answer, valid
// until the next call. Otherwise it replaces b by the answer, and returns nil.
func (lu *LU) SolveLeftExtended(b []float64) []extfloat.Float {
	if lu.isExtended {
		lu.extended.solveLeft(&lu.plan, lu.toExtended(b))
		return lu.extendedVector
	}
	lu.standard.solveLeft(&lu.plan, b)
	return nil
}

func (lu *LU) toExtended(b []float64) []extfloat.Float {
	lu.extendedVector = memory.Resize(lu.extendedVector, len(b))
	for i, x := range b {
		lu.extendedVector[i] = extfloat.From(x)
	}
	return lu.extendedVector
}
