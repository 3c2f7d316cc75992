package live

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/surferrank/surfer/internal/sys/atomicfile"
	"github.com/surferrank/surfer/rank/live/internal/file"
)

// The errors that [Load] wraps.
var (
	ErrNotStored = file.ErrNotStored
	ErrNewer     = file.ErrNewer
	ErrDamaged   = file.ErrDamaged
)

// Save atomically replaces path with the current graph and frontier, and the scores of
// the latest Refresh. Edits and refreshes continue meanwhile. Options are not saved, nor
// are claims that have no lease.
func (g *Graph) Save(ctx context.Context, path string) error {
	g.lock()
	view, ranking, state := g.store.Freeze(), g.latest.Load().getRanking(), g.scheduler.ExportState()
	g.mutex.Unlock()
	return atomicfile.Write(path, func(w io.Writer) error { return file.Write(ctx, w, view, ranking, state) })
}

// Load restores a graph from [Graph.Save], ready for [Graph.Claim]. The options may
// differ from the original ones. The saved scores are only an estimate, whose bound is
// recomputed. An invalid file gives [ErrNotStored], [ErrNewer] or [ErrDamaged].
func Load(ctx context.Context, path string, opt Options) (*Graph, error) {
	if err := opt.validate(); err != nil {
		return nil, err
	}
	input, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = input.Close() }() // it was only read
	info, err := input.Stat()
	if err != nil {
		return nil, err
	}
	g, err := read(ctx, input, info.Size(), opt)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return g, nil
}

func read(ctx context.Context, input io.Reader, size int64, opt Options) (*Graph, error) {
	contents, err := file.Read(ctx, input, size)
	if err != nil {
		return nil, err
	}
	g := New(opt)
	g.ensureInitialized()
	g.store = *contents.Store
	g.recentNames.Store(new(g.store.NameTable))
	g.recordSize()
	savedView := g.store.Freeze()
	g.compactIfNeeded()
	g.scheduler.ImportState(contents.Frontier, g.getTime())
	g.publish(g.solver.Restore(g.store.Freeze(), savedView, contents.Visits), g.scheduler.BeginIndexing())
	return g, nil
}
