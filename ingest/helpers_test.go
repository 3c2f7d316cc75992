package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
)

// formatGraph writes a graph as sorted "a>b" or "a>b:w", and the bare name of
// each node that has no edge.
func formatGraph(g *graph.CSR) string {
	var parts []string
	linked := make([]bool, g.Nodes())
	for v, row := range g.InRows() {
		for i, u := range row.Nodes {
			edge := g.Names().Name(u) + ">" + g.Names().Name(v)
			if row.Weight(i) != 1 {
				edge += fmt.Sprint(":", row.Weight(i))
			}
			parts, linked[u], linked[v] = append(parts, edge), true, true
		}
	}
	for v, ok := range linked {
		if !ok {
			parts = append(parts, g.Names().Name(graph.Node(v)))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

func listNodes(g *graph.CSR) []string {
	names := make([]string, g.Nodes())
	for v := range names {
		names[v] = g.Names().Name(graph.Node(v))
	}
	return names
}

type files = map[string]string

// writeFiles moves the test to a new directory that holds the files.
func writeFiles(t *testing.T, contents files) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range contents {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// A loadCase reads text as the file "g", or else the path among the files. An
// expected value that starts with "!" is part of an error.
type loadCase struct {
	name, text, expected string
	options              Options
	files                files
	path, note           string
}

func runCases(t *testing.T, cases []loadCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			writeFiles(t, c.files)
			if c.path == "" {
				c.path = "g"
				if err := os.WriteFile("g", []byte(c.text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			paths := []string{c.path}
			if !filepath.IsAbs(c.path) {
				paths = strings.Fields(c.path)
			}
			g, summary, err := Load(t.Context(), paths, c.options)
			expected, expectsError := strings.CutPrefix(c.expected, "!")
			switch {
			case err != nil && (!expectsError || !strings.Contains(filepath.ToSlash(err.Error()), expected)):
				t.Errorf("actual error %v, expected %s", err, c.expected)
			case err == nil && formatGraph(g) != c.expected:
				t.Errorf("actual %q, expected %q", formatGraph(g), c.expected)
			case !strings.Contains(strings.Join(summary.Notes, "\n"), c.note):
				t.Errorf("notes %q lack %q", summary.Notes, c.note)
			}
		})
	}
}
