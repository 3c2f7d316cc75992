//go:build !amd64 || purego

package vec

// simdLength returns 0, so the functions below are never called.
func simdLength(int) int { return 0 }

func fillSIMD(x []float64, a float64)                                { panic(noSIMD) }
func clampSIMD(x []float64)                                          { panic(noSIMD) }
func sumSIMD(x []float64) float64                                    { panic(noSIMD) }
func mulSIMD(dst []float64, x, y *float64)                           { panic(noSIMD) }
func addScaledSIMD(dst []float64, y *float64, a float64, x *float64) { panic(noSIMD) }
func replaceSIMD(x []float64, a float64, y *float64) float64         { panic(noSIMD) }
func recordResidualSIMD(f []float32, df, dg *float32, y, x *float64, scale float64) float32 {
	panic(noSIMD)
}
func dotsSIMD(x []float32, y, z *float32) (xy, xz float32) { panic(noSIMD) }
func andersonUpdateSIMD(x []float64, scale float64, d, e *float32, rows []float32, stride int, weights []float32) {
	panic(noSIMD)
}

const noSIMD = "vec: no SIMD code on this platform"

func recordResidual32SIMD(f []float32, df, dg, y *float32) float32 { panic(noSIMD) }
func add32SIMD(dst []float32, x, y *float32) float32               { panic(noSIMD) }
func toFloat32SIMD(dst []float32, scale float64, x *float64)       { panic(noSIMD) }
func mul32SIMD(dst []float32, rounded, x *float32, y *float64)     { panic(noSIMD) }
