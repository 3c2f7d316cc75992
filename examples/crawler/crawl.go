package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surferrank/surfer/rank/live"
)

type config struct {
	maxRequests, workerCount   int
	delay, timeout, retryDelay time.Duration
	statePath                  string // empty to save nothing
	checkpointInterval         time.Duration
	transport                  http.RoundTripper
}

// maxAttempts is the number of failures after which a page is recorded with no links.
const maxAttempts = 3

type crawler struct {
	config
	graph        *live.Graph
	fetcher      *fetcher
	requestCount atomic.Int64

	// commitMutex makes an edit, its Refresh and the test for an empty frontier one step.
	commitMutex  sync.Mutex
	stopClaiming context.CancelFunc
}

// crawl fetches pages until the frontier is empty or cfg.maxRequests is reached, and
// returns the final ranking.
func crawl(ctx context.Context, cfg config, startURLs ...string) (*live.Snapshot, error) {
	workers, ctx := errgroup.WithContext(ctx)
	fetcher, startPages, err := newFetcher(ctx, cfg, startURLs)
	if err != nil {
		return nil, err
	}
	graph, err := openGraph(ctx, cfg)
	if err != nil {
		return nil, err
	}
	claiming, stopClaiming := context.WithCancel(ctx)
	defer stopClaiming()
	c := &crawler{config: cfg, graph: graph, fetcher: fetcher, stopClaiming: stopClaiming}
	if err := c.commit(ctx, func() error { return graph.Add(startPages...) }); err != nil {
		return nil, err
	}
	for range cfg.workerCount {
		workers.Go(func() error { return c.runWorker(ctx, claiming) })
	}
	workers.Go(func() error { return c.saveCheckpoints(claiming) })
	err = workers.Wait()
	ctx = context.WithoutCancel(ctx) // rank and save even after an interrupt
	snapshot, refreshErr := graph.Refresh(ctx)
	return snapshot, errors.Join(err, refreshErr, c.save(ctx))
}

// openGraph loads the saved state, or returns a new graph if there is none. After a crash,
// the pages fetched since the last save are unfetched again, and the saved leases expire.
func openGraph(ctx context.Context, cfg config) (*live.Graph, error) {
	opt := live.DefaultOptions()
	opt.HostPolicy = live.HostPolicy{MaxClaims: 1, Delay: cfg.delay}
	opt.LeaseDuration = 2 * cfg.timeout
	graph, err := live.Load(ctx, cfg.statePath, opt)
	if errors.Is(err, fs.ErrNotExist) {
		return live.New(opt), nil
	}
	return graph, err
}

func (c *crawler) save(ctx context.Context) error {
	if c.statePath == "" {
		return nil
	}
	return c.graph.Save(ctx, c.statePath)
}

func (c *crawler) saveCheckpoints(ctx context.Context) error {
	for {
		if err := c.save(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		select {
		case <-time.After(c.checkpointInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

// runWorker claims pages until claiming ends. A request in progress runs until ctx ends.
func (c *crawler) runWorker(ctx, claiming context.Context) error {
	for {
		pages, err := c.graph.ClaimWait(claiming, 1)
		if err != nil {
			return ctx.Err()
		}
		edit := c.visit(ctx, pages[0].Name)
		if ctx.Err() != nil {
			c.graph.Release(pages[0].Name)
			return ctx.Err()
		}
		if err := c.commit(ctx, edit); err != nil {
			return err
		}
	}
}

func (c *crawler) commit(ctx context.Context, edit func() error) error {
	c.commitMutex.Lock()
	defer c.commitMutex.Unlock()
	err := edit()
	_, refreshErr := c.graph.Refresh(ctx)
	if c.graph.Stats() == (live.Stats{}) {
		c.stopClaiming()
	}
	return cmp.Or(err, refreshErr)
}

// visit makes at most one request for a claimed page. It returns the edit that records
// the result and ends the claim.
func (c *crawler) visit(ctx context.Context, page string) (edit func() error) {
	isAllowed, hasRobots := c.fetcher.checkRobots(page)
	if !hasRobots {
		crawlDelay, err := c.fetcher.fetchRobots(ctx, page)
		if err != nil {
			return func() error { return c.retry(page, err) }
		}
		return func() error {
			defer c.graph.Requeue(page, 0) // robots.txt has used the host's turn
			return c.graph.SetHostPolicy(live.Host(page), live.HostPolicy{MaxClaims: 1, Delay: max(c.delay, crawlDelay)})
		}
	}
	if !isAllowed {
		return func() error { return c.graph.SetLinks(page, nil) }
	}
	requestNumber := c.requestCount.Add(1)
	if requestNumber >= int64(c.maxRequests) {
		c.stopClaiming()
	}
	if requestNumber > int64(c.maxRequests) {
		return func() error { c.graph.Release(page); return nil }
	}
	result, err := c.fetcher.fetchPage(page)
	switch {
	case err != nil:
		return func() error { return c.retry(page, err) }
	case result.redirect != "":
		return func() error { return c.graph.Merge(page, result.redirect) }
	}
	return func() error { return c.graph.SetLinks(page, result.links) }
}

// retry schedules page again with exponential backoff, or gives up after maxAttempts.
func (c *crawler) retry(page string, cause error) error {
	status, _ := c.graph.Status(page)
	log.Printf("%s: attempt %d: %v", page, status.Attempts+1, cause)
	if status.Attempts+1 >= maxAttempts {
		return c.graph.SetLinks(page, nil)
	}
	c.graph.Retry(page, c.retryDelay<<status.Attempts)
	return nil
}
