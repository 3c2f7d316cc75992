package krylov

import (
	"cmp"
	"errors"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	maxFullBasisSize = 200 // up to this dimension the basis spans the whole space
	basisSize        = 24
	maxRestarts      = 12
	maxWork          = 1 << 24 // states times the power of the matrix
)

// EstimateSecondModulus estimates the largest modulus of an eigenvalue of a stochastic
// matrix, or one similar to it, other than the eigenvalue 1. deflate projects a vector
// onto the invariant subspace without that eigenvalue. step multiplies x, of n entries,
// and may overwrite it. converged reports that the residual of the Ritz vector is
// small relative to the spectral gap, 1 − modulus.
//
// It runs thick-restart Arnoldi on increasing powers of the matrix. Powers separate
// the leading eigenvalues, and products are cheaper than orthogonalization.
func EstimateSecondModulus(n int, deflate func(x []float64), step func(dst, x []float64) error) (modulus float64, converged bool, err error) {
	if n < 2 {
		return 0, true, nil
	}
	a := arnoldi{step: step, deflate: deflate, size: n - 1, power: 1, scratch: make([]float64, n)}
	if n > maxFullBasisSize {
		a.size, a.power = basisSize, 8
	}
	a.basis, a.h = mat.NewDense(a.size+1, n, nil), mat.NewDense(a.size+1, a.size, nil)
	for {
		leadingModulus, converged, err := a.run()
		modulus = math.Pow(leadingModulus, 1/float64(a.power))
		a.power *= 8
		if converged || err != nil || a.power*n > maxWork || leadingModulus < 1e-12 {
			// Rounding perturbs an eigenvalue by about 1e-16, so a smaller gap is not resolved.
			return modulus, converged && 1-modulus > 1e-13, err
		}
	}
}

// run returns the leading modulus for the current power.
func (a *arnoldi) run() (leadingModulus float64, converged bool, err error) {
	a.h.Zero()
	first := a.basis.RawRowView(0)
	for i := range first {
		first[i] = getShadowEntry(1, i)
	}
	a.deflate(first)
	floats.Scale(1/floats.Norm(first, 2), first)
	for restart, kept := 0, 0; ; restart++ {
		size, err := a.extendBasis(kept)
		if err != nil {
			return 0, false, err
		}
		var eigen mat.Eigen
		if !eigen.Factorize(a.h.Slice(0, size, 0, size), mat.EigenRight) {
			return 0, false, errors.New("the eigenvalues of the projected chain did not converge")
		}
		var vectors mat.CDense
		eigen.VectorsTo(&vectors)
		values, order := eigen.Values(nil), make([]int, size)
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(cmplx.Abs(values[j]), cmplx.Abs(values[i])) })
		leadingModulus = min(1, cmplx.Abs(values[order[0]]))
		residual := a.h.At(size, size-1) * cmplx.Abs(vectors.At(size-1, order[0]))
		converged = residual <= 1e-3*min(leadingModulus*float64(a.power), 1-leadingModulus)
		if converged || restart == maxRestarts {
			return leadingModulus, converged, nil
		}
		kept = a.restart(values, &vectors, order)
	}
}

// arnoldi keeps Mᵖ·basis[j] = Σ h[i][j]·basis[i].
type arnoldi struct {
	step        func(dst, x []float64) error
	deflate     func(x []float64)
	size, power int
	basis, h    *mat.Dense
	scratch     []float64
}

// extendBasis grows the basis from the given size, and returns the size reached. It
// stops early, with a residual of 0, at an invariant subspace.
func (a *arnoldi) extendBasis(from int) (int, error) {
	for j := from; j < a.size; j++ {
		next := a.basis.RawRowView(j + 1)
		copy(next, a.basis.RawRowView(j))
		for range a.power {
			if err := a.step(a.scratch, next); err != nil {
				return 0, err
			}
			copy(next, a.scratch)
			a.deflate(next)
		}
		before := floats.Norm(next, 2)
		for range 2 { // Gram-Schmidt with reorthogonalization
			for i := range j + 1 {
				dot := floats.Dot(next, a.basis.RawRowView(i))
				floats.AddScaled(next, -dot, a.basis.RawRowView(i))
				a.h.Set(i, j, a.h.At(i, j)+dot)
			}
			a.deflate(next)
		}
		length := floats.Norm(next, 2)
		if length <= 1e-14*before || j+2 == len(next) {
			return j + 1, nil
		}
		a.h.Set(j+1, j, length)
		floats.Scale(1/length, next)
	}
	return a.size, nil
}

// restart shrinks the basis to the span of the leading Ritz vectors, and returns its size.
func (a *arnoldi) restart(values []complex128, vectors *mat.CDense, order []int) int {
	m := a.size
	var parts []float64
	for _, j := range order {
		if len(parts) >= m*m/3 {
			break
		}
		if imag(values[j]) < 0 { // its conjugate supplies the real and imaginary parts
			continue
		}
		for i := range m {
			parts = append(parts, real(vectors.At(i, j)))
		}
		for i := 0; i < m && imag(values[j]) > 0; i++ {
			parts = append(parts, imag(vectors.At(i, j)))
		}
	}
	k := len(parts) / m
	var (
		qr                         mat.QR
		q, image, projected, basis mat.Dense
	)
	qr.Factorize(mat.NewDense(k, m, parts).T())
	qr.QTo(&q)
	y := q.Slice(0, m, 0, k)
	image.Mul(a.h, y)
	projected.Mul(y.T(), image.Slice(0, m, 0, k))
	basis.Mul(y.T(), a.basis.Slice(0, m, 0, len(a.scratch)))
	a.h.Zero()
	a.h.Copy(&projected)
	copy(a.h.RawRowView(k), image.RawRowView(m))
	a.basis.Copy(&basis)
	copy(a.basis.RawRowView(k), a.basis.RawRowView(m))
	return k
}
