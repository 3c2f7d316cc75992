package ppr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank"
)

// Query answers one query. A local one runs on the calling goroutine, and allocates
// only its result and a copy of its seeds. If Options.Tol is below the rounding error
// floor, Query returns the best result and an error that wraps [rank.ErrNotConverged].
func (e *Engine) Query(ctx context.Context, q Query) (Result, error) {
	var result Result
	err := mmap.RecoverFaults(func() error {
		prepared, err := e.prepareQuery(q)
		if err != nil {
			return err
		}
		if result, err = e.solveLocal(ctx, prepared); err == nil && result.Global {
			result, err = e.solveAlone(ctx, prepared)
		}
		return err
	})
	return result, cmp.Or(err, e.checkConvergence(result))
}

// QueryAll answers a stream of queries on every thread, and yields the results in
// order. It holds a bounded number of queries at a time, and solves those that are
// not local in batches. An error that wraps [rank.ErrNotConverged] comes with a valid
// result; any other error ends the sequence.
func (e *Engine) QueryAll(ctx context.Context, queries iter.Seq[Query]) iter.Seq2[Result, error] {
	const maxWindowQueries, maxWindowEntries = 4096, 1 << 20
	return func(yield func(Result, error) bool) {
		var window []Query
		entryCount := 0
		flush := func() bool {
			results, err := e.solveWindow(ctx, window)
			if err != nil {
				yield(Result{}, err)
				return false
			}
			window, entryCount = window[:0], 0
			return !slices.ContainsFunc(results, func(result Result) bool { return !yield(result, e.checkConvergence(result)) })
		}
		for q := range queries {
			q.Seeds = slices.Clone(q.Seeds)
			window, entryCount = append(window, q), entryCount+min(q.Top, maxWindowEntries/16)+len(q.Seeds)
			if (len(window) == maxWindowQueries || entryCount >= maxWindowEntries) && !flush() {
				return
			}
		}
		flush()
	}
}

func (e *Engine) solveWindow(ctx context.Context, window []Query) ([]Result, error) {
	results, prepared := make([]Result, len(window)), make([]*preparedQuery, len(window))
	err := parallel.For(ctx, e.opt.Threads, len(window), func(_, i int) (err error) {
		if prepared[i], err = e.prepareQuery(window[i]); err == nil {
			results[i], err = e.solveLocal(ctx, prepared[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, mmap.RecoverFaults(func() error { return e.solveGlobalQueries(ctx, prepared, results) })
}

func (e *Engine) checkConvergence(result Result) error {
	if result.ErrorBound > e.opt.Tol {
		return fmt.Errorf("%w: tolerance %g is below the rounding error floor %.2g", rank.ErrNotConverged, e.opt.Tol, result.ErrorBound)
	}
	return nil
}

// solveLocal runs forward push in an idle workspace. A result with Global set is
// not solved yet.
func (e *Engine) solveLocal(ctx context.Context, q *preparedQuery) (Result, error) {
	var p *pusher
	e.mu.Lock()
	if last := len(e.idlePushers) - 1; last >= 0 {
		p, e.idlePushers = e.idlePushers[last], e.idlePushers[:last]
	}
	e.mu.Unlock()
	if p == nil {
		p = &pusher{Engine: e, localIndex: make([]uint32, e.g.Nodes())}
	}
	result, solved, err := p.solve(ctx, q)
	result.Global = !solved
	e.mu.Lock()
	defer e.mu.Unlock()
	e.idlePushers = append(e.idlePushers, p)
	return result, err
}

func (e *Engine) prepareQuery(q Query) (*preparedQuery, error) {
	switch {
	case e == nil || e.g == nil:
		return nil, errors.New("the Engine is nil or uninitialized: create it with New")
	case q.Top < 1:
		return nil, fmt.Errorf("Query.Top must be >= 1, got %d", q.Top)
	case q.Exclude != "" && q.Exclude != ExcludeSeeds && q.Exclude != ExcludeNeighbors:
		return nil, fmt.Errorf("Query.Exclude must be empty, %q or %q, got %q", ExcludeSeeds, ExcludeNeighbors, q.Exclude)
	case len(q.Seeds) == 0:
		return nil, errors.New("Query.Seeds is empty")
	}
	weights := make([]float64, len(q.Seeds))
	for i, seed := range q.Seeds {
		if int64(seed.Node) >= int64(e.g.Nodes()) {
			return nil, fmt.Errorf("seed %d is out of range: the graph has %d nodes", seed.Node, e.g.Nodes())
		}
		weights[i] = seed.Weight
	}
	weights, err := model.NormalizeDistribution("seed weight", weights, len(weights))
	if err != nil {
		return nil, err
	}
	seeds := slices.Clone(q.Seeds)
	for i := range seeds {
		seeds[i].Weight = weights[i]
	}
	slices.SortStableFunc(seeds, func(a, b Seed) int { return cmp.Compare(a.Node, b.Node) })
	p := &preparedQuery{Query: Query{Seeds: seeds[:0], Top: min(q.Top, e.g.Nodes(), math.MaxInt/4)}, names: e.g.Names()}
	for _, seed := range seeds {
		if last := len(p.Seeds) - 1; last >= 0 && p.Seeds[last].Node == seed.Node {
			p.Seeds[last].Weight += seed.Weight
			continue
		}
		if seed.Weight == 0 {
			continue
		}
		p.Seeds = append(p.Seeds, seed)
		if q.Exclude != "" {
			p.excluded = append(p.excluded, seed.Node)
		}
		if q.Exclude == ExcludeNeighbors {
			p.excluded = append(p.excluded, e.out.Row(seed.Node).Nodes...)
		}
	}
	slices.Sort(p.excluded)
	p.excluded = slices.Compact(p.excluded)
	return p, nil
}
