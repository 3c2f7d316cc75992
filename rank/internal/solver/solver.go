// Package solver implements the PageRank solvers: power iteration, block
// Gauss-Seidel and Anderson acceleration, with their memory plan and checkpoints.
package solver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// The values of [Config.Method].
const (
	Auto        = "auto"
	Power       = "power"
	GaussSeidel = "gauss-seidel"
)

// ErrNotConverged is rank.ErrNotConverged.
var ErrNotConverged = errors.New("tolerance not reached")

// Config is rank.Options with its scalars validated. Its vectors are not normalized.
type Config struct {
	Index int // identifies the ranking in the errors of [SolveMany]

	model.Model
	Start                     []float64
	Tolerance                 float64
	Method                    string
	Iterations, MaxIterations int
	Memory                    int64
	Checkpoint                string
	ForceCheckpointAt         int // an iteration to save even if no save is due
	Threads                   int
	Observe                   func(Step)
}

// Step has the fields of rank.Step.
type Step struct {
	Iteration                  int
	TVStep, ErrorBound, Passes float64
	Elapsed                    time.Duration
	Scores                     func() []float64
}

// Result has the fields of rank.Result.
type Result struct {
	Scores                 []float64
	ErrorBound             float64
	Converged              bool
	Iterations, Resumed    int
	Passes                 float64
	Streamed, StartIgnored bool
}

// Solve implements rank.PageRank.
func Solve(ctx context.Context, g *graph.CSR, config Config) (Result, error) {
	if err := g.Err(); err != nil {
		return Result{}, err
	}
	s, err := newRun(g, config, 0)
	if err != nil {
		return Result{}, err
	}
	params, start, err := s.prepareVectors(ctx, g)
	if err != nil {
		return Result{}, err
	}
	if s.shard.Rows == 0 {
		return Result{Scores: []float64{}, Converged: true}, ctx.Err()
	}
	if err := s.synchronizePlan(ctx); err != nil {
		return Result{}, err
	}
	s.op = newOperator(s.plan, params)
	defer s.op.pool.Close()
	if err := s.solve(ctx, start); err != nil {
		return Result{}, err
	}
	s.releaseHistory()
	scores, err := s.op.TakeScores(ctx)
	if err != nil {
		return Result{}, err
	}
	return s.getResult(scores), s.checkConvergence()
}

// A run is the state of one solve.
type run struct {
	config     Config
	op         *Operator
	history    *anderson // allocated on first use
	startTime  time.Time
	shard      matrix.Shard
	plan       memoryPlan
	checkpoint *checkpoint // nil unless Config.Checkpoint is set
	resumed    int         // iterations restored from the checkpoint

	targetBound         float64 // the tolerance, unless that is below the rounding error floor
	maxIterations       int
	iterations          int
	stepNorm            float64 // L1 length of the last power step
	stepRate            float64 // stepNorm ÷ the one before it in the same call of iteratePower, or 0
	bound               float64 // from the last power step
	accelerationEnabled bool    // acceleration was estimated to pay off; SolveMany carries this over
	hasStart            bool    // the solve did not start from the teleport vector
	stagnated           bool    // power steps have stopped shrinking
}

// newRun plans a solve; reservedBytes is memory held by the caller.
func newRun(g *graph.CSR, config Config, reservedBytes int64) (*run, error) {
	plan, err := newPlan(g, config, reservedBytes)
	return &run{config: config, plan: plan, shard: matrix.Of(g).Shard(), startTime: time.Now(), bound: math.Inf(1)}, err
}

func (s *run) getResult(scores []float64) Result {
	return Result{
		Scores: scores, ErrorBound: s.bound, Converged: s.bound <= s.config.Tolerance, Iterations: s.iterations, Resumed: s.resumed,
		Passes: s.op.Passes, Streamed: s.plan.matrix.IsStreaming(), StartIgnored: s.plan.ignoreStart,
	}
}

// unreachableToleranceIterationLimit caps the iterations spent on a tolerance below
// the rounding error floor.
const unreachableToleranceIterationLimit = 1000

// solve iterates from start, or from the checkpoint if there is one.
func (s *run) solve(ctx context.Context, start []float64) error {
	s.hasStart = start != nil
	if err := s.op.Reset(ctx, start); err != nil {
		return err
	}
	if err := s.resume(ctx); err != nil {
		return err
	}
	s.targetBound, s.maxIterations = s.config.Tolerance, math.MaxInt
	if floor := s.op.StepBound(0); floor > s.targetBound {
		s.targetBound, s.maxIterations = 2*floor, unreachableToleranceIterationLimit
	}
	if s.config.MaxIterations > 0 {
		s.maxIterations = min(s.maxIterations, s.config.MaxIterations)
	}
	var err error
	switch {
	case s.config.Iterations > 0:
		for err == nil && s.iterations < s.config.Iterations {
			err = s.takePowerStep(ctx)
		}
	case s.plan.depth < 0 || s.op.Damping == 0:
		err = s.iteratePower(ctx, func() bool { return false })
	default:
		err = s.accelerate(ctx)
	}
	if err != nil {
		return err
	}
	return s.saveCheckpoint(ctx, nil, true)
}

func (s *run) isDone() bool {
	return s.bound <= s.targetBound || s.iterations >= s.maxIterations || s.stagnated
}

func (s *run) takePowerStep(ctx context.Context) (err error) {
	if s.stepNorm, err = s.op.Step(ctx); err != nil {
		return err
	}
	s.bound = s.op.StepBound(s.stepNorm)
	s.recordIteration(s.stepNorm, s.bound, s.op.CopyScores)
	return s.saveCheckpoint(ctx, nil, false)
}

// iteratePower takes power steps until the run is done or shouldStop returns true.
// Exact steps shrink by at least α, so if they fail to halve where they should fall
// to a sixteenth, only rounding error remains.
func (s *run) iteratePower(ctx context.Context, shouldStop func() bool) error {
	period := 2 + math.Log(16)/-math.Log(s.op.Damping)
	referenceNorm, stepsSinceHalving, previousNorm := math.Inf(1), 0.0, math.Inf(1)
	for s.stepRate = 0; !s.isDone() && !shouldStop(); s.stepRate, previousNorm = s.stepNorm/previousNorm, s.stepNorm {
		if err := s.takePowerStep(ctx); err != nil {
			return err
		}
		stepsSinceHalving++
		if s.stepNorm < referenceNorm/2 {
			referenceNorm, stepsSinceHalving = s.stepNorm, 0
		}
		s.stagnated = stepsSinceHalving > period
	}
	return nil
}

// takePowerSteps is [run.iteratePower] for at most count steps.
func (s *run) takePowerSteps(ctx context.Context, count int) error {
	until := s.iterations + count
	return s.iteratePower(ctx, func() bool { return s.iterations >= until })
}

// recordIteration counts an iteration of L1 length stepNorm, and calls Config.Observe.
func (s *run) recordIteration(stepNorm, bound float64, scores func() []float64) {
	s.iterations++
	if s.config.Observe == nil {
		return
	}
	paused := time.Now()
	s.config.Observe(Step{
		Iteration: s.iterations, TVStep: stepNorm / 2, ErrorBound: bound, Passes: s.op.Passes, Elapsed: paused.Sub(s.startTime), Scores: scores,
	})
	s.startTime = s.startTime.Add(time.Since(paused))
}

// checkConvergence returns the reason for a missed tolerance, or nil.
func (s *run) checkConvergence() error {
	bound := humanize.FormatBound(s.bound)
	switch floor := s.op.StepBound(0); {
	case s.bound <= s.config.Tolerance || s.config.Iterations > 0:
		return nil
	case floor > s.config.Tolerance:
		return fmt.Errorf("%w: the error bound is %s; tolerance %g is below the rounding error floor %s at damping %v",
			ErrNotConverged, bound, s.config.Tolerance, humanize.FormatBound(floor), s.op.Damping)
	case s.stagnated:
		return fmt.Errorf("%w: rounding error keeps the error bound at %s at damping %v; use a larger tolerance", ErrNotConverged, bound, s.op.Damping)
	}
	return fmt.Errorf("%w: the error bound is %s after %s", ErrNotConverged, bound, humanize.FormatCount(s.iterations, "iteration"))
}
