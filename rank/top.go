package rank

import (
	"math"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
)

// Top returns the k nodes of highest score, or all if there are no more,
// highest first. Ties go by name, or by node if names is nil. It takes linear
// time, apart from sorting tied names.
//
// If names are in a mapped file that cannot be read, ties go by node, and
// [graph.CSR.Err] and [graph.CSR.Close] report the modified file.
func Top(scores []float64, k int, names *graph.Names) (top []graph.Node) {
	k = min(k, len(scores))
	if k <= 0 {
		return nil
	}
	selectBy := func(names *graph.Names) error {
		return mmap.RecoverFaults(func() (err error) {
			top, err = selectTop(scores, k, names)
			return err
		})
	}
	if names == nil || selectBy(names) != nil {
		_ = selectBy(graph.DenseNames(len(scores))) // reads no file
	}
	return top
}

// maxParallelSelection is the largest k for which each chunk of the scores has its own candidates.
const maxParallelSelection = minChunkLength / 64

func selectTop(scores []float64, k int, names *graph.Names) ([]graph.Node, error) {
	chunkCount := countChunks(len(scores))
	var candidates keyedNodes
	var err error
	switch {
	case getCandidateCapacity(k) >= len(scores):
		candidates = newKeyedNodes(len(scores))
		err = forEachChunk(len(scores), chunkCount, func(_, from, to int) error {
			for v := from; v < to; v++ {
				candidates.keys[v], candidates.nodes[v] = toSortKey(scores[v]), graph.Node(v)
			}
			return nil
		})
	case k > maxParallelSelection || chunkCount == 1:
		candidates, err = selectRange(scores, 0, k, names)
		memory.Release(candidates.keys[:cap(candidates.keys)])
		return candidates.nodes[:k:k], err
	default:
		candidates = newKeyedNodes(chunkCount * k)
		err = forEachChunk(len(scores), chunkCount, func(chunk, from, to int) error {
			best, err := selectRange(scores[:to], from, k, names)
			candidates.slice(chunk*k, (chunk+1)*k).copyFrom(best)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	scratch := newKeyedNodes(len(candidates.keys))
	defer memory.Release(candidates.keys)
	defer memory.Release(scratch.keys)
	return candidates.nodes[:k:k], candidates.sort(scratch, names)
}

func getCandidateCapacity(k int) int { return 2*k + 256 }

// selectRange returns the best k nodes from first on, sorted. There must be at least k.
func selectRange(scores []float64, first, k int, names *graph.Names) (keyedNodes, error) {
	best, scratch := newKeyedNodes(getCandidateCapacity(k)), newKeyedNodes(getCandidateCapacity(k))
	defer memory.Release(scratch.keys)
	count, thresholdKey, thresholdNode, tiesByNode := 0, uint64(math.MaxUint64), graph.Node(0), names.Bytes() == 0
	thresholdScore := math.NaN()
	for v := first; v < len(scores); v++ {
		if v += countRejected(scores[v:], thresholdScore, tiesByNode); v == len(scores) {
			break
		}
		key := toSortKey(scores[v])
		if key > thresholdKey || key == thresholdKey && names.Compare(graph.Node(v), thresholdNode) > 0 {
			continue
		}
		if count == len(best.keys) {
			if err := best.sort(scratch, names); err != nil {
				return best.slice(0, k), err
			}
			count, thresholdKey, thresholdNode = k, best.keys[k-1], best.nodes[k-1]
			thresholdScore = scores[thresholdNode]
		}
		best.keys[count], best.nodes[count] = key, graph.Node(v)
		count++
	}
	return best.slice(0, k), best.slice(0, count).sort(scratch.slice(0, count), names)
}

// countRejected returns the number of leading scores that are below threshold, or equal to
// it if rejectsTies is set.
func countRejected(scores []float64, threshold float64, rejectsTies bool) int {
	for i, score := range scores {
		if !(score < threshold || rejectsTies && score == threshold) {
			return i
		}
	}
	return len(scores)
}

// toSortKey maps higher scores to lower keys.
func toSortKey(score float64) uint64 {
	key := math.Float64bits(score + 0) // adding 0 turns −0 into 0
	if key>>63 == 0 {
		return key ^ math.MaxInt64
	}
	return min(key, math.MaxUint64-1)
}

// Certain returns how many leading positions of top, a result of [Top], the error
// bound proves to be those of the exact ranking. To test k positions, pass the first
// k+1 nodes.
func (r Result) Certain(top []graph.Node) int {
	for i := 1; i < len(top); i++ {
		if r.Scores[top[i-1]]-r.Scores[top[i]] <= 2*r.ErrorBound {
			return i - 1
		}
	}
	if len(top) == len(r.Scores) {
		return len(top)
	}
	return max(0, len(top)-1)
}
