package table

import (
	"bytes"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/surferrank/surfer/internal/text/escape"
)

// AppendFloat appends the shortest decimal that reads back as x, or inf, -inf or nan.
func AppendFloat(dst []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case size < 1e-4 && x != 0, size >= 1e16 && size <= math.MaxFloat64:
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	case size < 1e16:
		return strconv.AppendFloat(dst, x, 'f', -1, 64)
	case x > 0:
		return append(dst, "inf"...)
	case x < 0:
		return append(dst, "-inf"...)
	}
	return append(dst, "nan"...)
}

// A textSink writes rows as TSV, CSV or JSONL.
type textSink struct {
	out           io.Writer
	compression   Compression
	headerWritten bool

	format   Format
	columns  []Column
	header   []byte
	prefixes []string // the text that precedes each column's cell
	lineEnd  string
}

// textChunk holds the buffers of a text chunk.
type textChunk struct {
	plain, compressed []byte
	compressor        compressor
}

func newTextSink(out io.Writer, opt Options, columns []Column) *textSink {
	f := opt.Format
	l := &textSink{out: out, compression: opt.Compression, format: f, columns: columns, prefixes: make([]string, len(columns)), lineEnd: "\n"}
	for i, c := range columns {
		name := l.appendText(nil, []byte(c.name))
		switch {
		case f == JSONL && i == 0:
			l.prefixes[i], l.lineEnd = "{"+string(name)+":", "}\n"
		case f == JSONL:
			l.prefixes[i] = "," + string(name) + ":"
		case f == CSV && i > 0:
			l.prefixes[i] = ","
		case i > 0:
			l.prefixes[i] = "\t"
		}
		l.header = append(append(l.header, l.prefixes[i]...), name...)
	}
	l.header = append(l.header, '\n')
	if f == JSONL {
		l.header = nil
	}
	return l
}

func (l *textSink) encode(p *chunk) error {
	const typicalCellSize = 12 // growing the buffer from nothing would copy it several times
	p.text.plain = l.appendRows(slices.Grow(p.text.plain[:0], len(p.row.text)+typicalCellSize*len(p.row.cells)), &p.row.batch)
	p.text.compressed = p.text.compressor.compress(l.compression, p.text.plain)
	return nil
}

func (l *textSink) emit(p *chunk) error {
	if err := l.writeHeaderOnce(); err != nil {
		return err
	}
	_, err := l.out.Write(p.text.compressed)
	return err
}

func (l *textSink) close() error { return l.writeHeaderOnce() }

// writeHeaderOnce writes the header, once.
func (l *textSink) writeHeaderOnce() error {
	if l.headerWritten {
		return nil
	}
	l.headerWritten = true
	_, err := l.out.Write(new(compressor).compress(l.compression, l.header))
	return err
}

func (l *textSink) appendRows(dst []byte, b *batch) []byte {
	var (
		textStart uint64
		lastBits  uint64 // sorted scores repeat, and copying is faster than formatting
		lastText  []byte
	)
	for cells := b.cells; len(cells) > 0; cells = cells[len(l.prefixes):] {
		for i, prefix := range l.prefixes {
			dst = appendDelimiter(dst, prefix)
			switch c := cells[i]; {
			case c.kind == text && l.columns[i].maxID != nil:
				dst, textStart = append(dst, b.text[textStart:c.bits]...), c.bits
			case c.kind == text:
				dst, textStart = l.appendText(dst, b.text[textStart:c.bits]), c.bits
			case c.kind == float && c.bits == lastBits && lastText != nil:
				dst = append(dst, lastText...)
			case c.kind == float:
				start := len(dst)
				dst = l.appendFloat(dst, math.Float64frombits(c.bits))
				lastBits, lastText = c.bits, dst[start:]
			case c.kind == integer:
				dst = strconv.AppendInt(dst, int64(c.bits), 10)
			case c.kind == boolean:
				dst = strconv.AppendBool(dst, c.bits != 0)
			case l.format == JSONL:
				dst = append(dst, "null"...)
			}
		}
		dst = appendDelimiter(dst, l.lineEnd)
	}
	return dst
}

// appendDelimiter is append, without a call to copy at most one byte.
func appendDelimiter(dst []byte, delimiter string) []byte {
	switch len(delimiter) {
	case 0:
		return dst
	case 1:
		return append(dst, delimiter[0])
	}
	return append(dst, delimiter...)
}

func (l *textSink) appendFloat(dst []byte, x float64) []byte {
	if l.format == JSONL && !(math.Abs(x) <= math.MaxFloat64) {
		return append(AppendFloat(append(dst, '"'), x), '"') // JSON cannot represent NaN or ±Inf
	}
	return AppendFloat(dst, x)
}

// needsEscape marks the bytes that some format escapes or quotes.
var needsEscape = func() (s [256]bool) {
	for c := range s {
		s[c] = c < ' ' || c >= 0x7f || bytes.IndexByte([]byte(`\",; `), byte(c)) >= 0
	}
	return s
}()

func (l *textSink) appendText(dst, s []byte) []byte {
	if l.format == TSV {
		return escape.TSV.Append(dst, s)
	}
	plain := true
	for _, c := range s {
		if needsEscape[c] {
			plain = false
			break
		}
	}
	if plain && l.format == CSV {
		return escape.CSV.Append(dst, s)
	}
	dst = append(dst, '"')
	if plain {
		return append(append(dst, s...), '"')
	}
	scheme := escape.UTF8
	if l.format == CSV {
		scheme = escape.CSV
	}
	var buffer [256]byte
	for _, c := range scheme.Append(buffer[:0], s) {
		switch {
		case l.format == CSV && c == '"':
			dst = append(dst, '"', '"')
		case l.format == JSONL && (c == '"' || c == '\\'):
			dst = append(dst, '\\', c)
		case l.format == JSONL && c < ' ':
			const digits = "0123456789abcdef"
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
