package sink

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/internal/algo/intern"
)

// A labeler collects the names that one worker reads for ids.
type labeler struct {
	inserter    *intern.Inserter
	renamer     *renamer
	pending     []intern.Name
	ids, labels []graph.Node // provisional indices of the ids, and of their names
}

// BeginLabels prepares for calls of [Batch.AddLabel]. It precedes any node or edge.
func (s *Sink) BeginLabels() {
	s.nodes = newNodeSpace(s.declaration.DirectLimit, s.DenseIDs) // labels need an array, even for dense ids
	s.labels, s.nodes.seen = intern.New(0), nil
	clear(s.batches)
}

// AddLabel gives a name to an id.
func (b *Batch) AddLabel(id, label []byte) (err error) {
	if len(label) == 0 {
		return fmt.Errorf("node %s has no name", diag.Quote(id))
	}
	if b.labeler.renamer != nil {
		if label, err = b.labeler.renamer.rename("name", label); err != nil {
			return err
		}
	}
	if err := b.AddEdge(id, id, Unweighted); err != nil { // flush overwrites the target
		return err
	}
	index := b.count - 1
	name := intern.Name{Text: b.copyName(label), SortKey: b.position + 2*uint64(index), OutputIndex: uint32(index)}
	b.labeler.pending = append(b.labeler.pending, name)
	return nil
}

func (l *labeler) flush(b *Batch) error {
	err := l.inserter.InsertNames(l.pending, b.targets())
	l.ids, l.labels, l.pending = append(l.ids, b.sources()...), append(l.labels, b.targets()...), l.pending[:0]
	return err
}

// EndLabels makes the labels the nodes of the graph, in input order.
func (s *Sink) EndLabels() error {
	nodes := s.nodes
	names, nodeOfLabel := extractNames(s.labels, s.Threads)
	nodes.labels, nodes.labeled = names, make([]graph.Node, nodes.getIndexLimit())
	used := make([]bool, names.Len())
	// Errors report the earliest name, whichever worker read it.
	sharedName, secondName := graph.Node(graph.MaxNodes), graph.Node(graph.MaxNodes)
	for _, batch := range s.batches {
		if batch == nil {
			continue
		}
		for i, id := range batch.labeler.ids {
			v := nodeOfLabel[batch.labeler.labels[i]]
			if previous := nodes.labeled[id]; previous == 0 {
				if used[v] && s.Group == "" {
					sharedName = min(sharedName, v)
				}
				nodes.labeled[id], used[v] = v+1, true
				s.labelCount++
			} else if previous != v+1 {
				secondName = min(secondName, v, previous-1)
			}
		}
	}
	s.labels = nil
	clear(s.batches)
	switch {
	case secondName < graph.MaxNodes:
		return fmt.Errorf("the id named %s also has another name", diag.Quote(names.Name(secondName)))
	case sharedName < graph.MaxNodes:
		return fmt.Errorf("two ids have the name %s", diag.Quote(names.Name(sharedName)))
	}
	return nil
}

// extractNames returns the names in table, and the node for each of its indices.
func extractNames(table *intern.Table, threads int) (*graph.Names, []graph.Node) {
	text, ends, indices := table.ExtractNames(threads)
	nodes := make([]graph.Node, table.IndexLimit())
	for v, index := range indices {
		nodes[index] = graph.Node(v)
	}
	return graph.TextNames(text, ends), nodes
}

// applyLabels replaces provisional indices with nodes, and rejects each edge
// with an id that has no label.
func (b *Batch) applyLabels() error {
	labeled, sources, targets, kept := b.nodes.labeled, b.sources(), b.targets(), 0
	lookup := func(index graph.Node) graph.Node {
		if int(index) < len(labeled) {
			return labeled[index]
		}
		return 0
	}
	for i := range sources {
		source, target := lookup(sources[i]), lookup(targets[i])
		if source != 0 && target != 0 {
			sources[kept], targets[kept] = source-1, target-1
			if len(b.weights) > 0 {
				b.weights[kept] = b.weights[i]
			}
			kept++
			continue
		}
		role, slot := "source", i
		if source != 0 {
			role, slot = "target", b.capacity+i
		}
		mark := b.lines[sort.Search(len(b.lines), func(k int) bool { return b.lines[k].edge > i })-1]
		if err := b.block.Reject(mark.line+int64(i-mark.edge), fmt.Errorf("%s %s is not in the node file", role, b.formatSlot(slot))); err != nil {
			return err
		}
	}
	b.count, b.weights = kept, b.weights[:min(kept, len(b.weights))]
	return nil
}

// formatSlot returns the field that a slot was read from.
func (b *Batch) formatSlot(slot int) string {
	if index := b.slots[slot]; uint64(index) < b.nodes.directLimit {
		return fmt.Sprint(index)
	}
	// The pending lists are in edge order. A repeated source has no entry.
	compare := func(entry uint32, slot int) int {
		return cmp.Or(int(entry)%b.capacity-slot%b.capacity, int(entry)-slot)
	}
	for ; slot >= 0; slot-- {
		if i, ok := slices.BinarySearchFunc(b.pendingIDs, slot, func(id intern.ID, slot int) int { return compare(id.OutputIndex, slot) }); ok {
			return fmt.Sprint(b.pendingIDs[i].Value)
		}
		if i, ok := slices.BinarySearchFunc(b.pendingNames, slot, func(name intern.Name, slot int) int { return compare(name.OutputIndex, slot) }); ok {
			return diag.Quote(b.pendingNames[i].Text)
		}
	}
	return ""
}
