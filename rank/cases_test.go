package rank_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// buildCopies builds disjoint copies of a graph of n nodes written as "0>1 1>2:0.5".
// Node v of copy c is nodeIndex(c, v).
func buildCopies(t testing.TB, edges string, n, copies int, nodeIndex func(c, v int) int) *graph.CSR {
	t.Helper()
	b := graph.NewBuilder(graph.BuildOptions{})
	for edge := range strings.FieldsSeq(edges) {
		var src, dst int
		var weight float64
		fields, _ := fmt.Sscanf(edge, "%d>%d:%g", &src, &dst, &weight)
		for c := range copies {
			if fields == 3 {
				b.AddWeighted(graph.Node(nodeIndex(c, src)), graph.Node(nodeIndex(c, dst)), weight)
			} else {
				b.Add(graph.Node(nodeIndex(c, src)), graph.Node(nodeIndex(c, dst)))
			}
		}
	}
	g, err := b.Build(t.Context(), graph.DenseNames(n*copies))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func buildSmallGraph(t testing.TB, edges string, n int) *graph.CSR {
	t.Helper()
	return buildCopies(t, edges, n, 1, func(_, v int) int { return v })
}

// assertScores checks a result and its bound against scores that are exact up to
// rounding.
func assertScores(t *testing.T, r rank.Result, tol float64, expected []float64) {
	t.Helper()
	var distance vec.Sum
	for v, score := range r.Scores {
		distance.Add(math.Abs(score-expected[v]) / 2)
		if !(score >= 0) || expected[v] == 0 && score != 0 {
			t.Fatalf("node %d scores %v, expected %v", v, score, expected[v])
		}
	}
	if !r.Converged || r.ErrorBound > tol || distance.Value() > r.ErrorBound {
		t.Errorf("error %g, bound %g, converged %v; expected within %g", distance.Value(), r.ErrorBound, r.Converged, tol)
	}
	if total := vec.SumSlice(r.Scores); math.Abs(total-1) > 1e-14 {
		t.Errorf("scores sum to %v", total)
	}
}

func TestKnownAnswers(t *testing.T) {
	cases := []struct {
		name, edges string
		damping     float64
		teleport    []float64
		dangling    rank.Dangling
		expected    []float64
	}{
		{"trap", "0>1 1>2 2>1", 0.85, nil, 0, []float64{1. / 20, 18. / 37, 343. / 740}},
		{"damping near 1", "0>1 1>2 2>1", 0.99, nil, 0, []float64{1. / 300, 298. / 597, 29701. / 59700}},
		{"damping 0", "0>1 1>2 2>1", 0, []float64{1, 0, 3}, 0, []float64{0.25, 0, 0.75}},
		{"dangling", "0>1 1>2", 0.5, nil, 0, []float64{4. / 17, 6. / 17, 7. / 17}},
		{"dangling stays", "0>1 1>2", 0.5, nil, rank.DanglingSelf, []float64{1. / 6, 1. / 4, 7. / 12}},
		{"dangling to the seed", "0>1 1>2", 0.5, []float64{0, 0, 1}, 0, []float64{0, 0, 1}},
		{"dangling to anywhere", "0>1 1>2", 0.5, []float64{0, 0, 1}, rank.DanglingUniform, []float64{2. / 17, 3. / 17, 12. / 17}},
		{"dangling out of reach", "0>1 1>0 2>3", 0.5, []float64{1, 0, 0, 0}, rank.DanglingUniform, []float64{2. / 3, 1. / 3, 0, 0}},
		{"seed", "0>1 1>2 2>0", 0.5, []float64{1, 0, 0}, 0, []float64{4. / 7, 2. / 7, 1. / 7}},
		{"repeats", "0>1:1 0>1:2 0>2:1 1>0:1 2>0:1", 0.5, nil, 0, []float64{4. / 9, 1. / 3, 2. / 9}},
		{"loop", "0>0 0>1 1>0", 0.5, nil, 0, []float64{0.6, 0.4}},
		{"zero weights", "0>1:0 0>2:0 1>0:1 2>0:1", 0.5, nil, 0, []float64{0.5, 0.25, 0.25}},
		{"huge weights", "0>1:1e308 0>2:1e308 1>0:1 2>0:1", 0.5, nil, 0, []float64{4. / 9, 5. / 18, 5. / 18}},
		{"tiny weights", "0>1:5e-324 0>2:5e-324 1>0:1e-310 2>0:1", 0.5, nil, 0, []float64{4. / 9, 5. / 18, 5. / 18}},
		{"isolated node", "0>1 1>0", 0.5, nil, 0, []float64{0.4, 0.4, 0.2}},
		{"no edges", "", 0.85, nil, 0, []float64{0.5, 0.5}},
	}
	for _, c := range cases {
		sizes := []int{1, testutil.SelectSize(700, 200), 24000}
		if c.name == "trap" && !testing.Short() {
			sizes = append(sizes, 200000)
		} else if testing.Short() && !slices.Contains([]string{"dangling stays", "dangling to anywhere", "repeats"}, c.name) {
			sizes = sizes[:2]
		}
		for _, copies := range sizes {
			n := len(c.expected)
			// Copies side by side have near edges; interleaved, they have far ones.
			for layout, nodeIndex := range map[string]func(c, v int) int{
				"adjacent": func(c, v int) int { return c*n + v }, "interleaved": func(c, v int) int { return v*copies + c },
			} {
				tile := func(x []float64) (all []float64) {
					all = slices.Repeat(x, copies)
					for i := range all {
						all[nodeIndex(i/n, i%n)] = x[i%n] / float64(copies)
					}
					return all
				}
				g := buildCopies(t, c.edges, n, copies, nodeIndex)
				for _, method := range rank.Methods() {
					t.Run(fmt.Sprintf("%s/%d %s/%s", c.name, copies, layout, method), func(t *testing.T) {
						opt := newOptions(c.damping, 1e-11)
						opt.Dangling, opt.Method = c.dangling, method
						if c.teleport != nil {
							opt.Teleport = tile(c.teleport)
						}
						r, err := rank.PageRank(t.Context(), g, opt)
						if err != nil {
							t.Fatal(err)
						}
						assertScores(t, r, opt.Tol, tile(c.expected))
					})
				}
			}
		}
	}
}

func TestPublishedAnswers(t *testing.T) {
	text, err := os.ReadFile(testutil.DataPath(t, "reference/pagerank-cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name                          string
		Nodes                         int
		Arcs                          [][]float64
		Alpha                         float64
		Teleport, Dangling, Published []float64
		Gap                           float64 `json:"max_abs_gap_to_converged"`
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		var edges strings.Builder
		for _, arc := range c.Arcs {
			fmt.Fprintf(&edges, " %v>%v", arc[0], arc[1])
			if len(arc) == 3 {
				fmt.Fprintf(&edges, ":%v", arc[2])
			}
		}
		for _, method := range rank.Methods() {
			opt := rank.DefaultOptions()
			opt.Damping, opt.Teleport, opt.Method = c.Alpha, c.Teleport, method
			if c.Dangling != nil {
				opt.Dangling, opt.DanglingTo = rank.DanglingCustom, c.Dangling
			}
			r, err := rank.PageRank(t.Context(), buildSmallGraph(t, edges.String(), c.Nodes), opt)
			if err != nil || !slices.EqualFunc(r.Scores, c.Published, func(a, b float64) bool { return math.Abs(a-b) <= 1.1*c.Gap+2*opt.Tol }) {
				t.Errorf("%s by %s: actual %v, %v; expected %v", c.Name, method, r.Scores, err, c.Published)
			}
		}
	}
}

// buildStar builds a hub, node 0, with an edge to and from each leaf.
func buildStar(t *testing.T, leaves int, weight func(leaf int) float64) *graph.CSR {
	t.Helper()
	b := graph.NewBuilder(graph.BuildOptions{})
	hub, others := make([]graph.Node, leaves), make([]graph.Node, leaves)
	var weights []float64
	for i := range others {
		others[i] = graph.Node(i + 1)
		if weight != nil {
			weights = append(weights, weight(i))
		}
	}
	b.AddBatch(0, hub, others, weights)
	b.AddBatch(1, others, hub, weights)
	g, err := b.Build(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// Summed in order, the hub's ten million in-links would be off by some 1e-10.
func TestBoundHoldsOnAGiantHub(t *testing.T) {
	leaves := testutil.SelectSize(10_000_000, 100_000)
	opt := rank.Options{Damping: 0.5, Tol: 2e-14}
	r, err := rank.PageRank(t.Context(), buildStar(t, leaves, nil), opt)
	if err != nil {
		t.Fatal(err)
	}
	hub := (1 + 1/float64(leaves+1)) / 3
	expected := slices.Repeat([]float64{(1 - hub) / float64(leaves)}, leaves+1)
	expected[0] = hub
	assertScores(t, r, opt.Tol, expected)
}
