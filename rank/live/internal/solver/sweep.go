package solver

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// computeNextThreshold returns the threshold for the next sweep. It is unchanged if the
// residual still above it, unpushed, is most of the excess. Otherwise it decreases
// quickly to near the residual tolerance per page, and slowly from there, since too low
// a threshold activates the whole graph.
func (s *Solver) computeNextThreshold(threshold, unpushed float64) float64 {
	tolerance := s.getResidualTolerance()
	if unpushed > 0 && unpushed > s.total.errorNorm()-tolerance {
		return threshold
	}
	threshold = min(threshold, s.total.maxAbs)
	return max(threshold/4, min(threshold*0.7, 2.5*tolerance/float64(s.View.PageCount)))
}

// remoteUpdateCost is the extra work of a link between regions, in links.
const remoteUpdateCost = 3

// An outbox holds the updates that one region's pushes made to other regions.
type outbox struct {
	updates []residualUpdate
	offsets []int32 // the updates for region i are updates[offsets[i]:offsets[i+1]]
}

// fill replaces the contents of o by updates, with a stable counting sort.
func (o *outbox) fill(updates []residualUpdate, regionCount int) {
	sorted, offsets := padTo(o.updates[:0], len(updates)), memory.Resize(o.offsets, regionCount+2)
	clear(offsets)
	for _, update := range updates {
		offsets[update.page/regionSize+2]++
	}
	for i := range regionCount {
		offsets[i+2] += offsets[i+1]
	}
	for _, update := range updates {
		next := &offsets[update.page/regionSize+1]
		sorted[*next] = update
		*next++
	}
	o.updates, o.offsets = sorted, offsets
}

// A regionResult holds the totals of one region in one sweep.
type regionResult struct {
	work                            int64
	massDelta, driftDelta, unpushed float64
}

// sweep processes all regions in parallel: it applies the updates that each received in the
// previous sweep, and pushes its residuals above threshold. Every sum has a fixed order, so
// the result does not depend on the thread count. If ctx is canceled, only one region pushes.
//
// It returns the work done, and an estimate of the residual that remains above threshold.
// The residual and its summaries then lack the updates between regions, until a sweep with
// an infinite threshold, which pushes nothing.
func (s *Solver) sweep(ctx context.Context, threshold float64) (work int64, unpushed float64) {
	var active []int
	firstPushing := -1
	for i := range s.regions {
		if region := &s.regions[i]; region.isModified || region.maxAbs > threshold {
			active = append(active, i)
			if firstPushing < 0 && region.maxAbs > threshold {
				firstPushing = i
			}
		}
	}
	received, results := s.outboxes, make([]regionResult, len(active))
	s.outboxes, s.spareOutboxes = padTo(s.spareOutboxes[:0], len(active)), received
	s.pushers = padTo(s.pushers, max(len(s.pushers), min(len(active), parallel.ResolveThreadCount(s.opt.Threads))))
	parallel.Each(s.opt.Threads, len(active), func(worker, i int) {
		p, region := s.pushers[worker], active[i]
		p.setRange(s, region*regionSize, min((region+1)*regionSize, len(s.r)), threshold)
		if region != firstPushing && ctx.Err() != nil {
			p.threshold = math.Inf(1)
		}
		p.applyUpdates(received, region)
		unpushed := p.pushRegion(ctx, region)
		for _, update := range p.remoteUpdates {
			unpushed += max(0, math.Abs(update.amount)-threshold)
		}
		s.outboxes[i].fill(p.remoteUpdates, len(s.regions))
		s.pushers[worker], results[i] = p, regionResult{p.work + remoteUpdateCost*int64(len(p.remoteUpdates)), p.massDelta, p.driftDelta, unpushed}
	})
	for i, result := range results {
		s.Mass, s.drift = s.Mass+result.massDelta, s.drift+result.driftDelta
		work, unpushed = work+result.work, unpushed+result.unpushed
		for region, offsets := 0, s.outboxes[i].offsets; region < len(s.regions); region++ {
			s.regions[region].isModified = s.regions[region].isModified || offsets[region] < offsets[region+1]
		}
	}
	s.total = blockSummary{}
	for _, region := range s.regions {
		s.total.accumulate(region.blockSummary)
	}
	return work, unpushed
}

// applyUpdates adds the updates for a region to the residual. They are scattered, so it
// adjusts the summaries of their blocks without a scan, and charges that rounding to drift.
func (p *pusher) applyUpdates(outboxes []outbox, region int) {
	r, blocks, magnitudes := p.r, p.blocks, 0.0
	for _, o := range outboxes {
		for _, update := range o.updates[o.offsets[region]:o.offsets[region+1]] {
			block, old := &blocks[update.page/blockSize], r[update.page]
			sum := old + update.amount
			r[update.page] = sum
			oldMagnitude, magnitude := math.Abs(old), math.Abs(sum)
			magnitudes += math.Abs(block.normL1) + oldMagnitude + magnitude
			block.sum += sum - old
			block.normL1 += magnitude - oldMagnitude
			block.maxAbs = math.Float64frombits(max(math.Float64bits(block.maxAbs), math.Float64bits(magnitude)))
		}
	}
	// The second factor covers the error that each sum had from its last scan.
	p.driftDelta += 3 * roundingError * magnitudes * (blockSize / 8)
}

// releaseBuffers frees the sweep's buffers if they are large. All updates must have been applied.
func (s *Solver) releaseBuffers() {
	capacity := 0
	for _, outboxes := range [][]outbox{s.outboxes, s.spareOutboxes} {
		for _, o := range outboxes[:cap(outboxes)] {
			capacity += cap(o.updates)
		}
	}
	s.outboxes = s.outboxes[:0]
	if capacity > len(s.r)/4 {
		s.outboxes, s.spareOutboxes, s.pushers = nil, nil, nil
	}
	for i := range s.pushers {
		p := &s.pushers[i]
		clear(p.tasks[:cap(p.tasks)]) // they point into chunks that may be replaced
		p.local, p.localFlags = nil, nil
	}
}
