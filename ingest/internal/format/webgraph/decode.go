package webgraph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// A decoder reads the successors of each node in turn.
type decoder struct {
	parameters
	bits          *bitReader
	lists         [][]graph.Node // of the last few nodes, as a ring buffer
	remainingArcs uint64         // arcs not yet decoded

	copied, intervalNodes, residualNodes []graph.Node
}

func newDecoder(s *stream.Source, params parameters) *decoder {
	return &decoder{parameters: params, bits: newBitReader(s, params.littleEndian), lists: make([][]graph.Node, min(params.window, params.nodes)+1)}
}

var errCorrupt = errors.New("corrupt, or not what its .properties file describes")

func (d *decoder) decodeAll(yield func(source graph.Node, targets []graph.Node) error) error {
	d.remainingArcs = d.arcs
	slot := 0
	for x := range d.nodes {
		list, err := d.decodeSuccessors(x, slot)
		if d.bits.getError() != nil || err != nil {
			return fmt.Errorf("%w, at node %d of %d", cmp.Or(d.bits.err, err), x, d.nodes)
		}
		d.lists[slot], slot = list, slot+1
		if slot == len(d.lists) {
			slot = 0
		}
		if err := yield(graph.Node(x), list); err != nil {
			return err
		}
	}
	if d.remainingArcs > 0 {
		return fmt.Errorf("its .properties file declares %d arcs, found %d", d.arcs, d.arcs-d.remainingArcs)
	}
	return nil
}

// decodeSuccessors decodes the successors of x: those copied from an earlier node, then
// intervals, then residuals.
func (d *decoder) decodeSuccessors(x uint64, slot int) ([]graph.Node, error) {
	r := d.bits
	degree := r.read(d.degrees)
	if degree == 0 {
		return d.lists[slot][:0], nil
	}
	if degree > min(d.nodes, d.remainingArcs) {
		return nil, errCorrupt
	}
	d.remainingArcs -= degree
	d.copied, d.intervalNodes, d.residualNodes = d.copied[:0], d.intervalNodes[:0], d.residualNodes[:0]
	if d.window > 0 {
		if reference := r.read(d.references); reference > min(d.window, x) {
			return nil, errCorrupt
		} else if reference > 0 {
			from := slot - int(reference)
			if from < 0 {
				from += len(d.lists)
			}
			if !d.copyBlocks(d.lists[from]) || uint64(len(d.copied)) > degree {
				return nil, errCorrupt
			}
		}
	}
	missing := degree - uint64(len(d.copied))
	if missing > 0 && d.minInterval > 0 && !d.readIntervals(x, missing) {
		return nil, errCorrupt
	}
	missing -= uint64(len(d.intervalNodes))
	if missing > 0 {
		for v := x + decodeSigned(r.read(d.residuals)); ; v += 1 + r.read(d.residuals) {
			if v >= d.nodes || r.err != nil {
				return nil, errCorrupt
			}
			d.residualNodes, missing = append(d.residualNodes, graph.Node(v)), missing-1
			if missing == 0 {
				break
			}
		}
	}
	d.intervalNodes = mergeSorted(d.intervalNodes, d.residualNodes)
	list := mergeSorted(d.copied, d.intervalNodes)
	d.copied = d.lists[slot] // reuse the buffer of the oldest list
	return list, nil
}

// copyBlocks alternately copies and skips the successors of an earlier node.
func (d *decoder) copyBlocks(from []graph.Node) (ok bool) {
	blocks := d.bits.read(d.blockCounts)
	for i := range blocks {
		length := d.bits.read(d.blocks) + min(i, 1)
		if length > uint64(len(from)) {
			return false
		}
		if i%2 == 0 {
			d.copied = append(d.copied, from[:length]...)
		}
		from = from[length:]
	}
	if blocks%2 == 0 {
		d.copied = append(d.copied, from...)
	}
	return true
}

func (d *decoder) readIntervals(x, maxCount uint64) (ok bool) {
	var next uint64
	for i := range d.bits.read(d.intervals) {
		gap := d.bits.read(d.intervals)
		next += gap + 1
		if i == 0 {
			next = x + decodeSigned(gap)
		}
		length := d.bits.read(d.intervals) + d.minInterval
		if length > maxCount || next >= d.nodes || length > d.nodes-next || d.bits.err != nil {
			return false
		}
		for maxCount -= length; length > 0; length, next = length-1, next+1 {
			d.intervalNodes = append(d.intervalNodes, graph.Node(next))
		}
	}
	return true
}

// decodeSigned inverts the zigzag mapping of 0, −1, 1, −2, … onto 0, 1, 2, 3, …, modulo 2⁶⁴.
func decodeSigned(v uint64) uint64 { return v>>1 ^ -(v & 1) }

// mergeSorted adds the sorted list b to the sorted list a, working from the end.
func mergeSorted(a, b []graph.Node) []graph.Node {
	i, to := len(a)-1, len(a)+len(b)-1
	a = slices.Grow(a, len(b))[:to+1]
	for _, v := range slices.Backward(b) {
		for ; i >= 0 && a[i] > v; i, to = i-1, to-1 {
			a[to] = a[i]
		}
		a[to], to = v, to-1
	}
	return a
}
