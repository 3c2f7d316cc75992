package scc

import (
	"context"
	"math/bits"
	"slices"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

// labelPivotAncestors labels the pivot's component and every component that can reach it.
func (s *search) labelPivotAncestors(ctx context.Context, excluded Set, threads int) error {
	pivot, ok := s.findMaxInDegree(func(v uint32) bool { return !excluded.Has(v) })
	if !ok {
		return nil
	}
	seen, descendants, err := s.markPivotRelatives(ctx, pivot, excluded, threads)
	if err == nil && 4*descendants.count() < seen.count()-excluded.count() {
		// The node of maximum in-degree is in a small sink component: choose another.
		pivot, _ = s.findMaxInDegree(func(v uint32) bool { return seen.Has(v) && !descendants.Has(v) && !excluded.Has(v) })
		seen, descendants, err = s.markPivotRelatives(ctx, pivot, excluded, threads)
	}
	if err != nil {
		return err
	}
	for word, set := range descendants {
		for ; set != 0; set &= set - 1 {
			s.mark[word*64+bits.TrailingZeros64(set)] = giant
		}
	}
	for v := range uint32(len(s.mark)) {
		if s.mark[v] != 0 || !seen.Has(v) {
			continue
		}
		if s.hasEdgeFromGiant(v) {
			s.mark[v] = giant
		} else if err := s.visit(ctx, v); err != nil {
			return err
		}
	}
	clear(s.closed) // all of these lead to the pivot
	id := ^uint32(len(s.closed))
	s.closed = append(s.closed, true)
	for v, m := range s.mark {
		if m == giant {
			s.mark[v] = id
		}
	}
	s.top = giant
	return nil
}

// findMaxInDegree returns the eligible node with the most in-edges.
func (s *search) findMaxInDegree(eligible func(uint32) bool) (node uint32, ok bool) {
	maxDegree := int64(-1)
	for v := range uint32(len(s.mark)) {
		if edges := s.offsets[v+1] - s.offsets[v]; edges > maxDegree && eligible(v) {
			node, maxDegree = v, edges
		}
	}
	return node, maxDegree >= 0
}

// markPivotRelatives returns the excluded nodes together with the ancestors of pivot, and
// those of the ancestors that a few sweeps show to be its descendants too.
func (s *search) markPivotRelatives(ctx context.Context, pivot uint32, excluded Set, threads int) (ancestors, descendants Set, err error) {
	ancestors = slices.Clone(excluded)
	if err := ancestors.MarkReachableConcurrently(ctx, threads, s.offsets, s.sources, pivot); err != nil {
		return nil, nil, err
	}
	descendants = NewSet(len(s.mark), []uint32{pivot})
	// A part sees the results of earlier stages only, so they do not depend on threads.
	const stageParts, maxCycles = maxWorkers, 4
	const stageWords = stageParts * partWords
	stageCount := (len(descendants) + stageWords - 1) / stageWords
	copies := make([]Set, min(parallel.ResolveThreadCount(threads), stageParts, len(descendants)/partWords+1)) // of descendants, by worker
	for worker := range copies {
		copies[worker] = slices.Clone(descendants)
	}
	var pool parallel.Pool
	defer pool.Close()
	for i := range maxCycles * stageCount {
		start := (int(pivot/64)/stageWords + i) % stageCount * stageWords
		end := min(start+stageWords, len(descendants))
		err := pool.For(ctx, len(copies), (end-start+partWords-1)/partWords, func(worker, part int) error {
			lo, hi := start+part*partWords, min(start+(part+1)*partWords, end)
			s.sweepPart(copies[worker], lo, hi, excluded)
			for word := lo; word < hi; word++ {
				descendants[word], copies[worker][word] = copies[worker][word], descendants[word]
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
		for _, workerCopy := range copies {
			copy(workerCopy[start:end], descendants[start:])
		}
	}
	for word := range descendants {
		descendants[word] &= ancestors[word]
	}
	return ancestors, descendants, nil
}

// sweepPart adds to the words [lo, hi) of descendants the nodes that have an edge from a
// descendant. It repeats while the rows are in cache and many are added.
func (s *search) sweepPart(descendants Set, lo, hi int, excluded Set) {
	for sweep := 0; sweep < 4; sweep++ {
		addedCount, remainingCount := 0, 0
		for word := lo; word < hi; word++ {
			// The rows of consecutive open nodes are scanned as one range, without a branch for each.
			for open := ^(descendants[word] | excluded[word]); open != 0; {
				first := bits.TrailingZeros64(open)
				length := bits.TrailingZeros64(^(open >> first))
				open &= open + open&-open
				v, end := min(word*64+first, len(s.mark)), min(word*64+first+length, len(s.mark))
				remainingCount += end - v
				for ; v < end; v++ {
					edge := s.offsets[v] + int64(descendants.findMember(s.sources[s.offsets[v]:s.offsets[end]]))
					if edge == s.offsets[end] {
						break
					}
					for s.offsets[v+1] <= edge {
						v++
					}
					descendants.Add(uint32(v))
					addedCount++
				}
			}
		}
		if 64*addedCount <= remainingCount {
			return
		}
	}
}

func (s *search) hasEdgeFromGiant(v uint32) bool {
	for _, u := range s.sources[s.offsets[v]:s.offsets[v+1]] {
		if s.mark[u] == giant {
			return true
		}
	}
	return false
}
