package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
)

// An Axis maps values to linear coordinates, and chooses the values to label.
type Axis struct {
	Label     string
	Transform func(value float64) float64
	Ticks     func(low, high float64) []float64 // the values to label between two coordinates
	From, To  float64                           // values that must be in view, if they differ
	Inverted  bool
}

// NewLinearAxis returns an axis that includes the range [from, to].
func NewLinearAxis(label string, from, to float64) Axis {
	return Axis{Label: label, From: from, To: to, Transform: func(x float64) float64 { return x }, Ticks: func(low, high float64) (values []float64) {
		// The step is 1, 2 or 5 times a power of ten, as an exact fraction.
		numerator, denominator := 1.0, 100.0
		for i := 0; (high-low)*denominator/numerator > 6; i++ {
			numerator *= []float64{2, 2.5, 2}[i%3]
		}
		for i := math.Ceil(low * denominator / numerator); i*numerator/denominator <= high; i++ {
			values = append(values, i*numerator/denominator+0) // adding 0 turns −0 into 0
		}
		return values
	}}
}

// NewLogAxis returns a logarithmic axis that draws smaller values, such as 0, at floor.
func NewLogAxis(label string, floor float64) Axis {
	return Axis{Label: label, Transform: func(x float64) float64 { return math.Log10(max(x, floor)) }, Ticks: func(low, high float64) (values []float64) {
		digits := []float64{1}
		if high-low < 2.5 {
			digits = []float64{1, 2, 5}
		}
		stride := int(math.Ceil((high - low) / 7))
		for exponent := int(math.Floor(low)); float64(exponent) <= high; exponent++ {
			for _, digit := range digits {
				if value := digit * math.Pow10(exponent); exponent%stride == 0 && value >= floor {
					values = append(values, value)
				}
			}
		}
		return values
	}}
}

// applyTo sets the range and style of a plot axis that already spans the data.
func (a Axis) applyTo(axis *plot.Axis) {
	if a.From != a.To {
		axis.Min, axis.Max = min(axis.Min, a.Transform(a.From)), max(axis.Max, a.Transform(a.To))
	}
	if !(axis.Min <= axis.Max) {
		axis.Min, axis.Max = 0, 1
	}
	margin := max(0.03*(axis.Max-axis.Min), 0.01)
	if axis.Max-axis.Min < 1e-9 {
		margin = 0.35
	}
	axis.Min, axis.Max = axis.Min-margin, axis.Max+margin
	var ticks plot.ConstantTicks
	for _, value := range a.Ticks(axis.Min, axis.Max) {
		if coordinate := a.Transform(value); coordinate >= axis.Min && coordinate <= axis.Max {
			ticks = append(ticks, plot.Tick{Value: coordinate, Label: FormatCompact(value)})
		}
	}
	axis.Tick.Marker, axis.Tick.Length, axis.Tick.Color = ticks, 3, Gray
	axis.Tick.Label.Font, axis.Tick.Label.Color = sansFont(9), textColor
	axis.Label.Text, axis.Label.Padding = a.Label, 3
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = sansFont(9.5), textColor
	axis.Color, axis.Padding = Gray, 0
	if a.Inverted {
		axis.Scale = plot.InvertedScale{Normalizer: axis.Scale}
	}
}

// FormatCompact formats x in few characters.
func FormatCompact(x float64) string {
	if x != 0 && (math.Abs(x) < 1e-3 || math.Abs(x) >= 1e6) {
		return formatScientific(x, 3)
	}
	return strconv.FormatFloat(x, 'g', 12, 64)
}

// formatScientific formats x to at most the given significant digits, as in 2.5e−9.
func formatScientific(x float64, digits int) string {
	mantissaText, exponentText, finite := strings.Cut(strconv.FormatFloat(x, 'e', digits-1, 64), "e")
	if !finite {
		return "–"
	}
	mantissa, _ := strconv.ParseFloat(mantissaText, 64)
	exponent, _ := strconv.Atoi(exponentText)
	return fmt.Sprint(mantissa, "e", strings.Replace(strconv.Itoa(exponent), "-", "−", 1))
}
