package chain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

const tightTolerance = 1e-12

const (
	ehrenfest        = "0>1:3 1>0:1 1>2:2 2>1:2 2>3:1 3>2:3"
	twoClosedClasses = "0>0:1 1>0:.25 1>1:.5 1>2:.25 2>1:.2 2>2:.4 2>3:.2 2>5:.2 3>3:.5 3>4:.5 4>4:.5 4>5:.5 5>3:.5 5>5:.5"
)

func parseChain(t testing.TB, edges string) *Chain {
	return testutil.Must(New(parseGraph(t, edges), DefaultOptions()))
}

func TestStationaryCases(t *testing.T) {
	for name, test := range map[string]struct {
		edges    string
		expected []float64
	}{
		"three states":   {"0>0:.75 0>1:.25 1>0:.5 1>2:.5 2>1:.75 2>2:.25", newVector(6./11, 3./11, 2./11)},
		"two classes":    {"0>0:1 1>0:.5 1>2:.5 2>2:1", newVector(1, 0, 1)},
		"period 2":       {ehrenfest, newVector(1./8, 3./8, 3./8, 1./8)},
		"umbrellas":      {"0>4:1 1>3:.7 1>4:.3 2>2:.7 2>3:.3 3>1:.7 3>2:.3 4>0:.7 4>1:.3", newVector(.7/4.7, 1/4.7, 1/4.7, 1/4.7, 1/4.7)},
		"small residual": {"0>1:.5 1>0:.5 2>3:.5 3>2:.5 1>2:1e-18 3>0:3e-18 0>0:.5 1>1:.5 2>2:.5 3>3:.5", newVector(3./8, 3./8, 1./8, 1./8)},
		"Hastings":       {"0>1:1 1>0:.5 1>2:.5 2>1:1 2>2:2", newVector(1./6, 1./3, 1./2)},
	} {
		for _, method := range []Method{Auto, Eliminate} {
			const count = 300
			s := testutil.Must(newNormalizedChain(parseCopies(t, test.edges, count, len(test.expected)), method).Stationary(t.Context()))
			testutil.AssertClose(t, name, s.Probability, slices.Repeat(test.expected, count), tightTolerance)
			for v, p := range test.expected {
				testutil.AssertClose(t, name+": return time", s.ReturnTime[v:v+1], newVector(1/p), tightTolerance)
			}
			if s.Accuracy != Direct {
				t.Errorf("%s: %+v", name, s.Quality)
			}
		}
	}
}

func TestIterationReportsBoundForSmallResidual(t *testing.T) {
	g := parseGraph(t, "0>1:.5 1>0:.5 2>3:.5 3>2:.5 1>2:1e-18 3>0:3e-18 0>0:.5 1>1:.5 2>2:.5 3>3:.5")
	s, err := newNormalizedChain(g, Iterate).Stationary(t.Context())
	if !errors.Is(err, rank.ErrNotConverged) || s.ErrorBound < math.Abs(s.Probability[0]-3./8) {
		t.Errorf("actual %+v and %v", s, err)
	}
}

func TestAbsorptionCases(t *testing.T) {
	ctx, c := t.Context(), parseChain(t, twoClosedClasses)
	expected := []Class{{1, 1, Absorbing}, {2, 1, Transient}, {3, 1, Recurrent}}
	if actual := testutil.Must(c.Classes(ctx)); !slices.Equal(actual.List, expected) || actual.Irreducible() {
		t.Errorf("classes are %+v, expected %+v", actual.List, expected)
	}
	testutil.AssertClose(t, "from 1", testutil.Must(c.Absorb(ctx, c.At(1))).Probability, newVector(.6, 0, .4), tightTolerance)
	testutil.AssertClose(t, "from 2", testutil.Must(c.Absorb(ctx, c.At(2))).Probability, newVector(.2, 0, .8), tightTolerance)
	testutil.AssertClose(t, "visits", testutil.Must(c.Visits(ctx, c.At(1))).Values, newVector(inf, 2.4, 1, inf, inf, inf), tightTolerance)
	count := testutil.Must(c.VisitCount(ctx, c.At(1), 2))
	testutil.AssertClose(t, "visit count", newVector(count.Probability(0), count.Probability(1), count.Probability(2)), newVector(.5, .25, .125), tightTolerance)

	c = parseChain(t, "0>3:.5 0>1:.5 1>2:1 2>1:0.9999999 2>3:5e-8 2>4:5e-8")
	testutil.AssertClose(t, "small steps", testutil.Must(c.Hit(ctx, newStates(3), nil)).Probability, newVector(.75, .5, .5, 1, 0), tightTolerance)

	c = parseChain(t, "0>0:1 0>1:1e-20 0>2:3e-20")
	a := testutil.Must(c.Absorb(ctx, c.At(0)))
	testutil.AssertClose(t, "1 − p", append(a.Probability, a.MeanSteps), newVector(0, .25, .75, 2.5e19), tightTolerance)

	c = parseChain(t, "0>1:.25 0>3:.75 1>2:1 2>1:1 3>3:1")
	testutil.AssertClose(t, "long run", testutil.Must(c.LongRun(ctx, c.At(0))).Probability, newVector(0, 1./8, 1./8, 3./4), tightTolerance)
	testutil.AssertClose(t, "reward", newVector(testutil.Must(c.Expect(ctx, c.At(0), newVector(100, -8, 0, 4))).Value), newVector(2), tightTolerance)
}

func TestPeriods(t *testing.T) {
	if classes := testutil.Must(parseChain(t, "0>1:1 1>2:1 2>3:1 3>0:.5 3>1:.5").Classes(t.Context())); !classes.Ergodic() {
		t.Errorf("cycles of 3 and 4 give %+v", classes.List)
	}
	if classes := testutil.Must(parseChain(t, ehrenfest).Classes(t.Context())); classes.Ergodic() || classes.List[0].Period != 2 {
		t.Errorf("a path gives %+v", classes.List)
	}
}

func TestMixing(t *testing.T) {
	ctx, c := t.Context(), parseChain(t, "0>0:.999 0>1:.001 1>0:.001 1>1:.999")
	s := testutil.Must(c.Mixing(ctx, c.At(0), 0.25, 1e6))
	testutil.AssertClose(t, "last step and distance", newVector(float64(len(s.Values)-1), s.Values[347]), newVector(347, math.Pow(.998, 347)/2), tightTolerance)
	if s, err := c.Mixing(ctx, c.At(0), 0.25, 100); len(s.Values) != 101 || !errors.Is(err, rank.ErrNotConverged) {
		t.Errorf("capped at 100 steps: %d values, %v", len(s.Values), err)
	}
	for _, edges := range []string{ehrenfest, "0>0:.1 0>1:.9 1>2:1 2>1:1"} {
		c = parseChain(t, edges)
		if _, err := c.Mixing(ctx, c.At(0), 0.25, 1e6); !errors.Is(err, ErrPeriodic) {
			t.Errorf("%s: actual %v, expected %v", edges, err, ErrPeriodic)
		}
	}
	// A periodic chain does converge if its cyclic classes fill evenly.
	c = parseChain(t, "0>0:.5 0>1:.25 0>2:.25 1>2:1 2>1:1")
	testutil.AssertClose(t, "even filling", testutil.Must(c.Mixing(ctx, c.At(0), 0.2, 1e6)).Values, newVector(1, .5, .25, .125), tightTolerance)
}

func TestRelaxation(t *testing.T) {
	lazyRing := func(n int, forward, back float64) *graph.CSR {
		return buildGraph(t, func(add addEdge) {
			for v := range n {
				add(v, v, 1-forward-back)
				add(v, (v+1)%n, forward)
				add(v, (v+n-1)%n, back)
			}
		})
	}
	for name, test := range map[string]struct {
		g             *graph.CSR
		expected, tol float64
	}{
		"two states":   {parseGraph(t, "0>0:.999 0>1:.001 1>0:.001 1>1:.999"), .998, 1e-9},
		"negative":     {parseGraph(t, "0>0:.1 0>1:.9 1>0:.9 1>1:.1"), .8, 1e-9},
		"periodic":     {parseGraph(t, ehrenfest), 1, 0},
		"no cycles":    {parseGraph(t, "0>1:1 1>2:1 2>3:1"), 0, 0},
		"complex":      {lazyRing(50, .5, 0), math.Cos(math.Pi / 50), 1e-9},
		"with restart": {lazyRing(400, .25, .25), (1 + math.Cos(2*math.Pi/400)) / 2, 1e-3},
		"both":         {lazyRing(300, .5, 0), math.Cos(math.Pi / 300), 1e-3},
	} {
		r := testutil.Must(newNormalizedChain(test.g, Auto).Relaxation(t.Context()))
		testutil.AssertClose(t, name, newVector(r.Modulus, r.Time), newVector(test.expected, 1/(1-test.expected)), test.tol)
	}
	c := parseChain(t, "0>0:1 0>1:1e-18 1>0:1e-18 1>1:1")
	if r, err := c.Relaxation(t.Context()); !errors.Is(err, rank.ErrNotConverged) {
		t.Errorf("a gap below rounding gives %+v, %v", r, err)
	}
}

func TestStepDetectsCycle(t *testing.T) {
	c := parseChain(t, "0>1:1 1>2:1 2>3:1 3>1:1")
	testutil.AssertClose(t, "after 10^12 steps", testutil.Must(c.Step(t.Context(), c.At(0), 1e12)).Values, newVector(0, 1, 0, 0), 0)
}

func TestPathLogProbabilityDoesNotUnderflow(t *testing.T) {
	c := parseChain(t, "0>0:.9 0>1:.1")
	p, log, err := c.Path(c.At(0), make([]graph.Node, 10001)...)
	if err != nil {
		t.Fatal(err)
	}
	testutil.AssertClose(t, "path", newVector(p, log), newVector(0, 10000*math.Log(.9)), tightTolerance)
}

func TestSimulatedFrequenciesMatchStationaryDistribution(t *testing.T) {
	const steps = 200_000
	c := parseChain(t, ehrenfest)
	frequency := make([]float64, 4)
	for step, v := range testutil.Must(c.Simulator(c.At(0), 1)).Path(0) {
		frequency[v] += 1.0 / steps
		if step == steps-1 {
			break
		}
	}
	testutil.AssertClose(t, "share", frequency, newVector(1./8, 3./8, 3./8, 1./8), 0.02)
}

func TestZeroValuesAreErrors(t *testing.T) {
	for _, g := range []*graph.CSR{nil, {}} {
		if _, err := New(g, DefaultOptions()); err == nil {
			t.Errorf("graph %v was accepted", g)
		}
	}
	g := parseGraph(t, ehrenfest)
	if _, err := New(g, Options{Tol: 1e-9, Method: Auto}); err == nil {
		t.Error("Options without Damping were accepted")
	}
	opt := DefaultOptions()
	opt.Damping = 0
	s := testutil.Must(testutil.Must(New(g, opt)).Stationary(t.Context()))
	testutil.AssertClose(t, "damping 0", s.Probability, newVector(.25, .25, .25, .25), tightTolerance)
}

func TestRelaxationOfNonNormalChains(t *testing.T) {
	const n = 1000
	buildPathInto := func(selfLoop float64) *graph.CSR {
		return buildGraph(t, func(add addEdge) {
			for v := range n {
				add(v, v, selfLoop)
				add(v, v+1, 1-selfLoop)
			}
			for k := range 4 {
				add(n+k/2, n+k%2, .5)
			}
		})
	}
	buildBiasedWalk := func(absorbing bool) *graph.CSR {
		return buildGraph(t, func(add addEdge) {
			for v := range n {
				add(v, max(v-1, 0), .2)
				if absorbing {
					add(v, v+1, .8)
				} else {
					add(v, min(v+1, n-1), .8)
				}
			}
		})
	}
	pairs := buildGraph(t, func(add addEdge) { // a path of blocks [0 .5; .5 0]
		for v := range n {
			add(v, v^1, .5)
			add(v, min(v+2, n), .5)
		}
	})
	for name, test := range map[string]struct {
		g                            *graph.CSR
		damping, expected, tolerance float64
		dangling                     rank.Dangling
	}{
		"path into a block":    {buildPathInto(0), 1, 0, 1e-12, rank.DanglingSelf},
		"damped path":          {buildPathInto(0), .85, 0, 1e-12, rank.DanglingSelf},
		"lazy path":            {buildPathInto(.25), .8, .2, 1e-12, rank.DanglingSelf},
		"path of blocks":       {pairs, 1, .5, 1e-9, rank.DanglingSelf},
		"biased walk":          {buildBiasedWalk(false), 1, .8 * math.Cos(math.Pi/n), 1e-4, rank.DanglingSelf},
		"absorbed biased walk": {buildBiasedWalk(true), 1, .8, 1e-4, rank.DanglingSelf},
		// The transient block [0 1; 1/3 1/3] has the eigenvalue (1+√13)/6.
		"transient dangling state": {parseGraph(t, "0>1:1 2>2:1"), 1, (1 + math.Sqrt(13)) / 6, 1e-12, rank.DanglingUniform},
	} {
		opt := DefaultOptions()
		opt.Damping, opt.Dangling = test.damping, test.dangling
		r, err := testutil.Must(New(test.g, opt)).Relaxation(t.Context())
		if err != nil || !(math.Abs(r.Modulus-test.expected) <= test.tolerance) {
			t.Errorf("%s: actual %+v and error %v, expected modulus %v", name, r, err, test.expected)
		}
	}
}

func TestInvalidArguments(t *testing.T) {
	ctx, c := t.Context(), parseChain(t, ehrenfest)
	errorOf := func(_ any, err error) error { return err }
	with := func(change func(*Options)) error {
		opt := DefaultOptions()
		change(&opt)
		return errorOf(New(c.g, opt))
	}
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	for expected, err := range map[string]error{
		`the probabilities out of state "1" sum to 0.9, not 1`:    errorOf(New(parseGraph(t, "0>1:1 1>0:.5 1>1:.4"), DefaultOptions())),
		"damping must be in [0, 1], got NaN":                      with(func(o *Options) { o.Damping = math.NaN() }),
		"tolerance must be finite and > 0, got 0":                 with(func(o *Options) { o.Tol = 0 }),
		`unknown method "x": expected auto, eliminate or iterate`: with(func(o *Options) { o.Method = "x" }),
		"sequences is nil": errorOf(Fit(ctx, nil)),
		"state 4 is out of range for a chain of 4 states":                errorOf(c.Hit(ctx, newStates(4), nil)),
		"the target set is empty":                                        errorOf(c.Hit(ctx, nil, nil)),
		`state "1" is in both the target set and the avoid set`:          errorOf(c.Hit(ctx, newStates(1), newStates(1))),
		"steps must be >= 0, got -1":                                     errorOf(c.Step(ctx, nil, -1)),
		"start vector has 1 entries for 4 nodes":                         errorOf(c.Absorb(ctx, newVector(1))),
		"start vector is all zero: expected at least one positive entry": errorOf(c.Visits(ctx, c.At(9))),
		`reward of state "3" must be finite, got +Inf`:                   errorOf(c.Expect(ctx, nil, newVector(0, 0, 0, inf))),
		"context canceled":                                               errorOf(c.Stationary(canceled)),
	} {
		if fmt.Sprint(err) != expected {
			t.Errorf("actual %v, expected %s", err, expected)
		}
	}
}
