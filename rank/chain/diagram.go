package chain

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/text/escape"
	"github.com/surferrank/surfer/internal/text/humanize"
)

const (
	maxLabelRunes   = 60
	maxLabeledEdges = 300 // Graphviz lays out each label as a node, which is slow
)

var (
	fillColors = [...]string{Transient: "#eef0f3", Recurrent: "#cfe6f5", Absorbing: "#fbdcc4"}
	dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
)

// A diagram is a DOT document in which each node stands for a set of hub graph nodes.
type diagram struct {
	bytes.Buffer
	c       *Chain
	g       *graph.CSR
	classes *Classes
	nodeOf  []uint32 // by node of g
}

// Diagram returns the transition diagram in Graphviz's DOT language. Each class is a box
// colored by its kind, and edges are labeled with probabilities or rates. Teleport and
// dangling jumps pass through a node named "jump".
//
// A chain of more than maxNodes states is drawn as its condensation: a node for each
// class, and edges labeled with numbers of transitions. Classes other than the
// maxNodes largest are merged by kind.
func (c *Chain) Diagram(ctx context.Context, maxNodes int) ([]byte, error) {
	if maxNodes < 1 {
		return nil, fmt.Errorf("maxNodes must be >= 1, got %d", maxNodes)
	}
	g, classes, err := c.getHubGraphAndClasses(ctx)
	if err != nil {
		return nil, err
	}
	d := &diagram{c: c, g: g, classes: classes, nodeOf: make([]uint32, g.Nodes())}
	d.WriteString("digraph chain {\n\trankdir=LR; fontname=Helvetica;\n\tnode [fontname=Helvetica, style=filled, fillcolor=white];\n\tedge [fontname=Helvetica, fontsize=11];\n")
	isCondensed := c.n > maxNodes
	if isCondensed {
		d.writeClassNodes(maxNodes)
	} else {
		d.writeStateNodes()
	}
	for hub := graph.Node(c.n); int(hub) < g.Nodes(); hub++ {
		if !isCondensed || classes.classOf[hub] == scc.None {
			d.nodeOf[hub] = hub + uint32(len(fillColors))
			fmt.Fprintf(&d.Buffer, "\tn%d [label=\"jump\", shape=diamond, style=dashed];\n", d.nodeOf[hub])
		}
	}
	if err := d.writeEdges(ctx, isCondensed); err != nil {
		return nil, err
	}
	d.WriteString("}\n")
	return d.Bytes(), nil
}

// formatState returns the name of v, truncated and escaped for a quoted label.
func (d *diagram) formatState(v graph.Node) string {
	name := []rune(escape.Printable(d.c.g.Names().Name(v)))
	if len(name) > maxLabelRunes {
		name = slices.Concat(name[:maxLabelRunes/2], []rune("…"), name[len(name)-maxLabelRunes/2:])
	}
	return dotEscaper.Replace(string(name))
}

func (d *diagram) formatClass(id uint32) string {
	class := d.classes.List[id]
	label := fmt.Sprintf("class %d: %s", id, class.Kind)
	if class.Period > 1 {
		label += fmt.Sprintf(", period %d", class.Period)
	}
	return label
}

func (d *diagram) writeStateNodes() {
	members := make([][]graph.Node, len(d.classes.List))
	for v, id := range d.classes.Of {
		members[id], d.nodeOf[v] = append(members[id], graph.Node(v)), uint32(v)
	}
	for id, states := range members {
		fmt.Fprintf(&d.Buffer, "\tsubgraph cluster_%d {\n\t\tlabel=\"%s\"; style=\"rounded,filled\"; fillcolor=%q;\n", id, d.formatClass(uint32(id)), fillColors[d.classes.List[id].Kind])
		for _, v := range states {
			fmt.Fprintf(&d.Buffer, "\t\tn%d [label=\"%s\"];\n", v, d.formatState(v))
		}
		d.WriteString("\t}\n")
	}
}

func (d *diagram) writeClassNodes(maxNodes int) {
	list := d.classes.List
	bySize, nodeOfClass := make([]uint32, len(list)), make([]uint32, len(list))
	for id := range bySize {
		bySize[id], nodeOfClass[id] = uint32(id), uint32(id)
	}
	slices.SortFunc(bySize, func(a, b uint32) int { return cmp.Or(cmp.Compare(list[b].Size, list[a].Size), cmp.Compare(a, b)) })
	var classCounts, stateCounts [len(fillColors)]int
	for _, id := range bySize[min(maxNodes, len(list)):] {
		kind := list[id].Kind
		nodeOfClass[id] = uint32(len(list)) + uint32(kind)
		classCounts[kind]++
		stateCounts[kind] += int(list[id].Size)
	}
	nextClass := uint32(0)
	for v, id := range d.classes.classOf {
		if id == scc.None {
			continue
		}
		d.nodeOf[v] = nodeOfClass[id]
		if id == nextClass && nodeOfClass[id] == id {
			fmt.Fprintf(&d.Buffer, "\tn%d [shape=box, fillcolor=%q, label=\"%s\\n%s\\nfirst: %s\"];\n", id, fillColors[list[id].Kind], d.formatClass(id), humanize.FormatCount(int(list[id].Size), "state"), d.formatState(graph.Node(v)))
		}
		nextClass = max(nextClass, id+1)
	}
	for kind, classCount := range classCounts {
		if classCount > 0 {
			fmt.Fprintf(&d.Buffer, "\tn%d [shape=box3d, fillcolor=%q, label=\"other %s classes: %s\\n%s\"];\n", len(list)+kind, fillColors[kind], Kind(kind), humanize.FormatCount(classCount, ""), humanize.FormatCount(stateCounts[kind], "state"))
		}
	}
}

func (d *diagram) writeEdges(ctx context.Context, isCondensed bool) error {
	var merged edgeCounter
	for v, row := range d.g.InRows() {
		if v%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		for k, u := range row.Nodes {
			switch source, target := d.nodeOf[u], d.nodeOf[v]; {
			case !isCondensed && d.c.opt.Rates:
				merged.add(source, target, row.Weight(k)*d.g.WeightUnit(u))
			case !isCondensed:
				merged.add(source, target, row.Weight(k)/d.g.OutWeight(u))
			case source != target:
				merged.add(source, target, 1)
			}
		}
	}
	for i, edge := range merged.edges.keys {
		label := strconv.FormatFloat(merged.counts[i], 'g', 4, 64)
		if isCondensed {
			label = humanize.FormatCount(int64(merged.counts[i]), "")
		}
		attribute := "label"
		if len(merged.counts) > maxLabeledEdges {
			attribute = "tooltip"
		}
		fmt.Fprintf(&d.Buffer, "\tn%d -> n%d [%s=%q];\n", edge[0], edge[1], attribute, label)
	}
	return d.g.Err()
}
