package solver

import (
	"math"

	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

var (
	emptyChunk  store.Chunk
	emptyVisits [store.ChunkSize]float64
)

// applyEdits moves the solver to a later view.
func (s *Solver) applyEdits(view *store.View) {
	old := s.View
	if view.Numbering != old.Numbering || view.HasSeeds() != old.HasSeeds() {
		s.restart(view, s.getWarmStart(view, s.opt.Threads))
		return
	}
	s.setView(view)
	s.pushSequentially(func(p *pusher) { s.updateResidual(p, old) })
}

// reset moves the solver to view, with zero visits and a zero residual.
func (s *Solver) reset(view *store.View) {
	*s = Solver{opt: s.opt, backoffPasses: s.backoffPasses}
	s.setView(view)
}

// restart moves the solver to view with the given visits, and recomputes the residual.
func (s *Solver) restart(view *store.View, visits []float64) {
	s.reset(view)
	for c := range view.Chunks {
		copy(s.getWritableVisits(uint32(c))[:], visits[c*store.ChunkSize:])
	}
	s.pushSequentially(func(p *pusher) { s.updateResidual(p, EmptyRanking.View) })
}

// setView replaces the view, and extends the vectors to its ids.
func (s *Solver) setView(view *store.View) {
	s.View = view
	for len(s.Chunks) < len(view.Chunks) {
		s.Chunks = append(s.Chunks, VisitChunk{Visits: &emptyVisits})
		s.isPrivate = append(s.isPrivate, false)
	}
	s.resize(len(view.Chunks) * store.ChunkSize)
}

func (s *Solver) addResidual(u store.ID, amount float64) {
	s.r[u] += amount
	s.flags[u] = modifiedFlag
	s.drift += roundingError * math.Abs(s.r[u])
}

// A viewDiff collects the consequences of the edits between two views.
type viewDiff struct {
	unvisited     []store.ID // pages that may need their first visits
	deleted       []store.ID
	mayDisconnect bool // a page may have become unreachable from the seeds
}

// updateResidual converts the residual for the view old into that for s.View. It finds
// the edits by comparing the chunks that the two views do not share.
func (s *Solver) updateResidual(p *pusher, old *store.View) {
	view := s.View
	var diff viewDiff
	var changedChunks []uint32
	for c, chunk := range view.Chunks {
		if getChunkOrEmpty(old, c) != chunk {
			changedChunks = append(changedChunks, uint32(c))
		}
	}
	const chunksPerTask = 32
	changedIDs := make([][]store.ID, (len(changedChunks)+chunksPerTask-1)/chunksPerTask)
	parallel.Each(s.opt.Threads, len(changedIDs), func(_, task int) {
		for _, c := range changedChunks[task*chunksPerTask : min((task+1)*chunksPerTask, len(changedChunks))] {
			changedIDs[task] = appendChangedIDs(changedIDs[task], c*store.ChunkSize, getChunkOrEmpty(old, int(c)), view.Chunks[c])
		}
	})
	for _, ids := range changedIDs {
		for _, u := range ids {
			p.applyEdit(&diff, u, getChunkOrEmpty(old, int(u/store.ChunkSize)), view.Chunk(u))
		}
	}
	if !store.Equal(old.Seeds, view.Seeds) {
		for _, seed := range old.Seeds {
			s.addResidual(seed.Page, -seed.Weight)
			diff.mayDisconnect = diff.mayDisconnect || view.TeleportWeight(seed.Page) == 0
		}
		diff.mayDisconnect = diff.mayDisconnect || !old.HasSeeds() // the visits are a warm start
		for _, seed := range view.Seeds {
			s.addResidual(seed.Page, seed.Weight)
			diff.unvisited = append(diff.unvisited, seed.Page)
		}
	}
	for _, u := range diff.deleted {
		y := &s.getWritableVisits(u / store.ChunkSize)[u%store.ChunkSize]
		s.Mass -= *y
		*y = 0
		s.r[u], s.flags[u] = 0, modifiedFlag // exact: nothing links or teleports to u
		s.reachability.remove(u)
	}
	p.visitFirstTime(diff.unvisited)
	if diff.mayDisconnect {
		p.clearUnreachable()
	}
}

func getChunkOrEmpty(view *store.View, c int) *store.Chunk {
	if c < len(view.Chunks) {
		return view.Chunks[c]
	}
	return &emptyChunk
}

// appendChangedIDs appends the ids, from first, whose state or links differ between two chunks.
func appendChangedIDs(ids []store.ID, first store.ID, a, b *store.Chunk) []store.ID {
	for i := range store.ID(store.ChunkSize) {
		if a.States[i] != b.States[i] || !store.Equal(a.Targets(i), b.Targets(i)) || !store.Equal(a.Weights(i), b.Weights(i)) {
			ids = append(ids, first+i)
		}
	}
	return ids
}

// applyEdit updates the residual for the change to u between oldChunk and chunk.
func (p *pusher) applyEdit(diff *viewDiff, u store.ID, oldChunk, chunk *store.Chunk) {
	hasSeeds, y, i := p.View.HasSeeds(), p.Visits(u), u%store.ChunkSize
	oldRow, oldWeights := oldChunk.Links(u)
	row, weights := chunk.Links(u)
	if !store.Equal(oldRow, row) || !store.Equal(oldWeights, weights) {
		if y > 0 {
			p.distribute(oldRow, oldWeights, -y)
			p.distribute(row, weights, y)
			diff.unvisited = p.appendUnvisited(diff.unvisited, row)
		}
		diff.mayDisconnect = diff.mayDisconnect || hasSeeds && len(oldRow) > 0 && p.reachability.mayDisconnect(p.View, u, oldRow, row)
	}
	switch wasPage, isPage := oldChunk.States[i].IsPage(), chunk.States[i].IsPage(); {
	case wasPage && !isPage:
		diff.deleted = append(diff.deleted, u)
	case isPage && !wasPage:
		if !hasSeeds {
			p.addResidual(u, 1)
		}
		p.addResidual(u, -y)
		p.Mass += y
		if y == 0 && !hasSeeds {
			diff.unvisited = append(diff.unvisited, u)
		}
	}
}
