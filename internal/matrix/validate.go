package matrix

import (
	"errors"
	"math"
	"unsafe"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// MaxSum bounds the sum of a rescaled column, and its inverse.
const MaxSum = 0x1p600

// validate returns an error unless every index in a stored block is in range and every
// number is one that a builder could produce. A checksum detects accidental corruption;
// this makes any block safe for the kernels, which check no bounds.
func (b *Block) validate(weighted bool, farLength int) error {
	var seen [1 << maxShift]bool
	for _, row := range b.order {
		if int(row) >= len(b.order) || seen[row] {
			return errors.New("has an invalid row permutation")
		}
		seen[row] = true
	}
	for _, inverse := range b.inverseSums {
		if !(inverse >= 1/MaxSum && inverse <= MaxSum) {
			return errors.New("has an invalid out-weight")
		}
	}
	exportCount, spansValid := 0, true
	for _, span := range b.spans {
		exportCount += int(span.Count)
		spansValid = spansValid && span.Slot > 0 && span.Count > 0 && int64(span.Slot)+int64(span.Count) <= int64(farLength)
	}
	if !spansValid || exportCount != len(b.exports) || !AllBelow(b.exports, len(b.inverseSums)) {
		return errors.New("has an export out of range")
	}
	for group := range Dangling + 1 {
		if !b.isNearValid(group, weighted) || !b.groups[group].areTilesValid(b.getGroupEnd(group), farLength, weighted) {
			return errors.New("has a row out of range")
		}
	}
	entryCount := int64(0)
	b.forEachExtent(func(_ int, e extent, _ *rowGroup, _ *tile) { entryCount += int64(e.count) })
	if entryCount != b.entryCount {
		return errors.New("has the wrong number of edges")
	}
	return nil
}

// isNearValid reports whether the group's near runs cover its positions in order.
func (b *Block) isNearValid(group RowGroup, weighted bool) bool {
	near, firstShared, end := b.groups[group].near, nearBase+len(b.order), nearLength(len(b.order))
	next := nearBase + int(group)*len(b.inverseSums)
	for _, run := range near.runs {
		switch destination := int(run.destination); {
		case destination == next && destination < firstShared:
			next += int(run.rowCount)
		case destination < firstShared || destination+int(run.rowCount) > end:
			return false
		}
	}
	return next == nearBase+b.getGroupEnd(group) && near.isValid(end, weighted)
}

// areTilesValid reports whether the tiles are within the group's arrays, in order of stage.
func (g *rowGroup) areTilesValid(positionLimit, farLength int, weighted bool) bool {
	if len(g.tiles) > maxTiles || !AllBelow(g.farPositions, positionLimit) {
		return false
	}
	for i := range g.tiles {
		t := &g.tiles[i]
		if t.stage >= FarStages || i > 0 && t.stage < g.tiles[i-1].stage || t.rowCount == 0 || int64(t.baseSlot) >= int64(farLength) ||
			!isWithin(t.firstRun, t.runCount, len(g.farRuns)) || !isWithin(t.firstRow, t.rowCount, len(g.farPositions)) {
			return false
		}
		rowCount := uint32(0)
		for _, run := range g.farRuns[t.firstRun:][:t.runCount] {
			if run.length == 0 || uint32(run.destination) != rowCount {
				return false
			}
			rowCount += uint32(run.rowCount)
		}
		sourceCount := farLength - int(t.baseSlot)
		if rowCount != t.rowCount || t.isNarrow() && !g.narrow.isTileValid(t, g.farRuns, sourceCount, weighted) ||
			!t.isNarrow() && (t.baseSlot != 0 || !g.wide.isTileValid(t, g.farRuns, sourceCount, weighted)) {
			return false
		}
	}
	return true
}

func isWithin(first, count uint32, length int) bool {
	return int64(first)+int64(count) <= int64(length)
}

func (e *farEntries[I]) isTileValid(t *tile, runs []rowRun, sourceCount int, weighted bool) bool {
	return t.firstEntry%lanes == 0 && isWithin(t.firstEntry, t.entryCount, len(e.indices)) && (e.values == nil || len(e.values) == len(e.indices)) &&
		e.getRows(t, runs).isValid(sourceCount, weighted)
}

// isValid reports whether the runs cover the entries exactly, and those index a vector
// of length sourceCount, with a positive value unless they are padding.
func (r packedRows[I]) isValid(sourceCount int, weighted bool) bool {
	size := int64(0)
	for _, run := range r.runs {
		if run.rowCount == 0 || run.rowCount > sortWindow || run.length >= longRowLength && (run.rowCount != 1 || run.length%lanes != 0) {
			return false
		}
		size += int64(run.size())
	}
	if size != int64(len(r.indices)) || !AllBelow(r.indices, sourceCount) || len(r.values) > 0 && !weighted || len(r.values) != len(r.indices) && weighted {
		return false
	}
	for i, v := range r.values {
		if !(v >= 0 && v <= math.MaxFloat64) || (v > 0) != (r.indices[i] > 0) {
			return false
		}
	}
	return true
}

// AllBelow reports whether every index is less than limit. The indices are aligned to
// 8 bytes, and are compared a word at a time (SWAR): with a gap above each, adding the
// complement of the limit carries into the gap.
func AllBelow[I index](indices []I, limit int) bool {
	width := 8 * unsafe.Sizeof(I(0))
	ones := uint64(1)
	if width == 16 {
		ones |= 1 << 32
	}
	mask, complement := ones<<width-ones, ones*(1<<width-min(1<<width, uint64(limit)))
	whole := len(indices) &^ 7
	var carries uint64
	for words := memory.View[uint64](memory.Bytes(indices[:whole])); len(words) >= 2; words = words[2:] {
		v, w := words[0], words[1]
		carries |= (v&mask + complement) | (v>>width&mask + complement) | (w&mask + complement) | (w>>width&mask + complement)
	}
	for _, i := range indices[whole:] {
		carries |= uint64(i) + complement
	}
	return carries&^mask == 0
}
