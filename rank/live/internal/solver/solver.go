// Package solver maintains the PageRank of a changing graph by forward push on a
// residual, with a proved error bound.
package solver

import (
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// Options configures a [Solver].
type Options struct {
	Damping, Tolerance float64
	Threads            int
}

// A Solver tracks the PageRank of a sequence of views. With w the unnormalized teleport
// weights, and P the links with rows scaled to sum to 1 or 0, PageRank is proportional
// to the visits y that solve y = αPᵀy + w. That equation does not contain the number of
// pages, so a new page changes only its own row.
//
// The solver holds an estimate y ≥ 0 and its residual r = w + αPᵀy − y. Edits and pushes
// update r incrementally, and add their worst-case rounding error to drift, so the exact
// residual of y is within drift of r in L1.
//
// For the scores x = y/Σy and the PageRank map T of [model.Model], expanding gives
// T(x) − x = (r − v·Σr)/Σy, where v = w/Σw. Hence
//
//	‖T(x) − x‖₁ ≤ (‖r‖₁ + |Σr| + 2·drift) / Σy,
//
// which [model.Model.Bound] converts to the error bound.
//
// A Solver is not safe for concurrent use.
type Solver struct {
	opt     Options
	Ranking // Mass is exact up to rounding after sumVisits, and approximate otherwise
	residuals
	drift float64

	isPrivate               []bool     // by chunk: no published Ranking shares its visits
	pushers                 []pusher   // by worker; kept for their buffers
	outboxes, spareOutboxes []outbox   // of the last sweep, and of the one before
	reachability            searchTree // empty unless there are seeds
	backoffPasses           float64    // push work to do before the next full solve, after one was canceled
}

const (
	// roundingError is charged per operation. It is twice the worst case, which covers
	// second-order terms and the rounding of drift itself.
	roundingError = 2 * model.Roundoff
	// sumError covers the relative error of ‖r‖₁ and Σr, which are uncompensated sums of
	// depth at most 2²⁰.
	sumError = 0x1p-30
	// scaleError covers the rounding of Σy and of the division by it.
	scaleError = blockSize * roundingError
)

// New returns a solver for the empty graph.
func New(opt Options) *Solver { return &Solver{opt: opt, Ranking: *EmptyRanking} }

// Restore moves the solver to view, with saved, which holds the visits by the ids of
// savedView, as its estimate. It recomputes the residual, and does no pushes.
func (s *Solver) Restore(view, savedView *store.View, saved []float64) *Ranking {
	ranking := Ranking{View: savedView}
	for visits := range slices.Chunk(padTo(saved, len(savedView.Chunks)*store.ChunkSize), store.ChunkSize) {
		ranking.Chunks = append(ranking.Chunks, VisitChunk{Visits: (*[store.ChunkSize]float64)(visits)})
	}
	s.restart(view, ranking.getWarmStart(view, s.opt.Threads))
	s.checkConvergence()
	return s.publish()
}

func (s *Solver) getResidualBound(residual float64) float64 {
	return model.Model{Damping: s.opt.Damping}.Bound(residual)
}

func (s *Solver) computeErrorBound() float64 {
	if s.View.PageCount == 0 {
		return 0
	}
	return min(1, s.getResidualBound((s.total.errorNorm()*(1+sumError)+2*s.drift)/s.Mass*(1+sumError))) + scaleError
}

// getResidualTolerance returns approximately the largest ‖r‖₁ + |Σr| that meets the tolerance.
func (s *Solver) getResidualTolerance() float64 {
	return (min(1, s.opt.Tolerance)-scaleError)*s.Mass/s.getResidualBound(1+4*sumError) - 2*s.drift
}

// hasExcessiveDrift reports whether past and future rounding errors leave too little of
// the tolerance for pushes to be sure of reaching it.
func (s *Solver) hasExcessiveDrift() bool {
	return !(8*(s.drift+roundingError*s.Mass) < s.getResidualTolerance())
}

// checkConvergence reports whether the bound meets the tolerance. It updates the totals
// of r, and those of y too if the result is true.
func (s *Solver) checkConvergence() bool {
	s.sweep(context.Background(), math.Inf(1))
	if s.computeErrorBound() > s.opt.Tolerance && s.Mass > 0 {
		return false
	}
	s.sumVisits()
	return s.computeErrorBound() <= s.opt.Tolerance
}

// getWritableVisits returns the visits of chunk c, which it first copies if they are shared.
func (s *Solver) getWritableVisits(c uint32) *[store.ChunkSize]float64 {
	chunk := &s.Chunks[c]
	if !s.isPrivate[c] {
		chunk.Visits = (*[store.ChunkSize]float64)(slices.Clone(chunk.Visits[:]))
		s.isPrivate[c] = true
	}
	return chunk.Visits
}

// sumVisits recomputes Mass, and the sum and maximum of each modified chunk.
func (s *Solver) sumVisits() {
	const chunksPerRegion = regionSize / store.ChunkSize
	parallel.Each(s.opt.Threads, len(s.regions), func(_, region int) {
		for c := region * chunksPerRegion; c < min((region+1)*chunksPerRegion, len(s.Chunks)); c++ {
			if !s.isPrivate[c] {
				continue
			}
			var total, block blockSummary
			for i := 0; i < store.ChunkSize; i += blockSize {
				scan((*[blockSize]float64)(s.Chunks[c].Visits[i:]), 0, &block, &s.Chunks[min(c+1, len(s.Chunks)-1)].Visits[i])
				total.accumulate(block)
			}
			s.Chunks[c].sum, s.Chunks[c].Max = total.sum, total.maxAbs
		}
	})
	var mass vec.Sum
	for i := range s.Chunks {
		mass.Add(s.Chunks[i].sum)
	}
	s.Mass = mass.Value()
}

// publish returns an immutable copy of the ranking. It must follow checkConvergence.
func (s *Solver) publish() *Ranking {
	if s.computeErrorBound() > s.opt.Tolerance {
		s.sumVisits()
	}
	clear(s.isPrivate)
	s.releaseBuffers()
	return &Ranking{s.View, slices.Clone(s.Chunks), s.Mass, s.computeErrorBound()}
}
