// Package export writes graphs as edge lists and in Matrix Market format. What it
// writes, package ingest reads back as the same graph.
package export

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/text/escape"
	"github.com/surferrank/surfer/internal/text/table"
)

// An EdgeList is a sequence of edges with random access, so that it can be
// encoded in parallel.
type EdgeList struct {
	Names    *graph.Names
	Len      int
	Weighted bool
	Rates    bool // the weights are transition rates, and their column is named rate
	// At returns edge i. It must be safe for concurrent use.
	At func(i int) (source, target graph.Node, weight float64)
}

// ListEdges returns the edges of g, sorted by source.
func ListEdges(ctx context.Context, g *graph.CSR) (EdgeList, error) {
	out, err := g.OutEdges(ctx)
	if err != nil {
		return EdgeList{}, err
	}
	const stride = 8
	sources := make([]graph.Node, 0, len(out.Nodes)/stride+2) // of every stride-th edge
	for v := range graph.Node(g.Nodes()) {
		for int64(len(sources))*stride < out.Offsets[v+1] {
			sources = append(sources, v)
		}
	}
	return EdgeList{g.Names(), len(out.Nodes), g.Weighted() || g.HasRates(), g.HasRates(), func(i int) (source, target graph.Node, weight float64) {
		for source = sources[i/stride]; out.Offsets[source+1] <= int64(i); {
			source++
		}
		return source, out.Nodes[i], graph.Row{Weights: out.Weights}.Weight(i) * g.WeightUnit(source)
	}}, nil
}

// WithIsolatedNodes returns l followed by a self-loop of weight 0 for each node
// that has no edge, which is how an edge list declares such a node.
func (l EdgeList) WithIsolatedNodes() EdgeList {
	hasEdge := make([]bool, l.Names.Len())
	for i := range l.Len {
		source, target, _ := l.At(i)
		hasEdge[source], hasEdge[target] = true, true
	}
	var isolated []graph.Node
	for v, connected := range hasEdge {
		if !connected {
			isolated = append(isolated, graph.Node(v))
		}
	}
	return EdgeList{l.Names, l.Len + len(isolated), l.Weighted || len(isolated) > 0, l.Rates, func(i int) (source, target graph.Node, weight float64) {
		if i >= l.Len {
			return isolated[i-l.Len], isolated[i-l.Len], 0
		}
		return l.At(i)
	}}
}

// Write writes l to w in the format that the extensions of fileName select: .tsv,
// .csv, .jsonl or .parquet, optionally with .gz or .zst.
func (l EdgeList) Write(ctx context.Context, w io.Writer, fileName string) error {
	format, compression, err := table.DetectFormat(fileName)
	if err != nil {
		return err
	}
	var writer *table.Writer
	err = l.WriteTable(ctx, func(columns ...table.Column) *table.Writer {
		writer = table.NewWriter(w, table.Options{Format: format, Compression: compression}, columns...)
		return writer
	})
	return cmp.Or(err, writer.Close())
}

// WriteTable is [EdgeList.Write] for Surfer's own front ends, which create and
// close the table themselves.
func (l EdgeList) WriteTable(ctx context.Context, newTable func(...table.Column) *table.Writer) error {
	ids, escaped := classifyNames(l.Names)
	columns := []table.Column{table.Text("source"), table.Text("target")}
	switch {
	case ids != nil:
		columns = []table.Column{table.Int("source"), table.Int("target")}
	case escaped:
		columns = []table.Column{table.Text("escaped_source"), table.Text("escaped_target")}
	}
	switch {
	case l.Rates:
		columns = append(columns, table.Float("rate"))
	case l.Weighted:
		columns = append(columns, table.Float("weight"))
	}
	return newTable(columns...).Rows(ctx, l.Len, func(row *table.Row, i int) {
		source, target, weight := l.At(i)
		if ids != nil {
			row.Int(ids[source]).Int(ids[target])
		} else {
			row.Name(l.Names, source).Name(l.Names, target)
		}
		if l.Weighted {
			row.Float(weight)
		}
	})
}

// isPlainName reports whether name needs no escape, and cannot be mistaken for
// padding, quoting, a comment or the header.
func isPlainName(name []byte) bool {
	var buffer [256]byte
	for _, scheme := range []escape.Scheme{escape.TSV, escape.CSV, escape.UTF8} {
		if !bytes.Equal(scheme.Append(buffer[:0], name), name) {
			return false
		}
	}
	return len(name) > 0 && strings.IndexByte(" \"#%\xef", name[0]) < 0 && name[len(name)-1] != ' ' &&
		!slices.ContainsFunc([]string{"source", "target", "id", "name"}, func(word string) bool { return bytes.EqualFold(name, []byte(word)) })
}

// classifyNames returns the names as integers, if all fit an int64 column. It also
// reports whether any name would be misread unless the header declares escapes.
func classifyNames(names *graph.Names) (ids []int64, escaped bool) {
	ids = make([]int64, 0, names.Len())
	var name []byte
	for v := range graph.Node(names.Len()) {
		name = names.Append(name[:0], v)
		if len(ids) == int(v) && (len(name) == 1 || !bytes.HasPrefix(name, []byte("0"))) {
			if id, err := strconv.ParseUint(string(name), 10, 63); err == nil {
				ids = append(ids, int64(id))
				continue
			}
		}
		if !isPlainName(name) {
			return nil, true
		}
	}
	if len(ids) < names.Len() {
		ids = nil
	}
	return ids, false
}
