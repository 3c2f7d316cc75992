package ppr

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
)

// A pusher solves one query at a time by forward push, on a copy of the subgraph
// that the query touches. Local indices follow the order of discovery. It maintains
//
//	r = s − (I − αPᵀ)y, and so Ms = (1−α)y + Mr,
//
// where y is the mass pushed from each node and r is the residual.
type pusher struct {
	*Engine
	localIndex []uint32 // by node: its local index plus 1, or 0

	// By local index.
	locals   []localNode
	degrees  []float64 // +Inf for a dangling node, whose residual is never pushed
	residual []float64
	previous []float64 // the residual before the last sweep, for extrapolation

	targets  []uint32 // the out-edges of the expanded nodes
	pushes   []push   // those of the last sweep
	work     int64    // edges and nodes read so far
	selector selector
	volume   int64 // the sum of the touched nodes' out-degrees
}

type localNode struct {
	node      graph.Node
	loss      float32
	firstEdge int32   // in targets
	edgeCount int32   // 0 until the node is expanded
	scale     float64 // α ÷ the node's out-weight
	pushed    float64 // its entry of y
}

type push struct {
	index int
	mass  float64
}

func (p *pusher) addNode(v graph.Node) {
	info := &p.nodes[v]
	p.locals, p.degrees = append(p.locals, localNode{node: v, loss: info.loss}), append(p.degrees, float64(info.degree))
	p.residual = append(p.residual, 0)
	p.localIndex[v] = uint32(len(p.locals))
	if info.degree <= math.MaxFloat32 {
		p.volume += int64(info.degree)
	}
}

func (p *pusher) isDangling(i int) bool { return p.degrees[i] > math.MaxFloat64 }

// expand copies the out-edges of local node i.
func (p *pusher) expand(i int) {
	local := &p.locals[i]
	row, first := p.out.Row(local.node), len(p.targets)
	outWeight := float64(len(row.Nodes))
	if row.Weights != nil {
		outWeight = p.g.OutWeight(local.node)
	}
	local.firstEdge, local.edgeCount, local.scale = int32(first), int32(len(row.Nodes)), p.opt.Damping/outWeight
	p.targets = slices.Grow(p.targets, len(row.Nodes))[:first+len(row.Nodes)]
	targets, localIndex := p.targets[first:][:len(row.Nodes)], p.localIndex
	for k, target := range row.Nodes {
		if localIndex[target] == 0 {
			p.addNode(target)
		}
		targets[k] = localIndex[target] - 1
	}
}

func (p *pusher) reset() {
	for i := range p.locals {
		p.localIndex[p.locals[i].node] = 0
	}
	p.locals, p.degrees, p.residual, p.targets, p.work, p.volume = p.locals[:0], p.degrees[:0], p.residual[:0], p.targets[:0], 0, 0
}

// getEdges returns the local targets of a node, if expanded, and their weights or nil.
func (p *pusher) getEdges(local *localNode) (targets []uint32, weights []float64) {
	if p.out.Weights != nil {
		weights = p.out.Weights[p.out.Offsets[local.node]:]
	}
	return p.targets[local.firstEdge:][:local.edgeCount], weights
}

const maskWidth = 64

// maskAboveThresholdPortable sets bit i if |residual[i]| > threshold × degrees[i],
// for the first maskWidth entries.
func maskAboveThresholdPortable(residual, degrees []float64, threshold float64) (mask uint64) {
	for i, r := range residual[:min(len(residual), maskWidth)] {
		if math.Abs(r) > threshold*degrees[i] {
			mask |= 1 << i
		}
	}
	return mask
}

// sweep pushes each residual above threshold × outdeg, in order of discovery. It
// returns the mass pushed for each edge, on average.
func (p *pusher) sweep(threshold float64) (meanRatio float64) {
	p.pushes = p.pushes[:0]
	pushedMass, pushedEdges := 0.0, 0
	for start := 0; start < len(p.residual) && !p.hasSpread(threshold); start += maskWidth {
		for mask := maskAboveThreshold(p.residual[start:], p.degrees[start:], threshold); mask != 0; mask &= mask - 1 {
			i := start + bits.TrailingZeros64(mask)
			if p.locals[i].edgeCount == 0 {
				p.expand(i)
			}
			residual, local := p.residual, &p.locals[i]
			mass := residual[i]
			residual[i] = 0
			local.pushed += mass
			p.pushes = append(p.pushes, push{i, mass})
			targets, weights := p.getEdges(local)
			pushedMass, pushedEdges = pushedMass+math.Abs(mass), pushedEdges+len(targets)
			scatter(residual, targets, weights, mass*local.scale)
		}
	}
	p.work += int64(16 + len(p.locals)/4 + 8*len(p.pushes) + pushedEdges)
	return pushedMass / float64(max(pushedEdges, 1))
}

// scatter is not inlined, so that its loop keeps its variables in registers.
//
//go:noinline
func scatter(residual []float64, targets []uint32, weights []float64, share float64) {
	if weights == nil {
		for _, j := range targets {
			residual[j] += share
		}
		return
	}
	for k, j := range targets {
		residual[j] += share * weights[k]
	}
}

// sweepAndExtrapolate follows a sweep by Aitken extrapolation. Any multiple of the
// sweep's changes to y and r preserves the invariant, so it adds the multiple that
// minimizes r on the pushed nodes, in the least-squares sense. That reads no edge.
func (p *pusher) sweepAndExtrapolate(threshold float64) (meanRatio float64) {
	p.previous = append(p.previous[:0], p.residual...)
	meanRatio = p.sweep(threshold)
	p.previous = append(p.previous, make([]float64, len(p.residual)-len(p.previous))...)
	var product, changeNorm, residualNorm float64
	for _, push := range p.pushes {
		r, scale := p.residual[push.index], 1/p.degrees[push.index]
		change := r - p.previous[push.index]
		product, changeNorm, residualNorm = product+scale*r*change, changeNorm+scale*change*change, residualNorm+scale*r*r
	}
	factor := -product / changeNorm
	if !(factor > 0 && product*product > minGain*changeNorm*residualNorm) {
		return meanRatio
	}
	vec.AddScaled(p.previous, p.previous, -1, p.residual)
	vec.AddScaled(p.residual, p.residual, -factor, p.previous)
	for _, push := range p.pushes {
		p.locals[push.index].pushed += factor * push.mass
	}
	return meanRatio
}

// recomputeResidual sets r from its definition, which discards the rounding errors
// of all earlier pushes. It returns a running bound on its own rounding error, in L1.
func (p *pusher) recomputeResidual(seeds []Seed) float64 {
	residual, magnitude := p.residual, 4.0
	clear(residual)
	for i, seed := range seeds {
		residual[i] = seed.Weight
	}
	for i := range p.locals {
		local := &p.locals[i]
		if local.edgeCount == 0 {
			continue
		}
		residual[i] -= local.pushed
		magnitude += math.Abs(residual[i]) + 64*math.Abs(local.pushed) // the errors of scale and of each product
		targets, weights := p.getEdges(local)
		share := local.pushed * local.scale
		for k, j := range targets {
			residual[j] += share * graph.Row{Weights: weights}.Weight(k)
			magnitude += math.Abs(residual[j])
		}
	}
	return 2 * magnitude * model.Roundoff
}

// The push schedule. The threshold follows the residual down, so that a sweep pushes
// the largest residuals again before it expands nodes for small ones.
const (
	initialThreshold = 1e-3
	maxDecay         = 0.4 // the smallest ratio of successive thresholds
	thresholdLag     = 8   // the mean pushed ratio ÷ the next threshold
	minGain          = 0.3 // the fraction of the squared residual that extrapolation must remove
)

// hasSpread reports whether a global solve has become cheaper than pushing on. Either
// the touched nodes have a large share of the edges while the threshold still leaves a
// large residual on them, or the work equals that of a few passes.
func (p *pusher) hasSpread(threshold float64) bool {
	const minVolume, maxVolume, minWork = 1 << 18, 1 << 28, 1 << 23
	return p.volume > max(p.g.Edges()/4, minVolume) && threshold*float64(p.volume) > 2e4*p.opt.Tol ||
		p.volume > maxVolume || p.work > max(4*p.g.Edges()+32*int64(p.g.Nodes()), minWork)
}

// solve pushes until the result is certified. It returns false if the query needs
// a global solve.
func (p *pusher) solve(ctx context.Context, q *preparedQuery) (result Result, solved bool, err error) {
	defer p.reset()
	for i, seed := range q.Seeds {
		p.addNode(seed.Node)
		p.residual[i] = seed.Weight
	}
	tolerance := p.opt.Tol
	threshold, target, minTarget := initialThreshold, tolerance, max(tolerance*0x1p-60, 0x1p-1000)
	for sweep := 0; !p.hasSpread(threshold) && target >= minTarget/64 && ctx.Err() == nil; sweep++ {
		var meanRatio float64
		if sweep%2 == 0 {
			meanRatio = p.sweep(threshold)
		} else {
			meanRatio = p.sweepAndExtrapolate(threshold)
		}
		if threshold > target || meanRatio > thresholdLag*target {
			threshold = max(min(threshold, meanRatio/thresholdLag), threshold*maxDecay, target)
			continue
		}
		result, hasFrontier := p.certify(q, 0)
		reduction := min(max(tolerance/result.ErrorBound, 1.0/64), 0.8)
		if result.ErrorBound <= tolerance && len(result.Entries) < q.Top && hasFrontier && target >= minTarget {
			reduction = 1.0 / 64 // more nodes are reachable, with scores below the tolerance
		} else if result.ErrorBound <= tolerance {
			rounding := p.recomputeResidual(q.Seeds)
			result, _ = p.certify(q, rounding)
			if result.ErrorBound <= tolerance || rounding > tolerance/8 {
				result.Entries = slices.Clone(result.Entries)
				return result, result.ErrorBound <= tolerance, nil
			}
		}
		target *= reduction
	}
	return Result{}, false, ctx.Err()
}
