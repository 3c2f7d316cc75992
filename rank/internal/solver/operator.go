package solver

import (
	"cmp"
	"context"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// An Operator applies a [model.Model] to a graph. It holds the current vector by position.
//
// If the matrix is a shard, the operator holds only its rows of the vector, and every
// process makes the same calls.
type Operator struct {
	model.Model
	executor
	byPosition model.Model // Model with the shard's range of each vector, by position
	threads    int

	x                []float64
	far, next        []float64 // exports of x, and of the pass in progress
	nonDanglingMass  float64
	danglingMass     float64
	stepDanglingMass float64 // the dangling mass in the power step that gave x, or NaN

	// Passes counts the edges read so far, as a multiple of all edges.
	Passes float64
}

// newOperator returns the operator of a normalized model. [Operator.Reset] must follow.
func newOperator(plan memoryPlan, params model.Model) *Operator {
	o, m := &Operator{Model: params, byPosition: params, executor: newExecutor(plan), threads: plan.threads}, plan.matrix
	o.x, o.far, o.next = memory.Make[float64](m.RowCount()), memory.Make[float64](m.FarLength()), memory.Make[float64](m.FarLength())
	if params.Teleport != nil {
		o.byPosition.Teleport = memory.Make[float64](m.RowCount())
	}
	if params.DanglingTo != nil {
		o.byPosition.DanglingTo = memory.Make[float64](m.RowCount())
	}
	return o
}

// Reuse switches o to another plan and model, and reports whether its buffers suit them.
// [Operator.Reset] must follow.
func (o *Operator) Reuse(plan memoryPlan, params model.Model) bool {
	if plan.threads != o.threads || params.Dangling != o.Dangling || (params.Teleport == nil) != (o.Teleport == nil) {
		return false
	}
	o.m, o.Model, o.byPosition.Damping, o.Passes = plan.matrix, params, params.Damping, 0
	return true
}

// Reset sets the vector to the probability vector start, which is by node, or to
// the teleport vector if start is nil.
func (o *Operator) Reset(ctx context.Context, start []float64) error {
	if start == nil {
		start = o.Teleport
	}
	return o.updateVector(ctx, func(_ int, b *matrix.Block, x []float64) {
		for _, pair := range [...][2][]float64{{o.byPosition.Teleport, o.Teleport}, {o.byPosition.DanglingTo, o.DanglingTo}, {o.x, start}} {
			if dst, byNode := pair[0], pair[1]; byNode != nil {
				b.Gather(sliceBlock(b, dst), byNode[o.shard.FirstRow:])
			}
		}
		if start == nil {
			vec.Fill(x, 1/float64(o.shard.Rows))
		}
	})
}

// Mass returns the sum of the vector.
func (o *Operator) Mass() float64 { return o.nonDanglingMass + o.danglingMass }

// sliceBlock returns a block's range of a vector.
func sliceBlock[T any](b *matrix.Block, x []T) []T { return x[b.FirstRow():][:b.RowCount()] }

func (o *Operator) countReads(group matrix.RowGroup) float64 {
	return o.shard.Reads[group].Near + o.shard.Reads[group].Far
}

func (o *Operator) addPasses(readCount float64) {
	o.Passes += readCount / max(1, o.countReads(matrix.NonDangling)+o.countReads(matrix.Dangling))
}

// updateVector applies update to each block of the vector, and then recomputes its
// exports and its mass.
func (o *Operator) updateVector(ctx context.Context, update func(i int, b *matrix.Block, x []float64)) error {
	o.resetSums(2)
	err := o.forEachBlock(ctx, o.allBatches, func(i int, b *matrix.Block, w *worker, mass []float64) {
		x := sliceBlock(b, o.x)
		update(i, b, x)
		sumBlockMass(b, x, mass)
		b.ScaleAndExport(o.far, x, w.getWorkspace[float64](o.m))
	})
	if err != nil {
		return err
	}
	if _, err := o.reduceMass(ctx); err != nil {
		return err
	}
	return o.shard.Exchange(ctx, o.far)
}

// reduceMass returns the totals of a pass that changed the vector, the first two of which
// are from sumBlockMass.
func (o *Operator) reduceMass(ctx context.Context) ([]float64, error) {
	sums, err := o.reduceSums(ctx)
	o.nonDanglingMass, o.danglingMass, o.stepDanglingMass = sums[0], sums[1], math.NaN()
	return sums, err
}

// sumBlockMass writes the non-dangling and the dangling mass of x to mass.
func sumBlockMass(b *matrix.Block, x, mass []float64) {
	mass[0], mass[1] = vec.SumSlice(x[:b.NonDanglingCount()]), vec.SumSlice(x[b.NonDanglingCount():])
}

// Step scales the vector, which must be non-negative, to sum to 1 and applies T.
// It returns the L1 length of the step, for [model.Model.StepBound].
func (o *Operator) Step(ctx context.Context) (stepNorm float64, err error) {
	scale := 1 / o.Mass()
	danglingMass := o.danglingMass * scale
	o.m.ClearZeroSlots(o.next)
	o.resetSums(3)
	err = o.multiply(ctx, o.allBatches, product[float64]{
		far: o.far, scale: o.Damping * scale, lastGroup: matrix.Dangling, stageCount: matrix.FarStages,
		begin: func(b *matrix.Block, y []float64, _ *worker) {
			o.byPosition.FillJumpTerms(y, b.FirstRow(), o.shard.Rows, 1, danglingMass)
		},
		finish: func(_ int, b *matrix.Block, y []float64, w *worker, sums []float64) {
			x, near, firstDangling := sliceBlock(b, o.x), w.getWorkspace[float64](o.m), b.NonDanglingCount()
			b.LoadSources(x, near)
			b.AddNearProduct(matrix.NonDangling, y, o.Damping*scale, near)
			b.AddNearProduct(matrix.Dangling, y, o.Damping*scale, near)
			if o.HasDanglingSelfLoops() {
				vec.AddScaled(y[firstDangling:], y[firstDangling:], o.Damping*scale, x[firstDangling:])
			}
			sums[2] = vec.Replace(x, scale, y)
			b.ScaleAndExport(o.next, y, near)
			sumBlockMass(b, y, sums)
		},
	})
	if err != nil {
		return 0, err
	}
	sums, err := o.reduceMass(ctx)
	if err != nil {
		return 0, err
	}
	o.far, o.next, o.stepDanglingMass = o.next, o.far, danglingMass
	o.Passes++
	return sums[2], o.shard.Exchange(ctx, o.far)
}

// CopyTo writes the vector to dst, by node. dst may be the vector itself.
func (o *Operator) CopyTo(ctx context.Context, dst []float64) error {
	o.resetSums(0)
	return o.forEachBlock(ctx, o.allBatches, func(_ int, b *matrix.Block, w *worker, _ []float64) {
		x := w.getScratch[float64](b.RowCount())
		copy(x, sliceBlock(b, o.x))
		b.Scatter(dst, x)
	})
}

// CopyScores returns the vector by node.
func (o *Operator) CopyScores() []float64 {
	x := memory.Make[float64](len(o.x))
	_ = o.CopyTo(context.Background(), x) // the next pass reports a fault in a mapped file
	return x
}

// TakeScores returns the vector by node, on the root process, and invalidates o.
func (o *Operator) TakeScores(ctx context.Context) ([]float64, error) {
	err := cmp.Or(o.CopyTo(ctx, o.x), o.m.CheckUnchanged())
	for _, vector := range [...][]float64{o.far, o.next, o.byPosition.Teleport, o.byPosition.DanglingTo} {
		memory.Release(vector)
	}
	if err != nil || o.shard.SingleProcess {
		return o.x, err
	}
	var scores []float64
	if o.shard.IsRoot {
		scores = memory.Make[float64](o.shard.Rows)[:0]
	}
	err = o.shard.Gather(ctx, o.x, func(chunk []float64) error {
		scores = append(scores, chunk...)
		return nil
	})
	return scores, err
}
