package rank

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank/internal/solver"
)

// Dangling is the policy for the mass of a node with no out-edge.
type Dangling = model.Dangling

// The dangling policies.
const (
	DanglingTeleport = model.Teleport // distribute it by the teleport vector; the default
	DanglingUniform  = model.Uniform  // distribute it uniformly
	DanglingSelf     = model.Self     // keep it on the node, as a self-loop would
	DanglingCustom   = model.Custom   // distribute it by Options.DanglingTo
)

// Method names a solver. Every method proves the same bound.
type Method string

// The solvers.
const (
	Auto        Method = solver.Auto        // Gauss-Seidel with Anderson acceleration; the fastest
	Power       Method = solver.Power       // plain power iteration
	GaussSeidel Method = solver.GaussSeidel // the sweeps of Auto without acceleration
)

// Methods lists the solvers.
func Methods() []Method { return []Method{Auto, Power, GaussSeidel} }

// ParseMethod returns the solver of that name.
func ParseMethod(name string) (Method, error) {
	if !slices.Contains(Methods(), Method(name)) {
		return "", fmt.Errorf("unknown method %q: expected one of %q", name, Methods())
	}
	return Method(name), nil
}

// Options configures [PageRank]. Start from [DefaultOptions]: a Damping of 0 is
// accepted only on its result, and is otherwise an error. Each vector holds one
// non-negative weight per node, and is scaled to sum to 1.
type Options struct {
	Damping    float64   // probability of following an edge, in [0, 1); default 0.85
	Tol        float64   // largest total-variation error accepted, above 0; default 1e-9
	Teleport   []float64 // restart distribution; nil is uniform
	Dangling   Dangling  // default DanglingTeleport
	DanglingTo []float64 // distribution of the step from a dangling node, under DanglingCustom
	Start      []float64 // initial vector; nil is the teleport vector. See Result.StartIgnored
	Method     Method    // default Auto

	// Iterations, if above 0, requests exactly that many power steps, regardless of
	// Method. Missing Tol is then not an error.
	Iterations int
	// MaxIterations, if above 0, caps the iterations. The default suffices for Tol.
	MaxIterations int

	// Memory, if above 0, limits the bytes that the graph and the solve hold. Edges
	// stream from the file of a mapped graph. If that is not enough, [Auto] keeps less
	// history and takes more iterations, at worst those of [Power]; below that the
	// error is a [*graph.MemoryError]. Fewer threads are used if their buffers do not fit.
	Memory int64
	// Checkpoint, if set, is a directory in which the solve saves its state, using
	// about 5% of its time, and from which the same call resumes. A checkpoint of
	// another graph or other options is rejected with [ErrCheckpoint].
	Checkpoint string

	Threads int        // 0 means every core; the result does not depend on it
	Observe func(Step) // called after each iteration, on the caller's goroutine; may be nil

	fromDefaults      bool
	forceCheckpointAt int // set by tests
}

// DefaultOptions returns damping 0.85, tolerance 1e-9 and the fastest method.
func DefaultOptions() Options {
	return Options{Damping: 0.85, Tol: 1e-9, Method: Auto, fromDefaults: true}
}

func (o Options) model() model.Model {
	return model.Model{Damping: o.Damping, Teleport: o.Teleport, Dangling: o.Dangling, DanglingTo: o.DanglingTo}
}

// toConfig validates the scalar options. The solver validates the vectors.
func (o Options) toConfig() (solver.Config, error) {
	method, err := ParseMethod(string(cmp.Or(o.Method, Auto)))
	err = cmp.Or(err, model.CheckDampingIsSet(o.Damping, o.fromDefaults), model.CheckDamping(o.Damping), model.CheckTolerance(o.Tol))
	if err == nil && (min(o.Iterations, o.MaxIterations) < 0 || o.Memory < 0) {
		err = fmt.Errorf("options Iterations, MaxIterations and Memory must be >= 0, got %d, %d and %d", o.Iterations, o.MaxIterations, o.Memory)
	}
	config := solver.Config{
		Model: o.model(), Start: o.Start, Tolerance: o.Tol, Method: string(method), Iterations: o.Iterations, MaxIterations: o.MaxIterations,
		Memory: o.Memory, Checkpoint: o.Checkpoint, ForceCheckpointAt: o.forceCheckpointAt, Threads: o.Threads,
	}
	if o.Observe != nil {
		config.Observe = func(step solver.Step) { o.Observe(Step(step)) }
	}
	return config, err
}

// Step describes one finished iteration.
type Step struct {
	Iteration  int           // counted from 1
	TVStep     float64       // length of the step in total variation
	ErrorBound float64       // proved distance from the exact answer; +Inf if this step proved none
	Passes     float64       // edges read so far ÷ edges
	Elapsed    time.Duration // solve time so far, without the time spent in Observe

	// Scores computes a copy of the current estimate. It is valid only during
	// the call to Observe, and does not affect the solve.
	Scores func() []float64
}

// Result is a ranking with its error bound.
type Result struct {
	Scores     []float64 // by node; never negative, summing to 1
	ErrorBound float64   // ½‖Scores − exact‖₁ is at most this, rounding included
	Converged  bool      // ErrorBound is at most Options.Tol
	Iterations int
	Resumed    int     // how many of those were restored from a checkpoint
	Passes     float64 // edges read ÷ edges
	Streamed   bool    // edges were streamed from disk to stay within Options.Memory

	// StartIgnored reports that Options.Start was not applied, which affects only the
	// iteration count. With zeros in Teleport, unreachable nodes must first be removed
	// from Start; that needs the out-edges, which may not fit in Options.Memory and are
	// not available in a cluster.
	StartIgnored bool
}

var (
	// ErrNotConverged is wrapped by the error that accompanies a valid [Result] whose
	// bound is above the tolerance.
	ErrNotConverged = solver.ErrNotConverged
	// ErrCheckpoint is wrapped by the error for a checkpoint that is corrupt, or
	// belongs to another graph or other options.
	ErrCheckpoint = solver.ErrCheckpoint
)
