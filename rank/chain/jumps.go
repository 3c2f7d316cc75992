package chain

import (
	"context"
	"io"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
)

// A jump, by teleport or from a dangling state, can lead to every state, so explicit
// jumps would make the matrix dense. They pass through a hub instead: an auxiliary
// state, numbered from n, with zero holding time. Classes, probabilities and visits
// are unchanged, at the cost of about 2n edges.

// hasDanglingJumps reports whether some transition from a dangling state is a jump.
func (c *Chain) hasDanglingJumps() bool {
	return !c.model.HasDanglingSelfLoops() && c.model.Damping > 0 && c.g.Dangling() > 0
}

func (c *Chain) hasJumps() bool { return c.model.Damping < 1 || c.hasDanglingJumps() }

func (c *Chain) isHub(v graph.Node) bool { return int(v) >= c.n }

// hubExitCost is the part of a jump's time cost that is charged to its hub.
const hubExitCost = 0.5

// newStepCostFunc returns the time cost of a step out of each node of g. A jump
// through a hub that inside marks costs ½ on entry and ½ on exit, so that every
// cost is positive, as the error bound for mean times requires.
func (c *Chain) newStepCostFunc(g *graph.CSR, out *graph.Adjacency, inside []bool) func(graph.Node) float64 {
	return func(v graph.Node) float64 {
		if c.isHub(v) {
			return hubExitCost
		}
		row, cost := out.Row(v), 1.0
		for k := len(row.Nodes) - 1; k >= 0 && c.isHub(row.Nodes[k]); k-- {
			if inside[row.Nodes[k]] {
				cost -= hubExitCost * row.Weight(k) / g.OutWeight(v)
			}
		}
		return cost
	}
}

// getHubGraph returns the transition graph with hubs, or c.g if the chain has no
// jumps. A node of it with no out-edge is absorbing.
func (c *Chain) getHubGraph(ctx context.Context) (*graph.CSR, error) {
	return c.hubGraph.get(ctx, func(ctx context.Context) (*graph.CSR, error) {
		if !c.hasJumps() {
			return c.g, nil
		}
		edges := c.newEdgeBatcher()
		nodes := graph.Node(c.n)
		addHub := func(needed bool, target []float64) graph.Node {
			if !needed {
				return 0
			}
			for v := range graph.Node(c.n) {
				edges.add(nodes, v, model.GetProbability(target, v, c.n))
			}
			nodes++
			return nodes - 1
		}
		alpha := c.model.Damping
		teleportHub, danglingHub := addHub(alpha < 1, c.model.Teleport), addHub(c.hasDanglingJumps(), c.model.DanglingDistribution())
		for v, row := range c.g.InRows() {
			for k, u := range row.Nodes {
				edges.add(u, v, alpha*row.Weight(k)/c.g.OutWeight(u))
			}
			edges.add(v, teleportHub, 1-alpha)
			if c.g.OutWeight(v) == 0 && c.model.HasDanglingSelfLoops() {
				edges.add(v, v, alpha)
			} else if c.g.OutWeight(v) == 0 {
				edges.add(v, danglingHub, alpha)
			}
		}
		return c.buildCopy(ctx, edges, graph.DenseNames(int(nodes)))
	})
}

// An edgeBatcher passes edges to a builder in batches.
type edgeBatcher struct {
	builder  *graph.Builder
	src, dst []graph.Node
	weights  []float64
}

func (c *Chain) newEdgeBatcher() *edgeBatcher {
	return &edgeBatcher{builder: graph.NewBuilder(graph.BuildOptions{Threads: c.opt.Threads, Memory: c.opt.Memory, ReclaimMemory: c.opt.ReclaimMemory})}
}

// build returns the graph, which the caller must close.
func (b *edgeBatcher) build(ctx context.Context, names *graph.Names) (*graph.CSR, error) {
	b.flush()
	return b.builder.Build(ctx, names)
}

// closeCopy closes a graph or chain that this package built. That cannot fail, as no other process has its files.
func closeCopy(c io.Closer) { _ = c.Close() }

// buildCopy returns the graph of edges, which were read from c.g. [Chain.Close] closes it.
func (c *Chain) buildCopy(ctx context.Context, edges *edgeBatcher, names *graph.Names) (*graph.CSR, error) {
	g, err := edges.build(ctx, names)
	if err != nil {
		return nil, err
	}
	c.copies = append(c.copies, g)
	return g, c.g.Err()
}

func (b *edgeBatcher) add(src, dst graph.Node, weight float64) {
	if weight > 0 {
		b.src, b.dst, b.weights = append(b.src, src), append(b.dst, dst), append(b.weights, weight)
	}
	if len(b.src) == 1<<16 {
		b.flush()
	}
}

func (b *edgeBatcher) flush() {
	b.builder.AddBatch(0, b.src, b.dst, b.weights)
	b.src, b.dst, b.weights = b.src[:0], b.dst[:0], b.weights[:0]
}
