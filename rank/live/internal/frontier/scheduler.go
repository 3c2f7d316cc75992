// Package frontier schedules the fetches of a crawl: per-host queues ordered by score,
// politeness limits, leases, retries and recrawls.
//
// As in the Mercator crawler, a host with queued pages is in one of two heaps: ready, by the
// priority of its best page, or waiting, by the end of its delay. A host at its claim limit or
// budget is in neither, so a claim never examines a blocked host.
package frontier

import (
	"math"
	"time"

	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// Options configures a [Scheduler]. A zero field disables its feature.
type Options struct {
	HostPolicy      HostPolicy
	LeaseDuration   time.Duration
	RecrawlInterval time.Duration
	Threads         int
}

// A Scheduler issues claims on the pages of a store. It is not safe for concurrent use,
// and shares the lock of its store.
type Scheduler struct {
	opt   Options
	store *store.Store
	index *Index

	// Until there is a host policy, every page counts as host 0 and no name is parsed.
	isPerHost      bool
	hostTable      hostTable
	hosts          []host      // by id
	ready, waiting indexedHeap // of host ids

	holds    holdTable
	loadSink uint64 // keeps the compiler from removing the loads of prefetch

	isIndexing bool
	requeued   []string // pages queued since BeginIndexing, which the next index may lack

	wakeup         chan struct{} // nil unless a caller is waiting
	wakeupDeadline store.Time    // the latest time at which a waiting caller wakes by itself
}

type host struct {
	cursors    []entry // cursors[0] is first in heap order; the others are a heap if isHeap
	isHeap     bool
	policy     *HostPolicy // nil for the default
	claimCount int
	fetchCount int        // completed claims
	lastActive store.Time // of the latest claim, or end of a fetch
}

// NewScheduler returns a scheduler with no index.
func NewScheduler(s *store.Store, opt Options) *Scheduler {
	return &Scheduler{opt: opt, store: s, isPerHost: opt.HostPolicy != HostPolicy{}}
}

// NewIndexer returns an indexer for s.
func (s *Scheduler) NewIndexer() *Indexer { return &Indexer{opt: s.opt, hostTable: &s.hostTable} }

// BeginIndexing must be called when the view of the next index is frozen. It returns the
// argument for [Indexer.Build].
func (s *Scheduler) BeginIndexing() (isPerHost bool) {
	s.isIndexing = true
	return s.isPerHost
}

// FinishIndexing replaces the queues by those of index.
func (s *Scheduler) FinishIndexing(index *Index, now store.Time) {
	if index.isPerHost != s.isPerHost {
		index = s.NewIndexer().Build(index.ranking, index.now, s.isPerHost)
	}
	s.installIndex(index, now)
	requeued := s.requeued
	s.isIndexing, s.requeued = false, nil
	for _, page := range requeued {
		s.enqueue(page, now)
	}
	s.notifyWaiters()
}

func (s *Scheduler) installIndex(index *Index, now store.Time) {
	s.index = index
	s.ready.clear()
	s.waiting.clear()
	s.getHost(uint32(len(index.offsets) - 2))
	for id := range s.hosts {
		h := &s.hosts[id]
		h.cursors, h.isHeap = nil, false
		if id+1 < len(index.offsets) && index.offsets[id] < index.offsets[id+1] {
			h.cursors = index.cursors[index.offsets[id]:index.offsets[id+1]:index.offsets[id+1]]
			s.updateHost(uint32(id), now)
		}
	}
}

func (s *Scheduler) getHost(id uint32) *host {
	if missing := int(id) + 1 - len(s.hosts); missing > 0 {
		s.hosts = append(s.hosts, make([]host, missing)...)
	}
	return &s.hosts[id]
}

func (s *Scheduler) getHostID(page string) uint32 {
	if !s.isPerHost {
		return 0
	}
	return s.hostTable.internPage(page)
}

func (h *host) ensureHeap() {
	if !h.isHeap {
		heapify(h.cursors)
		h.isHeap = true
	}
}

// updateHost moves a host to the heap that its state requires.
func (s *Scheduler) updateHost(id uint32, now store.Time) {
	h, policy := s.getHost(id), &s.opt.HostPolicy
	if h.policy != nil {
		policy = h.policy
	}
	switch readyTime := h.lastActive.Add(policy.Delay); {
	case len(h.cursors) == 0 || policy.MaxClaims > 0 && h.claimCount >= policy.MaxClaims || policy.Budget > 0 && h.fetchCount+h.claimCount >= policy.Budget:
		s.ready.remove(id)
		s.waiting.remove(id)
	case policy.Delay > 0 && h.lastActive != 0 && readyTime > now:
		s.ready.remove(id)
		s.waiting.set(entry{key: uint64(readyTime), value: id})
	default:
		s.waiting.remove(id)
		s.ready.set(entry{h.cursors[0].key, h.cursors[0].page, id})
	}
}

// SetHostPolicy overrides the default policy for the host of page, which may be a bare host.
func (s *Scheduler) SetHostPolicy(page string, policy HostPolicy, now store.Time) {
	s.enablePerHostQueues(now)
	id := s.hostTable.internPage(page)
	s.getHost(id).policy = &policy
	s.updateHost(id, now)
	s.notifyWaiters()
}

// enablePerHostQueues attributes the current claims to their hosts, and rebuilds the index.
func (s *Scheduler) enablePerHostQueues(now store.Time) {
	if s.isPerHost {
		return
	}
	singleQueue := s.getHost(0).cursors
	s.isPerHost, s.hosts = true, nil
	for page, id := range s.holds.ids {
		if hold := &s.holds.entries[id]; hold.isClaim {
			hold.host = s.getHostID(page)
			h := s.getHost(hold.host)
			h.claimCount, h.lastActive = h.claimCount+1, now
		}
	}
	if s.index == nil {
		return
	}
	ranking := s.index.ranking
	var requeued []string // a recrawl requested after the view was frozen is not in the index
	for _, cursor := range singleQueue {
		if cursor.value == isExactBit {
			requeued = append(requeued, string(ranking.View.Name(cursor.page)))
		}
	}
	s.installIndex(s.NewIndexer().Build(ranking, now, true), now)
	for _, page := range requeued {
		s.enqueue(page, now)
	}
}

// enqueue adds a page to its host's queue, if the index has a score for it.
func (s *Scheduler) enqueue(page string, now store.Time) {
	if s.isIndexing {
		s.requeued = append(s.requeued, page)
	}
	current, isPresent := s.store.Find(page)
	if s.index == nil || !isPresent {
		return
	}
	u, isIndexed := s.index.ranking.View.Translate(&s.store.View, current)
	if !isIndexed {
		return
	}
	priority := s.index.getPriority(u, s.store.State(current), s.store.Chunk(current).FetchTimes[current%store.ChunkSize], now)
	id := s.getHostID(page)
	h := s.getHost(id)
	h.ensureHeap()
	h.cursors = append(h.cursors, newPageCursor(u, priority))
	siftUp(h.cursors, len(h.cursors)-1, nil)
	s.updateHost(id, now)
}

// Claim claims up to k due pages of the ready hosts, by descending priority. It passes
// each to yield with its name, and its id in ranking.
func (s *Scheduler) Claim(k int, now store.Time, yield func(name string, ranking *solver.Ranking, u store.ID, isFetched bool)) {
	s.RunTimers(now)
	var buffer priorityBuffer
	for step := 0; k > 0 && len(s.ready.entries) > 0; step++ {
		if step%prefetchCount == 0 && k > 1 && len(s.ready.entries) > 1 {
			s.prefetch(k)
		}
		id := s.ready.entries[0].value
		h := &s.hosts[id]
		h.ensureHeap()
		cursors, u, ok := s.index.step(h.cursors, &buffer)
		h.cursors = cursors
		if ok {
			if current, name, ok := s.checkClaimable(u, now); ok {
				s.addClaim(name, id, s.getLeaseExpiry(now))
				h.lastActive = now
				yield(name, s.index.ranking, u, s.store.State(current).HasRow())
				k--
			}
		}
		s.updateHost(id, now)
	}
	s.notifyWaiters()
}

const prefetchCount = 16

// prefetch loads what the next claims will read. The best pages of different hosts are
// scattered in memory, and loops that only load overlap their cache misses.
func (s *Scheduler) prefetch(k int) {
	var buffer [prefetchCount]entry
	next, ranking := s.ready.listFirst(buffer[:min(k, prefetchCount)]), s.index.ranking
	var sink uint64
	var names [prefetchCount][]byte
	for i, e := range next {
		names[i] = ranking.View.Name(e.page)
		sink += uint64(len(s.hosts[e.value].cursors))
	}
	for _, e := range next {
		chunk := ranking.View.Chunk(e.page)
		sink += uint64(chunk.States[e.page%store.ChunkSize]) + uint64(chunk.Schedule(e.page).Attempts) + math.Float64bits(ranking.Visits(e.page))
	}
	for i, e := range next {
		cursor := s.hosts[e.value].cursors[0]
		start, end := getRange(cursor)
		visits := ranking.Chunks[e.page/store.ChunkSize].Visits
		sink += uint64(names[i][0]+names[i][len(names[i])-1]) + math.Float64bits(visits[start]) + math.Float64bits(visits[(end-1)%store.ChunkSize])
	}
	for i := 0; i < len(next) && ranking.View.Numbering == s.store.Numbering; i++ {
		u := next[i].page
		sink += uint64(s.store.State(u)) + uint64(s.store.Chunk(u).Schedule(u).Attempts)
	}
	s.loadSink = sink
}

// checkClaimable reports whether page u of the index is still due, and not held. It
// returns the page's id in the store, and its name.
func (s *Scheduler) checkClaimable(u store.ID, now store.Time) (current store.ID, name string, ok bool) {
	view := s.index.ranking.View
	current, ok = s.store.Translate(view, u)
	if !ok || s.store.Chunk(current).DueTime(current, s.opt.RecrawlInterval) > now {
		return 0, "", false
	}
	if _, isHeld := s.holds.ids[string(view.Name(u))]; isHeld {
		return 0, "", false
	}
	return current, string(view.Name(u)), true
}

// RunTimers expires the leases, and ends the page and host delays, that are due at now.
func (s *Scheduler) RunTimers(now store.Time) {
	for store.Time(s.holds.expiries.minKey()) <= now {
		page := s.holds.entries[s.holds.expiries.entries[0].value].page
		if s.endHold(page, released, now) {
			s.countAttempt(page, now)
		}
		s.enqueue(page, now)
	}
	for store.Time(s.waiting.minKey()) <= now {
		s.updateHost(s.waiting.entries[0].value, now)
	}
}

func (s *Scheduler) getNextTimer() store.Time {
	return store.Time(min(s.holds.expiries.minKey(), s.waiting.minKey()))
}

// PrepareWait returns the conditions under which Claim may next succeed: a channel that
// is closed, or a time that is reached, which may be [store.Never].
func (s *Scheduler) PrepareWait() (wakeup <-chan struct{}, deadline store.Time) {
	if s.wakeup == nil {
		s.wakeup, s.wakeupDeadline = make(chan struct{}), 0
	}
	s.wakeupDeadline = max(s.wakeupDeadline, s.getNextTimer())
	return s.wakeup, s.getNextTimer()
}

func (s *Scheduler) notifyWaiters() {
	if s.wakeup != nil && (len(s.ready.entries) > 0 || s.getNextTimer() < s.wakeupDeadline) {
		close(s.wakeup)
		s.wakeup = nil
	}
}

// Stats counts the held pages and the hosts in each heap.
type Stats struct{ Claimed, Delayed, ReadyHosts, WaitingHosts int }

// GetStats returns the counts at time now.
func (s *Scheduler) GetStats(now store.Time) Stats {
	s.RunTimers(now)
	return Stats{s.holds.claimCount, len(s.holds.ids) - s.holds.claimCount, len(s.ready.entries), len(s.waiting.entries)}
}
