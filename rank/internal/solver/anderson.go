package solver

import (
	"context"
	"iter"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// anderson implements Anderson acceleration of a [Relaxation] x ← G(x). With the residual
// f = G(x) − x, it keeps the last few differences Δf and ΔG, finds the γ that minimizes
// ‖f − Δf·γ‖₂, and steps to G(x) − ΔG·γ.
//
// The history is in single precision, as are most evaluations of G. Their rounding errors
// are relative to the steps, and accumulate in f as a drift. Before the drift is
// significant, one evaluation in double precision replaces f (residual replacement).
type anderson struct {
	depth   int
	storage []float32
	blocks  [][]float32 // for each block, the history of each chunk in turn
	steps   int         // since the last restart
	gram    []float64   // inner products of the Δf
	factor  []float64
	gamma   []float64
	weights []float32 // −γ

	isIncremental bool    // the next evaluation is in single precision
	pathLength    float64 // the sum of the steps' L1 norms since f was exact
}

const (
	// chunkLength is the number of entries processed together, to stay in the L1 cache.
	chunkLength = 2048
	// historyScale multiplies the history, to keep its squares in float32 range.
	historyScale = 0x1p40
)

// minResidualToPath is the ratio of ‖f‖₁ to pathLength below which f is replaced.
const minResidualToPath = 3e-6

func newAnderson(r *Relaxation, blockCount, depth int) *anderson {
	a := &anderson{depth: depth, blocks: make([][]float32, blockCount), weights: make([]float32, depth)}
	matrices := make([]float64, 2*depth*depth+depth)
	a.gram, a.factor, a.gamma = matrices[:depth*depth], matrices[depth*depth:2*depth*depth], matrices[2*depth*depth:]
	stateLength := 0
	for i := range a.blocks {
		stateLength += r.StateLength(i)
	}
	a.storage = memory.Make[float32](historyVectors(depth) * stateLength)
	for i, free := 0, a.storage; i < blockCount; i++ {
		size := historyVectors(depth) * r.StateLength(i)
		a.blocks[i], free = free[:size], free[size:]
	}
	return a
}

func historyVectors(depth int) int { return 1 + 2*max(1, depth) }

func (a *anderson) slotCount() int { return max(1, a.depth) }

// A historyChunk holds, for a range of a block's state, f and each slot's Δf and ΔG.
// Between an update and the next evaluation, the newest ΔG holds the step minus f.
type historyChunk struct {
	data                      []float32
	offset, length, slotCount int
}

func (h historyChunk) f() []float32          { return h.data[:h.length] }
func (h historyChunk) df(slot int) []float32 { return h.data[(1+slot)*h.length:][:h.length] }
func (h historyChunk) dg(slot int) []float32 { return h.dgs()[slot*h.length:][:h.length] }
func (h historyChunk) dgs() []float32        { return h.data[(1+h.slotCount)*h.length:] }

// chunks yields the history of a block whose state has the given length.
func (a *anderson) chunks(block, length int) iter.Seq[historyChunk] {
	return func(yield func(historyChunk) bool) {
		for offset := 0; offset < length; offset += chunkLength {
			if !yield(historyChunk{a.blocks[block][offset*historyVectors(a.depth):], offset, min(chunkLength, length-offset), a.slotCount()}) {
				return
			}
		}
	}
}

// getNewestSlot returns the slot of the latest differences, and how many slots are in use.
func (a *anderson) getNewestSlot() (slot, used int) {
	return (a.steps + a.slotCount() - 1) % a.slotCount(), min(a.steps, a.depth)
}

// restart empties the history. residualNorm estimates ‖f‖₁; if that is large, even the
// first evaluation is incremental, as a step from 0.
func (a *anderson) restart(ctx context.Context, r *Relaxation, residualNorm float64) error {
	a.steps, a.pathLength, a.isIncremental = 0, 0, r.canIncrement && residualNorm > 100*minResidualToPath
	if !a.isIncremental {
		return nil
	}
	slot, _ := a.getNewestSlot()
	a.pathLength = 1
	_, err := r.Increment(ctx, func(block int, x []float64, step []float32) float64 {
		vec.ToFloat32(step, historyScale, x)
		for h := range a.chunks(block, len(x)) {
			clear(h.f())
			copy(h.dg(slot), step[h.offset:])
		}
		return 0
	})
	return err
}

// evaluate applies G and computes γ. It returns ‖f‖₁, and the factor by which the
// combination is expected to reduce f.
func (a *anderson) evaluate(ctx context.Context, r *Relaxation) (norm, reduction float64, err error) {
	slot, used := a.getNewestSlot()
	addInnerProducts := func(h historyChunk, sums []float64) {
		ff, _ := vec.Dots(h.f(), h.f(), h.f())
		sums[1] += ff
		for j := range used {
			withF, withNewest := vec.Dots(h.df(j), h.f(), h.df(slot))
			sums[2+j] += withF
			sums[2+used+j] += withNewest
		}
	}
	var sums []float64
	if a.isIncremental {
		sums, err = r.ApplyIncrement(ctx, 2+2*used, historyScale, func(block int, step []float32) {
			for h := range a.chunks(block, len(step)) {
				vec.AddFloat32(step[h.offset:][:h.length], h.f(), h.dg(slot))
			}
		}, func(block int, image []float32, sums []float64) {
			for h := range a.chunks(block, len(image)) {
				sums[0] += vec.RecordResidualFloat32(h.f(), h.df(slot), h.dg(slot), image[h.offset:])
				addInnerProducts(h, sums)
			}
		})
	} else {
		sums, err = r.Apply(ctx, 2+2*used, func(block int, x, image, sums []float64) {
			for h := range a.chunks(block, len(x)) {
				if a.steps == 0 { // a fresh page that is read before it is written faults twice
					clear(h.f())
					clear(h.dg(slot))
				}
				sums[0] += vec.RecordResidual(h.f(), h.df(slot), h.dg(slot), image[h.offset:], x[h.offset:], historyScale)
				addInnerProducts(h, sums)
			}
		})
	}
	if err != nil {
		return 0, 0, err
	}
	for j, dot := range sums[2+used:] {
		a.gram[j*a.depth+slot], a.gram[slot*a.depth+j] = dot, dot
	}
	return sums[0] / historyScale, a.solveLeastSquares(sums[2:2+used], sums[1]), nil
}

// solveLeastSquares solves the normal equations for γ, given each Δf·f and f·f, and returns
// the fraction of f that remains. If they are ill-conditioned, γ is zero.
func (a *anderson) solveLeastSquares(dots []float64, ff float64) float64 {
	n := len(dots)
	clear(a.gamma)
	if n == 0 {
		return 1
	}
	copy(a.factor, a.gram)
	for j := range n {
		a.factor[j*a.depth+j] *= 1 + 1e-6 // regularize at the accuracy of the inner products
	}
	triangle, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: a.depth, Data: a.factor})
	if !ok {
		return 1
	}
	copy(a.gamma, dots)
	lapack64.Potrs(triangle, blas64.General{Rows: n, Cols: 1, Stride: 1, Data: a.gamma})
	removed := 0.0
	for j, dot := range dots {
		removed += a.gamma[j] * dot / ff
	}
	if !(removed >= 0 && removed < 1.001) {
		clear(a.gamma)
		return 1
	}
	return math.Sqrt(max(1e-6, 1-removed))
}

// applyUpdate takes the step that evaluate computed. nextNorm estimates the next ‖f‖₁.
// The last step of a relaxation is clamped at zero.
func (a *anderson) applyUpdate(ctx context.Context, r *Relaxation, nextNorm float64, isLast bool) error {
	_, used := a.getNewestSlot()
	a.steps++
	next, _ := a.getNewestSlot()
	weights := a.weights[:used]
	for j := range weights {
		weights[j] = float32(-a.gamma[j])
	}
	// The correction to G(x) replaces the oldest ΔG. Adding the next f makes it the newest.
	updateChunk := func(h historyChunk, x []float64) {
		vec.ApplyAndersonUpdate(x[h.offset:][:h.length], 1/historyScale, h.dg(next), h.f(), h.dgs(), weights)
	}
	a.isIncremental = r.canIncrement && !isLast && nextNorm >= minResidualToPath*a.pathLength
	if !a.isIncremental {
		a.pathLength = 0
		return r.Update(ctx, func(block int, x []float64) {
			for h := range a.chunks(block, len(x)) {
				updateChunk(h, x)
			}
			if isLast {
				vec.ClampNegative(x)
			}
		})
	}
	stepNorm, err := r.Increment(ctx, func(block int, x []float64, step []float32) (norm float64) {
		for h := range a.chunks(block, len(x)) {
			updateChunk(h, x)
			norm += vec.AddFloat32(step[h.offset:][:h.length], h.f(), h.dg(next))
		}
		return norm
	})
	a.pathLength += stepNorm / historyScale
	return err
}
