package scc

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A Set is a bitset of nodes.
type Set []uint64

// NewSet returns a set with capacity n that contains the nodes of lists.
func NewSet(n int, lists ...[]uint32) Set {
	s := make(Set, (n+63)/64)
	for _, list := range lists {
		for _, v := range list {
			s.Add(v)
		}
	}
	return s
}

// Has reports whether v is in s.
func (s Set) Has(v uint32) bool { return s[v/64]&(1<<(v%64)) != 0 }

// Add puts v in s.
func (s Set) Add(v uint32) { s[v/64] |= 1 << (v % 64) }

// findMember returns the index of the first of nodes that is in s, or len(nodes).
func (s Set) findMember(nodes []uint32) int {
	for i, v := range nodes {
		if s.Has(v) {
			return i
		}
	}
	return len(nodes)
}

func (s Set) count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// MarkReachable adds the seeds, and the nodes reachable from them without passing
// through any other node already in s. A small frontier is expanded breadth first,
// and a large one in node order, which reads memory sequentially.
func (s Set) MarkReachable(ctx context.Context, offsets []int64, nodes []uint32, seeds ...uint32) error {
	return s.MarkReachableConcurrently(ctx, 1, offsets, nodes, seeds...)
}

// MarkReachableConcurrently is [Set.MarkReachable] on several threads; 0 means every core.
func (s Set) MarkReachableConcurrently(ctx context.Context, threads int, offsets []int64, nodes []uint32, seeds ...uint32) error {
	for _, v := range seeds {
		s.Add(v)
	}
	w := reachabilitySearch{seen: s, offsets: offsets, nodes: nodes}
	var frontier []uint32
	for next, done := slices.Clone(seeds), cancelCheckInterval; len(next) > 0; done += len(frontier) {
		if done >= cancelCheckInterval {
			done = 0
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		frontier, next = next, frontier[:0]
		if len(s) > partWords && 8*len(frontier) > len(s) { // large enough to amortize a scan of the bitset
			var err error
			if next, err = w.sweepOnce(ctx, threads, frontier, next); err != nil {
				return err
			}
			continue
		}
		for _, v := range frontier {
			for _, u := range nodes[offsets[v]:offsets[v+1]] {
				if !s.Has(u) {
					s.Add(u)
					next = append(next, u)
				}
			}
		}
	}
	return nil
}

// partWords is the size of the unit of parallel work, in words of a [Set]. The rows of its
// nodes usually fit in cache.
const partWords = 128

// A reachabilitySearch holds the state of the sweeps over large frontiers.
type reachabilitySearch struct {
	seen, expanded Set // expanded: the seen nodes whose rows need no reading
	offsets        []int64
	nodes          []uint32
	// By worker. Each writes its own copy of seen, as writes to a shared one would move its
	// cache lines between cores.
	copies []Set
	queues [][]uint32
}

// maxWorkers limits the memory, and the time to merge, of the workers' copies of a [Set].
const maxWorkers = 16

// sweepOnce expands the frontier part by part, together with the nodes that it discovers in
// the current or a later part. It appends the other discovered nodes to next.
func (w *reachabilitySearch) sweepOnce(ctx context.Context, threads int, frontier, next []uint32) ([]uint32, error) {
	if w.copies == nil {
		workerCount := min(parallel.ResolveThreadCount(threads), maxWorkers)
		w.copies, w.queues = make([]Set, workerCount), make([][]uint32, workerCount)
	}
	for worker, workerCopy := range w.copies {
		w.copies[worker] = append(workerCopy[:0], w.seen...)
	}
	w.expanded = append(w.expanded[:0], w.seen...)
	for _, v := range frontier {
		w.expanded[v/64] &^= 1 << (v % 64)
	}
	err := parallel.For(ctx, len(w.copies), (len(w.seen)+partWords-1)/partWords, func(worker, part int) error {
		queue, first := w.queues[worker], part*partWords
		for word := first; word < min(first+partWords, len(w.seen)); word++ {
			seen := w.mergeWord(word)
			queue, w.expanded[word] = appendWord(queue[:0], word, seen&^w.expanded[word]), seen
			queue = w.expand(queue, w.copies[worker], uint32(first*64), uint32(word+1-first)*64)
		}
		w.queues[worker] = queue
		return nil
	})
	for word := range w.seen {
		w.seen[word] = w.mergeWord(word)
		next = appendWord(next, word, w.seen[word]&^w.expanded[word])
	}
	return next, err
}

func (w *reachabilitySearch) mergeWord(word int) (seen uint64) {
	for _, workerCopy := range w.copies {
		seen |= atomic.LoadUint64(&workerCopy[word])
	}
	return seen
}

// expand adds to seen the rows of the nodes in queue, to which it appends those of the count
// nodes from first that it discovers.
func (w *reachabilitySearch) expand(queue []uint32, seen Set, first, count uint32) []uint32 {
	for head := 0; head < len(queue); head++ {
		v := queue[head]
		for _, u := range w.nodes[w.offsets[v]:w.offsets[v+1]] {
			if seen.Has(u) {
				continue
			}
			atomic.OrUint64(&seen[u/64], 1<<(u%64))
			if u-first < count && !w.expanded.Has(u) {
				w.expanded.Add(u)
				queue = append(queue, u)
			}
		}
	}
	return queue
}

// appendWord appends the nodes in one word of a [Set].
func appendWord(nodes []uint32, word int, set uint64) []uint32 {
	for ; set != 0; set &= set - 1 {
		nodes = append(nodes, uint32(word*64+bits.TrailingZeros64(set)))
	}
	return nodes
}
