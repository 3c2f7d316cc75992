package matrix

// A Block is a range of consecutive rows. Its methods take vectors by position.
type Block struct {
	firstRow      int
	entryCount    int64
	order         []uint16 // the row at each position, relative to firstRow
	constantReads int64    // see Record
	groups        [2]rowGroup
	exports       []uint16  // the positions that other blocks read
	spans         []Span    // the slots of exports, in order
	inverseSums   []float64 // 1 ÷ the column sum at each non-dangling position
}

// RowGroup selects the rows of a block's non-dangling or dangling nodes.
type RowGroup int

// The row groups, in order of position.
const (
	NonDangling RowGroup = iota
	Dangling
)

// A rowGroup holds the entries of a [RowGroup].
type rowGroup struct {
	near         packedRows[uint16] // destinations index the near vector
	tiles        []tile             // by ascending stage
	farRuns      []rowRun
	farPositions []uint16 // the position of each row of each tile
	narrow       farEntries[uint16]
	wide         farEntries[uint32]
}

// Span is a range of slots of the far vector.
type Span struct{ Slot, Count uint32 }

// The near vector holds nearBase zeros, a value for each position, and then the
// sums of shared rows.
const (
	nearBase      = 8
	maxShift      = 15
	minShift      = 8
	sortWindow    = 4096 // σ of SELL-C-σ; a larger window would lose locality
	maxSharedRows = sortWindow/2 + lanes
)

// ChooseBlockShift returns log₂ of the rows in a block: as many as fit in cache,
// or fewer if that would give too few blocks for the threads.
func ChooseBlockShift(rowCount int, entryCount int64) uint {
	minBlocks := int(min(16, entryCount>>16))
	shift := uint(maxShift)
	for shift > minShift && rowCount>>shift < minBlocks && minBlocks > 1 {
		shift--
	}
	return shift
}

// FirstRow returns the index of the block's first row.
func (b *Block) FirstRow() int { return b.firstRow }

// RowCount returns the number of rows.
func (b *Block) RowCount() int { return len(b.order) }

// NonDanglingCount returns the number of rows whose column has entries.
func (b *Block) NonDanglingCount() int { return len(b.inverseSums) }

// EntryCount returns the number of entries.
func (b *Block) EntryCount() int64 { return b.entryCount }

// getGroupEnd returns the position after the group's last.
func (b *Block) getGroupEnd(group RowGroup) int {
	return [...]int{len(b.inverseSums), len(b.order)}[group]
}

// Work estimates the relative time of a product with the block.
func (b *Block) Work() int64 {
	var narrow, wide int64
	for k := range b.groups {
		narrow += int64(len(b.groups[k].near.indices) + len(b.groups[k].narrow.indices))
		wide += int64(len(b.groups[k].wide.indices))
	}
	return estimateWork(len(b.order), narrow, wide)
}

func estimateWork(rows int, narrow, wide int64) int64 { return narrow + 3*wide + 4*int64(rows) }

// Gather sets dst, by position, to the block's range of x, which is by row.
func (b *Block) Gather(dst, x []float64) {
	x = x[b.firstRow:]
	for position, row := range b.order[:len(dst)] {
		dst[position] = x[row]
	}
}

// Scatter is the inverse of [Block.Gather].
func (b *Block) Scatter(x, src []float64) {
	x = x[b.firstRow:]
	for position, row := range b.order[:len(src)] {
		x[row] = src[position]
	}
}
