package ppr

import (
	"math"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
)

// A residualProfile bounds the mass Σ M(v,u)·|r(u)| that a residual r has yet to
// deliver to a node v. The coefficients satisfy 0 ≤ M(v,u) ≤ maxShare(v) and Σ M(v,u)·outdeg(u)
// ≤ sensitivity(v), so the worst case is a fractional knapsack, filled in descending
// order of |r(u)|/outdeg(u). The profile is a histogram of those ratios.
type residualProfile struct {
	mass  [profileBuckets]float64 // Σ|r|, by descending ratio
	first int                     // the first bucket after 0 that is not empty
}

// Each bucket is a quarter of a binary order of magnitude, from ratio 2 down.
const (
	profileBuckets = 256
	bucketShift    = 50
	firstBucketKey = 0x4000000000000000 >> bucketShift
)

func (p *residualProfile) add(mass, degree float64) {
	bucket := min(max(firstBucketKey-1-int(math.Float64bits(mass/degree)>>bucketShift), 0), profileBuckets-1)
	p.mass[bucket] += mass
	p.first = min(p.first, max(bucket, 1))
}

// bound fills the knapsack, with each ratio rounded up to the limit of its bucket.
func (p *residualProfile) bound(v nodeInfo) float64 {
	total, sensitivity := p.mass[0], float64(v.sensitivity)/max(float64(v.maxShare), 0x1p-126) // bucket 0 has no upper limit
	for bucket := p.first; bucket < profileBuckets; bucket++ {
		maxRatio := math.Float64frombits(uint64(firstBucketKey-bucket) << bucketShift)
		if maxRatio*sensitivity <= p.mass[bucket] {
			total += maxRatio * sensitivity
			break
		}
		total, sensitivity = total+p.mass[bucket], sensitivity-p.mass[bucket]/maxRatio
	}
	return total * float64(v.maxShare) * (1 + 0x1p-20) // the rounding of the sums
}

// A scoreScale applies the dangling policy, which turns an entry of p into a score.
type scoreScale struct {
	factor, danglingFactor float64   // multiply p
	boundFactor            float64   // multiplies the error bound of p
	relativeError          float64   // of a score
	restart                []float64 // y, or nil
	restartMass            float64   // multiplies y
	restartError           float64   // bounds the error of restartMass·y at any node
}

// newScoreScale takes λ and a bound on its error.
func (e *Engine) newScoreScale(loss, lossError float64) scoreScale {
	s := scoreScale{factor: 1, danglingFactor: 1, boundFactor: 1, relativeError: 8 * model.Roundoff}
	loss, lossError = min(max(loss, 0), e.opt.Damping), lossError+4*model.Roundoff
	switch {
	case e.params.HasDanglingSelfLoops():
		s.danglingFactor = 1 / (1 - e.opt.Damping)
	case e.restart.Scores != nil:
		s.restart, s.restartMass = e.restart.Scores, loss
		s.restartError = lossError*(s.restart[e.restartOrder[0]]+2*e.restart.ErrorBound) + loss*2*e.restart.ErrorBound
	case e.g.Dangling() > 0:
		s.factor, s.danglingFactor, s.boundFactor = 1/(1-loss), 1/(1-loss), 1/max(1-loss-lossError, 1-e.opt.Damping)
		s.relativeError += lossError * s.boundFactor
	}
	return s
}

// newEntry converts an estimate of p at v, and its error bound, to a score.
func (s *scoreScale) newEntry(v graph.Node, isDangling bool, estimate, bound float64) Entry {
	score := estimate * s.factor
	if isDangling {
		score = estimate * s.danglingFactor
	}
	if s.restart != nil {
		score += s.restartMass * s.restart[v]
	}
	return Entry{v, score, bound*s.boundFactor + math.Abs(score)*s.relativeError + s.restartError}
}

// certify selects the top entries from the current state of the push. rounding bounds
// the L1 error of the stored residual. The entries are valid until the next call.
// hasFrontier reports whether some touched node has edges that are not yet expanded.
func (p *pusher) certify(q *preparedQuery, rounding float64) (result Result, hasFrontier bool) {
	profile := residualProfile{first: profileBuckets}
	var danglingMass vec.Sum
	loss, residualNorm := 0.0, 0.0
	for i, r := range p.residual {
		if p.isDangling(i) {
			danglingMass.Add(r)
			continue
		}
		if r != 0 {
			profile.add(math.Abs(r), p.degrees[i])
		}
		loss, residualNorm = loss+r*float64(p.locals[i].loss), residualNorm+math.Abs(r)
		hasFrontier = hasFrontier || p.locals[i].edgeCount == 0
	}
	scale := p.newScoreScale(loss+p.opt.Damping*danglingMass.Value(), residualNorm*p.lossError+rounding)
	p.selector.reset(q)
	maxBound := profile.bound(p.worstNode) + rounding
	for i := range p.locals {
		v, estimate := p.locals[i].node, (1-p.opt.Damping)*(p.locals[i].pushed+p.residual[i])
		if p.selector.isRelevant(scale.newEntry(v, p.isDangling(i), estimate, maxBound)) {
			p.selector.offer(scale.newEntry(v, p.isDangling(i), estimate, profile.bound(p.nodes[v])+rounding))
		}
	}

	// An untouched node scores only what the residual or the restart vector brings it.
	untouchedBound := 0.0
	if hasFrontier {
		untouchedBound = maxBound
	}
	untouchedLimit := untouchedBound*scale.boundFactor + scale.restartError
	if scale.restart != nil {
		restartCount := min(len(p.restartOrder), q.Top+len(q.excluded)+1)
		for _, v := range p.restartOrder[:restartCount] {
			if p.localIndex[v] == 0 {
				p.selector.offer(scale.newEntry(v, false, 0, min(untouchedBound, profile.bound(p.nodes[v])+rounding)))
			}
		}
		if restartCount < len(p.restartOrder) {
			untouchedLimit += scale.restartMass * scale.restart[p.restartOrder[restartCount]] * (1 + scale.relativeError)
		}
	}
	p.selector.omittedLimit = max(p.selector.omittedLimit, untouchedLimit)
	return p.selector.finish(), hasFrontier
}
