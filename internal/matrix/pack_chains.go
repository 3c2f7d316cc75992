package matrix

import "slices"

// minChainLength is the fewest rows with one near entry that are worth staggering.
const minChainLength = 16 * lanes

// staggerChain reorders the rows of one sort window that have one near entry, if most
// of them read the row before. sorted is by length, and its rows have their cursors.
//
// A Gauss-Seidel sweep computes the rows of a slice at once, so it would move a value
// only one row along such a chain. With a contiguous part of the chain in each lane, it
// moves the value along the whole part.
func (p *Packer) staggerChain(sorted []uint16) {
	findLength := func(length uint32) int {
		i, _ := slices.BinarySearchFunc(sorted, length, func(r uint16, length uint32) int { return int(p.length[r]) - int(length) })
		return i
	}
	rows := sorted[findLength(1):findLength(2)]
	if len(rows) < minChainLength {
		return
	}
	linkCount := 0
	for i, r := range rows[1:] {
		if p.cols[p.starts[r]] == rows[i] && p.shared[r] == 0 {
			linkCount++
		}
	}
	if 2*linkCount < len(rows) {
		return
	}
	var chain [sortWindow]uint16
	var cursors [sortWindow]uint32
	for i, r := range rows {
		chain[i], cursors[i] = r, p.cursor[r]
	}
	next := 0
	for lane := range lanes {
		for i := lane; i < len(rows); i += lanes {
			rows[i], p.cursor[chain[next]] = chain[next], cursors[i]
			next++
		}
	}
}
