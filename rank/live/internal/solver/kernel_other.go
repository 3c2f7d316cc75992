//go:build !amd64 || purego

package solver

const hasAssembly = false

func scan(x *[blockSize]float64, threshold float64, out *blockSummary, _ *float64) uint64 {
	return scanPortable(x, threshold, out)
}

func pushBatchAVX2(*pushBatch) { panic("solver: no assembly kernel") }
