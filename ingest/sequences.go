package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// SequenceOptions says how to read observed sequences of states. Whatever is empty is detected.
type SequenceOptions struct {
	Separator Separator
	Header    Header
	Quotes    Quotes
	// Missing lists the fields that mark a missing value, as an empty field always
	// does. Nil means [DefaultMissing], or none in a table that Surfer wrote.
	Missing []string
	Stdin   io.Reader // what the path "-" reads; nil means os.Stdin
}

// DefaultMissing returns the default of [SequenceOptions.Missing].
func DefaultMissing() []string { return []string{"NA", "N/A", "NaN", "nan", "null", "NULL"} }

// ScanSequences calls visit for each state in a file, in file order, with the
// previous state of its sequence, or "" if it is the first. A missing value ends
// a sequence. An error from visit is returned as a [ParseError].
//
// The file has a sequence on each line, optionally under a header of numbered
// periods; or a state on each line, with blank lines between sequences; or a table
// with a column named state. In a table, a column named path, sequence, session or
// user identifies the sequence of a row, and the numbers in a column named step
// must increase or restart. For a table with a count for each path, use [ScanWindows].
func ScanSequences(ctx context.Context, path string, options SequenceOptions, visit func(previous, state string) error) error {
	return ScanWindows(ctx, path, options, 2, func(window []string, count float64) error {
		switch {
		case count != 1:
			return fmt.Errorf("the path has count %v, which only ScanWindows reports", count)
		case len(window) == 1:
			return visit("", window[0])
		}
		return visit(window[0], window[1])
	})
}

// ScanWindows is [ScanSequences] with a longer history. The window ends with the current
// state, has at most maxLength states, and is valid only during the call. count is the
// number of occurrences of the sequence: 1, except in a table of [Path] rows.
func ScanWindows(ctx context.Context, path string, options SequenceOptions, maxLength int, visit func(window []string, count float64) error) error {
	if maxLength < 1 {
		return fmt.Errorf("maxLength must be >= 1, got %d", maxLength)
	}
	return scanSequenceTable(ctx, path, options, func(t *format.Table) (sequenceRowFunc, error) {
		r := &sequenceReader{Table: t, visit: visit, maxLength: maxLength, count: 1, missing: options.Missing, sequences: map[string]*sequence{}}
		if r.missing == nil && !t.Escaped {
			r.missing = DefaultMissing()
		}
		return r.readRow, nil
	})
}

type sequenceRowFunc func(block *scan.Block, fields [][]byte, line int64) error

// scanSequenceTable detects the schema of a file, and passes its rows to the function that newReader returns.
func scanSequenceTable(ctx context.Context, path string, options SequenceOptions, newReader func(*format.Table) (sequenceRowFunc, error)) error {
	if err := (&Options{Separator: options.Separator, Header: options.Header, Quotes: options.Quotes}).validate(); err != nil {
		return err
	}
	source, err := (&stream.Opener{Stdin: options.Stdin}).Open(ctx, path)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.CompleteLongLine(); err != nil {
		return err
	}
	t, err := format.OpenTable(ctx, source, schema.Options{Kind: schema.Sequences, Separator: options.Separator, Header: options.Header, Quotes: options.Quotes}, false)
	if err != nil {
		return err
	}
	readRow, err := newReader(t)
	if err != nil {
		return err
	}
	linesRead := source.Line
	return new(scan.Scanner).ScanPart(ctx, 1, t.NewPart(func(block *scan.Block) error {
		defer func() { linesRead += block.Line }()
		return t.ReadRows(block, func(fields [][]byte) error { return readRow(block, fields, linesRead+block.Line+1) })
	}))
}

type sequenceReader struct {
	*format.Table
	visit     func(window []string, count float64) error
	maxLength int
	count     float64 // of the current sequence
	missing   []string
	sequences map[string]*sequence // by the field that identifies them
	breakLine int64                // a blank line that the next row would have to cross, or 0
}

// A sequence is the end of a sequence so far.
type sequence struct {
	window              []string // its last states
	hasSteps            bool
	firstStep, lastStep float64
}

func (r *sequenceReader) readRow(block *scan.Block, fields [][]byte, line int64) error {
	if r.Layout == schema.PathPerRow {
		row, err := parsePathRow(r.Table, block, fields)
		r.count = row.Count
		var s sequence
		for i := 0; i < len(row.States) && err == nil; i++ {
			err = r.appendState(&s, []byte(row.States[i]))
		}
		return err
	}
	if r.Columns == nil || r.Layout == schema.SequencePerRow {
		fields = schema.SplitStates(fields, r.Separator)
	}
	switch current := r.sequences[""]; {
	case len(fields) > 0 && r.Layout == schema.SequencePerRow:
		var s sequence
		for _, field := range fields[r.Column[schema.State]:] {
			if err := r.appendState(&s, field); err != nil {
				return err
			}
		}
	case len(fields) > 0:
		return r.readState(fields)
	case current == nil || current.hasSteps: // there is nothing to end, or the steps give the order
	case r.Columns == nil || r.Width == 1:
		clear(r.sequences)
	case r.breakLine == 0:
		r.breakLine = line
	}
	return nil
}

// readState reads a row that contains one state.
func (r *sequenceReader) readState(fields [][]byte) error {
	id := scan.Field(fields, r.Column[schema.Series])
	switch {
	case r.breakLine > 0:
		return diag.Errorf(r.Source.Name, r.breakLine, "ambiguous end of a sequence: remove the line, or identify sequences in a column named path")
	case r.Columns == nil && len(fields) > 1:
		return diag.Suggest(fmt.Errorf("%d states, but the first lines have one each (if each line is a sequence, move this one to the top)", len(fields)),
			diag.Set("Separator", string(Tab), "if the line is one state"))
	case r.Columns != nil && (len(fields) > r.Width || len(fields) < r.Width && r.Separator == ' '):
		return diag.Suggest(fmt.Errorf("%d columns, but the header has %d (quote a state that contains the separator)", len(fields), r.Width),
			diag.Set("Header", string(NoHeader), "if each line is a sequence"))
	case r.Has(schema.Series) && len(id) == 0:
		if !slices.ContainsFunc(fields, func(field []byte) bool { return len(field) > 0 }) {
			return nil // a row of nulls
		}
		return fmt.Errorf("column %s is empty", r.ColumnName(r.Column[schema.Series]))
	}
	s := r.sequences[string(id)]
	if s == nil {
		s = new(sequence)
		r.sequences[string(id)] = s
	}
	// A step that is not a number gives no order. A return to the first step starts a new sequence.
	if step, _, err := scan.ParseNumber(scan.Field(fields, r.Column[schema.Step]), ""); err == nil {
		switch {
		case !s.hasSteps:
			s.hasSteps, s.firstStep = true, step
		case step == s.firstStep:
			s.window = s.window[:0]
		case step <= s.lastStep:
			return fmt.Errorf("step %v follows step %v: sort the rows by step, and identify sequences in a column named path", step, s.lastStep)
		}
		s.lastStep = step
	}
	return r.appendState(s, r.GetName(fields, schema.State))
}

func (r *sequenceReader) appendState(s *sequence, field []byte) error {
	state := string(field)
	switch {
	case state == schema.Nested:
		return errors.New("the state is a nested value")
	case state == "" || state == schema.EmptyList || slices.Contains(r.missing, state):
		s.window = s.window[:0]
		return nil
	case len(s.window) == r.maxLength:
		s.window = slices.Delete(s.window, 0, 1)
	}
	s.window = append(s.window, state)
	return r.visit(s.window, r.count)
}
