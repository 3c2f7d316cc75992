package rank_test

import (
	"testing"

	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/rank"
)

// BenchmarkBandwidth compares a power step with memory bandwidth. A step is
// credited with the least that it must move: the graph once, and the scores and
// the far vector each read and written once.
func BenchmarkBandwidth(b *testing.B) {
	b.Run("stream", func(b *testing.B) {
		const chunkCount, chunkLength = 256, 1 << 18
		x := memory.Make[float64](chunkCount * chunkLength)
		vec.Fill(x, 1)
		b.SetBytes(8 * int64(len(x)))
		for b.Loop() {
			if err := parallel.For(b.Context(), 0, chunkCount, func(_, i int) error { vec.SumSlice(x[i*chunkLength:][:chunkLength]); return nil }); err != nil {
				b.Fatal(err)
			}
		}
	})
	for name, model := range map[string]func(gen.Options) (*gen.Graph, error){"web": gen.Web, "rmat": gen.RMAT} {
		b.Run("graph="+name+"/scale=22", func(b *testing.B) {
			g, opt := generateGraph(b, model, 1<<22), rank.DefaultOptions()
			opt.Iterations = 20
			unread := 6 * g.Nodes() // degrees and the order of rows
			b.SetBytes(int64(opt.Iterations) * (matrix.Of(g).Bytes() + int64(16*(g.Nodes()+matrix.Of(g).FarLength())-unread)))
			for b.Loop() {
				mustRank(b, g, opt)
			}
		})
	}
}
