// Package graph holds a directed graph as an immutable, compressed sparse row
// transition structure, with its node names.
package graph

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/matrix"
)

// Node is the index of a node, from 0.
type Node = uint32

// MaxNodes is the largest number of nodes in a graph.
const MaxNodes = min(1<<32-2, math.MaxInt-1)

// CSR is an immutable directed graph, safe for concurrent use. Repeated edges
// stay separate, and every weight is positive and finite.
//
// It stores each node's in-edges, packed for ranking: 2 to 4 bytes an edge, 8
// more with weights, and about 20 a node.
type CSR struct {
	holder

	names       *Names
	rates       bool
	threads     int
	memoryLimit int64
	in, out     lazyAdjacency
	failedRead  atomic.Pointer[failedRead]
	source      *matrix.Matrix // the stored graph that this was rebuilt from, whose file holds the names
}

type holder = matrix.Holder

func newCSR(packed *matrix.Matrix, names *Names, opt BuildOptions) *CSR {
	g := &CSR{names: names, threads: opt.Threads, memoryLimit: opt.Memory}
	matrix.Attach(g, packed)
	return g
}

// HasRates reports whether the weights are the transition rates of a continuous-time chain.
// No computation depends on it; it tells a reader of a stored or exported graph which chain is meant.
func (g *CSR) HasRates() bool { return g.rates }

// MarkRates sets [CSR.HasRates]. Call it before g is shared between goroutines.
func (g *CSR) MarkRates() { g.rates = true }

// getResources returns options with the thread count and memory limit of g.
func (g *CSR) getResources() BuildOptions {
	return BuildOptions{Threads: g.threads, Memory: g.memoryLimit}
}

func (g *CSR) matrix() *matrix.Matrix { return matrix.Of(&g.holder) }

// Err returns an error if g cannot be used: it is nil or was not built or opened,
// or its file has been modified or could not be read.
func (g *CSR) Err() error {
	if g == nil || g.matrix() == nil {
		return errors.New("the graph is nil or uninitialized: create it with a Builder, Open or ingest.Load")
	}
	if failed := g.failedRead.Load(); failed != nil {
		return failed.err
	}
	return g.matrix().CheckUnchanged()
}

// Nodes returns the number of nodes.
func (g *CSR) Nodes() int { return g.matrix().RowCount() }

// Edges returns the number of edges, repeats included.
func (g *CSR) Edges() int64 { return g.matrix().EntryCount() }

// Weighted reports whether edges carry weights.
func (g *CSR) Weighted() bool { return g.matrix().Weighted() }

// Dangling returns the number of nodes with no out-edge.
func (g *CSR) Dangling() int { return g.matrix().DanglingCount() }

// OutDegree returns the number of edges that leave v.
func (g *CSR) OutDegree(v Node) int { return int(g.matrix().ColumnCounts()[v]) }

// OutWeight returns the total weight of the edges that leave v.
func (g *CSR) OutWeight(v Node) float64 { return g.matrix().ColumnSum(int(v)) }

// WeightUnit returns the true weight that a reported weight of 1 represents on an edge
// that leaves v. It is 1 unless the weights of those edges summed to beyond 2^±512.
// They are then stored and reported in a unit of 2^±512, so that no sum or ratio
// overflows.
func (g *CSR) WeightUnit(v Node) float64 { return g.matrix().Columns().Unit(v) }

// Names returns the names of the nodes.
func (g *CSR) Names() *Names {
	if g.names == nil {
		return DenseNames(g.Nodes())
	}
	return g.names
}
