package live

import (
	"context"
	"iter"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/live/internal/frontier"
	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// A Snapshot is the graph and its scores at one moment. It is immutable, safe for
// concurrent use, and shares unchanged memory with later ones. A nil or zero Snapshot
// has no pages.
type Snapshot struct {
	ranking      *solver.Ranking
	maxUnfetched []float64
}

var emptySnapshot = new(Snapshot)

func (s *Snapshot) getRanking() *solver.Ranking {
	if s == nil || s.ranking == nil {
		return solver.EmptyRanking
	}
	return s.ranking
}

// Page is a page with its score.
type Page struct {
	Name    string
	Score   float64
	Fetched bool // its links are known, though there may be none
}

// ErrorBound returns a proved bound on the total-variation distance,
// ½‖scores − exact‖₁, from the exact PageRank of this snapshot's graph,
// including rounding error. It also bounds the error of each score.
func (s *Snapshot) ErrorBound() float64 { return s.getRanking().ErrorBound }

// Pages returns the number of pages, fetched or not.
func (s *Snapshot) Pages() int { return s.getRanking().View.PageCount }

// Links returns the number of links, including repeated ones.
func (s *Snapshot) Links() int64 { return s.getRanking().View.LinkCount }

// Score returns the score of a page, and whether the page exists. Scores are
// non-negative and sum to 1. A redirect stands for its target.
func (s *Snapshot) Score(page string) (score float64, ok bool) {
	u, ok := s.getRanking().View.Find(page)
	if !ok {
		return 0, false
	}
	return s.ranking.Score(u), true
}

// Page is like [Snapshot.Score], but also reports whether the page was fetched
// and, for a redirect, the name of its target.
func (s *Snapshot) Page(name string) (page Page, ok bool) {
	u, ok := s.getRanking().View.Find(name)
	if !ok {
		return Page{}, false
	}
	return s.getPage(s.ranking.View.Resolve(u)), true
}

func (s *Snapshot) getPage(u store.ID) Page {
	view := s.ranking.View
	return Page{string(view.Name(u)), s.ranking.Score(u), view.State(u) == store.Fetched}
}

// Top returns the k pages of highest score, or all if there are fewer, by descending
// score. The order of ties is determined by the calls made to the graph.
func (s *Snapshot) Top(k int) []Page { return s.collectPages(frontier.ListPages(s.getRanking()), k) }

// Frontier is [Snapshot.Top] for the unfetched pages, whether or not they are claimed or delayed.
func (s *Snapshot) Frontier(k int) []Page {
	if s.Pages() == 0 {
		return []Page{}
	}
	return s.collectPages(frontier.ListUnfetched(s.ranking, s.maxUnfetched), k)
}

func (s *Snapshot) collectPages(ids iter.Seq[store.ID], k int) []Page {
	pages := make([]Page, 0, max(0, min(k, 1024, s.Pages())))
	for u := range ids {
		if len(pages) >= k {
			break
		}
		pages = append(pages, s.getPage(u))
	}
	return pages
}

// Graph returns the pages and links as a graph with the pages' names, for the
// packages rank and chain. Unfetched pages are dangling nodes.
func (s *Snapshot) Graph(ctx context.Context) (*graph.CSR, error) {
	view := s.getRanking().View
	var text []byte
	ends := make([]uint64, 0, view.PageCount)
	for u := range view.Select(store.State.IsPage) {
		text = append(text, view.Name(u)...)
		ends = append(ends, uint64(len(text)))
	}
	return view.BuildGraph(ctx, graph.TextNames(text, ends), 0)
}
