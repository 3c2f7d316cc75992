package matrix

// The far vector is divided into segments of 2^segmentShift slots, the first of which
// is always zero. A block's far entries are partitioned by slot into tiles (2D cache
// blocking, as in CSR segmenting). A segment that a block reads often is a narrow
// tile, with 16-bit indices; the other entries are in wide tiles, with 32-bit slots.
const (
	segmentShift  = 16
	SegmentLength = 1 << segmentShift

	maxNarrowTiles = 14
	maxTiles       = maxNarrowTiles + FarStages - 2
)

// Tiles are numbered by stage. All blocks read the same range of the far vector in
// one wide stage, so running a stage for many blocks in turn keeps that range in cache.
// The stages from VariableStages on read only constant columns: nodes with no in-edge,
// whose scores do not depend on any other.
const (
	narrowStage         = 0
	VariableStages      = 8
	constantNarrowStage = VariableStages
	FarStages           = 12
)

// The first segment of each wide stage, relative to the first variable or constant
// segment. Slots are ordered by read frequency, so the ranges grow.
var (
	variableRanges = [VariableStages - 1]int{0, 8, 16, 32, 56, 88, 128}
	constantRanges = [FarStages - VariableStages - 1]int{0, 12, 40}
)

// MinStagedFarLength is the length from which a far vector is assumed not to fit in
// the last-level cache. Below it, a block has one wide stage of each kind.
const MinStagedFarLength = 1 << 22

// A tile locates a subset of a row group's far entries in the group's arrays. Its runs'
// destinations are relative to firstRow, which indexes farPositions.
type tile struct {
	stage                  uint32
	baseSlot               uint32 // added to each index; 0 for a wide tile
	firstRun, runCount     uint32
	firstEntry, entryCount uint32 // in narrow or wide, padding included
	firstRow, rowCount     uint32
}

func (t *tile) isNarrow() bool { return t.stage == narrowStage || t.stage == constantNarrowStage }

// farEntries holds the entries of all narrow or all wide tiles of a row group.
type farEntries[I index] struct {
	indices []I
	values  []float64 // parallel to indices; nil for all ones
}

// getRows returns the rows of t, given the group's far runs.
func (e *farEntries[I]) getRows(t *tile, runs []rowRun) packedRows[I] {
	rows := packedRows[I]{runs: runs[t.firstRun:][:t.runCount], indices: e.indices[t.firstEntry:][:t.entryCount]}
	if e.values != nil {
		rows.values = e.values[t.firstEntry:][:t.entryCount]
	}
	return rows
}
