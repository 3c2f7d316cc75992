// Package format defines what a graph format implements, and the services that
// formats share. Each format is a subpackage.
package format

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// A Format reads one kind of file.
type Format struct {
	Name string
	// Detect reports whether the first file has positive evidence of the format.
	// It returns an error if the evidence is ambiguous.
	Detect func(in *Input, first *stream.Source) (bool, error)
	// Read calls [Input.Start] and passes the graph to the sink. The first file is open.
	Read func(in *Input, first *stream.Source) error

	Raw       bool // the file is passed without decompression or text decoding
	Binary    bool
	Markup    bool
	MultiFile bool // Read handles all of Input.Files
	Columns   bool // the options Source and Target apply
	Weights   bool // the option Weight may select a column
}

// DetectBy adapts a test of the file alone to [Format.Detect].
func DetectBy(matches func(*stream.Source) bool) func(*Input, *stream.Source) (bool, error) {
	return func(_ *Input, source *stream.Source) (bool, error) { return matches(source), nil }
}

// An Input is the state of one load.
type Input struct {
	Ctx              context.Context
	Options          schema.Options
	Files, NodeFiles []string
	Partitioned      bool  // directories named key=value add columns
	TotalSize        int64 // of Files and NodeFiles; 0 if unknown
	Namespace        int   // of a wiki
	Opener           stream.Opener
	Scanner          scan.Scanner
	Sink             sink.Sink
	// CheckPart rejects a later part that is a whole graph in another format.
	CheckPart func(*stream.Source) error

	// The results, apart from what the sink receives.
	Graph       *graph.CSR     // if the format needs no builder
	Schema      *schema.Schema // of the first table
	Rates       bool           // the weights are transition rates
	RecordCount int64          // the valid records, if a record is not a row; otherwise 0
	SideFiles   []string
	Checks      []func(*graph.CSR) error // applied to the complete graph
}

// Open opens and decodes a file.
func (in *Input) Open(path string) (*stream.Source, error) { return in.Opener.Open(in.Ctx, path) }

// Start declares the graph, and reads the node files. defaultNodeFiles are read
// as well, unless those name the ids.
func (in *Input) Start(declaration sink.Declaration, defaultNodeFiles ...string) error {
	if err := in.Sink.Start(declaration); err != nil {
		return err
	}
	if err := in.readNodeFiles(in.NodeFiles, declaration.Integer); err != nil {
		return err
	}
	if !in.Sink.HasLabels() {
		in.SideFiles = append(in.SideFiles, defaultNodeFiles...)
		if err := in.readNodeFiles(defaultNodeFiles, true); err != nil {
			return err
		}
	}
	return in.Sink.Restrict()
}

// GetDirectLimit returns the [sink.Declaration.DirectLimit] that the input size justifies.
func (in *Input) GetDirectLimit(first *stream.Source) uint64 {
	switch {
	case first.EOF && len(in.Files)+len(in.NodeFiles) == 1:
		return sink.GetDirectLimit(first.Offset + 1)
	case first.Seekable && !first.Binary:
		return sink.GetDirectLimit(in.TotalSize)
	}
	return sink.GetDirectLimit(4 * in.TotalSize)
}

// DeclareRange returns the declaration of a graph whose nodes are nodeCount ids from firstID on.
func (in *Input) DeclareRange(source *stream.Source, firstID, nodeCount uint64) sink.Declaration {
	return sink.Declaration{Integer: true, HasRange: true, FirstID: firstID, NodeCount: nodeCount, DirectLimit: min(in.GetDirectLimit(source), firstID+nodeCount)}
}

// A RecordFunc receives the fields of a record, and adds its content to the batch.
type RecordFunc func(block *scan.Block, batch *sink.Batch, fields [][]byte) error

// ReadRecords calls read for each record that has fields, on every thread.
func (in *Input) ReadRecords(source *stream.Source, dialect scan.Dialect, read RecordFunc) error {
	return in.Scanner.ScanPart(in.Ctx, in.Sink.Threads, in.newRecordPart(source, dialect, func(block *scan.Block, batch *sink.Batch, fields [][]byte) error {
		if len(fields) == 0 {
			return nil
		}
		return read(block, batch, fields)
	}))
}

// ReadRecordsInOrder calls read for each record and blank line, sequentially. No
// line can be skipped, because that would shift the rest.
func (in *Input) ReadRecordsInOrder(source *stream.Source, dialect scan.Dialect, read RecordFunc) error {
	part := in.newRecordPart(source, dialect, read)
	part.Strict = true
	return in.Scanner.ScanPart(in.Ctx, 1, part)
}

func (in *Input) newRecordPart(source *stream.Source, dialect scan.Dialect, read RecordFunc) *scan.Part {
	dialect.Decimal = in.Options.Decimal
	return &scan.Part{Source: source, Dialect: &dialect, Read: in.Sink.NewReader(func(block *scan.Block, batch *sink.Batch) error {
		return block.ReadRecords(func(fields [][]byte) error { return read(block, batch, fields) })
	})}
}

// Produce calls produce with a batch, for a format that is not split into lines.
// It is expected to add about edgeCount edges.
func (in *Input) Produce(source *stream.Source, edgeCount int64, produce func(*sink.Batch) error) error {
	return in.Scanner.ScanPart(in.Ctx, 1, &scan.Part{
		Source: source, Extents: []scan.Extent{{RowCount: edgeCount}},
		Read: in.Sink.NewReader(func(block *scan.Block, batch *sink.Batch) error {
			block.Line = -1 // errors have no line
			return produce(batch)
		}),
	})
}

// ParseWeight parses a weight field, or returns [sink.Unweighted] if weights are ignored.
func (in *Input) ParseWeight(block *scan.Block, field []byte) (float64, error) {
	if in.Options.Weight == schema.NoWeight {
		return sink.Unweighted, nil
	}
	return parseWeight(block, field)
}

// CheckEntryCount compares the entries that a header declares with those read and skipped.
func CheckEntryCount(declared, read, skipped uint64) error {
	switch {
	case read+skipped < declared:
		return fmt.Errorf("truncated: the header declares %d entries, found %d", declared, read+skipped)
	case read > declared:
		return fmt.Errorf("the header declares %d entries, found %d", declared, read)
	}
	return nil
}

// CheckEdgeCount is [CheckEntryCount] for the edges that the sink has received.
func (in *Input) CheckEdgeCount(declared uint64) error {
	return CheckEntryCount(declared, uint64(in.Sink.EdgeCount.Load()), uint64(in.Scanner.SkippedCount))
}

// GetSample returns the start of a text file.
func GetSample(source *stream.Source) schema.Sample {
	return schema.Sample{File: source.Name, Line: source.Line, Text: source.Lines(), Complete: source.EOF}
}

// PeekRows returns the first rows of a file whose fields are separated by whitespace.
func PeekRows(source *stream.Source) []schema.Row {
	rows, _ := GetSample(source).Split(scan.Whitespace)
	return rows
}

// TakeRow consumes the first of [PeekRows]. The row has no fields if there is none.
func TakeRow(source *stream.Source) schema.Row {
	rows := append(PeekRows(source), schema.Row{})
	source.Skip(rows[0].End)
	return rows[0]
}

// HasExtension reports whether the file has one of the extensions, before any compression extension.
func HasExtension(source *stream.Source, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(stream.Extension(source.Path)))
}

// ReadProperties reads the subset of Java's properties format that graphs use.
func (in *Input) ReadProperties(path string) (map[string]string, error) {
	source, err := in.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if err := source.Fill(stream.MaxLineSize); err != nil {
		return nil, source.WrapError(err)
	}
	in.SideFiles = append(in.SideFiles, path)
	properties := map[string]string{}
	for line := range strings.Lines(string(source.Head)) {
		line = strings.TrimSpace(line)
		if end := strings.IndexAny(line, "=: \t"); end > 0 && line[0] != '#' && line[0] != '!' {
			properties[line[:end]] = strings.TrimLeft(line[end:], "=: \t")
		}
	}
	return properties, nil
}

// GetTotalSize returns the size of the files, or 0 if one is not a regular file.
func GetTotalSize(paths []string) (total int64) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == "-" || err != nil || !info.Mode().IsRegular() {
			return 0
		}
		total += info.Size()
	}
	return total
}

// IgnoreWeights is the remedy for weights that cannot be used.
var IgnoreWeights = diag.Set("Weight", schema.NoWeight, "for an unweighted graph")

// CheckNoWeightColumn rejects a Weight option that selects a column.
func (in *Input) CheckNoWeightColumn() error {
	if weight := in.Options.Weight; weight != "" && weight != schema.NoWeight {
		return diag.RejectOption("Weight", weight, "this format has no columns to choose from, so the only value allowed is %s", schema.NoWeight)
	}
	return nil
}
