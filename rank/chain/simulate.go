package chain

import (
	"context"
	"iter"
	"math/rand/v2"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/sampling"
)

// A Simulator draws random paths of a chain. It is safe for concurrent use.
type Simulator struct {
	surfer *sampling.RandomSurfer
	start  sampling.Distribution
	seed   uint64
	chain  *Chain
}

// Simulator prepares to draw paths from a start, at a constant cost per step.
func (c *Chain) Simulator(start []float64, seed uint64) (*Simulator, error) {
	x, err := c.normalizeStart(start)
	if err != nil {
		return nil, err
	}
	out, err := c.g.OutEdges(context.Background())
	if err != nil {
		return nil, err
	}
	return &Simulator{sampling.NewRandomSurfer(sampling.NewEdgeSampler(out.Offsets, out.Nodes, out.Weights), c.model), sampling.NewDistribution(x, c.n), seed, c}, nil
}

// Path yields the infinite sequence of steps and states of path i, from step 0.
// A path depends only on the seed and i.
func (s *Simulator) Path(i int) iter.Seq2[int, graph.Node] {
	return func(yield func(int, graph.Node) bool) {
		source := sampling.NewStream(s.seed, i)
		for step, v := 0, s.start.Sample(source.Uint64()); yield(step, v); step++ {
			v = s.surfer.Step(v, &source)
		}
	}
}

// TimedPath yields the states of [Simulator.Path] with their arrival times. In continuous
// time the holding times are exponential, and the sequence ends at an absorbing state.
// In discrete time the arrival time is the step.
func (s *Simulator) TimedPath(i int) iter.Seq2[float64, graph.Node] {
	return func(yield func(float64, graph.Node) bool) {
		source := sampling.NewStream(^s.seed, i)
		random, time := rand.New(&source), 0.0
		for _, v := range s.Path(i) {
			duration := s.chain.getStepDuration(v)
			if !yield(time, v) || duration == 0 {
				return
			}
			if s.chain.opt.Rates {
				duration *= random.ExpFloat64()
			}
			time += duration
		}
	}
}
