package live_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/live"
)

// A referenceModel implements the documented behavior of a Graph with maps.
type referenceModel struct {
	links     map[string][]link // of fetched pages, as given
	pinned    map[string]bool   // pages that exist without links to them
	redirects map[string]string // as given
	seeds     map[string]float64
}

type link struct {
	target string
	weight float64
}

func newReferenceModel() *referenceModel {
	return &referenceModel{map[string][]link{}, map[string]bool{}, map[string]string{}, map[string]float64{}}
}

// listChain returns name, followed by the names that it redirects through.
func (m *referenceModel) listChain(name string) (chain []string) {
	for ; name != ""; name = m.redirects[name] {
		chain = append(chain, name)
	}
	return chain
}

func (m *referenceModel) resolve(name string) string {
	for m.redirects[name] != "" {
		name = m.redirects[name]
	}
	return name
}

func (m *referenceModel) addLinks(page string, targets []string) {
	delete(m.redirects, page)
	row := m.links[page]
	for _, target := range targets {
		row = append(row, link{target, 1})
	}
	m.links[page], m.pinned[page] = row, true
}

func (m *referenceModel) setLinks(page string, targets []string, weights ...float64) {
	delete(m.links, page)
	m.addLinks(page, targets)
	for i, weight := range weights {
		m.links[page][i].weight = weight
	}
}

func (m *referenceModel) remove(page string) {
	if m.redirects[page] != "" {
		delete(m.redirects, page)
		return
	}
	delete(m.seeds, page)
	delete(m.links, page)
	delete(m.pinned, page)
	for source, row := range m.links {
		m.links[source] = slices.DeleteFunc(row, func(l link) bool { return m.resolve(l.target) == page })
	}
	redirects := maps.Clone(m.redirects)
	maps.DeleteFunc(redirects, func(from, _ string) bool { return m.resolve(from) == page })
	m.redirects = redirects
}

func (m *referenceModel) merge(from, target string) {
	if slices.Contains(m.listChain(target), from) {
		m.addLinks(target, nil)
	}
	if from == target {
		return
	}
	m.redirects[from] = target
	if weight, ok := m.seeds[from]; ok {
		m.seeds[m.resolve(from)] += weight
		m.pinned[m.resolve(from)] = true
	}
	delete(m.seeds, from)
	delete(m.links, from)
	delete(m.pinned, from)
}

func (m *referenceModel) checkInLinks(t testutil.T, g *live.Graph, page string) {
	var expected []live.InLink
	for _, source := range slices.Sorted(maps.Keys(m.links)) {
		for _, l := range m.links[source] {
			if m.resolve(l.target) == m.resolve(page) {
				expected = append(expected, live.InLink{Source: source, Weight: l.weight})
			}
		}
	}
	actual := g.InLinks(page)
	slices.SortStableFunc(actual, func(a, b live.InLink) int { return strings.Compare(a.Source, b.Source) })
	if !slices.Equal(actual, expected) {
		t.Fatalf("in-links of %s are %v, expected %v", page, actual, expected)
	}
}

// solve ranks the model with rank.PageRank.
func (m *referenceModel) solve(t testutil.T, damping float64) (scores map[string]float64, bound float64) {
	nodes := map[string]graph.Node{}
	node := func(name string) graph.Node {
		if _, ok := nodes[name]; !ok {
			nodes[name] = graph.Node(len(nodes))
		}
		return nodes[name]
	}
	b := graph.NewBuilder(graph.BuildOptions{})
	for _, page := range slices.Sorted(maps.Keys(m.pinned)) {
		source := node(page)
		for _, l := range m.links[page] {
			b.AddWeighted(source, node(m.resolve(l.target)), l.weight)
		}
	}
	for _, target := range slices.Sorted(maps.Values(m.redirects)) {
		node(m.resolve(target))
	}
	if len(nodes) == 0 {
		return nil, 0
	}
	g, err := b.Build(context.Background(), graph.DenseNames(len(nodes)))
	testutil.AssertNoError(t, err)
	opt := rank.DefaultOptions()
	opt.Damping, opt.Tol, opt.Method = damping, 1e-13/(1-damping), rank.Power
	if len(m.seeds) > 0 {
		opt.Teleport = make([]float64, len(nodes))
		for page, w := range m.seeds {
			opt.Teleport[nodes[page]] = w
		}
	}
	result, err := rank.PageRank(context.Background(), g, opt)
	testutil.AssertNoError(t, err)
	scores = map[string]float64{}
	for name, v := range nodes {
		scores[name] = result.Scores[v]
	}
	return scores, result.ErrorBound
}

// listReachable returns the pages that a seed leads to.
func (m *referenceModel) listReachable() map[string]bool {
	reachable := map[string]bool{}
	for queue := slices.Collect(maps.Keys(m.seeds)); len(queue) > 0; queue = queue[1:] {
		if page := queue[0]; !reachable[page] {
			reachable[page] = true
			for _, l := range m.links[page] {
				queue = append(queue, m.resolve(l.target))
			}
		}
	}
	return reachable
}

// check compares everything that a snapshot says with the model.
func (m *referenceModel) check(t testutil.T, snap *live.Snapshot, damping float64) {
	t.Helper()
	expected, referenceBound := m.solve(t, damping)
	all := snap.Top(math.MaxInt)
	if len(all) != len(expected) || snap.Pages() != len(expected) {
		t.Fatalf("Top lists %d pages and Pages is %d, expected %d", len(all), snap.Pages(), len(expected))
	}
	reachable := m.listReachable()
	var distance, sum float64
	var links int64
	var frontier []live.Page
	for i, page := range all {
		exact, known := expected[page.Name]
		delete(expected, page.Name)
		row, fetched := m.links[page.Name]
		score, _ := snap.Score(page.Name)
		if !known || fetched != page.Fetched || score != page.Score || !(score >= 0) || i > 0 && score > all[i-1].Score {
			t.Fatalf("position %d is %+v with Score %v; known %v, fetched %v", i, page, score, known, fetched)
		}
		if isReachable := reachable[page.Name]; len(m.seeds) > 0 && (score != 0 && !isReachable || score == 0 && isReachable && damping > 0) {
			t.Fatalf("%s scores %v; reachable from the seeds: %v", page.Name, score, isReachable)
		}
		if !fetched {
			frontier = append(frontier, page)
		}
		distance, sum, links = distance+math.Abs(score-exact)/2, sum+score, links+int64(len(row))
	}
	if !(distance <= snap.ErrorBound()+referenceBound) || len(all) > 0 && math.Abs(sum-1) > 1e-12 {
		t.Fatalf("distance %g, bound %g, sum %v", distance, snap.ErrorBound(), sum)
	}
	if actual := snap.Frontier(math.MaxInt); !slices.Equal(actual, frontier) || snap.Links() != links {
		t.Fatalf("frontier %v and %d links, expected %v and %d", actual, snap.Links(), frontier, links)
	}
	for from, target := range m.redirects {
		if page, _ := snap.Page(from); page.Name != m.resolve(target) {
			t.Fatalf("%s stands for %q, expected %s", from, page.Name, target)
		}
	}
}

func newOptions(damping, tolerance float64) live.Options {
	opt := live.DefaultOptions()
	opt.Damping, opt.Tol = damping, tolerance
	return opt
}

func mustRefresh(t testutil.T, g *live.Graph) *live.Snapshot {
	t.Helper()
	snap, err := g.Refresh(context.Background())
	testutil.AssertNoError(t, err)
	return snap
}

// A modelPair applies each edit to a graph and to its model.
type modelPair struct {
	t testutil.T
	g *live.Graph
	m *referenceModel
}

func (p *modelPair) setLinks(page string, links []string) {
	testutil.AssertNoError(p.t, p.g.SetLinks(page, links))
	p.m.setLinks(page, links)
}

func (p *modelPair) addLinks(page string, links []string) {
	testutil.AssertNoError(p.t, p.g.AddLinks(page, links...))
	p.m.addLinks(page, links)
}

func (p *modelPair) merge(from, target string) {
	testutil.AssertNoError(p.t, p.g.Merge(from, target))
	p.m.merge(from, target)
}

func (p *modelPair) remove(page string) {
	p.g.Remove(page)
	p.m.remove(page)
}

// countdownContext expires after a number of calls to Err, so that a deadline falls at
// the same point in every run.
type countdownContext struct {
	context.Context
	polls chan struct{}
}

func expireAfterPolls(pollCount int) countdownContext {
	return countdownContext{context.Background(), make(chan struct{}, pollCount)}
}

func (c countdownContext) Err() error {
	select {
	case c.polls <- struct{}{}:
		return nil
	default:
		return context.DeadlineExceeded
	}
}

// imminentDeadline is a context whose deadline is too near for a full solve.
type imminentDeadline struct{ context.Context }

func (imminentDeadline) Deadline() (time.Time, bool) { return time.Now(), true }

func formatName(i int) string { return fmt.Sprint(i%5, "/", i) }

func randomLinks(random *rand.Rand, maxCount, pages int) []string {
	links := make([]string, random.IntN(maxCount+1))
	for i := range links {
		links[i] = formatName(random.IntN(1 + random.IntN(pages)))
	}
	return links
}

func TestAnyHistoryMatchesBatchSolve(t *testing.T) {
	path := filepath.Join(t.TempDir(), "graph")
	rapid.Check(t, func(t *rapid.T) {
		opt := newOptions(rapid.SampledFrom([]float64{0.85, 0.5, 0.95, 0}).Draw(t, "damping"), rapid.SampledFrom([]float64{1e-6, 1e-10, 1e-2}).Draw(t, "tol"))
		pages := rapid.SampledFrom([]int{4, 12, 700}).Draw(t, "pages")
		page := rapid.Map(rapid.IntRange(0, pages-1), formatName)
		links := rapid.SliceOfN(page, 0, 6)
		p := &modelPair{t, live.New(opt), newReferenceModel()}
		earlier, listed := mustRefresh(t, p.g), []live.Page{}

		t.Repeat(map[string]func(*rapid.T){
			"set links": func(t *rapid.T) { p.setLinks(page.Draw(t, "page"), links.Draw(t, "links")) },
			"add links": func(t *rapid.T) { p.addLinks(page.Draw(t, "page"), links.Draw(t, "links")) },
			"merge":     func(t *rapid.T) { p.merge(page.Draw(t, "from"), page.Draw(t, "target")) },
			"remove":    func(t *rapid.T) { p.remove(page.Draw(t, "page")) },
			"set weighted links": func(t *rapid.T) {
				source, targets := page.Draw(t, "page"), links.Draw(t, "links")
				weights := rapid.SliceOfN(rapid.SampledFrom([]float64{1, 0.1, 7, 1e-30, 1e30}), len(targets), len(targets)).Draw(t, "weights")
				testutil.AssertNoError(t, p.g.SetWeightedLinks(source, targets, weights))
				p.m.setLinks(source, targets, weights...)
			},
			"in-links": func(t *rapid.T) { p.m.checkInLinks(t, p.g, page.Draw(t, "page")) },
			"add": func(t *rapid.T) {
				added := page.Draw(t, "page")
				testutil.AssertNoError(t, p.g.Add(added))
				p.m.pinned[p.m.resolve(added)] = true
			},
			"crawl": func(t *rapid.T) {
				random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
				for range pages / 2 {
					p.setLinks(formatName(random.IntN(pages)), randomLinks(random, 6, pages))
				}
			},
			"temporary links": func(t *rapid.T) { // enough to trigger a compaction
				hub, temporary := page.Draw(t, "page"), make([]string, 500)
				for i := range temporary {
					temporary[i] = formatName(pages + i)
				}
				p.setLinks(hub, temporary)
				if rapid.Bool().Draw(t, "refresh between") {
					mustRefresh(t, p.g)
				}
				p.setLinks(hub, nil)
			},
			"seeds": func(t *rapid.T) {
				seeds := rapid.MapOfN(page, rapid.SampledFrom([]float64{1, 0.3, 7, 1e-100, 1e100}), 0, 3).Draw(t, "seeds")
				testutil.AssertNoError(t, p.g.SetSeeds(seeds))
				clear(p.m.seeds)
				for seed, w := range seeds {
					p.m.seeds[p.m.resolve(seed)] += w
					p.m.pinned[p.m.resolve(seed)] = true
				}
			},
			"restore": func(t *rapid.T) {
				testutil.AssertNoError(t, p.g.Save(context.Background(), path))
				var err error
				p.g, err = live.Load(context.Background(), path, opt)
				testutil.AssertNoError(t, err)
			},
			"refresh": func(t *rapid.T) {
				var ctx context.Context = expireAfterPolls(rapid.SampledFrom([]int{1 << 30, 0, 1, 3, 10}).Draw(t, "polls"))
				if rapid.Bool().Draw(t, "near deadline") {
					ctx = imminentDeadline{ctx}
				}
				snap, err := p.g.Refresh(ctx)
				if err == nil && snap.ErrorBound() > opt.Tol || err != nil && !errors.Is(err, context.DeadlineExceeded) {
					t.Fatalf("bound %g, error %v", snap.ErrorBound(), err)
				}
				p.m.check(t, snap, opt.Damping)
				if !slices.Equal(earlier.Top(math.MaxInt), listed) {
					t.Fatalf("an earlier snapshot changed")
				}
				earlier, listed = snap, snap.Top(math.MaxInt)
			},
		})
		p.m.check(t, mustRefresh(t, p.g), opt.Damping)
	})
}

func TestRoundingErrorStaysBoundedOverMillionEdits(t *testing.T) {
	edits := testutil.SelectSize(1_000_000, 20_000)
	const pages = 200
	opt := live.Options{Damping: 0.5, Tol: 1e-11}
	p := &modelPair{t, live.New(opt), newReferenceModel()}
	random := rand.New(rand.NewPCG(1, 2))
	for i := 1; i <= edits; i++ {
		switch page := formatName(random.IntN(pages)); random.IntN(200) {
		case 0:
			p.remove(page)
		case 1:
			p.merge(page, formatName(random.IntN(pages)))
		default:
			p.setLinks(page, randomLinks(random, 4, pages))
		}
		if i%20 != 0 {
			continue
		}
		// Refreshes only apply the edits, or push under an imminent deadline, so that no
		// full solve resets the rounding error unless the solver requires it.
		var ctx context.Context = expireAfterPolls(0)
		if i%500 == 0 {
			ctx = imminentDeadline{t.Context()}
		}
		snap, err := p.g.Refresh(ctx)
		if i%(edits/10) == 0 {
			if err != nil || snap.ErrorBound() > opt.Tol {
				t.Fatalf("after %d edits: bound %g, error %v", i, snap.ErrorBound(), err)
			}
			p.m.check(t, snap, opt.Damping)
		}
	}
}
