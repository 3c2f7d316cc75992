package sampling

import (
	"math/rand/v2"

	"github.com/surferrank/surfer/internal/model"
)

// RandomSurfer takes steps of the PageRank chain. It is safe for concurrent use.
type RandomSurfer struct {
	rows               *EdgeSampler
	damping            float64
	selfLoop           bool
	teleport, dangling Distribution
}

// NewRandomSurfer walks along edges under the normalized model m. A damping of 1
// gives the undamped walk, with the model's dangling policy.
func NewRandomSurfer(edges *EdgeSampler, m model.Model) *RandomSurfer {
	n := len(edges.offsets) - 1
	s := &RandomSurfer{rows: edges, damping: m.Damping, selfLoop: m.Dangling == model.Self, teleport: NewDistribution(m.Teleport, n)}
	s.dangling = s.teleport
	if m.Dangling != model.Teleport {
		s.dangling = NewDistribution(m.DanglingTo, n)
	}
	return s
}

// IsTeleport decides from a word whether a step is a teleport.
func (s *RandomSurfer) IsTeleport(word uint64) bool { return ToUnitInterval(word) >= s.damping }

// Teleport samples the destination of a teleport.
func (s *RandomSurfer) Teleport(word uint64) uint32 { return s.teleport.Sample(word) }

// FollowEdge samples the node after v, given that the step is not a teleport.
func (s *RandomSurfer) FollowEdge(v uint32, word uint64) uint32 {
	next, ok := s.rows.Next(v, word)
	if ok || s.selfLoop {
		return next
	}
	return s.dangling.Sample(word)
}

// Step returns the node after v. It always uses two words of src.
func (s *RandomSurfer) Step(v uint32, src *rand.PCG) uint32 {
	if s.IsTeleport(src.Uint64()) {
		return s.Teleport(src.Uint64())
	}
	return s.FollowEdge(v, src.Uint64())
}
