package ingest

import (
	"compress/gzip"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/centrality"
)

func formatTable(name, columns, rows string) string {
	return fmt.Sprintf("-- Host: db    Database: xwiki\nCREATE TABLE `%[1]s` (\n  `%[2]s` int,\n  PRIMARY KEY (`x`)\n);\nINSERT INTO `%[1]s` VALUES %[3]s;\n-- Dump completed\n",
		name, strings.ReplaceAll(columns, " ", "` int,\n  `"), rows)
}

// In wikiFiles, R2 redirects through R to B, Cycle to itself, and Away to another wiki.
var wikiFiles = files{
	"page.sql": formatTable("page", "page_id page_namespace page_title page_random page_is_redirect",
		`(1,0,'A',0.5,0),(2,0,'B\'),(',1e-3,0),(3,0,'R',NULL,1),(4,0,'R2',0,1),(5,0,'Cycle',0,1),(6,0,'Away',0,1),(7,14,'A',0,0),(8,14,'K',0,0),(40000000,0,_binary '7',0,0)`),
	"redirect.sql":   formatTable("redirect", "rd_from rd_namespace rd_title rd_interwiki", `(3,0,'B''),(',''),(4,0,'R',NULL),(5,0,'Cycle',''),(6,0,'7','en')`),
	"linktarget.sql": formatTable("linktarget", "lt_id lt_namespace lt_title", `(1,0,'A'),(2,0,'B\'),('),(3,0,'R'),(4,0,'R2'),(5,0,'Cycle'),(6,0,'Away'),(7,14,'A'),(8,-1,'7'),(9,0,'Missing')`),
	"pagelinks.sql":  formatTable("pagelinks", "pl_from pl_from_namespace pl_target_id", "\n(1,0,3),\n(1,0,4),(1,0,5),(1,0,6),(1,0,7),(1,0,8),(1,0,9),(2,0,1),(2,0,3),(3,0,2),(8,14,7),(8,14,1)"),
}

func TestMediaWiki(t *testing.T) {
	// replace returns wikiFiles with pairs of a name and its text. An empty text removes the file.
	replace := func(pairs ...string) files {
		contents := maps.Clone(wikiFiles)
		for i := 0; i < len(pairs); i += 2 {
			contents[pairs[i]] = pairs[i+1]
		}
		maps.DeleteFunc(contents, func(_, text string) bool { return text == "" })
		return contents
	}
	const expected = "7 A>B'),( B'),(>A"
	links := wikiFiles["pagelinks.sql"]
	cases := []loadCase{
		{name: "current", files: wikiFiles, expected: expected, note: "followed 2 redirects"},
		{name: "old", files: replace("linktarget.sql", "", "pagelinks.sql", formatTable("pagelinks", "pl_from pl_namespace pl_title", "(1,0,'R2'),(2,0,'A'),(2,14,'7'),(8,0,'7')")), expected: expected},
		{name: "transitional", files: replace("pagelinks.sql", formatTable("pagelinks", "pl_from pl_namespace pl_title pl_target_id", "(1,0,'R2',NULL),(2,0,'',1)")), expected: expected},
		{name: "other files", files: replace("a-md5sums.txt", "0 a\n", "category.sql", formatTable("category", "id", "(1)"), "pagelinks.sql", "", "pagelinks.sql.gz", encodeText(gzip.NewWriter, links)), expected: expected},
		{name: "largest id", files: replace("page.sql", strings.Replace(wikiFiles["page.sql"], "40000000", "4294967295", 1)), expected: expected},
		{name: "upper-case extension", files: replace("redirect.sql", "", "redirect.SQL", wikiFiles["redirect.sql"]), expected: expected},
		{name: "CRLF", files: replace("pagelinks.sql", strings.ReplaceAll(links, "\n", " \r\n")), expected: expected},
		{name: "namespace", files: wikiFiles, options: Options{Namespace: 14}, expected: "K>A"},
		{name: "empty namespace", files: wikiFiles, options: Options{Namespace: 3}, expected: "!the namespace has no articles"},
		{name: "ignored redirects", files: replace("redirect.sql", ""), options: ignoreAliases, expected: "7 A>Away A>Cycle A>R A>R2 B'),(>A B'),(>R R>B'),("},
		{name: "missing table", files: replace("linktarget.sql", "", "page.sql", "", "xwiki-20240501-page.sql", wikiFiles["page.sql"]), expected: "!download xwiki-20240501-linktarget.sql.gz"},
		{name: "another wiki", files: replace("pagelinks.sql", strings.Replace(links, "xwiki", "ywiki", 1)), expected: "!another wiki or date"},
		{name: "truncated row", files: replace("pagelinks.sql", strings.Split(links, "0,5)")[0]), expected: `!pagelinks.sql:10: byte 9: the row "(1," is truncated`},
		{name: "truncated file", files: replace("pagelinks.sql", strings.TrimSuffix(links, "-- Dump completed\n")), expected: "!pagelinks.sql: truncated"},
		{name: "invalid id", files: replace("pagelinks.sql", strings.Replace(links, "(2,0,1)", "(2,0,'x')", 1)), expected: "!invalid id"},
	}
	for i := range cases {
		cases[i].path = "."
	}
	runCases(t, cases)
}

func TestChamorroWikipedia(t *testing.T) {
	g := loadData(t, "mediawiki", Options{})
	if g.Nodes() != 582 || g.Edges() != 1120 {
		t.Fatalf("%d nodes and %d edges, expected 582 and 1120", g.Nodes(), g.Edges())
	}
	check := func(scores []float64, tolerance float64, expectedScores map[string]float64) {
		for title, expected := range expectedScores {
			if actual := scores[testutil.Must(g.Names().Resolve(title))]; math.Abs(actual-expected) > tolerance {
				t.Errorf("%s: actual %v, expected %v", title, actual, expected)
			}
		}
	}
	check(testutil.Must(rank.PageRank(t.Context(), g, rank.DefaultOptions())).Scores, 1e-9,
		map[string]float64{"Estados_Unidus": 0.10792101121429712, "España": 0.05022475567673159, "Madrid": 0.043451129784388615})
	check(testutil.Must(centrality.Harmonic(t.Context(), g, centrality.Options{})).Scores, 5e-5,
		map[string]float64{"Estados_Unidus": 251.6667, "España": 46.5833, "Guåhan": 32.8333})
}
