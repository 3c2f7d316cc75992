package schema

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

type nodeRules struct{ *detector }

func (nodeRules) isHeader(fields []string) bool {
	// "0 name" is data, and so is "index" alone.
	return !slices.ContainsFunc(fields, isNumber) && !slices.Equal(fields, []string{"index"}) &&
		(idNames.find(fields) >= 0 || labelNames.find(fields) >= 0)
}

func (nodeRules) isEscapedHeader(header []string) bool {
	return slices.Equal(header, []string{"id", "escaped_name"})
}

func (nodeRules) getNodeColumns(header []string) []int { return []int{findNodeColumn(header)} }

func (d nodeRules) isList(separator byte, rows []Row) bool {
	return !hasNumbers(rows, 0) || separator == ' ' && !d.IntegerEdges
}

func findNodeColumn(header []string) int {
	return cmp.Or(idNames.find(header)+1, labelNames.find(header)+1, skipIndexColumn(header, 1)+1) - 1
}

// hasNumbers reports whether half the rows are split, with a number in column first or later.
func hasNumbers(rows []Row, first int) bool {
	return len(rows) <= 2*count(rows, func(row Row) bool {
		return isSplit(row) && slices.ContainsFunc(row.Fields[first:], func(field string) bool { return field != "" && !isWord(field) })
	})
}

// assignRoles finds the nodes. If the edges have integer ids, a text column beside
// the ids names them, in either order.
func (d nodeRules) assignRoles(s *Schema) error {
	if p := d.Previous; p != nil && s.Columns == nil && s.Width == p.Width {
		s.Column = p.Column
		return nil
	}
	var numeric, textual []int
	for i := skipIndexColumn(s.Columns, 2); i < s.Width; i++ {
		if all(getColumn(make([]string, s.Width), s.Rows, i), isNumber) {
			numeric = append(numeric, i)
		} else {
			textual = append(textual, i)
		}
	}
	choose := func(columns []int, names vocabulary) int {
		return columns[max(0, slices.Index(columns, names.find(s.Columns)))]
	}
	s.Column[Node] = findNodeColumn(s.Columns)
	switch {
	case d.IntegerEdges && len(numeric) > 0:
		s.Column[Node] = choose(numeric, idNames)
		if len(textual) > 0 {
			s.Column[Label] = choose(textual, labelNames)
		} else if named := labelNames.find(s.Columns); named != s.Column[Node] {
			s.Column[Label] = named
		}
		if !s.Has(Label) && s.Columns == nil && s.Width > 1 {
			s.Column[Value] = 1 // a name in this column would contradict the sample
		}
	case !d.IntegerEdges && len(textual) > 0 && !slices.Contains(textual, s.Column[Node]):
		s.Column[Node] = choose(textual, labelNames)
	}
	if s.Columns != nil || len(s.Rows) == 0 || bytes.IndexByte(d.Text, '"') >= 0 { // quotes delimit the names
		return nil
	}
	first := s.Rows[0]
	if s.Separator == ' ' && s.Has(Label) && len(textual) > 1 {
		return diag.Errorf(d.File, first.Line, `ambiguous columns: put a tab between id and name, quote the names, or add a header such as "id name size"`)
	}
	for _, separator := range ",;|" {
		if s.Width == 1 && len(s.Rows) > 1 && all(s.Rows, func(row Row) bool { return strings.ContainsRune(row.Fields[0], separator) }) {
			return diag.Errorf(d.File, first.Line, `%s may be one name or several columns: add a header such as "node" or "node%clabel"`, quoteRow(first.Fields), separator)
		}
	}
	return nil
}

type valueRules struct{ *detector }

func (d valueRules) isHeader(fields []string) bool {
	if len(fields) == 1 {
		return nodeRules{}.isHeader(fields) && (d.IsNode == nil || !d.IsNode(fields[0]))
	}
	value := valueNames.find(fields)
	return (value > 0 || vectorNames.find(fields) >= 0 && idNames.find(fields) >= 0 || value == 0 && findNodeColumn(fields) > 0) && !slices.ContainsFunc(fields, isNumber)
}

func (valueRules) isEscapedHeader(header []string) bool {
	return len(header) > 1 && (header[0] == "node" || header[0] == "state") && header[1] != "weight"
}

func (valueRules) getNodeColumns(header []string) []int { return []int{findNodeColumn(header)} }

func (d valueRules) isList(separator byte, rows []Row) bool {
	return !hasNumbers(rows, 1) || d.IsNode != nil && len(rows) > 0 && d.IsNode(strings.Join(rows[len(rows)-1].Fields, string(separator)))
}

func (d valueRules) assignRoles(s *Schema) error {
	if index := slices.IndexFunc(s.Rows, isSplit); s.Columns == nil && index >= 0 {
		s.Width = len(s.Rows[index].Fields)
	}
	node, value, first := findNodeColumn(s.Columns), valueNames.find(s.Columns), skipIndexColumn(s.Columns, 2)
	if label := labelNames.find(s.Columns); label >= 0 && d.IsNode != nil && len(s.Rows) > 0 && d.IsNode(s.Rows[0].Field(label)) {
		node = label
	}
	series := vectorNames.find(s.Columns)
	switch width := s.Width - first; {
	case width <= 1, width == 2 && series >= 0 && series != node && value < 0 && !isNumericColumn(s.getSampledColumn(series)):
		value = -1
	case value >= 0 && value != node:
	case width == 2 && node >= first:
		value = 2*first + 1 - node
	default:
		return diag.Errorf(d.File, d.Line+1, "%d columns: expected a node and a value, or a header that names them node and score", s.Width)
	}
	s.Column[Node], s.Column[Value] = node, value
	if series != node && series != value {
		s.Column[Series] = series
	}
	return nil
}

type queryRules struct{ nodeRules }

func (d queryRules) isHeader(fields []string) bool {
	return d.nodeRules.isHeader(fields) || vectorNames.find(fields) >= 0 && (len(fields) == 1 || valueNames.find(fields) >= 0 || equalFold(fields, []string{"query", "seed"}))
}

func (queryRules) isList(_ byte, rows []Row) bool { return !all(rows, isSplit) }

func (d queryRules) assignRoles(s *Schema) error {
	first := skipIndexColumn(s.Columns, 1)
	query := cmp.Or(vectorNames[1:].find(s.Columns)+1, vectorNames.find(s.Columns)+1) - 1 // a seed beside a query is its node
	node, value := cmp.Or(idNames.find(s.Columns)+1, labelNames.find(s.Columns)+1)-1, valueNames.find(s.Columns)
	var unnamed []int
	for i := first; i < s.Width; i++ {
		if i != query && i != node && i != value {
			unnamed = append(unnamed, i)
		}
	}
	for _, column := range []*int{&query, &node, &value} {
		if *column < 0 && len(unnamed) > 0 && (column != &value || s.Columns == nil) {
			*column, unnamed = unnamed[0], unnamed[1:]
		}
	}
	if s.Columns == nil && len(unnamed) > 0 || min(query, node) < 0 && value >= 0 {
		return diag.Errorf(d.File, d.Line+1, "expected one column of nodes, or the columns query, node and optionally weight")
	}
	if min(query, node) < 0 {
		query, node = max(query, node, 0), max(query, node, 0)
	}
	s.Column[Series], s.Column[Node], s.Column[Value] = query, node, value
	return nil
}
