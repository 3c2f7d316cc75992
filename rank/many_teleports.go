package rank

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/internal/batch"
)

// Above maxBatchDamping, separate solves win by their Anderson acceleration.
const maxBatchDamping = 0.9

// selectBatchable returns the indices of the options that [solveTeleportBatches] can
// solve together: those that differ from the first eligible one only in Teleport and Tol.
func selectBatchable(g *graph.CSR, opts []Options) (indices []int) {
	teleportUses := map[*float64]int{} // options with one teleport vector share more by their dampings
	for _, opt := range opts {
		teleportUses[unsafe.SliceData(opt.Teleport)]++
	}
	for i, opt := range opts {
		isEligible := len(opt.Teleport) == g.Nodes() && teleportUses[unsafe.SliceData(opt.Teleport)] == 1 && opt.Dangling == DanglingTeleport && opt.DanglingTo == nil &&
			cmp.Or(opt.Method, Auto) == Auto && opt.Start == nil && opt.Iterations == 0 && opt.MaxIterations == 0 && opt.Observe == nil &&
			opt.Damping <= maxBatchDamping && opt.Tol >= 1e-10
		if isEligible && (indices == nil || opt.Damping == opts[indices[0]].Damping) {
			indices = append(indices, i)
		}
	}
	if remainder := len(indices) % batch.LaneCount; remainder < batch.MinLanes {
		indices = indices[:len(indices)-remainder]
	}
	return indices
}

// solveTeleportBatches sets the results that a batch can prove, and leaves the others zero.
func solveTeleportBatches(ctx context.Context, g *graph.CSR, opts []Options, results []Result) error {
	if err := g.Err(); err != nil {
		return err
	}
	indices := selectBatchable(g, opts)
	if len(indices) == 0 || !batch.IsFaster(g) {
		return nil
	}
	first := opts[indices[0]]
	budget := memory.NewBudget(first.Memory, 1)
	if !budget.TryReserve(8*g.Edges() + int64(g.Nodes())*int64(8*len(opts)+64)) { // the graph, the results and dense teleports
		return nil
	}
	solver, err := batch.New(ctx, g, first.Damping, first.Threads, budget)
	if _, overLimit := errors.AsType[*memory.LimitError](err); overLimit {
		return nil
	}
	for group := range slices.Chunk(indices, batch.LaneCount) {
		if err == nil {
			err = solveTeleportBatch(ctx, solver, opts, results, group)
		}
	}
	return err
}

func solveTeleportBatch(ctx context.Context, solver *batch.Solver, opts []Options, results []Result, group []int) error {
	params, threads := model.Model{Damping: opts[group[0]].Damping}, opts[group[0]].Threads
	var scores [batch.LaneCount][]float64 // first the normalized teleport vectors
	var errs [batch.LaneCount]error
	parallel.Each(threads, len(group), func(_, lane int) {
		teleport := opts[group[lane]].Teleport
		scores[lane], errs[lane] = model.NormalizeDistribution("teleport", teleport, len(teleport))
	})
	for lane, err := range errs {
		if err != nil {
			return fmt.Errorf("ranking %d: %w", group[lane], err)
		}
	}
	solver.Reset()
	var targets batch.Lanes
	for lane, i := range group {
		targets[lane] = 0.9 * opts[i].Tol
		for v, weight := range scores[lane] {
			if weight > 0 {
				solver.AddTeleport(lane, graph.Node(v), weight)
			}
		}
	}
	solution, err := solver.Solve(ctx, targets)
	if err != nil {
		return err
	}
	var factors batch.Lanes
	for lane, i := range group {
		// Scaling p to sum to 1 turns its residual r into one of at most 2‖r‖₁ ÷ Mass for T.
		factors[lane] = 1 / solution.Mass[lane]
		bound := params.Bound(2*(1-params.Damping)*solution.Residual[lane]*factors[lane]) + batch.MassError
		if bound <= opts[i].Tol {
			results[i] = Result{Scores: scores[lane], ErrorBound: bound, Converged: true, Iterations: solution.Sweeps, Passes: solution.Passes}
		}
	}
	return solver.Scan(ctx, func(_ int, v graph.Node, _ bool, p *batch.Lanes) {
		for lane := range group {
			scores[lane][v] = p[lane] * factors[lane]
		}
	})
}
