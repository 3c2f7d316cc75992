package rank_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// sixteenDampings runs from 0.5 to 0.95.
func sixteenDampings() []rank.Options {
	opts := slices.Repeat([]rank.Options{rank.DefaultOptions()}, 16)
	for i := range opts {
		opts[i].Damping = float64(50+3*i) / 100
	}
	return opts
}

func sixteenSeeds(nodes int) []rank.Options {
	opts := slices.Repeat([]rank.Options{rank.DefaultOptions()}, 16)
	for i := range opts {
		opts[i].Teleport = make([]float64, nodes)
		for v := i; v < nodes; v += 1009 {
			opts[i].Teleport[v] = 1
		}
	}
	return opts
}

func TestManyMatchesClosedForm(t *testing.T) {
	g := buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 2, 1}, [3]int{2, 1, 1})
	opts := sixteenDampings()
	for _, damping := range []float64{0.999, 0, 5e-324, 0.001, 0.5, math.Nextafter(0.5, 1)} {
		opts = append(opts, newOptions(damping, 1e-10))
	}
	results, err := rank.Many(t.Context(), g, opts)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range results {
		a := opts[i].Damping
		expected := []float64{(1 - a) / 3, (1 + 2*a) / (3 + 3*a), (1 + a + a*a) / (3 + 3*a)}
		if off := floats.Distance(r.Scores, expected, 1) / 2; !(off <= r.ErrorBound && r.ErrorBound <= opts[i].Tol && r.Converged) {
			t.Errorf("damping %v: %+v is off by %v", a, r, off)
		}
	}
}

func TestManyAgreesWithPowerIteration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 12).Draw(t, "nodes")
		edges := [][3]int{{0, n - 1, 1}}
		for range rapid.IntRange(0, 25).Draw(t, "edges") {
			edges = append(edges, [3]int{rapid.IntRange(0, n-1).Draw(t, "from"), rapid.IntRange(0, n-1).Draw(t, "to"), rapid.IntRange(1, 3).Draw(t, "weight")})
		}
		g, vectors := buildWeightedGraph(edges...), [][]float64{nil, make([]float64, n), make([]float64, n)}
		vectors[1][0], vectors[2][n-1], vectors[2][n/2] = 1, 2, 3
		var opts []rank.Options
		for range rapid.IntRange(1, 4).Draw(t, "families") {
			opt := newOptions(0, rapid.SampledFrom([]float64{1e-3, 1e-9}).Draw(t, "tol"))
			opt.Teleport = rapid.SampledFrom(vectors).Draw(t, "teleport")
			opt.Dangling = rank.Dangling(rapid.IntRange(0, 3).Draw(t, "dangling"))
			opt.Method = rapid.SampledFrom(append(rank.Methods(), "", "")).Draw(t, "method")
			if opt.Dangling == rank.DanglingCustom {
				opt.DanglingTo = rapid.SampledFrom(vectors[1:]).Draw(t, "to")
			}
			for _, percent := range rapid.SliceOfN(rapid.IntRange(0, 97), 1, 15).Draw(t, "dampings") {
				opt.Damping = float64(percent) / 100
				opts = append(opts, opt)
			}
		}
		results, err := rank.Many(t.Context(), g, opts)
		if err != nil {
			t.Fatal(err)
		}
		for i, opt := range opts {
			opt.Method, opt.Tol = rank.Power, 1e-11
			expected, err := rank.PageRank(t.Context(), g, opt)
			actual := results[i]
			if err != nil || floats.Distance(actual.Scores, expected.Scores, 1)/2 > actual.ErrorBound+expected.ErrorBound || actual.ErrorBound > opts[i].Tol {
				t.Fatalf("%+v: %+v, expected %+v; error %v", opts[i], actual, expected, err)
			}
			// A converged power iteration may not yet have reached a distant node, but n steps have.
			opt.Iterations = n
			support := testutil.Must(rank.PageRank(t.Context(), g, opt)).Scores
			for v, score := range actual.Scores {
				if score < 0 || support[v] == 0 && score != 0 {
					t.Fatalf("%+v: node %d scores %v, expected %v", opts[i], v, score, expected.Scores[v])
				}
			}
		}
	})
}

func TestManySharesWork(t *testing.T) {
	g, opts := generateGraph(t, gen.Web, testutil.SelectSize(20_000, 5000)), sixteenDampings()
	slices.Reverse(opts)
	results, err := rank.Many(t.Context(), g, opts)
	if err != nil {
		t.Fatal(err)
	}
	var shared, separate float64
	for i, opt := range opts {
		alone, err := rank.PageRank(t.Context(), g, opt)
		if err != nil || floats.Distance(results[i].Scores, alone.Scores, 1)/2 > results[i].ErrorBound+alone.ErrorBound {
			t.Errorf("damping %v: the answers differ by more than their bounds; error %v", opt.Damping, err)
		}
		shared, separate = shared+results[i].Passes, separate+alone.Passes
	}
	if shared > 0.6*separate {
		t.Errorf("%.0f passes shared, %.0f apart", shared, separate)
	}
}

func TestManyIsDeterministicAcrossThreadCounts(t *testing.T) {
	g := generateLargeWeb(t, 20_000)
	opts := slices.Concat(sixteenSeeds(g.Nodes())[:3], sixteenDampings()[11:])
	opts[1].Damping, opts[2].Start = 0.95, opts[0].Teleport
	var first []rank.Result
	for _, threads := range testutil.SelectSize([]int{1, 2, 7}, []int{1, 7}) {
		for i := range opts {
			opts[i].Threads = threads
		}
		results, err := rank.Many(t.Context(), g, opts)
		if first == nil {
			first = results
		}
		if err != nil || !reflect.DeepEqual(results, first) {
			t.Fatalf("%d threads change the results; error %v", threads, err)
		}
	}
	for i, opt := range opts[:4] {
		if alone, err := rank.PageRank(t.Context(), g, opt); err != nil || !reflect.DeepEqual(first[i], alone) {
			t.Errorf("ranking %d had no help, yet differs from a solve of its own; error %v", i, err)
		}
	}
}

func TestManyErrors(t *testing.T) {
	g, good := buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 2, 1}, [3]int{2, 1, 1}), rank.DefaultOptions()
	results, err := rank.Many(t.Context(), g, []rank.Options{good, {Damping: 0.5, Tol: 1e-9, MaxIterations: 1}})
	if !errors.Is(err, rank.ErrNotConverged) || !strings.HasPrefix(err.Error(), "ranking 1: ") || !results[0].Converged || results[1].Converged {
		t.Errorf("one capped: %+v, error %v", results, err)
	}
	for prefix, bad := range map[string]rank.Options{
		"ranking 1: damping must":     {Damping: 1, Tol: 1},
		"ranking 1: tolerance must":   {Damping: 0.9},
		"ranking 1: teleport entry 1": {Damping: 0.5, Tol: 1, Teleport: []float64{1, -1, 0}},
		"ranking 1: teleport vector":  {Damping: 0.5, Tol: 1, Teleport: []float64{}},
	} {
		if _, err := rank.Many(t.Context(), g, []rank.Options{good, bad}); err == nil || !strings.HasPrefix(err.Error(), prefix) {
			t.Errorf("error %v, expected %q", err, prefix)
		}
	}
	if results, err := rank.Many(t.Context(), buildWeightedGraph(), []rank.Options{good, good}); err != nil || len(results) != 2 || !results[1].Converged {
		t.Errorf("no nodes: %+v, error %v", results, err)
	}
	if results, err := rank.Many(t.Context(), g, nil); err != nil || len(results) != 0 {
		t.Errorf("no options: %+v, error %v", results, err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := rank.Many(ended, g, []rank.Options{good}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: error %v", err)
	}
}

func ExampleMany() {
	ring := buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 2, 1}, [3]int{2, 0, 1})
	var opts []rank.Options
	for _, teleport := range [][]float64{{1, 0, 0}, {0, 1, 0}} {
		for _, damping := range []float64{0.5, 0.9} {
			opts = append(opts, rank.Options{Damping: damping, Tol: 1e-9, Teleport: teleport})
		}
	}
	results, err := rank.Many(context.Background(), ring, opts)
	if err != nil {
		log.Fatal(err)
	}
	for i, r := range results {
		fmt.Printf("%v at %v: %.3f\n", opts[i].Teleport, opts[i].Damping, r.Scores)
	}
	// Output:
	// [1 0 0] at 0.5: [0.571 0.286 0.143]
	// [1 0 0] at 0.9: [0.369 0.332 0.299]
	// [0 1 0] at 0.5: [0.143 0.571 0.286]
	// [0 1 0] at 0.9: [0.299 0.369 0.332]
}

// One operation is 16 rankings by Many, then the same 16 by separate solves.
func BenchmarkMany(b *testing.B) {
	for _, scale := range []int{12, 18, 22} {
		b.Run(fmt.Sprint("web=", scale), func(b *testing.B) {
			g := generateGraph(b, gen.Web, 1<<scale)
			b.Run("vary=damping", func(b *testing.B) { compareManyWithSeparateSolves(b, g, sixteenDampings()) })
			b.Run("vary=teleport", func(b *testing.B) { compareManyWithSeparateSolves(b, g, sixteenSeeds(g.Nodes())) })
		})
	}
}

func compareManyWithSeparateSolves(b *testing.B, g *graph.CSR, opts []rank.Options) {
	b.Helper()
	var shared, separate float64
	for b.Loop() {
		debug.FreeOSMemory() // neither side inherits the other's pages
		began := time.Now()
		if _, err := rank.Many(b.Context(), g, opts); err != nil {
			b.Fatal(err)
		}
		shared += time.Since(began).Seconds()
		debug.FreeOSMemory()
		began = time.Now()
		results := make([]rank.Result, len(opts)) // kept, as those of Many are
		for i, opt := range opts {
			var err error
			if results[i], err = rank.PageRank(b.Context(), g, opt); err != nil {
				b.Fatal(err)
			}
		}
		separate += time.Since(began).Seconds()
	}
	b.ReportMetric(shared/float64(b.N), "s-shared")
	b.ReportMetric(separate/float64(b.N), "s-separate")
	b.ReportMetric(separate/shared, "speed-up")
}
