package matrix

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"unsafe"
)

// A kernelCase has runs of every kind: full and partial slices, and long rows of one and
// of several chunks.
type kernelCase[T Float, I index] struct {
	rows                    packedRows[I]
	positions               []uint16
	sources, y, inverseSums []T
}

func newKernelCase[T Float, I index](minLength uint32, weighted bool) (c kernelCase[T, I]) {
	const sourceCount = 2000
	r := rand.New(rand.NewPCG(5, 6))
	draw := func() T {
		if runtime.GOARCH != "amd64" { // the compiler may fuse multiplications, so avoid rounding
			return T(r.IntN(8))
		}
		return T(r.Float64())
	}
	destination := uint16(nearBase)
	for _, length := range []uint32{minLength, 1, 2, 7, 47, 48, 256, 264, 1000} {
		for _, rowCount := range []uint16{1, 8, 21} {
			if length >= longRowLength {
				rowCount = 1
			}
			run := rowRun{length, destination, rowCount}
			c.rows.runs, destination = append(c.rows.runs, run), destination+rowCount
			for range run.size() {
				c.rows.indices = append(c.rows.indices, I(r.IntN(sourceCount)))
				if weighted {
					c.rows.values = append(c.rows.values, float64(draw()))
				}
			}
		}
	}
	for _, position := range r.Perm(sourceCount) {
		c.positions, c.sources, c.y, c.inverseSums = append(c.positions, uint16(position)), append(c.sources, draw()), append(c.y, draw()), append(c.inverseSums, draw()/64)
	}
	return c
}

// assertKernelsAgree runs both kernels on copies of the case's vectors.
func (c kernelCase[T, I]) assertKernelsAgree(t *testing.T, args kernelArgs, native, portable func(*kernelArgs)) {
	t.Helper()
	var results [2][]T
	for k, kernel := range [...]func(*kernelArgs){native, portable} {
		sources, y := slices.Clone(c.sources), slices.Clone(c.y)
		args.setRows(c.rows)
		args.sources, args.y, args.scale = unsafe.Pointer(&sources[0]), unsafe.Pointer(&y[0]), 0.5
		args.positions, args.inverseSums = unsafe.Pointer(&c.positions[0]), unsafe.Pointer(&c.inverseSums[0])
		args.prefetchEnd = uintptr(unsafe.Pointer(&c.rows.indices[len(c.rows.indices)-prefetchDistance]))
		kernel(&args)
		results[k] = append(sources, y...)
	}
	if !slices.Equal(results[0], results[1]) || slices.Equal(results[0], slices.Concat(c.sources, c.y)) {
		t.Errorf("%T, weighted %v: the results differ, or nothing was written", c, c.rows.values != nil)
	}
}

func checkKernels[T Float](t *testing.T, weighted bool) {
	newKernelCase[T, uint16](1, weighted).assertKernelsAgree(t, kernelArgs{}, runTileKernel[T, uint16], runTileKernelPortable[T, uint16])
	newKernelCase[T, uint32](1, weighted).assertKernelsAgree(t, kernelArgs{}, runTileKernel[T, uint32], runTileKernelPortable[T, uint32])
	if runtime.GOARCH != "amd64" {
		return // the near kernel is the portable one
	}
	for _, args := range []kernelArgs{{writeY: true}, {writeSources: true}, {writeY: true, writeSources: true}} {
		for _, args.firstShared = range []int{nearBase + 60, 1000} {
			newKernelCase[T, uint16](0, weighted).assertKernelsAgree(t, args, runNearKernel[T], runNearKernelPortable[T])
		}
	}
}

func TestAssemblyMatchesPortableKernels(t *testing.T) {
	if !hasAssembly {
		t.Skip("no assembly kernel on this platform")
	}
	checkKernels[float32](t, false)
	checkKernels[float64](t, false)
	checkKernels[float64](t, true)
}
