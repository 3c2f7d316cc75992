package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/temoto/robotstxt"

	"github.com/surferrank/surfer/rank/live"
)

const (
	userAgent     = "surfer-example-crawler"
	maxURLLength  = 8 << 10   // about the longest that servers accept
	maxRobotsSize = 512 << 10 // in bytes
)

// A fetcher makes the requests of a crawl. It is safe for concurrent use.
type fetcher struct {
	origins      map[string]bool // scheme://host of each start URL
	collector    *colly.Collector
	robotsClient *http.Client

	mutex       sync.Mutex
	robots      map[string]*robotstxt.Group // by origin
	crawlDelays map[string]time.Duration    // by host: the maximum over its origins
}

// A fetchResult holds what the collector's callbacks extract from one response.
type fetchResult struct {
	statusCode int
	links      []string
	redirect   string
}

// newFetcher returns a fetcher for the sites of startURLs, and their page names.
func newFetcher(ctx context.Context, cfg config, startURLs []string) (f *fetcher, startPages []string, err error) {
	f = &fetcher{origins: map[string]bool{}, robots: map[string]*robotstxt.Group{}, crawlDelays: map[string]time.Duration{}}
	for _, start := range startURLs {
		// Normalize as colly normalizes links: no default port, no dot segments.
		u, err := url.Parse((&colly.Request{URL: &url.URL{Scheme: "about", Opaque: "blank"}}).AbsoluteURL(start))
		if err != nil || u.Host == "" || len(u.String()) > maxURLLength {
			return nil, nil, fmt.Errorf("start page %.200q: expected an absolute URL of at most %d bytes", start, maxURLLength)
		}
		f.origins[getOrigin(u)] = true
		page, _ := f.getPageName(u.String())
		startPages = append(startPages, page)
	}
	f.robotsClient = &http.Client{Transport: cfg.transport, Timeout: cfg.timeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 || next.URL.Hostname() != via[0].URL.Hostname() {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	f.collector = colly.NewCollector(colly.StdlibContext(ctx), colly.ParseHTTPErrorResponse(), colly.UserAgent(userAgent), colly.AllowURLRevisit())
	f.collector.WithTransport(cfg.transport)
	f.collector.SetRequestTimeout(cfg.timeout)
	// The target of a redirect is scheduled by the frontier, like any other page.
	f.collector.SetRedirectHandler(func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
	f.collector.OnResponse(f.recordResponse)
	f.collector.OnHTML("a[href]", f.recordLink)
	return f, startPages, nil
}

func getOrigin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// getPageName returns the canonical name of link, if it is on one of the crawled sites.
func (f *fetcher) getPageName(link string) (string, bool) {
	u, err := url.Parse(link)
	if err != nil || !f.origins[getOrigin(u)] || len(link) > maxURLLength {
		return "", false
	}
	u.Path, u.Fragment = cmp.Or(u.Path, "/"), ""
	return u.String(), true
}

// checkRobots reports whether robots.txt allows page, if that file has been fetched.
func (f *fetcher) checkRobots(page string) (isAllowed, hasRobots bool) {
	u, err := url.Parse(page)
	if err != nil {
		return false, true
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	rules, hasRobots := f.robots[getOrigin(u)]
	return hasRobots && rules.Test(u.RequestURI()), hasRobots
}

// fetchRobots fetches the robots.txt that governs page, and returns the crawl delay of its
// host. A missing file allows every page, and a server error allows none until a retry.
func (f *fetcher) fetchRobots(ctx context.Context, page string) (crawlDelay time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return 0, err
	}
	request.URL = request.URL.ResolveReference(&url.URL{Path: "/robots.txt"})
	request.Header.Set("User-Agent", userAgent)
	response, err := f.robotsClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRobotsSize))
	if err = cmp.Or(err, checkStatus(response.StatusCode)); err != nil {
		return 0, fmt.Errorf("robots.txt: %w", err)
	}
	robots, err := robotstxt.FromStatusAndBytes(response.StatusCode, body)
	if err != nil {
		return 0, fmt.Errorf("robots.txt: %w", err)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	rules, host := robots.FindGroup(userAgent), live.Host(page)
	f.robots[getOrigin(request.URL)], f.crawlDelays[host] = rules, max(f.crawlDelays[host], rules.CrawlDelay)
	return f.crawlDelays[host], nil
}

// checkStatus returns an error for a status that is worth a retry.
func checkStatus(code int) error {
	if code == http.StatusTooManyRequests || code >= http.StatusInternalServerError {
		return fmt.Errorf("HTTP status %d", code)
	}
	return nil
}

func (f *fetcher) fetchPage(page string) (fetchResult, error) {
	var result fetchResult
	requestContext := colly.NewContext()
	requestContext.Put("result", &result)
	err := f.collector.Request(http.MethodGet, page, nil, requestContext, nil)
	return result, cmp.Or(err, checkStatus(result.statusCode))
}

func getResult(r *colly.Response) *fetchResult { return r.Ctx.GetAny("result").(*fetchResult) }

func (f *fetcher) recordResponse(r *colly.Response) {
	getResult(r).statusCode = r.StatusCode
	if r.StatusCode/100 != 3 {
		return
	}
	location := r.Request.AbsoluteURL(r.Headers.Get("Location"))
	if target, ok := f.getPageName(location); ok {
		getResult(r).redirect = target
	} else {
		log.Printf("%s: redirects to another site, %.200q", r.Request.URL, location)
	}
}

func (f *fetcher) recordLink(e *colly.HTMLElement) {
	if link, ok := f.getPageName(e.Request.AbsoluteURL(e.Attr("href"))); ok && e.Response.StatusCode == http.StatusOK {
		result := getResult(e.Response)
		result.links = append(result.links, link)
	}
}
