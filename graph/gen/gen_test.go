package gen

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

var models = map[string]func(Options) (*Graph, error){"web": Web, "rmat": RMAT}

// hashEdges checks that edges are sorted, distinct and in range, and counts and hashes them.
func hashEdges(t *testing.T, model string, opt Options) (edges int, hash uint64) {
	t.Helper()
	g, err := models[model](opt)
	if err != nil {
		t.Fatal(err)
	}
	var last uint64
	for u, v := range g.Edges() {
		edge := uint64(u)<<32 | uint64(v)
		if int(max(u, v)) >= opt.Nodes || edges > 0 && edge <= last {
			t.Fatalf("%s %+v: edge %d>%d is out of range or order", model, opt, u, v)
		}
		last, edges, hash = edge, edges+1, (hash+edge)*0x9e3779b97f4a7c15
	}
	return edges, hash
}

func TestSeedDeterminesGraph(t *testing.T) {
	for model := range models {
		for _, n := range []int{1, 2, 3, 9, 100, blockRows, blockRows + 1} {
			_, first := hashEdges(t, model, Options{Nodes: n, Seed: 1})
			_, again := hashEdges(t, model, Options{Nodes: n, Seed: 1})
			_, other := hashEdges(t, model, Options{Nodes: n, Seed: 2})
			if first != again || n >= 100 && first == other {
				t.Errorf("%s, %d nodes: hashes %x, %x and, from another seed, %x", model, n, first, again, other)
			}
		}
	}
}

func TestDegree(t *testing.T) {
	const n = 30_000
	for _, degree := range []float64{0.5, 3, 37} {
		edges, _ := hashEdges(t, "web", Options{Nodes: n, Degree: degree, Seed: 3})
		if actual := float64(edges) / n; math.Abs(actual/degree-1) > 0.1 {
			t.Errorf("web has degree %.2f, expected %v", actual, degree)
		}
	}
	if edges, _ := hashEdges(t, "rmat", Options{Nodes: n, Degree: 4, Seed: 3}); edges < 3*n || edges > 5*n {
		t.Errorf("rmat has %d edges, expected about %d", edges, 4*n)
	}
}

func TestTargetBitsFollowTheQuadrants(t *testing.T) {
	const draws = 100_000
	src := newSetupStream(1, 0)
	for u, expected := range map[uint32]float64{0: 19.0 / 76, math.MaxUint32: 5.0 / 24} {
		ones := 0
		for range draws {
			ones += bits.OnesCount32(drawTargetBits(src, u))
		}
		if actual := float64(ones) / (32 * draws); math.Abs(actual-expected) > 0.002 {
			t.Errorf("source %x: a bit is set with probability %.4f, expected %.4f", u, actual, expected)
		}
	}
}

func TestPermutationInverts(t *testing.T) {
	for width := range 33 {
		src := newSetupStream(7, width)
		s := newPermutation(src, width)
		for range 1000 {
			if x := uint32(src.Uint64()) & s.mask; s.apply(x) > s.mask || s.invert(s.apply(x)) != x {
				t.Fatalf("width %d loses %d", width, x)
			}
		}
	}
}

func TestWebHasLocalityAndDanglingNodes(t *testing.T) {
	const n = 50_000
	g, _ := Web(Options{Nodes: n, Seed: 1})
	built, err := g.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var edges, near int64
	for u, v := range g.Edges() {
		edges++
		if max(u, v)-min(u, v) < 100 {
			near++
		}
	}
	if built.Edges() != edges || near < edges/3 || built.Dangling() < n/20 || built.Dangling() > n/5 {
		t.Errorf("%d edges, %d built, %d near; %d dangling", edges, built.Edges(), near, built.Dangling())
	}
}

func TestBadOptions(t *testing.T) {
	for name, model := range models {
		for _, opt := range []Options{{}, {Nodes: -1}, {Nodes: graph.MaxNodes + 1}, {Nodes: 5, Degree: -1}, {Nodes: 5, Degree: math.NaN()}, {Nodes: 5, Degree: 1e9}} {
			if _, err := model(opt); err == nil {
				t.Errorf("%s accepts %+v", name, opt)
			}
		}
	}
}

func ExampleWeb() {
	generator, err := Web(Options{Nodes: 1000, Seed: 1})
	if err != nil {
		panic(err)
	}
	g, err := generator.Build(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(g.Nodes(), "nodes")
	// Output: 1000 nodes
}

func BenchmarkBlock(b *testing.B) {
	for name, model := range models {
		b.Run("graph="+name, func(b *testing.B) {
			g, _ := model(Options{Nodes: 1 << 22, Seed: 1})
			edges := 0
			for i := 0; b.Loop(); i++ {
				for _, targets := range g.Block(i % g.Blocks()) {
					edges += len(targets)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(edges), "ns/edge")
		})
	}
}

func TestSortDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 300).Draw(t, "n")
		nodes := rapid.SliceOfN(rapid.Uint32(), n, n).Draw(t, "nodes")
		if expected := slices.Compact(slices.Sorted(slices.Values(nodes))); !slices.Equal(sortDistinct(nodes), expected) {
			t.Fatalf("actual %v, expected %v", nodes, expected)
		}
	})
}

func TestDomainMatchesPublishedStatistics(t *testing.T) {
	const n = 120_000
	g := testutil.Must(Domain(Options{Nodes: n, Seed: 1}))
	edgeCount, zoneCount, sources := 0, 0, map[graph.Node]bool{}
	for u, v := range g.Edges() {
		edgeCount, sources[u] = edgeCount+1, true
		if u/(n/60) == v/(n/60) {
			zoneCount++
		}
	}
	// At this size, duplicates reduce the degree and the zone fraction.
	testutil.AssertClose(t, "dangling fraction", []float64{1 - float64(len(sources))/n}, []float64{0.64}, 0.01)
	testutil.AssertClose(t, "degree and zone fraction", []float64{float64(edgeCount) / n, float64(zoneCount) / float64(edgeCount)}, []float64{25, 0.5}, 0.2)
}
