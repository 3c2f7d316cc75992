package chain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

// Hitting describes, for each initial state, the first arrival in a target set at
// step 1 or later. For a state inside the set, that is the first return.
type Hitting struct {
	Probability []float64 // hitting probability
	MeanSteps   []float64 // mean hitting time; +Inf unless Probability is exactly 1

	// MeanReward is the expected total reward before the arrival, if [HitOptions.Reward]
	// is set. It is NaN unless the arrival is certain. Its error is relative to the
	// expected total of the absolute rewards.
	MeanReward []float64
	// ConditionalMeanSteps is the mean hitting time given that the chain arrives, if
	// [HitOptions.Conditional] is set. It is NaN where Probability is 0 or below 1e-290,
	// or where its relative error is not proved to be within [Options.Tol].
	ConditionalMeanSteps []float64

	Quality // the worse of the probabilities' absolute and the times' relative error
}

// HitOptions selects the optional results of [Chain.HitWith].
type HitOptions struct {
	Reward      []float64 // for each step, or unit of time, in a state; finite, of either sign; may be nil
	Conditional bool      // compute ConditionalMeanSteps
}

// Hit computes the probability of reaching a state in to before any in avoid, which
// may be empty, and the mean hitting time. Probabilities of exactly 0 and 1 are
// determined by reachability alone.
func (c *Chain) Hit(ctx context.Context, to, avoid []graph.Node) (Hitting, error) {
	return c.HitWith(ctx, to, avoid, HitOptions{})
}

// HitWith is [Chain.Hit] with optional results, which reuse its factorizations.
func (c *Chain) HitWith(ctx context.Context, to, avoid []graph.Node, opt HitOptions) (Hitting, error) {
	if opt.Reward != nil {
		if err := c.checkReward(opt.Reward); err != nil {
			return Hitting{}, err
		}
	}
	h, err := c.solveHitting(ctx, to, avoid, opt, c.opt.Tol)
	if err != nil {
		return Hitting{}, err
	}
	return h, c.checkTolerance(&h.Quality)
}

// checkTargetSets validates the sets of a hitting problem, and returns to without repeats.
func (c *Chain) checkTargetSets(to, avoid []graph.Node) ([]graph.Node, error) {
	if len(to) == 0 {
		return nil, errors.New("the target set is empty")
	}
	if err := errors.Join(c.checkStates(to), c.checkStates(avoid)); err != nil {
		return nil, err
	}
	to = slices.Compact(slices.Sorted(slices.Values(to)))
	for _, v := range avoid {
		if _, both := slices.BinarySearch(to, v); both {
			return nil, fmt.Errorf("state %q is in both the target set and the avoid set", c.g.Names().Name(v))
		}
	}
	return to, nil
}

// A hittingSolver holds a [Hitting] for the nodes of the hub graph, which counts an
// arrival at step 0 until applyFirstStep.
type hittingSolver struct {
	Hitting
	c                  *Chain
	g                  *graph.CSR
	out                *graph.Adjacency
	to                 []graph.Node
	certain, uncertain []bool

	partialTime []float64 // E[hitting time; the chain arrives], or NaN if unproved; nil unless requested
}

func (c *Chain) solveHitting(ctx context.Context, to, avoid []graph.Node, opt HitOptions, tol float64) (_ Hitting, err error) {
	h := &hittingSolver{c: c}
	if h.to, err = c.checkTargetSets(to, avoid); err != nil {
		return Hitting{}, err
	}
	if t, err := c.getTridiagonal(ctx); err != nil {
		return Hitting{}, err
	} else if t != nil && len(avoid) == 0 && opt.Reward == nil {
		if result, ok := t.solveHitting(c, h.to); ok {
			if opt.Conditional {
				result.ConditionalMeanSteps = slices.Clone(result.MeanSteps)
			}
			return result, ctx.Err()
		}
	}
	if h.g, err = c.getHubGraph(ctx); err != nil {
		return Hitting{}, err
	}
	if h.certain, h.uncertain, err = partitionByReachability(ctx, h.g, h.to, avoid, c.opt.Threads); err != nil {
		return Hitting{}, err
	}
	if h.out, err = h.g.OutEdges(ctx); err != nil {
		return Hitting{}, err
	}
	h.Probability, h.MeanSteps = memory.Make[float64](h.g.Nodes()), memory.Make[float64](h.g.Nodes())
	vec.Fill(h.MeanSteps, math.Inf(1))
	for _, v := range h.to {
		h.Probability[v], h.MeanSteps[v] = 1, 0
	}
	if opt.Reward != nil {
		h.MeanReward = slices.Repeat([]float64{math.NaN()}, h.g.Nodes())
		for _, v := range h.to {
			h.MeanReward[v] = 0
		}
	}
	solveUncertain := h.solveProbabilities
	if opt.Conditional && slices.Contains(h.uncertain, true) {
		solveUncertain, tol = h.solveConditional, tol/4 // the quotient has the errors of three solves
	}
	if err := h.solveOn(ctx, h.certain, tol, func(ctx context.Context, s *transient.System) error { return h.solveCertain(ctx, s, opt.Reward) }); err != nil {
		return Hitting{}, err
	}
	if err := h.solveOn(ctx, h.uncertain, tol, solveUncertain); err != nil {
		return Hitting{}, err
	}
	if opt.Conditional {
		h.setConditionalMeanSteps()
	}
	h.applyFirstStep(slices.Concat(h.to, avoid), opt.Reward)
	for _, values := range []*[]float64{&h.Probability, &h.MeanSteps, &h.MeanReward, &h.ConditionalMeanSteps} {
		*values = (*values)[:min(c.n, len(*values))]
	}
	return h.Hitting, nil
}

// solveOn calls solve with the system of the nodes that inside marks, if there are any.
func (h *hittingSolver) solveOn(ctx context.Context, inside []bool, tol float64, solve func(context.Context, *transient.System) error) error {
	if !slices.Contains(inside, true) {
		return nil
	}
	s, err := transient.New(ctx, h.g, inside, h.c.newSolverOptions(tol))
	if err != nil {
		return err
	}
	err = solve(ctx, s)
	h.c.addWork(&h.Quality, s.Work)
	return err
}

func (h *hittingSolver) solveCertain(ctx context.Context, s *transient.System, reward []float64) error {
	err := s.SolveTime(ctx, h.c.newStepCostFunc(h.g, h.out, h.certain), func(v graph.Node, steps, bound float64) {
		h.Probability[v], h.MeanSteps[v] = 1, steps
		h.raiseErrorBound(computeRelativeError(steps, bound))
		if h.c.isHub(v) {
			h.MeanSteps[v] -= hubExitCost
		}
	})
	if err != nil || reward == nil {
		return err
	}
	return h.solveReward(ctx, s, reward)
}

func (h *hittingSolver) solveProbabilities(ctx context.Context, s *transient.System) error {
	return s.SolveReach(ctx, append(listMarked(h.certain), h.to...), func(v graph.Node, p, bound float64) {
		h.Probability[v] = min(p, 1)
		h.raiseErrorBound(bound)
	})
}

// partitionByReachability marks the states outside both sets whose probability of
// reaching to before avoid is 1 (certain), or strictly between 0 and 1 (uncertain).
func partitionByReachability(ctx context.Context, g *graph.CSR, to, avoid []graph.Node, threads int) (certain, uncertain []bool, err error) {
	n := g.Nodes()
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, nil, err
	}
	reachesTarget := scc.NewSet(n, avoid)
	if err := reachesTarget.MarkReachableConcurrently(ctx, threads, in.Offsets, in.Nodes, to...); err != nil {
		return nil, nil, err
	}
	failureStates := slices.Clone(avoid)
	for v := range graph.Node(n) {
		if !reachesTarget.Has(v) {
			failureStates = append(failureStates, v)
		}
	}
	terminal, reachesFailure := scc.NewSet(n, to, failureStates), scc.NewSet(n, to)
	if err := reachesFailure.MarkReachableConcurrently(ctx, threads, in.Offsets, in.Nodes, failureStates...); err != nil {
		return nil, nil, err
	}
	certain, uncertain = make([]bool, n), make([]bool, n)
	for v := range graph.Node(n) {
		certain[v], uncertain[v] = !reachesFailure.Has(v), reachesFailure.Has(v) && !terminal.Has(v)
	}
	return certain, uncertain, nil
}

func listMarked(marks []bool) (nodes []graph.Node) {
	for v, isMarked := range marks {
		if isMarked {
			nodes = append(nodes, graph.Node(v))
		}
	}
	return nodes
}

// averageSuccessors returns the expectation of getValue after one step from v.
func (h *hittingSolver) averageSuccessors(v graph.Node, getValue func(graph.Node) float64) float64 {
	row, total := h.out.Row(v), h.g.OutWeight(v)
	if total == 0 {
		return getValue(v)
	}
	var sum vec.Sum
	for k, u := range row.Nodes {
		value := getValue(u)
		if math.IsInf(value, 0) {
			return value
		}
		sum.Add(row.Weight(k) / total * value)
	}
	return sum.Value()
}

// applyFirstStep replaces the results at the given states, which count an arrival
// at step 0, by their expectation over the first step.
func (h *hittingSolver) applyFirstStep(states []graph.Node, reward []float64) {
	type result struct{ probability, steps, reward, conditionalSteps float64 }
	results := make([]result, len(states))
	for i, v := range states {
		average := func(values []float64) float64 {
			return h.averageSuccessors(v, func(u graph.Node) float64 { return values[u] })
		}
		r, duration := &results[i], h.c.getStepDuration(v)
		r.probability, r.steps = min(average(h.Probability), 1), duration+average(h.MeanSteps)
		if h.averageSuccessors(v, func(u graph.Node) float64 { return 1 - h.Probability[u] }) == 0 {
			r.probability = 1
		}
		if reward != nil {
			r.reward = duration*reward[v] + average(h.MeanReward)
		}
		if h.ConditionalMeanSteps != nil {
			r.conditionalSteps = getConditionalMean(r.steps, duration*r.probability+h.averageSuccessors(v, h.getPartialTime), r.probability)
		}
	}
	for i, v := range states {
		h.Probability[v], h.MeanSteps[v] = results[i].probability, results[i].steps
		if reward != nil {
			h.MeanReward[v] = results[i].reward
		}
		if h.ConditionalMeanSteps != nil {
			h.ConditionalMeanSteps[v] = results[i].conditionalSteps
		}
	}
}

// A VisitCount is the distribution of the number of visits to one state, counting step 0.
// After the first visit it is geometric.
type VisitCount struct {
	Reach  float64 // probability of at least one visit
	Return float64 // probability of another visit after each; 1 at a recurrent state
	Escape float64 // 1 − Return, computed without cancellation
	Quality
}

// Probability returns the probability of exactly k visits. At a recurrent state
// it is 0 for every k > 0, since one visit implies infinitely many.
func (c VisitCount) Probability(k int) float64 {
	switch {
	case k < 0:
		return 0
	case k == 0:
		return 1 - c.Reach
	case c.Escape < 0.5:
		return c.Reach * math.Exp(float64(k-1)*math.Log1p(-c.Escape)) * c.Escape
	}
	return c.Reach * math.Pow(c.Return, float64(k-1)) * c.Escape
}

// VisitCount returns the distribution of the number of visits to a state.
func (c *Chain) VisitCount(ctx context.Context, start []float64, state graph.Node) (VisitCount, error) {
	x, classes, err := c.prepareStart(ctx, start)
	if err != nil {
		return VisitCount{}, err
	}
	h, err := c.solveHitting(ctx, []graph.Node{state}, nil, HitOptions{}, c.opt.Tol/2)
	if err != nil {
		return VisitCount{}, err
	}
	count := VisitCount{Return: h.Probability[state], Quality: h.Quality}
	h.Probability[state] = 1
	var reach vec.Sum
	for v, p := range x {
		reach.Add(p * h.Probability[v])
	}
	count.Reach = min(reach.Value(), 1)
	stats, err := c.solveTransient(ctx, classes, c.At(state), c.opt.Tol/2)
	if err != nil {
		return VisitCount{}, err
	}
	if stats.visits[state] > 0 {
		count.Escape = c.getStepDuration(state) / stats.visits[state]
	}
	stats.ErrorBound = stats.maxVisitError
	count.accumulate(stats.Quality)
	return count, c.checkTolerance(&count.Quality)
}
