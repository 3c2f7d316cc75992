package mcmc

import (
	"math"
	"math/rand/v2"
)

// RandomWalk proposes to add to each coordinate an independent normal step of
// standard deviation sigma. A sigma that is not finite makes a run fail with [ErrDensity].
func RandomWalk(sigma float64) Proposal[[]float64] {
	if math.IsNaN(sigma) || math.IsInf(sigma, 0) {
		return newInvalidProposal()
	}
	return func(r *rand.Rand, from []float64, to *[]float64) float64 {
		*to = append((*to)[:0], from...)
		y := *to
		for i := range y {
			y[i] += sigma * r.NormFloat64()
		}
		return 0
	}
}

// newInvalidProposal returns a proposal whose Hastings ratio is NaN.
func newInvalidProposal() Proposal[[]float64] {
	return func(_ *rand.Rand, from []float64, to *[]float64) float64 {
		*to = append((*to)[:0], from...)
		return math.NaN()
	}
}

// Autoregressive is the preconditioned Crank-Nicolson proposal y = √(1−ε)x + √ε w, with
// w standard normal in each coordinate and ε in [0, 1]. It is reversible for the standard
// normal distribution, so acceptance depends only on the ratio of the target to that
// distribution, in any dimension. The target's density includes the normal factor.
// An epsilon outside [0, 1] makes a run fail with [ErrDensity].
func Autoregressive(epsilon float64) Proposal[[]float64] {
	if !(epsilon >= 0 && epsilon <= 1) {
		return newInvalidProposal()
	}
	stateFactor, noiseFactor := math.Sqrt(1-epsilon), math.Sqrt(epsilon)
	return func(r *rand.Rand, from []float64, to *[]float64) (logRatio float64) {
		*to = append((*to)[:0], from...)
		y := *to
		for i, x := range from {
			y[i] = stateFactor*x + noiseFactor*r.NormFloat64()
			logRatio += (y[i] - x) * (y[i] + x) / 2
		}
		return logRatio
	}
}
