package compare

import (
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
)

// computeKendallTau returns τ-b between two non-negative score vectors, by Knight's
// method: with the nodes in descending order of base, and its ties in the order of
// scores, the discordant pairs are the inversions that a merge sort removes.
func computeKendallTau(base []float64, order []graph.Node, scores []float64) float64 {
	keys := make([]uint64, len(order))
	for i, v := range order {
		keys[i] = ^math.Float64bits(math.Abs(scores[v])) // ascends as the score descends; −0 is 0
	}
	var tiedInBase, tiedBoth uint64
	for first, i := 0, 1; i <= len(keys); i++ {
		if i == len(keys) || base[order[i]] != base[order[first]] {
			if i-first > 1 {
				slices.Sort(keys[first:i])
				tiedInBase, tiedBoth = tiedInBase+countPairs(i-first), tiedBoth+countTiedPairs(keys[first:i])
			}
			first = i
		}
	}
	discordant := sortAndCountInversions(keys, slices.Clone(keys))
	all, tiedInScores := countPairs(len(keys)), countTiedPairs(keys)
	concordant := all - tiedInBase - (tiedInScores - tiedBoth) - discordant
	return float64(int64(concordant-discordant)) / math.Sqrt(float64(all-tiedInBase)*float64(all-tiedInScores))
}

func countPairs(n int) uint64 { return uint64(n) * uint64(n-1) / 2 }

// countTiedPairs counts the pairs of equal keys in a sorted list.
func countTiedPairs(keys []uint64) (tied uint64) {
	first := 0
	for i, key := range keys {
		if key != keys[first] {
			first = i
		}
		tied += uint64(i - first)
	}
	return tied
}

// sortAndCountInversions sorts keys and returns how many pairs were out of order. scratch
// must start as a copy of keys.
func sortAndCountInversions(keys, scratch []uint64) (inversions uint64) {
	if len(keys) <= 12 {
		for i, key := range keys {
			for ; i > 0 && keys[i-1] > key; i-- {
				keys[i] = keys[i-1]
				inversions++
			}
			keys[i] = key
		}
		return inversions
	}
	mid := len(keys) / 2
	left, right := scratch[:mid], scratch[mid:]
	inversions = sortAndCountInversions(left, keys[:mid]) + sortAndCountInversions(right, keys[mid:])
	i, j := 0, 0
	for i < len(left) && j < len(right) {
		// Arithmetic instead of a branch that would be mispredicted half the time.
		takeRight := 0
		if right[j] < left[i] {
			takeRight = 1
		}
		keys[i+j] = min(left[i], right[j])
		inversions += uint64(takeRight * (len(left) - i))
		i, j = i+1-takeRight, j+takeRight
	}
	copy(keys[i+j:], left[i:])
	copy(keys[i+j:], right[j:])
	return inversions
}
