package ingest

import (
	"fmt"
	"strings"
	"testing"
)

func TestMatrixMarket(t *testing.T) {
	const banner = "%%MatrixMarket matrix "
	runCases(t, []loadCase{
		{name: "general", text: banner + "coordinate real general\n%c\n3 3 2\n1 2 .5\n2 2 1e1\n", expected: "1>2:0.5 2>2:10 3"},
		{name: "symmetric", text: banner + "COORDINATE Pattern symmetric\r\n2 2 2\r\n 2  1\r\n2 2\r\n", expected: "1>2 2>1 2>2"},
		{name: "array", text: banner + "array real general\n2 2\n0\n2\n3\n0\n", expected: "1>2:3 2>1:2"},
		{name: "symmetric array", text: banner + "array integer symmetric\n2 2\n4\n2\n0\n", expected: "1>1:4 1>2:2 2>1:2"},
		{name: "short array", text: banner + "array real general\n4000000000 4000000000\n1\n", expected: "!truncated"},
		{name: "a count wraps", text: banner + "coordinate pattern general\n3 3 4294967299\n1 2\n2 3\n3 1\n", expected: "!truncated"},
		{name: "too many", text: banner + "coordinate pattern general\n3 3 1\n1 2\n2 3\n", expected: "!declares 1 entries, found 2"},
		{name: "excessive size", text: banner + "coordinate pattern general\n4000000000 4000000000 1\n1 2\n", expected: "!declares 4000000000 nodes"},
		{name: "past 32 bits", text: banner + "coordinate pattern general\n5000000000 5000000000 0\n", expected: "!the limit is 4294967294"},
		{name: "index 0", text: banner + "coordinate pattern general\n2 2 1\n0 1\n", expected: "!g:3: source \"0\": the header allows integers from 1 to 2"},
		{name: "non-square", text: banner + "coordinate pattern general\n2 3 0\n", expected: "!g:2: the matrix is 2 by 3"},
		{name: "complex", text: banner + "coordinate complex general\n", expected: "!complex"},
		{name: "negative, ignored", text: banner + "coordinate real general\n2 2 1\n1 2 -1\n", options: Options{Weight: NoWeight}, expected: "1>2"},
	})
}

func TestSNAPAndKONECT(t *testing.T) {
	runCases(t, []loadCase{
		{name: "undirected", text: "# Undirected graph: x\n# Nodes: 3 Edges: 1\n1\t2\n", expected: "1>2 2>1", note: "declares 3 nodes, but 2 have"},
		{name: "directed", text: "# Directed graph (each unordered pair of nodes is saved once)\n# Nodes: 2 Edges: 1\n1\t2\n", expected: "1>2"},
		{name: "listed both ways", text: "# Undirected\n# Nodes: 2 Edges: 2\n1 1\n1 2\n2 1\n", expected: "1>1 1>2 2>1", note: "already lists both"},
		{name: "that with weights", text: "# Undirected\n# Nodes: 2 Edges: 2\n1 2 3\n2 1 3\n", expected: "1>2:3 2>1:3"},
		{name: "one repeat", text: "# Undirected\n# Nodes: 3 Edges: 3\n1 2\n2 1\n2 3\n", expected: "1>2 1>2 2>1 2>1 2>3 3>2"},
		{name: "undirected parts", path: "a b c", expected: "1>2 2>1 2>3 3>2 3>4 4>3", files: files{
			"a": "# Undirected\n# Nodes: 2 Edges: 1\n1 2\n", "b": "# Undirected\n# Nodes: 2 Edges: 1\n2 3\n", "c": "3 4\n",
		}},
		{name: "parts that disagree", path: "a b", expected: "!b:3: only one of this file and a", files: files{
			"a": "# Undirected\n# Nodes: 2 Edges: 1\n1 2\n", "b": "# Directed\n# Nodes: 2 Edges: 1\n2 3\n",
		}},
		{name: "truncated", text: "# Nodes: 2 Edges: 2\n1\t2\n", expected: "!truncated"},
		{name: "header ignored", text: "# Nodes: 2 Edges: 2\n1\t2\n", options: Options{Format: EdgeList}, expected: "1>2"},
		{name: "sym", text: "% sym unweighted\n% 1 3 3\n1 2 1 1217567877\n", expected: "1>2 2>1 3"},
		{name: "multiplicity", text: "% asym positive\n1 2\t3\n", expected: "1>2:3"},
		{name: "repeats", text: "% asym positive\n1 2 \n1 2 \n", expected: "1>2 1>2"},
		{name: "bipartite", text: "% bip unweighted\n% 1 1 1\n1 1\n", expected: "L1>R1 R1>L1"},
		{name: "signed", text: "% asym signed\n1 2 -1\n", expected: `!Weight="none"`},
		{name: "dynamic", text: "% asym dynamic\n", expected: "!dynamic"},
		{name: "lines missing", text: "% asym unweighted\n% 2 2 2\n1 2\n", expected: "!truncated"},
		{name: "directory", path: "d", expected: "1>2", files: files{"d/out.x": "% asym unweighted\n1 2\n", "d/meta.x": "name: x\n", "d/README.x": "x"}},
	})
}

func TestGraphalytics(t *testing.T) {
	set := func(properties string) files {
		return files{"d/x.e": "1 2 0.5\n", "d/x.v": "1\n2\n7\n", "d/x.properties": properties, "d/x-PR": "1 0.3\n"}
	}
	runCases(t, []loadCase{
		{name: "undirected", path: "d/x.e", files: set("graph.x.directed = false\n"), expected: "1>2 2>1 7"},
		{name: "a space for the sign", path: "d/x.e", files: set("graph.x.directed false\n"), expected: "1>2 2>1 7"},
		{name: "no truth value", path: "d/x.e", files: set("graph.x.directed = no\n"), expected: `!x.properties: directed is "no"`},
		{name: "all compressed", path: "d", expected: "1>2 2>1", files: files{
			"d/x.e.gz": compressText(t, "1 2\n", gzipWriter), "d/x.properties.gz": compressText(t, "graph.x.directed=false\n", gzipWriter),
		}},
		{name: "directory", path: "d", files: set("graph.old.directed: true\n"), expected: "1>2 7", note: "properties are ignored"},
		{name: "weighted", path: "d/x.properties", files: set(""), options: Options{Weight: "3"}, expected: "1>2:0.5 7"},
		{name: "edges missing", path: "d/x", files: set("graph.x.meta.edges = 2\n"), expected: "!truncated"},
		{name: "vertices missing", path: "d/x.v d/x.e", files: set("graph.x.meta.vertices = 4\n"), expected: "!declares 4 vertices"},
	})
}

func TestPRISM(t *testing.T) {
	tra := func(name, text, expected string) loadCase {
		return loadCase{name: name, path: "m.tra", files: files{"m.tra": text}, expected: expected}
	}
	runCases(t, []loadCase{
		tra("actions", "3 2\n0 0 1/4 go\n0 1 0.75\n", "0>0:0.25 0>1:0.75 2"),
		{name: "by its comment", text: "# Transitions (DTMC)\n2 1\n0 1 1\n", expected: "0>1"},
		tra("MDP", "2 1 1\n0 0 1 1\n", "!MDP"),
		tra("row form", "2 1\n0 1:1\n", "!row form"),
	})
}

func TestMatrix(t *testing.T) {
	const numbered, named = "0>0:0.75 0>1:0.25 1>0", "rain>sun sun>rain:0.25 sun>sun:0.75"
	runCases(t, []loadCase{
		{name: "bare", text: "0.75,0.25\n1,0\n", expected: numbered},
		{name: "fractions", text: "3/4 1/4\n1 0\n", expected: numbered},
		{name: "decimal commas", text: "Weather\n0,75;0,25\n1;0\n", expected: numbered},
		{name: "pandas", text: ",0,1\n0,0.75,0.25\n1,1,0\n", expected: numbered},
		{name: "pandas, no index", text: "0,1\n0.75,0.25\n1,0\n", expected: numbered},
		{name: "header", text: "sun,rain\n0.75,0.25\n1,0\n", expected: named},
		{name: "row names", text: "sun,0.75,0.25\nrain,1,0\n", expected: named},
		{name: "both", text: "from/to,sun,rain\nrain,1,0\nsun,0.75,0.25\n", expected: named},
		{name: "header case", text: "STATE,SUN,RAIN\nsun,0.75,0.25\nrain,1,0\n", expected: named},
		{name: "a word", text: ",a,b\na,0.5,half\nb,1,0\n", expected: "!g:2: entry 2"},
		{name: "no corner", text: "sun rain\nsun 0.75 0.25\nrain 1 0\n", expected: named},
		{name: "named counts", text: ",a,b\na,0,3\nb,0,0\n", expected: "a>b:3"},
		{name: "counts", text: "0,2,0,0\n0,0,1,0\n1,0,0,0\n0,0,0,0\n", expected: "0>1:2 1>2 2>0 3"},
		{name: "three edges", text: "0 1 0.5\n1 2 1\n2 1 1\n", expected: "0>1:0.5 1>2 2>1"},
		{name: "two edges", text: "a 1 2\nb 2 1\n", expected: "a>1:2 b>2"},
		{name: "either", text: "0,1,0\n0,0,1\n1,0,0\n", expected: "!ambiguous format"},
		{name: "either, with names", text: "sun,rain,fog\n8,1,1\n2,6,2\n3,3,4\n", expected: "!ambiguous format"},
		{name: "three edges, with names", text: "u,v,count\n8,1,1\n2,6,2\n3,3,4\n", expected: "2>6:2 3>3:4 8>1"},
		{name: "empty cells", text: ",a,b,c\na,,0.5,0.5\nb,1,,\nc,,1,\n", expected: `!g:2: entry 1 of the row, "": the field is empty`},
		{name: "resolved by option", text: "0,1,0\n0,0,1\n1,0,0\n", options: Options{Format: Matrix}, expected: "0>1 1>2 2>0"},
		{name: "a row short", text: "0.5,0.5,0\n0,0.5,0.5\n", expected: "!2 rows and 3 columns"},
		{name: "ragged", text: "0.5,0.5,0\n0.5,0.5\n0,0,1\n", expected: "!g:2: 2 numbers"},
		{name: "negative", text: "0.5,0.5\n-1,2\n", expected: "!g:2: entry 1"},
		{name: "unexpected row", text: ",a,b\na,0.5,0.5\nc,0.5,0.5\n", expected: "!g:3: the matrix has no column named like row \"c\""},
	})
}

func TestGraphFormats(t *testing.T) {
	named := func(name, text, expected string) loadCase {
		return loadCase{name: name, path: name, files: files{name: text}, expected: expected}
	}
	const graphML = `<?xml version="1.0" encoding="ISO-8859-1"?><graphml><key id="w" for="edge" attr.name="weight"><default>2</default></key>` +
		`<key id="l" for="node" attr.name="label"/><graph edgedefault="undirected"><edge source="1" target="2"/>` +
		`<edge source="2" target="3" directed="true"><data key="w">5</data></edge><node id="1"><data key="l">` + "\xe9" + `</data></node><node id="4"/></graph></graphml>`
	runCases(t, []loadCase{
		named("colons.adjlist", "1: 2 3\n2:\n4\n", "1>2 1>3 4"),
		named("commas.adjlist", "New York,a,b\na\n", "New York>a New York>b"),
		named("mixed.adjlist", "1\t2,3\n", "!mixes separators"),
		named("weighted.graph", "% c\n3 1 11 2\n7 7 3 5\n7 7\n7 7 1 5\n", "1>3:5 2 3>1:5"),
		named("isolated.metis", "3 1\n3\n\n1\n", "1>3 2 3>1"),
		named("truncated.metis", "3 2\n2\n1 3\n", "!truncated"),
		named("edges.graph", "1 2\n2 3\n3 1\n", "1>2 2>3 3>1"),
		named("undirected.col", "c x\np edge 3 1\ne 1 2\n", "1>2 2>1 3"),
		named("both.col", "p edge 2 2\ne 1 2\ne 2 1\n", "1>2 2>1"),
		named("truncated.gr", "p sp 2 2\na 1 2 1\n", "!truncated"),
		named("range.gr", "p sp 2 1\na 1 3 1\n", `!range.gr:2: target "3"`),
		named("sections.net", "*Vertices 4\n1 \"a b\"\n*Edges\n1 2 2 c Blue\n*Arcslist\n3 1 2\n", "2>a b:2 3>2 3>a b 4 a b>2:2"),
		named("matrix.net", "*vertices 2\n*matrix\n0 3\n0 0\n", "1>2:3"),
		named("labels.net", "*Vertices 2\n1 a\n2 a\n*Arcs\n1 2\n", "1>2"),
		named("range.net", "*Vertices 1\n*Arcs\n1 2\n", "!range.net:3: vertex"),
		named("mixed.graphml", graphML, "2>3:5 2>é:2 4 é>2:2"),
		named("truncated.graphml", graphML[:len(graphML)-10], "!unexpected EOF"),
		named("nested.graphml", `<graphml><graph><node id="a"><graph/></node></graph></graphml>`, "!nested graphs"),
		named("default.gexf", `<gexf><graph><node id="0" label="a"/><edge source="0" target="1"/><edge source="1" target="2" type="directed" weight="2"/></graph></gexf>`, "1>2:2 1>a a>1"),
		named("page.html", "<!DOCTYPE html>\n<p>Not found</p>\n", "!XML or HTML"),
		named("book.xlsx", "PK\x03\x04\x00", "!Excel workbook"),
		named("hive", "a\x01b,c\nb,c\x01a\n", "a>b,c b,c>a"),
		named("empty-dictionaries", "a b {}\nb c {'color': 'red', 'weight': np.float64(2.5)}\n", "a>b b>c:2.5"),
		named("multiplicity", "% asym positive\n1 2\n2 3 5\n", "1>2 2>3:5"),
		named("extra-column", ",a,b,total\na,1,2,3\nb,2,2,4\n", `!no row is named like column "total"`),
		named("text-column", ",a,b,note\na,1,2,x\nb,2,2,y\n", `!entry 3 of the row, "x"`),
		named("two-headers", ",To,To\n,a,b\na,0,2\nb,1,0\n", "a>b:2 b>a"),
		named("index-name", "to,a,b\nfrom,,\na,0,2\nb,1,0\n", "a>b:2 b>a"),
		named("gephi", "Source,Target,Type,Weight\na,b,Undirected,1\nb,c\n", "!gephi:3: the weight is missing"),
		named("gephi-type", "Source,Target,Type\na,b,Undirected\nb,c\n", `!gephi-type:3: column Type is ""`),
		named("wide", strings.Repeat("1,", 200_000), "!wide:1: the line exceeds the limit of 65536 columns"),
		named("invalid.jsonl", "{\"src\":\"a\",\"dst\":\"b\"}\n{\"src\":\"c\xff\",\"dst\":\"c\xfe\"}\n", "!invalid.jsonl:2: expected a JSON object"),
		named("escapes.jsonl", `{"src":"a\/b","dst":"\u00e9"}`+"\n"+`{"src":"x","dst":[]}`, "a/b>é x"),
		named("nan.jsonl", `{"src":1,"dst":2,"weight":NaN}`, "!nan.jsonl:1: expected a JSON object"),
		named("lower-case", ",v1,v2\n1,0.5,0.5\n2,1,0\n", "1>1:0.5 1>2:0.5 2>1"),
		named("order.jsonl", `{"a":1,"b":2}`+"\n"+`{"b":1,"a":2}`, "!the order of the members varies"),
	})
}

func TestRates(t *testing.T) {
	for text, expected := range map[string]bool{
		"from,to,rate\n0,1,4\n": true, "from,to,count\n0,1,4\n": false, "ctmc\n0 1 1\n": true, "dtmc\n0 1 1\n": false,
		"# Transitions (CTMC)\n2 1\n0 1 1\n": true, "2 1\n0 1 200\n": true, "2 1\n0 1 1\n": false,
	} {
		var options Options
		if text[0] == '2' {
			options.Format = PRISM
		}
		if _, summary, err := Read(t.Context(), strings.NewReader(text), options); err != nil || summary.Rates != expected {
			t.Errorf("%q: actual %v, %v", text, summary.Rates, err)
		}
	}
}

func TestAliases(t *testing.T) {
	const export = "Type,Source,Destination,Status Code,Follow\n" +
		"Hyperlink,a.org/,a.org/1,301,true\nHyperlink,a.org/,a.org/x,301,true\nHyperlink,a.org/1,a.org/,200,true\nHyperlink,a.org/,a.org/ad,404.0,false\n" +
		"HTTP Redirect,a.org/1,a.org/2,,true\nHTML Canonical,a.org/2,b.org/,,true\nHTML Canonical,a.org/,a.org/,,true\n" +
		"HTTP Redirect,a.org/x,a.org/w,,true\nHTTP Redirect,a.org/w,a.org/x,,true\n"
	runCases(t, []loadCase{
		{name: "chain and cycle", text: export, expected: "a.org/>a.org/w a.org/>b.org/", note: "followed 3 redirects and 1 canonical URL"},
		{name: "canonical URL that redirects back", expected: "a.org/>a.org/p/ a.org/p/>a.org/", text: "Type,Source,Destination,Follow\n" +
			"Hyperlink,a.org/,a.org/p,true\nHyperlink,a.org/p/,a.org/,true\nHTTP Redirect,a.org/p,a.org/p/,true\nHTML Canonical,a.org/p/,a.org/p,true\n"},
		{name: "redirects only", text: export, options: Options{IgnoreCanonicals: true}, expected: "a.org/>a.org/2 a.org/>a.org/w"},
		{name: "ignored", text: export, options: ignoreAliases, expected: "a.org/1>a.org/ a.org/>a.org/1 a.org/>a.org/x"},
		{name: "then grouped", text: export, options: Options{Group: ByHost, DropLoops: true, Transpose: true}, expected: "b.org>a.org"},
	})
	var events []string
	_, _, err := Read(t.Context(), strings.NewReader(export), Options{
		Threads: 1,
		OnLink: func(link Link) {
			events = append(events, fmt.Sprintf("%s %d %v", link.Target, link.Status, link.Nofollow))
		},
		OnAlias: func(alias Alias) { events = append(events, fmt.Sprintf("%s %v", alias.Name, alias.Kind == Canonical)) },
	})
	const expected = "a.org/1 301 false, a.org/x 301 false, a.org/ 200 false, a.org/ad 404 true, a.org/1 false, a.org/2 true, a.org/w false, a.org/x false"
	if actual := strings.Join(events, ", "); err != nil || actual != expected {
		t.Errorf("actual %s, %v", actual, err)
	}
}
