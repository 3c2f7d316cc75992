package transient

import (
	"context"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/chain/internal/krylov"
)

// The slow modes of the walk on an undirected graph are nearly constant on its clusters.
// An additive multilevel preconditioner removes them: each cluster, at each level of a
// hierarchy, adds its summed residual divided by the weight of the edges that leave it.
// It reads no edge, and affects only the rate of convergence, not the error bound.

const (
	minMultilevelStates = 256 // a smaller block has too few slow modes to repay the clustering
	clusteringRounds    = 3
)

// A level groups the nodes of the level below into clusters.
type level struct {
	clusterOf   []uint32  // by node of the level below
	exitWeights []float64 // by cluster
	values      []float64 // by cluster: scratch
}

// A clusterGraph is a block, or the graph of its clusters. The edges of node i are the row
// of states[i], and the other end u of an edge is node index[u] − start, if that is in range.
type clusterGraph struct {
	edges   *graph.Adjacency
	states  []graph.Node
	index   []uint32
	start   uint32
	volumes []float64 // the summed exit weights of each node's states
	leaks   []float64 // the weight from each node out of the block
}

// isSymmetric reports whether each state of b has the same weighted in-edges as out-edges.
// It compares hashes, since a false positive would cost only iterations.
func (s *System) isSymmetric(b *block) bool {
	hashRow := func(row graph.Row) (sum uint64) {
		for k, u := range row.Nodes {
			if s.blockOf[u] == s.blockOf[b.states[0]] {
				h := (uint64(u) ^ math.Float64bits(row.Weight(k))) * 0x9e3779b97f4a7c15
				sum += h ^ h>>29
			}
		}
		return sum
	}
	return !slices.ContainsFunc(b.states, func(v graph.Node) bool { return hashRow(s.in.Row(v)) != hashRow(s.out.Row(v)) })
}

// newSymmetry returns the preconditioner of b, or nil if b is small or not symmetric.
func (s *System) newSymmetry(ctx context.Context, b *block) (*krylov.Symmetry, error) {
	if len(b.states) < minMultilevelStates || !s.isSymmetric(b) {
		return nil, nil
	}
	weights, leaks := make([]float64, len(b.states)), slices.Clone(s.getLeaks(b))
	for i, v := range b.states {
		weights[i] = s.exitWeights[v]
		leaks[i] *= weights[i]
	}
	var levels []level
	for g := (&clusterGraph{s.out, b.states, s.memberIndex, b.start, weights, leaks}); len(g.states) > 1; {
		clusterOf, clusterCount := g.findClusters(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if 10*clusterCount > 9*len(clusterOf) { // the last level is the whole block
			clear(clusterOf)
			clusterCount = 1
		}
		var exitWeights []float64
		g, exitWeights = g.contract(clusterOf, clusterCount)
		levels = append(levels, level{clusterOf, exitWeights, make([]float64, clusterCount)})
	}
	return &krylov.Symmetry{Weights: weights, Precondition: func(dst, r []float64) {
		for i := range dst {
			dst[i] = weights[i] * r[i]
		}
		applyLevels(levels, dst)
		for i, cluster := range levels[0].clusterOf {
			dst[i] = r[i] + levels[0].values[cluster]
		}
	}}, nil
}

// applyLevels sets levels[0].values to the correction for the weighted residual of the level below.
func applyLevels(levels []level, residual []float64) {
	l := levels[0]
	clear(l.values)
	for i, cluster := range l.clusterOf {
		l.values[cluster] += residual[i]
	}
	if len(levels) > 1 {
		applyLevels(levels[1:], l.values)
	}
	for cluster := range l.values {
		l.values[cluster] /= l.exitWeights[cluster]
		if len(levels) > 1 {
			l.values[cluster] += levels[1].values[levels[1].clusterOf[cluster]]
		}
	}
}

// A weightAccumulator sums edge weights by cluster.
type weightAccumulator struct {
	weights  []float64 // 0 outside clusters
	clusters []uint32
}

// addRow adds the edges of node i of g to the other nodes.
func (a *weightAccumulator) addRow(g *clusterGraph, i uint32, clusterOf []uint32) {
	row, weights, index, start := g.edges.Row(g.states[i]), a.weights, g.index, g.start
	for k, u := range row.Nodes {
		if j := index[u] - start; uint(j) < uint(len(clusterOf)) && j != i {
			cluster := clusterOf[j]
			if weights[cluster] == 0 {
				a.clusters = append(a.clusters, cluster)
			}
			weights[cluster] += row.Weight(k)
		}
	}
}

// findClusters moves each node to the adjacent cluster that adds the most modularity, as
// the Louvain method does, and numbers the clusters from 0.
func (g *clusterGraph) findClusters(ctx context.Context) (clusterOf []uint32, clusterCount int) {
	clusterOf = newIdentity(len(g.states))
	volumes, totalVolume, sums := slices.Clone(g.volumes), 0.0, weightAccumulator{weights: make([]float64, len(clusterOf))}
	for _, volume := range volumes {
		totalVolume += volume
	}
	for round := 0; round < clusteringRounds && ctx.Err() == nil; round++ {
		for i, best := range clusterOf {
			sums.addRow(g, uint32(i), clusterOf)
			volumes[best] -= g.volumes[i]
			fraction := g.volumes[i] / totalVolume
			bestGain := sums.weights[best] - fraction*volumes[best]
			for _, cluster := range sums.clusters {
				if gain := sums.weights[cluster] - fraction*volumes[cluster]; gain > bestGain {
					best, bestGain = cluster, gain
				}
				sums.weights[cluster] = 0
			}
			clusterOf[i], sums.clusters = best, sums.clusters[:0]
			volumes[best] += g.volumes[i]
		}
	}
	renumbered := make([]uint32, len(clusterOf)) // plus 1
	for i, cluster := range clusterOf {
		if renumbered[cluster] == 0 {
			clusterCount++
			renumbered[cluster] = uint32(clusterCount)
		}
		clusterOf[i] = renumbered[cluster] - 1
	}
	return clusterOf, clusterCount
}

// contract returns the graph of the clusters, and the weight that leaves each.
func (g *clusterGraph) contract(clusterOf []uint32, clusterCount int) (*clusterGraph, []float64) {
	identity, edges := newIdentity(clusterCount), &graph.Adjacency{Offsets: make([]int64, 1, clusterCount+1), Weights: []float64{}}
	coarse := &clusterGraph{edges, identity, identity, 0, make([]float64, clusterCount), make([]float64, clusterCount)}
	firstMember, nextMember := make([]uint32, clusterCount), make([]uint32, len(clusterOf)) // linked lists of nodes, plus 1
	for i, cluster := range slices.Backward(clusterOf) {
		nextMember[i], firstMember[cluster] = firstMember[cluster], uint32(i+1)
		coarse.volumes[cluster] += g.volumes[i]
		coarse.leaks[cluster] += g.leaks[i]
	}
	exitWeights, sums := slices.Clone(coarse.leaks), weightAccumulator{weights: make([]float64, clusterCount)}
	for cluster, member := range firstMember {
		for ; member != 0 && clusterCount > 1; member = nextMember[member-1] {
			sums.addRow(g, member-1, clusterOf)
		}
		for _, other := range sums.clusters {
			if int(other) != cluster {
				edges.Nodes, edges.Weights = append(edges.Nodes, other), append(edges.Weights, sums.weights[other])
				exitWeights[cluster] += sums.weights[other]
			}
			sums.weights[other] = 0
		}
		edges.Offsets, sums.clusters = append(edges.Offsets, int64(len(edges.Nodes))), sums.clusters[:0]
	}
	return coarse, exitWeights
}

func newIdentity(n int) []uint32 {
	identity := make([]uint32, n)
	for i := range identity {
		identity[i] = uint32(i)
	}
	return identity
}
