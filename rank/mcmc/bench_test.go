package mcmc_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/samplemv"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank/mcmc"
)

type logProber func([]float64) float64

func (f logProber) LogProb(x []float64) float64 { return f(x) }

// One operation is one step. Both samplers take the same normal steps on the same
// target, on one thread, and store every state.
func BenchmarkMetropolis(b *testing.B) {
	const sigma, rows = 0.7, 4096
	for _, n := range []int{1, 10, 100} {
		batch := mat.NewDense(rows, n, nil)
		b.Run(fmt.Sprintf("dimensions=%d/sampler=surfer", n), func(b *testing.B) {
			b.ReportAllocs()
			row := 0
			_, err := mcmc.Sample(b.Context(), mcmc.Metropolis(standardNormal, mcmc.RandomWalk(sigma)), startAtOrigin(n),
				mcmc.Options{Chains: 1, Samples: b.N, Thin: 1}, func(_ int, x []float64) { batch.SetRow(row%rows, x); row++ })
			if err != nil {
				b.Fatal(err)
			}
		})
		src, covariance := rand.NewPCG(1, 1), mat.NewSymDense(n, nil)
		covariance.CopySym(mat.NewDiagDense(n, slices.Repeat([]float64{sigma * sigma}, n)))
		normal, _ := samplemv.NewProposalNormal(covariance, src)
		for name, proposal := range map[string]samplemv.MHProposal{"gonum": normal, "gonum-lean": minimalProposal{rand.New(src), sigma}} {
			b.Run(fmt.Sprintf("dimensions=%d/sampler=%s", n, name), func(b *testing.B) {
				b.ReportAllocs()
				sampler := samplemv.MetropolisHastingser{Initial: make([]float64, n), Target: logProber(standardNormal), Proposal: proposal, Src: src}
				for left := b.N; left > 0; left -= rows {
					sampler.Sample(mat.NewDense(min(left, rows), n, batch.RawMatrix().Data[:min(left, rows)*n]))
					copy(sampler.Initial, batch.RawRowView(rows-1))
				}
			})
		}
	}
}

// minimalProposal is the cheapest proposal that gonum's interface allows, to compare the loops alone.
type minimalProposal struct {
	*rand.Rand
	sigma float64
}

func (minimalProposal) ConditionalLogProb(_, _ []float64) float64 { return 0 }

func (p minimalProposal) ConditionalRand(to, from []float64) []float64 {
	for i, x := range from {
		to[i] = x + p.sigma*p.NormFloat64()
	}
	return to
}

// One operation is one step on cnr-2000, read as undirected. One thread runs every chain.
func BenchmarkWalk(b *testing.B) {
	g, _, err := ingest.Load(b.Context(), []string{testutil.DataPath(b, "cnr-2000.txt.zst")}, ingest.Options{Undirected: true})
	if err != nil {
		b.Fatal(err)
	}
	degrees := make([]float64, g.Nodes())
	for v := range degrees {
		degrees[v] = g.OutWeight(graph.Node(v))
	}
	anywhere := func(r *rand.Rand) graph.Node { return r.Uint32N(uint32(g.Nodes())) }
	// A target in proportion to degree accepts every move, and so misses the cache most.
	for _, target := range []struct {
		name    string
		weights []float64
	}{{"uniform", nil}, {"degree", degrees}} {
		c, err := mcmc.OnGraph(b.Context(), g, target.weights)
		if err != nil {
			b.Fatal(err)
		}
		walk := c.Kernel()
		for _, chains := range []int{1, 4, 8} {
			b.Run(fmt.Sprintf("target=%s/chains=%d", target.name, chains), func(b *testing.B) {
				b.ReportAllocs()
				opt := mcmc.Options{Chains: chains, Samples: max(1, b.N/chains), Thin: 1, Threads: 1}
				if _, err := mcmc.Sample(b.Context(), walk, anywhere, opt, func(int, graph.Node) {}); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "steps/s")
			})
		}
	}
}
