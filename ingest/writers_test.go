package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

// The files in testdata/writers are one graph, as each library writes it by default.
func TestFilesOfOtherLibraries(t *testing.T) {
	const weighted, unweighted = "a>b:3 a>c:0.5 b>c:2 c>a c>d:4", "a>b a>c b>c c>a c>d"
	from0, from1 := strings.NewReplacer("a", "0", "b", "1", "c", "2", "d", "3").Replace, strings.NewReplacer("a", "1", "b", "2", "c", "3", "d", "4").Replace
	exceptions := map[string]string{
		"igraph-matrix.txt": from0(unweighted), "igraph.edgelist": from0(unweighted), "pyarrow-lists.parquet": from0(unweighted),
		"numpy.txt": from0(weighted), "networkx.adjlist": unweighted, "scipy-unsigned.mtx": from1(unweighted),
		"igraph.dimacs": from1(weighted), "r-matrix.csv": from1(weighted), "scipy.mtx": from1(weighted), "scipy-dense.mtx": from1(weighted),
		"igraph.dot": "!DOT", "igraph.gml": "!GML", "networkx.gml": "!GML", "igraph.lgl": "!LGL", "scipy.npz": "!.npz archive", "pyarrow.feather": "!Feather",
		"pandas.json": "!nested value", "pyarrow-struct.parquet": "!nested value", "networkx-multiline.adjlist": "!multiline form",
		"pandas-unnamed.csv": "!ambiguous weight",
	}
	directory := testutil.Must(filepath.Abs("testdata/writers"))
	var cases []loadCase
	for _, entry := range testutil.Must(os.ReadDir(directory)) {
		expected, isException := exceptions[entry.Name()]
		if !isException {
			expected = weighted
		}
		if !strings.HasPrefix(entry.Name(), "generate.") {
			cases = append(cases, loadCase{name: entry.Name(), path: filepath.Join(directory, entry.Name()), expected: expected})
		}
	}
	runCases(t, append(cases, loadCase{name: "pandas remedy", path: filepath.Join(directory, "pandas-unnamed.csv"), options: Options{Weight: "4"}, expected: weighted}))
}
