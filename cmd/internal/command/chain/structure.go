package chain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/text/escape"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/chain"
)

func newSummaryCommand() *cobra.Command {
	f := newChainFlags("summary", "Summarize the classes, periods and ergodicity",
		"The largest closed classes are listed. In a web graph, these are the rank traps.",
		"weather.tsv", "links.tsv.gz --top 20")
	var top int
	f.cmd.Flags().IntVar(&top, "top", 10, "list the `K` largest closed classes")
	text := func(cmd *cobra.Command, work func(*cli.Run, []string) error) *cobra.Command {
		return cli.RegisterRaw(cmd, "write the text to `FILE`", work)
	}
	return f.withMinimum("top", 0).buildCommand(text, func(c *chainRun) error {
		classes, err := c.Classes(c.Ctx)
		if err := c.recordResult(directQuality, err); err != nil {
			return err
		}
		var out bytes.Buffer
		c.describeKinds(&out, classes)
		c.listClosedClasses(&out, classes, top)
		_, err = c.Output().Write(out.Bytes())
		return err
	})
}

func formatClassCount(n int) string {
	if n == 1 {
		return "1 class"
	}
	return humanize.FormatCount(n, "") + " classes"
}

// describeKinds counts the classes of each kind, and describes the long-run behavior.
func (c *chainRun) describeKinds(out *bytes.Buffer, classes *chain.Classes) {
	var count, states [3]int
	periodic, period := 0, uint32(0)
	for _, class := range classes.List {
		count[class.Kind]++
		states[class.Kind] += int(class.Size)
		if class.Kind != chain.Transient && class.Period > 1 {
			periodic, period = periodic+1, class.Period
		}
	}
	fmt.Fprintf(out, "%s in %s\n", humanize.FormatCount(len(classes.Of), "state"), formatClassCount(len(classes.List)))
	for kind := range count {
		if count[kind] > 0 {
			fmt.Fprintf(out, "  %s: %s in %s\n", chain.Kind(kind), humanize.FormatCount(states[kind], "state"), formatClassCount(count[kind]))
		}
	}
	closed := count[chain.Recurrent] + count[chain.Absorbing]
	c.Report("classes", len(classes.List))
	c.Report("closed_classes", closed)
	c.Report("irreducible", classes.Irreducible())
	c.Report("ergodic", classes.Ergodic())
	switch {
	case classes.Ergodic():
		out.WriteString("Ergodic: the chain is irreducible and aperiodic.\n")
	case classes.Irreducible():
		fmt.Fprintf(out, "Not ergodic: the chain is irreducible, but has period %d.\n", period)
	default:
		out.WriteString("Not ergodic: the chain is reducible, since some state cannot reach another.\n")
	}
	if closed == 1 {
		out.WriteString("There is one closed class, and so one stationary distribution.\n")
	} else {
		fmt.Fprintf(out, "Each of %s closed classes has a stationary distribution; the long run depends on the start.\n", humanize.FormatCount(closed, ""))
	}
	if periodic == 0 {
		out.WriteString("The distribution converges from every start.\n")
	} else {
		fmt.Fprintf(out, "From some starts the distribution cycles for ever (periodic and closed: %s).\n", formatClassCount(periodic))
	}
}

// listClosedClasses lists the largest closed classes, each with its first states.
func (c *chainRun) listClosedClasses(out *bytes.Buffer, classes *chain.Classes, top int) {
	const maxListedStates = 4
	closed := classes.Closed()
	slices.SortStableFunc(closed, func(a, b uint32) int { return cmp.Compare(classes.List[b].Size, classes.List[a].Size) })
	listed := closed[:min(top, len(closed))]
	if len(listed) == 0 {
		return
	}
	members := map[uint32][]string{}
	for _, id := range listed {
		members[id] = nil
	}
	for v, id := range classes.Of {
		if names, ok := members[id]; ok && len(names) < maxListedStates {
			members[id] = append(names, escape.Printable(c.names.Name(graph.Node(v))))
		}
	}
	fmt.Fprintf(out, "\n%12s %10s %8s  %s\n", "closed class", "size", "period", "states")
	for _, id := range listed {
		class := classes.List[id]
		if class.Size > maxListedStates {
			members[id] = append(members[id], "...")
		}
		fmt.Fprintf(out, "%12d %10d %8d  %s\n", id, class.Size, class.Period, strings.Join(members[id], ", "))
	}
	if len(closed) > len(listed) {
		fmt.Fprintf(out, "and %s more\n", humanize.FormatCount(len(closed)-len(listed), ""))
	}
}

func newClassesCommand() *cobra.Command {
	f := newChainFlags("classes", "Write each state's communicating class, kind and period",
		"Classes are numbered by their first states. A state that cannot return has period 0.",
		"weather.tsv", "links.tsv.gz -o classes.parquet")
	phase := f.cmd.Flags().Bool("phase", false, "add each state's cyclic class, which a step raises by 1 modulo the period")
	return f.buildTableCommand(func(c *chainRun) error {
		classes, err := c.Classes(c.Ctx)
		if err := c.recordResult(directQuality, err); err != nil {
			return err
		}
		c.Report("classes", len(classes.List))
		columns := []table.Column{table.Int("class"), table.Text("kind"), table.Int("period")}
		if *phase {
			columns = append(columns, table.Int("phase"))
		}
		return c.writeStateRows(func(row *table.Row, v int) {
			class := classes.List[classes.Of[v]]
			row.Int(int64(classes.Of[v])).Text(class.Kind.String()).Int(int64(class.Period))
			if *phase {
				row.Int(int64(classes.Phase[v]))
			}
		}, columns...)
	})
}

func newReachCommand() *cobra.Command {
	f := newChainFlags("reach", "List the states reachable from, or reaching, given states",
		"Every state reaches itself. Given both flags, it lists the states on a path between them.",
		"links.tsv --from home", "game.tsv --to won")
	var from []string
	f.cmd.Flags().StringArrayVar(&from, "from", nil, "list the states reachable from `STATE`; may be repeated")
	f.cmd.Flags().StringArrayVar(&f.to, "to", nil, "list the states that reach `STATE`; may be repeated")
	return f.withCheck(func(*cli.Run) error {
		if from == nil && f.to == nil {
			return cli.Usagef("--from or --to is required")
		}
		return nil
	}).buildTableCommand(func(c *chainRun) error {
		starts, err := c.lookupStates("--from", from)
		var reachable, reaching []bool
		if err == nil && starts != nil {
			reachable, err = c.Reachable(c.Ctx, starts...)
		}
		if err == nil && c.to != nil {
			reaching, err = c.Reaching(c.Ctx, c.to...)
		}
		if err := c.recordResult(directQuality, err); err != nil {
			return err
		}
		var states []graph.Node
		for v := range graph.Node(c.names.Len()) {
			if (reachable == nil || reachable[v]) && (reaching == nil || reaching[v]) {
				states = append(states, v)
			}
		}
		return c.writeRows(len(states), []table.Column{table.Node("state", c.names)}, func(row *table.Row, i int) { row.Name(c.names, states[i]) })
	})
}
