package command

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/compare"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Compare two score files, matched by name",
		Long: `Compare two files of nodes and scores, matched by name.

The table gives total_variation, kendall_tau and top_overlap, then a "mover" row
for each of the shared nodes whose score changes most, and "new" and "removed"
rows for the highest nodes that only one file lists. Each file is scaled to sum
to 1. In the three measures, a node that one file lacks scores 0 there.`,
		Example: `  surfer compare yesterday.tsv today.tsv
  surfer compare a.parquet b.csv.gz --top 1000 --per-node changes.csv`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || args[0] == "-" && args[1] == "-" {
				return cli.Usagef("expected two score files, of which one may be - for standard input")
			}
			return nil
		},
	}
	top := cmd.Flags().Int("top", 100, "measure the overlap of the first `K` nodes")
	movers := cmd.Flags().Int("movers", 10, "list the `N` nodes whose score changes most")
	perNodePath := cmd.Flags().String("per-node", "", "write both scores and positions, and the relative change, of every node to `FILE`")
	return cli.Register(cmd, func(r *cli.Run, args []string) error {
		if err := cmp.Or(r.CheckAtLeast("top", 1), r.CheckAtLeast("movers", 0)); err != nil {
			return err
		}
		if r.Changed("movers") {
			r.TerminalRows = 0
		}
		return runCompare(r, args, *top, *movers, *perNodePath)
	})
}

// readScoreFiles aligns two score files by name, and describes them in the summary.
func readScoreFiles(r *cli.Run, paths []string) (*compare.Matched, error) {
	var sources [2]compare.Source
	for i, path := range paths {
		scanned := false
		sources[i] = compare.Source{Name: path, Scan: func(visit func([]byte, float64) error) error {
			if info, err := os.Stat(path); scanned && (err != nil || !info.Mode().IsRegular()) {
				return errors.ErrUnsupported // a pipe can be read only once
			}
			scanned = true
			return ingest.ScanValues(r.Ctx, path, ingest.ValueOptions{Stdin: r.Cmd.InOrStdin()}, visit)
		}}
	}
	matched, err := compare.Match(r.Ctx, sources, r.Threads)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		r.Notef("read %s from %s", humanize.FormatCount(matched.Counts[i], "score"), path)
		if total := matched.Totals[i]; math.Abs(total-1) > 1e-6 {
			r.Notef("  they sum to %.6g, and were scaled to 1", total)
		}
		missing := matched.Names.Len() - matched.Counts[i]
		if missing > 0 {
			r.Notef("  it lacks %s of the other file, counted as 0", humanize.FormatCount(missing, "node"))
		}
		r.Report([]string{"only_in_b", "only_in_a"}[i], missing)
	}
	return matched, nil
}

func runCompare(r *cli.Run, paths []string, top, movers int, perNodePath string) (err error) {
	matched, err := readScoreFiles(r, paths)
	if err != nil {
		return err
	}
	names := matched.Names
	moveColumns := []table.Column{table.Node("node", names), table.Float("score_a"), table.Float("score_b"), table.Int("position_a"), table.Int("position_b")}
	var perNode *table.Writer
	if perNodePath != "" {
		if perNode, err = r.NewTableFile(perNodePath, slices.Concat(moveColumns, []table.Column{table.Float("relative_change"), table.Text("status")})...); err != nil {
			return err
		}
	}
	r.BeginPhase(cli.Solve)
	agreement, err := compare.Compare(matched.Scores[0], matched.Scores[1], top, names)
	if err != nil {
		return err
	}
	if perNode != nil {
		moves := matched.ListMoves()
		err = perNode.Rows(r.Ctx, len(moves), func(row *table.Row, i int) {
			relativeChange := math.NaN()
			if m := moves[i]; m.Status == compare.Kept {
				relativeChange = (m.Scores[1] - m.Scores[0]) / m.Scores[0]
			}
			appendMove(row, names, moves[i]).Finite(relativeChange).Text(string(moves[i].Status))
		})
	}
	moves := matched.FindMovers(movers)
	r.Report("nodes", names.Len())
	r.Notef("top_overlap is that of the first %s", humanize.FormatCount(min(top, names.Len()), "node"))
	w := r.NewTable(append([]table.Column{table.Text("measure"), table.Float("value")}, moveColumns...)...)
	for _, m := range []struct {
		name  string
		value float64
	}{{"total_variation", agreement.TotalVariation}, {"kendall_tau", agreement.KendallTau}, {"top_overlap", agreement.TopOverlap}} {
		r.Report(m.name, m.value)
		err = cmp.Or(err, w.Row().Text(m.name).Finite(m.value).Empty().Empty().Empty().Empty().Empty().End())
	}
	return cmp.Or(err, w.Rows(r.Ctx, len(moves), func(row *table.Row, i int) {
		m, measure := moves[i], string(moves[i].Status)
		if m.Status == compare.Kept {
			measure = "mover"
		}
		appendMove(row.Text(measure).Float(m.Scores[1]-m.Scores[0]), names, m)
	}))
}

// appendMove adds the node, its scores and its positions, which are empty in a file that lacks it.
func appendMove(row *table.Row, names *graph.Names, m compare.Move) *table.Row {
	row.Name(names, m.Node)
	for side, score := range m.Scores {
		if m.Positions[side] == 0 {
			score = math.NaN()
		}
		row.Finite(score)
	}
	return row.IntOrEmpty(m.Positions[0], 0).IntOrEmpty(m.Positions[1], 0)
}
