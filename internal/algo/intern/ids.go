package intern

import (
	"math/bits"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// An ID is a request for the number of an id, which must not be 0.
type ID struct {
	Value       uint64
	OutputIndex uint32 // index of the result in the output slice
}

// An id's slot holds its hash, and then its number plus 1. The hash is
// invertible, so the id itself need not be stored.
const (
	golden        = 0x9e3779b97f4a7c15
	goldenInverse = 0xf1de83e19937733d
)

func hashID(id, odd uint64) uint64 { return bits.ReverseBytes64(id*odd) * golden }

// modularInverse returns the x for which x·odd is 1, modulo 2⁶⁴, by Newton's method.
func modularInverse(odd uint64) uint64 {
	x := odd
	for range 5 {
		x *= 2 - odd*x
	}
	return x
}

// InsertIDs sets out[id.OutputIndex] to the number of each id, inserting new ones.
func (a *Inserter) InsertIDs(ids []ID, out []uint32) error {
	for part := range slices.Chunk(ids, batchSize) {
		if err := a.insertIDBatch(part, out); err != nil {
			return err
		}
	}
	return nil
}

func (a *Inserter) insertIDBatch(ids []ID, out []uint32) error {
	s, unused := &a.table.ids, len(ids)
	s.reserveAndLock(unused)
	defer func() { s.unreserveAndUnlock(unused) }()
	words, shift, mask, odd := s.words, s.shift&63, uint64(len(s.words)-1), a.table.salt|1

	var addresses [batchSize]*uint64
	for i, id := range ids {
		addresses[i] = &words[hashID(id.Value, odd)>>shift*2]
	}
	prefetch(addresses[:len(ids)], 16)
	for _, id := range ids {
		key := hashID(id.Value, odd)
		index := key >> shift * 2
		for {
			found := atomic.LoadUint64(&words[index])
			if found == key {
				break
			}
			if found != 0 {
				index = (index + 2) & mask
				continue
			}
			if err := a.reserveNumber(); err != nil {
				return err
			}
			if atomic.CompareAndSwapUint64(&words[index], 0, key) {
				a.number++
				unused--
				atomic.StoreUint64(&words[index+1], a.number)
			}
		}
		number := atomic.LoadUint64(&words[index+1])
		for ; number == 0; number = atomic.LoadUint64(&words[index+1]) {
			runtime.Gosched() // another goroutine has claimed the slot, and is about to fill it
		}
		out[id.OutputIndex] = uint32(number - 1)
	}
	return nil
}

// ExtractIDs removes the ids and returns them in ascending order, with the number
// of each. No [Inserter] may be in use.
func (t *Table) ExtractIDs(threads int) (ids []uint64, numbers []uint32) {
	saltInverse := modularInverse(t.salt | 1)
	pairs := t.ids.drain(func(key, number uint64) pair {
		return pair{bits.ReverseBytes64(key*goldenInverse) * saltInverse, number - 1}
	})
	sortPairs(pairs, threads)
	ids, numbers = memory.Make[uint64](len(pairs)), memory.Make[uint32](len(pairs))
	for i, p := range pairs {
		ids[i], numbers[i] = p.key, uint32(p.value)
	}
	releasePairs(pairs)
	return ids, numbers
}
