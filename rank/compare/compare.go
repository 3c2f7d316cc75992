// Package compare measures the agreement between two rankings of the same nodes.
package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
)

// Agreement measures the similarity of two rankings of the same nodes.
type Agreement struct {
	// TotalVariation is ½‖a − b‖₁, with each ranking scaled to sum to 1.
	TotalVariation float64
	// KendallTau is τ-b, which allows for ties: 1 for the same order, −1 for its
	// reverse, and NaN if either ranking ties every node.
	KendallTau float64
	// TopOverlap is the fraction of one ranking's first k nodes that are among the other's.
	TopOverlap float64
}

// Compare measures the agreement of two rankings, given as non-negative scores by
// node, with TopOverlap taken over the first top nodes. Ties are broken by name, or
// by node if names is nil. It takes O(n log n) time.
func Compare(a, b []float64, top int, names *graph.Names) (Agreement, error) {
	if top < 1 {
		return Agreement{}, fmt.Errorf("top must be >= 1, got %d", top)
	}
	if len(a) == 0 || len(a) != len(b) {
		return Agreement{}, fmt.Errorf("rankings of %d and %d nodes: expected equal, nonzero lengths", len(a), len(b))
	}
	if names != nil && names.Len() != len(a) {
		return Agreement{}, fmt.Errorf("%d names for %d scores", names.Len(), len(a))
	}
	p, errA := model.NormalizeDistribution("first score", a, len(a))
	q, errB := model.NormalizeDistribution("second score", b, len(a))
	if err := cmp.Or(errA, errB); err != nil {
		return Agreement{}, err
	}
	// Order comes from the scores as given, since scaling can round two into a tie.
	agreement := Agreement{TotalVariation(p, q), computeKendallTau(a, rank.Top(a, len(a), nil), b), computeOverlap(rank.Top(a, top, names), rank.Top(b, top, names))}
	return agreement, nil
}

// TotalVariation returns the total variation between two distributions.
func TotalVariation(p, q []float64) float64 {
	var total vec.Sum
	for lo := 0; lo < len(p); lo += 256 {
		part := 0.0
		for v := lo; v < min(lo+256, len(p)); v++ {
			part += math.Abs(p[v] - q[v])
		}
		total.Add(part)
	}
	return total.Value() / 2
}

// computeOverlap returns the fraction of a's nodes that are also in b.
func computeOverlap(a, b []graph.Node) float64 {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return float64(len(a)+len(b)-len(slices.Compact(both))) / float64(len(a))
}

// FindPositions returns, for each of nodes, one more than the number of higher scores.
func FindPositions(scores []float64, nodes []graph.Node) []int {
	if len(nodes) == 0 {
		return nil
	}
	positions := make([]int, len(nodes))
	if len(nodes) > len(scores)/16 { // sorting all is then faster than a binary search for each score
		all := ComputePositions(scores)
		for i, v := range nodes {
			positions[i] = int(all[v])
		}
		return positions
	}
	levels := make([]float64, len(nodes))
	for i, v := range nodes {
		levels[i] = scores[v]
	}
	slices.Sort(levels)
	above := make([]int, len(levels)) // above[i] counts the scores higher than levels[i]
	for _, s := range scores {
		if s > levels[0] {
			i, _ := slices.BinarySearch(levels, s)
			above[i-1]++
		}
	}
	for i := len(above) - 2; i >= 0; i-- {
		above[i] += above[i+1]
	}
	for i, v := range nodes {
		level, _ := slices.BinarySearch(levels, scores[v])
		positions[i] = above[level] + 1
	}
	return positions
}

// A Baseline is a ranking that is sorted once, to be compared with many others.
type Baseline struct {
	Scores []float64    // a distribution, by node
	Order  []graph.Node // every node, as [rank.Top] orders them
	Names  *graph.Names // breaks ties; may be nil
}

// Compare measures the agreement of b with another distribution, with TopOverlap
// taken over the first top nodes, where top is in [1, len(scores)].
func (b Baseline) Compare(scores []float64, top int) Agreement {
	return Agreement{TotalVariation(b.Scores, scores), computeKendallTau(b.Scores, b.Order, scores), computeOverlap(b.Order[:top], rank.Top(scores, top, b.Names))}
}

// ComputePositions returns the position of every node, by node: one more than the
// number of higher scores.
func ComputePositions(scores []float64) []uint32 {
	positions, order := make([]uint32, len(scores)), rank.Top(scores, len(scores), nil)
	for i, v := range order {
		positions[v] = uint32(i + 1)
		if i > 0 && scores[v] == scores[order[i-1]] {
			positions[v] = positions[order[i-1]]
		}
	}
	return positions
}
