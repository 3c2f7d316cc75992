package model

import "github.com/surferrank/surfer/internal/algo/vec"

// HasDanglingSelfLoops reports whether dangling nodes keep their mass.
func (m Model) HasDanglingSelfLoops() bool { return m.Dangling == Self }

// DanglingDistribution returns u, the distribution of the step from a dangling
// node; nil is uniform. It does not apply if [Model.HasDanglingSelfLoops].
func (m Model) DanglingDistribution() []float64 {
	if m.Dangling == Teleport {
		return m.Teleport
	}
	return m.DanglingTo
}

// ExcludesDanglingNodes reports whether the scores of dangling nodes affect the
// others only through a common factor, so that a solver can compute them last.
func (m Model) ExcludesDanglingNodes() bool {
	return m.Dangling == Teleport || m.Dangling == Self || m.Dangling == Uniform && m.Teleport == nil
}

// GetProbability returns entry node of a distribution over nodeCount nodes, where
// nil is uniform.
func GetProbability(distribution []float64, node uint32, nodeCount int) float64 {
	if distribution == nil {
		return 1 / float64(nodeCount)
	}
	return distribution[node]
}

// FillJumpTerms sets y to the entries from offset on of the terms of T that follow
// no edge, (1−α)·totalMass·v + α·danglingMass·u. Dangling self-loops count as edges.
func (m Model) FillJumpTerms(y []float64, offset, nodeCount int, totalMass, danglingMass float64) {
	teleportWeight, danglingWeight := (1-m.Damping)*totalMass, m.Damping*danglingMass
	switch m.Dangling {
	case Teleport:
		teleportWeight, danglingWeight = teleportWeight+danglingWeight, 0
	case Self:
		danglingWeight = 0
	}
	uniformWeight := 0.0
	if m.Teleport == nil {
		uniformWeight += teleportWeight
	}
	if m.DanglingTo == nil {
		uniformWeight += danglingWeight
	}
	vec.Fill(y, uniformWeight/float64(nodeCount))
	if m.Teleport != nil {
		vec.AddScaled(y, y, teleportWeight, m.Teleport[offset:])
	}
	if m.DanglingTo != nil {
		vec.AddScaled(y, y, danglingWeight, m.DanglingTo[offset:])
	}
}
