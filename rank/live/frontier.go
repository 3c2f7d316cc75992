package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/surferrank/surfer/rank/live/internal/frontier"
	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// Claim returns up to k pages to fetch: the due pages of highest priority on the hosts
// whose [HostPolicy] allows a claim now. Pages and scores are those of the latest
// [Graph.Refresh], less the pages that are claimed, or were fetched, merged or removed
// since. Blocked hosts add nothing to its cost.
//
// The priority of an unfetched page is its score. That of a recrawl, for which
// Page.Fetched is set, is score × age/(age + T), where age is the time since its
// last fetch, and T is Options.RecrawlInterval or, without one, 24 hours.
//
// A claim lasts until its page is passed to SetLinks, SetWeightedLinks, AddLinks, Merge
// (as the redirect), Remove, Release, Retry or Requeue, or its lease expires.
func (g *Graph) Claim(k int) []Page {
	now := g.lock()
	defer g.mutex.Unlock()
	return g.claimLocked(k, now)
}

func (g *Graph) claimLocked(k int, now store.Time) []Page {
	pages := make([]Page, 0, max(0, min(k, 256)))
	g.scheduler.Claim(k, now, func(name string, ranking *solver.Ranking, u store.ID, isFetched bool) {
		pages = append(pages, Page{name, ranking.Score(u), isFetched})
	})
	return pages
}

// ClaimWait is [Graph.Claim] that blocks until it has at least one page, or returns the
// error of ctx. It does not refresh: new pages, and those that Options.RecrawlInterval
// makes due, become available when another goroutine calls [Graph.Refresh].
func (g *Graph) ClaimWait(ctx context.Context, k int) ([]Page, error) {
	if k < 1 {
		return nil, fmt.Errorf("k must be >= 1, got %d", k)
	}
	for ctx.Err() == nil {
		now := g.lock()
		if pages := g.claimLocked(k, now); len(pages) > 0 {
			g.mutex.Unlock()
			return pages, nil
		}
		wakeup, deadline := g.scheduler.PrepareWait()
		g.mutex.Unlock()
		var timeout <-chan time.Time
		if deadline != store.Never {
			timeout = time.After(time.Duration(deadline - now))
		}
		select {
		case <-wakeup:
		case <-timeout:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// Release ends the claim on a page that was not requested, so that it can be claimed
// again. It does nothing to a page that is not claimed.
func (g *Graph) Release(page string) {
	now := g.lock()
	defer g.mutex.Unlock()
	g.scheduler.Release(page, now)
}

// Retry records a failed fetch: it ends any claim on page, and makes the page due after
// delay. It returns the number of failed attempts since the page was last fetched,
// including this one and expired leases, or 0 if the page does not exist.
func (g *Graph) Retry(page string, delay time.Duration) (attempts int) {
	now := g.lock()
	defer g.mutex.Unlock()
	return g.scheduler.Retry(page, max(delay, 0), now)
}

// Requeue makes a page or redirect due after delay, in place of Options.RecrawlInterval
// and until its next fetch. Its links in both directions are unchanged, and any claim on
// it ends. It reports whether the name exists.
func (g *Graph) Requeue(page string, delay time.Duration) bool {
	now := g.lock()
	defer g.mutex.Unlock()
	return g.scheduler.Requeue(page, max(delay, 0), now)
}

// Host returns the host to which the frontier assigns page: in lower case and punycode,
// without scheme or port. Names that have no host, such as "/a", share the host "".
func Host(page string) string { return frontier.GetHost(page) }

// SetHostPolicy replaces Options.HostPolicy for one host, for example with the crawl
// delay of its robots.txt, and applies from the next claim. host is a result of [Host],
// or any page of that host.
//
// Hosts are tracked from the first policy on. If Options.HostPolicy is zero, the first
// call therefore takes time proportional to the frontier, and budgets count from it.
func (g *Graph) SetHostPolicy(host string, policy HostPolicy) error {
	if len(host) > store.MaxNameLength {
		return errors.New("host name is longer than a page name may be")
	}
	if err := policy.validate(); err != nil {
		return fmt.Errorf("policy of host %.200q: %w", host, err)
	}
	now := g.lock()
	defer g.mutex.Unlock()
	g.scheduler.SetHostPolicy(host, frontier.HostPolicy(policy), now)
	return nil
}

// Status is the crawl state of a page or redirect.
type Status struct {
	LastFetch time.Time // zero if it was never fetched, or comes from a version 1 file
	Due       time.Time // set by Retry, Requeue or an expired lease, until the next fetch
	Attempts  int       // failed attempts since the last fetch
	Claimed   bool
}

// Status returns the current crawl state of a page or redirect, and whether it exists.
func (g *Graph) Status(page string) (Status, bool) {
	now := g.lock()
	defer g.mutex.Unlock()
	g.scheduler.RunTimers(now)
	u, ok := g.store.Find(page)
	if !ok {
		return Status{}, false
	}
	chunk := g.store.Chunk(u)
	schedule := chunk.Schedule(u)
	return Status{toTime(chunk.FetchTimes[u%store.ChunkSize]), toTime(schedule.Due), int(schedule.Attempts), g.scheduler.IsClaimed(page)}, true
}

func toTime(t store.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t))
}

// Stats counts the work in the frontier. If it is zero after a [Graph.Refresh] with no
// concurrent edit, every page is fetched or over its host's budget.
type Stats struct {
	Claimed      int // pages
	Delayed      int // pages in the delay of Retry or Requeue
	ReadyHosts   int // hosts that have queued pages and allow a claim now
	WaitingHosts int // hosts that have queued pages and are in their delay
}

// Stats returns the current counts. Without any host policy, all pages count as one host.
func (g *Graph) Stats() Stats {
	now := g.lock()
	defer g.mutex.Unlock()
	return Stats(g.scheduler.GetStats(now))
}
