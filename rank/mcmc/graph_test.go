package mcmc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/chain"
	"github.com/surferrank/surfer/rank/mcmc"
)

type edge struct {
	from, to graph.Node
	weight   float64
}

func buildGraph(undirected bool, edges ...edge) *graph.CSR {
	b := graph.NewBuilder(graph.BuildOptions{Undirected: undirected})
	for _, e := range edges {
		b.AddWeighted(e.from, e.to, e.weight)
	}
	g, err := b.Build(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	return g
}

func toDense(g *graph.CSR) [][]float64 {
	p := make([][]float64, g.Nodes())
	for i := range p {
		p[i] = make([]float64, len(p))
		row := g.Out().Row(graph.Node(i))
		for e, j := range row.Nodes {
			p[i][j] += row.Weight(e)
		}
	}
	return p
}

func TestOnGraphExactTransitions(t *testing.T) {
	path := buildGraph(true, edge{0, 1, 1}, edge{1, 2, 1})
	for name, c := range map[string]struct {
		g        *graph.CSR
		target   []float64
		expected [][]float64
		oneWay   int64
		classes  int
	}{
		"path":           {path, []float64{1, 2, 3}, [][]float64{{0, 1, 0}, {.5, 0, .5}, {0, 1. / 3, 2. / 3}}, 0, 1},
		"uniform":        {path, nil, [][]float64{{.5, .5, 0}, {.5, 0, .5}, {0, .5, .5}}, 0, 1},
		"zero at an end": {path, []float64{0, 1, 1}, [][]float64{{0, 1, 0}, {0, .5, .5}, {0, .5, .5}}, 0, 1},
		"zero between":   {path, []float64{1, 0, 1}, [][]float64{{1, 0, 0}, {.5, 0, .5}, {0, 0, 1}}, 0, 2},
		"vast range":     {path, []float64{1e-200, 1, 1e200}, [][]float64{{0, 1, 0}, {1e-200, .5, .5}, {0, .5e-200, 1}}, 0, 1},
		"repeats, loops": {buildGraph(false, edge{0, 1, 1}, edge{0, 1, 2}, edge{0, 0, 1}, edge{1, 0, 5}), nil, [][]float64{{.25, .75}, {.75, .25}}, 0, 1},
		"huge weights":   {buildGraph(true, edge{0, 1, 1e308}, edge{1, 2, 1e308}), nil, [][]float64{{.5, .5, 0}, {.5, 0, .5}, {0, .5, .5}}, 0, 1},
		"one way":        {buildGraph(false, edge{0, 1, 1}, edge{1, 0, 1}, edge{1, 2, 1}), nil, [][]float64{{.5, .5, 0}, {.5, .5, 0}, {0, 0, 1}}, 1, 2},
	} {
		actual, err := mcmc.OnGraph(t.Context(), c.g, c.target)
		if (err != nil) != (c.classes > 1) || err != nil && !errors.Is(err, mcmc.ErrReducible) || actual.OneWay != c.oneWay || actual.ClosedClasses != c.classes {
			t.Fatalf("%s: %d one-way edges, %d classes, error %v", name, actual.OneWay, actual.ClosedClasses, err)
		}
		for i, row := range toDense(actual.Graph) {
			for j, p := range row {
				if math.Abs(p-c.expected[i][j]) > 1e-15*c.expected[i][j] {
					t.Errorf("%s: P(%d, %d) = %v, expected %v", name, i, j, p, c.expected[i][j])
				}
			}
		}
	}
}

func TestOnGraphSatisfiesDetailedBalance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Uint32Range(2, 30).Draw(t, "nodes")
		weight := func() float64 { return math.Exp(rapid.Float64Range(-20, 20).Draw(t, "log weight")) }
		target, edges := []float64{weight()}, []edge(nil)
		for v := graph.Node(1); v < n; v++ { // a two-way tree keeps it irreducible
			parent := rapid.Uint32Range(0, v-1).Draw(t, "parent")
			target, edges = append(target, weight()), append(edges, edge{v, parent, weight()}, edge{parent, v, weight()})
		}
		for range rapid.IntRange(0, 200).Draw(t, "more edges") {
			edges = append(edges, edge{rapid.Uint32Range(0, n-1).Draw(t, "from"), rapid.Uint32Range(0, n-1).Draw(t, "to"), weight()})
		}
		built, err := mcmc.OnGraph(t.Context(), buildGraph(false, edges...), target)
		if err != nil {
			t.Fatal(err)
		}
		p := toDense(built.Graph)
		for i := range p {
			for j := range i {
				if there, back := target[i]*p[i][j], target[j]*p[j][i]; math.Abs(there-back) > 1e-15*there {
					t.Fatalf("flow %d→%d is %v, and back %v", i, j, there, back)
				}
			}
		}
		opt := chain.DefaultOptions()
		opt.Tol = 1e-13
		c, err := chain.New(built.Graph, opt)
		if err != nil {
			t.Fatal(err)
		}
		if balance, err := c.Balance(t.Context()); err != nil || !balance.Holds {
			t.Fatalf("%+v, error %v", balance, err)
		}
		steady, err := c.Stationary(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for v, actual := range steady.Probability {
			if expected := target[v] / floats.Sum(target); math.Abs(actual-expected) > 1e-13*expected {
				t.Fatalf("state %d has probability %v, expected %v", v, actual, expected)
			}
		}
	})
}

func TestOnGraphErrors(t *testing.T) {
	pair := buildGraph(true, edge{0, 1, 1})
	for message, target := range map[string][]float64{"entry 1 is NaN": {1, math.NaN()}, "entry 0 is -1": {-1, 2}, "all zero": {0, 0}, "1 entries": {1}} {
		if _, err := mcmc.OnGraph(t.Context(), pair, target); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("target %v: error %v, expected one that contains %q", target, err, message)
		}
	}
	c, err := mcmc.OnGraph(t.Context(), pair, []float64{0, 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, start := range []graph.Node{0, 2} {
		if _, err := mcmc.Expect(t.Context(), c.Kernel(), startAt(start), mcmc.DefaultOptions()); !errors.Is(err, mcmc.ErrImpossible) {
			t.Errorf("start %d: error %v", start, err)
		}
	}
}

// buildWheel joins node 0 to each node of a ring.
func buildWheel(spokes graph.Node) *graph.CSR {
	var edges []edge
	for v := range spokes {
		edges = append(edges, edge{0, v + 1, 1}, edge{v + 1, (v+1)%spokes + 1, 1})
	}
	return buildGraph(true, edges...)
}

func TestWalkSamplesTheTarget(t *testing.T) {
	target := []float64{1, 2, 3, 4, 5, 6, 7, 8}
	c, err := mcmc.OnGraph(t.Context(), buildWheel(7), target)
	if err != nil {
		t.Fatal(err)
	}
	var isAt []func(graph.Node) float64
	for v := range graph.Node(8) {
		isAt = append(isAt, func(x graph.Node) float64 {
			if x == v {
				return 1
			}
			return 0
		})
	}
	opt := mcmc.DefaultOptions()
	opt.Samples = 50_000
	moves, p := 0.0, toDense(c.Graph)
	estimates := mustExpect(t, c.Kernel(), startAt[graph.Node](0), opt, isAt...)
	for v, e := range estimates {
		assertEstimate(t, fmt.Sprint("node ", v), e, target[v]/36, 0.003)
		moves += target[v] / 36 * (1 - p[v][v])
	}
	if actual := estimates[0].Acceptance; math.Abs(actual-moves) > 0.005 {
		t.Errorf("acceptance %v, expected %v", actual, moves)
	}
}

func TestWalkIsDeterministicAcrossThreadCounts(t *testing.T) {
	c, err := mcmc.OnGraph(t.Context(), buildWheel(999), nil)
	if err != nil {
		t.Fatal(err)
	}
	run := func(threads int) string {
		opt := mcmc.Options{Chains: 11, Samples: 20_000, BurnIn: 7, Thin: 3, Threads: threads}
		e := mustExpect(t, c.Kernel(), startAt[graph.Node](1), opt, func(v graph.Node) float64 { return float64(v) })
		_, err := mcmc.Expect(t.Context(), c.Kernel(), startAt[graph.Node](1), opt, func(v graph.Node) float64 { return 1 / float64(v%100) })
		if err == nil {
			t.Error("no chain met an infinite statistic")
		}
		return fmt.Sprint(e, err)
	}
	expected := run(64)
	for _, threads := range []int{1, 2, 7} {
		if actual := run(threads); actual != expected {
			t.Errorf("%d threads: %s, expected %s", threads, actual, expected)
		}
	}
}

// Sampling nodes uniformly from a graph with a hub. A plain walk would spend a
// quarter of its time there.
func ExampleOnGraph() {
	ctx := context.Background()
	c, err := mcmc.OnGraph(ctx, buildWheel(49), nil)
	if err != nil {
		log.Fatal(err)
	}
	opt := mcmc.DefaultOptions()
	opt.Samples = 50_000
	atHub := make([]int, opt.Chains)
	_, err = mcmc.Sample(ctx, c.Kernel(), func(*rand.Rand) graph.Node { return 0 }, opt, func(chain int, v graph.Node) {
		if v == 0 {
			atHub[chain]++
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", float64(atHub[0]+atHub[1]+atHub[2]+atHub[3])/200_000)
	// Output: 0.02
}
