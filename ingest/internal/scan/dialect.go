package scan

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Quotes is a rule for quotation marks. The zero value unquotes a field that is
// validly quoted and leaves any other unchanged.
type Quotes string

// The quoting rules.
const (
	CSVQuotes       Quotes = "csv"
	BackslashQuotes Quotes = "backslash"
	NoQuotes        Quotes = "none"
)

// Comments says which lines that start with # or % are comments.
type Comments string

// The comment rules.
const (
	AllComments    Comments = "all"
	SpacedComments Comments = "spaced" // only if a space, another marker or nothing follows
	NoComments     Comments = "none"
)

// MaxColumns limits the fields of a record, unless [Dialect.Unbounded] is set.
const MaxColumns = 1 << 16

// A Dialect says how text is split into records and fields.
type Dialect struct {
	Separator byte // a space means any run of spaces and tabs
	Quotes    Quotes
	Comments  Comments
	Decimal   Decimal
	Verbatim  bool // Surfer wrote the file: spaces and comment markers are part of names
	Unbounded bool // records are lists, not rows of a table
}

// Whitespace is the dialect of formats whose fields are unquoted numbers or keywords.
var Whitespace = Dialect{Separator: ' ', Quotes: NoQuotes, Comments: AllComments}

// maxQuoteLookahead bounds how far past its line an optional quote may be closed.
const maxQuoteLookahead = 4096

// ErrTooManyColumns reports a record that exceeds [MaxColumns].
var ErrTooManyColumns = fmt.Errorf("the line exceeds the limit of %d columns", MaxColumns)

var (
	errOpenQuote  = errors.New("unterminated quote")
	errAfterQuote = errors.New(`text follows a closing quote (a quote inside quotes is written "")`)
)

// IsBlank reports whether c is a space or a tab.
func IsBlank(c byte) bool { return c == ' ' || c == '\t' }

// HasCommentMarker reports whether text starts with # or %.
func HasCommentMarker[Text string | []byte](text Text) bool {
	return len(text) > 0 && (text[0] == '#' || text[0] == '%')
}

// A Splitter splits records into fields.
type Splitter struct {
	*Dialect
	Fields     [][]byte    // of the last record, without trailing empty ones
	Observed   Observation // in the last record
	incomplete bool        // more text could have changed how the last record was split
}

// Split parses the record at the start of text, and returns its length in bytes
// and lines. A blank line or a comment has no fields. An invalid record is one line.
func (s *Splitter) Split(text []byte) (size, lineCount int, err error) {
	s.Fields, s.Observed, s.incomplete = s.Fields[:0], 0, false
	end, offset := LineEnd(text, 0), 0
	firstLineSize := min(end+1, len(text))
	if !s.Verbatim && bytes.HasPrefix(text, []byte(stream.ByteOrderMark)) { // in concatenated files
		offset = len(stream.ByteOrderMark)
	}
	start := offset
	for start < end && (IsBlank(text[start]) || text[start] == '\r') {
		start++
	}
	if start == end || HasCommentMarker(text[start:end]) && s.isComment(text[start:end]) {
		return firstLineSize, 1, nil
	}
	separator := s.Separator
	if separator == '\t' && s.Comments == AllComments && len(bytes.TrimLeft(text[offset:end], "0123456789.eE+- \r")) == 0 {
		separator = ' ' // lists of integers mix tabs and spaces
	}
	hasTabs := separator == ' ' && bytes.IndexByte(text[:end], '\t') >= 0
	for lineCount = 1; offset < end; offset++ {
		if len(s.Fields) == MaxColumns && !s.Unbounded {
			return firstLineSize, 1, ErrTooManyColumns
		}
		for !s.Verbatim && offset < end && (text[offset] == ' ' || separator != '\t' && text[offset] == '\t') {
			offset++
		}
		if offset < end && text[offset] == '"' && s.Quotes != NoQuotes {
			field, next, err := s.unquote(text, offset, separator)
			if err == nil {
				s.Fields, offset = append(s.Fields, field), next
				if offset > end {
					lineCount += bytes.Count(text[end:offset], []byte("\n"))
					end, hasTabs = LineEnd(text, offset), separator == ' '
				}
				s.Observed |= QuotedField
				continue
			}
			if s.Quotes != "" {
				return firstLineSize, 1, s.suggestQuotes(err, text[:end])
			}
			s.Observed |= BareQuote
		}
		field := text[offset:end]
		length := bytes.IndexByte(field, separator)
		if hasTabs {
			length = bytes.IndexAny(field, " \t")
		}
		if length >= 0 && (separator != ' ' || len(s.Fields) != 2 || !IsDictionary(bytes.TrimSpace(field))) {
			field = field[:length]
		}
		offset += len(field)
		for length = len(field); length > 0 && (field[length-1] == '\r' || !s.Verbatim && IsBlank(field[length-1])); {
			length--
		}
		s.Fields = append(s.Fields, field[:length])
	}
	for len(s.Fields) > 0 && len(s.Fields[len(s.Fields)-1]) == 0 {
		s.Fields = s.Fields[:len(s.Fields)-1]
	}
	return min(end+1, len(text)), lineCount, nil
}

// IsDictionary reports whether field is the attribute dictionary that NetworkX
// writes after an edge. It is one field even if it contains spaces.
func IsDictionary[Text string | []byte](field Text) bool {
	return len(field) >= 2 && field[0] == '{' && field[len(field)-1] == '}'
}

// isComment classifies a line that starts with a comment marker.
func (s *Splitter) isComment(line []byte) bool {
	if s.Comments == NoComments || s.Verbatim && bytes.IndexByte(line, s.Separator) >= 0 {
		return false
	}
	rest := bytes.TrimRight(line[1:], string(s.Separator)+"\r") // spreadsheets pad lines with separators
	switch {
	case len(rest) == 0, HasCommentMarker(rest):
	case IsBlank(rest[0]) && s.Separator == ' ':
		if len(bytes.Fields(rest)) <= 2 {
			s.Observed |= RowLikeComment
		}
	case rest[0] == ' ', rest[0] == '\t' && s.Separator != '\t':
	case s.Comments == AllComments:
		s.Observed |= UnspacedComment
	default:
		return false
	}
	s.Observed |= Comment
	return true
}

func (s *Splitter) suggestQuotes(err error, line []byte) error {
	if s.Quotes == CSVQuotes && bytes.Contains(line, []byte(`\"`)) {
		return diag.Suggest(err, diag.Set("Quotes", string(BackslashQuotes), `if quotes are escaped as \"`))
	}
	return err
}

// LineEnd returns the index of the first newline at or after start, or len(text).
func LineEnd(text []byte, start int) int {
	if length := bytes.IndexByte(text[start:], '\n'); length >= 0 {
		return start + length
	}
	return len(text)
}

// unquote parses the field that the quote at text[start] opens. next is the
// index of the separator or line end that follows it.
func (s *Splitter) unquote(text []byte, start int, separator byte) (field []byte, next int, err error) {
	limit := len(text)
	if s.Quotes == "" {
		limit = min(limit, LineEnd(text, start)+maxQuoteLookahead)
	}
	var prefix []byte // the unescaped text before text[start]
	start++
	for next = start; ; next++ {
		length := bytes.IndexByte(text[next:limit], '"')
		if s.Quotes == BackslashQuotes {
			length = bytes.IndexAny(text[next:limit], `"\`)
		}
		if length < 0 {
			s.incomplete = s.incomplete || limit == len(text)
			return nil, 0, errOpenQuote
		}
		next += length + 1
		if next < limit && (text[next] == '"' || text[next] == '\\' && text[next-1] == '\\') {
			prefix, start = append(prefix, text[start:next-1]...), next
			continue
		}
		if text[next-1] == '"' {
			break
		}
		next-- // a backslash that escapes nothing
	}
	field = text[start : next-1]
	if len(prefix) > 0 {
		field = append(prefix, field...)
	}
	for next < len(text) && (text[next] == '\r' || text[next] == ' ' && separator != ' ') {
		next++
	}
	if next < len(text) && text[next] != separator && text[next] != '\n' && (separator != ' ' || text[next] != '\t') {
		return nil, 0, errAfterQuote
	}
	if bytes.IndexByte(field, '\n') >= 0 {
		if s.Quotes == "" && bytes.IndexByte(field, separator) >= 0 {
			return nil, 0, errOpenQuote // whole rows lie between two bare quotes
		}
		if !s.Verbatim {
			field = bytes.ReplaceAll(field, []byte("\r\n"), []byte("\n"))
		}
	}
	return field, next, nil
}

// measureRecords returns the length of the complete records at the start of text.
func (d *Dialect) measureRecords(text []byte) int {
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	splitter := Splitter{Dialect: d}
	for offset := 0; d.Quotes != NoQuotes; {
		quote := bytes.IndexByte(text[offset:], '"')
		if quote < 0 {
			break
		}
		offset += bytes.LastIndexByte(text[offset:offset+quote], '\n') + 1
		size, _, _ := splitter.Split(text[offset:]) // the reader of the record reports any error
		if splitter.incomplete {
			return offset
		}
		offset += size
	}
	return len(text)
}

// Field returns fields[index], or nil if index is out of range.
func Field(fields [][]byte, index int) []byte {
	if uint(index) < uint(len(fields)) {
		return fields[index]
	}
	return nil
}
