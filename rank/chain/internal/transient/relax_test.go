package transient

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

// relaxByDefinition is iteration.relax with c = 1, computed from the rows of the graph.
func relaxByDefinition(it *iteration, x, source []float64, jacobi bool) []float64 {
	result, stageRows := make([]float64, len(x)), it.getStageRows()
	for done := range x {
		i, direction := done, 1
		if it.m.side() == right {
			i, direction = len(x)-1-done, -1
		}
		v := it.b.states[i]
		row := it.edges.Row(v)
		result[i] = source[i]
		for k, u := range row.Nodes {
			j, from := int(it.memberIndex[u]-it.b.start), v
			if it.blockOf[u] != it.blockOf[v] || u == v {
				continue
			}
			if it.m.side() == left {
				from = u
			}
			value := x[j]
			if !jacobi && direction*(i-j) > 0 && (i/stageRows != j/stageRows || i/chunkRows == j/chunkRows) {
				value = result[j]
			}
			result[i] += row.Weight(k) / it.exitWeights[from] * value
		}
	}
	return result
}

func TestSweepOverSeveralTiles(t *testing.T) {
	if testing.Short() {
		t.Skip("a tile has 1,048,576 columns")
	}
	const n = 1<<tileBits + 50_000
	ctx, rng, builder := t.Context(), rand.New(rand.NewPCG(1, 2)), graph.NewBuilder(graph.BuildOptions{})
	for v := range graph.Node(n) {
		builder.Add(v, (v+1)%n)
		if v%16 == 0 {
			builder.Add(v, rng.Uint32N(n))
		}
	}
	s := testutil.Must(New(ctx, testutil.Must(builder.Build(ctx, nil)), nil, Options{}))
	x, actual := make([]float64, n), make([]float64, n)
	for i := range x {
		x[i] = rng.Float64()
	}
	for _, m := range []errorMeasure{relative, total} {
		it := &iteration{System: s, b: s.getBlock(0), m: m, edges: s.getEdges(m.side())}
		it.allocateChunks()
		testutil.AssertNoError(t, it.relax(ctx, actual, x, x, 1, false))
		testutil.AssertClose(t, "sweep", actual, relaxByDefinition(it, x, x, false), 1e-13)
	}
}

func TestSweepMatchesItsDefinition(t *testing.T) {
	const n = 3*chunkRows + 500
	ctx, rng := t.Context(), rand.New(rand.NewPCG(1, 2))
	builder, inside := graph.NewBuilder(graph.BuildOptions{}), make([]bool, n)
	for v := range graph.Node(n) {
		inside[v] = v%50 != 0
		hub := rng.Uint32N(99) * (n / 99)
		for _, u := range []graph.Node{v, (v + 1) % n, (v + n - 2) % n, rng.Uint32N(n), hub} {
			builder.AddWeighted(v, u, 0.1+rng.Float64())
		}
		builder.AddWeighted(hub, rng.Uint32N(n), 1)
	}
	g := testutil.Must(builder.Build(ctx, nil))
	for _, m := range []errorMeasure{relative, total} {
		for _, jacobi := range []bool{false, true} {
			var results [][]float64
			for _, cacheBytes := range []int64{1 << 30, 400_000, 0} { // all, some and no chunks are cached
				s := testutil.Must(New(ctx, g, inside, Options{Threads: len(results) + 1}))
				s.opt.Memory, s.factorBytes = 1, cacheBytes
				it := &iteration{System: s, b: s.getBlock(s.blockOf[n/99]), m: m, edges: s.getEdges(m.side())}
				it.allocateChunks()
				size := len(it.b.states)
				if size <= 3*chunkRows {
					t.Fatalf("the block has %d states, expected more than 3 chunks", size)
				}
				x, source, actual := make([]float64, size), make([]float64, size), make([]float64, size)
				for i := range x {
					x[i], source[i] = float64(1+i%17), float64(i%3)
				}
				for range 2 { // the second sweep reads the cache
					testutil.AssertNoError(t, it.relax(ctx, actual, x, source, 1, jacobi))
				}
				expected := relaxByDefinition(it, x, source, jacobi)
				results = append(results, actual)
				x32, actual32 := make([]float32, size), make([]float32, size)
				for i, value := range x {
					x32[i] = float32(value)
				}
				testutil.AssertNoError(t, it.relax(ctx, actual32, x32, source, 1, jacobi))
				if !slices.EqualFunc(actual32, expected, func(a float32, b float64) bool { return math.Abs(float64(a)-b) <= 1e-5*b }) {
					t.Errorf("side %d, jacobi %v: the float32 sweep differs from its definition", m.side(), jacobi)
				}
				if !slices.Equal(actual, results[0]) || !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) <= 1e-13*b }) {
					t.Errorf("side %d, jacobi %v, %d bytes of cache: the sweep differs from its definition or from the first sweep", m.side(), jacobi, cacheBytes)
				}
			}
		}
	}
}
