package parallel

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// spinDuration is how long a goroutine polls a channel before it blocks.
const spinDuration = 500 * time.Microsecond

// A Pool reuses the same goroutines for consecutive parallel loops. Waking an
// idle core takes as long as a pass over a small graph, so its workers spin
// before they block. A Pool runs one loop at a time. The zero value is ready,
// and a nil Pool starts new goroutines for each loop.
type Pool struct {
	group   errgroup.Group
	workers []poolWorker
}

type poolWorker struct {
	jobs    chan func(worker int) error
	results chan error
}

// For is [For] on the pool's goroutines.
func (p *Pool) For(ctx context.Context, threads, n int, work func(worker, i int) error) error {
	if workerCount := min(n, ResolveThreadCount(threads)); workerCount > 1 {
		return p.runParallel(ctx, workerCount, n, work)
	}
	return runSerial(ctx, n, work)
}

// Close stops the pool's goroutines. A later loop starts them again.
func (p *Pool) Close() {
	for _, worker := range p.workers {
		worker.jobs <- nil
	}
	_ = p.group.Wait() // workers report errors through their results channels
	p.workers = nil
}

// runJob calls job once for each worker. The caller is worker 0, so work starts
// without waiting for an idle core.
func (p *Pool) runJob(workerCount int, job func(worker int) error) error {
	if p == nil || workerCount > runtime.GOMAXPROCS(0) { // oversubscribed workers must not spin
		var group errgroup.Group
		for worker := 1; worker < workerCount; worker++ {
			group.Go(func() error { return job(worker) })
		}
		err := job(0)
		return cmp.Or(group.Wait(), err)
	}
	for len(p.workers) < workerCount-1 {
		p.startWorker()
	}
	for _, worker := range p.workers[:workerCount-1] {
		worker.jobs <- job
	}
	err := job(0)
	for _, worker := range p.workers[:workerCount-1] {
		err = cmp.Or(err, spinReceive(worker.results))
	}
	return err
}

func (p *Pool) startWorker() {
	worker := poolWorker{make(chan func(int) error, 1), make(chan error, 1)}
	p.workers = append(p.workers, worker)
	index := len(p.workers)
	p.group.Go(func() error {
		for job := spinReceive(worker.jobs); job != nil; job = spinReceive(worker.jobs) {
			worker.results <- job(index)
		}
		return nil
	})
}

func spinReceive[T any](channel <-chan T) T {
	for start := time.Now(); time.Since(start) < spinDuration; {
		select {
		case value := <-channel:
			return value
		default:
		}
	}
	return <-channel
}
