package mcmc_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/surferrank/surfer/rank/mcmc"
)

func startAt[S any](x S) func(*rand.Rand) S { return func(*rand.Rand) S { return x } }

func startAtOrigin(n int) func(*rand.Rand) []float64 {
	return func(*rand.Rand) []float64 { return make([]float64, n) }
}

func identity(x float64) float64 { return x }

func standardNormal(x []float64) (logDensity float64) {
	for _, c := range x {
		logDensity -= c * c / 2
	}
	return logDensity
}

func mustExpect[S any](t *testing.T, k mcmc.Kernel[S], start func(*rand.Rand) S, opt mcmc.Options, f ...func(S) float64) []mcmc.Estimate {
	t.Helper()
	e, err := mcmc.Expect(t.Context(), k, start, opt, f...)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// assertEstimate requires a mean within 4 standard errors, and a standard error up to maxErr.
func assertEstimate(t *testing.T, label string, e mcmc.Estimate, expected, maxErr float64) {
	t.Helper()
	if !(math.Abs(e.Mean-expected) <= 4*e.StdErr && e.StdErr <= maxErr && e.RHat < 1.01) {
		t.Errorf("%s: %+v, expected %v with a standard error up to %v", label, e, expected, maxErr)
	}
}

// assertRatioIsRequired checks a proposal against the right mean, and that the same check
// fails once the Hastings ratio is taken away.
func assertRatioIsRequired[S any](t *testing.T, target func(S) float64, p mcmc.Proposal[S], start func(*rand.Rand) S, f func(S) float64, correctMean, biasedMean float64) {
	t.Helper()
	opt := mcmc.DefaultOptions()
	opt.Samples = 40_000
	assertEstimate(t, "with the ratio", mustExpect(t, mcmc.Metropolis(target, p), start, opt, f)[0], correctMean, math.Abs(correctMean-biasedMean)/20)
	blind := func(r *rand.Rand, from S, to *S) float64 { p(r, from, to); return 0 }
	assertEstimate(t, "without the ratio", mustExpect(t, mcmc.Metropolis(target, blind), start, opt, f)[0], biasedMean, math.Abs(correctMean-biasedMean)/20)
}

func TestHastingsRatio(t *testing.T) {
	t.Run("path", func(t *testing.T) {
		neighbors := [][]int{{1}, {0, 2}, {1}}
		assertRatioIsRequired(t, func(i int) float64 { return math.Log(float64(i + 1)) },
			func(r *rand.Rand, from int, to *int) float64 {
				*to = neighbors[from][r.IntN(len(neighbors[from]))]
				return math.Log(float64(len(neighbors[from])) / float64(len(neighbors[*to])))
			}, startAt(0), func(i int) float64 { return float64(i % 2) }, 1.0/3, 1.0/2)
	})
	t.Run("gamma by rescaling", func(t *testing.T) {
		assertRatioIsRequired(t, distuv.Gamma{Alpha: 3, Beta: 1}.LogProb, func(r *rand.Rand, from float64, to *float64) float64 {
			step := r.NormFloat64()
			*to = from * math.Exp(step)
			return step
		}, startAt(1.0), identity, 3, 2)
	})
	t.Run("autoregressive", func(t *testing.T) {
		assertRatioIsRequired(t, standardNormal, mcmc.Autoregressive(0.5), startAtOrigin(1), func(x []float64) float64 { return x[0] * x[0] }, 1, 0.5)
	})
}

// An autoregressive chain on N(0, 1) accepts everything and has autocorrelation
// ρᵏ, so n samples are worth n(1−ρ)/(1+ρ).
func TestEffectiveSizeOfKnownChain(t *testing.T) {
	for _, c := range []struct {
		rho           float64
		samples, thin int
	}{{0, 2001, 1}, {0.5, 50_000, 1}, {0.95, 100_000, 1}, {0.9, 20_000, 5}} {
		opt := mcmc.DefaultOptions()
		opt.Samples, opt.Thin = c.samples, c.thin
		k := mcmc.Metropolis(standardNormal, mcmc.Autoregressive(1-c.rho*c.rho))
		e := mustExpect(t, k, startAtOrigin(1), opt, func(x []float64) float64 { return 1e6 + x[0] })[0]
		rho := math.Pow(c.rho, float64(c.thin))
		expected := float64(opt.Chains*opt.Samples) * (1 - rho) / (1 + rho)
		if math.Abs(e.EffectiveSize/expected-1) > 0.15 || e.Acceptance != 1 {
			t.Errorf("%+v: actual %+v, expected an effective size of %.0f and every step accepted", c, e, expected)
		}
		assertEstimate(t, "mean", e, 1e6, 1.1/math.Sqrt(expected))
	}
}

func TestStandardErrorCoverage(t *testing.T) {
	const runs = 200
	opt, z := mcmc.Options{Chains: 2, Samples: 2000, BurnIn: 100, Thin: 1}, make([]float64, runs)
	for i := range z {
		opt.Seed = uint64(i)
		e := mustExpect(t, mcmc.Metropolis(standardNormal, mcmc.RandomWalk(1)), startAtOrigin(1), opt, func(x []float64) float64 { return x[0] })[0]
		z[i] = e.Mean / e.StdErr
	}
	if sd := stat.StdDev(z, nil); math.Abs(sd-1) > 0.15 {
		t.Errorf("errors are %.2f times the stated standard error", sd)
	}
}

func TestAcceptanceRate(t *testing.T) {
	// A normal step of size σ on N(0, 1) is accepted with probability (2/π)·atan(2/σ).
	actual, err := mcmc.Sample(t.Context(), mcmc.Metropolis(standardNormal, mcmc.RandomWalk(2)), startAtOrigin(1), mcmc.DefaultOptions(), func(int, []float64) {})
	if err != nil || math.Abs(actual-0.5) > 0.01 {
		t.Errorf("acceptance %v, error %v; expected 0.5", actual, err)
	}
}

func TestRHatDetectsUnmixedChains(t *testing.T) {
	twoPeaks := func(x []float64) float64 { d := math.Abs(x[0]) - 50; return -d * d / 2 }
	opt := mcmc.DefaultOptions()
	opt.Chains = 8
	e := mustExpect(t, mcmc.Metropolis(twoPeaks, mcmc.RandomWalk(1)), func(r *rand.Rand) []float64 { return []float64{50 * r.NormFloat64()} }, opt,
		func(x []float64) float64 { return x[0] }, func([]float64) float64 { return 0.1 })
	if !(e[0].RHat > 10 && e[0].EffectiveSize < 20 && e[0].StdErr > 5) {
		t.Errorf("chains in separate peaks: %+v", e[0])
	}
	if e[1].Mean != 0.1 || e[1].StdErr != 0 || !math.IsNaN(e[1].RHat) {
		t.Errorf("constant statistic: %+v", e[1])
	}
}

func TestBurnInAndThinning(t *testing.T) {
	count := mcmc.Gibbs(mcmc.SystematicScan, 1, func(_ *rand.Rand, x *int, _ int) { *x++ })
	var actual []int
	_, err := mcmc.Sample(t.Context(), count, startAt(0), mcmc.Options{Chains: 1, Samples: 3, BurnIn: 10, Thin: 4}, func(_, x int) { actual = append(actual, x) })
	if expected := []int{14, 18, 22}; err != nil || !slices.Equal(actual, expected) {
		t.Errorf("kept steps %v, error %v; expected %v", actual, err, expected)
	}
}

func TestExpectIsDeterministicAcrossThreadCounts(t *testing.T) {
	run := func(seed uint64, threads int) []mcmc.Estimate {
		opt := mcmc.Options{Chains: 5, Samples: 1000, Thin: 2, Seed: seed, Threads: threads}
		return mustExpect(t, mcmc.Metropolis(standardNormal, mcmc.RandomWalk(1)), startAtOrigin(3), opt, standardNormal)
	}
	expected := run(1, 1)
	for _, threads := range []int{2, 7, 64} {
		if actual := run(1, threads); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%d threads: %v, expected %v", threads, actual, expected)
		}
	}
	if reflect.DeepEqual(run(2, 1), expected) {
		t.Error("the seed changes nothing")
	}
}

// Kernels for two standard normals of correlation 0.8.
func newCorrelatedKernels() map[string]mcmc.Kernel[[]float64] {
	redraw := func(r *rand.Rand, x *[]float64, i int) { (*x)[i] = 0.8*(*x)[1-i] + 0.6*r.NormFloat64() }
	density := func(x []float64) float64 { return -(x[0]*x[0] - 1.6*x[0]*x[1] + x[1]*x[1]) / 0.72 }
	walk, gibbs := mcmc.Metropolis(density, mcmc.RandomWalk(1)), mcmc.Gibbs(mcmc.RandomScan, 2, redraw)
	shifted := mcmc.Metropolis(func(x []float64) float64 { return density(x) - 1e4 }, mcmc.Autoregressive(0.5))
	return map[string]mcmc.Kernel[[]float64]{
		"metropolis":      walk,
		"random scan":     gibbs,
		"systematic scan": mcmc.Gibbs(mcmc.SystematicScan, 2, redraw),
		"compose":         mcmc.Compose(gibbs, walk, walk),
		"mix":             mcmc.Mix([]float64{1, 2, 3}, gibbs, walk, mcmc.Compose(shifted, walk)),
	}
}

func TestKernelsPreserveTarget(t *testing.T) {
	opt := mcmc.DefaultOptions()
	opt.Samples = 50_000
	for name, k := range newCorrelatedKernels() {
		assertEstimate(t, name, mustExpect(t, k, startAtOrigin(2), opt, func(x []float64) float64 { return x[0] * x[1] })[0], 0.8, 0.015)
	}
}

func TestMixFollowsItsWeights(t *testing.T) {
	set := func(to float64) mcmc.Kernel[float64] {
		return mcmc.Gibbs(mcmc.RandomScan, 1, func(_ *rand.Rand, x *float64, _ int) { *x = to })
	}
	k := mcmc.Mix([]float64{3, 0, 1}, set(0), set(1e9), set(1))
	assertEstimate(t, "share", mustExpect(t, k, startAt(0.0), mcmc.DefaultOptions(), identity)[0], 0.25, 0.003)
}

func TestStepsDoNotAllocate(t *testing.T) {
	for name, k := range newCorrelatedKernels() {
		allocations := func(samples int) float64 {
			opt := mcmc.Options{Chains: 1, Samples: samples, Thin: 1}
			return testing.AllocsPerRun(3, func() { mustExpect(t, k, startAtOrigin(2), opt, standardNormal) })
		}
		if few, many := allocations(100), allocations(10_000); many > few {
			t.Errorf("%s: %v allocations for 100 steps, %v for 10,000", name, few, many)
		}
	}
}

func TestInvalidArguments(t *testing.T) {
	ctx, opt, random := t.Context(), mcmc.DefaultOptions(), rand.New(rand.NewPCG(1, 1))
	errorOf := func(_ any, err error) error { return err }
	run := func(k mcmc.Kernel[[]float64]) error { return errorOf(mcmc.Expect(ctx, k, startAtOrigin(1), opt)) }
	constant := func([]float64) float64 { return 0 } // accepts a NaN state
	kernel := mcmc.Metropolis(standardNormal, mcmc.RandomWalk(1))
	_, _, annealErr := mcmc.Anneal(ctx, nil, mcmc.RandomWalk(1), nil, mcmc.AnnealOptions{Steps: 1, Schedule: mcmc.Geometric(1, 1)})
	for i, test := range []struct {
		err      error
		expected string
	}{
		{run(mcmc.Metropolis(constant, mcmc.RandomWalk(math.NaN()))), "Hastings ratio is NaN"},
		{run(mcmc.Metropolis(constant, mcmc.RandomWalk(math.Inf(1)))), "Hastings ratio is NaN"},
		{run(mcmc.Metropolis(constant, mcmc.Autoregressive(2))), "Hastings ratio is NaN"},
		{run(mcmc.Metropolis(constant, nil)), "must not be nil"},
		{run(mcmc.Metropolis(mcmc.Boltzmann[[]float64](nil, 1), mcmc.RandomWalk(1))), "must not be nil"},
		{run(mcmc.Gibbs[[]float64](mcmc.RandomScan, 1, nil)), "redraw must not be nil"},
		{errorOf(mcmc.Expect(ctx, kernel, nil, opt)), "start must not be nil"},
		{errorOf(mcmc.Expect(ctx, kernel, startAtOrigin(1), opt, nil)), "statistic 0 is nil"},
		{errorOf(mcmc.Sample(ctx, kernel, startAtOrigin(1), opt, nil)), "visit must not be nil"},
		{errorOf(mcmc.Expect(ctx, kernel, startAtOrigin(1), mcmc.Options{Chains: math.MaxInt})), "Chains must be <="},
		{errorOf(mcmc.Reject(ctx, random, math.MaxInt, identity, newUniformEnvelope(3))), "n must be <="},
		{errorOf(mcmc.Reject(ctx, random, 1, identity, nil)), "must not be nil"},
		{errorOf(mcmc.OnGraph(ctx, nil, nil)), "graph"},
		{errorOf(mcmc.Expect(ctx, mcmc.GraphChain{}.Kernel(), startAt[uint32](0), opt)), "graph"},
		{annealErr, "must not be nil"},
	} {
		if test.err == nil || !strings.Contains(test.err.Error(), test.expected) {
			t.Errorf("case %d: error %v, expected one that contains %q", i, test.err, test.expected)
		}
	}
}

func TestErrors(t *testing.T) {
	step := func(r *rand.Rand, from float64, to *float64) float64 { *to = from + r.NormFloat64(); return 0 }
	beyondOne := func(value float64) mcmc.Kernel[float64] {
		return mcmc.Metropolis(func(x float64) float64 {
			if x > 1 {
				return value
			}
			return -x * x
		}, step)
	}
	good := beyondOne(math.Inf(-1))
	for name, c := range map[string]struct {
		k       mcmc.Kernel[float64]
		start   float64
		is      error
		message string
	}{
		"NaN on the way":   {beyondOne(math.NaN()), 0, mcmc.ErrDensity, "chain 0: invalid density: log density is NaN at "},
		"NaN at the start": {beyondOne(math.NaN()), 2, mcmc.ErrDensity, "NaN at 2"},
		"infinite density": {beyondOne(math.Inf(1)), 0, mcmc.ErrDensity, "+Inf"},
		"impossible start": {good, 2, mcmc.ErrImpossible, "probability zero: 2"},
		"NaN ratio":        {mcmc.Metropolis(identity, func(*rand.Rand, float64, *float64) float64 { return math.NaN() }), 0, mcmc.ErrDensity, "Hastings"},
		"no temperature":   {mcmc.Metropolis(mcmc.Boltzmann(identity, -1), step), 0, mcmc.ErrDensity, "NaN"},
		"NaN state":        {mcmc.Gibbs(mcmc.RandomScan, 1, func(_ *rand.Rand, x *float64, _ int) { *x = math.NaN() }), 0, nil, "statistic 0 is NaN"},
		"no coordinates":   {mcmc.Compose(good, mcmc.Gibbs[float64](mcmc.RandomScan, 0, nil)), 0, nil, "kernel 1: coordinates must be >= 1"},
		"zero kernel":      {mcmc.Kernel[float64]{}, 0, nil, "empty kernel"},
		"nothing to mix":   {mcmc.Mix[float64](nil), 0, nil, "no kernels"},
		"negative weight":  {mcmc.Mix([]float64{1, -1}, good, good), 0, nil, "entry 1 is -1"},
		"missing weight":   {mcmc.Mix([]float64{1}, good, good), 0, nil, "1 weights for 2 kernels"},
	} {
		_, err := mcmc.Expect(t.Context(), c.k, startAt(c.start), mcmc.DefaultOptions(), identity)
		if err == nil || c.is != nil && !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s: error %v, expected one that contains %q", name, err, c.message)
		}
	}
	if _, err := mcmc.Expect(t.Context(), good, startAt(0.0), mcmc.Options{Chains: 1, Samples: 10}); err == nil || !strings.Contains(err.Error(), "Thin must be >= 1") {
		t.Errorf("no thinning: error %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	endless := mcmc.Options{Chains: 1, Samples: math.MaxInt, Thin: 1}
	if _, err := mcmc.Sample(ctx, good, startAt(0.0), endless, func(int, float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("canceled: error %v", err)
	}
}

func TestEstimatesScaleWithTheStatistic(t *testing.T) {
	times := func(scale float64) func([]float64) float64 {
		return func(x []float64) float64 { return scale * (1 + x[0]) }
	}
	scales := []float64{1, 0x1p-600, 0x1p600}
	e := mustExpect(t, mcmc.Metropolis(standardNormal, mcmc.RandomWalk(2)), startAtOrigin(1), mcmc.DefaultOptions(), times(scales[0]), times(scales[1]), times(scales[2]))
	for i, scale := range scales {
		e[i].Mean /= scale
		if e[i].Mean != e[0].Mean || e[i].StdErr/scale != e[0].StdErr || e[i].RHat != e[0].RHat {
			t.Errorf("times %v: actual %+v, expected %+v", scale, e[i], e[0])
		}
	}
}
