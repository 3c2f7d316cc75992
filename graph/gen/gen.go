// Package gen makes seeded synthetic graphs of any size, for tests and benchmarks.
//
// A graph is not stored: each block of rows is computed from the seed on demand, so
// billions of edges stream in little memory and on any number of threads. Edges are
// sorted and distinct.
package gen

import (
	"context"
	"fmt"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/sampling"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Options sets the size of a graph. Equal options give the same graph.
type Options struct {
	Nodes  int     // from 1 to graph.MaxNodes
	Degree float64 // approximate edges per node, up to 1000; 0 means the model's default
	Seed   uint64
}

const maxDegree = 1000

func (o Options) check() error {
	if o.Nodes < 1 || uint64(o.Nodes) > graph.MaxNodes {
		return fmt.Errorf("%d nodes: expected 1 to %d", o.Nodes, uint64(graph.MaxNodes))
	}
	if !(o.Degree >= 0 && o.Degree <= maxDegree) {
		return fmt.Errorf("degree %v: expected above 0, up to %d", o.Degree, maxDegree)
	}
	return nil
}

// blockRows is the number of nodes whose edges come from one random stream.
const blockRows = 4096

// A Graph generates its edges on demand. It is safe for concurrent use.
type Graph struct {
	opt   Options
	hosts []graph.Node
	// rows yields the targets of nodes lo up to hi, in any order and with repeats.
	rows func(src *rand.PCG, lo, hi int, yield func(graph.Node, []graph.Node) bool)
}

// Nodes returns the number of nodes, some of which may have no edge.
func (g *Graph) Nodes() int { return g.opt.Nodes }

// Hosts returns the first node of each host of a [Web] graph, and then the number
// of nodes. It is nil for other models, and must not be changed.
func (g *Graph) Hosts() []graph.Node { return g.hosts }

// Blocks returns the number of blocks, which are runs of a few thousand nodes.
func (g *Graph) Blocks() int { return (g.opt.Nodes + blockRows - 1) / blockRows }

// Block yields each node of block i with its targets, both ascending. The targets are
// valid until the next node is yielded.
func (g *Graph) Block(i int) iter.Seq2[graph.Node, []graph.Node] {
	return func(yield func(graph.Node, []graph.Node) bool) {
		src := sampling.NewStream(g.opt.Seed, i)
		var scratch []graph.Node
		g.rows(&src, i*blockRows, min(g.opt.Nodes, (i+1)*blockRows), func(u graph.Node, targets []graph.Node) bool {
			if len(targets) < minRadixSortLength {
				return yield(u, sortDistinct(targets))
			}
			scratch = memory.Resize(scratch, len(targets))
			radixSort(targets, scratch)
			return yield(u, slices.Compact(targets))
		})
	}
}

const minRadixSortLength = 48

// radixSort is an LSD radix sort, with a scratch array of equal length.
func radixSort(nodes, scratch []graph.Node) {
	for shift := 0; shift < 32; shift += 8 {
		var offsets [256]uint32
		for _, v := range nodes {
			offsets[uint8(v>>shift)]++
		}
		total := uint32(0)
		for digit, count := range offsets {
			offsets[digit], total = total, total+count
		}
		for _, v := range nodes {
			offset := &offsets[uint8(v>>shift)]
			scratch[*offset] = v
			*offset++
		}
		nodes, scratch = scratch, nodes
	}
}

// sortDistinct sorts nodes and removes duplicates. On short random rows a comparison
// sort is dominated by branch mispredictions, so this is Batcher's merge-exchange
// sorting network.
func sortDistinct(nodes []graph.Node) []graph.Node {
	n := len(nodes)
	if n < 2 {
		return nodes
	}
	top := 1 << (bits.Len(uint(n-1)) - 1)
	for p := top; p > 0; p >>= 1 {
		for q, bit, gap := top, 0, p; q >= p; q, bit, gap = q>>1, p, q-p {
			for i := bit; i+gap < n; i = ((i|p)+1)&^p | bit { // each i with i&p == bit
				a, b := nodes[i], nodes[i+gap]
				nodes[i], nodes[i+gap] = min(a, b), max(a, b)
			}
		}
	}
	kept, last := 1, nodes[0]
	for _, v := range nodes[1:] {
		nodes[kept] = v
		if v != last {
			kept++
		}
		last = v
	}
	return nodes[:kept]
}

// Edges yields the source and target of every edge.
func (g *Graph) Edges() iter.Seq2[graph.Node, graph.Node] {
	return func(yield func(graph.Node, graph.Node) bool) {
		for i := range g.Blocks() {
			for u, targets := range g.Block(i) {
				for _, v := range targets {
					if !yield(u, v) {
						return
					}
				}
			}
		}
	}
}

// Build returns the graph in memory, its nodes named from 0.
func (g *Graph) Build(ctx context.Context) (*graph.CSR, error) {
	b := graph.NewBuilder(graph.BuildOptions{})
	buffers := make([][2][]graph.Node, parallel.ResolveThreadCount(0))
	err := parallel.For(ctx, len(buffers), g.Blocks(), func(worker, i int) error {
		src, dst := buffers[worker][0][:0], buffers[worker][1][:0]
		for u, targets := range g.Block(i) {
			for _, v := range targets {
				src, dst = append(src, u), append(dst, v)
			}
		}
		b.AddBatch(uint64(i), src, dst, nil)
		buffers[worker] = [2][]graph.Node{src, dst}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b.Build(ctx, graph.DenseNames(g.Nodes()))
}

// newSetupStream returns a random stream that is independent of every block's.
func newSetupStream(seed uint64, purpose int) *rand.PCG {
	src := sampling.NewStream(seed, -1-purpose)
	return &src
}

// toRange turns 64 random bits into a number in [0, n).
func toRange(random uint64, n int) int {
	high, _ := bits.Mul64(random, uint64(n))
	return int(high)
}

// toOpenUnit turns 64 random bits into a number in (0, 1].
func toOpenUnit(random uint64) float64 { return 1 - sampling.ToUnitInterval(random) }
