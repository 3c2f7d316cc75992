package format

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format/delimited"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// An EdgeFunc adds the edge of a row, whose endpoints and weight are already parsed.
type EdgeFunc func(batch *sink.Batch, fields [][]byte, source, target []byte, weight float64) error

// NewEdgePart returns a part that reads the rows of t as edges. add may be nil.
func (in *Input) NewEdgePart(t *Table, add EdgeFunc) *scan.Part {
	return t.NewPart(in.Sink.NewReader(func(block *scan.Block, batch *sink.Batch) error {
		fastBatch := batch
		if add != nil || !t.IsPlain() {
			fastBatch = nil
		}
		var extended [][]byte
		return t.encoding.ReadRows(block, t.Schema, fastBatch, func(fields [][]byte) error {
			if err := t.CheckWidth(fields); err != nil {
				return err
			}
			if t.Partition != nil {
				extended = append(append(extended[:0], fields...), make([][]byte, t.Width-len(fields))...)
				extended = append(extended, t.Partition...)
				fields = extended
			}
			return t.addEdge(block, batch, fields, add)
		})
	}))
}

// CheckWidth rejects a row with more fields than the table has columns.
func (t *Table) CheckWidth(fields [][]byte) error {
	if len(fields) <= t.Width || t.Ragged {
		return nil
	}
	return fmt.Errorf("%s, but the file has %d: unexpected field %s (quote a name that contains the separator)",
		humanize.FormatCount(len(fields), "column"), t.Width, diag.Quote(fields[t.Width]))
}

func (t *Table) addEdge(block *scan.Block, batch *sink.Batch, fields [][]byte, add EdgeFunc) (err error) {
	sourceColumn, targetColumn := t.Column[schema.Source], t.Column[schema.Target]
	if len(fields) <= max(sourceColumn, targetColumn) {
		return fmt.Errorf("%s: expected a source and a target, in %s", diag.Quote(fields[0]), humanize.FormatCount(t.Width, "column"))
	}
	source, target := fields[sourceColumn], fields[targetColumn]
	switch {
	case string(source) == schema.Nested || string(target) == schema.Nested:
		return errors.New("the source or the target is a nested value: write one edge for each row (in pandas, orient=\"records\", lines=True)")
	case string(target) == schema.EmptyList:
		return batch.AddNode(source)
	case string(source) == schema.EmptyList:
		return batch.AddNode(target)
	case t.Escaped:
		source, target = t.GetName(fields, schema.Source), t.GetName(fields, schema.Target)
	case t.Has(schema.FloatID):
		float, other := &source, target
		if t.Column[schema.FloatID] == targetColumn {
			float, other = &target, source
		}
		id, isFloat := bytes.CutSuffix(*float, []byte(".0"))
		if len(id) > 0 && len(other) > 0 && (!isFloat || !scan.IsInteger(id) || !scan.IsInteger(other)) {
			block.Observe(scan.NonIntegerID, fmt.Appendf(nil, "%s %s", source, target))
		}
		*float = id
	}
	weight := float64(sink.Unweighted)
	if t.Has(schema.Weight) {
		field := scan.Field(fields, t.Column[schema.Weight])
		if len(field) == 0 && t.DefaultWeight {
			weight = 1
		} else if weight, err = parseWeight(block, field); err != nil && (t.AcceptsWeight == nil || !t.AcceptsWeight(block, source, target, field)) {
			return err
		}
	}
	if add != nil {
		return add(batch, fields, source, target, weight)
	}
	return batch.AddEdge(source, target, weight)
}

// dictionaryWeight matches the weight in a NetworkX attribute dictionary, which may be a NumPy scalar.
var dictionaryWeight = regexp.MustCompile(`[{,] ?['"]weight['"]: *(?:np\.\w+\()?([^,})]*)`)

func parseWeight(block *scan.Block, field []byte) (float64, error) {
	if scan.IsDictionary(field) {
		match := dictionaryWeight.FindSubmatch(field)
		if match == nil {
			return 1, nil
		}
		field = match[1]
	}
	weight, err := block.ParseWeight(field)
	switch {
	case err == nil:
		return weight, nil
	case len(field) == 0:
		return 0, diag.Suggest(errors.New("the weight is missing"), IgnoreWeights)
	case errors.Is(err, scan.ErrThousands):
		return 0, fmt.Errorf("weight %s: %w", diag.Quote(field), err)
	}
	return 0, diag.Suggest(fmt.Errorf("weight %s: %w", diag.Quote(field), err), IgnoreWeights)
}

// NewFixedTable returns the rest of a file whose format prescribes rows of two ids
// and optionally a weight, separated by whitespace.
func (in *Input) NewFixedTable(source *stream.Source, width int, weighted bool) (t *Table, err error) {
	t = &Table{Schema: schema.New(scan.Whitespace, width), Source: source, encoding: delimited.Encoding{}}
	t.Decimal, t.Integer = in.Options.Decimal, true
	t.Column[schema.Source], t.Column[schema.Target] = 0, 1
	switch weight := in.Options.Weight; {
	case weight == "" && weighted:
		t.Column[schema.Weight] = 2
	case weight != "" && weight != schema.NoWeight:
		t.Column[schema.Weight], err = schema.FindColumn(nil, width, "Weight", weight)
	}
	return t, err
}

// ReadEdges reads one table of edges on every thread. add may be nil.
func (in *Input) ReadEdges(t *Table, add EdgeFunc) error {
	return in.Scanner.ScanPart(in.Ctx, in.Sink.Threads, in.NewEdgePart(t, add))
}
