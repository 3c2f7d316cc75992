package command

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/centrality"
)

func newHarmonicCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "harmonic FILE...",
		Short: "Compute harmonic centrality, exactly or by HyperBall",
		Long: `Compute harmonic centrality and write node and score, highest first.

A node's score is the sum of 1/distance from every other node that can reach it.
Distances count edges, and ignore weights. By default the scores are exact where
that takes a few seconds at most, and otherwise estimated by HyperBall.`,
		Example: `  surfer harmonic links.tsv.gz --top 10
  surfer harmonic web.surf --method hyperball --error 0.05 -o harmonic.parquet`,
		Args: cli.RequireFiles,
	}
	opt := centrality.Options{Method: centrality.Auto}
	top := cmd.Flags().Int("top", 0, "write only the first `K` nodes (default: all)")
	cli.ChoiceFlag(cmd, &opt.Method, "method", "algorithm", centrality.Auto, centrality.Exact, centrality.HyperBall)
	cmd.Flags().Float64Var(&opt.RelativeError, "error", 0.1, "largest relative standard error `E` of a HyperBall score, in [0.01, 1]")
	cli.AddSeedFlag(cmd, &opt.Seed)
	input := cli.InputFlags(cmd)
	return cli.Register(cmd, func(r *cli.Run, args []string) error {
		if !(opt.RelativeError >= 0.01 && opt.RelativeError <= 1) {
			return cli.Usagef("--error must be in [0.01, 1], got %v", opt.RelativeError)
		}
		if err := r.CheckAtLeast("top", 1); err != nil {
			return err
		}
		g, _, err := r.Load(args, input.Options())
		if err != nil {
			return err
		}
		scores, err := r.ComputeHarmonic(g, opt)
		if err != nil {
			return err
		}
		rowCount := min(cmp.Or(*top, len(scores)), len(scores))
		if *top > 0 {
			r.TerminalRows = 0
		}
		w := r.NewTable(table.Node("node", g.Names()), table.Float("score"))
		order := rank.Top(scores, w.CountWritable(rowCount), g.Names())
		return w.Rows(r.Ctx, rowCount, func(row *table.Row, i int) { row.Name(g.Names(), order[i]).Float(scores[order[i]]) })
	})
}
