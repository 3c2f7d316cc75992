package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/format/prism"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// ValueOptions says how to read a table of nodes and values: scores, teleport
// weights, rewards or a start vector.
type ValueOptions struct {
	SkipUnknown bool      // count nodes that the graph lacks, instead of failing
	Signed      bool      // allow negative values
	Stdin       io.Reader // what the path "-" reads; nil means os.Stdin
}

// ScanValues calls visit for each node and value in a file, in file order. Values
// are finite; a file of one column gives each node the value 1. The name is valid
// only during the call. An error from visit is returned as a [ParseError].
func ScanValues(ctx context.Context, path string, options ValueOptions, visit func(name []byte, value float64) error) error {
	return scanValues(ctx, path, options, schema.Options{Kind: schema.Values}, func(t *format.Table, fields [][]byte, value float64) error {
		return visit(t.GetName(fields, schema.Node), value)
	})
}

// ScanQueries is [ScanValues] for several weighted sets of nodes, in the columns
// query, node and optionally weight. In a file of one column, each node is its own query.
func ScanQueries(ctx context.Context, path string, options ValueOptions, visit func(query, node []byte, weight float64) error) error {
	return scanValues(ctx, path, options, schema.Options{Kind: schema.Queries}, func(t *format.Table, fields [][]byte, weight float64) error {
		query := t.GetName(fields, schema.Series)
		if len(query) == 0 {
			return errors.New("the query is missing")
		}
		return visit(query, t.GetName(fields, schema.Node), weight)
	})
}

// Vector is a value for each node of a graph.
type Vector struct {
	Values  []float64 // as written, not normalized; 0 for a node that is not listed
	Matched int       // nodes listed
	Unknown int       // rows skipped under [ValueOptions.SkipUnknown]
}

// ReadVector reads a file of nodes and values, matching nodes by name. A node
// that is listed twice is an error.
func ReadVector(ctx context.Context, path string, names *graph.Names, options ValueOptions) (Vector, error) {
	vector := Vector{Values: make([]float64, names.Len())}
	listed := make([]bool, names.Len())
	lookup := func(name []byte) (graph.Node, bool) {
		return names.Lookup(unsafe.String(unsafe.SliceData(name), len(name)))
	}
	isNode := func(name string) bool { _, found := names.Lookup(name); return found }
	var reverseHosts bool
	err := scanValues(ctx, path, options, schema.Options{Kind: schema.Values, IsNode: isNode}, func(t *format.Table, fields [][]byte, value float64) error {
		if vector.Matched+vector.Unknown == 0 {
			reverseHosts = hasReversedHosts(t, isNode)
		}
		field, name := fields[t.Column[schema.Node]], t.GetName(fields, schema.Node)
		if reverseHosts {
			name = sink.ReverseHost(name)
		}
		v, found := lookup(name)
		// Users edit what Surfer wrote, and copy its escaped names into their own files.
		if !found {
			v, found = lookup(t.EscapeScheme().Unescape(field))
		}
		if !found && t.Escaped {
			if v, found = lookup(field); !found {
				v, found = lookup(bytes.Trim(field, ` "`))
			}
		}
		switch {
		case found && listed[v]:
			return fmt.Errorf("node %s is listed twice", diag.Quote(name))
		case found:
			vector.Values[v], listed[v] = value, true
			vector.Matched++
		case options.SkipUnknown:
			vector.Unknown++
		default:
			return fmt.Errorf("node %s is not in the graph", diag.Quote(name))
		}
		return nil
	})
	if err != nil {
		return Vector{}, err
	}
	return vector, nil
}

// hasReversedHosts reports whether the nodes are in Common Crawl's host_rev
// column, while the graph was loaded with [Options.ReverseHosts].
func hasReversedHosts(t *format.Table, isNode func(string) bool) bool {
	column, reversedLead := t.Column[schema.Node], 0
	if strings.TrimPrefix(t.ColumnName(column), "#") != "host_rev" {
		return false
	}
	for _, row := range t.Rows {
		if isNode(row.Field(column)) {
			reversedLead--
		}
		if isNode(string(sink.ReverseHost([]byte(row.Field(column))))) {
			reversedLead++
		}
	}
	return reversedLead > 0
}

func scanValues(ctx context.Context, path string, options ValueOptions, detection schema.Options, visit func(*format.Table, [][]byte, float64) error) error {
	source, err := (&stream.Opener{Stdin: options.Stdin}).Open(ctx, path)
	if err != nil {
		return err
	}
	declaredCount, rowCount := prism.SkipRewardHeader(source), uint64(0)
	t, err := format.OpenTable(ctx, source, detection, false)
	if err != nil {
		return format.ReplaceRemedies(err, `add a header such as "node,weight"`)
	}
	readRow := func(block *scan.Block, fields [][]byte) (err error) {
		if err := t.CheckWidth(fields); err != nil {
			return err
		}
		name, value := scan.Field(fields, t.Column[schema.Node]), 1.0
		if len(name) == 0 {
			return fmt.Errorf("the node is missing, in column %d", t.Column[schema.Node]+1)
		}
		if column := t.Column[schema.Series]; t.Kind == schema.Values && column >= 0 && len(t.Rows) > 0 && string(scan.Field(fields, column)) != t.Rows[0].Field(column) {
			return fmt.Errorf("the file contains several vectors: column %s has the values %s and %s, so keep the rows of one",
				t.ColumnName(column), diag.Quote(t.Rows[0].Field(column)), diag.Quote(scan.Field(fields, column)))
		}
		if t.Has(schema.Value) {
			field := bytes.Trim(scan.Field(fields, t.Column[schema.Value]), ` "`)
			if options.Signed {
				value, err = block.ParseNumber(field)
			} else {
				value, err = block.ParseWeight(field)
			}
			if err != nil {
				return fmt.Errorf("node %s: value %s: %w", diag.Quote(name), diag.Quote(field), err)
			}
		}
		rowCount++
		return visit(t, fields, value)
	}
	err = new(scan.Scanner).ScanPart(ctx, 1, t.NewPart(func(block *scan.Block) error {
		return t.ReadRows(block, func(fields [][]byte) error { return readRow(block, fields) })
	}))
	if err == nil && declaredCount >= 0 {
		err = source.WrapError(format.CheckEntryCount(uint64(declaredCount), rowCount, 0))
	}
	return format.ReplaceRemedies(err, "save the file as standard CSV, with decimal points and no thousands separators")
}
