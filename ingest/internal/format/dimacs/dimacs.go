// Package dimacs reads the graph formats of the DIMACS challenges.
package dimacs

import (
	"fmt"
	"slices"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is a line "p PROBLEM nodes edges", and then arcs "a u v weight" or undirected edges "e u v".
var Format = format.Format{Name: "dimacs", Read: read, Detect: format.DetectBy(func(source *stream.Source) bool {
	_, counts := findProblemLine(source)
	return counts != nil
})}

// findProblemLine returns the first row that is not a comment, and its counts if it is a problem line.
func findProblemLine(source *stream.Source) (schema.Row, []uint64) {
	if !source.HasMagic(0, "c") && !source.HasMagic(0, "p") {
		return schema.Row{}, nil
	}
	rows := format.PeekRows(source)
	index := slices.IndexFunc(rows, func(row schema.Row) bool { return row.Field(0) != "c" })
	if index < 0 || rows[index].Field(0) != "p" || len(rows[index].Fields) != 4 {
		return schema.Row{}, nil
	}
	return rows[index], scan.ParseIDs(rows[index].Fields[2:])
}

func read(in *format.Input, source *stream.Source) error {
	row, counts := findProblemLine(source)
	if counts == nil {
		return diag.Errorf(source.Name, row.Line, `expected a DIMACS problem line such as "p sp 3 4"`)
	}
	problem, declaration, descriptor := row.Field(1), in.DeclareRange(source, 1, counts[0]), "a"
	switch problem {
	case "sp", "max":
	case "edge", "edges", "col":
		declaration.Undirected, declaration.Symmetric, descriptor = true, true, "e"
	default:
		return diag.Errorf(source.Name, row.Line, "DIMACS problem %s: expected sp, max, edge or col", diag.Quote(problem))
	}
	source.Skip(row.End)
	if err := in.Start(declaration); err != nil {
		return err
	}
	err := in.ReadRecords(source, scan.Whitespace, func(block *scan.Block, batch *sink.Batch, fields [][]byte) (err error) {
		if kind := string(fields[0]); kind == "c" || kind == "n" {
			return nil
		} else if kind != descriptor || len(fields) < 3 || len(fields) > 4 {
			return fmt.Errorf(`expected a line "%s source target [weight]"`, descriptor)
		}
		weight := 1.0
		if len(fields) == 4 {
			weight, err = in.ParseWeight(block, fields[3])
		}
		if in.Options.Weight == schema.NoWeight {
			weight = sink.Unweighted
		}
		if err != nil {
			return err
		}
		return batch.AddEdge(fields[1], fields[2], weight)
	})
	if err != nil {
		return err
	}
	return in.CheckEdgeCount(counts[1])
}
