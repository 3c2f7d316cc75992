package command

import (
	"cmp"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/internal/verify"
	"github.com/surferrank/surfer/rank"
)

type verifyFlags struct {
	input     *cli.Input
	teleport  *cli.TeleportFlags
	opt       rank.Options
	scores    string
	normalize bool
}

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify --scores SCORES FILE...",
		Short: "Bound the error of any scores, with independent code",
		Long: `Prove how far SCORES are from the exact PageRank of a graph, in total variation.

Pass the damping, teleport and input flags that the scores were computed with.
The exit code is 3 unless they are shown to be within --tol.`,
		Example: `  surfer verify --scores scores.tsv links.tsv.gz
  surfer verify --scores theirs.csv links.csv --normalize --tol 1e-6`,
		Args: cli.RequireFiles,
	}
	f := new(verifyFlags)
	cmd.Flags().StringVar(&f.scores, "scores", "", "the `FILE` of nodes and scores to check")
	cmd.Flags().BoolVar(&f.normalize, "normalize", false, "scale the scores to sum to 1 first")
	f.teleport = cli.AddModelFlags(cmd, &f.opt)
	cli.Register(cmd, f.run)
	f.input = cli.InputFlags(cmd)
	return cmd
}

func (f *verifyFlags) run(r *cli.Run, args []string) error {
	if f.scores == "" {
		return cli.Usagef("--scores FILE is required")
	}
	if err := cmp.Or(cli.CheckDamping(f.opt.Damping, args), cli.CheckTol(f.opt.Tol), f.teleport.Check(), cli.CheckReadable(f.scores)); err != nil {
		return err
	}
	g, _, err := r.Load(args, f.input.Options())
	if err != nil {
		return err
	}
	r.BeginPhase(cli.Load)
	opt := f.opt
	if err := f.teleport.Apply(r, g.Names(), &opt); err != nil {
		return err
	}
	scores, err := f.readScores(r, g.Names())
	if err != nil {
		return err
	}

	r.BeginPhase(cli.Solve)
	bar := r.ShowProgress("verifying")
	params := model.Model{Damping: opt.Damping, Teleport: opt.Teleport, Dangling: opt.Dangling, DanglingTo: opt.DanglingTo}
	result, err := verify.Scores(r.Ctx, g, params, scores, opt.Tol, func(current verify.Result) {
		bar.Set(current.AtLeast/current.AtMost, "error at most "+humanize.FormatBound(current.AtMost))
	})
	if err != nil {
		return err
	}
	r.Report("iterations", result.Steps)
	r.Report("passes", result.Passes)
	r.Report("error_bound", result.AtMost)
	r.Report("error_at_least", result.AtLeast)
	within := result.AtMost <= opt.Tol
	w := r.NewTable(table.Float("error_bound"), table.Float("error_at_least"), table.Float("sum"), table.Bool("verified"))
	if err := w.Row().Float(result.AtMost).Float(result.AtLeast).Float(result.Sum).Bool(within).End(); err != nil {
		return err
	}
	if within {
		r.Notef("verified at damping %v: error at most %s (total variation)", opt.Damping, humanize.FormatBound(result.AtMost))
		return nil
	}
	if math.Abs(result.Sum-1) > max(2*opt.Tol, 1e-12) && g.Nodes() > 0 {
		r.Notef("the scores sum to %.12g: --normalize scales them to 1", result.Sum)
	}
	if result.AtLeast > opt.Tol {
		return cli.Unprovedf("the scores are not within %v: their error is from %.2g to %s", opt.Tol, result.AtLeast, humanize.FormatBound(result.AtMost))
	}
	return cli.Unprovedf("the scores are not shown to be within %v, only %s", opt.Tol, humanize.FormatBound(result.AtMost))
}

func (f *verifyFlags) readScores(r *cli.Run, names *graph.Names) ([]float64, error) {
	scores, err := r.ReadVector(f.scores, names, ingest.ValueOptions{Signed: true})
	if err != nil {
		return nil, err
	}
	if missing := names.Len() - scores.Matched; missing > 0 {
		r.Notef("assumed 0 for the %s that %s omits", humanize.FormatCount(missing, "node"), f.scores)
	}
	if !f.normalize || names.Len() == 0 {
		return scores.Values, nil
	}
	scaled := verify.Normalized(scores.Values)
	if math.IsNaN(scaled[0]) || math.IsInf(scaled[0], 0) {
		return nil, fmt.Errorf("%s: the scores sum to 0, so they cannot be normalized", f.scores)
	}
	return scaled, nil
}
