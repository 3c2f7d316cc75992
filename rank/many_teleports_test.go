package rank_test

import (
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func TestManyBatchesTeleportVectors(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a million edges")
	}
	g := generateGraph(t, gen.Domain, 40_000)
	opts := slices.Concat(sixteenSeeds(g.Nodes())[:9], []rank.Options{rank.DefaultOptions()})
	results := testutil.Must(rank.Many(t.Context(), g, opts))
	if results[0].Passes != results[7].Passes || results[0].Passes == results[8].Passes {
		t.Errorf("actual %v and %v passes, expected those of one batch", results[0].Passes, results[7].Passes)
	}
	for i, opt := range opts {
		opt.Tol, opts[i].Threads = 1e-12, 3
		expected := testutil.Must(rank.PageRank(t.Context(), g, opt))
		if distance := floats.Distance(results[i].Scores, expected.Scores, 1) / 2; distance > results[i].ErrorBound+1e-12 || results[i].ErrorBound > 1e-9 {
			t.Errorf("ranking %d: error %g with bound %g", i, distance, results[i].ErrorBound)
		}
	}
	if !reflect.DeepEqual(results, testutil.Must(rank.Many(t.Context(), g, opts))) {
		t.Error("the results depend on the thread count")
	}
}
