package store

import (
	"cmp"
	"slices"
)

// A Store is the mutable graph. It is not safe for concurrent use. The zero value is empty.
type Store struct {
	View
	backlinks []*backlinks // by chunk
	isPrivate []bool       // by chunk: no frozen view shares it
	frozen    *View        // equal to View; nil after an edit

	groupedIDCount int // IDCount after the last compaction
}

// Freeze returns an immutable copy of the view. It returns the same pointer until the next edit.
func (s *Store) Freeze() *View {
	if s.frozen == nil {
		s.frozen = new(s.View)
		s.frozen.Chunks = slices.Clone(s.Chunks)
		clear(s.isPrivate)
	}
	return s.frozen
}

// getWritableChunk returns the chunk of u, which it first copies if a frozen view shares it.
func (s *Store) getWritableChunk(u ID) *Chunk {
	c := u / ChunkSize
	if !s.isPrivate[c] {
		s.Chunks[c], s.isPrivate[c], s.frozen = s.Chunks[c].clone(), true, nil
	}
	return s.Chunks[c]
}

// Intern returns the id of name. A new name is [Absent].
func (s *Store) Intern(name string) ID { return s.internHashed(name, hashName(name)) }

// InternProbed is [Store.Intern] for a name that was probed in table, an earlier copy of s.NameTable.
func (s *Store) InternProbed(name string, probe Probe, table *NameTable) ID {
	if probe.found && table.Numbering == s.Numbering {
		return probe.id
	}
	return s.internHashed(name, probe.hash)
}

func (s *Store) internHashed(name string, hash uint32) ID {
	if u, ok := s.lookup(name, hash); ok {
		return u
	}
	if s.IDCount%ChunkSize == 0 {
		s.Chunks, s.backlinks = append(s.Chunks, new(Chunk)), append(s.backlinks, new(backlinks))
		s.isPrivate = append(s.isPrivate, true)
	}
	s.frozen = nil
	return s.addName(name, hash)
}

// SetState changes the state of u, whose row must be empty.
func (s *Store) SetState(u ID, state State) {
	c := s.getWritableChunk(u)
	s.addToCount(c.States[u%ChunkSize], -1)
	s.addToCount(state, +1)
	c.States[u%ChunkSize] = state
	s.EditVolume++
	if !state.HasRow() {
		s.SetFetchTime(u, 0)
	}
}

func (s *Store) addToCount(state State, delta int) {
	if state.IsPage() {
		s.PageCount += delta
	} else if state == Redirect {
		s.RedirectCount += delta
	}
}

// SetFetchTime records a fetch of u, and resets its schedule.
func (s *Store) SetFetchTime(u ID, t Time) {
	s.getWritableChunk(u).FetchTimes[u%ChunkSize] = t
	s.SetSchedule(u, Schedule{})
}

// SetSchedule replaces the schedule of u.
func (s *Store) SetSchedule(u ID, schedule Schedule) {
	if s.Chunk(u).Schedule(u) != schedule {
		s.getWritableChunk(u).setSchedule(u, schedule)
	}
}

func (c *Chunk) setSchedule(u ID, schedule Schedule) {
	if c.schedules == nil {
		c.schedules = new([ChunkSize]Schedule)
	}
	c.schedules[u%ChunkSize] = schedule
}

// Pin makes u, which is no redirect, a page that exists without links to it.
func (s *Store) Pin(u ID) {
	if s.State(u) < Added {
		schedule := s.Chunk(u).Schedule(u)
		s.SetState(u, Added)
		s.SetSchedule(u, schedule)
	}
}

// SetLinks makes u a page fetched at time now, and replaces its links. weights may be nil.
func (s *Store) SetLinks(u ID, links []ID, weights []float64, now Time) {
	hadRow := s.State(u).HasRow()
	s.markFetched(u, now)
	if hadRow || len(links) > 0 {
		s.setRow(u, links, weights)
	}
}

// AddLinks is [Store.SetLinks] that appends links of weight 1.
func (s *Store) AddLinks(u ID, links []ID, now Time) {
	s.markFetched(u, now)
	if len(links) == 0 {
		return
	}
	targets, c := s.resolveRow(links), s.getWritableChunk(u)
	if len(c.declared.getOptional(u)) > 0 {
		c.declared.append(u, links)
	} else if !Equal(targets, links) {
		c.declared = c.declared.append(u, slices.Concat(c.Targets(u), links))
	}
	if len(c.Weights(u)) > 0 {
		c.weights.append(u, slices.Repeat([]float64{1}, len(links)))
	}
	c.targets.append(u, targets)
	s.EditVolume += int64(len(links))
	s.LinkCount += int64(len(links))
	s.updateBacklinks(u, nil, links)
}

func (s *Store) markFetched(u ID, now Time) {
	if state := s.State(u); state == Redirect {
		s.setRow(u, nil, nil)
		s.SetState(u, Fetched)
		s.resolveDependents(u)
	} else if state != Fetched {
		s.SetState(u, Fetched)
	}
	s.SetFetchTime(u, now)
}

// resolveRow returns the pages that the entries of row lead to, which is row itself if
// it has no redirect. Absent entries become [Linked] pages.
func (s *Store) resolveRow(row []ID) []ID {
	var resolved []ID
	for i, u := range row {
		switch s.State(u) {
		case Absent:
			s.SetState(u, Linked)
		case Redirect:
			if resolved == nil {
				resolved = slices.Clone(row)
			}
			resolved[i] = s.Resolve(u)
		}
	}
	if resolved == nil {
		return row
	}
	return resolved
}

// setRow replaces the row of u, and drops the [Linked] pages that lose their last link.
func (s *Store) setRow(u ID, row []ID, weights []float64) {
	for _, orphan := range s.replaceRow(u, s.resolveRow(row), row, weights) {
		s.SetState(orphan, Absent)
	}
}

// replaceRow stores a row and updates the backlinks. It returns the [Linked] pages
// that have lost their last link.
func (s *Store) replaceRow(u ID, targets, declared []ID, weights []float64) (orphans []ID) {
	c := s.Chunk(u)
	oldRow := c.DeclaredRow(u)
	if Equal(c.Targets(u), targets) && Equal(oldRow, declared) && Equal(c.Weights(u), weights) {
		return nil
	}
	s.EditVolume += int64(max(len(targets), len(oldRow)))
	if s.State(u) == Fetched {
		s.LinkCount += int64(len(targets) - len(oldRow))
	}
	s.getWritableChunk(u).setRow(u, targets, declared, weights)
	return s.updateBacklinks(u, oldRow, declared)
}

func (c *Chunk) setRow(u ID, targets, declared []ID, weights []float64) {
	if Equal(targets, declared) {
		declared = nil
	}
	c.targets.set(u, targets)
	c.declared, c.weights = c.declared.set(u, declared), c.weights.set(u, weights)
}

func (s *Store) updateBacklinks(source ID, removed, added []ID) (orphans []ID) {
	for len(added) > 0 && len(removed) > 0 && added[0] == removed[0] {
		added, removed = added[1:], removed[1:]
	}
	for len(added) > 0 && len(removed) > 0 && added[len(added)-1] == removed[len(removed)-1] {
		added, removed = added[:len(added)-1], removed[:len(removed)-1]
	}
	for _, target := range added {
		s.backlinks[target/ChunkSize].add(target, source)
	}
	for _, target := range removed {
		if s.backlinks[target/ChunkSize].remove(target, source) && s.State(target) == Linked {
			orphans = append(orphans, target)
		}
	}
	return orphans
}

// IsReferenced reports whether any link or redirect names u.
func (s *Store) IsReferenced(u ID) bool { return s.backlinks[u/ChunkSize].counts[u%ChunkSize] > 0 }

// SetSeeds takes ownership of seeds, which may be unsorted. Repeated pages add their weights.
func (s *Store) SetSeeds(seeds []Seed) {
	slices.SortStableFunc(seeds, func(a, b Seed) int { return cmp.Compare(a.Page, b.Page) })
	s.Seeds, s.frozen = seeds[:0], nil
	for _, seed := range seeds {
		if last := len(s.Seeds) - 1; last >= 0 && s.Seeds[last].Page == seed.Page {
			s.Seeds[last].Weight += seed.Weight
		} else {
			s.Seeds = append(s.Seeds, seed)
		}
	}
}
