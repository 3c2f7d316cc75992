package mediawiki

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// A table is the output of mysqldump for one table.
type table struct {
	source   *stream.Source
	name     string
	columns  []string
	database string // "" if the dump has no comments
}

var (
	createPattern   = regexp.MustCompile("(?m)^CREATE TABLE (?:IF NOT EXISTS )?`(\\w+)` \\([ \t\r]*\n((?:[ \t].*\n)+)")
	columnPattern   = regexp.MustCompile("(?m)^[ \t]+`(\\w+)` ")
	databasePattern = regexp.MustCompile(`(?m)^-- Host: .* Database: (\S+)`)
	insertPattern   = regexp.MustCompile("^(?:INSERT(?: +IGNORE)?|REPLACE) INTO `(\\w+)` (?:\\(([^)]*)\\) )?VALUES ?")
)

// parseDefinition returns the first table that source defines, or nil.
func parseDefinition(source *stream.Source) *table {
	head := source.Head[:min(len(source.Head), stream.HeadSize)]
	if !bytes.Contains(head, []byte("CREATE TABLE ")) { // much faster than the pattern
		return nil
	}
	match := createPattern.FindSubmatch(head)
	if match == nil {
		return nil
	}
	t := &table{source: source, name: string(match[1])}
	for _, column := range columnPattern.FindAllSubmatch(match[2], -1) {
		t.columns = append(t.columns, string(column[1]))
	}
	if match := databasePattern.FindSubmatch(head); match != nil {
		t.database = string(match[1])
	}
	return t
}

// findColumns returns the index of each column.
func (t *table) findColumns(names ...string) (indices []int, err error) {
	for _, name := range names {
		index := slices.Index(t.columns, name)
		if index < 0 {
			return nil, diag.Errorf(t.source.Name, 0, "the table %s has no column %s", t.name, name)
		}
		indices = append(indices, index)
	}
	return indices, nil
}

// A value is an integer, or else has the number noNumber. A string is text[start:end], still escaped.
type value struct {
	number     int64
	start, end int
}

const noNumber = -1 << 63

// A row holds the values of one tuple.
type row struct {
	values    []value
	text      []byte
	unescaped []byte
}

// getString returns the string in a column, which is valid until the next call. NULL is empty.
func (r *row) getString(column int) []byte {
	v := &r.values[column]
	if v.number != noNumber {
		return nil
	}
	text := r.text[v.start:v.end]
	if bytes.IndexByte(text, '\\') < 0 && bytes.IndexByte(text, '\'') < 0 {
		return text
	}
	r.unescaped = r.unescaped[:0]
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' || c == '\'' {
			i++
			c = text[i]
			if index := bytes.IndexByte([]byte("0bnrtZ"), c); index >= 0 {
				c = "\x00\b\n\r\t\x1a"[index]
			}
		}
		r.unescaped = append(r.unescaped, c)
	}
	return r.unescaped
}

// getID returns the id in a column. NULL is 0, which no row has.
func (r *row) getID(column int) (uint32, error) {
	v := &r.values[column]
	if uint64(v.number) < 1<<32 {
		return uint32(v.number), nil
	}
	if v.number == noNumber && v.start == v.end {
		return 0, nil
	}
	return 0, errInvalidID
}

var errInvalidID = errors.New("invalid id: expected an integer from 0 to 4294967295")

// parse reads the tuple whose "(" is text[i], and returns the index after it, or −1 if it is invalid.
func (r *row) parse(i int) int {
	text, delimiter := r.text, byte('(')
	for column := range r.values {
		if i >= len(text) || text[i] != delimiter {
			return -1
		}
		i++
		start, number := i, int64(0)
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			number = 10*number + int64(text[i]-'0')
		}
		if i < len(text) && uint(i-start-1) < 18 && (text[i] == ',' || text[i] == ')') {
			r.values[column].number = number
		} else if r.values[column], i = parseValue(text, start); i < 0 {
			return -1
		}
		delimiter = ','
	}
	if i >= len(text) || text[i] != ')' {
		return -1
	}
	return i + 1
}

// parseValue reads a value other than a natural number, and returns the index after it, or −1.
func parseValue(text []byte, start int) (value, int) {
	if bytes.HasPrefix(text[start:], []byte("_binary '")) {
		start += len("_binary ")
	}
	if bytes.HasPrefix(text[start:], []byte("NULL")) {
		return value{number: noNumber}, start + len("NULL")
	}
	i := start
	if i < len(text) && text[i] == '\'' {
		for i++; i < len(text); i++ {
			switch {
			case text[i] != '\\' && text[i] != '\'':
			case text[i] == '\\' || i+1 < len(text) && text[i+1] == '\'':
				i++
			default:
				return value{noNumber, start + 1, i}, i + 1
			}
		}
		return value{}, -1
	}
	for i < len(text) && (text[i]-'0' <= 9 || text[i] == '.' || text[i] == '-' || text[i] == 'e' || text[i] == '+') {
		i++
	}
	if i == start {
		return value{}, -1
	}
	if text[start] == '-' {
		if number, ok := scan.ParseID(text[start+1 : i]); ok && number < 1<<63 {
			return value{number: -int64(number)}, i
		}
	}
	return value{noNumber, start, i}, i
}

// readLine calls visit for each tuple on a line. Other statements and comments have none.
func (t *table) readLine(line []byte, r *row, visit func(*row) error) error {
	i := 0
	switch {
	case bytes.HasPrefix(line, []byte("INSERT")), bytes.HasPrefix(line, []byte("REPLACE")):
		match := insertPattern.FindSubmatch(line[:min(len(line), 4<<10)])
		if match == nil || string(match[1]) != t.name || match[2] != nil && string(match[2]) != "`"+strings.Join(t.columns, "`, `")+"`" {
			return fmt.Errorf("found %s: expected INSERT INTO `%s` VALUES, with one table in each file", diag.Quote(line), t.name)
		}
		i = len(match[0])
	case !bytes.HasPrefix(line, []byte("(")):
		if len(line) > 0 && !statementPattern.Match(line[:min(len(line), 16)]) {
			return fmt.Errorf("found %s: expected a statement or a comment as mysqldump writes it", diag.Quote(line))
		}
		return nil
	}
	r.text = line
	for i < len(line) {
		end := r.parse(i)
		if end < 0 || end == len(line) || line[end] != ',' && line[end] != ';' {
			return fmt.Errorf("byte %d: the row %s is truncated or invalid: expected %d values in parentheses, and a comma or a semicolon", i+1, diag.Quote(line[i:]), len(r.values))
		}
		if err := visit(r); err != nil {
			return fmt.Errorf("byte %d: row %s: %w", i+1, diag.Quote(line[i:end]), err)
		}
		i = end + 1
	}
	return nil
}

// statementPattern matches the start of a line that has no rows.
var statementPattern = regexp.MustCompile(`^(--|/\*|[ \t)]|(?i:DROP|CREATE|LOCK|UNLOCK|SET|USE|ALTER|COMMIT|START|BEGIN)\b)`)

// A rowVisitor receives the rows of a block, and then a call of finish.
type rowVisitor struct {
	visit  func(*row) error
	finish func() error
}

// readRows reads the table on every thread. No line can be skipped, as one holds thousands of rows.
func (t *table) readRows(in *format.Input, newVisitor func(*scan.Block) rowVisitor) error {
	var isComplete atomic.Bool
	dialect := scan.Dialect{Separator: '\t', Quotes: scan.NoQuotes, Comments: scan.NoComments}
	err := in.Scanner.ScanPart(in.Ctx, in.Sink.Threads, &scan.Part{Source: t.source, Dialect: &dialect, Strict: true, Read: func(block *scan.Block) error {
		visitor, r := newVisitor(block), &row{values: make([]value, len(t.columns))}
		for line := range bytes.Lines(block.Text) {
			if bytes.HasPrefix(line, []byte("-- Dump completed")) {
				isComplete.Store(true)
			}
			if err := t.readLine(bytes.TrimRight(line, " \t\r\n"), r, visitor.visit); err != nil {
				return err
			}
			block.Line++
		}
		return visitor.finish()
	}})
	if err == nil && t.database != "" && !isComplete.Load() {
		return diag.Errorf(t.source.Name, 0, `truncated: the file has no final comment "-- Dump completed"`)
	}
	return err
}
