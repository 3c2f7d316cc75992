package chain

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/chain/birthdeath"
)

// newClosedFormCommand creates a command whose chain is defined by flags alone.
func newClosedFormCommand(name, short, long string, examples ...string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Long: short + ".\n\n" + long, Example: chainExamples(name, examples),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cli.Usagef("%s takes no file arguments: its flags define the chain", name)
			}
			return nil
		},
	}
}

// addRateFlags adds --up, --down and --rates to cmd. It returns a function that builds
// their chain, and the value of --rates.
func addRateFlags(cmd *cobra.Command) (build func(*cli.Run) (*birthdeath.Chain, error), rates *bool) {
	up := cmd.Flags().Float64Slice("up", nil, "probability `P` of a step up; a list is for states 0, 1, ..., and its last entry applies to all higher states")
	down := cmd.Flags().Float64Slice("down", nil, "probability `Q` of a step down, in the same form (default: 1 - P)")
	rates = cmd.Flags().Bool("rates", false, "P and Q are the rates of a continuous-time chain, and both are required")
	cmd.Flags().Lookup("up").DefValue, cmd.Flags().Lookup("down").DefValue = "", ""
	return func(r *cli.Run) (*birthdeath.Chain, error) {
		if err := requireFlags(r, "up"); err != nil {
			return nil, err
		}
		r.BeginPhase(cli.Solve)
		newBirthDeath := birthdeath.New
		if *rates {
			newBirthDeath = birthdeath.NewContinuous
		}
		c, err := newBirthDeath(*up, *down)
		return c, toUsageError(err)
	}, rates
}

// toUsageError converts err, which may be nil, to a usage error.
func toUsageError(err error) error {
	if err != nil {
		return cli.Usagef("%v", err)
	}
	return nil
}

func writeLaw(r *cli.Run, law birthdeath.Law, err error) error {
	if err != nil {
		return toUsageError(err)
	}
	reportQuality(r, directQuality)
	r.Report("recurrence", law.Recurrence)
	r.Notef("the chain is %s", law.Recurrence)
	w := r.NewTable(table.Int("state"), table.Text("kind"), table.Float("probability"), table.Float("return_time"))
	return w.Rows(r.Ctx, len(law.Probability), func(row *table.Row, i int) {
		row.Int(int64(i)).Text(string(law.Recurrence)).Float(law.Probability[i]).Float(law.ReturnTime[i])
	})
}

func newBirthDeathCommand() *cobra.Command {
	cmd := newClosedFormCommand("birth-death", "Classify a birth-death chain and write its stationary distribution",
		"The states are 0, 1, 2, ..., unbounded unless --last is given. The remaining\nprobability, and a step beyond either end, is a self-loop.",
		"--up 0.3 --down 0.5", "--rates --up 4 --down 0,3,6   # a queue with two servers", "--up 0.6 --last 1000000")
	build, _ := addRateFlags(cmd)
	last := cmd.Flags().Int("last", 0, "end the chain at state `N`")
	upTo := cmd.Flags().Int("up-to", 19, "write an infinite chain up to state `N`")
	cmd.MarkFlagsMutuallyExclusive("last", "up-to")
	return cli.Register(cmd, func(r *cli.Run, _ []string) error {
		c, err := build(r)
		if err != nil {
			return err
		}
		var law birthdeath.Law
		if r.Changed("last") {
			law, err = c.Bounded(*last)
		} else {
			law, err = c.Unbounded(*upTo)
		}
		return writeLaw(r, law, err)
	})
}

func newRuinCommand() *cobra.Command {
	cmd := newClosedFormCommand("ruin", "Solve the gambler's ruin",
		"For each initial state, it writes the probabilities of absorption at --goal and at 0,\nand the mean absorption time.",
		"--up 0.49 --goal 100", "--up 0.4 --down 0.4 --goal 1000000 -o game.parquet")
	build, rates := addRateFlags(cmd)
	goal := cmd.Flags().Int("goal", 0, "upper absorbing state `N`")
	return cli.Register(cmd, func(r *cli.Run, _ []string) error {
		c, err := build(r)
		if err = cmp.Or(err, requireFlags(r, "goal")); err != nil {
			return err
		}
		game, err := c.Ruin(*goal)
		if err != nil {
			return toUsageError(err)
		}
		reportQuality(r, directQuality)
		w := r.NewTable(table.Int("state"), table.Float("win"), table.Float("lose"), table.Float("mean_"+getTimeUnit(*rates)))
		return w.Rows(r.Ctx, len(game.Win), func(row *table.Row, i int) {
			row.Int(int64(i)).Float(game.Win[i]).Float(game.Lose[i]).Float(game.MeanSteps[i])
		})
	})
}

func newWalkCommand() *cobra.Command {
	cmd := newClosedFormCommand("walk", "Classify the walk on all the integers",
		"For each step, it writes the probability that the walk is at its start.",
		"--up 0.5 --steps 100")
	up := cmd.Flags().Float64("up", 0.5, "probability `P` of a step up; the other steps go down")
	steps := cmd.Flags().Int("steps", 19, "write steps 0 to `N`")
	return cli.Register(cmd, func(r *cli.Run, _ []string) error {
		r.BeginPhase(cli.Solve)
		walk, err := birthdeath.IntegerWalk(*up, *steps)
		if err != nil {
			return toUsageError(err)
		}
		reportQuality(r, directQuality)
		r.Report("recurrence", walk.Recurrence)
		r.Report("return_probability", walk.Return)
		r.Notef("the walk is %s, with period 2 and return probability %.6g", walk.Recurrence, walk.Return)
		w := r.NewTable(table.Int("step"), table.Text("kind"), table.Float("probability"))
		return w.Rows(r.Ctx, len(walk.AtStart), func(row *table.Row, i int) {
			row.Int(int64(i)).Text(string(walk.Recurrence)).Float(walk.AtStart[i])
		})
	})
}

func newCountdownCommand() *cobra.Command {
	cmd := newClosedFormCommand("countdown", "Classify the chain that jumps up from 0 and counts down",
		"It writes the stationary distribution, where there is one.",
		"--jump 0,1,3", "--power 2   # null recurrent")
	jump := cmd.Flags().Float64Slice("jump", nil, "the `WEIGHTS` of jumps to 0, 1, 2, ...")
	cmd.Flags().Lookup("jump").DefValue = ""
	power := cmd.Flags().Float64("power", 0, "jump to every k from 1 on, in proportion to 1/k^`S`")
	upTo := cmd.Flags().Int("up-to", 19, "with --power, write up to state `N`")
	cmd.MarkFlagsMutuallyExclusive("jump", "power")
	cmd.MarkFlagsMutuallyExclusive("jump", "up-to")
	return cli.Register(cmd, func(r *cli.Run, _ []string) (err error) {
		r.BeginPhase(cli.Solve)
		var law birthdeath.Law
		switch {
		case r.Changed("jump"):
			law, err = birthdeath.Countdown(*jump)
		case r.Changed("power"):
			law, err = birthdeath.PowerCountdown(*power, *upTo)
		default:
			err = errors.New("--jump or --power is required")
		}
		return writeLaw(r, law, err)
	})
}
