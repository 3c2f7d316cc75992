package gen

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/surferrank/surfer/graph"
)

// The parameters of the domain model. Node ids are in groups, each of which has the same
// number of nodes of each role, in a shuffled order.
const (
	groupSize    = 100
	coreRoles    = 25 // roles below this have in-edges and out-edges
	sourceRoles  = 36 // the others below this have only out-edges; the remainder dangle
	domainDegree = 33.5

	zoneCount        = 60   // ranges of ids, like top-level domains
	zoneLinkFraction = 0.55 // edges to a uniform target in the source's zone; the others follow Zipf's law
	coreLinkFraction = 0.75 // edges to a core node
	medianOutDegree  = 14   // of a log-normal distribution with σ = 2
	closedPairPeriod = 20   // one group in this many has two nodes that link only to each other
)

// Domain returns a model of Common Crawl's domain graph, which has almost no locality. It
// matches that graph's published statistics: about 33 edges a node, 64% dangling nodes, a
// largest strong component of 25%, and 55% of the edges within one of 60 ranges of ids.
// The degree distributions, log-normal out and Zipf in, are assumptions.
func Domain(opt Options) (*Graph, error) {
	if err := opt.check(); err != nil {
		return nil, err
	}
	d := domain{nodeCount: opt.Nodes, groupCount: (opt.Nodes-1)/groupSize + 1, salt: newSetupStream(opt.Seed, 0).Uint64()}
	d.degreeScale = medianOutDegree * cmp.Or(opt.Degree, domainDegree) / domainDegree
	return &Graph{opt, nil, d.rows}, nil
}

type domain struct {
	nodeCount, groupCount int
	degreeScale           float64
	salt                  uint64
}

// A group's role r has the offset r·roleStride + rotation, modulo groupSize.
const roleStride, inverseRoleStride = 37, 73

func (d domain) hash(x int) uint64 {
	h := (uint64(x) + d.salt) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

func (d domain) getNode(group, role int) int {
	return group*groupSize + (role*roleStride+toRange(d.hash(group), groupSize))%groupSize
}

// getTarget returns a core or a dangling node in one of groupCount groups from firstGroup.
func (d domain) getTarget(random uint64, firstGroup, groupCount int) int {
	role := toRange(random<<48, coreRoles)
	if toOpenUnit(random<<32) > coreLinkFraction {
		role = sourceRoles + toRange(random<<48, groupSize-sourceRoles)
	}
	return d.getNode(firstGroup+toRange(random, groupCount), role)
}

func (d domain) rows(src *rand.PCG, lo, hi int, yield func(graph.Node, []graph.Node) bool) {
	var targets []graph.Node
	normal, zoneSize, logNodeCount := rand.New(src), max(1, d.groupCount/zoneCount), math.Log(float64(d.nodeCount))
	for u := lo; u < hi; u++ {
		targets = targets[:0]
		addTarget := func(v int) {
			if v != u && v < d.nodeCount {
				targets = append(targets, graph.Node(v))
			}
		}
		group := u / groupSize
		switch role := (u%groupSize + groupSize - toRange(d.hash(group), groupSize)) * inverseRoleStride % groupSize; {
		case role < 2 && group%closedPairPeriod == 0:
			addTarget(d.getNode(group, 1-role))
		case role < sourceRoles:
			zone := min(group/zoneSize*zoneSize, d.groupCount-zoneSize)
			for range 1 + int(min(float64(d.nodeCount/16), d.degreeScale*math.Exp(2*normal.NormFloat64()))) {
				if kind := toOpenUnit(src.Uint64()); kind < zoneLinkFraction {
					addTarget(d.getTarget(src.Uint64(), zone, zoneSize))
				} else {
					popularityRank := int(math.Exp((kind - zoneLinkFraction) / (1 - zoneLinkFraction) * logNodeCount))
					addTarget(d.getTarget(d.hash(-popularityRank), 0, d.groupCount))
				}
			}
		}
		if !yield(graph.Node(u), targets) {
			return
		}
	}
}
