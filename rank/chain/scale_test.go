package chain

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

func TestTridiagonalMatchesElimination(t *testing.T) {
	const n = 300
	for _, rates := range []bool{false, true} {
		for _, selfLoop := range []float64{0, 0.5} {
			random := rand.New(rand.NewPCG(1, 2))
			g := buildGraph(t, func(add addEdge) {
				for v := range n - 1 {
					add(v, v+1, 1+random.Float64())
					add(v+1, v, 1+random.Float64())
					add(v, v, selfLoop)
				}
			})
			var results [2][]float64
			for i, method := range []Method{Auto, Eliminate} {
				opt := DefaultOptions()
				opt.Normalize, opt.Rates, opt.Method = true, rates, method
				c := testutil.Must(New(g, opt))
				s, classes := testutil.Must(c.Stationary(t.Context())), testutil.Must(c.Classes(t.Context()))
				results[i] = append(append(s.Probability, s.ReturnTime...), float64(classes.List[0].Period), float64(classes.Phase[7]))
				for _, to := range [][]graph.Node{{0}, {n - 1}, {100, 101, 7}} {
					results[i] = append(results[i], testutil.Must(c.Hit(t.Context(), to, nil)).MeanSteps...)
				}
				if isUsed := testutil.Must(c.getTridiagonal(t.Context())) != nil; isUsed != (method == Auto) {
					t.Errorf("method %s: the recurrences are used: %v", method, isUsed)
				}
			}
			testutil.AssertClose(t, "results", results[0], results[1], 1e-13)
		}
	}
}

// The fair walk that holds at its ends has the eigenvalues cos(πk/n).
func TestRelaxationOfLongPath(t *testing.T) {
	n := testutil.SelectSize(1_000_000, 10_000)
	c := newNormalizedChain(buildGraph(t, func(add addEdge) {
		for v := range n {
			add(v, max(v-1, 0), 1)
			add(v, min(v+1, n-1), 1)
		}
	}), Auto)
	halfAngle := math.Sin(math.Pi / float64(2*n))
	testutil.AssertClose(t, "time", newVector(testutil.Must(c.Relaxation(t.Context())).Time), newVector(1/(2*halfAngle*halfAngle)), 1e-4)
}

// On an undirected graph, the mean return time of a state is the volume divided by its degree.
func TestHittingTimeOnUndirectedWeb(t *testing.T) {
	g := buildUndirectedWeb(t, testutil.SelectSize(25_000, 3000))
	h := testutil.Must(newNormalizedChain(g, testutil.SelectSize(Auto, Iterate)).Hit(t.Context(), newStates(0), nil))
	testutil.AssertClose(t, "return time", h.MeanSteps[:1], newVector(float64(g.Edges())/g.OutWeight(0)), h.ErrorBound)
	if h.Iterations > 200 {
		t.Errorf("actual %d iterations, expected at most 200", h.Iterations)
	}
}

func TestMemoryLimitSelectsTheMethod(t *testing.T) {
	g := buildGraph(t, func(add addEdge) { addExpander(add, rand.New(rand.NewPCG(1, 2)), 0, 900) })
	opt := DefaultOptions()
	opt.Normalize, opt.Threads, opt.Memory = true, 1, 1
	_, err := testutil.Must(New(g, opt)).Stationary(t.Context())
	limitErr, ok := errors.AsType[*graph.MemoryError](err)
	if !ok {
		t.Fatalf("actual %v, expected a MemoryError", err)
	}
	for memory, expected := range map[int64]Accuracy{limitErr.RequiredBytes: Proved, 1 << 30: Direct} {
		opt.Memory = memory
		if actual := testutil.Must(testutil.Must(New(g, opt)).Stationary(t.Context())).Accuracy; actual != expected {
			t.Errorf("limit %d: actual %s, expected %s", memory, actual, expected)
		}
	}
}

// The copy of the graph with a hub is built through temporary files if it does not fit.
func TestHubGraphFollowsTheMemoryLimit(t *testing.T) {
	g := buildGraph(t, func(add addEdge) { addExpander(add, rand.New(rand.NewPCG(1, 2)), 0, 10_000) })
	opt := DefaultOptions()
	opt.Damping, opt.Memory = 0.5, 1
	c := testutil.Must(New(g, opt))
	if _, err := c.getHubGraph(t.Context()); !errors.As(err, new(*graph.MemoryError)) {
		t.Errorf("actual %v, expected a MemoryError", err)
	}
	opt.Memory = 1 << 40
	c = testutil.Must(New(g, opt))
	testutil.Must(c.Hit(t.Context(), newStates(0), nil))
	if len(c.copies) != 1 {
		t.Errorf("the chain holds %d copies of the graph, expected 1", len(c.copies))
	}
	testutil.AssertNoError(t, c.Close())
}

func TestParallelEliminationIsDeterministic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	g := buildGraph(t, func(add addEdge) { addGrid(add, 100, func(int, int) float64 { return 0.5 + random.Float64() }) })
	var times [2][]float64
	for i, threads := range []int{1, 3} {
		opt := DefaultOptions()
		opt.Normalize, opt.Threads = true, threads
		times[i] = testutil.Must(testutil.Must(New(g, opt)).Hit(t.Context(), newStates(0), nil)).MeanSteps
	}
	testutil.AssertClose(t, "times", times[1], times[0], 0)
}
