package live_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/graph/network"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/live"
)

// A webGraph is a generated graph with URLs, which the benchmarks edit.
type webGraph struct {
	hosts []graph.Node // the first page of each, and then the number of pages
	urls  []string
	rows  [][]graph.Node
}

func generateWeb(pages int) webGraph {
	generator, err := gen.Web(gen.Options{Nodes: pages, Seed: 1})
	if err != nil {
		panic(err)
	}
	w := webGraph{hosts: generator.Hosts(), rows: make([][]graph.Node, pages)}
	for host, end := range w.hosts[1:] {
		for page := range end - w.hosts[host] {
			w.urls = append(w.urls, fmt.Sprintf("https://www.host-%d.example/articles/page-%d.html", host, page))
		}
	}
	for i := range generator.Blocks() {
		for u, targets := range generator.Block(i) {
			w.rows[u] = slices.Clone(targets)
		}
	}
	return w
}

var getMillionPageWeb = sync.OnceValue(func() webGraph { return generateWeb(1 << 20) })

func (w webGraph) appendLinkURLs(dst []string, u int) []string {
	for _, v := range w.rows[u] {
		dst = append(dst, w.urls[v])
	}
	return dst
}

// crawl gives the web to a new graph from several goroutines. Pages with no
// links stay unfetched.
func (w webGraph) crawl(b *testing.B, goroutines int) *live.Graph {
	g := live.New(live.DefaultOptions())
	part := func(i int) {
		var links []string
		for u := len(w.rows) * i / goroutines; u < len(w.rows)*(i+1)/goroutines; u++ {
			if links = w.appendLinkURLs(links[:0], u); len(links) > 0 {
				if err := g.SetLinks(w.urls[u], links); err != nil {
					b.Error(err)
				}
			}
		}
	}
	var others sync.WaitGroup
	for i := 1; i < goroutines; i++ {
		others.Go(func() { part(i) })
	}
	part(0)
	others.Wait()
	return g
}

// timeBatchRanking ranks the web by number, with no URLs, and returns the time of each stage.
func (w webGraph) timeBatchRanking(b *testing.B) (build, solve time.Duration) {
	start := time.Now()
	builder := graph.NewBuilder(graph.BuildOptions{})
	capacity := min(1<<17, 16*len(w.rows))
	src, dst := make([]graph.Node, 0, capacity), make([]graph.Node, 0, capacity)
	for u, row := range w.rows {
		for _, v := range row {
			src, dst = append(src, graph.Node(u)), append(dst, v)
		}
		if len(src) >= 1<<16 || u == len(w.rows)-1 {
			builder.AddBatch(0, src, dst, nil)
			src, dst = src[:0], dst[:0]
		}
	}
	g, err := builder.Build(context.Background(), graph.DenseNames(len(w.rows)))
	testutil.AssertNoError(b, err)
	build = time.Since(start)
	opt := rank.DefaultOptions()
	opt.Tol = live.DefaultOptions().Tol
	_, err = rank.PageRank(context.Background(), g, opt)
	testutil.AssertNoError(b, err)
	return build, time.Since(start) - build
}

func BenchmarkAdd(b *testing.B) {
	w := getMillionPageWeb()
	var links int64
	for _, row := range w.rows {
		links += int64(len(row))
	}
	for b.Loop() {
		w.crawl(b, 2)
	}
	b.ReportMetric(float64(links)*float64(b.N)/b.Elapsed().Seconds()/1e6, "Mlinks/s")
}

// BenchmarkMemory reports the heap that a ranked graph holds beyond its URL
// text, and that as a share of 16 bytes a link plus 100 a page.
func BenchmarkMemory(b *testing.B) {
	for _, shape := range []string{"crawled", "recrawled", "frontier"} {
		b.Run("graph="+shape, func(b *testing.B) {
			w := getMillionPageWeb().clone()
			if shape == "frontier" { // one link to each page, and nine in ten unfetched
				clear(w.rows)
				for v := 1; v < len(w.rows); v++ {
					w.rows[v/10] = append(w.rows[v/10], graph.Node(v))
				}
			}
			for b.Loop() {
				before := measureHeapBytes()
				g := w.crawl(b, 1)
				if shape == "recrawled" {
					mustRefresh(b, g)
					w.clone().applyEdits(b, g, "one-link", len(w.rows), rand.New(rand.NewPCG(1, 1)))
				}
				snap := mustRefresh(b, g)
				held := measureHeapBytes() - before
				for _, url := range w.urls {
					if _, ok := snap.Score(url); ok {
						held -= int64(len(url))
					}
				}
				b.ReportMetric(float64(held)/float64(snap.Pages()), "B/page")
				b.ReportMetric(float64(snap.Links())/float64(snap.Pages()), "links/page")
				b.ReportMetric(float64(held)/float64(16*snap.Links()+100*int64(snap.Pages())), "of-limit")
				runtime.KeepAlive(g)
			}
		})
	}
}

func (w webGraph) clone() *webGraph {
	return &webGraph{w.hosts, slices.Clone(w.urls), slices.Clone(w.rows)}
}

// applyEdits edits random fetched pages, in w and in g.
func (w *webGraph) applyEdits(b *testing.B, g *live.Graph, kind string, pages int, random *rand.Rand) {
	n := int(w.hosts[len(w.hosts)-1])
	for pages > 0 {
		u := random.IntN(n)
		row := slices.Clone(w.rows[u])
		host, _ := slices.BinarySearch(w.hosts, graph.Node(u+1))
		first, end := w.hosts[host-1], w.hosts[host]
		local := func(v graph.Node) bool { return first <= v && v < end }
		if !slices.ContainsFunc(row, local) && (kind == "one-link" || len(row) == 0) {
			continue
		}
		switch kind {
		case "one-link": // a link within the host moves to a random page of the host
			i := random.IntN(len(row))
			for !local(row[i]) {
				i = random.IntN(len(row))
			}
			row[i] = first + random.Uint32N(end-first)
		case "far-link": // the page gains a link to a random page of any host
			row = append(row, graph.Node(random.IntN(n)))
		case "all-links": // every link moves to a random page of any host
			for i := range row {
				row[i] = graph.Node(random.IntN(n))
			}
		case "new-page": // the page links to a new one, which has the same links
			v := len(w.urls)
			w.urls, w.rows = append(w.urls, fmt.Sprint(w.urls[u], "/", v)), append(w.rows, w.rows[u])
			testutil.AssertNoError(b, g.SetLinks(w.urls[v], w.appendLinkURLs(nil, v)))
			row = append(row, graph.Node(v))
		}
		w.rows[u] = row
		testutil.AssertNoError(b, g.SetLinks(w.urls[u], w.appendLinkURLs(nil, u)))
		pages--
	}
}

// BenchmarkRefresh times Refresh and Top(100) after each round of edits, and
// reports how many times faster that is than each way of starting over:
//
//	x-solve   rank.PageRank alone, on a graph that is already built
//	x-batch   building that graph from numbers, and rank.PageRank
//	x-cold    the first Refresh of a live graph that has all the links
//	x-rebuild  giving every URL to a new live graph, and its first Refresh
//
// The sizes of one kind of change follow each other on one graph.
func BenchmarkRefresh(b *testing.B) {
	for _, kind := range []string{"one-link", "far-link", "all-links", "new-page"} {
		b.Run("change="+kind, func(b *testing.B) {
			w, random := getMillionPageWeb().clone(), rand.New(rand.NewPCG(7, 8))
			start := time.Now()
			g := w.crawl(b, 2)
			filled := time.Now()
			mustRefresh(b, g)
			cold, rebuild := time.Since(filled), time.Since(start)
			for _, size := range []struct{ pages, rounds int }{{100, 100}, {1, 100}, {10_000, 3}, {100_000, 3}} {
				if kind == "all-links" {
					size.rounds = min(size.rounds, 21) // each disturbs the whole graph
				}
				b.Run(fmt.Sprint("pages=", size.pages), func(b *testing.B) {
					var elapsed time.Duration
					var solves, batches []float64
					for b.Loop() {
						for round := range size.rounds {
							if round%((size.rounds+2)/3) == 0 {
								build, solve := w.timeBatchRanking(b)
								solves, batches = append(solves, solve.Seconds()), append(batches, (build+solve).Seconds())
							}
							w.applyEdits(b, g, kind, size.pages, random)
							start := time.Now()
							mustRefresh(b, g).Top(100)
							elapsed += time.Since(start)
						}
					}
					round := elapsed.Seconds() / float64(b.N*size.rounds)
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(1000*round, "ms/round")
					b.ReportMetric(median(solves)/round, "x-solve")
					b.ReportMetric(median(batches)/round, "x-batch")
					b.ReportMetric(cold.Seconds()/round, "x-cold")
					b.ReportMetric(rebuild.Seconds()/round, "x-rebuild")
				})
			}
		})
	}
}

func median(x []float64) float64 {
	slices.Sort(x)
	return x[len(x)/2]
}

// BenchmarkSmall builds and ranks a small graph. Gonum stops on the L2 size of a
// step, so at the same nominal tolerance it proves less.
func BenchmarkSmall(b *testing.B) {
	for _, n := range []int{10, 100, 1000, 10_000} {
		w := generateWeb(n)
		for u := range w.rows { // gonum's graph takes no loops
			w.rows[u] = slices.DeleteFunc(w.rows[u], func(v graph.Node) bool { return int(v) == u })
		}
		run := func(engine string, once func(*testing.B)) {
			b.Run(fmt.Sprintf("nodes=%d/engine=%s", n, engine), func(b *testing.B) {
				for b.Loop() {
					once(b)
				}
			})
		}
		run("rank", func(b *testing.B) { w.timeBatchRanking(b) })
		run("live", func(b *testing.B) { mustRefresh(b, w.crawl(b, 1)) })
		run("gonum", func(*testing.B) {
			g := simple.NewDirectedGraph()
			for u := range w.rows {
				g.AddNode(simple.Node(u))
			}
			for u, row := range w.rows {
				for _, v := range row {
					g.SetEdge(simple.Edge{F: simple.Node(u), T: simple.Node(v)})
				}
			}
			network.PageRankSparse(g, 0.85, 1e-6)
		})
	}
}
