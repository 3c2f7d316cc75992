// Package parquet reads the rows of a Parquet file. A row group is a block, and a
// row counts as a line.
package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Matches requires binary data after the magic number, since PAR1 is also a valid node name.
func Matches(source *stream.Source) bool { return source.HasMagic(0, "PAR1") && source.Binary }

// Encoding implements format.Encoding.
type Encoding struct {
	ctx     context.Context
	source  *stream.Source
	groups  []parquet.RowGroup
	columns []column
}

// New returns the encoding of a file that [Matches].
func New(ctx context.Context, source *stream.Source) *Encoding {
	return &Encoding{ctx: ctx, source: source}
}

// recoverError converts a panic, which a corrupt file can cause in the library, to an error.
func recoverError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("cannot read the Parquet data: %v", cause)
	}
}

// Describe reads the footer and the first rows.
func (e *Encoding) Describe(sample *schema.Sample) (extents []scan.Extent, err error) {
	defer recoverError(&err)
	if !e.source.Seekable { // the footer is at the end
		if err := e.source.Spool(); err != nil {
			return nil, err
		}
	}
	file, err := parquet.OpenFile(e.source.File, e.source.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(stream.HeadSize))
	if err != nil {
		return nil, fmt.Errorf("cannot read the Parquet data, which may be truncated: %w", err)
	}
	var indices []int
	for _, c := range file.Root().Columns() {
		if !strings.HasPrefix(c.Name(), "__index_level_") { // written by pandas
			indices = append(indices, len(e.columns))
			sample.Columns, e.columns = append(sample.Columns, c.Name()), append(e.columns, newColumn(c))
			sample.HasNested = sample.HasNested || !c.Leaf() || c.Repeated()
		}
	}
	if len(e.columns) == 0 {
		return nil, errors.New("the Parquet file has no column")
	}
	e.groups, extents = file.RowGroups(), []scan.Extent{}
	firstRow := int64(0)
	for _, group := range e.groups {
		rowCount := group.NumRows() // with lists expanded
		for _, chunk := range group.ColumnChunks() {
			rowCount = max(rowCount, chunk.NumValues())
		}
		extents, firstRow = append(extents, scan.Extent{FirstRow: firstRow, RowCount: rowCount}), firstRow+rowCount
		if len(sample.Rows) > 0 {
			continue
		}
		reader := e.newRowReader(group, indices)
		for line := range min(group.NumRows(), schema.SampleSize) {
			if err = reader.readRow(); err != nil {
				break
			}
			row := schema.Row{Line: line + 1}
			for _, field := range reader.fields {
				row.Fields = append(row.Fields, string(field))
			}
			sample.Rows = append(sample.Rows, row)
		}
		reader.close()
		if err != nil {
			return nil, err
		}
	}
	return extents, nil
}

// ReadRows reads a row group. Numeric edges go to batch without becoming text.
func (e *Encoding) ReadRows(block *scan.Block, s *schema.Schema, batch *sink.Batch, visit scan.RowFunc) (err error) {
	defer recoverError(&err)
	group := e.groups[block.Index]
	reader := e.newRowReader(group, s.Column[:])
	defer reader.close()
	getCursor := func(role schema.Role) *cursor {
		if index := s.Column[role]; index >= 0 && index < len(e.columns) && !e.columns[index].list {
			return reader.cursors[index]
		}
		return nil
	}
	source, target, weight := getCursor(schema.Source), getCursor(schema.Target), getCursor(schema.Weight)
	isNumeric := batch != nil && source != nil && target != nil && (weight != nil) == s.Has(schema.Weight)
	for block.Line < group.NumRows() {
		if block.Line%(1<<16) == 0 && e.ctx.Err() != nil {
			return e.ctx.Err()
		}
		added := false
		if isNumeric {
			added, err = addNumericEdge(batch, source, target, weight)
		}
		if !added {
			if err := reader.readRow(); err != nil {
				return err
			}
			if reader.lists == nil {
				err = visit(reader.fields)
			} else {
				err = s.VisitElements(reader.fields, reader.lists, visit)
			}
		}
		if err := block.EndRecord(1, err); err != nil {
			return err
		}
	}
	if e.source.Seekable { // the head is already counted
		getShare := func(groups int) int64 {
			return (e.source.Size - e.source.Offset) * int64(groups) / int64(len(e.groups))
		}
		e.source.CountBytes(getShare(block.Index+1) - getShare(block.Index))
	}
	return nil
}

// addNumericEdge consumes the next row if it is buffered, and is two ids and any valid weight.
func addNumericEdge(batch *sink.Batch, source, target, weight *cursor) (added bool, err error) {
	if len(source.values) == 0 || len(target.values) == 0 || weight != nil && len(weight.values) == 0 {
		return false, nil
	}
	sourceID, isSource := source.getID(source.values[0])
	targetID, isTarget := target.getID(target.values[0])
	if !isSource || !isTarget {
		return false, nil
	}
	x := float64(sink.Unweighted)
	if weight != nil {
		var isNumber bool
		if x, isNumber = weight.getNumber(weight.values[0]); !isNumber || !(x >= 0 && x <= math.MaxFloat64) {
			return false, nil
		}
		weight.values = weight.values[1:]
	}
	source.values, target.values = source.values[1:], target.values[1:]
	return true, batch.AddIDEdge(sourceID, targetID, x)
}

// A rowReader converts some columns of a row group to text.
type rowReader struct {
	cursors []*cursor  // nil for a column that is not read
	fields  [][]byte   // valid until the next row
	lists   [][][]byte // nil if no list is read
}

func (e *Encoding) newRowReader(group parquet.RowGroup, indices []int) *rowReader {
	r := &rowReader{cursors: make([]*cursor, len(e.columns)), fields: make([][]byte, len(e.columns))}
	for i := range e.columns {
		switch c := &e.columns[i]; {
		case !slices.Contains(indices, i):
		case c.nested:
			r.fields[i] = []byte(schema.Nested)
		default:
			r.cursors[i] = &cursor{column: c, pages: group.ColumnChunks()[c.leaf].Pages()}
			if c.list {
				r.lists = make([][][]byte, len(e.columns))
			}
		}
	}
	return r
}

func (r *rowReader) close() {
	for _, c := range r.cursors {
		if c != nil {
			c.pages.Close()
		}
	}
}

func (r *rowReader) readRow() error {
	for i, c := range r.cursors {
		if c == nil {
			continue
		}
		if err := c.fill(); err != nil {
			return stream.WrapDecodeError("Parquet", err)
		}
		first := c.values[0]
		r.fields[i], c.values = c.appendText(r.fields[i][:0], first), c.values[1:]
		if !c.list {
			continue
		}
		if first.DefinitionLevel() < c.elementLevel {
			r.fields[i], r.lists[i] = []byte(schema.EmptyList), nil
			continue
		}
		r.lists[i] = append(r.lists[i][:0], r.fields[i])
		err := c.fill()
		for ; err == nil && c.values[0].RepetitionLevel() > 0; err = c.fill() {
			r.lists[i], c.values = append(r.lists[i], c.appendText(nil, c.values[0])), c.values[1:]
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return stream.WrapDecodeError("Parquet", err)
		}
	}
	return nil
}

// A cursor reads one column of a row group.
type cursor struct {
	*column
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	buffer [512]parquet.Value
	values []parquet.Value // not yet consumed; valid until the buffer is refilled
}

func (c *cursor) fill() (err error) {
	for len(c.values) == 0 {
		if c.reader == nil {
			parquet.Release(c.page)
			if c.page, err = c.pages.ReadPage(); err != nil {
				return err
			}
			c.reader = c.page.Values()
		}
		count, err := c.reader.ReadValues(c.buffer[:])
		c.values = c.buffer[:count]
		if errors.Is(err, io.EOF) {
			c.reader = nil
		} else if err != nil || count == 0 {
			return cmp.Or(err, io.ErrNoProgress)
		}
	}
	return nil
}
