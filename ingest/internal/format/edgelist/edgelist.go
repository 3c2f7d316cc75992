// Package edgelist reads tables with one edge on each row: delimited text, JSON
// lines and Parquet, including the exports of SNAP, Gephi and Screaming Frog.
package edgelist

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/format/parquet"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// The formats of this package. Text matches any file.
var (
	Text = format.Format{
		Name: "edges", Detect: format.DetectBy(func(*stream.Source) bool { return true }), Read: read, MultiFile: true, Columns: true, Weights: true,
	}
	Parquet = format.Format{
		Name: "parquet", Detect: format.DetectBy(parquet.Matches), Read: read, Binary: true, MultiFile: true, Columns: true, Weights: true,
	}
)

func read(in *format.Input, firstSource *stream.Source) error {
	return readParts(in, firstSource, !in.Options.Explicit)
}

// readParts reads all the files. With useSNAPHeader, a SNAP comment can declare a part undirected.
func readParts(in *format.Input, firstSource *stream.Source, useSNAPHeader bool) error {
	open := func(index int, previous *schema.Schema) (t *format.Table, err error) {
		source := firstSource
		if index > 0 {
			if source, err = in.Open(in.Files[index]); err != nil {
				return nil, err
			}
			if err := in.CheckPart(source); err != nil {
				source.Close()
				return nil, err
			}
		}
		options, header := in.Options, parseSNAPHeader(source)
		options.Previous = previous
		t, err = format.OpenTable(in.Ctx, source, options, in.Partitioned)
		if err == nil && header.found && useSNAPHeader && !t.Has(schema.Direction) {
			t.Undirected = header.undirected
		}
		return t, err
	}
	var first *format.Table
	start := func(t *format.Table) error {
		first, in.Schema, in.Rates = t, t.Schema, t.Rates
		in.Sink.Notes = append(in.Sink.Notes, t.Notes...)
		declaration := sink.Declaration{
			Integer:    t.Integer || len(t.Rows) == 0 && len(in.NodeFiles) > 0,
			Undirected: t.Undirected, Symmetric: t.Undirected && !t.Has(schema.Direction), Aliases: t.Has(schema.LinkType),
		}
		if limit := in.GetDirectLimit(t.Source); hasSmallIDs(t, limit) {
			declaration.DirectLimit = limit
		}
		return in.Start(declaration)
	}
	var mutex sync.Mutex
	uncertain := map[string]*format.Table{} // the parts whose first row may have been misread
	err := in.ReadTables(in.Files, open, start, func(t *format.Table) (*scan.Part, error) {
		if len(t.Rows) > 0 {
			if err := checkSameKind(t, first); err != nil {
				return nil, diag.Locate(t.Source.Name, t.Rows[0].Line, err)
			}
		}
		if t.PossibleHeader != nil || t.PossibleData != nil {
			mutex.Lock()
			uncertain[t.Source.Name] = t
			mutex.Unlock()
		}
		return in.NewEdgePart(t, getEdgeFunc(t)), nil
	})
	if err != nil {
		return err
	}
	addChecks(in, uncertain)
	return in.Scanner.Explain(scan.NonIntegerID, func(text string) error {
		return diag.Contradict(fmt.Errorf("%s contradicts the first rows, whose ids such as 7.0 were read as integers", text),
			diag.Set("Format", "edges", "to keep every id as written"))
	})
}

func checkSameKind(t, first *format.Table) error {
	cause := func(property string) error {
		return fmt.Errorf("only one of this file and %s %s", first.Source.Name, property)
	}
	switch {
	case t.Has(schema.Weight) != first.Has(schema.Weight):
		return diag.Suggest(cause("has weights"), format.IgnoreWeights)
	case t.Undirected != first.Undirected:
		return cause("is undirected")
	case t.Rates != first.Rates:
		return cause("has rates")
	case t.Has(schema.LinkType) != first.Has(schema.LinkType):
		return cause("is a crawl export")
	case t.Has(schema.FloatID) != first.Has(schema.FloatID) && t.Integer != first.Integer:
		return diag.Contradict(cause("has only integer ids"), diag.Set("Format", "edges", "to keep every id as written"))
	}
	return nil
}

// hasSmallIDs reports whether over a quarter of the sampled targets are ids below limit.
func hasSmallIDs(t *format.Table, limit uint64) bool {
	count := 0
	for _, row := range t.Rows {
		if id, ok := scan.ParseID(row.Field(t.Column[schema.Target])); ok && id < limit {
			count++
		}
	}
	return 4*count > len(t.Rows)
}

// getEdgeFunc returns how to add a row whose type column matters, or nil.
func getEdgeFunc(t *format.Table) format.EdgeFunc {
	switch {
	case t.Has(schema.LinkType):
		return crawlExport{t.Schema}.addRow
	case t.Has(schema.Direction):
		return func(batch *sink.Batch, fields [][]byte, source, target []byte, weight float64) error {
			direction := scan.Field(fields, t.Column[schema.Direction])
			undirected := bytes.EqualFold(direction, []byte("undirected"))
			switch {
			case !undirected && !bytes.EqualFold(direction, []byte("directed")):
				return fmt.Errorf("column %s is %s: expected Directed or Undirected (is a field missing?)", t.ColumnName(t.Column[schema.Direction]), diag.Quote(direction))
			case undirected != t.Undirected:
				return diag.FatalError{Err: diag.Suggest(errors.New("the file mixes directed and undirected edges (write each undirected one as two rows)"),
					diag.Set("Undirected", "", "to make every edge undirected"))}
			}
			return batch.AddEdge(source, target, weight)
		}
	}
	return nil
}
