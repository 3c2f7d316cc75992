package command

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/ppr"
)

type explainFlags struct {
	input    *cli.Input
	teleport *cli.TeleportFlags
	opt      rank.Options
	node, by string
	top      int
}

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain --node V FILE...",
		Short: "Decompose one node's PageRank by in-link or by origin",
		Long: `Explain why V has its score, as node, contribution and share.

By link, each row is the mass that arrives along one node's links to V; with the
teleport term in the summary, the rows sum to V's score. By origin, each row is
the mass that teleports to a node and then reaches V by any path.`,
		Example: `  surfer explain links.tsv --node example.org --top 20
  surfer explain links.tsv --node example.org --by origin`,
		Args: cli.RequireFiles,
	}
	f := &explainFlags{by: "link"}
	cmd.Flags().StringVar(&f.node, "node", "", "the `NODE` to explain")
	cli.ChoiceFlag(cmd, &f.by, "by", "what to attribute the score to", "link", "origin")
	cmd.Flags().IntVar(&f.top, "top", 0, "write only the first `K` rows (default: all)")
	f.teleport = cli.AddModelFlags(cmd, &f.opt)
	cli.Register(cmd, f.run)
	f.input = cli.InputFlags(cmd)
	return cmd
}

func (f *explainFlags) run(r *cli.Run, args []string) error {
	if !r.Changed("node") {
		return cli.Usagef("--node NODE is required")
	}
	if err := cmp.Or(r.CheckAtLeast("top", 1), cli.CheckDamping(f.opt.Damping, args), cli.CheckTol(f.opt.Tol), f.teleport.Check()); err != nil {
		return err
	}
	g, _, err := r.Load(args, f.input.Options())
	if err != nil {
		return err
	}
	v, err := g.Names().Resolve(f.node)
	if err != nil {
		return fmt.Errorf("--node: %w", err)
	}
	f.opt.Threads, f.opt.Memory = r.Threads, r.Memory
	if err := f.teleport.Apply(r, g.Names(), &f.opt); err != nil {
		return err
	}
	explain := ppr.ExplainByLink
	if f.by == "origin" {
		explain = ppr.ExplainByOrigin
	}
	r.ShowProgress("explaining")
	x, unproved := explain(r.Ctx, g, f.opt, v)
	if unproved != nil && !errors.Is(unproved, rank.ErrNotConverged) {
		return unproved
	}
	r.Report("score", x.Score)
	r.Report("teleport_term", x.Teleport)
	r.Notef("%s scores %.7g, from %s", f.node, x.Score, humanize.FormatCount(len(x.Contributions), "node"))
	if f.by == "link" {
		r.Notef("teleports and dangling nodes contribute %.7g", x.Teleport)
	}
	if f.top > 0 {
		x.Contributions, r.TerminalRows = x.Contributions[:min(f.top, len(x.Contributions))], 0
	}
	w := r.NewTable(table.Node("node", g.Names()), table.Float("contribution"), table.Float("share"))
	err = w.Rows(r.Ctx, len(x.Contributions), func(row *table.Row, i int) {
		c := x.Contributions[i]
		row.Name(g.Names(), c.Node).Float(c.Score).Finite(c.Score / x.Score)
	})
	return cmp.Or(err, unproved)
}
