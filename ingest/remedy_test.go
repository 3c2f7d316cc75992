package ingest

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// applyRemedy sets the fields of the struct that options points to.
func applyRemedy(options any, remedy Remedy) {
	for _, setting := range remedy.Settings {
		if field := reflect.ValueOf(options).Elem().FieldByName(setting.Option); field.Kind() == reflect.Bool {
			field.SetBool(true)
		} else {
			field.SetString(setting.Value)
		}
	}
}

// checkRemedies requires that load fails, and compares the result of each suggested remedy.
func checkRemedies[O any](t *testing.T, options O, expected []string, load func(O) (string, error)) {
	t.Helper()
	result, err := load(options)
	optionErr, ok := errors.AsType[*OptionError](err)
	if !ok {
		t.Fatalf("actual %q, %v; expected an OptionError", result, err)
	}
	var actual []string
	for _, remedy := range optionErr.Remedies {
		corrected := options
		applyRemedy(&corrected, remedy)
		if result, err = load(corrected); err != nil {
			result = "error"
			t.Log(err)
		}
		actual = append(actual, result)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("%v:\n  actual %q\nexpected %q", optionErr, actual, expected)
	}
}

// The expected results are in the order of the remedies. "error" marks the
// alternative whose condition does not hold for that input.
func TestRemediesGiveTheDescribedGraph(t *testing.T) {
	late := func(row string) string { return strings.Repeat(row, 20_000) }
	for name, c := range map[string]struct {
		text     string
		options  Options
		expected []string
	}{
		"unknown header":      {"caller,callee\nmain,run\nrun,main\n", Options{}, []string{"main>run run>main", "caller>callee main>run run>main"}},
		"reused header":       {"from to\nto be\n", Options{}, []string{"to>be", "from>to to>be"}},
		"header reused late":  {"a b\n" + late("1 2\n") + "b 1\n", Options{}, []string{"1>2 b>1", "1>2 a>b b>1"}},
		"header below data":   {"a,b\nsource,target\n", Options{}, []string{"a>b source>target"}},
		"second header":       {"source,target\n" + late("a,b\n") + "from,to\n", Options{}, []string{"a>b from>to"}},
		"numeric column":      {"source,target,depth\na,b,7\n", Options{}, []string{"a>b:7", "a>b"}},
		"Unix times":          {"1 2 1200000000\n", Options{}, []string{"1>2:1.2e+09", "1>2"}},
		"four columns":        {"a\tb\tlink\t7\n", Options{}, []string{"a>b:7", "a>b"}},
		"invalid weight":      {"a b knows\n", Options{}, []string{"a>b"}},
		"missing weight":      {"a b 2\nb c\n", Options{}, []string{"a>b b>c"}},
		"late JSON weight":    {late(`{"src":1,"dst":2}`+"\n") + `{"src":2,"dst":1,"weight":3}`, Options{}, []string{"1>2 2>1"}},
		"later endpoints":     {"tx,from_account,to_account\nt,1,2\n", Options{}, []string{"1>2"}},
		"adjacency list":      {"1 2 3\n2 3\n3 1\n", Options{Weight: NoWeight}, []string{"1>2 1>3 2>3 3>1", "1>2 2>3 3>1"}},
		"fractions as nodes":  {"a,0.5\nb,0.5\n", Options{}, []string{"error", "a>0.5 b>0.5"}},
		"3 by 3":              {"0,1,0\n0,0,1\n1,0,0\n", Options{}, []string{"0>1 1>2 2>0", "0>0 1"}},
		"counts of a chain":   {"5 2\n1 7\n", Options{Chain: true}, []string{"0>0:5 0>1:2 1>0 1>1:7", "1>7 5>2"}},
		"ambiguous comma":     {"a\tb\t1,250\n", Options{}, []string{"a>b:1250", "a>b:1.25"}},
		"ambiguous point":     {"a;b;1.125\nb;a;2\n", Options{}, []string{"a>b:1.125 b>a:2", "a>b:1125 b>a:2"}},
		"thousands":           {"a\tb\t1,250.25\n", Options{}, []string{"a>b:1250.25"}},
		"thousands by points": {"a;b;1.250,25\n", Options{}, []string{"a>b:1250.25"}},
		"Spark quotes":        {"src,dst\n" + `"say \"hi\", b\\",c` + "\n", Options{}, []string{`say "hi", b\>c`}},
		"late bare quote":     {late("\"a\"\ta\n") + "\"b\ta\n", Options{}, []string{`"a">a "b>a`}},
		"late name":           {late("1 2\n") + "#tag 1\n2 x\n", Options{}, []string{"#tag>1 1>2 2>x"}},
		"late non-integer":    {late("1,2.0\n") + "1,2.5\n", Options{}, []string{"1>2.0 1>2.5"}},
		"marker is a node":    {"a %\n% a\n", Options{}, []string{"%>a a>%", "a>%"}},
		"mixed directions":    {"Source,Target,Type\na,b,Directed\nb,c,Undirected\n", Options{}, []string{"a>b b>a b>c c>b"}},
		"SNAP count":          {"# Nodes: 2 Edges: 2\n1 2\n", Options{}, []string{"1>2"}},
		"signed KONECT":       {"% asym signed\n1 2 -1\n", Options{}, []string{"1>2"}},
		"zero rating":         {"% asym weighted\n1 2 0\n", Options{}, []string{"1>2"}},
		"negative GEXF":       {`<gexf><graph><edge source="a" target="b" weight="-1"/></graph></gexf>`, Options{}, []string{"a>b b>a"}},
		"not METIS":           {"1 1\n1 1\n2 1\n", Options{Format: METIS}, []string{"1>1 2>1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.DropRepeats = true
			checkRemedies(t, c.options, c.expected, func(options Options) (string, error) {
				g, _, err := Read(t.Context(), strings.NewReader(c.text), options)
				if err != nil {
					return "", err
				}
				return formatGraph(g), nil
			})
		})
	}
}

func TestRemediesGiveTheDescribedSequences(t *testing.T) {
	for text, expected := range map[string][]string{
		"start state\nstart end\n":             {"", "start>state start>end"},
		"a b a b, c\n":                         {"a b a b>c", "a>b b>a a>b, b,>c"},
		"New York\nBoston\nNew York\n":         {"New>York New>York", "New York>Boston Boston>New York"},
		"1,sun\n2,rain\n3,sun\n":               {"1>sun 2>rain 3>sun"},
		"day state\n1 a\n2 b c\n":              {"day>state 1>a 2>b b>c"},
		strings.Repeat("a\n\n", 200) + "a b\n": {""},
	} {
		checkRemedies(t, SequenceOptions{}, expected, func(options SequenceOptions) (string, error) {
			pairs, err := readTransitions(t, text, options)
			return strings.Join(pairs, " "), err
		})
	}
}

// Transpose replaces the options Source and Target, which a fixed format rejects.
func TestTransposeRemedySwapsTheEndpoints(t *testing.T) {
	for text, expected := range map[string]string{
		"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3\n": "2>1:3",
		"p sp 2 1\na 1 2 3\n":         "2>1:3",
		"*Vertices 2\n*Arcs\n1 2 3\n": "2>1:3",
		`<graphml><graph edgedefault="directed"><edge source="a" target="b"/></graph></graphml>`: "b>a",
		formatPage("/a", "", "<a href=b>"): "http://s/b>http://s/a",
	} {
		checkRemedies(t, Options{Source: "2", Target: "1"}, []string{expected}, func(options Options) (string, error) {
			if options.Transpose {
				options.Source, options.Target = "", ""
			}
			g, _, err := Read(t.Context(), strings.NewReader(text), options)
			if err != nil {
				return "", err
			}
			return formatGraph(g), nil
		})
	}
}
