package solver

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A predictor estimates PageRank at one damping from the solutions at others (a
// reduced-basis method).
//
// Let S be one undamped step, so that the solution at αⱼ has αⱼSxⱼ = xⱼ − (1−αⱼ)v.
// That gives Sxⱼ without reading an edge, and so the residual at α of any combination
// Σcⱼxⱼ with Σcⱼ = 1:
//
//	Σ cⱼ (α − αⱼ)(xⱼ − v)/αⱼ
//
// The estimate is the combination of least residual. On web graphs each solution adds
// about a digit, until their own errors dominate. A poor estimate costs only time.
type predictor struct {
	teleport  []float64 // v; nil is uniform
	threads   int
	solutions []solution
}

type solution struct {
	damping float64
	scores  []float64
	// sketch is a CountSketch of (x − v)/α. It preserves the norm of any combination to
	// within a small factor, so the least-squares problem is small, and can be solved by
	// QR without squaring its condition number.
	sketch []float64
	noise  float64 // the estimated norm of the solution's own residual, divided by α
}

const (
	maxSolutions   = 12 // older ones add little, and each prediction reads them all
	sketchBits     = 9
	sketchLen      = 1 << sketchBits
	predictorChunk = 1 << 14 // entries per task
)

// addSolution adds a solution, whose scores must not be modified afterwards.
func (p *predictor) addSolution(ctx context.Context, damping float64, r Result) error {
	x := r.Scores
	if damping < 1e-3 || len(x) == 0 {
		return nil // x − v is mostly rounding error
	}
	parts := make([][sketchLen]float64, (len(x)+predictorChunk-1)/predictorChunk)
	err := parallel.For(ctx, p.threads, len(parts), func(_, k int) error {
		v, sums := 1/float64(len(x)), &parts[k]
		for i := k * predictorChunk; i < min(len(x), (k+1)*predictorChunk); i++ {
			if p.teleport != nil {
				v = p.teleport[i]
			}
			hash := uint64(i+1) * 0x9e3779b97f4a7c15
			hash = (hash ^ hash>>32) * 0xd6e8feb86659fd93
			const sign = 1 << 63
			sums[hash>>(63-sketchBits)%sketchLen] += math.Float64frombits(math.Float64bits(x[i]-v) ^ hash&sign)
		}
		return nil
	})
	a := solution{damping, x, make([]float64, sketchLen), 2 * (1 - damping) * r.ErrorBound / math.Sqrt(float64(len(x))) / damping}
	for k := range parts {
		floats.AddScaled(a.sketch, 1/damping, parts[k][:])
	}
	p.solutions = append(p.solutions[max(0, len(p.solutions)+1-maxSolutions):], a)
	return err
}

// predictStart fills x, which must be all zero, and returns it, or returns nil if
// there is no estimate.
func (p *predictor) predictStart(ctx context.Context, x []float64, damping float64) ([]float64, error) {
	weights := p.computeWeights(damping)
	if weights == nil {
		return nil, nil
	}
	return x, parallel.For(ctx, p.threads, (len(x)+predictorChunk-1)/predictorChunk, func(_, k int) error {
		part := x[k*predictorChunk : min(len(x), (k+1)*predictorChunk)]
		for j, a := range p.solutions {
			vec.AddScaled(part, part, weights[j], a.scores[k*predictorChunk:])
		}
		vec.ClampNegative(part)
		return nil
	})
}

// computeWeights returns the c that minimizes ‖Ac‖ subject to Σc = 1, which is
// proportional to (AᵀA)⁻¹1. A has a column for each solution: its residual at this
// damping, then its noise in a separate row, as Tikhonov regularization.
func (p *predictor) computeWeights(damping float64) []float64 {
	k := len(p.solutions)
	if k == 0 {
		return nil
	}
	a := blas64.General{Rows: sketchLen + k, Cols: k, Stride: k, Data: make([]float64, (sketchLen+k)*k)}
	for j, solutions := range p.solutions {
		for i, d := range solutions.sketch {
			a.Data[i*k+j] = (damping - solutions.damping) * d
		}
		a.Data[(sketchLen+j)*k+j] = damping * solutions.noise
	}
	lapack64.Geqrf(a, make([]float64, k), make([]float64, k), k)
	r := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: k, Stride: k, Data: a.Data}
	c := blas64.Vector{N: k, Inc: 1, Data: slices.Repeat([]float64{1}, k)}
	blas64.Trsv(blas.Trans, r, c)
	blas64.Trsv(blas.NoTrans, r, c)
	floats.Scale(1/floats.Sum(c.Data), c.Data)
	if !(floats.Norm(c.Data, 1) < 1e12) {
		return nil // rounding error would dominate the sum
	}
	return c.Data
}
