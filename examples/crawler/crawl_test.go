package main

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/surferrank/surfer/rank/live"
)

// A testWeb serves any number of virtual hosts from one loopback server. It is keyed by host
// and path. A page is a list of links, "->" and a redirect target, or the text of a robots.txt.
type testWeb struct {
	pages     map[string]string
	address   string
	intercept func(w http.ResponseWriter, r *http.Request) (handled bool) // may be nil

	mutex    sync.Mutex
	requests []request
}

type request struct {
	host, path string
	time       time.Time
}

func (web *testWeb) start(t *testing.T) *testWeb {
	server := httptest.NewServer(web)
	t.Cleanup(server.Close)
	web.address = server.Listener.Addr().String()
	return web
}

func (web *testWeb) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	web.mutex.Lock()
	web.requests = append(web.requests, request{r.Host, r.URL.Path, time.Now()})
	web.mutex.Unlock()
	page, ok := web.pages[r.Host+r.URL.Path]
	switch target, isRedirect := strings.CutPrefix(page, "->"); {
	case web.intercept != nil && web.intercept(w, r):
	case isRedirect:
		http.Redirect(w, r, target, http.StatusMovedPermanently)
	case !ok:
		http.NotFound(w, r)
	case strings.HasSuffix(r.URL.Path, "robots.txt"):
		_, _ = fmt.Fprint(w, page)
	default:
		w.Header().Set("Content-Type", "text/html")
		for link := range strings.FieldsSeq(page) {
			_, _ = fmt.Fprintf(w, `<a href="%s">link</a>`, link)
		}
	}
}

// listPages returns the requests so far, other than those for robots.txt.
func (web *testWeb) listPages() (pages []string) {
	web.mutex.Lock()
	defer web.mutex.Unlock()
	for _, r := range web.requests {
		if !strings.HasSuffix(r.path, "robots.txt") {
			pages = append(pages, r.host+r.path)
		}
	}
	return pages
}

// newConfig returns a configuration whose every connection goes to the loopback address.
func newConfig(address string, maxRequests, workerCount int) config {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return config{
		maxRequests: maxRequests, workerCount: workerCount, timeout: 10 * time.Second, retryDelay: time.Millisecond,
		checkpointInterval: 5 * time.Millisecond, transport: &http.Transport{DialContext: dial},
	}
}

func mustCrawl(t *testing.T, cfg config, startURLs ...string) *live.Snapshot {
	t.Helper()
	snapshot, err := crawl(t.Context(), cfg, startURLs...)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func assertPages(t *testing.T, actual []string, expected ...string) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Errorf("requested %v, expected %v", actual, expected)
	}
}

func sortPages(pages []string) []string { return slices.Sorted(slices.Values(pages)) }

func TestFetchesBestFirst(t *testing.T) {
	web := (&testWeb{pages: map[string]string{"a.test/": "/minor /main /main /main", "a.test/main": "/deep"}}).start(t)
	mustCrawl(t, newConfig(web.address, 3, 1), "http://a.test")
	assertPages(t, web.listPages(), "a.test/", "a.test/main", "a.test/deep") // breadth-first order has /minor before /deep
}

func TestRanksWithRedirectsMerged(t *testing.T) {
	web := (&testWeb{pages: map[string]string{
		"a.test/": "/a mailto:nobody http://other.test/", "a.test/a": "/old#part", "a.test/old": "->/b", "a.test/b": "a",
	}}).start(t)
	snapshot := mustCrawl(t, newConfig(web.address, 100, 4), "http://a.test")
	for page, expected := range map[string]float64{"/": 1.0 / 20, "/a": 18.0 / 37, "/b": 343.0 / 740, "/old": 343.0 / 740} {
		if actual, _ := snapshot.Score("http://a.test" + page); math.Abs(actual-expected) > snapshot.ErrorBound() {
			t.Errorf("%s scores %v, expected %v", page, actual, expected)
		}
	}
}

func TestStartURLIsNormalizedLikeLinks(t *testing.T) {
	web := (&testWeb{pages: map[string]string{"a.test/": "/a", "a.test/a": "/ /" + strings.Repeat("x", 1<<20)}}).start(t)
	mustCrawl(t, newConfig(web.address, 10, 1), "http://a.test:80/a/..")
	assertPages(t, web.listPages(), "a.test/", "a.test/a")
}

var testStartURLs = []string{"http://h0.test", "http://h1.test", "http://h2.test"}

// generateSites returns three linked hosts of pagesPerHost numbered pages, and all their pages.
func generateSites(pagesPerHost int) (pages map[string]string, expected []string) {
	pages = map[string]string{}
	for host := range 3 {
		prefix := fmt.Sprintf("h%d.test/", host)
		pages[prefix], pages[prefix+"robots.txt"] = "/0 /private /self", "->/static/robots.txt"
		pages[prefix+"static/robots.txt"], pages[prefix+"self"] = "User-agent: *\nDisallow: /private\n", "->/self"
		expected = append(expected, prefix, prefix+"self", prefix+"missing")
		for i := range pagesPerHost {
			pages[fmt.Sprint(prefix, i)] = fmt.Sprintf("/ /missing /%d http://h%d.test/%d", (i+1)%pagesPerHost, (host+1)%3, i*7%pagesPerHost)
			expected = append(expected, fmt.Sprint(prefix, i))
		}
	}
	return pages, sortPages(expected)
}

func TestCrawlsSeveralHostsPolitely(t *testing.T) {
	pages, expected := generateSites(12)
	pages["h1.test/static/robots.txt"] += "Crawl-delay: 0.04\n"
	web := (&testWeb{pages: pages}).start(t)
	cfg := newConfig(web.address, 1000, 8)
	cfg.delay = 10 * time.Millisecond
	if left := mustCrawl(t, cfg, testStartURLs...).Frontier(10); len(left) > 0 {
		t.Errorf("%v were not fetched", left)
	}
	assertPages(t, sortPages(web.listPages()), expected...)
	lastRequest := map[string]time.Time{}
	for _, r := range web.requests {
		minGap := cfg.delay
		if r.host == "h1.test" {
			minGap = 40 * time.Millisecond
		}
		if gap := r.time.Sub(lastRequest[r.host]); gap < minGap && r.path != "/static/robots.txt" {
			t.Errorf("%s%s was requested %v after the previous request, expected at least %v", r.host, r.path, gap, minGap)
		}
		lastRequest[r.host] = r.time
	}
}

func TestRetriesServerErrors(t *testing.T) {
	web := &testWeb{pages: map[string]string{"a.test/": "/flaky /broken", "a.test/flaky": "/found", "b.test/": ""}}
	web.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		fails := r.Host == "b.test" || r.URL.Path == "/broken" || r.URL.Path == "/flaky" && !slices.Contains(web.listPages(), "a.test/broken")
		if fails {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return fails
	}
	cfg := newConfig(web.start(t).address, 100, 1)
	cfg.retryDelay = 200 * time.Millisecond
	mustCrawl(t, cfg, "http://a.test", "http://b.test") // the robots.txt of b.test fails, so none of its pages is requested
	assertPages(t, slices.Compact(sortPages(web.listPages())), "a.test/", "a.test/broken", "a.test/flaky", "a.test/found")
	if count := strings.Count(fmt.Sprint(web.listPages()), "broken"); count != maxAttempts {
		t.Errorf("/broken was requested %d times, expected %d", count, maxAttempts)
	}
}

func newResumableConfig(address, statePath string) config {
	cfg := newConfig(address, 1000, 3)
	cfg.statePath, cfg.timeout = statePath, time.Second
	return cfg
}

// The test runs itself as a child process, and kills that while it waits for a response.
func TestResumesAfterKill(t *testing.T) {
	if address := os.Getenv("CRAWLER_TEST_ADDRESS"); address != "" {
		mustCrawl(t, newResumableConfig(address, os.Getenv("CRAWLER_TEST_STATE")), testStartURLs...)
		return
	}
	const stalledPage = "h0.test/20"
	pages, expected := generateSites(40)
	web, killed := &testWeb{pages: pages}, make(chan struct{})
	web.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Host+r.URL.Path == stalledPage {
			<-killed
		}
		return false
	}
	cfg := newResumableConfig(web.start(t).address, filepath.Join(t.TempDir(), "state"))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestResumesAfterKill$")
	child.Env = append(os.Environ(), "CRAWLER_TEST_ADDRESS="+web.address, "CRAWLER_TEST_STATE="+cfg.statePath)
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	isLeaseSaved := func() bool {
		graph, err := live.Load(t.Context(), cfg.statePath, live.DefaultOptions())
		if err != nil {
			return false
		}
		status, _ := graph.Status("http://" + stalledPage)
		return status.Claimed
	}
	for deadline := time.Now().Add(time.Minute); !isLeaseSaved() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	killErr := child.Process.Kill()
	waitErr := child.Wait()
	close(killed)
	if killErr != nil || waitErr == nil {
		t.Fatalf("the child exited before it was killed: %v", killErr)
	}

	firstRunCount := len(web.listPages())
	snapshot := mustCrawl(t, cfg, testStartURLs...)
	assertPages(t, slices.Compact(sortPages(web.listPages())), expected...)
	secondRun := web.listPages()[firstRunCount:]
	if !slices.Contains(secondRun, stalledPage) || slices.Contains(secondRun, "h0.test/") {
		t.Errorf("the second run requested %v, expected %s and no saved page", secondRun, stalledPage)
	}
	if expectedLinks := int64(3 * (3 + 4*40)); snapshot.Links() != expectedLinks || len(snapshot.Frontier(1)) > 0 {
		t.Errorf("%d links, expected %d; unfetched: %v", snapshot.Links(), expectedLinks, snapshot.Frontier(10))
	}
}
