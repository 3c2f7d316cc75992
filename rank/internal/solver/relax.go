package solver

import (
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// A Relaxation is a block Gauss-Seidel iteration: an affine map G(x) = Kx + g whose fixed
// point is PageRank up to scale, and which converges in fewer passes than T. It proves
// nothing; an [Operator.Step] after [Relaxation.Close] does that.
//
// G sweeps each block several times while it is in cache. Blocks are updated in waves
// (a multicolor ordering), and each wave reads the new values of those before it. The
// order is fixed, so the result does not depend on the thread count.
//
// G(x) is evaluated either exactly, in float64, or incrementally as G(x − s) + Ks for the
// last step s, in float32. The rounding error of the latter is relative to s.
//
// Dangling nodes affect no other node, so they are left out of the state until Close,
// unless their mass is distributed other than by the teleport vector.
type Relaxation struct {
	o      *Operator
	sweeps int // of each block in one application

	excludesDangling bool
	conservesMass    bool // the teleport term is proportional to the mass of x, so g = 0
	skipsConstants   bool // nodes with no in-edge are at their fixed point, so steps are 0 there
	returnsLostMass  bool // see getJumpMasses
	canIncrement     bool

	initialNonDanglingMass, initialDanglingMass float64
	appliedMasses                               [2]float64 // getJumpMasses at the last application
}

// isFarDominated reports whether most reads of a relaxation are far.
func isFarDominated(shard matrix.Shard) bool {
	return shard.Reads[matrix.NonDangling].Far >= shard.Reads[matrix.NonDangling].Near
}

// hasLocality reports whether near reads are several times more frequent than they
// would be in a random order of the nodes.
func hasLocality(shard matrix.Shard) bool {
	reads := shard.Reads[matrix.NonDangling]
	return reads.Near > 4*(reads.Near+reads.Far)/float64(shard.BlockCount)
}

// Relax starts a relaxation from the current vector, which sums to 1. It makes the given
// number of sweeps. Without acceleration, conservesMass must be set: an error in the
// total mass would otherwise decay only as fast as a power of the damping.
func (o *Operator) Relax(sweeps int, conservesMass bool) *Relaxation {
	r := &Relaxation{
		o: o, sweeps: sweeps, excludesDangling: o.ExcludesDanglingNodes() && !conservesMass, conservesMass: conservesMass,
		canIncrement: !o.m.Weighted(), initialNonDanglingMass: o.nonDanglingMass, initialDanglingMass: o.danglingMass,
	}
	if r.excludesDangling && r.canIncrement && o.shard.Reads[matrix.NonDangling].Constant > 0 && !math.IsNaN(o.stepDanglingMass) {
		r.skipsConstants, r.initialDanglingMass = true, o.stepDanglingMass
	}
	r.returnsLostMass = r.sweeps == 1 && !r.skipsConstants
	return r
}

// EstimateCosts estimates, roughly in nanoseconds, a power step, an application with its
// update, and one pass over the state in single precision.
func (r *Relaxation) EstimateCosts() (step, relax, state float64) {
	const near, far, row, call = 0.5, 1.7, 1.5, 100
	nonDangling, dangling := r.o.shard.Reads[matrix.NonDangling], r.o.shard.Reads[matrix.Dangling]
	danglingCost := near*dangling.Near + far*dangling.Far + row*dangling.Rows
	step = near*nonDangling.Near + far*nonDangling.Far + row*nonDangling.Rows + danglingCost + 3*call
	relax = float64(r.sweeps)*(near*nonDangling.Near+row/4*nonDangling.Rows) + far*nonDangling.Far + row*nonDangling.Rows + 6*call
	if r.excludesDangling {
		return step, relax, nonDangling.Rows + call
	}
	return step, relax + danglingCost, nonDangling.Rows + dangling.Rows + call
}

// StateLength returns the length of the state in block i.
func (r *Relaxation) StateLength(i int) int {
	if r.excludesDangling {
		return r.o.m.Block(i).NonDanglingCount()
	}
	return r.o.m.Block(i).RowCount()
}

// getJumpMasses returns the total and the dangling mass in the teleport and dangling terms
// of G. If dangling nodes are excluded, these only set the scale of the solution. A single
// sweep is then nearly T, and converges faster if it is given the mass that the other nodes
// have lost, as T would be.
func (r *Relaxation) getJumpMasses() [2]float64 {
	switch {
	case r.conservesMass:
		return [...]float64{r.o.Mass(), r.o.danglingMass}
	case !r.excludesDangling:
		return [...]float64{1, r.o.danglingMass}
	case r.returnsLostMass:
		return [...]float64{1, r.initialDanglingMass + r.initialNonDanglingMass - r.o.nonDanglingMass}
	}
	return [...]float64{1, r.initialDanglingMass}
}

// Apply passes each block's state x and G(x) to use, and returns the totals of the
// sumCount partial sums of each call. The state does not change.
func (r *Relaxation) Apply(ctx context.Context, sumCount int, use func(block int, x, image, sums []float64)) ([]float64, error) {
	o := r.o
	r.appliedMasses = r.getJumpMasses()
	getState := func(i int, _ *worker) []float64 { return sliceBlock(o.m.Block(i), o.x)[:r.StateLength(i)] }
	return r.sweep(ctx, sumCount, o.far, o.next, matrix.FarStages, func(b *matrix.Block, y []float64, _ *worker) {
		o.byPosition.FillJumpTerms(y, b.FirstRow(), o.shard.Rows, r.appliedMasses[0], r.appliedMasses[1])
	}, getState, func(i int, y, sums []float64) { use(i, getState(i, nil), y, sums) })
}

// getFarFloat32 returns the two far vectors of an incremental application.
func (r *Relaxation) getFarFloat32() (far, next []float32) {
	both := memory.Cast[float32](r.o.next)
	return both[:len(r.o.next)], both[len(r.o.next):]
}

// ApplyIncrement passes each block's scale·(G(x) − G(x − s)) to use, where loadStep gives
// scale·s, as it did to [Relaxation.Increment]. In the first application s is x, and the
// result is scale·G(x).
func (r *Relaxation) ApplyIncrement(ctx context.Context, sumCount int, scale float64, loadStep func(block int, s []float32), use func(block int, image []float32, sums []float64)) ([]float64, error) {
	o, previous, stageCount := r.o, r.appliedMasses, matrix.FarStages
	r.appliedMasses = r.getJumpMasses()
	if r.skipsConstants && previous[0] != 0 {
		stageCount = matrix.VariableStages
	}
	far, next := r.getFarFloat32()
	return r.sweep(ctx, sumCount, far, next, stageCount, func(b *matrix.Block, y []float32, w *worker) {
		if r.appliedMasses == previous {
			clear(y)
			return
		}
		jumpTerms := w.getScratch[float64](len(y))
		o.byPosition.FillJumpTerms(jumpTerms, b.FirstRow(), o.shard.Rows, r.appliedMasses[0]-previous[0], r.appliedMasses[1]-previous[1])
		vec.ToFloat32(y, scale, jumpTerms)
	}, func(i int, w *worker) []float32 {
		step := w.getScratch[float32](r.StateLength(i))
		loadStep(i, step)
		return step
	}, use)
}

// sweep passes each block's Kx + y to use, where begin sets y and getInput returns x, whose
// exports are in far. It overwrites far and next.
func (r *Relaxation) sweep[T matrix.Float](ctx context.Context, sumCount int, far, next []T, stageCount int,
	begin func(b *matrix.Block, y []T, w *worker), getInput func(i int, w *worker) []T, use func(i int, y []T, sums []float64),
) ([]float64, error) {
	o, isLastWave := r.o, false
	p := product[T]{far: far, scale: o.Damping, stageCount: stageCount, begin: begin}
	reads := o.shard.Reads[matrix.NonDangling]
	readCount := float64(r.sweeps)*reads.Near + reads.Far
	if stageCount < matrix.FarStages {
		readCount -= reads.Constant
	}
	if !r.excludesDangling {
		p.lastGroup, readCount = matrix.Dangling, readCount+o.countReads(matrix.Dangling)
	}
	p.finish = func(i int, b *matrix.Block, y []T, w *worker, sums []float64) {
		near := w.getWorkspace[T](o.m)
		b.LoadSources(getInput(i, w), near)
		b.Relax(y, o.Damping, r.sweeps, near)
		if !r.excludesDangling {
			finishDanglingRows(o, b, y, near)
		}
		if !isLastWave {
			b.Export(next, near)
		}
		use(i, y, sums)
	}
	o.addPasses(readCount)
	o.resetSums(sumCount)
	for k, wave := range o.waves {
		isLastWave = k == len(o.waves)-1
		err := o.multiply(ctx, wave, p)
		if err == nil && !isLastWave {
			err = o.forEachBlock(ctx, wave, func(_ int, b *matrix.Block, _ *worker, _ []float64) { b.CopyExports(far, next) })
		}
		if err == nil && !isLastWave {
			err = matrix.Exchange(ctx, o.shard, far)
		}
		if err != nil {
			return nil, err
		}
	}
	return o.reduceSums(ctx)
}

// finishDanglingRows adds the near product to the dangling rows of y, and solves for their
// self-loops if they have any.
func finishDanglingRows[T matrix.Float](o *Operator, b *matrix.Block, y []T, near *matrix.Workspace[T]) {
	b.AddNearProduct(matrix.Dangling, y, o.Damping, near)
	if o.HasDanglingSelfLoops() {
		factor := T(1 / (1 - o.Damping))
		for i := b.NonDanglingCount(); i < len(y); i++ {
			y[i] *= factor
		}
	}
}

// Update applies update to each block's state, and prepares for [Relaxation.Apply] or
// [Relaxation.Close].
func (r *Relaxation) Update(ctx context.Context, update func(block int, x []float64)) error {
	return r.o.updateVector(ctx, func(i int, _ *matrix.Block, x []float64) { update(i, x[:r.StateLength(i)]) })
}

// Increment is [Relaxation.Update], but prepares for [Relaxation.ApplyIncrement]. update
// also writes its scaled step to s, and returns a number; Increment returns their sum.
func (r *Relaxation) Increment(ctx context.Context, update func(block int, x []float64, s []float32) float64) (float64, error) {
	o := r.o
	far, _ := r.getFarFloat32()
	o.m.ClearZeroSlots(far)
	o.resetSums(3)
	err := o.forEachBlock(ctx, o.allBatches, func(i int, b *matrix.Block, w *worker, sums []float64) {
		x, step := sliceBlock(b, o.x)[:r.StateLength(i)], w.getScratch[float32](r.StateLength(i))
		sums[2] = update(i, x, step)
		if !r.excludesDangling || r.returnsLostMass {
			sumBlockMass(b, x, sums)
		}
		b.ScaleAndExport(far, step, w.getWorkspace[float32](o.m))
	})
	if err != nil {
		return 0, err
	}
	sums, err := o.reduceMass(ctx)
	if err != nil {
		return 0, err
	}
	return sums[2], matrix.Exchange(ctx, o.shard, far)
}

// Close computes the scores that the state leaves out. It follows a [Relaxation.Update]
// to a non-negative state.
func (r *Relaxation) Close(ctx context.Context) error {
	if !r.excludesDangling {
		return nil
	}
	o, danglingMass := r.o, max(0, r.getJumpMasses()[1])
	o.addPasses(o.countReads(matrix.Dangling))
	o.resetSums(1)
	err := o.multiply(ctx, o.allBatches, product[float64]{
		far: o.far, scale: o.Damping, firstGroup: matrix.Dangling, lastGroup: matrix.Dangling, stageCount: matrix.FarStages,
		begin: func(b *matrix.Block, y []float64, _ *worker) {
			o.byPosition.FillJumpTerms(y[b.NonDanglingCount():], b.FirstRow()+b.NonDanglingCount(), o.shard.Rows, 1, danglingMass)
		},
		finish: func(_ int, b *matrix.Block, y []float64, w *worker, mass []float64) {
			if x, first := sliceBlock(b, o.x), b.NonDanglingCount(); first < len(x) {
				near := w.getWorkspace[float64](o.m)
				b.LoadSources(x, near)
				finishDanglingRows(o, b, y, near)
				copy(x[first:], y[first:])
				mass[0] = vec.SumSlice(y[first:])
			}
		},
	})
	if err != nil {
		return err
	}
	mass, err := o.reduceSums(ctx)
	o.danglingMass = mass[0]
	return err
}

func clampNegative(_ int, x []float64) { vec.ClampNegative(x) }

// Estimate returns, by node, the probability vector that closing now would give.
func (r *Relaxation) Estimate() []float64 {
	trial, o := *r, *r.o
	trial.o, o.x, o.far, o.blockSums, o.totals = &o, slices.Clone(o.x), slices.Clone(o.far), nil, nil
	// The next pass of the solve reports a fault in a mapped file.
	_ = trial.Update(context.Background(), clampNegative)
	_ = trial.Close(context.Background())
	x := o.CopyScores()
	for i := range x {
		x[i] /= o.Mass()
	}
	return x
}

// SavedDanglingMass returns the argument of [Operator.RestoreDanglingScores] for the
// current state, which is NaN if the state includes the dangling nodes.
func (r *Relaxation) SavedDanglingMass() float64 {
	if !r.excludesDangling {
		return math.NaN()
	}
	return r.getJumpMasses()[1]
}

// RestoreDanglingScores completes a vector that was saved during a relaxation.
func (o *Operator) RestoreDanglingScores(ctx context.Context, danglingMass float64) error {
	r := o.Relax(1, math.IsNaN(danglingMass))
	if err := r.Update(ctx, clampNegative); err != nil {
		return err
	}
	r.initialNonDanglingMass, r.initialDanglingMass = o.nonDanglingMass, danglingMass
	return r.Close(ctx)
}
