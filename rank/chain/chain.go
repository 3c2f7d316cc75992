// Package chain analyzes the random walk on a graph as a finite Markov chain:
// communicating classes, hitting and absorption, and stationary distributions.
//
// States are the graph's nodes, and a step follows an out-edge in proportion to
// its weight. Storage is sparse. Linear systems are solved by Grassmann-Taksar-Heyman
// (GTH) elimination where the fill-in is within budget, and otherwise by iteration
// with a proved error bound. The [Quality] of a result reports which.
//
// A start argument is an initial distribution: one non-negative weight per state,
// normalized to sum to 1. Nil is uniform, and [Chain.At] builds one from states.
package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

// Method selects the linear solver.
type Method string

// The methods.
const (
	Auto      Method = "auto"      // chosen for each strong component
	Eliminate Method = "eliminate" // GTH only; fill-in above the budget is an error
	Iterate   Method = "iterate"   // iteration only; uses the least memory
)

// Options configures [New]. Start from [DefaultOptions].
type Options struct {
	// Normalize scales each state's weights to sum to 1. Without it, the weights
	// must all be integers, or sum to 1 within 1e-9 for each state.
	Normalize bool

	// Rates makes the weights the transition rates of a continuous-time chain. Self-loops
	// are ignored, and every result in steps or visits is in units of time instead.
	// It requires the default Damping and Dangling. See [ErrContinuousTime].
	Rates bool

	// Damping is the probability that a step follows an edge, in [0, 1]; default 1.
	// Below 1 this is the PageRank chain of [rank.Options], which is never
	// formed, and Normalize is implied.
	Damping  float64
	Teleport []float64 // target distribution of the other steps; nil is uniform
	// Dangling is the policy for a state with no out-edge. The default,
	// [rank.DanglingSelf], makes it absorbing; PageRank's is [rank.DanglingTeleport].
	Dangling   rank.Dangling
	DanglingTo []float64 // under [rank.DanglingCustom]

	// Tol is the largest error accepted from iteration, above 0; default 1e-6.
	// It is total variation for distributions, absolute for probabilities and
	// relative for times.
	Tol     float64
	Method  Method // default Auto
	Threads int    // 0 means every core; results do not depend on it
	// Memory, if above 0, is the memory limit of the process in bytes. An elimination that
	// would not fit gives way to iteration, and a linear solve whose vectors would not fit
	// returns a [*graph.MemoryError]. The edges follow [graph.BuildOptions.Memory]. So does
	// the copy of them that jumps, or rates with self-loops, require: see [Chain.Close].
	Memory        int64
	ReclaimMemory func() // see [graph.BuildOptions.ReclaimMemory]
	Observe       func() // called after each step or iteration, on the caller's goroutine; may be nil

	fromDefaults bool
}

// DefaultOptions returns the undamped walk, with absorbing dangling states and tolerance 1e-6.
func DefaultOptions() Options {
	return Options{Damping: 1, Dangling: rank.DanglingSelf, Tol: 1e-6, Method: Auto, fromDefaults: true}
}

// A Chain is a Markov chain on the nodes of a graph. It is immutable, and safe
// for concurrent use.
type Chain struct {
	g     *graph.CSR
	n     int
	opt   Options
	model model.Model

	copies      []*graph.CSR // built from the graph, by New or under the lock of hubGraph
	hubGraph    lazy[*graph.CSR]
	classes     lazy[*Classes]
	tridiagonal lazy[*tridiagonal]
}

// New returns the chain on g. Weights that are neither counts nor probabilities
// give a [*RowSumError], unless opt.Normalize is set.
func New(g *graph.CSR, opt Options) (*Chain, error) {
	if err := cmp.Or(g.Err(), model.CheckDampingIsSet(opt.Damping, opt.fromDefaults), model.CheckTolerance(opt.Tol)); err != nil {
		return nil, err
	}
	switch {
	case g.Nodes() == 0:
		return nil, errors.New("a chain requires at least one state")
	case !(opt.Damping >= 0 && opt.Damping <= 1):
		return nil, fmt.Errorf("damping must be in [0, 1], got %v", opt.Damping)
	case opt.Method != Auto && opt.Method != Eliminate && opt.Method != Iterate:
		return nil, fmt.Errorf("unknown method %q: expected %s, %s or %s", opt.Method, Auto, Eliminate, Iterate)
	}
	params, err := model.Model{Damping: opt.Damping, Teleport: opt.Teleport, Dangling: opt.Dangling, DanglingTo: opt.DanglingTo}.NormalizeVectors(g.Nodes())
	if err != nil {
		return nil, err
	}
	c := &Chain{g: g, n: g.Nodes(), opt: opt, model: params}
	if opt.Rates {
		if opt.Damping != 1 || opt.Dangling != rank.DanglingSelf {
			return nil, fmt.Errorf("rates require damping 1 and dangling policy self, got %v and %v", opt.Damping, opt.Dangling)
		}
		if err := c.removeSelfLoops(context.Background()); err != nil {
			return nil, err
		}
	} else if opt.Damping == 1 && !opt.Normalize {
		if err := checkRowSums(g, opt.Threads); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Close releases the temporary files that a chain may create under [Options.Memory]. It
// does not close the graph. The chain must not be used during or after the call.
func (c *Chain) Close() (err error) {
	for _, g := range c.copies {
		err = errors.Join(err, g.Close())
	}
	c.copies = nil
	return err
}

// A RowSumError names a state whose probabilities do not sum to 1.
type RowSumError struct {
	State string
	Sum   float64
	// ColumnStochastic reports that the weights into every state sum to 1, so that
	// the transposed graph is a chain.
	ColumnStochastic bool
}

func (e *RowSumError) Error() string {
	return fmt.Sprintf("the probabilities out of state %q sum to %.12g, not 1", e.State, e.Sum)
}

func sumsToOne(sum float64) bool { return math.Abs(sum-1) <= 1e-9 }

// checkRowSums returns a [*RowSumError] unless the weights of g are all integers, or
// sum to 1 for each state that has an out-edge.
func checkRowSums(g *graph.CSR, threads int) error {
	for v := graph.Node(0); g.Weighted() && int(v) < g.Nodes(); v++ {
		rowSum := g.OutWeight(v) * g.WeightUnit(v)
		if rowSum == 0 || sumsToOne(rowSum) {
			continue
		}
		// A weight in a unit below 1 is a fraction, whatever its stored value.
		if packed := matrix.Of(g); len(packed.Columns().ScaledUp) == 0 {
			if allIntegers, err := packed.HasIntegerValues(context.Background(), threads); allIntegers || err != nil {
				return cmp.Or(err, g.Err())
			}
		}
		allIntegers, columnStochastic := true, true
		for _, row := range g.InRows() {
			var columnSum vec.Sum
			for k, source := range row.Nodes {
				weight := row.Weight(k) * g.WeightUnit(source)
				allIntegers = allIntegers && weight == math.Trunc(weight)
				columnSum.Add(weight)
			}
			columnStochastic = columnStochastic && (len(row.Nodes) == 0 || sumsToOne(columnSum.Value()))
		}
		if allIntegers {
			return g.Err()
		}
		return &RowSumError{g.Names().Name(v), rowSum, columnStochastic}
	}
	return nil
}

// At returns the initial distribution that is uniform on the given states. If
// states is empty or one is out of range, it returns zeros, which every method rejects.
func (c *Chain) At(states ...graph.Node) []float64 {
	start := make([]float64, c.n)
	if c.checkStates(states) == nil {
		for _, v := range states {
			start[v] = 1
		}
	}
	return start
}

func (c *Chain) checkStates(states []graph.Node) error {
	for _, v := range states {
		if int(v) >= c.n {
			return fmt.Errorf("state %d is out of range for a chain of %d states", v, c.n)
		}
	}
	return nil
}

// normalizeStart returns a copy of a start that sums to 1.
func (c *Chain) normalizeStart(start []float64) ([]float64, error) {
	if start == nil {
		start = slices.Repeat([]float64{1}, c.n)
	}
	return model.NormalizeDistribution("start", start, c.n)
}

// prepareStart returns the normalized start and the classes.
func (c *Chain) prepareStart(ctx context.Context, start []float64) ([]float64, *Classes, error) {
	x, err := c.normalizeStart(start)
	if err != nil {
		return nil, nil, err
	}
	classes, err := c.Classes(ctx)
	return x, classes, err
}

// newSolverOptions returns the options for a linear solve with tolerance tol.
func (c *Chain) newSolverOptions(tol float64) transient.Options {
	return transient.Options{
		Tol: tol, Memory: c.opt.Memory, Rates: c.opt.Rates, Threads: c.opt.Threads, Observe: c.opt.Observe,
		NoElimination: c.opt.Method == Iterate, NoIteration: c.opt.Method == Eliminate,
	}
}

// lazy caches the value of the first successful call to get.
type lazy[T comparable] struct {
	mu    sync.Mutex
	value T
}

func (l *lazy[T]) get(ctx context.Context, build func(context.Context) (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var zero T
	if l.value == zero {
		value, err := build(ctx)
		if err != nil {
			return zero, err
		}
		l.value = value
	}
	return l.value, nil
}
