package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/testutil"
	output "github.com/surferrank/surfer/internal/text/table"
)

func buildNames(t *testing.T, list ...string) *graph.Names {
	t.Helper()
	b := graph.NewNamedBuilder(graph.BuildOptions{})
	for _, name := range list {
		b.AddNode(name)
	}
	g, err := b.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return g.Names()
}

func TestReadVector(t *testing.T) {
	names := buildNames(t, "a", "Apollo 11", "#tag", "7", `c:\new`)
	for text, expected := range map[string]string{
		"a 2\n7 0.5\n":                       "[2 0 0 0.5 0]",
		"Seeds\r\nNODE;Weight\r\na;0,5\r\n":  "[0.5 0 0 0 0]",
		"thing\tamount\nApollo 11\t1/4\n":    "[0 0.25 0 0 0]",
		"\"\",\"url\",\"pr\"\n\"1\",\"a\",3": "[3 0 0 0 0]",
		"weight,node\n2,a\n":                 "[2 0 0 0 0]",
		"a\n7\n":                             "[1 0 0 1 0]",
		"node\na\n":                          "[1 0 0 0 0]",
		"Apollo 11\n":                        "[0 1 0 0 0]",
		"#tag 1\n7 2\n":                      "[0 0 1 2 0]",
		"node\tscore\n# note\nc:\\new\t1\n":  "[0 0 0 0 1]",
		"node,score\n a , 2\n":               "[2 0 0 0 0]",
		"a 1\nb 1\n":                         `:2: node "b" is not in the graph`,
		"a 1\na 1\n":                         `:2: node "a" is listed twice`,
		"a 2\n7 -1\n":                        `:2: node "7": value "-1"`,
		"a NaN\n7 1\n":                       `:1: node "a": value "NaN"`,
		"a lots\n7 1\n":                      `:1: node "a": value "lots"`,
		"a\t1\n7\n":                          `:2: node "7": value "": the field is empty`,
		"seed,node,weight\nq,a,1\nr,7,1\n":   ":3: the file contains several vectors",
		"seed,node\nq,a\nr,7\n":              ":3: the file contains several vectors",
		"seed,node,weight\nq,a,1\nq,7,2\n":   "[1 0 0 2 0]",
		"a 1 2\n":                            "3 columns",
	} {
		vec, err := ReadVector(t.Context(), "-", names, ValueOptions{Stdin: strings.NewReader(text)})
		if actual := fmt.Sprint(vec.Values, err); !strings.Contains(actual, expected) {
			t.Errorf("%q: actual %s, expected %s", text, actual, expected)
		}
	}
	vec, err := ReadVector(t.Context(), "-", names, ValueOptions{Stdin: strings.NewReader("a -1\nb 1\n"), SkipUnknown: true, Signed: true})
	if err != nil || vec.Values[0] != -1 || vec.Matched != 1 || vec.Unknown != 1 {
		t.Errorf("actual %+v, %v", vec, err)
	}
}

func TestScoresRoundTrip(t *testing.T) {
	names := []string{"a\tb", "line\r\nbreak", `c:\new`, `\x41`, "=1+1", "'=1+1", " padded ", `"quoted"`, "# hash", "#", "node", "\xff\x01", "a,b", "-5", "007", stream.ByteOrderMark + "x"}
	for _, format := range []output.Format{output.TSV, output.CSV, output.JSONL, output.Parquet} {
		var file strings.Builder
		w := output.NewWriter(&file, output.Options{Format: format}, output.Text("node"), output.Float("score"))
		var expected, actual []string
		for i, name := range names {
			x := 1 / float64(3+i*1000)
			expected = append(expected, fmt.Sprintf("%q %v", name, x))
			if err := w.Row().Text(name).Float(x).End(); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		err := ScanValues(t.Context(), "-", ValueOptions{Stdin: strings.NewReader(file.String())}, func(name []byte, x float64) error {
			actual = append(actual, fmt.Sprintf("%q %v", name, x))
			return nil
		})
		if err != nil || fmt.Sprint(actual) != fmt.Sprint(expected) {
			t.Errorf("format %d: %v\n actual %s\nexpected %s", format, err, actual, expected)
		}
	}
}

func TestReadVectorMatchesCommonCrawlHosts(t *testing.T) {
	const ranks = "#harmonicc_pos\t#harmonicc_val\t#pr_pos\t#pr_val\t#host_rev\n1\t3.5E7\t2\t0.25\tcom.a\n2\t3.1E7\t1\t7.5E-1\torg.b\n"
	for _, names := range []*graph.Names{buildNames(t, "com.a", "org.b"), buildNames(t, "a.com", "b.org")} {
		vector := testutil.Must(ReadVector(t.Context(), "-", names, ValueOptions{Stdin: strings.NewReader(ranks)}))
		testutil.AssertClose(t, names.Name(0), vector.Values, []float64{0.25, 0.75}, 0)
	}
}

func TestScanQueries(t *testing.T) {
	for text, expected := range map[string]string{
		"a\nNew York\n":                  "a:a:1 New York:New York:1",
		"seed\na\nb\n":                   "a:a:1 b:b:1",
		"node\n1\n":                      "1:1:1",
		"q a\nq b\n":                     "q:a:1 q:b:1",
		"q,a,2\nr,b,0.5\n":               "q:a:2 r:b:0.5",
		"weight\tnode\tquery\n2\ta\tq\n": "q:a:2",
		"query,seed\nq,a\n":              "q:a:1",
		"seed,node,weight\nq,a,2\n":      "q:a:2",
		"q,a,2,3\n":                      "standard input:1: expected one column of nodes, or the columns query, node and optionally weight",
	} {
		var rows []string
		err := ScanQueries(t.Context(), "-", ValueOptions{Stdin: strings.NewReader(text)}, func(query, node []byte, weight float64) error {
			rows = append(rows, fmt.Sprintf("%s:%s:%v", query, node, weight))
			return nil
		})
		if err != nil {
			rows = append(rows, err.Error())
		}
		if actual := strings.Join(rows, " "); actual != expected {
			t.Errorf("%q: actual %q, expected %q", text, actual, expected)
		}
	}
}
