package matrix

import (
	"cmp"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// minStagedRowLength is the number of far entries from which a row is split among the
// wide stages. A shorter row would have too few entries in each.
const minStagedRowLength = 96

// A tilePacker holds a [Packer]'s buffers for far entries.
type tilePacker struct {
	rowClass    []uint8
	buckets     farBuckets
	tileBuckets []tileBucket // of one row group, by tile
	narrow      farEntries[uint16]
	wide        farEntries[uint32]
	tileRows    []uint16
	positions   []uint16
}

// A tileBucket assigns a bucket to the tile with a stage and base slot.
type tileBucket struct{ stage, baseSlot, bucket uint32 }

// packFar stores the far entries as tiles, once positions are known.
func (p *Packer) packFar(b *Block, in *BlockInput, groupRows [2][]uint16, weighted bool, arena *memory.Arena) {
	p.rowClass = memory.Resize(p.rowClass, in.RowCount)
	for k, rows := range groupRows {
		for _, row := range rows {
			p.rowClass[row] = uint8(2 * k)
		}
	}
	if in.FarLength >= MinStagedFarLength {
		countRows(p.length[:in.RowCount], in.Far)
		for row, length := range p.length[:in.RowCount] {
			p.rowClass[row] += uint8(min(length/minStagedRowLength, 1))
		}
	}
	p.buckets.partition(in.Far, p.rowClass, (in.FarLength-1)>>segmentShift+1, weighted)
	for k, rows := range groupRows {
		nonEmptyCount := 0
		for _, row := range rows {
			rows[nonEmptyCount] = row
			nonEmptyCount += int(p.rowClass[row] / nonEmptyFlag)
		}
		p.chooseTiles(in, k, nonEmptyCount)
		p.packTiles(&b.groups[k], rows[:nonEmptyCount], in.RowCount, arena)
	}
	for _, t := range b.groups[NonDangling].tiles {
		if t.stage >= VariableStages {
			b.constantReads += int64(t.entryCount)
		}
	}
}

// chooseTiles sets p.tileBuckets for a row group that has far entries in nonEmptyCount rows.
func (p *Packer) chooseTiles(in *BlockInput, group, nonEmptyCount int) {
	counts := p.buckets.counts
	// A segment is narrow if it has an entry for each row: the tile then saves more in
	// indices than it adds in positions.
	getCount := func(segment int) uint32 {
		return counts[segment*rowClassCount+2*group] + counts[segment*rowClassCount+2*group+1]
	}
	var narrow []int
	for segment := range len(counts) / rowClassCount {
		if getCount(segment) >= max(1, uint32(nonEmptyCount)) {
			narrow = append(narrow, segment)
		}
	}
	slices.SortStableFunc(narrow, func(a, b int) int { return cmp.Compare(getCount(b), getCount(a)) })
	narrow = narrow[:min(len(narrow), maxNarrowTiles)]

	p.tileBuckets = p.tileBuckets[:0]
	for bucket, count := range counts {
		if segment, class := bucket/rowClassCount, bucket%rowClassCount; count > 0 && class/2 == group {
			t := in.getTile(segment, slices.Contains(narrow, segment), class%2 == 1)
			p.tileBuckets = append(p.tileBuckets, tileBucket{t.stage, t.baseSlot, uint32(bucket)})
		}
	}
	slices.SortFunc(p.tileBuckets, func(a, b tileBucket) int {
		return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.bucket, b.bucket))
	})
}

// getTile returns the stage and base slot of the tile for entries in a segment.
func (in *BlockInput) getTile(segment int, isNarrow, isStagedRow bool) tile {
	stage, ranges, firstSegment := narrowStage, variableRanges[:], 0
	if segment<<segmentShift >= in.FirstConstantSlot {
		stage, ranges, firstSegment = constantNarrowStage, constantRanges[:], in.FirstConstantSlot>>segmentShift
	}
	if isNarrow {
		return tile{stage: uint32(stage), baseSlot: uint32(segment) << segmentShift}
	}
	wideStage := len(ranges)
	if isStagedRow {
		wideStage, _ = slices.BinarySearch(ranges, segment-firstSegment+1)
	}
	return tile{stage: uint32(stage + wideStage)}
}

// packTiles stores the tiles of p.tileBuckets in g. Each is counted, planned and filled
// while it is in cache, in a buffer, since the size of the group's arrays is not yet known.
func (p *Packer) packTiles(g *rowGroup, rows []uint16, rowCount int, arena *memory.Arena) {
	p.runs, p.positions, p.tileRows = p.runs[:0], p.positions[:0], memory.Resize(p.tileRows, len(rows)+1)
	p.narrow.indices, p.narrow.values, p.wide.indices, p.wide.values = p.narrow.indices[:0], p.narrow.values[:0], p.wide.indices[:0], p.wide.values[:0]
	for remaining := p.tileBuckets; len(remaining) > 0; {
		t, count := tile{stage: remaining[0].stage, baseSlot: remaining[0].baseSlot}, 1
		for count < len(remaining) && remaining[count].stage == t.stage && remaining[count].baseSlot == t.baseSlot {
			count++
		}
		if t.isNarrow() {
			p.narrow.appendTile(p, &t, remaining[:count], rows, rowCount)
		} else {
			p.wide.appendTile(p, &t, remaining[:count], rows, rowCount)
		}
		g.tiles, remaining = append(g.tiles, t), remaining[count:]
	}
	g.farRuns, g.farPositions = slices.Clone(p.runs), memory.Copy(arena, p.positions)
	g.narrow, g.wide = p.narrow.clone(p.buckets.values != nil, arena), p.wide.clone(p.buckets.values != nil, arena)
}

func (e *farEntries[I]) clone(weighted bool, arena *memory.Arena) farEntries[I] {
	clone := allocateEntries[I](uint32(len(e.indices)), weighted, arena)
	copy(clone.indices, e.indices)
	copy(clone.values, e.values)
	return clone
}

// appendTile appends the entries in buckets to e as the tile t, and sets its extents.
func (e *farEntries[I]) appendTile(p *Packer, t *tile, buckets []tileBucket, rows []uint16, rowCount int) {
	source, lengths := &p.buckets, p.length[:rowCount]
	clear(lengths)
	for _, b := range buckets {
		for from, to := range source.getChunks(b.bucket) {
			countPairRows(lengths, source.entries[from:to])
		}
	}
	p.planTile(t, rows, uint32(len(e.indices)))
	e.indices = append(e.indices, make([]I, t.entryCount)...)
	if source.values != nil {
		e.values = append(e.values, make([]float64, t.entryCount)...)
	}
	for _, b := range buckets {
		baseSlot := b.bucket / rowClassCount << segmentShift
		for from, to := range source.getChunks(b.bucket) {
			if source.values == nil {
				fillIndices(e.indices, p.cursor, source.entries[from:to], baseSlot)
				continue
			}
			for i := from; i < to; i++ {
				entry := source.entries[i]
				offset := advanceCursor(&p.cursor[uint16(entry)])
				e.indices[offset], e.values[offset] = I(baseSlot|entry>>16), source.values[i]
			}
		}
	}
}

// planTile lays out the runs of t from the offset firstEntry, given p.length. It sets
// p.cursor for [advanceCursor].
func (p *Packer) planTile(t *tile, rows []uint16, firstEntry uint32) {
	tileRows, lengths, usedCount := p.tileRows, p.length, 0
	for _, row := range rows {
		tileRows[usedCount] = row
		usedCount += int(min(lengths[row], 1))
	}
	t.firstRun, t.firstEntry, t.firstRow, t.rowCount = uint32(len(p.runs)), firstEntry, uint32(len(p.positions)), uint32(usedCount)
	sorted, end := p.planRuns(tileRows[:usedCount], 0, firstEntry, true)
	t.runCount, t.entryCount = uint32(len(p.runs))-t.firstRun, end-firstEntry
	p.positions = append(p.positions, sorted...)
	positions, nearIndex := p.positions[t.firstRow:], p.nearIndex
	for i, row := range positions {
		positions[i] = nearIndex[row] - nearBase
	}
}

// fillIndices stores each entry's slot, truncated to I, at the cursor of its row. Two
// loops are faster than one, in which each store would wait for a cursor.
//
//go:noinline
func fillIndices[I index](indices []I, cursors, entries []uint32, baseSlot uint32) {
	output, rowCursors := memory.NewUnchecked(indices), memory.NewUnchecked(cursors)
	var buffer [bucketChunkLength]uint32
	offsets := buffer[:len(entries)]
	for i, entry := range entries {
		offsets[i] = advanceCursor(rowCursors.At(entry & 0xffff))
	}
	for i, entry := range entries {
		*output.At(offsets[i]) = I(baseSlot | entry>>16)
	}
}
