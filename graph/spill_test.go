package graph

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

func TestSpilledEdgesEqualResidentEdges(t *testing.T) {
	const nodeCount = 5000
	for weighted, edgeCount := range map[bool]int{false: testutil.SelectSize(600_000, 150_000), true: testutil.SelectSize(200_000, 60_000)} {
		builder, random := NewBuilder(BuildOptions{}), rand.New(rand.NewPCG(1, 2))
		for i := range edgeCount {
			weight := 1.0
			if weighted {
				weight += float64(i % 7)
			}
			builder.AddWeighted(2*random.Uint32N(nodeCount/2), random.Uint32N(nodeCount), weight)
		}
		expected := testutil.Must(builder.Build(t.Context(), nil))
		var lazyIn, lazyOut lazyAdjacency
		in := testutil.Must(lazyIn.spill(t.Context(), expected, 1<<20, expected.spillInEdges))
		out := testutil.Must(lazyOut.spill(t.Context(), expected, 1<<20, expected.spillOutEdges))
		if !reflect.DeepEqual(in, expected.In()) || !reflect.DeepEqual(out, expected.Out()) {
			t.Errorf("weighted %v: the spilled edges differ", weighted)
		}
		testutil.AssertNoError(t, errors.Join(lazyIn.close(), lazyOut.close()))
	}
}

func TestScanInRowsVisitsEveryEdgeOnce(t *testing.T) {
	const nodeCount = 200_000
	builder := NewBuilder(BuildOptions{})
	for v := range Node(nodeCount) {
		builder.Add((v+1)%nodeCount, v)
	}
	g := testutil.Must(builder.Build(t.Context(), nil))
	for range 2 { // packed, and then unpacked
		var matchCount atomic.Int64
		testutil.AssertNoError(t, g.ScanInRows(t.Context(), func(first Node, rows *Adjacency) {
			for i := range Node(len(rows.Offsets) - 1) {
				if sources := rows.Row(i).Nodes; len(sources) == 1 && sources[0] == (first+i+1)%nodeCount {
					matchCount.Add(1)
				}
			}
		}))
		if actual := matchCount.Load(); actual != nodeCount {
			t.Errorf("actual %d matching rows, expected %d", actual, nodeCount)
		}
		g.In()
	}
}

func TestEdgesSpillAtTheSufficientLimit(t *testing.T) {
	const edgeCount = 400_000
	builder := NewBuilder(BuildOptions{})
	for i := range Node(edgeCount) {
		builder.AddWeighted(i%1000, i/1000, 0.5)
	}
	g := testutil.Must(builder.Build(t.Context(), nil))
	g.memoryLimit = 1
	_, err := g.OutEdges(t.Context())
	limitErr, ok := errors.AsType[*MemoryError](err)
	if !ok {
		t.Fatalf("actual %v, expected a MemoryError", err)
	}
	g.memoryLimit = limitErr.RequiredBytes
	if out := testutil.Must(g.OutEdges(t.Context())); g.out.file == nil || len(out.Nodes) != edgeCount {
		t.Errorf("actual %d edges in file %v, expected %d in a file", len(out.Nodes), g.out.file, edgeCount)
	}
	testutil.AssertNoError(t, g.Close())
}
