//go:build !purego

package centrality

import (
	"golang.org/x/sys/cpu"

	"github.com/surferrank/surfer/graph"
)

var hasAssembly = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// prefetchDistance is how many entries past the end of nodes merge may read.
const prefetchDistance = 32

func merge(c *counter, counters []counter, nodes []graph.Node) {
	if hasAssembly {
		mergeAVX2(c, &counters[0], nodes)
	} else {
		mergePortable(c, counters, nodes)
	}
}

func sumRegisters(c *counter) (zeroCount int, sum uint64) {
	if hasAssembly {
		return sumRegistersAVX2(c)
	}
	return sumRegistersPortable(c)
}

func unionInto(sets []sourceSet, nodes []graph.Node, set *sourceSet) {
	if hasAssembly {
		unionIntoAVX2(&sets[0], nodes, set)
	} else {
		unionIntoPortable(sets, nodes, set)
	}
}

// The node lists of these functions must not be empty.

//go:noescape
func mergeAVX2(c, counters *counter, nodes []graph.Node)

//go:noescape
func sumRegistersAVX2(c *counter) (zeroCount int, sum uint64)

//go:noescape
func unionIntoAVX2(sets *sourceSet, nodes []graph.Node, set *sourceSet)
