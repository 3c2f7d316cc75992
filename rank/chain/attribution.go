package chain

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/rank/chain/internal/gth"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

// An Attributor fits a chain to customer paths, and divides the conversions among their
// channels. The zero value is empty, and of order 1. It is not safe for concurrent use.
//
// At order K, a state is a history of K consecutive channels, or the whole of a shorter path.
type Attributor struct {
	historyIndexer             // its states are the channels
	transitions    edgeCounter // node 0 is the end of a path, and node i+1 is history i
	// By history: the totals of the paths that start there, and of those that end there.
	starts, conversions, values []float64
}

// NewAttributor returns an empty attributor for an order from 1 to [MaxOrder].
func NewAttributor(order int) (*Attributor, error) {
	if err := checkOrder(order); err != nil {
		return nil, err
	}
	return &Attributor{historyIndexer: historyIndexer{order: order}}, nil
}

// Add counts a path of channels that ended in a conversion, and without one, the given
// numbers of times. value is the total value of those conversions.
func (a *Attributor) Add(path []string, conversions, nulls, value float64) error {
	err := cmp.Or(checkCount("conversions", conversions), checkCount("nulls", nulls), checkCount("value", value))
	switch {
	case err != nil:
		return err
	case len(path) == 0:
		return errors.New("the path has no channel")
	case conversions == 0 && value > 0:
		return errors.New("the path has a conversion value but no conversion")
	}
	a.order = max(a.order, 1)
	histories := a.listHistories(path, min(a.order, len(path)))
	for len(a.values) < len(a.histories.keys) {
		a.starts, a.conversions, a.values = append(a.starts, 0), append(a.conversions, 0), append(a.values, 0)
	}
	last := histories[0]
	a.starts[last] += conversions + nulls
	for _, history := range histories {
		if history != last { // a self-loop changes no removal effect
			a.transitions.add(last+1, history+1, conversions+nulls)
		}
		last = history
	}
	a.transitions.add(last+1, 0, conversions+nulls)
	a.conversions[last] += conversions
	a.values[last] += value
	return nil
}

// Attribution holds the results of [Attributor.Attribute], by channel in order of first appearance.
type Attribution struct {
	Channels []string
	// RemovalEffect is the fraction of the chain's conversions that is lost if every path
	// that enters the channel ends without one.
	RemovalEffect []float64
	Conversions   []float64 // the total conversions, divided in proportion to RemovalEffect
	Value         []float64 // the total value, divided in proportion to the removal effects on value
	Quality                 // ErrorBound is relative, for every entry
}

// Attribute computes the removal effects. Of opt it uses Tol, Method, Threads and Observe.
//
// A channel's loss is the probability that the chain enters it and then converts. At order 1,
// one factorization gives every loss. At a higher order, each channel needs a solve.
func (a *Attributor) Attribute(ctx context.Context, opt Options) (Attribution, error) {
	if !(vec.SumSlice(a.conversions) > 0) {
		return Attribution{}, errors.New("no path has a conversion")
	}
	g, err := a.transitions.build(ctx, graph.DenseNames(len(a.histories.keys)+1))
	if err != nil {
		return Attribution{}, err
	}
	// With the counts as rates, the time in a state is its expected visits ÷ its observed visits.
	chainOptions := DefaultOptions()
	chainOptions.Rates, chainOptions.Tol, chainOptions.Method, chainOptions.Threads, chainOptions.Observe = true, opt.Tol, opt.Method, opt.Threads, opt.Observe
	c, err := New(g, chainOptions)
	if err != nil {
		return Attribution{}, err
	}
	solverOptions := c.newSolverOptions(opt.Tol / 8)
	solverOptions.NoIteration = solverOptions.NoIteration || opt.Method == Auto && a.order == 1
	result, err := a.solve(ctx, c, solverOptions)
	if opt.Method == Auto && errors.Is(err, gth.ErrOverBudget) {
		solverOptions.NoIteration, solverOptions.NoElimination = false, true
		result, err = a.solve(ctx, c, solverOptions)
	}
	if err != nil {
		return Attribution{}, err
	}
	return result, c.checkTolerance(&result.Quality)
}

func (a *Attributor) solve(ctx context.Context, c *Chain, opt transient.Options) (Attribution, error) {
	inside := make([]bool, c.n)
	for v := range graph.Node(c.n) {
		inside[v] = c.g.OutDegree(v) > 0
	}
	s, err := transient.New(ctx, c.g, inside, opt)
	if err != nil {
		return Attribution{}, err
	}
	result := Attribution{Channels: slices.Clip(a.states.keys)}
	var means [2][]float64 // by node: the expected conversions and value of a path from there
	outcomeError := 0.0
	for i, totals := range [][]float64{a.conversions, a.values} {
		means[i] = make([]float64, c.n)
		err := s.SolveTime(ctx, func(v graph.Node) float64 { return totals[v-1] }, func(v graph.Node, mean, bound float64) {
			means[i][v], outcomeError = mean, max(outcomeError, computeRelativeError(mean, bound))
		})
		if err != nil {
			return Attribution{}, err
		}
	}
	conversionLosses, valueLosses, entryError := make([]float64, len(result.Channels)), make([]float64, len(result.Channels)), 0.0
	addEntries := func(channel uint32, v graph.Node, pathCount, relativeError float64) {
		conversionLosses[channel] += pathCount * means[0][v]
		valueLosses[channel] += pathCount * means[1][v]
		entryError = max(entryError, relativeError)
	}
	if a.order == 1 {
		// With N the fundamental matrix, the chain reaches v with probability N(start,v)/N(v,v),
		// and N(start,v) is the observed mean number of visits.
		err = s.SolveDiagonal(ctx, func(v graph.Node, time, bound float64) { addEntries(v-1, v, 1/time, computeRelativeError(time, bound)) })
	}
	for channel := uint32(0); a.order > 1 && int(channel) < len(result.Channels) && err == nil; channel++ {
		var work transient.Work
		work, err = a.solveFirstEntries(ctx, c.g, channel, opt, addEntries)
		c.addWork(&result.Quality, work)
	}
	conversionCount := vec.SumSlice(a.conversions)
	for _, loss := range conversionLosses {
		result.RemovalEffect = append(result.RemovalEffect, min(1, loss/conversionCount))
	}
	result.Conversions, result.Value = scaleToTotal(conversionLosses, conversionCount), scaleToTotal(valueLosses, vec.SumSlice(a.values))
	result.raiseErrorBound(computeRelativeError(1, 2*(entryError+outcomeError))) // scaling doubles an error
	c.addWork(&result.Quality, s.Work)
	return result, err
}

// solveFirstEntries calls addEntries with the expected number of paths that first enter channel at each node of g.
func (a *Attributor) solveFirstEntries(ctx context.Context, g *graph.CSR, channel uint32, opt transient.Options,
	addEntries func(channel uint32, v graph.Node, pathCount, relativeError float64),
) (transient.Work, error) {
	inside := make([]bool, g.Nodes())
	var from []graph.Node
	var pathCounts []float64
	for i, startCount := range a.starts {
		v := graph.Node(i + 1)
		if a.containsState(uint32(i), channel) {
			addEntries(channel, v, startCount, 0)
			continue
		}
		inside[v] = g.OutDegree(v) > 0
		if startCount > 0 {
			from, pathCounts = append(from, v), append(pathCounts, startCount)
		}
	}
	s, err := transient.New(ctx, g, inside, opt)
	if err != nil {
		return transient.Work{}, err
	}
	err = s.SolveVisits(ctx, from, pathCounts, func(graph.Node, float64, float64) {}, func(v graph.Node, pathCount, bound float64) {
		addEntries(channel, v, pathCount, computeRelativeError(pathCount, bound))
	})
	return s.Work, err
}

// scaleToTotal scales x in place to sum to total, unless it is all zero, and returns it.
func scaleToTotal(x []float64, total float64) []float64 {
	sum := vec.SumSlice(x)
	for i := 0; i < len(x) && sum > 0; i++ {
		x[i] = x[i] / sum * total
	}
	return x
}
