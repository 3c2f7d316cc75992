// Package verify bounds the error of PageRank scores from any source. It shares no
// arithmetic with the solvers: it takes only the edge list from the graph, and
// multiplies with james-bowman/sparse.
package verify

import (
	"context"
	"fmt"
	"math"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
)

// Result holds lower and upper bounds on the total-variation distance from scores to
// PageRank.
type Result struct {
	AtLeast, AtMost float64
	Sum             float64 // of the scores
	Steps           int     // power steps taken
	Passes          int     // over the edges
}

const (
	roundoff = 0x1p-53

	// stepError bounds the L1 rounding error of one step, relative to the L1 norm. A term
	// is rounded once each in its out-weight, the division by it, its row's total and the
	// damping, chunkSize times in its chunk, and in three additions; the teleport and
	// dangling terms are rounded less often. The remainder covers second-order terms and
	// underflow. It is far below model.StepError, so the solvers' bounds are reproduced.
	stepError = (chunkSize + 10) * roundoff

	maxSteps = 200
)

// Scores bounds ½‖x − x*‖₁, where x* is the fixed point of the model's map T. x may be
// any finite vector. progress, if not nil, receives the bounds after each step.
//
// T contracts the L1 norm by α, so with r = ‖T(y) − y‖₁ the distance from any y to x*
// is between r/(1+α) and r/(1−α). At first y = x. While tol is between the bounds, y
// is replaced by T(y), and the triangle inequality transfers its bound to x.
//
// A step takes O(n+m) time, on the graph's threads. Memory is at most 56 bytes a node,
// with the model's vectors, and one block of edges for each thread.
func Scores(ctx context.Context, g *graph.CSR, params model.Model, x []float64, tol float64, progress func(Result)) (Result, error) {
	if _, err := params.Normalize(g.Nodes()); err != nil {
		return Result{}, err
	}
	if len(x) != g.Nodes() {
		return Result{}, fmt.Errorf("%d scores for %d nodes", len(x), g.Nodes())
	}
	t, err := newStepper(ctx, g, params)
	if err != nil {
		return Result{}, err
	}
	result := Result{AtMost: math.Inf(1), Sum: sumCompensated(x), Passes: t.setupPasses}
	const up, down = 1 + 8*roundoff, 1 - 8*roundoff
	y, next, lastResidual := x, make([]float64, len(x)), math.Inf(1)
	for result.Steps < maxSteps {
		if err := t.step(ctx, next, y); err != nil {
			return Result{}, err
		}
		result.Steps++
		result.Passes++
		residual, distanceFromInput := distanceL1(next, y), distanceL1(x, y)/2
		rounding := stepError * max(1, distanceL1(y, nil))
		if !(residual+rounding <= math.MaxFloat64) {
			break // scores so large that they overflow
		}
		iterateBound := (residual + rounding) / (2 * (1 - params.Damping)) * up
		result.AtMost = min(result.AtMost, (distanceFromInput+iterateBound)*up)
		result.AtLeast = max(result.AtLeast, (distanceFromInput*down-iterateBound)*down)
		if result.Steps == 1 {
			result.AtLeast = max(0, (residual*down-rounding)/(2*(1+params.Damping))*down)
		}
		if progress != nil {
			progress(result)
		}
		if result.AtMost <= tol || result.AtLeast > tol || residual >= lastResidual {
			break
		}
		if result.Steps == 1 {
			y = make([]float64, len(x)) // x is the caller's
		}
		y, next, lastResidual = next, y, residual
	}
	return result, nil
}

// Normalized returns x divided by its sum. Nil stays nil.
func Normalized(x []float64) []float64 {
	if x == nil {
		return nil
	}
	largest := 0.0
	for _, v := range x {
		largest = max(largest, math.Abs(v))
	}
	p, scale := make([]float64, len(x)), chooseScale(largest)
	for i, v := range x {
		p[i] = v * scale
	}
	total := sumCompensated(p)
	for i := range p {
		p[i] /= total
	}
	return p
}

// chooseScale returns a power of two that keeps sums of numbers up to largest from
// overflowing, and their reciprocals too.
func chooseScale(largest float64) float64 {
	_, exponent := math.Frexp(largest)
	return math.Ldexp(1, min(max(-exponent, -1000), 1000))
}

// A compensatedSum is a double-double, so adding even 2⁴⁰ terms of one sign incurs
// only the final rounding.
type compensatedSum struct{ high, low float64 }

func (s *compensatedSum) add(x float64) {
	rounded := s.high + x
	addend := rounded - s.high
	low := s.low + ((s.high - (rounded - addend)) + (x - addend))
	s.high = rounded + low
	s.low = low - (s.high - rounded)
}

func sumCompensated(x []float64) float64 {
	var s compensatedSum
	for _, v := range x {
		s.add(v)
	}
	return s.high
}

// distanceL1 returns ‖a − b‖₁; a nil b is zero.
func distanceL1(a, b []float64) float64 {
	var s compensatedSum
	for i, v := range a {
		if b != nil {
			v -= b[i]
		}
		s.add(math.Abs(v))
	}
	return s.high
}
