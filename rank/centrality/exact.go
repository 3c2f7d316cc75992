package centrality

import (
	"context"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A sourceSet has one bit for each source of a batch of searches.
type sourceSet [8]uint64

const batchSize = 64 * len(sourceSet{})

// A searcher runs one batch of breadth-first searches at a time.
type searcher struct {
	out            *graph.Adjacency
	seen, arriving []sourceSet // by node: the sources that have reached it, and those at the next level
	frontier       []graph.Node
	frontierSets   []sourceSet // the sources that first reached each frontier node
	touched        scc.Set     // the nodes whose arriving set is not empty
	touchedWords   []uint32    // the nonzero words of touched
	// totals holds each node's sum in fixed point, which makes it independent of how
	// batches are assigned to threads.
	totals []uint64
}

func computeExact(ctx context.Context, g *graph.CSR, opt Options) ([]float64, error) {
	out, err := g.OutEdges(ctx)
	if err != nil {
		return nil, err
	}
	n := g.Nodes()
	var sources []graph.Node
	for v := range graph.Node(n) {
		if g.OutDegree(v) > 0 {
			sources = append(sources, v)
		}
	}
	const searcherBytes = 200 // for each node
	budget, batchCount := memory.MeasureBudget(opt.Memory), (len(sources)+batchSize-1)/batchSize
	if err := budget.Reserve("exact harmonic centrality", (searcherBytes+8)*int64(n)); err != nil {
		return nil, err
	}
	searchers := make([]*searcher, 1)
	for len(searchers) < min(batchCount, parallel.ResolveThreadCount(opt.Threads)) && budget.TryReserve(searcherBytes*int64(n)) {
		searchers = append(searchers, nil)
	}
	unit := uint64(1) << (64 - bits.Len(uint(n+1))) // the fixed-point 1; a total is below n
	var finished atomic.Int64
	err = parallel.For(ctx, len(searchers), batchCount, func(worker, batch int) error {
		if searchers[worker] == nil {
			searchers[worker] = &searcher{out: out, seen: makeSets[sourceSet](n), arriving: makeSets[sourceSet](n), touched: scc.NewSet(n), totals: make([]uint64, n)}
		}
		defer func() { opt.Progress(float64(finished.Add(1)) / float64(batchCount)) }()
		return searchers[worker].search(ctx, sources[batch*batchSize:min(len(sources), (batch+1)*batchSize)], unit)
	})
	scores := make([]float64, n)
	for v := range scores {
		var total uint64
		for _, s := range searchers {
			if s != nil {
				total += s.totals[v]
			}
		}
		scores[v] = math.Ldexp(float64(total), -bits.TrailingZeros64(unit))
	}
	return scores, err
}

// makeSets allocates n zero sets on huge pages.
func makeSets[Set sourceSet | counter](n int) []Set {
	return memory.View[Set](memory.Make[byte](64 * n))
}

// search adds the reciprocal distances from each of the sources to totals.
func (s *searcher) search(ctx context.Context, sources []graph.Node, unit uint64) error {
	clear(s.seen)
	s.frontier, s.frontierSets = append(s.frontier[:0], sources...), s.frontierSets[:0]
	for i, v := range sources {
		s.seen[v][i/64] = 1 << (i % 64)
		s.frontierSets = append(s.frontierSets, s.seen[v])
	}
	for distance := uint64(1); len(s.frontier) > 0 && ctx.Err() == nil; distance++ {
		s.expandFrontier()
		s.collectFrontier((unit + distance/2) / distance)
	}
	return ctx.Err()
}

// expandFrontier sends each frontier node's new sources along its edges.
func (s *searcher) expandFrontier() {
	touched := s.touched
	for i, u := range s.frontier {
		targets := s.out.Row(u).Nodes
		unionInto(s.arriving, targets, &s.frontierSets[i])
		for _, v := range targets {
			if touched[v/64] == 0 {
				s.touchedWords = append(s.touchedWords, v/64)
			}
			touched.Add(v)
		}
	}
}

// unionIntoPortable adds set to sets[v] for each v in nodes.
func unionIntoPortable(sets []sourceSet, nodes []graph.Node, set *sourceSet) {
	for _, v := range nodes {
		for k, word := range set {
			sets[v][k] |= word
		}
	}
}

// collectFrontier credits each node with its newly arrived sources, which form the next frontier.
func (s *searcher) collectFrontier(reciprocal uint64) {
	s.frontier, s.frontierSets = s.frontier[:0], s.frontierSets[:0]
	for _, word := range s.touchedWords {
		for nodes := s.touched[word]; nodes != 0; nodes &= nodes - 1 {
			v := 64*word + uint32(bits.TrailingZeros64(nodes))
			arriving, seen, count := &s.arriving[v], &s.seen[v], 0
			for k := range arriving {
				arriving[k] &^= seen[k]
				seen[k] |= arriving[k]
				count += bits.OnesCount64(arriving[k])
			}
			s.totals[v] += uint64(count) * reciprocal
			if count > 0 && s.out.Offsets[v] < s.out.Offsets[v+1] {
				s.frontier, s.frontierSets = append(s.frontier, v), append(s.frontierSets, *arriving)
			}
			*arriving = sourceSet{}
		}
		s.touched[word] = 0
	}
	s.touchedWords = s.touchedWords[:0]
}
