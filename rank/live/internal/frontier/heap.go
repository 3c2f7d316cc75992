package frontier

import (
	"math"
	"math/bits"
)

// arity makes the children of a heap entry span one cache line's worth of bytes.
const arity = 4

// An entry is an element of a 4-ary min-heap, ordered by key and then by page.
type entry struct {
	key   uint64 // a store.Time, or the result of encodePriority
	page  uint32
	value uint32
}

func (e entry) isBefore(other entry) bool {
	return e.key < other.key || e.key == other.key && e.page < other.page
}

// encodePriority maps priorities >= 0 to keys in reverse order.
func encodePriority(priority float64) uint64 { return ^math.Float64bits(priority) }

// siftDown restores the heap order below index i. If positions is not nil, it keeps
// positions[e.value] at the index of e plus 1.
func siftDown(heap []entry, i int, positions []int32) {
	moved := heap[i]
	for first := arity*i + 1; first < len(heap); first = arity*i + 1 {
		child := first + findFirst(heap[first:min(first+arity, len(heap))])
		if !heap[child].isBefore(moved) {
			break
		}
		storeEntry(heap, i, heap[child], positions)
		i = child
	}
	storeEntry(heap, i, moved, positions)
}

// findFirst returns the index of the first of entries in heap order.
func findFirst(entries []entry) int {
	best, key, page := 0, entries[0].key, uint64(entries[0].page)
	for i := 1; i < len(entries); i++ {
		// A 128-bit subtraction compares without a branch.
		_, borrow := bits.Sub64(uint64(entries[i].page), page, 0)
		_, borrow = bits.Sub64(entries[i].key, key, borrow)
		best ^= (best ^ i) & -int(borrow)
		key ^= (key ^ entries[i].key) & -borrow
		page ^= (page ^ uint64(entries[i].page)) & -borrow
	}
	return best
}

// siftUp is [siftDown] toward the root. It returns the final index.
func siftUp(heap []entry, i int, positions []int32) int {
	moved := heap[i]
	for ; i > 0 && moved.isBefore(heap[(i-1)/arity]); i = (i - 1) / arity {
		storeEntry(heap, i, heap[(i-1)/arity], positions)
	}
	storeEntry(heap, i, moved, positions)
	return i
}

func storeEntry(heap []entry, i int, e entry, positions []int32) {
	heap[i] = e
	if positions != nil {
		positions[e.value] = int32(i + 1)
	}
}

func heapify(heap []entry) {
	for i := (len(heap)+arity-2)/arity - 1; i >= 0; i-- {
		siftDown(heap, i, nil)
	}
}

// An indexedHeap holds at most one entry per value, and can update or remove any of them.
type indexedHeap struct {
	entries   []entry
	positions []int32 // by value: index in entries plus 1, or 0
}

// set inserts e, or replaces the entry with the same value.
func (h *indexedHeap) set(e entry) {
	for int(e.value) >= len(h.positions) {
		h.positions = append(h.positions, 0)
	}
	i := int(h.positions[e.value]) - 1
	if i < 0 {
		i, h.entries = len(h.entries), append(h.entries, e)
	}
	h.replaceAt(i, e)
}

func (h *indexedHeap) remove(value uint32) {
	if int(value) >= len(h.positions) || h.positions[value] == 0 {
		return
	}
	i, last := int(h.positions[value])-1, h.entries[len(h.entries)-1]
	h.positions[value], h.entries = 0, h.entries[:len(h.entries)-1]
	if i < len(h.entries) {
		h.replaceAt(i, last)
	}
}

func (h *indexedHeap) replaceAt(i int, e entry) {
	h.entries[i] = e
	siftDown(h.entries, siftUp(h.entries, i, h.positions), h.positions)
}

// listFirst fills dst, of at most prefetchCount entries, with the first entries in heap
// order. It returns the filled part.
func (h *indexedHeap) listFirst(dst []entry) []entry {
	var buffer [arity * prefetchCount]entry
	candidates := append(buffer[:0], h.entries[:min(1, len(h.entries))]...)
	for i := range dst {
		if len(candidates) == 0 {
			return dst[:i]
		}
		best, last := findFirst(candidates), len(candidates)-1
		dst[i], candidates[best] = candidates[best], candidates[last]
		first := min(arity*int(h.positions[dst[i].value]-1)+1, len(h.entries))
		candidates = append(candidates[:last], h.entries[first:min(first+arity, len(h.entries))]...)
	}
	return dst
}

// minKey returns the smallest key, or math.MaxInt64 if h is empty.
func (h *indexedHeap) minKey() uint64 {
	if len(h.entries) == 0 {
		return math.MaxInt64
	}
	return h.entries[0].key
}

func (h *indexedHeap) clear() {
	h.entries = h.entries[:0]
	clear(h.positions)
}
