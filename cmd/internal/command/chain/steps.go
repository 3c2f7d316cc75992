package chain

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/chain"
)

func newPathCommand() *cobra.Command {
	f := newChainFlags("path", "Write the probability of a given sequence of states",
		"The path begins at step 0. Without --from or --start, its first state is taken as given.",
		"weather.tsv --via sun --via sun --via rain")
	via := f.cmd.Flags().StringArray("via", nil, "the next `STATE` of the path; repeat it for each")
	return f.withRequired("via").withStart(false).buildTableCommand(func(c *chainRun) error {
		states, err := c.lookupStates("--via", *via)
		if err != nil {
			return err
		}
		if c.start == nil {
			c.start = c.At(states[0])
		}
		p, log, err := c.Path(c.start, states...)
		if err := c.recordResult(directQuality, err); err != nil {
			return err
		}
		return c.NewTable(table.Float("probability"), table.Float("log_probability")).Row().Float(p).Float(log).End()
	})
}

func newStepCommand() *cobra.Command {
	f := newChainFlags("step", "Write the distribution after a number of steps, or at a time",
		"Without a start, it writes the whole matrix of that many steps, as source, target and weight.",
		"weather.tsv --from sun --steps 7", "weather.tsv --steps 2", "queue.tsv --rates --from 0 --time 0.5")
	f.withStart(false).withSteps("take `N` steps").addTimeFlag("with rates, advance to time `T`")
	f.cmd.Flags().Float64Var(&f.opt.Tol, "tol", f.opt.Tol, "with --time, the largest error `E` in total variation")
	return f.withCheck(func(r *cli.Run) error {
		if r.Changed("time") && f.start == "" && f.from == nil {
			return cli.Usagef("--time requires an initial distribution: --from STATE, --start FILE or --start uniform")
		}
		return nil
	}).buildTableCommand(func(c *chainRun) (err error) {
		if c.start == nil {
			matrix, err := c.Transitions(c.Ctx, f.steps)
			if err := c.recordResult(directQuality, err); err != nil {
				return addSizeErrorHint(err)
			}
			return c.writeTransitions(matrix)
		}
		var after chain.Vector
		if c.Changed("time") {
			after, err = c.StepTime(c.Ctx, c.start, f.time)
		} else {
			after, err = c.Step(c.Ctx, c.start, f.steps)
		}
		if err := c.recordResult(after.Quality, err); err != nil {
			return err
		}
		return c.writeStateRows(func(row *table.Row, v int) { row.Float(after.Values[v]) }, table.Float("probability"))
	})
}

func newPassageCommand() *cobra.Command {
	f := newChainFlags("passage", "Write the first-passage probability at each step",
		"Arrivals count from step 1, so a start inside the target gives the first return.",
		"weather.tsv --from sun --to rain --steps 30")
	plot := f.addPlotFlag()
	return f.withStart(true).withTargets().withSteps("go up to step `N`").withRequired("steps").buildTableCommand(func(c *chainRun) error {
		first, err := c.Passage(c.Ctx, c.start, c.to, c.avoid, f.steps)
		if err := c.recordResult(first.Quality, err); err != nil {
			return err
		}
		if err := plot.writePassage(first.Values); err != nil {
			return err
		}
		return c.writeSeries(first.Values, 1, "probability")
	})
}

func newSimulateCommand() *cobra.Command {
	f := newChainFlags("simulate", "Write seeded random paths",
		"The columns are path, step and state, which fit reads back. The default start is uniform.\nWith rates, time is the time of arrival, and a path ends at an absorbing state.",
		"weather.tsv --from sun --steps 365", "game.tsv --from 10 --steps 100 --paths 1000 --seed 7")
	var paths int
	var seed uint64
	f.withStart(false).withSteps("take `N` steps on each path").addTimeFlag("with rates, end each path at time `T`")
	f.cmd.Flags().IntVar(&paths, "paths", 1, "draw `K` paths")
	cli.AddSeedFlag(f.cmd, &seed)
	return f.withMinimum("paths", 1).buildTableCommand(func(c *chainRun) error {
		simulator, err := c.Simulator(c.start, seed)
		if err := c.recordResult(chain.Quality{Accuracy: chain.Estimated}, err); err != nil {
			return err
		}
		columns := []table.Column{table.Int("path"), table.Int("step"), table.Node("state", c.names)}
		if c.rates {
			columns = append(columns, table.Float("time"))
		}
		lastStep, lastTime := f.steps, math.Inf(1)
		if c.Changed("time") {
			lastStep, lastTime = math.MaxInt, f.time
		}
		w, rows := c.NewTable(columns...), 0
		for path := range paths {
			step := 0
			for time, v := range simulator.TimedPath(path) {
				if step > lastStep || time > lastTime {
					break
				}
				row := w.Row().Int(int64(path)).Int(int64(step)).Name(c.names, v)
				if c.rates {
					row.Float(time)
				}
				err := row.End()
				rows, step = rows+1, step+1
				if err != nil || rows%4096 == 0 && c.Ctx.Err() != nil {
					return cmp.Or(err, c.Ctx.Err())
				}
			}
		}
		return nil
	})
}
