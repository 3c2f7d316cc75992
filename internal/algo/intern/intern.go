// Package intern numbers names and 64-bit ids from many goroutines at once.
//
// Lookups are batched, so that their cache misses overlap and one read lock covers
// them. Within that lock, slots are claimed by compare-and-swap; the write lock is
// taken only to grow a table.
//
// The assigned numbers depend on scheduling and may have gaps. [Table.ExtractNames]
// and [Table.ExtractIDs] return the entries in a deterministic order.
package intern

import (
	"errors"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// ErrFull reports that the 32-bit numbers, or the 64 GiB for names, are exhausted.
var ErrFull = errors.New("too many nodes: the limits are 4 billion nodes and 64 GiB of names")

const (
	batchSize       = 128 // lookups whose cache misses overlap
	numberBlockSize = 64  // numbers that an Inserter reserves at a time
	initialSlots    = 64
)

// A Table holds names and ids, which are numbered from one counter.
type Table struct {
	next       atomic.Uint64
	names, ids slots
	store      store
	seed       maphash.Seed
	salt       uint64
}

// New returns an empty table whose numbers start at first.
func New(first uint32) *Table {
	t := &Table{seed: maphash.MakeSeed(), salt: rand.Uint64()}
	t.next.Store(uint64(first))
	t.names.width, t.ids.width = 1, 2
	return t
}

// IndexLimit returns an exclusive upper bound of the assigned numbers.
func (t *Table) IndexLimit() int { return int(min(t.next.Load(), math.MaxUint32)) }

// An Inserter is one goroutine's handle on a table.
type Inserter struct {
	table            *Table
	number, end      uint64 // reserved numbers that are still unused
	offset, capacity uint64 // offset and length of the unused part of its store extent
}

// NewInserter returns a new handle. With only one Inserter, the numbers have no gaps.
func (t *Table) NewInserter() *Inserter { return &Inserter{table: t} }

// reserveNumber ensures that a.number is reserved and unassigned.
func (a *Inserter) reserveNumber() error {
	if a.number == a.end {
		end := a.table.next.Add(numberBlockSize)
		if end >= math.MaxUint32 {
			return ErrFull
		}
		a.number, a.end = end-numberBlockSize, end
	}
	return nil
}

// slots is an open-addressing hash table with linear probing. A slot's first word
// is 0 if it is empty; otherwise its top bits are the slot's home index, so
// rehashing is one sequential pass that reads nothing else.
type slots struct {
	mu    sync.RWMutex
	words []uint64
	width uint64       // words in a slot
	shift uint         // first word >> shift is the home index
	used  atomic.Int64 // slots filled, or reserved by a batch in progress
}

// reserveAndLock reserves capacity for n more entries and takes the read lock.
func (s *slots) reserveAndLock(n int) {
	need := uint64(s.used.Add(int64(n)))
	for {
		s.mu.RLock()
		if s.hasCapacity(need) {
			return
		}
		s.mu.RUnlock()
		s.mu.Lock()
		for !s.hasCapacity(need) {
			s.grow()
		}
		s.mu.Unlock()
	}
}

// unreserveAndUnlock returns the unused part of a reservation and releases the read lock.
func (s *slots) unreserveAndUnlock(unused int) {
	s.used.Add(-int64(unused))
	s.mu.RUnlock()
}

func (s *slots) hasCapacity(n uint64) bool { return n*s.width*8 <= uint64(len(s.words))*5 }

func (s *slots) grow() {
	old := s.words
	s.words = memory.Make[uint64](max(2*len(old), initialSlots))
	mask := uint64(len(s.words) - 1)
	s.shift = uint(bits.LeadingZeros64(mask / s.width))
	for from := uint64(0); from < uint64(len(old)); from += s.width {
		if first := old[from]; first != 0 {
			to := first >> s.shift * s.width
			for s.words[to] != 0 {
				to = (to + s.width) & mask
			}
			s.words[to], s.words[to+s.width-1] = first, old[from+s.width-1]
		}
	}
	memory.Release(old)
}

// drain empties the table and converts each slot to a pair.
func (s *slots) drain(convert func(first, last uint64) pair) []pair {
	pairs := makePairs(int(s.used.Swap(0)))[:0]
	for index := uint64(0); index < uint64(len(s.words)); index += s.width {
		if first := s.words[index]; first != 0 {
			pairs = append(pairs, convert(first, s.words[index+s.width-1]))
		}
	}
	memory.Release(s.words)
	s.words = nil
	return pairs
}
