package birthdeath

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank/chain"
)

func assertClose(t *testing.T, label string, actual []float64, expected ...float64) {
	t.Helper()
	testutil.AssertClose(t, label, actual[:len(expected)], expected, 1e-9)
}

func TestNilRateFunction(t *testing.T) {
	if _, err := FromFunc(nil).Bounded(3); err == nil {
		t.Error("a nil rate function was accepted")
	}
}

func newConstantChain(up, down float64) *Chain {
	return testutil.Must(New([]float64{up}, []float64{down}))
}

func ExampleChain_Ruin() {
	roulette, _ := New([]float64{18.0 / 37}, []float64{19.0 / 37})
	game, _ := roulette.Ruin(20)
	fmt.Printf("doubles 10 with probability %.4f; the game lasts %.1f spins\n", game.Win[10], game.MeanSteps[10])
	// Output: doubles 10 with probability 0.3680; the game lasts 97.7 spins
}

func TestMillionStates(t *testing.T) {
	last := testutil.SelectSize(1_000_000, 10_000)
	n := float64(last)
	fair, unfair := testutil.Must(newConstantChain(.5, .5).Ruin(last)), testutil.Must(newConstantChain(.4, .6).Ruin(last))
	for _, i := range []int{0, 1, 777, last / 2, last - 1000, last - 1, last} {
		x := float64(i)
		assertClose(t, "fair", []float64{fair.Win[i], fair.Lose[i], fair.MeanSteps[i]}, x/n, (n-x)/n, x*(n-x))
		win := math.Pow(.6/.4, x-n)
		assertClose(t, "unfair", []float64{unfair.Win[i], unfair.MeanSteps[i]}, win, (x-n*win)/.2)
	}
	assertClose(t, "the top of a rising chain", testutil.Must(newConstantChain(.6, .3).Bounded(last)).Probability[last-2:], .125, .25, .5)
}

func TestAgreesWithElimination(t *testing.T) {
	const n = 40
	rng := rand.New(rand.NewPCG(1, 2))
	up, down, b := make([]float64, n+1), make([]float64, n+1), graph.NewBuilder(graph.BuildOptions{})
	for i := range graph.Node(n + 1) {
		up[i], down[i] = rng.Float64()/2, rng.Float64()/2
		b.AddWeighted(i, min(i+1, n), up[i])
		b.AddWeighted(i, max(i, 1)-1, down[i])
		b.AddWeighted(i, i, 1-up[i]-down[i])
	}
	opt := chain.DefaultOptions()
	opt.Method = chain.Eliminate
	general, closed := testutil.Must(chain.New(testutil.Must(b.Build(t.Context(), nil)), opt)), testutil.Must(New(up, down))
	assertClose(t, "stationary", testutil.Must(closed.Bounded(n)).Probability, testutil.Must(general.Stationary(t.Context())).Probability...)
	game := testutil.Must(closed.Ruin(n))
	assertClose(t, "win", game.Win[1:], testutil.Must(general.Hit(t.Context(), []graph.Node{n}, []graph.Node{0})).Probability[1:n]...)
	assertClose(t, "steps", game.MeanSteps[1:], testutil.Must(general.Hit(t.Context(), []graph.Node{0, n}, nil)).MeanSteps[1:n]...)
}

func TestInfiniteChains(t *testing.T) {
	const zeta2, zeta3 = math.Pi * math.Pi / 6, 1.2020569031595942
	for name, test := range map[string]struct {
		law      Law
		kind     Recurrence
		expected []float64
	}{
		"rising":      {testutil.Must(newConstantChain(.6, .4).Unbounded(1)), Transient, []float64{0, 0}},
		"fair":        {testutil.Must(newConstantChain(.3, .3).Unbounded(1)), NullRecurrent, []float64{0, 0}},
		"falling":     {testutil.Must(newConstantChain(.2, .6).Unbounded(2)), PositiveRecurrent, []float64{2. / 3, 2. / 9, 2. / 27}},
		"two servers": {testutil.Must(testutil.Must(New([]float64{.2}, []float64{0, .2, .4})).Unbounded(3)), PositiveRecurrent, []float64{1. / 3, 1. / 3, 1. / 6, 1. / 12}},
		"function":    {testutil.Must(FromFunc(func(int) (float64, float64) { return .2, .6 }).Unbounded(5)), Undecided, nil},
		"countdown":   {testutil.Must(Countdown([]float64{0, 1, 3})), PositiveRecurrent, []float64{4. / 11, 4. / 11, 3. / 11}},
		"1/k²":        {testutil.Must(PowerCountdown(2, 0)), NullRecurrent, []float64{0}},
		"1/k³":        {testutil.Must(PowerCountdown(3, 2)), PositiveRecurrent, []float64{zeta3 / (zeta2 + zeta3), zeta3 / (zeta2 + zeta3), (zeta3 - 1) / (zeta2 + zeta3)}},
	} {
		if test.law.Recurrence != test.kind || len(test.law.Probability) != len(test.expected) {
			t.Fatalf("%s: actual %+v, expected %s", name, test.law, test.kind)
		}
		assertClose(t, name, test.law.Probability, test.expected...)
	}
}

func TestIntegerWalk(t *testing.T) {
	fair, biased := testutil.Must(IntegerWalk(.5, 2_000_000)), testutil.Must(IntegerWalk(.3, 6))
	if fair.Recurrence != NullRecurrent || biased.Recurrence != Transient {
		t.Errorf("fair is %s, biased is %s", fair.Recurrence, biased.Recurrence)
	}
	assertClose(t, "biased", append(biased.AtStart, biased.Return), 1, 0, 2*.21, 0, 6*.21*.21, 0, 20*.21*.21*.21, .6)
	assertClose(t, "fair, by Stirling", fair.AtStart[2_000_000:], (1-1/8e6)/math.Sqrt(math.Pi*1e6))
}

func TestInvalidRates(t *testing.T) {
	for _, rates := range [][2]float64{{.7, .7}, {0, .5}, {.5, -1}, {math.NaN(), .5}} {
		c := newConstantChain(rates[0], rates[1])
		_, bounded := c.Bounded(3)
		_, unbounded := c.Unbounded(0)
		_, ruin := c.Ruin(3)
		if bounded == nil || unbounded == nil || ruin == nil {
			t.Errorf("rates %v: actual %v, %v and %v", rates, bounded, unbounded, ruin)
		}
	}
}

func TestInvalidRatesAtStateZero(t *testing.T) {
	for _, rates := range [][2][]float64{{{2, .3}, nil}, {{.3}, {-5, .5}}} {
		if law, err := testutil.Must(New(rates[0], rates[1])).Bounded(2); err == nil {
			t.Errorf("rates %v gave %v", rates, law)
		}
	}
}
