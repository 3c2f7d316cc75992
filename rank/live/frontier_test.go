package live_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank/live"
)

func assertClaims(t *testing.T, g *live.Graph, k int, expected ...string) {
	t.Helper()
	if actual := listNames(g.Claim(k)); !slices.Equal(actual, expected) {
		t.Fatalf("claimed %v, expected %v", actual, expected)
	}
}

// assertNextClaim checks the page that ClaimWait returns, and the fake time at which it does.
func assertNextClaim(t *testing.T, g *live.Graph, expected string, expectedTime time.Time) {
	t.Helper()
	actual := testutil.Must(g.ClaimWait(t.Context(), 1))[0].Name
	if actual != expected || !time.Now().Equal(expectedTime) {
		t.Fatalf("claimed %s at %v, expected %s at %v", actual, time.Now(), expected, expectedTime)
	}
}

func assertStatus(t *testing.T, g *live.Graph, page string, expected live.Status) {
	t.Helper()
	actual, ok := g.Status(page)
	if !ok || !actual.LastFetch.Equal(expected.LastFetch) || !actual.Due.Equal(expected.Due) || actual.Attempts != expected.Attempts || actual.Claimed != expected.Claimed {
		t.Fatalf("status of %s is %+v, expected %+v", page, actual, expected)
	}
}

// newFrontier returns a refreshed graph whose unfetched pages are pages, by descending score.
func newFrontier(t *testing.T, configure func(*live.Options), pages ...string) *live.Graph {
	opt := live.DefaultOptions()
	configure(&opt)
	g, weights := live.New(opt), make([]float64, len(pages))
	for i := range weights {
		weights[i] = float64(len(pages) - i)
	}
	testutil.AssertNoError(t, g.SetWeightedLinks("home", pages, weights))
	mustRefresh(t, g)
	return g
}

func TestMaxClaimsPerHost(t *testing.T) {
	g := newFrontier(t, func(o *live.Options) { o.HostPolicy.MaxClaims = 1 },
		"http://bücher.example/1", "https://XN--BCHER-KVA.example:8443/2", "http://b/1", "http://b/2", "http://c/1")
	assertClaims(t, g, 9, "http://bücher.example/1", "http://b/1", "http://c/1")
	mustRefresh(t, g)
	assertClaims(t, g, 9)
	testutil.AssertNoError(t, g.SetLinks("http://bücher.example/1", nil))
	g.Release("http://b/1")
	assertClaims(t, g, 9, "https://XN--BCHER-KVA.example:8443/2", "http://b/1")
	if actual := live.Host("https://Bücher.example:8443/2"); actual != "xn--bcher-kva.example" {
		t.Errorf("Host returned %q", actual)
	}
}

func TestHostDelayAndOverride(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		g := newFrontier(t, func(o *live.Options) { o.HostPolicy.Delay = time.Second }, "a/1", "a/2", "a/3", "b/1", "b/2")
		assertClaims(t, g, 9, "a/1", "b/1")
		testutil.AssertNoError(t, g.SetHostPolicy("b", live.HostPolicy{Delay: time.Minute}))
		if actual := g.Stats(); actual != (live.Stats{Claimed: 2, WaitingHosts: 2}) {
			t.Errorf("stats are %+v", actual)
		}
		assertNextClaim(t, g, "a/2", start.Add(time.Second))
		time.Sleep(time.Second / 2)
		testutil.AssertNoError(t, g.SetLinks("a/2", nil)) // restarts the delay
		assertNextClaim(t, g, "a/3", start.Add(2500*time.Millisecond))
		assertNextClaim(t, g, "b/2", start.Add(time.Minute))
	})
}

func TestFirstHostPolicyCountsExistingClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newFrontier(t, func(*live.Options) {}, "a/1", "a/2", "b/1")
		time.Sleep(time.Second)
		g.Requeue("home", 0)
		assertClaims(t, g, 1, "a/1")
		testutil.AssertNoError(t, g.SetHostPolicy("a", live.HostPolicy{MaxClaims: 1}))
		assertClaims(t, g, 9, "b/1", "home")
		g.Remove("a/1")
		assertClaims(t, g, 9, "a/2")
	})
}

func TestHostBudget(t *testing.T) {
	g := newFrontier(t, func(o *live.Options) { o.HostPolicy.Budget = 2 }, "a/1", "a/2", "a/3", "a/4", "b/1")
	assertClaims(t, g, 9, "a/1", "a/2", "b/1")
	testutil.AssertNoError(t, g.SetLinks("a/1", nil))
	g.Retry("a/2", time.Hour)
	assertClaims(t, g, 9, "a/3")
	testutil.AssertNoError(t, g.SetHostPolicy("a", live.HostPolicy{Budget: 3}))
	assertClaims(t, g, 9, "a/4")
}

func TestLeaseExpiryAndRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		g := newFrontier(t, func(o *live.Options) { o.LeaseDuration = time.Minute }, "a")
		assertNextClaim(t, g, "a", start)
		assertNextClaim(t, g, "a", start.Add(time.Minute))
		if attempts := g.Retry("a", time.Hour); attempts != 2 || g.Retry("unknown", 0) != 0 {
			t.Errorf("%d attempts after one expiry and one retry", attempts)
		}
		mustRefresh(t, g)
		assertNextClaim(t, g, "a", start.Add(61*time.Minute))
		testutil.AssertNoError(t, g.SetLinks("a", nil))
		assertStatus(t, g, "a", live.Status{LastFetch: time.Now()})
		ctx, cancel := context.WithTimeout(t.Context(), 1000*time.Hour)
		defer cancel()
		if pages, err := g.ClaimWait(ctx, 1); !errors.Is(err, context.DeadlineExceeded) || g.Stats() != (live.Stats{}) {
			t.Errorf("claimed %v, with error %v and stats %+v", pages, err, g.Stats())
		}
	})
}

func TestRecrawlOrderByScoreAndAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The visits are 1 + 0.85·(4, 3, 2, 1)/10.
		g := newFrontier(t, func(o *live.Options) { o.RecrawlInterval = time.Hour }, "recent", "old-high", "old-low", "unfetched")
		testutil.AssertNoError(t, errors.Join(g.SetLinks("old-low", nil), g.SetLinks("old-high", nil)))
		time.Sleep(3 * time.Hour)
		testutil.AssertNoError(t, g.SetLinks("recent", nil))
		time.Sleep(time.Hour)
		testutil.AssertNoError(t, g.AddLinks("home")) // not due
		mustRefresh(t, g)
		assertClaims(t, g, 9, "unfetched", "old-high", "old-low", "recent")
		time.Sleep(time.Hour)
		mustRefresh(t, g) // with no edit
		assertClaims(t, g, 9, "home")
	})
}

func TestRequeuePreservesLinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		g := newFrontier(t, func(*live.Options) {}, "a", "alias")
		testutil.AssertNoError(t, errors.Join(g.SetLinks("a", []string{"home"}), g.Merge("alias", "a")))
		before := mustRefresh(t, g).Top(9)
		if !g.Requeue("a", time.Hour) || !g.Requeue("alias", 2*time.Hour) || g.Requeue("unknown", 0) {
			t.Fatal("Requeue misreported whether a page exists")
		}
		if after := mustRefresh(t, g).Top(9); !slices.Equal(before, after) || len(g.InLinks("a")) != 2 {
			t.Errorf("scores changed from %v to %v, or in-links were lost", before, after)
		}
		assertNextClaim(t, g, "a", start.Add(time.Hour))
		assertNextClaim(t, g, "alias", start.Add(2*time.Hour))
	})
}

// Workers fail, lose pages and compete for hosts. Every page is fetched once, within the policy.
func TestConcurrentWorkersArePolite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pageCount, delay = 600, time.Second
		opt := live.DefaultOptions()
		opt.HostPolicy, opt.LeaseDuration = live.HostPolicy{MaxClaims: 1, Delay: delay}, time.Minute
		g := live.New(opt)
		testutil.AssertNoError(t, g.Add(formatName(0)))
		mustRefresh(t, g)
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Hour)
		defer cancel()
		var mutex sync.Mutex
		lastRequest, fetchCounts := map[string]time.Time{}, map[string]int{}
		var workers sync.WaitGroup
		for worker := range 8 {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(uint64(worker), 0))
				for {
					pages, err := g.ClaimWait(ctx, 1)
					if err != nil {
						return
					}
					page, outcome := pages[0].Name, random.IntN(10)
					mutex.Lock()
					if gap := time.Since(lastRequest[live.Host(page)]); gap < delay {
						t.Errorf("%s was claimed %v after the host's last request", page, gap)
					}
					lastRequest[live.Host(page)] = time.Now()
					if outcome > 1 {
						fetchCounts[page]++
					}
					mutex.Unlock()
					time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
					var host, number int
					testutil.Must(fmt.Sscanf(page, "%d/%d", &host, &number))
					if outcome == 1 {
						g.Retry(page, 5*time.Second)
					} else if outcome > 1 {
						err = g.SetLinks(page, []string{formatName((2*number + 1) % pageCount), formatName((2*number + 2) % pageCount)})
						mustRefresh(t, g)
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		workers.Wait()
		if len(fetchCounts) != pageCount || slices.Max(slices.Collect(maps.Values(fetchCounts))) != 1 {
			t.Errorf("fetch counts are %v, expected 1 for each of %d pages", fetchCounts, pageCount)
		}
	})
}

// A frontierModel implements the documented scheduling rules by linear search.
type frontierModel struct {
	policy     live.HostPolicy
	leases     map[string]time.Time
	notBefore  map[string]time.Time // by page
	lastActive map[string]time.Time // by host
	fetchCount map[string]int       // by host
	fetched    map[string]bool
}

func (m *frontierModel) expireLeases() {
	maps.DeleteFunc(m.leases, func(_ string, expiry time.Time) bool { return !time.Now().Before(expiry) })
}

func (m *frontierModel) isClaimable(page string) bool {
	host, claimCount := page[:1], 0
	for claimed := range m.leases {
		if claimed[:1] == host {
			claimCount++
		}
	}
	_, isClaimed := m.leases[page]
	return !isClaimed && !m.fetched[page] && !time.Now().Before(m.notBefore[page]) && time.Since(m.lastActive[host]) >= m.policy.Delay &&
		claimCount < m.policy.MaxClaims && claimCount+m.fetchCount[host] < m.policy.Budget
}

func TestClaimsMatchFrontierModel(t *testing.T) {
	seedCount := testutil.SelectSize(uint64(8), 2)
	for seed := range seedCount {
		synctest.Test(t, func(t *testing.T) {
			random, opt, path := rand.New(rand.NewPCG(seed, 0)), live.DefaultOptions(), filepath.Join(t.TempDir(), "graph")
			opt.LeaseDuration, opt.HostPolicy = time.Minute, live.HostPolicy{MaxClaims: 1 + int(seed%3), Delay: time.Duration(seed%2) * 3 * time.Second, Budget: 60}
			m := frontierModel{opt.HostPolicy, map[string]time.Time{}, map[string]time.Time{}, map[string]time.Time{}, map[string]int{}, map[string]bool{}}
			g := live.New(opt)
			testutil.AssertNoError(t, g.Add(randomLinks(random, 100, 900)...))
			queue := mustRefresh(t, g).Frontier(1000)
			for range 1500 {
				time.Sleep(time.Duration(random.IntN(3)) * time.Second)
				m.expireLeases()
				claimed, page := slices.Sorted(maps.Keys(m.leases)), ""
				if len(claimed) > 0 {
					page = claimed[random.IntN(len(claimed))]
				}
				switch operation := random.IntN(20); {
				case operation < 8 || page == "":
					var expected []string
					for _, candidate := range queue {
						if len(expected) < 2 && m.isClaimable(candidate.Name) {
							expected = append(expected, candidate.Name)
							m.leases[candidate.Name], m.lastActive[live.Host(candidate.Name)] = time.Now().Add(opt.LeaseDuration), time.Now()
						}
					}
					assertClaims(t, g, 2, expected...)
				case operation < 14:
					testutil.AssertNoError(t, g.SetLinks(page, randomLinks(random, 12, 900)))
					m.fetched[page], m.lastActive[live.Host(page)] = true, time.Now()
					m.fetchCount[live.Host(page)]++
					delete(m.leases, page)
				case operation < 15:
					g.Release(page)
					delete(m.leases, page)
				case operation < 17:
					g.Retry(page, 20*time.Second)
					m.notBefore[page], m.lastActive[live.Host(page)] = time.Now().Add(20*time.Second), time.Now()
					delete(m.leases, page)
				default:
					if random.IntN(4) == 0 { // a compaction
						testutil.AssertNoError(t, g.SetLinks("temporary", randomLinks(random, 1500, 1e6)))
						g.Remove("temporary")
					}
					if random.IntN(4) == 0 {
						testutil.AssertNoError(t, g.Save(t.Context(), path))
						g = testutil.Must(live.Load(t.Context(), path, opt))
					}
					queue = mustRefresh(t, g).Frontier(1000)
				}
			}
		})
	}
}
