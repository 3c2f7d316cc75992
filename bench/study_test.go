package bench_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/bench"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func newStudy(edges string, dampings ...float64) bench.Study {
	g, _, err := ingest.Read(context.Background(), strings.NewReader(edges), ingest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	return bench.Study{Graph: g, Dampings: dampings, Options: rank.DefaultOptions()}
}

// On this graph node 0 scores (1−α)/3, node 1 scores (1+2α)/(3+3α), and the error
// after n power steps from the uniform vector is exactly αⁿ⁺¹/(3+3α).
const lasso = "0 1\n1 2\n2 1\n"

func collectCosts(t *testing.T, s bench.Study, trace bool, methods ...rank.Method) (runs []bench.Run) {
	t.Helper()
	for run, err := range s.Costs(t.Context(), methods, trace) {
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	return runs
}

func TestPowerTraceMatchesClosedForm(t *testing.T) {
	for i, run := range collectCosts(t, newStudy(lasso, 0.5, 0.85, 0.99), true, rank.Power) {
		a := run.Damping
		if expected := []int64{30, 128, 2062}[i]; run.Predicted != expected || math.Abs(run.Rate-a) > 1e-5 || len(run.Trace) != run.Iterations || !run.Converged {
			t.Errorf("%+v: predicted %d, rate %v, %d points; expected %d predicted", run.Cost, run.Predicted, run.Rate, len(run.Trace), expected)
		}
		if run.ReferenceBound > 1e-11 {
			t.Errorf("damping %v: the reference is only within %v", a, run.ReferenceBound)
		}
		for n, p := range run.Trace {
			envelope := math.Pow(a, float64(n+1))
			if math.Abs(p.TrueError-envelope*a/(3+3*a)) > run.ReferenceBound+1e-15 || p.Envelope != envelope || p.Iteration != n+1 {
				t.Fatalf("damping %v: %+v", a, p)
			}
		}
	}
}

func TestRunsUseColdStartAndValidBounds(t *testing.T) {
	s := newStudy("0 1\n1 2\n2 0\n2 3\n3 4\n4 3\n1 5\n", 0.9, 0, 0.3)
	runs, plain := collectCosts(t, s, true, rank.Methods()...), collectCosts(t, s, false, rank.Methods()...)
	if len(runs) != 3*len(rank.Methods()) {
		t.Fatalf("%d runs", len(runs))
	}
	for i, run := range runs {
		opt := s.Options
		opt.Damping, opt.Method = s.Dampings[i/len(rank.Methods())], rank.Methods()[i%len(rank.Methods())]
		alone, err := rank.PageRank(t.Context(), s.Graph, opt)
		if err != nil || run.Method != opt.Method || run.Iterations != alone.Iterations || run.Passes != alone.Passes || run.ErrorBound != alone.ErrorBound {
			t.Errorf("%s: %+v; on its own %+v, error %v", run.Method, run.Cost, alone, err)
		}
		if plain[i].Trace != nil || plain[i].ErrorBound != run.ErrorBound {
			t.Errorf("%s: untraced %+v, traced %+v", run.Method, plain[i], run.Cost)
		}
		for _, p := range run.Trace {
			if p.TrueError > p.ErrorBound+run.ReferenceBound {
				t.Errorf("%s at %v: error above the bound in %+v", run.Method, run.Damping, p)
			}
		}
	}
}

func TestUnconvergedRunIsKept(t *testing.T) {
	s := newStudy(lasso, 0.99, 0.01)
	s.Options.MaxIterations = 8
	runs := collectCosts(t, s, true, rank.Power)
	if len(runs) != 2 || runs[0].Converged || runs[0].Iterations != 8 || runs[0].ReferenceBound > 1e-11 || !runs[1].Converged {
		t.Errorf("%+v", runs)
	}
}

func TestPredictIterations(t *testing.T) {
	for _, c := range []struct {
		damping, tol float64
		expected     int64
	}{{0.1, 1e-9, 9}, {0.5, 0.25, 2}, {0.5, 0.24, 3}, {0, 1e-9, 1}, {0.85, 7, 1}} {
		if actual := bench.PredictIterations(c.damping, c.tol); actual != c.expected {
			t.Errorf("%+v: actual %d", c, actual)
		}
	}
}

func TestMovement(t *testing.T) {
	// Node 0 has the most links, but they all drain into the trap {4, 5}; 6 dangles.
	s := newStudy("1 0\n2 0\n3 0\n0 4\n4 5\n5 4\n3 6\n", 0.99, 0.1)
	m, err := s.Movement(t.Context(), 2)
	if err != nil {
		t.Fatal(err)
	}
	if len(m.Columns) != 2 || m.Traps != 1 || m.TrappedNodes != 2 || !slices.Equal(m.Order, []graph.Node{4, 5, 0, 6, 1, 2, 3}) {
		t.Fatalf("%+v", m)
	}
	for i, c := range m.Columns {
		// Outside the trap, scores are proportional to 1, 1, 1, 1+2.5α and 1+0.5α.
		a := s.Dampings[i]
		in := (2 + a*(1+2.5*a)) / (1 - a)
		if expected := in / (in + 5 + 3*a); c.Damping != a || !c.Converged || math.Abs(c.TrapMass-expected) > c.ErrorBound {
			t.Errorf("%+v: %v in traps, expected %v", c.Cost, c.TrapMass, expected)
		}
	}
	// At 0.1 the order is 0, 4, 5, so two of the 18 untied pairs are reversed.
	if high, low := m.Columns[0], m.Columns[1]; high.KendallTau != 1 || high.TopOverlap != 1 || low.KendallTau != 14.0/18 || low.TopOverlap != 0.5 {
		t.Errorf("agreement %+v and %+v", high.Agreement, low.Agreement)
	}
	if actual := fmt.Sprint(m.Leaders); actual != "[{4 [1 2]} {5 [2 3]} {0 [3 1]} {6 [4 4]} {1 [5 5]} {2 [5 5]} {3 [5 5]}]" {
		t.Errorf("leaders %s", actual)
	}

	s.Options.Dangling = rank.DanglingSelf
	if m, err = s.Movement(t.Context(), 2); err != nil || m.Traps != 2 || m.TrappedNodes != 3 {
		t.Errorf("with dangling nodes that self-loop: %+v, error %v", m, err)
	}
	if m, err = newStudy("0 1\n1 0\n", 0.5).Movement(t.Context(), 9); err != nil || m.Traps != 0 || m.Top != 2 {
		t.Errorf("one component: %+v, error %v", m, err)
	}
}

func TestTrapMassAppliesDanglingDistribution(t *testing.T) {
	// Dangling node 2 leads to 1, which closes the trap {1, 2}; node 0 scores (1−α)/3.
	s := newStudy("0 1\n1 2\n", 0.85)
	s.Options.Dangling, s.Options.DanglingTo = rank.DanglingCustom, []float64{0, 1, 0}
	m := testutil.Must(s.Movement(t.Context(), 1))
	if m.Traps != 1 || m.TrappedNodes != 2 || math.Abs(m.Columns[0].TrapMass-0.95) > 1e-9 {
		t.Errorf("actual %+v, expected one trap of 2 nodes with mass 0.95", m)
	}
	s.Options.DanglingTo = []float64{1, 0, 0}
	if m = testutil.Must(s.Movement(t.Context(), 1)); m.Traps != 0 {
		t.Errorf("actual %d traps in a strongly connected chain, expected 0", m.Traps)
	}
}

func TestStudyErrors(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	first := func(ctx context.Context, s bench.Study, methods ...rank.Method) error {
		for _, err := range s.Costs(ctx, methods, true) {
			return err
		}
		return errors.New("nothing")
	}
	_, badTop := newStudy(lasso, 0.5).Movement(t.Context(), 0)
	for message, err := range map[string]error{
		"no dampings":     first(t.Context(), newStudy(lasso), rank.Auto),
		"damping must be": first(t.Context(), newStudy(lasso, 0.5, 1), rank.Auto),
		`method "newton"`: first(t.Context(), newStudy(lasso, 0.5), rank.Auto, "newton"),
		"canceled":        first(ended, newStudy(lasso, 0.5), rank.Auto),
		"top must be":     badTop,
	} {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("error %v, expected one that contains %q", err, message)
		}
	}
}

func TestHighDampingOnARealCrawl(t *testing.T) {
	if testing.Short() {
		t.Skip("ranks three million edges")
	}
	g, _, err := ingest.Load(t.Context(), []string{testutil.DataPath(t, "cnr-2000.txt.zst")}, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := bench.Study{Graph: g, Dampings: []float64{0.999}, Options: rank.DefaultOptions()}
	if run := collectCosts(t, s, false, rank.Auto)[0]; !run.Converged {
		t.Errorf("default settings: %+v", run.Cost)
	}
	s.Dampings[0], s.Options.Tol = 0.99, 5e-7
	if run := collectCosts(t, s, false, rank.Auto)[0]; !run.Converged || run.Passes > 250 {
		t.Errorf("%+v, expected at most 250 passes", run.Cost)
	}
}

func ExampleStudy_Costs() {
	g, _, err := ingest.Read(context.Background(), strings.NewReader("a b\nb c\nc b\n"), ingest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	s := bench.Study{Graph: g, Dampings: []float64{0.5, 0.9}, Options: rank.DefaultOptions()}
	for run, err := range s.Costs(context.Background(), []rank.Method{rank.Power}, false) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("damping %v: %d iterations, %d predicted, rate %.2f\n", run.Damping, run.Iterations, run.Predicted, run.Rate)
	}
	// Output:
	// damping 0.5: 29 iterations, 30 predicted, rate 0.50
	// damping 0.9: 208 iterations, 197 predicted, rate 0.90
}

func TestStudyStartsCold(t *testing.T) {
	s := newStudy(lasso, 0.85)
	expected := collectCosts(t, s, false, rank.Power)[0].Iterations
	s.Options.Start, s.Options.Iterations, s.Options.Checkpoint = []float64{0.05, 18.0 / 37, 0.4635}, 5, t.TempDir()
	if actual := collectCosts(t, s, false, rank.Auto, rank.Power)[1].Iterations; actual != expected {
		t.Errorf("%d iterations, expected %d", actual, expected)
	}
}
