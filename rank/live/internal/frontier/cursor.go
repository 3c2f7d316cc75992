package frontier

import (
	"cmp"
	"iter"
	"math"
	"time"

	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// A filter selects the pages that a [prioritizer] lists.
type filter int

const (
	allPages filter = iota
	unfetchedPages
	duePages // unfetched pages that are not delayed, and fetched ones due for a recrawl
)

// excludedStates has, by filter and state, all bits set if the state is excluded.
var excludedStates = [...][256]int64{
	allPages:       {store.Absent: -1, store.Redirect: -1},
	unfetchedPages: {store.Absent: -1, store.Fetched: -1, store.Redirect: -1},
	duePages:       {store.Absent: -1, store.Fetched: -1, store.Redirect: -1},
}

// defaultAgeScale is the age at which a requeued page has half the priority of an
// unfetched page of equal score, if there is no recrawl interval.
const defaultAgeScale = 24 * time.Hour

// A prioritizer gives the pages of a ranking their priorities at one time.
type prioritizer struct {
	ranking         *solver.Ranking
	filter          filter
	now             store.Time
	recrawlInterval time.Duration
}

// isTimeDependent reports whether priorities in chunk can depend on the time.
func (p *prioritizer) isTimeDependent(chunk *store.Chunk) bool {
	return p.filter == duePages && (p.recrawlInterval > 0 || chunk.HasSchedules())
}

// getPriority returns the priority of u, which is due: its visits, times age/(age+scale)
// if it was fetched before.
func (p *prioritizer) getPriority(u store.ID, state store.State, fetchTime, now store.Time) float64 {
	visits := p.ranking.Visits(p.ranking.View.Resolve(u))
	if state.IsUnfetched() {
		return visits
	}
	age := float64(max(0, now-fetchTime))
	return visits * (age / (age + float64(cmp.Or(p.recrawlInterval, defaultAgeScale))))
}

// A priorityBuffer holds the bits of the priorities of a chunk, which have the same order
// as the priorities, or a negative number for an id that the filter excludes.
type priorityBuffer [store.ChunkSize]int64

// fillPriorities sets the entries [start, end) of out for chunk c.
func (p *prioritizer) fillPriorities(out *priorityBuffer, c, start, end uint32) {
	chunk, visits := p.ranking.View.Chunks[c], p.ranking.Chunks[c].Visits
	if !p.isTimeDependent(chunk) {
		excluded := &excludedStates[p.filter]
		for i := start; i < min(end, store.ChunkSize); i++ {
			out[i] = int64(math.Float64bits(visits[i])) | excluded[chunk.States[i]]
		}
		return
	}
	for i := start; i < end; i++ {
		out[i] = -1
		if u := c*store.ChunkSize + i; chunk.DueTime(u, p.recrawlInterval) <= p.now {
			out[i] = int64(math.Float64bits(p.getPriority(u, chunk.States[i], chunk.FetchTimes[i], p.now)))
		}
	}
}

// A cursor is a heap [entry] for a range of ids within one chunk. It stands for the pages
// of the range that are not before its (key, page). Its value packs the start and end of
// the range, and isExactBit if (key, page) is known to be one of those pages.
const isExactBit = 1 << 31

// newCursor returns the cursor for the indices [start, end) of chunk c, whose priorities
// are at most maxPriority.
func newCursor(c, start, end uint32, maxPriority float64) entry {
	return entry{encodePriority(maxPriority), c*store.ChunkSize + start, start<<16 | end}
}

// newPageCursor returns the cursor for u alone.
func newPageCursor(u store.ID, priority float64) entry {
	return entry{encodePriority(priority), u, isExactBit}
}

// getRange returns the range of a cursor, as indices in its chunk.
func getRange(cursor entry) (start, end uint32) {
	return cursor.value &^ isExactBit >> 16, cursor.value & 0xffff
}

// advance moves the cursor to its first page, or past it if the cursor is exact. It
// returns false if there is no such page.
func (p *prioritizer) advance(cursor *entry, priorities *priorityBuffer) bool {
	c := cursor.page / store.ChunkSize
	start, end := getRange(*cursor)
	limit, firstTie := int64(^cursor.key), cursor.page%store.ChunkSize+cursor.value>>31
	p.fillPriorities(priorities, c, start, end)
	best, bestIndex := int64(-1), uint32(0)
	for i := start; i < min(end, store.ChunkSize); i++ {
		if priority := priorities[i]; priority > best && (priority < limit || priority == limit && i >= firstTie) {
			best, bestIndex = priority, i
		}
	}
	*cursor = entry{^uint64(best), c*store.ChunkSize + bestIndex, cursor.value | isExactBit}
	return best >= 0
}

// step advances the first cursor of a heap. It returns the heap, and the page that the
// cursor was on if it was exact.
func (p *prioritizer) step(cursors []entry, buffer *priorityBuffer) (remaining []entry, page store.ID, ok bool) {
	page, ok = cursors[0].page, cursors[0].value&isExactBit != 0
	if !p.advance(&cursors[0], buffer) {
		cursors[0] = cursors[len(cursors)-1]
		cursors = cursors[:len(cursors)-1]
	}
	if len(cursors) > 0 {
		siftDown(cursors, 0, nil)
	}
	return cursors, page, ok
}

// merge yields pages by descending priority, and ties by id. It reads a chunk only when its
// maximum, which is negative if it has no matching page, may come next.
func (p *prioritizer) merge(getChunkMax func(c int) float64) iter.Seq[store.ID] {
	return func(yield func(store.ID) bool) {
		cursors := make([]entry, 0, len(p.ranking.Chunks))
		for c := range p.ranking.Chunks {
			if maxPriority := getChunkMax(c); maxPriority >= 0 {
				cursors = append(cursors, newCursor(uint32(c), 0, store.ChunkSize, maxPriority))
			}
		}
		heapify(cursors)
		var buffer priorityBuffer
		for len(cursors) > 0 {
			remaining, page, ok := p.step(cursors, &buffer)
			if ok && !yield(page) {
				return
			}
			cursors = remaining
		}
	}
}

// ListPages yields all pages of ranking by descending score.
func ListPages(ranking *solver.Ranking) iter.Seq[store.ID] {
	p := prioritizer{ranking: ranking, filter: allPages}
	return p.merge(func(c int) float64 { return ranking.Chunks[c].Max })
}

// ListUnfetched yields the unfetched pages of ranking by descending score. maxUnfetched
// comes from an [Index] of ranking.
func ListUnfetched(ranking *solver.Ranking, maxUnfetched []float64) iter.Seq[store.ID] {
	p := prioritizer{ranking: ranking, filter: unfetchedPages}
	return p.merge(func(c int) float64 { return maxUnfetched[c] })
}
