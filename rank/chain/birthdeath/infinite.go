package birthdeath

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// A Walk describes the walk on all the integers. Its period is 2.
type Walk struct {
	Recurrence Recurrence // null recurrent if it is fair, and otherwise transient
	Return     float64    // probability of ever returning to the initial state
	AtStart    []float64  // probability of being at the initial state, by step
}

// IntegerWalk describes the walk that steps up with probability up and otherwise
// down. At step 2n it is at its start with probability C(2n, n)·(up·down)ⁿ.
func IntegerWalk(up float64, steps int) (Walk, error) {
	if !(up > 0 && up < 1) {
		return Walk{}, fmt.Errorf("up must be in (0, 1), got %v", up)
	}
	if steps < 0 || steps > MaxStates {
		return Walk{}, fmt.Errorf("steps must be in [0, %d], got %d", MaxStates, steps)
	}
	w := Walk{Transient, 2 * min(up, 1-up), make([]float64, steps+1)}
	if up == 0.5 {
		w.Recurrence = NullRecurrent
	}
	for step, p := 0, extfloat.From(1); step <= steps; step += 2 {
		w.AtStart[step] = p.Float64()
		p = p.Mul(extfloat.From(4 * up * (1 - up) * float64(step+1) / float64(step+2)))
	}
	return w, nil
}

// Countdown returns the law of the chain that jumps from 0 to k in proportion
// to jump[k], and then steps down to 0. The return time of 0 is Σ(k+1)·q(k),
// where q is jump scaled to sum to 1.
func Countdown(jump []float64) (Law, error) {
	if len(jump) == 0 {
		return Law{}, fmt.Errorf("jump must contain at least one weight")
	}
	q, err := model.NormalizeDistribution("jump", jump, len(jump))
	if err != nil {
		return Law{}, err
	}
	// An excursion from 0 visits state k if it jumps to k or higher.
	visitWeights, sum := make([]extfloat.Float, len(q)), vec.Sum{}
	for k := len(q) - 1; k >= 0; k-- {
		sum.Add(q[k])
		visitWeights[k] = extfloat.From(sum.Value())
	}
	return newLaw(PositiveRecurrent, visitWeights, extfloat.Sum(visitWeights)), nil
}

// PowerCountdown is [Countdown] with jumps to every k from 1 on, in proportion
// to k to the power −exponent, and gives the law on 0..upTo. The exponent must
// be above 1. Up to 2 the mean jump is infinite, and the chain null recurrent.
func PowerCountdown(exponent float64, upTo int) (Law, error) {
	if !(exponent > 1 && exponent <= 1000) {
		return Law{}, fmt.Errorf("exponent must be in (1, 1000], got %v", exponent)
	}
	if err := checkLastState(upTo, 0); err != nil {
		return Law{}, err
	}
	visitWeights := make([]extfloat.Float, upTo+1)
	if exponent <= 2 {
		return newLaw(NullRecurrent, visitWeights, extfloat.Float{}), nil
	}
	var tail vec.Sum
	if math.Pow(float64(upTo+1), -exponent) > 0 {
		tail.Add(mathext.Zeta(exponent, float64(upTo+1)))
	}
	for k := upTo; k >= 0; k-- {
		if k > 0 {
			tail.Add(math.Pow(float64(k), -exponent))
		}
		visitWeights[k] = extfloat.From(tail.Value())
	}
	return newLaw(PositiveRecurrent, visitWeights, extfloat.From(tail.Value()+mathext.Zeta(exponent-1, 1))), nil
}
