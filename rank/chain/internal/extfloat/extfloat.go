// Package extfloat implements non-negative floating-point numbers with a float64
// significand and a 64-bit exponent. The probability ratio between the two ends of
// a biased walk on a million states needs that range.
package extfloat

import "math"

// A Float is a finite number, 0 or more. The zero value is 0.
type Float struct {
	frac float64 // 0, or in [1, 2)
	exp  int64
}

// From converts a finite x, 0 or more.
func From(x float64) Float {
	if x < 0x1p-1022 {
		return newScaled(x*0x1p100, -100)
	}
	return newScaled(x, 0)
}

// newScaled returns x·2^exp, for an x that is 0 or normal.
func newScaled(x float64, exp int64) Float {
	if x == 0 {
		return Float{}
	}
	const fraction = 1<<52 - 1
	b := math.Float64bits(x)
	return Float{math.Float64frombits(b&fraction | 1023<<52), exp + int64(b>>52) - 1023}
}

// Float64 returns the nearest float64, which may be 0 or +Inf.
func (a Float) Float64() float64 {
	if -1022 <= a.exp && a.exp <= 1023 {
		return a.frac * powerOfTwo(a.exp)
	}
	return math.Ldexp(a.frac, int(max(-2000, min(a.exp, 2000))))
}

// powerOfTwo returns 2^exp, which must be normal.
func powerOfTwo(exp int64) float64 { return math.Float64frombits(uint64(exp+1023) << 52) }

// IsZero reports whether a is 0.
func (a Float) IsZero() bool { return a.frac == 0 }

// Mul returns a·b.
func (a Float) Mul(b Float) Float { return newScaled(a.frac*b.frac, a.exp+b.exp) }

// Div returns a/b, for b above 0.
func (a Float) Div(b Float) Float { return newScaled(a.frac/b.frac, a.exp-b.exp) }

// Add returns a+b.
func (a Float) Add(b Float) Float {
	if a.frac == 0 || b.frac != 0 && a.exp < b.exp {
		a, b = b, a
	}
	if b.frac == 0 || a.exp-b.exp > 60 {
		return a
	}
	return newScaled(a.frac+b.frac*powerOfTwo(b.exp-a.exp), a.exp)
}

// Sum adds terms by pairwise summation, so the rounding error is O(log len(terms)).
func Sum(terms []Float) Float { return SumFunc(0, len(terms), func(i int) Float { return terms[i] }) }

// SumFunc is [Sum] for the terms with indices in [lo, hi).
func SumFunc(lo, hi int, getTerm func(int) Float) (total Float) {
	if half := (hi - lo) / 2; half > 4 {
		return SumFunc(lo, lo+half, getTerm).Add(SumFunc(lo+half, hi, getTerm))
	}
	for i := lo; i < hi; i++ {
		total = total.Add(getTerm(i))
	}
	return total
}
