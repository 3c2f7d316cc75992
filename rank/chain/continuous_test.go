package chain

import (
	"errors"
	"math"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/testutil"
)

const queueRates = "0>1:4 1>0:3 1>2:4 2>1:6"

func newContinuousChain(g *graph.CSR, method Method) *Chain {
	opt := DefaultOptions()
	opt.Rates, opt.Method = true, method
	return testutil.Must(New(g, opt))
}

// forEachMethod calls check with each method and the accuracy that it must reach.
func forEachMethod(t *testing.T, check func(t *testing.T, method Method, tolerance float64)) {
	t.Helper()
	for method, tolerance := range map[Method]float64{Auto: 1e-14, Eliminate: 1e-14, Iterate: 1e-6} {
		t.Run(string(method), func(t *testing.T) { check(t, method, tolerance) })
	}
}

func TestQueueWithRates(t *testing.T) {
	forEachMethod(t, func(t *testing.T, method Method, tolerance float64) {
		for _, selfLoops := range []string{"", " 1>1:100 2>2:0.5"} {
			c := newContinuousChain(parseGraph(t, queueRates+selfLoops), method)
			s := testutil.Must(c.Stationary(t.Context()))
			testutil.AssertClose(t, "stationary", s.Probability, newVector(9./29, 12./29, 8./29), tolerance)
			testutil.AssertClose(t, "return time", s.ReturnTime, newVector(29./36, 29./84, 29./48), tolerance)
			h := testutil.Must(c.HitWith(t.Context(), newStates(2), nil, HitOptions{Reward: newVector(-20, 10, 6)}))
			testutil.AssertClose(t, "hitting time", h.MeanSteps, newVector(11./16, 7./16, 29./48), tolerance)
			testutil.AssertClose(t, "reward", h.MeanReward, newVector(-25./4, -5./4, -1./4), 30*tolerance)
			mean := testutil.Must(c.Expect(t.Context(), nil, newVector(0, 1, 2)))
			testutil.AssertClose(t, "mean", newVector(mean.Value), newVector(28./29), 3*tolerance)
		}
	})
}

func TestAbsorptionWithRates(t *testing.T) {
	forEachMethod(t, func(t *testing.T, method Method, tolerance float64) {
		// −Q on the transient states is [3 −2; −1 4], whose inverse is [4 2; 1 3]/10.
		c, ctx := newContinuousChain(parseGraph(t, "0>1:2 0>2:1 1>0:1 1>3:3"), method), t.Context()
		testutil.AssertClose(t, "time in state", testutil.Must(c.Visits(ctx, c.At(0))).Values, newVector(.4, .2, inf, inf), tolerance)
		a := testutil.Must(c.Absorb(ctx, c.At(0)))
		testutil.AssertClose(t, "absorption", append(a.Probability, a.MeanSteps), newVector(0, .4, .6, .6), tolerance)
		testutil.AssertClose(t, "all times", testutil.Must(c.AbsorbAll(ctx)).MeanSteps, newVector(.6, .4, 0, 0), tolerance)
		h := testutil.Must(c.HitWith(ctx, newStates(2), nil, HitOptions{Conditional: true}))
		testutil.AssertClose(t, "conditional time", h.ConditionalMeanSteps[:3], newVector(.18/.4, .07/.1, 0), tolerance)
		testutil.AssertClose(t, "escape", newVector(testutil.Must(c.VisitCount(ctx, c.At(0), 0)).Escape), newVector(5./6), tolerance)
	})
}

func TestRatesBeyondTheWeightRange(t *testing.T) {
	for _, method := range []Method{Auto, Eliminate} {
		s := testutil.Must(newContinuousChain(parseGraph(t, "0>1:1e200 1>0:2"), method).Stationary(t.Context()))
		testutil.AssertClose(t, "stationary", s.Probability, newVector(2e-200, 1), 1e-14)
	}
}

func TestCycleWithRates(t *testing.T) {
	// A cycle's stationary probabilities are proportional to its mean holding times.
	c := newContinuousChain(parseGraph(t, "0>1:200 1>2:0.5 2>0:1"), Auto)
	testutil.AssertClose(t, "stationary", testutil.Must(c.Stationary(t.Context())).Probability, newVector(1./601, 400./601, 200./601), 1e-14)
	if !testutil.Must(c.Classes(t.Context())).Ergodic() {
		t.Error("expected a continuous-time cycle to be aperiodic")
	}
}

func TestStepTimeMatchesClosedForms(t *testing.T) {
	assertWithinBound := func(time float64, actual Vector, expected []float64) {
		t.Helper()
		if distance := computeTotalVariation(actual.Values, expected); distance > actual.ErrorBound || actual.ErrorBound > 1e-6 {
			t.Errorf("time %v: distance %v, bound %v", time, distance, actual.ErrorBound)
		}
	}
	twoStates := newContinuousChain(parseGraph(t, "0>1:3 1>0:1"), Auto)
	for _, time := range []float64{0, 1e-9, 0.3, 2, 500, 1e6, 1e308} {
		p := 0.75 * -math.Expm1(-4*time)
		assertWithinBound(time, testutil.Must(twoStates.StepTime(t.Context(), twoStates.At(0), time)), newVector(1-p, p))
	}
	// A stiff chain, which is far from its limit after 6,000 steps.
	stiff, p := newContinuousChain(parseGraph(t, "0>1:1 2>1:6000"), Auto), math.Exp(-1)
	assertWithinBound(1, testutil.Must(stiff.StepTime(t.Context(), stiff.At(0), 1)), newVector(p, 1-p, 0))

	const stateCount, mean = 200, 40.0
	poisson, expected := newContinuousChain(buildGraph(t, func(add addEdge) {
		for v := range stateCount - 1 {
			add(v, v+1, 8)
		}
	}), Auto), newVector(math.Exp(-mean))
	for k := 1; k < stateCount; k++ {
		expected = append(expected, expected[k-1]*mean/float64(k))
	}
	assertWithinBound(mean/8, testutil.Must(poisson.StepTime(t.Context(), poisson.At(0), mean/8)), expected)
}

func TestTimedPathSpendsStationaryFractions(t *testing.T) {
	c := newContinuousChain(parseGraph(t, queueRates), Auto)
	const duration = 20_000
	fractions, previousTime, previous := make([]float64, 3), 0.0, graph.Node(0)
	for time, v := range testutil.Must(c.Simulator(c.At(0), 1)).TimedPath(0) {
		fractions[previous] += (time - previousTime) / duration
		previousTime, previous = time, v
		if time > duration {
			break
		}
	}
	testutil.AssertClose(t, "fractions", fractions, newVector(9./29, 12./29, 8./29), 0.02)
}

func TestDiscreteMethodsRejectRates(t *testing.T) {
	c, ctx := newContinuousChain(parseGraph(t, queueRates), Auto), t.Context()
	var errs [8]error
	_, _, errs[0] = c.Path(nil, 0, 1)
	_, errs[1] = c.Step(ctx, nil, 1)
	_, errs[2] = c.Transitions(ctx, 1)
	_, errs[3] = c.VisitsWithin(ctx, nil, 1)
	_, errs[4] = c.Passage(ctx, nil, newStates(0), nil, 1)
	_, errs[5] = c.Mixing(ctx, nil, 0.1, 1)
	_, errs[6] = c.Relaxation(ctx)
	_, errs[7] = c.Reverse(ctx)
	for i, err := range errs {
		if !errors.Is(err, ErrContinuousTime) {
			t.Errorf("method %d: actual %v, expected ErrContinuousTime", i, err)
		}
	}
}

// The expected values solve πQ = 0 in rationals.
func TestPRISMPollingSystem(t *testing.T) {
	g, summary, err := ingest.Load(t.Context(), []string{testutil.DataPath(t, "markov/prism/poll2.tra")}, ingest.Options{Chain: true})
	if err != nil || !summary.Rates {
		t.Fatalf("actual rates %v and error %v", summary.Rates, err)
	}
	forEachMethod(t, func(t *testing.T, method Method, tolerance float64) {
		actual := testutil.Must(newContinuousChain(g, method).Stationary(t.Context())).Probability[:6]
		testutil.AssertClose(t, "stationary", actual, newVector(32080000./161363403, 80000./161363403, 80200./53787801, 1603./322726806, 32080000./161363403, 5400100./53787801), tolerance)
	})
}
