package intern

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// A Name is a request for the number of a name.
type Name struct {
	Text []byte // copied if it is new; under 4 GiB
	// SortKey orders [Table.ExtractNames]: a name is sorted by the smallest key given
	// for it. A key with [LowPriorityBit] counts only if the name has no key without it.
	SortKey     uint64
	OutputIndex uint32 // index of the result in the output slice
}

// LowPriorityBit marks a [Name.SortKey] that any other overrides.
const LowPriorityBit = 1 << 63

// A name's slot holds 32 bits of its hash, and then the offset of its entry in
// the store. An entry is a sequence of 16-byte units: the first holds the sort
// key, the number and the length, and the rest hold the text.
type entry struct {
	sortKey        uint64 // changed atomically
	number, length uint32
}

const (
	unitBytes   = uint64(unsafe.Sizeof(entry{}))
	firstUnit   = 256     // the store starts here, so that no slot is 0
	extentUnits = 1 << 12 // units that an Inserter allocates at a time
)

func (e *entry) text() []byte {
	return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(e), unitBytes)), e.length)
}

// A store is an array of units. Slab k holds units [2^k, 2^(k+1)), so entries
// never move and small tables stay small.
type store struct {
	mu    sync.Mutex
	slabs [32][]uint64
	next  uint64
}

func (s *store) entry(index uint32) *entry {
	k := (bits.Len32(index) - 1) & 31
	return (*entry)(unsafe.Pointer(&s.slabs[k][2*uint64(index&^(1<<k))]))
}

// allocate returns an extent within one slab, of at least the given length.
func (s *store) allocate(units uint64) (index, capacity uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for index = max(s.next, firstUnit); index < 1<<32; {
		k := bits.Len64(index) - 1
		end := uint64(2) << k
		if index+units > end {
			index = end
			continue
		}
		if s.slabs[k] == nil {
			s.slabs[k] = memory.Make[uint64](2 << k)
		}
		capacity = min(max(units, extentUnits), end-index)
		s.next = index + capacity
		return index, capacity, nil
	}
	return 0, 0, ErrFull
}

// InsertNames sets out[name.OutputIndex] to the number of each name, inserting new ones.
func (a *Inserter) InsertNames(names []Name, out []uint32) error {
	for part := range slices.Chunk(names, batchSize) {
		if err := a.insertNameBatch(part, out); err != nil {
			return err
		}
	}
	return nil
}

func (a *Inserter) insertNameBatch(names []Name, out []uint32) error {
	t := a.table
	var hashes [batchSize]uint64
	var candidates [batchSize]*entry
	length := 0
	for i := range names {
		length += len(names[i].Text)
		hashes[i] = maphash.Bytes(t.seed, names[i].Text) >> 32 << 32
	}
	s, unused := &t.names, len(names)
	s.reserveAndLock(unused)
	defer func() { s.unreserveAndUnlock(unused) }()
	words, shift := s.words, s.shift&63

	// Prefetch the slots, and then the entries whose hashes match.
	var addresses [batchSize]*uint64
	for i, hash := range hashes[:len(names)] {
		addresses[i] = &words[hash>>shift]
	}
	prefetch(addresses[:len(names)], 0)
	for i, hash := range hashes[:len(names)] {
		if _, slot := probe(words, hash>>shift, hash); slot != 0 {
			candidates[i] = t.store.entry(uint32(slot))
			addresses[i] = (*uint64)(unsafe.Pointer(candidates[i])) // &e.sortKey would load e for a nil check
		}
	}
	prefetch(addresses[:len(names)], min(64, int(unitBytes)+length/len(names)))

	for i := range names {
		name, e := &names[i], candidates[i]
		if e == nil || !bytes.Equal(e.text(), name.Text) {
			var added bool
			var err error
			if e, added, err = a.findOrAdd(name, hashes[i]); err != nil {
				return err
			}
			if added {
				unused--
			}
		}
		for sortKey := atomic.LoadUint64(&e.sortKey); name.SortKey < sortKey && !atomic.CompareAndSwapUint64(&e.sortKey, sortKey, name.SortKey); {
			sortKey = atomic.LoadUint64(&e.sortKey)
		}
		out[name.OutputIndex] = e.number
	}
	return nil
}

func (a *Inserter) findOrAdd(name *Name, hash uint64) (e *entry, added bool, err error) {
	t := a.table
	words := t.names.words
	for index := hash >> t.names.shift; ; {
		var slot uint64
		if index, slot = probe(words, index, hash); slot != 0 {
			if e = t.store.entry(uint32(slot)); bytes.Equal(e.text(), name.Text) {
				return e, false, nil
			}
			index = (index + 1) & uint64(len(words)-1)
			continue
		}
		e, units, err := a.writeEntry(name)
		if err != nil {
			return nil, false, err
		}
		if atomic.CompareAndSwapUint64(&words[index], 0, hash|a.offset) {
			a.number, a.offset, a.capacity = a.number+1, a.offset+units, a.capacity-units
			return e, true, nil
		}
	}
}

// probe returns the first slot, starting at index, that is empty or matches hash.
func probe(words []uint64, index, hash uint64) (found, slot uint64) {
	for {
		if slot = atomic.LoadUint64(&words[index]); slot == 0 || (slot^hash)>>32 == 0 {
			return index, slot
		}
		index = (index + 1) & uint64(len(words)-1)
	}
}

// writeEntry writes an entry at a.offset. It is unpublished until a slot points to it.
func (a *Inserter) writeEntry(name *Name) (e *entry, units uint64, err error) {
	if err := a.reserveNumber(); err != nil {
		return nil, 0, err
	}
	units = 2 + uint64(max(len(name.Text)-1, 0))/unitBytes
	if units > a.capacity {
		if a.offset, a.capacity, err = a.table.store.allocate(units); err != nil {
			return nil, 0, err
		}
	}
	e = a.table.store.entry(uint32(a.offset))
	*e = entry{name.SortKey, uint32(a.number), uint32(len(name.Text))}
	copy(e.text(), name.Text)
	return e, units, nil
}

// ExtractNames removes the names and returns them concatenated in sort key order, with
// the end offset and the number of each. No [Inserter] may be in use, or insert names later.
func (t *Table) ExtractNames(threads int) (text []byte, ends []uint64, numbers []uint32) {
	pairs := t.names.drain(func(slot, _ uint64) pair { return pair{value: uint64(uint32(slot))} })
	forEachRange(len(pairs), threads, func(from, to int) {
		for i := from; i < to; i++ {
			e := t.store.entry(uint32(pairs[i].value))
			pairs[i] = pair{e.sortKey &^ LowPriorityBit, uint64(e.length)<<32 | pairs[i].value}
		}
	})
	sortPairs(pairs, threads)

	var end uint64
	ends, numbers = memory.Make[uint64](len(pairs)), memory.Make[uint32](len(pairs))
	for i, p := range pairs {
		end += p.value >> 32
		ends[i] = end
	}
	text = memory.Make[byte](int(end))
	forEachRange(len(pairs), threads, func(from, to int) {
		for i := from; i < to; i++ {
			e := t.store.entry(uint32(pairs[i].value))
			numbers[i] = e.number
			copy(text[ends[i]-pairs[i].value>>32:], e.text())
		}
	})
	releasePairs(pairs)
	for k, slab := range t.store.slabs {
		memory.Release(slab)
		t.store.slabs[k] = nil
	}
	return text, ends, numbers
}
