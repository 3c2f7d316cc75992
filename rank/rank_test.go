package rank_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func generateGraph(t testing.TB, model func(gen.Options) (*gen.Graph, error), nodes int) *graph.CSR {
	t.Helper()
	return generateWithDegree(t, model, nodes, 0)
}

// generateLargeWeb returns a graph of several blocks, with fewer edges under -short.
func generateLargeWeb(t testing.TB, nodes int) *graph.CSR {
	t.Helper()
	return generateWithDegree(t, gen.Web, nodes, testutil.SelectSize(0.0, 4))
}

// A degree of 0 is the model's default.
func generateWithDegree(t testing.TB, model func(gen.Options) (*gen.Graph, error), nodes int, degree float64) *graph.CSR {
	t.Helper()
	generator, err := model(gen.Options{Nodes: nodes, Degree: degree, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	g, err := generator.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func mustRank(t testing.TB, g *graph.CSR, opt rank.Options) rank.Result {
	t.Helper()
	r, err := rank.PageRank(t.Context(), g, opt)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func totalVariation(x, y []float64) (distance float64) {
	for i := range x {
		distance += math.Abs(x[i]-y[i]) / 2
	}
	return distance
}

func TestPageRankIsDeterministicAcrossThreadCounts(t *testing.T) {
	for name, g := range map[string]*graph.CSR{
		"hub":  buildStar(t, 100_000, func(leaf int) float64 { return 1 / float64(1+leaf%97) }),
		"web":  generateLargeWeb(t, 1<<15),
		"rmat": generateGraph(t, gen.RMAT, 1<<14),
	} {
		for _, method := range rank.Methods() {
			opt := rank.Options{Damping: 0.6, Tol: 1e-7, Method: method, Threads: 1}
			expected := mustRank(t, g, opt)
			for _, opt.Threads = range testutil.SelectSize([]int{2, 7, 64}, []int{7}) {
				if actual := mustRank(t, g, opt); !slices.Equal(actual.Scores, expected.Scores) || actual.ErrorBound != expected.ErrorBound {
					t.Errorf("%s by %s differs on %d threads", name, method, opt.Threads)
				}
			}
		}
	}
}

// textbookStep pushes along out-edges, where the solver pulls.
func textbookStep(g *graph.CSR, x []float64, damping float64) []float64 {
	y, jumpMass := make([]float64, len(x)), 1-damping
	for v := range graph.Node(len(x)) {
		row := g.Out().Row(v).Nodes
		for _, u := range row {
			y[u] += damping * x[v] / float64(len(row))
		}
		if len(row) == 0 {
			jumpMass += damping * x[v]
		}
	}
	for v := range y {
		y[v] += jumpMass / float64(len(y))
	}
	return y
}

func TestPowerIsTheTextbookIteration(t *testing.T) {
	g := generateLargeWeb(t, 1<<15)
	x, opt := slices.Repeat([]float64{1 / float64(g.Nodes())}, g.Nodes()), rank.DefaultOptions()
	opt.Iterations = 5
	opt.Observe = func(s rank.Step) {
		y := textbookStep(g, x, opt.Damping)
		if totalVariation(s.Scores(), y) > 1e-13 || math.Abs(s.TVStep-totalVariation(x, y)) > 1e-13 || s.Passes != float64(s.Iteration) {
			t.Errorf("step %d is not the textbook's: %+v", s.Iteration, s)
		}
		x = y
	}
	if r := mustRank(t, g, opt); r.Iterations != 5 || r.Converged || totalVariation(r.Scores, x) > 1e-13 {
		t.Errorf("%d iterations, converged %v, %g from the textbook", r.Iterations, r.Converged, totalVariation(r.Scores, x))
	}
}

func TestAutoAgreesWithPowerInFewerPasses(t *testing.T) {
	for name, g := range map[string]*graph.CSR{"web": generateLargeWeb(t, 1<<15), "rmat": generateGraph(t, gen.RMAT, 1<<14)} {
		seeds := make([]float64, g.Nodes())
		for v := 0; v < len(seeds); v += 100 {
			seeds[v] = 1
		}
		for _, dangling := range []rank.Dangling{rank.DanglingUniform, rank.DanglingTeleport, rank.DanglingSelf}[:testutil.SelectSize(3, 1)] {
			opt := rank.Options{Damping: 0.85, Tol: 1e-10, Teleport: seeds, Dangling: dangling, Method: rank.Power}
			expected := mustRank(t, g, opt)
			opt.Method = rank.Auto
			actual := mustRank(t, g, opt)
			if totalVariation(actual.Scores, expected.Scores) > actual.ErrorBound+expected.ErrorBound || actual.Passes > expected.Passes {
				t.Errorf("%s, policy %d: %g apart after %v and %v passes", name, dangling, totalVariation(actual.Scores, expected.Scores), actual.Passes, expected.Passes)
			}
		}
	}
}

func TestObserveDoesNotChangeResult(t *testing.T) {
	g, opt := generateLargeWeb(t, 1<<15), rank.DefaultOptions()
	expected := mustRank(t, g, opt)
	var errs []float64
	opt.Observe = func(s rank.Step) {
		errs = append(errs, totalVariation(s.Scores(), expected.Scores))
		if s.Iteration != len(errs) {
			t.Errorf("iteration %d is reported as %d", len(errs), s.Iteration)
		}
	}
	if actual := mustRank(t, g, opt); !slices.Equal(actual.Scores, expected.Scores) || len(errs) != actual.Iterations || errs[len(errs)-2] > 2*opt.Tol {
		t.Errorf("observed errors %v over %d iterations", errs, actual.Iterations)
	}
}

func TestWarmStart(t *testing.T) {
	g, opt := generateLargeWeb(t, 1<<15), rank.DefaultOptions()
	cold := mustRank(t, g, opt)
	opt.Start = cold.Scores
	if warm := mustRank(t, g, opt); warm.Iterations > 2 || totalVariation(warm.Scores, cold.Scores) > 2*opt.Tol {
		t.Errorf("%d iterations from the answer, ending %g from it", warm.Iterations, totalVariation(warm.Scores, cold.Scores))
	}
}

// No polynomial beats plain iteration on a long ring, whose eigenvalues fill a circle.
func TestAutoConvergesWhereAccelerationStalls(t *testing.T) {
	const n, damping = 3000, 0.99
	var edges strings.Builder
	teleport, expected := make([]float64, n), make([]float64, n)
	for v := range n {
		fmt.Fprintf(&edges, " %d>%d", (v+1)%n, v)
		expected[(n-v)%n] = (1 - damping) * math.Pow(damping, float64(v)) / (1 - math.Pow(damping, n))
	}
	teleport[0] = 1
	opt := rank.Options{Damping: damping, Tol: 1e-9, Teleport: teleport}
	assertScores(t, mustRank(t, buildSmallGraph(t, edges.String(), n), opt), opt.Tol, expected)
}

// On a cycle, the rounding error of power steps circulates indefinitely, at 1/(1−α)
// times that of one step.
func TestAutoConvergesWithPeriodicRoundingError(t *testing.T) {
	for _, n := range []int{73, 238} {
		var edges string
		for v := range n {
			edges += fmt.Sprintf(" %d>%d", v, (v+1)%n)
		}
		opt := rank.DefaultOptions()
		opt.Damping, opt.Start = 0.9999, make([]float64, n)
		opt.Start[3] = 1
		assertScores(t, mustRank(t, buildSmallGraph(t, edges, n), opt), opt.Tol, slices.Repeat([]float64{1 / float64(n)}, n))
		if testing.Short() {
			break
		}
	}
}

func TestToleranceBelowRoundingEndsPromptly(t *testing.T) {
	g := generateGraph(t, gen.Web, 1<<12)
	for _, method := range rank.Methods() {
		r, err := rank.PageRank(t.Context(), g, rank.Options{Damping: 0.85, Tol: 1e-300, Method: method})
		if !errors.Is(err, rank.ErrNotConverged) || !strings.Contains(err.Error(), "rounding") || r.Converged || r.Iterations > 250 || r.ErrorBound > 1e-13 {
			t.Errorf("%s: bound %g after %d iterations: %v", method, r.ErrorBound, r.Iterations, err)
		}
	}
}

func TestBadOptions(t *testing.T) {
	g := buildSmallGraph(t, "0>1 1>2", 3)
	for expected, invalidate := range map[string]func(*rank.Options){
		"teleport entry 1 is -1":      func(o *rank.Options) { o.Teleport = []float64{2, -1, 0} },
		"teleport entry 2 is NaN":     func(o *rank.Options) { o.Teleport = []float64{2, 1, math.NaN()} },
		"teleport vector is all zero": func(o *rank.Options) { o.Teleport = []float64{0, 0, 0} },
		"start vector has 1 entries":  func(o *rank.Options) { o.Start = []float64{1} },
		"dangling entry 0 is +Inf":    func(o *rank.Options) { o.Dangling, o.DanglingTo = rank.DanglingCustom, []float64{math.Inf(1), 0, 0} },
		"DanglingTo must be set":      func(o *rank.Options) { o.Dangling = rank.DanglingCustom },
		"1), got 1":                   func(o *rank.Options) { o.Damping = 1 },
		"1), got NaN":                 func(o *rank.Options) { o.Damping = math.NaN() },
		"> 0, got 0":                  func(o *rank.Options) { o.Tol = 0 },
		`unknown method "fast"`:       func(o *rank.Options) { o.Method = "fast" },
		"must be >= 0, got 0, -1":     func(o *rank.Options) { o.MaxIterations = -1 },
	} {
		opt := rank.DefaultOptions()
		invalidate(&opt)
		if _, err := rank.PageRank(t.Context(), g, opt); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %s", err, expected)
		}
	}
}

func TestCancellation(t *testing.T) {
	g := generateGraph(t, gen.Web, 1<<12)
	for _, method := range rank.Methods() {
		ctx, cancel := context.WithCancel(t.Context())
		steps := 0
		_, err := rank.PageRank(ctx, g, rank.Options{Damping: 0.85, Tol: 1e-9, Method: method, Observe: func(rank.Step) { steps++; cancel() }})
		if !errors.Is(err, context.Canceled) || steps != 1 {
			t.Errorf("%s: %v after %d steps", method, err, steps)
		}
	}
}

func TestEmptyGraph(t *testing.T) {
	if r := mustRank(t, buildSmallGraph(t, "", 0), rank.DefaultOptions()); len(r.Scores) != 0 || !r.Converged {
		t.Errorf("actual %+v", r)
	}
}

func TestTopMatchesAPlainSort(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, n := range []int{0, 1, 30, 1000, 140000} {
		scores, expected := make([]float64, n), make([]graph.Node, n)
		var text []byte
		var ends []uint64
		for v := range n {
			scores[v] = []float64{0, float64(r.IntN(5)), math.Exp(20 * r.NormFloat64()), 1 + 1e-15*r.Float64(), -r.Float64()}[r.IntN(5)]
			expected[v], text = graph.Node(v), fmt.Appendf(text, "p%d", n-v)
			ends = append(ends, uint64(len(text)))
		}
		names := graph.TextNames(text, ends)
		slices.SortFunc(expected, func(a, b graph.Node) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), names.Compare(a, b)) })
		for _, k := range testutil.SelectSize([]int{0, 1, 100, n / 3, n, math.MaxInt}, []int{0, 100, math.MaxInt}) {
			if !slices.Equal(rank.Top(scores, k, names), expected[:min(k, n)]) {
				t.Errorf("the top %d of %d is wrong", k, n)
			}
		}
	}
}

func TestCertain(t *testing.T) {
	scores := []float64{0.5, 0.25, 0.15, 0.1}
	for _, c := range []struct {
		bound       float64
		k, expected int
	}{{0.01, 4, 4}, {0.01, 3, 2}, {0.03, 4, 2}, {0.06, 4, 1}, {0.125, 4, 0}, {0.01, 0, 0}} {
		if actual := (rank.Result{Scores: scores, ErrorBound: c.bound}).Certain(rank.Top(scores, c.k, nil)); actual != c.expected {
			t.Errorf("%+v: actual %d", c, actual)
		}
	}
}

func BenchmarkPageRank(b *testing.B) {
	for name, model := range map[string]func(gen.Options) (*gen.Graph, error){"web": gen.Web, "rmat": gen.RMAT} {
		for _, scale := range []int{4, 10, 16, 20} {
			g := generateGraph(b, model, 1<<scale)
			for _, method := range rank.Methods() {
				b.Run(fmt.Sprintf("graph=%s/scale=%d/method=%s", name, scale, method), func(b *testing.B) {
					b.ReportAllocs()
					var r rank.Result
					for b.Loop() {
						r = mustRank(b, g, rank.Options{Damping: 0.85, Tol: 5e-7, Method: method})
					}
					b.ReportMetric(r.Passes, "passes")
				})
			}
		}
	}
}

func ExamplePageRank() {
	b := graph.NewBuilder(graph.BuildOptions{})
	b.Add(0, 1)
	b.Add(1, 2)
	b.Add(2, 1)
	g, err := b.Build(context.Background(), nil)
	if err != nil {
		panic(err)
	}
	r, err := rank.PageRank(context.Background(), g, rank.DefaultOptions())
	if err != nil {
		panic(err)
	}
	for _, v := range rank.Top(r.Scores, 3, g.Names()) {
		fmt.Printf("%s %.6f\n", g.Names().Name(v), r.Scores[v])
	}
	fmt.Println("within 1e-9:", r.ErrorBound <= 1e-9)
	// Output:
	// 1 0.486486
	// 2 0.463514
	// 0 0.050000
	// within 1e-9: true
}

// Power steps alone would take thousands of iterations on this cycle of two.
func TestAutoRetriesAccelerationAfterFailedAttempt(t *testing.T) {
	b := graph.NewBuilder(graph.BuildOptions{})
	b.AddBatch(0, []graph.Node{0, 1, 2}, []graph.Node{1, 2, 1}, nil)
	g, err := b.Build(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, damping := range []float64{0.999, 0.9999} {
		opt := rank.DefaultOptions()
		opt.Damping = damping
		if r, err := rank.PageRank(t.Context(), g, opt); err != nil || r.Iterations > 100 {
			t.Errorf("damping %v: %d iterations, error %v", damping, r.Iterations, err)
		}
	}
}
