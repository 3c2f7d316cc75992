package rank_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func assertWithinBounds(t *testing.T, actual, expected rank.Result) {
	t.Helper()
	if distance := totalVariation(actual.Scores, expected.Scores); !actual.Converged || !(distance <= actual.ErrorBound+expected.ErrorBound) {
		t.Errorf("scores are %g apart, with bounds of %g and %g", distance, actual.ErrorBound, expected.ErrorBound)
	}
}

// stopAfter runs until the given iteration, saves a checkpoint and cancels the solve.
func stopAfter(t *testing.T, g *graph.CSR, opt rank.Options, iteration int) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opt.ForceCheckpointAt(iteration)
	opt.Observe = func(s rank.Step) {
		if s.Iteration >= iteration {
			cancel()
		}
	}
	if _, err := rank.PageRank(ctx, g, opt); !errors.Is(err, context.Canceled) {
		t.Fatalf("actual %v, expected the run cancelled", err)
	}
}

func TestResumeIterationOverhead(t *testing.T) {
	for _, g := range []*graph.CSR{generateGraph(t, gen.Web, 12000), generateGraph(t, gen.RMAT, 1<<14)} {
		from := make([]float64, g.Nodes())
		for v := range from {
			from[v] = float64(v % 3)
		}
		for _, opt := range []rank.Options{
			{Damping: 0.85, Tol: 1e-9},
			{Damping: 0.85, Tol: 1e-9, Method: rank.GaussSeidel, Dangling: rank.DanglingSelf},
			{Damping: 0.95, Tol: 1e-9, Teleport: from, Dangling: rank.DanglingUniform},
		} {
			expected := mustRank(t, g, opt)
			for _, stop := range []int{expected.Iterations - 2, 1, expected.Iterations}[:testutil.SelectSize(3, 1)] {
				opt.Checkpoint = t.TempDir()
				stopAfter(t, g, opt, stop)
				actual := mustRank(t, g, opt)
				assertWithinBounds(t, actual, expected)
				if actual.Resumed != stop || actual.Iterations > expected.Iterations+7 {
					t.Errorf("damping %v, stopped at %d of %d: resumed at %d and took %d", opt.Damping, stop, expected.Iterations, actual.Resumed, actual.Iterations)
				}
			}
		}
	}
}

func TestResumedPowerStepsAreExact(t *testing.T) {
	g, opt := generateGraph(t, gen.Web, 12000), rank.Options{Damping: 0.85, Tol: 1e-9, Iterations: 7}
	expected := mustRank(t, g, opt)
	opt.Checkpoint = filepath.Join(t.TempDir(), "new", "directory")
	stopAfter(t, g, opt, 3)
	for _, resumed := range []int{3, 7} {
		actual := mustRank(t, g, opt)
		if actual.Resumed != resumed || actual.Iterations != 7 || actual.ErrorBound != expected.ErrorBound || !slices.Equal(actual.Scores, expected.Scores) {
			t.Errorf("resumed at %d, expected %d, or the scores differ", actual.Resumed, resumed)
		}
	}
}

func TestMismatchedCheckpointIsRejected(t *testing.T) {
	g, opt := generateGraph(t, gen.Web, 300), rank.DefaultOptions()
	opt.Checkpoint = t.TempDir()
	mustRank(t, g, opt)
	assertRejected := func(g *graph.CSR, opt rank.Options, message string) {
		t.Helper()
		if _, err := rank.PageRank(t.Context(), g, opt); !errors.Is(err, rank.ErrCheckpoint) || !strings.Contains(err.Error(), message) {
			t.Fatalf("actual %v, expected %q", err, message)
		}
	}
	assertRejected(generateGraph(t, gen.RMAT, 300), opt, "another graph")
	ones := slices.Repeat([]float64{1}, 300)
	for message, change := range map[string]func(*rank.Options){
		"damping 0.85":    func(o *rank.Options) { o.Damping = 0.9 },
		"tolerance 1e-09": func(o *rank.Options) { o.Tol = 1e-3 },
		"iterations":      func(o *rank.Options) { o.Iterations = 3 },
		"method":          func(o *rank.Options) { o.Method = rank.Power },
		"teleport":        func(o *rank.Options) { o.Teleport = ones },
		"dangling":        func(o *rank.Options) { o.Dangling = rank.DanglingSelf },
		"start":           func(o *rank.Options) { o.Start = ones },
	} {
		changed := opt
		change(&changed)
		assertRejected(g, changed, message)
	}
	path := filepath.Join(opt.Checkpoint, "rank.checkpoint")
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for at := 0; at < len(data); at += 1 + at/8 {
		flipped := slices.Clone(data)
		flipped[at] ^= 4
		for _, bad := range [][]byte{flipped, data[:at]} {
			if err := os.WriteFile(path, bad, 0o600); err != nil {
				t.Fatal(err)
			}
			assertRejected(g, opt, path)
		}
	}
}

// Each checkpoint resumes on each version of its graph's file that existed with or after it.
func TestEveryCheckpointVersionResumes(t *testing.T) {
	for _, versions := range [][2]string{{"v1", "v1"}, {"v1", "v2"}, {"v2", "v2"}} {
		g := testutil.Must(graph.Open(t.Context(), "../graph/testdata/"+versions[1]+"-weights.surf", graph.BuildOptions{}))
		opt := rank.Options{Damping: 0.85, Tol: 1e-9, Method: rank.GaussSeidel}
		expected := mustRank(t, g, opt)
		opt.Checkpoint = t.TempDir()
		testutil.AssertNoError(t, os.CopyFS(opt.Checkpoint, os.DirFS("testdata/"+versions[0])))
		actual := mustRank(t, g, opt)
		assertWithinBounds(t, actual, expected)
		if actual.Resumed != 2 {
			t.Errorf("versions %v: resumed at %d, expected 2", versions, actual.Resumed)
		}
		testutil.AssertNoError(t, g.Close())
	}
}

// The checkpoint was written by version 1 after 3 power steps on the text of this graph.
func TestVersion1CheckpointIsVerifiedOnRebuiltGraph(t *testing.T) {
	opt := rank.Options{Damping: 0.85, Tol: 1e-9, Method: rank.Power}
	g := buildSmallGraph(t, "0>1 1>2 2>1 2>3", 4)
	expected := mustRank(t, g, opt)
	opt.Checkpoint = t.TempDir()
	testutil.AssertNoError(t, os.CopyFS(opt.Checkpoint, os.DirFS("testdata/v1-power")))
	if _, err := rank.PageRank(t.Context(), buildSmallGraph(t, "0>3 1>0 2>0 3>0", 4), opt); !errors.Is(err, rank.ErrCheckpoint) {
		t.Errorf("another graph: actual %v, expected ErrCheckpoint", err)
	}
	actual := mustRank(t, g, opt)
	testutil.AssertClose(t, "scores", actual.Scores, expected.Scores, 1e-14)
	if actual.Resumed != 3 || actual.Iterations != expected.Iterations {
		t.Errorf("resumed at %d and took %d iterations, expected 3 and %d", actual.Resumed, actual.Iterations, expected.Iterations)
	}
}

// From the limit that the error suggests upwards, the history grows from none.
func TestEveryMemoryPlanAgrees(t *testing.T) {
	g, opt := generateGraph(t, gen.Web, 12000), rank.DefaultOptions()
	opt.Start, opt.Teleport = slices.Repeat([]float64{1}, g.Nodes()), make([]float64, g.Nodes())
	copy(opt.Teleport, opt.Start[:500])
	expected := mustRank(t, g, opt)
	opt.Memory = 1
	_, err := rank.PageRank(t.Context(), g, opt)
	limitErr, ok := errors.AsType[*graph.MemoryError](err)
	if !ok {
		t.Fatalf("actual %v, expected a MemoryError", err)
	}
	var iterations []int
	for _, perNode := range []int64{0, 13, 21, 1000} {
		opt.Memory = limitErr.RequiredBytes + perNode*int64(g.Nodes())
		actual := mustRank(t, g, opt)
		assertWithinBounds(t, actual, expected)
		iterations = append(iterations, actual.Iterations)
		for v, score := range expected.Scores {
			if score == 0 && actual.Scores[v] != 0 {
				t.Fatalf("node %d cannot be reached, but scores %g", v, actual.Scores[v])
			}
		}
	}
	if iterations[0] <= iterations[1] || iterations[3] != expected.Iterations {
		t.Errorf("iterations by increasing memory: %v, and %d with no limit", iterations, expected.Iterations)
	}
}
