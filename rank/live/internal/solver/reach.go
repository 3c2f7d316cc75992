package solver

import (
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// With seeds, the solver maintains that a page has positive visits if and only if it is
// reachable from a seed. Pushes alone guarantee neither direction.

// minVisits keeps the visits of a reachable page from underflowing to 0.
const minVisits = 1e-280

// appendUnvisited appends the pages of row that have no visits, if there are seeds.
func (s *Solver) appendUnvisited(pages, row []store.ID) []store.ID {
	if s.View.HasSeeds() && s.opt.Damping > 0 {
		for _, u := range row {
			if s.Visits(u) == 0 {
				pages = append(pages, u)
			}
		}
	}
	return pages
}

// visitFirstTime pushes each of queue that has no visits, and then, breadth-first, the
// unvisited pages that they reach. A page far below the tolerance thereby gets the
// contribution of its shortest paths, which orders it in the frontier.
func (p *pusher) visitFirstTime(queue []store.ID) {
	for ; len(queue) > 0; queue = queue[1:] {
		if u := queue[0]; p.Visits(u) == 0 {
			p.addVisits(u, max(p.r[u], p.View.TeleportWeight(u), minVisits))
			queue = p.appendUnvisited(queue, p.View.Chunk(u).Targets(u))
		}
	}
}

// A searchTree is the breadth-first tree of the last search from the seeds: by id, the
// parent plus 1, or 0 if the search did not reach the page. Removing a link that is not
// in the tree cannot disconnect a page of the tree.
type searchTree []store.ID

func (t *searchTree) searchFromSeeds(view *store.View) {
	parents, queue := memory.Resize(*t, view.IDCount), make([]store.ID, 0, view.PageCount)
	clear(parents)
	for _, seed := range view.Seeds {
		parents[seed.Page], queue = seed.Page+1, append(queue, seed.Page)
	}
	for head := 0; head < len(queue); head++ {
		u := queue[head]
		for _, target := range view.Chunk(u).Targets(u) {
			if parents[target] == 0 {
				parents[target], queue = u+1, append(queue, target)
			}
		}
	}
	*t = parents
}

// mayDisconnect reports whether replacing the links oldRow of u by row may have made a
// page of view unreachable.
func (t searchTree) mayDisconnect(view *store.View, u store.ID, oldRow, row []store.ID) bool {
	row = slices.Clone(row)
	slices.Sort(row)
	return slices.ContainsFunc(oldRow, func(page store.ID) bool {
		if int(page) < len(t) && t[page] != 0 && t[page] != u+1 {
			return false
		}
		_, isKept := slices.BinarySearch(row, page)
		return !isKept && view.State(page).IsPage()
	})
}

func (t searchTree) remove(u store.ID) {
	if int(u) < len(t) {
		t[u] = 0
	}
}

// clearUnreachable sets the visits and residuals of unreachable pages to 0.
func (p *pusher) clearUnreachable() {
	p.reachability.searchFromSeeds(p.View)
	for u := range p.View.Select(store.State.IsPage) {
		if y := p.Visits(u); y > 0 && p.reachability[u] == 0 {
			p.addVisits(u, -y)
		}
	}
	for u, parent := range p.reachability {
		if parent == 0 && p.r[u] != 0 {
			p.r[u], p.flags[u] = 0, modifiedFlag // exact: no page with visits links to u
		}
	}
}
