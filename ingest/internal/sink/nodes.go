package sink

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"sync/atomic"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/internal/algo/intern"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// A nodeSpace gives nodes provisional indices while edges are read, and final
// ones afterwards. An id below directLimit is its own provisional index; larger
// ids and names are interned, from directLimit up.
//
// The final order depends only on the input: ids ascending, then names by first
// occurrence, where any occurrence as a source precedes those as a target. In a
// crawl, that keeps the pages of a site together.
type nodeSpace struct {
	directLimit uint64
	seen        []atomic.Uint64 // a bit for each id below directLimit; nil if unneeded
	idLimit     atomic.Uint64   // exceeds every such id that has occurred
	table       *intern.Table
	dense       bool
	idCount     int // after finish: the number of nodes that precede the names

	minID, maxID uint64
	constraint   func(field string) error // if not nil, names and other ids are rejected with its error

	firstID, declaredCount uint64 // these ids are nodes even if they do not occur
	verified               bool

	// Once a file has named the ids, the final indices are known in advance.
	labeled []graph.Node // for each provisional index, the final one plus 1
	labels  *graph.Names
}

const (
	minDirectLimit   = 1 << 10
	denseDirectLimit = 1 << 30 // dense ids need no array while they are read, whatever the input size
)

// GetDirectLimit returns the [Declaration.DirectLimit] that textSize bytes of
// input justify. A textSize of 0 means unknown.
func GetDirectLimit(textSize int64) uint64 {
	if textSize == 0 {
		return 1 << 26
	}
	return uint64(min(max(textSize/16, min(textSize/4, 1<<25), minDirectLimit), 1<<31))
}

func newNodeSpace(directLimit uint64, dense bool) *nodeSpace {
	directLimit = min((max(directLimit, minDirectLimit)+63)&^63, 1<<31)
	s := &nodeSpace{directLimit: directLimit, table: intern.New(uint32(directLimit)), dense: dense, maxID: math.MaxUint64}
	if dense {
		s.maxID = graph.MaxNodes - 1
		s.constraint = func(field string) error {
			return diag.RejectOption("DenseIDs", "", "%s: expected an integer from 0 to %d", field, s.maxID)
		}
	} else {
		s.seen = make([]atomic.Uint64, directLimit/64)
	}
	return s
}

// declareRange allows only the count ids from firstID on, and makes them all nodes.
func (s *nodeSpace) declareRange(firstID, count uint64, verified bool) {
	s.firstID, s.declaredCount, s.verified = firstID, count, verified
	s.minID, s.maxID = firstID, firstID+count-1
	if count == 0 {
		s.minID, s.maxID = 1, 0
	}
	s.constraint = func(field string) error {
		return fmt.Errorf("%s: the header allows integers from %d to %d", field, s.minID, s.maxID)
	}
	if verified && s.idLimit.Load() == 0 && s.getIndexLimit() == 0 { // no node file has added to them
		s.dense, s.seen = true, nil
	}
}

// checkField applies the constraint to a field that is not empty.
func (s *nodeSpace) checkField(role string, field []byte) error {
	if s.constraint == nil {
		return nil
	}
	if id, ok := parseID(field); ok && id >= s.minID && id <= s.maxID {
		return nil
	}
	return s.constraint(role + " " + diag.Quote(field))
}

func (s *nodeSpace) markSeen(indices []graph.Node) {
	seen := s.seen
	if seen == nil {
		return
	}
	for _, v := range indices {
		// Interned indices are beyond the last word.
		if word, bit := uint(v>>6), uint64(1)<<(v&63); word < uint(len(seen)) && seen[word].Load()&bit == 0 {
			seen[word].Or(bit)
		}
	}
}

func (s *nodeSpace) raiseIDLimit(limit uint64) {
	for old := s.idLimit.Load(); limit > old && !s.idLimit.CompareAndSwap(old, limit); {
		old = s.idLimit.Load()
	}
}

func (s *nodeSpace) hasInterned() bool { return s.table.IndexLimit() > int(s.directLimit) }

// getIndexLimit returns a number that exceeds every provisional index.
func (s *nodeSpace) getIndexLimit() int {
	if s.hasInterned() {
		return s.table.IndexLimit()
	}
	return int(s.idLimit.Load())
}

// Declared nodes that never occur cost memory that the input size does not
// justify. The limit is maxDeclaredNodes, plus maxDeclaredPerEdge for each edge.
const (
	maxDeclaredNodes   = 1 << 24
	maxDeclaredPerEdge = 1000
)

// finish returns the node names, and the final index for each provisional one,
// or nil if they are equal.
func (s *nodeSpace) finish(edgeCount int64, threads int) (*graph.Names, []graph.Node, error) {
	if s.labeled != nil {
		return s.labels, nil, nil
	}
	largeIDs, indices := s.table.ExtractIDs(threads)
	hasInterned, indexLimit := s.hasInterned(), s.getIndexLimit()
	if s.dense {
		s.firstID, s.declaredCount = 0, max(s.firstID+s.declaredCount, s.idLimit.Load())
		if len(largeIDs) > 0 {
			s.declaredCount = max(s.declaredCount, largeIDs[len(largeIDs)-1]+1)
		}
	}
	if !s.verified && s.declaredCount > maxDeclaredNodes+maxDeclaredPerEdge*uint64(edgeCount) {
		err := fmt.Errorf("%d nodes, for only %s: the limit is %d nodes plus %d for each edge",
			s.declaredCount, humanize.FormatCount(edgeCount, "edge"), maxDeclaredNodes, maxDeclaredPerEdge)
		if s.dense {
			return nil, nil, diag.RejectOption("DenseIDs", "", "the ids imply %w", err)
		}
		return nil, nil, fmt.Errorf("the header declares %w", err)
	}
	if s.dense && !hasInterned {
		return graph.DenseNames(int(s.declaredCount)), nil, nil
	}

	if !s.dense && !hasInterned && s.firstID+s.declaredCount <= s.idLimit.Load() && s.countSeen() == indexLimit {
		s.idCount = indexLimit
		return graph.DenseNames(indexLimit), nil, nil
	}

	var final []graph.Node
	if int64(indexLimit) <= edgeCount {
		final = memory.Make[graph.Node](indexLimit)
	} else { // on small pages, the entries that sparse ids do not touch cost nothing
		final = make([]graph.Node, indexLimit)
	}
	if s.dense {
		for id := range graph.Node(s.idLimit.Load()) {
			final[id] = id
		}
		for i, id := range largeIDs {
			final[indices[i]] = graph.Node(id)
		}
		return graph.DenseNames(int(s.declaredCount)), final, nil
	}
	ids := s.mergeIDs(largeIDs, indices, final)
	s.idCount = len(ids)
	text, ends, indices := s.table.ExtractNames(threads)
	if len(ids)+len(ends) > graph.MaxNodes {
		return nil, nil, intern.ErrFull
	}
	if len(ends) == 0 {
		if !hasInterned && (len(ids) == 0 || ids[len(ids)-1] == uint64(len(ids)-1)) {
			final = nil
		}
		return graph.IntegerNames(ids), final, nil
	}
	for i, index := range indices {
		final[index] = graph.Node(len(ids) + i)
	}
	return joinNames(ids, text, ends), final, nil
}

func (s *nodeSpace) countSeen() (count int) {
	for i := range (s.idLimit.Load() + 63) / 64 {
		count += bits.OnesCount64(s.seen[i].Load())
	}
	return count
}

// mergeIDs merges the seen, interned and declared ids, and sets their entries in final.
func (s *nodeSpace) mergeIDs(largeIDs []uint64, indices, final []graph.Node) []uint64 {
	seen := s.seen[:(s.idLimit.Load()+63)/64]
	ids := memory.Make[uint64](max(s.countSeen()+len(largeIDs), int(s.declaredCount)))[:0]
	next, end := s.firstID, s.firstID+s.declaredCount
	addID := func(id uint64, provisional graph.Node) {
		for ; next < end && next <= id; next++ {
			if next < id {
				ids = append(ids, next)
			}
		}
		final[provisional] = graph.Node(len(ids))
		ids = append(ids, id)
	}
	for i := range seen {
		for word := seen[i].Load(); word != 0; word &= word - 1 {
			id := i*64 + bits.TrailingZeros64(word)
			addID(uint64(id), graph.Node(id))
		}
	}
	for i, id := range largeIDs {
		addID(id, indices[i])
	}
	for ; next < end; next++ {
		ids = append(ids, next)
	}
	memory.Release(largeIDs)
	return ids
}

// joinNames puts ids, as text, before the other names.
func joinNames(ids []uint64, text []byte, ends []uint64) *graph.Names {
	if len(ids) == 0 {
		return graph.TextNames(text, ends)
	}
	var digits []byte
	for i, id := range ids {
		digits = strconv.AppendUint(digits, id, 10)
		ids[i] = uint64(len(digits))
	}
	for i := range ends {
		ends[i] += uint64(len(digits))
	}
	defer memory.Release(text)
	defer memory.Release(ends)
	return graph.TextNames(append(digits, text...), append(ids, ends...))
}
