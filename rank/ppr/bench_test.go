package ppr

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// BenchmarkQueries measures the top 50 from random seeds, on the stored graph that
// SURFER_BENCH_GRAPH names. Seeds with no out-edge are trivial, and are skipped
// where the case says "linked".
func BenchmarkQueries(b *testing.B) {
	path := os.Getenv("SURFER_BENCH_GRAPH")
	if path == "" {
		b.Skip("set SURFER_BENCH_GRAPH to a .surf file")
	}
	ctx := b.Context()
	g := testutil.Must(graph.Open(ctx, path, graph.BuildOptions{}))
	defer func() { testutil.AssertNoError(b, g.Close()) }()
	engine, r := testutil.Must(New(ctx, g, DefaultOptions())), rand.New(rand.NewPCG(11, 12))
	drawQueries := func(count int, linked bool) (queries []Query) {
		for len(queries) < count {
			if v := graph.Node(r.IntN(g.Nodes())); !linked || g.OutDegree(v) > 0 {
				queries = append(queries, Query{Seeds: []Seed{{v, 1}}, Top: 50})
			}
		}
		return queries
	}
	b.Run("latency", func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			q, start := drawQueries(1, false)[0], time.Now()
			testutil.Must(engine.Query(ctx, q))
			times = append(times, time.Since(start))
		}
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
	})
	b.Run("linked-against-separate", func(b *testing.B) {
		const batchSize, separateSize = 96, 8
		var together, separate time.Duration
		for b.Loop() {
			queries, start := drawQueries(batchSize, true), time.Now()
			collectResults(b, engine, queries)
			together, start = together+time.Since(start), time.Now()
			for _, q := range queries[:separateSize] {
				opt := rank.DefaultOptions()
				opt.Tol, opt.Teleport = 1e-6, make([]float64, g.Nodes())
				opt.Teleport[q.Seeds[0].Node] = 1
				rank.Top(testutil.Must(rank.PageRank(ctx, g, opt)).Scores, q.Top, nil)
			}
			separate += time.Since(start)
		}
		b.ReportMetric(float64(b.N*batchSize)/together.Seconds(), "queries/s")
		b.ReportMetric(separate.Seconds()/separateSize/(together.Seconds()/batchSize), "speed-up")
	})
}
