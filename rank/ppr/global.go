package ppr

import (
	"context"
	"errors"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/internal/batch"
)

// solveGlobalQueries fills in the results that have Global set: in batches where
// that is faster and memory allows, and otherwise one at a time.
func (e *Engine) solveGlobalQueries(ctx context.Context, queries []*preparedQuery, results []Result) (err error) {
	var pending []int
	for i, result := range results {
		if result.Global {
			pending = append(pending, i)
		}
	}
	for group := range slices.Chunk(pending, batch.LaneCount) {
		batched := len(group) >= batch.MinLanes && batch.IsFaster(e.g)
		if batched {
			err = e.solveBatch(ctx, queries, results, group)
			if _, overLimit := errors.AsType[*memory.LimitError](err); overLimit {
				batched, err = false, nil
			}
		}
		for _, i := range group {
			if err == nil && (!batched || results[i].ErrorBound > e.opt.Tol) {
				results[i], err = e.solveAlone(ctx, queries[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// solveAlone answers q by a full PageRank solve.
func (e *Engine) solveAlone(ctx context.Context, q *preparedQuery) (Result, error) {
	teleport := make([]float64, e.g.Nodes())
	for _, seed := range q.Seeds {
		teleport[seed.Node] = seed.Weight
	}
	// Two distributions within a total variation of t differ by at most t in any
	// entry. The margin covers the rounding of their sums.
	const margin = 0x1p-48
	full, err := e.solveGlobal(ctx, teleport, e.opt.Dangling, e.opt.Tol*0.99-margin)
	if err != nil {
		return Result{}, err
	}
	s := selector{query: q}
	for v, score := range full.Scores {
		s.offer(Entry{graph.Node(v), score, full.ErrorBound + margin})
	}
	result := s.finish()
	result.Global = true
	return result, nil
}

// solveBatch answers the queries at the indices in group, one in each lane.
func (e *Engine) solveBatch(ctx context.Context, queries []*preparedQuery, results []Result, group []int) (err error) {
	e.batchMu.Lock()
	defer e.batchMu.Unlock()
	if e.batchSolver == nil {
		if e.batchSolver, err = batch.New(ctx, e.g, e.opt.Damping, e.opt.Threads, memory.MeasureBudget(e.opt.Memory)); err != nil {
			return err
		}
	}
	solver := e.batchSolver
	solver.Reset()
	var targets batch.Lanes
	for lane, i := range group {
		for _, seed := range queries[i].Seeds {
			solver.AddTeleport(lane, seed.Node, seed.Weight)
		}
		targets[lane] = 0.49 * e.opt.Tol // the residual bounds the errors of both p and λ
	}
	solution, err := solver.Solve(ctx, targets)
	if err != nil {
		return err
	}
	var scales [batch.LaneCount]scoreScale
	selectors := make([][batch.LaneCount]selector, parallel.ResolveThreadCount(e.opt.Threads))
	for lane, i := range group {
		scales[lane] = e.newScoreScale(solution.Loss[lane], solution.Residual[lane]+batch.MassError)
		for worker := range selectors {
			selectors[worker][lane].reset(queries[i])
		}
	}
	err = solver.Scan(ctx, func(worker int, v graph.Node, isDangling bool, p *batch.Lanes) {
		for lane := range group {
			selectors[worker][lane].offer(scales[lane].newEntry(v, isDangling, p[lane], solution.Residual[lane]))
		}
	})
	for lane, i := range group {
		for worker := 1; worker < len(selectors); worker++ {
			selectors[0][lane].merge(&selectors[worker][lane])
		}
		results[i] = selectors[0][lane].finish()
		results[i].Global = true
	}
	return err
}
