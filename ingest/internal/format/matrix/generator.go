package matrix

import (
	"fmt"
	"math"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// generatorTolerance is the accepted relative difference between a diagonal entry and the
// sum of the rates. The diagonal is redundant, and is often printed with four digits.
const generatorTolerance = 1e-3

// checkGenerator is [CheckGenerator] for r.entries, which must have their final column indices.
func (r *reader) checkGenerator(transposed bool) error {
	outRates, inRates := make([]float64, r.Size), make([]float64, r.Size)
	for _, e := range r.entries {
		outRates[e.row] += e.weight
		inRates[e.column] += e.weight
	}
	if transposed {
		outRates, inRates = inRates, outRates
	}
	return CheckGenerator(r.exitRates, outRates, func() []float64 { return inRates }, transposed)
}

// CheckGenerator returns an error unless outRates, the sums of the rates out of each state, equal
// exitRates, the negated diagonal. sumInRates gives those into each state, and is called only to explain an error.
func CheckGenerator(exitRates map[int]float64, outRates []float64, sumInRates func() []float64, transposed bool) error {
	index := findNonzeroSum(exitRates, outRates)
	if index < 0 {
		return nil
	}
	dimension := "row"
	if transposed {
		dimension = "column"
	}
	err := fmt.Errorf("a negative diagonal indicates a generator matrix, but %s %d sums to %.6g, not 0", dimension, index+1, outRates[index]-exitRates[index])
	if !transposed && findNonzeroSum(exitRates, sumInRates()) < 0 {
		return diag.Suggest(err, diag.Set("Transpose", "", "since the columns sum to 0"))
	}
	return err
}

// findNonzeroSum returns the first state whose sum differs from its exit rate, or −1.
func findNonzeroSum(exitRates map[int]float64, sums []float64) int {
	for state, sum := range sums {
		if math.Abs(sum-exitRates[state]) > generatorTolerance*sum {
			return state
		}
	}
	return -1
}
