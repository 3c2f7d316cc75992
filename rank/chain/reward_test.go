package chain

import (
	"math"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

func TestRewardUntilTarget(t *testing.T) {
	forEachMethod(t, func(t *testing.T, method Method, tolerance float64) {
		c := newNormalizedChain(parseGraph(t, "0>1:9 0>2:1 1>0:9 1>2:1 2>2:1"), method)
		for _, test := range [][2][]float64{{{-10, -10, -10}, {-100, -100, -10}}, {{19, 0, 0}, {100, 90, 0}}, {{19, -38, 1}, {-80, -110, 1}}} {
			h := testutil.Must(c.HitWith(t.Context(), newStates(2), nil, HitOptions{Reward: test[0]}))
			testutil.AssertClose(t, "reward", h.MeanReward, test[1], 4*tolerance)
		}
	})
}

// A fair game that is won from i lasts (goal² − i²)/3 steps on average.
func TestConditionalTimeOfFairGame(t *testing.T) {
	const goal = 30
	forEachMethod(t, func(t *testing.T, method Method, tolerance float64) {
		c := newNormalizedChain(buildGraph(t, func(add addEdge) {
			for v := 1; v < goal; v++ {
				add(v, v-1, 1)
				add(v, v+1, 1)
			}
		}), method)
		h := testutil.Must(c.HitWith(t.Context(), newStates(goal), nil, HitOptions{Conditional: true, Reward: make([]float64, goal+1)}))
		var expected []float64
		for i := 1; i < goal; i++ {
			expected = append(expected, float64(goal*goal-i*i)/3)
		}
		testutil.AssertClose(t, "conditional time", h.ConditionalMeanSteps[1:], append(expected, 1), tolerance)
		if !math.IsNaN(h.ConditionalMeanSteps[0]) || !math.IsNaN(h.MeanReward[1]) {
			t.Errorf("actual conditional time %v and reward %v, expected NaN", h.ConditionalMeanSteps[0], h.MeanReward[1])
		}
	})
}

// At damping 0 each step is uniform, so the first arrival in a set is geometric.
func TestRewardAndConditionalTimeThroughJumps(t *testing.T) {
	forEachMethod(t, func(t *testing.T, method Method, tolerance float64) {
		opt := DefaultOptions()
		opt.Damping, opt.Method = 0, method
		c := testutil.Must(New(parseGraph(t, "0>1:1 2>3:1"), opt))
		h := testutil.Must(c.HitWith(t.Context(), newStates(0), nil, HitOptions{Reward: newVector(5, 1, 2, 4)}))
		testutil.AssertClose(t, "reward", h.MeanReward, newVector(12, 8, 9, 11), tolerance)
		h = testutil.Must(c.HitWith(t.Context(), newStates(0), newStates(1), HitOptions{Conditional: true}))
		testutil.AssertClose(t, "conditional time", h.ConditionalMeanSteps, newVector(2, 2, 2, 2), tolerance)
	})
}
