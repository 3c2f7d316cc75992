// Package live maintains the PageRank of a changing graph, with a proved error
// bound, and uses it to order the frontier of a crawler.
//
// Any number of goroutines edit a [Graph]. [Graph.Refresh] updates the scores and
// returns an immutable [Snapshot], and [Graph.Claim] gives workers the best pages
// to fetch next, within per-host limits.
//
// Pages are named by strings, compared byte for byte. A page exists if it was
// fetched, added or made a seed, or while a link or redirect leads to it. Scores
// are those that [rank.PageRank] gives the same pages and links: repeated links and
// self-links count, and an unfetched page or one with no links is a dangling node.
package live

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/surferrank/surfer/rank/live/internal/frontier"
	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// Graph is a changing set of pages and links, created by [New] or [Load]. It is
// safe for concurrent use. An edit that returns an error changes nothing.
type Graph struct {
	opt       Options
	initOnce  sync.Once
	startTime time.Time

	mutex     sync.Mutex // guards store and scheduler; not held while solving or compacting
	store     store.Store
	scheduler *frontier.Scheduler

	refreshSlot chan struct{} // a semaphore that guards solver and indexer
	solver      *solver.Solver
	indexer     *frontier.Indexer

	recentNames atomic.Pointer[store.NameTable] // a copy of the store's, for lookups without the lock
	latest      atomic.Pointer[Snapshot]
	isLarge     atomic.Bool // Refresh must update on another goroutine to meet its deadline
}

// New returns an empty graph. Invalid options are reported by [Graph.Refresh].
func New(opt Options) *Graph { return &Graph{opt: opt} }

func (g *Graph) ensureInitialized() {
	g.initOnce.Do(func() {
		g.startTime, g.refreshSlot = time.Now(), make(chan struct{}, 1)
		g.solver = solver.New(solver.Options{Damping: g.opt.Damping, Tolerance: g.opt.Tol, Threads: g.opt.Threads})
		g.scheduler = frontier.NewScheduler(&g.store, frontier.Options{
			HostPolicy: frontier.HostPolicy(g.opt.HostPolicy), LeaseDuration: g.opt.LeaseDuration,
			RecrawlInterval: g.opt.RecrawlInterval, Threads: g.opt.Threads,
		})
		g.indexer = g.scheduler.NewIndexer()
		g.recentNames.Store(&solver.EmptyRanking.View.NameTable)
		g.latest.Store(emptySnapshot)
	})
}

// lock acquires g.mutex and returns the current time.
func (g *Graph) lock() store.Time {
	g.ensureInitialized()
	g.mutex.Lock()
	return g.getTime()
}

// getTime reads the monotonic clock, so that setting the system time affects no lease or delay.
func (g *Graph) getTime() store.Time {
	return store.Time(max(1, g.startTime.UnixNano())).Add(time.Since(g.startTime))
}

// Add adds unfetched pages, such as the start pages of a crawl. They exist even
// if nothing links to them. A fetched page is unchanged, and a redirect stands for
// its target.
func (g *Graph) Add(pages ...string) error {
	return g.edit(pages, func(s *store.Store, _ store.Time) {
		for _, name := range pages {
			s.Pin(s.Resolve(s.Intern(name)))
		}
	})
}

// SetLinks marks page as fetched now and replaces its links, which may be empty.
// New targets become unfetched pages, and unfetched pages that lose their last
// link are dropped. If page was a redirect, it becomes a page.
func (g *Graph) SetLinks(page string, links []string) error {
	return g.recordFetch(page, links, nil, false)
}

// SetWeightedLinks is [Graph.SetLinks] with one weight per link, in [1e-100, 1e100].
// A link is followed with probability proportional to its weight.
func (g *Graph) SetWeightedLinks(page string, links []string, weights []float64) error {
	if len(weights) != len(links) {
		return fmt.Errorf("links of %.200q: %d weights for %d links", page, len(weights), len(links))
	}
	for i, weight := range weights {
		if err := checkWeight(weight); err != nil {
			return fmt.Errorf("links of %.200q: entry %d: %w", page, i, err)
		}
	}
	return g.recordFetch(page, links, weights, false)
}

// AddLinks is [Graph.SetLinks] that keeps the existing links of page, and adds links of
// weight 1. With no links it records a fetch that found the page unchanged.
func (g *Graph) AddLinks(page string, links ...string) error {
	return g.recordFetch(page, links, nil, true)
}

func (g *Graph) recordFetch(page string, links []string, weights []float64, keepLinks bool) error {
	if err := store.CheckName(page); err != nil {
		return err
	}
	// Name lookups are most of the cost of an edit, so they run before taking the
	// lock, on a copy of the table that may lack the newest names.
	g.ensureInitialized()
	names := g.recentNames.Load()
	probes := names.AppendProbes(make([]store.Probe, 0, 64), links)
	err := g.edit(links, func(s *store.Store, now store.Time) {
		u, row := s.Intern(page), make([]store.ID, 0, 64)
		for i, probe := range probes {
			row = append(row, s.InternProbed(links[i], probe, names))
		}
		if keepLinks {
			s.AddLinks(u, row, now)
		} else {
			s.SetLinks(u, row, weights, now)
		}
		g.scheduler.Complete(page, now)
	})
	if err != nil {
		return fmt.Errorf("links of %.200q: %w", page, err)
	}
	return nil
}

// Merge records that from redirects to target, which becomes a page if it is new.
// Links to from count for the page at the end of the redirect chain, and follow
// immediately when any redirect of the chain changes. From stops being a page and
// loses its own links; its seed weight moves to that page. A redirect that would
// close a cycle makes target a fetched page, so that a crawl cannot loop.
//
// It takes time proportional to the links of the pages that link to from.
func (g *Graph) Merge(from, target string) error {
	return g.edit([]string{from, target}, func(s *store.Store, now store.Time) {
		s.Merge(s.Intern(from), s.Intern(target), now)
		g.scheduler.Complete(from, now)
	})
}

// Remove deletes page with its links, the links and redirects to it, and its seed
// weight; a later link creates it again. Given a redirect, it deletes only the
// redirect, so any links to it lead to an unfetched page. It reports whether the name existed.
//
// It takes time proportional to the links of the pages that link to page.
func (g *Graph) Remove(page string) bool {
	now := g.lock()
	defer g.mutex.Unlock()
	g.scheduler.Complete(page, now)
	u, ok := g.store.Find(page)
	if ok {
		g.store.Remove(u)
	}
	return ok
}

// SetSeeds personalizes the ranking: the teleport vector is proportional to weights,
// which are in [1e-100, 1e100]. It replaces any earlier seeds, and adds the pages as
// [Graph.Add] does. With no seeds, the teleport vector is uniform. A page scores
// exactly 0 if it is unreachable from the seeds.
func (g *Graph) SetSeeds(weights map[string]float64) error {
	names := slices.Sorted(maps.Keys(weights))
	for _, name := range names {
		if err := checkWeight(weights[name]); err != nil {
			return fmt.Errorf("seed %.200q: %w", name, err)
		}
	}
	return g.edit(names, func(s *store.Store, _ store.Time) {
		seeds := make([]store.Seed, len(names))
		for i, name := range names {
			seeds[i] = store.Seed{Page: s.Resolve(s.Intern(name)), Weight: weights[name]}
			s.Pin(seeds[i].Page)
		}
		s.SetSeeds(seeds)
	})
}

func checkWeight(weight float64) error {
	if !(weight >= store.MinWeight && weight <= store.MaxWeight) {
		return fmt.Errorf("weight %v: must be in [%v, %v]", weight, store.MinWeight, store.MaxWeight)
	}
	return nil
}

// edit runs apply under the lock, if names are valid and the graph has capacity for
// each of them with a link, and for one more page.
func (g *Graph) edit(names []string, apply func(s *store.Store, now store.Time)) error {
	for i, name := range names {
		if err := store.CheckName(name); err != nil {
			return fmt.Errorf("entry %d: %w", i, err)
		}
	}
	now := g.lock()
	defer g.mutex.Unlock()
	s := &g.store
	if max(int64(s.IDCount), s.LinkCount+int64(s.RedirectCount))+int64(len(names)) >= store.MaxCount {
		return fmt.Errorf("the graph is full: the limit is %d pages and as many links", store.MaxCount)
	}
	apply(s, now)
	g.recordSize()
	if s.IDCount-g.recentNames.Load().IDCount >= store.ChunkSize/2 {
		g.recentNames.Store(new(s.NameTable))
	}
	return nil
}

// An InLink is a link to a page.
type InLink struct {
	Source string
	Weight float64 // 1 unless it was given to SetWeightedLinks
}

// InLinks returns the current links to page, including those through redirects, with
// one entry per repeated link. A redirect stands for its target.
//
// It takes time proportional to the links of the pages that link to page.
func (g *Graph) InLinks(page string) []InLink {
	g.lock()
	defer g.mutex.Unlock()
	u, ok := g.store.Find(page)
	if !ok {
		return nil
	}
	u = g.store.Resolve(u)
	var links []InLink
	_, sources := g.store.ListDependents(u)
	for _, source := range sources {
		targets, weights := g.store.Chunk(source).Links(source)
		for i, target := range targets {
			if target != u {
				continue
			}
			link := InLink{string(g.store.Name(source)), 1}
			if len(weights) > 0 {
				link.Weight = weights[i]
			}
			links = append(links, link)
		}
	}
	return links
}
