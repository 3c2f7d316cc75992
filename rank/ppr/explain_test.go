package ppr

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func (p problem) toRankOptions() rank.Options {
	opt := rank.DefaultOptions()
	opt.Damping, opt.Dangling, opt.DanglingTo = p.opt.Damping, p.opt.Dangling, p.opt.DanglingTo
	return opt
}

func TestExplanationsSumToExactScore(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for round := range 200 {
		p := newProblem(t, r)
		opt, v := p.toRankOptions(), graph.Node(r.IntN(p.g.Nodes()))
		if r.IntN(2) == 0 {
			_, opt.Teleport = newRandomQuery(r, p.g.Nodes())
		}
		expected, _ := p.solveExactly(opt.Teleport)[v].Float64()
		for _, x := range []Explanation{testutil.Must(ExplainByLink(t.Context(), p.g, opt, v)), testutil.Must(ExplainByOrigin(t.Context(), p.g, opt, v))} {
			total := x.Teleport
			for _, c := range x.Contributions {
				total += c.Score
			}
			if math.Abs(total-expected) > 3*opt.Tol || math.Abs(x.Score-expected) > opt.Tol {
				t.Fatalf("round %d, %+v: %+v sums to %v, expected %v", round, opt, x, total, expected)
			}
		}
	}
}

// On the path 0→1→2 the linear PageRank is proportional to 1, 1+α and 1+α+α², of
// which 1, α and α² originate at node 0.
func TestOriginsAndSpamMassOnPath(t *testing.T) {
	ctx, opt, builder := t.Context(), rank.DefaultOptions(), graph.NewBuilder(graph.BuildOptions{})
	builder.Add(0, 1)
	builder.Add(1, 2)
	g, a := testutil.Must(builder.Build(ctx, nil)), opt.Damping
	x := testutil.Must(ExplainByOrigin(ctx, g, opt, 2))
	total := 3 + 2*a + a*a
	testutil.AssertClose(t, "origins", []float64{x.Contributions[0].Score, x.Contributions[1].Score, x.Contributions[2].Score}, []float64{1 / total, a / total, a * a / total}, 1e-7)

	trust := testutil.Must(ComputeTrust(ctx, g, opt, testutil.Must(rank.PageRank(ctx, g, opt)).Scores, []float64{1, 0, 0}))
	testutil.AssertClose(t, "trust", trust.Scores, []float64{1 / (1 + a + a*a), a / (1 + a + a*a), a * a / (1 + a + a*a)}, 1e-7)
	testutil.AssertClose(t, "spam mass", trust.SpamMass[1:], []float64{1 / (1 + a), (1 + a) / (1 + a + a*a)}, 1e-7)
	if trust.SpamMass[0] > 1e-7 {
		t.Errorf("the trusted node has spam mass %v, expected 0", trust.SpamMass[0])
	}
}
