package sink

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/internal/algo/intern"
)

const (
	maxBatchSize    = 1 << 16
	maxPendingNames = 512            // interned while their text is still in cache
	repeatedSource  = math.MaxUint32 // in a source slot: the source of the previous edge
)

// A Batch buffers what one worker reads from a block. Small ids are written
// directly; large ids and names are interned in bulk. Names must stay valid until
// the end of the block, unless CopyNames is set.
type Batch struct {
	CopyNames bool

	sink     *Sink
	nodes    *nodeSpace
	block    *scan.Block
	inserter *intern.Inserter
	renamer  *renamer // nil if names are unchanged

	count, capacity int
	slots           []graph.Node // capacity sources, capacity targets, and one slot for AddNode
	weights         []float64    // empty, or one for each edge
	idLimit         uint64       // exceeds every small id
	position        uint64       // the sort key of the first edge; each edge takes two
	lines           []lineMark

	pendingIDs   []intern.ID
	pendingNames []intern.Name
	scratch      []byte // copied names

	lastID      uint64 // the last source, if it was a large id
	lastName    []byte // the last source that was a name
	lastNameEnd int    // the index after the last edge with that source
	hasRepeats  bool   // some source is repeatedSource

	labeler     *labeler
	aliases     []Alias
	isAliasPage bool // the last AddPage was for an alias
	omitted     map[string]*int64
}

// A lineMark gives the line of an edge. Later edges are on consecutive lines.
type lineMark struct {
	edge int
	line int64
}

func (s *Sink) newBatch() *Batch {
	b := &Batch{sink: s, nodes: s.nodes, inserter: s.nodes.table.NewInserter(), omitted: map[string]*int64{}}
	if s.labels != nil {
		b.labeler = &labeler{inserter: s.labels.NewInserter(), renamer: s.newRenamer()}
	} else if !s.HasLabels() && !s.declaration.Aliases {
		b.renamer = s.newRenamer()
	}
	return b
}

func (b *Batch) begin(block *scan.Block) {
	b.block, b.position, b.CopyNames = block, block.Position, block.Part.Dialect == nil
	if capacity := min(max(block.RowEstimate, 1), maxBatchSize); capacity > b.capacity {
		b.capacity, b.slots = capacity, make([]graph.Node, 2*capacity+1)
	}
}

func (b *Batch) sources() []graph.Node { return b.slots[:b.count] }
func (b *Batch) targets() []graph.Node { return b.slots[b.capacity:][:b.count] }

// Reserve makes space for an edge on the block's current line.
func (b *Batch) Reserve() error {
	if b.count == b.capacity {
		if err := b.flush(); err != nil {
			return diag.FatalError{Err: err}
		}
	}
	if b.nodes.labeled != nil { // only then can a flush reject an edge
		last := len(b.lines) - 1
		if last < 0 || b.lines[last].line+int64(b.count-b.lines[last].edge) != b.block.Line {
			b.lines = append(b.lines, lineMark{b.count, b.block.Line})
		}
	}
	return nil
}

// Unweighted is the weight argument for the edges of a graph without weights.
const Unweighted = -1

// AddEdge adds an edge between two fields. In one block, either every weight is
// [Unweighted] or none is.
func (b *Batch) AddEdge(source, target []byte, weight float64) (err error) {
	if err := b.Reserve(); err != nil {
		return err
	}
	switch {
	case len(source) == 0:
		return errors.New("the source is missing")
	case len(target) == 0:
		return errors.New("the target is missing")
	case b.renamer != nil:
		original := source
		if source, target, err = b.renamer.renameEdge(source, target); errors.Is(err, errOpaqueURL) {
			b.Omit([]byte(opaqueURLReason))
			return b.AddNode(original)
		} else if err != nil {
			return err
		}
	}
	if b.nodes.constraint != nil {
		if err := b.nodes.checkField("source", source); err != nil {
			return err
		}
		if err := b.nodes.checkField("target", target); err != nil {
			return err
		}
	}
	if b.count > 0 && b.count == b.lastNameEnd && bytes.Equal(source, b.lastName) {
		source = nil
		b.lastNameEnd++
	}
	b.PutNames(source, target)
	if weight != Unweighted {
		b.PutWeight(weight)
	}
	return nil
}

// AddIDEdge is [Batch.AddEdge] for two ids.
func (b *Batch) AddIDEdge(source, target uint64, weight float64) error {
	if min(source, target) < b.nodes.minID || max(source, target) > b.nodes.maxID {
		return b.AddEdge(fmt.Append(nil, source), fmt.Append(nil, target), weight) // reports the error
	}
	if err := b.Reserve(); err != nil {
		return err
	}
	b.PutIDs(source, target)
	if weight != Unweighted {
		b.PutWeight(weight)
	}
	return nil
}

// AddSuccessors adds unweighted edges from source to each target. All are valid ids.
func (b *Batch) AddSuccessors(source graph.Node, targets []graph.Node) error {
	for len(targets) > 0 {
		if err := b.Reserve(); err != nil {
			return err
		}
		sourceSlots, targetSlots := b.FreeSlots()
		count := copy(targetSlots, targets)
		for i := range sourceSlots[:count] {
			sourceSlots[i] = source
		}
		b.Commit(count, b.nodes.maxID+1)
		targets = targets[count:]
	}
	return nil
}

// AddNode adds a node, which need not have an edge.
func (b *Batch) AddNode(name []byte) (err error) {
	if len(name) == 0 {
		return errors.New("the node is missing")
	}
	if b.renamer != nil {
		if name, err = b.renamer.rename("node", name); errors.Is(err, errOpaqueURL) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := b.nodes.checkField("node", name); err != nil || b.nodes.labeled != nil {
		return err
	}
	slot := 2 * b.capacity
	if id, ok := parseID(name); !ok {
		b.deferName(name, b.position+2*uint64(b.count), slot)
	} else if b.putID(slot, id); id < b.nodes.directLimit {
		b.nodes.markSeen(b.slots[slot:])
	}
	b.position += 2
	b.internPendingNames()
	return nil
}

// Omit counts a row that is not an edge.
func (b *Batch) Omit(reason []byte) {
	count := b.omitted[string(reason)]
	if count == nil {
		count = new(int64)
		b.omitted[string(reason)] = count
	}
	*count++
}

// The methods below are the fast path. They check nothing: the caller has called
// Reserve, adds one edge for each line, and stays within Available and IDRange.

// Available returns how many more edges fit.
func (b *Batch) Available() int { return b.capacity - b.count }

// IDRange returns the smallest and largest id allowed.
func (b *Batch) IDRange() (minID, maxID uint64) { return b.nodes.minID, b.nodes.maxID }

// MaxDirectID returns the largest id that may be written to [Batch.FreeSlots].
func (b *Batch) MaxDirectID() uint64 { return min(b.nodes.maxID, b.nodes.directLimit-1) }

// AcceptsNames reports whether [Batch.PutNames] may be called with any names.
func (b *Batch) AcceptsNames() bool { return b.renamer == nil && b.nodes.constraint == nil }

// FreeSlots returns the unused slots for sources and targets.
func (b *Batch) FreeSlots() (sources, targets []graph.Node) {
	return b.slots[b.count:b.capacity], b.slots[b.capacity+b.count : 2*b.capacity]
}

// Commit adds count edges from the free slots, whose ids are below idLimit.
func (b *Batch) Commit(count int, idLimit uint64) {
	b.count, b.idLimit, b.lastID = b.count+count, max(b.idLimit, idLimit), 0
}

// PutWeight sets the weight of the last edge.
func (b *Batch) PutWeight(weight float64) { b.weights = append(b.weights, weight) }

// PutIDs adds an edge between two ids.
func (b *Batch) PutIDs(source, target uint64) {
	if max(source, target) < b.nodes.directLimit {
		b.slots[b.count], b.slots[b.capacity+b.count] = graph.Node(source), graph.Node(target)
		b.idLimit, b.lastID = max(b.idLimit, max(source, target)+1), 0
	} else {
		b.putSourceID(source)
		b.putID(b.capacity+b.count, target)
	}
	b.count++
}

// PutNames adds an edge between two fields. A nil source repeats the previous one.
func (b *Batch) PutNames(source, target []byte) {
	sortKey := b.position + 2*uint64(b.count)
	if source == nil {
		b.slots[b.count], b.hasRepeats = repeatedSource, true
	} else if id, ok := parseID(source); ok {
		b.putSourceID(id)
	} else {
		b.lastID, b.lastName, b.lastNameEnd = 0, b.deferName(source, sortKey, b.count), b.count+1
	}
	if id, ok := parseID(target); ok {
		b.putID(b.capacity+b.count, id)
	} else {
		b.deferName(target, intern.LowPriorityBit|(sortKey+1), b.capacity+b.count)
	}
	b.count++
	b.internPendingNames()
}

func parseID(field []byte) (uint64, bool) {
	if field[0]-'0' > 9 {
		return 0, false
	}
	return scan.ParseID(field)
}

func (b *Batch) putSourceID(id uint64) {
	if id == b.lastID && id >= b.nodes.directLimit {
		b.slots[b.count], b.hasRepeats = repeatedSource, true
	} else {
		b.putID(b.count, id)
	}
	b.lastID = id
}

func (b *Batch) putID(slot int, id uint64) {
	if id < b.nodes.directLimit {
		b.slots[slot], b.idLimit = graph.Node(id), max(b.idLimit, id+1)
	} else {
		b.pendingIDs = append(b.pendingIDs, intern.ID{Value: id, OutputIndex: uint32(slot)})
	}
}

// deferName queues a name for interning, and returns the text that it retains.
func (b *Batch) deferName(text []byte, sortKey uint64, slot int) []byte {
	if b.CopyNames {
		text = b.copyName(text)
	}
	// Setting the fields in the slice is faster than copying a whole Name.
	b.pendingNames = append(b.pendingNames, intern.Name{})
	name := &b.pendingNames[len(b.pendingNames)-1]
	name.Text, name.SortKey, name.OutputIndex = text, sortKey, uint32(slot)
	return text
}

func (b *Batch) copyName(text []byte) []byte {
	b.scratch = append(b.scratch, text...)
	return b.scratch[len(b.scratch)-len(text):]
}

// internPendingNames interns the names once enough are queued, unless applyLabels
// may need them. After an error they stay queued, and flush reports it.
func (b *Batch) internPendingNames() {
	if len(b.pendingNames) >= maxPendingNames && b.nodes.labeled == nil && b.inserter.InsertNames(b.pendingNames, b.slots) == nil {
		b.pendingNames = b.pendingNames[:0]
	}
}

// flush passes the batch to the builder, and empties it.
func (b *Batch) flush() error {
	defer b.reset(b.count)
	if err := b.assignIndices(); err != nil || b.count == 0 {
		return b.block.Part.Source.WrapError(err)
	}
	if b.labeler != nil {
		return b.labeler.flush(b)
	}
	if b.nodes.labeled != nil {
		if err := b.applyLabels(); err != nil {
			return err
		}
	}
	weights := b.weights
	if len(weights) == 0 {
		weights = nil
	}
	b.sink.builder.AddBatch(b.position, b.sources(), b.targets(), weights)
	b.sink.EdgeCount.Add(int64(b.count))
	return b.sink.builder.Err()
}

// assignIndices gives every slot its provisional index.
func (b *Batch) assignIndices() error {
	if err := b.inserter.InsertIDs(b.pendingIDs, b.slots); err != nil {
		return err
	}
	if err := b.inserter.InsertNames(b.pendingNames, b.slots); err != nil {
		return err
	}
	if b.hasRepeats {
		var last graph.Node
		for i, v := range b.sources() {
			if v != repeatedSource {
				last = v
			}
			b.slots[i] = last
		}
	}
	if b.idLimit > 0 && b.nodes.labeled == nil {
		b.nodes.raiseIDLimit(b.idLimit)
		b.nodes.markSeen(b.sources())
		b.nodes.markSeen(b.targets())
	}
	return nil
}

func (b *Batch) reset(edgeCount int) {
	b.position += 2 * uint64(edgeCount)
	b.count, b.idLimit, b.lastID, b.lastNameEnd, b.hasRepeats = 0, 0, 0, 0, false
	b.weights, b.lines, b.scratch = b.weights[:0], b.lines[:0], b.scratch[:0]
	b.pendingIDs, b.pendingNames = b.pendingIDs[:0], b.pendingNames[:0]
}
