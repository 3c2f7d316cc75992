package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/matrix"
	matrixfile "github.com/surferrank/surfer/internal/matrix/file"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/rank"
)

// A Graph is a stored graph of which this process holds some rows.
type Graph struct {
	job       *Job
	path      string
	file      *matrixfile.File
	local     *graph.CSR
	resources Resources

	nodes, nonDanglingCount int
	edges, exchanged        int64
}

// Open opens a file written by [graph.CSR.Write], which must be readable by every
// process. Each maps and validates only its own rows.
func (j *Job) Open(ctx context.Context, path string, resources Resources) (*Graph, error) {
	g := &Graph{job: j, path: path, resources: resources}
	if err := mmap.RecoverFaults(func() error { return g.open(ctx) }); err != nil {
		_ = g.Close() // the first error is the one to report
		return nil, j.abort(ctx, err)
	}
	return g, nil
}

func (g *Graph) open(ctx context.Context) error {
	file, err := os.Open(g.path)
	if err != nil {
		return err
	}
	if g.file, err = matrixfile.Open(file); err != nil {
		return g.wrapPathError(err)
	}
	g.nodes, g.nonDanglingCount, g.edges, _ = g.file.Totals()
	keep := int64(math.MaxInt64)
	if g.resources.Memory > 0 {
		keep = g.resources.Memory / 4
	}
	cuts, process := g.file.Split(g.job.count), g.job.process
	m, err := g.file.MapMatrix(ctx, cuts[process], cuts[process+1], keep, g.resources.Threads)
	if err != nil {
		return g.wrapPathError(err)
	}
	p := &communicator{job: g.job, threads: g.resources.Threads}
	for _, cut := range cuts {
		first, _, _, _ := matrix.Directory{Records: g.file.Records[:cut]}.Totals()
		p.firstRows = append(p.firstRows, first)
	}
	if err := p.checkSameGraph(ctx, g.file.Fingerprint()); err != nil {
		return g.wrapPathError(err)
	}
	if g.job.count > 1 {
		if g.exchanged, err = p.connect(ctx, m, cuts[process], len(g.file.Records)); err != nil {
			return err
		}
	}
	g.local = new(graph.CSR)
	matrix.Attach(g.local, m)
	return nil
}

func (g *Graph) wrapPathError(err error) error {
	return &fs.PathError{Op: "read", Path: g.path, Err: err}
}

// Nodes returns the number of nodes in the whole graph.
func (g *Graph) Nodes() int { return g.nodes }

// Edges returns the number of edges in the whole graph.
func (g *Graph) Edges() int64 { return g.edges }

// Dangling returns the number of nodes with no out-edge in the whole graph.
func (g *Graph) Dangling() int { return g.nodes - g.nonDanglingCount }

// Weighted reports whether edges carry weights.
func (g *Graph) Weighted() bool { return g.file.Weighted }

// Exchanged returns the total bytes that the processes send in one halo exchange. A
// power step needs one exchange, and an accelerated iteration at most two.
func (g *Graph) Exchanged() int64 { return g.exchanged }

// Names maps and validates the names of all nodes. It is not a collective call.
func (g *Graph) Names(ctx context.Context) (*graph.Names, error) {
	names, err := g.file.MapNames(ctx)
	switch {
	case err != nil:
		return nil, g.wrapPathError(err)
	case names.Ends != nil:
		return graph.TextNames(names.Text, names.Ends), nil
	case names.IDs != nil:
		return graph.IntegerNames(names.IDs), nil
	}
	return graph.DenseNames(g.nodes), nil
}

// PageRank is [rank.PageRank]. Every process gives the same options, with whole
// vectors, except that Threads, Memory and Observe are its own, and the first two
// default to those given to [Job.Open]. Only process 0 gets Scores and touches the
// checkpoint. [rank.Step.Scores] is nil.
func (g *Graph) PageRank(ctx context.Context, opt rank.Options) (rank.Result, error) {
	opt.Threads, opt.Memory = cmp.Or(opt.Threads, g.resources.Threads), cmp.Or(opt.Memory, g.resources.Memory)
	if observe := opt.Observe; observe != nil {
		opt.Observe = func(s rank.Step) {
			s.Scores = nil
			observe(s)
		}
	}
	result, err := rank.PageRank(ctx, g.local, opt)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return rank.Result{}, g.job.abort(ctx, err)
	}
	if opt.Memory > 0 {
		matrix.Of(g.local).Evict(0) // frees memory for processing the scores
	}
	if g.job.process > 0 {
		result.Scores = nil
	}
	return result, err
}

// Close releases the file. Neither g nor its names may be used afterwards.
func (g *Graph) Close() error {
	if g.file == nil {
		return nil
	}
	return g.file.Close()
}
