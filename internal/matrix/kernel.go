package matrix

import "unsafe"

// Float is the element type of a product's vectors. A weighted matrix requires float64.
type Float interface{ float32 | float64 }

// kernelArgs holds the arguments of the near and tile kernels. The kernels check no
// bounds: every index is validated when it is packed or mapped.
type kernelArgs struct {
	runs       []rowRun
	indices    unsafe.Pointer
	values     unsafe.Pointer // nil for all ones
	sources, y unsafe.Pointer
	scale      float64

	// The tile kernel adds scale times the sum of its row i to y[positions[i]]. In a wide
	// tile it prefetches sources until indices reaches prefetchEnd.
	positions   unsafe.Pointer
	prefetchEnd uintptr

	// The near kernel computes x = y + scale·sum for each position. It stores x in y if
	// writeY is set, and x·inverseSums in sources if writeSources is set, which makes it
	// a Gauss-Seidel sweep. From destination firstShared on, it stores sums in sources.
	inverseSums          unsafe.Pointer
	firstShared          int
	writeY, writeSources bool
}

// prefetchDistance is the number of entries between prefetching a source and reading it.
const prefetchDistance = 96

// element returns the address of element i of an array, without a bounds check.
func element[T any, I index | int](array unsafe.Pointer, i I) *T {
	var zero T
	return (*T)(unsafe.Add(array, uintptr(i)*unsafe.Sizeof(zero)))
}

// sumSlice sets sums to those of eight interleaved rows of the given length, which
// start at entry offset.
func sumSlice[T Float, I index](sums *[lanes]T, a *kernelArgs, offset, length int) {
	var s0, s1, s2, s3, s4, s5, s6, s7 T
	z, end := a.sources, offset+lanes*length
	for ; offset < end && a.values == nil; offset += lanes {
		e := (*[lanes]I)(unsafe.Pointer(element[I](a.indices, offset)))
		s0, s1, s2, s3 = s0+*element[T](z, e[0]), s1+*element[T](z, e[1]), s2+*element[T](z, e[2]), s3+*element[T](z, e[3])
		s4, s5, s6, s7 = s4+*element[T](z, e[4]), s5+*element[T](z, e[5]), s6+*element[T](z, e[6]), s7+*element[T](z, e[7])
	}
	for ; offset < end; offset += lanes {
		e, w := (*[lanes]I)(unsafe.Pointer(element[I](a.indices, offset))), (*[lanes]T)(unsafe.Pointer(element[T](a.values, offset)))
		s0, s1, s2, s3 = s0+w[0]**element[T](z, e[0]), s1+w[1]**element[T](z, e[1]), s2+w[2]**element[T](z, e[2]), s3+w[3]**element[T](z, e[3])
		s4, s5, s6, s7 = s4+w[4]**element[T](z, e[4]), s5+w[5]**element[T](z, e[5]), s6+w[6]**element[T](z, e[6]), s7+w[7]**element[T](z, e[7])
	}
	sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7] = s0, s1, s2, s3, s4, s5, s6, s7
}

// sumRows sets s to the sums of the next slice of run, or s[0] to that of a long row,
// and returns the offset of the following entry. The chunks of a long row are added by
// compensated summation.
func sumRows[T Float, I index](s *[lanes]T, a *kernelArgs, offset int, run rowRun) int {
	if run.length < longRowLength {
		sumSlice[T, I](s, a, offset, int(run.length))
		return offset + lanes*int(run.length)
	}
	var high, low T
	end := offset + int(run.length)
	for ; offset < end; offset += longRowChunk {
		sumSlice[T, I](s, a, offset, min(longRowChunk, end-offset)/lanes)
		chunk := ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
		total := high + chunk
		addend := total - high
		high, low = total, low+((high-(total-addend))+(chunk-addend))
	}
	s[0] = high + low
	return end
}

func runTileKernelPortable[T Float, I index](a *kernelArgs) {
	var sums [lanes]T
	offset, row, scale := 0, 0, T(a.scale)
	for _, run := range a.runs {
		for end := row + int(run.rowCount); row < end; {
			offset = sumRows[T, I](&sums, a, offset, run)
			for _, sum := range sums[:min(lanes, end-row)] {
				*element[T](a.y, *element[uint16](a.positions, row)) += scale * sum
				row++
			}
		}
	}
}

func runNearKernelPortable[T Float](a *kernelArgs) {
	var sums [lanes]T
	offset, scale := 0, T(a.scale)
	for _, run := range a.runs {
		for i, end := int(run.destination), int(run.destination)+int(run.rowCount); i < end; {
			offset = sumRows[T, uint16](&sums, a, offset, run)
			for _, sum := range sums[:min(lanes, end-i)] {
				if i >= a.firstShared {
					*element[T](a.sources, i) = sum
				} else {
					y := element[T](a.y, i-nearBase)
					x := *y + scale*sum
					if a.writeY {
						*y = x
					}
					if a.writeSources {
						*element[T](a.sources, i) = x * *element[T](a.inverseSums, i-nearBase)
					}
				}
				i++
			}
		}
	}
}

func isFloat32[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

func isUint16[I index]() bool { return unsafe.Sizeof(I(0)) == 2 }
