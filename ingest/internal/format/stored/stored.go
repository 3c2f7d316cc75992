// Package stored opens the .surf files that package graph writes.
package stored

import (
	"errors"
	"os"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/matrix/file"
)

// Format is also detected by its extension, so that a file truncated to nothing is
// not an empty edge list. The line ends in the magic number may have been rewritten.
var Format = format.Format{Name: "surf", Read: read, Binary: true, Detect: format.DetectBy(func(source *stream.Source) bool {
	return source.HasMagic(0, file.Magic[:5]) || format.HasExtension(source, ".surf")
})}

const fixedNodes = "the nodes of a stored graph are fixed: use the option when the graph is converted"

func read(in *format.Input, source *stream.Source) (err error) {
	switch {
	case len(in.NodeFiles) > 0:
		return diag.RejectOption("Nodes", "", fixedNodes)
	case in.Sink.Group != "":
		return diag.RejectOption("Group", string(in.Sink.Group), fixedNodes)
	case in.Sink.ReverseHosts:
		return diag.RejectOption("ReverseHosts", "", fixedNodes)
	}
	options := in.Sink.BuildOptions
	options.DropWeights = options.DropWeights || in.Options.Weight == schema.NoWeight
	if source.Seekable {
		in.Opener.BytesRead.Store(source.Size)
		in.Graph, err = graph.Open(in.Ctx, source.File.Name(), options)
		if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == source.File.Name() {
			err = pathErr.Err // the caller adds the file name
		}
	} else {
		in.Graph, err = graph.Read(in.Ctx, source.Reader(), options)
	}
	if err != nil {
		return err
	}
	in.Rates = in.Graph.HasRates()
	in.Sink.EdgeCount.Store(in.Graph.Edges())
	if in.Sink.DenseIDs && in.Graph.Names().Bytes() > 0 {
		return diag.RejectOption("DenseIDs", "", fixedNodes)
	}
	return nil
}
