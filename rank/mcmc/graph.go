package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/sampling"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
)

// ErrReducible is wrapped by the error that comes with a valid [GraphChain] in
// which some nodes cannot reach others, so that a walk depends on its start.
var ErrReducible = errors.New("the chain is reducible")

// A GraphChain is the Metropolis-Hastings chain on the nodes of a graph.
type GraphChain struct {
	// Graph has the transition probabilities as its weights, and the proposal
	// graph's names. Every routine of package chain applies to it.
	Graph *graph.CSR
	// OneWay counts the proposal's distinct edges that have no reverse edge.
	OneWay int64
	// ClosedClasses counts the closed classes. The target is always a stationary
	// distribution, and the only one if there is one class.
	ClosedClasses int

	target []float64
}

// OnGraph builds the exact chain that proposes an out-edge of the current node,
// by weight, and has the stationary distribution π given by target: one
// non-negative weight per node, or nil for uniform. With q for the proposal,
//
//	P(i, j) = min(q(i, j), q(j, i)·π(j)/π(i))   for j ≠ i
//
// and P(i, i) is the remainder. An edge with no reverse edge is never accepted, so
// a link graph should be built as undirected. From a node of weight zero, every
// move along an edge with a reverse is accepted.
//
// If there is more than one closed class, it returns the chain and
// [ErrReducible]. Time and memory are O(nodes + edges).
func OnGraph(ctx context.Context, proposal *graph.CSR, target []float64) (GraphChain, error) {
	if err := proposal.Err(); err != nil {
		return GraphChain{}, err
	}
	n := proposal.Nodes()
	if n == 0 {
		return GraphChain{}, errors.New("the proposal graph has no nodes")
	}
	if _, err := model.NormalizeDistribution("target", target, n); err != nil {
		return GraphChain{}, err
	}
	// Weights are used unscaled: only ratios of neighbors matter, and scaling could underflow.
	c := GraphChain{target: slices.Clone(target)}
	if target == nil {
		c.target = slices.Repeat([]float64{1}, n)
	}
	out, err := proposal.OutEdges(ctx)
	if err != nil {
		return GraphChain{}, err
	}
	q, b := normalizeRows(out), graph.NewBuilder(graph.BuildOptions{})
	// Rows are sorted by target and visited in order, so the search for each reverse
	// edge resumes where the previous search in that row ended.
	reverseCursor := slices.Clone(q.Offsets)
	for i := range graph.Node(n) {
		if i%contextPollInterval == 0 && ctx.Err() != nil {
			return GraphChain{}, ctx.Err()
		}
		var rejected vec.Sum // summed directly, since 1 − Σ accepted would cancel
		row := q.Row(i)
		for e, j := range row.Nodes {
			for reverseCursor[j] < q.Offsets[j+1] && q.Nodes[reverseCursor[j]] < i {
				reverseCursor[j]++
			}
			p := row.Weights[e]
			switch {
			case j == i:
				p = 0
			case reverseCursor[j] == q.Offsets[j+1] || q.Nodes[reverseCursor[j]] != i:
				p = 0
				c.OneWay++
			case c.target[i] > 0:
				p = min(p, q.Weights[reverseCursor[j]]*(c.target[j]/c.target[i]))
			}
			rejected.Add(row.Weights[e] - p)
			b.AddWeighted(i, j, p)
		}
		if len(row.Nodes) == 0 {
			rejected.Add(1)
		}
		b.AddWeighted(i, i, min(rejected.Value(), 1))
	}
	if c.Graph, err = b.Build(ctx, proposal.Names()); err != nil {
		return GraphChain{}, err
	}
	components, err := c.Graph.Components(ctx)
	if err != nil {
		return GraphChain{}, err
	}
	for _, closed := range components.Closed {
		if closed {
			c.ClosedClasses++
		}
	}
	if c.ClosedClasses > 1 {
		return c, fmt.Errorf("%w: it has %d closed classes (one-way proposal edges, never accepted: %d)", ErrReducible, c.ClosedClasses, c.OneWay)
	}
	return c, nil
}

// normalizeRows returns out with repeated edges merged and each row scaled to sum to 1.
func normalizeRows(out *graph.Adjacency) *graph.Adjacency {
	q := &graph.Adjacency{Offsets: make([]int64, len(out.Offsets)), Nodes: make([]graph.Node, 0, len(out.Nodes)), Weights: make([]float64, 0, len(out.Nodes))}
	for v := range len(out.Offsets) - 1 {
		row, largest := out.Row(graph.Node(v)), 1.0
		if len(row.Weights) > 0 {
			largest = slices.Max(row.Weights)
		}
		var total vec.Sum
		for e, j := range row.Nodes {
			if e == 0 || j != row.Nodes[e-1] {
				q.Nodes, q.Weights = append(q.Nodes, j), append(q.Weights, 0)
			}
			w := row.Weight(e) / largest
			q.Weights[len(q.Weights)-1] += w
			total.Add(w)
		}
		q.Offsets[v+1] = int64(len(q.Nodes))
		for e := q.Offsets[v]; e < q.Offsets[v+1]; e++ {
			q.Weights[e] /= total.Value()
		}
	}
	return q
}

// Kernel returns the walk on c, which samples nodes from the target. It takes 16
// bytes per edge and constant time per step. Its acceptance rate is the fraction of
// steps that change node. On a large graph, give each thread several chains: it
// interleaves their steps to overlap the cache misses.
func (c GraphChain) Kernel() Kernel[graph.Node] {
	if err := c.Graph.Err(); err != nil {
		return Kernel[graph.Node]{err: err}
	}
	out, err := c.Graph.OutEdges(context.Background())
	if err != nil {
		return Kernel[graph.Node]{err: err}
	}
	rows, target := sampling.NewEdgeSampler(out.Offsets, out.Nodes, out.Weights), c.target
	// No step leads to a node of weight zero, so only a start needs checking.
	logSupport := func(v graph.Node) float64 {
		if int(v) >= len(target) || target[v] == 0 {
			return math.Inf(-1)
		}
		return 0
	}
	return Kernel[graph.Node]{
		step: func(w *chain[graph.Node]) error {
			if w.cachedTarget != &logSupport {
				if err := w.evaluateDensity(&logSupport); err != nil {
					return err
				}
			}
			next, _ := rows.Next(w.state, w.src.Uint64())
			recordMove(w, next)
			return nil
		},
		stepBatch: func(walks []*chain[graph.Node]) {
			var nodes [sampling.BatchSize]graph.Node
			var words [sampling.BatchSize]uint64
			for i, w := range walks {
				nodes[i], words[i] = w.state, w.src.Uint64()
			}
			rows.NextAll(nodes[:len(walks)], &words)
			for i, w := range walks {
				recordMove(w, nodes[i])
			}
		},
	}
}

func recordMove(w *chain[graph.Node], nodes graph.Node) {
	w.proposed++
	w.accepted += (int64(w.state^nodes) + math.MaxUint32) >> 32 // 1 if it moved, with no branch to mispredict
	w.state = nodes
}
