// Package graphalytics reads the data sets of LDBC Graphalytics.
package graphalytics

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is NAME.e, beside NAME.v or NAME.properties.
var Format = format.Format{Name: "graphalytics", Read: read, Weights: true, Detect: format.DetectBy(func(source *stream.Source) bool {
	return findSibling(source.Path, ".v") != nil || findSibling(source.Path, ".properties") != nil
})}

// findSibling returns the file with another extension beside NAME.e, if there is one.
func findSibling(path, extension string) []string {
	if stream.Extension(path) == ".e" {
		base, compression, _ := strings.CutLast(path, ".e")
		for _, sibling := range []string{base + extension + compression, base + extension} {
			if stream.IsFile(sibling) {
				return []string{sibling}
			}
		}
	}
	return nil
}

// getProperty looks up graph.NAME.key. The files may have been renamed, so a
// unique match under another name counts too.
func getProperty(properties map[string]string, name, key string) string {
	if value := properties["graph."+name+"."+key]; value != "" {
		return value
	}
	var matches []string
	for property, value := range properties {
		if strings.HasPrefix(property, "graph.") && strings.HasSuffix(property, "."+key) {
			matches = append(matches, value)
		}
	}
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}

func read(in *format.Input, source *stream.Source) (err error) {
	var properties map[string]string
	propertyFiles := findSibling(source.Path, ".properties")
	if propertyFiles != nil {
		if properties, err = in.ReadProperties(propertyFiles[0]); err != nil {
			return err
		}
	}
	name, _, _ := strings.CutLast(filepath.Base(source.Path), ".e")
	directed := strings.ToLower(getProperty(properties, name, "directed"))
	switch {
	case directed == "true", directed == "false", in.Sink.Undirected:
	case directed != "":
		return diag.Errorf(propertyFiles[0], 0, "directed is %s: expected true or false", diag.Quote(directed))
	default:
		in.Sink.Notef("no .properties file says whether the graph is directed, so it is read as directed")
	}
	if nodeCount, ok := scan.ParseID(getProperty(properties, name, "meta.vertices")); ok && len(in.NodeFiles) == 0 && !in.Sink.DenseIDs {
		in.Checks = append(in.Checks, func(g *graph.CSR) error {
			if uint64(g.Nodes()) != nodeCount {
				return fmt.Errorf("%s declares %d vertices, but the .v and .e files have %d", propertyFiles[0], nodeCount, g.Nodes())
			}
			return nil
		})
	}
	t, err := in.NewFixedTable(source, max(2, schema.GetModalWidth(format.PeekRows(source))), false)
	if err != nil {
		return err
	}
	t.Ragged = true
	if t.Width > 2 && in.Options.Weight == "" {
		in.Sink.Notef("edge properties are ignored, as Graphalytics specifies")
	}
	declaration := sink.Declaration{Integer: true, DirectLimit: in.GetDirectLimit(source), Undirected: directed == "false"}
	if err := in.Start(declaration, findSibling(source.Path, ".v")...); err != nil {
		return err
	}
	edgeCount, declared := scan.ParseID(getProperty(properties, name, "meta.edges"))
	if err := in.ReadEdges(t, nil); err != nil || !declared {
		return err
	}
	return in.CheckEdgeCount(edgeCount)
}
