package solver

import (
	"context"
	"slices"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// A Mean averages successive vectors of an operator. It sums their differences from
// the first, which are small where it is used, so the rounding error is negligible.
type Mean struct {
	o           *Operator
	first, sums []float64
	count       float64
}

// Mean starts an average, which takes 16 bytes a node.
func (o *Operator) Mean() *Mean {
	return &Mean{o: o, first: slices.Clone(o.x), sums: memory.Make[float64](len(o.x))}
}

// Add adds the current vector to the average.
func (m *Mean) Add() {
	for i, x := range m.o.x {
		m.sums[i] += x - m.first[i]
	}
	m.count++
}

// Set makes the average the operator's vector.
func (m *Mean) Set(ctx context.Context) error {
	return m.o.updateVector(ctx, func(_ int, b *matrix.Block, x []float64) {
		vec.AddScaled(x, sliceBlock(b, m.first), 1/m.count, sliceBlock(b, m.sums))
		vec.ClampNegative(x)
	})
}
