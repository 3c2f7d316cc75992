package ppr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
)

// A Contribution is the part of a node's PageRank that is due to another node.
type Contribution struct {
	Node  graph.Node
	Score float64
}

// An Explanation decomposes the PageRank of one node. Its parts sum to Score, to
// within twice the tolerance of the ranking. If that is not reached, the explanation
// comes with an error that wraps [rank.ErrNotConverged].
type Explanation struct {
	Score         float64
	Contributions []Contribution // in descending order, and then by name
	Teleport      float64        // the mass that arrives by teleport or from dangling nodes, not along an edge
}

// ExplainByLink returns the mass that each in-link brings to v: α times its source's
// score times the link's share of the source's out-weight. Repeated links are merged.
func ExplainByLink(ctx context.Context, g *graph.CSR, opt rank.Options, v graph.Node) (Explanation, error) {
	x, err := newExplainer(ctx, g, opt, v)
	if err != nil {
		return Explanation{}, err
	}
	inflow, edges := map[graph.Node]float64{}, x.in.Row(v)
	for i, u := range edges.Nodes {
		inflow[u] += opt.Damping * x.scores[u] * (edges.Weight(i) / g.OutWeight(u))
	}
	if x.params.HasDanglingSelfLoops() && g.OutDegree(v) == 0 {
		inflow[v] = opt.Damping * x.scores[v]
	}
	explanation := Explanation{Score: x.scores[v], Teleport: x.jumps[v]}
	for u, score := range inflow {
		explanation.Contributions = append(explanation.Contributions, Contribution{u, score})
	}
	sortContributions(explanation.Contributions, g.Names())
	return explanation, x.notConverged
}

// ExplainByOrigin returns, for each node u, the mass that teleports to u, or arrives
// there from a dangling node, and then reaches v along edges. It runs a reverse push
// from v, and omits contributions that are together below the tolerance.
func ExplainByOrigin(ctx context.Context, g *graph.CSR, opt rank.Options, v graph.Node) (Explanation, error) {
	x, err := newExplainer(ctx, g, opt, v)
	if err != nil {
		return Explanation{}, err
	}
	// visits[u] + Σ residual[w]·N(u,w) = N(u,v), the expected visits to v of a walk from u.
	// The jumps cause one visit in total, so the omitted mass is at most the largest residual.
	visits, residual, queued := make([]float64, g.Nodes()), make([]float64, g.Nodes()), make([]bool, g.Nodes())
	residual[v] = 1
	if x.params.HasDanglingSelfLoops() && g.OutDegree(v) == 0 {
		residual[v] = 1 / (1 - opt.Damping)
	}
	for queue := []graph.Node{v}; len(queue) > 0; {
		if err := ctx.Err(); err != nil {
			return Explanation{}, err
		}
		var next []graph.Node
		slices.Sort(queue) // reads the rows sequentially
		for _, w := range queue {
			mass, edges := residual[w], x.in.Row(w)
			visits[w], residual[w], queued[w] = visits[w]+mass, 0, false
			for i, u := range edges.Nodes {
				residual[u] += opt.Damping * mass * (edges.Weight(i) / g.OutWeight(u))
				if residual[u] > max(opt.Tol, x.errorBound)/2 && !queued[u] {
					next, queued[u] = append(next, u), true
				}
			}
		}
		queue = next
	}
	explanation := Explanation{Score: x.scores[v]}
	for u := range visits {
		if score := (visits[u] + residual[u]) * x.jumps[u]; score > 0 {
			explanation.Contributions = append(explanation.Contributions, Contribution{graph.Node(u), score})
		}
	}
	sortContributions(explanation.Contributions, g.Names())
	return explanation, x.notConverged
}

// An explainer holds a ranking, its [computeJumps] and the in-edges.
type explainer struct {
	params        model.Model
	scores, jumps []float64
	in            *graph.Adjacency
	errorBound    float64
	notConverged  error // wraps [rank.ErrNotConverged], or is nil
}

func newExplainer(ctx context.Context, g *graph.CSR, opt rank.Options, v graph.Node) (x explainer, err error) {
	result, err := rank.PageRank(ctx, g, opt)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return x, err
	}
	x.errorBound, x.notConverged = result.ErrorBound, err
	if int64(v) >= int64(g.Nodes()) {
		return x, fmt.Errorf("node %d is out of range: the graph has %d nodes", v, g.Nodes())
	}
	x.scores = result.Scores
	if x.params, x.jumps, err = computeJumps(g, opt, x.scores); err != nil {
		return x, err
	}
	x.in, err = g.InEdges(ctx)
	return x, err
}

// computeJumps returns the model of opt and, for its PageRank scores, the mass that
// arrives at each node without following an edge.
func computeJumps(g *graph.CSR, opt rank.Options, scores []float64) (params model.Model, jumps []float64, err error) {
	params, err = model.Model{Damping: opt.Damping, Teleport: opt.Teleport, Dangling: opt.Dangling, DanglingTo: opt.DanglingTo}.Normalize(g.Nodes())
	if err != nil {
		return params, nil, err
	}
	var danglingMass vec.Sum
	for v, score := range scores {
		if g.OutDegree(graph.Node(v)) == 0 {
			danglingMass.Add(score)
		}
	}
	jumps = make([]float64, g.Nodes())
	params.FillJumpTerms(jumps, 0, g.Nodes(), 1, danglingMass.Value())
	return params, jumps, nil
}

func sortContributions(contributions []Contribution, names *graph.Names) {
	slices.SortFunc(contributions, func(a, b Contribution) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return names.Compare(a.Node, b.Node)
	})
}
