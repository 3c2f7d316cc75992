// Package matrix reads a square table whose entry (i, j) is the weight of the edge from i to j.
package matrix

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/format/jsonl"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// Format is a dense matrix in delimited text.
var Format = format.Format{Name: "matrix", Detect: detect, Read: read}

func detectSchema(in *format.Input, source *stream.Source) (*schema.Matrix, error) {
	format.SkipSeparatorLine(source, &in.Options)
	return schema.DetectMatrix(format.GetSample(source), in.Options)
}

func detect(in *format.Input, source *stream.Source) (bool, error) {
	if len(in.Files) > 1 || in.Options.Source != "" || in.Options.Target != "" || in.CheckNoWeightColumn() != nil || format.CheckText(source) != nil || jsonl.Matches(source) {
		return false, nil //nolint:nilerr // The edge list reader reports those errors.
	}
	m, err := detectSchema(in, source)
	if err != nil {
		return false, err
	}
	return m.IsPlausible()
}

type reader struct {
	*schema.Matrix
	unweighted bool
	document   format.Document
	rowOf      map[string]int // by row name
	entries    []entry
	exitRates  map[int]float64 // by row: the negated diagonal of a generator matrix; nil if none is accepted
}

type entry struct {
	row, column graph.Node
	weight      float64
}

func read(in *format.Input, source *stream.Source) error {
	m, err := detectSchema(in, source)
	if err != nil {
		return err
	}
	source.Skip(m.DataStart)
	if m.Columns != nil && len(m.Columns) != m.Size {
		return fmt.Errorf("the header names %s, but the rows have %d", humanize.FormatCount(len(m.Columns), "column"), m.Size)
	}
	in.Sink.Notef("read a %d by %[1]d matrix: entry (i, j) is the edge from i to j", m.Size)
	r := reader{Matrix: m, unweighted: in.Options.Weight == schema.NoWeight, rowOf: map[string]int{}}
	if in.Options.Chain && !r.unweighted {
		r.exitRates = map[int]float64{}
	}
	if err := in.ScanInOrder(source, m.Dialect, r.readRow); err != nil {
		return err
	}
	if len(r.rowOf) != m.Size {
		return r.newShapeError()
	}
	for i := range r.entries {
		e := &r.entries[i]
		if m.Columns != nil {
			e.column = graph.Node(r.rowOf[m.Columns[e.column]])
		}
		r.document.AddEdge(e.row, e.column, e.weight, false)
	}
	if len(r.exitRates) > 0 {
		if err := r.checkGenerator(in.Sink.Transpose); err != nil {
			return err
		}
		in.Rates = true
	}
	return in.Emit(source, &r.document)
}

func (r *reader) newShapeError() error {
	err := fmt.Errorf("the matrix has %s and %s, but that of a graph is square", humanize.FormatCount(len(r.rowOf), "row"), humanize.FormatCount(r.Size, "column"))
	if extra := slices.IndexFunc(r.Columns, func(name string) bool { _, found := r.rowOf[name]; return !found }); extra >= 0 && r.Has(schema.Label) {
		return fmt.Errorf("%w: no row is named like column %s", err, diag.Quote(r.Columns[extra]))
	}
	return err
}

func (r *reader) readRow(block *scan.Block, fields [][]byte) error {
	row := len(r.rowOf)
	name := strconv.Itoa(row)
	if r.Has(schema.Label) {
		name = string(fields[0])
	} else if row < len(r.Columns) {
		name = r.Columns[row]
	}
	if _, duplicate := r.rowOf[name]; duplicate {
		return fmt.Errorf("two rows have the name %s", diag.Quote(name))
	}
	if r.Has(schema.Label) && r.Columns != nil && (row >= r.Size || r.Columns[row] != name) {
		column := r.FindName(name)
		if column < 0 {
			return fmt.Errorf("the matrix has no column named like row %s", diag.Quote(name))
		}
		if _, used := r.rowOf[r.Columns[column]]; used {
			return fmt.Errorf("rows %s and %s match the same column", diag.Quote(name), diag.Quote(r.Columns[column]))
		}
		r.Columns[column] = name
	}
	fields = fields[r.FirstEntry:]
	if len(fields) != r.Size {
		return fmt.Errorf("%s, but the matrix has %s", humanize.FormatCount(len(fields), "number"), humanize.FormatCount(r.Size, "column"))
	}
	for column, field := range fields {
		weight, err := block.ParseWeight(field)
		if err != nil && r.exitRates != nil && (r.Columns == nil && column == row || r.Columns != nil && r.Columns[column] == name) {
			if diagonal, parseErr := block.ParseNumber(field); parseErr == nil && diagonal < 0 {
				r.exitRates[row] = -diagonal
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("entry %d of the row, %s: %w", column+1, diag.Quote(field), err)
		}
		if weight != 0 {
			if r.unweighted {
				weight = sink.Unweighted
			}
			r.entries = append(r.entries, entry{graph.Node(row), graph.Node(column), weight})
		}
	}
	r.rowOf[name] = int(r.document.AddNode(name))
	return nil
}
