package chain

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/james-bowman/sparse"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

// transientStats describes the steps of the chain before it enters a closed class.
type transientStats struct {
	visits     []float64 // expected visits, by state
	steps      float64   // sum of visits
	absorption []float64 // absorption probability, by class

	Quality                 // ErrorBound is the L1 error of visits, relative to steps
	maxVisitError   float64 // largest relative error of an entry of visits
	absorptionBound float64 // L1 error of absorption
}

// markTransientStates marks the states and hubs outside closed classes.
func (s *Classes) markTransientStates() []bool {
	inside := make([]bool, len(s.classOf))
	for v := range inside {
		inside[v] = !s.isRecurrent(graph.Node(v))
	}
	return inside
}

// solveTransient computes the visits and absorption probabilities for the initial distribution x.
func (c *Chain) solveTransient(ctx context.Context, classes *Classes, x []float64, tol float64) (transientStats, error) {
	stats := transientStats{visits: make([]float64, c.n)}
	absorption := make([]vec.Sum, len(classes.List))
	var from []graph.Node
	var mass []float64
	for v, p := range x {
		if classes.isRecurrent(graph.Node(v)) {
			absorption[classes.Of[v]].Add(p)
		} else if p > 0 {
			from, mass = append(from, graph.Node(v)), append(mass, p)
		}
	}
	if from != nil {
		g, classes, err := c.getHubGraphAndClasses(ctx)
		if err != nil {
			return transientStats{}, err
		}
		s, err := transient.New(ctx, g, classes.markTransientStates(), c.newSolverOptions(tol))
		if err != nil {
			return transientStats{}, err
		}
		var steps vec.Sum
		var stepsBound float64
		err = s.SolveVisits(ctx, from, mass, func(v graph.Node, visits, bound float64) {
			if !c.isHub(v) {
				steps.Add(visits)
				stats.visits[v], stepsBound = visits, stepsBound+bound
				stats.maxVisitError = max(stats.maxVisitError, computeRelativeError(visits, bound))
			}
		}, func(v graph.Node, p, bound float64) {
			absorption[classes.classOf[v]].Add(p)
			stats.absorptionBound += bound
		})
		if err != nil {
			return transientStats{}, err
		}
		stats.steps = steps.Value()
		if math.IsNaN(stats.steps) { // a compensated sum that overflowed
			stats.steps = math.Inf(1)
		}
		stats.raiseErrorBound(computeRelativeError(stats.steps, stepsBound))
		c.addWork(&stats.Quality, s.Work)
	}
	// Absorption is certain. Normalizing makes the probability of a single class exactly 1.
	var total vec.Sum
	for _, p := range absorption {
		total.Add(p.Value())
	}
	stats.absorption = make([]float64, len(absorption))
	for id := 0; id < len(absorption) && total.Value() > 0; id++ {
		stats.absorption[id] = absorption[id].Value() / total.Value()
	}
	stats.absorptionBound = computeRelativeError(total.Value(), stats.absorptionBound)
	return stats, nil
}

// Absorption holds the absorption probabilities and the mean absorption time.
type Absorption struct {
	Probability []float64 // by class; 0 for a transient one
	MeanSteps   float64   // until it is in any closed class; 0 if it starts in one
	Quality
}

// Absorb computes the [Absorption] for one initial distribution. It takes one
// linear solve for any number of classes.
func (c *Chain) Absorb(ctx context.Context, start []float64) (Absorption, error) {
	x, classes, err := c.prepareStart(ctx, start)
	if err != nil {
		return Absorption{}, err
	}
	stats, err := c.solveTransient(ctx, classes, x, c.opt.Tol)
	if err != nil {
		return Absorption{}, err
	}
	a := Absorption{stats.absorption, stats.steps, stats.Quality}
	a.raiseErrorBound(stats.absorptionBound)
	return a, c.checkTolerance(&a.Quality)
}

// Visits returns the expected number of visits to each state, counting step 0.
// From one state, that is its row of the fundamental matrix. It is +Inf at each
// recurrent state that the chain can reach. The error bound is for all transient
// states together, relative to their sum.
func (c *Chain) Visits(ctx context.Context, start []float64) (Vector, error) {
	x, classes, err := c.prepareStart(ctx, start)
	if err != nil {
		return Vector{}, err
	}
	stats, err := c.solveTransient(ctx, classes, x, c.opt.Tol)
	if err != nil {
		return Vector{}, err
	}
	reached, err := c.Reachable(ctx, listSupport(x)...)
	if err != nil {
		return Vector{}, err
	}
	for _, v := range listMarked(reached) {
		if classes.isRecurrent(v) {
			stats.visits[v] = math.Inf(1)
		}
	}
	visits := Vector{stats.visits, stats.Quality}
	return visits, c.checkTolerance(&visits.Quality)
}

func listSupport(x []float64) (states []graph.Node) {
	for v, p := range x {
		if p > 0 {
			states = append(states, graph.Node(v))
		}
	}
	return states
}

// Absorptions is [Absorption] for every initial state.
type Absorptions struct {
	Probability *sparse.CSR // states × classes, with an entry for each reachable closed class
	MeanSteps   []float64   // by state
	Quality
}

// AbsorbAll computes the absorption probabilities of every state. It takes one
// solve per closed class, over the states that reach it. A matrix of more than
// [MaxEntries] entries returns a [*SizeError] before the first solve.
func (c *Chain) AbsorbAll(ctx context.Context) (Absorptions, error) {
	g, classes, err := c.getHubGraphAndClasses(ctx)
	if err != nil {
		return Absorptions{}, err
	}
	members := listClosedClassMembers(classes)
	offsets, err := c.computeAbsorptionOffsets(ctx, g, classes, members)
	if err != nil {
		return Absorptions{}, err
	}
	inside := classes.markTransientStates()
	s, err := transient.New(ctx, g, inside, c.newSolverOptions(c.opt.Tol))
	if err != nil {
		return Absorptions{}, err
	}
	a := Absorptions{MeanSteps: make([]float64, c.n)}
	err = s.SolveTime(ctx, c.newStepCostFunc(g, s.OutEdges(), inside), func(v graph.Node, steps, bound float64) {
		if !c.isHub(v) {
			a.MeanSteps[v] = steps
			a.raiseErrorBound(computeRelativeError(steps, bound))
		}
	})
	cols, values, next := make([]int, offsets[c.n]), make([]float64, offsets[c.n]), slices.Clone(offsets)
	for id := 0; id < len(members) && err == nil; id++ {
		setEntry := func(v graph.Node, p, bound float64) {
			if c.isHub(v) {
				return
			}
			if offsets[v+1]-offsets[v] == 1 {
				p, bound = 1, 0
			}
			cols[next[v]], values[next[v]] = id, min(p, 1)
			next[v]++
			a.raiseErrorBound(bound)
		}
		for _, v := range members[id] {
			setEntry(v, 1, 0)
		}
		if members[id] != nil {
			err = s.SolveReach(ctx, members[id], setEntry)
		}
	}
	if err != nil {
		return Absorptions{}, err
	}
	a.Probability = sparse.NewCSR(c.n, len(members), offsets, cols, values)
	c.addWork(&a.Quality, s.Work)
	return a, c.checkTolerance(&a.Quality)
}

// listClosedClassMembers lists the states and hubs of each class; nil for a transient one.
func listClosedClassMembers(classes *Classes) [][]graph.Node {
	members := make([][]graph.Node, len(classes.List))
	for v, id := range classes.classOf {
		if classes.isRecurrent(graph.Node(v)) {
			members[id] = append(members[id], graph.Node(v))
		}
	}
	return members
}

// computeAbsorptionOffsets returns the row offsets of the absorption matrix.
func (c *Chain) computeAbsorptionOffsets(ctx context.Context, g *graph.CSR, classes *Classes, members [][]graph.Node) ([]int, error) {
	if minEntries, err := c.countMinAbsorptionEntries(ctx, classes); err != nil || minEntries > MaxEntries {
		return nil, cmp.Or[error](err, &SizeError{Entries: minEntries, Limit: MaxEntries})
	}
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, err
	}
	offsets, seen, entries := make([]int, c.n+1), make([]bool, g.Nodes()), int64(0)
	var queue []graph.Node
	for _, states := range members {
		for _, v := range states {
			seen[v] = true
		}
		// Unlike scc.Set.MarkReachable, this search costs O(states found), not O(n):
		// there can be millions of closed classes.
		queue = append(queue[:0], states...)
		for head := 0; head < len(queue); head++ {
			for _, u := range in.Row(queue[head]).Nodes {
				if !seen[u] {
					seen[u], queue = true, append(queue, u)
				}
			}
		}
		for _, v := range queue {
			seen[v] = false
			if !c.isHub(v) {
				offsets[v+1]++
				entries++
			}
		}
		if entries > MaxEntries {
			return nil, &SizeError{Entries: entries, Limit: MaxEntries}
		}
		if states != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	for v := range c.n {
		offsets[v+1] += offsets[v]
	}
	return offsets, nil
}

// countMinAbsorptionEntries returns a lower bound on the number of entries, from two
// searches: it counts those with a path through the largest transient class.
func (c *Chain) countMinAbsorptionEntries(ctx context.Context, classes *Classes) (int64, error) {
	var representative []graph.Node
	largest := uint32(0)
	for v, id := range classes.Of {
		if class := classes.List[id]; class.Kind == Transient && class.Size > largest {
			representative, largest = []graph.Node{graph.Node(v)}, class.Size
		}
	}
	ancestors, err := c.Reaching(ctx, representative...)
	if err != nil {
		return 0, err
	}
	descendants, err := c.Reachable(ctx, representative...)
	absorption, counted := int64(0), make([]bool, len(classes.List))
	for _, v := range listMarked(descendants) {
		if classes.isRecurrent(v) && !counted[classes.Of[v]] {
			counted[classes.Of[v]] = true
			absorption++
		}
	}
	return int64(len(listMarked(ancestors))) * absorption, err
}
