package solver

import (
	"context"
	"errors"
	"math"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank"
	batch "github.com/surferrank/surfer/rank/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// fullSolveToleranceFactor makes a full solve leave part of the tolerance for later edits.
const fullSolveToleranceFactor = 0.25

// solveFully moves the solver to view by running [rank.PageRank] from the current visits,
// and recomputes the residual of the result. On error the solver is unchanged.
func (s *Solver) solveFully(ctx context.Context, view *store.View) error {
	g, err := view.BuildGraph(ctx, graph.DenseNames(view.PageCount), s.opt.Threads)
	if err != nil {
		return err
	}
	opt := rank.DefaultOptions()
	opt.Damping, opt.Tol, opt.Threads = s.opt.Damping, max(s.opt.Tolerance*fullSolveToleranceFactor, model.Roundoff), s.opt.Threads
	warmStart := s.getWarmStart(view, s.opt.Threads)
	opt.Start = warmStart[:0]
	for u := range view.Select(store.State.IsPage) {
		opt.Start = append(opt.Start, max(warmStart[u], view.TeleportWeight(u)))
		if view.HasSeeds() {
			opt.Teleport = append(opt.Teleport, view.TeleportWeight(u))
		}
	}
	result, err := rank.PageRank(ctx, g, opt)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return err
	}

	// Scale the scores to visits whose residuals sum to 0.
	y, outflow, teleportMass := result.Scores, opt.Start, float64(view.PageCount)
	if view.HasSeeds() {
		teleportMass = vec.SumSlice(opt.Teleport)
	}
	var danglingMass vec.Sum
	for i := range y {
		if g.OutDegree(graph.Node(i)) == 0 {
			danglingMass.Add(y[i])
		}
	}
	scale := teleportMass / (1 - opt.Damping + opt.Damping*danglingMass.Value())
	for i := range y {
		y[i] *= scale
		outflow[i] = opt.Damping * y[i]
	}
	inflow := memory.Make[float64](len(y))
	if _, _, err := batch.NewStepper(g, model.Model{}, opt.Threads).FollowEdges(ctx, inflow, outflow); err != nil {
		return err
	}

	s.backoffPasses = 0
	s.reset(view)
	magnitudes, node := 0.0, 0
	for u := range view.Select(store.State.IsPage) {
		image := view.TeleportWeight(u) + inflow[node]
		s.getWritableVisits(u / store.ChunkSize)[u%store.ChunkSize] = y[node]
		s.r[u], s.flags[u] = image-y[node], modifiedFlag
		s.Mass += y[node]
		magnitudes += image + math.Abs(s.r[u])
		node++
	}
	s.drift = (matrix.RowError + 6*roundingError) * magnitudes
	s.pushSequentially(func(p *pusher) { p.visitFirstTime(s.listUnvisited()) })
	return nil
}

// listUnvisited returns the seeds, and the pages that a full solve left at 0 although a
// visited page links to them.
func (s *Solver) listUnvisited() (unvisited []store.ID) {
	if !s.View.HasSeeds() {
		return nil
	}
	for _, seed := range s.View.Seeds {
		unvisited = append(unvisited, seed.Page)
	}
	for u := range s.View.Select(store.State.IsPage) {
		if s.Visits(u) > 0 {
			unvisited = s.appendUnvisited(unvisited, s.View.Chunk(u).Targets(u))
		}
	}
	return unvisited
}
