package rank_test

import (
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/internal/verify"
	"github.com/surferrank/surfer/rank"
)

func assertVerified(t *testing.T, g *graph.CSR, opt rank.Options, r rank.Result) {
	t.Helper()
	params := model.Model{Damping: opt.Damping, Teleport: opt.Teleport, Dangling: opt.Dangling}
	if proof := testutil.Must(verify.Scores(t.Context(), g, params, r.Scores, r.ErrorBound, nil)); proof.AtMost > r.ErrorBound {
		t.Errorf("the verifier proves %g, but the bound is %g", proof.AtMost, r.ErrorBound)
	}
}

// The graph has narrow and wide tiles, and segments of constant nodes.
func TestDomainShapeConvergesInSinglePrecision(t *testing.T) {
	g := testutil.Must(testutil.Must(gen.Domain(gen.Options{Nodes: 220_000, Degree: 10, Seed: 1})).Build(t.Context()))
	if matrix.Of(g).CountReads()[matrix.NonDangling].Constant == 0 {
		t.Fatal("the graph has no constant tiles")
	}
	g = openStoredCopy(t, g)
	for _, dangling := range []rank.Dangling{rank.DanglingTeleport, rank.DanglingSelf}[:testutil.SelectSize(2, 1)] {
		opt := newOptions(0.85, 1e-12)
		opt.Dangling, opt.Threads = dangling, 1
		r := mustRank(t, g, opt)
		assertVerified(t, g, opt, r)
		opt.Threads = 3
		if r.Iterations > 32 || !slices.Equal(mustRank(t, g, opt).Scores, r.Scores) {
			t.Errorf("policy %d: %d iterations, or the thread count changes the result", dangling, r.Iterations)
		}
	}
}

// Every node has a far edge, so the far vector is long enough for stages and batches.
func TestStagedProductsMatchVerifier(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a graph of 4 million nodes")
	}
	const n = matrix.MinStagedFarLength + 200_000
	sources, targets := make([]graph.Node, n), make([]graph.Node, n)
	for v := range sources {
		sources[v], targets[v] = graph.Node(v), graph.Node((v+n/2)%n)
		if v%3 == 0 {
			targets[v] = graph.Node(v % 997 * 4001)
		}
	}
	b := graph.NewBuilder(graph.BuildOptions{})
	b.AddBatch(0, sources, targets, nil)
	g, opt := openStoredCopy(t, testutil.Must(b.Build(t.Context(), nil))), newOptions(0.3, 1e-6)
	opt.Threads = 1
	r := mustRank(t, g, opt)
	assertVerified(t, g, opt, r)
	opt.Threads = 50 // which leaves one block to a batch
	if !slices.Equal(mustRank(t, g, opt).Scores, r.Scores) {
		t.Error("the batch size changes the result")
	}
}

// Without mass conservation, the error in the total mass decays only as a power of the damping.
func TestGaussSeidelConservesMass(t *testing.T) {
	g, opt := generateGraph(t, gen.RMAT, 1<<11), newOptions(0.99, 1e-9)
	opt.Method = rank.GaussSeidel
	r := mustRank(t, g, opt)
	assertVerified(t, g, opt, r)
	if r.Iterations > 30 {
		t.Errorf("actual %d iterations, expected at most 30", r.Iterations)
	}
}
