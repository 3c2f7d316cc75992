package transient

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// An EmitFunc receives the solution at one state, and a bound on its iteration
// error: 0 for a direct solution, +Inf if no bound was proved.
type EmitFunc func(v graph.Node, value, bound float64)

// SolveReach emits, for each state that reaches targets, the probability of leaving
// the set through targets, which are distinct states outside it. The tolerance is
// absolute. The cost depends only on the emitted states.
func (s *System) SolveReach(ctx context.Context, targets []graph.Node, emit EmitFunc) error {
	s.allocateInput()
	for _, v := range targets {
		s.propagateBackward(v, 1, 0)
	}
	return s.solvePendingBlocks(ctx, absolute, emit, nil)
}

// SolveTime emits, for every state, the expected cost of the steps until the chain
// leaves the set. The tolerance is relative. Costs must not be negative, and iteration
// is fastest if all are positive.
func (s *System) SolveTime(ctx context.Context, cost func(graph.Node) float64, emit EmitFunc) error {
	s.allocateInput()
	for _, v := range s.members {
		s.x[v] = multiplyOrZero(cost(v), s.getHoldingTime(v))
		s.pending.add(s.getOrderKey(right, s.blockOf[v]))
	}
	return s.solvePendingBlocks(ctx, relative, emit, nil)
}

// SolveVisits starts the chain at the given states of the set with the given masses.
// It emits the expected visits to each state that the chain can reach before it
// leaves, then the probability of each outside state being the one it leaves
// for. The tolerance is relative: per entry if attainable, and otherwise for the sums.
func (s *System) SolveVisits(ctx context.Context, from []graph.Node, mass []float64, visits, exits EmitFunc) error {
	s.allocateInput()
	for i, v := range from {
		s.x[v] += mass[i]
		s.pending.add(s.blockOf[v])
	}
	var outside []graph.Node
	err := s.solvePendingBlocks(ctx, total, func(v graph.Node, departures, bound float64) {
		visits(v, multiplyOrZero(departures, s.getHoldingTime(v)), multiplyOrZero(bound, s.getHoldingTime(v)))
	}, &outside)
	for _, v := range outside {
		x, bound := s.takeInput(v)
		exits(v, x, bound)
	}
	return err
}

// SolveDiagonal emits, for every state, the expected visits to it by a chain that starts
// there: the diagonal of the fundamental matrix. A block is factored once, and each of
// its states then costs one substitution.
func (s *System) SolveDiagonal(ctx context.Context, emit EmitFunc) error {
	for id := range uint32(len(s.starts) - 1) {
		b := s.getBlock(id)
		x := make([]float64, len(b.states))
		for i, v := range b.states {
			clear(x)
			x[i] = 1
			bounds, err := s.solveBlock(ctx, b, total, x)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			bound := 0.0
			if bounds != nil {
				bound = bounds[i]
			}
			emit(v, x[i]*s.getHoldingTime(v), multiplyOrZero(bound, s.getHoldingTime(v)))
		}
	}
	return nil
}

// multiplyOrZero multiplies, with 0·∞ = 0.
func multiplyOrZero(x, factor float64) float64 {
	if x == 0 {
		return 0
	}
	return x * factor
}

// An EmitClassFunc receives the states of a closed class, and a function, safe for concurrent
// use, for weights in proportion to their stationary probabilities. bounds is nil for a direct
// answer, and otherwise holds each weight's relative error.
type EmitClassFunc func(states []graph.Node, getWeight func(index int) extfloat.Float, bounds []float64)

// SolveStationary emits each closed class, numbered by of; other states have
// [scc.None]. The weight of a state is the expected number of visits to it
// between two arrivals at a chosen state of its class.
func SolveStationary(ctx context.Context, g *graph.CSR, of []uint32, classes int, opt Options, emit EmitClassFunc) (Work, error) {
	s, err := newSystem(ctx, g, of, classes, opt)
	if err != nil {
		return Work{}, err
	}
	s.opt.Tol = opt.Tol / 2.5 // classes are independent, but scaling doubles an error
	for id := range uint32(classes) {
		if id%256 == 0 && ctx.Err() != nil {
			return s.Work, ctx.Err()
		}
		b := s.getBlock(id)
		if len(b.states) < 2 {
			if len(b.states) == 1 {
				emit(b.states, func(int) extfloat.Float { return extfloat.From(1) }, nil)
			}
			continue
		}
		s.local = resize(s.local, len(b.states))
		b.cutAt(s.findMaxInDegreeIndex(b), s.local)
		bounds, err := s.iterateOrFactor(ctx, b, total, s.local)
		if err != nil {
			return s.Work, err
		}
		var extended []extfloat.Float
		if bounds == nil {
			extended = b.lu.SolveLeftExtended(s.local)
		}
		for i := range bounds {
			bounds[i] /= s.local[i]
		}
		emit(b.states, func(i int) extfloat.Float {
			if extended != nil {
				return s.multiplyByHoldingTime(extended[i], b.states[i])
			}
			return s.multiplyByHoldingTime(extfloat.From(s.local[i]), b.states[i])
		}, bounds)
		delete(s.cachedBlocks, id)
	}
	return s.Work, nil
}

// multiplyByHoldingTime converts the departures from v to the time spent there.
func (s *System) multiplyByHoldingTime(departures extfloat.Float, v graph.Node) extfloat.Float {
	if s.opt.Rates {
		return departures.Div(extfloat.From(s.exitWeights[v])).Div(extfloat.From(s.g.WeightUnit(v)))
	}
	if all := s.g.OutWeight(v); all != s.exitWeights[v] {
		return departures.Mul(extfloat.From(all)).Div(extfloat.From(s.exitWeights[v]))
	}
	return departures
}

// findMaxInDegreeIndex returns the index in b of the state with the most in-edges.
func (s *System) findMaxInDegreeIndex(b *block) (index int) {
	maxInDegree := int64(0)
	for i, v := range b.states {
		if edges := s.in.Offsets[v+1] - s.in.Offsets[v]; edges > maxInDegree {
			index, maxInDegree = i, edges
		}
	}
	return index
}

// cutAt makes a closed class transient, by turning the edges into b.states[index]
// into leaks, and sets input to the unit vector at index.
func (b *block) cutAt(index int, input []float64) {
	clear(input)
	b.cut, b.matrix.Leak, input[index] = b.states[index], b.matrix.Leak[:0], 1
}

func (s *System) allocateInput() {
	if s.x == nil {
		s.x = memory.Make[float64](len(s.blockOf))
	}
}

// takeInput returns and clears the accumulated right-hand side at v, with its error bound.
func (s *System) takeInput(v graph.Node) (x, bound float64) {
	x, s.x[v] = s.x[v], 0
	if s.inputBounds != nil {
		bound, s.inputBounds[v] = s.inputBounds[v], 0
	}
	return x, bound
}

// getOrderKey maps a block to its position in the solve order of a side. It is its own inverse.
func (s *System) getOrderKey(equationSide side, id uint32) uint32 {
	if equationSide == left {
		return id
	}
	return uint32(len(s.starts)-2) - id
}

// solvePendingBlocks solves the pending blocks in topological order, propagating each
// solution to later blocks. On the left side it lists the outside states that receive mass.
func (s *System) solvePendingBlocks(ctx context.Context, m errorMeasure, emit EmitFunc, outside *[]graph.Node) error {
	for done := 0; ; done++ {
		key, ok := s.pending.pop()
		if !ok {
			return nil
		}
		if done%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		id := s.getOrderKey(m.side(), key)
		b := s.getBlock(id)
		x := resize(s.local, len(b.states))
		s.local = x
		var inputBounds []float64 // the error that came from earlier blocks
		for i, v := range b.states {
			var bound float64
			x[i], bound = s.takeInput(v)
			if bound > 0 {
				if inputBounds == nil {
					inputBounds = memory.Make[float64](len(x))
				}
				inputBounds[i] = bound
			}
		}
		bounds, err := s.solveWithInputBounds(ctx, b, m, x, inputBounds)
		if err != nil {
			return err
		}
		if bounds != nil && s.inputBounds == nil {
			s.inputBounds = memory.Make[float64](len(s.blockOf))
		}
		for i, v := range b.states {
			bound := 0.0
			if bounds != nil {
				bound = bounds[i]
			}
			emit(v, x[i], bound)
			if m.side() == right && id > 0 {
				s.propagateBackward(v, x[i], bound)
			} else if m.side() == left && (len(x) == 1 || s.getLeaks(b)[i] > 0) {
				s.propagateForward(v, x[i], bound, outside)
			}
		}
	}
}

// solveWithInputBounds solves b for x, and returns its error bounds or nil. The error
// in the input, inputBounds, propagates by the same equation as the input.
func (s *System) solveWithInputBounds(ctx context.Context, b *block, m errorMeasure, x, inputBounds []float64) ([]float64, error) {
	var reference []float64 // the scale of each entry of inputBounds
	if inputBounds != nil && len(x) > 1 {
		reference = s.getLeaks(b)
		if m == relative {
			reference = slices.Clone(x)
		}
	}
	bounds, err := s.solveBlock(ctx, b, m, x)
	if err != nil || inputBounds == nil {
		return bounds, err
	}
	if bounds != nil && m != total {
		// An expectation is a convex combination over the exits, so its error is at
		// most the largest of theirs. That saves a second solve.
		maxRatio := 0.0
		for i, e := range inputBounds {
			if e > 0 {
				maxRatio = max(maxRatio, e/reference[i])
			}
		}
		for i, e := range bounds {
			if m == absolute {
				bounds[i] += maxRatio
			} else {
				bounds[i] += maxRatio * (x[i] + e)
			}
		}
		return bounds, nil
	}
	propagatedBounds, err := s.solveBlock(ctx, b, m, inputBounds)
	for _, extra := range [][]float64{bounds, propagatedBounds} {
		for i, e := range extra {
			inputBounds[i] += e
		}
	}
	return inputBounds, err
}

// propagateBackward adds the solution at v to the input of its predecessors in other blocks.
func (s *System) propagateBackward(v graph.Node, x, bound float64) {
	row := s.in.Row(v)
	for k, u := range row.Nodes {
		if id := s.blockOf[u]; id != scc.None && id != s.blockOf[v] {
			s.addInput(u, getJumpProbability(row.Weight(k), s.exitWeights[u]), x, bound)
			s.pending.add(s.getOrderKey(right, id))
		}
	}
}

// propagateForward adds the departures from v to the input of its successors outside its block.
func (s *System) propagateForward(v graph.Node, x, bound float64, outside *[]graph.Node) {
	row := s.out.Row(v)
	for k, u := range row.Nodes {
		id, before := s.blockOf[u], s.x[u]
		if id == s.blockOf[v] {
			continue
		}
		s.addInput(u, getJumpProbability(row.Weight(k), s.exitWeights[v]), x, bound)
		if id != scc.None {
			s.pending.add(id)
		} else if before == 0 && (s.x[u] > 0 || bound > 0) {
			*outside = append(*outside, u)
		}
	}
}

func (s *System) addInput(v graph.Node, q, x, bound float64) {
	s.x[v] += q * x
	if bound > 0 {
		s.inputBounds[v] += q * bound
	}
}

func isInfinite(x float64) bool { return math.IsInf(x, 1) }
