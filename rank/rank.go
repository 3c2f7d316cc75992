// Package rank computes PageRank with a proved error bound.
package rank

import (
	"context"
	"fmt"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/internal/solver"
)

// PageRank returns the PageRank of g: the probability vector x* that solves
//
//	x = α(Pᵀx + (dᵀx)u) + (1−α)v
//
// where P is g with rows scaled to sum to 1 (zero rows where d marks a dangling
// node), α is opt.Damping, v is opt.Teleport and u follows opt.Dangling.
//
// Every method ends with a power step. Such a step contracts total variation by α,
// so one of length δ with rounding error ρ leaves x within (αδ+ρ)/(1−α) of x*.
// PageRank stops once that is at most opt.Tol. If it reaches opt.MaxIterations, or
// rounding error prevents opt.Tol, it returns its last scores, their bound and an
// error that wraps [ErrNotConverged].
//
// For n nodes and m edges an iteration takes O(n+m) time. Beyond g, [Power] needs
// at most 24 bytes a node, and [Auto] 20 to 68 more for each non-dangling node.
func PageRank(ctx context.Context, g *graph.CSR, opt Options) (Result, error) {
	config, err := opt.toConfig()
	if err != nil {
		return Result{}, err
	}
	result, err := solver.Solve(ctx, g, config)
	return Result(result), err
}

// Many ranks g once for each of opts, such as many dampings or many teleport
// vectors, in less time than separate calls of [PageRank]. Each result has its
// own proved bound.
//
// The solves share their working memory. Those of method [Auto] that differ only
// in damping or tolerance, with identical slices as vectors, also share work: each
// starts from an interpolation of the earlier solutions. Where it is faster, those
// that differ only in Teleport are solved eight in each pass over the edges. A
// result can therefore differ from that of PageRank, within the bounds.
//
// If some miss their tolerance, it returns every result and an error that wraps
// [ErrNotConverged]. The results take 8 bytes a node each.
func Many(ctx context.Context, g *graph.CSR, opts []Options) ([]Result, error) {
	configs := make([]solver.Config, len(opts))
	for i, opt := range opts {
		var err error
		if configs[i], err = opt.toConfig(); err != nil {
			return nil, fmt.Errorf("ranking %d: %w", i, err)
		}
		if opt.Checkpoint != "" {
			return nil, fmt.Errorf("ranking %d: Checkpoint is supported only by PageRank", i)
		}
	}
	results := make([]Result, len(opts))
	if err := solveTeleportBatches(ctx, g, opts, results); err != nil {
		return nil, err
	}
	var pending []int
	for i, result := range results {
		if !result.Converged {
			configs[i].Index = i
			configs[len(pending)], pending = configs[i], append(pending, i)
		}
	}
	solved, err := solver.SolveMany(ctx, g, configs[:len(pending)])
	if err != nil && solved == nil {
		return nil, err
	}
	for k, i := range pending {
		results[i] = Result(solved[k])
	}
	return results, err
}
