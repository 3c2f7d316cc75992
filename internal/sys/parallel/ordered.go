package parallel

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/surferrank/surfer/internal/sys/mmap"
)

// ForOrdered calls prepare for each i in [0, n) on several goroutines, and emit on the
// caller's, in ascending order of i. A State carries one result from prepare to emit and is then
// reused; there are two for each thread. ForOrdered stops at the first error or once
// ctx is canceled.
func ForOrdered[State any](ctx context.Context, threads, n int, prepare func(s *State, i int), emit func(s *State) error) error {
	threads = ResolveThreadCount(threads)
	if threads == 1 || n <= 1 {
		s := new(State)
		for i := 0; i < n && ctx.Err() == nil; i++ {
			prepare(s, i)
			if err := emit(s); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	type slot struct {
		state *State
		ready chan error
	}
	slots := make([]slot, min(n, 2*threads))
	pendingIndices := make(chan int, len(slots))
	for i := range slots {
		slots[i] = slot{new(State), make(chan error, 1)}
		pendingIndices <- i
	}
	var workers errgroup.Group
	for range min(n, threads) {
		workers.Go(func() error {
			for i := range pendingIndices {
				s := slots[i%len(slots)]
				s.ready <- mmap.RecoverFaults(func() error {
					prepare(s.state, i)
					return nil
				})
			}
			return nil
		})
	}
	var err error
	for i := 0; i < n && err == nil; i++ {
		s := slots[i%len(slots)]
		if err = cmp.Or(<-s.ready, ctx.Err()); err == nil {
			err = emit(s.state)
		}
		if next := i + len(slots); err == nil && next < n {
			pendingIndices <- next
		}
	}
	close(pendingIndices)
	_ = workers.Wait() // workers report errors through their slots
	return err
}
