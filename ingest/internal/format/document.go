package format

import (
	"errors"
	"fmt"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// A Document buffers the graph of a format in which a node's name may follow its
// edges. The zero value is empty.
type Document struct {
	indices     map[string]graph.Node
	ids, labels []string
	edges       []documentEdge
	weighted    bool
}

type documentEdge struct {
	source, target graph.Node
	weight         float64
	undirected     bool
}

// AddNode returns the index of the node with the given id, adding it if it is new.
func (d *Document) AddNode(id string) graph.Node {
	index, known := d.indices[id]
	if !known {
		if d.indices == nil {
			d.indices = map[string]graph.Node{}
		}
		index = graph.Node(len(d.ids))
		d.indices[id], d.ids, d.labels = index, append(d.ids, id), append(d.labels, "")
	}
	return index
}

// SetLabel sets the name of a node.
func (d *Document) SetLabel(node graph.Node, label string) { d.labels[node] = label }

// AddEdge adds an edge. weight is [sink.Unweighted] if the edge has none.
func (d *Document) AddEdge(source, target graph.Node, weight float64, undirected bool) {
	d.weighted = d.weighted || weight != sink.Unweighted
	d.edges = append(d.edges, documentEdge{source, target, weight, undirected})
}

// ParseAttribute parses the weight attribute of an edge, which is empty if it has none.
func (in *Input) ParseAttribute(text string) (float64, error) {
	if text == "" || in.Options.Weight == schema.NoWeight {
		return sink.Unweighted, nil
	}
	weight, _, err := scan.ParseNumber([]byte(text), scan.PointDecimal)
	if err != nil || weight < 0 {
		return 0, diag.Suggest(fmt.Errorf("weight %s: %w", diag.Quote(text), scan.ErrNegative), IgnoreWeights)
	}
	return weight, nil
}

// ScanInOrder calls read for each record that has fields, before [Input.Start].
func (in *Input) ScanInOrder(source *stream.Source, dialect scan.Dialect, read func(*scan.Block, [][]byte) error) error {
	return in.Scanner.ScanPart(in.Ctx, 1, &scan.Part{Source: source, Dialect: &dialect, Strict: true, Read: func(block *scan.Block) error {
		return block.ReadRecords(func(fields [][]byte) error {
			if len(fields) == 0 {
				return nil
			}
			return read(block, fields)
		})
	}})
}

// Emit passes a document to the sink. Nodes are named by their labels if the names
// are then unique, and otherwise by their ids.
func (in *Input) Emit(source *stream.Source, d *Document) error {
	names, used, integer := make([][]byte, len(d.ids)), make(map[string]bool, len(d.ids)), true
	for v, label := range d.labels {
		if label == "" {
			label = d.ids[v]
		}
		if label == "" {
			return errors.New("a node, or an endpoint of an edge, has no id")
		}
		if used[label] {
			in.Sink.Notef("several nodes have the label %s, so nodes are named by their ids", diag.Quote(label))
			clear(d.labels)
			return in.Emit(source, d)
		}
		names[v], used[label], integer = []byte(label), true, integer && scan.IsInteger(label)
	}
	if err := in.Start(sink.Declaration{Integer: integer && len(names) > 0}); err != nil {
		return err
	}
	return in.Produce(source, int64(len(d.edges)), func(batch *sink.Batch) error {
		batch.CopyNames = false
		for _, name := range names {
			if err := batch.AddNode(name); err != nil {
				return err
			}
		}
		for _, edge := range d.edges {
			if d.weighted && edge.weight == sink.Unweighted {
				edge.weight = 1
			}
			err := batch.AddEdge(names[edge.source], names[edge.target], edge.weight)
			if err == nil && edge.undirected && edge.source != edge.target && !in.Sink.Undirected {
				err = batch.AddEdge(names[edge.target], names[edge.source], edge.weight)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
