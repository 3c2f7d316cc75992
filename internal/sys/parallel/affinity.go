package parallel

import (
	"context"
	"sync/atomic"
)

// An AffinityScheduler assigns each task a preferred worker, for loops that
// repeat over the same tasks. A task's data then stays in the cache, or the NUMA
// node, of that worker's core. Idle workers steal tasks from the others.
type AffinityScheduler struct {
	pool            *Pool
	preferredWorker []int32
	claimed         []atomic.Bool
	cursors         []taskCursor
}

// A taskCursor counts the tasks that one worker has examined from each end.
type taskCursor struct {
	front, back int
	_           [48]byte // padding to a cache line
}

// NewAffinityScheduler assigns tasks to the workers of pool round-robin, in the
// given order, which lists each task once.
func NewAffinityScheduler(pool *Pool, workerCount int, order []int) *AffinityScheduler {
	s := &AffinityScheduler{pool, make([]int32, len(order)), make([]atomic.Bool, len(order)), make([]taskCursor, workerCount)}
	for k, task := range order {
		s.preferredWorker[task] = int32(k % workerCount)
	}
	return s
}

// For is [For] on the listed tasks. A worker claims its own from the front of
// the list, and then steals from the back.
func (s *AffinityScheduler) For(ctx context.Context, tasks []int, work func(worker, task int) error) error {
	clear(s.claimed)
	clear(s.cursors)
	return s.pool.For(ctx, len(s.cursors), len(tasks), func(worker, _ int) error { return work(worker, s.claimTask(worker, tasks)) })
}

// claimTask requires that at least one of the tasks is unclaimed.
func (s *AffinityScheduler) claimTask(worker int, tasks []int) int {
	cursor := &s.cursors[worker]
	for cursor.front < len(tasks) {
		task := tasks[cursor.front]
		cursor.front++
		if int(s.preferredWorker[task]) == worker && !s.claimed[task].Swap(true) {
			return task
		}
	}
	for {
		cursor.back++
		task := tasks[len(tasks)-cursor.back]
		if !s.claimed[task].Load() && !s.claimed[task].Swap(true) {
			return task
		}
	}
}
