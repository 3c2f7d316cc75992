package matrix

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

// HasIntegerValues reports whether every stored value is an integer. It unpacks no row.
func (m *Matrix) HasIntegerValues(ctx context.Context, threads int) (bool, error) {
	var hasFraction atomic.Bool
	err := parallel.For(ctx, threads, len(m.blocks), func(_, i int) error {
		defer m.ReleaseBlock(i)
		for k := range m.blocks[i].groups {
			g := &m.blocks[i].groups[k]
			for _, values := range [][]float64{g.near.values, g.narrow.values, g.wide.values} {
				if !hasFraction.Load() && slices.ContainsFunc(values, func(value float64) bool { return value != math.Trunc(value) }) {
					hasFraction.Store(true)
				}
			}
		}
		return nil
	})
	return !hasFraction.Load(), err
}
