package verify

import (
	"math"
	"math/big"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

type edge struct {
	from, to graph.Node
	weight   float64
}

func toRational(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// normalizeExact scales weights to sum to 1; nil is uniform.
func normalizeExact(weights []float64, n int) []*big.Rat {
	p, total := make([]*big.Rat, n), new(big.Rat)
	for i := range p {
		if p[i] = toRational(1); weights != nil {
			p[i] = toRational(weights[i])
		}
		total.Add(total, p[i])
	}
	for i := range p {
		p[i].Quo(p[i], total)
	}
	return p
}

// solveExact solves the PageRank equations in rationals.
func solveExact(n int, edges []edge, m model.Model) []*big.Rat {
	alpha, v := toRational(m.Damping), normalizeExact(m.Teleport, n)
	a := make([][]*big.Rat, n)
	for i := range a {
		for range n {
			a[i] = append(a[i], new(big.Rat))
		}
		a[i][i].SetInt64(1)
		a[i] = append(a[i], new(big.Rat).Mul(new(big.Rat).Sub(toRational(1), alpha), v[i]))
	}
	for u := range n {
		to, out := make([]*big.Rat, n), new(big.Rat)
		for i := range to {
			to[i] = new(big.Rat)
		}
		for _, e := range edges {
			if int(e.from) == u {
				to[e.to].Add(to[e.to], toRational(e.weight))
				out.Add(out, toRational(e.weight))
			}
		}
		if out.Sign() == 0 {
			out, to[u] = toRational(1), toRational(1)
			to = map[model.Dangling][]*big.Rat{model.Teleport: v, model.Uniform: normalizeExact(nil, n), model.Self: to, model.Custom: normalizeExact(m.DanglingTo, n)}[m.Dangling]
		}
		for i := range a {
			share := new(big.Rat).Quo(to[i], out)
			a[i][u].Sub(a[i][u], share.Mul(share, alpha))
		}
	}
	for k := range a { // diagonally dominant, so no pivot is zero
		for i := range a {
			factor := new(big.Rat).Quo(a[i][k], a[k][k])
			for j := 0; j <= n && i != k; j++ {
				a[i][j].Sub(a[i][j], new(big.Rat).Mul(factor, a[k][j]))
			}
		}
	}
	x := make([]*big.Rat, n)
	for i := range x {
		x[i] = new(big.Rat).Quo(a[i][n], a[i][i])
	}
	return x
}

func TestBoundsContainExactError(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		n := rapid.IntRange(1, 5).Draw(rt, "n")
		node := rapid.Uint32Range(0, uint32(n-1))
		weight := rapid.SampledFrom(rapid.SampledFrom([][]float64{{1}, {1, 0.1, 7}, {1e308, 3e307}, {5e-324, 1e-320}}).Draw(rt, "weights"))
		edges := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) edge {
			return edge{node.Draw(t, "from"), node.Draw(t, "to"), weight.Draw(t, "weight")}
		}), 0, 30).Draw(rt, "edges")
		vector := rapid.SliceOfN(rapid.Float64Range(0.01, 9), n, n)
		m := model.Model{Damping: rapid.SampledFrom([]float64{0, 0.5, 0.85}).Draw(rt, "damping"), Dangling: model.Dangling(rapid.IntRange(0, 3).Draw(rt, "dangling"))}
		if rapid.Bool().Draw(rt, "personal") {
			m.Teleport = vector.Draw(rt, "teleport")
		}
		if m.Dangling == model.Custom {
			m.DanglingTo = vector.Draw(rt, "dangling to")
		}
		b := graph.NewBuilder(graph.BuildOptions{})
		for _, e := range edges {
			b.AddWeighted(e.from, e.to, e.weight)
		}
		g, err := b.Build(t.Context(), graph.DenseNames(n))
		if err != nil {
			rt.Fatal(err)
		}

		noise := rapid.SampledFrom([]float64{0, 1e-12, 1e-6, 3}).Draw(rt, "noise")
		x, iterateBound := make([]float64, n), new(big.Rat)
		for i, expected := range solveExact(n, edges, m) {
			x[i], _ = expected.Float64()
			x[i] += noise * rapid.Float64Range(-1, 1).Draw(rt, "error")
			gap := new(big.Rat).Sub(toRational(x[i]), expected)
			iterateBound.Add(iterateBound, gap.Abs(gap))
		}
		iterateBound.Quo(iterateBound, toRational(2))
		truth, _ := iterateBound.Float64()

		// Scores that are within the tolerance, however narrowly, must be shown to be.
		tol := 1.01*truth + 2e-14
		actual, err := Scores(t.Context(), g, m, x, tol, nil)
		if err != nil || toRational(actual.AtLeast).Cmp(iterateBound) > 0 || toRational(actual.AtMost).Cmp(iterateBound) < 0 || actual.AtMost > tol {
			rt.Fatalf("actual %+v, %v; the true error is %g", actual, err, truth)
		}
	})
}

func TestAcceptsHubScoresNearRoundingFloor(t *testing.T) {
	leaves := testutil.SelectSize[graph.Node](2_000_000, 100_000)
	b := graph.NewBuilder(graph.BuildOptions{})
	for leaf := range leaves {
		b.Add(leaf+1, 0)
	}
	b.Add(0, 1)
	b.Add(0, 2)
	b.Add(0, 3)
	g, err := b.Build(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	opt := rank.DefaultOptions()
	opt.Damping, opt.Tol = 0.125, 1e-14
	ranked, err := rank.PageRank(t.Context(), g, opt)
	if err != nil {
		t.Fatal(err)
	}
	actual, err := Scores(t.Context(), g, model.Model{Damping: opt.Damping}, ranked.Scores, ranked.ErrorBound, nil)
	if err != nil || actual.AtMost > ranked.ErrorBound || actual.Steps != 1 {
		t.Errorf("actual %+v, %v; rank proved %g", actual, err, ranked.ErrorBound)
	}
}

func TestFixedPointSumIsExactInAnyOrder(t *testing.T) {
	const termCount = 30_000
	var high, low atomic.Uint64
	var workers sync.WaitGroup
	for _, term := range []float64{0.1, 1 - 0x1p-53, 1e-10} {
		workers.Go(func() {
			for range termCount {
				fixedPointSum{&high, &low}.add(term)
			}
		})
	}
	workers.Wait()
	const expected = termCount * (float64(0.1) + (1 - 0x1p-53) + 1e-10)
	if actual := (fixedPointSum{&high, &low}).getValue(); math.Abs(actual-expected) > 2*roundoff*expected {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}

func TestOverflowingScoresGiveNoBound(t *testing.T) {
	b := graph.NewBuilder(graph.BuildOptions{})
	b.Add(0, 1)
	g, _ := b.Build(t.Context(), nil)
	actual, err := Scores(t.Context(), g, model.Model{Damping: 0.85}, []float64{1e308, 1e308}, 1, nil)
	if err != nil || !math.IsInf(actual.AtMost, 1) {
		t.Errorf("actual %+v, %v", actual, err)
	}
}
