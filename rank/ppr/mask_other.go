//go:build !amd64 || purego

package ppr

const hasAssembly = false

func maskAboveThreshold(residual, degrees []float64, threshold float64) uint64 {
	return maskAboveThresholdPortable(residual, degrees, threshold)
}
