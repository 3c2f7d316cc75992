package solver

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// A pusher runs forward push on one range of ids, and writes to no page outside it.
type pusher struct {
	*Solver
	pushBatch
	queue []store.ID

	work       int64   // pages pushed plus links followed
	massDelta  float64 // to add to Solver.Mass
	driftDelta float64 // to add to Solver.drift
}

// A pushBatch is the part of a pusher that the assembly kernel uses.
type pushBatch struct {
	first                          store.ID
	local                          []float64 // the residuals of the range
	localFlags                     []uint8
	remoteUpdates                  []residualUpdate // for pages outside the range
	threshold, damping, relaxation float64

	tasks []pushTask // with capacity for prefetchDistance more
	// The kernel returns the sum and L1 norm of the amounts pushed, and the L1 norm of all
	// the residuals that it wrote.
	amountSum, amountNorm, residualNorm float64
}

type pushTask struct {
	row    []store.ID
	visits *float64
	index  uint32 // in pushBatch.local
}

type residualUpdate struct {
	page   store.ID
	amount float64
}

const (
	batchSize        = 256
	prefetchDistance = 8 // in tasks
	// maxVisitDecrease is the largest fraction of a page's visits that a push removes, so
	// that a reachable page keeps positive visits.
	maxVisitDecrease = 1 - 0x1p-10
)

// getRelaxation returns the over-relaxation factor ω, which saves about a fifth of the pushes
// on web graphs. Any ω below 2/(1+α) makes every push decrease ‖r‖₁.
func getRelaxation(damping float64) float64 {
	return 1 + min(0.9*(1-damping)/(1+damping), damping/10)
}

// setRange prepares p for the ids [first, end), and keeps its buffers.
func (p *pusher) setRange(s *Solver, first, end int, threshold float64) {
	*p = pusher{Solver: s, queue: p.queue, pushBatch: pushBatch{
		first: store.ID(first), local: s.r[first:end], localFlags: s.flags[first:end],
		remoteUpdates: p.remoteUpdates[:0], threshold: threshold, damping: s.opt.Damping, relaxation: getRelaxation(s.opt.Damping), tasks: p.tasks,
	}}
}

// pushSequentially runs edit with a pusher for all ids.
func (s *Solver) pushSequentially(edit func(*pusher)) {
	var p pusher
	p.setRange(s, 0, len(s.r), math.Inf(1))
	edit(&p)
	s.Mass, s.drift = s.Mass+p.massDelta, s.drift+p.driftDelta
	for i := range s.regions {
		flags := s.flags[i*regionSize : min((i+1)*regionSize, len(s.flags))]
		s.regions[i].isModified = s.regions[i].isModified || bytes.IndexByte(flags, modifiedFlag) >= 0
	}
}

// pushRegion pushes the pages above threshold in rounds, each in the order of ids, until
// none is left or a limit is reached. It returns the residual that remains above threshold.
func (p *pusher) pushRegion(ctx context.Context, region int) (unpushed float64) {
	const maxRounds = 4
	p.queue = p.scanRegion(p.queue[:0], region, p.threshold)
	if len(p.queue) == 0 {
		return 0
	}
	for round := 0; len(p.queue) > 0 && round < maxRounds && (round == 0 || ctx.Err() == nil); round++ {
		for pages := range slices.Chunk(p.queue, batchSize) {
			p.pushAll(pages)
		}
		p.queue = p.appendActive(p.queue[:0], region)
	}
	for _, u := range p.queue {
		unpushed += math.Abs(p.r[u])
	}
	p.scanRegion(nil, region, math.Inf(1))
	return unpushed
}

// pushAll pushes up to batchSize pages.
func (p *pusher) pushAll(pages []store.ID) {
	tasks, taskCount, linkCount := slices.Grow(p.tasks[:0], len(pages)+prefetchDistance)[:len(pages)], 0, 0
	// This loop has no unpredictable branch, so its cache misses overlap.
	for i, chunks := 0, p.View.Chunks; i < len(pages); i++ {
		tasks[i].row = chunks[pages[i]/store.ChunkSize].Targets(pages[i])
	}
	for i, u := range pages {
		if !hasAssembly || len(p.View.Chunk(u).Weights(u)) > 0 {
			p.push(u)
			continue
		}
		task := &tasks[taskCount]
		task.row, task.visits, task.index = tasks[i].row, &p.getWritableVisits(u / store.ChunkSize)[u%store.ChunkSize], u-p.first
		taskCount, linkCount = taskCount+1, linkCount+len(task.row)
	}
	p.tasks = tasks[:taskCount]
	if taskCount > 0 {
		p.remoteUpdates = slices.Grow(p.remoteUpdates, linkCount)
		pushBatchAVX2(&p.pushBatch)
		p.work += int64(taskCount + linkCount)
		p.massDelta += p.amountSum
		p.driftDelta += roundingError * (4*p.amountNorm + p.residualNorm)
	}
}

// push moves ω times the residual of u to its visits.
func (p *pusher) push(u store.ID) {
	p.addVisits(u, max(p.relaxation*p.r[u], -maxVisitDecrease*p.Visits(u)))
}

// addVisits adds amount, at least −y(u), to the visits of u, and updates the residual.
func (p *pusher) addVisits(u store.ID, amount float64) {
	y := &p.getWritableVisits(u / store.ChunkSize)[u%store.ChunkSize]
	next := *y + amount
	amount, *y = next-*y, next
	p.r[u] -= amount
	p.flags[u] = modifiedFlag
	p.massDelta += amount
	p.driftDelta += roundingError * (2*math.Abs(amount) + math.Abs(p.r[u])) // amount's rounding counts here and in the row
	chunk := p.View.Chunk(u)
	row := chunk.Targets(u)
	p.work += int64(len(row)) + 1
	p.distribute(row, chunk.Weights(u), amount)
}

// distribute adds α·visits to the residuals of row, in proportion to weights if there are any.
func (p *pusher) distribute(row []store.ID, weights []float64, visits float64) {
	p.driftDelta += 2 * roundingError * math.Abs(visits)
	if len(weights) == 0 {
		p.addToEach(row, p.damping/float64(len(row))*visits)
		return
	}
	p.driftDelta += 4 * roundingError * math.Abs(visits)
	var total vec.Sum
	for _, weight := range weights {
		total.Add(weight)
	}
	for i, weight := range weights {
		p.addToEach(row[i:i+1], p.damping*visits*(weight/total.Value()))
	}
}

// addToEach adds amount to the residual of each page of row.
func (p *pusher) addToEach(row []store.ID, amount float64) {
	first, local, flags := p.first, p.local, p.localFlags[:len(p.local)]
	threshold, residualNorm := math.Float64bits(p.threshold), 0.0
	for _, target := range row {
		i := uint(target - first)
		if i >= uint(len(local)) {
			p.remoteUpdates = append(p.remoteUpdates, residualUpdate{target, amount})
			continue
		}
		local[i] += amount
		magnitude := math.Abs(local[i])
		residualNorm += magnitude
		flags[i] = modifiedFlag | uint8((threshold-math.Float64bits(magnitude))>>63)*activeFlag
	}
	p.driftDelta += roundingError * residualNorm
}
