package live_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/live"
)

func TestExactAnswers(t *testing.T) {
	cases := []struct {
		name     string
		damping  float64
		links    string
		seeds    map[string]float64
		expected []float64
	}{
		{"cycle with a tail", 0.85, "0>1 1>2 2>1", nil, []float64{1.0 / 20, 18.0 / 37, 343.0 / 740}},
		{"damping near 1", 0.99, "0>1 1>2 2>1", nil, []float64{1.0 / 300, 298.0 / 597, 29701.0 / 59700}},
		{"dangling", 0.5, "0>1 1>2", nil, []float64{4.0 / 17, 6.0 / 17, 7.0 / 17}},
		{"dangling seed", 0.5, "0>1 1>2", map[string]float64{"2": 1}, []float64{0, 0, 1}},
		{"seed", 0.5, "0>1 1>2 2>0", map[string]float64{"0": 3}, []float64{4.0 / 7, 2.0 / 7, 1.0 / 7}},
		{"repeats", 0.5, "0>1 0>1 0>1 0>2 1>0 2>0", nil, []float64{4.0 / 9, 1.0 / 3, 2.0 / 9}},
		{"self-loop", 0.5, "0>0 0>1 1>0", nil, []float64{3.0 / 5, 2.0 / 5}},
	}
	for _, c := range cases {
		for _, copies := range []int{1, 3000} {
			t.Run(fmt.Sprint(c.name, "/", copies), func(t *testing.T) {
				g, seeds := live.New(live.Options{Damping: c.damping, Tol: 1e-11}), map[string]float64{}
				for i := range copies {
					if i == copies-1 { // the last copy is a small change
						testutil.AssertNoError(t, g.SetSeeds(seeds))
						mustRefresh(t, g)
					}
					prefix := formatName(i) + "/"
					for link := range strings.FieldsSeq(c.links) {
						testutil.AssertNoError(t, g.AddLinks(prefix+link[:1], prefix+link[2:]))
					}
					for page, w := range c.seeds {
						seeds[prefix+page] = w
					}
				}
				testutil.AssertNoError(t, g.SetSeeds(seeds))
				snap, distance := mustRefresh(t, g), 0.0
				for i := range copies {
					for page, expected := range c.expected {
						actual, _ := snap.Score(fmt.Sprint(formatName(i), "/", page))
						distance += math.Abs(actual-expected/float64(copies)) / 2
					}
				}
				if !(distance <= snap.ErrorBound() && snap.ErrorBound() <= 1e-11) {
					t.Errorf("distance %g, bound %g", distance, snap.ErrorBound())
				}
			})
		}
	}
}

func newRandomPair(t testutil.T, opt live.Options, pages int) *modelPair {
	p, random := &modelPair{t, live.New(opt), newReferenceModel()}, rand.New(rand.NewPCG(3, 4))
	for i := range pages * 3 / 4 {
		p.setLinks(formatName(i), randomLinks(random, 12, pages))
	}
	return p
}

func TestInvalidInputLeavesGraphUnchanged(t *testing.T) {
	g := newRandomPair(t, live.DefaultOptions(), 10).g
	before, long := mustRefresh(t, g), strings.Repeat("x", 1<<20+1)
	for expected, err := range map[string]error{
		`links of "new": entry 1: empty page name`: g.SetLinks("new", []string{"a", ""}),
		"empty page name":                          g.AddLinks("", "a"),
		"2 weights for 1 links":                    g.SetWeightedLinks("new", []string{"a"}, []float64{1, 2}),
		"entry 1: weight 0":                        g.SetWeightedLinks("new", []string{"a", "b"}, []float64{1, 0}),
		"Delay must be >= 0":                       g.SetHostPolicy("a", live.HostPolicy{Delay: -1}),
		"1048577 bytes":                            g.Add("a", long),
		"entry 1: empty":                           g.Merge(formatName(0), ""),
		`seed "b": weight -1`:                      g.SetSeeds(map[string]float64{"a": 2, "b": -1}),
		`seed "a": weight 0`:                       g.SetSeeds(map[string]float64{"a": 0}),
		`seed "a": weight NaN`:                     g.SetSeeds(map[string]float64{"a": math.NaN()}),
		`seed "a": weight +Inf:`:                   g.SetSeeds(map[string]float64{"a": math.Inf(1)}),
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error %v, expected %q", err, expected)
		}
	}
	if g.Remove("unknown") || mustRefresh(t, g) != before {
		t.Error("the graph changed")
	}
	for _, opt := range []live.Options{{}, {Tol: 1e-9}, {Damping: 0.5, Tol: 1, LeaseDuration: -1}, {Damping: 1, Tol: 1}, {Damping: math.NaN(), Tol: 1}, {Tol: math.NaN()}} {
		if _, err := live.New(opt).Refresh(t.Context()); err == nil {
			t.Errorf("%+v was accepted", opt)
		}
	}
}

func TestUnreachableTolerance(t *testing.T) {
	p := newRandomPair(t, live.Options{Damping: 0.85, Tol: 1e-20}, 100)
	snap, err := p.g.Refresh(t.Context())
	if !errors.Is(err, rank.ErrNotConverged) || snap.ErrorBound() > 1e-12 {
		t.Fatalf("bound %g, error %v", snap.ErrorBound(), err)
	}
	p.m.check(t, snap, 0.85)
}

func TestRefreshResumesAfterDeadline(t *testing.T) {
	for kind, short := range map[string]func() context.Context{
		"canceled": func() context.Context { return expireAfterPolls(2) },
		"deadline": func() context.Context { return imminentDeadline{expireAfterPolls(2)} },
	} {
		p := newRandomPair(t, live.DefaultOptions(), 10_000)
		for calls := 1; ; calls++ {
			snap, err := p.g.Refresh(short())
			if calls == 1 && !errors.Is(err, context.DeadlineExceeded) || calls > 500 {
				t.Fatalf("%s: call %d: bound %g, error %v", kind, calls, snap.ErrorBound(), err)
			}
			if calls == 5 || err == nil {
				p.m.check(t, snap, 0.85)
			}
			if err == nil {
				break
			}
		}
	}
}

// The rounding error from a seed of weight 1e30 exceeds the total mass after its removal.
func TestRefreshResetsRoundingErrorUnderDeadline(t *testing.T) {
	p := newRandomPair(t, live.DefaultOptions(), 300)
	testutil.AssertNoError(t, p.g.SetSeeds(map[string]float64{formatName(0): 1e30, formatName(1): 1}))
	mustRefresh(t, p.g)
	p.m.seeds[formatName(1)] = 1
	testutil.AssertNoError(t, p.g.SetSeeds(p.m.seeds))
	for range 2000 {
		if snap, err := p.g.Refresh(imminentDeadline{expireAfterPolls(4)}); err == nil {
			p.m.check(t, snap, 0.85)
			return
		}
	}
	t.Error("the tolerance was never reached")
}

// Pushes alone would leave positive visits on an unreachable cycle.
func TestUnreachablePagesScoreZero(t *testing.T) {
	for editName, disconnect := range map[string]func(p *modelPair){
		"re-crawl": func(p *modelPair) { p.setLinks("forum", []string{formatName(0)}) },
		"remove":   func(p *modelPair) { p.remove("forum") },
		"merge":    func(p *modelPair) { p.merge("forum", formatName(0)) },
		"seeds": func(p *modelPair) {
			delete(p.m.seeds, "portal")
			testutil.AssertNoError(t, p.g.SetSeeds(p.m.seeds))
		},
	} {
		t.Run(editName, func(t *testing.T) {
			p := newRandomPair(t, live.DefaultOptions(), 2000)
			p.setLinks("portal", []string{"forum"})
			p.setLinks("forum", []string{"spam"})
			p.setLinks("spam", []string{"farm", "unfetched"})
			p.setLinks("farm", []string{"spam", formatName(1)})
			p.setLinks(formatName(0), []string{formatName(1), formatName(2), formatName(3)})
			p.m.seeds = map[string]float64{formatName(0): 1, "portal": 0.01}
			testutil.AssertNoError(t, p.g.SetSeeds(p.m.seeds))
			mustRefresh(t, p.g)
			p.setLinks(formatName(0), []string{formatName(1), formatName(2)}) // an earlier cut elsewhere
			mustRefresh(t, p.g)
			disconnect(p)
			snap, err := p.g.Refresh(imminentDeadline{t.Context()})
			testutil.AssertNoError(t, err)
			p.m.check(t, snap, 0.85)
		})
	}
}

func TestFormerRedirectTargetsAreDropped(t *testing.T) {
	g := live.New(live.DefaultOptions())
	for session := range 1000 {
		testutil.AssertNoError(t, g.Merge("login", fmt.Sprint("login?session=", session)))
		testutil.AssertNoError(t, g.SetLinks("home", []string{"login"}))
	}
	if actual := listNames(mustRefresh(t, g).Top(5)); !slices.Equal(actual, []string{"login?session=999", "home"}) {
		t.Errorf("the pages are %v", actual)
	}
}

// At this damping, pushes alone take millions of passes.
func TestFullSolveIsRetriedAfterCancellation(t *testing.T) {
	p := &modelPair{t, live.New(live.Options{Damping: 1 - 1e-6, Tol: 1e-6}), newReferenceModel()}
	for i := range 100 {
		p.setLinks(formatName(i), []string{formatName((i + 1) % 100), formatName(i * i % 100), formatName(0)})
	}
	if _, err := p.g.Refresh(expireAfterPolls(2)); err == nil {
		t.Fatal("the first call was not cut short")
	}
	_, err := p.g.Refresh(expireAfterPolls(10_000))
	testutil.AssertNoError(t, err)
}

// The graph has several regions, and is compacted.
func TestRefreshIsDeterministicAcrossThreadCounts(t *testing.T) {
	var expected []live.Page
	for _, threads := range []int{1, 7} {
		p := newRandomPair(t, live.Options{Damping: 0.5, Tol: 1e-7, Threads: threads}, 50_000)
		p.merge(formatName(2), formatName(3))
		p.setLinks(formatName(4), nil)
		first := mustRefresh(t, p.g)
		p.setLinks(formatName(1), []string{formatName(36_000), formatName(2), "new"})
		p.remove(formatName(3))
		snap := mustRefresh(t, p.g)
		if _, ok := first.Score("new"); ok {
			t.Error("an earlier snapshot knows a later page")
		}
		if actual := snap.Top(2000); expected == nil {
			expected = actual
			if testing.Short() {
				continue // the reference model is slow on this many pages
			}
			path := filepath.Join(t.TempDir(), "graph")
			testutil.AssertNoError(t, p.g.Save(t.Context(), path))
			loaded, err := live.Load(t.Context(), path, live.Options{Damping: 0.5, Tol: 1e-7})
			testutil.AssertNoError(t, err)
			restored, err := loaded.Refresh(expireAfterPolls(0))
			testutil.AssertNoError(t, err)
			p.m.check(t, restored, 0.5)
		} else if !slices.Equal(actual, expected) {
			t.Errorf("%d threads give other scores", threads)
		}
	}
}

func listNames(pages []live.Page) (list []string) {
	for _, page := range pages {
		list = append(list, page.Name)
	}
	return list
}

func TestClaims(t *testing.T) {
	g := live.New(live.DefaultOptions())
	links := []string{"b", "a", "a", "c", "d", "e", "f"}
	testutil.AssertNoError(t, g.SetLinks("home", links))
	assertClaims(t, g, 1)
	mustRefresh(t, g)
	assertClaims(t, g, 0)
	assertClaims(t, g, 2, "a", "b")
	g.Release("a")
	g.Release("a")
	testutil.AssertNoError(t, g.SetLinks("c", nil))
	testutil.AssertNoError(t, g.Merge("d", "home"))
	g.Remove("e")
	assertClaims(t, g, 9, "a", "f")

	// Claims outlast refreshes, and the loss of the page's last link.
	testutil.AssertNoError(t, g.SetLinks("home", nil))
	mustRefresh(t, g)
	testutil.AssertNoError(t, g.SetLinks("home", links))
	mustRefresh(t, g)
	assertClaims(t, g, 9, "e")
	g.Release("b")
	assertClaims(t, g, 9, "b")
}

func TestConcurrentCrawl(t *testing.T) {
	const pages = 3000
	g, m := live.New(live.DefaultOptions()), newReferenceModel()
	testutil.AssertNoError(t, g.Add(formatName(0)))
	path := filepath.Join(t.TempDir(), "graph")
	var mu sync.Mutex
	var workers sync.WaitGroup
	for worker := range 6 {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(uint64(worker), 0))
			for round := 0; ; round++ {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(2000))*time.Microsecond)
				snap, _ := g.Refresh(ctx)
				cancel()
				if snap.Pages() > 0 && len(snap.Frontier(1)) == 0 {
					return
				}
				var err error
				if worker == 0 && round%32 == 0 {
					err = g.Save(t.Context(), path)
				}
				for _, page := range g.Claim(20) {
					if random.IntN(5) == 0 {
						g.Release(page.Name)
						continue
					}
					links := append(randomLinks(random, 8, pages), formatName(random.IntN(pages)), formatName(1))
					mu.Lock()
					if _, twice := m.links[page.Name]; twice {
						t.Errorf("%s was fetched twice", page.Name)
					}
					m.setLinks(page.Name, links)
					mu.Unlock()
					temporary := "passing " + page.Name // enough of these trigger a compaction
					err = errors.Join(err, g.SetLinks(page.Name, links), g.SetLinks(temporary, links))
					g.Remove(temporary)
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	workers.Wait()
	m.check(t, mustRefresh(t, g), 0.85)
}

func TestSnapshotConvertsToGraph(t *testing.T) {
	empty, err := mustRefresh(t, live.New(live.DefaultOptions())).Graph(t.Context())
	if err != nil || empty.Nodes() != 0 {
		t.Fatalf("empty graph: %v", err)
	}
	p := newRandomPair(t, live.DefaultOptions(), 600)
	p.remove(formatName(3))
	p.merge(formatName(1), formatName(2))
	snap := mustRefresh(t, p.g)
	p.setLinks(formatName(0), []string{"later"})
	p.setLinks(formatName(0), nil)
	g, err := snap.Graph(t.Context())
	testutil.AssertNoError(t, err)
	if g.Nodes() != snap.Pages() || g.Edges() != snap.Links() {
		t.Fatalf("%d nodes and %d edges for %d pages and %d links", g.Nodes(), g.Edges(), snap.Pages(), snap.Links())
	}
	result, err := rank.PageRank(t.Context(), g, rank.DefaultOptions())
	testutil.AssertNoError(t, err)
	for v, expected := range result.Scores {
		page := g.Names().Name(uint32(v))
		if actual, ok := snap.Score(page); !ok || math.Abs(actual-expected) > snap.ErrorBound()+result.ErrorBound {
			t.Fatalf("%s scores %v, but %v in the graph", page, actual, expected)
		}
	}
}

func measureHeapBytes() int64 {
	runtime.GC()
	runtime.GC() // empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryIsProportionalToGraphSize(t *testing.T) {
	if testing.Short() {
		t.Skip("makes 80,000 edits")
	}
	const pages = 2000
	g, random, empty := live.New(live.Options{Damping: 0.5, Tol: 1e-3}), rand.New(rand.NewPCG(5, 6)), measureHeapBytes()
	var early int64
	for round := range 40 {
		for i := range pages {
			session := fmt.Sprint(formatName(i), "?session=", 100+round)
			testutil.AssertNoError(t, g.SetLinks(formatName(i), append(randomLinks(random, 12, pages), session)))
		}
		mustRefresh(t, g)
		if round == 3 {
			early = measureHeapBytes() - empty
		}
	}
	if late := measureHeapBytes() - empty; late > early*3/2 {
		t.Errorf("%d bytes after 4 crawls and %d after 40", early, late)
	}
	for i := 10; i < pages; i++ {
		g.Remove(formatName(i))
	}
	mustRefresh(t, g)
	if left := measureHeapBytes() - empty; left > early/4 {
		t.Errorf("%d of %d bytes are left after removing nearly every page", left, early)
	}
	runtime.KeepAlive(g)
}

func TestManualMatchesExample(t *testing.T) {
	example, err := os.ReadFile("example_test.go")
	testutil.AssertNoError(t, err)
	page, err := os.ReadFile("../../docs/crawlers.md")
	testutil.AssertNoError(t, err)
	_, code, _ := strings.Cut(string(page), "// crawl ")
	if code, _, _ = strings.Cut(code, "```"); code == "" || !strings.Contains(string(example), code) {
		t.Error("the code in docs/crawlers.md is not that of the example")
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	var g live.Graph
	testutil.AssertNoError(t, g.SetLinks("a", []string{"b"}))
	failed, err := g.Refresh(t.Context())
	if err == nil || !strings.Contains(err.Error(), "DefaultOptions") || len(g.Claim(1)) > 0 {
		t.Errorf("Refresh of a zero Graph returned error %v", err)
	}
	for _, snap := range []*live.Snapshot{failed, nil, {}} {
		_, hasScore := snap.Score("a")
		_, hasPage := snap.Page("a")
		converted := testutil.Must(snap.Graph(t.Context()))
		if hasScore || hasPage || len(snap.Frontier(10))+len(snap.Top(10))+snap.Pages()+int(snap.Links())+converted.Nodes() > 0 || snap.ErrorBound() != 0 {
			t.Errorf("snapshot %v is not empty", snap)
		}
	}
}

func TestLinksFollowChangedRedirects(t *testing.T) {
	g := live.New(live.DefaultOptions())
	testutil.AssertNoError(t, errors.Join(g.SetLinks("home", []string{"a"}), g.Merge("a", "b"), g.Merge("b", "c")))
	for _, step := range []struct {
		edit     func() error
		expected string
	}{
		{func() error { return nil }, "c"},
		{func() error { return g.Merge("b", "d") }, "d"},
		{func() error { g.Remove("b"); return nil }, "b"},
		{func() error { return g.SetLinks("a", nil) }, "a"},
	} {
		testutil.AssertNoError(t, step.edit())
		if actual := listNames(mustRefresh(t, g).Top(5)); !slices.Equal(actual, []string{step.expected, "home"}) {
			t.Fatalf("the pages are %v, expected %s and home", actual, step.expected)
		}
	}
}

// Each page of a path links to one unfetched page, whose exact score decreases with depth.
func TestFrontierIsOrderedFarFromSeeds(t *testing.T) {
	const depth = 300
	for _, ctx := range []context.Context{t.Context(), imminentDeadline{t.Context()}} {
		g := live.New(live.DefaultOptions())
		testutil.AssertNoError(t, errors.Join(g.Add("unreachable"), g.SetSeeds(map[string]float64{"0": 1})))
		expected := slices.Repeat([]string{"unreachable"}, depth+1)
		for i := depth - 1; i >= 0; i-- { // ids are in the opposite order
			expected[i] = fmt.Sprint("leaf", i)
			testutil.AssertNoError(t, g.SetLinks(fmt.Sprint(i), []string{expected[i], fmt.Sprint((i + 1) % depth)}))
		}
		testutil.Must(g.Refresh(ctx))
		actual := listNames(g.Claim(2 * depth))
		for i, page := range expected {
			// Scores near the error bound can swap with their neighbors.
			if position := slices.Index(actual, page); position < 0 || position < i-3 || position > i+3 {
				t.Fatalf("%s is claimed at position %d, expected about %d", page, position, i)
			}
		}
	}
}

// A large graph is updated on another goroutine, which Refresh abandons at its deadline.
func TestAbandonedRefreshCompletesInBackground(t *testing.T) {
	p := newRandomPair(t, live.DefaultOptions(), testutil.SelectSize(40_000, 15_000))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if snap, err := p.g.Refresh(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("bound %g, error %v", snap.ErrorBound(), err)
	} else if snap.Pages() > 0 {
		p.m.check(t, snap, 0.85)
	}
	p.m.check(t, testutil.Must(p.g.Refresh(t.Context())), 0.85)
}
