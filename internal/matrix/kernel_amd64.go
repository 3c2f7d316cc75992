//go:build !purego

package matrix

import "golang.org/x/sys/cpu"

var hasAssembly = cpu.X86.HasAVX2

func runTileKernel[T Float, I index](a *kernelArgs) {
	switch narrow := isUint16[I](); {
	case !hasAssembly:
		runTileKernelPortable[T, I](a)
	case isFloat32[T]() && narrow:
		narrowTile32(a)
	case isFloat32[T]():
		wideTile32(a)
	case a.values == nil && narrow:
		narrowTile64(a)
	case a.values == nil:
		wideTile64(a)
	case narrow:
		narrowTileWeighted(a)
	default:
		wideTileWeighted(a)
	}
}

func runNearKernel[T Float](a *kernelArgs) {
	switch {
	case !hasAssembly:
		runNearKernelPortable[T](a)
	case isFloat32[T]():
		near32(a)
	case a.values == nil:
		near64(a)
	default:
		nearWeighted(a)
	}
}

//go:noescape
func narrowTile32(a *kernelArgs)

//go:noescape
func wideTile32(a *kernelArgs)

//go:noescape
func narrowTile64(a *kernelArgs)

//go:noescape
func wideTile64(a *kernelArgs)

//go:noescape
func narrowTileWeighted(a *kernelArgs)

//go:noescape
func wideTileWeighted(a *kernelArgs)

//go:noescape
func near32(a *kernelArgs)

//go:noescape
func near64(a *kernelArgs)

//go:noescape
func nearWeighted(a *kernelArgs)
