package frontier

import (
	"bytes"
	"math"

	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/urlhost"
	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// An Index holds one queue per host of the pages that are due in a ranking. A queue has
// one cursor per run of consecutive ids, so its size follows the hosts, not the pages.
type Index struct {
	// MaxUnfetched holds, by chunk, the most visits of an unfetched page, or a negative number.
	MaxUnfetched []float64

	prioritizer
	isPerHost bool    // otherwise all pages are in queue 0
	cursors   []entry // grouped by host, with the first in heap order at the start of each group
	offsets   []int   // the group of host h is cursors[offsets[h]:offsets[h+1]]
}

// An Indexer builds successive indexes, and rereads only the chunks that have changed.
// It is not safe for concurrent use, but runs concurrently with its [Scheduler].
type Indexer struct {
	opt       Options
	hostTable *hostTable
	numbering int
	isPerHost bool
	summaries []chunkSummary
}

type chunkSummary struct {
	chunk      *store.Chunk
	visits     *[store.ChunkSize]float64
	validUntil store.Time // when a priority in the chunk changes

	maxUnfetched float64
	runs         []hostRun
	inlineRun    [1]hostRun               // backs runs if there is only one, which saves a cache miss per chunk
	hosts        *[store.ChunkSize]uint32 // host id plus 1, or 0 if not parsed yet
}

type hostRun struct {
	cursor entry
	host   uint32
}

// Build indexes ranking at time now. isPerHost comes from [Scheduler.BeginIndexing].
func (x *Indexer) Build(ranking *solver.Ranking, now store.Time, isPerHost bool) *Index {
	const chunksPerTask = 128
	chunks := ranking.View.Chunks
	if x.numbering != ranking.View.Numbering || x.isPerHost != isPerHost {
		x.numbering, x.isPerHost, x.summaries = ranking.View.Numbering, isPerHost, nil
	}
	x.summaries = append(x.summaries, make([]chunkSummary, len(chunks)-len(x.summaries))...)
	index := &Index{MaxUnfetched: make([]float64, len(chunks)), prioritizer: prioritizer{ranking, duePages, now, x.opt.RecrawlInterval}, isPerHost: isPerHost}
	parallel.Each(x.opt.Threads, (len(chunks)+chunksPerTask-1)/chunksPerTask, func(_, task int) {
		for c := task * chunksPerTask; c < min((task+1)*chunksPerTask, len(chunks)); c++ {
			s := &x.summaries[c]
			if s.chunk != chunks[c] || s.visits != ranking.Chunks[c].Visits || now >= s.validUntil {
				x.summarize(s, &index.prioritizer, uint32(c))
			}
			index.MaxUnfetched[c] = s.maxUnfetched
		}
	})
	x.groupByHost(index)
	return index
}

func (x *Indexer) summarize(s *chunkSummary, p *prioritizer, c uint32) {
	s.chunk, s.visits, s.validUntil, s.runs = p.ranking.View.Chunks[c], p.ranking.Chunks[c].Visits, store.Never, s.runs[:0]
	if cap(s.runs) <= 1 {
		s.runs = s.inlineRun[:0]
	}
	best := int64(-1)
	for i, y := range s.visits {
		best = max(best, int64(math.Float64bits(y))|excludedStates[unfetchedPages][s.chunk.States[i]])
	}
	s.maxUnfetched = -1
	if best >= 0 {
		s.maxUnfetched = math.Float64frombits(uint64(best))
	}
	switch {
	case p.isTimeDependent(s.chunk):
		for i, state := range s.chunk.States {
			// The priority of a recrawl changes with its age from the time that it is due.
			if due := s.chunk.DueTime(store.ID(i), p.recrawlInterval); due > p.now || state.HasRow() {
				s.validUntil = min(s.validUntil, due)
			}
		}
	case best < 0:
		return
	case !x.isPerHost:
		s.runs = append(s.runs, hostRun{cursor: newCursor(c, 0, store.ChunkSize, s.maxUnfetched)})
		return
	}
	x.findRuns(s, p, c)
}

// findRuns partitions the due pages of chunk c into runs of one host.
func (x *Indexer) findRuns(s *chunkSummary, p *prioritizer, c uint32) {
	var priorities priorityBuffer
	p.fillPriorities(&priorities, c, 0, store.ChunkSize)
	if x.isPerHost {
		x.parseHosts(s, &priorities, p.ranking.View, c)
	}
	for i := range uint32(store.ChunkSize) {
		if priorities[i] < 0 {
			continue
		}
		run := hostRun{cursor: entry{^uint64(priorities[i]), c*store.ChunkSize + i, isExactBit | i<<16 | (i + 1)}}
		if x.isPerHost {
			run.host = s.hosts[i] - 1
		}
		if len(s.runs) == 0 || s.runs[len(s.runs)-1].host != run.host {
			s.runs = append(s.runs, run)
			continue
		}
		last := &s.runs[len(s.runs)-1].cursor
		last.value = last.value&^0xffff | (i + 1)
		if run.cursor.isBefore(*last) {
			last.key, last.page = run.cursor.key, run.cursor.page
		}
	}
}

// parseHosts fills in s.hosts for the pages that have a priority.
func (x *Indexer) parseHosts(s *chunkSummary, priorities *priorityBuffer, view *store.View, c uint32) {
	if s.hosts == nil {
		s.hosts = new([store.ChunkSize]uint32)
	}
	var lastAuthority []byte
	var lastHost uint32
	for i := range uint32(store.ChunkSize) {
		if priorities[i] >= 0 && s.hosts[i] == 0 {
			authority, _ := urlhost.Authority(view.Name(c*store.ChunkSize + i))
			if lastHost == 0 || !bytes.Equal(authority, lastAuthority) {
				lastAuthority, lastHost = authority, x.hostTable.intern(authority)+1
			}
			s.hosts[i] = lastHost
		}
	}
}

// groupByHost copies the cursors of all runs into index, by a counting sort on their hosts.
func (x *Indexer) groupByHost(index *Index) {
	hostCount := max(1, len(x.hostTable.listNames()))
	offsets := make([]int, hostCount+1)
	for c := range x.summaries {
		for _, run := range x.summaries[c].runs {
			offsets[run.host+1]++
		}
	}
	ends := make([]int, hostCount)
	for h := range ends {
		ends[h] = offsets[h]
		offsets[h+1] += offsets[h]
	}
	cursors := make([]entry, offsets[hostCount])
	for c := range x.summaries {
		for _, run := range x.summaries[c].runs {
			first, next := &cursors[offsets[run.host]], &cursors[ends[run.host]]
			*next = run.cursor
			if next.isBefore(*first) {
				*first, *next = *next, *first
			}
			ends[run.host]++
		}
	}
	index.cursors, index.offsets = cursors, offsets
}
