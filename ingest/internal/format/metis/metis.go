// Package metis reads the graph files of METIS and Chaco.
package metis

import (
	"errors"
	"fmt"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is a header "nodes edges [flags [constraints]]", and then the neighbors of
// node i on line i. Each undirected edge is listed in both directions.
var Format = format.Format{Name: "metis", Read: read, Detect: format.DetectBy(matches)}

// matches requires more than the extension .graph, which edge lists also use: a
// header, and either rows of different lengths or as many rows as it declares nodes.
func matches(source *stream.Source) bool {
	if !format.HasExtension(source, ".graph", ".metis") {
		return false
	}
	rows := format.PeekRows(source)
	if len(rows) < 2 || format.HasExtension(source, ".metis") {
		return format.HasExtension(source, ".metis")
	}
	header, ok := parseHeader(rows[0].Fields)
	isRagged, fieldCount := false, uint64(0)
	for _, row := range rows[1:] {
		isRagged, fieldCount = isRagged || len(row.Fields) != len(rows[1].Fields), fieldCount+uint64(len(row.Fields))
	}
	rowCount := uint64(len(rows) - 1)
	return ok && (isRagged || len(rows[1].Fields) > 3 || rowCount == header.nodeCount && fieldCount == 2*header.edgeCount*uint64(header.stride)+rowCount*uint64(header.skip))
}

type header struct {
	nodeCount, edgeCount uint64
	skip                 int // the size and weights of a node, which precede its neighbors
	stride               int // 2 if a weight follows each neighbor
}

func parseHeader(fields []string) (h header, ok bool) {
	if len(fields) < 2 || len(fields) > 4 {
		return h, false
	}
	fields = append(fields, []string{"0", "1"}[len(fields)-2:]...)
	counts, flags := scan.ParseIDs([]string{fields[0], fields[1], fields[3]}), fmt.Sprintf("%03s", fields[2])
	if counts == nil || counts[2] > scan.MaxColumns || len(flags) != 3 || strings.Trim(flags, "01") != "" {
		return h, false
	}
	return header{counts[0], counts[1], int(flags[0]-'0') + int(flags[1]-'0')*int(counts[2]), 1 + int(flags[2]-'0')}, true
}

func read(in *format.Input, source *stream.Source) error {
	headerRow := format.TakeRow(source)
	h, ok := parseHeader(headerRow.Fields)
	if !ok {
		return diag.Errorf(source.Name, headerRow.Line, "expected a METIS header: the numbers of nodes and edges, and optional flags")
	}
	if err := in.Start(in.DeclareRange(source, 1, h.nodeCount)); err != nil {
		return err
	}
	dialect, node := scan.Whitespace, uint64(0)
	dialect.Unbounded = true
	err := in.ReadRecordsInOrder(source, dialect, func(block *scan.Block, batch *sink.Batch, fields [][]byte) (err error) {
		node++
		switch {
		case len(fields) == 0:
			return nil
		case node > h.nodeCount:
			return diag.Suggest(fmt.Errorf("more rows than the %d nodes that the METIS header declares", h.nodeCount), diag.Set("Format", "edges", "if each row is an edge"))
		case len(fields) < h.skip || (len(fields)-h.skip)%h.stride != 0:
			return errors.New("the row lacks a weight that the METIS header declares")
		}
		for fields = fields[h.skip:]; len(fields) > 0 && err == nil; fields = fields[h.stride:] {
			neighbor, isID := scan.ParseID(fields[0])
			if !isID {
				return fmt.Errorf("neighbor %s: expected a node number", diag.Quote(fields[0]))
			}
			weight := float64(sink.Unweighted)
			if h.stride == 2 {
				weight, err = in.ParseWeight(block, fields[1])
			}
			if err == nil {
				err = batch.AddIDEdge(node, neighbor, weight)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return in.CheckEdgeCount(2 * h.edgeCount)
}
