//go:build !purego

package matrix

const hasAssembly = true

func runTileKernel[T Float, I index](a *kernelArgs) {
	switch narrow := isUint16[I](); {
	case a.values != nil:
		runTileKernelPortable[T, I](a)
	case isFloat32[T]() && narrow:
		narrowTile32(a)
	case isFloat32[T]():
		wideTile32(a)
	case narrow:
		narrowTile64(a)
	default:
		wideTile64(a)
	}
}

func runNearKernel[T Float](a *kernelArgs) { runNearKernelPortable[T](a) }

//go:noescape
func narrowTile32(a *kernelArgs)

//go:noescape
func wideTile32(a *kernelArgs)

//go:noescape
func narrowTile64(a *kernelArgs)

//go:noescape
func wideTile64(a *kernelArgs)
