package chain

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/chain"
)

func newStationaryCommand() *cobra.Command {
	f := newChainFlags("stationary", "Write the stationary distribution of each closed class",
		"Each closed class sums to 1. With a start, probability is instead the long-run fraction\nof time, and the whole column sums to 1. return_time is the mean time between visits.",
		"weather.tsv", "game.tsv --from 10", "links.tsv.gz --damping 1 --start uniform   # PageRank's limit")
	return f.withStart(false).withSolver().buildTableCommand(func(c *chainRun) (err error) {
		var s chain.Stationary
		if c.start == nil {
			s, err = c.Stationary(c.Ctx)
		} else {
			s, err = c.LongRun(c.Ctx, c.start)
		}
		if err := c.recordResult(s.Quality, err); err != nil {
			return err
		}
		classes, err := c.Classes(c.Ctx)
		if err != nil {
			return err
		}
		if closed := len(classes.Closed()); closed > 1 && c.start == nil {
			c.Notef("each of %s closed classes sums to 1; --from or --start gives one distribution", humanize.FormatCount(closed, ""))
		}
		if s.ReturnTimeBound > 0 {
			c.Report("return_time_bound", s.ReturnTimeBound)
		}
		unprovedCount := 0
		for _, steps := range s.ReturnTime {
			if math.IsNaN(steps) {
				unprovedCount++
			}
		}
		if unprovedCount > 0 {
			c.Notef("return_time is empty for %s where it is not proved to within --tol", humanize.FormatCount(unprovedCount, "state"))
		}
		return c.writeStateRows(func(row *table.Row, v int) {
			appendKnown(row.Int(int64(classes.Of[v])).Float(s.Probability[v]), s.ReturnTime[v])
		}, table.Int("class"), table.Float("probability"), table.Float("return_time"))
	})
}

func newExpectCommand() *cobra.Command {
	f := newChainFlags("expect", "Write the long-run mean of a reward for each step",
		"A start is required only if there are several closed classes. The error bound is\nrelative to the range of the rewards.",
		"weather.tsv --reward sales.tsv")
	return f.withReward().withRequired("reward").withStart(false).withSolver().buildTableCommand(func(c *chainRun) error {
		classes, err := c.Classes(c.Ctx)
		if err != nil {
			return err
		}
		if closed := len(classes.Closed()); closed > 1 && c.start == nil {
			return cli.Usagef("with %s closed classes the mean depends on the start: give --from or --start", humanize.FormatCount(closed, ""))
		}
		mean, err := c.Expect(c.Ctx, c.start, c.reward)
		if err := c.recordResult(mean.Quality, err); err != nil {
			return err
		}
		return cmp.Or(c.NewTable(table.Float("mean")).Row().Float(mean.Value).End(), c.convergenceErr)
	})
}

func newBalanceCommand() *cobra.Command {
	f := newChainFlags("balance", "Test detailed balance: whether the chain is reversible",
		"If it is not, source and target name a transition that has no reverse, or that closes\na cycle whose probability differs between its two directions.",
		"weather.tsv")
	f.cmd.Flags().Float64Var(&f.opt.Tol, "tol", f.opt.Tol, "largest relative imbalance `T` that is accepted")
	return f.buildTableCommand(func(c *chainRun) error {
		b, err := c.Balance(c.Ctx)
		if err := c.recordResult(directQuality, err); err != nil {
			return err
		}
		row := c.NewTable(table.Bool("reversible"), table.Node("source", c.names), table.Node("target", c.names)).Row().Bool(b.Holds)
		if b.Holds {
			return row.Empty().Empty().End()
		}
		return row.Name(c.names, b.From).Name(c.names, b.To).End()
	})
}

func newReverseCommand() *cobra.Command {
	f := newChainFlags("reverse", "Write the time-reversed chain",
		"The columns are source, target and weight. Transient states are omitted. The balance\ncommand tests whether the reversed chain equals the original.",
		"weather.tsv -o backwards.tsv")
	return f.withSolver().buildTableCommand(func(c *chainRun) error {
		reversed, err := c.Reverse(c.Ctx)
		if err := c.recordResult(reversed.Quality, err); err != nil {
			return err
		}
		classes, err := c.Classes(c.Ctx)
		if err != nil {
			return err
		}
		transientCount := c.names.Len()
		for _, id := range classes.Closed() {
			transientCount -= int(classes.List[id].Size)
		}
		if transientCount > 0 {
			c.Notef("omitted %s", humanize.FormatCount(transientCount, "transient state"))
		}
		return c.writeTransitions(reversed.Values)
	})
}

func newMixingCommand() *cobra.Command {
	f := newChainFlags("mixing", "Write the distance from the long-run distribution at each step",
		"Distance is total variation. The last step written is the mixing time from this start.\nThe exit code is 3 at --max-steps, and for a periodic chain that cannot reach --epsilon.",
		"weather.tsv --from sun", "shuffle.tsv --from sorted --epsilon 0.01")
	epsilon := f.cmd.Flags().Float64("epsilon", 0.25, "stop at a distance of `E` or less")
	maxSteps := f.cmd.Flags().Int("max-steps", 1_000_000, "stop after `N` steps")
	plot := f.addPlotFlag()
	return f.withStart(true).withMinimum("max-steps", 0).withCheck(func(*cli.Run) error {
		if !(*epsilon > 0 && *epsilon <= 1) {
			return cli.Usagef("--epsilon must be in (0, 1], got %v", *epsilon)
		}
		return nil
	}).withSolver().buildTableCommand(func(c *chainRun) error {
		distances, err := c.Mixing(c.Ctx, c.start, *epsilon, *maxSteps)
		if err := c.recordResult(distances.Quality, err); err != nil {
			return err
		}
		if c.convergenceErr == nil {
			c.Report("mixing_time", len(distances.Values)-1)
			c.Notef("mixing time: %s to come within %v", humanize.FormatCount(len(distances.Values)-1, "step"), *epsilon)
		}
		if err := plot.writeMixing(distances.Values, *epsilon); err != nil {
			return err
		}
		return c.writeSeries(distances.Values, 0, "distance")
	})
}

func newRelaxationCommand() *cobra.Command {
	f := newChainFlags("relaxation", "Estimate the second eigenvalue modulus and the relaxation time",
		"The relaxation time is 1/(1 - modulus). It is inf, exactly, if there are several\nclosed classes or a periodic one.",
		"weather.tsv", "links.tsv.gz --damping 0.85")
	return f.buildTableCommand(func(c *chainRun) error {
		r, err := c.Relaxation(c.Ctx)
		if err := c.recordResult(r.Quality, err); err != nil {
			return err
		}
		return cmp.Or(c.NewTable(table.Float("modulus"), table.Float("relaxation_time")).Row().Float(r.Modulus).Float(r.Time).End(), c.convergenceErr)
	})
}
