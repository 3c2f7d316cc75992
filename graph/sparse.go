package graph

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/james-bowman/sparse"
)

// FromSparse returns the graph with an edge i→j for each stored entry (i, j) of a
// square matrix. Its nodes are named from 0. Entries may be unsorted, and repeated
// ones count as repeated edges. A malformed matrix, or a negative or non-finite
// entry, is an error. If every entry is 0 or 1 the graph is unweighted.
func FromSparse(ctx context.Context, matrix *sparse.CSR, opt BuildOptions) (g *CSR, err error) {
	if matrix == nil {
		return nil, errors.New("sparse matrix: nil")
	}
	switch m := matrix.RawMatrix(); {
	case m.I != m.J || m.I < 0:
		err = fmt.Errorf("%d by %d: expected a square", m.I, m.J)
	case len(m.Indptr) != m.I+1 && m.I+len(m.Indptr) > 0:
		err = fmt.Errorf("%d row offsets for %d rows: expected rows + 1", len(m.Indptr), m.I)
	case len(m.Ind) != len(m.Data):
		err = fmt.Errorf("there are %d columns and %d values", len(m.Ind), len(m.Data))
	default:
		if g, err = FromRows(ctx, m.Indptr, m.Ind, m.Data, opt); err == nil {
			return g, nil
		}
	}
	return nil, fmt.Errorf("sparse matrix: %w", err)
}

// ToSparse returns a new matrix whose entry (i, j) is the total weight of the edges
// i→j, with each row's columns ascending. It takes 16 bytes an edge. A total that
// overflows a float64 is an error.
func (g *CSR) ToSparse() (*sparse.CSR, error) {
	n := g.Nodes()
	offsets := make([]int, n+1)
	for u := range n {
		offsets[u+1] = offsets[u] + g.OutDegree(Node(u))
	}
	columns, values := make([]int, offsets[n]), make([]float64, offsets[n])
	ends := slices.Clone(offsets[:n])
	for v, row := range g.InRows() {
		for k, u := range row.Nodes {
			if ends[u] == offsets[u] || columns[ends[u]-1] != int(v) {
				columns[ends[u]] = int(v)
				ends[u]++
			}
			values[ends[u]-1] += row.Weight(k) * g.WeightUnit(u)
			if math.IsInf(values[ends[u]-1], 0) {
				return nil, fmt.Errorf("the edges from %q to %q have a total weight that overflows float64", g.Names().Name(u), g.Names().Name(v))
			}
		}
	}
	filled := 0 // compact the gaps left by repeated edges
	for u, end := range ends {
		start := offsets[u]
		offsets[u] = filled
		copy(values[filled:], values[start:end])
		filled += copy(columns[filled:], columns[start:end])
	}
	offsets[n] = filled
	return sparse.NewCSR(n, n, offsets, columns[:filled], values[:filled]), nil
}
