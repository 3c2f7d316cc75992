package table

import (
	"fmt"
	"math"
)

type kind uint8

const (
	empty kind = iota
	text
	integer
	float
	boolean
)

// A Column has a name and a type. Any cell may also be empty.
type Column struct {
	name string
	kind kind
	// maxID is the largest name in a text column of integer ids, and otherwise nil.
	maxID *uint64
}

// Node declares a column of node names, whose cells are text. If every name is an
// integer id, JSONL and Parquet store them as integers.
func Node(name string, names interface{ MaxID() (uint64, bool) }) Column {
	column := Text(name)
	if maxID, ok := names.MaxID(); ok {
		column.maxID = &maxID
	}
	return column
}

// Text declares a column of text.
func Text(name string) Column { return Column{name: name, kind: text} }

// Int declares a column of integers.
func Int(name string) Column { return Column{name: name, kind: integer} }

// Float declares a column of float64 numbers.
func Float(name string) Column { return Column{name: name, kind: float} }

// Bool declares a column of true and false.
func Bool(name string) Column { return Column{name: name, kind: boolean} }

// A cell holds the bits of a number, or the end offset of its text in the batch.
type cell struct {
	bits uint64
	kind kind
}

// A batch holds whole rows, not yet encoded.
type batch struct {
	cells []cell
	text  []byte
}

func (b *batch) reset() { b.cells, b.text = b.cells[:0], b.text[:0] }

// A Row takes one cell for each column, from the left. Its methods chain.
type Row struct {
	batch
	writer *Writer
	start  int // index of this row's first cell
}

func (r *Row) add(k kind, bits uint64) *Row {
	r.cells = append(r.cells, cell{bits, k})
	return r
}

// Text adds a cell of text.
func (r *Row) Text(s string) *Row {
	r.text = append(r.text, s...)
	return r.add(text, uint64(len(r.text)))
}

// Namer appends the name of a node, as graph.Names does.
type Namer interface {
	Append(dst []byte, node uint32) []byte
}

// Name adds a node's name as a cell of text, without allocating.
func (r *Row) Name(names Namer, node uint32) *Row {
	r.text = names.Append(r.text, node)
	return r.add(text, uint64(len(r.text)))
}

// Int adds an integer.
func (r *Row) Int(i int64) *Row { return r.add(integer, uint64(i)) }

// IntOrEmpty adds i, or an empty cell if i equals missing.
func (r *Row) IntOrEmpty(i, missing int) *Row {
	if i == missing {
		return r.Empty()
	}
	return r.Int(int64(i))
}

// Float adds a number. Infinity is written inf.
func (r *Row) Float(x float64) *Row { return r.add(float, math.Float64bits(x)) }

// Finite adds x, or an empty cell if x is infinite or NaN.
func (r *Row) Finite(x float64) *Row {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return r.Empty()
	}
	return r.Float(x)
}

// Bool adds true or false.
func (r *Row) Bool(b bool) *Row {
	if b {
		return r.add(boolean, 1)
	}
	return r.add(boolean, 0)
}

// Empty adds an empty cell: null in JSONL and Parquet.
func (r *Row) Empty() *Row { return r.add(empty, 0) }

// End finishes a row begun by [Writer.Row], and returns the writer's first error.
func (r *Row) End() error { return r.writer.endRow() }

// validate validates the last row against the columns.
func (r *Row) validate(columns []Column) error {
	cells := r.cells[r.start:]
	if len(cells) != len(columns) {
		return fmt.Errorf("table: a row has %d cells for %d columns", len(cells), len(columns))
	}
	for i, c := range cells {
		if c.kind != columns[i].kind && c.kind != empty {
			return fmt.Errorf("table: a cell of the wrong type in column %s", columns[i].name)
		}
	}
	return nil
}
