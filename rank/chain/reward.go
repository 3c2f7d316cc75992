package chain

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

func (c *Chain) checkReward(reward []float64) error {
	if len(reward) != c.n {
		return fmt.Errorf("reward vector has %d entries for %d states", len(reward), c.n)
	}
	if v := slices.IndexFunc(reward, func(r float64) bool { return !(math.Abs(r) <= math.MaxFloat64) }); v >= 0 {
		return fmt.Errorf("reward of state %q must be finite, got %v", c.g.Names().Name(graph.Node(v)), reward[v])
	}
	return nil
}

// solveReward sets MeanReward at the certain states. The positive and the negative
// rewards are solved separately, so that the only subtraction is the last.
func (h *hittingSolver) solveReward(ctx context.Context, s *transient.System, reward []float64) error {
	for _, v := range listMarked(h.certain) {
		h.MeanReward[v] = 0
	}
	for _, sign := range []float64{1, -1} {
		err := s.SolveTime(ctx, func(v graph.Node) float64 {
			if h.c.isHub(v) {
				return 0
			}
			return max(0, sign*reward[v])
		}, func(v graph.Node, total, bound float64) {
			h.MeanReward[v] += sign * total
			h.raiseErrorBound(computeRelativeError(total, bound))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// getPartialTime returns the expectation of the hitting time from v, in which a path
// that never arrives counts as 0.
func (h *hittingSolver) getPartialTime(v graph.Node) float64 {
	switch {
	case h.certain[v]:
		return h.MeanSteps[v]
	case h.uncertain[v]:
		return h.partialTime[v]
	}
	return 0
}

// solveConditional computes the probability p and the partial time t of the uncertain
// states, both to a relative tolerance. With d the duration of a step, t = p·d + Pt.
func (h *hittingSolver) solveConditional(ctx context.Context, s *transient.System) error {
	// The system's costs are per unit of time.
	getBoundaryCost := func(v graph.Node, getValue func(graph.Node) float64) float64 {
		return h.averageSuccessors(v, func(u graph.Node) float64 {
			if h.uncertain[u] {
				return 0
			}
			return getValue(u)
		}) / h.c.getStepDuration(v)
	}
	inputError := h.ErrorBound // the largest relative error of a cost in the second solve
	err := s.SolveTime(ctx, func(v graph.Node) float64 {
		return getBoundaryCost(v, func(u graph.Node) float64 { return h.Probability[u] })
	}, func(v graph.Node, p, bound float64) {
		h.Probability[v], inputError = min(p, 1), max(inputError, computeRelativeError(p, bound))
		h.raiseErrorBound(bound)
	})
	if err != nil {
		return err
	}
	h.partialTime = make([]float64, h.g.Nodes())
	return s.SolveTime(ctx, func(v graph.Node) float64 {
		if h.c.isHub(v) {
			return getBoundaryCost(v, h.getPartialTime)
		}
		return h.Probability[v] + getBoundaryCost(v, h.getPartialTime)
	}, func(v graph.Node, time, bound float64) {
		h.partialTime[v] = math.NaN()
		if quotientError := computeRelativeError(1, computeRelativeError(time, bound)+2*inputError); quotientError <= h.c.opt.Tol {
			h.partialTime[v] = time
			h.raiseErrorBound(quotientError)
		}
	})
}

func (h *hittingSolver) setConditionalMeanSteps() {
	h.ConditionalMeanSteps = make([]float64, h.g.Nodes())
	for v, p := range h.Probability {
		h.ConditionalMeanSteps[v] = getConditionalMean(h.MeanSteps[v], h.getPartialTime(graph.Node(v)), p)
	}
}

func getConditionalMean(mean, partialTime, probability float64) float64 {
	const minProbability = 1e-290 // below this, underflow may have removed significant digits
	switch {
	case mean < math.Inf(1):
		return mean
	case probability < minProbability:
		return math.NaN()
	}
	return partialTime / probability
}
