package transient

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank/chain/internal/krylov"
)

// forEachChunk calls work for consecutive chunks of [lo, hi), in parallel.
func (s *System) forEachChunk(ctx context.Context, lo, hi int, work func(worker, lo, hi int)) error {
	if hi-lo <= chunkRows {
		work(0, lo, hi)
		return nil
	}
	return s.solver.Pool.For(ctx, s.opt.Threads, (hi-lo+chunkRows-1)/chunkRows, func(worker, i int) error {
		work(worker, lo+i*chunkRows, min(lo+(i+1)*chunkRows, hi))
		return nil
	})
}

// findMax returns the largest result of work over the chunks of [0, n), at least 0. A NaN propagates.
func (s *System) findMax(ctx context.Context, n int, work func(lo, hi int) float64) (result float64, err error) {
	results := make([]float64, n/chunkRows+1)
	err = s.forEachChunk(ctx, 0, n, func(_, lo, hi int) { results[lo/chunkRows] = work(lo, hi) })
	for _, value := range results {
		result = max(result, value)
	}
	return result, err
}

// relax sets dst to one Gauss-Seidel sweep of x = c·source + Qx, started from x. If jacobi
// is set, no row reads a new value, and dst is c·source + Qx.
func (it *iteration) relax[T krylov.Float](ctx context.Context, dst, x []T, source []float64, c float64, jacobi bool) error {
	newValues, stageRows := dst, it.getStageRows()
	if jacobi {
		newValues, stageRows = x, len(x)
	}
	lastStage := (len(x) - 1) / stageRows
	for stage := range lastStage + 1 {
		if it.m.side() == right {
			stage = lastStage - stage
		}
		err := it.forEachChunk(ctx, stage*stageRows, min((stage+1)*stageRows, len(x)), func(worker, lo, hi int) {
			y := dst[lo:hi]
			if c == 0 {
				clear(y)
			} else {
				for i, value := range source[lo:hi] {
					y[i] = T(c * value)
				}
			}
			it.getChunk(worker, lo).addProduct(y, x, newValues)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addProduct adds the product of c and a vector to y, which may be part of newValues.
func (c *chunk) addProduct[T krylov.Float](y, oldValues, newValues []T) {
	indices, values := c.indices, c.values
	for _, s := range c.segments {
		x := oldValues
		if s.isNew {
			x = newValues
		}
		switch {
		case s.kind == longRow:
			y[s.base] += T(sumLongRow(indices[:s.length], values, x))
		case s.kind == nearEntries && &x[s.base] == &y[0]:
			addNearProduct(y, indices[:s.length], values)
		default:
			addTileProduct(y, indices[:s.length], values, x[s.base:])
		}
		indices, values = indices[s.length:], values[s.length:]
	}
}

func addTileProduct[T krylov.Float](y []T, indices []uint32, values []float64, x []T) {
	done := addTilePrefix(y, indices, values, x)
	indices, values = indices[done:], values[done:len(indices)]
	for e, index := range indices {
		y[index%chunkRows] += T(values[e]) * x[index>>rowBits]
	}
}

// addNearProduct is addTileProduct with y as x. The sum of one row is often the source of the
// next, as on a path, so it stays in a register.
func addNearProduct[T krylov.Float](y []T, indices []uint32, values []float64) {
	values = values[:len(indices)]
	previousRow, previous := uint32(chunkRows), T(0)
	for e, index := range indices {
		row, column := index%chunkRows, index>>rowBits
		if column != previousRow {
			previous = y[column]
		}
		previous = y[row] + T(values[e])*previous
		y[row], previousRow = previous, row
	}
}

// sumLongRow returns the dot product of a sparse row and x. No term passes through more than
// maxPlainSumLength uncompensated additions.
func sumLongRow[T krylov.Float](columns []uint32, values []float64, x []T) float64 {
	var total vec.Sum
	for len(columns) > 0 {
		run := columns[:min(len(columns), 2*maxPlainSumLength)]
		columns = columns[len(run):]
		var s0, s1, s2, s3 float64
		for ; len(run) >= 4 && len(values) >= 4; run, values = run[4:], values[4:] {
			s0, s1, s2, s3 = s0+values[0]*float64(x[run[0]]), s1+values[1]*float64(x[run[1]]), s2+values[2]*float64(x[run[2]]), s3+values[3]*float64(x[run[3]])
		}
		for e, column := range run {
			s0 += values[e] * float64(x[column])
		}
		total.Add((s0 + s1) + (s2 + s3))
	}
	return total.Value()
}

// computeResidual computes r = input − Ax, where a nil input is zero and x is not negative.
// If isUpperBound is set, dst is then at least the exact |r|, and otherwise at most the exact −r.
//
// An exit weight is off by at most five roundings. Dividing by it adds one, the products
// one, a plain sum one a term, the sum of such sums two, and two are margin. The last term
// covers the underflow of entries of Q, and of their products.
func (it *iteration) computeResidual(ctx context.Context, dst, input, x []float64, isUpperBound bool) error {
	if err := it.relax(ctx, dst, x, nil, 0, true); err != nil {
		return err
	}
	maxValue, err := it.findMax(ctx, len(x), func(lo, hi int) float64 { return findLargest(x[lo:hi]) })
	if err != nil {
		return err
	}
	underflow, offsets := 1e-300*max(1, maxValue), it.edges.Offsets
	return it.forEachChunk(ctx, 0, len(x), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			v := it.b.states[i]
			edgeCount := offsets[v+1] - offsets[v]
			terms, r := float64(edgeCount), dst[i]-x[i]
			rounding := (float64(11+min(edgeCount, maxPlainSumLength))+terms*terms*model.Roundoff)*dst[i] + 2*math.Abs(r)
			if input != nil {
				r += input[i]
				rounding += 12 * input[i]
			}
			rounding = model.Roundoff*(rounding+2*math.Abs(r)) + underflow
			if isUpperBound {
				dst[i] = math.Abs(r) + rounding
			} else {
				dst[i] = -r - rounding
			}
		}
	})
}

// findLargest returns the largest entry of x, at least 0. It ignores NaN, which makes it
// several times as fast as slices.Max.
func findLargest(x []float64) (largest float64) {
	for _, value := range x {
		if value > largest {
			largest = value
		}
	}
	return largest
}
