package chain

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

func loadGraph(t testing.TB, name string) *graph.CSR {
	t.Helper()
	g, _, err := ingest.Load(t.Context(), []string{testutil.DataPath(t, name)}, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func loadCNR2000(t testing.TB) *graph.CSR { return loadGraph(t, "cnr-2000.txt.zst") }

func TestCNR2000(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 3 million edges")
	}
	g := loadCNR2000(t)
	published := testutil.Must(os.ReadFile(testutil.DataPath(t, "bv/cnr-2000/cnr-2000.scc")))
	classes := testutil.Must(newNormalizedChain(g, Auto).Classes(t.Context()))
	ours := map[uint32]uint32{}
	for v, class := range classes.Of {
		theirs := binary.BigEndian.Uint32(published[4*v:])
		if before, seen := ours[theirs]; seen && before != class {
			t.Fatalf("published component %d is split at node %d", theirs, v)
		}
		ours[theirs] = class
	}
	if len(ours) != 100_977 || len(classes.List) != len(ours) {
		t.Errorf("%d classes for %d published components", len(classes.List), len(ours))
	}

	opt := DefaultOptions()
	opt.Damping, opt.Dangling = 0.85, rank.DanglingTeleport
	s, ranks := testutil.Must(testutil.Must(New(g, opt)).Stationary(t.Context())), testutil.Must(rank.PageRank(t.Context(), g, rank.DefaultOptions()))
	if d := totalVariation(s.Probability, ranks.Scores); d > s.ErrorBound+ranks.ErrorBound || s.ReturnTimeBound > opt.Tol {
		t.Errorf("%v from PageRank, with %+v and return times within %v", d, s.Quality, s.ReturnTimeBound)
	}
}

// numbers reads a JSON list of numbers and of fractions in strings.
type numbers []float64

func (n *numbers) UnmarshalJSON(text []byte) error {
	for _, field := range strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune("[],\" \n", r) }) {
		value, ok := new(big.Rat).SetString(field)
		if !ok {
			return fmt.Errorf("%q is no number", field)
		}
		*n = append(*n, toFloat(value))
	}
	return nil
}

func TestPublishedCases(t *testing.T) {
	var cases []struct {
		File        string
		Transitions numbers
		Start       graph.Node
		Stationary  numbers
		Passage     numbers `json:"mean_first_passage"`
		Reach       numbers `json:"probability_of_reaching_state_12"`
		Steps       numbers `json:"expected_steps_to_absorption"`
		After       numbers `json:"distribution_after_5_steps"`
	}
	if err := json.Unmarshal(testutil.Must(os.ReadFile(testutil.DataPath(t, "reference/markov-cases.json"))), &cases); err != nil {
		t.Fatal(err)
	}
	for _, test := range cases {
		g := buildGraph(t, func(add addEdge) {
			for edge := range slices.Chunk(test.Transitions, 3) {
				add(int(edge[0]), int(edge[1]), edge[2])
			}
		})
		if test.File != "" {
			g = loadGraph(t, test.File)
		}
		ctx, c := t.Context(), testutil.Must(New(g, DefaultOptions()))
		testutil.AssertClose(t, test.File+" stationary", testutil.Must(c.Stationary(ctx)).Probability[:len(test.Stationary)], test.Stationary, tightTolerance)
		for k, expected := range test.Passage {
			testutil.AssertClose(t, "mean first passage", testutil.Must(c.Hit(ctx, newStates(graph.Node(k%c.n)), nil)).MeanSteps[k/c.n:][:1], newVector(expected), tightTolerance)
		}
		if test.Reach != nil {
			testutil.AssertClose(t, "reaching 12", testutil.Must(c.Hit(ctx, newStates(12), nil)).Probability[test.Start:][:len(test.Reach)], test.Reach, tightTolerance)
			testutil.AssertClose(t, "absorption", newVector(testutil.Must(c.Absorb(ctx, c.At(test.Start))).MeanSteps), test.Steps, tightTolerance)
			testutil.AssertClose(t, "after 5 steps", testutil.Must(c.Step(ctx, c.At(test.Start), 5)).Values, test.After, tightTolerance)
		}
	}
}
