package gth

import (
	"context"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// arithmetic is the set of scalar and row operations that elimination needs on T.
type arithmetic[T any] interface {
	zeros(n int) []T
	addFloat(a T, b float64) T
	div(a, b T) T
	dot(start T, a, b []T) T
	addScaled(dst []T, a T, src []T)
	scatter(dst []T, indices []int32, src []T) // dst[at[i]] += src[i]

	// eliminate removes the first pivots states of a. It leaves each pivot on
	// the diagonal, its normalized out-transitions to the right of it, and its
	// in-transitions below it.
	eliminate(ctx context.Context, a frontalMatrix[T], pivots int, workers workerPool) error
}

var (
	_ arithmetic[float64]        = float64Arithmetic{}
	_ arithmetic[extfloat.Float] = extendedArithmetic{}
)

// A workerPool runs the parallel loops within a front, which are too short to start goroutines for.
type workerPool struct {
	pool    *parallel.Pool
	threads int
}

// A frontalMatrix is a dense front: size rows, each of size transitions and the leak.
// Diagonal entries are self-loops, and are ignored.
type frontalMatrix[T any] struct {
	cells        []T
	size, stride int
}

func (a frontalMatrix[T]) row(i int) []T { return a.cells[i*a.stride:][:a.size+1] }

// factors holds, for each front in turn, the pivots' rows and then the pivots'
// columns of the other rows.
type factors[T any] struct {
	math   arithmetic[T]
	values []T
	local  []T          // a vector, gathered for one front
	top    assembler[T] // for the fronts outside the concurrent subtrees
}

// An assembler is the workspace of one goroutine of a factorization.
type assembler[T any] struct {
	math         arithmetic[T]
	values       []T // of the factors
	cells        []T
	updateStack  []T       // update matrices (Schur complements) not yet added to their parents
	updateStates [][]int32 // the states of each update matrix
	frontIndex   []int32   // index of each state in the current front, or none
	indices      []int32
}

func (f *assembler[T]) reset(target *factors[T], stateCount int) {
	f.math, f.values, f.updateStack, f.updateStates = target.math, target.values, f.updateStack[:0], f.updateStates[:0]
	f.frontIndex, f.indices = memory.Resize(f.frontIndex, stateCount), memory.Resize(f.indices, len(target.local)+1)
	for v := range f.frontIndex {
		f.frontIndex[v] = none
	}
}

// factorFronts eliminates the fronts from start up to the index end.
func (f *assembler[T]) factorFronts(ctx context.Context, p *plan, m *Matrix, start cursor, end int, workers workerPool) error {
	all, values := p.states[start.state:], f.values[:start.value]
	for i, fr := range p.fronts[start.front:end] {
		if i%256 == 255 && ctx.Err() != nil {
			return ctx.Err()
		}
		k, size := int(fr.pivots), int(fr.size)
		states := all[:size]
		all = all[size:]
		if cellCount := (size+tileRows)*stride(size) + tileCols; cellCount > len(f.cells) {
			f.cells = f.math.zeros(cellCount + cellCount/2)
		}
		a := frontalMatrix[T]{f.cells, size, stride(size)}
		clear(a.cells[:size*a.stride])
		for j, v := range states {
			f.frontIndex[v] = int32(j)
		}
		f.addEntries(a, m, states, k)
		for range fr.children {
			f.addChild(a)
		}
		if err := f.math.eliminate(ctx, a, k, workers); err != nil {
			return err
		}
		for j := range k {
			values = append(values, a.row(j)[:size]...)
		}
		for _, v := range states {
			f.frontIndex[v] = none
		}
		if updateSize := (size - k) * (size - k + 1); len(f.updateStack)+updateSize > cap(f.updateStack) {
			f.updateStack = append(f.math.zeros(3 * (len(f.updateStack) + updateSize))[:0], f.updateStack...)
		}
		for j := k; j < size; j++ {
			values = append(values, a.row(j)[:k]...)
			f.updateStack = append(f.updateStack, a.row(j)[k:]...)
		}
		if size > k {
			f.updateStates = append(f.updateStates, states[k:])
		}
	}
	return nil
}

// stride includes the leak column, and keeps long rows off the same cache sets.
func stride(size int) int {
	if size < 64 {
		return size + 1
	}
	return (size+8)&^7 | 8
}

// addEntries assembles into a the entries of m in the rows and columns of its pivots.
func (f *assembler[T]) addEntries(a frontalMatrix[T], m *Matrix, states []int32, pivots int) {
	for i, v := range states[:pivots] {
		row := a.row(i)
		row[a.size] = f.math.addFloat(row[a.size], m.Leak[v])
		for e := m.Out.Offsets[v]; e < m.Out.Offsets[v+1]; e++ {
			if j := f.frontIndex[m.Out.Cols[e]]; j != none {
				row[j] = f.math.addFloat(row[j], m.Out.Values[e])
			}
		}
		for e := m.In.Offsets[v]; e < m.In.Offsets[v+1]; e++ {
			if j := int(f.frontIndex[m.In.Cols[e]]); j >= pivots {
				cell := &a.cells[j*a.stride+i]
				*cell = f.math.addFloat(*cell, m.In.Values[e])
			}
		}
	}
}

// addChild pops the top update matrix and adds it to a (the extend-add operation).
func (f *assembler[T]) addChild(a frontalMatrix[T]) {
	states := f.updateStates[len(f.updateStates)-1]
	f.updateStates = f.updateStates[:len(f.updateStates)-1]
	n := len(states)
	indices := f.indices[:n+1]
	for i, v := range states {
		indices[i] = f.frontIndex[v]
	}
	indices[n] = int32(a.size)
	start := len(f.updateStack) - n*(n+1)
	for i := range n {
		f.math.scatter(a.row(int(indices[i])), indices, f.updateStack[start+i*(n+1):][:n+1])
	}
	f.updateStack = f.updateStack[:start]
}

// A frontSolve holds one front's operands in a triangular solve.
type frontSolve[T any] struct {
	x            []T // the vector at the front's states
	upper, lower []T // pivots × size, and the rest × pivots
	pivots       int
}

func (s frontSolve[T]) row(i int) []T {
	if i < s.pivots {
		return s.upper[i*len(s.x):][:len(s.x)]
	}
	return s.lower[(i-s.pivots)*s.pivots:][:s.pivots]
}

// substitute applies forward to every front in order, then backward, unless it is nil, in reverse order.
func (f *factors[T]) substitute(p *plan, x []T, forward, backward func(frontSolve[T])) {
	apply := func(fr front, states []int32, values []T, operation func(frontSolve[T])) {
		local, k := f.local[:fr.size], int(fr.pivots)
		for i := range local {
			local[i] = x[states[i]]
		}
		operation(frontSolve[T]{local, values, values[k*len(local):], k})
		for i, value := range local {
			x[states[i]] = value
		}
	}
	state, value := 0, 0
	for _, fr := range p.fronts {
		apply(fr, p.states[state:], f.values[value:], forward)
		state, value = state+int(fr.size), value+fr.entryCount()
	}
	if backward == nil {
		return
	}
	for _, fr := range slices.Backward(p.fronts) {
		state, value = state-int(fr.size), value-fr.entryCount()
		apply(fr, p.states[state:], f.values[value:], backward)
	}
}

func (f front) entryCount() int { return int(f.pivots) * int(2*f.size-f.pivots) }

func (f *factors[T]) forwardRight(s frontSolve[T]) {
	for i := range s.x {
		row := s.row(i)
		s.x[i] = f.math.dot(s.x[i], row[:min(i, s.pivots)], s.x)
		if i < s.pivots {
			s.x[i] = f.math.div(s.x[i], row[i])
		}
	}
}

func (f *factors[T]) solveRight(p *plan, x []T) {
	f.substitute(p, x, f.forwardRight, func(s frontSolve[T]) {
		for i := s.pivots - 1; i >= 0; i-- {
			s.x[i] = f.math.dot(s.x[i], s.row(i)[i+1:], s.x[i+1:])
		}
	})
}

func (f *factors[T]) solveLeft(p *plan, y []T) {
	f.substitute(p, y, func(s frontSolve[T]) {
		for i := range s.pivots {
			f.math.addScaled(s.x[i+1:], s.x[i], s.row(i)[i+1:])
		}
	}, func(s frontSolve[T]) {
		for i := len(s.x) - 1; i >= 0; i-- {
			row := s.row(i)
			if i < s.pivots {
				s.x[i] = f.math.div(s.x[i], row[i])
			}
			f.math.addScaled(s.x, s.x[i], row[:min(i, s.pivots)])
		}
	})
}
