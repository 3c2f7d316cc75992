package mediawiki

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// A titleEntry is an id and a hash of a namespace and a title. With 96 bits, no collision is expected.
type titleEntry struct {
	hash      uint64
	check, id uint32
}

func newTitleEntry(r *row, namespaceColumn, titleColumn int, id uint32) titleEntry {
	hash := xxh3.Hash128Seed(r.getString(titleColumn), uint64(r.values[namespaceColumn].number))
	return titleEntry{hash.Lo, uint32(hash.Hi), id}
}

// A titleMap is a hash table of page ids with linear probing. Unlike a built-in map it
// is on huge pages, and the cache misses of consecutive lookups overlap.
// A slot is two words: the hash, and the check above the id.
type titleMap []uint64

func newTitleMap(pages []titleEntry) titleMap {
	m := titleMap(memory.Make[uint64](4*len(pages) + 2))
	for _, page := range pages {
		// A dump is not one transaction, so a title that was moved meanwhile can occur twice.
		if index := m.findSlot(page); page.id > uint32(m[index+1]) {
			m[index], m[index+1] = page.hash, uint64(page.check)<<32|uint64(page.id)
		}
	}
	return m
}

// findSlot returns the index of the slot with the title of key, or else of an empty one.
func (m titleMap) findSlot(key titleEntry) uint64 {
	index, _ := bits.Mul64(key.hash, uint64(len(m)))
	for index &^= 1; m[index+1] != 0 && (m[index] != key.hash || uint32(m[index+1]>>32) != key.check); {
		index = (index + 2) % uint64(len(m))
	}
	return index
}

// getID returns the id of the page with the title of key, or 0.
func (m titleMap) getID(key titleEntry) uint32 { return uint32(m[m.findSlot(key)+1]) }

// An idMap is an array of articles by id, which is allocated in chunks because ids can be sparse.
type idMap [][]article

const (
	chunkBits = 12
	chunkSize = 1 << chunkBits
)

func (m idMap) get(id uint32) article {
	if index := int(id >> chunkBits); index < len(m) && m[index] != nil {
		return m[index][id%chunkSize]
	}
	return 0
}

func (m *idMap) set(id uint32, a article) {
	index := int(id >> chunkBits)
	*m = append(*m, make(idMap, max(0, index+1-len(*m)))...)
	if (*m)[index] == nil {
		(*m)[index] = make([]article, chunkSize)
	}
	(*m)[index][id%chunkSize] = a
}

// compact moves the chunks to one array on huge pages, so that random reads miss the TLB less often.
func (m idMap) compact() {
	size := 0
	for _, chunk := range m {
		size += len(chunk)
	}
	storage := memory.Make[article](size)
	for i, chunk := range m {
		if chunk != nil {
			copy(storage, chunk)
			m[i], storage = storage[:chunkSize], storage[chunkSize:]
		}
	}
}
