package ingest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
)

func reportEdges(b *testing.B, edges int64) {
	b.ReportMetric(float64(edges)*float64(b.N)/b.Elapsed().Seconds()/1e6, "Medges/s")
}

func BenchmarkLoad(b *testing.B) {
	web, err := gen.Web(gen.Options{Nodes: 1 << 18, Seed: 1})
	if err != nil {
		b.Fatal(err)
	}
	hash := func(v graph.Node) uint64 { return uint64(v+1) * 0x9e3779b97f4a7c15 }
	for _, c := range []struct {
		name string
		line func(text []byte, u, v graph.Node) []byte
	}{
		{"ids", func(text []byte, u, v graph.Node) []byte { return fmt.Appendf(text, "%d\t%d\n", u, v) }},
		{"weights", func(text []byte, u, v graph.Node) []byte { return fmt.Appendf(text, "%d,%d,1.%d\n", u, v, v%1000) }},
		{"json", func(text []byte, u, v graph.Node) []byte {
			return fmt.Appendf(text, `{"source":%d,"target":%d}`+"\n", u, v)
		}},
		{"json-urls", func(text []byte, u, v graph.Node) []byte {
			return fmt.Appendf(text, `{"source":"https://www.site%d.com/articles/%d.html","target":"https://www.site%d.com/articles/%d.html"}`+"\n", u>>7, u, v>>7, v)
		}},
		{"hashes", func(text []byte, u, v graph.Node) []byte { return fmt.Appendf(text, "%d\t%d\n", hash(u), hash(v)) }},
		{"urls", func(text []byte, u, v graph.Node) []byte {
			return fmt.Appendf(text, "https://www.site%d.com/articles/%d.html\thttps://www.site%d.com/articles/%d.html\n", u>>7, u, v>>7, v)
		}},
	} {
		b.Run("rows="+c.name, func(b *testing.B) {
			var text []byte
			for u, v := range web.Edges() {
				text = c.line(text, u, v)
			}
			path := filepath.Join(b.TempDir(), "edges")
			if err := os.WriteFile(path, text, 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if _, _, err := Load(b.Context(), []string{path}, Options{}); err != nil {
					b.Fatal(err)
				}
			}
			reportEdges(b, int64(bytes.Count(text, []byte("\n"))))
		})
	}
}

func BenchmarkWebGraph(b *testing.B) {
	path := testutil.DataPath(b, "bv/cnr-2000/cnr-2000.graph")
	for b.Loop() {
		_, _, err := Load(b.Context(), []string{path}, Options{})
		testutil.AssertNoError(b, err)
	}
	reportEdges(b, 3216152)
}
