package command

import (
	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/stats"
	"github.com/surferrank/surfer/internal/text/table"
)

func newInfoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info FILE...",
		Short: "Describe a graph: size, degrees, repeats, components, memory",
		Example: `  surfer info links.tsv.gz
  surfer info parts/ --dense-ids -o info.csv`,
		Args: cli.RequireFiles,
	}
	var input *cli.Input
	cli.Register(cmd, func(r *cli.Run, args []string) error {
		g, _, err := r.Load(args, input.Options())
		if err != nil {
			return err
		}
		r.ShowProgress("counting")
		c, err := stats.Compute(r.Ctx, g)
		if err != nil {
			return err
		}
		return writeStats(r, g, c)
	})
	input = cli.InputFlags(cmd)
	return cmd
}

func writeStats(r *cli.Run, g *graph.CSR, c stats.Stats) error {
	r.TerminalRows = 0
	w := r.NewTable(table.Text("property"), table.Float("value"))
	for _, p := range []struct {
		name  string
		value float64
	}{
		{"nodes", float64(g.Nodes())},
		{"edges", float64(g.Edges())},
		{"dangling", float64(g.Dangling())},
		{"no_in_edges", float64(c.Sources)},
		{"isolated", float64(c.Isolated)},
		{"self_loops", float64(c.Loops)},
		{"repeats", float64(c.Repeats)},
		{"mean_degree", float64(g.Edges()) / float64(max(1, g.Nodes()))},
		{"max_in_degree", float64(c.MaxIn.Degree)},
		{"max_out_degree", float64(c.MaxOut.Degree)},
		{"strong_components", float64(c.Components)},
		{"largest_component", float64(c.LargestComponent)},
		{"closed_components", float64(c.ClosedComponents)},
		{"memory_bytes", float64(stats.EstimateRankMemory(g))},
	} {
		r.Report(p.name, p.value)
		if err := w.Row().Text(p.name).Float(p.value).End(); err != nil {
			return err
		}
	}
	if g.Edges() > 0 {
		r.Notef("most in-edges: %s; most out-edges: %s", g.Names().Name(c.MaxIn.Node), g.Names().Name(c.MaxOut.Node))
	}
	return nil
}
