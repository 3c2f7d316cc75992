// Package matrix holds a sparse matrix in a layout built for multiplication. The
// encoding is private: callers work through [Block], one call per block.
//
// Rows are partitioned into fixed blocks, the unit of work for threads, disk I/O
// and processes. An entry whose column is in its own block is near: it has a 16-bit
// index into a per-worker vector that stays in cache. Any other entry is far: it
// reads a slot of the far vector, to which each block exports the values that other
// blocks read. Slots are ordered by read frequency, so that the most-read values share
// cache lines, and most far entries also have a 16-bit index: see tile.go.
//
// Within a block, rows are permuted to positions. Non-dangling nodes, whose column
// has entries, come first, so that a solver can compute the dangling ones last.
// Rows are stored as SELL-C-σ (sliced ELLPACK) with C = 8 and σ = 4096: sorted by
// length within a window and interleaved eight at a time, which gives eight
// independent sums and predictable loops. Rows with identical near entries share
// one sum.
package matrix

import (
	"cmp"
	"slices"
)

// Matrix is an immutable, square, non-negative sparse matrix. For a graph, row
// i lists the edges into node i.
type Matrix struct {
	rowCount   int
	entryCount int64
	weighted   bool
	blocks     []Block
	farLength  int
	zeroSlots  []uint32 // the slots that padding reads; nil for the first of each segment
	columns    Columns

	backing       *backing // nil unless the blocks are in a mapped file
	residentLimit int64    // of a mapped matrix; see WithResidentLimit
	shard         *Shard   // nil unless other processes hold the other blocks
}

// Columns holds the per-column data of a matrix.
type Columns struct {
	Counts []uint32  // entries in each column; nil for a mapped matrix
	Sums   []float64 // nil unless the matrix is weighted

	// The columns, ascending, whose values were divided and multiplied by ScaleFactor.
	ScaledDown, ScaledUp []uint32
}

// ScaleFactor brings the sum of any column, and its inverse, into float64 range.
const ScaleFactor = 0x1p512

// Unit returns the true value that a stored value of 1 in column v represents.
func (c *Columns) Unit(v uint32) float64 {
	if len(c.ScaledDown)+len(c.ScaledUp) == 0 {
		return 1
	}
	return c.findUnit(v)
}

func (c *Columns) findUnit(v uint32) float64 {
	if _, ok := slices.BinarySearch(c.ScaledDown, v); ok {
		return ScaleFactor
	}
	if _, ok := slices.BinarySearch(c.ScaledUp, v); ok {
		return 1 / ScaleFactor
	}
	return 1
}

// New returns the matrix of consecutive blocks from a [Packer].
func New(blocks []Block, columns Columns, farLength int, weighted bool) *Matrix {
	m := &Matrix{blocks: blocks, columns: columns, weighted: weighted, farLength: farLength}
	for i := range blocks {
		b := &blocks[i]
		b.firstRow = m.rowCount
		m.rowCount, m.entryCount = m.rowCount+len(b.order), m.entryCount+b.entryCount
	}
	return m
}

// RowCount returns the number of rows.
func (m *Matrix) RowCount() int { return m.rowCount }

// EntryCount returns the number of entries, duplicates included.
func (m *Matrix) EntryCount() int64 { return m.entryCount }

// Weighted reports whether entries have values other than an implicit 1.
func (m *Matrix) Weighted() bool { return m.weighted }

// FarLength returns the length of a far vector.
func (m *Matrix) FarLength() int { return m.farLength }

// BlockCount returns the number of blocks.
func (m *Matrix) BlockCount() int { return len(m.blocks) }

// Block returns block i.
func (m *Matrix) Block(i int) *Block { return &m.blocks[i] }

// Columns returns the per-column data.
func (m *Matrix) Columns() *Columns { return &m.columns }

// DanglingCount returns the number of empty columns.
func (m *Matrix) DanglingCount() (count int) {
	for i := range m.blocks {
		count += m.blocks[i].RowCount() - m.blocks[i].NonDanglingCount()
	}
	return count
}

// ColumnCounts returns the number of entries in each column. A mapped matrix counts
// them at the first call.
func (m *Matrix) ColumnCounts() []uint32 {
	if m.backing != nil {
		return m.backing.columnCounts()
	}
	return m.columns.Counts
}

// ColumnSum returns the sum of column v.
func (m *Matrix) ColumnSum(v int) float64 {
	if m.weighted {
		return m.columns.Sums[v]
	}
	return float64(m.ColumnCounts()[v])
}

// MaxBlockRows returns the number of rows in the largest block.
func (m *Matrix) MaxBlockRows() int {
	if len(m.blocks) == 0 {
		return 0
	}
	return len(m.blocks[0].order)
}

// Bytes returns the size of the matrix's arrays.
func (m *Matrix) Bytes() int64 {
	bytes := int64(4*len(m.columns.Counts) + 8*len(m.columns.Sums))
	for i := range m.blocks {
		for _, a := range m.blocks[i].arrays() {
			bytes += int64(len(a.bytes()))
		}
	}
	return bytes
}

// Schedule returns the block indices by descending work, which balances the load
// of threads that claim blocks in that order.
func (m *Matrix) Schedule() []int {
	order := make([]int, len(m.blocks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(m.blocks[b].Work(), m.blocks[a].Work()) })
	return order
}

// ReadCounts counts rows, and the stored entries that a product reads for them.
// Constant is the part of Far in the constant stages, and is 0 for dangling rows.
type ReadCounts struct{ Rows, Near, Far, Constant float64 }

// CountReads returns the counts of each [RowGroup].
func (m *Matrix) CountReads() (reads [2]ReadCounts) {
	for i := range m.blocks {
		b := &m.blocks[i]
		reads[NonDangling].Rows += float64(b.NonDanglingCount())
		reads[Dangling].Rows += float64(b.RowCount() - b.NonDanglingCount())
		reads[NonDangling].Constant += float64(b.constantReads)
		for k := range reads {
			reads[k].Near += float64(len(b.groups[k].near.indices))
			reads[k].Far += float64(len(b.groups[k].narrow.indices) + len(b.groups[k].wide.indices))
		}
	}
	return reads
}
