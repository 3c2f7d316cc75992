package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/internal/batch"
	"github.com/surferrank/surfer/rank/internal/reverse"
)

// A Suggestion is a page from which one new link would raise a target's score by Gain.
type Suggestion struct {
	Page graph.Node
	Gain float64
}

// Suggest returns the page that url stands for, and up to count pages from which one
// new followed link would raise its score the most, best first. Candidates are pages
// that do not link to it yet, and were crawled without an error.
//
// With N = (I − αP)⁻¹, the scores are proportional to 1ᵀN, and a new link is a rank-one
// update of P. One reverse solve gives the first-order gain of every candidate. The
// best are then evaluated exactly, by the Sherman-Morrison formula, from their rows of N.
func (a *Audit) Suggest(ctx context.Context, url string, count int) (target graph.Node, suggestions []Suggestion, err error) {
	if count < 1 {
		return 0, nil, fmt.Errorf("count must be >= 1, got %d", count)
	}
	if target, err = a.crawl.resolvePage(url); err != nil {
		return 0, nil, err
	}
	s := suggester{Audit: a, target: target}
	if s.solver, err = batch.New(ctx, a.links.graph, a.options.Damping, a.options.Input.Threads, memory.MeasureBudget(a.options.Input.Memory)); err != nil {
		return 0, nil, err
	}
	estimates, err := s.estimateGains(ctx)
	if err != nil {
		return 0, nil, err
	}
	// The estimates take each N(u,u) at its minimum, and so are nearly upper bounds.
	const margin, minEvaluated = 1.25, 64
	candidates := slices.DeleteFunc(rank.Top(estimates, max(minEvaluated, 2*min(count, len(estimates))), a.Names), func(u graph.Node) bool { return estimates[u] == 0 })
	for group := range slices.Chunk(candidates, batch.LaneCount) {
		if len(a.Pages) > minEvaluated && len(suggestions) >= count && margin*estimates[group[0]] < suggestions[count-1].Gain {
			break
		}
		rows, err := s.solveRows(ctx, group, nil)
		if err != nil {
			return 0, nil, err
		}
		for lane, u := range group {
			if gain := s.computeGain(u, rows[lane]); gain > 0 {
				suggestions = append(suggestions, Suggestion{u, gain})
			}
		}
		slices.SortStableFunc(suggestions, func(x, y Suggestion) int { return cmp.Compare(y.Gain, x.Gain) })
	}
	return target, suggestions[:min(count, len(suggestions))], nil
}

type suggester struct {
	*Audit
	target     graph.Node
	solver     *batch.Solver
	targetRow  rowSummary
	fromTarget []float64 // N(target, ·)
}

// A rowSummary holds what a gain needs of row u of N.
type rowSummary struct{ diagonal, atTarget, pageSum float64 }

// solveRows summarizes the rows of N for up to [batch.LaneCount] pages. If firstRow
// is not nil, it receives the whole first row.
func (s *suggester) solveRows(ctx context.Context, pages []graph.Node, firstRow []float64) (rows [batch.LaneCount]rowSummary, err error) {
	s.solver.Reset()
	var targets batch.Lanes
	for lane, u := range pages {
		s.solver.AddTeleport(lane, u, 1)
		targets[lane] = 1e-9
	}
	solution, err := s.solver.Solve(ctx, targets)
	if err != nil {
		return rows, err
	}
	scale := 1 / (1 - s.options.Damping)
	err = s.solver.Scan(ctx, func(_ int, v graph.Node, _ bool, p *batch.Lanes) {
		if firstRow != nil {
			firstRow[v] = scale * p[0]
		}
		for lane, u := range pages {
			if v == u {
				rows[lane].diagonal = scale * p[lane]
			}
			if v == s.target {
				rows[lane].atTarget = scale * p[lane]
			}
			if int(v) == len(s.Pages) { // the sink
				rows[lane].pageSum = scale * (solution.Mass[lane] - p[lane])
			}
		}
	})
	return rows, err
}

// getUpdate describes how a link from u to the target changes row u of αP: it adds
// share at the target, and removes the fraction dilution of the present row. A link
// that replaces a nofollow link to the target dilutes no other.
func (s *suggester) getUpdate(u graph.Node) (share, dilution float64) {
	c, linkCount := s.crawl, float64(s.links.graph.OutDegree(u))
	if slices.ContainsFunc(c.nofollow[c.urlOfPage[u]], func(v graph.Node) bool { return c.pageOf[v] == s.target }) &&
		!slices.Contains(s.links.edits[u].removed, c.urlOfPage[s.target]) {
		return s.options.Damping / linkCount, 0
	}
	return s.options.Damping / (linkCount + 1), 1 / (linkCount + 1)
}

// estimateGains returns the first-order gain of each page, or 0 if it is no candidate.
func (s *suggester) estimateGains(ctx context.Context) ([]float64, error) {
	g, damping := s.links.graph, s.options.Damping
	s.fromTarget = make([]float64, g.Nodes())
	rows, err := s.solveRows(ctx, []graph.Node{s.target}, s.fromTarget)
	if err != nil {
		return nil, err
	}
	s.targetRow = rows[0]
	// N·b is the change of the target's normalized score for each unit of mass added at a page.
	b := slices.Repeat([]float64{-s.scores[s.target]}, g.Nodes())
	b[s.target]++
	b[len(s.Pages)] = 0
	value, _, err := reverse.Solve(ctx, g, b, damping, 1e-6, s.options.Input.Threads)
	if err != nil {
		return nil, err
	}
	estimates := make([]float64, len(s.Pages))
	for u := range graph.Node(len(s.Pages)) {
		if u != s.target && s.Pages[u].Status < 300 && !s.Pages[u].Issues.Has(NotCrawled) && !slices.Contains(s.links.Row(u).Nodes, s.target) {
			share, dilution := s.getUpdate(u)
			diagonal := max(1, s.fromTarget[u]/max(damping, 0.5))
			gain := s.scores[u] * (share*value[s.target] - dilution*(value[u]-b[u])) / (1 - share*s.fromTarget[u] + dilution*(diagonal-1))
			estimates[u] = max(gain, 1e-300)
		}
	}
	return estimates, nil
}

// computeGain applies the Sherman-Morrison formula, using αPN = N − I.
func (s *suggester) computeGain(u graph.Node, row rowSummary) float64 {
	share, dilution := s.getUpdate(u)
	factor := s.scores[u] / (1 - share*s.fromTarget[u] + dilution*(row.diagonal-1))
	targetChange, totalChange := share*s.targetRow.atTarget-dilution*row.atTarget, share*s.targetRow.pageSum-dilution*(row.pageSum-1)
	return factor * (targetChange - s.scores[s.target]*totalChange) / (1 + factor*totalChange)
}
