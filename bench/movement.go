package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/report"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/compare"
)

// Baseline is the customary damping, with which [Study.Movement] compares the others.
const Baseline = 0.85

// maxLeaders is the number of nodes that a [Movement] tracks: one for each chart color.
const maxLeaders = len(report.Palette)

// Movement is how the scores change with the damping.
type Movement struct {
	Columns []Column     // one for each of the study's dampings, in its order
	Order   []graph.Node // every node, highest score at [Baseline] first
	Top     int          // the k of each column's TopOverlap
	Leaders []Leader

	// A trap is a strong component, other than the whole graph, that no link
	// leaves. The dangling policy's transitions count as links.
	Traps, TrappedNodes int
}

// A Column is the ranking at one damping.
type Column struct {
	// Cost excludes the work of other columns that gave this one its warm start.
	// Its Seconds is the column's share
	// of the whole solve, by passes.
	Cost
	compare.Agreement           // with the ranking at [Baseline]
	TrapMass          float64   // total score of the nodes in traps
	Scores            []float64 // by node
}

// A Leader is a node near the top at [Baseline], or at the lowest or highest damping.
type Leader struct {
	Node      graph.Node
	Positions []int // in each column, from 1; tied nodes share the smallest
}

// Movement ranks the graph at every damping with [rank.Many], and compares each
// ranking with that at [Baseline], with TopOverlap taken over the first top nodes. A column
// that misses the tolerance is marked, and is not an error.
func (s Study) Movement(ctx context.Context, top int) (*Movement, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if top < 1 {
		return nil, fmt.Errorf("top must be >= 1, got %d", top)
	}
	dampings := s.Dampings
	if !slices.Contains(dampings, Baseline) {
		dampings = append(slices.Clip(dampings), Baseline)
	}
	opts := make([]rank.Options, len(dampings))
	startedCount := 0
	for i, damping := range dampings {
		opts[i] = s.newOptions(damping, rank.Auto)
		opts[i].Observe = func(step rank.Step) {
			if step.Iteration == 1 {
				s.reportProgress(startedCount, len(dampings))
				startedCount++
			}
		}
	}
	start := time.Now()
	results, err := rank.Many(ctx, s.Graph, opts)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return nil, err
	}
	elapsed, passes := time.Since(start), 0.0
	for _, r := range results {
		passes += r.Passes
	}

	names, base := s.Graph.Names(), results[slices.Index(dampings, Baseline)].Scores
	m := &Movement{Columns: make([]Column, len(s.Dampings)), Order: rank.Top(base, len(base), names), Top: min(top, len(base))}
	trapped, err := m.findTraps(ctx, s.Graph, model.Model{Teleport: s.Options.Teleport, Dangling: s.Options.Dangling, DanglingTo: s.Options.DanglingTo})
	if err != nil {
		return nil, err
	}
	lowest, highest := results[slices.Index(dampings, slices.Min(s.Dampings))], results[slices.Index(dampings, slices.Max(s.Dampings))]
	leaders := m.chooseLeaders(rank.Top(lowest.Scores, 2, names), rank.Top(highest.Scores, 3, names))
	return m, parallel.For(ctx, s.Options.Threads, len(m.Columns), func(_, i int) error {
		scores := results[i].Scores
		var mass vec.Sum
		for _, v := range trapped {
			mass.Add(scores[v])
		}
		m.Columns[i] = Column{
			Cost:      newCost(dampings[i], results[i], time.Duration(float64(elapsed)*results[i].Passes/max(passes, 1))),
			Agreement: compare.Baseline{Scores: base, Order: m.Order, Names: names}.Compare(scores, m.Top),
			TrapMass:  mass.Value(),
			Scores:    scores,
		}
		for l, position := range compare.FindPositions(scores, leaders) {
			m.Leaders[l].Positions[i] = position
		}
		return nil
	})
}

// findTraps counts the traps and returns their nodes.
func (m *Movement) findTraps(ctx context.Context, g *graph.CSR, params model.Model) (trapped []graph.Node, err error) {
	components, err := g.Components(ctx)
	if err != nil || len(components.Sizes) == 1 {
		return nil, err
	}
	counted := make([]bool, len(components.Sizes))
	for v, c := range components.Of {
		if components.Closed[c] && (params.HasDanglingSelfLoops() || g.OutWeight(graph.Node(v)) > 0) {
			trapped = append(trapped, graph.Node(v))
			if !counted[c] {
				counted[c] = true
				m.Traps++
			}
		}
	}
	danglingTrap, err := findDanglingTrap(ctx, g, params, trapped)
	if len(danglingTrap) > 0 {
		trapped = append(trapped, danglingTrap...)
		m.Traps++
	}
	m.TrappedNodes = len(trapped)
	return trapped, err
}

// findDanglingTrap returns the trap that a non-uniform dangling distribution closes,
// if any. The nodes reachable from its support form one strong component exactly
// when each can reach a dangling node, that is, when none is in another trap.
func findDanglingTrap(ctx context.Context, g *graph.CSR, params model.Model, trapped []graph.Node) (nodes []graph.Node, err error) {
	for v, probability := range params.DanglingDistribution() {
		if probability > 0 {
			nodes = append(nodes, graph.Node(v))
		}
	}
	if nodes == nil {
		return nil, nil
	}
	out, err := g.OutEdges(ctx)
	if err != nil {
		return nil, err
	}
	reachable := scc.NewSet(g.Nodes())
	if err := reachable.MarkReachable(ctx, out.Offsets, out.Nodes, nodes...); err != nil || slices.ContainsFunc(trapped, reachable.Has) {
		return nil, err
	}
	nodes = nodes[:0]
	for v := range graph.Node(g.Nodes()) {
		if reachable.Has(v) {
			nodes = append(nodes, v)
		}
	}
	if len(nodes) == g.Nodes() {
		return nil, nil
	}
	return nodes, nil
}

// chooseLeaders takes the required nodes, adds more from the top at [Baseline], and
// lists them all in that order.
func (m *Movement) chooseLeaders(lists ...[]graph.Node) (leaders []graph.Node) {
	required := slices.Concat(lists...)
	slices.Sort(required)
	required = slices.Compact(required)
	freeSlots := maxLeaders - len(required)
	for _, v := range m.Order {
		if !slices.Contains(required, v) {
			if freeSlots == 0 {
				continue
			}
			freeSlots--
		}
		leaders = append(leaders, v)
		m.Leaders = append(m.Leaders, Leader{v, make([]int, len(m.Columns))})
		if len(leaders) == maxLeaders {
			break
		}
	}
	return leaders
}
