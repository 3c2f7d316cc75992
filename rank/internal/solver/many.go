package solver

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// SolveMany implements rank.Many. It may modify configs.
func SolveMany(ctx context.Context, g *graph.CSR, configs []Config) ([]Result, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	b := batch{g: g, configs: configs, results: make([]Result, len(configs)), convergenceErrors: make([]error, len(configs))}
	groups := groupByTeleport(configs)
	runs, groupErrors := make([]run, b.chooseConcurrency(len(groups))), make([]error, len(groups))
	err := parallel.For(ctx, len(runs), len(groups), func(worker, k int) error {
		groupErrors[k] = b.solveGroup(ctx, &runs[worker], groups[k])
		return groupErrors[k]
	})
	for i := range runs {
		runs[i].releaseHistory()
	}
	if err := cmp.Or(cmp.Or(groupErrors...), err, g.Err()); err != nil {
		return nil, err
	}
	return b.results, cmp.Or(b.convergenceErrors...)
}

// A batch is one call of [SolveMany].
type batch struct {
	g                 *graph.CSR
	configs           []Config
	results           []Result
	convergenceErrors []error
}

// maxEdgesForConcurrentSolves is the largest graph on which one solve per thread is
// faster than all threads on each solve.
const maxEdgesForConcurrentSolves = 1 << 22

// chooseConcurrency returns how many groups to solve at once. If that is several,
// it sets each solve to one thread.
func (b *batch) chooseConcurrency(groupCount int) int {
	threads := math.MaxInt
	for _, config := range b.configs {
		if config.Observe != nil {
			return 1 // it is called on the caller's goroutine
		}
		threads = min(threads, parallel.ResolveThreadCount(config.Threads))
	}
	if b.g.Edges() > maxEdgesForConcurrentSolves || threads == 1 || groupCount < threads {
		return 1
	}
	for i := range b.configs {
		b.configs[i].Threads = 1
	}
	return threads
}

// groupByTeleport groups the configs whose solutions predict each other, each group
// by ascending damping.
func groupByTeleport(configs []Config) (groups [][]int) {
	type groupKey struct {
		teleport, danglingTo             *float64
		teleportLength, danglingToLength int
		dangling                         model.Dangling
	}
	groupIndex := map[groupKey]int{}
	for i, c := range configs {
		if c.Start != nil || c.Iterations > 0 || c.Method != Auto {
			groups = append(groups, []int{i}) // it requests a specific iteration
			continue
		}
		key := groupKey{unsafe.SliceData(c.Teleport), unsafe.SliceData(c.DanglingTo), len(c.Teleport), len(c.DanglingTo), c.Dangling}
		if _, ok := groupIndex[key]; !ok {
			groupIndex[key], groups = len(groups), append(groups, nil)
		}
		groups[groupIndex[key]] = append(groups[groupIndex[key]], i)
	}
	for _, members := range groups {
		slices.SortStableFunc(members, func(i, j int) int { return cmp.Compare(configs[i].Damping, configs[j].Damping) })
	}
	return groups
}

// solveGroup reuses the buffers of previous, which may be a zero run.
func (b *batch) solveGroup(ctx context.Context, previous *run, members []int) error {
	var params model.Model
	var p predictor
	for k, i := range members {
		s, err := newRun(b.g, b.configs[i], 8*int64(b.g.Nodes())*int64(len(b.results)))
		if err != nil {
			return err
		}
		var start []float64
		if k == 0 {
			if params, start, err = s.prepareVectors(ctx, b.g); err != nil {
				return fmt.Errorf("ranking %d: %w", b.configs[i].Index, err)
			}
			p = predictor{teleport: params.Teleport, threads: s.plan.threads}
		}
		params.Damping = s.config.Damping
		scores := memory.Make[float64](b.g.Nodes())
		if len(scores) == 0 {
			b.results[i] = Result{Scores: scores, Converged: true}
			continue
		}
		if k > 0 {
			s.accelerationEnabled = previous.accelerationEnabled // an earlier group's would depend on the threads
			if start, err = p.predictStart(ctx, scores, params.Damping); err != nil {
				return err
			}
		}
		if previous.op != nil && previous.config.Method == s.config.Method && previous.op.Reuse(s.plan, params) {
			s.op, s.history = previous.op, previous.history
		} else {
			previous.releaseHistory()
			s.op = newOperator(s.plan, params)
		}
		err = s.solve(ctx, start)
		if err == nil {
			err = s.op.CopyTo(ctx, scores)
		}
		s.op.pool.Close()
		*previous, b.results[i] = *s, s.getResult(scores)
		if err == nil && k+1 < len(members) {
			err = p.addSolution(ctx, params.Damping, b.results[i])
		}
		if err != nil {
			return err
		}
		if err := s.checkConvergence(); err != nil {
			b.convergenceErrors[i] = fmt.Errorf("ranking %d: %w", b.configs[i].Index, err)
		}
	}
	return nil
}
