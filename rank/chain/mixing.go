package chain

import (
	"context"
	"errors"
	"fmt"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/rank"
)

// ErrPeriodic is wrapped by the error of [Chain.Mixing] when periodicity provably
// keeps the distribution more than epsilon from the long-run distribution.
var ErrPeriodic = errors.New("no mixing time")

// Mixing returns the total-variation distance from [Chain.LongRun] at each
// step, up to the first at which it is at most epsilon. That step, the last of
// the series, is the mixing time from this start. The error bound is that of
// the long-run distribution.
//
// If it stops at maxSteps, the series comes with an error that wraps
// [rank.ErrNotConverged]; if it could never end, with one that wraps [ErrPeriodic].
func (c *Chain) Mixing(ctx context.Context, start []float64, epsilon float64, maxSteps int) (Series, error) {
	if !(epsilon > 0 && epsilon <= 1) {
		return Series{}, fmt.Errorf("epsilon must be in (0, 1], got %v", epsilon)
	}
	if maxSteps > MaxEntries {
		return Series{}, &SizeError{Entries: int64(maxSteps), Limit: MaxEntries}
	}
	w, err := c.startWalk(start, maxSteps)
	if err != nil {
		return Series{}, err
	}
	limit, err := c.solveLongRun(ctx, start, c.opt.Tol)
	if err != nil {
		return Series{}, err
	}
	classes, err := c.Classes(ctx)
	if err != nil {
		return Series{}, err
	}
	s := Series{Quality: limit.Quality}
	var stopErr error
	for step := 0; ; step++ {
		var excess vec.Sum
		for v, p := range w.nonzeros() {
			if p > limit.Probability[v] {
				excess.Add(p - limit.Probability[v])
			}
		}
		s.Values = append(s.Values, excess.Value())
		if excess.Value() <= epsilon {
			break
		}
		if step&(step-1) == 0 || step == maxSteps {
			if floor, period := computeDistanceFloor(classes, w, limit.Probability); floor > epsilon+limit.ErrorBound+1e-12 {
				stopErr = fmt.Errorf("%w: a class of period %d keeps the distance from the long-run distribution at %.6g or more", ErrPeriodic, period, floor)
				break
			}
		}
		if step == maxSteps {
			stopErr = fmt.Errorf("%w: the distance is still %.6g after %s", rank.ErrNotConverged, excess.Value(), humanize.FormatCount(step, "step"))
			break
		}
		if err := w.step(ctx); err != nil {
			return Series{}, err
		}
	}
	s.accumulate(w.work)
	return s, errors.Join(stopErr, c.checkTolerance(&s.Quality))
}

// computeDistanceFloor returns a lower bound on the distance at all later steps, and
// the period of the class that contributes most. The mass of a cyclic class moves as
// a unit and never decreases, so its excess over classMass/period persists.
func computeDistanceFloor(classes *Classes, w *walker, limit []float64) (distance float64, period uint32) {
	byPhase := map[uint32][]float64{}
	for v, p := range w.nonzeros() {
		id := classes.Of[v]
		if class := classes.List[id]; class.Kind == Recurrent && class.Period > 1 {
			if byPhase[id] == nil {
				byPhase[id] = make([]float64, class.Period)
			}
			byPhase[id][classes.Phase[v]] += p
		}
	}
	if len(byPhase) == 0 {
		return 0, 0
	}
	classMass := make([]float64, len(classes.List))
	for v, p := range limit {
		classMass[classes.Of[v]] += p
	}
	maxExcess := 0.0
	for id, class := range classes.List {
		excess := 0.0
		for _, p := range byPhase[uint32(id)] {
			excess += max(0, p-classMass[id]/float64(class.Period))
		}
		distance += excess
		if excess > maxExcess {
			maxExcess, period = excess, class.Period
		}
	}
	return distance, period
}
