package solver

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// On a large graph with few edges a node, an Anderson iteration costs several power steps.
// Such a graph often consists of chains, trees and small closed components, which two
// methods without a history solve in a few passes.
const (
	minSparseRows = 1 << 15

	// maxSweepReduction is the factor by which an in-place sweep must shrink the power step
	// for another to follow.
	maxSweepReduction = 0.01
)

// isDense reports whether a graph has so many edges a node that relaxation always pays.
func isDense(shard matrix.Shard) bool {
	reads := shard.Reads[matrix.NonDangling]
	return reads.Near+reads.Far > max(1<<20, 4*reads.Rows)
}

// isLargeAndSparse reports whether the methods of this file apply.
func isLargeAndSparse(shard matrix.Shard) bool { return shard.Rows >= minSparseRows && !isDense(shard) }

// sweepWhileEffective alternates sweeps and power steps for as long as they are nearly
// exact, as they are where the edges follow the order of the rows.
func (s *run) sweepWhileEffective(ctx context.Context) error {
	if !isLargeAndSparse(s.shard) || isFarDominated(s.shard) || s.hasStart {
		return nil
	}
	for previousNorm := 2.0; !s.isDone() && s.iterations+2 <= s.maxIterations; previousNorm = s.stepNorm {
		if err := s.sweepInPlace(ctx); err != nil || s.stepNorm > maxSweepReduction*previousNorm {
			return err
		}
	}
	return nil
}

// sweepInPlace replaces the vector by its image under a [Relaxation], and takes a power step.
func (s *run) sweepInPlace(ctx context.Context) error {
	r := s.op.Relax(2, false)
	sums, err := r.Apply(ctx, 1, func(_ int, x, image, norm []float64) { norm[0] = vec.Replace(x, 1, image) })
	if err != nil {
		return err
	}
	s.recordIteration(sums[0], math.Inf(1), r.Estimate)
	if err := r.Update(ctx, func(int, []float64) {}); err != nil {
		return err
	}
	if err := r.Close(ctx); err != nil {
		return err
	}
	return s.takePowerStep(ctx)
}

// extrapolate applies if power steps shrink at a rate λ close to the damping. The error may
// then lie in closed components of period 1 or 2, where two steps multiply it by λ². It
// removes such an error (power extrapolation), and keeps the result if the next step is shorter.
func (s *run) extrapolate(ctx context.Context) error {
	if !s.plan.mean || s.iterations+3 > s.maxIterations {
		return nil
	}
	saved := memory.Make[float64](len(s.op.x))
	defer memory.Release(saved)
	s.op.resetSums(0)
	err := s.op.forEachBlock(ctx, s.op.allBatches, func(_ int, b *matrix.Block, _ *worker, _ []float64) {
		copy(sliceBlock(b, saved), sliceBlock(b, s.op.x))
	})
	if err != nil {
		return err
	}
	if err := s.takePowerSteps(ctx, 2); err != nil || s.isDone() {
		return err
	}
	rate := min(s.stepRate, s.op.Damping)
	weight, stepNorm, bound := rate*rate/(1-rate*rate), s.stepNorm, s.bound
	err = s.op.updateVector(ctx, func(_ int, b *matrix.Block, x []float64) {
		previous := sliceBlock(b, saved)
		for i, latest := range x {
			x[i], previous[i] = latest+weight*(latest-previous[i]), latest
		}
		vec.ClampNegative(x)
	})
	if err != nil {
		return err
	}
	if err := s.takePowerStep(ctx); err != nil || s.stepNorm < stepNorm {
		return err
	}
	s.stepNorm, s.bound = stepNorm, bound
	return s.op.updateVector(ctx, func(_ int, b *matrix.Block, x []float64) { copy(x, sliceBlock(b, saved)) })
}
