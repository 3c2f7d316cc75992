package ppr

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// A problem is a small random graph with its exact weights.
type problem struct {
	g      *graph.CSR
	weight [][]*big.Rat
	opt    Options
}

// newProblem draws graphs with isolated nodes, traps, self-loops, a hub and extreme weights.
func newProblem(t *testing.T, r *rand.Rand) problem {
	n, weighted, hub := 1+r.IntN(9), r.IntN(2) == 0, r.IntN(3) == 0
	p, builder := problem{weight: make([][]*big.Rat, n), opt: DefaultOptions()}, graph.NewBuilder(graph.BuildOptions{})
	for i := range n * n {
		p.weight[i/n] = append(p.weight[i/n], new(big.Rat))
	}
	for range r.IntN(1 + n*(1+r.IntN(3))) {
		source, target, weight := r.IntN(n), r.IntN(n), 1.0
		if hub && r.IntN(2) == 0 {
			target = 0
		}
		if weighted {
			weight = []float64{0.1, 1, 3, 1e-9, 7e8}[r.IntN(5)]
			builder.AddWeighted(graph.Node(source), graph.Node(target), weight)
		} else {
			builder.Add(graph.Node(source), graph.Node(target))
		}
		p.weight[source][target].Add(p.weight[source][target], testutil.ToRational(weight))
	}
	p.g = testutil.Must(builder.Build(t.Context(), graph.DenseNames(n)))
	p.opt.Damping, p.opt.Tol = []float64{0, 0.3, 0.85, 0.85, 0.99}[r.IntN(5)], []float64{0.05, 1e-3, 1e-6, 1e-10}[r.IntN(4)]
	p.opt.Dangling = rank.Dangling(r.IntN(4))
	if p.opt.Dangling == rank.DanglingCustom {
		p.opt.DanglingTo = make([]float64, n)
		p.opt.DanglingTo[r.IntN(n)], p.opt.DanglingTo[r.IntN(n)] = 1, 2
	}
	return p
}

func (p problem) solveExactly(teleport []float64) []*big.Rat {
	return testutil.SolvePageRankExactly(p.weight, p.opt.Damping, teleport, int(p.opt.Dangling), p.opt.DanglingTo)
}

func newRandomQuery(r *rand.Rand, nodeCount int) (q Query, teleport []float64) {
	q, teleport = Query{Top: 1 + r.IntN(nodeCount+1), Exclude: []Exclude{"", "", ExcludeSeeds, ExcludeNeighbors}[r.IntN(4)]}, make([]float64, nodeCount)
	for range 1 + r.IntN(3) {
		seed := Seed{graph.Node(r.IntN(nodeCount)), float64(1 + r.IntN(3))}
		q.Seeds, teleport[seed.Node] = append(q.Seeds, seed), teleport[seed.Node]+seed.Weight
	}
	return q, teleport
}

// checkResult returns an error unless result keeps every promise about the expected scores.
func checkResult(result Result, q *preparedQuery, expected []*big.Rat, tolerance float64) error {
	omitted, lastScore := slices.Clone(expected), 0.0
	for _, v := range q.excluded {
		omitted[v] = new(big.Rat)
	}
	maxOmitted := func() *big.Rat { return slices.MaxFunc(omitted, (*big.Rat).Cmp) }
	for i, entry := range result.Entries {
		exact := omitted[entry.Node]
		difference := new(big.Rat).Sub(exact, testutil.ToRational(entry.Score))
		omitted[entry.Node] = new(big.Rat)
		switch {
		case exact.Sign() == 0:
			return fmt.Errorf("%+v is unreachable, excluded or repeated", entry)
		case difference.Abs(difference).Cmp(testutil.ToRational(entry.ErrorBound)) > 0 || entry.ErrorBound > tolerance:
			return fmt.Errorf("%+v: expected %s", entry, exact.FloatString(20))
		case i < result.Certain && exact.Cmp(maxOmitted()) <= 0:
			return fmt.Errorf("position %d is not certain", i+1)
		case i > 0 && entry.Score > lastScore || i >= q.Top:
			return fmt.Errorf("entry %d is out of order", i)
		}
		lastScore = entry.Score
	}
	if maxOmitted().Cmp(testutil.ToRational(lastScore+2*tolerance)) > 0 {
		return fmt.Errorf("a score of %s is omitted", maxOmitted().FloatString(20))
	}
	return nil
}

func TestEverySolverKeepsItsBounds(t *testing.T) {
	r, ctx, rounds := rand.New(rand.NewPCG(1, 2)), t.Context(), 1500
	if testing.Short() {
		rounds = 200
	}
	for round := range rounds {
		p := newProblem(t, r)
		engine := testutil.Must(New(ctx, p.g, p.opt))
		query, teleport := newRandomQuery(r, p.g.Nodes())
		q, expected := testutil.Must(engine.prepareQuery(query)), p.solveExactly(teleport)
		batched := make([]Result, 1)
		testutil.AssertNoError(t, engine.solveBatch(ctx, []*preparedQuery{q}, batched, []int{0}))
		pushed := testutil.Must(engine.Query(ctx, query))
		for solver, result := range map[string]Result{"push": pushed, "batch": batched[0], "alone": testutil.Must(engine.solveAlone(ctx, q))} {
			if err := checkResult(result, q, expected, p.opt.Tol); err != nil || pushed.Global {
				t.Fatalf("round %d, %s, %v, %+v, %+v: %+v: %v", round, solver, p.weight, p.opt, query, result, err)
			}
		}
	}
}

func generateGraph(t testing.TB, generate func(gen.Options) (*gen.Graph, error), nodeCount int) *graph.CSR {
	builder := graph.NewBuilder(graph.BuildOptions{})
	for u, v := range testutil.Must(generate(gen.Options{Nodes: nodeCount, Seed: 5})).Edges() {
		builder.Add(u, v)
	}
	return testutil.Must(builder.Build(t.Context(), graph.DenseNames(nodeCount)))
}

func collectResults(t testing.TB, engine *Engine, queries []Query) (results []Result) {
	for result, err := range engine.QueryAll(t.Context(), slices.Values(queries)) {
		testutil.AssertNoError(t, err)
		results = append(results, result)
	}
	return results
}

func TestQueryAllMatchesPageRankAtAnyThreadCount(t *testing.T) {
	for name, c := range map[string]struct {
		generate func(gen.Options) (*gen.Graph, error)
		global   bool
	}{"web": {gen.Web, false}, "domain": {gen.Domain, true}} {
		g, opt, r := generateGraph(t, c.generate, 30_000), DefaultOptions(), rand.New(rand.NewPCG(3, 4))
		var queries []Query
		for len(queries) < 10 {
			if v := graph.Node(r.IntN(g.Nodes())); g.OutDegree(v) > 0 {
				queries = append(queries, Query{Seeds: []Seed{{v, 1}}, Top: 20})
			}
		}
		opt.Threads = 1
		results := collectResults(t, testutil.Must(New(t.Context(), g, opt)), queries)
		opt.Threads = 5
		if !reflect.DeepEqual(results, collectResults(t, testutil.Must(New(t.Context(), g, opt)), queries)) {
			t.Errorf("%s: the results depend on the thread count", name)
		}
		if !slices.ContainsFunc(results, func(result Result) bool { return result.Global == c.global }) {
			t.Errorf("%s: no query has Global = %v", name, c.global)
		}
		for i, result := range results[:testutil.SelectSize(len(results), 3)] {
			full := rank.DefaultOptions()
			full.Tol, full.Teleport = 1e-12, make([]float64, g.Nodes())
			full.Teleport[queries[i].Seeds[0].Node] = 1
			expected := testutil.Must(rank.PageRank(t.Context(), g, full)).Scores
			order := rank.Top(expected, 21, nil)
			for k, entry := range result.Entries {
				if math.Abs(entry.Score-expected[entry.Node]) > entry.ErrorBound+1e-12 || entry.Score < expected[order[k]]-3e-6 || k < result.Certain && entry.Node != order[k] {
					t.Fatalf("%s, query %d, position %d: actual %+v, expected node %d with %v", name, i, k+1, entry, order[k], expected[order[k]])
				}
			}
			if count := len(result.Entries); count < 20 && expected[order[count]] > 0 {
				t.Errorf("%s, query %d: actual %d entries", name, i, count)
			}
		}
	}
}

func TestPathReturnsNodesWithScoresBelowTolerance(t *testing.T) {
	builder := graph.NewBuilder(graph.BuildOptions{})
	for v := range graph.Node(1000) {
		builder.Add(v, v+1)
	}
	engine := testutil.Must(New(t.Context(), testutil.Must(builder.Build(t.Context(), nil)), DefaultOptions()))
	q := Query{Seeds: []Seed{{0, 1}}, Top: 200}
	result := testutil.Must(engine.Query(t.Context(), q))
	if len(result.Entries) != 200 || math.Abs(result.Entries[10].Score-0.15*math.Pow(0.85, 10)) > 1e-6 {
		t.Errorf("actual %d entries, and %+v at distance 10", len(result.Entries), result.Entries[10])
	}
	if allocations := testing.AllocsPerRun(5, func() { _, _ = engine.Query(t.Context(), q) }); allocations > 12 {
		t.Errorf("a query makes %v allocations, expected at most 12", allocations)
	}
}

func TestInvalidInput(t *testing.T) {
	ctx, opt := t.Context(), DefaultOptions()
	g := generateGraph(t, gen.Web, 100)
	engine := testutil.Must(New(ctx, g, opt))
	for _, q := range []Query{
		{}, {Top: 1}, {Top: 1, Seeds: []Seed{{100, 1}}}, {Top: 1, Seeds: []Seed{{0, 0}}}, {Top: 1, Seeds: []Seed{{0, math.NaN()}}},
		{Top: 1, Seeds: []Seed{{0, 1}}, Exclude: "all"},
	} {
		if _, err := engine.Query(ctx, q); err == nil {
			t.Errorf("%+v: expected an error", q)
		}
	}
	_, nilGraph := New(ctx, nil, opt)
	_, zeroOptions := New(ctx, g, Options{Tol: 1e-6})
	_, zeroEngine := new(Engine).Query(ctx, Query{})
	if nilGraph == nil || zeroOptions == nil || zeroEngine == nil {
		t.Errorf("actual %v, %v and %v, expected three errors", nilGraph, zeroOptions, zeroEngine)
	}
	opt.Tol = 1e-30
	result, err := testutil.Must(New(ctx, g, opt)).Query(ctx, Query{Seeds: []Seed{{0, 1}}, Top: 1})
	if !errors.Is(err, rank.ErrNotConverged) || len(result.Entries) != 1 || result.ErrorBound > 1e-12 {
		t.Errorf("below the rounding error floor: actual %+v and %v", result, err)
	}
}

func TestMaskMatchesPortableCode(t *testing.T) {
	if !hasAssembly {
		t.Skip("there is no assembly to compare")
	}
	r := rand.New(rand.NewPCG(5, 6))
	residual, degrees := make([]float64, maskWidth), make([]float64, maskWidth)
	for range 100 {
		for i := range residual {
			residual[i], degrees[i] = float64(r.IntN(9)-4), []float64{1, 2, 3, math.Inf(1)}[r.IntN(4)]
		}
		if actual, expected := maskAboveThreshold(residual, degrees, 1), maskAboveThresholdPortable(residual, degrees, 1); actual != expected {
			t.Fatalf("actual %x, expected %x", actual, expected)
		}
	}
}
