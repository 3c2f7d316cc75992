package solver

import (
	"context"
	"fmt"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A memoryPlan fits a solve in [Config.Memory]. The choices that affect the result
// depend only on sizes, never on a measurement or on the thread count.
//
// The vectors of power iteration must fit. The remainder goes first to the Anderson
// history, which saves whole passes, then to threads, and then to resident edges.
type memoryPlan struct {
	depth       int            // the deepest history that fits; below 0 if none does
	mean        bool           // the vectors of a [Mean] fit, once the history is released
	ignoreStart bool           // the start must be pruned, but the out-edges are unavailable
	threads     int            // as many of those requested as fit
	batchBlocks int            // the most blocks that a thread multiplies together
	matrix      *matrix.Matrix // a view with this solve's resident limit
}

// plannedThreads is the thread count whose buffers take priority over the history,
// up to an eighth of the free memory.
const plannedThreads = 64

// maxBatchBlocks is the batch size beyond which the far vector gains little more reuse.
const maxBatchBlocks = 256

// newPlan returns a [*memory.LimitError] if the solve cannot fit.
func newPlan(g *graph.CSR, config Config, reservedBytes int64) (memoryPlan, error) {
	m := matrix.Of(g)
	shard, budget := m.Shard(), memory.NewBudget(config.Memory, 1)
	p := memoryPlan{depth: config.getHistoryDepth(shard), batchBlocks: 1}
	localVector, globalVector := 8*int64(m.RowCount()), 8*int64(shard.Rows)
	required := reservedBytes + m.MinResidentBytes(1) + g.Names().Bytes() + shard.Bytes + localVector + 16*int64(m.FarLength())
	if shard.IsRoot && !shard.SingleProcess {
		required += globalVector // the gathered scores
	}
	for _, vector := range [...][]float64{config.Teleport, config.DanglingTo, config.Start} {
		if vector != nil {
			required += 2*globalVector + localVector // the caller's, normalized, and by position
		}
	}
	stateLength := int64(m.RowCount())
	if config.ExcludesDanglingNodes() && config.Method != GaussSeidel {
		stateLength -= int64(m.DanglingCount())
	}
	historyBytes := func(depth int) int64 { return 4 * int64(historyVectors(depth)) * stateLength }
	if config.Method == GaussSeidel && config.Iterations == 0 {
		required, stateLength = required+historyBytes(0), 0
	}
	if err := budget.Reserve("ranking the graph", required); err != nil {
		return p, err
	}

	threadBytes := memory.BaselineBytes(2) - memory.BaselineBytes(1) + m.MinResidentBytes(2) - m.MinResidentBytes(1)
	threadAllowance := min(budget.Available()/8, plannedThreads*threadBytes)
	budget.TryReserve(threadAllowance)
	for p.depth >= 0 && !budget.TryReserve(historyBytes(p.depth)) {
		p.depth--
	}
	p.mean = p.depth >= 0 && budget.TryReserve(max(0, 2*localVector-historyBytes(p.depth)))
	if config.prunesStart() {
		outEdgeBytes := 6*m.EntryCount() + 4*localVector
		if m.Weighted() {
			outEdgeBytes += 8 * m.EntryCount()
		}
		p.ignoreStart = !shard.SingleProcess || !budget.TryReserve(outEdgeBytes)
	}
	free := budget.Available() + threadAllowance
	p.threads = int(min(int64(parallel.ResolveThreadCount(config.Threads)), 1+free/threadBytes))
	free -= int64(p.threads-1) * threadBytes
	if m.FarLength() >= matrix.MinStagedFarLength && m.BlockCount() > 0 && isFarDominated(shard) {
		blockBytes := int64(p.threads) * (8*int64(m.MaxBlockRows()) + m.Bytes()/int64(m.BlockCount())) // its output, and itself if it streams
		p.batchBlocks = int(max(1, min(maxBatchBlocks, free/4/blockBytes)))
		free -= int64(p.batchBlocks-1) * int64(p.threads) * 8 * int64(m.MaxBlockRows())
		if free < m.Bytes() {
			free -= int64(p.batchBlocks-1) * 2 * blockBytes
		}
	}
	p.matrix = m.WithResidentLimit(free)
	m.Evict(free)
	return p, nil
}

// synchronizePlan reduces the plans of all processes to a common one, and checks
// that they have the same options.
func (s *run) synchronizePlan(ctx context.Context) error {
	if s.shard.SingleProcess {
		return nil
	}
	type message struct {
		Depth, MaxIterations, Mean, Checkpoint int64
		Settings                               settings
	}
	local := message{int64(s.plan.depth), int64(s.config.MaxIterations), 0, int64(min(1, len(s.config.Checkpoint))), s.config.settings()}
	if s.plan.mean {
		local.Mean = 1
	}
	all, err := matrix.AllGather(ctx, s.shard, local)
	for process, other := range all {
		s.plan.depth, s.plan.mean = min(s.plan.depth, int(other.Depth)), s.plan.mean && other.Mean == 1
		difference := other.Settings.describeDifference(all[0].Settings)
		if other.MaxIterations != all[0].MaxIterations || other.Checkpoint != all[0].Checkpoint {
			difference = "another MaxIterations or Checkpoint"
		}
		if difference != "" {
			return fmt.Errorf("options differ between processes 0 and %d, which has %s", process, difference)
		}
	}
	return err
}
