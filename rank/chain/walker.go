package chain

import (
	"context"
	"iter"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/internal/solver"
)

// A walker propagates a distribution. While the support is small it reads only the
// out-edges of the support; after that a step is a full matrix-vector product.
type walker struct {
	c           *Chain
	x, next     []float64 // next is all zero while the walk is sparse
	dense       bool
	support     []graph.Node // while sparse: a superset of the nonzero states, without duplicates
	nextSupport []graph.Node
	stepper     *solver.Stepper
	work        Quality
}

// newWalker starts at the distribution x, and takes ownership of it.
func (c *Chain) newWalker(x []float64) *walker {
	return &walker{c: c, x: x, next: make([]float64, c.n), support: listSupport(x), work: Quality{Accuracy: Direct}}
}

// restart puts all the mass on v.
func (w *walker) restart(v graph.Node) {
	if w.dense {
		clear(w.x)
		clear(w.next)
	}
	for _, u := range w.support {
		w.x[u] = 0
	}
	w.x[v], w.support, w.dense = 1, append(w.support[:0], v), false
}

// nonzeros yields the states with positive probability.
func (w *walker) nonzeros() iter.Seq2[graph.Node, float64] {
	return func(yield func(graph.Node, float64) bool) {
		for v := 0; w.dense && v < len(w.x); v++ {
			if w.x[v] > 0 && !yield(graph.Node(v), w.x[v]) {
				return
			}
		}
		for _, v := range w.support {
			if w.x[v] > 0 && !yield(v, w.x[v]) {
				return
			}
		}
	}
}

func (w *walker) step(ctx context.Context) error {
	w.work.Iterations++
	if w.c.opt.Observe != nil {
		defer w.c.opt.Observe()
	}
	if edgeCount, ok := w.countSparseEdges(); ok {
		w.work.Passes += float64(edgeCount) / float64(max(w.c.g.Edges(), 1))
		return w.stepSparse(ctx)
	}
	w.dense, w.support = true, w.support[:0]
	w.x, w.next = w.next, w.x
	return w.multiply(ctx, w.x, w.next)
}

// countSparseEdges returns the number of edges that a sparse step would read. It
// returns false if the step has a jump, or reads more than about 1/8 of the edges.
func (w *walker) countSparseEdges() (edgeCount int64, ok bool) {
	g := w.c.g
	for _, v := range w.support {
		edgeCount += int64(g.OutDegree(v))
		if g.OutDegree(v) == 0 && !w.c.model.HasDanglingSelfLoops() {
			return 0, false
		}
	}
	return edgeCount, !w.dense && w.c.model.Damping == 1 && edgeCount <= 1024+g.Edges()/8
}

func (w *walker) stepSparse(ctx context.Context) error {
	g, reached := w.c.g, w.nextSupport[:0]
	out, err := g.OutEdges(ctx)
	if err != nil {
		return err
	}
	addMass := func(u graph.Node, mass float64) {
		if w.next[u] == 0 && mass > 0 {
			reached = append(reached, u)
		}
		w.next[u] += mass
	}
	for _, v := range w.support {
		row, total := out.Row(v), g.OutWeight(v)
		if total == 0 {
			addMass(v, w.x[v])
		}
		for k, u := range row.Nodes {
			addMass(u, w.x[v]*(row.Weight(k)/total))
		}
		w.x[v] = 0
	}
	w.x, w.next, w.support, w.nextSupport = w.next, w.x, reached, w.support
	return ctx.Err()
}

// multiply sets dst to xP, for any real x, and overwrites x.
func (w *walker) multiply(ctx context.Context, dst, x []float64) error {
	if w.stepper == nil {
		w.stepper = solver.NewStepper(w.c.g, w.c.model, w.c.opt.Threads)
	}
	w.work.Passes++
	return w.stepper.Step(ctx, dst, x)
}

// advance takes the given number of steps. If the distribution repeats exactly, it
// skips the remaining full cycles (Brent's cycle detection).
func (w *walker) advance(ctx context.Context, steps int) error {
	var states []graph.Node
	var masses []float64
	for done, savedStep := 0, 0; done < steps; {
		if err := w.step(ctx); err != nil {
			return err
		}
		done++
		if savedStep > 0 && w.equals(states, masses) {
			steps, savedStep = done+(steps-done)%(done-savedStep), 0
		} else if done >= 64 && done&(done-1) == 0 {
			states, masses, savedStep = states[:0], masses[:0], done
			for v, p := range w.nonzeros() {
				states, masses = append(states, v), append(masses, p)
			}
		}
	}
	return nil
}

// equals reports whether masses would yield exactly these.
func (w *walker) equals(states []graph.Node, masses []float64) bool {
	i := 0
	for v, p := range w.nonzeros() {
		if i == len(states) || v != states[i] || p != masses[i] {
			return false
		}
		i++
	}
	return i == len(states)
}
