//go:build !(amd64 || arm64) || purego

package matrix

const hasAssembly = false

func runTileKernel[T Float, I index](a *kernelArgs) { runTileKernelPortable[T, I](a) }

func runNearKernel[T Float](a *kernelArgs) { runNearKernelPortable[T](a) }
