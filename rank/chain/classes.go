package chain

import (
	"context"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// Kind distinguishes transient classes from closed ones.
type Kind uint8

// The kinds of class. In a finite chain, closed and recurrent are the same thing.
const (
	Transient Kind = iota // has a transition to another class
	Recurrent             // closed, with two or more states
	Absorbing             // closed, with one state
)

func (k Kind) String() string { return [...]string{"transient", "recurrent", "absorbing"}[k] }

// A Class is a communicating class: a maximal set of mutually reachable states.
type Class struct {
	Size uint32
	// Period is the greatest common divisor of the lengths of its cycles. It is
	// 0 for a single state without a self-loop, and at most 1 in continuous time.
	Period uint32
	Kind   Kind
}

// Classes is the class decomposition of a chain. It is shared, and must not be modified.
type Classes struct {
	List []Class  // in the order of their first states
	Of   []uint32 // each state's index in List
	// Phase is each state's cyclic class, below its class's period: a step
	// within the class adds 1 to it, modulo the period.
	Phase []uint32

	classOf []uint32 // Of, followed by the hubs; scc.None for a hub in no state's class
}

// Irreducible reports whether the chain has a single class.
func (s *Classes) Irreducible() bool { return len(s.List) == 1 }

// Ergodic reports whether the chain is irreducible with period 1. Its
// distribution then has the same limit from every start, positive everywhere.
func (s *Classes) Ergodic() bool { return s.Irreducible() && s.List[0].Period == 1 }

// Closed returns the closed classes.
func (s *Classes) Closed() (ids []uint32) {
	for id, class := range s.List {
		if class.Kind != Transient {
			ids = append(ids, uint32(id))
		}
	}
	return ids
}

// isRecurrent reports whether a state or hub lies in a closed class.
func (s *Classes) isRecurrent(v graph.Node) bool {
	return s.classOf[v] != scc.None && s.List[s.classOf[v]].Kind != Transient
}

// Classes finds the communicating classes and their periods, from the edges
// alone, in O(n+m) time. The result is cached.
func (c *Chain) Classes(ctx context.Context) (*Classes, error) {
	return c.classes.get(ctx, c.classify)
}

// getHubGraphAndClasses returns the graph with hubs, and its classes.
func (c *Chain) getHubGraphAndClasses(ctx context.Context) (*graph.CSR, *Classes, error) {
	classes, err := c.Classes(ctx)
	if err != nil {
		return nil, nil, err
	}
	g, err := c.getHubGraph(ctx)
	if err == nil && len(classes.classOf) < g.Nodes() { // classify did not build the hub graph
		classes = &Classes{classes.List, classes.Of, classes.Phase, make([]uint32, g.Nodes())}
	}
	return g, classes, err
}

func (c *Chain) classify(ctx context.Context) (*Classes, error) {
	if c.model.Damping < 1 && !slices.Contains(c.model.Teleport, 0) {
		// Every state leads to every state in one step.
		zeros := make([]uint32, c.n)
		return &Classes{[]Class{{uint32(c.n), 1, getClosedKind(uint32(c.n))}}, zeros, zeros, zeros}, nil
	}
	if t, err := c.getTridiagonal(ctx); err != nil {
		return nil, err
	} else if t != nil {
		return t.getClasses(c.opt.Rates), nil
	}
	g, err := c.getHubGraph(ctx)
	if err != nil {
		return nil, err
	}
	in, err := g.InEdges(ctx)
	if err != nil {
		return nil, err
	}
	of, closed, err := scc.Find(ctx, in.Offsets, in.Nodes, nil, c.opt.Threads)
	if err != nil {
		return nil, err
	}
	s := &Classes{List: make([]Class, 0, len(closed)), Of: of[:c.n:c.n], classOf: of}
	renumbered := make([]uint32, len(closed)) // index in List, plus 1
	for v, component := range of {
		if renumbered[component] == 0 && v < c.n {
			s.List = append(s.List, Class{})
			renumbered[component] = uint32(len(s.List))
		}
		of[v] = renumbered[component] - 1
		if v < c.n {
			s.List[of[v]].Size++
		}
	}
	for component, id := range renumbered {
		if id > 0 && closed[component] {
			s.List[id-1].Kind = getClosedKind(s.List[id-1].Size)
		}
	}
	return s, c.findPeriods(ctx, in, s)
}

func getClosedKind(size uint32) Kind {
	if size == 1 {
		return Absorbing
	}
	return Recurrent
}

// findPeriods computes each state's distance to the first state of its class in a
// breadth-first tree. The period is the gcd of the distance differences across the
// non-tree edges. A search stops as soon as the gcd is 1.
func (c *Chain) findPeriods(ctx context.Context, in *graph.Adjacency, s *Classes) error {
	distance := memory.Make[uint32](len(s.classOf)) // plus 1
	var queue []graph.Node
	next := uint32(0)
	for root, id := range s.Of {
		if id != next {
			continue
		}
		next++
		if next%(1<<16) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		class := &s.List[id]
		if c.opt.Rates && class.Size > 1 {
			class.Period = 1
			continue
		}
		if class.Size == 1 && (class.Kind == Absorbing || len(s.classOf) == c.n) {
			if class.Kind == Absorbing || slices.Contains(in.Row(graph.Node(root)).Nodes, graph.Node(root)) {
				class.Period = 1
			}
			continue
		}
		queue, distance[root] = append(queue[:0], graph.Node(root)), 1
		for head := 0; head < len(queue) && class.Period != 1; head++ {
			v := queue[head]
			for _, u := range in.Row(v).Nodes {
				if s.classOf[u] != id {
					continue
				}
				candidate := distance[v]
				if !c.isHub(u) {
					candidate++
				}
				if distance[u] == 0 {
					distance[u], queue = candidate, append(queue, u)
				} else {
					class.Period = gcd(max(candidate, distance[u])-min(candidate, distance[u]), class.Period)
				}
			}
		}
		for _, v := range queue {
			period := max(class.Period, 1)
			distance[v] = (period - (distance[v]-1)%period) % period
		}
	}
	s.Phase = distance[:c.n:c.n]
	return nil
}

func gcd(a, b uint32) uint32 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Reachable marks the states that are reachable from the given states in 0 or more steps.
func (c *Chain) Reachable(ctx context.Context, from ...graph.Node) ([]bool, error) {
	return c.markReachable(ctx, from, (*graph.CSR).OutEdges)
}

// Reaching marks the states that reach one of the given states in 0 or more steps.
func (c *Chain) Reaching(ctx context.Context, to ...graph.Node) ([]bool, error) {
	return c.markReachable(ctx, to, (*graph.CSR).InEdges)
}

func (c *Chain) markReachable(ctx context.Context, states []graph.Node, getEdges func(*graph.CSR, context.Context) (*graph.Adjacency, error)) ([]bool, error) {
	if err := c.checkStates(states); err != nil {
		return nil, err
	}
	g, err := c.getHubGraph(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := getEdges(g, ctx)
	if err != nil {
		return nil, err
	}
	seen, found := scc.NewSet(g.Nodes()), make([]bool, c.n)
	if err := seen.MarkReachableConcurrently(ctx, c.opt.Threads, rows.Offsets, rows.Nodes, states...); err != nil {
		return nil, err
	}
	for v := range found {
		found[v] = seen.Has(graph.Node(v))
	}
	return found, nil
}
