package graph

import (
	"context"
	"math"
	"unsafe"

	"github.com/surferrank/surfer/internal/algo/intern"
)

// A NamedBuilder collects edges between named nodes, which are numbered from 0 in
// order of first appearance. The zero value has default options. It is not safe for
// concurrent use.
type NamedBuilder struct {
	options  BuildOptions
	edges    *Builder // nil until the first flush
	table    *intern.Table
	inserter *intern.Inserter
	err      error

	// Names are buffered, because batched lookups are several times faster.
	pendingNames []intern.Name
	weights      []float64 // one for each pending edge
	weighted     bool      // some weight was given
	nameCount    uint64
	nodes        []Node // sources, then targets, then a discarded entry for AddNode
}

const namedBatchEdges = 1 << 15

// NewNamedBuilder returns an empty builder.
func NewNamedBuilder(opt BuildOptions) *NamedBuilder {
	return &NamedBuilder{options: opt}
}

// AddNode adds a node, which need have no edge.
func (b *NamedBuilder) AddNode(name string) {
	b.appendPending(name, math.MaxUint32)
	b.flushIfFull()
}

// Add adds an edge of weight 1.
func (b *NamedBuilder) Add(src, dst string) { b.add(src, dst, 1) }

// AddWeighted adds an edge. An invalid weight is reported by [NamedBuilder.Build].
func (b *NamedBuilder) AddWeighted(src, dst string, weight float64) {
	b.weighted = true
	b.add(src, dst, weight)
}

func (b *NamedBuilder) add(src, dst string, weight float64) {
	b.appendPending(src, uint32(2*len(b.weights)))
	b.appendPending(dst, uint32(2*len(b.weights)+1))
	b.weights = append(b.weights, weight)
	b.flushIfFull()
}

func (b *NamedBuilder) appendPending(name string, out uint32) {
	text := unsafe.Slice(unsafe.StringData(name), len(name)) // only read
	b.pendingNames = append(b.pendingNames, intern.Name{Text: text, SortKey: b.nameCount, OutputIndex: out})
	b.nameCount++
}

func (b *NamedBuilder) flushIfFull() {
	if len(b.pendingNames) >= 2*namedBatchEdges {
		b.flush()
	}
}

func (b *NamedBuilder) flush() {
	if b.edges == nil {
		b.edges, b.table = NewBuilder(b.options), intern.New(0)
		b.inserter = b.table.NewInserter()
	}
	n := uint32(len(b.weights))
	for i := range b.pendingNames {
		out := &b.pendingNames[i].OutputIndex
		*out = min(*out>>1+*out&1*n, 2*n)
	}
	if len(b.nodes) <= int(2*n) {
		b.nodes = make([]Node, 2*n+1)
	}
	if b.err == nil {
		b.err = b.inserter.InsertNames(b.pendingNames, b.nodes)
	}
	if b.err == nil && n > 0 {
		var weights []float64
		if b.weighted {
			weights = b.weights
		}
		b.edges.AddBatch(0, b.nodes[:n], b.nodes[n:2*n], weights)
	}
	b.pendingNames, b.weights = b.pendingNames[:0], b.weights[:0]
}

// Build returns the graph and empties the builder.
func (b *NamedBuilder) Build(ctx context.Context) (*CSR, error) {
	defer func() { *b = NamedBuilder{options: b.options} }()
	b.flush()
	if b.err != nil {
		b.edges.Reset()
		return nil, b.err
	}
	text, ends, _ := b.table.ExtractNames(b.options.Threads)
	return b.edges.Build(ctx, TextNames(text, ends))
}
