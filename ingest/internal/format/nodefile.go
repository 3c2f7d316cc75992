package format

import (
	"errors"
	"fmt"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
)

// readNodeFiles adds the nodes that the files list, or the names that they give to ids.
func (in *Input) readNodeFiles(paths []string, integerEdges bool) error {
	var first *Table
	open := func(index int, previous *schema.Schema) (*Table, error) {
		source, err := in.Open(paths[index])
		if err != nil {
			return nil, err
		}
		t, err := OpenTable(in.Ctx, source, schema.Options{Kind: schema.Nodes, Quotes: in.Options.Quotes, IntegerEdges: integerEdges, Previous: previous}, false)
		return t, ReplaceRemedies(err, `add a header such as "node" or "id,name"`)
	}
	start := func(t *Table) error {
		first = t
		in.Sink.Notes = append(in.Sink.Notes, t.Notes...)
		if t.Has(schema.Label) {
			in.Sink.BeginLabels()
		} else if integerEdges && !t.Integer && len(t.Rows) > 0 {
			in.Sink.Notef("%s lists names but the edges have integer ids, so the names are extra nodes; to name the ids, put both on each line", t.Source.Name)
		}
		return nil
	}
	err := in.ReadTables(paths, open, start, func(t *Table) (*scan.Part, error) {
		if len(t.Rows) > 0 && t.Has(schema.Label) != first.Has(schema.Label) {
			return nil, fmt.Errorf("only one of this file and %s gives names to ids", first.Source.Name)
		}
		return t.NewPart(in.Sink.NewReader(func(block *scan.Block, batch *sink.Batch) error {
			return t.ReadRows(block, func(fields [][]byte) error { return t.addNode(batch, fields, first.Has(schema.Label)) })
		})), nil
	})
	if err != nil || first == nil || !first.Has(schema.Label) {
		return err
	}
	return first.Source.WrapError(in.Sink.EndLabels())
}

func (t *Table) addNode(batch *sink.Batch, fields [][]byte, labeled bool) error {
	if err := t.CheckWidth(fields); err != nil {
		return err
	}
	if value := scan.Field(fields, t.Column[schema.Value]); len(value) > 0 {
		if _, _, err := scan.ParseNumber(value, ""); err != nil {
			return fmt.Errorf(`%s is a name, but the first rows contain only numbers: add a header with the columns "id" and "name"`, diag.Quote(value))
		}
	}
	node := scan.Field(fields, t.Column[schema.Node])
	if labeled {
		return batch.AddLabel(node, t.GetName(fields, schema.Label))
	}
	return batch.AddListedNode(node)
}

// ReplaceRemedies replaces the options that an error suggests with
// advice, for files to which those options do not apply.
func ReplaceRemedies(err error, advice string) error {
	located, isLocated := errors.AsType[*diag.ParseError](err)
	if option, ok := errors.AsType[*diag.OptionError](err); ok && isLocated {
		return diag.Errorf(located.File, located.Line, "%w: %s", option.Err, advice)
	}
	return err
}
