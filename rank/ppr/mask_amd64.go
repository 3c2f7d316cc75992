//go:build !purego

package ppr

import "golang.org/x/sys/cpu"

var hasAssembly = cpu.X86.HasAVX2

//go:noescape
func maskAboveThresholdAVX2(residual, degrees *[maskWidth]float64, threshold float64) uint64

func maskAboveThreshold(residual, degrees []float64, threshold float64) uint64 {
	if hasAssembly && len(residual) >= maskWidth {
		return maskAboveThresholdAVX2((*[maskWidth]float64)(residual), (*[maskWidth]float64)(degrees), threshold)
	}
	return maskAboveThresholdPortable(residual, degrees, threshold)
}
