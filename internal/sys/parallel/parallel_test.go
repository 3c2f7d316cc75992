package parallel

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

func TestForVisitsEachIndexOnce(t *testing.T) {
	for _, threads := range []int{0, 1, 7} {
		visits := make([]int, 1000)
		err := For(t.Context(), threads, len(visits), func(worker, i int) error {
			if visits[i]++; worker >= ResolveThreadCount(threads) {
				return errors.New("worker out of range")
			}
			return nil
		})
		if err != nil || slices.Min(visits) != 1 || slices.Max(visits) != 1 {
			t.Errorf("%d threads: %v, visits from %d to %d", threads, err, slices.Min(visits), slices.Max(visits))
		}
	}
}

func TestForStopsOnErrorAndCancellation(t *testing.T) {
	failed := errors.New("failed")
	if err := For(t.Context(), 3, 1<<40, func(_, _ int) error { return failed }); !errors.Is(err, failed) {
		t.Errorf("actual %v, expected the work's error", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := For(ctx, 3, 1<<40, func(_, _ int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("actual %v, expected the context's error", err)
	}
}

func TestPoolRunsRepeatedAndNestedLoops(t *testing.T) {
	failed := errors.New("failed")
	visits := make([]int, 100)
	var pool Pool
	defer pool.Close()
	for range 50 {
		testutil.AssertNoError(t, pool.For(t.Context(), 0, 10, func(_, i int) error {
			return For(t.Context(), 0, 10, func(_, j int) error { visits[10*i+j]++; return nil })
		}))
	}
	err := pool.For(t.Context(), 0, 10, func(_, _ int) error { return failed })
	if !errors.Is(err, failed) || slices.Min(visits) != 50 || slices.Max(visits) != 50 {
		t.Errorf("%v, visits from %d to %d", err, slices.Min(visits), slices.Max(visits))
	}
}

func TestAffinitySchedulerRunsEachListedTaskOnce(t *testing.T) {
	order := rand.New(rand.NewPCG(1, 1)).Perm(100)
	for _, workers := range []int{1, 2, 7} {
		scheduler := NewAffinityScheduler(nil, workers, order)
		for _, tasks := range [][]int{order, order[:1], order[40:], nil, order} {
			visits := make([]atomic.Int32, len(order))
			err := scheduler.For(t.Context(), tasks, func(_, i int) error {
				visits[i].Add(1)
				return nil
			})
			for i := range visits {
				if actual := visits[i].Load(); err != nil || actual > 1 || (actual == 1) != slices.Contains(tasks, i) {
					t.Fatalf("%d workers: task %d was visited %d times, error %v", workers, i, actual, err)
				}
			}
		}
	}
}

func TestAffinitySchedulerClaimsPreferredTasksBeforeStealing(t *testing.T) {
	order := []int{5, 4, 3, 2, 1, 0}
	scheduler := NewAffinityScheduler(nil, 2, order)
	var actual []int
	for range order {
		actual = append(actual, scheduler.claimTask(1, order))
	}
	if expected := []int{4, 2, 0, 1, 3, 5}; !slices.Equal(actual, expected) {
		t.Errorf("claimed %v, expected %v", actual, expected)
	}
}
