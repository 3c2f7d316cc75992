//go:build !purego

package build

import (
	"golang.org/x/sys/cpu"

	"github.com/surferrank/surfer/internal/sys/memory"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// For each byte, setBitIndices lists the indices of its set bits, and prefixBitCounts
// gives the number of set bits from bit 1 through each bit.
//
//nolint:unused // The assembly reads them.
var setBitIndices, prefixBitCounts = func() (indices, counts [256][vectorLength]uint8) {
	for value := range indices {
		count := 0
		for bit := range vectorLength {
			indices[value][count] = uint8(bit)
			count += value >> bit & 1
			counts[value][bit] = uint8(count - value&1)
		}
	}
	return indices, counts
}()

// findGroups is [findGroupsPortable] for a whole batch. The assembly takes the complete
// words but the first, since it reads the preceding column.
func findGroups(groupStarts []uint64, groupCols, cols, rows []uint32) (groupCount int, largest uint32) {
	wordCount := len(cols) / 64
	if !hasAVX2 || wordCount < 2 {
		return findGroupsPortable(groupStarts, groupCols, cols, rows, ^cols[0])
	}
	end := 64 * wordCount
	groupCount, largest = findGroupsPortable(groupStarts[:1], groupCols, cols, rows, ^cols[0])
	count, largestInBody := findGroupsAVX2(&groupStarts[1], &groupCols[:len(cols)+vectorLength][groupCount], &cols[64], &rows[:end][64], (end-64)/vectorLength)
	groupCount += count
	count, largestInTail := findGroupsPortable(groupStarts[wordCount:], groupCols[groupCount:], cols[end:], rows[end:], cols[end-1])
	return groupCount + count, max(largest, largestInBody, largestInTail)
}

// encodePairs is [batchSorter.encodePairsPortable] for a whole batch.
func (s *batchSorter) encodePairs(b *batch, shift uint) {
	wordCount, groupCount := 0, 0
	if hasAVX2 && len(b.entries) >= 64 {
		wordCount = len(b.entries) / 64
		groupCount = encodePairsAVX2(&s.keys[0], &s.pairs[0], &s.farBits[0], &b.groupStarts[0], &s.cols[0], &b.entries[0], 64*wordCount/vectorLength, shift)
	}
	s.encodePairsPortable(b, shift, wordCount, groupCount)
}

// extractKey moves the leading entries with the given key from s.keys and s.pairs to
// s.commonPairs, in order, and returns their number. It may leave the last few.
func (s *batchSorter) extractKey(key uint32) (count int) {
	end := len(s.keys) &^ (vectorLength - 1)
	if !hasAVX2 || end == 0 {
		return 0
	}
	s.commonPairs = memory.Resize(s.commonPairs, end)
	count = extractKeyAVX2(&s.commonPairs[0], &s.keys[0], &s.pairs[0], end, key)
	s.keys, s.pairs = append(s.keys[:end-count], s.keys[end:]...), append(s.pairs[:end-count], s.pairs[end:]...)
	return count
}

//go:noescape
func extractKeyAVX2(extracted, keys, pairs *uint32, length int, key uint32) (count int)

//go:noescape
func findGroupsAVX2(groupStarts *uint64, groupCols, cols, rows *uint32, vectorCount int) (groupCount int, largest uint32)

//go:noescape
func encodePairsAVX2(keys, pairs *uint32, farBits, groupStarts *uint64, groupCols, rows *uint32, vectorCount int, shift uint) (groupCount int)
