package ppr

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/rank"
)

// Trust holds the link-spam measures of Gyöngyi et al., by node.
type Trust struct {
	// Result is TrustRank: PageRank that teleports to the trusted nodes by their weights.
	rank.Result
	// SpamMass is the relative mass: the fraction of a node's PageRank that originates
	// at untrusted nodes, in [0, 1]. It is NaN where the PageRank is 0.
	SpamMass []float64
}

// ComputeTrust takes the scores that [rank.PageRank] returned for opt, and a
// non-negative weight for each node, positive if the node is trusted.
//
// PageRank is linear in the mass that arrives at each node by teleport or from a
// dangling node, and SpamMass is 1 minus the part that arrives at trusted nodes.
// Under the default options that is their 1 − p'/p, where p and p' solve the linear
// PageRank system with a teleport of 1/n to every node and to the trusted ones.
func ComputeTrust(ctx context.Context, g *graph.CSR, opt rank.Options, scores, trusted []float64) (trust Trust, err error) {
	if err := g.Err(); err != nil {
		return trust, err
	}
	if len(scores) != g.Nodes() || len(trusted) != g.Nodes() {
		return trust, fmt.Errorf("got %d scores and %d trust weights for %d nodes", len(scores), len(trusted), g.Nodes())
	}
	params, core, err := computeJumps(g, opt, scores)
	if err != nil {
		return trust, err
	}
	opt.Teleport, opt.Start, opt.Checkpoint, opt.Observe = trusted, nil, "", nil
	trust.Result, err = rank.PageRank(ctx, g, opt)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return trust, err
	}
	for v, weight := range trusted {
		if weight == 0 {
			core[v] = 0
		}
	}
	// Under self-loops no mass is redistributed, so the result is proportional to the
	// part that originates in the core, except for a known factor at dangling nodes.
	coreScores, coreMass := core, vec.SumSlice(core)/(1-opt.Damping)
	if coreMass > 0 {
		opt.Teleport, opt.Dangling, opt.DanglingTo = core, rank.DanglingSelf, nil
		result, coreErr := rank.PageRank(ctx, g, opt)
		if coreErr != nil && !errors.Is(coreErr, rank.ErrNotConverged) {
			return trust, coreErr
		}
		coreScores, err = result.Scores, cmp.Or(err, coreErr)
	}
	trust.SpamMass = coreScores
	for v, score := range coreScores {
		if !params.HasDanglingSelfLoops() && g.OutDegree(graph.Node(v)) == 0 {
			score *= 1 - opt.Damping
		}
		trust.SpamMass[v] = max(0, 1-coreMass*score/scores[v])
	}
	return trust, err
}
