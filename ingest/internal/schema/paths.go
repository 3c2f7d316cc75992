package schema

import (
	"slices"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// pathColumnNames lists the names of the numeric columns of a table with a path on each row.
var pathColumnNames = map[Role][]string{
	Weight:      {"count", "frequency", "freq", "weight"},
	Conversions: {"total_conversions", "conversions", "conversion", "conv"},
	Nulls:       {"total_null", "total_nulls", "nulls", "null", "non_conversions"},
	Value:       {"total_conversion_value", "conversion_value", "value", "revenue"},
}

// isPathHeader reports whether header has a path column and a count for it, and no state column.
func isPathHeader(header []string) bool {
	return findExact(header, "path") >= 0 && findExact(header, "state") < 0 &&
		findExact(header, slices.Concat(pathColumnNames[Weight], pathColumnNames[Conversions])...) >= 0
}

// detectPathTable returns the schema of a table with a path on each row, or nil.
func (d sequenceRules) detectPathTable(candidates []candidate) *Schema {
	for _, c := range candidates {
		index := slices.IndexFunc(c.rows[:min(len(c.rows), maxHeaderRow)], func(row Row) bool { return isPathHeader(row.Fields) })
		if index >= 0 && d.Header != NoHeader && areTitles(c.rows, index) {
			return d.newSchema(d.chooseQuotes(c.dialect), c.rows, index)
		}
	}
	return nil
}

func (d sequenceRules) assignPathRoles(s *Schema) error {
	if d.HasNested {
		return diag.Errorf(d.File, 0, `a table of paths must not have nested columns: write each path as text, such as "a > b"`)
	}
	s.Layout, s.Column[State] = PathPerRow, findExact(s.Columns, "path")
	for role, names := range pathColumnNames {
		s.Column[role] = findExact(s.Columns, names...)
	}
	return nil
}
