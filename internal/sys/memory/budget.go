package memory

import "math"

// A Budget plans the allocations of a job within a memory limit.
type Budget struct{ limit, reserved int64 }

// NewBudget returns a budget in which only [BaselineBytes] are reserved, so that
// a plan depends on sizes alone. A limit of 0 means no limit.
func NewBudget(limit int64, threads int) *Budget { return &Budget{limit, BaselineBytes(threads)} }

// MeasureBudget returns a budget in which the resident memory of the process is reserved.
func MeasureBudget(limit int64) *Budget {
	if limit <= 0 {
		return new(Budget)
	}
	return &Budget{limit, GetResidentBytes()}
}

// Available returns the bytes not yet reserved, which is negative over the limit.
func (b *Budget) Available() int64 {
	if b.limit <= 0 {
		return math.MaxInt64 / 2
	}
	return UsableBytes(b.limit) - b.reserved
}

// Reserve reserves bytes that job requires. If they do not fit, it returns a
// [*LimitError] with a limit that holds all reservations so far.
func (b *Budget) Reserve(job string, bytes int64) error {
	b.reserved += bytes
	if b.Available() < 0 {
		return NewLimitError(job, b.reserved, b.limit)
	}
	return nil
}

// TryReserve reserves optional bytes if they fit, and reports whether they did.
func (b *Budget) TryReserve(bytes int64) bool {
	if bytes > b.Available() {
		return false
	}
	b.reserved += bytes
	return true
}
