package store

import "slices"

// ListDependents returns the redirects whose chains lead through u, each after its
// target, and the sorted pages that link to u or to one of those redirects.
func (s *Store) ListDependents(u ID) (redirects, pages []ID) {
	queue := []ID{u}
	for head := 0; head < len(queue); head++ {
		for _, source := range s.backlinks[queue[head]/ChunkSize].listSources(queue[head]) {
			if s.State(source) == Redirect {
				queue = append(queue, source)
			} else {
				pages = append(pages, source)
			}
		}
	}
	slices.Sort(pages)
	return queue[1:], slices.Compact(pages)
}

// resolveDependents recomputes the targets of every row that leads through u.
func (s *Store) resolveDependents(u ID) {
	redirects, pages := s.ListDependents(u)
	for _, source := range append(redirects, pages...) {
		c := s.Chunk(source)
		s.setRow(source, c.DeclaredRow(source), c.Weights(source))
	}
}

// leadsThrough reports whether the redirect chain from u, including u, contains via.
func (s *Store) leadsThrough(u, via ID) bool {
	if s.Resolve(u) != s.Resolve(via) {
		return false
	}
	for u != via && s.State(u) == Redirect {
		u = s.Chunk(u).DeclaredRow(u)[0]
	}
	return u == via
}

// Merge makes from a redirect to target, fetched at time now. If that would close a
// cycle, target first becomes a fetched page.
func (s *Store) Merge(from, target ID, now Time) {
	if s.leadsThrough(target, from) {
		s.markFetched(target, now)
	}
	if from == target {
		return
	}
	if s.State(from) != Redirect || s.Chunk(from).DeclaredRow(from)[0] != target {
		s.setRow(from, nil, nil)
		s.SetState(from, Redirect)
		s.setRow(from, []ID{target}, nil)
		s.resolveDependents(from)
	}
	s.SetFetchTime(from, now)
	if i, ok := s.findSeed(from); ok {
		seeds := slices.Clone(s.Seeds)
		seeds[i].Page = s.Resolve(from)
		s.Pin(seeds[i].Page)
		s.SetSeeds(seeds)
	}
}

// Remove deletes a page, with the links and redirects that lead to it. A redirect
// becomes an unfetched page if anything leads to it, and is deleted otherwise.
func (s *Store) Remove(u ID) {
	wasRedirect := s.State(u) == Redirect
	s.setRow(u, nil, nil)
	if wasRedirect && s.IsReferenced(u) {
		s.SetState(u, Linked)
		s.resolveDependents(u)
		return
	}
	redirects, pages := s.ListDependents(u)
	for _, source := range pages {
		s.removeLinksTo(u, source)
	}
	for _, redirect := range redirects {
		s.setRow(redirect, nil, nil)
		s.SetState(redirect, Absent)
	}
	s.SetState(u, Absent)
	if i, ok := s.findSeed(u); ok {
		s.SetSeeds(slices.Concat(s.Seeds[:i], s.Seeds[i+1:]))
	}
}

func (s *Store) removeLinksTo(page, source ID) {
	c := s.Chunk(source)
	var row []ID
	var weights []float64
	for i, target := range c.Targets(source) {
		if target == page {
			continue
		}
		row = append(row, c.DeclaredRow(source)[i])
		if oldWeights := c.Weights(source); len(oldWeights) > 0 {
			weights = append(weights, oldWeights[i])
		}
	}
	s.setRow(source, row, weights)
}

// RestoreRow sets the row of u while a saved graph is read, when redirects cannot be
// resolved yet. [Store.FinishRestore] must follow the last call.
func (s *Store) RestoreRow(u ID, row []ID, weights []float64) {
	s.getWritableChunk(u).setRow(u, row, row, weights)
	if s.State(u) == Fetched {
		s.LinkCount += int64(len(row))
	}
}

// FinishRestore resolves the restored rows. It returns false if the redirects have a cycle.
func (s *Store) FinishRestore() bool {
	s.rebuildBacklinks()
	resolvedCount := 0
	var sources []ID
	for u := range s.Select(func(state State) bool { return state == Redirect }) {
		if s.State(s.Chunk(u).DeclaredRow(u)[0]).IsPage() {
			redirects, pages := s.ListDependents(u)
			resolvedCount += 1 + len(redirects)
			sources = append(sources, pages...)
			for _, redirect := range redirects {
				s.setRow(redirect, s.Chunk(redirect).DeclaredRow(redirect), nil)
			}
		}
	}
	if resolvedCount < s.RedirectCount {
		return false
	}
	slices.Sort(sources)
	for _, u := range slices.Compact(sources) {
		s.setRow(u, s.Chunk(u).DeclaredRow(u), s.Chunk(u).Weights(u))
	}
	return true
}
