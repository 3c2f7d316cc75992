package file_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	matrixfile "github.com/surferrank/surfer/internal/matrix/file"
	"github.com/surferrank/surfer/rank"
)

func readGoldenFiles(t testing.TB) (files [][]byte) {
	for _, name := range []string{"v1-pages", "v1-weights", "v1-empty", "v2-pages", "v2-weights", "v2-empty"} {
		data, err := os.ReadFile("../../../graph/testdata/" + name + ".surf")
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, data)
	}
	return files
}

// openAndRank recomputes a file's checksums and runs all code that reads a graph
// without bounds checks. It reports whether the file was accepted.
func openAndRank(t *testing.T, data []byte) bool {
	data = slices.Clone(data)
	matrixfile.RecomputeChecksums(data)
	g, err := graph.Read(t.Context(), bytes.NewReader(data), graph.BuildOptions{Threads: 1})
	if err != nil {
		if !slices.ContainsFunc([]error{matrixfile.ErrNotStored, matrixfile.ErrNewer, matrixfile.ErrCutOff, matrixfile.ErrDamaged}, func(e error) bool { return errors.Is(err, e) }) {
			t.Fatalf("unexplained error: %v", err)
		}
		return false
	}
	opt := rank.DefaultOptions()
	opt.Method, opt.MaxIterations, opt.Threads = rank.GaussSeidel, 3, 1
	if _, err := rank.PageRank(t.Context(), g, opt); err != nil && !errors.Is(err, rank.ErrNotConverged) {
		t.Fatal(err)
	}
	if g.Edges() > 1<<22 { // shared rows let a small file encode a huge number
		return g.Close() == nil
	}
	if _, err := g.OutEdges(t.Context()); errors.Is(err, matrixfile.ErrDamaged) {
		_ = g.Close()
		return false
	}
	edges := int64(0)
	for v := range graph.Node(g.Nodes()) {
		edges += int64(len(g.Out().Row(v).Nodes))
		_, _ = g.Names().Name(v), g.OutWeight(v)*g.WeightUnit(v)
	}
	if in := g.In(); edges != g.Edges() || in.Offsets[g.Nodes()] != g.Edges() {
		t.Fatalf("%d edges out and %d in, of %d", edges, in.Offsets[g.Nodes()], g.Edges())
	}
	return g.Close() == nil
}

func FuzzOpen(f *testing.F) {
	for _, data := range readGoldenFiles(f) {
		f.Add(data, uint16(0), uint16(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, at, flip uint16) {
		if at := int(at) &^ 1; at+1 < len(data) {
			data = slices.Clone(data)
			data[at], data[at+1] = data[at]^byte(flip), data[at+1]^byte(flip>>8)
		}
		openAndRank(t, data)
	})
}

func TestMutatedFilesAreRejectedOrSafe(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	trialCount, accepted := 600, 0
	if testing.Short() {
		trialCount = 60
	}
	for _, data := range readGoldenFiles(t) {
		if !openAndRank(t, data) {
			t.Fatal("a valid file is rejected")
		}
		for range trialCount {
			mutated := slices.Clone(data)
			mutated[r.IntN(len(data))] ^= 1 << r.IntN(8)
			if openAndRank(t, mutated) {
				accepted++
			}
		}
	}
	if accepted == 0 || accepted == 6*trialCount {
		t.Errorf("%d of %d were accepted, so the test is not reaching the checks", accepted, 6*trialCount)
	}
}
