package gth

import (
	"context"
	"math"
	"slices"
)

// An ordering is the approximate minimum degree heuristic of Amestoy, Davis and
// Duff (AMD), run on the pattern of Q + Qᵀ. It simulates the elimination on a quotient
// graph: an eliminated vertex becomes an element, which represents the clique of its
// neighbors, and indistinguishable vertices merge into a supervariable.
type ordering struct {
	vertices        []vertex
	lists           []int32 // the list of every vertex and element
	byDegree        []int32 // the first vertex of each degree
	byHash          []int32 // the first vertex in each bucket, during supervariable detection
	minDegree       int32   // no vertex has a lower degree
	remainingStates int32   // states not yet eliminated
	currentStamp    int64   // stamps below this are stale
}

type vertex struct {
	start                int   // of its list
	stamp                int64 // 0 for an element that a later one has absorbed
	length, elementCount int32 // the list holds elements, then vertices
	weight               int32 // states merged here; 0 once gone, negated while in the newest element
	degree               int32 // a bound on the weight of its neighbors; for an element, exact
	next, prev           int32 // in a degree list; in a hash bucket, prev is the bucket
	member, last         int32 // the merged states, as a linked list
}

const none = -1

// orderByMinimumDegree returns the states of m in a fill-reducing order, and the end
// index of each supernode: a group with equal neighbors at the time of its elimination.
func orderByMinimumDegree(ctx context.Context, m *Matrix, budget Budget) (order, ends []int32, err error) {
	o, denseVertices := newOrdering(m)
	order = make([]int32, 0, len(o.vertices))
	var cost Budget
	for o.remainingStates > 0 {
		if len(ends)%1024 == 0 && ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		for o.byDegree[o.minDegree] == none {
			o.minDegree++
		}
		p, previous := o.byDegree[o.minDegree], len(order)
		o.eliminate(p)
		for v := p; v != none; v = o.vertices[v].member {
			order = append(order, v)
		}
		ends = append(ends, int32(len(order)))
		rest := int(o.vertices[p].degree)
		cost.addFront(len(order)-previous, rest)
		// The neighbors now form a clique, whose elimination cost is unavoidable.
		minFinalCost := cost
		minFinalCost.addFront(rest, 0)
		if minFinalCost.exceeds(budget) {
			return nil, nil, ErrOverBudget
		}
	}
	if len(denseVertices) > 0 {
		order = append(order, denseVertices...)
		ends = append(ends, int32(len(order)))
	}
	return order, ends, nil
}

// newOrdering builds the quotient graph. It omits dense vertices, which would be
// rescanned at nearly every step; they are ordered last.
func newOrdering(m *Matrix) (o *ordering, denseVertices []int32) {
	n := len(m.Leak)
	buckets := 1
	for buckets < min(n, 1<<14) {
		buckets *= 2
	}
	o = &ordering{
		vertices:     make([]vertex, n),
		lists:        make([]int32, 0, 2*len(m.Out.Cols)+2*n),
		byDegree:     slices.Repeat([]int32{none}, n+1),
		byHash:       slices.Repeat([]int32{none}, buckets),
		currentStamp: 2,
	}
	denseDegree := int64(10*math.Sqrt(float64(n))) + 16
	seen := slices.Repeat([]int32{none}, n) // the last vertex to list this one, or n for a dense vertex
	for v := range int32(n) {
		if m.Out.rowLength(v)+m.In.rowLength(v) > denseDegree {
			denseVertices, seen[v] = append(denseVertices, v), int32(n)
		}
	}
	for v := range int32(n) {
		if seen[v] == int32(n) {
			continue
		}
		start := len(o.lists)
		o.lists = m.appendNeighbors(o.lists, v, seen)
		length := int32(len(o.lists) - start)
		o.vertices[v] = vertex{start: start, stamp: 1, length: length, weight: 1, degree: length, member: none, last: v}
		o.insertByDegree(v)
		o.remainingStates++
	}
	return o, denseVertices
}

// appendNeighbors appends each neighbor u of v in Q + Qᵀ with seen[u] < v, and sets seen[u] to v.
func (m *Matrix) appendNeighbors(neighbors []int32, v int32, seen []int32) []int32 {
	for _, rows := range [2]*Rows{&m.Out, &m.In} {
		for _, u := range rows.cols(v) {
			if seen[u] < v {
				seen[u], neighbors = v, append(neighbors, int32(u))
			}
		}
	}
	return neighbors
}

func (o *ordering) list(v *vertex) []int32 { return o.lists[v.start : v.start+int(v.length)] }

// insertByDegree puts i at the head of the list for its degree.
func (o *ordering) insertByDegree(i int32) {
	v := &o.vertices[i]
	v.prev, v.next = none, o.byDegree[v.degree]
	if v.next != none {
		o.vertices[v.next].prev = i
	}
	o.byDegree[v.degree], o.minDegree = i, min(o.minDegree, v.degree)
}

func (o *ordering) removeByDegree(v *vertex) {
	if v.next != none {
		o.vertices[v.next].prev = v.prev
	}
	if v.prev != none {
		o.vertices[v.prev].next = v.next
	} else {
		o.byDegree[v.degree] = v.next
	}
}

// merge appends the states of j to those of i, and removes j.
func (o *ordering) merge(i, j int32) {
	a, b := &o.vertices[i], &o.vertices[j]
	o.vertices[a.last].member, a.last = j, b.last
	b.weight = 0
}

// eliminate turns p into an element and updates its neighbors.
func (o *ordering) eliminate(p int32) {
	pivot := &o.vertices[p]
	o.removeByDegree(pivot)
	o.remainingStates -= pivot.weight
	pivot.weight = 0
	o.buildElement(pivot)
	clique := o.list(pivot)

	// Set the stamp of each adjacent element to currentStamp plus its weight outside the clique.
	for _, i := range clique {
		v := &o.vertices[i]
		for _, e := range o.list(v)[:v.elementCount] {
			switch el := &o.vertices[e]; {
			case el.stamp >= o.currentStamp:
				el.stamp += int64(v.weight)
			case el.stamp != 0:
				el.stamp = o.currentStamp + int64(el.degree+v.weight)
			}
		}
	}
	for _, i := range clique {
		o.updateVertex(p, i)
	}
	o.currentStamp += int64(len(o.vertices)) + 1
	for _, i := range clique {
		if v := &o.vertices[i]; v.weight != 0 {
			o.mergeIndistinguishable(v.prev)
		}
	}

	kept := clique[:0]
	for _, i := range clique {
		if v := &o.vertices[i]; v.weight != 0 {
			v.weight = -v.weight
			v.degree = int32(min(int64(v.degree)+int64(pivot.degree), int64(o.remainingStates))) - v.weight
			o.insertByDegree(i)
			kept = append(kept, i)
		}
	}
	pivot.length = int32(len(kept))
}

// buildElement replaces the pivot's list by the vertices adjacent to it, directly or
// through the elements that it now absorbs.
func (o *ordering) buildElement(pivot *vertex) {
	pivotList, start := o.list(pivot), len(o.lists)
	pivot.degree = 0
	addVertices := func(list []int32) {
		for _, i := range list {
			if v := &o.vertices[i]; v.weight > 0 {
				o.removeByDegree(v)
				pivot.degree += v.weight
				v.weight = -v.weight
				o.lists = append(o.lists, i)
			}
		}
	}
	for _, e := range pivotList[:pivot.elementCount] {
		if el := &o.vertices[e]; el.stamp != 0 {
			addVertices(o.list(el))
			el.stamp = 0
		}
	}
	addVertices(pivotList[pivot.elementCount:])
	pivot.length, pivot.elementCount = int32(len(o.lists)-start), 0
	if int(pivot.length) <= len(pivotList) {
		copy(o.list(pivot), o.lists[start:])
		o.lists = o.lists[:start]
	} else {
		pivot.start = start
	}
}

// updateVertex drops from the list of i what element p now covers, adds p, and sets
// the degree of i to its weight of neighbors outside p. A vertex with none is
// eliminated along with p.
func (o *ordering) updateVertex(p, i int32) {
	v := &o.vertices[i]
	list, kept, outside, hash := o.list(v), int32(0), int64(0), int32(0)
	for _, e := range list[:v.elementCount] {
		if el := &o.vertices[e]; el.stamp > o.currentStamp {
			outside += el.stamp - o.currentStamp
			list[kept], kept, hash = e, kept+1, hash+e
		} else {
			el.stamp = 0
		}
	}
	elementCount := kept
	for _, j := range list[v.elementCount:] {
		if w := o.vertices[j].weight; w > 0 {
			outside += int64(w)
			list[kept], kept, hash = j, kept+1, hash+j
		}
	}
	if outside == 0 {
		o.vertices[p].degree += v.weight
		o.remainingStates += v.weight
		o.merge(p, i)
		return
	}
	// The list has capacity: i has lost either p itself or an element that p absorbed.
	list[kept] = list[elementCount]
	list[elementCount] = p
	v.length, v.elementCount, v.degree = kept+1, elementCount+1, int32(min(int64(v.degree), outside))
	v.prev = hash & int32(len(o.byHash)-1)
	v.next, o.byHash[v.prev] = o.byHash[v.prev], i
}

// mergeIndistinguishable empties a hash bucket, merging the vertices whose lists are equal.
func (o *ordering) mergeIndistinguishable(bucket int32) {
	first := o.byHash[bucket]
	o.byHash[bucket] = none
	for i := first; i != none && o.vertices[i].next != none; i = o.vertices[i].next {
		v := &o.vertices[i]
		for _, x := range o.list(v) {
			o.vertices[x].stamp = o.currentStamp
		}
		for previous, j := v, v.next; j != none; j = previous.next {
			if candidate := &o.vertices[j]; candidate.length == v.length && o.allStamped(o.list(candidate)) {
				v.weight += candidate.weight
				previous.next = candidate.next
				o.merge(i, j)
			} else {
				previous = candidate
			}
		}
		o.currentStamp++
	}
}

func (o *ordering) allStamped(list []int32) bool {
	for _, x := range list {
		if o.vertices[x].stamp != o.currentStamp {
			return false
		}
	}
	return true
}
