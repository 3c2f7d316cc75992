package gth

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// A front is one dense step of the elimination: it removes some states, the
// pivots, and redistributes their transitions to its other states.
type front struct {
	pivots, size int32
	children     int32 // number of update matrices that this front assembles
}

// A plan is the symbolic factorization: the fronts in postorder of the assembly tree.
type plan struct {
	fronts       []front
	states       []int32 // of each front in turn, pivots first
	cost         Budget
	maxFrontSize int
}

// maxSingleFrontStates is the size up to which one front is cheaper than an ordering.
const maxSingleFrontStates = 24

// build plans the elimination of m.
func (p *plan) build(ctx context.Context, m *Matrix, budget Budget, threads int) error {
	*p = plan{fronts: p.fronts[:0], states: p.states[:0]}
	n := len(m.Leak)
	if n <= maxSingleFrontStates {
		p.buildBanded(int32(n), int32(n))
		return nil
	}
	if n >= math.MaxInt32 {
		return ErrOverBudget
	}
	if width := m.bandwidth(); width <= maxBandwidth {
		p.buildBanded(int32(n), width)
		return nil
	}
	if n >= minDissectedStates {
		order, ends, err := orderByDissection(ctx, m, threads)
		if meshBudget := getMeshBudget(n); err == nil {
			err = p.buildInOrder(m, order, ends, Budget{min(budget.Entries, meshBudget.Entries), min(budget.Operations, meshBudget.Operations)})
		}
		if !errors.Is(err, ErrOverBudget) {
			return err
		}
	}
	order, ends, err := orderByMinimumDegree(ctx, m, budget)
	if err != nil {
		return err
	}
	return p.buildInOrder(m, order, ends, budget)
}

// buildInOrder plans to eliminate the supernodes that end at the given indices of order.
func (p *plan) buildInOrder(m *Matrix, order, ends []int32, budget Budget) error {
	t := assemblyTree{order: order, ends: ends}
	if err := t.build(m, budget); err != nil {
		return err
	}
	t.appendPostorder(p)
	return nil
}

// maxBandwidth is the bandwidth up to which reordering gains little.
const maxBandwidth = 8

// bandwidth returns the largest |row − column| of an entry. It stops once that exceeds maxBandwidth.
func (m *Matrix) bandwidth() (width int32) {
	for v := int32(0); int(v) < len(m.Leak) && width <= maxBandwidth; v++ {
		for _, u := range m.Out.cols(v) {
			width = max(width, int32(u)-v, v-int32(u))
		}
	}
	return width
}

// buildBanded plans to eliminate n states in natural order, for a matrix of bandwidth width.
func (p *plan) buildBanded(n, width int32) {
	pivots := max(width, 3)
	fronts := int((n + pivots - 1) / pivots)
	p.fronts, p.states = memory.Resize(p.fronts, fronts)[:0], memory.Resize(p.states, int(n)+fronts*int(width))[:0]
	for first := int32(0); first < n; first += min(pivots, n-first) {
		size := min(pivots+width, n-first)
		for i := range size {
			p.states = append(p.states, first+i)
		}
		p.addFront(front{min(pivots, size), size, min(first, width, 1)})
	}
}

func (p *plan) addFront(f front) {
	p.fronts = append(p.fronts, f)
	p.cost.addFront(int(f.pivots), int(f.size-f.pivots))
	p.maxFrontSize = max(p.maxFrontSize, int(f.size))
}

// An assemblyTree holds the supernodes. The parent of each is the first supernode to
// eliminate one of its remaining neighbors, which form its boundary.
type assemblyTree struct {
	order, ends []int32
	supernodes  []supernode
	boundaries  []int32 // the boundaries of all supernodes, concatenated
}

type supernode struct {
	start          int   // offset in boundaries
	boundary       int32 // boundary size
	pivots         int32 // including those of amalgamated children
	zeros          int32 // explicit zeros that amalgamation has added to the front
	child, sibling int32
	amalgamated    bool // it shares its parent's front
}

func (t *assemblyTree) pivotStates(g int32) []int32 {
	if g == 0 {
		return t.order[:t.ends[0]]
	}
	return t.order[t.ends[g-1]:t.ends[g]]
}

func (t *assemblyTree) boundary(g int32) []int32 {
	return t.boundaries[t.supernodes[g].start:][:t.supernodes[g].boundary]
}

// build computes the boundary and parent of each supernode.
func (t *assemblyTree) build(m *Matrix, budget Budget) error {
	type stateInfo struct{ supernode, seen int32 }
	states := make([]stateInfo, len(t.order))
	t.supernodes = make([]supernode, len(t.ends))
	t.boundaries = make([]int32, 0, 2*len(t.order))
	for g := range int32(len(t.supernodes)) {
		t.supernodes[g].child = none
		for _, v := range t.pivotStates(g) {
			states[v] = stateInfo{g, none}
		}
	}
	var cost Budget
	for g := range int32(len(t.supernodes)) {
		node, parent := &t.supernodes[g], int32(math.MaxInt32)
		node.start, node.pivots = len(t.boundaries), int32(len(t.pivotStates(g)))
		addNeighbor := func(v int32) {
			if info := &states[v]; info.supernode > g && info.seen != g {
				info.seen, parent, t.boundaries = g, min(parent, info.supernode), append(t.boundaries, v)
			}
		}
		for c := node.child; c != none; c = t.supernodes[c].sibling {
			for _, v := range t.boundary(c) {
				addNeighbor(v)
			}
		}
		for _, v := range t.pivotStates(g) {
			for _, u := range m.Out.cols(v) {
				addNeighbor(int32(u))
			}
			for _, u := range m.In.cols(v) {
				addNeighbor(int32(u))
			}
		}
		node.boundary, node.sibling = int32(len(t.boundaries)-node.start), none
		cost.addFront(int(node.pivots), int(node.boundary))
		if cost.exceeds(budget) {
			return ErrOverBudget
		}
		for c := node.child; c != none; c = t.supernodes[c].sibling {
			node.amalgamate(&t.supernodes[c])
		}
		if node.boundary > 0 {
			node.sibling, t.supernodes[parent].child = t.supernodes[parent].child, g
		}
	}
	return nil
}

// amalgamate merges child into g's front if that adds few explicit zeros: a wider
// front saves copying, and multiplies faster.
func (g *supernode) amalgamate(child *supernode) {
	pivots := int64(g.pivots + child.pivots)
	zeros := int64(g.zeros) + int64(child.zeros) + int64(child.pivots)*int64(g.pivots+g.boundary-child.boundary)
	if zeros <= 2+pivots*(pivots/2+int64(g.boundary))/8 {
		g.pivots, g.zeros, child.amalgamated = int32(pivots), int32(zeros), true
	}
}

// appendPostorder lists the fronts in postorder.
func (t *assemblyTree) appendPostorder(p *plan) {
	size, fronts := 0, 0
	var stack []int32 // a front's top supernode, complemented once its children are pushed
	for g, node := range t.supernodes {
		if !node.amalgamated {
			size, fronts = size+int(node.pivots+node.boundary), fronts+1
		}
		if node.boundary == 0 {
			stack = append(stack, int32(g))
		}
	}
	p.states, p.fronts = make([]int32, 0, size), make([]front, 0, fronts)
	var members, children []int32
	for len(stack) > 0 {
		last := len(stack) - 1
		g := max(stack[last], ^stack[last])
		members, children = append(members[:0], g), children[:0]
		for i := 0; i < len(members); i++ {
			for c := t.supernodes[members[i]].child; c != none; c = t.supernodes[c].sibling {
				if t.supernodes[c].amalgamated {
					members = append(members, c)
				} else {
					children = append(children, c)
				}
			}
		}
		if stack[last] >= 0 && len(children) > 0 {
			stack[last] = ^g
			stack = append(stack, children...)
			continue
		}
		stack = stack[:last]
		for _, member := range slices.Backward(members) {
			p.states = append(p.states, t.pivotStates(member)...)
		}
		p.states = append(p.states, t.boundary(g)...)
		node := t.supernodes[g]
		p.addFront(front{node.pivots, node.pivots + node.boundary, int32(len(children))})
	}
}
