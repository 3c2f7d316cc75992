// Package vec holds the dense vector kernels that the solvers share. Each processes a
// prefix with SIMD code where available, and the remainder in Go. The first vector
// sets the length; the others may be longer.
package vec

import "math"

// Fill sets every entry of x to a.
func Fill(x []float64, a float64) {
	n := simdLength(len(x))
	if n > 0 {
		fillSIMD(x[:n], a)
	}
	for i := n; i < len(x); i++ {
		x[i] = a
	}
}

// ClampNegative raises the negative entries of x to zero.
func ClampNegative(x []float64) {
	n := simdLength(len(x))
	if n > 0 {
		clampSIMD(x[:n])
	}
	for i := n; i < len(x); i++ {
		if !(x[i] > 0) {
			x[i] = 0
		}
	}
}

// Mul sets dst[i] to x[i]·y[i].
func Mul(dst, x, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	n := simdLength(len(dst))
	if n > 0 {
		mulSIMD(dst[:n], &x[0], &y[0])
	}
	for i := n; i < len(dst); i++ {
		dst[i] = x[i] * y[i]
	}
}

// AddScaled sets dst to y + a·x.
func AddScaled(dst, y []float64, a float64, x []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	n := simdLength(len(dst))
	if n > 0 {
		addScaledSIMD(dst[:n], &y[0], a, &x[0])
	}
	for i := n; i < len(dst); i++ {
		dst[i] = y[i] + a*x[i]
	}
}

// Replace sets x to y, and returns ‖y − a·x‖₁ for the old x.
func Replace(x []float64, a float64, y []float64) (distance float64) {
	y = y[:len(x)]
	n := simdLength(len(x))
	if n > 0 {
		distance = replaceSIMD(x[:n], a, &y[0])
	}
	for i := n; i < len(x); i++ {
		distance += math.Abs(y[i] - a*x[i])
		x[i] = y[i]
	}
	return distance
}

// RecordResidual computes the residual r = scale·(y − x). It sets df to r − f, adds r
// to dg, sets f to r and returns ‖r‖₁ in single precision.
func RecordResidual(f, df, dg []float32, y, x []float64, scale float64) (norm float64) {
	df, dg, y, x = df[:len(f)], dg[:len(f)], y[:len(f)], x[:len(f)]
	n := simdLength(len(f))
	if n > 0 {
		norm = float64(recordResidualSIMD(f[:n], &df[0], &dg[0], &y[0], &x[0], scale))
	}
	for i := n; i < len(f); i++ {
		r := float32(scale * (y[i] - x[i]))
		df[i], dg[i], f[i] = r-f[i], dg[i]+r, r
		norm += math.Abs(float64(r))
	}
	return norm
}

// Dots returns x·y and x·z, to about single precision if x is short.
func Dots(x, y, z []float32) (xy, xz float64) {
	y, z = y[:len(x)], z[:len(x)]
	n := simdLength(len(x))
	if n > 0 {
		a, b := dotsSIMD(x[:n], &y[0], &z[0])
		xy, xz = float64(a), float64(b)
	}
	for i := n; i < len(x); i++ {
		xy += float64(x[i]) * float64(y[i])
		xz += float64(x[i]) * float64(z[i])
	}
	return xy, xz
}

// ApplyAndersonUpdate sets d to the sum of weights[j] times row j, and adds scale·(d +
// e) to x. The rows have the length of x and are contiguous; one of them may be d.
func ApplyAndersonUpdate(x []float64, scale float64, d, e, rows, weights []float32) {
	d, e, rows = d[:len(x)], e[:len(x)], rows[:len(weights)*len(x)]
	n := simdLength(len(x))
	if n > 0 {
		andersonUpdateSIMD(x[:n], scale, &d[0], &e[0], rows, len(x), weights)
	}
	for i := n; i < len(x); i++ {
		var sum float32
		for j, weight := range weights {
			sum += weight * rows[j*len(x)+i]
		}
		d[i] = sum
		x[i] += scale * float64(sum+e[i])
	}
}

// RecordResidualFloat32 is [RecordResidual] for the residual r = y − dg.
func RecordResidualFloat32(f, df, dg, y []float32) (norm float64) {
	df, dg, y = df[:len(f)], dg[:len(f)], y[:len(f)]
	n := simdLength(len(f))
	if n > 0 {
		norm = float64(recordResidual32SIMD(f[:n], &df[0], &dg[0], &y[0]))
	}
	for i := n; i < len(f); i++ {
		r := y[i] - dg[i]
		df[i], dg[i], f[i] = r-f[i], y[i], r
		norm += math.Abs(float64(r))
	}
	return norm
}

// AddFloat32 sets dst to x + y, and returns its L1 norm in single precision.
func AddFloat32(dst, x, y []float32) (norm float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	n := simdLength(len(dst))
	if n > 0 {
		norm = float64(add32SIMD(dst[:n], &x[0], &y[0]))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = x[i] + y[i]
		norm += math.Abs(float64(dst[i]))
	}
	return norm
}

// ToFloat32 sets dst to scale·x.
func ToFloat32(dst []float32, scale float64, x []float64) {
	x = x[:len(dst)]
	n := simdLength(len(dst))
	if n > 0 {
		toFloat32SIMD(dst[:n], scale, &x[0])
	}
	for i := n; i < len(dst); i++ {
		dst[i] = float32(scale * x[i])
	}
}

// MulFloat32 sets rounded to y in single precision, and dst[i] to x[i]·rounded[i].
func MulFloat32(dst, rounded, x []float32, y []float64) {
	rounded, x, y = rounded[:len(dst)], x[:len(dst)], y[:len(dst)]
	n := simdLength(len(dst))
	if n > 0 {
		mul32SIMD(dst[:n], &rounded[0], &x[0], &y[0])
	}
	for i := n; i < len(dst); i++ {
		rounded[i] = float32(y[i])
		dst[i] = x[i] * rounded[i]
	}
}
