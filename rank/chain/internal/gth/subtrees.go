package gth

import (
	"context"
	"slices"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

const (
	minParallelCost   = 1e7 // in multiply-adds
	assemblyCost      = 24  // of clearing, assembling and copying one cell, in multiply-adds
	subtreesPerPlan   = 16
	maxSubtreeWorkers = 8 // each has an index of all the states
)

// A cursor locates a front in a plan's fronts and states, and in the factors' values.
type cursor struct{ front, state, value int }

func (c cursor) advance(f front) cursor {
	return cursor{c.front + 1, c.state + int(f.size), c.value + f.entryCount()}
}

// A subtree is a front and its descendants, which are consecutive in postorder.
type subtree struct {
	start, end cursor
	cost       float64
}

func (f front) estimateCost() float64 {
	var cost Budget
	cost.addFront(int(f.pivots), int(f.size-f.pivots))
	return cost.Operations + assemblyCost*float64(f.size)*float64(f.size)
}

// listSubtrees returns, in postorder, disjoint subtrees that are worth factoring concurrently.
func (p *plan) listSubtrees() (subtrees []subtree) {
	totalCost := 0.0
	for _, f := range p.fronts {
		totalCost += f.estimateCost()
	}
	if totalCost < minParallelCost {
		return nil
	}
	maxCost := totalCost / subtreesPerPlan
	var stack []subtree // those whose parent is still to come
	var position cursor
	for _, f := range p.fronts {
		merged, children := subtree{position, position.advance(f), f.estimateCost()}, stack[len(stack)-int(f.children):]
		for _, child := range slices.Backward(children) {
			merged.start, merged.cost = child.start, merged.cost+child.cost
		}
		for _, child := range children {
			if merged.cost > maxCost && child.cost <= maxCost && child.cost > maxCost/64 {
				subtrees = append(subtrees, child)
			}
		}
		stack, position = append(stack[:len(stack)-len(children)], merged), merged.end
	}
	slices.SortFunc(subtrees, func(a, b subtree) int { return a.start.front - b.start.front })
	return subtrees
}

// factor eliminates the subtrees concurrently, and then the fronts above them. The
// arithmetic, and so the result, is the same for any number of threads.
func (f *factors[T]) factor(ctx context.Context, p *plan, m *Matrix, threads int) error {
	if cap(f.values) < int(p.cost.Entries) {
		f.values = f.math.zeros(int(p.cost.Entries))
	}
	f.values = f.values[:int(p.cost.Entries)]
	f.local = slices.Grow(f.local[:0], p.maxFrontSize)[:p.maxFrontSize]
	f.top.reset(f, len(m.Leak))
	var subtrees []subtree
	if len(p.fronts) > subtreesPerPlan && parallel.ResolveThreadCount(threads) > 1 {
		subtrees = p.listSubtrees()
	}
	var updates []update[T]
	if len(subtrees) > 1 {
		updates = make([]update[T], len(subtrees))
		workers := make([]assembler[T], min(parallel.ResolveThreadCount(threads), maxSubtreeWorkers))
		err := parallel.For(ctx, len(workers), len(subtrees), func(worker, i int) error {
			w := &workers[worker]
			if w.math == nil {
				w.reset(f, len(m.Leak))
			}
			err := w.factorFronts(ctx, p, m, subtrees[i].start, subtrees[i].end.front, workerPool{threads: 1})
			updates[i] = update[T]{slices.Clone(w.updateStack), slices.Clone(w.updateStates)}
			w.updateStack, w.updateStates = w.updateStack[:0], w.updateStates[:0]
			return err
		})
		if err != nil {
			return err
		}
	}
	topWorkers := workerPool{new(parallel.Pool), threads}
	defer topWorkers.pool.Close()
	var position cursor
	for i, root := range updates {
		if err := f.top.factorFronts(ctx, p, m, position, subtrees[i].start.front, topWorkers); err != nil {
			return err
		}
		f.top.updateStack, f.top.updateStates, position = append(f.top.updateStack, root.cells...), append(f.top.updateStates, root.states...), subtrees[i].end
	}
	err := f.top.factorFronts(ctx, p, m, position, len(p.fronts), topWorkers)
	if len(m.Leak) > maxSingleFrontStates {
		f.top = assembler[T]{}
	}
	return err
}

// An update is the Schur complement that a subtree leaves to its parent.
type update[T any] struct {
	cells  []T
	states [][]int32
}
