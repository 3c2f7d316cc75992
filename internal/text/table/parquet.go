package table

import (
	"bufio"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/surferrank/surfer/internal/text/escape"
)

// orderedGroup keeps columns as declared; a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type parquetSink struct {
	columns  []Column
	buffered *bufio.Writer
	mu       sync.Mutex // guards writer
	writer   *parquet.GenericWriter[any]
}

// parquetChunk buffers one row group.
type parquetChunk struct {
	writer *parquet.ConcurrentRowGroupWriter
	values [][]parquet.Value // by column
	text   []byte
}

func newParquetSink(out io.Writer, columns []Column) *parquetSink {
	types := map[kind]parquet.Node{
		text:    parquet.String(),
		integer: parquet.Int(64),
		float:   parquet.Leaf(parquet.DoubleType),
		boolean: parquet.Leaf(parquet.BooleanType),
	}
	group := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		node := types[c.kind]
		if c.maxID != nil {
			node = types[integer]
			if *c.maxID > math.MaxInt64 {
				node = parquet.Uint(64)
			}
		}
		node = parquet.Optional(node)
		group.Group[c.name] = node
		group.fields = append(group.fields, parquet.Group{c.name: node}.Fields()...)
	}
	s := &parquetSink{columns: columns, buffered: bufio.NewWriterSize(out, 1<<20)}
	s.writer = parquet.NewGenericWriter[any](s.buffered, parquet.NewSchema("table", group), parquet.Compression(&parquet.Snappy))
	return s
}

func (s *parquetSink) encode(p *chunk) error {
	g := &p.group
	if g.writer == nil {
		s.mu.Lock()
		g.writer = s.writer.BeginRowGroup()
		s.mu.Unlock()
		g.values = make([][]parquet.Value, len(g.writer.ColumnWriters()))
	}
	const runRows = 4096 // converted at once, to stay in cache
	var textStart uint64
	for run := range slices.Chunk(p.row.cells, runRows*len(g.values)) {
		g.text = g.text[:0]
		for row := range slices.Chunk(run, len(g.values)) {
			for i, c := range row {
				var value parquet.Value
				defined := 1
				switch c.kind {
				case text:
					start := len(g.text)
					g.text, textStart = escape.UTF8.Append(g.text, p.row.text[textStart:c.bits]), c.bits
					value = parquet.ByteArrayValue(g.text[start:])
					if s.columns[i].maxID != nil {
						id, err := strconv.ParseUint(string(g.text[start:]), 10, 64)
						if err != nil {
							return err
						}
						value = parquet.Int64Value(int64(id))
					}
				case integer:
					value = parquet.Int64Value(int64(c.bits))
				case float:
					value = parquet.DoubleValue(math.Float64frombits(c.bits))
				case boolean:
					value = parquet.BooleanValue(c.bits != 0)
				case empty:
					defined = 0
				}
				g.values[i] = append(g.values[i], value.Level(0, defined, i))
			}
		}
		for i, w := range g.writer.ColumnWriters() {
			if _, err := w.WriteRowValues(g.values[i]); err != nil {
				return err
			}
			g.values[i] = g.values[i][:0]
		}
	}
	return g.writer.Flush()
}

func (s *parquetSink) emit(p *chunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := p.group.writer.Commit()
	return err
}

func (s *parquetSink) close() error {
	if err := s.writer.Close(); err != nil {
		return err
	}
	return s.buffered.Flush()
}
