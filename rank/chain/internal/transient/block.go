package transient

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/chain/internal/gth"
	"github.com/surferrank/surfer/rank/chain/internal/krylov"
)

// A block is one strong component, with its cached factors and certificate.
type block struct {
	states []graph.Node
	start  uint32     // of its states in members
	cut    graph.Node // edges into this state count as leaks; scc.None for no state
	matrix gth.Matrix // Leak is computed on demand; the rows exist only during factorization

	lu       gth.LU
	factored bool
	stage    stage

	exitTimeCertificate *certificate     // for iteration on the right side
	symmetry            *krylov.Symmetry // likewise; nil unless the weights are symmetric
}

// A stage is the next method to try on a block that is not factored.
type stage int

const (
	earlyElimination stage = iota // on a small budget, if the block is small or has narrow levels
	shortIteration
	limitedElimination // on the same budget, for the other blocks
	mediumIteration
	fullElimination
	longIteration
)

const (
	minCachedStates        = 32     // a smaller block is factored again for each solve
	maxDenseStates         = 1000   // a block up to this size is eliminated even with complete fill-in
	maxEarlyOrderingStates = 20_000 // above this, a failed ordering costs more than iterating
)

// maxSweeps is the sweep limit of one solve at each iteration stage.
var maxSweeps = [...]int{shortIteration: 200, mediumIteration: 2000, longIteration: 50_000}

// getBlock returns block id. One below minCachedStates is valid only until the next call.
func (s *System) getBlock(id uint32) *block {
	start, states := s.starts[id], s.members[s.starts[id]:s.starts[id+1]]
	b := &s.scratchBlock
	if len(states) >= minCachedStates {
		b = s.cachedBlocks[id]
		if b != nil {
			return b
		}
		b = new(block)
		s.cachedBlocks[id] = b
	}
	b.states, b.start, b.cut = states, start, scc.None
	if len(states) > 1 {
		b.matrix.Leak, b.factored, b.stage, b.exitTimeCertificate = b.matrix.Leak[:0], false, earlyElimination, nil
	}
	return b
}

// solveBlock replaces the right-hand side x by the solution, and returns bounds on its
// error, or nil if it is direct.
func (s *System) solveBlock(ctx context.Context, b *block, m errorMeasure, x []float64) ([]float64, error) {
	if len(x) == 1 || findLargest(x) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(x, isInfinite) {
		for i := range x {
			x[i] = math.Inf(1)
		}
		return nil, nil
	}
	bounds, err := s.iterateOrFactor(ctx, b, m, x)
	switch {
	case err != nil || bounds != nil:
	case m.side() == left:
		b.lu.SolveLeft(x)
	default:
		b.lu.SolveRight(x)
	}
	return bounds, err
}

// iterateOrFactor either replaces x by an iterative solution and returns its bounds,
// or leaves x unchanged and b factored. It tries the stages in order of cost.
func (s *System) iterateOrFactor(ctx context.Context, b *block, m errorMeasure, x []float64) ([]float64, error) {
	if s.opt.NoElimination {
		b.stage = longIteration
	} else if s.opt.NoIteration && !s.opt.OnlyEarlyElimination {
		b.stage = fullElimination
	}
	for ; !b.factored; b.stage++ {
		switch b.stage {
		case earlyElimination, limitedElimination, fullElimination:
			if err := s.factor(ctx, b); err != nil && (s.opt.NoIteration || !errors.Is(err, gth.ErrOverBudget)) {
				return nil, err
			}
		default:
			solution, err := s.iterate(ctx, b, m, x)
			if err != nil {
				return nil, err
			}
			if solution.measuredError <= s.opt.Tol || b.stage == longIteration {
				copy(x, solution.x)
				return solution.bounds, nil
			}
		}
	}
	return nil, nil
}

func (s *System) factor(ctx context.Context, b *block) error {
	if b.stage != fullElimination && (len(b.states) <= maxEarlyOrderingStates || s.hasNarrowLevels(b)) != (b.stage == earlyElimination) {
		return gth.ErrOverBudget
	}
	maxEntries := s.getMaxFactorEntries(b)
	if maxEntries < float64(len(b.states)) {
		return fmt.Errorf("a class of %d states: %w of memory", len(b.states), gth.ErrOverBudget)
	}
	s.packed = packedBlock{}
	err := s.loadOutEdges(ctx)
	if err != nil {
		return err
	}
	if b == &s.scratchBlock {
		s.extractRows(&b.matrix.Out, b, right)
		s.extractRows(&b.matrix.In, b, left)
	} else {
		defer func() { b.matrix.Out, b.matrix.In = gth.Rows{}, gth.Rows{} }()
		err = parallel.For(ctx, s.opt.Threads, 2, func(_, which int) error {
			s.extractRows([]*gth.Rows{right: &b.matrix.Out, left: &b.matrix.In}[which], b, side(which))
			return nil
		})
	}
	s.getLeaks(b)
	if err != nil {
		return err
	}
	budget := b.getBudget()
	budget.Entries = min(budget.Entries, maxEntries)
	err = b.lu.Factor(ctx, &b.matrix, budget, s.opt.Threads)
	b.factored = err == nil
	if errors.Is(err, gth.ErrOverBudget) {
		return fmt.Errorf("a class of %d states: %w of %.3g entries and %.3g operations", len(b.states), err, budget.Entries, budget.Operations)
	}
	return err
}

// getMaxFactorEntries returns how many entries of factors fit in s.factorBytes,
// beside two copies of the rows of b and its ordering.
func (s *System) getMaxFactorEntries(b *block) float64 {
	const bytesPerEdge, bytesPerState, bytesPerFactorEntry = 32, 96, 20 // an entry includes its share of the fronts
	if s.opt.Memory == 0 || len(b.states) < minCachedStates {
		return math.Inf(1)
	}
	bytes := s.factorBytes
	for _, v := range b.states {
		bytes -= bytesPerState + bytesPerEdge*int64(s.g.OutDegree(v))
	}
	return float64(bytes / bytesPerFactorEntry)
}

// getBudget keeps memory linear in the edges, above a floor of 1 GiB. An early or limited
// elimination may cost about what a slowly converging iteration would.
func (b *block) getBudget() gth.Budget {
	edges := float64(len(b.matrix.Out.Cols))
	limit := gth.Budget{Entries: max(1<<27, 32*edges), Operations: max(5e11, 2e4*edges)}
	if b.stage != fullElimination && len(b.states) > maxDenseStates {
		limit.Operations = 20 * edges * math.Sqrt(float64(len(b.states)))
	}
	return limit
}

// hasNarrowLevels reports whether a breadth-first search of b meets only narrow levels, as
// in a band or a planar mesh. Levels are separators, so fill will be low, and
// there are many of them, so iteration would be slow.
func (s *System) hasNarrowLevels(b *block) bool {
	size := uint32(len(b.states))
	maxLevelSize := int(6 * math.Sqrt(float64(size)))
	seen := make([]bool, size)
	seen[0] = true
	level, next := []graph.Node{b.states[0]}, []graph.Node(nil)
	for ; len(level) > 0; level, next = next, level[:0] {
		for _, v := range level {
			for _, u := range s.in.Row(v).Nodes {
				if i := s.memberIndex[u] - b.start; i < size && !seen[i] {
					seen[i], next = true, append(next, u)
				}
			}
		}
		if len(next) > maxLevelSize {
			return false
		}
	}
	return true
}
