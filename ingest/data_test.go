package ingest

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

var ignoreAliases = Options{IgnoreRedirects: true, IgnoreCanonicals: true}

func loadData(t *testing.T, name string, options Options) *graph.CSR {
	t.Helper()
	g, _, err := Load(t.Context(), []string{testutil.DataPath(t, name)}, options)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestPublishedCounts(t *testing.T) {
	for _, c := range []struct {
		file         string
		nodes, edges int
		options      Options
	}{
		{"bv/small/harvard500.graph", 500, 2636, Options{}},
		{"snap/web-Google_10k.txt", 10000, 78323, Options{}},
		{"snap/as20graph.txt", 6474, 26467, Options{}},
		{"wikispeedia/links.tsv", 4592, 119882, Options{}},
		{"wikispeedia/links.tsv", 4604, 119882, Options{Nodes: []string{testutil.DataPath(t, "wikispeedia/articles.tsv")}}},
		{"seo/nabillemen-2019/all_outlinks.csv", 766, 14029, ignoreAliases},
		{"konect/foodweb-baydry.konect", 128, 2137, Options{}},
		{"clickstream/clickstream-enwiki-head.tsv", 1336, 1039, Options{Weight: "4"}},
		{"mtx/karate.mtx", 34, 156, Options{}},
		{"mtx/Ragusa16.mtx", 24, 81, Options{}},
		{"mtx/west0067.mtx", 67, 294, Options{Weight: NoWeight}},
		{"markov/prism/dice.tra", 13, 20, Options{}},
		{"markov/prism/dtmc-deadlocks.tra", 6, 5, Options{}},
		{"markov/pykda/land_of_Oz.csv", 3, 8, Options{}},
		{"markov/pykda/Courtois_matrix.csv", 8, 41, Options{}},
	} {
		if g := loadData(t, c.file, c.options); g.Nodes() != c.nodes || g.Edges() != int64(c.edges) {
			t.Errorf("%s: %d nodes and %d edges, expected %d and %d", c.file, g.Nodes(), g.Edges(), c.nodes, c.edges)
		}
	}
}

func TestLoadSampleFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testutil.DataPath(t, "mtx/headers"), "*"))
	if err != nil || len(paths) == 0 {
		t.Fatal(paths, err)
	}
	for _, path := range append(paths, testutil.DataPath(t, "mtx/west0067.mtx")) {
		var expected string
		for _, reason := range [][2]string{
			{"skew-symmetric", "skew-symmetric"}, {"skew-symmetric_general", ">= 0"}, {"complex", "complex"},
			{"array_integer", "square"}, {"array_real", "square"}, {"nist_ex1", ">= 0"}, {"west0067", ">= 0"},
		} {
			if strings.Contains(filepath.Base(path), reason[0]) {
				expected = reason[1]
			}
		}
		if _, _, err := Load(t.Context(), []string{path}, Options{}); err == nil != (expected == "") || err != nil && !strings.Contains(err.Error()[len(path):], expected) {
			t.Errorf("%s: actual %v, expected %q", path, err, expected)
		}
	}
	if a, b := loadData(t, "mtx/headers/array_symmetric.mtx", Options{}), loadData(t, "mtx/headers/array_symmetric_general.mtx", Options{}); formatGraph(a) != formatGraph(b) {
		t.Errorf("the triangle gives %s, the square %s", formatGraph(a), formatGraph(b))
	}
}

func TestPublishedRanks(t *testing.T) {
	for _, c := range []struct {
		graph, ranks       string
		listed, iterations int
		tolerance          float64
	}{
		{"graphalytics/example-directed.e", "graphalytics/example-directed-PR", 10, 2, 1e-15},
		{"graphalytics/example-undirected.e", "graphalytics/example-undirected-PR", 9, 2, 1e-15},
		{"seo/nabillemen-2019/all_outlinks.csv", "seo/nabillemen-2019/output-pagerank.csv", 369, 0, 3e-13},
	} {
		g := loadData(t, c.graph, ignoreAliases)
		expected, err := ReadVector(t.Context(), testutil.DataPath(t, c.ranks), g.Names(), ValueOptions{})
		if err != nil || expected.Matched != c.listed {
			t.Fatalf("%s: %d matched: %v", c.ranks, expected.Matched, err)
		}
		actual := computeRanks(t, g, c.iterations)
		for v := range actual {
			if expected.Values[v] > 0 && math.Abs(actual[v]-expected.Values[v]) > c.tolerance {
				t.Errorf("%s: node %d has %v, expected %v", c.graph, v, actual[v], expected.Values[v])
			}
		}
	}
}

func computeRanks(t *testing.T, g *graph.CSR, iterations int) []float64 {
	t.Helper()
	options := rank.DefaultOptions()
	if options.Iterations = iterations; iterations == 0 {
		options.Tol = 1e-13
	}
	result, err := rank.PageRank(t.Context(), g, options)
	if err != nil {
		t.Fatal(err)
	}
	return result.Scores
}

func TestWebGraphEqualsText(t *testing.T) {
	if testing.Short() {
		t.Skip("three million edges, three times")
	}
	text := loadData(t, "cnr-2000.txt.zst", Options{})
	if text.Nodes() != 325557 || text.Edges() != 3216152 || text.Dangling() != 78056 {
		t.Fatalf("%d nodes, %d edges, %d dangling", text.Nodes(), text.Edges(), text.Dangling())
	}
	for _, name := range []string{"bv/cnr-2000", "bv/cnr-2000-variants/cnr-2000-le.graph"} {
		g := loadData(t, name, Options{})
		if !slices.Equal(g.Out().Nodes, text.Out().Nodes) || !slices.Equal(computeRanks(t, g, 5), computeRanks(t, text, 5)) {
			t.Errorf("%s differs from its text", name)
		}
	}
}
