package chain

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

func TestCompareOrders(t *testing.T) {
	fitter := testutil.Must(NewFitter(2))
	// The triples are aab, abb, bba and baa, five times each: only order 2 predicts them.
	testutil.AssertNoError(t, fitter.Add(strings.Fields("a a b b a a"), 5))
	for order, actual := range fitter.CompareOrders() {
		logLikelihood, parameters := []float64{-20 * math.Ln2, -20 * math.Ln2, 0}[order], []float64{1, 2, 4}[order]
		testutil.AssertClose(t, "criteria", newVector(actual.Parameters, actual.LogLikelihood, actual.AIC, actual.BIC),
			newVector(parameters, logLikelihood, 2*parameters-2*logLikelihood, parameters*math.Log(20)-2*logLikelihood), 1e-15)
	}
}

func TestHistoryNamesAreDistinct(t *testing.T) {
	fitter := testutil.Must(NewFitter(2))
	testutil.AssertNoError(t, fitter.Add([]string{"a > b", "c", "a", "b > c"}, 1))
	names := testutil.Must(fitter.Build(t.Context())).Names()
	if actual, expected := []string{names.Name(0), names.Name(1), names.Name(2)}, []string{`"a > b" > c`, "c > a", `a > "b > c"`}; !slices.Equal(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

// The definition, with one solve for each channel, is independent of the formula that Attribute uses.
func TestRemovalEffectsMatchTheirDefinition(t *testing.T) {
	for order, channelCount := range map[int]int{1: 70, 2: 9, 3: 4} {
		t.Run("order="+strconv.Itoa(order), func(t *testing.T) { checkRemovalEffects(t, order, channelCount) })
	}
}

func checkRemovalEffects(t *testing.T, order, channelCount int) {
	random, fitter, attributor := rand.New(rand.NewPCG(1, 2)), testutil.Must(NewFitter(1)), testutil.Must(NewAttributor(order))
	for range 120 {
		var path, histories []string
		for range 1 + random.IntN(3+order) {
			path = append(path, strconv.Itoa(random.IntN(channelCount)))
		}
		for end := min(order, len(path)); end <= len(path); end++ {
			histories = append(histories, strings.Join(path[max(0, end-order):end], " "))
		}
		conversions, nulls := float64(random.IntN(3)), float64(1+random.IntN(9))
		testutil.AssertNoError(t, attributor.Add(path, conversions, nulls, 7*conversions))
		testutil.AssertNoError(t, fitter.Add(slices.Concat([]string{"start"}, histories, []string{"conversion"}), conversions))
		testutil.AssertNoError(t, fitter.Add(slices.Concat([]string{"start"}, histories, []string{"null"}), nulls))
	}
	g := testutil.Must(fitter.Build(t.Context()))
	c, conversion := newNormalizedChain(g, Eliminate), testutil.Must(g.Names().Resolve("conversion"))
	baseline, expectedEffects := testutil.Must(c.Hit(t.Context(), newStates(conversion), nil)).Probability[0], map[string]float64{}
	for _, channel := range attributor.states.keys {
		var removed []graph.Node
		for v := range graph.Node(g.Nodes()) {
			if slices.Contains(strings.Fields(g.Names().Name(v)), channel) {
				removed = append(removed, v)
			}
		}
		expectedEffects[channel] = 1 - testutil.Must(c.Hit(t.Context(), newStates(conversion), removed)).Probability[0]/baseline
	}
	forEachMethod(t, func(t *testing.T, method Method, tolerance float64) {
		opt := DefaultOptions()
		opt.Method = method
		a := testutil.Must(attributor.Attribute(t.Context(), opt))
		for i, channel := range a.Channels {
			if expected := expectedEffects[channel]; !(math.Abs(a.RemovalEffect[i]-expected) <= tolerance) {
				t.Errorf("channel %s: actual %v, expected %v", channel, a.RemovalEffect[i], expected)
			}
			testutil.AssertClose(t, "value", a.Value[i:i+1], newVector(7*a.Conversions[i]), 2*tolerance)
		}
	})
}
