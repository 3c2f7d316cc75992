package chain

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// rationalChain is a chain in rational numbers, analyzed by textbook dense algebra.
type rationalChain struct {
	n       int
	p       [][]*big.Rat
	reaches [][]bool // in 0 or more steps
}

func zeros(n int) []*big.Rat {
	v := make([]*big.Rat, n)
	for i := range v {
		v[i] = new(big.Rat)
	}
	return v
}

func toFloat(r *big.Rat) float64 { f, _ := r.Float64(); return f }

func addProduct(sum, a, b *big.Rat) { sum.Add(sum, new(big.Rat).Mul(a, b)) }

// solve returns the x that is b + Px at the states inside, and 0 elsewhere.
func (e rationalChain) solve(inside func(int) bool, b func(int) *big.Rat) []*big.Rat {
	rows := make([][]*big.Rat, e.n)
	for i := range rows {
		rows[i] = zeros(e.n + 1)
		rows[i][i].SetInt64(1)
		for j := 0; j < e.n && inside(i); j++ {
			rows[i][j].Sub(rows[i][j], e.p[i][j])
			rows[i][e.n].Set(b(i))
		}
	}
	for k := range rows {
		for i := range rows {
			factor := new(big.Rat).Quo(rows[i][k], rows[k][k])
			factor.Neg(factor)
			for j := 0; j <= e.n && i != k; j++ {
				addProduct(rows[i][j], factor, rows[k][j])
			}
		}
	}
	x := zeros(e.n)
	for i := range x {
		x[i].Quo(rows[i][e.n], rows[i][i])
	}
	return x
}

func (e rationalChain) isRecurrent(i int) bool {
	for j := range e.n {
		if e.reaches[i][j] && !e.reaches[j][i] {
			return false
		}
	}
	return true
}

// hit returns the probability of being in to at a step from 1 on, before avoid, and the mean time.
func (e rationalChain) hit(to, avoid int) (probability, steps []float64) {
	hopeful := make([]bool, e.n)
	for range e.n {
		for i := range e.n {
			for j := 0; j < e.n && i != to && i != avoid; j++ {
				hopeful[i] = hopeful[i] || e.p[i][j].Sign() > 0 && (j == to || hopeful[j])
			}
		}
	}
	one := big.NewRat(1, 1)
	p := e.solve(func(i int) bool { return hopeful[i] }, func(i int) *big.Rat { return e.p[i][to] })
	t := e.solve(func(i int) bool { return p[i].Cmp(one) == 0 }, func(int) *big.Rat { return one })
	for i := range e.n {
		pi, ti := new(big.Rat).Set(e.p[i][to]), big.NewRat(1, 1)
		for j := range e.n {
			addProduct(pi, e.p[i][j], p[j])
			addProduct(ti, e.p[i][j], t[j])
		}
		probability, steps = append(probability, toFloat(pi)), append(steps, toFloat(ti))
		if pi.Cmp(one) != 0 {
			steps[i] = math.Inf(1)
		}
	}
	return probability, steps
}

// powers returns the distributions from a state at steps 0 to last.
func (e rationalChain) powers(from, last int) (all [][]*big.Rat) {
	x := zeros(e.n)
	x[from].SetInt64(1)
	for range last + 1 {
		all = append(all, x)
		next := zeros(e.n)
		for i := range e.n {
			for j := range e.n {
				addProduct(next[j], x[i], e.p[i][j])
			}
		}
		x = next
	}
	return all
}

// randomChain returns a small chain that is often reducible or periodic, and
// sometimes has dangling states, jumps, repeated edges or weights far apart.
func randomChain(rng *rand.Rand, extreme bool) (edges string, opt Options, e rationalChain) {
	n, period := 1+rng.IntN(7), 1+rng.IntN(3)
	opt, e = DefaultOptions(), rationalChain{n: n}
	vector := func() ([]float64, []*big.Rat) {
		weights, total, v := make([]float64, n), int64(1+rng.IntN(3)), zeros(n)
		for range total {
			i := rng.IntN(n)
			weights[i]++
			v[i].Add(v[i], big.NewRat(1, total))
		}
		return weights, v
	}
	teleport := slices.Repeat([]*big.Rat{big.NewRat(1, int64(n))}, n)
	deadEnd := teleport
	if rng.IntN(3) == 0 {
		opt.Damping, opt.Dangling = []float64{0, 0.75, 0.75, 1, 1}[rng.IntN(5)], rank.Dangling(rng.IntN(4))
		if rng.IntN(3) > 0 {
			opt.Teleport, teleport = vector()
		}
		if opt.Dangling == rank.DanglingCustom {
			opt.DanglingTo, deadEnd = vector()
		}
		if opt.Dangling == rank.DanglingTeleport {
			deadEnd = teleport
		}
	}
	var text strings.Builder
	alpha := new(big.Rat).SetFloat64(opt.Damping)
	for i := range n {
		fmt.Fprintf(&text, "%d>%d:0 ", i, i)
		row, total := zeros(n), new(big.Rat)
		for range rng.IntN(2) + rng.IntN(4) {
			j, w := rng.IntN(n), int64(1+rng.IntN(5))
			j += (i + 1 + 3*period*n - j) % period
			if j >= n {
				continue
			}
			if extreme {
				w <<= rng.IntN(3) * 28
			}
			fmt.Fprintf(&text, "%d>%d:%d ", i, j, w)
			row[j].Add(row[j], big.NewRat(w, 1))
			total.Add(total, big.NewRat(w, 1))
		}
		for j := range row {
			switch {
			case total.Sign() > 0:
				row[j].Quo(row[j], total)
			case opt.Dangling != rank.DanglingSelf:
				row[j].Set(deadEnd[j])
			case i == j:
				row[j].SetInt64(1)
			}
			row[j].Mul(row[j], alpha)
			addProduct(row[j], new(big.Rat).SetFloat64(1-opt.Damping), teleport[j])
		}
		e.p = append(e.p, row)
	}
	for i := range n {
		e.reaches = append(e.reaches, make([]bool, n))
		for _, x := range e.powers(i, n) {
			for j := range x {
				e.reaches[i][j] = e.reaches[i][j] || x[j].Sign() > 0
			}
		}
	}
	return text.String(), opt, e
}

// A resultChecker compares results with exact values: to a relative 1e-12 if they are direct, and
// within their own bound otherwise.
type resultChecker struct {
	*testing.T
	name              string
	allowNotConverged bool
	accuracy          Quality
}

func (j *resultChecker) setQuality(q Quality, err error) {
	j.Helper()
	j.accuracy = q
	if err != nil && (!j.allowNotConverged || !errors.Is(err, rank.ErrNotConverged)) {
		j.Fatalf("%s: %v", j.name, err)
	}
}

// assertClose checks a value whose error bound is relative to scale.
func (j *resultChecker) assertClose(label string, actual, expected, scale float64) {
	j.Helper()
	if actual != expected && j.accuracy.Accuracy != Unproved && !(math.Abs(actual-expected) <= 1e-12*expected+j.accuracy.ErrorBound*scale && !math.IsInf(expected, 0)) {
		j.Fatalf("%s: %s is %v, expected %v (%+v)", j.name, label, actual, expected, j.accuracy)
	}
}

func TestAgainstExactRationals(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for trial := range testutil.SelectSize(300, 36) {
		extreme := trial%4 == 0
		edges, opt, e := randomChain(rng, extreme)
		opt.Method = []Method{Auto, Eliminate, Iterate}[trial%3]
		c := testutil.Must(New(parseGraph(t, edges), opt))
		j := &resultChecker{T: t, name: fmt.Sprintf("trial %d, %s%+v", trial, edges, opt), allowNotConverged: extreme && opt.Method == Iterate}
		from := rng.IntN(e.n)
		j.checkStructure(c, e)
		j.checkEvolution(c, e, from)
		j.checkHitting(c, e, from, rng.IntN(e.n+2))
		j.checkLongRun(c, e, from)
		j.checkAbsorption(c, e, from)
	}
}

func (j *resultChecker) checkStructure(c *Chain, e rationalChain) {
	classes := testutil.Must(c.Classes(j.Context()))
	for i := range e.n {
		class, period := classes.List[classes.Of[i]], uint32(0)
		for step, x := range e.powers(i, 3*e.n) {
			if x[i].Sign() > 0 {
				period = gcd(uint32(step), period)
			}
		}
		if class.Period != period || (class.Kind != Transient) != e.isRecurrent(i) || !slices.Equal(testutil.Must(c.Reachable(j.Context(), graph.Node(i))), e.reaches[i]) {
			j.Fatalf("%s: state %d is in %+v; expected period %d, leading to %v", j.name, i, class, period, e.reaches[i])
		}
		for k := range e.n {
			same := classes.Of[i] == classes.Of[k]
			if same != (e.reaches[i][k] && e.reaches[k][i]) || same && e.p[i][k].Sign() > 0 && classes.Phase[k] != (classes.Phase[i]+1)%period {
				j.Fatalf("%s: states %d and %d in %+v", j.name, i, k, classes)
			}
		}
	}
}

func (j *resultChecker) checkEvolution(c *Chain, e rationalChain, from int) {
	const steps = 5
	start, powers := c.At(graph.Node(from)), e.powers(from, steps)
	after, within := testutil.Must(c.Step(j.Context(), start, steps)), testutil.Must(c.VisitsWithin(j.Context(), start, steps))
	matrix := testutil.Must(c.Transitions(j.Context(), steps))
	j.setQuality(after.Quality, nil)
	for i := range e.n {
		sum := new(big.Rat)
		for _, x := range powers {
			sum.Add(sum, x[i])
		}
		j.assertClose("step", after.Values[i], toFloat(powers[steps][i]), 0)
		j.assertClose("transition", matrix.At(from, i), toFloat(powers[steps][i]), 0)
		j.assertClose("visits within", within.Values[i], toFloat(sum), 0)
		p, _, err := c.Path(start, graph.Node(from), graph.Node(i), 0)
		j.setQuality(after.Quality, err)
		j.assertClose("path", p, toFloat(e.p[from][i])*toFloat(e.p[i][0]), 0)

		// Being at i is first arriving there, and then being back.
		first, back, sum2 := testutil.Must(c.Passage(j.Context(), start, []graph.Node{graph.Node(i)}, nil, steps)), e.powers(i, steps), 0.0
		for step, p := range first.Values {
			sum2 += p * toFloat(back[steps-step][i])
		}
		j.assertClose("passage", sum2, toFloat(powers[steps][i]), 0)
	}
}

func (j *resultChecker) checkHitting(c *Chain, e rationalChain, to, avoid int) {
	var avoided []graph.Node
	if avoid < e.n && avoid != to {
		avoided = append(avoided, graph.Node(avoid))
	}
	h, err := c.Hit(j.Context(), []graph.Node{graph.Node(to)}, avoided)
	j.setQuality(h.Quality, err)
	probability, steps := e.hit(to, avoid)
	for i := range e.n {
		j.assertClose("hitting probability", h.Probability[i], probability[i], 1)
		j.assertClose("hitting time", h.MeanSteps[i], steps[i], steps[i])
	}
}

func (j *resultChecker) checkLongRun(c *Chain, e rationalChain, from int) {
	s, err := c.Stationary(j.Context())
	share, shareErr := c.LongRun(j.Context(), c.At(graph.Node(from)))
	pi := make([]float64, e.n)
	for i := range e.n {
		probability, steps := e.hit(i, -1)
		pi[i] = 1 / steps[i]
		j.setQuality(s.Quality, err)
		j.assertClose("stationary probability", s.Probability[i], pi[i], 1)
		j.accuracy.ErrorBound = s.ReturnTimeBound
		j.assertClose("return time", s.ReturnTime[i], steps[i], steps[i]*(1+2*s.ReturnTimeBound))
		j.setQuality(share.Quality, shareErr)
		j.assertClose("long-run share", share.Probability[i], probability[from]*pi[i], 1)
	}
	back, err := c.Reverse(j.Context())
	j.setQuality(back.Quality, err)
	imbalance := 0.0
	for i := range e.n {
		for k := range e.n {
			expected := 0.0
			if flow := pi[k] * toFloat(e.p[k][i]); flow > 0 {
				expected, imbalance = flow/pi[i], max(imbalance, math.Abs(pi[i]*toFloat(e.p[i][k])/flow-1))
			}
			j.assertClose("reversed probability", back.Values.At(i, k), expected, expected)
		}
	}
	if b := testutil.Must(c.Balance(j.Context())); b.Holds && imbalance > 1e-5 || !b.Holds && imbalance < 1e-14 {
		j.Fatalf("%s: %+v, with an imbalance of %v", j.name, b, imbalance)
	}
}

func (j *resultChecker) checkAbsorption(c *Chain, e rationalChain, from int) {
	start, classes := c.At(graph.Node(from)), testutil.Must(c.Classes(j.Context()))
	one, oneErr := c.Absorb(j.Context(), start)
	all, allErr := c.AbsorbAll(j.Context())
	visits, visitsErr := c.Visits(j.Context(), start)
	transient := func(i int) bool { return !e.isRecurrent(i) }
	steps := e.solve(transient, func(int) *big.Rat { return big.NewRat(1, 1) })
	total := toFloat(steps[from])
	for i := range e.n {
		probability, _ := e.hit(i, -1)
		expected := toFloat(e.solve(transient, func(k int) *big.Rat { return big.NewRat(int64(1-min(1, (k-i)*(k-i))), 1) })[from])
		if e.isRecurrent(i) && e.reaches[from][i] {
			expected = math.Inf(1)
		}
		j.setQuality(visits.Quality, visitsErr)
		j.assertClose("visits", visits.Values[i], expected, total)

		count, err := c.VisitCount(j.Context(), start, graph.Node(i))
		j.setQuality(count.Quality, err)
		j.assertClose("return probability", count.Return, probability[i], 1)
		if transient(i) && count.Accuracy == Direct {
			j.assertClose("mean of the visit count", count.Reach/count.Escape, expected, 0)
		}

		if transient(i) {
			clear(probability)
		}
		j.setQuality(one.Quality, oneErr)
		j.assertClose("absorption", one.Probability[classes.Of[i]], probability[from], 1)
		j.assertClose("time to absorption", one.MeanSteps, total, total)
		j.setQuality(all.Quality, allErr)
		j.assertClose("times to absorption", all.MeanSteps[i], toFloat(steps[i]), toFloat(steps[i]))
		for k := range e.n {
			j.assertClose("absorptions", all.Probability.At(k, int(classes.Of[i])), probability[k], 1)
		}
	}
}
