// Package transient solves the linear systems of a set of states that the chain
// leaves with probability 1: exit probabilities, exit times and expected visits.
//
// It works with the jump chain Q, which is the chain without its self-loops, so
// that 1 − P(i,i) is never formed. The set is partitioned into strong components,
// called blocks, which are solved in topological order: by GTH elimination within
// a budget, and otherwise by iteration with an a posteriori error bound.
package transient

import (
	"context"
	"maps"
	"math/bits"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/chain/internal/gth"
	"github.com/surferrank/surfer/rank/chain/internal/krylov"
)

// Options configures a [System].
type Options struct {
	Tol                        float64 // target error of iteration
	NoElimination, NoIteration bool
	OnlyEarlyElimination       bool  // with NoIteration, fail unless elimination is evidently cheap
	Memory                     int64 // the limit of the process in bytes; 0 means none
	Rates                      bool  // the weights are rates, so that times and visits are in continuous time
	Threads                    int
	Observe                    func() // called after each product; may be nil
}

// Work counts the cost of a [System]'s solves.
type Work struct {
	Products int     // matrix-vector products; 0 if every answer was direct
	Edges    float64 // read by those products
}

// A System is a set of states, partitioned into blocks. It caches the factors of its
// blocks between solves, and is not safe for concurrent use.
type System struct {
	Work Work

	g   *graph.CSR
	in  *graph.Adjacency
	out *graph.Adjacency // nil until loadOutEdges
	opt Options

	factorBytes int64 // the memory for the factors or the packed rows of one block

	blockOf     []uint32     // each state's block, or scc.None
	members     []graph.Node // the states, block by block
	starts      []uint32     // of each block in members
	exitWeights []float64    // by state: the weight of its edges to other states
	memberIndex []uint32     // by state: index in members, or scc.None

	cachedBlocks   map[uint32]*block // blocks of at least minCachedStates states
	scratchBlock   block
	solver         krylov.Solver
	pending        monotoneQueue
	x, inputBounds []float64 // by state: the accumulated right-hand side and its error bound
	local          []float64
	packed         packedBlock // for iteration
}

// solverBytesPerState covers the vectors of an iterative solve, its result, and the graph's arrays by node.
const solverBytesPerState = 224

// New prepares the states that inside marks. Each must lead out of the set.
func New(ctx context.Context, g *graph.CSR, inside []bool, opt Options) (*System, error) {
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, err
	}
	of, closed, err := scc.Find(ctx, in.Offsets, in.Nodes, inside, opt.Threads)
	if err != nil {
		return nil, err
	}
	s, err := newSystem(ctx, g, of, len(closed), opt)
	if err != nil {
		return nil, err
	}
	return s, s.loadOutEdges(ctx)
}

// OutEdges returns the out-edges of the graph.
func (s *System) OutEdges() *graph.Adjacency { return s.out }

// loadOutEdges sets s.out. [SolveStationary] defers that, as iteration reads only in-edges.
func (s *System) loadOutEdges(ctx context.Context) (err error) {
	s.out, err = s.g.OutEdges(ctx)
	return err
}

func newSystem(ctx context.Context, g *graph.CSR, of []uint32, blocks int, opt Options) (*System, error) {
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, err
	}
	budget := memory.NewBudget(opt.Memory, parallel.ResolveThreadCount(opt.Threads))
	if err := budget.Reserve("solving the chain", solverBytesPerState*int64(len(of))); err != nil {
		return nil, err
	}
	s := &System{
		factorBytes: budget.Available() / 2, // the graph may keep its edges in the other half
		g:           g, in: in, opt: opt, blockOf: of,
		starts: make([]uint32, blocks+2), exitWeights: memory.Make[float64](len(of)), memberIndex: memory.Make[uint32](len(of)),
		cachedBlocks: map[uint32]*block{}, pending: newMonotoneQueue(blocks), solver: krylov.Solver{Threads: opt.Threads, Observe: opt.Observe},
	}
	for _, b := range of {
		if b != scc.None {
			s.starts[int(b)+2]++
		}
	}
	large := 0
	for b := range blocks {
		if s.starts[b+2] > maxDenseStates || opt.NoElimination && s.starts[b+2] > 1 {
			large++
		}
		s.starts[b+2] += s.starts[b+1]
	}
	s.opt.Tol /= float64(max(large, 1)) // errors add along a path of blocks
	s.members = memory.Make[graph.Node](int(s.starts[blocks+1]))
	for v, b := range of {
		s.memberIndex[v] = scc.None
		if b != scc.None {
			s.memberIndex[v] = s.starts[b+1]
			s.members[s.starts[b+1]] = graph.Node(v)
			s.starts[b+1]++
		}
	}
	s.starts = s.starts[:blocks+1]
	return s, s.computeExitWeights(ctx)
}

// computeExitWeights subtracts self-loops from the out-weight only where that cannot
// cancel, and sums the other out-edges elsewhere. Most chains need no out-edges for it.
func (s *System) computeExitWeights(ctx context.Context) error {
	sumRow := func(edges *graph.Adjacency, v graph.Node, selfLoops bool) float64 {
		var sum vec.Sum
		row := edges.Row(v)
		for i, u := range row.Nodes {
			if (u == v) == selfLoops {
				sum.Add(row.Weight(i))
			}
		}
		return sum.Value()
	}
	return parallel.For(ctx, s.opt.Threads, (len(s.members)+chunkRows-1)/chunkRows, func(_, chunk int) error {
		for _, v := range s.members[chunk*chunkRows : min((chunk+1)*chunkRows, len(s.members))] {
			loops, total := 0.0, s.g.OutWeight(v)
			if slices.Contains(s.in.Nodes[s.in.Offsets[v]:s.in.Offsets[v+1]], v) {
				loops = sumRow(s.in, v, true)
			}
			s.exitWeights[v] = total - loops
			if loops > total/2 && s.g.Weighted() {
				out, err := s.g.OutEdges(ctx)
				if err != nil {
					return err
				}
				s.exitWeights[v] = sumRow(out, v, false)
			}
		}
		return nil
	})
}

// getHoldingTime returns the mean number of consecutive steps spent at v, or with
// rates the mean time.
func (s *System) getHoldingTime(v graph.Node) float64 {
	if s.opt.Rates {
		return 1 / s.exitWeights[v] / s.g.WeightUnit(v)
	}
	return max(1, s.g.OutWeight(v)/s.exitWeights[v])
}

// getJumpProbability returns an entry of Q. An underflow is rounded up, so that the edge remains.
func getJumpProbability(weight, exit float64) float64 {
	if q := weight / exit; q > 0 {
		return q
	}
	return 0x1p-1074
}

// A side selects one of the two equations.
type side int

const (
	right side = iota // x = b + Qx: an expectation from every start
	left              // y = b + yQ: the departures from every state, for one start
)

// getEdges returns the rows that a side sums over.
func (s *System) getEdges(equationSide side) *graph.Adjacency {
	if equationSide == left {
		return s.in
	}
	return s.out
}

// extractRows sets r to the entries of Q within b, or for the left side to their transpose.
func (s *System) extractRows(r *gth.Rows, b *block, equationSide side) {
	edges, entryCount := s.getEdges(equationSide), 0
	for _, v := range b.states {
		entryCount += int(edges.Offsets[v+1] - edges.Offsets[v])
	}
	size := uint32(len(b.states))
	offsets, cols, values := resize(r.Offsets, int(size)+1), resize(r.Cols, entryCount), resize(r.Values, entryCount)
	offsets[0], entryCount = 0, 0
	for i, v := range b.states {
		row := edges.Row(v)
		for k, u := range row.Nodes {
			source, target := v, u
			if equationSide == left {
				source, target = u, v
			}
			if col := s.memberIndex[u] - b.start; col < size && u != v && target != b.cut {
				cols[entryCount], values[entryCount] = col, getJumpProbability(row.Weight(k), s.exitWeights[source])
				entryCount++
			}
		}
		offsets[i+1] = int64(entryCount)
	}
	*r = gth.Rows{Offsets: offsets, Cols: cols[:entryCount], Values: values[:entryCount]}
}

// getLeaks returns, for each state of b, the probability that a jump leaves b.
func (s *System) getLeaks(b *block) []float64 {
	if len(b.matrix.Leak) > 0 {
		return b.matrix.Leak
	}
	leak := resize(b.matrix.Leak, len(b.states))
	b.matrix.Leak = leak
	if b.cut != scc.None { // nothing else leaves a closed class
		clear(leak)
		for _, l := range s.listCutLeaks(b) {
			leak[l.State] = l.Probability
		}
		return leak
	}
	for i, v := range b.states {
		row := s.out.Row(v)
		var sum vec.Sum
		for k, u := range row.Nodes {
			if s.blockOf[u] != s.blockOf[v] {
				sum.Add(getJumpProbability(row.Weight(k), s.exitWeights[v]))
			}
		}
		leak[i] = sum.Value()
	}
	return leak
}

// listCutLeaks returns, in state order, the probabilities of the jumps from the closed class b into its cut.
func (s *System) listCutLeaks(b *block) (leaks []krylov.Leak) {
	row, sums := s.in.Row(b.cut), map[graph.Node]vec.Sum{}
	for k, u := range row.Nodes {
		if sum := sums[u]; s.blockOf[u] == s.blockOf[b.cut] && u != b.cut {
			sum.Add(row.Weight(k))
			sums[u] = sum
		}
	}
	for _, u := range slices.Sorted(maps.Keys(sums)) {
		leaks = append(leaks, krylov.Leak{State: s.memberIndex[u] - b.start, Probability: getJumpProbability(sums[u].Value(), s.exitWeights[u])})
	}
	return leaks
}

// makeVectors allocates vectors of length n concurrently, as page faults dominate the cost.
func (s *System) makeVectors(n int, vectors ...*[]float64) {
	threads := s.opt.Threads
	if n <= chunkRows {
		threads = 1
	}
	parallel.Each(threads, len(vectors), func(_, i int) { *vectors[i] = memory.Make[float64](n) })
}

// resize is [memory.Resize] on huge pages, with no extra capacity.
func resize[T memory.Number](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return memory.Make[T](n)
}

// A monotoneQueue is a priority queue of integers in a two-level bitmap. A key added
// after a pop must exceed the popped key, until pop has reported an empty queue.
type monotoneQueue struct {
	low, high []uint64 // a bit for each number, and for each word of low in use
	highIndex int      // in high
}

func newMonotoneQueue(n int) monotoneQueue {
	return monotoneQueue{low: make([]uint64, n/64+1), high: make([]uint64, n/4096+1)}
}

func (q *monotoneQueue) add(k uint32) {
	q.low[k/64] |= 1 << (k % 64)
	q.high[k/4096] |= 1 << (k / 64 % 64)
}

func (q *monotoneQueue) pop() (uint32, bool) {
	for ; q.highIndex < len(q.high); q.highIndex++ {
		if h := &q.high[q.highIndex]; *h != 0 {
			word := q.highIndex*64 + bits.TrailingZeros64(*h)
			k := word*64 + bits.TrailingZeros64(q.low[word])
			q.low[word] &= q.low[word] - 1
			if q.low[word] == 0 {
				*h &= *h - 1
			}
			return uint32(k), true
		}
	}
	q.highIndex = 0
	return 0, false
}
