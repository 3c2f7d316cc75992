// Package bench studies how PageRank depends on its damping α. [Study.Costs]
// measures what each damping costs, [Study.Movement] how the scores change, and a
// [Report] draws both.
package bench

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/compare"
)

// A Study is a graph and the dampings at which to rank it.
type Study struct {
	Graph    *graph.CSR
	Dampings []float64 // each in [0, 1)
	// Options holds what every solve shares. Start from [rank.DefaultOptions];
	// its Damping, Method, Observe, Start, Checkpoint and Iterations are not used.
	Options rank.Options
	// Progress receives the approximate completed fraction of a call. It may be nil.
	Progress func(done float64)
}

func (s Study) reportProgress(done, total int) {
	if s.Progress != nil {
		s.Progress(float64(done) / float64(total))
	}
}

// newOptions returns the options for one solve.
func (s Study) newOptions(damping float64, method rank.Method) rank.Options {
	opt := s.Options
	opt.Damping, opt.Method, opt.Observe = damping, method, nil
	opt.Start, opt.Checkpoint, opt.Iterations = nil, "", 0 // every solve starts cold and runs to the tolerance
	return opt
}

func (s Study) validate() error {
	if len(s.Dampings) == 0 {
		return errors.New("no dampings to study")
	}
	if s.Graph == nil || s.Graph.Nodes() == 0 {
		return errors.New("the graph has no nodes")
	}
	for _, damping := range s.Dampings {
		if err := model.CheckDamping(damping); err != nil {
			return err
		}
	}
	return nil
}

// Cost is the work, time and error bound of one solve.
type Cost struct {
	Damping    float64
	Iterations int
	Passes     float64 // edges read ÷ edges
	Seconds    float64
	ErrorBound float64
	Converged  bool
}

func newCost(damping float64, r rank.Result, elapsed time.Duration) Cost {
	return Cost{damping, r.Iterations, r.Passes, elapsed.Seconds(), r.ErrorBound, r.Converged}
}

// A Run is one solve from a cold start, with the theoretical prediction.
type Run struct {
	Cost
	Method rank.Method

	// Predicted is the first n at which αⁿ is within the tolerance. After n power
	// steps the error is at most αⁿ, whatever the graph.
	Predicted int64
	// Rate is the factor by which the step shrank in each iteration of the second
	// half of the run, or NaN if the run was too short. For power it is at most α.
	Rate float64

	Trace []Point // every iteration, if requested
	// ReferenceBound is the proved error of the scores that each [Point.TrueError] is
	// measured from, which bounds the error of that measurement.
	ReferenceBound float64
}

// A Point is one iteration of a [Run].
type Point struct {
	Iteration  int
	Passes     float64 // so far
	Seconds    float64 // so far
	TVStep     float64 // total variation moved
	ErrorBound float64 // +Inf if this iteration proved none
	TrueError  float64 // total variation from the reference scores
	Envelope   float64 // α to the power of Iteration
}

// Costs solves each damping by each method in turn, sharing nothing between
// runs, and yields each run as it finishes. A run that misses the tolerance is
// yielded like any other; an error ends the sequence.
//
// With trace set it first solves each damping a thousand times more tightly, or as
// tightly as rounding allows, and measures every iteration against that. Neither
// counts in a run's seconds.
func (s Study) Costs(ctx context.Context, methods []rank.Method, trace bool) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		err := s.validate()
		for _, method := range methods {
			if err == nil {
				_, err = rank.ParseMethod(string(method))
			}
		}
		for i := 0; err == nil && i < len(s.Dampings); i++ {
			var reference rank.Result
			s.reportProgress(i, len(s.Dampings))
			if trace {
				reference, err = s.solveReference(ctx, s.Dampings[i])
			}
			for j := 0; err == nil && j < len(methods); j++ {
				var run Run
				s.reportProgress(i*len(methods)+j, len(s.Dampings)*len(methods))
				if run, err = s.measureRun(ctx, s.Dampings[i], methods[j], reference); err == nil && !yield(run, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Run{}, err)
		}
	}
}

func (s Study) solveReference(ctx context.Context, damping float64) (rank.Result, error) {
	opt := s.newOptions(damping, rank.Auto)
	opt.Iterations, opt.MaxIterations = 0, 0
	opt.Tol = min(opt.Tol, max(opt.Tol/1000, model.Model{Damping: damping}.Bound(1e-13)))
	return solve(ctx, s.Graph, opt)
}

// solve is [rank.PageRank], except that a missed tolerance is not an error.
func solve(ctx context.Context, g *graph.CSR, opt rank.Options) (rank.Result, error) {
	r, err := rank.PageRank(ctx, g, opt)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return r, fmt.Errorf("damping %v, method %s: %w", opt.Damping, opt.Method, err)
	}
	return r, nil
}

// measureRun times one cold solve, traced if there are reference scores.
func (s Study) measureRun(ctx context.Context, damping float64, method rank.Method, reference rank.Result) (Run, error) {
	run := Run{Method: method, Predicted: PredictIterations(damping, s.Options.Tol), ReferenceBound: reference.ErrorBound}
	var steps []float64
	var observerTime time.Duration
	opt := s.newOptions(damping, method)
	opt.Observe = func(step rank.Step) {
		start := time.Now()
		steps = append(steps, step.TVStep)
		if reference.Scores != nil {
			run.Trace = append(run.Trace, Point{
				step.Iteration, step.Passes, step.Elapsed.Seconds(), step.TVStep, step.ErrorBound,
				compare.TotalVariation(step.Scores(), reference.Scores), math.Pow(damping, float64(step.Iteration)),
			})
		}
		observerTime += time.Since(start)
	}
	start := time.Now()
	result, err := solve(ctx, s.Graph, opt)
	run.Cost, run.Rate = newCost(damping, result, time.Since(start)-observerTime), estimateRate(steps)
	// One timing of a short solve is mostly noise, so report the median of several.
	opt.Observe = nil
	timings := []float64{run.Seconds}
	for total := run.Seconds; err == nil && total < repeatSeconds && len(timings) < maxRepeats; total += timings[len(timings)-1] {
		start = time.Now()
		_, err = solve(ctx, s.Graph, opt)
		timings = append(timings, time.Since(start).Seconds())
	}
	slices.Sort(timings)
	run.Seconds = timings[(len(timings)-1)/2]
	return run, err
}

// A solve is repeated until it has taken repeatSeconds in total, at most maxRepeats times.
const (
	repeatSeconds = 0.1
	maxRepeats    = 15
)

// PredictIterations returns the fewest power steps n, at least 1, for which αⁿ is at most tol.
func PredictIterations(damping, tol float64) int64 {
	return int64(max(1, math.Ceil(math.Log(tol)/math.Log(damping)-1e-9)))
}

// estimateRate returns the geometric mean ratio of successive steps over their second half.
func estimateRate(steps []float64) float64 {
	last := len(steps) - 1
	if last < 1 {
		return math.NaN()
	}
	return math.Pow(steps[last]/steps[last/2], 1/float64(last-last/2))
}
