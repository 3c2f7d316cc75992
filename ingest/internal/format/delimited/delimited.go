// Package delimited reads the rows of CSV, TSV and similar text.
package delimited

import (
	"bytes"

	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
)

// DisableFastPaths lets tests compare the fast paths with the general one.
var DisableFastPaths bool

// Encoding implements format.Encoding.
type Encoding struct{}

// Describe does nothing, since the columns are detected from the text.
func (Encoding) Describe(*schema.Sample) ([]scan.Extent, error) { return nil, nil }

// ReadRows reads plain edges on a fast path, and any line at which that stops as a
// general record. In sequences, a blank line or a repeated header is a row with no fields.
func (Encoding) ReadRows(block *scan.Block, s *schema.Schema, batch *sink.Batch, visit scan.RowFunc) error {
	splitter := scan.Splitter{Dialect: &s.Dialect}
	visitData := func(fields [][]byte) error {
		if len(fields) > 0 {
			repeated, err := s.IsRepeatedHeader(fields)
			if err != nil {
				return err
			}
			if !repeated {
				return visit(fields)
			}
		}
		if s.Kind == schema.Sequences {
			return visit(nil)
		}
		return nil
	}
	if batch == nil || DisableFastPaths {
		return block.ReadRecords(visitData)
	}
	hasNames := s.Width == max(2, s.Column[schema.Weight]+1) && !s.Integer && !s.Verbatim && batch.AcceptsNames() &&
		(s.Separator != ' ' || bytes.IndexByte(block.Text, '\t') < 0)
	for len(block.Text) > 0 {
		if hasNames || block.Text[0]-'0' <= 9 {
			if err := batch.Reserve(); err != nil {
				return err
			}
			available := batch.Available()
			if hasNames {
				block.Text = block.Text[parseNames(block, s, batch):]
			} else {
				block.Text = block.Text[parseIDs(block, s, batch):]
			}
			block.Line += int64(available - batch.Available())
			if batch.Available() == 0 || len(block.Text) == 0 {
				continue
			}
		}
		if err := block.ReadRecord(&splitter, visitData); err != nil {
			return err
		}
	}
	return nil
}
