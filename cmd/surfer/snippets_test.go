package main

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/sys/atomicfile"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/mcmc"
)

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")

// TestGoSnippets checks that each Go block of these pages appears, ignoring whitespace,
// in a test file that compiles and runs it.
func TestGoSnippets(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join(repository, path))
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	collapseSpaces := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for page, source := range map[string]string{
		"README.md":            "cmd/surfer/snippets_test.go",
		"docs/sampling.md":     "cmd/surfer/snippets_test.go",
		"docs/personalized.md": "rank/ppr/example_test.go",
		"docs/damping.md":      "cmd/surfer/snippets_test.go",
		"docs/crawlers.md":     "rank/live/example_test.go",
	} {
		blocks := goBlock.FindAllStringSubmatch(read(page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no Go block", page)
		}
		for _, block := range blocks {
			if code := collapseSpaces(strings.TrimPrefix(block[1], "import ")); !strings.Contains(collapseSpaces(read(source)), code) {
				t.Errorf("%s lacks this block of %s:\n%s", source, page, block[1])
			}
		}
	}
}

func printTopTen(ctx context.Context) error {
	g, _, err := ingest.Load(ctx, []string{"links.tsv.gz"}, ingest.Options{}) // or use a graph.NamedBuilder
	if err != nil {
		return err
	}
	r, err := rank.PageRank(ctx, g, rank.DefaultOptions())
	if err != nil {
		return err
	}
	for _, v := range rank.Top(r.Scores, 10, g.Names()) {
		fmt.Println(g.Names().Name(v), r.Scores[v], "±", r.ErrorBound)
	}
	return nil
}

func TestReadmeSnippet(t *testing.T) {
	t.Chdir(t.TempDir())
	err := atomicfile.Write("links.tsv.gz", func(w io.Writer) error {
		compressed := gzip.NewWriter(w)
		_, _ = io.WriteString(compressed, "a\tb\nb\tc\nc\tb\n") // Close returns any error
		return compressed.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
	printed, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer printed.Close()
	defer pipe.Close()
	stdout := os.Stdout
	os.Stdout = pipe
	err = printTopTen(t.Context())
	if os.Stdout = stdout; err != nil {
		t.Fatal(err)
	}
	var name, sign string
	var score, bound float64
	if _, err := fmt.Fscan(printed, &name, &score, &sign, &bound); err != nil || name != "b" || math.Abs(score-18.0/37) > bound {
		t.Errorf("the first row is %s %v ± %v (%v), expected b with 18/37", name, score, bound, err)
	}
}

func TestSamplingSnippet(t *testing.T) {
	ctx, logDensity := t.Context(), func(x []float64) float64 { return -((x[0]-1)*(x[0]-1) + x[1]*x[1]) / 2 }
	kernel := mcmc.Metropolis(logDensity, mcmc.RandomWalk(0.5))
	start := func(r *rand.Rand) []float64 { return []float64{r.NormFloat64(), r.NormFloat64()} }
	e, err := mcmc.Expect(ctx, kernel, start, mcmc.DefaultOptions(), func(x []float64) float64 { return x[0] })
	// e[0].Mean, .StdErr, .EffectiveSize, .RHat, .Acceptance
	if err != nil || math.Abs(e[0].Mean-1) > 4*e[0].StdErr {
		t.Errorf("actual %+v and %v, expected a mean of 1", e, err)
	}
}

// On a cycle of two, each node scores a half, and only a teleport brings surfers together.
func TestSurfersSnippet(t *testing.T) {
	const a, b = 0, 1
	ctx, builder := t.Context(), graph.NewBuilder(graph.BuildOptions{Undirected: true})
	builder.Add(a, b)
	run := func(g *graph.CSR, err error) error {
		if err != nil {
			return err
		}
		surfers := rank.Surfers{Count: 100_000, Seed: 1}
		estimate, err := rank.Simulate(ctx, g, rank.DefaultOptions(), surfers) // .Scores, .StdErr
		if err != nil {
			return err
		}
		apart, err := rank.Couple(ctx, g, rank.DefaultOptions(), a, b, surfers) // apart[n]
		if err == nil && (math.Abs(estimate.Scores[a]-0.5) > 4*estimate.StdErr[a] || math.Abs(apart[1]-0.85) > 0.005) {
			t.Errorf("actual %+v, and %v apart after a step", estimate, apart[1])
		}
		return err
	}
	if err := run(builder.Build(ctx, nil)); err != nil {
		t.Fatal(err)
	}
}
