package edgelist

import (
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// SNAP is an edge list with a comment such as "# Nodes: 10000 Edges: 78323".
// Several such files are parts of an edge list, and their counts are not checked.
var SNAP = format.Format{
	Name: "snap", Read: readSNAP, Columns: true, Weights: true,
	Detect: func(in *format.Input, source *stream.Source) (bool, error) {
		return len(in.Files) == 1 && parseSNAPHeader(source).found, nil
	},
}

type snapHeader struct {
	found, undirected    bool
	nodeCount, edgeCount uint64
}

func parseSNAPHeader(source *stream.Source) (header snapHeader) {
	comments := format.GetSample(source).GetComments()
	for _, words := range comments {
		if len(words) >= 4 && words[0] == "nodes:" && words[2] == "edges:" {
			if counts := scan.ParseIDs([]string{strings.TrimSuffix(words[1], ","), words[3]}); counts != nil {
				// Files that start with "Directed" list every arc, whatever else they say.
				return snapHeader{true, slices.Index(comments[0], "undirected") == 0, counts[0], counts[1]}
			}
		}
	}
	return header
}

func readSNAP(in *format.Input, source *stream.Source) error {
	header := parseSNAPHeader(source)
	if err := readParts(in, source, true); err != nil {
		return err
	}
	// SNAP counts an undirected edge once, even in a file that lists it twice.
	rowCount := uint64(in.Sink.EdgeCount.Load() + in.Scanner.SkippedCount)
	if rowCount < header.edgeCount {
		return diag.Suggest(format.CheckEntryCount(header.edgeCount, rowCount, 0), diag.Set("Format", "edges", "to ignore the header"))
	}
	if header.edgeCount > 0 && rowCount > header.edgeCount && (!header.undirected || rowCount > 2*header.edgeCount) {
		in.Sink.Notef("the header declares %d edges, but the file has %d", header.edgeCount, rowCount)
	}
	in.Checks = append(in.Checks, func(g *graph.CSR) error {
		if len(in.NodeFiles) == 0 && !in.Sink.DenseIDs && header.nodeCount > 0 && uint64(g.Nodes()) != header.nodeCount {
			in.Sink.Notef("the header declares %d nodes, but %d have an edge", header.nodeCount, g.Nodes())
		}
		return nil
	})
	return nil
}
