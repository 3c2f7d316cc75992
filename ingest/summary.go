package ingest

import (
	"strings"

	"github.com/surferrank/surfer/ingest/internal/schema"
)

// Progress says how much has been read. Once Read reaches Total, the graph is being built.
type Progress struct {
	Read  int64 // bytes read, before decompression
	Total int64 // bytes in all files; 0 if unknown
	Edges int64
}

// Summary says what was read, inferred and omitted.
type Summary struct {
	Format  Format
	Schema  Schema   // of an edge list; otherwise zero
	Rates   bool     // the weights are the transition rates of a continuous-time chain
	Files   []string // every file opened, parts and side files included
	Bytes   int64    // bytes read, before decompression
	Rows    int64    // edges as listed, before any is mirrored, merged or dropped
	Skipped int64    // invalid lines skipped under [Options.SkipBadLines]
	Notes   []string // a phrase for each other thing inferred or omitted
}

// Schema is how an edge list, or its first part, was read. Setting the [Options]
// of the same names to these values reads it in the same way without detection.
// JSON lines and Parquet have only columns.
type Schema struct {
	Separator Separator `json:"separator,omitempty"`
	Header    Header    `json:"header,omitempty"`
	Quotes    Quotes    `json:"quotes,omitempty"` // empty: a validly quoted field is unquoted
	Comments  Comments  `json:"comments,omitempty"`
	Source    string    `json:"source,omitempty"`
	Target    string    `json:"target,omitempty"`
	Weight    string    `json:"weight,omitempty"`
}

// String lists the columns and how they are delimited.
func (s Schema) String() string {
	var items []string
	for _, item := range [][2]string{{"source", s.Source}, {"target", s.Target}, {"weight", s.Weight}, {"separator", string(s.Separator)}, {"header", string(s.Header)}} {
		if item[1] != "" {
			items = append(items, item[0]+"="+item[1])
		}
	}
	return strings.Join(items, " ")
}

func describeSchema(s *schema.Schema) (result Schema) {
	if s == nil {
		return result
	}
	result = Schema{Source: s.ColumnName(s.Column[schema.Source]), Target: s.ColumnName(s.Column[schema.Target]), Weight: NoWeight}
	if s.Has(schema.Weight) {
		result.Weight = s.ColumnName(s.Column[schema.Weight])
	}
	if s.Separator != 0 {
		result.Separator, result.Header, result.Quotes, result.Comments = schema.GetSeparator(s.Separator), NoHeader, s.Quotes, s.Comments
		if s.DataStart > 0 {
			result.Header = HasHeader
		}
	}
	return result
}
