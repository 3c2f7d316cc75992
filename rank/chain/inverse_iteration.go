package chain

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/chain/internal/gth"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

const (
	maxInverseIterations = 40
	maxSquareGrowth      = 8 // the edges of P², relative to those of P
)

// estimateModulusByInversion returns the second eigenvalue modulus of a chain with real
// eigenvalues and one closed class, which is aperiodic. The modulus is the root of the
// second eigenvalue of P², and inverse iteration on I − P² finds that in a number of
// solves that does not grow as the gap shrinks. ok is false unless P² is cheap to
// eliminate and the iteration converges.
func (c *Chain) estimateModulusByInversion(ctx context.Context) (modulus float64, ok bool, err error) {
	square, err := c.buildSquare(ctx)
	if square == nil {
		return 0, false, err
	}
	defer closeCopy(square)
	stationary, err := c.solveStationary(ctx, c.opt.Tol, nil)
	if err != nil {
		return 0, false, err
	}
	// Fixing one state at 0 makes I − P² invertible on the vectors of stationary mean 0.
	pi, inside, opt := stationary.Probability, slices.Repeat([]bool{true}, c.n), c.newSolverOptions(c.opt.Tol)
	inside[floats.MaxIdx(pi)], opt.NoElimination, opt.NoIteration, opt.OnlyEarlyElimination = false, false, true, true
	s, err := transient.New(ctx, square, inside, opt)
	if err != nil {
		return 0, false, err
	}
	x, y, random := make([]float64, c.n), make([]float64, c.n), rand.New(rand.NewPCG(1, 1))
	for v := range y {
		y[v] = random.Float64()
	}
	for range maxInverseIterations {
		floats.AddConst(-floats.Dot(pi, y), y)
		// y is the image of the unit vector x, or x is 0 in the first iteration.
		eigenvalue := floats.Dot(x, y)
		floats.Scale(eigenvalue, x)
		if eigenvalue > 1 && floats.Distance(x, y, 2) <= 1e-6*eigenvalue {
			return math.Sqrt(1 - 1/eigenvalue), eigenvalue < 1e13, nil // float64 cannot resolve a smaller gap
		}
		floats.ScaleTo(x, 1/floats.Norm(y, 2), y)
		clear(y)
		for _, sign := range []float64{1, -1} {
			err = s.SolveTime(ctx, func(v graph.Node) float64 { return max(0, sign*x[v]) }, func(v graph.Node, value, _ float64) { y[v] += sign * value })
			if errors.Is(err, gth.ErrOverBudget) {
				return 0, false, nil
			} else if err != nil {
				return 0, false, err
			}
		}
	}
	return 0, false, nil
}

// buildSquare returns the graph of P², or nil if the chain has jumps or that graph is much larger.
func (c *Chain) buildSquare(ctx context.Context) (*graph.CSR, error) {
	if c.g.Dangling() > 0 {
		return nil, nil
	}
	out, err := c.g.OutEdges(ctx)
	if err != nil {
		return nil, err
	}
	edgeCount := int64(0)
	for _, u := range out.Nodes {
		edgeCount += int64(c.g.OutDegree(u))
	}
	if edgeCount > maxSquareGrowth*c.g.Edges() {
		return nil, nil
	}
	edges := c.newEdgeBatcher()
	for v := range graph.Node(c.n) {
		first := out.Row(v)
		for i, u := range first.Nodes {
			second := out.Row(u)
			for j, w := range second.Nodes {
				edges.add(v, w, first.Weight(i)/c.g.OutWeight(v)*(second.Weight(j)/c.g.OutWeight(u)))
			}
		}
	}
	return edges.build(ctx, graph.DenseNames(c.n))
}
