// Package schema infers how a table is to be read from a sample of its first
// rows. Detection is a pure function of the sample and the options.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
)

// Kind is what a table contains.
type Kind uint8

// The kinds of table.
const (
	Edges     Kind = iota
	Nodes          // a node on each row, and optionally its name
	Values         // a node and a number on each row
	Sequences      // observed states
	Queries        // a query, a node and a weight on each row
)

// Role is the meaning of a column.
type Role uint8

// The roles of columns.
const (
	Source Role = iota
	Target
	Weight
	Direction // Gephi's Directed or Undirected
	LinkType  // of a crawl export, as are Follow, Status and Anchor
	Follow
	Status
	Anchor
	FloatID // the source or target column, if its ids are written as 7.0
	Node
	Label
	Value
	Series // identifies the vector or the sequence that a row belongs to
	State
	Step
	Conversions // of a path, as is Nulls
	Nulls
	roleCount
)

// Layout is how sequences are arranged.
type Layout uint8

// The layouts of sequences.
const (
	StatePerRow    Layout = iota
	SequencePerRow        // from column [State] on
	PathPerRow            // in column [State], with counts in other columns
)

// Separator names a column delimiter.
type Separator string

// Delimiters maps each separator to its byte, by decreasing precedence.
var Delimiters = []struct {
	Name Separator
	Byte byte
}{{"tab", '\t'}, {"soh", 1}, {"semicolon", ';'}, {"comma", ','}, {"pipe", '|'}, {"arrow", '>'}, {"space", ' '}}

// GetSeparator returns the name of a delimiter, or "" if it has none.
func GetSeparator(delimiter byte) Separator {
	for _, d := range Delimiters {
		if d.Byte == delimiter {
			return d.Name
		}
	}
	return ""
}

// Header says whether the first row of a table names its columns.
type Header string

// The values of Header, and the Weight that selects no column.
const (
	HasHeader Header = "yes"
	NoHeader  Header = "no"
	NoWeight         = "none"
)

// Options are the caller's choices. Detection infers those that are empty.
type Options struct {
	Kind                   Kind
	Separator              Separator
	Header                 Header
	Quotes                 scan.Quotes
	Comments               scan.Comments
	Decimal                scan.Decimal
	Source, Target, Weight string

	Explicit     bool                   // the format was given, so no other is considered
	Undirected   bool                   // the graph is undirected, whatever the rows say
	Chain        bool                   // the graph is a Markov chain, for which small matrices are common
	IntegerEdges bool                   // for Nodes: the edges have integer ids
	IsNode       func(name string) bool // for Values; may be nil
	Previous     *Schema                // of an earlier part; may be nil
}

// SampleSize is the number of rows that detection examines.
const SampleSize = 128

// A Sample is the start of a table: Text if it is delimited, or else Columns and Rows.
type Sample struct {
	File      string
	Line      int64  // the number of lines before Text
	Text      []byte // complete lines
	Complete  bool   // nothing follows
	Columns   []string
	Rows      []Row
	HasNested bool        // some column is a list or an object, so a row is not one edge
	Partition [][2]string // the keys and values of Hive partition directories
}

// A Row is a record of a sample.
type Row struct {
	Fields     []string
	Line       int64
	End        int // the offset after it in the text
	afterBlank bool
}

// Field returns the field at index, or "" if there is none.
func (r Row) Field(index int) string {
	if uint(index) < uint(len(r.Fields)) {
		return r.Fields[index]
	}
	return ""
}

// Fields that stand for nested values of JSON and Parquet. A list that is not
// empty is read as one row for each element.
const (
	EmptyList = "\x00[]"
	Nested    = "\x00{}"
)

// A Schema says how to read a table.
type Schema struct {
	scan.Dialect
	Kind      Kind
	Columns   []string       // nil if there is no header
	Column    [roleCount]int // the index for each role, or −1
	Width     int            // the number of columns in the file
	Partition [][]byte       // the values of the columns from Width on
	DataStart int            // the offset in the text after the header
	Rows      []Row          // the sampled data
	Notes     []string

	Ragged        bool // a row may have more than Width fields
	DefaultWeight bool // a missing weight is 1
	Escaped       bool // names are escaped as Surfer writes them
	Integer       bool // the sampled nodes are integers
	Undirected    bool
	Rates         bool // the weights are transition rates
	Positional    bool // the source and target were chosen by position
	Layout        Layout

	// The first row is read as data although it may be a header, or as a header
	// although it may be data. The complete graph decides whether that was sound.
	PossibleHeader, PossibleData *Row

	headerRows   [][]string // the header and titles, which concatenated files repeat
	rejectHeader bool       // a different header among the rows is an error
	prefixes     [1 << 10]bool
}

// New returns a schema in which no column has a role.
func New(dialect scan.Dialect, width int) *Schema {
	s := &Schema{Dialect: dialect, Width: width}
	for role := range s.Column {
		s.Column[role] = -1
	}
	return s
}

// Has reports whether a column has the role.
func (s *Schema) Has(role Role) bool { return s.Column[role] >= 0 }

// IsPlain reports whether each row starts with a source, a target and any weight,
// and no other column has a role.
func (s *Schema) IsPlain() bool {
	return s.Column[Source] == 0 && s.Column[Target] == 1 && (s.Column[Weight] == 2 && s.Width > 2 || !s.Has(Weight)) &&
		s.Width > 1 && !s.Has(Direction) && !s.Has(LinkType) && !s.Has(FloatID)
}

// ColumnName returns the name of a column, or else its number from 1.
func (s *Schema) ColumnName(index int) string {
	if index < len(s.Columns) && isWord(s.Columns[index]) && indexFold(s.Columns, s.Columns[index]) == index {
		return s.Columns[index]
	}
	return strconv.Itoa(index + 1)
}

func hashPrefix[Text string | []byte](field Text) int {
	if len(field) < 2 {
		return 0
	}
	return int(field[0]&31)<<5 | int(field[1]&31)
}

// MayBeHeader is a fast filter: [Schema.IsRepeatedHeader] ignores any row whose
// first field fails it.
func (s *Schema) MayBeHeader(firstField []byte) bool { return s.prefixes[hashPrefix(firstField)] }

// IsRepeatedHeader reports whether a row repeats the header or a title. It is an
// error if the row is a different header.
func (s *Schema) IsRepeatedHeader(fields [][]byte) (bool, error) {
	if !s.MayBeHeader(fields[0]) {
		return false, nil
	}
	if slices.ContainsFunc(s.headerRows, func(row []string) bool { return equalFold(row, fields) }) {
		return true, nil
	}
	if !s.rejectHeader || len(fields) < 2 || !s.MayBeHeader(fields[1]) {
		return false, nil
	}
	names := toStrings(fields)
	isPermutation := s.headerRows != nil && len(names) == len(s.Columns) && all(s.Columns, func(name string) bool { return indexFold(names, name) >= 0 })
	if equalFold(s.Columns, names) || !isPermutation && (!isEdgeHeader(names) || slices.ContainsFunc(names, isNumber)) {
		return false, nil
	}
	nodes := slices.Concat(getColumn(names, s.Rows, s.Column[Source]), getColumn(names, s.Rows, s.Column[Target]))
	if all(names, func(name string) bool { return slices.Contains(nodes, name) }) {
		return false, nil // other rows use the names as nodes
	}
	cause := fmt.Errorf("%s is a second header, so the columns may differ from here on (pass each table as its own file)", quoteRow(names))
	return false, diag.FatalError{Err: diag.Suggest(cause, diag.Set("Format", "edges", "if the row is an edge"))}
}

// FindColumn returns the index of the column that an option names or numbers from 1.
func FindColumn(header []string, width int, option, value string) (int, error) {
	index := indexFold(header, value)
	number, err := strconv.Atoi(value)
	switch {
	case err == nil && number >= 1 && number <= width:
		return number - 1, nil
	case index >= 0:
		return index, nil
	case err == nil:
		return 0, diag.RejectOption(option, value, "expected a column number from 1 to %d", width)
	case header == nil:
		return 0, diag.RejectOption(option, value, "no header has that name; use the column's number")
	}
	return 0, diag.RejectOption(option, value, "no such column in %s", quoteRow(header))
}

// NewAmbiguousHeaderError returns the error for a row that may be a header or data.
func NewAmbiguousHeaderError(file string, row Row) error {
	return diag.Locate(file, row.Line, diag.Suggest(errors.New("ambiguous header "+quoteRow(row.Fields)),
		diag.Set("Header", string(HasHeader), "if the row names the columns"), diag.Set("Header", string(NoHeader), "if it is data")))
}

func quoteRow(fields []string) string {
	return diag.Quote(strings.Join(fields[:min(len(fields), 80)], " "))
}

func toStrings(fields [][]byte) []string {
	texts := make([]string, len(fields))
	for i, field := range fields {
		texts[i] = string(field)
	}
	return texts
}

// VisitElements calls visit once for each element of the lists in the columns that
// have a role, or once if there is no such list. lists[i] is nil for a scalar.
func (s *Schema) VisitElements(fields [][]byte, lists [][][]byte, visit scan.RowFunc) error {
	elementCount := 0
	for _, index := range s.Column {
		if index >= 0 && index < len(lists) && len(lists[index]) > 0 {
			if elementCount > 0 && elementCount != len(lists[index]) {
				return errors.New("the lists in the row have different lengths")
			}
			elementCount = len(lists[index])
		}
	}
	for element := range max(elementCount, 1) {
		for index, list := range lists {
			if len(list) > element {
				fields[index] = list[element]
			}
		}
		if err := visit(fields); err != nil {
			return err
		}
	}
	return nil
}
