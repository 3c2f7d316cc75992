package vec

// Sum is a compensated sum, whose error is about one rounding for any number of terms.
type Sum struct{ high, low float64 }

// Add adds x.
func (s *Sum) Add(x float64) {
	t := s.high + x
	part := t - s.high
	s.low += (s.high - (t - part)) + (x - part)
	s.high = t
}

// Value returns the total.
func (s Sum) Value() float64 { return s.high + s.low }

// SumSlice returns the sum of x. If no entry is negative, its relative error is
// under 20 roundings at any length.
func SumSlice(x []float64) float64 {
	var total Sum
	for simdLength(len(x)) > 0 {
		part := min(simdLength(len(x)), 128)
		total.Add(sumSIMD(x[:part]))
		x = x[part:]
	}
	for ; len(x) >= 8; x = x[8:] {
		total.Add(((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7])))
	}
	for _, v := range x {
		total.Add(v)
	}
	return total.Value()
}
