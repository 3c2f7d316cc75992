package ingest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/testutil"
	output "github.com/surferrank/surfer/internal/text/table"
)

// readTransitions returns each as "a>b", in file order.
func readTransitions(t *testing.T, text string, options SequenceOptions) (pairs []string, err error) {
	t.Helper()
	options.Stdin = strings.NewReader(text)
	err = ScanSequences(t.Context(), "-", options, func(previous, state string) error {
		if state == "" {
			t.Errorf("an empty state follows %q", previous)
		}
		if previous != "" {
			pairs = append(pairs, previous+">"+state)
		}
		return nil
	})
	return pairs, err
}

const sunRainSun = "sun>rain rain>sun"

// An expected value that starts with "!" is part of an error.
var sequenceCases = []struct {
	text, expected string
	options        SequenceOptions
}{
	// A sequence on each line.
	{text: "", expected: ""},
	{text: "# a note, with a comma\na # b\n\nb a\n", expected: "a># #>b b>a"},
	{text: "a,\"a\", b\r\nb,c,\r\n", expected: "a>a a>b b>c"},
	{text: "sun;rain;sun", expected: sunRainSun},
	{text: "sep=;\na,b;c\n", expected: "a,b>c"},
	{text: "C:\\new\ta b\n", expected: `C:\new>a b`},
	{text: "New York,Boston\nNew York\n", expected: "New York>Boston"},
	{text: "home cart pay\nhome cart\nhome cart\n", expected: "home>cart cart>pay home>cart home>cart"},
	{text: "idle state busy idle\nbusy idle busy idle\nidle busy busy idle\n",
		expected: "idle>state state>busy busy>idle busy>idle idle>busy busy>idle idle>busy busy>busy busy>idle"},
	{text: "a state a\n", expected: "a>state state>a"},
	{text: "day,state\n", expected: `!:1: ambiguous header "day state"`},
	{text: "sun\u3000rain\u00a0sun\n\u00a0\n", expected: sunRainSun},
	{text: "a,in state two\nb,a\n", expected: "a>in state two b>a"},
	{text: "start state\nstart end\n", expected: `!:1: ambiguous header "start state"`},
	{text: "start state\nstart end\n", options: SequenceOptions{Header: NoHeader}, expected: "start>state start>end"},
	{text: "the cat sat on the mat\nthe dog, it seems, ran\n", expected: "!:1: ambiguous separator"},
	{text: "the cat\nthe dog, it\n", options: SequenceOptions{Separator: Space}, expected: "the>cat the>dog, dog,>it"},
	{text: "a b a b, c\n", expected: "!:1: ambiguous separator"},
	{text: "a,b\na,,b\n", expected: "a>b"},
	{text: "a,b\na,\"b\n", expected: "!:2: unterminated quote"},

	{text: "a -> b c -> a\nb c -> a\n", expected: "a>b c b c>a b c>a"},
	{text: "a→b→a\n", expected: "a>b b>a"},
	{text: "a NA b a\n", options: SequenceOptions{Missing: []string{"b"}}, expected: "a>NA"},
	{text: "t1,t2,t3\na,b,NA\nb,a,a\n", expected: "a>b b>a a>a"},
	{text: ",2019,2020\nann,a,b\nbob,b,b\n", expected: "a>b b>b"},
	{text: "s1 s2 s3\ns4 s5 s6\n", expected: "s1>s2 s2>s3 s4>s5 s5>s6"},

	// A state on each line.
	{text: "sun\n# note\nrain\nsun\n\na\nb\n", expected: sunRainSun + " a>b"},
	{text: "sun,,\nrain,,\nsun,,\n,,\na,,\n", expected: sunRainSun},
	{text: "a\nb\n\nstate\na\nb\n", expected: "a>b state>a a>b"},
	{text: "New York\nBoston\nNew York\nBoston\n", expected: "!:1: ambiguous separator: the line may be one state"},
	{text: "New York\nLos Angeles\nNew York\n", expected: "!:1: ambiguous separator: the line may be one state"},
	{text: "New York\nBoston\n", options: SequenceOptions{Separator: Tab}, expected: "New York>Boston"},
	{text: strings.Repeat("a\n", 200) + "a b\n", expected: "!:201: 2 states, but the first lines have one each"},

	// Tables.
	{text: "state\nNew York\nParis, Texas\n\na\nb\n", expected: "New York>Paris, Texas a>b"},
	{text: "day;state\n1;sun\n2;rain\n3;sun\n", expected: sunRainSun},
	{text: "day state\n1 sun\n2 rain\n3 sun\n\n", expected: sunRainSun},
	{text: "\"state\"\n\"sun\"\n\"rain\"\n\"sun\"\n", expected: sunRainSun},
	{text: "\"\",\"state\"\n\"1\",\"sun\"\n\"2\",\"rain\"\n\"3\",\"sun\"\n", expected: sunRainSun},
	{text: "\"state\"\n\"1\" \"sun\"\n\"2\" \"rain\"\n\"3\" \"sun\"\n", expected: sunRainSun},
	{text: "\"state\" \"wind\"\n\"1\" \"sun\" 3\n\"2\" \"rain\" 4\n\"3\" \"sun\" 5\n", expected: sunRainSun},
	{text: ",0\n0,sun\n1,rain\n2,sun\n", expected: sunRainSun},
	{text: "Weather log\nday,state\n1,sun\n2,rain\n3,sun\n", expected: sunRainSun},
	{text: "The state of the sky\n\nState,day\nsun,1\nrain,2\nsun,3\n", expected: sunRainSun},
	{text: "sep=,\nday,state\n1,sun\n2,rain\n3,sun\n", expected: sunRainSun},
	{text: "sep=,\nstate\nsun\nrain\nsun\n", expected: sunRainSun},
	{text: "Weather log\nstate\nsun\nrain\nsun\n", expected: `!:2: ambiguous header "state"`},
	{text: "Weather log\nstate\nsun\nrain\nsun\n", options: SequenceOptions{Header: HasHeader}, expected: sunRainSun},
	{text: "sky\nsun\nrain\nsun\n", options: SequenceOptions{Header: HasHeader}, expected: sunRainSun},
	{text: "path,state\n1,a\n2,x\n1,b\n2,y\n1,a\n1,c\n", expected: "a>b x>y b>a a>c"},
	{text: "User,state\nann,a\nbob,x\nann,b\nbob,y\n", expected: "a>b x>y"},
	{text: "sequence,state\n#x,0\n#x,1\ny,1\ny,0\n", expected: "0>1 1>0"},
	{text: "path,step,state\n0,0,sun\n\n0,1,rain\n,,\n0,2,sun\n", expected: sunRainSun},
	{text: "path,step,state\n0,0,a\n0,1,b\npath,step,state\n0,0,c\n0,1,d\n", expected: "a>b c>d"},
	{text: "step,state\n1,sun\n\n2,rain\n3,sun\n", expected: sunRainSun},
	{text: `{"state":"a","path":1}` + "\n{}\n" + `{"path":1,"state":2}`, expected: "a>2"},
	{text: "step,state\n3,sun\n2,rain\n", expected: "!:3: step 2 follows step 3"},
	{text: "day,state\n1,sun\n\n2,rain\n", expected: "!:3: ambiguous end of a sequence"},
	{text: "day,state\n1,sun\n2,\n3,rain\n4,sun\n", expected: "rain>sun"},
	{text: "path,state\n1,sun\n,rain\n", expected: "!:3: column path is empty"},
	{text: "day state\n1 Boston\n2 New York\n", expected: "!:3: 3 columns, but the header has 2"},
	{text: "day,sky\n1,sun\n2,rain\n", expected: `!:1: "day sky" is like a header`},
	{text: "day,sky\n1,sun\n2,rain\n", options: SequenceOptions{Header: HasHeader}, expected: "!:1: no column is named state"},
	{text: "1,sun\n2,rain\n3,sun\n", expected: "!:1: the first column numbers the rows"},
	{text: "a b\n", options: SequenceOptions{Separator: "colon"}, expected: `!Separator="colon"`},
}

func TestScanSequences(t *testing.T) {
	for _, c := range sequenceCases {
		pairs, err := readTransitions(t, c.text, c.options)
		expected, expectsError := strings.CutPrefix(c.expected, "!")
		if actual := strings.Join(pairs, " "); (err != nil) != expectsError || expectsError && !strings.Contains(err.Error(), expected) || !expectsError && actual != expected {
			t.Errorf("%q: actual %q, %v; expected %s", c.text, actual, err, c.expected)
		}
	}
}

func TestSimulatedPathsRoundTrip(t *testing.T) {
	names := []string{"state", "#", "-1", "a b", `C:\new`, "path", "a\tb", "line\r\nbreak", `\x41`, "'=1", " padded ", `"quoted"`, "\xff\x01", "a,b", "007", "NA"}
	for _, format := range []output.Format{output.TSV, output.CSV, output.JSONL, output.Parquet} {
		var file strings.Builder
		w := output.NewWriter(&file, output.Options{Format: format}, output.Int("path"), output.Int("step"), output.Text("state"))
		var expected []string
		for path := range int64(2) {
			for step, name := range names {
				if err := w.Row().Int(path).Int(int64(step)).Text(name).End(); err != nil {
					t.Fatal(err)
				}
				if step > 0 {
					expected = append(expected, names[step-1]+">"+name)
				}
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if actual, err := readTransitions(t, file.String(), SequenceOptions{}); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("format %d: %v\n actual %q\nexpected %q", format, err, actual, expected)
		}
	}
}

func TestLongSequences(t *testing.T) {
	n := testutil.SelectSize(1<<19, 1<<15) // pairs of states, over several blocks
	a, b := strings.Repeat("a", 1<<19/n), strings.Repeat("b", 1<<19/n)
	for name, text := range map[string]string{
		"line":   "# note\n" + strings.Repeat(a+","+b+",", n) + "\n",
		"column": strings.Repeat(a+"\n"+b+"\n", n),
		"table":  "path,state\n" + strings.Repeat("1,"+a+"\n1,"+b+"\n", n),
	} {
		if pairs, err := readTransitions(t, text, SequenceOptions{}); err != nil || len(pairs) != 2*n-1 {
			t.Errorf("%s: actual %d transitions, %v", name, len(pairs), err)
		}
	}
	_, err := readTransitions(t, "day,state\n"+strings.Repeat("1,"+a+b+a+"\n", n)+"\n1,b\n", SequenceOptions{})
	if expected := fmt.Sprintf(":%d: ambiguous end", n+2); err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("actual %v, expected %s", err, expected)
	}
}

// endlessReader reads as its text, over and over.
type endlessReader string

func (f endlessReader) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(f), max(1, len(p)/len(f)))), nil
}

func TestEndlessSequences(t *testing.T) {
	errStop, seen := errors.New("errStop"), 0
	visit := func(_, _ string) error {
		if seen++; seen == 1000 {
			return errStop
		}
		return nil
	}
	if err := ScanSequences(t.Context(), "-", SequenceOptions{Stdin: io.MultiReader(strings.NewReader(strings.Repeat("a\n", 1000)), endlessReader("\n"))}, visit); !errors.Is(err, errStop) {
		t.Errorf("states are not visited until the input ends: %v", err)
	}
	err := ScanSequences(t.Context(), "-", SequenceOptions{Stdin: io.MultiReader(strings.NewReader("a b\n"), endlessReader("a "))}, visit)
	if at, ok := errors.AsType[*ParseError](err); !ok || at.Line != 2 || !errors.Is(err, stream.ErrLongLine) {
		t.Errorf("actual %v, expected a long line 2", err)
	}
}

// FuzzSequences checks that every error is located, and that a transition
// leaves a state that was visited.
func FuzzSequences(f *testing.F) {
	for i, c := range sequenceCases {
		f.Add(c.text, uint8(0))
		f.Add(c.text, uint8(i))
	}
	separators, headers := append([]Separator{""}, Separators()...), []Header{"", HasHeader, NoHeader}
	f.Fuzz(func(t *testing.T, text string, flags uint8) {
		options := SequenceOptions{Separator: separators[int(flags)%len(separators)], Header: headers[int(flags)/len(separators)%len(headers)], Stdin: strings.NewReader(text)}
		seen := map[string]bool{"": true}
		err := ScanSequences(t.Context(), "-", options, func(previous, state string) error {
			if state == "" || !seen[previous] {
				t.Errorf("%q follows %q", state, previous)
			}
			seen[state] = true
			return nil
		})
		if _, located := errors.AsType[*ParseError](err); err != nil && !located {
			t.Fatalf("no file named in %v", err)
		}
	})
}
