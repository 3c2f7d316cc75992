package chain

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/james-bowman/sparse"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// Balance reports whether π(x)P(x,y) = π(y)P(y,x) for all states x and y, under
// every stationary π, that is, whether the chain is reversible.
type Balance struct {
	Holds bool
	// If Holds is false, the transition From → To either has no reverse, or
	// closes a cycle whose probability differs between its two directions.
	From, To graph.Node
}

// Balance tests detailed balance, to a relative tolerance of [Options.Tol]. It
// uses Kolmogorov's criterion on cycles, which takes one pass over the edges and
// no stationary distribution. A chain with teleport or dangling jumps needs its
// dense matrix, and returns a [*SizeError] above about 2,000 states.
func (c *Chain) Balance(ctx context.Context) (Balance, error) {
	classes, err := c.Classes(ctx)
	if err != nil {
		return Balance{}, err
	}
	g := c.g
	if c.hasJumps() {
		p, err := c.computeTransitions(ctx, 1, 1<<22)
		if err != nil {
			return Balance{}, err
		}
		edges := c.newEdgeBatcher()
		p.DoNonZero(func(i, j int, p float64) { edges.add(graph.Node(i), graph.Node(j), p) })
		if g, err = edges.build(ctx, graph.DenseNames(c.n)); err != nil {
			return Balance{}, err
		}
		defer closeCopy(g)
	}
	b := balanceChecker{g: g, classOf: classes.Of}
	for v := range graph.Node(c.n) {
		if b.isFirstOfClass(v) && classes.List[classes.Of[v]].Kind == Recurrent {
			if result := b.checkClass(ctx, v, c.opt.Tol); !result.Holds {
				return result, b.err
			}
		}
	}
	return Balance{Holds: true}, ctx.Err()
}

// A balanceChecker computes, along a spanning tree, the weights that would put a
// closed class in detailed balance, and checks them on the non-tree edges.
type balanceChecker struct {
	g       *graph.CSR
	classOf []uint32
	rates   bool  // solve returns the weights of the continuous-time chain
	err     error // from loading the edges; once it is set, no class is in balance

	nextClass      uint32           // lowest class whose first state isFirstOfClass has not seen
	potential      []extfloat.Float // by state: π ÷ out-weight, up to a factor; 0 until reached
	reverseWeight  []float64        // by state: the weight of its edges to the current state
	states         []graph.Node
	weights        []extfloat.Float
	totalImbalance float64 // the sum over states of their edges' worst relative imbalance
}

// isFirstOfClass reports whether v is the first state of its class. Calls must go in
// the order of states, and may skip whole classes.
func (b *balanceChecker) isFirstOfClass(v graph.Node) bool {
	first := b.classOf[v] >= b.nextClass
	b.nextClass = max(b.nextClass, b.classOf[v]+1)
	return first
}

// checkClass computes the potentials of root's class, ignoring the edges that leave it.
// It stops at an imbalance above tol.
func (b *balanceChecker) checkClass(ctx context.Context, root graph.Node, tol float64) Balance {
	in, inErr := b.g.InEdges(ctx)
	out, outErr := b.g.OutEdges(ctx)
	b.err = cmp.Or(b.err, inErr, outErr)
	if b.err != nil {
		return Balance{}
	}
	if b.potential == nil {
		b.potential, b.reverseWeight = make([]extfloat.Float, b.g.Nodes()), make([]float64, b.g.Nodes())
	}
	b.potential[root], b.states, b.totalImbalance = extfloat.From(1), append(b.states[:0], root), 0
	for head := 0; head < len(b.states); head++ {
		v := b.states[head]
		inRow, outRow := in.Row(v), out.Row(v)
		for k, u := range inRow.Nodes {
			b.reverseWeight[u] += inRow.Weight(k)
		}
		maxImbalance, worstTarget, weight := 0.0, v, 0.0
		for k, u := range outRow.Nodes {
			weight += outRow.Weight(k)
			if k+1 < len(outRow.Nodes) && outRow.Nodes[k+1] == u {
				continue
			}
			if imbalance := b.checkEdge(v, u, weight); imbalance > maxImbalance {
				maxImbalance, worstTarget = imbalance, u
			}
			weight = 0
		}
		for _, u := range inRow.Nodes {
			b.reverseWeight[u] = 0
		}
		b.totalImbalance += maxImbalance
		if maxImbalance > tol {
			return Balance{From: v, To: worstTarget}
		}
	}
	return Balance{Holds: true}
}

// checkEdge returns the relative imbalance of the edge v → u. If u has no potential, it sets one.
func (b *balanceChecker) checkEdge(v, u graph.Node, weight float64) float64 {
	switch {
	case u == v || b.classOf[u] != b.classOf[v]:
		return 0
	case b.reverseWeight[u] == 0:
		return math.Inf(1)
	}
	potential := b.potential[v].Mul(extfloat.From(weight).Div(extfloat.From(b.reverseWeight[u])))
	if b.potential[u].IsZero() {
		b.potential[u], b.states = potential, append(b.states, u)
		return 0
	}
	return math.Abs(potential.Div(b.potential[u]).Float64() - 1)
}

// hasOneWayEdge reports whether one of the first 8 in-edges of v, within its class, has
// no reverse. This rejects most irreversible chains before their out-edges are built.
func (b *balanceChecker) hasOneWayEdge(in *graph.Adjacency, v graph.Node) bool {
	sources := in.Row(v).Nodes
	return slices.ContainsFunc(sources[:min(len(sources), 8)], func(u graph.Node) bool {
		return b.classOf[u] == b.classOf[v] && !slices.Contains(in.Row(u).Nodes, v)
	})
}

// solve returns the states of root's class and their stationary weights, or nil
// if the class is not in balance to within rounding. Changing a state's rates
// by a factor 1+δ changes no probability by more than 2δ of itself, which gives
// the bound. It is 0 where the imbalance is no more than elimination's rounding.
func (b *balanceChecker) solve(ctx context.Context, root graph.Node, tol float64) (states []graph.Node, weights []extfloat.Float, bound float64) {
	in, err := b.g.InEdges(ctx)
	b.err = cmp.Or(b.err, err)
	if b.err != nil || b.hasOneWayEdge(in, root) || !b.checkClass(ctx, root, 1e-12).Holds {
		return nil, nil, 0
	}
	if b.totalImbalance > min(tol, 1e-10) {
		bound = 4 * (b.totalImbalance + 8*model.Roundoff*float64(len(b.states)))
		if bound > tol {
			return nil, nil, 0
		}
	}
	b.weights = slices.Grow(b.weights[:0], len(b.states))
	for _, v := range b.states {
		factor := b.g.OutWeight(v)
		if b.rates {
			factor = 1 / b.g.WeightUnit(v)
		}
		b.weights = append(b.weights, b.potential[v].Mul(extfloat.From(factor)))
	}
	return b.states, b.weights, bound
}

// A Matrix is a result with a row for each state.
type Matrix struct {
	Values *sparse.CSR
	Quality
}

// Reverse returns the transition matrix of the chain run backwards in its steady
// state: π(y)P(y,x)/π(x) from x to y. The rows of transient states are empty.
// The error bound is relative, for every entry.
func (c *Chain) Reverse(ctx context.Context) (Matrix, error) {
	p, err := c.Transitions(ctx, 1)
	if err != nil {
		return Matrix{}, err
	}
	classes, err := c.Classes(ctx)
	if err != nil {
		return Matrix{}, err
	}
	s, err := c.solveStationary(ctx, c.opt.Tol/3, make([]extfloat.Float, c.n))
	if err != nil {
		return Matrix{}, err
	}
	// Row x of the answer is column x of P, weighted by π and scaled to sum to 1.
	columns := p.ToCSC().RawMatrix()
	offsets, entryCount := make([]int, c.n+1), 0
	var flows []extfloat.Float
	for x := range c.n {
		flows = flows[:0]
		for e := columns.Indptr[x]; e < columns.Indptr[x+1]; e++ {
			if y := columns.Ind[e]; classes.isRecurrent(graph.Node(y)) && !s.extended[y].IsZero() {
				columns.Ind[entryCount+len(flows)] = y
				flows = append(flows, s.extended[y].Mul(extfloat.From(columns.Data[e])))
			}
		}
		total := extfloat.Sum(flows)
		for _, flow := range flows {
			columns.Data[entryCount] = flow.Div(total).Float64()
			entryCount++
		}
		offsets[x+1] = entryCount
	}
	m := Matrix{sparse.NewCSR(c.n, c.n, offsets, columns.Ind[:entryCount], columns.Data[:entryCount]), s.Quality}
	m.ErrorBound = 2 * computeRelativeError(1, s.maxRelativeError)
	return m, c.checkTolerance(&m.Quality)
}
