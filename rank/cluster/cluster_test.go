package cluster

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// These tests run each process as a goroutine. Those of cmd/surfer-mpi use MPI.

// A fakeWorld is one process of a job whose messages go over channels.
type fakeWorld struct {
	process int
	links   [][]chan []byte // from, to
	ended   context.Context
	end     context.CancelCauseFunc
}

func (w fakeWorld) Exchange(_ context.Context, send [][]byte) (recv [][]byte, err error) {
	for to, message := range send {
		w.links[w.process][to] <- append(make([]byte, 0, len(message)+16), message...)
	}
	for from := range send {
		select {
		case message := <-w.links[from][w.process]:
			recv = append(recv, message)
		case <-w.ended.Done():
			return nil, context.Cause(w.ended)
		}
	}
	return recv, nil
}

func (w fakeWorld) Leave(_ context.Context, cause error) error {
	if cause != nil {
		w.end(cause)
	}
	return nil
}

// runOnProcesses runs work as a job, and returns each process's error.
func runOnProcesses(t *testing.T, count int, work func(*Job) error) []error {
	w := fakeWorld{links: make([][]chan []byte, count)}
	w.ended, w.end = context.WithCancelCause(t.Context())
	for from := range count {
		for range count {
			w.links[from] = append(w.links[from], make(chan []byte, 2))
		}
	}
	errs := make([]error, count)
	var group sync.WaitGroup
	for w.process = range count {
		job := &Job{world: w, process: w.process, count: count}
		group.Go(func() { errs[job.process] = work(job) })
	}
	group.Wait()
	return errs
}

func storeGraph(t *testing.T, g *graph.CSR) string {
	var data bytes.Buffer
	path := filepath.Join(t.TempDir(), "g.surf")
	if err := errors.Join(g.Write(t.Context(), &data), os.WriteFile(path, data.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func generateGraph(t *testing.T, model func(gen.Options) (*gen.Graph, error), nodes int, weighted bool) *graph.CSR {
	generator, err := model(gen.Options{Nodes: nodes, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	b := graph.NewBuilder(graph.BuildOptions{})
	for u, v := range generator.Edges() {
		if weighted {
			b.AddWeighted(u, v, float64(1+v%5))
		} else {
			b.Add(u, v)
		}
	}
	g, err := b.Build(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// rankOnProcesses ranks a file on count processes, and also returns the length of each far vector.
func rankOnProcesses(t *testing.T, count int, path string, opt rank.Options) (result rank.Result, farLens []int, err error) {
	farLens = make([]int, count)
	errs := runOnProcesses(t, count, func(j *Job) error {
		g, err := j.Open(t.Context(), path, Resources{Threads: 1 + j.process%2})
		if err != nil {
			return err
		}
		local, err := g.PageRank(t.Context(), opt)
		farLens[j.process] = matrix.Of(g.local).FarLength()
		if j.process == 0 {
			result = local
		}
		return errors.Join(err, g.Close())
	})
	return result, farLens, errors.Join(errs...)
}

// buildShiftGraph has a far vector of several segments, of which each block reads few.
func buildShiftGraph(t *testing.T) *graph.CSR {
	const n = 300_000
	b := graph.NewBuilder(graph.BuildOptions{})
	for v := range graph.Node(n) {
		b.Add(v, (v+40_000)%n)
		if v%50 == 0 {
			b.Add(v, v*7919%n)
		}
	}
	return testutil.Must(b.Build(t.Context(), nil))
}

func TestCompactedFarVectorGivesSameResult(t *testing.T) {
	g, opt := buildShiftGraph(t), rank.Options{Damping: 0.5, Tol: 1e-9, Method: rank.GaussSeidel}
	actual, farLengths, err := rankOnProcesses(t, 9, storeGraph(t, g), opt)
	testutil.AssertNoError(t, err)
	if !slices.Equal(actual.Scores, testutil.Must(rank.PageRank(t.Context(), g, opt)).Scores) || slices.Max(farLengths) >= matrix.Of(g).FarLength() {
		t.Errorf("the scores differ, or a far vector was not compacted: %v", farLengths)
	}
}

func TestResultIsIndependentOfProcessCount(t *testing.T) {
	empty, err := graph.NewBuilder(graph.BuildOptions{}).Build(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}

	for name, g := range map[string]*graph.CSR{
		"web":   generateGraph(t, gen.Web, 40000, false),
		"rmat":  generateGraph(t, gen.RMAT, 1<<14, true),
		"tiny":  generateGraph(t, gen.Web, 30, false),
		"empty": empty,
	} {
		path, vector := storeGraph(t, g), make([]float64, g.Nodes())
		for v := range vector {
			vector[v] = float64(1 + v%7)
		}
		for _, opt := range []rank.Options{
			{Damping: 0.85, Tol: 1e-7},
			{Damping: 0.85, Tol: 1e-7, Iterations: 3, Start: vector, Dangling: rank.DanglingSelf},
			{Damping: 0.5, Tol: 1e-5, Method: rank.GaussSeidel, Teleport: vector, Dangling: rank.DanglingUniform},
		} {
			expected, err := rank.PageRank(t.Context(), g, opt)
			if err != nil {
				t.Fatal(err)
			}
			for _, count := range []int{1, 2, 3, 9} {
				actual, _, err := rankOnProcesses(t, count, path, opt)
				if err != nil || !slices.Equal(actual.Scores, expected.Scores) || actual.ErrorBound != expected.ErrorBound || actual.Passes != expected.Passes {
					t.Errorf("%s by %q differs on %d processes (%v)", name, opt.Method, count, err)
				}

			}
		}
	}

}

func TestResumeOnOtherProcesses(t *testing.T) {
	g := generateGraph(t, gen.Web, 20000, false)
	path, opt := storeGraph(t, g), rank.Options{Damping: 0.85, Tol: 1e-3, Method: rank.Power}
	expected, err := rank.PageRank(t.Context(), g, opt)
	if err != nil {
		t.Fatal(err)
	}
	opt.Checkpoint, opt.MaxIterations = t.TempDir(), 2
	if _, err := rank.PageRank(t.Context(), g, opt); !errors.Is(err, rank.ErrNotConverged) {
		t.Fatal(err)
	}
	opt.MaxIterations = 5
	if _, _, err := rankOnProcesses(t, 3, path, opt); !errors.Is(err, rank.ErrNotConverged) {
		t.Fatal(err)
	}
	opt.MaxIterations = 0
	if actual, _, err := rankOnProcesses(t, 2, path, opt); err != nil || actual.Resumed != 5 || !slices.Equal(actual.Scores, expected.Scores) {
		t.Errorf("resumed at %d, expected 5, or the scores differ (%v)", actual.Resumed, err)
	}
}

func TestIgnoredStartIsReported(t *testing.T) {
	g, opt := generateGraph(t, gen.Web, 300, false), rank.DefaultOptions()
	opt.Teleport, opt.Start = make([]float64, g.Nodes()), slices.Repeat([]float64{1}, g.Nodes())
	opt.Teleport[0] = 1
	if result, _, err := rankOnProcesses(t, 2, storeGraph(t, g), opt); err != nil || !result.StartIgnored {
		t.Errorf("actual StartIgnored %v, error %v", result.StartIgnored, err)
	}
}

func TestProcessesMustAgree(t *testing.T) {
	paths := []string{storeGraph(t, generateGraph(t, gen.Web, 300, false)), storeGraph(t, generateGraph(t, gen.Web, 300, true))}
	for expected, differs := range map[string][2]int{"different graphs": {1, 0}, "which has damping 0.6": {0, 1}} {
		for _, err := range runOnProcesses(t, 2, func(j *Job) error {
			g, err := j.Open(t.Context(), paths[differs[0]*j.process], Resources{})
			if err != nil {
				return err
			}
			_, err = g.PageRank(t.Context(), rank.Options{Damping: 0.5 + 0.1*float64(differs[1]*j.process), Tol: 1e-3})
			return errors.Join(err, g.Close())
		}) {
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("actual %v, expected %q", err, expected)
			}
		}
	}
}
