// Package scc finds strongly connected components without recursion.
package scc

import (
	"context"
	"math"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// None is the component of an excluded node.
const None = math.MaxUint32

// Find returns each node's component, and for each component whether it is
// closed: no edge leads from it to another. The edges into v come from
// sources[offsets[v]:offsets[v+1]]. If keep is not nil, the graph is the one on
// the nodes that it marks. No edge leads to a component of a lower number.
//
// The search is Tarjan's, in Pearce's one-array form, with a shortcut for the
// giant component that most large graphs have. Parallel streaming passes
// mark all ancestors of a pivot of high in-degree, and most of its descendants.
// Nodes that are both share its component. So does any ancestor with an edge from
// that component, along with the whole search stack, so the scan of such a row
// stops at the first such edge. Time is O(n+m).
func Find(ctx context.Context, offsets []int64, sources []uint32, keep []bool, threads int) (component []uint32, closed []bool, err error) {
	n := len(offsets) - 1
	s := search{offsets: offsets, sources: sources, mark: memory.Make[uint32](n), top: giant}
	// Component 0 holds the excluded nodes, and is dropped at the end.
	s.closed = append(s.closed, false)
	excluded := NewSet(n)
	for v, kept := range keep {
		if !kept {
			s.mark[v] = None
			excluded.Add(uint32(v))
		}
	}
	if err := s.labelPivotAncestors(ctx, excluded, threads); err != nil {
		return nil, nil, err
	}
	for v := range uint32(n) {
		if s.mark[v] == 0 {
			if err := s.visit(ctx, v); err != nil {
				return nil, nil, err
			}
		}
	}
	for v, m := range s.mark {
		s.mark[v] = ^m - 1
	}
	return s.mark, s.closed[1:], nil
}

// giant marks the pivot's component while it grows.
const giant = 1

// cancelCheckInterval is the number of nodes between checks of the context.
const cancelCheckInterval = 1 << 16

type search struct {
	offsets []int64
	sources []uint32
	// mark is 0 for a node not yet seen, at most top for one whose component
	// is open, and the complement of its component's number afterwards.
	mark    []uint32
	top     uint32
	closed  []bool
	path    []frame
	pending []uint32 // visited nodes that are not the root of their component
	entered int
}

type frame struct {
	next        int64 // the edge to resume at
	node, index uint32
}

func (s *search) enter(v uint32) {
	s.top++
	s.entered++
	s.mark[v] = s.top
	s.path = append(s.path, frame{s.offsets[v], v, s.top})
}

// visit searches depth first from root, against the edges.
func (s *search) visit(ctx context.Context, root uint32) error {
	mark, sources := s.mark, s.sources
	s.enter(root)
descend:
	for len(s.path) > 0 {
		if s.entered >= cancelCheckInterval {
			s.entered = 0
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		f := &s.path[len(s.path)-1]
		v, low, top := f.node, mark[f.node], s.top
		for e, end := f.next, s.offsets[v+1]; e < end; e++ {
			switch m := mark[sources[e]]; {
			case m > top:
				s.closed[^m] = false
			case m > giant:
				low = min(low, m)
			case m == giant:
				s.joinGiant()
				return nil
			default:
				// The edge is read again on return, for the mark it has by then.
				f.next, mark[v] = e, low
				s.enter(sources[e])
				continue descend
			}
		}
		index := f.index
		s.path = s.path[:len(s.path)-1]
		if low < index {
			mark[v] = low
			s.pending = append(s.pending, v)
			continue
		}
		id := ^uint32(len(s.closed))
		s.closed = append(s.closed, true)
		k := len(s.pending)
		for ; k > 0 && mark[s.pending[k-1]] >= index; k-- {
			mark[s.pending[k-1]] = id
		}
		s.pending, mark[v], s.top = s.pending[:k], id, index-1
	}
	return nil
}

// joinGiant moves every open node to the pivot's component.
func (s *search) joinGiant() {
	for _, f := range s.path {
		s.mark[f.node] = giant
	}
	for _, v := range s.pending {
		s.mark[v] = giant
	}
	s.path, s.pending, s.top = s.path[:0], s.pending[:0], giant
}
