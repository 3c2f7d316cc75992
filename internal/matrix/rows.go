package matrix

type index interface{ uint16 | uint32 }

// packedRows is a sequence of runs and their entries, in SELL-C-σ order. Index 0 is
// padding, and reads a zero.
type packedRows[I index] struct {
	runs    []rowRun
	indices []I
	values  []float64 // parallel to indices; nil for all ones
}

// A rowRun is rowCount rows, padded to length entries each, whose sums belong at
// consecutive indices from destination. Short rows are interleaved in slices of eight.
// A long row is a run of its own, stored contiguously.
type rowRun struct {
	length                uint32
	destination, rowCount uint16
}

const (
	lanes         = 8   // C of SELL-C-σ
	longRowLength = 48  // the length from which a row is long
	longRowChunk  = 256 // a long row is summed in chunks of this many entries
)

// RowError bounds the relative rounding error of one entry of a product with a
// non-negative vector, for any row length. No term passes through more than
// longRowLength uncompensated additions, two multiplications, and one addition for
// each tile and for the near entries.
const RowError = (longRowLength + 2 + maxTiles + 1) * 0x1p-53

func roundUpToLanes(n int) int { return (n + lanes - 1) &^ (lanes - 1) }

// size returns the number of stored entries, padding included.
func (r rowRun) size() int {
	if r.length >= longRowLength {
		return int(r.length)
	}
	return int(r.length) * roundUpToLanes(int(r.rowCount))
}

// An extent locates the entries of one row, without padding.
type extent struct{ offset, count, stride uint32 }

// forEachRow visits each row that has entries, with its destination.
func (r packedRows[I]) forEachRow(visit func(destination int, e extent)) {
	offset := uint32(0)
	for _, run := range r.runs {
		for i := uint32(0); i < uint32(run.rowCount) && run.length > 0; i++ {
			e := extent{offset: offset + i/lanes*lanes*run.length + i%lanes, count: run.length, stride: lanes}
			if run.length >= longRowLength {
				e.stride = 1
			}
			for e.count > 0 && r.indices[e.offset+(e.count-1)*e.stride] == 0 {
				e.count--
			}
			if e.count > 0 {
				visit(int(run.destination)+int(i), e)
			}
		}
		offset += uint32(run.size())
	}
}
