package centrality

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/sampling"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A hyperBall keeps, for each node, a counter of the nodes within the current distance
// of it. An iteration merges into each counter those of its in-neighbors that changed
// in the one before, and credits the growth to the reciprocal of the distance.
type hyperBall struct {
	g        *graph.CSR
	in       *graph.Adjacency
	threads  int
	pool     parallel.Pool
	counters []counter
	sizes    []float32 // the estimate of each counter
	scores   []float64
	changed  scc.Set // the non-dangling nodes whose counters the last iteration changed

	// A task defers the writes that other tasks could read until the iteration ends.
	tasks   []task
	scratch [][]graph.Node // by worker
}

type task struct {
	nodes    []graph.Node
	counters []counter
}

// taskSize is a multiple of 64, so that tasks own whole words of a [scc.Set].
const taskSize = 1 << 12

func computeHyperBall(ctx context.Context, g *graph.CSR, opt Options, runCount int) ([]float64, error) {
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, err
	}
	n := g.Nodes()
	if err := memory.MeasureBudget(opt.Memory).Reserve("HyperBall", 80*int64(n)+86*int64(n-g.Dangling())); err != nil {
		return nil, err
	}
	h := &hyperBall{
		g: g, in: in, threads: opt.Threads, counters: makeSets[counter](n), sizes: memory.Make[float32](n), scores: memory.Make[float64](n),
		changed: scc.NewSet(n), tasks: make([]task, (n+taskSize-1)/taskSize), scratch: make([][]graph.Node, parallel.ResolveThreadCount(opt.Threads)),
	}
	defer h.pool.Close()
	for run := range runCount {
		if err := h.run(ctx, sampling.NewStream(opt.Seed, run), 1/float64(runCount)); err != nil {
			return nil, err
		}
		opt.Progress(float64(run+1) / float64(runCount))
	}
	return h.scores, nil
}

// run adds weight times one estimate of each score.
func (h *hyperBall) run(ctx context.Context, random rand.PCG, weight float64) error {
	seed, n := random.Uint64(), len(h.counters)
	err := h.pool.For(ctx, h.threads, len(h.tasks), func(_, k int) error {
		hashes := sampling.NewStream(seed, k)
		for v := k * taskSize; v < min(n, (k+1)*taskSize); v++ {
			h.counters[v] = newCounter(hashes.Uint64())
			h.sizes[v] = float32(h.counters[v].estimateSize())
			h.changed.Add(graph.Node(v))
		}
		return nil
	})
	// The out-edges limit an iteration to the targets of changed nodes. They are worth
	// a transpose only after many iterations with few changes.
	const sparseFraction, sparseIterationsBeforeTranspose = 64, 24
	var candidates, changedNodes []graph.Node // nil candidates are all nodes
	for distance, sparseCount := 1, 0; err == nil; distance++ {
		taskCount := len(h.tasks)
		if candidates != nil {
			taskCount = (len(candidates) + taskSize - 1) / taskSize
		}
		err = h.pool.For(ctx, h.threads, taskCount, func(worker, k int) error {
			h.updateTask(worker, k, candidates, weight/float64(distance))
			return nil
		})
		if candidates == nil {
			clear(h.changed)
		} else {
			for _, v := range changedNodes {
				h.changed[v/64] = 0
			}
		}
		changedNodes = changedNodes[:0]
		for _, t := range h.tasks[:taskCount] {
			changedNodes = append(changedNodes, t.nodes...)
		}
		if err != nil || len(changedNodes) == 0 {
			break
		}
		err = h.commitTasks(ctx, taskCount, changedNodes)
		if len(changedNodes) < n/sparseFraction {
			sparseCount++
		}
		candidates = candidates[:0]
		if err != nil || len(changedNodes) >= n/sparseFraction || sparseCount < sparseIterationsBeforeTranspose {
			candidates = nil
		} else {
			candidates = h.appendTargets(ctx, candidates, changedNodes)
		}
	}
	return err
}

// updateTask merges the counters of the k-th range of candidates.
func (h *hyperBall) updateTask(worker, k int, candidates []graph.Node, weight float64) {
	t, count := &h.tasks[k], len(h.counters)
	t.nodes, t.counters = t.nodes[:0], t.counters[:0]
	if candidates != nil {
		count = len(candidates)
	}
	getNode := func(i int) graph.Node {
		if candidates != nil {
			return candidates[i]
		}
		return graph.Node(i)
	}
	// List the changed sources of every row first, so that merges can prefetch across rows.
	var ends [taskSize + 1]int
	start, end, sources := k*taskSize, min(count, (k+1)*taskSize), h.scratch[worker][:0]
	for i := start; i < end; i++ {
		sources = appendMembers(sources, h.in.Row(getNode(i)).Nodes, h.changed)
		ends[i-start+1] = len(sources)
	}
	sources = slices.Grow(sources, prefetchDistance)
	h.scratch[worker] = sources
	for i := start; i < end; i++ {
		v, row := getNode(i), sources[ends[i-start]:ends[i-start+1]]
		if len(row) == 0 {
			continue
		}
		merged := h.counters[v]
		merge(&merged, h.counters, row)
		if merged == h.counters[v] {
			continue
		}
		size := max(float32(merged.estimateSize()), h.sizes[v])
		h.scores[v], h.sizes[v] = h.scores[v]+weight*float64(size-h.sizes[v]), size
		if h.g.OutDegree(v) == 0 {
			h.counters[v] = merged // no other node reads it
		} else {
			t.nodes, t.counters = append(t.nodes, v), append(t.counters, merged)
		}
	}
}

// appendMembers appends the nodes that are in set, without a branch on each.
func appendMembers(dst, nodes []graph.Node, set scc.Set) []graph.Node {
	count := len(dst)
	dst = slices.Grow(dst, len(nodes))[:count+len(nodes)]
	for _, v := range nodes {
		dst[count] = v
		count += int(set[v/64] >> (v % 64) & 1)
	}
	return dst[:count]
}

func (h *hyperBall) commitTasks(ctx context.Context, taskCount int, changedNodes []graph.Node) error {
	for _, v := range changedNodes {
		h.changed.Add(v)
	}
	return h.pool.For(ctx, h.threads, taskCount, func(_, k int) error {
		for i, v := range h.tasks[k].nodes {
			h.counters[v] = h.tasks[k].counters[i]
		}
		return nil
	})
}

// appendTargets appends the distinct targets of the nodes' edges. It returns nil,
// which selects every node, if the out-edges do not fit in memory.
func (h *hyperBall) appendTargets(ctx context.Context, dst, nodes []graph.Node) []graph.Node {
	out, err := h.g.OutEdges(ctx)
	if err != nil {
		return nil
	}
	for _, v := range nodes {
		dst = append(dst, out.Row(v).Nodes...)
	}
	slices.Sort(dst)
	return slices.Compact(dst)
}
