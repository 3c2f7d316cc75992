package graph

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/surferrank/surfer/internal/matrix/build"
)

// BuildOptions configures how edges become a graph. The zero value keeps them as
// given.
type BuildOptions struct {
	Undirected  bool // add each edge in both directions; a loop counts once
	Transpose   bool // reverse the direction of every edge
	DropLoops   bool // drop self-loops
	DropRepeats bool // count a repeated edge once; conflicting weights are an error
	DropWeights bool // ignore weights: every edge has weight 1, even if its weight is 0 or invalid
	Threads     int  // 0 means every core

	// Memory, if above 0, limits the resident bytes of the process. A graph that might not
	// fit is built through temporary files, and then maps one: it is identical, but must
	// be closed. If even 18 bytes a node do not fit (26 with weights), building fails with
	// a [*MemoryError].
	Memory int64
	// ReclaimMemory, if set, is called before a build through temporary files measures
	// the free memory. Pass [runtime/debug.FreeOSMemory] if garbage should not count.
	ReclaimMemory func()
}

// A Builder collects edges for a [CSR], and is safe for concurrent use until it
// builds. It holds about 4 bytes an edge if edges come grouped by source, and 8
// otherwise, plus 8 for a weight.
//
// An edge of weight zero is dropped, but its endpoints are nodes.
type Builder struct {
	opt     BuildOptions
	entries build.Builder

	mu            sync.Mutex
	pending       edges // small additions, buffered into a batch
	order         uint64
	size          int // the node count that dropped edges require
	weighted      bool
	invalidWeight *invalidEdge
	lengthErr     error // a batch whose slices differ in length
}

type edges struct {
	src, dst []Node
	weights  []float64
}

type invalidEdge struct {
	order    uint64
	src, dst Node
	weight   float64
}

// Batches smaller than minBatchEdges are merged, up to maxPendingEdges.
const (
	minBatchEdges   = 1 << 10
	maxPendingEdges = 1 << 16
)

// NewBuilder returns an empty builder.
func NewBuilder(opt BuildOptions) *Builder {
	return &Builder{opt: opt, entries: build.Builder{Memory: opt.Memory, ReclaimMemory: opt.ReclaimMemory}}
}

// Err returns the error that [Builder.Build] will return if a temporary file has
// failed, so that a caller can stop reading its input early.
func (b *Builder) Err() error { return b.entries.Err() }

// Reset empties the builder, and frees its temporary files.
func (b *Builder) Reset() {
	b.entries.Reset()
	b.pending, b.size, b.weighted, b.invalidWeight, b.lengthErr = edges{}, 0, false, nil, nil
}

// Add adds an edge of weight 1.
func (b *Builder) Add(src, dst Node) {
	b.mu.Lock()
	b.appendPending(0, []Node{src}, []Node{dst}, nil)
	b.mu.Unlock()
}

// AddWeighted adds an edge. An invalid weight is reported by [Builder.Build].
func (b *Builder) AddWeighted(src, dst Node, weight float64) {
	if b.opt.DropWeights {
		b.Add(src, dst)
		return
	}
	b.mu.Lock()
	b.appendPending(0, []Node{src}, []Node{dst}, []float64{weight})
	b.mu.Unlock()
}

// AddBatch copies the edges src[i]→dst[i]. The slices have equal lengths, except that
// weights is nil for all ones. Batches are sequenced by order, then by call time, so
// that goroutines can add them concurrently and always get the same graph.
func (b *Builder) AddBatch(order uint64, src, dst []Node, weights []float64) {
	if b.opt.DropWeights {
		weights = nil
	}
	b.mu.Lock()
	if len(dst) != len(src) || weights != nil && len(weights) != len(src) {
		b.lengthErr = fmt.Errorf("batch %d has %d sources, %d targets and %d weights: expected equal lengths", order, len(src), len(dst), len(weights))
		b.mu.Unlock()
		return
	}
	if len(src) < minBatchEdges {
		b.appendPending(order, src, dst, weights)
		b.mu.Unlock()
		return
	}
	b.flush()
	b.mu.Unlock()
	size, invalidWeight := b.submit(order, edges{src, dst, weights})
	b.mu.Lock()
	b.recordBatch(size, weights != nil, invalidWeight)
	b.mu.Unlock()
}

func (b *Builder) appendPending(order uint64, src, dst []Node, weights []float64) {
	p := &b.pending
	if order != b.order || len(p.src)+len(src) > maxPendingEdges {
		b.flush()
	}
	if weights != nil && p.weights == nil {
		p.weights = slices.Repeat([]float64{1}, len(p.src))
	}
	b.order, p.src, p.dst, p.weights = order, append(p.src, src...), append(p.dst, dst...), append(p.weights, weights...)
	for p.weights != nil && len(p.weights) < len(p.src) {
		p.weights = append(p.weights, 1)
	}
}

func (b *Builder) flush() {
	if p := &b.pending; len(p.src) > 0 {
		size, invalidWeight := b.submit(b.order, *p)
		b.recordBatch(size, p.weights != nil, invalidWeight)
		p.src, p.dst, p.weights = p.src[:0], p.dst[:0], p.weights[:0]
	}
}

func (b *Builder) recordBatch(size int, weighted bool, invalidWeight *invalidEdge) {
	b.size, b.weighted = max(b.size, size), b.weighted || weighted
	if invalidWeight != nil && (b.invalidWeight == nil || invalidWeight.order < b.invalidWeight.order) {
		b.invalidWeight = invalidWeight
	}
}

var edgeBufferPool = sync.Pool{New: func() any { return new(edges) }}

// submit applies the options to e and adds it to the matrix. It returns the node count
// that the dropped edges require.
func (b *Builder) submit(order uint64, e edges) (size int, invalidWeight *invalidEdge) {
	rewrite := b.opt.Undirected || b.opt.DropLoops
	for i, w := range e.weights {
		if !(w > 0 && w <= math.MaxFloat64) {
			rewrite = true
			if w != 0 {
				return 0, &invalidEdge{order, e.src[i], e.dst[i], w}
			}
		}
	}
	if b.opt.Transpose {
		e.src, e.dst = e.dst, e.src
	}
	if rewrite {
		kept := edgeBufferPool.Get().(*edges)
		defer edgeBufferPool.Put(kept)
		size = kept.filterFrom(e, b.opt)
		e.src, e.dst = kept.src, kept.dst
		if e.weights != nil {
			e.weights = kept.weights
		}
	}
	b.entries.Add(order, e.src, e.dst, e.weights)
	return size, nil
}

// filterFrom sets e to the edges of from that are not dropped, in both directions if
// opt.Undirected.
func (e *edges) filterFrom(from edges, opt BuildOptions) (size int) {
	e.src, e.dst, e.weights = e.src[:0], e.dst[:0], e.weights[:0]
	for i, src := range from.src {
		dst := from.dst[i]
		if from.weights != nil && from.weights[i] == 0 || opt.DropLoops && src == dst {
			size = max(size, build.CountThrough(max(src, dst)))
			continue
		}
		e.src, e.dst = append(e.src, src), append(e.dst, dst)
		if opt.Undirected && src != dst {
			e.src, e.dst = append(e.src, dst), append(e.dst, src)
		}
		for from.weights != nil && len(e.weights) < len(e.src) {
			e.weights = append(e.weights, from.weights[i])
		}
	}
	return size
}

// Build returns the graph and empties the builder. names gives the node count and the
// node names; nil means 0 to the largest node added.
func (b *Builder) Build(ctx context.Context, names *Names) (*CSR, error) {
	return b.BuildRenumbered(ctx, names, nil)
}

// BuildRenumbered is [Builder.Build] for edges added with provisional indices: index v
// becomes node renumbering[v].
func (b *Builder) BuildRenumbered(ctx context.Context, names *Names, renumbering []Node) (*CSR, error) {
	b.flush()
	defer b.Reset()
	size := max(b.size, b.entries.Size())
	if names == nil {
		names = DenseNames(size)
	}
	limit := names.Len()
	if renumbering != nil {
		limit = len(renumbering)
	}
	switch {
	case b.lengthErr != nil:
		return nil, b.lengthErr
	case names.Len() > MaxNodes:
		return nil, fmt.Errorf("%d nodes: a graph holds at most %d", names.Len(), MaxNodes)
	case size > limit:
		return nil, fmt.Errorf("node %d is out of range: there are %d", size-1, limit)
	case b.invalidWeight != nil:
		src, dst := b.invalidWeight.src, b.invalidWeight.dst
		if renumbering != nil && int(max(src, dst)) < limit {
			src, dst = renumbering[src], renumbering[dst]
		}
		return nil, fmt.Errorf("%s: weight %v: expected a finite number >= 0", formatEdge(names, src, dst), b.invalidWeight.weight)
	}
	packed, err := b.entries.Build(ctx, build.Options{
		N: names.Len(), Renumbering: renumbering, Threads: b.opt.Threads, Weighted: b.weighted, Distinct: b.opt.DropRepeats, Rescale: true,
	})
	if c, ok := errors.AsType[*build.ConflictError](err); ok {
		if b.opt.Transpose {
			c.Col, c.Row = c.Row, c.Col
		}
		return nil, fmt.Errorf("%s is repeated with weights %v and %v, so it cannot be deduplicated", formatEdge(names, c.Col, c.Row), c.Values[0], c.Values[1])
	}
	if err != nil {
		return nil, err
	}
	return newCSR(packed, names, b.opt), nil
}

func formatEdge(names *Names, src, dst Node) string {
	if int(max(src, dst)) >= names.Len() {
		names = DenseNames(int(max(src, dst)) + 1)
	}
	return fmt.Sprintf("edge %q → %q", names.Name(src), names.Name(dst))
}
