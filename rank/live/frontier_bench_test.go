package live_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/live"
)

func formatURL(host, page int) string {
	return "https://www.host-" + strconv.Itoa(host) + ".example/articles/page-" + strconv.Itoa(page) + ".html"
}

// newHostGraph returns a refreshed graph in which the first page of each host links to
// pagesPerHost unfetched ones, with random weights.
func newHostGraph(b *testing.B, opt live.Options, hostCount, pagesPerHost int) *live.Graph {
	g, random := live.New(opt), rand.New(rand.NewPCG(1, 1))
	links, weights := make([]string, pagesPerHost), make([]float64, pagesPerHost)
	for host := range hostCount {
		for i := range links {
			links[i], weights[i] = formatURL(host, i+1), 1+random.Float64()
		}
		testutil.AssertNoError(b, g.SetWeightedLinks(formatURL(host, 0), links, weights))
	}
	mustRefresh(b, g)
	return g
}

// BenchmarkClaim claims and completes a million pages of 100,000 hosts on one goroutine,
// with one claim per host and leases, while some other hosts are blocked.
func BenchmarkClaim(b *testing.B) {
	const hostCount, pagesPerHost = 100_000, 10
	for _, blockedCount := range []int{0, 100_000} {
		b.Run(fmt.Sprint("blocked=", blockedCount), func(b *testing.B) {
			opt := live.DefaultOptions()
			opt.HostPolicy, opt.LeaseDuration = live.HostPolicy{MaxClaims: 1}, time.Hour
			for b.Loop() {
				g := newHostGraph(b, opt, hostCount+blockedCount, pagesPerHost)
				g.Claim(blockedCount)
				start, claimedCount := time.Now(), 0
				for pages := g.Claim(16); len(pages) > 0; pages = g.Claim(16) {
					for _, page := range pages {
						testutil.AssertNoError(b, g.SetLinks(page.Name, nil))
					}
					claimedCount += len(pages)
				}
				if claimedCount != hostCount*pagesPerHost {
					b.Fatalf("claimed %d pages", claimedCount)
				}
				b.ReportMetric(float64(claimedCount)/time.Since(start).Seconds(), "pages/s")
			}
		})
	}
}

// BenchmarkDeadline reports the largest overrun of a 10 ms deadline, and the longest edit,
// from 13 million new links through their compaction until the tolerance is met.
func BenchmarkDeadline(b *testing.B) {
	w := getMillionPageWeb()
	for b.Loop() {
		g := w.crawl(b, 2)
		var maxOverrun, maxEdit time.Duration
		editing, stopEditing := context.WithCancel(b.Context())
		var editor sync.WaitGroup
		editor.Go(func() {
			for u := 0; editing.Err() == nil; u++ {
				start := time.Now()
				if err := g.AddLinks(w.urls[u*7919%len(w.urls)]); err != nil {
					b.Error(err)
				}
				maxEdit = max(maxEdit, time.Since(start))
				time.Sleep(time.Millisecond)
			}
		})
		for converged := false; !converged; {
			deadline := time.Now().Add(10 * time.Millisecond)
			ctx, cancel := context.WithDeadline(b.Context(), deadline)
			snap, _ := g.Refresh(ctx) // the error is the deadline
			maxOverrun, converged = max(maxOverrun, time.Since(deadline)), snap.Pages() > 0 && snap.ErrorBound() <= live.DefaultOptions().Tol
			cancel()
		}
		stopEditing()
		editor.Wait()
		b.ReportMetric(maxOverrun.Seconds()*1e3, "ms-overrun")
		b.ReportMetric(maxEdit.Seconds()*1e3, "ms-longest-edit")
	}
}

// BenchmarkTwentyMillionPages grows a graph of 200,000 hosts to 20 million pages, of which
// 4 million are fetched with 13 links each, and refreshes five times on the way.
func BenchmarkTwentyMillionPages(b *testing.B) {
	const hostCount, fetchedPerHost = 200_000, 20
	for b.Loop() {
		opt, random := live.DefaultOptions(), rand.New(rand.NewPCG(1, 1))
		opt.HostPolicy.MaxClaims = 1
		g, links := live.New(opt), make([]string, 13)
		var peakBytes int64
		sampling, stopSampling := context.WithCancel(b.Context())
		var sampler sync.WaitGroup
		sampler.Go(func() {
			for ; sampling.Err() == nil; time.Sleep(10 * time.Millisecond) {
				peakBytes = max(peakBytes, memory.GetResidentBytes())
			}
		})
		for page := range fetchedPerHost {
			for host := range hostCount {
				for i := range links {
					switch {
					case i < 5: // new pages
						links[i] = formatURL(host, 5*page+i+1)
					case i < 12:
						links[i] = formatURL(host, random.IntN(5*page+1))
					default:
						links[i] = formatURL(random.IntN(hostCount), 0)
					}
				}
				testutil.AssertNoError(b, g.SetLinks(formatURL(host, page), links))
			}
			if page%4 == 3 {
				mustRefresh(b, g)
			}
		}
		b.ReportMetric(float64(mustRefresh(b, g).Pages()), "pages")
		b.ReportMetric(float64(len(g.Claim(2*hostCount))), "claims")
		stopSampling()
		sampler.Wait()
		b.ReportMetric(float64(peakBytes)/(1<<30), "GiB-peak-RSS")
	}
}

// A crawlOrder records the links of the pages last fetched, and returns up to k more to fetch.
type crawlOrder func(fetched []graph.Node, k int) []graph.Node

func newPageRankOrder(b *testing.B, out *graph.Adjacency) crawlOrder {
	g := live.New(live.DefaultOptions())
	return func(fetched []graph.Node, k int) (next []graph.Node) {
		for _, u := range fetched {
			var links []string
			for _, v := range out.Row(u).Nodes {
				links = append(links, strconv.Itoa(int(v)))
			}
			testutil.AssertNoError(b, g.SetLinks(strconv.Itoa(int(u)), links))
		}
		mustRefresh(b, g)
		for _, page := range g.Claim(k) {
			next = append(next, graph.Node(testutil.Must(strconv.Atoi(page.Name))))
		}
		return next
	}
}

// newQueueOrder returns breadth-first order or, with byInDegree, descending order of the
// number of links from fetched pages.
func newQueueOrder(out *graph.Adjacency, start graph.Node, byInDegree bool) crawlOrder {
	var queue []graph.Node
	inDegree := make([]int, len(out.Offsets))
	inDegree[start] = 1
	return func(fetched []graph.Node, k int) (next []graph.Node) {
		for _, u := range fetched {
			for _, v := range out.Row(u).Nodes {
				if inDegree[v] == 0 {
					queue = append(queue, v)
				}
				inDegree[v]++
			}
		}
		if byInDegree {
			slices.SortStableFunc(queue, func(u, v graph.Node) int { return inDegree[v] - inDegree[u] })
		}
		k = min(k, len(queue))
		next, queue = slices.Clone(queue[:k]), queue[k:]
		return next
	}
}

// BenchmarkSimulatedCrawl crawls cnr-2000 in batches of 100 pages, and reports the percentage
// of its total PageRank fetched after each number of pages. Figures are means over five
// random start pages of the largest strong component.
func BenchmarkSimulatedCrawl(b *testing.B) {
	const batchSize, startCount = 100, 5
	checkpoints := []int{1000, 3000, 10_000, 30_000, 100_000, 200_000}
	g, _, err := ingest.Load(b.Context(), []string{testutil.DataPath(b, "cnr-2000.txt.zst")}, ingest.Options{})
	testutil.AssertNoError(b, err)
	out, scores := testutil.Must(g.OutEdges(b.Context())), testutil.Must(rank.PageRank(b.Context(), g, rank.DefaultOptions())).Scores
	componentOf, members := testutil.Must(g.Components(b.Context())).Of, map[uint32][]graph.Node{}
	var largest []graph.Node
	for v, component := range componentOf {
		members[component] = append(members[component], graph.Node(v))
		if len(members[component]) > len(largest) {
			largest = members[component]
		}
	}
	for _, order := range []string{"pagerank", "breadth-first", "in-degree"} {
		b.Run("order="+order, func(b *testing.B) {
			for b.Loop() {
				random, percentages := rand.New(rand.NewPCG(1, 1)), make([]float64, len(checkpoints))
				for range startCount {
					batch := []graph.Node{largest[random.IntN(len(largest))]}
					getNext := newQueueOrder(out, batch[0], order == "in-degree")
					if order == "pagerank" {
						getNext = newPageRankOrder(b, out)
					}
					fetchedCount, fetchedScore := 1, scores[batch[0]]
					for i, checkpoint := range checkpoints {
						for fetchedCount < checkpoint && len(batch) > 0 {
							batch = getNext(batch, min(batchSize, checkpoint-fetchedCount))
							for _, u := range batch {
								fetchedCount, fetchedScore = fetchedCount+1, fetchedScore+scores[u]
							}
						}
						percentages[i] += 100 * fetchedScore / startCount
					}
				}
				for i, checkpoint := range checkpoints {
					b.ReportMetric(percentages[i], fmt.Sprintf("%%-at-%06d", checkpoint))
				}
			}
		})
	}
}
