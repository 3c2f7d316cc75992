package mcmc_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/surferrank/surfer/rank/mcmc"
)

// assertDistribution applies the Kolmogorov-Smirnov test at the 0.1% level.
func assertDistribution(t *testing.T, label string, draws []float64, cdf func(float64) float64) {
	t.Helper()
	slices.Sort(draws)
	n, gap := float64(len(draws)), 0.0
	for i, x := range draws {
		gap = max(gap, cdf(x)-float64(i)/n, float64(i+1)/n-cdf(x))
	}
	if !(gap < 1.95/math.Sqrt(n)) {
		t.Errorf("%s: %v draws are %v from the distribution", label, n, gap)
	}
}

func newUniformEnvelope(height float64) func(*rand.Rand) (float64, float64) {
	return func(r *rand.Rand) (float64, float64) { return r.Float64(), math.Log(height) }
}

func TestDirectSamplers(t *testing.T) {
	const n = 20_000
	r := rand.New(rand.NewPCG(1, 2))
	var waits, xs, ys, sums []float64
	for range n {
		x, y := mcmc.BoxMuller(r)
		xs, ys, sums = append(xs, x), append(ys, y), append(sums, (x+y)/math.Sqrt2)
		waits = append(waits, mcmc.Inverse(r, distuv.Exponential{Rate: 2}))
	}
	assertDistribution(t, "inverse", waits, func(x float64) float64 { return 1 - math.Exp(-2*x) })
	assertDistribution(t, "first normal", xs, distuv.UnitNormal.CDF)
	assertDistribution(t, "second normal", ys, distuv.UnitNormal.CDF)
	assertDistribution(t, "sum of normals", sums, distuv.UnitNormal.CDF)

	draws, err := mcmc.Reject(t.Context(), r, n, distuv.Beta{Alpha: 2, Beta: 2}.LogProb, newUniformEnvelope(1.5))
	if err != nil || len(draws) != n {
		t.Fatalf("%d draws, error %v", len(draws), err)
	}
	assertDistribution(t, "rejection", draws, func(x float64) float64 { return x * x * (3 - 2*x) })
}

type constantSource uint64

func (s constantSource) Uint64() uint64 { return uint64(s) }

func TestExtremeBitsGiveFiniteDraws(t *testing.T) {
	for _, word := range []constantSource{0, math.MaxUint64} {
		x, y := mcmc.BoxMuller(rand.New(word))
		if sum := x + y + mcmc.Inverse(rand.New(word), distuv.UnitNormal); !(math.Abs(sum) < 100) {
			t.Errorf("word %x gives %v", uint64(word), sum)
		}
	}
}

func TestRejectErrors(t *testing.T) {
	beta := distuv.Beta{Alpha: 2, Beta: 2}.LogProb
	for name, c := range map[string]struct {
		target   func(float64) float64
		envelope func(*rand.Rand) (float64, float64)
		is       error
	}{
		"too low":      {beta, newUniformEnvelope(1.49), mcmc.ErrEnvelope},
		"no overlap":   {func(float64) float64 { return math.Inf(-1) }, func(*rand.Rand) (float64, float64) { return 0, 0 }, mcmc.ErrEnvelope},
		"NaN target":   {func(float64) float64 { return math.NaN() }, newUniformEnvelope(1), mcmc.ErrDensity},
		"NaN envelope": {beta, newUniformEnvelope(-1), mcmc.ErrDensity},
	} {
		if draws, err := mcmc.Reject(t.Context(), rand.New(rand.NewPCG(1, 2)), 1000, c.target, c.envelope); !errors.Is(err, c.is) || draws != nil {
			t.Errorf("%s: %d draws, error %v", name, len(draws), err)
		}
	}
}
