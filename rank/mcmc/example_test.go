package mcmc_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/surferrank/surfer/rank/mcmc"
)

// spins is a 4×4 grid of ±1 that wraps around at the edges, a bit for each site.
type spins uint16

func (s spins) at(row, col int) float64 { return float64(s>>((row&3)*4+col&3)&1)*2 - 1 }

// energy is lower the more neighbors agree.
func (s spins) energy() (e float64) {
	for row := range 4 {
		for col := range 4 {
			e -= s.at(row, col) * (s.at(row+1, col) + s.at(row, col+1))
		}
	}
	return e
}

func flipOne(r *rand.Rand, from spins, to *spins) float64 {
	*to = from ^ 1<<r.IntN(16)
	return 0 // flipping back is just as likely
}

func randomSpins(r *rand.Rand) spins { return spins(r.Uint32()) }

// The mean energy of the Ising model at temperature 3. Summing over all 65,536
// states gives −16.27.
func Example_ising() {
	kernel := mcmc.Metropolis(mcmc.Boltzmann(spins.energy, 3), flipOne)
	opt := mcmc.DefaultOptions()
	opt.Thin = 16
	e, err := mcmc.Expect(context.Background(), kernel, randomSpins, opt, spins.energy)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("energy %.1f ± %.1f, R-hat %.2f, %.0f%% accepted\n", e[0].Mean, e[0].StdErr, e[0].RHat, 100*e[0].Acceptance)
	// Output: energy -16.3 ± 0.1, R-hat 1.00, 38% accepted
}

type city struct{ x, y float64 }

func tourLength(tour []city) (length float64) {
	for i, a := range tour {
		b := tour[(i+1)%len(tour)]
		length += math.Hypot(a.x-b.x, a.y-b.y)
	}
	return length
}

func reverseSegment(r *rand.Rand, from []city, to *[]city) float64 {
	*to = append((*to)[:0], from...)
	i, j := r.IntN(len(from)), r.IntN(len(from))
	slices.Reverse((*to)[min(i, j) : max(i, j)+1])
	return 0
}

// A short tour of ten cities.
func ExampleAnneal() {
	cities := []city{{0, 0}, {9, 4}, {2, 7}, {6, 1}, {4, 4}, {8, 8}, {1, 3}, {5, 9}, {7, 5}, {3, 0}}
	opt := mcmc.AnnealOptions{Steps: 10_000, Schedule: mcmc.Geometric(5, 0.05), Seed: 1}
	fmt.Printf("from %.2f", tourLength(cities))
	_, length, err := mcmc.Anneal(context.Background(), tourLength, reverseSegment, cities, opt)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf(" to %.2f\n", length)
	// Output: from 63.63 to 32.50
}

// Points uniform on the unit disk: given one coordinate, the other is uniform on
// a chord. The mean squared radius is 1/2.
func ExampleGibbs() {
	kernel := mcmc.Gibbs(mcmc.SystematicScan, 2, func(r *rand.Rand, p *[2]float64, i int) {
		p[i] = (2*r.Float64() - 1) * math.Sqrt(1-p[1-i]*p[1-i])
	})
	centre := func(*rand.Rand) [2]float64 { return [2]float64{} }
	e, err := mcmc.Expect(context.Background(), kernel, centre, mcmc.DefaultOptions(),
		func(p [2]float64) float64 { return p[0]*p[0] + p[1]*p[1] })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", e[0].Mean)
	// Output: 0.50
}

// What do a black box's standard normal inputs look like when its output is
// above 7? That happens once in 2.7 million tries, but the chain stays inside the
// event. The exact mean of each input is 3.63.
func ExampleAutoregressive() {
	box := func(x []float64) float64 { return x[0] + x[1] }
	given := func(x []float64) float64 {
		if box(x) <= 7 {
			return math.Inf(-1)
		}
		return -(x[0]*x[0] + x[1]*x[1]) / 2
	}
	inside := func(*rand.Rand) []float64 { return []float64{4, 4} }
	opt := mcmc.DefaultOptions()
	opt.Thin = 20
	e, err := mcmc.Expect(context.Background(), mcmc.Metropolis(given, mcmc.Autoregressive(0.1)), inside, opt,
		func(x []float64) float64 { return x[0] })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f ± %.2f\n", e[0].Mean, e[0].StdErr)
	// Output: 3.63 ± 0.01
}
