package rank_test

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func randomProblem(r *rand.Rand) (edges string, weight [][]*big.Rat, opt rank.Options) {
	n, weighted := 1+r.IntN(8), r.IntN(2) == 0
	weight = make([][]*big.Rat, n)
	for i := range n * n {
		weight[i/n] = append(weight[i/n], new(big.Rat))
	}
	for range r.IntN(1 + n*(1+r.IntN(4))) {
		src, dst, w := r.IntN(n), r.IntN(n), 1.0
		edges += fmt.Sprintf(" %d>%d", src, dst)
		if weighted {
			w = []float64{0, 0.1, 1, 3, 1e-12, 7e15}[r.IntN(6)]
			edges += fmt.Sprintf(":%g", w)
		}
		weight[src][dst].Add(weight[src][dst], testutil.ToRational(w))
	}
	vector := func(enabled bool) []float64 {
		if !enabled {
			return nil
		}
		x := make([]float64, n)
		for range 1 + r.IntN(n) {
			x[r.IntN(n)] = 0.1 + float64(r.IntN(5))
		}
		return x
	}
	opt = newOptions([]float64{0, 0.01, 0.5, 0.85, 0.85, 0.99, 0.999}[r.IntN(7)], []float64{1e-2, 1e-6, 1e-10, 1e-13, 1e-30}[r.IntN(5)])
	opt.Teleport, opt.Start, opt.Dangling = vector(r.IntN(2) == 0), vector(r.IntN(3) == 0), rank.Dangling(r.IntN(4))
	opt.MaxIterations = []int{0, 0, 0, 1, 2, 3, 7}[r.IntN(7)]
	opt.DanglingTo = vector(opt.Dangling == rank.DanglingCustom)
	return edges, weight, opt
}

func TestTrueErrorNeverExceedsTheBound(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	rounds := testutil.SelectSize(1000, 150)
	for range rounds {
		edges, weight, opt := randomProblem(r)
		g, expected := buildSmallGraph(t, edges, len(weight)), testutil.SolvePageRankExactly(weight, opt.Damping, opt.Teleport, int(opt.Dangling), opt.DanglingTo)
		for _, opt.Method = range rank.Methods() {
			actual, err := rank.PageRank(t.Context(), g, opt)
			reachable := opt.MaxIterations == 0 && opt.Tol*(1-opt.Damping) >= 1e-14
			if actual.Converged != (err == nil) || err != nil && (reachable || !errors.Is(err, rank.ErrNotConverged)) ||
				opt.MaxIterations > 0 && actual.Iterations > opt.MaxIterations {
				t.Fatalf("%q, %+v: %+v, %v", edges, opt, actual, err)
			}
			distance := new(big.Rat)
			for v, score := range actual.Scores {
				gap := new(big.Rat).Sub(testutil.ToRational(score), expected[v])
				distance.Add(distance, gap.Abs(gap))
				if score < 0 || expected[v].Sign() == 0 && score != 0 {
					t.Fatalf("%q, %+v: node %d scores %v, expected %s", edges, opt, v, score, expected[v].FloatString(20))
				}
			}
			if distance.Cmp(testutil.ToRational(2*actual.ErrorBound)) > 0 {
				t.Fatalf("%q, %+v: L1 error %s, but the bound is %g", edges, opt, distance.FloatString(20), actual.ErrorBound)
			}
		}
	}
}
