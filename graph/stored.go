package graph

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"

	matrixfile "github.com/surferrank/surfer/internal/matrix/file"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
)

// The errors of [Open] and [Read] wrap these.
var (
	ErrNotStored = matrixfile.ErrNotStored // the file is not a stored graph
	ErrNewer     = matrixfile.ErrNewer     // a later release wrote it
	ErrCutOff    = matrixfile.ErrCutOff    // the file is truncated
	ErrDamaged   = matrixfile.ErrDamaged   // the file is corrupt
)

// MemoryError reports a job that does not fit in its memory limit, and gives a
// sufficient limit.
type MemoryError = memory.LimitError

// Write stores g with its names, ready to rank. Every later release reads the result.
func (g *CSR) Write(ctx context.Context, w io.Writer) error { return g.write(ctx, w, &Adjacency{}) }

// WriteWithOutEdges is [CSR.Write], but also stores [CSR.OutEdges], which an opened graph
// then maps instead of computing. They add 4 bytes an edge (12 with weights) and 8 a node.
func (g *CSR) WriteWithOutEdges(ctx context.Context, w io.Writer) error {
	out, err := g.OutEdges(ctx)
	if err != nil {
		return err
	}
	return g.write(ctx, w, out)
}

func (g *CSR) write(ctx context.Context, w io.Writer, out *Adjacency) error {
	if err := g.Err(); err != nil {
		return err
	}
	if g.matrix().IsVersion1() {
		upgraded, err := g.rebuild(ctx, g.getResources())
		if err != nil {
			return err
		}
		return errors.Join(upgraded.write(ctx, w, out), upgraded.Close())
	}
	names := matrixfile.Names{IDs: g.names.ids, Ends: g.names.ends, Text: g.names.text}
	return matrixfile.Write(ctx, w, g.matrix(), names, matrixfile.OutEdges(*out), g.rates, g.threads)
}

// Open maps a file written by [CSR.Write] into memory, and reads it once to validate
// it. Options that change edges require a rebuild. The graph must be closed.
//
// The file must not be modified while it is open; renaming another over it is safe. If
// it is modified anyway, calls return an error, as do [CSR.Err] and [CSR.Close].
func Open(ctx context.Context, path string, opt BuildOptions) (*CSR, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var g *CSR
	if info, _ := file.Stat(); info != nil && info.Mode().IsRegular() {
		g, err = open(ctx, file, opt)
	} else {
		defer file.Close()
		g, err = Read(ctx, file, opt)
	}
	if err != nil {
		return nil, &os.PathError{Op: "read", Path: path, Err: err}
	}
	return g, nil
}

// Read is [Open] for a stream, which it copies to a temporary file.
func Read(ctx context.Context, r io.Reader, opt BuildOptions) (*CSR, error) {
	file, err := mmap.CopyToTemp(ctx, r)
	if err != nil {
		return nil, err
	}
	return open(ctx, file, opt)
}

func open(ctx context.Context, file *os.File, opt BuildOptions) (g *CSR, err error) {
	stored, err := matrixfile.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = stored.Close() // the first error is the one to report
		}
	}()
	keep := int64(math.MaxInt64)
	if opt.Memory > 0 {
		keep = opt.Memory / 4 // the remainder is for the caller's computation
	}
	matrix, err := stored.MapMatrix(ctx, 0, len(stored.Records), keep, opt.Threads)
	if err != nil {
		return nil, err
	}
	if *matrix.Columns(), err = stored.MapColumns(ctx); err != nil {
		return nil, err
	}
	names, err := stored.MapNames(ctx)
	if err != nil {
		return nil, err
	}
	g = newCSR(matrix, &Names{n: matrix.RowCount(), ids: names.IDs, ends: names.Ends, text: names.Text}, opt)
	g.rates = stored.HasRates() && !opt.DropWeights
	if opt.Undirected || opt.Transpose || opt.DropLoops || opt.DropRepeats || opt.DropWeights && g.Weighted() {
		g.matrix().SetResidentLimit(0)
		rebuilt, err := g.rebuild(ctx, opt)
		if err != nil {
			return nil, err
		}
		rebuilt.source = g.matrix() // its file holds the names
		return rebuilt, nil
	}
	if stored.HasOutEdges() {
		g.out.load = func(ctx context.Context) (*Adjacency, error) {
			out, err := stored.MapOutEdges(ctx)
			return (*Adjacency)(&out), err
		}
	}
	return g, nil
}

// rebuild passes the edges of g through a builder.
func (g *CSR) rebuild(ctx context.Context, opt BuildOptions) (*CSR, error) {
	b := NewBuilder(opt)
	defer b.Reset()
	b.weighted = g.Weighted() && !opt.DropWeights
	var targets []Node
	err := mmap.RecoverFaults(func() error {
		for v, row := range g.InRows() {
			targets = memory.Resize(targets, len(row.Nodes))
			for i, u := range row.Nodes {
				targets[i] = v
				if row.Weights != nil {
					row.Weights[i] *= g.WeightUnit(u)
				}
			}
			b.AddBatch(0, row.Nodes, targets, row.Weights)
			if v%1024 == 0 && (ctx.Err() != nil || b.Err() != nil) {
				break
			}
		}
		return cmp.Or(ctx.Err(), g.Err())
	})
	if err != nil {
		return nil, err
	}
	rebuilt, err := b.Build(ctx, g.names)
	if err != nil {
		return nil, err
	}
	rebuilt.rates = g.rates
	return rebuilt, nil
}

// Close releases the files behind a graph that was opened, or built under
// [BuildOptions.Memory]. Neither g nor its names may be used afterwards. It
// returns an error if such a file has been written meanwhile.
func (g *CSR) Close() error {
	err := errors.Join(g.in.close(), g.out.close(), g.matrix().Close())
	if g.source != nil {
		return errors.Join(err, g.source.Close())
	}
	return err
}
