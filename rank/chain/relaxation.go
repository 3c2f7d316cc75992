package chain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
	"github.com/surferrank/surfer/rank/chain/internal/krylov"
)

// Relaxation describes the asymptotic rate of convergence to the stationary distribution.
type Relaxation struct {
	Modulus float64 // the second largest modulus of an eigenvalue
	Time    float64 // 1/(1 − Modulus)
	Quality
}

// Relaxation computes the second eigenvalue modulus.
//
// The eigenvalues of P are those of its diagonal blocks, one per class, and damping
// multiplies all but the first by the damping factor. The modulus is therefore the
// maximum over the classes of the undamped chain. Solving P as a whole would return
// a pseudoeigenvalue, since transitions between classes make P far from normal.
//
// The result is [Direct] if the undamped chain has several closed classes, a periodic
// one, or only single-state classes. Otherwise it is [Estimated] by inverse iteration, for a
// reversible class that is cheap to eliminate, or by Arnoldi iteration, in about 35
// vectors of memory. If that does not converge, the estimate comes with an
// error that wraps [rank.ErrNotConverged].
func (c *Chain) Relaxation(ctx context.Context) (Relaxation, error) {
	if err := c.checkDiscreteTime(); err != nil {
		return Relaxation{}, err
	}
	r, undamped := Relaxation{Quality: Quality{Accuracy: Direct}}, c
	if c.model.Damping < 1 {
		undamped = &Chain{g: c.g, n: c.n, opt: c.opt, model: c.model}
		undamped.model.Damping = 1
		defer closeCopy(undamped)
	}
	if c.model.Damping > 0 {
		if err := undamped.maximizeOverClasses(ctx, &r); err != nil {
			return Relaxation{}, err
		}
	}
	r.Modulus *= c.model.Damping
	r.Time = 1 / (1 - r.Modulus)
	if r.Accuracy == Unproved {
		return r, fmt.Errorf("%w: Arnoldi iteration did not converge after %d products; the relaxation time may be far above %.3g", rank.ErrNotConverged, r.Iterations, r.Time)
	}
	return r, nil
}

// A classGroup is a set of classes that share one Arnoldi iteration.
type classGroup struct{ closed, reversible, symmetrize bool }

// maximizeOverClasses sets r.Modulus and r.Quality for an undamped chain.
func (c *Chain) maximizeOverClasses(ctx context.Context, r *Relaxation) error {
	classes, err := c.Classes(ctx)
	if err != nil {
		return err
	}
	if closed := classes.Closed(); len(closed) > 1 || classes.List[closed[0]].Period > 1 {
		r.Modulus = 1
		return nil
	}
	balance := balanceChecker{g: c.g, classOf: classes.Of}
	groupOf, members := make([]classGroup, len(classes.List)), map[classGroup][]graph.Node{}
	var groups []classGroup // in order of first appearance
	for v := range graph.Node(c.n) {
		id := classes.Of[v]
		switch class := classes.List[id]; {
		case class.Size > 1:
			if balance.isFirstOfClass(v) {
				_, weights, _ := balance.solve(ctx, v, 1)
				groupOf[id] = classGroup{class.Kind != Transient, weights != nil, isIllScaled(weights)}
			}
			if members[groupOf[id]] == nil {
				groups = append(groups, groupOf[id])
			}
			members[groupOf[id]] = append(members[groupOf[id]], v)
		case class.Kind == Transient && class.Period > 0:
			out, err := c.g.OutEdges(ctx)
			if err != nil {
				return err
			}
			r.Modulus = max(r.Modulus, c.getTransitionProbability(out, v, v))
		}
	}
	err = balance.err
	for _, group := range groups {
		if err == nil {
			err = c.estimateGroupModulus(ctx, classes, members[group], group, r)
		}
	}
	return err
}

// isIllScaled reports whether the detailed-balance weights of a reversible class span
// so wide a range that rounding errors would move its eigenvalues.
func isIllScaled(weights []extfloat.Float) bool {
	return slices.ContainsFunc(weights, func(w extfloat.Float) bool {
		return math.Abs(math.Log10(w.Div(weights[0]).Float64())) > 4
	})
}

// estimateGroupModulus raises r.Modulus to the largest modulus, other than that of the
// eigenvalue 1, in the diagonal blocks of states.
func (c *Chain) estimateGroupModulus(ctx context.Context, classes *Classes, states []graph.Node, group classGroup, r *Relaxation) (err error) {
	blocks := c
	if len(states) < c.n {
		if blocks, err = c.extractDiagonalBlocks(ctx, classes, states); err != nil {
			return err
		}
		defer closeCopy(blocks)
	}
	if group.reversible && !group.symmetrize && blocks.n > maxDenseStates {
		if modulus, ok, err := blocks.estimateModulusByInversion(ctx); ok || err != nil {
			r.recordEstimate(modulus, true)
			return err
		}
	}
	w := &walker{c: blocks}
	multiply := func(dst, x []float64) error { return w.multiply(ctx, dst, x) }
	deflate := func(x []float64) { floats.AddConst(-floats.Sum(x)/float64(len(x)), x) }
	if group.symmetrize {
		if multiply, deflate, err = blocks.newSymmetricOperator(ctx); err != nil {
			return err
		}
	}
	modulus, converged, err := krylov.EstimateSecondModulus(blocks.n, deflate, func(dst, x []float64) error {
		r.Iterations++
		r.Passes += float64(blocks.g.Edges()) / float64(max(c.g.Edges(), 1))
		if c.opt.Observe != nil {
			c.opt.Observe()
		}
		return multiply(dst, x)
	})
	r.recordEstimate(modulus, converged)
	return err
}

func (r *Relaxation) recordEstimate(modulus float64, converged bool) {
	r.Modulus, r.ErrorBound = max(r.Modulus, modulus), math.Inf(1)
	if !converged {
		r.Accuracy = Unproved
	} else if r.Accuracy == Direct {
		r.Accuracy = Estimated
	}
}

// extractDiagonalBlocks returns the chain on states, a union of classes, in which every
// transition between classes leads to one added absorbing state instead.
func (c *Chain) extractDiagonalBlocks(ctx context.Context, classes *Classes, states []graph.Node) (*Chain, error) {
	out, err := c.g.OutEdges(ctx)
	if err != nil {
		return nil, err
	}
	index, sink := make([]graph.Node, c.n), graph.Node(len(states))
	for i, v := range states {
		index[v] = graph.Node(i)
	}
	getTarget := func(from, to graph.Node) graph.Node {
		if classes.Of[from] != classes.Of[to] {
			return sink
		}
		return index[to]
	}
	blocks, edges := &Chain{n: len(states), opt: c.opt, model: model.Model{Damping: 1, Dangling: model.Self}}, c.newEdgeBatcher()
	if !classes.isRecurrent(states[0]) {
		blocks.n++
		edges.add(sink, sink, 1)
	}
	for _, v := range states {
		row := out.Row(v)
		for k, u := range row.Nodes {
			edges.add(index[v], getTarget(v, u), row.Weight(k))
		}
		// Dangling states that lie on a cycle share their successors, and so their class.
		if len(row.Nodes) == 0 && blocks.model.DanglingTo == nil {
			jump := make([]float64, len(states)+1)
			for u := range graph.Node(c.n) {
				jump[getTarget(v, u)] += model.GetProbability(c.model.DanglingDistribution(), u, c.n)
			}
			blocks.model.Dangling, blocks.model.DanglingTo = model.Custom, jump[:blocks.n]
		}
	}
	blocks.g, err = edges.build(ctx, graph.DenseNames(blocks.n))
	blocks.copies = []*graph.CSR{blocks.g}
	return blocks, err
}

// newSymmetricOperator returns the product with S(i,j) = √(P(i,j)·P(j,i)), which has the
// eigenvalues of P if every class is reversible, and the projection that removes its
// leading eigenvector √π. The eigenvalues of a symmetric matrix are well conditioned.
func (c *Chain) newSymmetricOperator(ctx context.Context) (multiply func(dst, x []float64) error, deflate func(x []float64), err error) {
	stationary, stationaryErr := c.solveStationary(ctx, c.opt.Tol, nil)
	symmetric, transitionsErr := c.Transitions(ctx, 1)
	out, edgesErr := c.g.OutEdges(ctx)
	if err := cmp.Or(stationaryErr, transitionsErr, edgesErr); err != nil {
		return nil, nil, err
	}
	raw, leading := symmetric.RawMatrix(), stationary.Probability
	for i, p := range leading {
		leading[i] = math.Sqrt(p)
		for e := raw.Indptr[i]; e < raw.Indptr[i+1]; e++ {
			raw.Data[e] = math.Sqrt(raw.Data[e]) * math.Sqrt(c.getTransitionProbability(out, graph.Node(raw.Ind[e]), graph.Node(i)))
		}
	}
	multiply = func(dst, x []float64) error {
		clear(dst)
		symmetric.MulVecTo(dst, false, x)
		return ctx.Err()
	}
	return multiply, func(x []float64) { floats.AddScaled(x, -floats.Dot(x, leading), leading) }, nil
}
