package matrix

import (
	"iter"
	"unsafe"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// A Workspace holds one worker's near vector, for one block at a time.
type Workspace[T Float] struct {
	near        []T
	sources     []T // the part of near that has a value for each position
	inverseSums []T // of the block last loaded
}

// nearLength returns the length of the near vector for a block of rowCount rows.
func nearLength(rowCount int) int { return nearBase + rowCount + min(maxSharedRows, rowCount+lanes) }

// NewWorkspace returns a workspace for any block of m.
func NewWorkspace[T Float](m *Matrix) *Workspace[T] {
	w := &Workspace[T]{near: make([]T, nearLength(m.MaxBlockRows()))}
	w.sources = w.near[nearBase:][:m.MaxBlockRows()]
	return w
}

// LoadSources loads x, divided by the column sums, into w as the block's near vector.
func (b *Block) LoadSources[T Float](x []T, w *Workspace[T]) {
	sources := w.sources[:len(b.inverseSums)]
	if isFloat32[T]() {
		w.inverseSums = memory.Resize(w.inverseSums, len(sources))
		vec.MulFloat32(memory.Cast[float32](sources), memory.Cast[float32](w.inverseSums), memory.Cast[float32](x), b.inverseSums)
	} else {
		w.inverseSums = memory.Cast[T](b.inverseSums)
		vec.Mul(memory.Cast[float64](sources), memory.Cast[float64](x), b.inverseSums)
	}
}

// exportedRanges yields each range of far that b writes, with its positions.
func exportedRanges[T memory.Number](b *Block, far []T) iter.Seq2[[]T, []uint16] {
	return func(yield func([]T, []uint16) bool) {
		positions := b.exports
		for _, span := range b.spans {
			if !yield(far[span.Slot:][:span.Count], positions[:span.Count]) {
				return
			}
			positions = positions[span.Count:]
		}
	}
}

// Export writes the values of w's near vector that other blocks read to far.
func (b *Block) Export[T Float](far []T, w *Workspace[T]) {
	sources := unsafe.Pointer(&w.sources[0])
	for dst, positions := range exportedRanges(b, far) {
		for ; len(positions) >= 4 && len(dst) >= 4; dst, positions = dst[4:], positions[4:] {
			dst[0], dst[1] = *element[T](sources, positions[0]), *element[T](sources, positions[1])
			dst[2], dst[3] = *element[T](sources, positions[2]), *element[T](sources, positions[3])
		}
		for i, position := range positions {
			dst[i] = *element[T](sources, position)
		}
	}
}

// ScaleAndExport is [Block.LoadSources] and [Block.Export], but may leave the near
// vector incomplete.
func (b *Block) ScaleAndExport[T Float](far, x []T, w *Workspace[T]) {
	if lanes*len(b.exports) > len(b.inverseSums) { // most cache lines hold an export
		b.LoadSources(x, w)
	} else {
		for _, position := range b.exports {
			w.sources[position] = x[position] * T(b.inverseSums[position])
		}
	}
	b.Export(far, w)
}

// ClearZeroSlots zeroes the slots of far that padding reads. It may overwrite others, so
// it must precede the exports.
func (m *Matrix) ClearZeroSlots[T Float](far []T) {
	for slot := 0; slot < len(far) && m.zeroSlots == nil; slot += SegmentLength {
		far[slot] = 0
	}
	for _, slot := range m.zeroSlots {
		far[slot] = 0
	}
}

// CopyExports copies the block's exports from one far vector to another.
func (b *Block) CopyExports[T Float](dst, src []T) {
	for _, span := range b.spans {
		copy(dst[span.Slot:][:span.Count], src[span.Slot:])
	}
}

// AddFarProduct adds to y scale times the product with far of the group's far entries
// in the stages [fromStage, toStage). y extends to the group's last position.
func (b *Block) AddFarProduct[T Float](group RowGroup, fromStage, toStage int, y []T, scale float64, far []T) {
	g := &b.groups[group]
	for i := range g.tiles {
		t := &g.tiles[i]
		if int(t.stage) < fromStage || int(t.stage) >= toStage {
			continue
		}
		args := kernelArgs{sources: unsafe.Pointer(&far[t.baseSlot]), y: b.getOutput(group, y), scale: scale, positions: unsafe.Pointer(&g.farPositions[t.firstRow])}
		if t.isNarrow() {
			args.setRows(g.narrow.getRows(t, g.farRuns))
			runTileKernel[T, uint16](&args)
		} else {
			args.setRows(g.wide.getRows(t, g.farRuns))
			args.prefetchEnd = uintptr(args.indices) + 4*uintptr(max(0, len(g.wide.indices)-int(t.firstEntry)-prefetchDistance))
			runTileKernel[T, uint32](&args)
		}
	}
}

// AddNearProduct adds to y scale times the product of the group's near entries with
// the near vector in w. y extends to the group's last position.
func (b *Block) AddNearProduct[T Float](group RowGroup, y []T, scale float64, w *Workspace[T]) {
	args := b.getNearArgs(group, y, scale, w)
	args.writeY = true
	runNearKernel[T](&args)
}

// Relax runs Gauss-Seidel sweeps over the non-dangling rows for x = y + scale·Nx, where
// N is the near entries divided by their column sums. The near vector in w is that of
// x before and after, and y is set to x.
func (b *Block) Relax[T Float](y []T, scale float64, sweeps int, w *Workspace[T]) {
	args := b.getNearArgs(NonDangling, y, scale, w)
	args.inverseSums, args.writeSources = unsafe.Pointer(unsafe.SliceData(w.inverseSums[:len(b.inverseSums)])), true
	for sweep := 1; sweep <= sweeps; sweep++ {
		args.writeY = sweep == sweeps
		runNearKernel[T](&args)
	}
}

func (b *Block) getNearArgs[T Float](group RowGroup, y []T, scale float64, w *Workspace[T]) kernelArgs {
	args := kernelArgs{sources: unsafe.Pointer(&w.near[0]), y: b.getOutput(group, y), scale: scale, firstShared: nearBase + len(b.order)}
	args.setRows(b.groups[group].near)
	return args
}

// getOutput returns the address of y, and panics if it is too short for the group.
func (b *Block) getOutput[T Float](group RowGroup, y []T) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(y[:b.getGroupEnd(group)]))
}

func (a *kernelArgs) setRows[I index](rows packedRows[I]) {
	a.runs, a.indices, a.values = rows.runs, unsafe.Pointer(unsafe.SliceData(rows.indices)), unsafe.Pointer(unsafe.SliceData(rows.values))
}
