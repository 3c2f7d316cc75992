package graph

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// InEdges returns each node's in-edges, in unspecified order. The first successful
// call unpacks them, at 4 bytes an edge (12 with weights) and 8 a node, and later
// calls return the same arrays. If the unpacked edges would take more than half of
// [BuildOptions.Memory], they are mapped from a temporary file until [CSR.Close]. If even
// the offsets do not fit, the error is a [*MemoryError].
func (g *CSR) InEdges(ctx context.Context) (*Adjacency, error) {
	return g.in.get(ctx, g, g.memoryLimit, (*CSR).unpack, g.spillInEdges)
}

// OutEdges is [CSR.InEdges] for the out-edges, which are sorted by target. If a
// file from [CSR.WriteWithOutEdges] has them, the first call maps and validates them.
func (g *CSR) OutEdges(ctx context.Context) (*Adjacency, error) {
	return g.out.get(ctx, g, g.memoryLimit, (*CSR).transpose, g.spillOutEdges)
}

// In is [CSR.InEdges] without cancellation or a memory limit. If a mapped file
// cannot be read, it returns no edges, and [CSR.Err] returns the error.
func (g *CSR) In() *Adjacency {
	return g.orEmpty(g.in.get(context.Background(), g, 0, (*CSR).unpack, nil))
}

// Out is [CSR.OutEdges] in the form of [CSR.In].
func (g *CSR) Out() *Adjacency {
	return g.orEmpty(g.out.get(context.Background(), g, 0, (*CSR).transpose, nil))
}

func (g *CSR) orEmpty(a *Adjacency, err error) *Adjacency {
	if err == nil {
		return a
	}
	empty := &failedRead{err, Adjacency{Offsets: make([]int64, g.Nodes()+1)}}
	g.failedRead.CompareAndSwap(nil, empty)
	return &g.failedRead.Load().adjacency
}

// A failedRead is the first error of a method that cannot return one.
type failedRead struct {
	err       error
	adjacency Adjacency // without edges
}

// A lazyAdjacency is computed by the first call that succeeds.
type lazyAdjacency struct {
	mu    sync.Mutex
	value atomic.Pointer[Adjacency]
	load  func(context.Context) (*Adjacency, error) // maps it from a file; nil if it is not stored
	file  *mmap.File                                // the temporary file, if it was spilled
}

func (l *lazyAdjacency) get(ctx context.Context, g *CSR, memoryLimit int64, fill func(*CSR, context.Context, *Adjacency) error, produce spillFunc) (*Adjacency, error) {
	if a := l.value.Load(); a != nil {
		return a, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.value.Load(); a != nil {
		return a, nil
	}
	if err := g.Err(); err != nil {
		return nil, err
	}
	if l.load != nil {
		a, err := l.load(ctx)
		if err != nil {
			return nil, err
		}
		l.value.Store(a)
		return a, nil
	}
	budget, edgeBytes := memory.NewBudget(memoryLimit, 1), g.getBytesPerEdge()*g.Edges()
	if err := budget.Reserve("unpacking the edges", 8*int64(g.Nodes())+g.matrix().MinResidentBytes(1)+min(edgeBytes, minSpillBytes)); err != nil {
		return nil, err
	}
	residentBytes := edgeBytes
	if g.in.value.Load() != nil || g.out.value.Load() != nil {
		residentBytes *= 2
	}
	if edgeBytes > minSpillBytes && residentBytes > budget.Available()/2 {
		g.matrix().SetResidentLimit(0)
		a, err := l.spill(ctx, g, min(edgeBytes, minSpillBytes+budget.Available()/4), produce)
		l.value.Store(a)
		return a, err
	}
	a := &Adjacency{Offsets: memory.Make[int64](g.Nodes() + 1), Nodes: memory.Make[Node](int(g.Edges()))}
	if g.Weighted() {
		a.Weights = memory.Make[float64](len(a.Nodes))
	}
	if err := mmap.RecoverFaults(func() error { return fill(g, ctx, a) }); err != nil {
		return nil, err
	}
	if err := g.Err(); err != nil {
		return nil, err
	}
	l.value.Store(a)
	return a, nil
}

// InRows yields the rows of [CSR.InEdges] in node order without holding them all.
// A row is valid until the next is yielded. If a mapped file cannot be read, the
// sequence ends early, and [CSR.Err] returns the error.
func (g *CSR) InRows() iter.Seq2[Node, Row] {
	return func(yield func(Node, Row) bool) {
		var r blockReader
		var farCols []Node
		for i := range g.matrix().BlockCount() {
			b := g.matrix().Block(i)
			err := mmap.RecoverFaults(func() error {
				if i == 0 {
					farCols = g.matrix().FarColumns()
				}
				r.read(b, farCols, g.Weighted())
				return nil
			})
			if err != nil {
				g.orEmpty(nil, err)
				return
			}
			g.matrix().ReleaseBlock(i)
			for v := range Node(b.RowCount()) {
				if !yield(Node(b.FirstRow())+v, r.Row(v)) {
					return
				}
			}
		}
	}
}

// ScanInRows calls visit concurrently for consecutive ranges of nodes, on the threads of
// [BuildOptions]. Row i of rows, which is valid during the call, is the in-edges of node first+i.
func (g *CSR) ScanInRows(ctx context.Context, visit func(first Node, rows *Adjacency)) error {
	if err := g.Err(); err != nil {
		return err
	}
	m, in := g.matrix(), g.in.value.Load()
	var farCols []Node
	if in == nil {
		if err := mmap.RecoverFaults(func() error { farCols = m.FarColumns(); return nil }); err != nil {
			return err
		}
	}
	readers := make([]blockReader, parallel.ResolveThreadCount(g.threads))
	return cmp.Or(parallel.For(ctx, g.threads, m.BlockCount(), func(worker, i int) error {
		b := m.Block(i)
		rows := readers[worker].getRows(b, in, farCols, g.Weighted())
		m.ReleaseBlock(i)
		visit(Node(b.FirstRow()), rows)
		return nil
	}), g.Err())
}

// A blockReader holds the rows of one block at a time.
type blockReader struct {
	Adjacency
	unpacker matrix.Unpacker
}

// getRows returns the rows of b: a view of the unpacked in-edges, unless in is nil.
func (r *blockReader) getRows(b *matrix.Block, in *Adjacency, farCols []Node, weighted bool) *Adjacency {
	if in != nil {
		return &Adjacency{in.Offsets[b.FirstRow():][:b.RowCount()+1], in.Nodes, in.Weights}
	}
	r.read(b, farCols, weighted)
	return &r.Adjacency
}

func (r *blockReader) read(b *matrix.Block, farCols []Node, weighted bool) {
	r.Offsets, r.Nodes = memory.Resize(r.Offsets, b.RowCount()+1), memory.Resize(r.Nodes, int(b.EntryCount()))
	if weighted {
		r.Weights = memory.Resize(r.Weights, int(b.EntryCount()))
	}
	r.unpacker.Unpack(b, farCols, 0, r.Offsets[1:], r.Nodes, r.Weights)
}

func (g *CSR) unpack(ctx context.Context, a *Adjacency) error {
	m := g.matrix()
	starts, farCols := make([]int64, m.BlockCount()+1), m.FarColumns()
	for i := range m.BlockCount() {
		starts[i+1] = starts[i] + m.Block(i).EntryCount()
	}
	unpackers := make([]matrix.Unpacker, parallel.ResolveThreadCount(g.threads))
	return parallel.For(ctx, g.threads, m.BlockCount(), func(worker, i int) error {
		var weights []float64
		if a.Weights != nil {
			weights = a.Weights[starts[i]:]
		}
		unpackers[worker].Unpack(m.Block(i), farCols, starts[i], a.Offsets[m.Block(i).FirstRow()+1:], a.Nodes[starts[i]:], weights)
		g.matrix().ReleaseBlock(i)
		return nil
	})
}
