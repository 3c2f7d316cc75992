//go:build !purego

package vec

import "golang.org/x/sys/cpu"

// simdMask is ^7 where AVX2 is to be used, and otherwise 0.
var simdMask = map[bool]int{true: ^7}[cpu.X86.HasAVX2]

// simdLength returns how many of n entries go to the functions below, which take a
// positive multiple of 8.
func simdLength(n int) int { return n & simdMask }

//go:noescape
func fillSIMD(x []float64, a float64)

//go:noescape
func clampSIMD(x []float64)

//go:noescape
func sumSIMD(x []float64) float64

//go:noescape
func mulSIMD(dst []float64, x, y *float64)

//go:noescape
func addScaledSIMD(dst []float64, y *float64, a float64, x *float64)

//go:noescape
func replaceSIMD(x []float64, a float64, y *float64) float64

//go:noescape
func recordResidualSIMD(f []float32, df, dg *float32, y, x *float64, scale float64) float32

//go:noescape
func dotsSIMD(x []float32, y, z *float32) (xy, xz float32)

//go:noescape
func andersonUpdateSIMD(x []float64, scale float64, d, e *float32, rows []float32, stride int, weights []float32)

//go:noescape
func recordResidual32SIMD(f []float32, df, dg, y *float32) float32

//go:noescape
func add32SIMD(dst []float32, x, y *float32) float32

//go:noescape
func toFloat32SIMD(dst []float32, scale float64, x *float64)

//go:noescape
func mul32SIMD(dst []float32, rounded, x *float32, y *float64)
