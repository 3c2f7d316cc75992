package chain

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank/chain/internal/extfloat"
)

// A tridiagonal is an irreducible birth-death chain in state order, the usual form of a
// queue or a walk. Its class, stationary distribution and hitting times follow from
// recurrences without subtraction, and need no out-edges, search or ordering.
type tridiagonal struct {
	up, down    []float64 // by state: the weights to its neighbors; nil for any other chain
	hasSelfLoop bool
}

// maxTridiagonalRatio limits the intermediate results of the recurrences. Beyond it, the
// general solvers take over, with extended exponents.
const maxTridiagonalRatio = 1e90

// getTridiagonal returns the tridiagonal form, or nil if the chain has none or its method is not [Auto].
func (c *Chain) getTridiagonal(ctx context.Context) (*tridiagonal, error) {
	if c.opt.Method != Auto || c.hasJumps() || c.n <= maxDenseStates || c.g.Edges() > 3*int64(c.n) {
		return nil, nil
	}
	t, err := c.tridiagonal.get(ctx, c.extractTridiagonal)
	if err != nil || t.up == nil {
		return nil, err
	}
	return t, nil
}

func (c *Chain) extractTridiagonal(ctx context.Context) (*tridiagonal, error) {
	scanContext, stopScan := context.WithCancel(ctx)
	defer stopScan()
	up, down := memory.Make[float64](c.n), memory.Make[float64](c.n)
	var hasSelfLoop, hasOtherEdge atomic.Bool
	err := c.g.ScanInRows(scanContext, func(first graph.Node, rows *graph.Adjacency) {
		for i := range graph.Node(len(rows.Offsets) - 1) {
			row := rows.Row(i)
			for k, u := range row.Nodes {
				switch v := first + i; {
				case u == v-1:
					up[u] += row.Weight(k)
				case u == v+1:
					down[u] += row.Weight(k)
				case u != v:
					hasOtherEdge.Store(true)
					stopScan()
					return
				case !hasSelfLoop.Load():
					hasSelfLoop.Store(true)
				}
			}
		}
	})
	switch {
	case err != nil && !hasOtherEdge.Load():
		return nil, err
	case hasOtherEdge.Load() || slices.Contains(up[:c.n-1], 0) || slices.Contains(down[1:], 0):
		return new(tridiagonal), nil
	}
	return &tridiagonal{up, down, hasSelfLoop.Load()}, nil
}

func (t *tridiagonal) getClasses(rates bool) *Classes {
	of := make([]uint32, len(t.up))
	classes := &Classes{[]Class{{uint32(len(of)), 1, Recurrent}}, of, of, of}
	if !t.hasSelfLoop && !rates {
		classes.List[0].Period, classes.Phase = 2, make([]uint32, len(of))
		for v := 1; v < len(of); v += 2 {
			classes.Phase[v] = 1
		}
	}
	return classes
}

// getTimeWeight returns the mean holding time of v, multiplied by the weight that leaves it.
func (c *Chain) getTimeWeight(v graph.Node) float64 {
	if c.opt.Rates {
		return 1 / c.g.WeightUnit(v)
	}
	return c.g.OutWeight(v)
}

func isModerate(x float64) bool { return x < maxTridiagonalRatio && x > 1/maxTridiagonalRatio }

// solveStationary applies detailed balance. It returns false if a ratio is out of range.
func (t *tridiagonal) solveStationary(c *Chain, extended []extfloat.Float) (Stationary, bool) {
	probability, potential := memory.Make[float64](c.n), 1.0
	for v := range probability {
		if v > 0 {
			potential *= t.up[v-1] / t.down[v]
		}
		probability[v] = potential * c.getTimeWeight(graph.Node(v))
		if !isModerate(potential) || !isModerate(probability[v]) {
			return Stationary{}, false
		}
	}
	s, total := Stationary{Probability: probability, ReturnTime: memory.Make[float64](c.n), extended: extended}, vec.SumSlice(probability)
	for v, weight := range probability {
		probability[v], s.ReturnTime[v] = weight/total, c.getStepDuration(graph.Node(v))*total/weight
	}
	for v := range extended {
		extended[v] = extfloat.From(probability[v])
	}
	return s, true
}

// solveHitting eliminates the states in order, as GTH does: with the states below v
// eliminated, time(v) = time[v] + upProbability[v]·time(v+1), and leak is
// 1 − upProbability[v]. to must be sorted. It returns false if a time is out of range.
func (t *tridiagonal) solveHitting(c *Chain, to []graph.Node) (Hitting, bool) {
	time, upProbability := memory.Make[float64](c.n), memory.Make[float64](c.n)
	leak, previous, remaining := 0.0, 0.0, to
	for v := range graph.Node(c.n) {
		if len(remaining) > 0 && remaining[0] == v {
			leak, previous, remaining = 1, 0, remaining[1:]
			continue
		}
		pivot := t.up[v] + t.down[v]*leak
		leak, previous = t.down[v]*leak/pivot, (c.getTimeWeight(v)+t.down[v]*previous)/pivot
		time[v], upProbability[v] = previous, t.up[v]/pivot
		if !isModerate(previous) || !isModerate(pivot) {
			return Hitting{}, false
		}
	}
	for v := c.n - 2; v >= 0; v-- {
		time[v] += upProbability[v] * time[v+1]
	}
	returnTimes := make([]float64, len(to))
	for i, v := range to {
		returnTimes[i] = c.getStepDuration(v) + (t.down[v]*time[max(v, 1)-1]+t.up[v]*time[min(int(v)+1, c.n-1)])/c.g.OutWeight(v)
	}
	for i, v := range to {
		time[v] = returnTimes[i]
	}
	vec.Fill(upProbability, 1)
	return Hitting{Probability: upProbability, MeanSteps: time}, true
}
