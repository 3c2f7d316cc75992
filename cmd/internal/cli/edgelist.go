package cli

import (
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/export"
)

// WriteEdges writes edgeCount edges as the main table. It calls edge concurrently.
func (r *Run) WriteEdges(names *graph.Names, edgeCount int, weighted bool, edge func(i int) (source, target graph.Node, weight float64)) error {
	return export.EdgeList{Names: names, Len: edgeCount, Weighted: weighted, At: edge}.WriteTable(r.Ctx, r.NewTable)
}

// FindEntryRow returns the CSR row that contains an entry, given the row offsets.
func FindEntryRow[T int | int64](offsets []T, entry int) graph.Node {
	next, _ := slices.BinarySearch(offsets, T(entry+1))
	return graph.Node(next - 1)
}
