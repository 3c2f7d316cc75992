package rank

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/sampling"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Surfers configures a simulation. The result depends on Seed, and not on the
// number of threads.
type Surfers struct {
	Count int // independent surfers, or pairs of them; 1 or more
	Seed  uint64
}

// Estimate is a Monte Carlo estimate of PageRank. It has no proved bound.
type Estimate struct {
	Scores []float64 // by node; never negative, summing to 1
	StdErr []float64 // standard error of each score; at least 1/Visits
	Visits int64     // total over all nodes
}

// maxSimulatedDamping keeps a surfer's path, 1/(1−α) nodes on average, small enough to hold.
const maxSimulatedDamping = 0.999999

// Simulate estimates PageRank by Monte Carlo simulation. Each random surfer starts at
// a node drawn from the teleport vector and follows edges until its next teleport; a
// node's score is its fraction of all visits. The walks are independent, which gives
// the standard errors.
//
// Of opt it uses the damping (at most 0.999999), teleport, dangling rule and
// threads. It takes about Count/(1−α) steps, and errors fall as 1/√Count.
func Simulate(ctx context.Context, g *graph.CSR, opt Options, s Surfers) (Estimate, error) {
	surfer, err := s.newRandomSurfer(ctx, g, opt)
	if err != nil {
		return Estimate{}, err
	}
	// With c a walk's visits to a node and ℓ its length, these hold Σc, Σc² and Σcℓ.
	// Integer sums do not depend on the order of addition.
	counters := make([]struct{ visits, squares, products atomic.Uint64 }, g.Nodes())
	paths := make([][]graph.Node, parallel.ResolveThreadCount(opt.Threads))
	err = s.forEachBatch(ctx, opt, func(worker int, src *rand.PCG, count int) {
		path := paths[worker]
		for range count {
			path = append(path[:0], surfer.Teleport(src.Uint64()))
			for !surfer.IsTeleport(src.Uint64()) {
				path = append(path, surfer.FollowEdge(path[len(path)-1], src.Uint64()))
			}
			slices.Sort(path)
			for first, i := 0, 1; i <= len(path); i++ {
				if i == len(path) || path[i] != path[first] {
					t, c := &counters[path[first]], uint64(i-first)
					t.visits.Add(c)
					t.squares.Add(c * c)
					t.products.Add(c * uint64(len(path)))
					first = i
				}
			}
		}
		paths[worker] = path
	})
	if err != nil {
		return Estimate{}, err
	}
	e := Estimate{Scores: make([]float64, len(counters)), StdErr: make([]float64, len(counters))}
	lengthSquares := 0.0
	for v := range counters {
		e.Visits += int64(counters[v].visits.Load())
		lengthSquares += float64(counters[v].products.Load())
	}
	for v := range counters {
		t := &counters[v]
		x := float64(t.visits.Load()) / float64(e.Visits)
		sumOfSquares := float64(t.squares.Load()) - 2*x*float64(t.products.Load()) + x*x*lengthSquares // Σ(c − xℓ)²
		e.Scores[v], e.StdErr[v] = x, math.Sqrt(max(sumOfSquares, 1))/float64(e.Visits)
	}
	return e, nil
}

// Couple estimates how fast the chain mixes by coupling. It runs pairs of surfers, one
// from a and one from b, on the same random stream: they teleport at the same steps to
// the same node, and stay together once they meet. apart[n] is the fraction of pairs
// that have not met by step n; the slice ends with the first 0.
//
// The probability that apart[n] estimates is at most αⁿ, and at least the total
// variation between the two surfers' distributions after n steps. It uses opt as
// [Simulate] does.
func Couple(ctx context.Context, g *graph.CSR, opt Options, a, b graph.Node, s Surfers) (apart []float64, err error) {
	surfer, err := s.newRandomSurfer(ctx, g, opt)
	if err != nil {
		return nil, err
	}
	if int(max(a, b)) >= g.Nodes() {
		return nil, fmt.Errorf("node %d is out of range: the graph has %d nodes", max(a, b), g.Nodes())
	}
	meetingCounts := make([]map[int]int, parallel.ResolveThreadCount(opt.Threads)) // by worker, the pairs that met at each step
	for worker := range meetingCounts {
		meetingCounts[worker] = map[int]int{}
	}
	err = s.forEachBatch(ctx, opt, func(worker int, src *rand.PCG, count int) {
		for range count {
			step := 0
			for x, y := a, b; x != y; step++ {
				coupledSource := *src
				x, y = surfer.Step(x, src), surfer.Step(y, &coupledSource)
			}
			meetingCounts[worker][step]++
		}
	})
	if err != nil {
		return nil, err
	}
	for remaining := s.Count; remaining > 0; {
		for _, at := range meetingCounts {
			remaining -= at[len(apart)]
		}
		apart = append(apart, float64(remaining)/float64(s.Count))
	}
	return apart, nil
}

func (s Surfers) newRandomSurfer(ctx context.Context, g *graph.CSR, opt Options) (*sampling.RandomSurfer, error) {
	if err := cmp.Or(g.Err(), model.CheckDampingIsSet(opt.Damping, opt.fromDefaults)); err != nil {
		return nil, err
	}
	m, err := opt.model().Normalize(g.Nodes())
	switch {
	case err != nil:
		return nil, err
	case m.Damping > maxSimulatedDamping:
		return nil, fmt.Errorf("damping must be at most %v for a simulation, got %v", maxSimulatedDamping, m.Damping)
	case s.Count < 1:
		return nil, fmt.Errorf("surfer count must be >= 1, got %d", s.Count)
	case g.Nodes() == 0:
		return nil, errors.New("the graph has no nodes")
	}
	out, err := g.OutEdges(ctx)
	if err != nil {
		return nil, err
	}
	return sampling.NewRandomSurfer(sampling.NewEdgeSampler(out.Offsets, out.Nodes, out.Weights), m), nil
}

// forEachBatch splits the surfers into batches of about 65,000 steps, each with its own
// random stream.
func (s Surfers) forEachBatch(ctx context.Context, opt Options, batch func(worker int, src *rand.PCG, count int)) error {
	size := 1 + int((1-opt.Damping)*(1<<16))
	return parallel.For(ctx, opt.Threads, (s.Count-1)/size+1, func(worker, i int) error {
		src := sampling.NewStream(s.Seed, i)
		batch(worker, &src, min(size, s.Count-i*size))
		return nil
	})
}
