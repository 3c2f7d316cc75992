package solver

import (
	"context"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/model"
)

// prepareVectors validates and normalizes the model and the start vector.
func (s *run) prepareVectors(ctx context.Context, g *graph.CSR) (params model.Model, start []float64, err error) {
	if params, err = s.config.Normalize(s.shard.Rows); err != nil {
		return params, nil, err
	}
	if start, err = model.NormalizeDistribution("start", s.config.Start, s.shard.Rows); err != nil || s.plan.ignoreStart {
		return params, nil, err
	}
	if s.config.prunesStart() {
		start, err = pruneUnreachable(ctx, g, params, start)
	}
	return params, start, err
}

// prunesStart reports whether the start needs [pruneUnreachable].
func (c Config) prunesStart() bool {
	return c.Start != nil && c.Iterations == 0 && slices.Contains(c.Teleport, 0)
}

// pruneUnreachable removes from a warm start the mass on nodes that the teleport
// vector cannot reach: iteration would shrink it, but never to exactly 0. It returns
// nil if no mass remains.
func pruneUnreachable(ctx context.Context, g *graph.CSR, params model.Model, start []float64) ([]float64, error) {
	out, err := g.OutEdges(ctx)
	if err != nil {
		return nil, err
	}
	reached := scc.NewSet(g.Nodes())
	markFrom := func(distribution []float64) error {
		var seeds []graph.Node
		for v := range graph.Node(g.Nodes()) {
			if model.GetProbability(distribution, v, g.Nodes()) > 0 && !reached.Has(v) {
				seeds = append(seeds, v)
			}
		}
		return reached.MarkReachable(ctx, out.Offsets, out.Nodes, seeds...)
	}
	err = markFrom(params.Teleport)
	for v := graph.Node(0); int(v) < g.Nodes() && err == nil && !params.HasDanglingSelfLoops(); v++ {
		if reached.Has(v) && len(out.Row(v).Nodes) == 0 {
			err = markFrom(params.DanglingDistribution())
			break
		}
	}
	for v := range start {
		if !reached.Has(graph.Node(v)) {
			start[v] = 0
		}
	}
	start, _ = model.NormalizeDistribution("start", start, len(start)) // nil if all zero
	return start, err
}
