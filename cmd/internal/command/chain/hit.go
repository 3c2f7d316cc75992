package chain

import (
	"cmp"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/chain"
)

func newHitCommand() *cobra.Command {
	f := newChainFlags("hit", "Write each state's hitting probability and mean hitting time",
		"Arrivals count from step 1, so the row of a target state is about its return.\nmean_steps is inf unless the arrival is certain. If some arrival is uncertain,\nconditional_mean_steps is the mean time given that the chain arrives. --reward adds\nmean_reward, the expected total before a certain arrival. With rates, steps are time.",
		"weather.tsv --to rain", "game.tsv --to won --avoid lost", "repair.tsv --to done --reward costs.tsv")
	from := f.cmd.Flags().StringArray("from", nil, "write only the row of `STATE`; may be repeated")
	return f.withTargets().withReward().withSolver().buildTableCommand(func(c *chainRun) error {
		starts, err := c.lookupStates("--from", *from)
		if err != nil {
			return err
		}
		h, err := c.HitWith(c.Ctx, c.to, c.avoid, chain.HitOptions{Reward: c.reward, Conditional: true})
		if err := c.recordResult(h.Quality, err); err != nil {
			return err
		}
		rows := cmp.Or(len(starts), c.names.Len())
		columns := []table.Column{table.Node("state", c.names), table.Float("probability"), table.Float("mean_" + getTimeUnit(c.rates))}
		values := [][]float64{h.Probability, h.MeanSteps}
		if c.reward != nil {
			columns, values = append(columns, table.Float("mean_reward")), append(values, h.MeanReward)
		}
		if slices.ContainsFunc(h.Probability, func(p float64) bool { return p > 0 && p < 1 }) {
			columns, values = append(columns, table.Float("conditional_mean_"+getTimeUnit(c.rates))), append(values, h.ConditionalMeanSteps)
		}
		return c.writeRows(rows, columns, func(row *table.Row, i int) {
			v := graph.Node(i)
			if starts != nil {
				v = starts[i]
			}
			row.Name(c.names, v)
			for _, column := range values {
				appendKnown(row, column[v])
			}
		})
	})
}

func newAbsorbCommand() *cobra.Command {
	f := newChainFlags("absorb", "Write the absorption probability of each closed class, and the mean time",
		"mean_steps is the time until any closed class. Without a start, there is a row for\neach state and each class that it can reach. absorbing_state names a class of one\nstate; the classes command lists the states of the others.",
		"game.tsv --from 10", "game.tsv")
	return f.withStart(false).withSolver().buildTableCommand(func(c *chainRun) error {
		classes, err := c.Classes(c.Ctx)
		if err != nil {
			return err
		}
		firstStates := make([]graph.Node, len(classes.List))
		for v, id := range slices.Backward(classes.Of) {
			firstStates[id] = graph.Node(v)
		}
		columns := []table.Column{table.Node("state", c.names), table.Int("class"), table.Float("probability"), table.Float("mean_" + getTimeUnit(c.rates)), table.Node("absorbing_state", c.names)}
		appendClass := func(row *table.Row, id int, probability, meanSteps float64) {
			row.Int(int64(id)).Float(probability).Float(meanSteps)
			if classes.List[id].Size == 1 {
				row.Name(c.names, firstStates[id])
			} else {
				row.Empty()
			}
		}
		if c.start == nil {
			all, err := c.AbsorbAll(c.Ctx)
			if err := c.recordResult(all.Quality, err); err != nil {
				return addSizeErrorHint(err)
			}
			return c.writeEntries(all.Probability, func(row *table.Row, from, class int, p float64) {
				appendClass(row, class, p, all.MeanSteps[from])
			}, columns...)
		}
		a, err := c.Absorb(c.Ctx, c.start)
		if err := c.recordResult(a.Quality, err); err != nil {
			return err
		}
		closed := classes.Closed()
		for i := 0; i < len(closed) && len(closed) <= 5; i++ {
			c.Notef("class %d is that of state %s", closed[i], c.names.Name(firstStates[closed[i]]))
		}
		return c.writeRows(len(closed), columns[1:], func(row *table.Row, i int) {
			appendClass(row, int(closed[i]), a.Probability[closed[i]], a.MeanSteps)
		})
	})
}

func newVisitsCommand() *cobra.Command {
	f := newChainFlags("visits", "Write the expected visits to each state, counting step 0",
		"A recurrent state that can be reached has inf. With --to, it writes instead the\nprobability of each number of visits to one state, as visits and probability.\nWith rates, the column time is the expected time in each state.",
		"game.tsv --from 10", "weather.tsv --from sun --steps 30", "game.tsv --from 10 --to 15 --max-visits 5")
	f.withStart(true).withSteps("count only steps 0 to `N`")
	f.cmd.Flags().StringArrayVar(&f.to, "to", nil, "write the distribution of the number of visits to `STATE`")
	maxVisits := f.cmd.Flags().Int("max-visits", 20, "with --to, write counts 0 to `K`")
	f.cmd.MarkFlagsMutuallyExclusive("to", "steps")
	return f.withMinimum("max-visits", 0).withCheck(func(r *cli.Run) error {
		if len(f.to) > 1 || f.to == nil && r.Changed("max-visits") {
			return cli.Usagef("the distribution of visits requires exactly one --to")
		}
		return nil
	}).withSolver().buildTableCommand(func(c *chainRun) (err error) {
		var visits chain.Vector
		switch {
		case c.to != nil:
			return c.writeVisitCounts(min(*maxVisits, chain.MaxEntries))
		case c.Changed("steps"):
			visits, err = c.VisitsWithin(c.Ctx, c.start, f.steps)
		default:
			visits, err = c.Visits(c.Ctx, c.start)
		}
		if err := c.recordResult(visits.Quality, err); err != nil {
			return err
		}
		column := "visits"
		if c.rates {
			column = "time"
		}
		return c.writeStateRows(func(row *table.Row, v int) { row.Float(visits.Values[v]) }, table.Float(column))
	})
}

func (c *chainRun) writeVisitCounts(maxVisits int) error {
	count, err := c.VisitCount(c.Ctx, c.start, c.to[0])
	if err := c.recordResult(count.Quality, err); err != nil {
		return err
	}
	c.Report("reach_probability", count.Reach)
	c.Report("return_probability", count.Return)
	c.Notef("the state is reached with probability %.6g, and returned to with %.6g", count.Reach, count.Return)
	columns := []table.Column{table.Float("visits"), table.Float("probability")}
	if count.Escape == 0 { // the count is 0 or infinite
		return c.writeRows(2, columns, func(row *table.Row, i int) {
			row.Float([]float64{0, math.Inf(1)}[i]).Float([]float64{count.Probability(0), count.Reach}[i])
		})
	}
	return c.writeRows(maxVisits+1, columns, func(row *table.Row, k int) { row.Float(float64(k)).Float(count.Probability(k)) })
}
