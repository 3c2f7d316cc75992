package matrix

import (
	"errors"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// minSharedRowLength is the shortest length at which identical rows share one sum.
const minSharedRowLength = 4

// maxBlockEntries keeps a block's offsets, padding included, within 31 bits.
const maxBlockEntries = 2_000_000_000

// ErrTooManyEntries reports a column or block whose entries cannot be counted in 32 bits.
var ErrTooManyEntries = errors.New("a node, or a block of 32,768 nodes, has more than 2 billion edges")

// A PairRun lists entries of one block as pairs. The low 16 bits of a pair are the
// row within the block. The high 16 bits are the column within the block for a
// near entry, and an index of Slots for a far entry.
type PairRun struct {
	Pairs  []uint32
	Values []float64 // parallel to Pairs; nil unless the matrix is weighted
	Slots  []uint32  // nil for near entries; otherwise their indices are non-decreasing in Pairs
}

// BlockInput is the content of a block before packing.
type BlockInput struct {
	FirstRow, RowCount int
	Near, Far          []PairRun
	ColumnsSorted      bool     // the entries are in ascending order of column
	Exports            []uint16 // the rows that other blocks read; the block takes ownership
	Spans              []Span   // the slots of Exports, in order

	FarLength         int
	FirstConstantSlot int // the first slot of a segment, or FarLength; see [VariableStages]
}

// A Packer holds one worker's buffers for packing blocks. The zero value is ready.
// Its arrays are indexed by row; shared rows are numbered after the block's own.
type Packer struct {
	pairRuns []PairRun
	starts   []uint32 // the offset of each row's near entries in cols
	cols     []uint16
	values   []float64
	pairs    []uint32

	length          []uint32 // entries to store
	cursor          []uint32 // see advanceCursor
	nearIndex       []uint16 // index in the near vector
	shared          []uint16 // the shared row that replaces this one, or 0
	representatives []uint16 // for each shared row, a row with its entries

	rowOrder, sorted, newSharedRows []uint16
	runs                            []rowRun
	sortKeys                        []uint64

	tilePacker
}

// Pack encodes a block into arrays from arena.
func (p *Packer) Pack(in BlockInput, columns *Columns, arena *memory.Arena) (Block, error) {
	rows, weighted := in.RowCount, columns.Sums != nil
	b := &Block{firstRow: in.FirstRow, order: memory.Allocate[uint16](arena, rows), exports: in.Exports, spans: in.Spans}
	capacity := rows + rows/2
	p.length, p.cursor, p.nearIndex = memory.Resize(p.length, capacity), memory.Resize(p.cursor, capacity), memory.Resize(p.nearIndex, capacity)

	p.rowOrder = memory.Resize(p.rowOrder, rows+1)
	counts := columns.Counts[b.firstRow:][:rows]
	nonDanglingCount := partitionRows(p.rowOrder, counts)
	groupRows := [2][]uint16{p.rowOrder[:nonDanglingCount], p.rowOrder[nonDanglingCount:rows]}

	nearCount := countPairs(in.Near)
	b.entryCount = nearCount + countPairs(in.Far)
	if b.entryCount > maxBlockEntries {
		return Block{}, ErrTooManyEntries
	}
	p.pairRuns = append(p.pairRuns[:0], in.Near...)
	p.sortNear(rows, int(nearCount), weighted, in.ColumnsSorted)
	p.packNear(b, groupRows, weighted, arena)
	if len(in.Far) > 0 {
		p.packFar(b, &in, groupRows, weighted, arena)
	}
	for k, row := range b.exports {
		b.exports[k] = p.nearIndex[row] - nearBase
	}
	b.inverseSums = memory.Allocate[float64](arena, nonDanglingCount)
	if inverseSums := b.inverseSums; weighted {
		for pos, row := range b.order[:nonDanglingCount] {
			inverseSums[pos] = 1 / columns.Sums[b.firstRow+int(row)]
		}
	} else {
		for pos, row := range b.order[:nonDanglingCount] {
			inverseSums[pos] = 1 / float64(counts[row])
		}
	}
	return *b, nil
}

// partitionRows lists in rowOrder the rows with a positive count, and then the others. It
// returns the number of the former.
func partitionRows(rowOrder []uint16, counts []uint32) (nonDanglingCount int) {
	for r, count := range counts {
		rowOrder[nonDanglingCount] = uint16(r)
		nonDanglingCount += int(min(count, 1))
	}
	for r, next := 0, nonDanglingCount; next < len(counts); r++ {
		rowOrder[next] = uint16(r)
		next += 1 - int(min(counts[r], 1))
	}
	return nonDanglingCount
}

func allocateEntries[I index](count uint32, weighted bool, arena *memory.Arena) farEntries[I] {
	e := farEntries[I]{indices: memory.Allocate[I](arena, int(count))}
	if weighted {
		e.values = memory.Allocate[float64](arena, int(count))
	}
	return e
}

func countPairs(pairRuns []PairRun) (count int64) {
	for _, run := range pairRuns {
		count += int64(len(run.Pairs))
	}
	return count
}

// countRows sets counts to the number of entries in each row.
func countRows(counts []uint32, pairRuns []PairRun) {
	clear(counts)
	for i, run := range pairRuns {
		prefetchRuns(pairRuns[i+1:])
		countPairRows(counts, run.Pairs)
	}
}

//go:noinline
func countPairRows(counts, pairs []uint32) {
	c, i := memory.NewUnchecked(counts), 0
	for ; i < len(pairs)-3; i += 4 {
		w, x, y, z := pairs[i]&0xffff, pairs[i+1]&0xffff, pairs[i+2]&0xffff, pairs[i+3]&0xffff
		*c.At(w)++
		*c.At(x)++
		*c.At(y)++
		*c.At(z)++
	}
	for _, pair := range pairs[i:] {
		counts[uint16(pair)]++
	}
}

// computePrefixSums replaces counts by their exclusive prefix sums.
func computePrefixSums(counts []uint32) {
	at := uint32(0)
	for i, count := range counts {
		counts[i], at = at, at+count
	}
}

// sortNear groups the near entries by row. Without values, each row is sorted by
// column, so that identical rows compare equal.
func (p *Packer) sortNear(rows, entries int, weighted, columnsSorted bool) {
	next := p.cursor[:rows]
	if !columnsSorted && !weighted {
		clear(next)
		for _, run := range p.pairRuns {
			for _, pair := range run.Pairs {
				next[pair>>16]++
			}
		}
		computePrefixSums(next)
		p.pairs = memory.Resize(p.pairs, entries)
		for _, run := range p.pairRuns {
			for _, pair := range run.Pairs {
				p.pairs[next[pair>>16]] = pair
				next[pair>>16]++
			}
		}
		p.pairRuns = append(p.pairRuns[:0], PairRun{Pairs: p.pairs})
	}
	countRows(p.length[:rows], p.pairRuns)
	p.starts = append(append(p.starts[:0], p.length[:rows]...), 0)
	computePrefixSums(p.starts)
	copy(next, p.starts)
	p.cols = memory.Resize(p.cols, entries)
	if weighted {
		p.values = memory.Resize(p.values, entries)
	}
	for _, run := range p.pairRuns {
		if !weighted {
			scatterColumns(p.cols, next, run.Pairs)
			continue
		}
		for i, pair := range run.Pairs {
			to := next[uint16(pair)]
			p.cols[to], p.values[to], next[uint16(pair)] = uint16(pair>>16), run.Values[i], to+1
		}
	}
}

// scatterColumns moves the column of each near pair to the next offset for its row.
//
//go:noinline
func scatterColumns(cols []uint16, next, pairs []uint32) {
	output, offsets := memory.NewUnchecked(cols), memory.NewUnchecked(next)
	for _, pair := range pairs {
		offset := offsets.At(pair & 0xffff)
		to := *offset
		*offset, *output.At(to) = to+1, uint16(pair>>16)
	}
}

func (p *Packer) getNearRow(r uint16) []uint16 { return p.cols[p.starts[r]:p.starts[r+1]] }

// findSharedRows finds identical rows in one sort window, and returns the shared rows
// that it created.
func (p *Packer) findSharedRows(rowOrder []uint16, rows int) []uint16 {
	var seen [256]uint16 // a recent row with each hash, plus 1
	p.newSharedRows = p.newSharedRows[:0]
	for _, r := range rowOrder {
		if p.length[r] < minSharedRowLength {
			continue
		}
		row := p.getNearRow(r)
		key := uint64(len(row))<<48 | uint64(row[0])<<32 | uint64(row[len(row)/2])<<16 | uint64(row[len(row)-1])
		slot := &seen[key*0x9e3779b97f4a7c15>>56]
		equalRow := *slot - 1
		if *slot == 0 || !slices.Equal(p.getNearRow(equalRow), row) {
			*slot = r + 1
			continue
		}
		if p.shared[equalRow] == 0 {
			id := uint16(rows + len(p.representatives))
			p.representatives, p.newSharedRows = append(p.representatives, equalRow), append(p.newSharedRows, id)
			p.shared[equalRow], p.length[id], p.length[equalRow] = id, uint32(len(row)), 1
		}
		p.shared[r], p.length[r] = p.shared[equalRow], 1
	}
	return p.newSharedRows
}

// planRuns sorts rows by length, appends their runs, with destinations from at, and
// sets their cursors into an array that so far holds size entries. It returns the
// sorted rows and the new size.
func (p *Packer) planRuns(rows []uint16, at int, size uint32, sortLongRows bool) ([]uint16, uint32) {
	p.sorted = memory.Resize(p.sorted, len(rows))
	sorted, lengths, cursors := p.sorted, p.length, p.cursor
	short := sortByLength(sorted, rows, lengths)
	if sortLongRows {
		p.sortKeys = p.sortKeys[:0]
		for _, r := range sorted[short:] {
			p.sortKeys = append(p.sortKeys, uint64(roundUpToLanes(int(lengths[r])))<<16|uint64(r))
		}
		slices.Sort(p.sortKeys)
		for i, key := range p.sortKeys {
			sorted[short+i] = uint16(key)
		}
	}
	first := len(p.runs)
	for i := 0; i < short; i += lanes {
		slice := sorted[i:min(i+lanes, short)]
		length := lengths[slice[len(slice)-1]]
		if last := len(p.runs) - 1; last < first || p.runs[last].length != length || p.runs[last].rowCount == sortWindow {
			p.runs = append(p.runs, rowRun{length: length, destination: uint16(at + i)})
		}
		p.runs[len(p.runs)-1].rowCount += uint16(len(slice))
		for lane, r := range slice {
			cursors[r] = 2*(size+uint32(lane)) + 1
		}
		size += lanes * length
	}
	for i := short; i < len(rows); i++ {
		r := sorted[i]
		length := uint32(roundUpToLanes(int(lengths[r])))
		p.runs = append(p.runs, rowRun{length: length, destination: uint16(at + i), rowCount: 1})
		cursors[r], size = 2*size, size+length
	}
	return sorted, size
}

// sortByLength stably sorts rows into sorted, with all long rows as equal, and returns
// the number of short rows.
func sortByLength(sorted, rows []uint16, lengths []uint32) (shortCount int) {
	if len(rows) > 0 && lengths[rows[0]] < longRowLength && !slices.ContainsFunc(rows, func(r uint16) bool { return lengths[r] != lengths[rows[0]] }) {
		return copy(sorted, rows) // in a regular graph, counting would be a chain of dependent updates
	}
	var next [longRowLength + 1]uint32
	for _, r := range rows {
		next[min(lengths[r], longRowLength)]++
	}
	computePrefixSums(next[:])
	shortCount = int(next[longRowLength])
	for _, r := range rows {
		offset := &next[min(lengths[r], longRowLength)]
		sorted[*offset] = r
		*offset++
	}
	return shortCount
}

// advanceCursor returns the offset of a row's next entry. A cursor is twice that offset,
// plus 1 if the row is interleaved.
func advanceCursor(cursor *uint32) (offset uint32) {
	value := *cursor
	*cursor = value + 2*getStride(value)
	return value >> 1
}

// getStride returns the distance between the entries of the row with the given cursor.
func getStride(cursor uint32) uint32 { return 1 + (lanes-1)&uint32(int32(cursor<<31)>>31) }

// packNear chooses the block's positions and stores its near entries.
func (p *Packer) packNear(b *Block, groupRows [2][]uint16, weighted bool, arena *memory.Arena) {
	rows := len(b.order)
	p.shared, p.representatives, p.runs = memory.Resize(p.shared, rows), p.representatives[:0], p.runs[:0]
	clear(p.shared)
	var nonDanglingRuns, nonDanglingEntries uint32
	var sorted []uint16
	pos, size := 0, uint32(0)
	for k, members := range groupRows {
		for rowOrder := range slices.Chunk(members, sortWindow) {
			if !weighted {
				sorted, size = p.planRuns(p.findSharedRows(rowOrder, rows), nearBase+rows, size, false)
				for i, id := range sorted {
					p.nearIndex[id] = uint16(nearBase + rows + i)
				}
			}
			sorted, size = p.planRuns(rowOrder, nearBase+pos, size, false)
			p.staggerChain(sorted)
			for _, r := range sorted {
				b.order[pos], p.nearIndex[r] = r, uint16(nearBase+pos)
				pos++
			}
		}
		if RowGroup(k) == NonDangling {
			nonDanglingRuns, nonDanglingEntries = uint32(len(p.runs)), size
		}
	}

	runs, all := slices.Clone(p.runs), allocateEntries[uint16](size, weighted, arena)
	b.groups[NonDangling].near = all.getRows(&tile{runCount: nonDanglingRuns, entryCount: nonDanglingEntries}, runs)
	b.groups[Dangling].near = all.getRows(&tile{
		firstRun: nonDanglingRuns, runCount: uint32(len(runs)) - nonDanglingRuns, firstEntry: nonDanglingEntries, entryCount: size - nonDanglingEntries,
	}, runs)
	p.fillNear(all.indices, b.order)
	for i, representative := range p.representatives {
		to, stride := p.cursor[rows+i]>>1, getStride(p.cursor[rows+i])
		for k, col := range p.getNearRow(representative) {
			all.indices[to+uint32(k)*stride] = p.nearIndex[col]
		}
	}
	if weighted {
		for _, r := range b.order {
			to, stride := p.cursor[r]>>1, getStride(p.cursor[r])
			for k, value := range p.values[p.starts[r]:p.starts[r+1]] {
				all.values[to+uint32(k)*stride] = value
			}
		}
	}
}

// fillNear stores the near indices of the block's own rows. In order of position, adjacent
// rows have the same length, and the inner loop is predictable.
func (p *Packer) fillNear(indices, order []uint16) {
	output, cols, nearIndex := memory.NewUnchecked(indices), memory.NewUnchecked(p.cols), memory.NewUnchecked(p.nearIndex)
	starts, cursors, shared := memory.NewUnchecked(p.starts), memory.NewUnchecked(p.cursor), memory.NewUnchecked(p.shared)
	for _, r := range order {
		row := uint32(r)
		to, stride := *cursors.At(row)>>1, getStride(*cursors.At(row))
		if id := *shared.At(row); id != 0 {
			*output.At(to) = *nearIndex.At(uint32(id))
			continue
		}
		for from, end := *starts.At(row), *starts.At(row + 1); from < end; from, to = from+1, to+stride {
			*output.At(to) = *nearIndex.At(uint32(*cols.At(from)))
		}
	}
}
