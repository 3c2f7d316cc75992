package chain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
)

// ErrContinuousTime is returned, for a chain with [Options.Rates], by the methods that
// are defined on discrete steps: Path, Step, Transitions, VisitsWithin, Passage, Mixing,
// Relaxation and Reverse.
var ErrContinuousTime = errors.New("the result is defined only in discrete time, but the weights are rates")

func (c *Chain) checkDiscreteTime() error {
	if c.opt.Rates {
		return ErrContinuousTime
	}
	return nil
}

func (c *Chain) getExitRate(v graph.Node) float64 { return c.g.OutWeight(v) * c.g.WeightUnit(v) }

// getStepDuration returns the mean duration of a step of the embedded chain from v. It
// is 1 in discrete time, and 0 at an absorbing state in continuous time.
func (c *Chain) getStepDuration(v graph.Node) float64 {
	switch {
	case !c.opt.Rates:
		return 1
	case c.g.OutWeight(v) == 0:
		return 0
	}
	return 1 / c.getExitRate(v)
}

// removeSelfLoops replaces c.g by a copy without self-loops, if it has any.
func (c *Chain) removeSelfLoops(ctx context.Context) error {
	var hasSelfLoop atomic.Bool
	err := c.g.ScanInRows(ctx, func(first graph.Node, rows *graph.Adjacency) {
		for i := graph.Node(0); int(i) < len(rows.Offsets)-1 && !hasSelfLoop.Load(); i++ {
			if slices.Contains(rows.Row(i).Nodes, first+i) {
				hasSelfLoop.Store(true)
			}
		}
	})
	if err != nil || !hasSelfLoop.Load() {
		return err
	}
	edges := c.newEdgeBatcher()
	for v, row := range c.g.InRows() {
		for k, u := range row.Nodes {
			if u != v {
				edges.add(u, v, row.Weight(k)*c.g.WeightUnit(u))
			}
		}
	}
	c.g, err = c.buildCopy(ctx, edges, c.g.Names())
	return err
}

const (
	// uniformizedStepError bounds the total variation that rounding adds in one step: the
	// product, the split of each entry, the exit rates, and the accumulation.
	uniformizedStepError = model.StepError + 16*model.Roundoff
	// minStepsForLimit is the number of steps above which solving for the limit can pay off.
	minStepsForLimit = 4096
)

// StepTime returns the distribution of a continuous-time chain at the given time.
//
// It uses uniformization. With Λ above every exit rate and U = I + Q/Λ, the result is
// the mean of start·Uᵏ for k Poisson with mean Λ·time. The error bound, in total
// variation, covers the truncated Poisson tails and rounding. U does not increase the
// distance from [Chain.LongRun], so the iteration stops early once that is within the
// tolerance. Otherwise it takes about Λ·time products, and fails at [MaxEntries].
func (c *Chain) StepTime(ctx context.Context, start []float64, time float64) (Vector, error) {
	x, err := c.normalizeStart(start)
	switch {
	case err != nil:
		return Vector{}, err
	case !c.opt.Rates:
		return Vector{}, errors.New("StepTime requires Options.Rates; use Step in discrete time")
	case !(time >= 0 && time <= math.MaxFloat64):
		return Vector{}, fmt.Errorf("time must be finite and >= 0, got %v", time)
	case time == 0 || c.g.Edges() == 0:
		return Vector{x, Quality{Accuracy: Direct}}, nil
	}
	u := c.newUniformizer(x)
	meanSteps, tailMass := min(u.rate*time, 1e300), min(c.opt.Tol/8, 1e-15)
	first, last := computePoissonWindow(meanSteps, tailMass)
	var limit Stationary
	if first > minStepsForLimit {
		if limit, err = c.solveLongRun(ctx, start, c.opt.Tol/8); err != nil {
			return Vector{}, err
		}
	}
	for step := 0; float64(step) < first; step++ {
		if limit.Probability != nil && step%64 == 0 {
			// The limit's error counts twice: in the measured distance, and in the result.
			if bound := computeTotalVariation(u.x, limit.Probability) + 2*limit.ErrorBound + u.work.ErrorBound + tailMass; bound <= c.opt.Tol {
				result := Vector{limit.Probability, limit.Quality}
				result.accumulate(u.work)
				result.ErrorBound = bound
				return result, c.checkTolerance(&result.Quality)
			}
		}
		if step == MaxEntries || u.work.ErrorBound > c.opt.Tol && last > MaxEntries {
			return Vector{}, fmt.Errorf("time %v requires %.3g uniformization steps, above the limit of %d, and the distribution is not within tolerance %v of its limit after %d", time, meanSteps, MaxEntries, c.opt.Tol, step)
		}
		if err := u.step(ctx); err != nil {
			return Vector{}, err
		}
	}
	weights, mixture := computePoissonWeights(meanSteps, int(first), int(last)), make([]float64, c.n)
	for _, weight := range weights {
		vec.AddScaled(mixture, mixture, weight, u.x)
		if err := u.step(ctx); err != nil {
			return Vector{}, err
		}
	}
	result := Vector{mixture, u.work}
	result.ErrorBound += 2 * tailMass
	return result, c.checkTolerance(&result.Quality)
}

// A uniformizer multiplies a distribution by I + Q/rate.
type uniformizer struct {
	*walker
	rate            float64
	jumpProbability []float64 // by state: its exit rate ÷ rate
	departingMasses []float64
}

func (c *Chain) newUniformizer(x []float64) *uniformizer {
	u := &uniformizer{walker: c.newWalker(x), jumpProbability: make([]float64, c.n), departingMasses: make([]float64, c.n)}
	for v := range graph.Node(c.n) {
		u.rate = max(u.rate, 1.02*c.getExitRate(v)) // the margin makes the chain aperiodic
	}
	for v := range graph.Node(c.n) {
		u.jumpProbability[v] = c.getExitRate(v) / u.rate
	}
	return u
}

func (u *uniformizer) step(ctx context.Context) error {
	u.work.accumulate(Quality{ErrorBound: uniformizedStepError, Iterations: 1})
	if u.c.opt.Observe != nil {
		defer u.c.opt.Observe()
	}
	vec.Mul(u.departingMasses, u.x, u.jumpProbability)
	vec.AddScaled(u.x, u.x, -1, u.departingMasses)
	err := u.multiply(ctx, u.next, u.departingMasses)
	vec.AddScaled(u.x, u.x, 1, u.next)
	return err
}

// computePoissonWindow returns integers such that a Poisson variable of the given mean is
// below first, or above last, with probability at most tailMass each. The tails beyond
// mean ∓ a are at most exp(−a²/2·mean) (Chernoff) and exp(−a²/2(mean + a/3)) (Bernstein).
func computePoissonWindow(mean, tailMass float64) (first, last float64) {
	exponent := -math.Log(max(tailMass, 1e-300))
	return max(0, math.Floor(mean-math.Sqrt(2*mean*exponent))), math.Ceil(mean + exponent/3 + math.Sqrt(exponent*exponent/9+2*mean*exponent))
}

// computePoissonWeights returns the Poisson probabilities of first to last, scaled to sum
// to 1. The recurrence starts at the mode, so that nothing overflows.
func computePoissonWeights(mean float64, first, last int) []float64 {
	weights, mode := make([]float64, last-first+1), int(mean)
	weights[mode-first] = 1
	for k := mode; k < last; k++ {
		weights[k+1-first] = weights[k-first] * mean / float64(k+1)
	}
	for k := mode; k > first; k-- {
		weights[k-1-first] = weights[k-first] * float64(k) / mean
	}
	total := vec.SumSlice(weights)
	for i := range weights {
		weights[i] /= total
	}
	return weights
}

func computeTotalVariation(x, y []float64) float64 {
	var sum vec.Sum
	for i := range x {
		sum.Add(math.Abs(x[i] - y[i]))
	}
	return sum.Value() / 2
}
