package schema

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
)

// A Matrix is the schema of a square matrix. Columns is nil if they are in the
// order of the rows, and the rows have names if it has a [Label] column.
type Matrix struct {
	*Schema
	FirstEntry int // the index of the first column of numbers
	Size       int

	options      Options
	complete     bool
	matchedNames bool // the header repeats the row names
	defaultNames bool // the header is one that R or pandas generates
}

// DetectMatrix reads the sample as a matrix, whether or not it is one.
func DetectMatrix(sample Sample, options Options) (*Matrix, error) {
	d := newDetector(sample, options)
	d.Header = NoHeader
	dialect, err := d.chooseDialect(scan.SpacedComments)
	dialect.Decimal = options.Decimal
	m := &Matrix{Schema: New(dialect, 0), options: options}
	if m.Rows, m.complete = d.Split(dialect); len(m.Rows) == 0 {
		return m, err
	}
	skipRows := func(rowCount int) { m.DataStart, m.Rows = m.Rows[rowCount-1].End, m.Rows[rowCount:] }
	last := m.Rows[len(m.Rows)-1].Fields
	for len(last) > 1 && len(m.Rows[0].Fields) == 1 && isWord(m.Rows[0].Fields[0]) { // a title
		skipRows(1)
	}
	if len(m.Rows) > 2 && !slices.ContainsFunc(slices.Concat(m.Rows[0].Fields, m.Rows[1].Fields), isNumber) && repeatsRowNames(m.Rows[1].Fields, m.Rows[2:]) {
		skipRows(1) // the first of two header rows
	}
	first, below := m.Rows[0].Fields, m.Rows[1:]
	hasIndex := first[0] == "" && len(below) > 0
	if hasIndex {
		m.Width = len(first)
	}
	m.Width = max(m.Width, len(last))
	names := first[max(0, len(first)-m.Width+1):]
	m.matchedNames = len(names) == m.Width-1 && (len(first) < m.Width || !isNumber(first[0])) && repeatsRowNames(names, below)
	if m.matchedNames || hasIndex || !isNumber(last[0]) {
		m.FirstEntry, m.Column[Label] = 1, 0
	}
	m.Size = m.Width - m.FirstEntry
	names = first[max(0, len(first)-m.Size):]
	isNumbered := m.FirstEntry == 0 && m.complete && len(below) == m.Size && isRange(names)
	if options.Header == NoHeader || options.Header == "" && (len(below) == 0 || !m.matchedNames && !hasIndex && !isNumbered && !all(names, isWord)) {
		return m, err
	}
	m.Columns = slices.Clone(names)
	skipRows(1)
	if len(m.Rows) > 1 && m.matchedNames && !isSplit(m.Rows[0]) && indexFold(names, m.Rows[0].Fields[0]) < 0 {
		skipRows(1) // pandas writes the name of the index on its own row
	}
	numbers := make([]string, len(names))
	for i, name := range names {
		numbers[i] = strings.TrimLeft(name, "VXvx")
	}
	m.defaultNames = m.FirstEntry == 1 && isRange(numbers)
	switch {
	case m.matchedNames || m.FirstEntry == 0:
	case m.defaultNames:
		m.Columns = nil
	case hasIndex && hasRowNumbers(m.Rows):
		m.Column[Label] = -1
	}
	return m, err
}

// repeatsRowNames reports whether the first column of rows is among names: all of
// it if they are numbers, and most of it otherwise.
func repeatsRowNames(names []string, rows []Row) bool {
	unmatched := count(rows, func(row Row) bool { return indexFold(names, row.Fields[0]) < 0 })
	return len(rows) > 0 && len(names) > 0 && (all(names, isNumber) && unmatched == 0 || !slices.ContainsFunc(names, isNumber) && 2*unmatched < len(rows))
}

// IsPlausible reports whether the table is a matrix rather than an edge list. It
// fails if it could be either.
func (m *Matrix) IsPlausible() (bool, error) {
	if m.Size < 2 || len(m.Rows) == 0 || isEdgeHeader(m.Columns) {
		return false, nil
	}
	// An edge list has ids in its first two columns, where a stochastic matrix has fractions.
	hasFractions, stochastic, wordRows := false, true, 0
	width := m.Width
	if m.Columns != nil && !m.Has(Label) || m.defaultNames {
		width = m.Size // an index is not a column of an edge list
	}
	for _, row := range m.Rows {
		sum, entries := 0.0, row.Fields[m.FirstEntry:]
		for i, entry := range entries {
			x, _ := parseNumber(entry)
			sum += x
			hasFractions = hasFractions || i+width-m.Size < 2 && strings.ContainsAny(entry, ".,/%") && x >= 0 && x <= 1
		}
		stochastic = stochastic && math.Abs(sum-1) < 0.01
		if 2*count(entries, isWord) >= len(entries) || !m.matchedNames && slices.ContainsFunc(entries, isWord) {
			wordRows++
		}
	}
	isSquare := len(m.Rows) == m.Size || !m.complete && len(m.Rows) < m.Size
	anyWeight := m.options.Weight == ""
	isUnknownHeader := m.Columns != nil && slices.Concat(sourceNames, targetNames, weakSourceNames, weakTargetNames, weightNames).find(m.Columns) < 0
	switch {
	case m.matchedNames && wordRows < len(m.Rows) && (!m.defaultNames || hasFractions || m.Size > 3):
		return true, nil
	case wordRows > 0:
	case isSquare && (hasFractions || width > 3 && anyWeight), hasFractions && stochastic, isSquare && m.options.Chain && m.isSmallGenerator():
		return true, nil
	case isSquare && (m.defaultNames || m.Size == 3 && (stochastic || isUnknownHeader && anyWeight) || m.options.Chain && m.Columns == nil && m.FirstEntry == 0 && !m.isChainEdgeList()):
		return false, diag.Suggest(errors.New("ambiguous format: the table is square"),
			diag.Set("Format", "matrix", "if it is a matrix"), diag.Set("Format", "edges", "if each row is an edge"))
	}
	return false, nil
}

// isSmallGenerator reports whether a square of three columns has the signs of a generator
// matrix, with a negative entry that no edge list has: a weight, or a negated row sum.
func (m *Matrix) isSmallGenerator() bool {
	hasExitRate := false
	for i, row := range m.Rows {
		sum, diagonal := 0.0, 0.0
		for j, entry := range row.Fields[m.FirstEntry:] {
			x, _ := parseNumber(entry)
			if i == j {
				diagonal = x
			} else if x < 0 {
				return false
			}
			sum += x
		}
		hasExitRate = hasExitRate || diagonal < 0 && (i == 2 || math.Abs(sum) < -0.01*diagonal)
	}
	return m.Size == 3 && hasExitRate
}

// isChainEdgeList reports whether a square of two or three columns is evidently
// the edges of a chain: its states are numbered consecutively, and any weights
// are probabilities.
func (m *Matrix) isChainEdgeList() bool {
	states := slices.Concat(m.getSampledColumn(0), m.getSampledColumn(1))
	return isRange(getDistinct(states)) &&
		all(m.getSampledColumn(2), func(field string) bool { x, _ := parseNumber(field); return x <= 1 })
}

// FindName returns the index of the column that a row name matches, or −1.
func (m *Matrix) FindName(name string) int { return indexFold(m.Columns, name) }
