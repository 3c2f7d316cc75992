package store

import "slices"

// backlinks lists, for each id of a chunk, the sources whose declared rows contain
// it. Reads are rare, so changes go to a log, which is merged into the lists when it
// reaches a quarter of their size.
type backlinks struct {
	log     []backlinkChange
	sources []ID
	counts  [ChunkSize]uint32     // in-degrees, including the log
	offsets [ChunkSize + 1]uint32 // list i is sources[offsets[i]:offsets[i+1]]
}

type backlinkChange struct {
	source ID    // with tombstoneBit if the link was removed
	target uint8 // index in the chunk
}

// tombstoneBit, which is above every id, marks the source of a removed link.
const tombstoneBit = 1 << 31

func (b *backlinks) add(target, source ID) {
	b.record(target, source)
	b.counts[target%ChunkSize]++
}

// remove deletes one link, and reports whether it was the last to target.
func (b *backlinks) remove(target, source ID) (wasLast bool) {
	b.record(target, source|tombstoneBit)
	b.counts[target%ChunkSize]--
	return b.counts[target%ChunkSize] == 0
}

func (b *backlinks) record(target, source ID) {
	if len(b.log) == cap(b.log) {
		b.mergeLog()
		b.log = make([]backlinkChange, 0, len(b.sources)/4+ChunkSize/2)
	}
	b.log = append(b.log, backlinkChange{source, uint8(target % ChunkSize)})
}

func (b *backlinks) mergeLog() {
	if len(b.log) == 0 {
		return
	}
	var ends [ChunkSize]uint32
	for _, change := range b.log {
		ends[change.target]++
	}
	merged, start := make([]ID, len(b.sources)+len(b.log)), uint32(0)
	for i, changeCount := range ends {
		ends[i] = start + uint32(copy(merged[start:], b.getMergedList(ID(i))))
		start = ends[i] + changeCount
	}
	for _, change := range b.log {
		merged[ends[change.target]] = change.source
		ends[change.target]++
	}
	start = 0
	for i, end := range ends {
		list := merged[start:end]
		if uint32(len(list)) > b.counts[i] {
			list = applyTombstones(list)
		}
		if b.offsets[i] < start {
			copy(merged[b.offsets[i]:], list)
		}
		b.offsets[i+1], start = b.offsets[i]+b.counts[i], end
	}
	b.log, b.sources = nil, merged
	if used := merged[:b.offsets[ChunkSize]]; len(used) < len(merged) {
		b.sources = slices.Clone(used)
	}
}

// getMergedList returns the sources of target, without the changes in the log.
func (b *backlinks) getMergedList(target ID) []ID {
	return b.sources[b.offsets[target%ChunkSize]:b.offsets[target%ChunkSize+1]]
}

// listSources returns the distinct sources of target in a new, sorted slice.
func (b *backlinks) listSources(target ID) []ID {
	list := slices.Clone(b.getMergedList(target))
	for _, change := range b.log {
		if ID(change.target) == target%ChunkSize {
			list = append(list, change.source)
		}
	}
	return slices.Compact(applyTombstones(list))
}

// applyTombstones sorts list, and removes each tombstone together with one matching entry.
func applyTombstones(list []ID) []ID {
	slices.Sort(list)
	split, _ := slices.BinarySearch(list, tombstoneBit)
	kept, tombstones := list[:0], list[split:]
	for _, u := range list[:split] {
		if len(tombstones) > 0 && tombstones[0] == u|tombstoneBit {
			tombstones = tombstones[1:]
		} else {
			kept = append(kept, u)
		}
	}
	return kept
}

// rebuildBacklinks computes the backlinks of all rows, by a counting sort.
func (s *Store) rebuildBacklinks() {
	s.backlinks = make([]*backlinks, len(s.Chunks))
	cursors := make([]uint32, len(s.Chunks)*ChunkSize)
	for u := range s.Select(State.HasRow) {
		for _, target := range s.Chunk(u).DeclaredRow(u) {
			cursors[target]++
		}
	}
	for c := range s.backlinks {
		b := &backlinks{counts: [ChunkSize]uint32(cursors[c*ChunkSize:])}
		for i, count := range b.counts {
			b.offsets[i+1] = b.offsets[i] + count
		}
		copy(cursors[c*ChunkSize:], b.offsets[:ChunkSize])
		b.sources, s.backlinks[c] = make([]ID, b.offsets[ChunkSize]), b
	}
	for u := range s.Select(State.HasRow) {
		for _, target := range s.Chunk(u).DeclaredRow(u) {
			s.backlinks[target/ChunkSize].sources[cursors[target]] = u
			cursors[target]++
		}
	}
}
