package mcmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/surferrank/surfer/internal/algo/sampling"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Options configures a run. Start from [DefaultOptions].
type Options struct {
	Chains  int    // independent chains, from 1 to 2²⁰; default 4
	Samples int    // states kept from each chain, 1 or more; default 10,000
	BurnIn  int    // steps discarded at the start of each chain; default 1,000
	Thin    int    // steps for each state kept, 1 or more; default 1
	Seed    uint64 // default 1
	Threads int    // 0 means every core; the result does not depend on it
}

// DefaultOptions returns four chains of 10,000 samples after 1,000 steps of burn-in.
func DefaultOptions() Options {
	return Options{Chains: 4, Samples: 10_000, BurnIn: 1000, Thin: 1, Seed: 1}
}

func (o Options) check(minSamples int) error {
	return cmp.Or(checkRange("Chains", o.Chains, 1, 1<<20), checkMinimum("Samples", o.Samples, minSamples),
		checkMinimum("BurnIn", o.BurnIn, 0), checkMinimum("Thin", o.Thin, 1))
}

func checkMinimum(name string, value, minimum int) error {
	if value < minimum {
		return fmt.Errorf("%s must be >= %d, got %d", name, minimum, value)
	}
	return nil
}

func checkRange(name string, value, minimum, maximum int) error {
	if value > maximum {
		return fmt.Errorf("%s must be <= %d, got %d", name, maximum, value)
	}
	return checkMinimum(name, value, minimum)
}

// contextPollInterval is the number of steps between checks for cancellation.
const contextPollInterval = 256

// Sample runs k in several chains and calls visit with each state kept. It
// returns the fraction of proposals accepted after burn-in, or 1 if k makes none.
//
// start gives each chain its first state, which the chain then owns and
// overwrites. Overdispersed starts let [Expect] detect chains that have not mixed.
// visit sees each chain's states in order, and different chains at the same time;
// it must copy whatever it keeps. The steps themselves allocate nothing.
func Sample[S any](ctx context.Context, k Kernel[S], start func(*rand.Rand) S, opt Options, visit func(chain int, x S)) (acceptance float64, err error) {
	if err := opt.check(1); err != nil {
		return 0, err
	}
	if visit == nil {
		return 0, errors.New("visit must not be nil")
	}
	return run(ctx, k, start, opt, func(chain int) func(S) error {
		return func(x S) error { visit(chain, x); return nil }
	})
}

// run is [Sample] with a visitor made for each chain on that chain's goroutine.
func run[S any](ctx context.Context, k Kernel[S], start func(*rand.Rand) S, opt Options, visitor func(chain int) func(S) error) (float64, error) {
	if err := k.check(); err != nil {
		return 0, err
	}
	if start == nil {
		return 0, errors.New("start must not be nil")
	}
	size := 1
	if k.stepBatch != nil {
		size = min(sampling.BatchSize, (opt.Chains-1)/parallel.ResolveThreadCount(opt.Threads)+1)
	}
	chains, errs := make([]*chain[S], opt.Chains), make([]error, (opt.Chains-1)/size+1)
	contextErr := parallel.For(ctx, opt.Threads, len(errs), func(_, n int) error {
		t := chainBatch[S]{first: n * size, chains: chains[n*size : min((n+1)*size, len(chains))]}
		for i := range t.chains {
			c := newChain[S](opt.Seed, t.first+i)
			c.state, c.visit, t.chains[i] = start(c.rand), visitor(t.first+i), c
		}
		errs[n] = t.run(ctx, k, opt)
		return errs[n]
	})
	// Chains begin in order, so the first error by number is the same at any thread count.
	if err := cmp.Or(cmp.Or(errs...), contextErr); err != nil {
		return 0, err
	}
	var proposed, accepted int64
	for _, c := range chains {
		proposed, accepted = proposed+c.proposed, accepted+c.accepted
	}
	if proposed == 0 {
		return 1, nil
	}
	return float64(accepted) / float64(proposed), nil
}

// A chainBatch is a range of chains that one thread steps together.
type chainBatch[S any] struct {
	first  int // index of chains[0] in the run
	chains []*chain[S]
	steps  uint64
	err    error
}

func (t *chainBatch[S]) run(ctx context.Context, k Kernel[S], opt Options) error {
	t.advance(ctx, k, opt.BurnIn)
	for _, c := range t.chains {
		c.proposed, c.accepted = 0, 0
	}
	for n := opt.Samples; n > 0 && len(t.chains) > 0; n-- {
		t.advance(ctx, k, opt.Thin)
		for i, c := range t.chains {
			if err := c.visit(c.state); err != nil {
				t.stopFrom(i, err)
				break
			}
		}
	}
	return t.err
}

func (t *chainBatch[S]) advance(ctx context.Context, k Kernel[S], steps int) {
	for ; steps > 0 && len(t.chains) > 0; steps-- {
		t.steps++
		if t.steps%contextPollInterval == 0 && ctx.Err() != nil {
			t.chains, t.err = nil, ctx.Err()
		}
		if len(t.chains) > 1 && t.steps > 1 {
			k.stepBatch(t.chains)
			continue
		}
		for i, c := range t.chains {
			if err := k.step(c); err != nil {
				t.stopFrom(i, err)
				break
			}
		}
	}
}

// stopFrom stops chain i and those after it. Earlier chains continue, since their
// errors would take precedence in a sequential run.
func (t *chainBatch[S]) stopFrom(i int, err error) {
	t.chains, t.err = t.chains[:i], fmt.Errorf("chain %d: %w", t.first+i, err)
}

// Estimate is an expectation found by sampling. Its error is estimated, not proved.
type Estimate struct {
	Mean   float64
	StdErr float64 // standard error of Mean, allowing for correlation within chains

	// EffectiveSize is the number of independent samples with the same standard error.
	// RHat compares the halves of all chains: above about 1.01 they disagree, and
	// the run is too short. Both are NaN if the statistic never varied.
	EffectiveSize, RHat float64

	Acceptance float64 // as returned by [Sample]
}

// Expect estimates the expectation of each statistic under k's target, from the
// states that [Sample] would visit. It needs at least 8 samples a chain, and its
// memory does not grow with their number.
func Expect[S any](ctx context.Context, k Kernel[S], start func(*rand.Rand) S, opt Options, statistics ...func(S) float64) ([]Estimate, error) {
	if err := opt.check(8); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(statistics, func(f func(S) float64) bool { return f == nil }); i >= 0 {
		return nil, fmt.Errorf("statistic %d is nil", i)
	}
	halves := make([][]series, 2*opt.Chains) // by half of a chain, then by statistic
	acceptance, err := run(ctx, k, start, opt, func(chain int) func(S) error {
		for h := range 2 {
			for range statistics {
				halves[2*chain+h] = append(halves[2*chain+h], newSeries(opt.Samples/2))
			}
		}
		half, seen := halves[2*chain], 0
		return func(x S) error {
			for i, f := range statistics {
				y := f(x)
				if !(math.Abs(y) <= math.MaxFloat64) {
					return fmt.Errorf("statistic %d is %v at %s: must be finite", i, y, formatState(x))
				}
				half[i].add(y)
			}
			seen++
			if seen == opt.Samples/2 {
				half = halves[2*chain+1]
			}
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	estimates, parts := make([]Estimate, len(statistics)), make([]series, len(halves))
	for i := range estimates {
		for h := range parts {
			parts[h] = halves[h][i]
		}
		estimates[i] = summarize(parts)
		estimates[i].Acceptance = acceptance
	}
	return estimates, nil
}
