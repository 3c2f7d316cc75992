package frontier

import (
	"cmp"
	"slices"

	"github.com/surferrank/surfer/rank/live/internal/store"
)

// State is the part of a [Scheduler] that is saved, apart from what its store holds.
type State struct {
	Hosts  []HostState
	Leases []Lease
}

// HostState is the saved state of one host.
type HostState struct {
	Name       string
	Policy     *HostPolicy // nil for the default
	FetchCount int
	LastActive store.Time
}

// A Lease is a claim that expires.
type Lease struct {
	Page   string
	Expiry store.Time
}

// ExportState returns a copy of the state, in no particular order. Claims that never
// expire are omitted, since no worker of a later process could end them.
func (s *Scheduler) ExportState() (state State) {
	for id, name := range s.hostTable.listNames() {
		if h := s.getHost(uint32(id)); h.policy != nil || h.lastActive != 0 {
			state.Hosts = append(state.Hosts, HostState{name, h.policy, h.fetchCount, h.lastActive})
		}
	}
	for _, hold := range s.holds.entries {
		if hold.isClaim && hold.expiry != store.Never {
			state.Leases = append(state.Leases, Lease{hold.page, hold.expiry})
		}
	}
	return state
}

// Sort orders the hosts and leases by name.
func (s State) Sort() {
	slices.SortFunc(s.Hosts, func(a, b HostState) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Leases, func(a, b Lease) int { return cmp.Compare(a.Page, b.Page) })
}

// ImportState restores a new scheduler from state, whose leases name distinct pages, and
// from the schedules in its store.
func (s *Scheduler) ImportState(state State, now store.Time) {
	s.isPerHost = s.isPerHost || len(state.Hosts) > 0
	for _, saved := range state.Hosts {
		*s.getHost(s.hostTable.intern([]byte(saved.Name))) = host{policy: saved.Policy, fetchCount: saved.FetchCount, lastActive: saved.LastActive}
	}
	for _, lease := range state.Leases {
		s.addClaim(lease.Page, s.getHostID(lease.Page), lease.Expiry)
	}
	for u := range s.store.Select(store.State.IsPresent) {
		if due := s.store.Chunk(u).Schedule(u).Due; due > now && !s.IsClaimed(string(s.store.Name(u))) {
			s.holds.add(hold{page: string(s.store.Name(u)), expiry: due})
		}
	}
}
