package store

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// An ID numbers a name. A new name takes the next id and keeps it, even while it
// is [Absent], until a [Compaction] starts a new numbering.
type ID = uint32

// A NameTable maps ids to names and back. Its arrays are append-only, so a copy of a
// NameTable can be read without a lock while names are added to the original.
type NameTable struct {
	IDCount   int
	Numbering int // two tables assign the same ids if this is equal

	fullChunks []*nameChunk
	lastChunk  nameChunk

	// slots is an open-addressing hash table of hash<<32 | (id+1). Each slot is written
	// once, atomically, and a copy of the table ignores ids from its IDCount on.
	slots []uint64
}

type nameChunk struct {
	text    []byte
	offsets [ChunkSize + 1]uint32 // name i is text[offsets[i]:offsets[i+1]]
}

// CheckName returns an error unless name has 1 to [MaxNameLength] bytes.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("empty page name")
	case len(name) > MaxNameLength:
		return fmt.Errorf("page name %.60q… has %d bytes: the limit is %d", name, len(name), MaxNameLength)
	}
	return nil
}

// Name returns the name of u, which must not be modified.
func (n *NameTable) Name(u ID) []byte {
	c, i := &n.lastChunk, u%ChunkSize
	if int(u/ChunkSize) < len(n.fullChunks) {
		c = n.fullChunks[u/ChunkSize]
	}
	return c.text[c.offsets[i]:c.offsets[i+1]]
}

// The seed is random, so that no site can choose URLs that collide. Ids and
// results do not depend on it.
var hashSeed = maphash.MakeSeed()

func hashName(name string) uint32 { return uint32(maphash.String(hashSeed, name)) }

func (n *NameTable) lookup(name string, hash uint32) (ID, bool) {
	if n.IDCount == 0 {
		return 0, false
	}
	mask := uint32(len(n.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := atomic.LoadUint64(&n.slots[i])
		if slot == 0 {
			return 0, false
		}
		if u := ID(slot) - 1; uint32(slot>>32) == hash && u < ID(n.IDCount) && string(n.Name(u)) == name {
			return u, true
		}
	}
}

// A Probe is the result of a name lookup.
type Probe struct {
	hash  uint32
	id    ID
	found bool
}

// AppendProbes looks up each of names. It works in stages over a batch, so that the
// cache misses of different names overlap.
func (n *NameTable) AppendProbes(probes []Probe, names []string) []Probe {
	const batchSize = 32
	for batch := range slices.Chunk(names, batchSize) {
		start := len(probes)
		for _, name := range batch {
			probes = append(probes, Probe{hash: hashName(name)})
		}
		if n.IDCount == 0 {
			continue
		}
		var slots [batchSize]uint64
		var candidates [batchSize][]byte
		results := probes[start:]
		for i, p := range results {
			slots[i] = atomic.LoadUint64(&n.slots[p.hash&uint32(len(n.slots)-1)])
		}
		for i, p := range results {
			if u := ID(slots[i]) - 1; uint32(slots[i]>>32) == p.hash && u < ID(n.IDCount) {
				candidates[i], results[i].id = n.Name(u), u
			}
		}
		for i, name := range batch {
			if p := &results[i]; string(candidates[i]) == name {
				p.found = true
			} else {
				p.id, p.found = n.lookup(name, p.hash)
			}
		}
	}
	return probes
}

// addName assigns the next id to a name that is not in the table.
func (n *NameTable) addName(name string, hash uint32) ID {
	u := ID(n.IDCount)
	n.lastChunk.text = append(n.lastChunk.text, name...)
	n.lastChunk.offsets[u%ChunkSize+1] = uint32(len(n.lastChunk.text))
	n.IDCount++
	if n.IDCount%ChunkSize == 0 {
		text := n.lastChunk.text
		n.fullChunks = append(n.fullChunks, &nameChunk{slices.Clone(text), n.lastChunk.offsets})
		n.lastChunk.text = make([]byte, 0, len(text)+len(text)/8)
	}
	if n.IDCount > len(n.slots)/4*3 {
		n.slots = n.rehash(n.IDCount, func(u ID) ID { return u })
	}
	insertSlot(n.slots, hash, u)
	return u
}

// insertSlot adds u to a hash table that has a free slot.
func insertSlot(slots []uint64, hash uint32, u ID) {
	mask := uint32(len(slots) - 1)
	i := hash & mask
	for slots[i] != 0 {
		i = (i + 1) & mask
	}
	atomic.StoreUint64(&slots[i], uint64(hash)<<32|uint64(u+1))
}

// noID marks an id that a mapping drops.
const noID = ^ID(0)

// rehash returns a hash table with capacity for idCount ids, which holds mapID(u) for
// each id u of n, unless that is noID.
func (n *NameTable) rehash(idCount int, mapID func(ID) ID) []uint64 {
	slotCount := 32
	for slotCount/4*3 < idCount {
		slotCount *= 2
	}
	slots := memory.Make[uint64](slotCount)
	for i := range n.slots {
		if slot := atomic.LoadUint64(&n.slots[i]); ID(slot)-1 < ID(n.IDCount) {
			if u := mapID(ID(slot) - 1); u != noID {
				insertSlot(slots, uint32(slot>>32), u)
			}
		}
	}
	return slots
}
