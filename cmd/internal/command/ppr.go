package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/ppr"
)

type pprFlags struct {
	input       *cli.Input
	dangling    *cli.TeleportFlags
	opt         ppr.Options
	template    ppr.Query
	queriesPath string
	skipUnknown bool
}

func newPPRCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ppr --queries Q FILE...",
		Short: "Answer many personalised PageRank queries, with proved top k",
		Long: `Write the top nodes of personalised PageRank for each query in Q.

Q lists a node on each line, each its own query, or has the columns query, node
and optionally weight. The scores are those of surfer rank --from. Each is within
--tol of the exact score, and no omitted node's exact score exceeds the last
written one by more than twice that. Unreachable nodes are never written.`,
		Example: `  surfer ppr links.tsv.gz --queries seeds.txt --exclude seeds -o related.parquet
  surfer ppr web.surf --queries baskets.csv --top 20 --exclude neighbors`,
		Args: cli.RequireFiles,
	}
	f, flags := &pprFlags{opt: ppr.DefaultOptions()}, cmd.Flags()
	flags.StringVar(&f.queriesPath, "queries", "", "the `FILE` of queries")
	flags.IntVar(&f.template.Top, "top", 50, "write at most `K` nodes for each query")
	flags.Float64Var(&f.opt.Tol, "tol", f.opt.Tol, "largest absolute error `T` of any score")
	cli.ChoiceFlag(cmd, &f.template.Exclude, "exclude", "omit the seeds, or the seeds and the targets of their edges", ppr.ExcludeSeeds, ppr.ExcludeNeighbors)
	flags.BoolVar(&f.skipUnknown, "skip-unknown", false, "count seeds that are not in the graph, instead of stopping")
	cli.AddDampingFlag(cmd, &f.opt.Damping)
	f.dangling = cli.AddDanglingFlag(cmd)
	cli.Register(cmd, f.run)
	f.input = cli.InputFlags(cmd)
	return cmd
}

func (f *pprFlags) run(r *cli.Run, args []string) error {
	if f.queriesPath == "" {
		return cli.Usagef("--queries FILE is required")
	}
	if f.queriesPath == "-" && slices.Contains(args, "-") {
		return cli.Usagef("standard input cannot supply both the graph and the queries")
	}
	if err := cmp.Or(r.CheckAtLeast("top", 1), cli.CheckDamping(f.opt.Damping, args), cli.CheckTol(f.opt.Tol), f.dangling.Check(), cli.CheckReadable(f.queriesPath)); err != nil {
		return err
	}
	g, _, err := r.Load(args, f.input.Options())
	if err != nil {
		return err
	}
	r.BeginPhase(cli.Load)
	var policy rank.Options
	if err := f.dangling.Apply(r, g.Names(), &policy); err != nil {
		return err
	}
	labels, queries, err := f.readQueries(r, g.Names())
	if err != nil {
		return err
	}
	r.BeginPhase(cli.Solve)
	r.ShowProgress("preparing")
	f.opt.Dangling, f.opt.DanglingTo, f.opt.Threads, f.opt.Memory = policy.Dangling, policy.DanglingTo, r.Threads, r.Memory
	engine, err := ppr.New(r.Ctx, g, f.opt)
	if err != nil {
		return err
	}
	return writeAnswers(r, engine, g.Names(), labels, queries)
}

// readQueries returns the queries in order of first appearance, with their labels.
func (f *pprFlags) readQueries(r *cli.Run, names *graph.Names) (labels []string, queries []ppr.Query, err error) {
	indexOf, unknownCount := map[string]int{}, 0
	err = ingest.ScanQueries(r.Ctx, f.queriesPath, ingest.ValueOptions{Stdin: r.Cmd.InOrStdin()}, func(label, node []byte, weight float64) error {
		v, known := names.Lookup(string(node))
		if !known && f.skipUnknown {
			unknownCount++
			return nil
		}
		if !known {
			_, err := names.Resolve(string(node))
			return fmt.Errorf("%w (--skip-unknown skips such seeds)", err)
		}
		i, seen := indexOf[string(label)]
		if !seen {
			i, labels, queries = len(labels), append(labels, string(label)), append(queries, f.template)
			indexOf[labels[i]] = i
		}
		queries[i].Seeds = append(queries[i].Seeds, ppr.Seed{Node: v, Weight: weight})
		return nil
	})
	if err == nil && len(queries)+unknownCount == 0 {
		err = fmt.Errorf("%s: no queries: expected a node on each line", f.queriesPath)
	}
	for i, q := range queries {
		if err == nil && !slices.ContainsFunc(q.Seeds, func(seed ppr.Seed) bool { return seed.Weight > 0 }) {
			err = fmt.Errorf("%s: query %q has no seed with a positive weight", f.queriesPath, labels[i])
		}
	}
	r.Report("unknown_seeds", unknownCount)
	if unknownCount > 0 {
		r.Notef("skipped %s not in the graph", humanize.FormatCount(unknownCount, "seed"))
	}
	return labels, queries, err
}

func writeAnswers(r *cli.Run, engine *ppr.Engine, names *graph.Names, labels []string, queries []ppr.Query) (unproved error) {
	labelColumn := table.Node("query", names)
	if slices.ContainsFunc(labels, func(label string) bool { _, isNode := names.Lookup(label); return !isNode }) {
		labelColumn = table.Text("query")
	}
	w := r.NewTable(labelColumn, table.Int("position"), table.Node("node", names), table.Float("score"), table.Float("error_bound"))
	r.BeginPhase(cli.Solve)
	bar := new(cli.Bar)
	if r.OutputPath != "" {
		bar = r.ShowProgress("answering")
	}
	var answered, globalCount, rowCount, certain int
	errorBound := 0.0
	for result, err := range engine.QueryAll(r.Ctx, slices.Values(queries)) {
		if err != nil && !errors.Is(err, rank.ErrNotConverged) {
			return err
		}
		for i, entry := range result.Entries {
			if err := w.Row().Text(labels[answered]).Int(int64(i+1)).Name(names, entry.Node).Float(entry.Score).Float(entry.ErrorBound).End(); err != nil {
				return err
			}
		}
		if result.Global {
			globalCount++
		}
		answered, rowCount, certain = answered+1, rowCount+len(result.Entries), certain+result.Certain
		unproved, errorBound = cmp.Or(unproved, err), max(errorBound, result.ErrorBound)
		bar.Set(float64(answered)/float64(len(queries)), "")
	}
	r.BeginPhase(cli.Write)
	r.Report("queries", answered)
	r.Report("global_queries", globalCount)
	r.Report("certain", certain)
	r.Report("error_bound", errorBound)
	r.Notef("queries answered: %s, of which %s on the whole graph, in %.2f s: each score's error is at most %s",
		humanize.FormatCount(answered, ""), humanize.FormatCount(globalCount, ""), r.Seconds(cli.Solve), humanize.FormatBound(errorBound))
	r.Notef("the bounds prove %s of %s", humanize.FormatCount(certain, ""), humanize.FormatCount(rowCount, "position"))
	return unproved
}
