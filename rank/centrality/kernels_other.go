//go:build !amd64 || purego

package centrality

import "github.com/surferrank/surfer/graph"

const (
	hasAssembly      = false
	prefetchDistance = 0
)

func merge(c *counter, counters []counter, nodes []graph.Node) { mergePortable(c, counters, nodes) }

func sumRegisters(c *counter) (zeroCount int, sum uint64) { return sumRegistersPortable(c) }

func unionInto(sets []sourceSet, nodes []graph.Node, set *sourceSet) {
	unionIntoPortable(sets, nodes, set)
}
