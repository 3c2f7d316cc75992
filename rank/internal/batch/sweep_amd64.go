//go:build !purego

package batch

import (
	"golang.org/x/sys/cpu"

	"github.com/surferrank/surfer/internal/model"
)

var hasAssembly = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// sweepArguments is the input of sweepRowsAVX2, which reads it by field offset.
type sweepArguments struct {
	rows                           []row
	sources                        *uint32
	weights                        *float64 // nil if unweighted
	values, old, output, teleports *Lanes
	sums                           *blockSums
	damping, roundoff              float64
}

//go:noescape
func sweepRowsAVX2(arguments *sweepArguments)

func (s *Solver) sweepBlock(b *block) {
	if !hasAssembly {
		s.sweepBlockPortable(b)
		return
	}
	arguments := sweepArguments{
		rows: s.rows[b.start:b.end], sources: &s.sources[b.firstEdge],
		values: &s.values[0], old: &s.values[b.start], output: &s.values[b.output], teleports: &s.teleports[0],
		sums: &b.sums, damping: s.damping, roundoff: model.Roundoff,
	}
	if b.firstEdge < int64(len(s.weights)) {
		arguments.weights = &s.weights[b.firstEdge]
	}
	sweepRowsAVX2(&arguments)
}
