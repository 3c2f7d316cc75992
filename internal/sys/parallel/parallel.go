// Package parallel runs indexed tasks on several goroutines.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/mmap"
)

// MaxThreads is the largest thread count. More would only cost memory, as each
// thread has its own buffers.
const MaxThreads = 4096

// ResolveThreadCount returns threads, at most [MaxThreads], or the number of
// cores if threads < 1.
func ResolveThreadCount(threads int) int {
	if threads < 1 {
		return runtime.GOMAXPROCS(0)
	}
	return min(threads, MaxThreads)
}

// For calls work(worker, i) for each i in [0, n), assigning indices in order to
// idle workers. Worker indices are below min(n, ResolveThreadCount(threads)); a
// single worker runs on the calling goroutine. For stops at the first error or
// when ctx is canceled. A fault in a mapped file is an error: see [mmap.RecoverFaults].
func For(ctx context.Context, threads, n int, work func(worker, i int) error) error {
	return (*Pool)(nil).For(ctx, threads, n, work)
}

// Each is [For] for work that cannot fail or be canceled. The work must not
// read mapped files, because Each has no way to report a fault.
func Each(threads, n int, work func(worker, i int)) {
	var next atomic.Int64
	_ = (*Pool)(nil).runJob(min(n, ResolveThreadCount(threads)), func(worker int) error {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			work(worker, i)
		}
		return nil
	})
}

func runSerial(ctx context.Context, n int, work func(worker, i int) error) error {
	return mmap.RecoverFaults(func() error {
		for i := range n {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := work(0, i); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *Pool) runParallel(ctx context.Context, workerCount, n int, work func(worker, i int) error) error {
	var next atomic.Int64
	return p.runJob(workerCount, func(worker int) error {
		return mmap.RecoverFaults(func() error {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				err := ctx.Err()
				if err == nil {
					err = work(worker, i)
				}
				if err != nil {
					next.Store(int64(n))
					return err
				}
			}
			return nil
		})
	})
}
