// Package model defines the PageRank Markov chain: damping, teleport, the dangling
// policy, the checks of their parameters and the error bound.
package model

import (
	"errors"
	"fmt"
	"math"

	"github.com/surferrank/surfer/internal/algo/vec"
)

// Dangling is the policy for the mass of a node with no out-edge.
type Dangling int

// The dangling policies.
const (
	Teleport Dangling = iota // distribute it by the teleport vector
	Uniform                  // distribute it uniformly
	Self                     // keep it on the node, as a self-loop would
	Custom                   // distribute it by Model.DanglingTo
)

// Model defines the map T(x) = α(Pᵀx + (dᵀx)u) + (1−α)v, whose fixed point is
// PageRank. P is the graph with rows scaled to sum to 1, and d marks dangling nodes.
type Model struct {
	Damping    float64   // α
	Teleport   []float64 // v; nil is uniform
	Dangling   Dangling
	DanglingTo []float64 // u, under Custom
}

// CheckTolerance returns an error unless tolerance is positive and finite.
func CheckTolerance(tolerance float64) error {
	if !(tolerance > 0 && tolerance <= math.MaxFloat64) {
		return fmt.Errorf("tolerance must be finite and > 0, got %v", tolerance)
	}
	return nil
}

// CheckDamping returns an error unless damping is in [0, 1).
func CheckDamping(damping float64) error {
	if !(damping >= 0 && damping < 1) {
		return fmt.Errorf("damping must be in [0, 1), got %v", damping)
	}
	return nil
}

// CheckDampingIsSet rejects a damping of 0 that comes from the zero value of an
// Options struct. fromDefaults is an unexported field that only the package's
// DefaultOptions sets.
func CheckDampingIsSet(damping float64, fromDefaults bool) error {
	if damping == 0 && !fromDefaults {
		return errors.New("Options.Damping is not set: start from DefaultOptions(), on which Damping may be set to 0")
	}
	return nil
}

// Normalize validates m for a graph of nodeCount nodes and returns it with each
// vector scaled to sum to 1.
func (m Model) Normalize(nodeCount int) (Model, error) {
	if err := CheckDamping(m.Damping); err != nil {
		return m, err
	}
	return m.NormalizeVectors(nodeCount)
}

// NormalizeVectors is [Model.Normalize] without the check of Damping, for callers
// that accept a damping of 1.
func (m Model) NormalizeVectors(nodeCount int) (Model, error) {
	if m.Dangling < Teleport || m.Dangling > Custom {
		return m, fmt.Errorf("unknown dangling policy %d", m.Dangling)
	}
	if (m.Dangling == Custom) != (m.DanglingTo != nil) {
		return m, errors.New("DanglingTo must be set if and only if Dangling is DanglingCustom")
	}
	var err error
	if m.Teleport, err = NormalizeDistribution("teleport", m.Teleport, nodeCount); err != nil {
		return m, err
	}
	m.DanglingTo, err = NormalizeDistribution("dangling", m.DanglingTo, nodeCount)
	return m, err
}

// NormalizeDistribution returns a copy of nodeCount weights, scaled to sum to 1.
// Nil stays nil. An error gives the vector's name and the invalid entry.
func NormalizeDistribution(name string, weights []float64, nodeCount int) ([]float64, error) {
	if weights == nil {
		return nil, nil
	}
	if len(weights) != nodeCount {
		return nil, fmt.Errorf("%s vector has %d entries for %d nodes", name, len(weights), nodeCount)
	}
	largest := 0.0
	for i, weight := range weights {
		if !(weight >= 0 && weight <= math.MaxFloat64) {
			return nil, fmt.Errorf("%s entry %d is %v: expected a finite number >= 0", name, i, weight)
		}
		if weight > largest {
			largest = weight
		}
	}
	if largest == 0 && nodeCount > 0 {
		return nil, fmt.Errorf("%s vector is all zero: expected at least one positive entry", name)
	}
	distribution := make([]float64, nodeCount)
	var total vec.Sum
	for i, weight := range weights {
		distribution[i] = weight / largest
		total.Add(distribution[i])
	}
	for i := range distribution {
		distribution[i] /= total.Value()
	}
	return distribution, nil
}
