package frontier

import (
	"math"
	"time"

	"github.com/surferrank/surfer/rank/live/internal/store"
)

// A hold keeps a page from being claimed: it is a claim, or the delay of a retry or requeue.
type hold struct {
	page    string
	expiry  store.Time
	host    uint32
	isClaim bool
}

// A holdTable holds at most one hold per page. It is keyed by name, so that a claim
// outlasts a compaction, and the loss of the page's last link.
type holdTable struct {
	ids        map[string]uint32
	entries    []hold // by id
	freeIDs    []uint32
	expiries   indexedHeap // of ids, for the holds that expire
	claimCount int
}

func (t *holdTable) add(h hold) {
	id := uint32(len(t.entries))
	if last := len(t.freeIDs) - 1; last >= 0 {
		id, t.freeIDs = t.freeIDs[last], t.freeIDs[:last]
		t.entries[id] = h
	} else {
		t.entries = append(t.entries, h)
	}
	if t.ids == nil {
		t.ids = map[string]uint32{}
	}
	t.ids[h.page] = id
	if h.isClaim {
		t.claimCount++
	}
	if h.expiry != store.Never {
		t.expiries.set(entry{key: uint64(h.expiry), value: id})
	}
}

// remove deletes and returns the hold on page, or returns the zero hold.
func (t *holdTable) remove(page string) hold {
	id, ok := t.ids[page]
	if !ok {
		return hold{}
	}
	h := t.entries[id]
	delete(t.ids, page)
	t.entries[id], t.freeIDs = hold{}, append(t.freeIDs, id)
	t.expiries.remove(id)
	if h.isClaim {
		t.claimCount--
	}
	if len(t.ids) == 0 && len(t.entries) > 1<<16 { // maps do not shrink
		*t = holdTable{}
	}
	return h
}

// An outcome is the reason for which a claim ends.
type outcome int

const (
	released  outcome = iota // no request is known to have been made
	attempted                // a request may have been made, so the host's delay restarts
	completed                // as attempted, and the claim counts against the host's budget
)

func (s *Scheduler) getLeaseExpiry(now store.Time) store.Time {
	if s.opt.LeaseDuration == 0 {
		return store.Never
	}
	return now.Add(s.opt.LeaseDuration)
}

func (s *Scheduler) addClaim(page string, host uint32, expiry store.Time) {
	s.holds.add(hold{page, expiry, host, true})
	s.getHost(host).claimCount++
}

// endHold removes any hold on page, and reports whether it was a claim.
func (s *Scheduler) endHold(page string, result outcome, now store.Time) bool {
	ended := s.holds.remove(page)
	if !ended.isClaim {
		return false
	}
	h := s.getHost(ended.host)
	h.claimCount--
	if result != released {
		h.lastActive = now
	}
	if result == completed {
		h.fetchCount++
	}
	s.updateHost(ended.host, now)
	return true
}

// Complete ends any claim or delay on a page that was fetched, merged or removed.
func (s *Scheduler) Complete(page string, now store.Time) {
	s.endHold(page, completed, now)
	s.notifyWaiters()
}

// IsClaimed reports whether page has a claim. [Scheduler.RunTimers] removes expired ones.
func (s *Scheduler) IsClaimed(page string) bool {
	id, ok := s.holds.ids[page]
	return ok && s.holds.entries[id].isClaim
}

// Release ends any claim on page, and queues it again.
func (s *Scheduler) Release(page string, now store.Time) {
	if s.IsClaimed(page) {
		s.endHold(page, released, now)
		s.enqueue(page, now)
		s.notifyWaiters()
	}
}

// countAttempt records a failed attempt on page and makes it due. It returns the number
// of attempts, or 0 if the page does not exist.
func (s *Scheduler) countAttempt(page string, due store.Time) int {
	u, ok := s.store.Find(page)
	if !ok {
		return 0
	}
	attempts := min(s.store.Chunk(u).Schedule(u).Attempts, math.MaxInt32-1) + 1
	s.store.SetSchedule(u, store.Schedule{Due: due, Attempts: attempts})
	return int(attempts)
}

// Retry ends any claim on page, counts an attempt, and queues the page after delay.
func (s *Scheduler) Retry(page string, delay time.Duration, now store.Time) (attempts int) {
	s.endHold(page, attempted, now)
	attempts = s.countAttempt(page, now.Add(delay))
	if attempts > 0 {
		s.holds.add(hold{page: page, expiry: now.Add(delay)})
	}
	s.notifyWaiters()
	return attempts
}

// Requeue ends any claim on page, and queues it after delay. It reports whether the page exists.
func (s *Scheduler) Requeue(page string, delay time.Duration, now store.Time) bool {
	s.endHold(page, attempted, now)
	u, ok := s.store.Find(page)
	if ok {
		s.store.SetSchedule(u, store.Schedule{Due: now.Add(delay), Attempts: s.store.Chunk(u).Schedule(u).Attempts})
		s.holds.add(hold{page: page, expiry: now.Add(delay)})
	}
	s.notifyWaiters()
	return ok
}
