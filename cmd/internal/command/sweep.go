package command

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/bench"
	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
)

// sweep holds the flags of the sweep command, its results and its outputs.
type sweep struct {
	input                     *cli.Input
	teleport                  *cli.TeleportFlags
	dampings, methodNames     []string
	top                       int
	scores, trace, html, plot string

	report              bench.Report
	methods             []rank.Method // none if only the scores are requested
	scoreFile, stepFile *table.Writer
	htmlFile, plotFile  io.Writer
	writePlot           func(bench.Report, io.Writer) error
}

func newSweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep FILE...",
		Short: "Study convergence and scores against the damping",
		Long: `Study what each damping costs, and how the scores move with it.

The table has a row for each damping and method, from a separate cold run.
--scores ranks every damping from shared work, and adds columns that compare each
ranking with that at 0.85. Given without --methods, --trace, --html or --plot, it
skips the cold runs, and the rows describe the shared work.`,
		Example: `  surfer sweep links.tsv.gz --html report.html
  surfer sweep links.tsv.gz --damping 0.85,0.99 --methods auto,power --trace steps.csv
  surfer sweep links.tsv.gz --damping 0.5:0.95:0.05 --scores scores.parquet`,
		Args: cli.RequireFiles,
	}
	s, flags := new(sweep), cmd.Flags()
	s.report.Study.Options = rank.DefaultOptions()
	opt := &s.report.Study.Options
	for _, method := range rank.Methods() {
		s.methodNames = append(s.methodNames, string(method))
	}
	flags.StringSliceVar(&s.dampings, "damping", []string{"0.5", "0.7", "0.85", "0.9", "0.95", "0.99"}, "a `LIST` of dampings and FROM:TO:STEP ranges")
	flags.StringSliceVar(&s.methodNames, "methods", s.methodNames, "a `LIST` of the solvers to time")
	flags.Float64Var(&opt.Tol, "tol", opt.Tol, "largest total-variation distance `T` from the exact answer")
	flags.IntVar(&opt.MaxIterations, "max-iterations", 0, "stop each run after `N` iterations (default: enough for --tol)")
	s.teleport = cli.AddTeleportFlags(cmd, true)
	flags.StringVar(&s.scores, "scores", "", "write each node's scores to `FILE`, a column for each damping")
	flags.IntVar(&s.top, "top", 100, "measure the overlap of the first `K` nodes")
	flags.StringVar(&s.trace, "trace", "", "write each iteration's step, bound and true error to `FILE`")
	flags.StringVar(&s.html, "html", "", "write a self-contained page of charts to `FILE`")
	flags.StringVar(&s.plot, "plot", "", "write a figure to `FILE`: .svg or .png")
	cli.Register(cmd, s.run)
	s.input = cli.InputFlags(cmd)
	return cmd
}

// check validates the flags before any work is done.
func (s *sweep) check(r *cli.Run, args []string) (err error) {
	study := &s.report.Study
	if study.Dampings, err = parseDampings(s.dampings, args); err != nil {
		return err
	}
	if s.scores == "" || r.Changed("methods") || s.needsTrace() {
		if s.methods, err = parseMethods(s.methodNames); err != nil {
			return err
		}
	}
	s.writePlot = map[string]func(bench.Report, io.Writer) error{".svg": bench.Report.WriteSVG, ".png": bench.Report.WritePNG}[strings.ToLower(filepath.Ext(s.plot))]
	if s.plot != "" && s.writePlot == nil {
		return cli.Usagef("--plot %s: expected a name that ends in .svg or .png", s.plot)
	}
	return cmp.Or(r.CheckAtLeast("top", 1), r.CheckAtLeast("max-iterations", 1), cli.CheckTol(study.Options.Tol), s.teleport.Check())
}

func (s *sweep) needsTrace() bool { return s.trace != "" || s.html != "" || s.plot != "" }

// createOutputs creates the additional output files.
func (s *sweep) createOutputs(r *cli.Run) error {
	var errs [4]error
	if s.scores != "" {
		columns := []table.Column{table.Text("node")}
		for _, damping := range s.report.Study.Dampings {
			columns = append(columns, table.Float("score_"+string(table.AppendFloat(nil, damping))))
		}
		s.scoreFile, errs[0] = r.NewTableFile(s.scores, columns...)
	}
	if s.trace != "" {
		s.stepFile, errs[1] = r.NewTableFile(s.trace, table.Float("damping"), table.Text("method"), table.Int("iteration"), table.Float("passes"), table.Float("seconds"),
			table.Float("tv_step"), table.Float("error_bound"), table.Float("true_error"), table.Float("envelope"), table.Float("reference_bound"))
	}
	if s.html != "" {
		s.htmlFile, errs[2] = r.CreateFile(s.html)
	}
	if s.plot != "" {
		s.plotFile, errs[3] = r.CreateFile(s.plot)
	}
	return cmp.Or(errs[:]...)
}

func (s *sweep) run(r *cli.Run, args []string) (err error) {
	if err := s.check(r, args); err != nil {
		return err
	}
	if err := s.createOutputs(r); err != nil {
		return err
	}
	study := &s.report.Study
	if study.Graph, _, err = r.Load(args, s.input.Options()); err != nil {
		return err
	}
	if study.Graph.Nodes() == 0 {
		return fmt.Errorf("%s: the graph has no nodes to study", strings.Join(args, ", "))
	}
	if err := s.teleport.Apply(r, study.Graph.Names(), &study.Options); err != nil {
		return err
	}
	study.Options.Threads, study.Options.Memory, r.TerminalRows = r.Threads, r.Memory, 0
	// The table's last columns need the movement; otherwise the table is written first.
	steps := []func(*cli.Run) error{s.measureCosts, s.measureMovement, s.writeOutputs}
	if s.scores != "" {
		steps[0], steps[1] = steps[1], steps[0]
	}
	for _, step := range steps {
		if err := step(r); err != nil {
			return err
		}
	}
	return s.summarize(r)
}

func (s *sweep) measureMovement(r *cli.Run) (err error) {
	if s.scores == "" && s.html == "" {
		return nil
	}
	study, bar := s.report.Study, r.ShowProgress("ranking every damping")
	study.Progress = func(done float64) { bar.Set(done, "") }
	if s.report.Movement, err = study.Movement(r.Ctx, s.top); err != nil {
		return err
	}
	m := s.report.Movement
	last := m.Columns[slices.Index(study.Dampings, slices.Max(study.Dampings))]
	r.Report("traps", m.Traps)
	r.Report("trapped_nodes", m.TrappedNodes)
	r.Notef("found %s of %s in all, with %.1f%% of the score at damping %v",
		humanize.FormatCount(m.Traps, "closed trap"), humanize.FormatCount(m.TrappedNodes, "node"), 100*last.TrapMass, last.Damping)
	return nil
}

// measureCosts writes the main table.
func (s *sweep) measureCosts(r *cli.Run) error {
	columns := []table.Column{
		table.Float("damping"), table.Text("method"), table.Int("iterations"), table.Float("passes"), table.Float("seconds"),
		table.Float("error_bound"), table.Bool("converged"), table.Int("predicted_iterations"), table.Float("observed_rate"),
	}
	if s.scores != "" {
		columns = append(columns, table.Float("scores_bound"), table.Float("kendall_tau"), table.Float("top_overlap"), table.Float("trap_mass"))
	}
	w, study := r.NewStreamingTable(columns...), s.report.Study
	if s.methods == nil {
		for _, c := range s.report.Movement.Columns {
			_ = s.writeRow(w, bench.Run{Cost: c.Cost, Method: "shared", Predicted: bench.PredictIterations(c.Damping, study.Options.Tol), Rate: math.NaN()})
		}
		return nil
	}
	bar := new(cli.Bar)
	if r.BeginPhase(cli.Solve); !r.OnTerminal() { // where the rows show the progress, a bar would draw over them
		bar = r.ShowProgress("timing cold runs")
	}
	study.Progress = func(done float64) {
		bar.Set(done, fmt.Sprintf("run %d of %d", len(s.report.Runs)+1, len(study.Dampings)*len(s.methods)))
	}
	for run, err := range study.Costs(r.Ctx, s.methods, s.needsTrace()) {
		if err != nil {
			return err
		}
		s.report.Runs = append(s.report.Runs, run)
		// A broken pipe stops the study only if there are no other outputs.
		if err := s.writeRow(w, run); err != nil && s.scores == "" && !s.needsTrace() {
			return err
		}
	}
	return nil
}

// writeRow writes one run. Closing the table reports any error again.
func (s *sweep) writeRow(w *table.Writer, run bench.Run) error {
	row := w.Row().Float(run.Damping).Text(string(run.Method)).Int(int64(run.Iterations)).Float(run.Passes).Float(run.Seconds).
		Finite(run.ErrorBound).Bool(run.Converged).Int(run.Predicted).Finite(run.Rate)
	if s.scores != "" {
		c := s.report.Movement.Columns[slices.Index(s.report.Study.Dampings, run.Damping)]
		row.Finite(c.ErrorBound).Finite(c.KendallTau).Float(c.TopOverlap).Float(c.TrapMass)
	}
	return row.End()
}

// writeOutputs writes the additional output files.
func (s *sweep) writeOutputs(r *cli.Run) error {
	r.BeginPhase(cli.Write)
	var errs [4]error
	if m := s.report.Movement; s.scoreFile != nil {
		errs[0] = s.scoreFile.Rows(r.Ctx, len(m.Order), func(row *table.Row, i int) {
			row.Name(s.report.Study.Graph.Names(), m.Order[i])
			for c := range m.Columns {
				row.Float(m.Columns[c].Scores[m.Order[i]])
			}
		})
	}
	for _, run := range s.report.Runs {
		if s.stepFile != nil {
			errs[1] = s.stepFile.Rows(r.Ctx, len(run.Trace), func(row *table.Row, i int) {
				p := run.Trace[i]
				row.Float(run.Damping).Text(string(run.Method)).Int(int64(p.Iteration)).Float(p.Passes).Float(p.Seconds).
					Float(p.TVStep).Finite(p.ErrorBound).Float(p.TrueError).Float(p.Envelope).Float(run.ReferenceBound)
			})
		}
	}
	s.report.Title = cli.FormatTitle(r.Cmd.Flags().Args())
	if s.htmlFile != nil {
		errs[2] = s.report.WriteHTML(s.htmlFile)
	}
	if s.plotFile != nil {
		errs[3] = s.writePlot(s.report, s.plotFile)
	}
	return cmp.Or(errs[:]...)
}

// summarize reports on every solve, and returns the error for exit code 3 if any missed the tolerance.
func (s *sweep) summarize(r *cli.Run) error {
	var costs []bench.Cost
	for _, run := range s.report.Runs {
		costs = append(costs, run.Cost)
	}
	if m := s.report.Movement; m != nil {
		for _, c := range m.Columns {
			costs = append(costs, c.Cost)
		}
	}
	iterations, passes, missed, worst := 0, 0.0, 0, costs[0]
	for _, c := range costs {
		iterations, passes = iterations+c.Iterations, passes+c.Passes
		if !c.Converged {
			missed++
		}
		if c.ErrorBound > worst.ErrorBound {
			worst = c
		}
	}
	r.Report("iterations", iterations)
	r.Report("passes", passes)
	r.Report("error_bound", worst.ErrorBound)
	r.Notef("computed %s in %.2f s: error at most %s (total variation)", humanize.FormatCount(len(costs), "ranking"), r.Seconds(cli.Solve), humanize.FormatBound(worst.ErrorBound))
	if missed > 0 {
		return cli.Unprovedf("tolerance %v not reached in %d of %d rankings: the worst has %s, at damping %v",
			s.report.Study.Options.Tol, missed, len(costs), humanize.FormatBound(worst.ErrorBound), worst.Damping)
	}
	return nil
}
