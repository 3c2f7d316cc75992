package gth

import (
	"context"

	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// extendedArithmetic is plain arithmetic with unbounded exponents.
type extendedArithmetic struct{}

func (extendedArithmetic) zeros(n int) []extfloat.Float { return make([]extfloat.Float, n) }
func (extendedArithmetic) addFloat(a extfloat.Float, b float64) extfloat.Float {
	return a.Add(extfloat.From(b))
}
func (extendedArithmetic) div(a, b extfloat.Float) extfloat.Float { return a.Div(b) }

func (extendedArithmetic) dot(sum extfloat.Float, a, b []extfloat.Float) extfloat.Float {
	for i, x := range a {
		sum = sum.Add(x.Mul(b[i]))
	}
	return sum
}

func (extendedArithmetic) addScaled(dst []extfloat.Float, a extfloat.Float, src []extfloat.Float) {
	if a.IsZero() {
		return
	}
	for i, x := range src {
		dst[i] = dst[i].Add(a.Mul(x))
	}
}

func (extendedArithmetic) scatter(dst []extfloat.Float, at []int32, src []extfloat.Float) {
	for i, x := range src {
		dst[at[i]] = dst[at[i]].Add(x)
	}
}

func (w extendedArithmetic) eliminate(ctx context.Context, a frontalMatrix[extfloat.Float], pivots int, _ workerPool) error {
	for k := range pivots {
		if a.size > maxSingleFrontStates && ctx.Err() != nil {
			return ctx.Err()
		}
		exits := a.row(k)[k+1:]
		total := extfloat.Sum(exits)
		a.row(k)[k] = total
		for j, x := range exits {
			exits[j] = x.Div(total)
		}
		for i := k + 1; i < a.size; i++ {
			w.addScaled(a.row(i)[k+1:], a.row(i)[k], exits)
		}
	}
	return nil
}
