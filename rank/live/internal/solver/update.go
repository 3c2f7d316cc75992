package solver

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// The cost model, measured on web graphs. A pass is View.Size units of push work.
const (
	largeEditDivisor = 12                    // pushing costs more than a full solve above 1/12 of the graph edited
	fullSolvePasses  = 11.0                  // cost of a full solve
	passesPerHalving = 0.6                   // cost of halving a residual that is spread over the whole graph
	maxFullSolveTime = 100 * time.Nanosecond // per page and link; a conservative estimate
)

// Update moves the solver to view, and reduces the error bound to the tolerance by forward
// push or by a full solve, whichever is estimated to be cheaper. A canceled full solve makes
// no progress, so none starts under a deadline that it might miss, or soon after one was canceled.
//
// It returns a ranking of view with a valid bound, even with an error.
func (s *Solver) Update(ctx context.Context, view *store.View) (*Ranking, error) {
	if view.EditVolume-s.View.EditVolume <= view.Size()/largeEditDivisor || !s.canSolveFully(ctx, view) {
		s.applyEdits(view)
		if converged, err := s.pushToTolerance(ctx); converged || err != nil {
			return s.publish(), err
		}
	}
	err := s.solveFully(ctx, view)
	if err != nil {
		s.backoffPasses = 4 * fullSolvePasses
	}
	if s.View != view {
		s.applyEdits(view)
	}
	if !s.checkConvergence() && err == nil {
		err = fmt.Errorf("%w: tolerance %v is below the rounding error floor %s", rank.ErrNotConverged, s.opt.Tolerance, humanize.FormatBound(s.computeErrorBound()))
	}
	return s.publish(), err
}

// pushToTolerance sweeps with a decreasing threshold until the tolerance is met, ctx is
// canceled, or a full solve is preferable.
func (s *Solver) pushToTolerance(ctx context.Context) (converged bool, err error) {
	var unpushed, totalPasses float64
	for threshold := math.Inf(1); !s.checkConvergence(); {
		for excess := math.Inf(1); excess > 1; {
			if err := ctx.Err(); err != nil {
				s.checkConvergence()
				return false, err
			}
			if s.hasExcessiveDrift() && !s.canSolveFully(ctx, s.View) {
				s.restart(s.View, s.getWarmStart(s.View, s.opt.Threads)) // resets most of the drift, and cannot be canceled
				s.checkConvergence()
			}
			if s.hasExcessiveDrift() {
				s.checkConvergence()
				return false, nil
			}
			var work int64
			threshold = s.computeNextThreshold(threshold, unpushed)
			work, unpushed = s.sweep(ctx, threshold)
			passes := float64(work) / float64(s.View.Size())
			excess, totalPasses, s.backoffPasses = s.total.errorNorm()/s.getResidualTolerance(), totalPasses+passes, s.backoffPasses-passes
			// A sweep of a fifth of a pass shows that the residual has spread over the graph.
			// Including the work already done limits the cost of a wrong estimate.
			estimatedPasses := min(1, 5*passes)*passesPerHalving*math.Log2(excess) + 0.75*totalPasses
			if excess > 1 && estimatedPasses > fullSolvePasses && s.canSolveFully(ctx, s.View) {
				s.checkConvergence()
				return false, nil
			}
		}
	}
	s.backoffPasses = 0
	return true, nil
}

// canSolveFully reports whether the backoff has ended and ctx leaves time for a full solve.
func (s *Solver) canSolveFully(ctx context.Context, view *store.View) bool {
	deadline, hasDeadline := ctx.Deadline()
	return s.backoffPasses <= 0 && ctx.Err() == nil && (!hasDeadline || time.Until(deadline) > time.Duration(view.Size())*maxFullSolveTime)
}
