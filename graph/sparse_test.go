package graph_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/james-bowman/sparse"
	"pgregory.net/rapid"

	"github.com/surferrank/surfer/graph"
)

func TestSparseRoundTripAddsRepeats(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		n := rapid.IntRange(0, 6).Draw(rt, "n")
		offsets, expected := []int{0}, make([]float64, n*n)
		var columns []int
		var values []float64
		for i := range n {
			for _, j := range rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 8).Draw(rt, "row") {
				w := rapid.SampledFrom([]float64{1, 0, 0.25, 3}).Draw(rt, "weight")
				columns, values = append(columns, j), append(values, w)
				expected[i*n+j] += w
			}
			offsets = append(offsets, len(columns))
		}
		g, err := graph.FromSparse(t.Context(), sparse.NewCSR(n, n, offsets, columns, values), graph.BuildOptions{})
		if err != nil {
			rt.Fatal(err)
		}
		back, err := g.ToSparse()
		if err != nil {
			rt.Fatal(err)
		}
		actual, last := make([]float64, n*n), -1
		back.DoNonZero(func(i, j int, w float64) {
			if i*n+j <= last || w == 0 {
				rt.Fatalf("entry (%d, %d) is out of order, repeated or zero", i, j)
			}
			last, actual[i*n+j] = i*n+j, w
		})
		if !slices.Equal(actual, expected) {
			rt.Fatalf("actual %v, expected %v", actual, expected)
		}
	})
}

func TestFromSparseRefusesBadMatrices(t *testing.T) {
	for expected, m := range map[string]*sparse.CSR{
		"nil":            nil,
		"2 by 3":         sparse.NewCSR(2, 3, []int{0, 0, 0}, nil, nil),
		"2 row offsets":  sparse.NewCSR(2, 2, []int{0, 0}, nil, nil),
		"non-decreasing": sparse.NewCSR(2, 2, []int{0, 2, 1}, []int{0}, []float64{1}),
		"0 values":       sparse.NewCSR(1, 1, []int{0, 1}, []int{0}, nil),
		"has column 1":   sparse.NewCSR(1, 1, []int{0, 1}, []int{1}, []float64{1}),
		"has column -1":  sparse.NewCSR(1, 1, []int{0, 1}, []int{-1}, []float64{1}),
		"(0, 0) is -2":   sparse.NewCSR(1, 1, []int{0, 1}, []int{0}, []float64{-2}),
		"(0, 0) is NaN":  sparse.NewCSR(1, 1, []int{0, 1}, []int{0}, []float64{math.NaN()}),
		"(0, 0) is +Inf": sparse.NewCSR(1, 1, []int{0, 1}, []int{0}, []float64{math.Inf(1)}),
	} {
		if _, err := graph.FromSparse(t.Context(), m, graph.BuildOptions{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}

func TestToSparseRefusesOverflow(t *testing.T) {
	g, err := graph.FromSparse(t.Context(), sparse.NewCSR(1, 1, []int{0, 2}, []int{0, 0}, []float64{1e308, 1e308}), graph.BuildOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if m, err := g.ToSparse(); err == nil {
		t.Errorf("actual %v, expected an error", m.At(0, 0))
	}
}

func ExampleFromSparse() {
	links := sparse.NewDOK(3, 3)
	links.Set(0, 1, 2)
	links.Set(1, 2, 1)
	g, err := graph.FromSparse(context.Background(), links.ToCSR(), graph.BuildOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println(g.Nodes(), "nodes,", g.Edges(), "edges,", g.Dangling(), "dangling")
	// Output: 3 nodes, 2 edges, 1 dangling
}

func TestToSparseKeepsExtremeWeights(t *testing.T) {
	expected := []float64{1e308, 5e-324}
	g, err := graph.FromSparse(t.Context(), sparse.NewCSR(2, 2, []int{0, 1, 2}, []int{1, 0}, expected), graph.BuildOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if m, err := g.ToSparse(); err != nil || !slices.Equal(m.RawMatrix().Data, expected) {
		t.Errorf("actual %v, %v", m, err)
	}
}
