package chain

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
)

func benchmarkChains(b *testing.B) map[string]func() *graph.CSR {
	const n = 1_000_000
	random := func() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }
	return map[string]func() *graph.CSR{
		"path": func() *graph.CSR { return buildWalk(b, n, true, func(int) float64 { return .5 }) },
		"grid": func() *graph.CSR {
			rng := random()
			return buildGraph(b, func(add addEdge) { addGrid(add, 500, func(int, int) float64 { return 0.5 + rng.Float64() }) })
		},
		"random":     func() *graph.CSR { return buildGraph(b, func(add addEdge) { addExpander(add, random(), 0, n) }) },
		"small":      func() *graph.CSR { return buildGraph(b, func(add addEdge) { addExpander(add, random(), 0, 5000) }) },
		"undirected": func() *graph.CSR { return buildUndirectedWeb(b, 385_000) },
		"cnr":        func() *graph.CSR { return largestComponent(b, loadCNR2000(b)) },
	}
}

func buildUndirectedWeb(t testing.TB, nodeCount int) *graph.CSR {
	directed := testutil.Must(testutil.Must(gen.Web(gen.Options{Nodes: nodeCount, Seed: 1})).Build(t.Context()))
	builder := graph.NewBuilder(graph.BuildOptions{Undirected: true})
	for v, row := range directed.InRows() {
		for _, u := range row.Nodes {
			builder.Add(u, v)
		}
	}
	return testutil.Must(builder.Build(t.Context(), nil))
}

func largestComponent(b *testing.B, g *graph.CSR) *graph.CSR {
	parts := testutil.Must(g.Components(b.Context()))
	largest := uint32(slices.Index(parts.Sizes, slices.Max(parts.Sizes)))
	index, kept := make([]int, g.Nodes()), 0
	for v, part := range parts.Of {
		index[v] = kept
		if part == largest {
			kept++
		}
	}
	return buildGraph(b, func(add addEdge) {
		for v, row := range g.InRows() {
			for _, u := range row.Nodes {
				if parts.Of[u] == largest && parts.Of[v] == largest {
					add(index[u], index[v], 1)
				}
			}
		}
	})
}

// BenchmarkSolve times a solve on a newly built graph, unpacking included.
func BenchmarkSolve(b *testing.B) {
	chains := benchmarkChains(b)
	for _, name := range []string{"path", "grid", "random", "small", "undirected", "cnr"} {
		for _, question := range []string{"stationary", "time", "hit-probability"} {
			b.Run("chain="+name+"/"+question, func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					c := newNormalizedChain(chains[name](), Auto)
					runtime.GC()
					b.StartTimer()
					var q Quality
					switch question {
					case "stationary":
						q = testutil.Must(c.Stationary(b.Context())).Quality
					case "time":
						q = testutil.Must(c.Hit(b.Context(), newStates(0), nil)).Quality
					default:
						q = testutil.Must(c.Hit(b.Context(), newStates(0), newStates(graph.Node(c.n-1)))).Quality
					}
					b.ReportMetric(float64(q.Iterations), "products")
				}
			})
		}
	}
}

func BenchmarkClasses(b *testing.B) {
	for name, model := range map[string]func(gen.Options) (*gen.Graph, error){"web": gen.Web, "rmat": gen.RMAT} {
		b.Run("graph="+name+"/scale=22", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				c := newNormalizedChain(testutil.Must(testutil.Must(model(gen.Options{Nodes: 1 << 22, Seed: 1})).Build(b.Context())), Auto)
				b.StartTimer()
				testutil.Must(c.Classes(b.Context()))
			}
		})
	}
}
