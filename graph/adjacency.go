package graph

// Adjacency holds edges as plain CSR arrays: those of node v are at [Offsets[v],
// Offsets[v+1]). The arrays are shared and must not be modified.
type Adjacency struct {
	Offsets []int64
	Nodes   []Node    // the other end of each edge
	Weights []float64 // nil in an unweighted graph
}

// Row is the edges of one node.
type Row struct {
	Nodes   []Node
	Weights []float64 // nil in an unweighted graph
}

// Weight returns the weight of the i-th edge, which is 1 in an unweighted graph.
func (r Row) Weight(i int) float64 {
	if r.Weights == nil {
		return 1
	}
	return r.Weights[i]
}

// Row returns the edges of v.
func (a *Adjacency) Row(v Node) Row {
	lo, hi := a.Offsets[v], a.Offsets[v+1]
	if a.Weights == nil {
		return Row{Nodes: a.Nodes[lo:hi]}
	}
	return Row{a.Nodes[lo:hi], a.Weights[lo:hi]}
}
