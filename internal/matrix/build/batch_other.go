//go:build !amd64 || purego

package build

func findGroups(groupStarts []uint64, groupCols, cols, rows []uint32) (groupCount int, largest uint32) {
	return findGroupsPortable(groupStarts, groupCols, cols, rows, ^cols[0])
}

func (s *batchSorter) encodePairs(b *batch, shift uint) { s.encodePairsPortable(b, shift, 0, 0) }

// extractKey extracts nothing, since that is faster only with vector instructions.
func (*batchSorter) extractKey(uint32) int { return 0 }
