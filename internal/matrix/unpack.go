package matrix

import "github.com/surferrank/surfer/internal/sys/memory"

// FarColumns returns the column of each slot of the far vector.
func (m *Matrix) FarColumns() []uint32 {
	columns := memory.Make[uint32](m.farLength)
	for i := range m.blocks {
		b := &m.blocks[i]
		for dst, positions := range exportedRanges(b, columns) {
			for k, position := range positions {
				dst[k] = uint32(b.firstRow) + uint32(b.order[position])
			}
		}
		m.ReleaseBlock(i)
	}
	return columns
}

// countColumns counts the entries of each column. A file does not store the counts,
// so that they cannot disagree with its entries.
func (m *Matrix) countColumns(counts []uint32) {
	farColumns, ends := m.FarColumns(), make([]int64, m.MaxBlockRows())
	defer memory.Release(farColumns)
	var u Unpacker
	var columns []uint32
	for i := range m.blocks {
		columns = memory.Resize(columns, int(m.blocks[i].entryCount))
		u.Unpack(&m.blocks[i], farColumns, 0, ends, columns, nil)
		m.ReleaseBlock(i)
		for _, column := range columns {
			counts[column]++
		}
	}
}

// An Unpacker holds one worker's buffers for converting blocks to plain CSR rows.
// The zero value is ready.
type Unpacker struct {
	nearColumns []uint32 // the column at each index of the near vector
	cursors     []uint32 // by position
}

// Unpack writes the rows of b in row order. Row r of the block ends at base+ends[r],
// relative to the start of columns and values, which have b.EntryCount() elements;
// values is nil unless the matrix is weighted. farColumns is from [Matrix.FarColumns].
func (u *Unpacker) Unpack(b *Block, farColumns []uint32, base int64, ends []int64, columns []uint32, values []float64) {
	u.nearColumns, u.cursors = memory.Resize(u.nearColumns, nearLength(len(b.order))), memory.Resize(u.cursors, len(b.order))
	cursors := u.cursors
	clear(cursors)
	b.forEachExtent(func(position int, e extent, _ *rowGroup, _ *tile) { cursors[position] += e.count })
	for position, row := range b.order {
		u.nearColumns[nearBase+position], ends[row] = uint32(b.firstRow)+uint32(row), int64(cursors[position])
	}
	for row, count := range ends[:len(b.order)] {
		ends[row] = count + base
		if row > 0 {
			ends[row] = count + ends[row-1]
		}
	}
	for position, row := range b.order {
		cursors[position] = uint32(ends[row]-base) - cursors[position]
	}
	b.forEachExtent(func(position int, e extent, g *rowGroup, t *tile) {
		offset := cursors[position]
		cursors[position] += e.count
		dst, stored := columns[offset:][:e.count], g.near.values
		switch {
		case t == nil:
			translateIndices(dst, g.near.indices, e, u.nearColumns)
		case t.isNarrow():
			stored = g.narrow.values
			translateIndices(dst, g.narrow.indices, e, farColumns[t.baseSlot:])
		default:
			stored = g.wide.values
			translateIndices(dst, g.wide.indices, e, farColumns)
		}
		for i := uint32(0); values != nil && i < e.count; i++ {
			values[offset+i] = stored[e.offset+i*e.stride]
		}
	})
}

func translateIndices[I index](dst []uint32, indices []I, e extent, columns []uint32) {
	for i := range dst {
		dst[i] = columns[indices[e.offset]]
		e.offset += e.stride
	}
}

// forEachExtent visits the entries of each position in each tile, and its near entries
// with a nil tile. A reference to a shared row is replaced by that row's entries.
func (b *Block) forEachExtent(visit func(position int, e extent, g *rowGroup, t *tile)) {
	firstShared := nearBase + len(b.order)
	for k := range b.groups {
		g := &b.groups[k]
		var shared [maxSharedRows]extent
		g.near.forEachRow(func(destination int, e extent) {
			if destination >= firstShared {
				shared[destination-firstShared] = e
				return
			}
			if i := int(g.near.indices[e.offset]); i >= firstShared {
				e = shared[i-firstShared]
			}
			visit(destination-nearBase, e, g, nil)
		})
		for i := range g.tiles {
			t := &g.tiles[i]
			visitRow := func(row int, e extent) {
				e.offset += t.firstEntry
				visit(int(g.farPositions[int(t.firstRow)+row]), e, g, t)
			}
			if t.isNarrow() {
				g.narrow.getRows(t, g.farRuns).forEachRow(visitRow)
			} else {
				g.wide.getRows(t, g.farRuns).forEachRow(visitRow)
			}
		}
	}
}
