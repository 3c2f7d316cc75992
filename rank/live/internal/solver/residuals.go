package solver

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

const (
	blockSize       = 64  // in entries
	blocksPerRegion = 512 // so that a region fits in a core's L2 cache
	regionSize      = blocksPerRegion * blockSize
)

// residuals is a vector with summaries of its blocks and regions, which give its norm
// and locate its large entries without a pass over the others.
type residuals struct {
	r       []float64
	flags   []uint8 // by entry
	blocks  []blockSummary
	regions []regionSummary
	total   blockSummary
}

// The bits of residuals.flags.
const (
	modifiedFlag = 0x01 // the summary of the entry's block is out of date
	activeFlag   = 0x80 // a push left the entry above the threshold

	inEachByte = 0x0101010101010101
)

type regionSummary struct {
	blockSummary
	isModified bool // it may have a flag set, or updates waiting in an outbox
}

// A blockSummary describes a range of a vector.
type blockSummary struct{ sum, normL1, maxAbs float64 }

func (s *blockSummary) accumulate(part blockSummary) {
	s.sum += part.sum
	s.normL1 += part.normL1
	if part.maxAbs > s.maxAbs {
		s.maxAbs = part.maxAbs
	}
}

// errorNorm returns ‖r‖₁ + |Σr|, to which the error bound is proportional.
func (s blockSummary) errorNorm() float64 { return s.normL1 + math.Abs(s.sum) }

// resize pads the vector with zeros to n entries, a multiple of blockSize.
func (s *residuals) resize(n int) {
	regionCount := (n + regionSize - 1) / regionSize
	if n > cap(s.r) {
		s.r = append(memory.Make[float64](max(n, cap(s.r)+cap(s.r)/4))[:0], s.r...)
	}
	s.r, s.blocks = s.r[:n], padTo(s.blocks, n/blockSize)
	s.regions, s.flags = padTo(s.regions, regionCount), padTo(s.flags, n)
}

func padTo[T any](list []T, n int) []T { return slices.Grow(list, n-len(list))[:n] }

// getFlagWords returns the flags of a region, eight to a word, by block.
func (s *residuals) getFlagWords(region int) [][blockSize / 8]uint64 {
	return memory.View[[blockSize / 8]uint64](s.flags[region*regionSize : min((region+1)*regionSize, len(s.flags))])
}

func combineFlags(w *[blockSize / 8]uint64) uint64 {
	return w[0] | w[1] | w[2] | w[3] | w[4] | w[5] | w[6] | w[7]
}

// appendActive appends to found the ids of a region that have activeFlag.
func (s *residuals) appendActive(found []store.ID, region int) []store.ID {
	words := s.getFlagWords(region)
	for b := range words {
		if combineFlags(&words[b])&(activeFlag*inEachByte) == 0 {
			continue
		}
		first := region*regionSize + b*blockSize
		flags, mask := s.flags[first:][:blockSize], uint64(0)
		for i := 0; i < blockSize; i += 8 {
			// The product gathers the top bit of each byte into the top byte.
			mask |= (binary.LittleEndian.Uint64(flags[i:]) & (activeFlag * inEachByte) * 0x0002040810204081 >> 56) << i
		}
		found = appendSetBits(found, first, mask)
	}
	return found
}

func appendSetBits(found []store.ID, first int, mask uint64) []store.ID {
	for ; mask != 0; mask &= mask - 1 {
		found = append(found, store.ID(first+bits.TrailingZeros64(mask)))
	}
	return found
}

// scanRegion updates the summaries of a region, and appends to found its ids whose
// entries are above threshold in magnitude.
func (s *residuals) scanRegion(found []store.ID, region int, threshold float64) []store.ID {
	var total blockSummary
	words, first := s.getFlagWords(region), region*blocksPerRegion
	var buffer [blocksPerRegion]int32
	selected := buffer[:0]
	for i := range words {
		if combineFlags(&words[i]) != 0 || s.blocks[first+i].maxAbs > threshold {
			words[i], selected = [blockSize / 8]uint64{}, append(selected, int32(first+i))
		}
	}
	for i, b := range selected {
		prefetch := &s.r[int(selected[min(i+2, len(selected)-1)])*blockSize]
		found = appendSetBits(found, int(b)*blockSize, scan((*[blockSize]float64)(s.r[int(b)*blockSize:]), threshold, &s.blocks[b], prefetch))
	}
	for _, block := range s.blocks[first : first+len(words)] {
		total.accumulate(block)
	}
	s.regions[region] = regionSummary{blockSummary: total}
	return found
}

// scanPortable summarizes x, and returns a mask of the entries above threshold in magnitude.
func scanPortable(x *[blockSize]float64, threshold float64, out *blockSummary) (mask uint64) {
	var summary blockSummary
	for i, value := range x {
		magnitude := math.Abs(value)
		summary.accumulate(blockSummary{value, magnitude, magnitude})
		if magnitude > threshold {
			mask |= 1 << i
		}
	}
	*out = summary
	return mask
}
