package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/james-bowman/sparse"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
)

// getTransitionProbability returns P(from, to).
func (c *Chain) getTransitionProbability(out *graph.Adjacency, from, to graph.Node) float64 {
	var p float64
	switch row := out.Row(from); {
	case len(row.Nodes) > 0:
		k, _ := slices.BinarySearch(row.Nodes, to)
		for ; k < len(row.Nodes) && row.Nodes[k] == to; k++ {
			p += row.Weight(k)
		}
		p /= c.g.OutWeight(from)
	case !c.model.HasDanglingSelfLoops():
		p = model.GetProbability(c.model.DanglingDistribution(), to, c.n)
	case from == to:
		p = 1
	}
	return c.model.Damping*p + (1-c.model.Damping)*model.GetProbability(c.model.Teleport, to, c.n)
}

// Path returns the probability that the chain goes through exactly the given
// states, from step 0 on. It also returns the natural logarithm, which does not
// underflow on a long path.
func (c *Chain) Path(start []float64, states ...graph.Node) (probability, log float64, err error) {
	x, err := c.normalizeStart(start)
	out, edgesErr := c.g.OutEdges(context.Background())
	if err := cmp.Or(err, c.checkDiscreteTime(), c.checkStates(states), edgesErr); err != nil {
		return 0, 0, err
	}
	probability = 1
	var logs vec.Sum
	for i, v := range states {
		p := x[v]
		if i > 0 {
			p = c.getTransitionProbability(out, states[i-1], v)
		}
		if p == 0 {
			return 0, math.Inf(-1), nil
		}
		probability *= p
		logs.Add(math.Log(p))
	}
	if probability < 0x1p-1022 { // rounding can keep a subnormal product from reaching 0
		probability = math.Exp(logs.Value())
	}
	return probability, logs.Value(), nil
}

func checkStepCount(steps int) error {
	if steps < 0 {
		return fmt.Errorf("steps must be >= 0, got %d", steps)
	}
	return nil
}

// startWalk validates start and steps, and returns a walker at start.
func (c *Chain) startWalk(start []float64, steps int) (*walker, error) {
	x, err := c.normalizeStart(start)
	if err = errors.Join(err, c.checkDiscreteTime(), checkStepCount(steps)); err != nil {
		return nil, err
	}
	return c.newWalker(x), nil
}

// Step returns the distribution after the given number of steps. Each step
// reads at most every edge once.
func (c *Chain) Step(ctx context.Context, start []float64, steps int) (Vector, error) {
	w, err := c.startWalk(start, steps)
	if err == nil {
		err = w.advance(ctx, steps)
	}
	if err != nil {
		return Vector{}, err
	}
	return Vector{w.x, w.work}, nil
}

// VisitsWithin returns the expected number of visits to each state at steps 0
// to steps, both included.
func (c *Chain) VisitsWithin(ctx context.Context, start []float64, steps int) (Vector, error) {
	w, err := c.startWalk(start, steps)
	if err != nil {
		return Vector{}, err
	}
	sums := make([]vec.Sum, c.n)
	for step := 0; ; step++ {
		for v, p := range w.nonzeros() {
			sums[v].Add(p)
		}
		if step == steps {
			break
		}
		if err := w.step(ctx); err != nil {
			return Vector{}, err
		}
	}
	for v, sum := range sums {
		w.x[v] = sum.Value()
	}
	return Vector{w.x, w.work}, nil
}

// Transitions returns the matrix of transition probabilities over the given
// number of steps. More than [MaxEntries] entries is a [*SizeError].
func (c *Chain) Transitions(ctx context.Context, steps int) (*sparse.CSR, error) {
	return c.computeTransitions(ctx, steps, MaxEntries)
}

func (c *Chain) computeTransitions(ctx context.Context, steps int, limit int64) (*sparse.CSR, error) {
	if err := cmp.Or(c.checkDiscreteTime(), checkStepCount(steps)); err != nil {
		return nil, err
	}
	w := c.newWalker(make([]float64, c.n))
	if err := w.checkEstimatedSize(ctx, steps, limit); err != nil {
		return nil, err
	}
	offsets, cols, values := make([]int, c.n+1), []int{}, []float64{}
	for v := range graph.Node(c.n) {
		w.restart(v)
		if err := w.advance(ctx, steps); err != nil {
			return nil, err
		}
		slices.Sort(w.support)
		for u, p := range w.nonzeros() {
			cols, values = append(cols, int(u)), append(values, p)
		}
		offsets[v+1] = len(cols)
		if int64(len(cols)) > limit {
			return nil, &SizeError{Entries: int64(len(cols)), Limit: limit}
		}
	}
	return sparse.NewCSR(c.n, c.n, offsets, cols, values), nil
}

// checkEstimatedSize samples 16 rows before the matrix is allocated. It returns a
// [*SizeError] if, by that sample, a quarter of the rows alone would exceed limit.
func (w *walker) checkEstimatedSize(ctx context.Context, steps int, limit int64) error {
	n := int64(w.c.n)
	if n <= 4*limit/n {
		return nil
	}
	var widths [16]int64
	total, random := int64(0), rand.New(rand.NewPCG(1, 1))
	for i := range widths {
		w.restart(graph.Node(random.Int64N(n)))
		if err := w.advance(ctx, steps); err != nil {
			return err
		}
		for range w.nonzeros() {
			widths[i]++
		}
		total += widths[i]
	}
	slices.Sort(widths[:])
	if widths[len(widths)*3/4] > 4*limit/n {
		return &SizeError{Entries: total / int64(len(widths)) * n, Limit: limit, Sampled: true}
	}
	return nil
}

// A Series is a result with one number for each step, from step 0.
type Series struct {
	Values []float64
	Quality
}

// Passage returns the first-passage distribution: for each step up to steps, the
// probability of first entering to at that step without having entered avoid.
// Arrivals count from step 1, so a start inside to gives the first return.
func (c *Chain) Passage(ctx context.Context, start []float64, to, avoid []graph.Node, steps int) (Series, error) {
	to, err := c.checkTargetSets(to, avoid)
	if err != nil {
		return Series{}, err
	}
	w, err := c.startWalk(start, steps)
	if err != nil {
		return Series{}, err
	}
	if steps > MaxEntries {
		return Series{}, &SizeError{Entries: int64(steps), Limit: MaxEntries}
	}
	firstPassage := make([]float64, steps+1)
	for step := 1; step <= steps; step++ {
		if err := w.step(ctx); err != nil {
			return Series{}, err
		}
		var arrived vec.Sum
		for _, v := range to {
			arrived.Add(w.x[v])
			w.x[v] = 0
		}
		for _, v := range avoid {
			w.x[v] = 0
		}
		firstPassage[step] = arrived.Value()
	}
	return Series{firstPassage, w.work}, nil
}
