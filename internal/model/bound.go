package model

// Roundoff is the unit roundoff: the largest relative error of one float64 operation.
const Roundoff = 0x1p-53

// StepError bounds, in L1, the rounding error of one power step on a probability
// vector. Every term of an entry is non-negative, so relative errors add: 75
// roundings in a row sum (matrix.RowError) and about 10 more, or about 60 in the
// teleport and dangling terms. The remainder is a margin, which also covers
// underflow and the conversion of the damping and weights from decimal.
const StepError = 100 * Roundoff

// Bound returns the largest total-variation distance from x to PageRank when
// ‖T(x) − x‖₁ is at most residual. It holds for any real x, because T contracts
// the L1 norm by α.
func (m Model) Bound(residual float64) float64 {
	return residual / (2 * (1 - m.Damping)) * (1 + 8*Roundoff)
}

// StepBound returns the error bound after a power step y of L1 length stepNorm: if
// y is T(x) to within ρ, then ‖T(y) − y‖₁ ≤ α‖y − x‖₁ + ρ. The error is also at
// most α, as both y and PageRank contain the term (1−α)v.
func (m Model) StepBound(stepNorm float64) float64 {
	const summationError = 1 + 0x1p-32 // stepNorm is an uncompensated sum within each block
	return min(m.Bound(m.Damping*stepNorm*summationError+StepError), m.Damping+StepError)
}
