package build

import (
	"context"
	"math"
	"math/bits"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// forEachGroup visits the groups of the unsorted batches. All groups of a column are
// visited by one worker, in order.
func (b *Builder) forEachGroup(ctx context.Context, threads int, visit func(col uint32, values []float64)) error {
	// Columns are partitioned among owners. Each scans every group, so more would gain
	// little.
	owners := uint32(1) << min(3, bits.Len(uint(parallel.ResolveThreadCount(threads)))-1)
	if b.spill != nil {
		owners = min(owners, 2) // each also reads the whole spill file
	}
	return parallel.For(ctx, threads, int(owners), func(_, owner int) error {
		var ends []uint32
		var buffer []uint64
		for _, descriptor := range b.batches {
			batch, err := b.loadBatch(descriptor, &buffer)
			if err != nil {
				return err
			}
			ends = batch.getGroupEnds(ends)
			start := uint32(0)
			for g, col := range batch.cols {
				if col>>10&(owners-1) == uint32(owner) {
					visit(col, batch.values[start:ends[g]])
				}
				start = ends[g]
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
}

// sumColumns sets columns.Sums by compensated summation, rescaling columns if
// requested.
func (b *Builder) sumColumns(ctx context.Context, columns *matrix.Columns, opt Options) error {
	sums := make([]vec.Sum, opt.N)
	err := b.forEachGroup(ctx, opt.Threads, func(col uint32, values []float64) {
		sum := sums[col]
		for _, v := range values {
			sum.Add(v)
		}
		sums[col] = sum
	})
	columns.Sums = memory.Make[float64](opt.N)
	for v, sum := range sums {
		columns.Sums[v] = sum.Value()
		switch total := columns.Sums[v]; {
		case !opt.Rescale || total == 0:
		case total < 1/matrix.ScaleFactor:
			columns.ScaledUp = append(columns.ScaledUp, uint32(v))
		case !(total <= matrix.ScaleFactor):
			columns.ScaledDown = append(columns.ScaledDown, uint32(v))
		}
	}
	memory.Release(memory.Bytes(sums))
	if err != nil || !opt.Rescale || len(columns.ScaledUp)+len(columns.ScaledDown) == 0 {
		return err
	}
	err = b.transformBatches(ctx, opt.Threads, func(batch *batch) error {
		i := uint32(0)
		for g, end := range batch.getGroupEnds(nil) {
			for unit := columns.Unit(batch.cols[g]); i < end; i++ {
				batch.values[i] = max(batch.values[i]/unit, math.SmallestNonzeroFloat64)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	opt.Rescale = false
	memory.Release(columns.Sums)
	return b.sumColumns(ctx, columns, opt)
}
