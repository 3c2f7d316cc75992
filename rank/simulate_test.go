package rank_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// buildWeightedGraph builds a graph from triples of source, target and weight.
func buildWeightedGraph(edges ...[3]int) *graph.CSR {
	b := graph.NewBuilder(graph.BuildOptions{})
	for _, e := range edges {
		b.AddWeighted(graph.Node(e[0]), graph.Node(e[1]), float64(e[2]))
	}
	g, err := b.Build(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	return g
}

func TestSimulateFindsKnownScores(t *testing.T) {
	path := buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 2, 1})
	last := []float64{0, 0, 1}
	undamped := newOptions(0, 1)
	undamped.Teleport = []float64{1, 1, 2}
	for name, c := range map[string]struct {
		g        *graph.CSR
		opt      rank.Options
		expected []float64
	}{
		"dangling":         {path, rank.Options{Damping: 0.5}, []float64{4. / 17, 6. / 17, 7. / 17}},
		"dangling self":    {path, rank.Options{Damping: 0.5, Dangling: rank.DanglingSelf}, []float64{1. / 6, 1. / 4, 7. / 12}},
		"dangling uniform": {path, rank.Options{Damping: 0.5, Teleport: last, Dangling: rank.DanglingUniform}, []float64{2. / 17, 3. / 17, 12. / 17}},
		"no damping":       {path, undamped, []float64{.25, .25, .5}},
		"trap":             {buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 2, 1}, [3]int{2, 1, 1}), rank.Options{Damping: 0.85}, []float64{1. / 20, 18. / 37, 343. / 740}},
		"weights": {buildWeightedGraph([3]int{0, 1, 1}, [3]int{0, 1, 2}, [3]int{0, 2, 1}, [3]int{1, 0, 1}, [3]int{2, 0, 1}),
			rank.Options{Damping: 0.5}, []float64{4. / 9, 1. / 3, 2. / 9}},
	} {
		// Over many seeds, errors measured in standard errors must be standard normal.
		const runs = 200
		var z [3][runs]float64
		for seed := range runs {
			e, err := rank.Simulate(t.Context(), c.g, c.opt, rank.Surfers{Count: testutil.SelectSize(2000, 400), Seed: uint64(seed)})
			if err != nil {
				t.Fatal(err)
			}
			for v, expected := range c.expected {
				z[v][seed] = (e.Scores[v] - expected) / e.StdErr[v]
			}
		}
		for v := range z {
			if mean, sd := stat.MeanStdDev(z[v][:], nil); !(math.Abs(mean) < 4/math.Sqrt(runs) && math.Abs(sd-1) < 0.2) {
				t.Errorf("%s: node %d is off by %.2f ± %.2f standard errors", name, v, mean, sd)
			}
		}
	}
}

func TestCoupledSurfersMeet(t *testing.T) {
	const pairs, damping = 100_000, 0.85
	for name, c := range map[string]struct {
		g    *graph.CSR
		rate float64 // exact probability of staying apart for one more step
	}{
		"only a teleport joins them": {buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 0, 1}), damping},
		"a shared link helps":        {buildWeightedGraph([3]int{0, 0, 1}, [3]int{0, 2, 1}, [3]int{1, 1, 1}, [3]int{1, 2, 1}), damping / 2},
	} {
		apart, err := rank.Couple(t.Context(), c.g, rank.Options{Damping: damping}, 0, 1, rank.Surfers{Count: pairs, Seed: 1})
		if err != nil || len(apart) < 10 || apart[len(apart)-1] != 0 {
			t.Fatalf("%s: %v, error %v", name, apart, err)
		}
		for n, actual := range apart {
			if p := math.Pow(c.rate, float64(n)); math.Abs(actual-p) > 4*math.Sqrt(p*(1-p)/pairs)+2.0/pairs {
				t.Errorf("%s: %v apart at step %d, expected %v", name, actual, n, p)
			}
		}
	}
}

func TestSurfersAreDeterministicAcrossThreadCounts(t *testing.T) {
	g := buildWeightedGraph([3]int{0, 1, 2}, [3]int{0, 2, 1}, [3]int{1, 2, 1}, [3]int{2, 0, 1}, [3]int{2, 3, 1})
	run := func(threads int) (rank.Estimate, []float64) {
		opt, s := rank.Options{Damping: 0.85, Threads: threads}, rank.Surfers{Count: 50_000, Seed: 3}
		e, err := rank.Simulate(t.Context(), g, opt, s)
		if err != nil {
			t.Fatal(err)
		}
		apart, err := rank.Couple(t.Context(), g, opt, 0, 3, s)
		if err != nil {
			t.Fatal(err)
		}
		return e, apart
	}
	expectedScores, expectedApart := run(1)
	if scores, apart := run(7); !reflect.DeepEqual(scores, expectedScores) || !reflect.DeepEqual(apart, expectedApart) {
		t.Errorf("7 threads give %v and %v; one gives %v and %v", scores, apart, expectedScores, expectedApart)
	}
}

func TestSurfersRejectInvalidOptions(t *testing.T) {
	g, one := buildWeightedGraph([3]int{0, 1, 1}), rank.Surfers{Count: 1}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	errorOf := func(_ []float64, err error) error { return err }
	for message, err := range map[string]error{
		"surfer count":     errorOf(rank.Couple(t.Context(), g, rank.DefaultOptions(), 0, 1, rank.Surfers{})),
		"node 2":           errorOf(rank.Couple(t.Context(), g, rank.DefaultOptions(), 0, 2, one)),
		"at most 0.999999": errorOf(rank.Couple(t.Context(), g, rank.Options{Damping: 1 - 1e-12}, 0, 1, one)),
		"no nodes":         errorOf(rank.Couple(t.Context(), buildWeightedGraph(), rank.DefaultOptions(), 0, 0, one)),
		"canceled":         errorOf(rank.Couple(canceled, g, rank.DefaultOptions(), 0, 1, one)),
	} {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("error %v, expected %q", err, message)
		}
	}
}

func ExampleSimulate() {
	g := buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 2, 1}, [3]int{2, 1, 1}) // exactly 0.05, 0.4865 and 0.4635
	e, err := rank.Simulate(context.Background(), g, rank.DefaultOptions(), rank.Surfers{Count: 100_000, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	for v, score := range e.Scores {
		fmt.Printf("%d: %.4f ± %.4f\n", v, score, e.StdErr[v])
	}
	// Output:
	// 0: 0.0502 ± 0.0003
	// 1: 0.4865 ± 0.0002
	// 2: 0.4633 ± 0.0003
}

func ExampleCouple() {
	ring := buildWeightedGraph([3]int{0, 1, 1}, [3]int{1, 2, 1}, [3]int{2, 0, 1})
	apart, err := rank.Couple(context.Background(), ring, rank.DefaultOptions(), 0, 1, rank.Surfers{Count: 100_000, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f still apart at step 10; the limit is %.2f\n", apart[10], math.Pow(0.85, 10))
	// Output: 0.20 still apart at step 10; the limit is 0.20
}
