//go:build !amd64 || purego

package batch

const hasAssembly = false

func (s *Solver) sweepBlock(b *block) { s.sweepBlockPortable(b) }
