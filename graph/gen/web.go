package gen

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/surferrank/surfer/graph"
)

// The parameters of the web model.
const (
	minHostPages, maxHostPages             = 8, 50_000 // pages
	maxMenuPages                           = 14        // pages that a whole host links to
	minLinks, maxLinks                     = 4, 500    // per page, in addition to the menu
	closedHostFraction                     = 0.1       // hosts with no external link
	uncrawledFraction                      = 0.15      // of the pages of other hosts
	externalLinkFraction, nearLinkFraction = 0.1, 0.6  // the remainder is uniform within the host
)

// Web returns a model of a crawl in URL order. Pages belong to hosts of heavy-tailed
// size, and link to their host's menu, to nearby pages and, rarely, to popular hosts.
// Some pages are uncrawled and therefore dangling; some hosts have no external link,
// so the chain mixes slowly. The default is about 13 edges a node; a small graph may
// not reach a high Options.Degree.
//
// It keeps 5 bytes a host, which is about 1 for every 20 nodes.
func Web(opt Options) (*Graph, error) {
	if err := opt.check(); err != nil {
		return nil, err
	}
	w := &web{density: 1, starts: []graph.Node{0}}
	src := newSetupStream(opt.Seed, 0)
	for pages := 0; pages < opt.Nodes; {
		pages = min(opt.Nodes, pages+int(min(maxHostPages, minHostPages*drawPareto(src, 0.9))))
		w.starts = append(w.starts, graph.Node(pages))
		w.hosts = append(w.hosts, host(toRange(src.Uint64(), maxMenuPages)+1))
		if toOpenUnit(src.Uint64()) <= closedHostFraction {
			w.hosts[len(w.hosts)-1] |= closed
		}
	}
	w.popularity = newPermutation(src, bits.Len(uint(len(w.hosts)-1)))
	if opt.Degree > 0 {
		w.calibrateDensity(opt)
	}
	return &Graph{opt, w.starts, w.rows}, nil
}

type web struct {
	starts     []graph.Node // the first page of each host, then the number of pages
	hosts      []host
	popularity *permutation // from rank in popularity to host
	density    float64      // scales the links drawn
}

// A host is the size of its menu, with a flag.
type host uint8

const closed host = 0x80

// calibrateDensity sets the density that gives opt.Degree after deduplication,
// estimated from a sample of pages.
func (w *web) calibrateDensity(opt Options) {
	const run = 8 // consecutive pages
	runs := min((opt.Nodes+run-1)/run, int(2e5/(opt.Degree+12)/run))
	for range 8 {
		src, pages, edges := newSetupStream(opt.Seed, 1), 0, 0
		for i := range runs {
			lo := int(float64(i) / float64(runs) * float64(opt.Nodes))
			w.rows(src, lo, min(opt.Nodes, lo+run), func(_ graph.Node, targets []graph.Node) bool {
				pages, edges = pages+1, edges+len(sortDistinct(targets))
				return true
			})
		}
		ratio := opt.Degree * float64(pages) / float64(edges+1)
		w.density = min(w.density*ratio, opt.Degree)
		if math.Abs(ratio-1) < 0.01 {
			return
		}
	}
}

func (w *web) rows(src *rand.PCG, lo, hi int, yield func(graph.Node, []graph.Node) bool) {
	var targets []graph.Node
	h, found := slices.BinarySearch(w.starts, graph.Node(lo))
	if !found {
		h--
	}
	for ; lo < hi; h++ {
		end := min(hi, int(w.starts[h+1]))
		uncrawled, discoveryLinks := w.drawUncrawled(src, h, lo, end)
		for u := lo; u < end; u++ {
			targets = targets[:0]
			for ; len(discoveryLinks) > 0 && int(discoveryLinks[0]>>32) == u; discoveryLinks = discoveryLinks[1:] {
				targets = append(targets, graph.Node(discoveryLinks[0]))
			}
			if len(uncrawled) > 0 && uncrawled[0] == u {
				uncrawled = uncrawled[1:]
			} else {
				targets = w.appendLinks(targets, src, h, u)
			}
			if !yield(graph.Node(u), targets) {
				return
			}
		}
		lo = end
	}
}

// drawUncrawled selects the uncrawled pages of host h in [lo, hi), and for each the
// link from an earlier page by which it was discovered. Links are source<<32 | target,
// sorted.
func (w *web) drawUncrawled(src *rand.PCG, h, lo, hi int) (pages []int, discoveryLinks []uint64) {
	for u := lo + 1; u < hi && w.hosts[h]&closed == 0; u++ {
		if toOpenUnit(src.Uint64()) <= uncrawledFraction {
			pages = append(pages, u)
			discoveryLinks = append(discoveryLinks, uint64(lo+drawZipf(src, u-lo))<<32|uint64(u))
		}
	}
	slices.Sort(discoveryLinks)
	return pages, discoveryLinks
}

// appendLinks draws the links of page u in host h.
func (w *web) appendLinks(targets []graph.Node, src *rand.PCG, h, u int) []graph.Node {
	first, size := int(w.starts[h]), int(w.starts[h+1]-w.starts[h])
	for i := range min(size, w.scaleCount(src, float64(w.hosts[h]&^closed))) {
		targets = append(targets, graph.Node(first+i))
	}
	for range w.scaleCount(src, min(maxLinks, math.Floor(minLinks*drawPareto(src, 0.65)))) {
		random := src.Uint64()
		v := first
		switch kind := toOpenUnit(random << 48); {
		case kind < externalLinkFraction && w.hosts[h]&closed == 0:
			to := w.popularity.apply(uint32(drawZipf(src, len(w.hosts))))
			for int(to) >= len(w.hosts) {
				to = w.popularity.apply(to)
			}
			v = int(w.starts[to]) + drawZipf(src, int(w.starts[to+1]-w.starts[to]))
		case kind < externalLinkFraction+nearLinkFraction:
			// A sum of three uniform variates: approximately normal, with standard deviation 20.
			at := u - first + toRange(random, 41) + toRange(random<<16, 41) + toRange(random<<32, 41) - 60
			if at < 0 || at >= size {
				at = (at + 60*size) % size
			}
			v += at
		default:
			v += toRange(random, size)
		}
		targets = append(targets, graph.Node(v))
	}
	return targets
}

// scaleCount returns count times the density, stochastically rounded.
func (w *web) scaleCount(src *rand.PCG, count float64) int {
	return int(count*w.density + 1 - toOpenUnit(src.Uint64()))
}

// drawPareto draws a Pareto variate with minimum 1 and shape 1/weight.
func drawPareto(src *rand.PCG, weight float64) float64 {
	return math.Exp(-weight * math.Log(toOpenUnit(src.Uint64())))
}

// drawZipf draws i from [0, n) with probability approximately proportional to 1/(i+1).
func drawZipf(src *rand.PCG, n int) int {
	return min(n, int(math.Exp(toOpenUnit(src.Uint64())*math.Log(float64(n+1))))) - 1
}
