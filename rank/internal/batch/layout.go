// Package batch solves PageRank for several teleport vectors in one pass over the
// edges. Each vector is a SIMD lane, so one cache line serves them all.
package batch

import (
	"context"
	"errors"
	"math"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

const (
	// LaneCount is the number of teleport vectors in a batch.
	LaneCount = 8
	// MinLanes is the fewest vectors for which a batch is faster than separate solves.
	MinLanes = 4

	maxBlockRows     = 2048
	maxBlockEdges    = 1 << 16
	waveCount        = 8
	prefetchDistance = 32 // in edges
)

// IsFaster reports whether a batch beats separate solves on g. It reads a cache line
// for each edge and several for each node, so it needs long rows, and values that
// mostly stay in cache. On small graphs, a separate solve on each thread is faster.
func IsFaster(g *graph.CSR) bool {
	const minEdges, minDegree, maxSources = 1 << 19, 32, 1 << 19
	sourceCount := int64(g.Nodes() - g.Dangling())
	return g.Edges() >= minEdges && g.Edges() >= minDegree*sourceCount && sourceCount <= maxSources
}

// Lanes holds one value for each vector of a batch.
type Lanes [LaneCount]float64

// The stages partition the nodes, and are solved in turn: no edge leads to an earlier
// one. Closed traps converge slowly but are small, so they get a stage of their own.
const (
	upstream   = iota // the nodes that can reach the pivot, whose smaller degree is the largest
	downstream        // the other non-dangling nodes
	dangling
	stageCount
)

// A stage is a range of rows, in node order.
type stage struct {
	start, end int
	edgeCount  int64
	waves      [waveCount][]*block
}

// A row is one node's equation.
type row struct {
	inverseWeight float64 // 1 ÷ out-weight; 1 for a dangling node
	staleWeight   float64 // α × the weight of the out-edges that a sweep reads before it updates this row
	edgeCount     uint32
	teleport      uint32 // index in Solver.teleports; 0 is a zero vector
}

// A block is a range of rows that one thread updates in order. The blocks of a wave
// run in parallel. Each writes to its own scratch rows, which are copied to their
// final position after the wave, so no block reads a value that another is writing.
type block struct {
	start, end int // rows
	firstEdge  int64
	output     int // the index in Solver.values to which row start is written
	sums       blockSums
}

// blockSums holds what a sweep adds up over a block.
type blockSums struct{ residual, mass Lanes }

// A Solver holds the in-edges of a graph in sweep order, and the state of one batch:
// 4 bytes an edge, 8 more with weights, and 168 bytes a node. It is not safe for
// concurrent use.
type Solver struct {
	damping float64
	threads int

	nodes   []graph.Node // by row
	rowOf   []uint32     // by node
	rows    []row
	sources []uint32  // indices in values
	weights []float64 // nil if unweighted
	blocks  []*block
	stages  [stageCount]stage

	values    []Lanes // y ÷ out-weight by row, and then the scratch rows
	teleports []Lanes
	seedRows  []uint32 // the row of each teleports entry after the first
	previous  []Lanes  // values before the last sweep, for extrapolation
}

// New copies the edges of g, if they fit in budget.
func New(ctx context.Context, g *graph.CSR, damping float64, threads int, budget *memory.Budget) (*Solver, error) {
	n, edgeBytes := g.Nodes(), int64(8) // with the unpacked edges that are copied
	if g.Weighted() {
		edgeBytes += 16
	}
	if n > math.MaxUint32/2 {
		return nil, errors.New("a batch holds at most 2³¹ nodes")
	}
	if err := budget.Reserve("a batch of personalised rankings", edgeBytes*g.Edges()+192*int64(n)); err != nil {
		return nil, err
	}
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, err
	}
	s := &Solver{
		damping: damping, threads: threads, teleports: make([]Lanes, 1),
		nodes: memory.Make[graph.Node](n), rowOf: memory.Make[uint32](n), sources: memory.Make[uint32](len(in.Nodes) + prefetchDistance + 1),
		rows: memory.View[row](memory.Bytes(memory.Make[uint64](3 * n))),
	}
	if g.Weighted() {
		s.weights = memory.Make[float64](len(in.Nodes))
	}
	if err := s.orderRows(ctx, g, in); err != nil {
		return nil, err
	}
	s.values = makeLanes(n + s.partitionRows())
	s.previous = makeLanes(s.stages[dangling].start)
	return s, parallel.For(ctx, threads, 1+len(s.blocks), func(_, task int) error {
		if task == 0 {
			s.computeStaleWeights(in)
		} else {
			s.copyEdges(in, s.blocks[task-1])
		}
		return nil
	})
}

func makeLanes(n int) []Lanes {
	return memory.View[Lanes](memory.Bytes(memory.Make[float64](LaneCount * n)))
}

// orderRows assigns each node a stage and a row.
func (s *Solver) orderRows(ctx context.Context, g *graph.CSR, in *graph.Adjacency) error {
	var pivot []graph.Node
	maxDegree := -1
	for v := range graph.Node(g.Nodes()) {
		if degree := min(len(in.Row(v).Nodes), g.OutDegree(v)); degree > maxDegree && g.OutDegree(v) > 0 {
			pivot, maxDegree = append(pivot[:0], v), degree
		}
	}
	ancestors := scc.NewSet(g.Nodes())
	if err := ancestors.MarkReachable(ctx, in.Offsets, in.Nodes, pivot...); err != nil {
		return err
	}
	next := 0
	for k := range s.stages {
		s.stages[k].start = next
		for v := range graph.Node(g.Nodes()) {
			isDangling := g.OutDegree(v) == 0
			if ancestors.Has(v) != (k == upstream) || isDangling != (k == dangling) {
				continue
			}
			s.nodes[next], s.rowOf[v], s.rows[next] = v, uint32(next), row{inverseWeight: 1, edgeCount: uint32(len(in.Row(v).Nodes))}
			if !isDangling {
				s.rows[next].inverseWeight = 1 / g.OutWeight(v)
			}
			next++
		}
		s.stages[k].end = next
	}
	return nil
}

// partitionRows creates the blocks and waves, and returns the number of scratch rows.
func (s *Solver) partitionRows() (scratchRows int) {
	var firstEdge int64
	for k := range s.stages {
		stage := &s.stages[k]
		var waveRows [waveCount]int
		for start, i := stage.start, 0; start < stage.end; i++ {
			b, wave := &block{start: start, end: start, firstEdge: firstEdge, output: start}, 0
			for ; b.end < min(stage.end, start+maxBlockRows) && firstEdge-b.firstEdge < maxBlockEdges; b.end++ {
				firstEdge += int64(s.rows[b.end].edgeCount)
			}
			stage.edgeCount += firstEdge - b.firstEdge
			if k != dangling { // no row reads a dangling one
				wave = i % waveCount
				b.output = len(s.rows) + waveRows[wave]
				waveRows[wave] += b.end - start
				scratchRows = max(scratchRows, waveRows[wave])
			}
			s.blocks, stage.waves[wave], start = append(s.blocks, b), append(stage.waves[wave], b), b.end
		}
	}
	return scratchRows
}

// copyEdges stores the sources of b's rows. A source earlier in the same block is
// read from its scratch row, where it is already updated.
func (s *Solver) copyEdges(in *graph.Adjacency, b *block) {
	edge := b.firstEdge
	for i := b.start; i < b.end; i++ {
		edges := in.Row(s.nodes[i])
		if s.weights != nil {
			copy(s.weights[edge:], edges.Weights)
		}
		for k, u := range edges.Nodes {
			source := s.rowOf[u]
			if source-uint32(b.start) < uint32(i-b.start) {
				source += uint32(b.output - b.start)
			}
			s.sources[edge+int64(k)] = source
		}
		edge += int64(len(edges.Nodes))
	}
}

// computeStaleWeights sets each row's staleWeight.
func (s *Solver) computeStaleWeights(in *graph.Adjacency) {
	type source struct {
		stale float64
		step  int // its stage and wave, in sweep order
	}
	sources := make([]source, len(s.rows)) // by node
	blockSteps := map[*block]int{}
	for k, stage := range s.stages[:dangling] {
		for wave, blocks := range stage.waves {
			for _, b := range blocks {
				blockSteps[b] = k*waveCount + wave
				for _, v := range s.nodes[b.start:b.end] {
					sources[v].step = k*waveCount + wave
				}
			}
		}
	}
	for _, b := range s.blocks[:len(blockSteps)] {
		first, step := s.nodes[b.start], blockSteps[b]
		for _, v := range s.nodes[b.start:b.end] {
			edges := in.Row(v)
			for k, u := range edges.Nodes {
				source, isStale := &sources[u], 0.0
				if source.step > step || source.step == step && u-first >= v-first {
					isStale = 1
				}
				source.stale += isStale * edges.Weight(k)
			}
		}
	}
	for i, v := range s.nodes[:s.stages[dangling].start] {
		s.rows[i].staleWeight = s.damping * sources[v].stale * (1 + 0x1p-20)
	}
}
