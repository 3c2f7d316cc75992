package chain

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func getLargeStateCount() int { return testutil.SelectSize(100_000, 4000) }

// buildWalk returns the walk on 0..n. Its ends absorb, unless it reflects.
func buildWalk(t testing.TB, n int, reflects bool, up func(i int) float64) *graph.CSR {
	return buildGraph(t, func(add addEdge) {
		for i := 1; i < n; i++ {
			add(i, i+1, up(i))
			add(i, i-1, 1-up(i))
		}
		if reflects {
			add(0, 1, 1)
			add(n, n-1, 1)
		}
	})
}

func TestFairWalk(t *testing.T) {
	n := getLargeStateCount()
	c := newNormalizedChain(buildWalk(t, n, false, func(int) float64 { return .5 }), Auto)
	all := testutil.Must(c.AbsorbAll(t.Context()))
	for i := range n + 1 {
		x := float64(i)
		testutil.AssertClose(t, "top and time", newVector(all.Probability.At(i, 2), all.MeanSteps[i]), newVector(x/float64(n), x*(float64(n)-x)), 1e-9)
	}
}

func TestRing(t *testing.T) {
	n := getLargeStateCount()
	c := newNormalizedChain(buildGraph(t, func(add addEdge) {
		for v := range n {
			add(v, (v+1)%n, 1)
		}
	}), Auto)
	if classes := testutil.Must(c.Classes(t.Context())); !slices.Equal(classes.List, []Class{{uint32(n), uint32(n), Recurrent}}) {
		t.Errorf("classes are %+v", classes.List)
	}
	testutil.AssertClose(t, "stationary", testutil.Must(c.Stationary(t.Context())).Probability, slices.Repeat(newVector(1/float64(n)), n), 1e-9)
	testutil.AssertClose(t, "one lap", testutil.Must(c.Step(t.Context(), c.At(0), n+1)).Values[:3], newVector(0, 1, 0), 0)
}

func TestGamblersRuin(t *testing.T) {
	const n, p = 500, 0.4
	h := testutil.Must(newNormalizedChain(buildWalk(t, n, false, func(int) float64 { return p }), Auto).Hit(t.Context(), newStates(n), nil))
	for i := range n {
		testutil.AssertClose(t, "wins", h.Probability[i:i+1], newVector((math.Pow(1.5, float64(i))-1)/(math.Pow(1.5, n)-1)), 1e-11)
	}
}

// Two wells, with a barrier between them that is crossed with probability 3^-2500.
func TestProbabilityRatiosBeyondFloat64(t *testing.T) {
	const n = 10_000
	wells := func(i int) float64 {
		if i%(n/4) == 0 {
			return .5
		}
		return []float64{.75, .25}[i/(n/4)%2]
	}
	for _, method := range []Method{Auto, Eliminate} {
		s := testutil.Must(newNormalizedChain(buildWalk(t, n, true, wells), method).Stationary(t.Context()))
		testutil.AssertClose(t, "the bottoms", newVector(s.Probability[n/4], s.Probability[3*n/4], s.Probability[n/2]), newVector(1./6, 1./6, 0), 1e-9)
	}
	c := newNormalizedChain(buildWalk(t, n, false, wells), Auto)
	a := testutil.Must(c.Absorb(t.Context(), c.At(n/2)))
	testutil.AssertClose(t, "from the barrier", append(a.Probability, a.MeanSteps), newVector(.5, 0, .5, inf), 1e-9)
	testutil.AssertClose(t, "from a well", testutil.Must(c.Hit(t.Context(), newStates(n), nil)).Probability[n/4:][:1], newVector(1./4), 1e-9) // the middle barrier has two slopes
}

func totalVariation(x, y []float64) (d float64) {
	for i := range x {
		d += math.Abs(x[i]-y[i]) / 2
	}
	return d
}

// Three large classes in a row, the last one closed, so that errors propagate.
func TestIterationStaysWithinItsBound(t *testing.T) {
	n := testutil.SelectSize(1100, 250)
	ctx, rng := t.Context(), rand.New(rand.NewPCG(1, 1))
	g := buildGraph(t, func(add addEdge) {
		for k := range 3 {
			addExpander(add, rng, k*n, n)
		}
		for _, exit := range [][2]int{{1, n}, {2, 3 * n}, {n + 5, 2 * n}, {n + 9, 3 * n}} {
			add(exit[0], exit[1], 1)
		}
	})
	direct, start := newNormalizedChain(g, Eliminate), newNormalizedChain(g, Auto).At(0)
	expectedLimit, expectedVisits := testutil.Must(direct.LongRun(ctx, start)), testutil.Must(direct.Visits(ctx, start))
	expectedHit, expectedAll := testutil.Must(direct.Hit(ctx, newStates(graph.Node(2*n+1)), nil)), testutil.Must(direct.AbsorbAll(ctx))
	var first []float64
	tols := newVector(1e-6, 1e-6, 1e-2, 1e-10)
	if testing.Short() {
		tols = tols[:1]
	}
	for i, tol := range tols {
		opt := DefaultOptions()
		opt.Normalize, opt.Method, opt.Tol, opt.Threads = true, Iterate, tol, 1+6*i
		c := testutil.Must(New(g, opt))
		limit, visits := testutil.Must(c.LongRun(ctx, start)), testutil.Must(c.Visits(ctx, start))
		hit, all := testutil.Must(c.Hit(ctx, newStates(graph.Node(2*n+1)), nil)), testutil.Must(c.AbsorbAll(ctx))
		if d := totalVariation(limit.Probability, expectedLimit.Probability); limit.Accuracy != Proved || d > limit.ErrorBound {
			t.Errorf("long run is %v off, with %+v", d, limit.Quality)
		}
		if d := 2 * totalVariation(visits.Values[:2*n], expectedVisits.Values); d > visits.ErrorBound*expectedAll.MeanSteps[0] {
			t.Errorf("visits are %v off, with %+v", d, visits.Quality)
		}
		testutil.AssertClose(t, "hitting times", hit.MeanSteps, expectedHit.MeanSteps, hit.ErrorBound)
		testutil.AssertClose(t, "absorption times", all.MeanSteps, expectedAll.MeanSteps, all.ErrorBound)
		for v, p := range expectedHit.Probability {
			if math.Abs(hit.Probability[v]-p) > hit.ErrorBound {
				t.Fatalf("state %d hits with %v, expected %v within %v", v, hit.Probability[v], p, hit.ErrorBound)
			}
		}
		if i == 0 {
			first = limit.Probability
		} else if i == 1 && !slices.Equal(first, limit.Probability) {
			t.Error("the thread count changes the answer")
		}
	}
}

// A sum of permutations has a uniform stationary distribution, so every return
// time is n. This one is large enough for a sweep to have stages and chunks.
func TestLargeIterationAtAnyThreadCount(t *testing.T) {
	n, rng := max(getLargeStateCount()/3, 9000), rand.New(rand.NewPCG(3, 3))
	g := buildGraph(t, func(add addEdge) {
		for weight := range 4 {
			for v, u := range rng.Perm(n) {
				add(v, u, float64(1+weight))
			}
		}
	})
	var first []float64
	for _, threads := range []int{1, 5} {
		opt := DefaultOptions()
		opt.Threads = threads
		c := testutil.Must(New(g, opt))
		s, h := testutil.Must(c.Stationary(t.Context())), testutil.Must(c.Hit(t.Context(), newStates(7), nil))
		testutil.AssertClose(t, "return times", s.ReturnTime, slices.Repeat(newVector(float64(n)), n), s.ReturnTimeBound)
		testutil.AssertClose(t, "return to 7", h.MeanSteps[7:8], newVector(float64(n)), h.ErrorBound)
		if all := slices.Concat(s.Probability, h.MeanSteps); first == nil {
			first = all
		} else if !slices.Equal(all, first) || h.Accuracy != Proved || s.ReturnTimeBound > opt.Tol {
			t.Errorf("%d threads: answers differ, or miss the tolerance: %+v, %v", threads, h.Quality, s.ReturnTimeBound)
		}
	}
}

// The chain is large enough for sweeps in float32. By Kac's lemma, π(v) is the reciprocal of the
// mean return time of v, which Hit computes from the transposed equation.
func TestMixedPrecisionSweeps(t *testing.T) {
	if testing.Short() {
		t.Skip("float32 sweeps require 65,536 states")
	}
	g := buildGraph(t, func(add addEdge) { addExpander(add, rand.New(rand.NewPCG(5, 5)), 0, 70_000) })
	var results [2]Stationary
	for i, threads := range []int{1, 3} {
		opt := DefaultOptions()
		opt.Normalize, opt.Threads = true, threads
		results[i] = testutil.Must(testutil.Must(New(g, opt)).Stationary(t.Context()))
	}
	s, h := results[0], testutil.Must(newNormalizedChain(g, Auto).Hit(t.Context(), newStates(7), nil))
	testutil.AssertClose(t, "return time", s.ReturnTime[7:8], h.MeanSteps[7:8], s.ReturnTimeBound+h.ErrorBound)
	testutil.AssertClose(t, "3 threads", results[1].Probability, s.Probability, 0)
	if s.Iterations > 40 {
		t.Errorf("actual %d sweeps, expected at most 40", s.Iterations)
	}
}

// The hub that stands for teleporting has an edge to every state.
func TestIterationWithALongRow(t *testing.T) {
	n := getLargeStateCount() / 5
	opt := DefaultOptions()
	opt.Damping, opt.Method = 0.85, Iterate
	c := testutil.Must(New(buildGraph(t, func(add addEdge) {
		for v := range n {
			add(v, (v+1)%n, 1)
		}
	}), opt))
	testutil.AssertClose(t, "return time", testutil.Must(c.Hit(t.Context(), newStates(0), nil)).MeanSteps[:1], newVector(float64(n)), opt.Tol)
}

// Iteration cannot prove anything across a link of 1e-15, so elimination takes over.
func TestAutoFallsBackOnElimination(t *testing.T) {
	const n = 1200
	g := buildGraph(t, func(add addEdge) {
		addExpander(add, rand.New(rand.NewPCG(2, 2)), 0, n)
		addExpander(add, rand.New(rand.NewPCG(2, 2)), n, n)
		add(0, n, 1e-15)
		add(n, 0, 3e-15)
	})
	s, sum := testutil.Must(newNormalizedChain(g, Auto).Stationary(t.Context())), 0.0
	for _, p := range s.Probability[:n] {
		sum += p
	}
	testutil.AssertClose(t, "the first half", newVector(sum), newVector(.75), 1e-9)
}

func TestOversizedMatricesReturnSizeError(t *testing.T) {
	const n = 20_000
	g := buildGraph(t, func(add addEdge) {
		for v := 1; v <= n; v++ {
			add(v, 0, 1)
			add(0, n+v, 1)
		}
	})
	opt := DefaultOptions()
	opt.Damping, opt.Dangling = 0.85, rank.DanglingTeleport
	_, absorbErr := newNormalizedChain(g, Auto).AbsorbAll(t.Context())
	_, stepErr := newNormalizedChain(g, Auto).Transitions(t.Context(), 2)
	_, reverseErr := testutil.Must(New(g, opt)).Reverse(t.Context())
	for _, err := range []error{absorbErr, stepErr, reverseErr} {
		if size, ok := errors.AsType[*SizeError](err); !ok || size.Entries < n*n/2 {
			t.Errorf("actual %v, expected a size of about %d", err, n*n)
		}
	}
}

// On a ring with every restart at state 0, state k has probability in proportion
// to αᵏ, which soon lies far below any bound on the whole vector.
func TestReturnTimesMeetToleranceOrAreNaN(t *testing.T) {
	const n, alpha = 400, 0.85
	opt := DefaultOptions()
	opt.Damping, opt.Teleport = alpha, make([]float64, n)
	opt.Teleport[0] = 1
	ring := buildGraph(t, func(add addEdge) {
		for v := range n {
			add(v, (v+1)%n, 1)
		}
	})
	s := testutil.Must(testutil.Must(New(ring, opt)).Stationary(t.Context()))
	for k, actual := range s.ReturnTime {
		expected := (1 - math.Pow(alpha, n)) / (1 - alpha) / math.Pow(alpha, float64(k))
		if math.IsNaN(actual) && expected < 1e6 || math.Abs(actual-expected) > expected*(s.ReturnTimeBound+1e-12) || s.ReturnTimeBound > opt.Tol {
			t.Fatalf("state %d returns after %v steps, within %v; expected %v", k, actual, s.ReturnTimeBound, expected)
		}
	}
}
