// Package adjacency reads adjacency lists: on each line, a node and its successors.
package adjacency

import (
	"errors"
	"slices"

	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is detected only by NetworkX's extension, since the content resembles an edge list.
var Format = format.Format{Name: "adjacency", Read: read, Detect: format.DetectBy(func(source *stream.Source) bool {
	return format.HasExtension(source, ".adjlist")
})}

func read(in *format.Input, source *stream.Source) error {
	// NetworkX starts the file with its command line, directly after a #.
	if comments := format.GetSample(source).GetComments(); len(comments) > 1 && slices.Index(comments[1], "gmt") == 0 {
		source.Skip(scan.LineEnd(source.Head, 0) + 1)
	}
	dialect, integer, err := schema.DetectList(format.GetSample(source), in.Options)
	if err != nil {
		return err
	}
	declaration := sink.Declaration{Integer: integer}
	if integer {
		declaration.DirectLimit = in.GetDirectLimit(source)
	}
	if err := in.Start(declaration); err != nil {
		return err
	}
	return in.ReadRecords(source, dialect, func(_ *scan.Block, batch *sink.Batch, fields [][]byte) error {
		node := fields[0]
		if last := len(node) - 1; last > 0 && node[last] == ':' { // "a: b c"
			node = node[:last]
		}
		if len(fields) == 1 {
			return batch.AddNode(node)
		}
		for _, successor := range fields[1:] {
			if len(successor) > 0 && (successor[0] == '{' || successor[0] == '[') {
				return errors.New("expected a node and its successors, without brackets or attributes (NetworkX's multiline form is not supported)")
			}
			if err := batch.AddEdge(node, successor, sink.Unweighted); err != nil {
				return err
			}
		}
		return nil
	})
}
