package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Inverse draws from a distribution by applying its quantile function to a
// uniform number strictly between 0 and 1. Most of gonum's distuv types fit.
func Inverse(r *rand.Rand, d distuv.Quantiler) float64 { return d.Quantile(sampleOpenUnitInterval(r)) }

// BoxMuller draws two independent standard normal numbers by the Box-Muller transform.
func BoxMuller(r *rand.Rand) (x, y float64) {
	radius := math.Sqrt(-2 * math.Log(sampleOpenUnitInterval(r)))
	sin, cos := math.Sincos(2 * math.Pi * r.Float64())
	return radius * cos, radius * sin
}

// sampleOpenUnitInterval returns a uniform number that is neither 0 nor 1.
func sampleOpenUnitInterval(r *rand.Rand) float64 { return (float64(r.Uint64()>>12) + 0.5) * 0x1p-52 }

// ErrEnvelope means that a rejection sampler's envelope is invalid for its target.
var ErrEnvelope = errors.New("bad envelope")

// maxRejections is the number of consecutive rejections at which [Reject] fails.
const maxRejections = 10_000_000

// MaxDraws is the largest number of draws that one call to [Reject] returns.
const MaxDraws = 1 << 30

// Reject returns n independent draws from the target whose logarithm is
// logDensity, up to a constant. envelope draws a candidate x from some density q
// and gives log Mq(x), for a fixed M that puts Mq above the target everywhere.
//
// A candidate at which the target is above the envelope would bias every draw,
// so it ends the call with [ErrEnvelope], as do ten million rejections in a row.
// A NaN ends it with [ErrDensity].
func Reject[S any](ctx context.Context, r *rand.Rand, n int, logDensity func(S) float64, envelope func(*rand.Rand) (x S, logHeight float64)) ([]S, error) {
	if err := checkRange("n", n, 0, MaxDraws); err != nil {
		return nil, err
	}
	if r == nil || logDensity == nil || envelope == nil {
		return nil, errors.New("r, logDensity and envelope must not be nil")
	}
	draws := make([]S, 0, min(n, 1<<20))
	for attempts, rejected := 0, 0; len(draws) < n; attempts++ {
		if attempts%contextPollInterval == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		x, height := envelope(r)
		density := logDensity(x)
		switch {
		case !isValidLog(density):
			return nil, newDensityError("log density", density, x)
		case !isValidLog(height) || math.IsInf(height, -1):
			return nil, newDensityError("log envelope", height, x)
		case density-height > 1e-12*(1+math.Abs(height)): // equality is allowed, up to rounding
			return nil, fmt.Errorf("%w: too low by a factor of %.6g at %s", ErrEnvelope, math.Exp(density-height), formatState(x))
		case density-height > -r.ExpFloat64():
			draws, rejected = append(draws, x), 0
		default:
			rejected++
			if rejected == maxRejections {
				return nil, fmt.Errorf("%w: %d candidates in a row were rejected", ErrEnvelope, rejected)
			}
		}
	}
	return draws, nil
}
