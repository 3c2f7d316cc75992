package solver

import (
	"context"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
)

// A Stepper computes x → xP for vectors indexed by node, which may have any sign
// and sum. Results do not depend on the thread count. It runs one call at a time.
type Stepper struct {
	graph      *graph.CSR
	params     model.Model
	multiplier *matrix.Multiplier
}

// NewStepper returns the stepper of a normalized model, whose damping may be 1.
func NewStepper(g *graph.CSR, params model.Model, threads int) *Stepper {
	return &Stepper{graph: g, params: params, multiplier: matrix.Of(g).NewMultiplier(threads)}
}

// FollowEdges sets dst to the mass that x sends along edges, without damping,
// teleport or dangling terms. If x is non-negative, the relative error of each
// entry is at most [matrix.RowError] plus one rounding. It overwrites the entries
// of x at non-dangling nodes, and returns the sum of x and of its dangling entries.
func (s *Stepper) FollowEdges(ctx context.Context, dst, x []float64) (totalMass, danglingMass float64, err error) {
	var total, dangling vec.Sum
	for v, mass := range x {
		total.Add(mass)
		if outWeight := s.graph.OutWeight(graph.Node(v)); outWeight > 0 {
			x[v] = mass / outWeight
		} else {
			dangling.Add(mass)
		}
	}
	return total.Value(), dangling.Value(), s.multiplier.Multiply(ctx, dst, x)
}

// Step sets dst to xP, where P is the model's transition matrix. It overwrites x.
func (s *Stepper) Step(ctx context.Context, dst, x []float64) error {
	totalMass, danglingMass, err := s.FollowEdges(ctx, dst, x)
	if err != nil || s.params.Damping == 1 && s.graph.Dangling() == 0 {
		return err
	}
	if s.params.HasDanglingSelfLoops() {
		for v := range dst {
			if s.graph.OutDegree(graph.Node(v)) == 0 {
				dst[v] += x[v]
			}
		}
	}
	s.params.FillJumpTerms(x, 0, len(x), totalMass, danglingMass)
	vec.AddScaled(dst, x, s.params.Damping, dst)
	return nil
}
