package format

import (
	"bytes"
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/format/delimited"
	"github.com/surferrank/surfer/ingest/internal/format/jsonl"
	"github.com/surferrank/surfer/ingest/internal/format/parquet"
	"github.com/surferrank/surfer/ingest/internal/format/sitemap"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/text/escape"
)

// An Encoding is a way to store rows.
type Encoding interface {
	// Describe adds the column names and first rows to sample, if the encoding
	// stores them, and returns the blocks if it is not split into lines.
	Describe(sample *schema.Sample) ([]scan.Extent, error)
	// ReadRows calls visit for each row of a block. Only the columns that have a
	// role need be filled. If batch is not nil, plain edges may go to it directly.
	ReadRows(block *scan.Block, s *schema.Schema, batch *sink.Batch, visit scan.RowFunc) error
}

// A Table is a file of rows, positioned at its first row of data.
type Table struct {
	*schema.Schema
	Source *stream.Source
	// AcceptsWeight, if not nil, is called concurrently for a weight that is invalid. If it
	// returns true, the row is an edge of weight 0.
	AcceptsWeight func(block *scan.Block, source, target, weight []byte) bool

	encoding Encoding
	extents  []scan.Extent
}

// OpenTable detects the schema of a file. It closes source if it fails.
func OpenTable(ctx context.Context, source *stream.Source, options schema.Options, partitioned bool) (t *Table, err error) {
	defer func() {
		if err = source.WrapError(err); err != nil {
			source.Close()
		}
	}()
	t = &Table{Source: source, encoding: delimited.Encoding{}}
	switch {
	case parquet.Matches(source):
		t.encoding = parquet.New(ctx, source)
	case jsonl.Matches(source):
		t.encoding = jsonl.New(options.Kind == schema.Edges && options.Weight == "")
	case options.Kind != schema.Edges && sitemap.Matches(source):
		t.encoding = sitemap.New(source)
	default:
		if err := CheckText(source); err != nil {
			return nil, err
		}
		SkipSeparatorLine(source, &options)
	}
	sample := GetSample(source)
	if partitioned {
		sample.Partition = parsePartition(source.Path)
	}
	if t.extents, err = t.encoding.Describe(&sample); err != nil {
		return nil, err
	}
	if t.Schema, err = schema.Detect(sample, options); err != nil {
		return nil, err
	}
	source.Skip(t.DataStart)
	return t, nil
}

// SkipSeparatorLine consumes Excel's first line "sep=;", and applies it to options.
func SkipSeparatorLine(source *stream.Source, options *schema.Options) {
	text := source.Lines()
	end := scan.LineEnd(text, 0)
	delimiter, found := bytes.CutPrefix(bytes.Trim(text[:end], "\"\r"), []byte("sep="))
	if found && len(delimiter) == 1 && schema.GetSeparator(delimiter[0]) != "" {
		source.Skip(min(end+1, len(text)))
		if options.Separator == "" {
			options.Separator = schema.GetSeparator(delimiter[0])
		}
	}
}

// parsePartition returns the key=value directories that directly enclose path.
func parsePartition(path string) (partition [][2]string) {
	for directory := filepath.Dir(path); ; directory = filepath.Dir(directory) {
		key, value, found := strings.Cut(filepath.Base(directory), "=")
		if !found {
			slices.Reverse(partition)
			return partition
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		} else if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		partition = append(partition, [2]string{key, value})
	}
}

// NewPart returns the data of the table for a scanner.
func (t *Table) NewPart(read func(*scan.Block) error) *scan.Part {
	if t.extents != nil {
		return &scan.Part{Source: t.Source, Extents: t.extents, Read: read}
	}
	return &scan.Part{Source: t.Source, Dialect: &t.Dialect, Read: read}
}

// ReadRows calls visit for each row of a block.
func (t *Table) ReadRows(block *scan.Block, visit scan.RowFunc) error {
	return t.encoding.ReadRows(block, t.Schema, nil, visit)
}

// IsEmpty reports whether the table has no data, not even an invalid row.
func (t *Table) IsEmpty() bool {
	if len(t.Rows) > 0 || t.extents != nil {
		return len(t.Rows) == 0
	}
	splitter := scan.Splitter{Dialect: &t.Dialect}
	for text := t.Source.Head; len(text) > 0; {
		size, _, err := splitter.Split(text)
		if err != nil || len(splitter.Fields) > 0 {
			return false
		}
		text = text[size:]
	}
	return t.Source.EOF
}

// EscapeScheme returns how Surfer escapes names in a file of this kind.
func (t *Table) EscapeScheme() escape.Scheme {
	switch {
	case t.Separator == 0:
		return escape.UTF8
	case scan.IsBlank(t.Separator):
		return escape.TSV
	}
	return escape.CSV
}

// GetName returns the field with the given role, unescaped if Surfer wrote it.
func (t *Table) GetName(fields [][]byte, role schema.Role) []byte {
	field := scan.Field(fields, t.Column[role])
	if t.Escaped {
		return t.EscapeScheme().Unescape(field)
	}
	return field
}

// ReadTables scans tables that are parts of one input. open detects the schema of
// a part, given that of an earlier one or nil. start receives the first part
// that has data, which the later ones must match.
func (in *Input) ReadTables(paths []string, open func(index int, previous *schema.Schema) (*Table, error),
	start func(first *Table) error, newPart func(t *Table) (*scan.Part, error),
) error {
	var previous *schema.Schema
	for index := range paths {
		first, err := open(index, previous)
		if err != nil {
			return err
		}
		if first.IsEmpty() && index < len(paths)-1 {
			first.Source.Close()
			if first.Columns != nil {
				previous = first.Schema
			}
			continue
		}
		defer first.Source.Close()
		if err := start(first); err != nil {
			return first.Source.WrapError(err)
		}
		return in.Scanner.Scan(in.Ctx, in.Sink.Threads, len(paths)-index, func(offset int) (_ *scan.Part, err error) {
			t := first
			if offset > 0 {
				if t, err = open(index+offset, first.Schema); err != nil {
					return nil, err
				}
			}
			part, err := newPart(t)
			if err != nil {
				t.Source.Close()
			}
			return part, t.Source.WrapError(err)
		})
	}
	return nil
}
