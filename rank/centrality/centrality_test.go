package centrality

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/testutil"
)

func buildGraph(nodeCount int, edges [][2]graph.Node) *graph.CSR {
	builder := graph.NewBuilder(graph.BuildOptions{})
	for _, edge := range edges {
		builder.Add(edge[0], edge[1])
	}
	return testutil.Must(builder.Build(context.Background(), graph.DenseNames(nodeCount)))
}

func buildPath(nodeCount int) *graph.CSR {
	var edges [][2]graph.Node
	for v := range graph.Node(nodeCount - 1) {
		edges = append(edges, [2]graph.Node{v, v + 1})
	}
	return buildGraph(nodeCount, edges)
}

// computeByDefinition runs one plain breadth-first search from each node.
func computeByDefinition(nodeCount int, edges [][2]graph.Node) []float64 {
	scores, targets := make([]float64, nodeCount), make([][]graph.Node, nodeCount)
	for _, edge := range edges {
		targets[edge[0]] = append(targets[edge[0]], edge[1])
	}
	for source := range graph.Node(nodeCount) {
		distances := slices.Repeat([]int{-1}, nodeCount)
		distances[source] = 0
		for queue := []graph.Node{source}; len(queue) > 0; queue = queue[1:] {
			for _, v := range targets[queue[0]] {
				if distances[v] < 0 {
					distances[v], queue = distances[queue[0]]+1, append(queue, v)
					scores[v] += 1 / float64(distances[v])
				}
			}
		}
	}
	return scores
}

func TestExactMatchesDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 2, 5, 9, 63, 64, 65, 700, 1500} {
		edges := make([][2]graph.Node, n*(1+r.IntN(3)))
		for i := range edges {
			edges[i] = [2]graph.Node{graph.Node(r.IntN(n)), graph.Node(r.IntN(n))}
		}
		g := buildGraph(n, edges)
		actual := testutil.Must(Harmonic(t.Context(), g, Options{Threads: 1}))
		testutil.AssertClose(t, fmt.Sprint(n, " nodes"), actual.Scores, computeByDefinition(n, edges), 1e-12)
		if actual.Method != Exact || !slices.Equal(actual.Scores, testutil.Must(Harmonic(t.Context(), g, Options{Threads: 3})).Scores) {
			t.Errorf("%d nodes: method %s, or the scores depend on the thread count", n, actual.Method)
		}
	}
}

// measureRelativeError returns the mean and the root mean square of the relative errors.
func measureRelativeError(actual, expected []float64) (mean, rms float64) {
	for v, score := range expected {
		relative := (actual[v] - score) / max(score, 1) / float64(len(expected))
		mean, rms = mean+relative, rms+relative*relative*float64(len(expected))
	}
	return mean, math.Sqrt(rms)
}

// Node v of a path scores the harmonic number H(v). Its long tail of iterations
// exercises the out-edge worklist.
func TestHyperBallOnPath(t *testing.T) {
	const n = 2 * taskSize
	pathLength, expected := testutil.SelectSize(n, 200), make([]float64, n)
	var edges [][2]graph.Node
	for v := range n {
		index := v
		if v >= pathLength {
			index = (v - pathLength) % 4 // short paths fill the tasks
		}
		if index > 0 {
			expected[v], edges = expected[v-1]+1/float64(index), append(edges, [2]graph.Node{graph.Node(v - 1), graph.Node(v)})
		}
	}
	g := buildGraph(n, edges)
	actual := testutil.Must(Harmonic(t.Context(), g, Options{Method: HyperBall, Threads: 1}))
	if mean, rms := measureRelativeError(actual.Scores, expected); rms > actual.RelativeError || math.Abs(mean) > 0.03 || actual.RelativeError > 0.1 || actual.Scores[0] != 0 {
		t.Errorf("relative error: mean %g, RMS %g, stated %g", mean, rms, actual.RelativeError)
	}
	if !slices.Equal(actual.Scores, testutil.Must(Harmonic(t.Context(), g, Options{Method: HyperBall, Threads: 3})).Scores) {
		t.Error("the scores depend on the thread count")
	}
}

func TestCounterIsUnbiased(t *testing.T) {
	const trials = 4000
	r := rand.New(rand.NewPCG(3, 4))
	for _, size := range []int{2, 20, 100, 300, 3000} {
		actual := make([]float64, trials)
		for i := range actual {
			var c counter
			for range size {
				hash := r.Uint64()
				c[hash%registerCount] = max(c[hash%registerCount], newCounter(hash)[hash%registerCount])
			}
			actual[i] = c.estimateSize()
		}
		if mean, rms := measureRelativeError(actual, slices.Repeat([]float64{float64(size)}, trials)); math.Abs(mean) > 0.006 || rms > 1.03*counterError {
			t.Errorf("size %d: relative error has mean %g and RMS %g", size, mean, rms)
		}
	}
}

func TestHyperBallIsWithinStatedErrorOnRealCrawl(t *testing.T) {
	if testing.Short() {
		t.Skip("searches a crawl from every node")
	}
	g, _, err := ingest.Load(t.Context(), []string{testutil.DataPath(t, "wikispeedia/links.tsv")}, ingest.Options{})
	testutil.AssertNoError(t, err)
	expected := testutil.Must(Harmonic(t.Context(), g, Options{Method: Exact})).Scores
	// Errors are correlated between nodes, so they are averaged over seeds too.
	const seedCount = 60
	meanSquare, stated := 0.0, 0.0
	for seed := range uint64(seedCount) {
		actual := testutil.Must(Harmonic(t.Context(), g, Options{Method: HyperBall, Seed: seed}))
		_, rms := measureRelativeError(actual.Scores, expected)
		meanSquare, stated = meanSquare+rms*rms/seedCount, actual.RelativeError
	}
	if math.Sqrt(meanSquare) > stated {
		t.Errorf("the RMS relative error is %g, above the stated %g", math.Sqrt(meanSquare), stated)
	}
}

func TestKernelsMatchPortableCode(t *testing.T) {
	if !hasAssembly {
		t.Skip("there is no assembly to compare")
	}
	r, counters, sets := rand.New(rand.NewPCG(5, 6)), make([]counter, 8), make([]sourceSet, 8)
	for i := range 8 * registerCount {
		counters[i%8][i/8], sets[i%8][i/64] = uint8(r.IntN(2)*r.IntN(maxRank+1)), r.Uint64()
	}
	nodes := append(make([]graph.Node, 0, 3+prefetchDistance), 5, 2, 7)
	actual, expected, actualSets := counters[0], counters[0], slices.Clone(sets)
	merge(&actual, counters, nodes)
	mergePortable(&expected, counters, nodes)
	unionInto(actualSets, nodes, &sets[1])
	unionIntoPortable(sets, nodes, &sets[1])
	if actual != expected || !slices.Equal(actualSets, sets) || fmt.Sprint(sumRegisters(&actual)) != fmt.Sprint(sumRegistersPortable(&actual)) {
		t.Errorf("actual %v and %v, expected %v and %v", actual, actualSets, expected, sets)
	}
}

func TestInvalidInput(t *testing.T) {
	for _, opt := range []Options{{Method: "fast"}, {RelativeError: -1}, {RelativeError: math.NaN()}, {Memory: 1}} {
		if _, err := Harmonic(t.Context(), buildPath(3), opt); err == nil {
			t.Errorf("%+v: expected an error", opt)
		}
	}
	if _, err := Harmonic(t.Context(), nil, Options{}); err == nil {
		t.Error("expected an error for a nil graph")
	}
}

func ExampleHarmonic() {
	result, err := Harmonic(context.Background(), buildPath(4), Options{})
	fmt.Printf("%s %.4f %v\n", result.Method, result.Scores, err)
	// Output: exact [0.0000 1.0000 1.5000 1.8333] <nil>
}
