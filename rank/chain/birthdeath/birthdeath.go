// Package birthdeath solves, in closed form, chains that move one state at a
// time: finite and infinite birth-death chains, gambler's ruin, the walk on the
// integers, and the chain that jumps up and counts down.
//
// Products of rates use an extended exponent range, so no intermediate result
// overflows for any number of states.
package birthdeath

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// Recurrence classifies an irreducible chain by its return time.
type Recurrence string

// The kinds of recurrence.
const (
	Transient         Recurrence = "transient"          // it may never return
	NullRecurrent     Recurrence = "null recurrent"     // it returns, after an infinite mean time
	PositiveRecurrent Recurrence = "positive recurrent" // it has a stationary distribution
	Undecided         Recurrence = "undecided"          // it depends on rates that were not evaluated
)

// MaxStates is the highest state for which a result is given.
const MaxStates = 1 << 26

// A Law is the long-run behavior of a chain, on the states from 0 to a limit.
type Law struct {
	Recurrence Recurrence
	// Probability is the stationary distribution, and ReturnTime its
	// reciprocal, times the mean holding time in continuous time. Unless the chain is positive recurrent they are 0 and +Inf,
	// or nil if that is undecided.
	Probability, ReturnTime []float64
}

// newLaw scales weights by total, which is 0 if there is no stationary distribution.
func newLaw(r Recurrence, weights []extfloat.Float, total extfloat.Float) Law {
	l := Law{r, make([]float64, len(weights)), make([]float64, len(weights))}
	for i, w := range weights {
		if !total.IsZero() {
			l.Probability[i] = w.Div(total).Float64()
		}
		l.ReturnTime[i] = 1 / l.Probability[i]
	}
	return l
}

func checkLastState(last, minimum int) error {
	if last < minimum || last > MaxStates {
		return fmt.Errorf("last state must be in [%d, %d], got %d", minimum, MaxStates, last)
	}
	return nil
}

// A Chain on 0, 1, 2, … steps up, steps down or stays. At state 0, a step down
// is a self-loop. Every other rate must be positive.
type Chain struct {
	rates        func(state int) (up, down float64)
	constantFrom int  // first state of the constant tail of rates; negative if unknown
	continuous   bool // the rates are per unit of time, not probabilities
}

// New returns the chain with the given rates at states 0, 1, 2, …. The last
// entry of each list applies to all higher states. If down is empty, it is 1 − up.
func New(up, down []float64) (*Chain, error) {
	if len(up) == 0 {
		return nil, errors.New("up must contain at least one rate")
	}
	up, down = slices.Clone(up), slices.Clone(down)
	if len(down) == 0 {
		for _, p := range up {
			down = append(down, 1-p)
		}
	}
	rates := func(i int) (float64, float64) { return up[min(i, len(up)-1)], down[min(i, len(down)-1)] }
	return &Chain{rates: rates, constantFrom: max(len(up), len(down), 2) - 1}, nil
}

// NewContinuous is [New] for a continuous-time chain. Both lists are required, the
// rates may have any finite size, and mean times are in the unit of the rates.
func NewContinuous(up, down []float64) (*Chain, error) {
	if len(down) == 0 {
		return nil, errors.New("down must contain at least one rate")
	}
	c, err := New(up, down)
	if err != nil {
		return nil, err
	}
	c.continuous = true
	return c, nil
}

// FromFunc returns the chain with rates given by a function. Finitely many calls
// cannot determine the tail, so its [Chain.Unbounded] law is [Undecided].
func FromFunc(rates func(state int) (up, down float64)) *Chain {
	return &Chain{rates: rates, constantFrom: -1}
}

// getRates returns the rates of state i in a chain that ends at last.
func (c *Chain) getRates(i, last int) (up, down extfloat.Float, err error) {
	if c == nil || c.rates == nil {
		return up, down, errors.New("the chain has no rates: use New, or FromFunc with a non-nil function")
	}
	p, q := c.rates(i)
	if i == 0 && q >= 0 {
		q = 0
	}
	if i == last {
		p = 0
	}
	isPositive := (p > 0 || i == last) && (q > 0 || i == 0 && q == 0)
	if c.continuous && !(isPositive && p+q <= math.MaxFloat64) {
		return up, down, fmt.Errorf("state %d: up and down must be positive and finite, got %v and %v", i, p, q)
	}
	if !c.continuous && !(isPositive && p+q <= 1+1e-9) {
		return up, down, fmt.Errorf("state %d: up and down must be positive and sum to at most 1, got %v and %v", i, p, q)
	}
	return extfloat.From(p), extfloat.From(q), nil
}

// computeWeights returns π(i)/π(0) for i ≤ upTo, which is a product by detailed balance.
func (c *Chain) computeWeights(upTo, last int) ([]extfloat.Float, error) {
	weights, flow := make([]extfloat.Float, upTo+1), extfloat.Float{}
	for i := range weights {
		up, down, err := c.getRates(i, last)
		if err != nil {
			return nil, err
		}
		weights[i] = extfloat.From(1)
		if i > 0 {
			weights[i] = flow.Div(down)
		}
		flow = weights[i].Mul(up)
	}
	return weights, nil
}

// Bounded returns the law of the chain truncated to 0..last. At last, a step up is a self-loop.
func (c *Chain) Bounded(last int) (Law, error) {
	if err := checkLastState(last, 0); err != nil {
		return Law{}, err
	}
	weights, err := c.computeWeights(last, last)
	if err != nil {
		return Law{}, err
	}
	return c.scaleReturnTimes(newLaw(PositiveRecurrent, weights, extfloat.Sum(weights)), last), nil
}

// scaleReturnTimes multiplies the return times of a continuous-time chain by the mean holding times.
func (c *Chain) scaleReturnTimes(law Law, last int) Law {
	for i := 0; c.continuous && i < len(law.ReturnTime); i++ {
		up, down, _ := c.getRates(i, last) // computeWeights has validated them
		if exitRate := up.Add(down).Float64(); exitRate > 0 {
			law.ReturnTime[i] /= exitRate
		} else {
			law.ReturnTime[i] = 0
		}
	}
	return law
}

// Unbounded classifies the infinite chain, and gives its law on 0..upTo. The
// final rates decide: it is transient if up exceeds down, null recurrent if
// they are equal, and otherwise positive recurrent with a geometric tail.
func (c *Chain) Unbounded(upTo int) (Law, error) {
	if err := checkLastState(upTo, 0); err != nil {
		return Law{}, err
	}
	weights, err := c.computeWeights(max(upTo, c.constantFrom), -1)
	if err != nil {
		return Law{}, err
	}
	if c.constantFrom < 0 {
		return Law{Recurrence: Undecided}, nil
	}
	up, down := c.rates(c.constantFrom)
	switch {
	case up > down:
		return newLaw(Transient, weights[:upTo+1], extfloat.Float{}), nil
	case up == down:
		return newLaw(NullRecurrent, weights[:upTo+1], extfloat.Float{}), nil
	}
	tail := weights[c.constantFrom].Mul(extfloat.From(down / (down - up)))
	return c.scaleReturnTimes(newLaw(PositiveRecurrent, weights[:upTo+1], extfloat.Sum(weights[:c.constantFrom]).Add(tail)), -1), nil
}

// Ruin holds the gambler's ruin results, indexed by initial state.
type Ruin struct {
	Win, Lose []float64 // probabilities of absorption at the goal and at 0
	MeanSteps []float64 // until either
}

// Ruin solves the gambler's ruin problem, in which 0 and goal are absorbing. With
// γ(i) the product of down/up over states 1 to i, the probability of winning from
// i is Σ_{j<i} γ(j) / Σ_{j<goal} γ(j).
func (c *Chain) Ruin(goal int) (Ruin, error) {
	if err := checkLastState(goal, 1); err != nil {
		return Ruin{}, err
	}
	gamma, visitFactor := make([]extfloat.Float, goal), make([]extfloat.Float, goal)
	gamma[0] = extfloat.From(1)
	for i := 1; i < goal; i++ {
		up, down, err := c.getRates(i, -1)
		if err != nil {
			return Ruin{}, err
		}
		gamma[i] = gamma[i-1].Mul(down).Div(up)
		visitFactor[i] = extfloat.From(1).Div(up.Mul(gamma[i]))
	}
	// From i, state j ≥ i is visited below(i)·above(j)·visitFactor(j)/total times,
	// and j < i likewise with the roles swapped.
	above, suffixSum := make([]extfloat.Float, goal+1), make([]extfloat.Float, goal+1)
	for i := goal - 1; i >= 0; i-- {
		above[i] = above[i+1].Add(gamma[i])
		suffixSum[i] = suffixSum[i+1].Add(above[i].Mul(visitFactor[i]))
	}
	r := Ruin{make([]float64, goal+1), make([]float64, goal+1), make([]float64, goal+1)}
	var below, prefixSum extfloat.Float
	for i := range goal {
		total := below.Add(above[i])
		r.Win[i], r.Lose[i] = below.Div(total).Float64(), above[i].Div(total).Float64()
		r.MeanSteps[i] = below.Mul(suffixSum[i]).Add(above[i].Mul(prefixSum)).Div(total).Float64()
		prefixSum, below = prefixSum.Add(below.Mul(visitFactor[i])), below.Add(gamma[i])
	}
	r.Win[goal] = 1
	return r, nil
}
