package sampling

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
)

func TestAliasTableMatchesWeights(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weight := rapid.OneOf(rapid.Float64Range(0, 10), rapid.SampledFrom([]float64{0, 1, 2, 1e-300, 1e308}))
		weights := append(rapid.SliceOfN(weight, 0, 40).Draw(t, "weights"), 1)
		expected, err := model.NormalizeDistribution("test", weights, len(weights))
		if err != nil {
			t.Fatal(err)
		}
		slots := NewDistribution(weights, len(weights)).row.slots
		actual := make([]float64, len(weights))
		for _, s := range slots {
			actual[s.node] += min(s.keep, 1) / float64(len(slots))
			actual[s.alias] += (1 - min(s.keep, 1)) / float64(len(slots))
		}
		for v := range actual {
			if math.Abs(actual[v]-expected[v]) > 1e-14 || weights[v] == 0 && actual[v] != 0 {
				t.Fatalf("node %d has probability %v, expected %v", v, actual[v], expected[v])
			}
		}
	})
}

func TestSurferStep(t *testing.T) {
	// 0→1 and 0→2; node 2 is dangling.
	plain := graph.Adjacency{Offsets: []int64{0, 2, 3, 3}, Nodes: []graph.Node{1, 2, 0}}
	weighted := plain
	weighted.Weights = []float64{3, 1, 5}
	first := []float64{1, 0, 0}
	for _, c := range []struct {
		name     string
		a        *graph.Adjacency
		model    model.Model
		from     graph.Node
		expected []float64
	}{
		{"plain", &plain, model.Model{Damping: 1}, 0, []float64{0, .5, .5}},
		{"weighted", &weighted, model.Model{Damping: .6, Teleport: first}, 0, []float64{.4, .45, .15}},
		{"dangling teleports", &plain, model.Model{Damping: .6, Teleport: first}, 2, first},
		{"dangling stays", &plain, model.Model{Damping: .7, Dangling: model.Self}, 2, []float64{.1, .1, .8}},
		{"dangling uniform", &plain, model.Model{Damping: .6, Teleport: first, Dangling: model.Uniform}, 2, []float64{.6, .2, .2}},
		{"dangling custom", &plain, model.Model{Damping: .7, Dangling: model.Custom, DanglingTo: first}, 2, []float64{.8, .1, .1}},
	} {
		const draws = 100_000
		s, src, actual := NewRandomSurfer(NewEdgeSampler(c.a.Offsets, c.a.Nodes, c.a.Weights), c.model), NewStream(1, 0), make([]float64, 3)
		for range draws {
			actual[s.Step(c.from, &src)]++
		}
		for v, p := range c.expected {
			if math.Abs(actual[v]/draws-p) > 4*math.Sqrt(p*(1-p)/draws) {
				t.Errorf("%s: node %d has share %v, expected %v", c.name, v, actual[v]/draws, p)
			}
		}
		if n := testing.AllocsPerRun(10, func() { s.Step(c.from, &src) }); n != 0 {
			t.Errorf("%s: %v allocations a step", c.name, n)
		}
	}
}

func TestNeighbouringStreamsAreUncorrelated(t *testing.T) {
	const streams = 20_000
	for name, nodes := range map[string]func(int) float64{
		"index": func(i int) float64 { s := NewStream(1, i); return ToUnitInterval(s.Uint64()) },
		"seed":  func(i int) float64 { s := NewStream(uint64(i), 0); return ToUnitInterval(s.Uint64()) },
	} {
		var cells [16]float64
		for i := range streams {
			cells[4*int(4*nodes(2*i))+int(4*nodes(2*i+1))]++
		}
		if mean := streams / 16.0; max(slices.Max(cells[:])-mean, mean-slices.Min(cells[:])) > 4*math.Sqrt(mean) {
			t.Errorf("by %s: pairs of first draws fall into %v", name, cells)
		}
	}
}
