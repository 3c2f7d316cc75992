package mcmc_test

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/rank/mcmc"
)

func TestIsingAgainstEnumeration(t *testing.T) {
	magnet := func(s spins) float64 { return math.Abs(float64(bits.OnesCount16(uint16(s)))-8) / 8 }
	for _, temperature := range []float64{2, 3} {
		var total, energy, magnetised float64
		for i := range 1 << 16 {
			s := spins(i)
			e := s.energy()
			w := math.Exp(-e / temperature)
			total, energy, magnetised = total+w, energy+w*e, magnetised+w*magnet(s)
		}
		t.Logf("temperature %v: mean energy %.4f", temperature, energy/total)
		heatBath := mcmc.Gibbs(mcmc.RandomScan, 16, func(r *rand.Rand, s *spins, i int) {
			row, col := i/4, i%4
			field := s.at(row-1, col) + s.at(row+1, col) + s.at(row, col-1) + s.at(row, col+1)
			*s &^= 1 << i
			if r.Float64() < 1/(1+math.Exp(-2*field/temperature)) {
				*s |= 1 << i
			}
		})
		opt := mcmc.DefaultOptions()
		opt.Thin = 16
		for name, k := range map[string]mcmc.Kernel[spins]{"gibbs": heatBath, "metropolis": mcmc.Metropolis(mcmc.Boltzmann(spins.energy, temperature), flipOne)} {
			e := mustExpect(t, k, randomSpins, opt, spins.energy, magnet)
			assertEstimate(t, name+" energy", e[0], energy/total, 0.2)
			assertEstimate(t, name+" magnetisation", e[1], magnetised/total, 0.01)
		}
	}
}

// findShortestTour tries every order of tour[fixed:], given the length of the path before it.
func findShortestTour(tour []city, fixed int, length float64) float64 {
	last := tour[fixed-1]
	if fixed == len(tour) {
		return length + math.Hypot(last.x-tour[0].x, last.y-tour[0].y)
	}
	best := math.Inf(1)
	for i := fixed; i < len(tour); i++ {
		tour[fixed], tour[i] = tour[i], tour[fixed]
		best = min(best, findShortestTour(tour, fixed+1, length+math.Hypot(last.x-tour[fixed].x, last.y-tour[fixed].y)))
		tour[fixed], tour[i] = tour[i], tour[fixed]
	}
	return best
}

func TestTourAgainstBruteForce(t *testing.T) {
	for seed := range uint64(3) {
		r, cities := rand.New(rand.NewPCG(seed, 0)), make([]city, 10)
		for i := range cities {
			cities[i] = city{r.Float64(), r.Float64()}
		}
		expected := findShortestTour(cities, 1, 0)
		tour, length, err := mcmc.Anneal(t.Context(), tourLength, reverseSegment, slices.Clone(cities),
			mcmc.AnnealOptions{Steps: 10_000, Schedule: mcmc.Geometric(0.5, 0.01), Seed: seed})
		if err != nil || math.Abs(length-expected) > 1e-12 || tourLength(tour) != length {
			t.Errorf("seed %d: tour of %v reported as %v, error %v; expected %v", seed, tourLength(tour), length, err, expected)
		}
		for _, c := range cities {
			if !slices.Contains(tour, c) {
				t.Errorf("seed %d: tour misses %v", seed, c)
			}
		}
	}
}

func TestAnnealReturnsTheBestSeen(t *testing.T) {
	for _, temperature := range []float64{0, 100} {
		seen := math.Inf(1)
		energy := func(x []float64) float64 { e := -standardNormal(x); seen = min(seen, e); return e }
		best, lowest, err := mcmc.Anneal(t.Context(), energy, mcmc.RandomWalk(1), []float64{3, 3},
			mcmc.AnnealOptions{Steps: 1000, Schedule: func(float64) float64 { return temperature }})
		if err != nil || lowest != seen || -standardNormal(best) != seen {
			t.Errorf("temperature %v: %v of energy %v, error %v; saw %v", temperature, best, lowest, err, seen)
		}
	}
}

func TestAnnealErrors(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	good := mcmc.AnnealOptions{Steps: 100, Schedule: mcmc.Geometric(1, 0.1)}
	for name, c := range map[string]struct {
		ctx    context.Context
		energy float64
		opt    mcmc.AnnealOptions
		is     error
	}{
		"NaN energy":      {t.Context(), math.NaN(), good, mcmc.ErrDensity},
		"forbidden start": {t.Context(), math.Inf(1), good, mcmc.ErrImpossible},
		"canceled":        {ended, 0, good, context.Canceled},
		"no steps":        {t.Context(), 0, mcmc.AnnealOptions{Schedule: good.Schedule}, nil},
		"no schedule":     {t.Context(), 0, mcmc.AnnealOptions{Steps: 1}, nil},
		"below zero":      {t.Context(), 0, mcmc.AnnealOptions{Steps: 9, Schedule: mcmc.Geometric(1, -1)}, nil},
	} {
		_, _, err := mcmc.Anneal(c.ctx, func(spins) float64 { return c.energy }, flipOne, 0, c.opt)
		if err == nil || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("%s: error %v", name, err)
		}
	}
}
