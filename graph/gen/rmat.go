package gen

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/surferrank/surfer/graph"
)

// RMAT returns a Graph500 R-MAT graph: skewed degrees, shuffled ids and so no
// locality, and a walk that mixes fast. Options.Degree, 16 by default, counts
// draws before repeats are dropped.
//
// R-MAT draws each bit of an edge's endpoints from the quadrants 00, 01, 10 and 11
// with probabilities .57, .19, .19 and .05. To stream by source, a node draws its
// degree from the marginal probability of its bits, and then each target's bits
// conditionally.
func RMAT(opt Options) (*Graph, error) {
	if err := opt.check(); err != nil {
		return nil, err
	}
	scale := bits.Len(uint(opt.Nodes - 1))
	ids := newPermutation(newSetupStream(opt.Seed, 0), scale)

	// Ids past the last node are dropped, at either end of an edge.
	keptFraction := float64(opt.Nodes) / math.Ldexp(1, scale)
	draws := cmp.Or(opt.Degree, 16) * float64(opt.Nodes) / (keptFraction * keptFraction)
	meanDegree := make([]float64, scale+1) // by the number of 1 bits
	for ones := range meanDegree {
		meanDegree[ones] = draws * math.Pow(0.24, float64(ones)) * math.Pow(0.76, float64(scale-ones))
	}

	return &Graph{opt, nil, func(src *rand.PCG, lo, hi int, yield func(graph.Node, []graph.Node) bool) {
		var targets []graph.Node
		for id := lo; id < hi; id++ {
			u := ids.invert(uint32(id))
			targets = targets[:0]
			for range drawPoisson(src, meanDegree[bits.OnesCount32(u)]) {
				if v := ids.apply(drawTargetBits(src, u)); int(v) < opt.Nodes {
					targets = append(targets, v)
				}
			}
			if !yield(graph.Node(id), targets) {
				return
			}
		}
	}}, nil
}

// drawTargetBits draws 32 bits at once. Each is 1 with probability 19/76 = 1/4 where u
// has a 0, and 53/256, approximately 5/24, where u has a 1.
func drawTargetBits(src *rand.PCG, u uint32) uint32 {
	a, b, c, d := src.Uint64(), src.Uint64(), src.Uint64(), src.Uint64()
	// Reading 0.00110101 from the right, a 1 is an OR with fresh bits and a 0 an AND.
	rest := (a&(a>>32)|b)&(b>>32) | c | c>>32
	return uint32(d&(d>>32)) & (^u | uint32(rest))
}

// drawPoisson draws a Poisson variate: by Knuth's product method for a small mean, and
// from the normal approximation otherwise.
func drawPoisson(src *rand.PCG, mean float64) int {
	if mean > 50 {
		return int(mean + 0.5 + math.Sqrt(mean)*rand.New(src).NormFloat64())
	}
	count := 0
	for p, floor := toOpenUnit(src.Uint64()), math.Exp(-mean); p > floor; p *= toOpenUnit(src.Uint64()) {
		count++
	}
	return count
}

// A permutation is a seeded, computed bijection on the integers of a given bit width.
type permutation struct {
	mask, shift uint32
	rounds      [3]struct{ add, multiplier, inverse uint32 }
}

func newPermutation(src *rand.PCG, width int) *permutation {
	s := &permutation{mask: uint32(uint64(1)<<width - 1), shift: uint32(width/2 + 1)}
	for i := range s.rounds {
		r := &s.rounds[i]
		r.add, r.multiplier = uint32(src.Uint64()), uint32(src.Uint64())|1
		r.inverse = r.multiplier // correct to 3 bits; each Newton step doubles that
		for range 4 {
			r.inverse *= 2 - r.multiplier*r.inverse
		}
	}
	return s
}

func (s *permutation) apply(x uint32) uint32 {
	for i := range s.rounds {
		x = (x*s.rounds[i].multiplier + s.rounds[i].add) & s.mask
		x ^= x >> s.shift
	}
	return x
}

func (s *permutation) invert(x uint32) uint32 {
	for i := len(s.rounds) - 1; i >= 0; i-- {
		x ^= x >> s.shift // its own inverse, as the shift is over half the width
		x = (x - s.rounds[i].add) * s.rounds[i].inverse & s.mask
	}
	return x
}
