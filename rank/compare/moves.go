package compare

import (
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank"
)

// Status says which of two rankings list a node.
type Status string

// The statuses.
const (
	Kept    Status = "kept"    // both
	New     Status = "new"     // only the second
	Removed Status = "removed" // only the first
)

// A Move is one node's score and position in two rankings. Positions count from 1,
// and tied nodes share the smallest. Both are 0 in a ranking that lacks the node.
type Move struct {
	Node      graph.Node
	Status    Status
	Scores    [2]float64 // scaled to sum to 1
	Positions [2]int
}

func (m *Matched) getStatus(v int) Status {
	switch {
	case !m.Listed[0][v]:
		return New
	case !m.Listed[1][v]:
		return Removed
	}
	return Kept
}

func (m *Matched) getScaledScores(v int) [2]float64 {
	return [2]float64{m.Scores[0][v] / m.Totals[0], m.Scores[1][v] / m.Totals[1]}
}

// FindMovers returns the count kept nodes whose scores change the most, then the count
// new nodes and the count removed nodes of highest score. Unchanged nodes are omitted.
func (m *Matched) FindMovers(count int) []Move {
	moves := m.listMoves(count, func(a, b float64) float64 { return math.Abs(b - a) })
	return slices.DeleteFunc(moves, func(move Move) bool { return move.Status == Kept && move.Scores[0] == move.Scores[1] })
}

// ListMoves returns every node: the kept ones from the largest relative rise to the
// largest fall, then the new and the removed ones by score.
func (m *Matched) ListMoves() []Move {
	return m.listMoves(m.Names.Len(), func(a, b float64) float64 {
		if a == b {
			return 1
		}
		return min(b/a, math.MaxFloat64)
	})
}

// listMoves returns up to count nodes of each status, with kept ones by descending key.
func (m *Matched) listMoves(count int, key func(a, b float64) float64) (moves []Move) {
	var nodes []graph.Node
	keys := make([]float64, m.Names.Len())
	for _, status := range []Status{Kept, New, Removed} {
		memberCount := 0
		for v := range keys {
			keys[v] = 0
			if scores := m.getScaledScores(v); m.getStatus(v) == status {
				keys[v], memberCount = scores[0]+scores[1], memberCount+1
				if status == Kept {
					keys[v] = key(scores[0], scores[1])
				}
				keys[v] = max(keys[v], math.SmallestNonzeroFloat64) // members precede all other nodes
			}
		}
		nodes = append(nodes, rank.Top(keys, min(count, memberCount), m.Names)...)
	}
	positions := [2][]int{FindPositions(m.Scores[0], nodes), FindPositions(m.Scores[1], nodes)}
	for i, v := range nodes {
		move := Move{Node: v, Status: m.getStatus(int(v)), Scores: m.getScaledScores(int(v))}
		for side := range positions {
			if m.Listed[side][v] {
				move.Positions[side] = positions[side][i]
			}
		}
		moves = append(moves, move)
	}
	return moves
}
