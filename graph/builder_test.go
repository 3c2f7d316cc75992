package graph_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/testutil"
)

type arc struct {
	src, dst graph.Node
	weight   float64
}

func compareArcs(a, b arc) int {
	return cmp.Or(cmp.Compare(a.src, b.src), cmp.Compare(a.dst, b.dst), cmp.Compare(a.weight, b.weight))
}

// randomArcs mixes what the packed layout treats differently: neighbours, far
// links, hubs, rows that equal one another, loops, repeats and dangling nodes.
func randomArcs(r *rand.Rand, n, m int, weighted bool) []arc {
	var arcs []arc
	add := func(src, dst int) {
		a := arc{graph.Node(src % n), graph.Node(dst % n), 1}
		if weighted {
			a.weight = float64((a.src + a.dst) % 5)
		}
		if a.src%7 != 3 {
			arcs = append(arcs, a)
		}
	}
	for range m / 2 {
		src := r.IntN(n)
		add(src, []int{src + r.IntN(9), r.IntN(n), r.IntN(3)}[r.IntN(3)]|8)
	}
	for range m / 200 {
		site, size := r.IntN(n), 1+r.IntN(70)
		for page := range size {
			for menu := range 3 {
				add(site+page, site&^15+menu)
			}
		}
	}
	return arcs
}

// applyOptions is a reference implementation of BuildOptions.
func applyOptions(arcs []arc, opt graph.BuildOptions) []arc {
	var kept []arc
	for _, a := range arcs {
		if opt.Transpose {
			a.src, a.dst = a.dst, a.src
		}
		if a.weight == 0 || opt.DropLoops && a.src == a.dst {
			continue
		}
		kept = append(kept, a)
		if opt.Undirected && a.src != a.dst {
			kept = append(kept, arc{a.dst, a.src, a.weight})
		}
	}
	slices.SortFunc(kept, compareArcs)
	if opt.DropRepeats {
		return slices.Compact(kept)
	}
	return kept
}

// buildArcs adds the arcs in batches of the given size, last batch first.
func buildArcs(t *testing.T, n int, arcs []arc, weighted bool, batch int, opt graph.BuildOptions) *graph.CSR {
	t.Helper()
	b := graph.NewBuilder(opt)
	for order, part := range slices.Backward(slices.Collect(slices.Chunk(arcs, batch))) {
		var src, dst []graph.Node
		var weights []float64
		for _, a := range part {
			src, dst = append(src, a.src), append(dst, a.dst)
			if weighted {
				weights = append(weights, a.weight)
			}
		}
		b.AddBatch(uint64(order), src, dst, weights)
	}
	g, err := b.Build(t.Context(), graph.DenseNames(n))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func assertArcs(t *testing.T, g *graph.CSR, expected []arc) {
	t.Helper()
	var in, streamed, out []arc
	dangling := 0
	for v, row := range g.InRows() {
		for i, u := range row.Nodes {
			streamed = append(streamed, arc{u, v, row.Weight(i)})
			in = append(in, arc{g.In().Row(v).Nodes[i], v, g.In().Row(v).Weight(i)})
		}
		total := 0.0
		row = g.Out().Row(v)
		for i, u := range row.Nodes {
			out, total = append(out, arc{v, u, row.Weight(i)}), total+row.Weight(i)
		}
		if g.OutDegree(v) != len(row.Nodes) || g.OutWeight(v) != total || !slices.IsSorted(row.Nodes) {
			t.Fatalf("node %d has degree %d and weight %v, but edges %v", v, g.OutDegree(v), g.OutWeight(v), row)
		}
		if total == 0 {
			dangling++
		}
	}
	if g.Edges() != int64(len(expected)) || g.Dangling() != dangling {
		t.Errorf("%d edges and %d dangling, expected %d and %d", g.Edges(), g.Dangling(), len(expected), dangling)
	}
	for name, actual := range map[string][]arc{"In": in, "InRows": streamed, "Out": out} {
		slices.SortFunc(actual, compareArcs)
		if !slices.Equal(actual, expected) {
			t.Errorf("%s gives other edges than were added", name)
		}
	}
}

func TestGraphHoldsTheEdgesAdded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	sizes := [][2]int{{1, 0}, {1, 9}, {2, 5}, {17, 300}, {300, 2000}, {2500, 9000}, {70000, 30000}, {3000, 200000}}
	for round := range 32 {
		n, m := sizes[round%len(sizes)][0], sizes[round%len(sizes)][1]
		if testing.Short() && m > 10000 && round > 8 {
			continue
		}
		weighted, sorted := round/8%2 == 1, round/16 == 1
		opt := graph.BuildOptions{Undirected: r.IntN(4) == 0, Transpose: r.IntN(4) == 0, DropLoops: r.IntN(4) == 0, DropRepeats: r.IntN(4) == 0}
		t.Run(fmt.Sprintf("n=%d/weighted=%v/sorted=%v/%+v", n, weighted, sorted, opt), func(t *testing.T) {
			arcs := randomArcs(r, n, m, weighted)
			if sorted {
				slices.SortFunc(arcs, compareArcs)
			}
			opt.Threads = 3
			g := buildArcs(t, n, arcs, weighted, 100000, opt)
			assertArcs(t, g, applyOptions(arcs, opt))
			opt.Threads = 1
			if other := buildArcs(t, n, arcs, weighted, 700, opt); !reflect.DeepEqual(matrix.Of(g), matrix.Of(other)) {
				t.Error("the packed graph depends on threads or on where batches are cut")
			}
		})
	}
}

func TestRenumberingAndReuse(t *testing.T) {
	b := graph.NewBuilder(graph.BuildOptions{})
	b.Add(5, 2)
	b.AddWeighted(2, 0, 2.5)
	b.Add(0, 5)
	g, err := b.BuildRenumbered(t.Context(), graph.DenseNames(3), []graph.Node{2, 0, 1, 0, 0, 0})
	if err != nil {
		t.Fatal(err)
	}
	assertArcs(t, g, []arc{{0, 1, 1}, {1, 2, 2.5}, {2, 0, 1}})

	b.Add(1, 0)
	if g, err = b.Build(t.Context(), nil); err != nil || g.Nodes() != 2 || g.Weighted() {
		t.Fatalf("a builder kept state from its last graph: %v", err)
	}
	assertArcs(t, g, []arc{{1, 0, 1}})
}

func TestZeroWeightKeepsItsNodes(t *testing.T) {
	b := graph.NewBuilder(graph.BuildOptions{})
	b.AddWeighted(3, 1, 0)
	if g, err := b.Build(t.Context(), nil); err != nil || g.Nodes() != 4 || g.Edges() != 0 {
		t.Fatalf("actual %v, %v; expected 4 nodes and no edge", g, err)
	}
}

func TestBuildErrors(t *testing.T) {
	for expected, add := range map[string]func(*graph.Builder){
		`edge "0" → "1": weight -1`:                       func(b *graph.Builder) { b.AddWeighted(0, 1, -1) },
		`edge "0" → "1": weight NaN`:                      func(b *graph.Builder) { b.AddWeighted(0, 1, math.NaN()) },
		`edge "1" → "1": weight +Inf`:                     func(b *graph.Builder) { b.AddWeighted(1, 1, math.Inf(1)) },
		`node 2 is out of range`:                          func(b *graph.Builder) { b.Add(2, 0) },
		`edge "1" → "0" is repeated with weights 1 and 2`: func(b *graph.Builder) { b.AddWeighted(1, 0, 2); b.Add(1, 0) },
	} {
		b := graph.NewBuilder(graph.BuildOptions{DropRepeats: true})
		add(b)
		if _, err := b.Build(t.Context(), graph.DenseNames(2)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %s", err, expected)
		}
	}
	b := graph.NewBuilder(graph.BuildOptions{})
	b.Add(math.MaxUint32, 0)
	if _, err := b.Build(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("too many nodes: actual %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	b.Add(0, 1)
	if _, err := b.Build(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: actual %v", err)
	}
}

func TestBatchLengthMismatchIsAnError(t *testing.T) {
	for _, n := range []int{2, 5000} {
		nodes, ones := make([]graph.Node, n+1), slices.Repeat([]float64{1}, n+1)
		for _, size := range [][2]int{{n - 1, n}, {n + 1, n}, {n, n - 1}, {n, n + 1}} {
			b := graph.NewBuilder(graph.BuildOptions{})
			b.AddBatch(0, nodes[:n], nodes[:size[0]], ones[:size[1]])
			if _, err := b.Build(t.Context(), nil); err == nil {
				t.Errorf("%d sources with %d targets and %d weights were accepted", n, size[0], size[1])
			}
		}
	}
}

func ExampleBuilder() {
	b := graph.NewBuilder(graph.BuildOptions{})
	b.Add(0, 1)
	b.Add(0, 2)
	b.Add(1, 2)
	g, err := b.Build(context.Background(), nil)
	if err != nil {
		panic(err)
	}
	fmt.Println(g.Nodes(), "nodes,", g.Dangling(), "dangling; 0 links to", g.Out().Row(0).Nodes)
	// Output: 3 nodes, 1 dangling; 0 links to [1 2]
}

func TestExtremeWeightsKeepTheirValue(t *testing.T) {
	weights := []float64{1e308, 5e-324, 3}
	b := graph.NewBuilder(graph.BuildOptions{})
	for v, w := range weights {
		b.AddWeighted(graph.Node(v), 0, w)
		b.AddWeighted(graph.Node(v), 1, w)
	}
	g, err := b.Build(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for v := range graph.Node(len(weights)) {
		if held := g.Out().Row(v).Weights[0]; held*g.WeightUnit(v) != weights[v] || !(math.Abs(held*(1/g.OutWeight(v))-0.5) < 1e-15) {
			t.Errorf("weight %v is held as %v in units of %v, out of %v", weights[v], held, g.WeightUnit(v), g.OutWeight(v))
		}
	}
}

func TestBuildersAgreeUnderDropWeights(t *testing.T) {
	opt := graph.BuildOptions{DropWeights: true}
	numbered, named := graph.NewBuilder(opt), graph.NewNamedBuilder(opt)
	for v, weight := range []float64{2, 0, -1, math.NaN()} {
		numbered.AddWeighted(graph.Node(v), graph.Node(v+1), weight)
		named.AddWeighted(fmt.Sprint(v), fmt.Sprint(v+1), weight)
	}
	expected := []arc{{0, 1, 1}, {1, 2, 1}, {2, 3, 1}, {3, 4, 1}}
	assertArcs(t, testutil.Must(numbered.Build(t.Context(), nil)), expected)
	assertArcs(t, testutil.Must(named.Build(t.Context())), expected)
}

func TestZeroNamedBuilderIsUsable(t *testing.T) {
	var b graph.NamedBuilder
	b.Add("a", "b")
	assertArcs(t, testutil.Must(b.Build(t.Context())), []arc{{0, 1, 1}})
}
