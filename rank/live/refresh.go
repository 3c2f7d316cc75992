package live

import (
	"context"
	"time"

	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

const (
	// gracePeriod is how long Refresh waits for a partial result after its context ends.
	gracePeriod = 15 * time.Millisecond
	// maxInlineSize is the number of names and links up to which every uninterruptible
	// phase of an update takes less than gracePeriod.
	maxInlineSize = 50_000
)

// Refresh ranks the graph, as of the time when no other Refresh is running, to within
// Options.Tol, and reorders the frontier. Edits and claims continue meanwhile. The work
// is proportional to the change, and at most about that of ranking from scratch. After
// a quarter of the pages were added or dropped, it also compacts the graph. With seeds,
// removing a link that may disconnect a page from them costs one search of the graph.
//
// If ctx ends first, Refresh returns promptly with the context's error and the latest
// snapshot, whose bound is valid for its own graph, and the next call resumes the work.
// That snapshot lacks the newest edits if there were too many to apply in time; they are
// then applied in the background. A Tol below the rounding error gives a snapshot and
// [rank.ErrNotConverged]. The snapshot is never nil.
func (g *Graph) Refresh(ctx context.Context) (*Snapshot, error) {
	g.ensureInitialized()
	if err := g.opt.validate(); err != nil {
		return emptySnapshot, err
	}
	select {
	case g.refreshSlot <- struct{}{}: // a free slot is taken even if ctx has ended
	default:
		select {
		case g.refreshSlot <- struct{}{}:
		case <-ctx.Done():
			return g.latest.Load(), ctx.Err()
		}
	}
	if ctx.Done() == nil || !g.isLarge.Load() {
		return g.update(ctx)
	}
	var snapshot *Snapshot
	var err error
	done := make(chan struct{})
	go func() {
		snapshot, err = g.update(ctx)
		close(done)
	}()
	select {
	case <-done:
		return snapshot, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return snapshot, err
	case <-time.After(gracePeriod):
		return g.latest.Load(), ctx.Err()
	}
}

// recordSize sets isLarge once the store exceeds maxInlineSize. The caller holds the lock.
func (g *Graph) recordSize() {
	if !g.isLarge.Load() && int64(g.store.IDCount)+g.store.LinkCount > maxInlineSize {
		g.isLarge.Store(true)
	}
}

// update publishes a snapshot of the current graph, and releases refreshSlot.
func (g *Graph) update(ctx context.Context) (snapshot *Snapshot, err error) {
	defer func() { <-g.refreshSlot }()
	g.compactIfNeeded()
	g.mutex.Lock()
	view, isPerHost := g.store.Freeze(), g.scheduler.BeginIndexing()
	g.mutex.Unlock()
	ranking := g.latest.Load().getRanking()
	if ranking.View != view || ranking.ErrorBound > g.opt.Tol {
		ranking, err = g.solver.Update(ctx, view)
	}
	return g.publish(ranking, isPerHost), err
}

// publish indexes ranking for the scheduler, and makes it the latest snapshot.
func (g *Graph) publish(ranking *solver.Ranking, isPerHost bool) *Snapshot {
	index := g.indexer.Build(ranking, g.getTime(), isPerHost)
	now := g.lock()
	defer g.mutex.Unlock()
	g.scheduler.FinishIndexing(index, now)
	if g.latest.Load().ranking != ranking {
		g.latest.Store(&Snapshot{ranking, index.MaxUnfetched})
	}
	return g.latest.Load()
}

// compactIfNeeded replaces the store by a compacted copy. It holds the lock only to apply
// the edits made during the last round of catching up.
func (g *Graph) compactIfNeeded() {
	const (
		maxRounds       = 16 // in case edits arrive faster than they can be copied
		maxLockedChunks = 64
	)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if !g.store.NeedsCompaction() {
		return
	}
	view := g.store.Freeze()
	g.mutex.Unlock()
	compaction := store.Compact(view, g.opt.Threads)
	for round := 0; ; round++ {
		g.mutex.Lock()
		view = g.store.Freeze()
		if round == maxRounds || compaction.CountChangedChunks(view) <= maxLockedChunks {
			break
		}
		g.mutex.Unlock()
		compaction.CatchUp(view)
	}
	compaction.CatchUp(view)
	g.store = *compaction.Store
	g.recentNames.Store(new(g.store.NameTable))
}
