// Package stats computes structural statistics of a graph.
package stats

import (
	"context"
	"sync"

	"github.com/surferrank/surfer/graph"
)

// Stats describes a graph beyond its size.
type Stats struct {
	Sources  int   // nodes with no in-edge
	Isolated int   // nodes with no edge at all
	Loops    int64 // edges from a node to itself
	Repeats  int64 // edges that join the same nodes as an earlier one

	MaxIn, MaxOut MaxDegreeNode

	Components       int // strongly connected components
	LargestComponent int // in nodes
	ClosedComponents int // components that no edge leaves, excluding dangling nodes
}

// MaxDegreeNode is the first node of the highest degree.
type MaxDegreeNode struct {
	Node   graph.Node
	Degree int
}

// Compute takes O(n+m) time. It unpacks the in-edges, for the strong components.
func Compute(ctx context.Context, g *graph.CSR) (Stats, error) {
	var c Stats
	components, err := g.Components(ctx)
	if err != nil {
		return c, err
	}
	c.Components, c.ClosedComponents = len(components.Sizes), -g.Dangling()
	for i, size := range components.Sizes {
		c.LargestComponent = max(c.LargestComponent, int(size))
		if components.Closed[i] {
			c.ClosedComponents++
		}
	}

	var mu sync.Mutex
	bitsets := sync.Pool{New: func() any { return new(make([]uint64, (g.Nodes()+63)/64)) }}
	err = g.ScanInRows(ctx, func(first graph.Node, rows *graph.Adjacency) {
		seen := bitsets.Get().(*[]uint64)
		defer bitsets.Put(seen)
		part := countRows(g, first, rows, *seen)
		mu.Lock()
		defer mu.Unlock()
		c.Sources, c.Isolated, c.Loops, c.Repeats = c.Sources+part.Sources, c.Isolated+part.Isolated, c.Loops+part.Loops, c.Repeats+part.Repeats
		c.MaxIn.update(part.MaxIn)
		c.MaxOut.update(part.MaxOut)
	})
	return c, err
}

func (m *MaxDegreeNode) update(other MaxDegreeNode) {
	if other.Degree > m.Degree || other.Degree == m.Degree && other.Node < m.Node {
		*m = other
	}
}

// countRows returns the statistics, other than components, of the nodes from first on.
// seen is a bitset of the nodes, which is empty before and after the call.
func countRows(g *graph.CSR, first graph.Node, rows *graph.Adjacency, seen []uint64) (c Stats) {
	for i := range graph.Node(len(rows.Offsets) - 1) {
		v := first + i
		sources, outDegree := rows.Row(i).Nodes, g.OutDegree(v)
		for _, u := range sources {
			c.Repeats += int64(seen[u/64] >> (u % 64) & 1)
			seen[u/64] |= 1 << (u % 64)
			if u == v {
				c.Loops++
			}
		}
		for _, u := range sources {
			seen[u/64] = 0
		}
		if len(sources) == 0 {
			c.Sources++
			if outDegree == 0 {
				c.Isolated++
			}
		}
		c.MaxIn.update(MaxDegreeNode{v, len(sources)})
		c.MaxOut.update(MaxDegreeNode{v, outDegree})
	}
	return c
}

// EstimateRankMemory returns a conservative estimate of the peak bytes for loading and
// ranking g. Names are held twice while they are numbered.
func EstimateRankMemory(g *graph.CSR) int64 {
	const programAndBuffers = 32 << 20
	perEdge, perNode := int64(8), int64(48)
	if g.Weighted() {
		perEdge += 16
	}
	bytes := programAndBuffers + perEdge*g.Edges() + perNode*int64(g.Nodes())
	var name []byte
	for v := range graph.Node(g.Nodes()) {
		name = g.Names().Append(name[:0], v)
		bytes += 2 * int64(len(name))
	}
	return bytes
}
