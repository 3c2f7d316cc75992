package verify

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/james-bowman/sparse"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
)

const (
	// chunkSize is the number of products that the library adds without compensation. Each
	// row is split into such chunks, so that its rounding error does not grow with its
	// length.
	chunkSize = 8
	blockSize = 1 << 14 // edges held as a sparse matrix at once
)

// A stepper applies the map T of a model.
type stepper struct {
	g              *graph.CSR
	params         model.Model // with its vectors normalised
	scale          []float64   // of each node's out-weights; nil if unweighted
	outWeight      []float64   // scaled; 0 for a dangling node
	scorePerWeight []float64   // each node's score ÷ its out-weight
	setupPasses    int
	blocks         sync.Pool // of *block
}

func newStepper(ctx context.Context, g *graph.CSR, params model.Model) (*stepper, error) {
	n := g.Nodes()
	params.Teleport, params.DanglingTo = Normalized(params.Teleport), Normalized(params.DanglingTo)
	t := &stepper{g: g, params: params, outWeight: make([]float64, n), scorePerWeight: make([]float64, n), setupPasses: 1}
	if !g.Weighted() {
		degrees := make([]atomic.Uint32, n)
		err := g.ScanInRows(ctx, func(_ graph.Node, rows *graph.Adjacency) {
			for _, u := range rows.Nodes[rows.Offsets[0]:rows.Offsets[len(rows.Offsets)-1]] {
				degrees[u].Add(1)
			}
		})
		for u := range degrees {
			t.outWeight[u] = float64(degrees[u].Load())
		}
		return t, err
	}
	t.scale, t.setupPasses = make([]float64, n), 2
	largest := make([]atomic.Uint64, n) // positive floats are ordered as their bits are
	err := forEachEdge(ctx, g, func(source graph.Node, weight float64) {
		for bits, old := math.Float64bits(weight), largest[source].Load(); bits > old && !largest[source].CompareAndSwap(old, bits); {
			old = largest[source].Load()
		}
	})
	if err != nil {
		return nil, err
	}
	for u := range largest {
		t.scale[u] = chooseScale(math.Float64frombits(largest[u].Swap(0)))
	}
	highs, lows := largest, make([]atomic.Uint64, n)
	err = forEachEdge(ctx, g, func(source graph.Node, weight float64) {
		fixedPointSum{&highs[source], &lows[source]}.add(weight * t.scale[source])
	})
	for u := range t.outWeight {
		t.outWeight[u] = fixedPointSum{&highs[u], &lows[u]}.getValue()
	}
	return t, err
}

// forEachEdge calls visit concurrently for the edges of a weighted graph.
func forEachEdge(ctx context.Context, g *graph.CSR, visit func(source graph.Node, weight float64)) error {
	return g.ScanInRows(ctx, func(_ graph.Node, rows *graph.Adjacency) {
		for e := rows.Offsets[0]; e < rows.Offsets[len(rows.Offsets)-1]; e++ {
			visit(rows.Nodes[e], rows.Weights[e])
		}
	})
}

// A fixedPointSum is a 128-bit integer in units of 2⁻⁹⁶. Integer addition is associative, so
// goroutines can add terms in any order and get the same sum. It holds 2³² terms in [0, 1),
// whose truncation is negligible if one of them is at least ½.
type fixedPointSum struct{ high, low *atomic.Uint64 }

func (s fixedPointSum) add(x float64) {
	high := uint64(int64(x * 0x1p32))
	if low := uint64((x*0x1p32 - float64(high)) * 0x1p64); low != 0 && s.low.Add(low) < low {
		high++ // the carry
	}
	s.high.Add(high)
}

func (s fixedPointSum) getValue() float64 {
	high := s.high.Load()
	return sumCompensated([]float64{float64(high >> 32), float64(uint32(high)) * 0x1p-32, float64(s.low.Load()) * 0x1p-96})
}

// step sets y to T(x).
func (t *stepper) step(ctx context.Context, y, x []float64) error {
	var dangling compensatedSum
	for u, w := range t.outWeight {
		if w > 0 {
			t.scorePerWeight[u] = x[u] / w
		} else {
			dangling.add(x[u])
		}
	}
	if err := t.followEdges(ctx, y); err != nil {
		return err
	}
	m, uniform := t.params, 1/float64(len(x))
	for v := range y {
		teleport := uniform
		if m.Teleport != nil {
			teleport = m.Teleport[v]
		}
		switch m.Dangling {
		case model.Teleport:
			y[v] += dangling.high * teleport
		case model.Uniform:
			y[v] += dangling.high * uniform
		case model.Custom:
			y[v] += dangling.high * m.DanglingTo[v]
		case model.Self:
			if t.outWeight[v] == 0 {
				y[v] += x[v]
			}
		}
		y[v] = m.Damping*y[v] + (1-m.Damping)*teleport
	}
	return nil
}

// followEdges sets y to Pᵀx.
func (t *stepper) followEdges(ctx context.Context, y []float64) error {
	clear(y)
	return t.g.ScanInRows(ctx, func(first graph.Node, rows *graph.Adjacency) {
		b, ok := t.blocks.Get().(*block)
		if !ok {
			b = new(block)
		}
		defer t.blocks.Put(b)
		b.reset()
		b.currentNode, b.sumCompensated = first, compensatedSum{}
		for i := range graph.Node(len(rows.Offsets) - 1) {
			t.appendRow(b, y, first+i, rows.Row(i))
		}
		b.multiply(y, t.scorePerWeight)
	})
}

// appendRow adds the in-edges of v to b, and multiplies b whenever it is full.
func (t *stepper) appendRow(b *block, y []float64, v graph.Node, row graph.Row) {
	for i, u := range row.Nodes {
		weight := 1.0
		if t.scale != nil {
			weight = row.Weights[i] * t.scale[u]
		}
		b.columns, b.weights = append(b.columns, int(u)), append(b.weights, weight)
		if (i+1)%chunkSize == 0 || i+1 == len(row.Nodes) {
			b.ends, b.owners = append(b.ends, len(b.columns)), append(b.owners, v)
			if len(b.columns) >= blockSize {
				b.multiply(y, t.scorePerWeight)
			}
		}
	}
}

// A block is a sparse matrix with a row for each chunk of some nodes' in-edges.
type block struct {
	ends, columns []int
	weights       []float64
	owners        []graph.Node // the node of each chunk
	products      []float64

	currentNode    graph.Node // the node being summed, which may continue in the next block
	sumCompensated compensatedSum
}

func (b *block) reset() {
	b.ends, b.columns, b.weights, b.owners = append(b.ends[:0], 0), b.columns[:0], b.weights[:0], b.owners[:0]
}

// multiply adds the product of each chunk with z to its node's entry of y, and empties
// the block.
func (b *block) multiply(y, z []float64) {
	b.products = append(b.products[:0], make([]float64, len(b.owners))...) // MulVecTo adds
	sparse.NewCSR(len(b.owners), len(z), b.ends, b.columns, b.weights).MulVecTo(b.products, false, z)
	for i, v := range b.owners {
		if v != b.currentNode {
			b.currentNode, b.sumCompensated = v, compensatedSum{}
		}
		b.sumCompensated.add(b.products[i])
		y[v] = b.sumCompensated.high
	}
	b.reset()
}
