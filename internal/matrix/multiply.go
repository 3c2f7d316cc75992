package matrix

import (
	"context"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A Multiplier computes products with vectors indexed by row, one at a time.
type Multiplier struct {
	m          *Matrix
	schedule   []int
	far        []float64
	workspaces []*Workspace[float64]
	outputs    [][]float64
}

// NewMultiplier allocates the buffers for products on the given number of threads.
func (m *Matrix) NewMultiplier(threads int) *Multiplier {
	p := &Multiplier{m: m, schedule: m.Schedule(), far: memory.Make[float64](m.farLength)}
	for range min(parallel.ResolveThreadCount(threads), len(m.blocks)) {
		p.workspaces, p.outputs = append(p.workspaces, NewWorkspace[float64](m)), append(p.outputs, make([]float64, m.MaxBlockRows()))
	}
	return p
}

// Multiply sets dst to the product with x. The result does not depend on the thread count.
func (p *Multiplier) Multiply(ctx context.Context, dst, x []float64) error {
	err := parallel.For(ctx, len(p.workspaces), len(p.schedule), func(_, i int) error {
		defer p.m.ReleaseBlock(i)
		b := &p.m.blocks[i]
		for slots, positions := range exportedRanges(b, p.far) {
			for k, position := range positions {
				slots[k] = x[b.firstRow+int(b.order[position])]
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.For(ctx, len(p.workspaces), len(p.schedule), func(worker, k int) error {
		i, w := p.schedule[k], p.workspaces[worker]
		p.m.PrefetchBlock(i)
		defer p.m.ReleaseBlock(i)
		b := &p.m.blocks[i]
		b.Gather(w.sources[:len(b.inverseSums)], x)
		y := p.outputs[worker][:len(b.order)]
		clear(y)
		for group := range Dangling + 1 {
			b.AddFarProduct(group, 0, FarStages, y, 1, p.far)
			b.AddNearProduct(group, y, 1, w)
		}
		b.Scatter(dst, y)
		return nil
	})
}
