package ingest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

// loadOutcome returns the graph, or the remedies of the error.
func loadOutcome(t *testing.T, contents files) string {
	t.Helper()
	writeFiles(t, contents)
	g, _, err := Load(t.Context(), []string{"d"}, Options{})
	if optionErr, ok := errors.AsType[*OptionError](err); ok {
		return fmt.Sprint("error ", optionErr.Remedies)
	} else if err != nil {
		return "error"
	}
	return formatGraph(g)
}

// Each file has a few unusual rows, which a shuffle moves into or out of the
// sample that detection sees.
func TestRowOrderAndPartsDoNotChangeTheGraph(t *testing.T) {
	padding := strings.Repeat("x", 250) // so that the rows exceed the head
	for _, c := range []struct {
		header, row string
		unusual     []string
		fails       bool
	}{
		{"", "%d\t%d", []string{"#tag\t1", "2\tname"}, false},
		{"", "%d %d", []string{"#tag 1"}, false},
		{"", "%d %d", []string{"#tag 1", "1 #tag"}, false},
		{"", "n%d\tn%d" + padding, []string{"\"Heroes\"\tHeroes", "\"Weird_Al\"_Y\tn1"}, false},
		{"", "n%d\tn%d" + padding, []string{"\"a\tb\"\tn1", "%\tn1", "#\tn2"}, false},
		{"", "%d;%d;2", []string{"1;2;1.125"}, true},
		{"", "%d;%d;2", []string{"1;2;1.125", "1;3;0.5"}, false},
		{"", "%d;%d;2", []string{"1;2;1,125", "1;3;0,5"}, false},
		{"", "%d\t%d\t2", []string{"1\t2\t1,125", "1\t3\t0,5"}, false},
		{"", "%d,%d.0", []string{"1,2.5"}, false},
		{"", "%d,%d.0", []string{"1,7.0"}, false},
		{"", "%d,%d", []string{"1,2,3"}, true},
		{"to,from,count", "p%d,p%d,3", []string{"\"a,\nb\",p1,0.5"}, false},
		{"Type,Source,Destination,Follow", "Hyperlink,u%d,u%d,true", []string{
			"HTTP Redirect,u1,u2,true", "HTTP Redirect,u2,u3,true", "HTTP Redirect,u3,u2,true", "HTML Canonical,u1,u5,true", "HTML Canonical,u6,u7,true", "HTML Canonical,u6,u8,true",
		}, false},
		{"", `{"src":%d,"dst":%d}`, []string{`{"dst":[1,2],"src":"a","note":1}`}, false},
		{"", `{"src":%d,"dst":%d}`, []string{`{"src":1,"dst":2,"weight":2}`}, true},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		rows := slices.Clone(c.unusual)
		for range 400 {
			rows = append(rows, fmt.Sprintf(c.row, random.IntN(20), random.IntN(20)))
		}
		join := func(rows []string) string {
			return strings.TrimPrefix(c.header+"\n", "\n") + strings.Join(rows, "\n") + "\n"
		}
		expected := loadOutcome(t, files{"d/0": join(rows)})
		if strings.HasPrefix(expected, "error") != c.fails {
			t.Errorf("%q: actual %.80s", c.unusual, expected)
		}
		slices.Reverse(rows)
		for trial := range testutil.SelectSize(12, 3) {
			parts, partCount := files{}, 1+trial%4
			for i := range partCount {
				parts[fmt.Sprint("d/", i)] = join(rows[i*len(rows)/partCount : (i+1)*len(rows)/partCount])
			}
			if actual := loadOutcome(t, parts); actual != expected {
				t.Errorf("%q in %d parts: actual %.80s, expected %.80s", c.unusual, partCount, actual, expected)
			}
			random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		}
	}
}

func TestReportedSchemaReproducesTheGraph(t *testing.T) {
	for _, text := range []string{"Title\nTo;x;from;Count\nb;;a;0,5\n", "#c\n1\t2\t3\n", "\"a\"b c\nc \"d\"\n", "left,right\n1,2\n", `{"to":1,"from":2,"w":3}`} {
		expected, summary, err := Read(t.Context(), strings.NewReader(text), Options{})
		if err != nil {
			t.Fatal(err)
		}
		s := summary.Schema
		options := Options{Format: summary.Format, Separator: s.Separator, Header: s.Header, Quotes: s.Quotes, Comments: s.Comments, Source: s.Source, Target: s.Target, Weight: s.Weight}
		if actual, _, err := Read(t.Context(), strings.NewReader(text), options); err != nil || formatGraph(actual) != formatGraph(expected) {
			t.Errorf("%q with %+v: a different graph, or %v", text, s, err)
		}
	}
}
