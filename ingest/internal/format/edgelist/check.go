package edgelist

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
)

// addChecks tests the assumptions that only the complete graph can confirm.
func addChecks(in *format.Input, uncertain map[string]*format.Table) {
	in.Checks = append(in.Checks, func(g *graph.CSR) error {
		for _, file := range slices.Sorted(maps.Keys(uncertain)) {
			if err := checkFirstRow(in, g, uncertain[file]); err != nil {
				return err
			}
		}
		return checkComments(in, g)
	})
}

// checkComments rejects comments that were rows after all.
func checkComments(in *format.Input, g *graph.CSR) error {
	if in.Options.Comments != "" {
		return nil
	}
	if name := in.Sink.FirstName; name != "" {
		if err := in.Scanner.Explain(scan.UnspacedComment, func(text string) error {
			return diag.Contradict(fmt.Errorf("%s was read as a comment because the first rows have integer ids, but %s is a name", text, diag.Quote(name)),
				diag.Set("Comments", string(scan.SpacedComments), "to read such lines as edges"))
		}); err != nil {
			return err
		}
	}
	err := in.Scanner.Explain(scan.RowLikeComment, func(text string) error {
		return diag.Suggest(errors.New("ambiguous comment "+text+": its marker is also a node"),
			diag.Set("Comments", string(scan.NoComments), "if such lines are edges"), diag.Set("Comments", string(scan.SpacedComments), "if they are comments"))
	})
	if err != nil && slices.ContainsFunc([]string{"#", "%"}, func(marker string) bool { _, found := g.Names().Lookup(marker); return found }) {
		return err
	}
	return nil
}

// checkFirstRow rejects an inferred header whose names are nodes, and a first edge
// whose names no other row uses.
func checkFirstRow(in *format.Input, g *graph.CSR, t *format.Table) error {
	findNodes := func(row *schema.Row) (nodes []graph.Node) {
		for _, role := range []schema.Role{schema.Source, schema.Target} {
			name := row.Field(t.Column[role])
			if in.Sink.Group != "" {
				name = strings.ToLower(name)
			}
			if v, found := g.Names().Lookup(name); found {
				nodes = append(nodes, v)
			}
		}
		return nodes
	}
	if row := t.PossibleData; row != nil && len(findNodes(row)) > 0 {
		return schema.NewAmbiguousHeaderError(t.Source.Name, *row)
	}
	if t.PossibleHeader == nil {
		return nil
	}
	pair := findNodes(t.PossibleHeader)
	if len(pair) < 2 {
		return nil
	}
	hasOtherEdges := false
	for v, row := range g.InRows() {
		inPair := v == pair[0] || v == pair[1]
		if slices.ContainsFunc(row.Nodes, func(u graph.Node) bool { return (u == pair[0] || u == pair[1]) != inPair }) {
			return nil
		}
		hasOtherEdges = hasOtherEdges || !inPair && len(row.Nodes) > 0
	}
	if !hasOtherEdges {
		return nil
	}
	if in.Options.Header == schema.HasHeader {
		return diag.Errorf(t.Source.Name, t.PossibleHeader.Line, "ambiguous header: the row differs from the header of the first part, and no other row uses its names")
	}
	return schema.NewAmbiguousHeaderError(t.Source.Name, *t.PossibleHeader)
}
