// Package table writes tables as TSV, CSV, JSON lines or Parquet, plain or
// compressed, or aligned for a terminal. The bytes do not depend on the number
// of threads.
package table

import (
	"context"
	"io"
	"slices"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Options configures a [Writer]. The zero value writes plain TSV.
type Options struct {
	Format      Format
	Compression Compression
	Limit       int  // if positive, further rows are counted but not written
	FlushRows   bool // flush after each row of a text format
	Threads     int  // for [Writer.Rows]; 0 means every core
}

// The approximate cell count of a chunk: a compressed frame, or a Parquet row group.
const (
	chunkCells        = 1 << 16
	parquetChunkCells = 1 << 18
)

// A sink is a format with its destination.
type sink interface {
	encode(*chunk) error // encodes and compresses; may be called concurrently
	emit(*chunk) error   // writes an encoded chunk; called in order
	close() error
}

// A Writer writes one table. It writes nothing before the first row or
// [Writer.Close], and after an error it only repeats that error. It is not safe
// for concurrent use.
type Writer struct {
	out        io.Writer
	opt        Options
	columns    []Column
	sink       sink
	chunkCells int

	pending chunk
	rows    int // written or omitted so far
	closed  bool
	err     error
}

// A chunk is a batch of rows and its encoding buffers.
type chunk struct {
	row   Row
	text  textChunk
	group parquetChunk
	err   error
}

// NewWriter starts a table of at least one column, with distinct names.
func NewWriter(out io.Writer, opt Options, columns ...Column) *Writer {
	w := &Writer{out: out, opt: opt, columns: columns, chunkCells: chunkCells}
	w.pending.row.writer = w
	switch opt.Format {
	case Parquet:
		w.sink = newParquetSink(&compressingWriter{out: out, compression: opt.Compression}, columns)
		w.chunkCells, w.opt.FlushRows = parquetChunkCells, false
	case Terminal:
		w.sink = newTerminalSink(out, columns, opt.FlushRows)
	default:
		w.sink = newTextSink(out, opt, columns)
	}
	return w
}

// Row begins a row:
//
//	err := w.Row().Text("a").Float(0.5).End()
func (w *Writer) Row() *Row {
	r := &w.pending.row
	r.start = len(r.cells)
	return r
}

func (w *Writer) endRow() error {
	r := &w.pending.row
	if w.err == nil {
		w.err = r.validate(w.columns)
	}
	kept := w.CountWritable(1) == 1
	w.rows++
	switch {
	case !kept || w.err != nil:
		r.reset() // the last row to be kept was flushed
	case len(r.cells) >= w.chunkCells || w.opt.FlushRows || w.CountWritable(1) == 0:
		w.flush()
	}
	return w.err
}

// Rows writes n rows, encoding them in parallel. It calls fill concurrently to
// add the cells of row i, for the first [Writer.CountWritable] rows; fill does not call End.
func (w *Writer) Rows(ctx context.Context, n int, fill func(r *Row, i int)) error {
	w.flush()
	if w.err != nil {
		return w.err
	}
	rowCount, size := w.CountWritable(n), max(1, w.chunkCells/len(w.columns))
	w.rows += n
	w.err = parallel.ForOrdered(ctx, w.opt.Threads, (rowCount+size-1)/size, func(p *chunk, k int) {
		p.row.cells = slices.Grow(p.row.cells, min(size, rowCount)*len(w.columns))
		for i, end := k*size, min(rowCount, (k+1)*size); i < end && p.err == nil; i++ {
			p.row.start = len(p.row.cells)
			fill(&p.row, i)
			p.err = p.row.validate(w.columns)
		}
		w.encode(p)
	}, w.emit)
	return w.err
}

// CountWritable returns how many of the next n rows are within Options.Limit.
func (w *Writer) CountWritable(n int) int {
	if w.opt.Limit <= 0 {
		return n
	}
	return max(0, min(n, w.opt.Limit-w.rows))
}

// Omitted returns the number of rows past Options.Limit.
func (w *Writer) Omitted() int {
	if w.opt.Limit <= 0 {
		return 0
	}
	return max(0, w.rows-w.opt.Limit)
}

// Close finishes the table, and leaves the destination open. It may be called twice.
func (w *Writer) Close() error {
	if w.closed {
		return w.err
	}
	w.closed = true
	w.flush()
	if w.err == nil {
		w.err = w.sink.close()
	}
	return w.err
}

func (w *Writer) flush() {
	if w.err == nil && len(w.pending.row.cells) > 0 {
		w.encode(&w.pending)
		w.err = w.emit(&w.pending)
	}
}

func (w *Writer) encode(p *chunk) {
	if p.err == nil {
		p.err = w.sink.encode(p)
	}
}

func (w *Writer) emit(p *chunk) error {
	defer p.row.reset()
	if p.err != nil {
		return p.err
	}
	return w.sink.emit(p)
}
