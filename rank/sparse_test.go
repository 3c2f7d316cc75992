package rank_test

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// A sparseShape is a graph of about one edge a node.
type sparseShape struct {
	name          string
	nodeCount     int
	addEdges      func(b *graph.Builder, v graph.Node)
	getScore      func(v int) float64 // in closed form, up to a common factor
	maxIterations int
}

const sparseDamping = 0.85

func sumPowers(ratio float64, count int) float64 {
	return (1 - math.Pow(ratio, float64(count))) / (1 - ratio)
}

func defineSparseShapes() []sparseShape {
	const n, treeDepth, a = 36_000, 16, sparseDamping
	cycleScore := (1 + 2*a) / (1 - a*a)
	hubScore := (1 + a*(n-1)) / (1 - a*a)
	return []sparseShape{
		{"path", n, func(b *graph.Builder, v graph.Node) {
			if v > 0 {
				b.Add(v-1, v)
			}
		}, func(v int) float64 { return sumPowers(a, v+1) }, 6},
		{"weighted paths", n, func(b *graph.Builder, v graph.Node) {
			if v%300 > 0 {
				b.AddWeighted(v-1, v, float64(v))
			}
		}, func(v int) float64 { return sumPowers(a, v%300+1) }, 6},
		{"components", n, func(b *graph.Builder, v graph.Node) { b.Add(v, v/3*3+1+v%3%2) },
			func(v int) float64 { return [...]float64{1, cycleScore, 1 + a*cycleScore}[v%3] }, 7},
		{"components of period 3", n, func(b *graph.Builder, v graph.Node) { b.Add(v, v/4*4+1+v%4%3) },
			func(v int) float64 {
				if v%4 == 0 {
					return 1
				}
				return 1/(1-a) + math.Pow(a, float64(v%4))/(1-a*a*a)
			}, 16},
		{"hub", n, func(b *graph.Builder, v graph.Node) {
			if v > 0 {
				b.Add(0, v)
				b.Add(v, 0)
			}
		}, func(v int) float64 { return [...]float64{hubScore, 1 + a*hubScore/(n-1)}[min(v, 1)] }, 9},
		{"in-tree", 1<<treeDepth - 1, func(b *graph.Builder, v graph.Node) {
			if v > 0 {
				b.Add(v, (v-1)/2)
			}
		}, func(v int) float64 { return sumPowers(2*a, treeDepth+1-bits.Len(uint(v+1))) }, 30},
	}
}

func (s sparseShape) build(t *testing.T) (g *graph.CSR, expected []float64) {
	t.Helper()
	b := graph.NewBuilder(graph.BuildOptions{})
	for v := range s.nodeCount {
		s.addEdges(b, graph.Node(v))
		expected = append(expected, s.getScore(v))
	}
	floats.Scale(1/floats.SumCompensated(expected), expected)
	return testutil.Must(b.Build(t.Context(), graph.DenseNames(s.nodeCount))), expected
}

// Power iteration needs over 100 steps on all but the path.
func TestSparseShapesConvergeInFewIterations(t *testing.T) {
	for _, shape := range defineSparseShapes() {
		t.Run(shape.name, func(t *testing.T) {
			g, expected := shape.build(t)
			opt := newOptions(sparseDamping, 1e-11)
			opt.Threads = 1
			r := mustRank(t, g, opt)
			if actual := totalVariation(r.Scores, expected); actual > r.ErrorBound || r.Iterations > shape.maxIterations {
				t.Errorf("error %g with bound %g after %d iterations, expected at most %d", actual, r.ErrorBound, r.Iterations, shape.maxIterations)
			}
			opt.Threads = 3
			if !slices.Equal(mustRank(t, g, opt).Scores, r.Scores) {
				t.Error("the thread count changes the result")
			}
		})
	}
}

func TestSparseShapesKeepTheBoundAtEveryIterationLimit(t *testing.T) {
	for _, shape := range defineSparseShapes() {
		g, expected := shape.build(t)
		opt := newOptions(sparseDamping, 1e-11)
		for opt.MaxIterations = 1; opt.MaxIterations <= 8; opt.MaxIterations++ {
			r, err := rank.PageRank(t.Context(), g, opt)
			if actual := totalVariation(r.Scores, expected); actual > r.ErrorBound || r.Iterations > opt.MaxIterations || (err == nil) != r.Converged {
				t.Errorf("%s, limit %d: error %g with bound %g after %d iterations; %v", shape.name, opt.MaxIterations, actual, r.ErrorBound, r.Iterations, err)
			}
		}
	}
}
