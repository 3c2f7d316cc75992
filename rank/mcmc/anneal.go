package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// Boltzmann returns the log density, up to a constant, of the distribution
// proportional to exp(−energy/temperature). An energy of +Inf forbids a state.
// The temperature must be above 0; any other makes a run fail with [ErrDensity].
func Boltzmann[S any](energy func(S) float64, temperature float64) func(S) float64 {
	if energy == nil {
		return nil // which Metropolis rejects
	}
	if !(temperature > 0) {
		temperature = math.NaN()
	}
	return func(x S) float64 { return -energy(x) / temperature }
}

// A Schedule gives the temperature, 0 or more, as progress goes from 0 to 1.
type Schedule func(progress float64) float64

// Geometric returns the schedule that decays exponentially from initial to final, both positive.
func Geometric(initial, final float64) Schedule {
	rate := math.Log(final / initial)
	return func(progress float64) float64 { return initial * math.Exp(rate*progress) }
}

// AnnealOptions configures [Anneal].
type AnnealOptions struct {
	Steps    int // proposals to make, 1 or more
	Schedule Schedule
	Seed     uint64
}

// Anneal searches for a state of low energy by Metropolis-Hastings steps on the
// [Boltzmann] distribution while the temperature falls. It returns the best state
// visited, which need not be a global minimum, even if ctx is canceled. It owns and
// overwrites start.
func Anneal[S any](ctx context.Context, energy func(S) float64, propose Proposal[S], start S, opt AnnealOptions) (best S, minEnergy float64, err error) {
	if err := checkMinimum("Steps", opt.Steps, 1); err != nil {
		return start, 0, err
	}
	if energy == nil || propose == nil || opt.Schedule == nil {
		return start, 0, errors.New("energy, propose and the cooling schedule must not be nil")
	}
	c, logDensity := newChain[S](opt.Seed, 0), Boltzmann(energy, 1)
	c.state = start
	if err := c.evaluateDensity(&logDensity); err != nil {
		return start, 0, err
	}
	minEnergy, atBest := -c.logDensity, true
	for i := 0; i < opt.Steps && err == nil; i++ {
		temperature := opt.Schedule(float64(i) / float64(max(1, opt.Steps-1)))
		if !(temperature >= 0 && isValidLog(temperature)) {
			err = fmt.Errorf("step %d: temperature must be finite and >= 0, got %v", i, temperature)
			break
		}
		var moved bool
		moved, err = c.stepMetropolis(logDensity, propose, 1/math.Abs(temperature))
		switch {
		case moved && -c.logDensity <= minEnergy:
			minEnergy, atBest = -c.logDensity, true
		case moved && atBest:
			// Swap the previous state out of the proposal's buffer, to avoid a copy.
			best, c.candidate, atBest = c.candidate, best, false
		}
		if err == nil && i%contextPollInterval == 0 {
			err = ctx.Err()
		}
	}
	if atBest {
		best = c.state
	}
	return best, minEnergy, err
}
