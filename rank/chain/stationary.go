package chain

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

// Stationary holds the stationary distribution of every closed class. Any
// stationary distribution of the chain is a mixture of these.
type Stationary struct {
	// Probability sums to 1 over each closed class, and is 0 at transient states.
	Probability []float64
	// ReturnTime is the mean number of steps between visits: 1/Probability. In continuous
	// time it is the mean time between arrivals, or 0 at an absorbing state.
	// A time whose relative error is not proved to be within [Options.Tol], which
	// can happen to an iterative solution at very improbable states, is NaN.
	ReturnTime []float64
	// ReturnTimeBound bounds the relative error of every return time that is not NaN.
	ReturnTimeBound float64
	Quality         // ErrorBound is the total variation in the worst class

	extended         []extfloat.Float // Probability without underflow; nil unless requested
	tolerance        float64          // the relative error above which a return time is NaN
	getStepDuration  func(graph.Node) float64
	maxRelativeError float64 // bounds the relative error of every probability
}

// Stationary solves π = πP on each closed class, periodic or not.
//
// A class in detailed balance takes one pass over its edges. With a damping
// below 1 there is one closed class, and the answer is [rank.PageRank]'s.
func (c *Chain) Stationary(ctx context.Context) (Stationary, error) {
	s, err := c.solveStationary(ctx, c.opt.Tol, nil)
	if err != nil {
		return Stationary{}, err
	}
	return s, c.checkTolerance(&s.Quality)
}

// solveStationary solves every closed class. If extended is not nil, it receives the
// probabilities too, without underflow.
func (c *Chain) solveStationary(ctx context.Context, tol float64, extended []extfloat.Float) (Stationary, error) {
	if c.model.Damping < 1 && c.opt.Method != Eliminate && (c.opt.Method == Iterate || c.n > maxDenseStates) {
		return c.solvePageRank(ctx, tol, extended)
	}
	if t, err := c.getTridiagonal(ctx); err != nil {
		return Stationary{}, err
	} else if t != nil {
		if s, ok := t.solveStationary(c, extended); ok {
			return s, ctx.Err()
		}
	}
	g, classes, err := c.getHubGraphAndClasses(ctx)
	if err != nil {
		return Stationary{}, err
	}
	s := c.newStationary(memory.Make[float64](c.n), extended)
	unsolved := make([]bool, len(classes.List)) // still to be solved
	for _, id := range classes.Closed() {
		unsolved[id] = true
	}
	balance := balanceChecker{g: g, classOf: classes.classOf, rates: c.opt.Rates}
	for v, id := range classes.Of {
		switch {
		case !unsolved[id]:
		case classes.List[id].Size == 1:
			s.setProbability(graph.Node(v), extfloat.From(1))
			unsolved[id] = false
		case c.opt.Method == Auto && balance.isFirstOfClass(graph.Node(v)):
			if states, weights, bound := balance.solve(ctx, graph.Node(v), tol); states != nil {
				s.setClass(c, states, func(i int) extfloat.Float { return weights[i] }, nil)
				s.raiseErrorBound(bound)
				s.ReturnTimeBound, s.maxRelativeError, unsolved[id] = max(s.ReturnTimeBound, bound), max(s.maxRelativeError, bound), false
			}
		}
	}
	if balance.err != nil || !slices.Contains(unsolved, true) {
		return s, cmp.Or(balance.err, ctx.Err())
	}
	of := classes.classOf
	if slices.Contains(unsolved, false) {
		of = slices.Clone(of)
		for v, id := range of {
			if id != scc.None && !unsolved[id] {
				of[v] = scc.None
			}
		}
	}
	work, err := transient.SolveStationary(ctx, g, of, len(unsolved), c.newSolverOptions(tol), func(states []graph.Node, getWeight func(int) extfloat.Float, bounds []float64) {
		s.setClass(c, states, getWeight, bounds)
	})
	c.addWork(&s.Quality, work)
	return s, err
}

func (c *Chain) newStationary(probability []float64, extended []extfloat.Float) Stationary {
	s := Stationary{Probability: probability, ReturnTime: memory.Make[float64](c.n), extended: extended, tolerance: c.opt.Tol, getStepDuration: c.getStepDuration}
	vec.Fill(s.ReturnTime, math.Inf(1))
	return s
}

// setProbability records a probability and its return time.
func (s *Stationary) setProbability(v graph.Node, p extfloat.Float) {
	s.Probability[v] = p.Float64()
	s.ReturnTime[v] = s.getStepDuration(v) / s.Probability[v]
	if s.extended != nil {
		s.extended[v] = p
	}
}

// setRelativeError records a bound on the relative error of the probability of v.
func (s *Stationary) setRelativeError(v graph.Node, bound float64) {
	if !(bound <= s.maxRelativeError) {
		s.maxRelativeError = max(s.maxRelativeError, bound)
	}
	if !(bound <= s.tolerance) {
		s.ReturnTime[v] = math.NaN()
	} else if bound > s.ReturnTimeBound {
		s.ReturnTimeBound = bound
	}
}

// maxDenseStates is the size up to which even dense elimination takes negligible time.
const maxDenseStates = 200

// setClass normalizes the weights of one class, whose relative errors are bounds, and stores them.
func (s *Stationary) setClass(c *Chain, states []graph.Node, getWeight func(int) extfloat.Float, bounds []float64) {
	total := extfloat.SumFunc(0, len(states), func(i int) extfloat.Float {
		if c.isHub(states[i]) {
			return extfloat.Float{}
		}
		return getWeight(i)
	})
	scaleError := 0.0
	for i, v := range states {
		switch {
		case c.isHub(v):
		case total.IsZero():
			s.setProbability(v, total)
		default:
			s.setProbability(v, getWeight(i).Div(total))
			if bounds != nil {
				scaleError += bounds[i] * s.Probability[v]
			}
		}
	}
	if bounds == nil && !total.IsZero() {
		return
	}
	// Normalization adds at most the L1 error of the unnormalized vector.
	if total.IsZero() {
		scaleError = math.Inf(1)
	}
	s.raiseErrorBound(computeRelativeError(1, scaleError) + 32*model.Roundoff)
	for i, v := range states {
		bound := scaleError
		if bounds != nil {
			bound += bounds[i]
		}
		if !c.isHub(v) {
			s.setRelativeError(v, computeRelativeError(1, bound)+32*model.Roundoff)
		}
	}
}

func (c *Chain) solvePageRank(ctx context.Context, tol float64, extended []extfloat.Float) (Stationary, error) {
	classes, err := c.Classes(ctx)
	if err != nil {
		return Stationary{}, err
	}
	opt := rank.DefaultOptions()
	opt.Damping, opt.Teleport, opt.Dangling, opt.DanglingTo = c.model.Damping, c.model.Teleport, c.model.Dangling, c.model.DanglingTo
	// Return times need a small relative error in every score, down to the minimum
	// that teleporting contributes. Rounding error puts a floor under that tolerance.
	teleportProbability, minTeleport := 1-opt.Damping, 1/float64(c.n)
	if opt.Teleport != nil {
		minTeleport = slices.Min(opt.Teleport)
	}
	opt.Tol, opt.Threads = min(tol, max(min(opt.Tol, tol*teleportProbability*minTeleport), 5e-14/teleportProbability)), c.opt.Threads
	if c.opt.Observe != nil {
		opt.Observe = func(rank.Step) { c.opt.Observe() }
	}
	r, err := rank.PageRank(ctx, c.g, opt)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return Stationary{}, err
	}
	s := c.newStationary(r.Scores, extended)
	s.Quality = Quality{ErrorBound: r.ErrorBound, Iterations: r.Iterations, Passes: r.Passes}
	for v, p := range r.Scores {
		if !classes.isRecurrent(graph.Node(v)) {
			s.Probability[v] = 0
			continue
		}
		s.setProbability(graph.Node(v), extfloat.From(p))
		s.setRelativeError(graph.Node(v), computeRelativeError(p, r.ErrorBound))
	}
	return s, nil
}

// LongRun returns the expected fraction of time that the chain spends in each state
// in the long run: the stationary distribution of each closed class, weighted by
// its absorption probability. It is the limit of the distribution if that has
// one, and the limit of PageRank as damping goes to 1 with start as the teleport
// vector. The fractions are in Probability; return times do not depend on start.
func (c *Chain) LongRun(ctx context.Context, start []float64) (Stationary, error) {
	s, err := c.solveLongRun(ctx, start, c.opt.Tol)
	if err != nil {
		return Stationary{}, err
	}
	return s, c.checkTolerance(&s.Quality)
}

func (c *Chain) solveLongRun(ctx context.Context, start []float64, tol float64) (Stationary, error) {
	x, classes, err := c.prepareStart(ctx, start)
	if err != nil {
		return Stationary{}, err
	}
	if len(classes.Closed()) == 1 {
		return c.solveStationary(ctx, tol, nil)
	}
	stats, err := c.solveTransient(ctx, classes, x, tol/2)
	if err != nil {
		return Stationary{}, err
	}
	s, err := c.solveStationary(ctx, tol/2, nil)
	if err != nil {
		return Stationary{}, err
	}
	for v, id := range classes.Of {
		s.Probability[v] *= stats.absorption[id]
	}
	stats.ErrorBound = stats.absorptionBound
	s.accumulate(stats.Quality)
	return s, nil
}

// A Mean is the long-run average of a reward.
type Mean struct {
	Value float64
	// Quality's ErrorBound is relative to the range of the rewards: Value is within
	// ErrorBound·(largest reward − smallest reward) of the exact mean.
	Quality
}

// Expect returns the expected long-run average of a reward that the chain earns
// for each step, or unit of time, in a state. Rewards are finite, and of either sign.
func (c *Chain) Expect(ctx context.Context, start, reward []float64) (Mean, error) {
	if err := c.checkReward(reward); err != nil {
		return Mean{}, err
	}
	limit, err := c.solveLongRun(ctx, start, c.opt.Tol)
	if err != nil {
		return Mean{}, err
	}
	var sum vec.Sum
	for v, p := range limit.Probability {
		sum.Add(p * reward[v])
	}
	m := Mean{sum.Value(), limit.Quality}
	return m, c.checkTolerance(&m.Quality)
}
