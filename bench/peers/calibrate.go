package main

import (
	"math"
	"slices"
)

// maxPasses is the pass count after which a target error counts as unreachable.
const maxPasses = 5000

// calibrate returns, for each of the descending target errors, the first pass at
// which the peer reaches it, or 0 if it never does.
func calibrate(s session, targets []float64) ([]int, error) {
	if s.loadResult().Stepwise {
		answer, err := s.solve(solveRequest{Until: slices.Min(targets)})
		return findFirstPasses(answer.Points, targets), err
	}
	var points []point // in ascending order of passes
	for _, target := range targets {
		for next := chooseNextPassCount(points, target); next > 0; next = chooseNextPassCount(points, target) {
			answer, err := s.solve(solveRequest{Passes: []int{next}})
			if err != nil {
				return nil, err
			}
			if p, ok := s.(*gap); ok && math.IsNaN(answer.Points[0].Error) {
				return p.simulatePassCounts(targets)
			}
			points = append(points, answer.Points[0])
			slices.SortFunc(points, func(a, b point) int { return a.Passes - b.Passes })
		}
	}
	return findFirstPasses(points, targets), nil
}

func findFirstPasses(points []point, targets []float64) []int {
	passes := make([]int, len(targets))
	for i, target := range targets {
		if k := slices.IndexFunc(points, func(p point) bool { return p.Error <= target }); k >= 0 {
			passes[i] = points[k].Passes
		}
	}
	return passes
}

// chooseNextPassCount returns the next pass count to measure, or 0 once the first that
// reaches target is known. Errors decay geometrically, so it interpolates
// linearly between the logarithms of the two nearest points.
func chooseNextPassCount(points []point, target float64) int {
	reached := slices.IndexFunc(points, func(p point) bool { return p.Error <= target })
	var a, b point
	var lo, hi int
	switch {
	case len(points) == 0:
		return 1
	case reached == 0:
		return 0
	case len(points) == 1:
		return 8
	case reached > 0:
		a, b = points[reached-1], points[reached]
		lo, hi = a.Passes+1, b.Passes-1
	default:
		a, b = points[len(points)-2], points[len(points)-1]
		lo, hi = b.Passes+1, min(8*b.Passes, maxPasses)
	}
	if lo > hi || !(b.Error < a.Error) {
		return 0
	}
	guess := float64(a.Passes) + float64(b.Passes-a.Passes)*math.Log(a.Error/target)/math.Log(a.Error/b.Error)
	return int(min(max(math.Ceil(guess), float64(lo)), float64(hi)))
}
