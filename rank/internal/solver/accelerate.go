package solver

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// An accelerator alternates between power steps, which prove the bound, and
// relaxation, which is usually faster but proves nothing. Each relaxation that misses
// the tolerance at least doubles the power steps before the next (exponential
// backoff), so the worst case is power iteration, which converges.
type accelerator struct {
	*run
	sweeps int

	// Estimated costs, in power steps, of starting a relaxation and of one iteration. They
	// depend on the graph and never on a clock, so results are reproducible.
	setupCost, iterationCost float64
	// powerStepsPerIteration is how many power steps one iteration can be expected to replace.
	powerStepsPerIteration float64
	// rate is the recent reduction factor of the residual per iteration.
	rate float64
	// ratio estimates the length of a power step ÷ the residual of the next iteration.
	// Each power step corrects it.
	ratio float64
	// mayBeAcyclic requests a plain relaxation if the next accelerated one stalls.
	mayBeAcyclic bool
}

const (
	// minBenefitCostRatio is the ratio of remaining work to the cost of a relaxation above
	// which one is attempted even if it is not expected to pay.
	minBenefitCostRatio = 10
	// roundingNoise is the L1 residual that is indistinguishable from rounding error.
	roundingNoise = 4 * model.Roundoff
)

// Above highDamping, a longer history gains more than further sweeps.
const highDamping = 0.97

// getHistoryDepth returns the preferred number of steps in the Anderson history, or −1
// if the method does not relax.
func (o Config) getHistoryDepth(shard matrix.Shard) int {
	reads := shard.Reads[matrix.NonDangling]
	switch {
	case o.Method == Power || o.Iterations > 0:
		return -1
	case o.Method == GaussSeidel:
		return 0
	case o.Damping > highDamping:
		return 8
	case o.Damping > 0.9 || reads.Far > 16*reads.Rows: // there the history is cheap relative to the edges
		return 5
	case o.Damping < 0.8:
		return 2
	}
	return 3
}

// chooseSweepCount returns the sweeps of a block per iteration. At low damping, or with
// many far edges, the error from other blocks dominates after a few. With very many,
// sweeps cost almost nothing, and they still solve small closed components.
func chooseSweepCount(damping float64, shard matrix.Shard) int {
	switch reads := shard.Reads[matrix.NonDangling]; {
	case isFarDominated(shard) && !hasLocality(shard):
		return 1
	case reads.Far > 8*(reads.Near+reads.Rows):
		return 4
	case damping < 0.6 || damping > highDamping || 2*reads.Far > reads.Near:
		return 2
	case damping < 0.8:
		return 3
	}
	return 4
}

func newAccelerator(s *run) *accelerator {
	a := &accelerator{run: s, sweeps: chooseSweepCount(s.op.Damping, s.shard)}
	r := s.op.Relax(a.sweeps, a.config.Method == GaussSeidel)
	step, relax, state := r.EstimateCosts()
	a.setupCost = 1 + float64(3+3*a.plan.depth)*state/step
	a.iterationCost = (relax + (1.5+0.6*float64(a.plan.depth))*state) / step
	a.powerStepsPerIteration = max(1.4, 1.15*float64(a.sweeps))
	root := math.Sqrt(float64(a.sweeps))
	a.rate, a.ratio = 0.4/root, 1.3/root*min(1, math.Sqrt((1-s.op.Damping)/0.15))
	return a
}

// releaseHistory frees the history.
func (s *run) releaseHistory() {
	if s.history != nil {
		memory.Release(s.history.storage)
		s.history = nil
	}
}

func (s *run) accelerate(ctx context.Context) error {
	a := newAccelerator(s)
	if s.config.Method == Auto && !s.accelerationEnabled {
		if err := a.iterateWithoutHistory(ctx); err != nil {
			return err
		}
	}
	for backoffSteps := 0; !s.isDone(); backoffSteps = 2*backoffSteps + 1 {
		firstIteration := s.iterations
		residual, stalled, err := a.relax(ctx, min(backoffSteps+1, a.plan.depth+2), false) // after several attempts, fill the history
		if err == nil && stalled && a.mayBeAcyclic {
			a.mayBeAcyclic = false
			residual, stalled, err = a.relax(ctx, 1, true)
		}
		if err != nil {
			return err
		}
		if stalled {
			backoffSteps += int(minBenefitCostRatio * a.iterationCost * float64(s.iterations-firstIteration))
		}
		if err := s.takePowerStep(ctx); err != nil {
			return err
		}
		if residual > 0 {
			a.ratio = min(max(a.ratio, 1.25*s.stepNorm/residual/a.rate), 2/(1-s.op.Damping)/a.rate)
		}
		if backoffSteps > 0 {
			a.sweeps |= 1 // an even count can hide an error that oscillates between two nodes
		}
		if err := s.takePowerSteps(ctx, backoffSteps); err != nil {
			return err
		}
	}
	if s.stagnated && s.plan.mean {
		return s.averageIterates(ctx)
	}
	return nil
}

// iterateWithoutHistory runs until Anderson acceleration is expected to be faster.
func (a *accelerator) iterateWithoutHistory(ctx context.Context) error {
	if err := a.sweepWhileEffective(ctx); err != nil {
		return err
	}
	if err := a.iteratePower(ctx, a.shouldAccelerate); err != nil {
		return err
	}
	// Steps shrink only by the damping if the positive and negative parts of the error
	// never meet, as on chains and cycles.
	if a.isDone() || !isLargeAndSparse(a.shard) || a.stepRate < 0.999*a.op.Damping {
		return nil
	}
	a.mayBeAcyclic = true
	return a.extrapolate(ctx)
}

// averageIterates ends a run whose power steps have stagnated. Rounding error can
// circulate indefinitely in a periodic component, but a step from the mean of n
// iterates has only 1/n of the distance from the first to the last.
func (s *run) averageIterates(ctx context.Context) error {
	s.releaseHistory()
	mean := s.op.Mean()
	for range int(min(unreachableToleranceIterationLimit, 2/(1-s.op.Damping))) {
		if s.bound <= s.targetBound || s.iterations+1 >= s.maxIterations {
			return nil
		}
		if err := s.takePowerStep(ctx); err != nil {
			return err
		}
		mean.Add()
	}
	if err := mean.Set(ctx); err != nil {
		return err
	}
	return s.takePowerStep(ctx)
}

// shouldAccelerate reports whether relaxation is expected to be faster than the
// remaining power steps.
func (a *accelerator) shouldAccelerate() bool {
	// With many edges a node, relaxation always pays. One power step shows whether a given
	// start has converged, and sets the constant nodes.
	if isDense(a.shard) {
		return a.iterations > 0 || !a.hasStart && a.shard.Reads[matrix.NonDangling].Constant == 0
	}
	remainingSteps := math.Log(a.targetBound/a.op.Bound(a.op.Damping*a.stepNorm)) / math.Log(min(a.stepRate, a.op.Damping))
	return remainingSteps > a.setupCost+remainingSteps*a.iterationCost/a.powerStepsPerIteration || remainingSteps > minBenefitCostRatio*(a.setupCost+a.iterationCost)
}

// relax iterates until it stalls, one iteration remains, or after minIterations a
// power step is expected to reach the target bound. It returns the predicted residual.
//
// A plain relaxation has no history, a constant dangling term and double precision. On an
// acyclic graph it is exact after one iteration for each node of the longest path.
func (a *accelerator) relax(ctx context.Context, minIterations int, isPlain bool) (residual float64, stalled bool, err error) {
	if a.iterations+1 >= a.maxIterations {
		return 0, false, nil
	}
	r := a.op.Relax(a.sweeps, a.config.Method == GaussSeidel)
	depth := a.plan.depth
	if isPlain {
		depth, r.returnsLostMass, r.canIncrement = 0, false, false
	}
	if a.history == nil || a.history.depth != depth {
		a.releaseHistory()
		a.history = newAnderson(r, a.op.m.BlockCount(), depth)
	}
	a.accelerationEnabled = true
	residualNorm := a.stepNorm
	if a.iterations == 0 && !a.hasStart {
		residualNorm = 1
	}
	if err := a.history.restart(ctx, r, residualNorm); err != nil {
		return 0, false, err
	}
	powerRate := math.Pow(a.op.Damping, a.iterationCost) // the guaranteed rate of power steps of equal cost
	if a.config.Method == GaussSeidel || isPlain {
		powerRate = 1
	}
	// Where power steps converge slowly, longer plateaus are tolerated.
	stallCheckInterval := int(min(max(30, 0.2/(1-a.op.Damping)), unreachableToleranceIterationLimit))
	best, powerResidual, checkedResidual := math.Inf(1), 0.0, math.Inf(1)
	var norms [2]float64 // of the last even and odd iteration
	for k, last := 1, false; !last; k++ {
		norm, reduction, err := a.history.evaluate(ctx, r)
		if err != nil {
			return 0, false, err
		}
		if ratio := norm / norms[k%2]; k > 2 && !math.IsNaN(ratio) {
			a.rate = min(max(math.Sqrt(ratio), 0.01), 1)
		}
		residual, norms[k%2] = norm*reduction, norm
		best = min(best, residual)
		if k <= 2 {
			powerResidual = max(powerResidual, norm/powerRate)
		}
		powerResidual *= powerRate
		stalled = k > 3 && !(best <= powerResidual)
		if k%stallCheckInterval == 0 {
			stalled, checkedResidual = stalled || !(best < checkedResidual*math.Pow(a.op.Damping, float64(stallCheckInterval)/2)), best
		}
		reached := !(a.op.StepBound(a.ratio*a.rate*residual) > a.targetBound && residual > roundingNoise)
		last = stalled || a.iterations+2 >= a.maxIterations || reached && k >= minIterations
		if err := a.history.applyUpdate(ctx, r, a.rate*residual, last); err != nil {
			return 0, false, err
		}
		a.recordIteration(norm, math.Inf(1), r.Estimate)
		if err := a.saveCheckpoint(ctx, r, false); err != nil {
			return 0, false, err
		}
	}
	if err := r.Close(ctx); err != nil {
		return 0, false, err
	}
	if a.hasDiverged() {
		return 0, true, a.op.Reset(ctx, nil)
	}
	return residual, stalled, nil
}

// hasDiverged reports whether a relaxation has left a vector that cannot be
// normalized.
func (s *run) hasDiverged() bool { return !(s.op.Mass() > 0x1p-100 && s.op.Mass() < 0x1p100) }
