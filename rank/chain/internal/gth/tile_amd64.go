//go:build !purego

package gth

import "golang.org/x/sys/cpu"

// hasVectorTiles reports whether the processor supports addTile.
var hasVectorTiles = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// addTile adds to the 4 × 8 tile at c the product of a, 4 × depth, and b,
// depth × 8. Strides count elements, and depth is at least 1.
//
//go:noescape
func addTile(c *float64, cStride int, a, b *float64, stride, depth int)
