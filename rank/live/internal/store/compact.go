package store

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

// minGroupedIDCount is the size up to which the whole graph fits in cache, so that
// grouping by host gains nothing.
const minGroupedIDCount = 1 << 15

// NeedsCompaction reports whether a fifth of the ids are absent, or a quarter are newer
// than the last compaction. The copy is then amortized over the edits that caused it.
func (s *Store) NeedsCompaction() bool {
	presentCount := s.PageCount + s.RedirectCount
	return s.IDCount-presentCount > presentCount/4+ChunkSize || s.IDCount > minGroupedIDCount && s.IDCount-s.groupedIDCount > s.IDCount/4
}

// A Compaction copies a store without its absent names, and gives the pages of each host
// consecutive ids. Most links stay within a host, so the solver then has cache locality.
//
// It reads only frozen views, so edits continue on the original store. [Compaction.CatchUp]
// then applies them to the copy, from the difference between two views.
type Compaction struct {
	Store   *Store // the copy, equivalent to source
	source  *View
	mapping []ID // from the ids of source to those of Store; noID if not copied
}

// Compact copies v.
func Compact(v *View, threads int) *Compaction {
	order, mapping := v.groupByHost(threads)
	chunkCount := (len(order) + ChunkSize - 1) / ChunkSize
	s := &Store{View: *v, isPrivate: make([]bool, chunkCount), groupedIDCount: len(order)}
	s.Chunks = make([]*Chunk, chunkCount)
	s.NameTable = NameTable{fullChunks: make([]*nameChunk, chunkCount), IDCount: len(order), Numbering: v.Numbering + 1}
	parallel.Each(threads, chunkCount, func(_, c int) {
		s.fullChunks[c], s.Chunks[c] = v.copyChunk(order[c*ChunkSize:min((c+1)*ChunkSize, len(order))], mapping)
	})
	tasks := []func(){s.rebuildBacklinks, func() { s.slots = v.rehash(len(order), func(u ID) ID { return mapping[u] }) }}
	parallel.Each(threads, len(tasks), func(_, i int) { tasks[i]() })
	if s.IDCount%ChunkSize != 0 {
		s.fullChunks, s.lastChunk = s.fullChunks[:chunkCount-1], *s.fullChunks[chunkCount-1]
	}
	c := &Compaction{s, v, mapping}
	c.copySeeds()
	return c
}

// copyChunk copies the given ids into one chunk, with no spare capacity.
func (v *View) copyChunk(ids, mapping []ID) (*nameChunk, *Chunk) {
	names, c, linkCount := new(nameChunk), new(Chunk), 0
	for i, u := range ids {
		names.offsets[i+1] = names.offsets[i] + uint32(len(v.Name(u)))
		linkCount += len(v.Chunk(u).Targets(u))
	}
	names.text = make([]byte, 0, names.offsets[len(ids)])
	c.targets.data, c.targets.capacity = make([]ID, 0, linkCount), int64(linkCount)
	for i, u := range ids {
		from := v.Chunk(u)
		names.text = append(names.text, v.Name(u)...)
		c.States[i], c.FetchTimes[i] = v.State(u), from.FetchTimes[u%ChunkSize]
		row := from.Targets(u)
		c.targets.spans[i] = span{uint32(len(c.targets.data)), uint32(len(row)), uint32(len(row))}
		c.targets.data = AppendMapped(c.targets.data, row, mapping)
		c.declared = c.declared.set(ID(i), AppendMapped(nil, from.declared.getOptional(u), mapping))
		c.weights = c.weights.set(ID(i), from.Weights(u))
		if schedule := from.Schedule(u); schedule != (Schedule{}) {
			c.setSchedule(ID(i), schedule)
		}
	}
	return names, c
}

func (c *Compaction) copySeeds() {
	seeds := slices.Clone(c.source.Seeds)
	for i := range seeds {
		seeds[i].Page = c.mapping[seeds[i].Page]
	}
	c.Store.SetSeeds(seeds)
}

// CountChangedChunks returns the number of chunks that [Compaction.CatchUp] would read for v.
func (c *Compaction) CountChangedChunks(v *View) int {
	count := len(v.Chunks)
	for i, chunk := range c.source.Chunks {
		if chunk == v.Chunks[i] {
			count--
		}
	}
	return count
}

// CatchUp makes the copy equivalent to v, a later view of the original store.
func (c *Compaction) CatchUp(v *View) {
	old, s := c.source, c.Store
	c.source, c.mapping = v, append(c.mapping, slices.Repeat([]ID{noID}, v.IDCount-old.IDCount)...)
	var changed []ID
	for i, chunk := range v.Chunks {
		if i < len(old.Chunks) && old.Chunks[i] == chunk {
			continue
		}
		for u := ID(i * ChunkSize); u < ID(min((i+1)*ChunkSize, v.IDCount)); u++ {
			if c.mapping[u] == noID && v.State(u).IsPresent() {
				c.mapping[u] = s.Intern(string(v.Name(u)))
			}
			if c.mapping[u] != noID && (int(u) >= old.IDCount || !chunk.hasEqualEntry(old.Chunk(u), u)) {
				changed = append(changed, u)
			}
		}
	}
	var targets, declared []ID
	for _, u := range changed {
		chunk, copied := v.Chunk(u), c.mapping[u]
		if s.State(copied) != v.State(u) {
			s.replaceRow(copied, nil, nil, nil)
			s.SetState(copied, v.State(u))
		}
		targets, declared = AppendMapped(targets[:0], chunk.Targets(u), c.mapping), AppendMapped(declared[:0], chunk.DeclaredRow(u), c.mapping)
		s.replaceRow(copied, targets, declared, chunk.Weights(u)) // orphans are among the changed ids
		s.SetFetchTime(copied, chunk.FetchTimes[u%ChunkSize])
		s.SetSchedule(copied, chunk.Schedule(u))
	}
	c.copySeeds()
	s.EditVolume = v.EditVolume
}

func (c *Chunk) hasEqualEntry(other *Chunk, u ID) bool {
	i := u % ChunkSize
	return c.States[i] == other.States[i] && c.FetchTimes[i] == other.FetchTimes[i] && c.Schedule(u) == other.Schedule(u) &&
		Equal(c.Targets(u), other.Targets(u)) && Equal(c.DeclaredRow(u), other.DeclaredRow(u)) && Equal(c.Weights(u), other.Weights(u))
}

// groupByHost returns the present ids, grouped by host and otherwise in order, and the
// index of each id in that order. Hosts are hashed into buckets, since a collision
// only costs locality.
func (v *View) groupByHost(threads int) (order, mapping []ID) {
	buckets := make([]struct{ size, next ID }, v.IDCount/4+1)
	mapping = make([]ID, v.IDCount) // at first, each id's bucket
	parallel.Each(threads, len(v.Chunks), func(_, c int) {
		for u := ID(c * ChunkSize); u < ID(min((c+1)*ChunkSize, v.IDCount)); u++ {
			authority, _ := urlhost.Authority(v.Name(u))
			if len(authority) == len(v.Name(u)) { // names that are not URLs keep their order
				authority = nil
			}
			mapping[u] = ID(xxh3.Hash(authority) % uint64(len(buckets)))
			if !v.State(u).IsPresent() {
				mapping[u] = noID
			}
		}
	})
	for u := range v.Select(State.IsPresent) {
		buckets[mapping[u]].size++
	}
	order = make([]ID, v.PageCount+v.RedirectCount)
	var end ID
	for u := range v.Select(State.IsPresent) {
		bucket := &buckets[mapping[u]]
		if bucket.size > 0 {
			bucket.next, end, bucket.size = end, end+bucket.size, 0
		}
		order[bucket.next], mapping[u] = u, bucket.next
		bucket.next++
	}
	return order, mapping
}
