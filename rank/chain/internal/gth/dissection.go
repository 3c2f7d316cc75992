package gth

import (
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

const (
	minDissectedStates = 1 << 14
	maxLeafStates      = 12      // a region this small is one dense supernode
	minRefinedStates   = 256     // a region this large tries several roots
	minDeferredStates  = 1 << 12 // a region this large is a task of its own
)

// A dissection orders a two-dimensional mesh by nested dissection, with levels of a
// breadth-first search as separators (George and Liu). Unlike minimum degree, it orders
// disjoint regions concurrently.
type dissection struct {
	offsets   []int64 // of the pattern of Q + Qᵀ
	neighbors []int32
	order     []int32 // each region is a range
	queue     []int32 // a buffer for the same ranges
	stamps    []int32 // by state: the last search to visit it, which is the same throughout a region
	isLast    []bool  // by index in order: it ends a supernode
}

// separatorStamp keeps later searches out of a separator.
const separatorStamp = math.MaxInt32

// getMeshBudget returns two to three times the cost of a square grid of n states. If a dissection
// costs more, its separators are poor.
func getMeshBudget(n int) Budget {
	size := float64(n)
	return Budget{Entries: 8 * size * math.Log2(size), Operations: 30 * size * math.Sqrt(size)}
}

// orderByDissection is [orderByMinimumDegree] for a mesh. It returns [ErrOverBudget] if m
// is too sparse to be one, or if a large region has no small separator.
func orderByDissection(ctx context.Context, m *Matrix, threads int) (order, ends []int32, err error) {
	n, d := len(m.Leak), newDissection(m)
	if 2*len(d.neighbors) < 7*n { // minimum degree eliminates trees and paths with no fill-in
		return nil, nil, ErrOverBudget
	}
	for regions := []indexRange{{0, n}}; len(regions) > 0; {
		deferred := make([][]indexRange, len(regions))
		err := parallel.For(ctx, threads, len(regions), func(_, i int) (err error) {
			deferred[i], err = d.dissectRegion(regions[i])
			return err
		})
		if err != nil {
			return nil, nil, err
		}
		regions = slices.Concat(deferred...)
	}
	for i, isLast := range d.isLast {
		if isLast {
			ends = append(ends, int32(i+1))
		}
	}
	return d.order, ends, nil
}

func newDissection(m *Matrix) *dissection {
	n := len(m.Leak)
	d := &dissection{
		offsets: make([]int64, n+1), neighbors: make([]int32, 0, 2*len(m.Out.Cols)),
		order: make([]int32, n), queue: make([]int32, n), stamps: make([]int32, n), isLast: make([]bool, n),
	}
	seen := slices.Repeat([]int32{none}, n)
	for v := range int32(n) {
		d.neighbors = m.appendNeighbors(d.neighbors, v, seen)
		d.order[v], d.offsets[v+1] = v, int64(len(d.neighbors))
	}
	return d
}

// dissectRegion splits a region, and then its small parts. It returns the large parts.
func (d *dissection) dissectRegion(region indexRange) (deferred []indexRange, err error) {
	var levelEnds []int
	for stack, isFirst := []indexRange{region}, true; len(stack) > 0 && err == nil; isFirst = false {
		region, stack = stack[len(stack)-1], stack[:len(stack)-1]
		switch size := region.hi - region.lo; {
		case size <= maxLeafStates:
			d.isLast[region.hi-1] = true
		case size >= minDeferredStates && !isFirst:
			deferred = append(deferred, region)
		default:
			stack, err = d.appendParts(stack, region, &levelEnds)
		}
	}
	return deferred, err
}

// appendParts reorders a region into its connected components, or else into two parts
// and then their separator, and appends the parts. levelEnds is a buffer.
func (d *dissection) appendParts(parts []indexRange, region indexRange, levelEnds *[]int) ([]indexRange, error) {
	states, queue := d.order[region.lo:region.hi], d.queue[region.lo:region.hi]
	size, stamp := len(states), d.stamps[states[0]]+1
	if count := d.search(queue, states[0], stamp, levelEnds); count < size {
		parts = append(parts, indexRange{region.lo, region.lo + count})
		for _, v := range states {
			if first := count; d.stamps[v] < stamp {
				count += d.search(queue[first:], v, stamp, levelEnds)
				parts = append(parts, indexRange{region.lo + first, region.lo + count})
			}
		}
		copy(states, queue)
		return parts, nil
	}
	separator, cost := chooseSeparator(*levelEnds)
	copy(states, queue)
	if size >= minRefinedStates {
		// The last level is often two sides of the region. Levels from the middle of a side are straight.
		lastLevel := queue[(*levelEnds)[len(*levelEnds)-2]:]
		for _, root := range slices.Compact([]int32{lastLevel[len(lastLevel)/4], lastLevel[len(lastLevel)-1]}) {
			stamp++
			d.search(queue, root, stamp, levelEnds)
			if candidate, candidateCost := chooseSeparator(*levelEnds); candidateCost < cost {
				separator, cost = candidate, candidateCost
				copy(states, queue)
			}
		}
	}
	d.isLast[region.hi-1] = true
	length := separator.hi - separator.lo
	if size >= minRefinedStates && (length == 0 || float64(length) > 4*math.Sqrt(float64(size))) {
		return nil, ErrOverBudget
	}
	if length == 0 {
		return parts, nil
	}
	copy(queue, states[separator.lo:separator.hi])
	copy(states[separator.lo:], states[separator.hi:])
	for i, v := range queue[:length] {
		states[size-length+i], d.stamps[v] = v, separatorStamp
	}
	return append(parts, indexRange{region.lo, region.lo + separator.lo}, indexRange{region.lo + separator.lo, region.hi - length}), nil
}

// search writes to queue, in breadth-first order, the states that root reaches through
// older stamps, and returns their number. It sets the end of each level.
func (d *dissection) search(queue []int32, root, stamp int32, levelEnds *[]int) (count int) {
	stamps, ends := d.stamps, (*levelEnds)[:0]
	queue[0], stamps[root], count = root, stamp, 1
	for start := 0; start < count; start = ends[len(ends)-1] {
		ends = append(ends, count)
		for _, v := range queue[start:count] {
			for _, u := range d.neighbors[d.offsets[v]:d.offsets[v+1]] {
				if stamps[u] < stamp {
					stamps[u], queue[count] = stamp, u
					count++
				}
			}
		}
	}
	*levelEnds = ends
	return count
}

// chooseSeparator returns the level of least ratio cut among those that leave a sixth of
// the states on each side. The range is empty if there is none.
func chooseSeparator(levelEnds []int) (separator indexRange, cost float64) {
	size, cost := levelEnds[len(levelEnds)-1], math.Inf(1)
	for k := 1; k < len(levelEnds); k++ {
		lo, hi := levelEnds[k-1], levelEnds[k]
		if ratio := float64(hi-lo) / (float64(lo) * float64(size-hi)); ratio < cost && 6*min(lo, size-hi) >= size {
			separator, cost = indexRange{lo, hi}, ratio
		}
	}
	return separator, cost
}
