package batch

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/testutil"
)

func TestSweepMatchesPortableCode(t *testing.T) {
	if !hasAssembly {
		t.Skip("there is no assembly to compare")
	}
	const n = 3 * maxBlockRows
	for _, weighted := range []bool{false, true} {
		r, builder := rand.New(rand.NewPCG(1, 2)), graph.NewBuilder(graph.BuildOptions{})
		for range 3 * n {
			if u, v := graph.Node(r.IntN(n)), graph.Node(r.IntN(n)); weighted {
				builder.AddWeighted(u, v, 0.5+r.Float64())
			} else {
				builder.Add(u, v)
			}
		}
		s := testutil.Must(New(t.Context(), testutil.Must(builder.Build(t.Context(), graph.DenseNames(n))), 0.85, 1, new(memory.Budget)))
		for lane := range LaneCount {
			s.AddTeleport(lane, graph.Node(r.IntN(n)), 1)
		}
		values := memory.View[float64](memory.Bytes(s.values))
		for i := range s.blocks {
			for k := range values {
				values[k] = r.Float64()
			}
			b, initial := s.blocks[i], slices.Clone(values)
			s.sweepBlockPortable(b)
			expected := slices.Concat(values, b.sums.residual[:], b.sums.mass[:])
			copy(values, initial)
			s.sweepBlock(b)
			testutil.AssertClose(t, "sweep", slices.Concat(values, b.sums.residual[:], b.sums.mass[:]), expected, 1e-12)
		}
	}
}
