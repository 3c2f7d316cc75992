package solver

import (
	"cmp"
	"context"
	"slices"

	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// An executor runs passes over the blocks of a matrix. Sums are formed per block and
// added in block order, so no result depends on the threads, processes or batches.
type executor struct {
	m         *matrix.Matrix
	shard     matrix.Shard
	pool      *parallel.Pool // closed by the caller when the solve ends
	scheduler *parallel.AffinityScheduler
	workers   []worker

	// A batch is the blocks that one worker multiplies together, stage by stage. It is
	// one block unless the far vector exceeds the cache.
	batches    [][]int
	allBatches []int   // by descending work
	waves      [][]int // allBatches, split by block index modulo the number of waves

	blockSums, totals []float64
}

// A worker holds one thread's buffers, which are allocated on first use.
type worker struct {
	near64  *matrix.Workspace[float64]
	near32  *matrix.Workspace[float32]
	scratch []float64   // an entry for each position
	outputs [][]float64 // likewise, for each block of a batch
}

// getWorkspace returns the worker's near vector of type T.
func (w *worker) getWorkspace[T matrix.Float](m *matrix.Matrix) *matrix.Workspace[T] {
	field, ok := any(&w.near32).(**matrix.Workspace[T])
	if !ok {
		field = any(&w.near64).(**matrix.Workspace[T])
	}
	if *field == nil {
		*field = matrix.NewWorkspace[T](m)
	}
	return *field
}

// getScratch returns the worker's scratch vector, with the given type and length.
func (w *worker) getScratch[T matrix.Float](length int) []T {
	w.scratch = memory.Resize(w.scratch, length)
	return memory.Cast[T](w.scratch)[:length]
}

// chooseWaveCount returns how many groups of blocks a Gauss-Seidel pass updates in
// turn. More converge faster, but leave fewer blocks for the threads.
func chooseWaveCount(shard matrix.Shard) int {
	switch reads := shard.Reads[matrix.NonDangling]; {
	case reads.Far > reads.Near/8 && shard.BlockCount >= 120:
		return 4
	case reads.Far == 0 || isFarDominated(shard) && !hasLocality(shard):
		return 1
	}
	return 2
}

func newExecutor(plan memoryPlan) executor {
	m := plan.matrix
	e := executor{m: m, shard: m.Shard(), pool: new(parallel.Pool), workers: make([]worker, max(1, min(plan.threads, m.BlockCount())))}
	e.waves = make([][]int, chooseWaveCount(e.shard))
	var batchWork []int64
	var totalWork int64
	for i := range m.BlockCount() {
		totalWork += m.Block(i).Work()
	}
	maxWork := totalWork / int64(len(e.waves)*len(e.workers)*3)
	for i := range m.BlockCount() {
		wave, work := &e.waves[(e.shard.FirstBlock+i)%len(e.waves)], m.Block(i).Work()
		if last := len(*wave) - 1; last < 0 || len(e.batches[(*wave)[last]]) == plan.batchBlocks || batchWork[(*wave)[last]]+work/2 > maxWork {
			*wave, e.batches, batchWork = append(*wave, len(e.batches)), append(e.batches, nil), append(batchWork, 0)
		}
		batch := (*wave)[len(*wave)-1]
		e.batches[batch], batchWork[batch] = append(e.batches[batch], i), batchWork[batch]+work
	}
	e.allBatches = slices.Concat(e.waves...)
	for _, batches := range append([][]int{e.allBatches}, e.waves...) {
		slices.SortStableFunc(batches, func(a, b int) int { return cmp.Compare(batchWork[b], batchWork[a]) })
	}
	e.scheduler = parallel.NewAffinityScheduler(e.pool, len(e.workers), slices.Concat(e.waves...))
	return e
}

// blockTask is the work of a pass on block i. It may write partial sums to sums.
type blockTask func(i int, b *matrix.Block, w *worker, sums []float64)

// resetSums gives each block sumCount partial sums.
func (e *executor) resetSums(sumCount int) {
	e.blockSums, e.totals = memory.Resize(e.blockSums, sumCount*e.m.BlockCount()), memory.Resize(e.totals, sumCount)
	clear(e.blockSums)
}

func (e *executor) getSums(i int) []float64 { return e.blockSums[i*len(e.totals):][:len(e.totals)] }

// reduceSums returns the totals of the partial sums, which are valid until the next pass.
func (e *executor) reduceSums(ctx context.Context) ([]float64, error) {
	blockSums, err := e.shard.AllGather(ctx, e.blockSums)
	for k := range e.totals {
		var total vec.Sum
		for i := k; i < len(blockSums); i += len(e.totals) {
			total.Add(blockSums[i])
		}
		e.totals[k] = total.Value()
	}
	return e.totals, err
}

// forEachBlock runs task on the blocks of the given batches.
func (e *executor) forEachBlock(ctx context.Context, batches []int, task blockTask) error {
	return e.scheduler.For(ctx, batches, func(worker, batch int) error {
		for _, i := range e.batches[batch] {
			task(i, e.m.Block(i), &e.workers[worker], e.getSums(i))
			e.m.ReleaseBlock(i)
		}
		return nil
	})
}

// A product describes a pass that multiplies. For each block, begin initializes y, the
// far products of the row groups are added to it, and finish completes the block.
type product[T matrix.Float] struct {
	far                   []T
	scale                 float64
	firstGroup, lastGroup matrix.RowGroup
	stageCount            int
	begin                 func(b *matrix.Block, y []T, w *worker)
	finish                func(i int, b *matrix.Block, y []T, w *worker, sums []float64)
}

// multiply runs p on the given batches. The blocks of a batch take turns at each stage,
// whose range of the far vector then stays in cache.
func (e *executor) multiply[T matrix.Float](ctx context.Context, batches []int, p product[T]) error {
	return e.scheduler.For(ctx, batches, func(worker, batch int) error {
		w, blocks := &e.workers[worker], e.batches[batch]
		for len(w.outputs) < len(blocks) {
			w.outputs = append(w.outputs, make([]float64, e.m.MaxBlockRows()))
		}
		getOutput := func(k int) []T {
			if b := e.m.Block(blocks[k]); p.lastGroup == matrix.NonDangling {
				return memory.Cast[T](w.outputs[k])[:b.NonDanglingCount()]
			}
			return memory.Cast[T](w.outputs[k])[:e.m.Block(blocks[k]).RowCount()]
		}
		stagesPerTurn := 1
		if len(blocks) == 1 {
			stagesPerTurn = p.stageCount
		}
		for stage := 0; stage < p.stageCount; stage += stagesPerTurn {
			for k, i := range blocks {
				b, y := e.m.Block(i), getOutput(k)
				if stage == 0 {
					e.m.PrefetchBlock(i)
					p.begin(b, y, w)
				}
				for group := p.firstGroup; group <= p.lastGroup; group++ {
					b.AddFarProduct(group, stage, stage+stagesPerTurn, y, p.scale, p.far)
				}
				if stage+stagesPerTurn == p.stageCount {
					p.finish(i, b, y, w, e.getSums(i))
					e.m.ReleaseBlock(i)
				}
			}
		}
		return nil
	})
}
