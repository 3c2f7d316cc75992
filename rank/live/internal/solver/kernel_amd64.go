//go:build !purego

package solver

import "golang.org/x/sys/cpu"

var hasAssembly = cpu.X86.HasAVX2

// scan is [scanPortable], with vector instructions if the processor has them.
// It also prefetches the block at prefetch.
func scan(x *[blockSize]float64, threshold float64, out *blockSummary, prefetch *float64) uint64 {
	if hasAssembly {
		return scanAVX2(x, threshold, out, prefetch)
	}
	return scanPortable(x, threshold, out)
}

//go:noescape
func scanAVX2(x *[blockSize]float64, threshold float64, out *blockSummary, prefetch *float64) uint64

// pushBatchAVX2 is [pusher.push] for each of b.tasks, which must have unweighted rows.
// b.remoteUpdates must have spare capacity for all their links.
//
//go:noescape
func pushBatchAVX2(b *pushBatch)
