package matrix

// A Holder is embedded in a public type to give this module's packages access to
// the type's matrix, through [Of] and [Attach]. It adds nothing to the type's API.
type Holder struct{ matrix *Matrix }

func (h *Holder) getHolder() *Holder { return h }

type embedder interface{ getHolder() *Holder }

// Of returns the matrix of a graph, or nil if it has none.
func Of(g embedder) *Matrix { return g.getHolder().matrix }

// Attach sets the matrix of a new graph.
func Attach(g embedder, m *Matrix) { g.getHolder().matrix = m }
