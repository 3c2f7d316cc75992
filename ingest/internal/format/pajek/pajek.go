// Package pajek reads Pajek .net files.
package pajek

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is a *Vertices section, followed by sections of arcs or undirected edges.
var Format = format.Format{Name: "pajek", Read: read, Detect: format.DetectBy(func(source *stream.Source) bool {
	if !source.HasMagic(0, "*") && !source.HasMagic(0, "%") && !format.HasExtension(source, ".net") {
		return false
	}
	rows := format.PeekRows(source)
	return len(rows) > 0 && (strings.EqualFold(rows[0].Field(0), "*vertices") || strings.EqualFold(rows[0].Field(0), "*network"))
})}

type reader struct {
	in        *format.Input
	document  format.Document
	section   string
	nodeCount uint64
	matrixRow graph.Node
}

func read(in *format.Input, source *stream.Source) error {
	r := reader{in: in}
	dialect := scan.Dialect{Separator: ' ', Quotes: scan.BackslashQuotes, Comments: scan.AllComments, Unbounded: true}
	if err := in.ScanInOrder(source, dialect, r.readLine); err != nil {
		return err
	}
	return in.Emit(source, &r.document)
}

// maxVertices limits what a header can allocate before any data justifies it.
const maxVertices = 1 << 24

func (r *reader) startSection(fields [][]byte) error {
	r.section, r.matrixRow = strings.ToLower(string(fields[0])), 0
	switch r.section {
	case "*network", "*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix":
		return nil
	case "*vertices":
		nodeCount, ok := scan.ParseID(scan.Field(fields, 1))
		if !ok || nodeCount > maxVertices || r.nodeCount > 0 {
			return fmt.Errorf("expected one *Vertices line, with a count of at most %d", maxVertices)
		}
		for r.nodeCount < nodeCount {
			r.nodeCount++
			r.document.AddNode(strconv.FormatUint(r.nodeCount, 10))
		}
		return nil
	}
	return fmt.Errorf("the Pajek section %s is not supported", diag.Quote(fields[0]))
}

func (r *reader) parseNode(field []byte) (graph.Node, error) {
	id, ok := scan.ParseID(field)
	if !ok || id < 1 || id > r.nodeCount {
		return 0, fmt.Errorf("vertex %s: expected an integer from 1 to %d", diag.Quote(field), r.nodeCount)
	}
	return graph.Node(id - 1), nil
}

func (r *reader) readLine(_ *scan.Block, fields [][]byte) error {
	if strings.HasPrefix(string(fields[0]), "*") {
		return r.startSection(fields)
	}
	if r.section == "*matrix" {
		return r.readMatrixRow(fields)
	}
	source, err := r.parseNode(fields[0])
	if err != nil {
		return err
	}
	targets, weight := fields[1:], float64(sink.Unweighted)
	switch r.section {
	case "*vertices":
		r.document.SetLabel(source, string(scan.Field(fields, 1)))
		return nil
	case "*arcs", "*edges":
		targets = [][]byte{scan.Field(fields, 1)}
		if value := scan.Field(fields, 2); len(value) > 0 && value[0] < 'A' { // a word starts the drawing attributes
			if weight, err = r.in.ParseAttribute(string(value)); err != nil {
				return err
			}
		}
	}
	for _, field := range targets {
		target, err := r.parseNode(field)
		if err != nil {
			return err
		}
		r.document.AddEdge(source, target, weight, strings.HasPrefix(r.section, "*edges"))
	}
	return nil
}

func (r *reader) readMatrixRow(fields [][]byte) error {
	if uint64(len(fields)) != r.nodeCount || uint64(r.matrixRow) >= r.nodeCount {
		return errors.New("expected a square matrix with a row and a column for each vertex")
	}
	for column, field := range fields {
		if x, _, err := scan.ParseNumber(field, scan.PointDecimal); err != nil || x != 0 {
			weight, err := r.in.ParseAttribute(string(field))
			if err != nil {
				return err
			}
			r.document.AddEdge(r.matrixRow, graph.Node(column), weight, false)
		}
	}
	r.matrixRow++
	return nil
}
