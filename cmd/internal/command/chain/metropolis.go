package chain

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/rank/chain"
	"github.com/surferrank/surfer/rank/mcmc"
)

// metropolisFlags holds the flags of the metropolis command.
type metropolisFlags struct {
	input  *cli.Input
	target string
	opt    chain.Options
}

func newMetropolisCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "metropolis FILE...",
		Short: "Write the Metropolis-Hastings chain for a proposal graph and a target",
		Long: `Write the Metropolis-Hastings chain for a proposal graph and a target.

The columns are source, target and weight, which the other commands read. The
chain's stationary distribution is proportional to the weights in --target; an
unlisted state has weight 0. An edge with no reverse edge is never
accepted, so read a link graph with --undirected.`,
		Example: chainExamples("metropolis", []string{"moves.tsv --target weights.tsv -o chain.tsv", "links.tsv --undirected --target uniform"}),
		Args:    cli.RequireFiles,
	}
	m := &metropolisFlags{opt: chain.DefaultOptions()}
	cmd.Flags().StringVar(&m.target, "target", "uniform", "the states and weights to sample from, in `FILE`, or uniform")
	cmd.Flags().BoolVar(&m.opt.Normalize, "normalize", false, "scale each state's weights to sum to 1")
	cli.Register(cmd, m.run)
	// This command defines --target, so the input flag of that name becomes --target-column.
	inputs := new(cobra.Command)
	inputs.Flags().SortFlags = false
	m.input = cli.InputFlags(inputs)
	inputs.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Name == "target" {
			f.Name = "target-column"
		}
		cmd.Flags().AddFlag(f)
	})
	return cmd
}

func (m *metropolisFlags) run(r *cli.Run, args []string) error {
	if err := cli.CheckReadable(m.target); err != nil && m.target != "uniform" {
		return err
	}
	g, summary, err := r.LoadChain(args, m.input.Options())
	if err != nil {
		return err
	}
	if summary.Rates && !m.opt.Normalize {
		return cli.Usagef("the weights are rates, but a proposal has probabilities: --normalize gives the jump chain")
	}
	if _, err := newChain(g, m.opt, args); err != nil {
		return err
	}
	target, err := m.readTarget(r, g.Names())
	if err != nil {
		return err
	}
	built, err := mcmc.OnGraph(r.Ctx, g, target)
	if err != nil && !errors.Is(err, mcmc.ErrReducible) {
		return err
	}
	reportQuality(r, directQuality)
	r.Report("one_way_edges", built.OneWay)
	r.Report("closed_classes", built.ClosedClasses)
	if built.OneWay > 0 {
		r.Notef("omitted %s, which can never be accepted; --undirected adds the reverse edges", humanize.FormatCount(built.OneWay, "one-way edge"))
	}
	if built.ClosedClasses > 1 {
		r.Notef("the chain is reducible: it has %s closed classes, and a walk follows the target only within the one that it enters", humanize.FormatCount(built.ClosedClasses, ""))
	}
	out, err := built.Graph.OutEdges(r.Ctx)
	if err != nil {
		return err
	}
	return r.WriteEdges(g.Names(), len(out.Nodes), true, func(e int) (source, target graph.Node, weight float64) {
		return cli.FindEntryRow(out.Offsets, e), out.Nodes[e], graph.Row{Weights: out.Weights}.Weight(e)
	})
}

// readTarget returns a weight for each state, or nil for uniform.
func (m *metropolisFlags) readTarget(r *cli.Run, names *graph.Names) ([]float64, error) {
	if m.target == "uniform" {
		return nil, nil
	}
	target, err := r.ReadDistribution(m.target, names)
	if err != nil {
		return nil, err
	}
	if unlisted := names.Len() - target.Matched; unlisted > 0 {
		r.Notef("gave weight 0 to %s that %s does not list", humanize.FormatCount(unlisted, "state"), m.target)
	}
	return target.Values, nil
}
