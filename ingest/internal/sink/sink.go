// Package sink receives the edges, nodes, node labels and aliases that formats
// read, from many goroutines, and builds the graph.
package sink

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/internal/algo/intern"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// Options are the options of package ingest that apply to every format.
type Options struct {
	graph.BuildOptions
	DenseIDs, ReverseHosts, PrivateSuffixes         bool
	Group                                           Group
	IgnoreRedirects, IgnoreCanonicals, KeepNofollow bool
	OnLink                                          func(Link)
	OnAlias                                         func(Alias)
	OnPage                                          func(url []byte, status int)
}

// A Declaration is what a format knows about the graph before it reads the edges.
type Declaration struct {
	Integer     bool   // the nodes are integer ids
	DirectLimit uint64 // ids below it index an array, and need no hash table
	Undirected  bool
	Symmetric   bool // an undirected file may list each edge in both directions
	Aliases     bool // the format reports redirects or canonical URLs among its links

	HasRange           bool // the nodes are the NodeCount ids from FirstID on
	FirstID, NodeCount uint64
	Verified           bool // the file size confirms NodeCount, and FirstID is 0
}

// A Sink collects one graph. Call Start, add any nodes and labels, call
// Restrict, add the edges, and call Build.
type Sink struct {
	Options
	EdgeCount atomic.Int64 // as listed
	Notes     []string
	FirstName string // after Build: the first node that is not an integer, if any

	declaration  Declaration
	builder      *graph.Builder
	nodes        *nodeSpace
	batches      []*Batch // one for each worker
	labels       *intern.Table
	labelCount   int
	aliasTargets map[string][]byte // see SetAliases
	omitted      map[string]int64  // rows that are not edges, by reason
}

// Notef adds a line to the summary.
func (s *Sink) Notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// Start prepares for the declared graph.
func (s *Sink) Start(declaration Declaration) error {
	if declaration.NodeCount > graph.MaxNodes {
		return fmt.Errorf("the header declares %d nodes: the limit is %d", declaration.NodeCount, uint64(graph.MaxNodes))
	}
	if declaration.Undirected {
		s.Notef("the file declares an undirected graph, so each edge has both directions")
	}
	declaration.Symmetric = declaration.Symmetric && !s.Undirected
	declaration.Aliases = declaration.Aliases && (!s.IgnoreRedirects || !s.IgnoreCanonicals)
	s.declaration, s.omitted = declaration, map[string]int64{}
	options := s.getBuildOptions()
	if declaration.Aliases { // the other options apply once the aliases are resolved
		options = s.getResourceOptions()
	}
	s.builder = graph.NewBuilder(options)
	directLimit := declaration.DirectLimit
	if s.DenseIDs {
		directLimit = max(directLimit, denseDirectLimit)
	}
	s.nodes = newNodeSpace(directLimit, s.DenseIDs)
	s.batches = make([]*Batch, parallel.ResolveThreadCount(s.Threads))
	return nil
}

func (s *Sink) getBuildOptions() graph.BuildOptions {
	options := s.BuildOptions
	options.Undirected = options.Undirected || s.declaration.Undirected
	return options
}

func (s *Sink) getResourceOptions() graph.BuildOptions {
	return graph.BuildOptions{Threads: s.Threads, Memory: s.Memory, ReclaimMemory: s.ReclaimMemory}
}

// ModifiesEdges reports whether the options change the edges that are read.
func ModifiesEdges(o graph.BuildOptions) bool {
	return o.Undirected || o.Transpose || o.DropLoops || o.DropRepeats || o.DropWeights
}

// HasLabels reports whether the ids have been given names.
func (s *Sink) HasLabels() bool { return s.nodes.labeled != nil }

// Restrict applies the declared range of ids to the edges that follow.
func (s *Sink) Restrict() error {
	switch d := s.declaration; {
	case d.Integer && !s.HasLabels() && (s.Group != "" || s.ReverseHosts):
		return diag.Suggest(errors.New("the nodes are integer ids, which have no host"), diag.Set("Nodes", "", "to a file that names them"))
	case s.HasLabels() && uint64(s.labelCount) < d.NodeCount:
		return fmt.Errorf("the header declares %d nodes, but the node file names %d", d.NodeCount, s.labelCount)
	case d.HasRange:
		s.nodes.declareRange(d.FirstID, d.NodeCount, d.Verified)
	}
	return nil
}

// NewReader returns a [scan.Part.Read] function that calls read with the worker's batch.
func (s *Sink) NewReader(read func(*scan.Block, *Batch) error) func(*scan.Block) error {
	return func(block *scan.Block) error {
		if s.batches[block.Worker] == nil {
			s.batches[block.Worker] = s.newBatch()
		}
		batch := s.batches[block.Worker]
		batch.begin(block)
		err := read(block, batch)
		if flushErr := batch.flush(); flushErr != nil {
			return flushErr // it concerns an earlier line than err
		}
		return err
	}
}

// Discard frees the temporary files of a failed load.
func (s *Sink) Discard() {
	if s.builder != nil {
		s.builder.Reset()
	}
}

// Build returns the graph.
func (s *Sink) Build(ctx context.Context) (*graph.CSR, error) {
	var aliases []Alias
	for _, batch := range s.batches {
		if batch != nil {
			aliases = append(aliases, batch.aliases...)
			for reason, count := range batch.omitted {
				s.omitted[reason] += *count
			}
		}
	}
	names, renumbering, err := s.nodes.finish(s.EdgeCount.Load(), s.Threads)
	if err != nil {
		return nil, err
	}
	s.findNamesAmongIDs(names)
	s.nodes, s.batches, s.aliasTargets = nil, nil, nil
	g, err := s.builder.BuildRenumbered(ctx, names, renumbering)
	if err != nil {
		return nil, err
	}
	targets := s.resolveAliases(aliases)
	switch {
	case s.declaration.Aliases:
		g, err = s.applyAliases(ctx, g, targets)
	case s.declaration.Symmetric:
		g, err = s.removeMirroredCopies(ctx, g)
	}
	s.noteOmitted()
	return g, err
}

// findNamesAmongIDs sets FirstName. A name in a list of ids is a node like any
// other, but is often a mistake: NaN, 1e3, a row of totals.
func (s *Sink) findNamesAmongIDs(names *graph.Names) {
	idCount, nameCount := s.nodes.idCount, 0
	if s.HasLabels() || s.nodes.dense || !s.declaration.Integer && 2*idCount < names.Len() {
		return
	}
	var name []byte
	for v := idCount; v < names.Len(); v++ {
		name = names.Append(name[:0], graph.Node(v))
		if !scan.IsInteger(name) {
			if nameCount == 0 {
				s.FirstName = string(name)
			}
			nameCount++
		}
	}
	if nameCount > 0 && 2*idCount > names.Len() {
		s.Notef("most nodes are integer ids, but %s is a name (%s in total)", diag.Quote(s.FirstName), humanize.FormatCount(nameCount, "name"))
	}
}
