package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
)

// A Path is a row of a table of paths. Its numbers are finite and not negative.
type Path struct {
	States      []string
	Count       float64 // the count column, or else Conversions + Nulls
	Conversions float64 // the occurrences that ended in a conversion
	Nulls       float64 // the other occurrences
	Value       float64 // the total value of the conversions
}

// ScanConversionPaths calls visit for each row of a table with the columns path and
// total_conversions, and optionally total_conversion_value and total_null. The
// states of a path are separated by ">". An error from visit is returned as a [ParseError].
func ScanConversionPaths(ctx context.Context, path string, options SequenceOptions, visit func(Path) error) error {
	return scanSequenceTable(ctx, path, options, func(t *format.Table) (sequenceRowFunc, error) {
		if t.Layout != schema.PathPerRow || !t.Has(schema.Conversions) {
			return nil, diag.Errorf(t.Source.Name, 0, "expected a header with the columns path and total_conversions, and optionally total_conversion_value and total_null")
		}
		return func(block *scan.Block, fields [][]byte, _ int64) error {
			row, err := parsePathRow(t, block, fields)
			if err != nil || row.States == nil {
				return err
			}
			return visit(row)
		}, nil
	})
}

var arrowReplacer = strings.NewReplacer("->", ">", "→", ">")

// parsePathRow parses a row of a table of paths. States is nil for a blank row.
func parsePathRow(t *format.Table, block *scan.Block, fields [][]byte) (row Path, err error) {
	isBlank := true
	for _, field := range fields {
		isBlank = isBlank && len(field) == 0
	}
	if isBlank {
		return row, nil
	}
	if len(fields) > t.Width {
		return row, fmt.Errorf("%d columns, but the header has %d (quote a path that contains the separator)", len(fields), t.Width)
	}
	for i, role := range [...]schema.Role{schema.Weight, schema.Conversions, schema.Nulls, schema.Value} {
		if !t.Has(role) {
			continue
		}
		field := scan.Field(fields, t.Column[role])
		if *[...]*float64{&row.Count, &row.Conversions, &row.Nulls, &row.Value}[i], err = block.ParseWeight(field); err != nil {
			return row, fmt.Errorf("column %s, %s: %w", t.ColumnName(t.Column[role]), diag.Quote(field), err)
		}
	}
	switch {
	case !t.Has(schema.Weight):
		row.Count = row.Conversions + row.Nulls
	case row.Conversions > row.Count:
		return row, fmt.Errorf("%v conversions exceed the count of %v", row.Conversions, row.Count)
	case !t.Has(schema.Nulls):
		row.Nulls = row.Count - row.Conversions
	}
	row.States = strings.Split(arrowReplacer.Replace(string(t.GetName(fields, schema.State))), ">")
	for i, state := range row.States {
		row.States[i] = strings.TrimSpace(state)
		if row.States[i] == "" {
			return row, errors.New(`the path has an empty state: expected names separated by ">"`)
		}
	}
	return row, nil
}
