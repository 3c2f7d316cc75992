// Package centrality computes harmonic centrality: for a node v, the sum of
// 1/d(u, v) over all other nodes u that can reach it, where d counts edges and
// ignores weights. Common Crawl orders its rankings by this measure.
package centrality

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/surferrank/surfer/graph"
)

// Method names an algorithm.
type Method string

// The methods.
const (
	Auto      Method = "auto"      // Exact if that takes a few seconds at most, and otherwise HyperBall
	Exact     Method = "exact"     // bit-parallel multi-source breadth-first search
	HyperBall Method = "hyperball" // HyperLogLog estimates of each node's balls (Boldi and Vigna)
)

// Options configures [Harmonic]. The zero value is valid.
type Options struct {
	Method Method // default Auto
	// RelativeError is the largest relative standard error of a HyperBall score, in
	// [0.01, 1]; default 0.1. Time grows as its inverse square, and memory does not.
	RelativeError float64
	Seed          uint64             // of HyperBall's hash functions
	Memory        int64              // if positive, the memory limit of the process, in bytes
	Threads       int                // 0 means every core; the result does not depend on it
	Progress      func(done float64) // receives the completed fraction, from any goroutine; may be nil
}

// Result holds the centrality of every node.
type Result struct {
	Scores        []float64 // by node
	Method        Method    // the method that ran
	RelativeError float64   // the relative standard error of each score; 0 for Exact
}

// maxAutoExactWork is the largest product of sources and edges for which Auto is Exact.
const maxAutoExactWork = 1 << 37

// Harmonic returns the harmonic centrality of g, over incoming distances.
//
// Exact takes O(n·m/512) word operations for each level of the searches, and 200
// bytes a node for each thread. HyperBall takes O(m) merges for each level of the
// graph, and 140 bytes a node. Both unpack the edges, at 4 bytes each.
func Harmonic(ctx context.Context, g *graph.CSR, opt Options) (Result, error) {
	if err := g.Err(); err != nil {
		return Result{}, err
	}
	opt.RelativeError = cmp.Or(opt.RelativeError, 0.1)
	if !(opt.RelativeError >= 0.01 && opt.RelativeError <= 1) {
		return Result{}, fmt.Errorf("the relative standard error must be in [0.01, 1], got %v", opt.RelativeError)
	}
	if opt.Progress == nil {
		opt.Progress = func(float64) {}
	}
	method := cmp.Or(opt.Method, Auto)
	if method == Auto {
		method = HyperBall
		if float64(g.Nodes()-g.Dangling())*float64(g.Edges()) <= maxAutoExactWork {
			method = Exact
		}
	}
	switch method {
	case Exact:
		scores, err := computeExact(ctx, g, opt)
		return Result{scores, Exact, 0}, err
	case HyperBall:
		runCount := math.Ceil(counterError * counterError / (opt.RelativeError * opt.RelativeError))
		scores, err := computeHyperBall(ctx, g, opt, int(runCount))
		return Result{scores, HyperBall, counterError / math.Sqrt(runCount)}, err
	}
	return Result{}, fmt.Errorf("unknown method %q: expected %s, %s or %s", method, Auto, Exact, HyperBall)
}
