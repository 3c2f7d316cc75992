package rank_test

import (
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

// newOptions returns the defaults with the given damping, which may be 0.
func newOptions(damping, tolerance float64) rank.Options {
	opt := rank.DefaultOptions()
	opt.Damping, opt.Tol = damping, tolerance
	return opt
}

// callEntryPoints returns the error of each function that takes a graph and options.
func callEntryPoints(t *testing.T, g *graph.CSR, opt rank.Options) (errs [4]error) {
	_, errs[0] = rank.PageRank(t.Context(), g, opt)
	_, errs[1] = rank.Many(t.Context(), g, []rank.Options{opt})
	_, errs[2] = rank.Simulate(t.Context(), g, opt, rank.Surfers{Count: 1})
	_, errs[3] = rank.Couple(t.Context(), g, opt, 0, 1, rank.Surfers{Count: 1})
	return errs
}

func TestZeroValuesAreErrors(t *testing.T) {
	valid := buildSmallGraph(t, "0>1 1>0", 2)
	for _, c := range []struct {
		g        *graph.CSR
		opt      rank.Options
		expected string
	}{{valid, rank.Options{Tol: 1e-9}, "DefaultOptions"}, {nil, rank.DefaultOptions(), "nil"}, {new(graph.CSR), rank.DefaultOptions(), "uninitialized"}} {
		for i, err := range callEntryPoints(t, c.g, c.opt) {
			if err == nil || !strings.Contains(err.Error(), c.expected) {
				t.Errorf("entry point %d: actual %v, expected %q", i, err, c.expected)
			}
		}
	}
	errs := callEntryPoints(t, valid, newOptions(0, 1e-9))
	testutil.AssertNoError(t, errors.Join(errs[:]...))
}

func openStoredCopy(t *testing.T, g *graph.CSR) *graph.CSR {
	path := filepath.Join(t.TempDir(), "g.surf")
	file := testutil.Must(os.Create(path))
	testutil.AssertNoError(t, errors.Join(g.Write(t.Context(), file), file.Close()))
	stored := testutil.Must(graph.Open(t.Context(), path, graph.BuildOptions{}))
	t.Cleanup(func() { _ = stored.Close() })
	return stored
}

func getMinimumMemory(t *testing.T, g *graph.CSR, opt rank.Options) int64 {
	opt.Memory = 1
	_, err := rank.PageRank(t.Context(), g, opt)
	limitErr, ok := errors.AsType[*graph.MemoryError](err)
	if !ok {
		t.Fatalf("actual %v, expected a MemoryError", err)
	}
	return limitErr.RequiredBytes
}

func TestMemoryPlanIsIndependentOfThreadCount(t *testing.T) {
	g, opt := openStoredCopy(t, generateLargeWeb(t, 1<<15)), newOptions(0.85, 1e-5)
	minimum := getMinimumMemory(t, g, opt)
	for _, extra := range []int64{0, 600 << 10, 5 << 20, 40 << 20} {
		opt.Memory, opt.Threads = minimum+extra, 1
		expected := mustRank(t, g, opt)
		for _, opt.Threads = range []int{2, 16} {
			if actual := mustRank(t, g, opt); !slices.Equal(actual.Scores, expected.Scores) {
				t.Errorf("%d extra bytes: the result differs on %d threads", extra, opt.Threads)
			}
		}
	}
}

func TestConcurrentSolvesKeepTheirOwnResidentLimit(t *testing.T) {
	g, limited := openStoredCopy(t, generateLargeWeb(t, 1<<15)), newOptions(0.85, 1e-3)
	limited.Memory = getMinimumMemory(t, g, limited)
	limited.Observe = func(rank.Step) {
		if mustRank(t, g, newOptions(0.5, 0.1)).Streamed {
			t.Error("a solve without a limit streamed")
		}
	}
	if !mustRank(t, g, limited).Streamed {
		t.Error("the limit was lifted by another solve")
	}
}

func TestIgnoredStartIsReported(t *testing.T) {
	g, opt := generateGraph(t, gen.Web, 12000), newOptions(0.85, 1e-6)
	opt.Teleport = make([]float64, g.Nodes())
	opt.Teleport[0] = 1
	opt.Start = mustRank(t, g, opt).Scores
	if r := mustRank(t, g, opt); r.StartIgnored || r.Iterations > 2 {
		t.Errorf("without a limit: StartIgnored %v, %d iterations", r.StartIgnored, r.Iterations)
	}
	opt.Memory = getMinimumMemory(t, g, opt)
	if r := mustRank(t, g, opt); !r.StartIgnored {
		t.Error("the start was ignored without a report")
	}
}
