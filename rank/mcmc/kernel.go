// Package mcmc samples from distributions known only up to a constant, by
// running Markov chains over states of any type.
//
// A [Kernel] is one step that leaves the target distribution unchanged. Build one
// with [Metropolis], [Gibbs] or [GraphChain.Kernel], combine them with [Compose]
// and [Mix], and run the result with [Sample] or [Expect]. Chains run in
// parallel, so the functions handed to a kernel must be safe for concurrent use
// and take all their randomness from the generator they are given.
package mcmc

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/surferrank/surfer/internal/algo/sampling"
	"github.com/surferrank/surfer/internal/model"
)

// Errors that a target or proposal can cause.
var (
	ErrDensity    = errors.New("invalid density")
	ErrImpossible = errors.New("state has probability zero")
)

// A Kernel is a transition rule. It holds no state of its own, so any number of
// chains may share it. A construction error is reported when it is run.
type Kernel[S any] struct {
	step func(*chain[S]) error
	err  error
	// stepBatch, if set, steps up to sampling.BatchSize chains, overlapping their cache
	// misses. The previous operation on each chain must have been step or stepBatch.
	stepBatch func([]*chain[S])
}

// check reports why k cannot run.
func (k Kernel[S]) check() error {
	if k.step == nil && k.err == nil {
		return errors.New("empty kernel")
	}
	return k.err
}

// chain is the mutable state of one run of a kernel.
type chain[S any] struct {
	state, candidate S
	src              rand.PCG
	rand             *rand.Rand // draws from src

	// logDensity is the log density of state under cachedTarget, which is nil if
	// another kernel has changed state since.
	logDensity   float64
	cachedTarget *func(S) float64

	proposed, accepted int64
	visit              func(S) error // receives each retained state
}

func newChain[S any](seed uint64, index int) *chain[S] {
	c := &chain[S]{src: sampling.NewStream(seed, index)}
	c.rand = rand.New(&c.src)
	return c
}

// A Proposal writes to *to a candidate for the state after from, and returns the
// logarithm of the Hastings ratio, log q(from | to) − log q(to | from): 0 if the
// proposal is symmetric, −Inf if the move cannot be undone.
//
// It must not change from, and *to must not share memory with it. *to holds the
// zero value or a discarded state, so a slice is copied without allocating by
//
//	*to = append((*to)[:0], from...)
type Proposal[S any] func(r *rand.Rand, from S, to *S) (logRatio float64)

// Metropolis returns the Metropolis-Hastings kernel for the target π whose
// logarithm is logDensity, up to a constant; −Inf marks impossible states. It
// moves from x to a proposed y with probability
//
//	min(1, π(y)q(x|y) / π(x)q(y|x))
//
// at the cost of one call to each function. A density or ratio that is NaN or
// +Inf ends the run with [ErrDensity], and an impossible start with [ErrImpossible].
func Metropolis[S any](logDensity func(S) float64, propose Proposal[S]) Kernel[S] {
	if logDensity == nil || propose == nil {
		return Kernel[S]{err: errors.New("logDensity and propose must not be nil")}
	}
	target := &logDensity
	return Kernel[S]{step: func(c *chain[S]) error {
		if err := c.evaluateDensity(target); err != nil {
			return err
		}
		_, err := c.stepMetropolis(logDensity, propose, 1)
		return err
	}}
}

// evaluateDensity makes c.logDensity that of the current state under target.
func (c *chain[S]) evaluateDensity(target *func(S) float64) error {
	if c.cachedTarget == target {
		return nil
	}
	c.logDensity, c.cachedTarget = (*target)(c.state), target
	if math.IsInf(c.logDensity, -1) {
		return fmt.Errorf("%w: %s", ErrImpossible, formatState(c.state))
	}
	if !isValidLog(c.logDensity) {
		return newDensityError("log density", c.logDensity, c.state)
	}
	return nil
}

// stepMetropolis makes one Metropolis-Hastings step for the density raised to the power
// beta. After a move, the previous state is in c.candidate.
func (c *chain[S]) stepMetropolis(logDensity func(S) float64, propose Proposal[S], beta float64) (moved bool, err error) {
	c.proposed++
	logRatio := propose(c.rand, c.state, &c.candidate)
	next := logDensity(c.candidate)
	if !isValidLog(next) {
		return false, newDensityError("log density", next, c.candidate)
	}
	if !isValidLog(logRatio) {
		return false, newDensityError("log Hastings ratio", logRatio, c.candidate)
	}
	if next != c.logDensity { // beta may be infinite
		logRatio += beta * (next - c.logDensity)
	}
	// The logarithm of a uniform number is minus an exponential one.
	if logRatio >= 0 || logRatio > -c.rand.ExpFloat64() {
		c.state, c.candidate, c.logDensity = c.candidate, c.state, next
		c.accepted++
		return true, nil
	}
	return false, nil
}

// isValidLog reports whether x is the logarithm of a finite number.
func isValidLog(x float64) bool { return x <= math.MaxFloat64 }

func newDensityError[S any](quantity string, value float64, state S) error {
	return fmt.Errorf("%w: %s is %v at %s", ErrDensity, quantity, value, formatState(state))
}

// formatState formats x for an error message, truncated to 80 characters.
func formatState[S any](x S) string { return fmt.Sprintf("%.80s", fmt.Sprint(x)) }

// Scan is the order in which [Gibbs] visits coordinates.
type Scan int

// The scans.
const (
	SystematicScan Scan = iota // a step updates every coordinate in turn
	RandomScan                 // a step updates one, chosen uniformly; this is reversible
)

// Gibbs returns the kernel that updates a state's coordinates, numbered from 0,
// one at a time. redraw must replace coordinate i of *x with a draw from its
// distribution given all the others.
func Gibbs[S any](scan Scan, coordinates int, redraw func(r *rand.Rand, x *S, i int)) Kernel[S] {
	if coordinates < 1 {
		return Kernel[S]{err: fmt.Errorf("coordinates must be >= 1, got %d", coordinates)}
	}
	if scan != SystematicScan && scan != RandomScan {
		return Kernel[S]{err: fmt.Errorf("unknown scan %d", scan)}
	}
	if redraw == nil {
		return Kernel[S]{err: errors.New("redraw must not be nil")}
	}
	return Kernel[S]{step: func(c *chain[S]) error {
		c.cachedTarget = nil
		if scan == RandomScan {
			redraw(c.rand, &c.state, c.rand.IntN(coordinates))
			return nil
		}
		for i := range coordinates {
			redraw(c.rand, &c.state, i)
		}
		return nil
	}}
}

// Compose returns the kernel that applies each of kernels in turn. It preserves
// any target that they all preserve.
func Compose[S any](kernels ...Kernel[S]) Kernel[S] {
	return Kernel[S]{err: checkKernels(kernels), step: func(c *chain[S]) error {
		for _, k := range kernels {
			if err := k.step(c); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Mix returns the kernel that applies one of kernels, chosen in proportion to
// weights, or uniformly if that is nil. It preserves any target that they all
// preserve, and is reversible if they all are.
func Mix[S any](weights []float64, kernels ...Kernel[S]) Kernel[S] {
	if weights != nil && len(weights) != len(kernels) {
		return Kernel[S]{err: fmt.Errorf("%d weights for %d kernels", len(weights), len(kernels))}
	}
	weights, err := model.NormalizeDistribution("mixture", weights, len(kernels))
	if err = errors.Join(err, checkKernels(kernels)); err != nil {
		return Kernel[S]{err: err}
	}
	mixture := sampling.NewDistribution(weights, len(kernels))
	return Kernel[S]{step: func(c *chain[S]) error { return kernels[mixture.Sample(c.src.Uint64())].step(c) }}
}

func checkKernels[S any](kernels []Kernel[S]) error {
	if len(kernels) == 0 {
		return errors.New("no kernels to combine")
	}
	for i, k := range kernels {
		if err := k.check(); err != nil {
			return fmt.Errorf("kernel %d: %w", i, err)
		}
	}
	return nil
}
