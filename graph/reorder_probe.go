package graph

import (
	"cmp"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
)

// The thresholds of [CSR.ShouldReorder].
const (
	minReorderNodes    = 1 << 17 // below this, the scores fit in cache in any order
	maxProbedBlocks    = 8
	minProbedEdges     = 1000
	maxProbedEdges     = 4000 // of one block
	maxProbedSources   = 16   // of each edge's source
	minClosureExcess   = 0.2  // see measureClosure
	reorderBytesPerRow = 80
)

// ShouldReorder reports whether [CSR.Reorder] is likely to make ranking faster, and fits in
// [BuildOptions.Memory] without temporary files. It reads only a few blocks, and
// requires that most edges leave their block although the graph has many triangles.
func (g *CSR) ShouldReorder() (shouldReorder bool, err error) {
	if err := g.Err(); err != nil {
		return false, err
	}
	m := g.matrix()
	reads := m.CountReads()
	if g.Nodes() < minReorderNodes || 2*(reads[matrix.NonDangling].Far+reads[matrix.Dangling].Far) < float64(g.Edges()) {
		return false, nil
	}
	// The in-edges, the out-edges, the builder's batches and two packed graphs.
	requiredBytes := 3*g.getBytesPerEdge()*g.Edges() + 2*(m.Bytes()+g.Names().Bytes()) + reorderBytesPerRow*int64(g.Nodes())
	if !memory.NewBudget(g.memoryLimit, 1).TryReserve(requiredBytes) {
		return false, nil
	}
	err = mmap.RecoverFaults(func() error {
		shouldReorder = g.measureClosure() >= minClosureExcess
		return nil
	})
	return shouldReorder, cmp.Or(err, g.Err())
}

// measureClosure estimates how much likelier the sources of u are to link to v if u does.
// It samples the edges u → v that lie within a block, since it has the rows of both ends.
func (g *CSR) measureClosure() float64 {
	m := g.matrix()
	farColumns := m.FarColumns()
	defer memory.Release(farColumns)
	probe := closureProbe{isSource: make([]bool, g.Nodes())}
	blockCount := min(maxProbedBlocks, m.BlockCount())
	for k := 0; k < blockCount && probe.edgeCount < minProbedEdges; k++ {
		i := k * m.BlockCount() / blockCount
		probe.read(m.Block(i), farColumns, g.Weighted())
		m.ReleaseBlock(i)
		probe.sampleBlock(Node(m.Block(i).FirstRow()))
	}
	return probe.excess / float64(max(probe.edgeCount, minProbedEdges/10))
}

// A closureProbe accumulates the sums of [CSR.measureClosure].
type closureProbe struct {
	blockReader
	isSource  []bool // by node: it links to the current target
	excess    float64
	edgeCount int
}

// sampleBlock adds edges of the current block, which starts at node first. The control for
// each is the source of another sampled edge, which cancels the effect of hubs.
func (p *closureProbe) sampleBlock(first Node) {
	var sources, targets []Node // relative to first
	rowCount := Node(len(p.Offsets) - 1)
	for v := range rowCount {
		for _, u := range p.Row(v).Nodes {
			if u-first < rowCount && u-first != v {
				sources, targets = append(sources, u-first), append(targets, v)
			}
		}
	}
	markSources := func(v Node, isSource bool) {
		for _, u := range p.Row(v).Nodes {
			p.isSource[u] = isSource
		}
	}
	for i, stride := 0, 1+len(targets)/maxProbedEdges; i < len(targets); {
		v := targets[i]
		markSources(v, true)
		for ; i < len(targets) && targets[i] == v; i += stride {
			p.excess += p.getMarkedFraction(sources[i]) - p.getMarkedFraction(sources[(i+len(sources)/2)%len(sources)])
			p.edgeCount++
		}
		markSources(v, false)
	}
}

// getMarkedFraction estimates the fraction of the row's sources that link to the current target.
func (p *closureProbe) getMarkedFraction(row Node) float64 {
	sources, markedCount, sampleSize := p.Row(row).Nodes, 0, 0
	for i, stride := 0, 1+len(sources)/maxProbedSources; i < len(sources); i += stride {
		if p.isSource[sources[i]] {
			markedCount++
		}
		sampleSize++
	}
	return float64(markedCount) / float64(max(1, sampleSize))
}
