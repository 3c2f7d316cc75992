// Package chain implements the subcommands of surfer chain.
package chain

import (
	"cmp"
	"errors"
	"math"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/chain"
)

// NewCommand returns the chain command and its subcommands.
func NewCommand() *cobra.Command {
	return cli.AddFlagPage(cli.NewGroup(&cobra.Command{
		Use:   "chain",
		Short: "Analyze the random walk on a graph as a Markov chain",
		Long: `Analyze the random walk on a graph as a Markov chain.

Integer weights are counts, and are normalized to probabilities. Other weights must
sum to 1 for each state. A state with no out-edge is absorbing. With --damping, the
chain is the PageRank chain. With --rates, a column named rate, a generator matrix
or a CTMC file, the weights are the rates of a continuous-time chain.

The summary gives each result's accuracy: direct (elimination or a closed form),
proved (iteration with an error bound) or estimated (simulation, eigenvalues).
An iteration that does not prove --tol exits with 3.`,
		Example: `  surfer chain summary weather.tsv
  surfer chain stationary weather.tsv
  surfer chain hit game.tsv --to won --avoid lost
  surfer chain ruin --up 0.49 --goal 100`,
	},
		newSummaryCommand(), newClassesCommand(), newReachCommand(), newDiagramCommand(),
		newPathCommand(), newStepCommand(), newPassageCommand(), newSimulateCommand(), newFitCommand(), newAttributeCommand(),
		newHitCommand(), newAbsorbCommand(), newVisitsCommand(),
		newStationaryCommand(), newExpectCommand(), newBalanceCommand(), newReverseCommand(), newMixingCommand(), newRelaxationCommand(),
		newBirthDeathCommand(), newRuinCommand(), newWalkCommand(), newCountdownCommand(),
		newMetropolisCommand(),
	), "stationary")
}

// chainFlags holds the flags that the commands on a chain share.
type chainFlags struct {
	cmd      *cobra.Command
	input    *cli.Input
	teleport *cli.TeleportFlags
	opt      chain.Options

	from, to, avoid []string
	start           string
	steps           int
	time            float64
	rewardPath      string
	checks          []func(*cli.Run) error // run before the graph is read
}

// newChainFlags creates the flags of a command that takes FILE... arguments.
func newChainFlags(name, short, long string, examples ...string) *chainFlags {
	f := &chainFlags{opt: chain.DefaultOptions(), cmd: &cobra.Command{
		Use: name + " FILE...", Short: short, Long: short + ".\n\n" + long, Args: cli.RequireFiles,
		Example: chainExamples(name, examples),
	}}
	f.cmd.Flags().SortFlags = false
	return f
}

func chainExamples(name string, examples []string) string {
	prefix := "  surfer chain " + name + " "
	return prefix + strings.Join(examples, "\n"+prefix)
}

// withStart adds --from and --start, one of which may be required.
func (f *chainFlags) withStart(required bool) *chainFlags {
	f.cmd.Flags().StringArrayVar(&f.from, "from", nil, "start at `STATE`; if repeated, each is equally likely")
	f.cmd.Flags().StringVar(&f.start, "start", "", "initial distribution: states and weights in `FILE`, or uniform")
	f.cmd.MarkFlagsMutuallyExclusive("from", "start")
	return f.withCheck(func(*cli.Run) error {
		switch {
		case required && f.start == "" && f.from == nil:
			return cli.Usagef("an initial distribution is required: --from STATE, --start FILE or --start uniform")
		case f.start == "uniform":
			return nil
		}
		return cli.CheckReadable(f.start)
	})
}

// withTargets adds --to, which is required, and --avoid.
func (f *chainFlags) withTargets() *chainFlags {
	f.cmd.Flags().StringArrayVar(&f.to, "to", nil, "the `STATE` to reach; may be repeated")
	f.cmd.Flags().StringArrayVar(&f.avoid, "avoid", nil, "count only arrivals before any at `STATE`; may be repeated")
	return f.withRequired("to")
}

// withSteps adds --steps.
func (f *chainFlags) withSteps(usage string) *chainFlags {
	f.cmd.Flags().IntVar(&f.steps, "steps", 0, usage)
	return f.withMinimum("steps", 0)
}

// withSolver adds --tol and --method.
func (f *chainFlags) withSolver() *chainFlags {
	addSolverFlags(f.cmd, &f.opt)
	return f
}

func addSolverFlags(cmd *cobra.Command, opt *chain.Options) {
	cmd.Flags().Float64Var(&opt.Tol, "tol", opt.Tol, "largest error `T`: total variation for distributions, absolute for probabilities, relative for times")
	cli.ChoiceFlag(cmd, &opt.Method, "method", "linear solver; eliminate is direct (GTH), iterate uses the least memory", chain.Auto, chain.Eliminate, chain.Iterate)
}

// addTimeFlag adds --time, and requires either it or --steps.
func (f *chainFlags) addTimeFlag(usage string) {
	f.cmd.Flags().Float64Var(&f.time, "time", 0, usage)
	f.cmd.MarkFlagsMutuallyExclusive("steps", "time")
	f.withCheck(func(r *cli.Run) error {
		switch {
		case !r.Changed("steps") && !r.Changed("time"):
			return cli.Usagef("--steps is required, or with rates --time")
		case !(f.time >= 0 && f.time <= math.MaxFloat64):
			return cli.Usagef("--time must be finite and >= 0, got %v", f.time)
		}
		return nil
	})
}

// withReward adds --reward.
func (f *chainFlags) withReward() *chainFlags {
	f.cmd.Flags().StringVar(&f.rewardPath, "reward", "", "states and their rewards per step, or unit of time, in `FILE`; unlisted states have 0")
	return f.withCheck(func(*cli.Run) error { return cli.CheckReadable(f.rewardPath) })
}

func (f *chainFlags) withCheck(withCheck func(*cli.Run) error) *chainFlags {
	f.checks = append(f.checks, withCheck)
	return f
}

func (f *chainFlags) withRequired(flag string) *chainFlags {
	return f.withCheck(func(r *cli.Run) error { return requireFlags(r, flag) })
}

func requireFlags(r *cli.Run, flags ...string) error {
	for _, flag := range flags {
		if !r.Changed(flag) {
			return cli.Usagef("--%s is required", flag)
		}
	}
	return nil
}

func (f *chainFlags) withMinimum(flag string, minimum int) *chainFlags {
	return f.withCheck(func(r *cli.Run) error { return r.CheckAtLeast(flag, minimum) })
}

// buildTableCommand returns the command, for work that writes a table.
func (f *chainFlags) buildTableCommand(work func(*chainRun) error) *cobra.Command {
	return f.buildCommand(cli.Register, work)
}

func (f *chainFlags) buildCommand(wrap func(*cobra.Command, func(*cli.Run, []string) error) *cobra.Command, work func(*chainRun) error) *cobra.Command {
	flags := f.cmd.Flags()
	cli.AddChainFlagGroup(f.cmd, func() {
		flags.BoolVar(&f.opt.Rates, "rates", false, "the weights are the rates of a continuous-time chain; --rates=false gives its jump chain (default: detected)")
		flags.BoolVar(&f.opt.Normalize, "normalize", false, "scale each state's weights to sum to 1")
		flags.Float64Var(&f.opt.Damping, "damping", 1, "analyze the PageRank chain with damping factor `A`")
		f.teleport = cli.AddTeleportFlags(f.cmd, false)
	})
	flags.Lookup("damping").DefValue = "0" // which the help does not show
	flags.Lookup("dangling").DefValue = ""
	flags.Lookup("dangling").Usage += " (default: self, or teleport with --damping)"
	wrap(f.cmd, func(r *cli.Run, args []string) error {
		c, err := f.load(r, args)
		if err != nil {
			return err
		}
		err = cmp.Or(work(c), c.Close())
		if errors.Is(err, chain.ErrContinuousTime) {
			return cli.Usagef("%v: use step --time for the distribution at a time, or --rates=false for the jump chain", err)
		}
		return err
	})
	f.input = cli.InputFlags(f.cmd)
	return f.cmd
}

func (f *chainFlags) validate(r *cli.Run) error {
	for _, withCheck := range f.checks {
		if err := withCheck(r); err != nil {
			return err
		}
	}
	if !(f.opt.Damping >= 0 && f.opt.Damping <= 1) {
		return cli.Usagef("--damping must be in [0, 1], got %v", f.opt.Damping)
	}
	if r.Changed("damping") {
		f.opt.Normalize = true // as in rank
	} else if !r.Changed("dangling") {
		if err := f.cmd.Flags().Lookup("dangling").Value.Set("self"); err != nil {
			return err
		}
	}
	if r.Changed("teleport") && f.opt.Damping == 1 && f.cmd.Flags().Lookup("dangling").Value.String() != "teleport" {
		return cli.Usagef("--teleport requires --damping or --dangling teleport; for the initial distribution, use --start")
	}
	return cmp.Or(cli.CheckTol(f.opt.Tol), f.teleport.Check())
}

// resolveRates sets f.opt.Rates, given whether the file declares its weights to be rates.
func (f *chainFlags) resolveRates(r *cli.Run, declared bool) error {
	if declared {
		f.opt.Rates, f.opt.Normalize = f.opt.Rates || !r.Changed("rates"), true
	}
	switch {
	case !f.opt.Rates && r.Changed("time"):
		return cli.Usagef("--time requires a continuous-time chain: give --rates, or use --steps")
	case !f.opt.Rates:
		return nil
	case r.Changed("damping") || f.cmd.Flags().Lookup("dangling").Value.String() != "self":
		return cli.Usagef("the weights are rates, to which --damping and --dangling do not apply: --rates=false gives the jump chain")
	}
	r.Report("continuous_time", true)
	r.Notef("read the weights as the rates of a continuous-time chain")
	return nil
}

func (f *chainFlags) load(r *cli.Run, args []string) (*chainRun, error) {
	if err := f.validate(r); err != nil {
		return nil, err
	}
	g, summary, err := r.LoadChain(args, f.input.Options())
	if err != nil {
		return nil, err
	}
	if err := f.resolveRates(r, summary.Rates); err != nil {
		return nil, err
	}
	c := &chainRun{Run: r, g: g, names: g.Names(), rates: f.opt.Rates}
	var teleport rank.Options
	if err := f.teleport.Apply(r, c.names, &teleport); err != nil {
		return nil, err
	}
	opt, bar, stepCount := f.opt, r.ShowProgress("solving"), 0
	opt.Teleport, opt.Dangling, opt.DanglingTo, opt.Threads = teleport.Teleport, teleport.Dangling, teleport.DanglingTo, r.Threads
	opt.Memory, opt.ReclaimMemory = r.Memory, debug.FreeOSMemory
	opt.Observe = func() {
		stepCount++
		if stepCount < 1024 || g.Edges() > 1<<16 || stepCount%1024 == 0 {
			bar.Set(0, "step "+humanize.FormatCount(stepCount, ""))
		}
	}
	if c.Chain, err = newChain(g, opt, args); err != nil {
		return nil, err
	}
	if opt.Dangling == rank.DanglingSelf && g.Dangling() > 0 && !r.Changed("dangling") {
		r.Notef("treated %s with no out-edge as absorbing", humanize.FormatCount(g.Dangling(), "state"))
	}
	if f.rewardPath != "" {
		reward, err := r.ReadVector(f.rewardPath, c.names, ingest.ValueOptions{Signed: true})
		if err != nil {
			return nil, err
		}
		c.reward = reward.Values
	}
	var startErr, toErr, avoidErr error
	c.start, startErr = c.readStart(f.from, f.start)
	c.to, toErr = c.lookupStates("--to", f.to)
	c.avoid, avoidErr = c.lookupStates("--avoid", f.avoid)
	return c, cmp.Or(startErr, toErr, avoidErr)
}
