// Package sampling maps random bits to nodes: the next node of a random walk, or
// one from a distribution. A sample takes constant time, allocates nothing and
// uses exactly one 64-bit word, so two walks that share their words are coupled.
package sampling

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// NewStream returns the i-th generator of a seed. A separate stream for each task
// makes a result independent of the thread count.
func NewStream(seed uint64, i int) rand.PCG {
	// Nearby seeds would start PCG in nearby states, so they are scrambled first.
	mix := rand.NewPCG(seed, uint64(i))
	return *rand.NewPCG(mix.Uint64(), mix.Uint64())
}

// ToUnitInterval maps a random word to [0, 1).
func ToUnitInterval(word uint64) float64 { return float64(word>>11) * 0x1p-53 }

// EdgeSampler samples an edge from a row of a CSR adjacency, with probability
// proportional to its weight. It is safe for concurrent use.
type EdgeSampler struct {
	offsets []int64
	nodes   []uint32
	slots   []slot // nil if unweighted
}

// slot is one cell of Walker's alias table. A row's cells are equally likely;
// each yields its own node with probability keep, and otherwise the alias.
type slot struct {
	keep        float64
	node, alias uint32
}

// NewEdgeSampler samples from the rows nodes[offsets[v]:offsets[v+1]]. weights is
// nil, or positive and finite; with weights the alias tables take 16 bytes an edge.
func NewEdgeSampler(offsets []int64, nodes []uint32, weights []float64) *EdgeSampler {
	r := &EdgeSampler{offsets: offsets, nodes: nodes}
	if weights == nil {
		return r
	}
	words := memory.Make[uint64](len(nodes) * int(unsafe.Sizeof(slot{})/8)) // huge pages take a third off each step
	r.slots = unsafe.Slice((*slot)(unsafe.Pointer(unsafe.SliceData(words))), len(nodes))
	for v := range len(offsets) - 1 {
		start, end := offsets[v], offsets[v+1]
		buildAliasTable(r.slots[start:end], nodes[start:end], weights[start:end])
	}
	return r
}

// buildAliasTable builds the alias table of one row by pairing each underfull cell with an
// overfull one that supplies the difference.
func buildAliasTable(slots []slot, nodes []uint32, weights []float64) {
	if len(slots) == 0 {
		return
	}
	largest, total := slices.Max(weights), 0.0
	for _, w := range weights {
		total += w / largest
	}
	for i, w := range weights {
		slots[i] = slot{w / largest * float64(len(slots)) / total, nodes[i], nodes[i]}
	}
	overfull := 0
	for next := range slots {
		// An overfull cell that becomes underfull before index next would not be
		// visited again, so it is paired immediately.
		for underfull := next; underfull <= next && slots[underfull].keep < 1; underfull = overfull {
			for overfull < len(slots) && slots[overfull].keep < 1 {
				overfull++
			}
			if overfull == len(slots) {
				return // only rounding is left, and those cells are their own alias
			}
			slots[underfull].alias = slots[overfull].node
			slots[overfull].keep -= 1 - slots[underfull].keep
		}
	}
}

// Next returns a random neighbor of v, or v and false if it has none.
func (r *EdgeSampler) Next(v uint32, word uint64) (uint32, bool) {
	cell, rest, ok := r.chooseCell(v, word)
	if !ok {
		return v, false
	}
	return r.resolveAlias(cell, rest), true
}

// BatchSize is the maximum number of walks in [EdgeSampler.NextAll]: about as many
// cache misses as a core can overlap.
const BatchSize = 8

// NextAll replaces each nodes[i], which must have an edge, by [EdgeSampler.Next] for words[i].
// On a large graph it is several times faster than a call for each.
func (r *EdgeSampler) NextAll(nodes []uint32, words *[BatchSize]uint64) {
	var cells [BatchSize]int64
	var rests [BatchSize]uint64
	for i, v := range nodes {
		cells[i], rests[i], _ = r.chooseCell(v, words[i])
	}
	for i := range nodes {
		nodes[i] = r.resolveAlias(cells[i], rests[i])
	}
}

// chooseCell chooses a cell of v uniformly, and returns the unused random bits.
func (r *EdgeSampler) chooseCell(v uint32, word uint64) (cell int64, rest uint64, ok bool) {
	lo, hi := r.offsets[v], r.offsets[int(v)+1]
	i, rest := bits.Mul64(word, uint64(hi-lo))
	return lo + int64(i), rest, lo < hi
}

func (r *EdgeSampler) resolveAlias(cell int64, rest uint64) uint32 {
	if r.slots == nil {
		return r.nodes[cell]
	}
	s := r.slots[cell] // read whole, so that the choice needs no branch
	if ToUnitInterval(rest) < s.keep {
		s.alias = s.node
	}
	return s.alias
}

// Distribution draws nodes by fixed weights. It is safe for concurrent use.
type Distribution struct {
	n   uint64
	row *EdgeSampler // nil if uniform
}

// NewDistribution prepares to draw from n nodes, uniformly if weights is nil.
// Weights are finite, never negative and not all zero; a node of weight zero is
// never drawn.
func NewDistribution(weights []float64, n int) Distribution {
	if weights == nil {
		return Distribution{n: uint64(n)}
	}
	var nodes []uint32
	var positive []float64
	for v, w := range weights {
		if w > 0 {
			nodes, positive = append(nodes, uint32(v)), append(positive, w)
		}
	}
	return Distribution{row: NewEdgeSampler([]int64{0, int64(len(nodes))}, nodes, positive)}
}

// Sample returns a node.
func (d Distribution) Sample(word uint64) uint32 {
	if d.row == nil {
		v, _ := bits.Mul64(word, d.n)
		return uint32(v)
	}
	v, _ := d.row.Next(0, word)
	return v
}
