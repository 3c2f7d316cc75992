// Package reverse solves the transposed PageRank system, whose solution at a node
// is an expected value over the walks that start there.
package reverse

import (
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

const blockSize = 1 << 14

// Solve returns y, the solution of y = b + αPy, and a bound on
// the largest absolute error of an entry. P is g with rows scaled to sum to 1, and
// zero rows for dangling nodes. So y[u] is the expected sum of b over a walk from u
// that continues with probability α and stops at a dangling node. It is exactly 0
// if no nonzero entry of b is reachable from u.
//
// It iterates Gauss-Seidel within blocks and Jacobi between them, until the bound
// is at most tolerance or is dominated by rounding. A sweep that changes no entry
// by more than δ leaves a residual of at most αδ, and an error of at most αδ/(1−α).
func Solve(ctx context.Context, g *graph.CSR, b []float64, damping, tolerance float64, threads int) (y []float64, errorBound float64, err error) {
	out, err := g.OutEdges(ctx)
	if err != nil || len(b) == 0 {
		return nil, 0, err
	}
	scale, maxDegree := memory.Make[float64](len(b)), 0
	for v := range graph.Node(len(b)) {
		if degree := g.OutDegree(v); degree > 0 {
			scale[v], maxDegree = damping/g.OutWeight(v), max(maxDegree, degree)
		}
	}
	rounding := float64(2*maxDegree+8) * model.Roundoff * max(slices.Max(b), -slices.Min(b)) / (1 - damping)
	y, next := memory.Make[float64](len(b)), memory.Make[float64](len(b))
	copy(y, b)
	changes := make([]float64, (len(b)+blockSize-1)/blockSize)
	for {
		err := parallel.For(ctx, threads, len(changes), func(_, block int) error {
			changes[block] = sweepBlock(out, scale, b, y, next, block*blockSize, min(len(b), (block+1)*blockSize))
			return nil
		})
		y, next = next, y
		residual := damping * slices.Max(changes)
		errorBound = (residual + rounding) / (1 - damping)
		if err != nil || errorBound <= tolerance || residual <= rounding {
			return y, errorBound, err
		}
	}
}

// sweepBlock sets next[start:end], and returns the largest change from y.
func sweepBlock(out *graph.Adjacency, scale, b, y, next []float64, start, end int) (change float64) {
	copy(next[start:end], y[start:end])
	vectors := [2][]float64{y, next}
	for u := end - 1; u >= start; u-- { // in a crawl, most edges point forward
		row, sum := out.Row(graph.Node(u)), 0.0
		for i, v := range row.Nodes {
			inBlock := 0
			if uint(int(v)-start) < blockSize {
				inBlock = 1
			}
			sum += row.Weight(i) * vectors[inBlock][v]
		}
		next[u] = b[u] + scale[u]*sum
		change = max(change, math.Abs(next[u]-y[u]))
	}
	return change
}
