package centrality

import (
	"math"
	"math/bits"

	"github.com/surferrank/surfer/graph"
)

// A counter is a HyperLogLog sketch of a set of nodes, in one cache line.
type counter [registerCount]uint8

const (
	registerBits  = 6
	registerCount = 1 << registerBits
	// counterError is the relative standard error of a counter: Flajolet et al. give
	// 1.054/√m for m = 64 registers.
	counterError = 1.054 / 8
	maxRank      = 48 // far above the log₂ of any node count
)

// newCounter returns the counter of the one element with this hash.
func newCounter(hash uint64) (c counter) {
	c[hash%registerCount] = uint8(min(bits.LeadingZeros64(hash)+1, maxRank))
	return c
}

// mergePortable sets c to its union with counters[u] for each u in nodes.
func mergePortable(c *counter, counters []counter, nodes []graph.Node) {
	for _, u := range nodes {
		for k, rank := range &counters[u] {
			c[k] = max(c[k], rank)
		}
	}
}

// sumRegistersPortable returns the number of zero registers, and Σ 2^(maxRank − rank)
// over all registers.
func sumRegistersPortable(c *counter) (zeroCount int, sum uint64) {
	for _, rank := range c {
		sum += 1 << (maxRank - rank)
		if rank == 0 {
			zeroCount++
		}
	}
	return zeroCount, sum
}

// estimateSize uses Ertl's improved estimator, which is accurate at every size.
func (c *counter) estimateSize() float64 {
	zeroCount, sum := sumRegisters(c)
	terms := &zeroTerms[zeroCount]
	return terms.numerator / (terms.sigma + float64(sum-uint64(zeroCount)<<maxRank)*(1.0/(1<<maxRank)))
}

// zeroTerms holds the parts of the estimator that depend on the number of zero registers.
var zeroTerms = func() (terms [registerCount]struct{ numerator, sigma float64 }) {
	for zeroCount := range terms {
		fraction := float64(zeroCount) / registerCount
		sigma := fraction
		for power, weight := fraction*fraction, 1.0; power > 0; power, weight = power*power, 2*weight {
			sigma += power * weight
		}
		// The first-order bias goes from 1/2m for a small set to 1.08/m for a large one.
		bias := (1.08 - 0.58*math.Sqrt(fraction)) / registerCount
		terms[zeroCount].numerator, terms[zeroCount].sigma = registerCount*registerCount/(2*math.Ln2)/(1+bias), registerCount*sigma
	}
	return terms
}()
