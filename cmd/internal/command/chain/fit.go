package chain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/chain"
)

// fitFlags holds the flags of the fit command.
type fitFlags struct {
	options      ingest.SequenceOptions
	order        int
	counts       bool
	criteriaPath string
}

func newFitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fit FILE...",
		Short: "Write the chain under which observed sequences are most likely",
		Long: `Write the chain under which observed sequences are most likely.

Each line is a sequence of states, delimited by tabs, semicolons, commas, pipes,
arrows or spaces. If every line has one state, the file is a sequence, or several
between blank lines. In a table with a column named state, as simulate writes, a
path, sequence, session or user column identifies the sequence of a row. Under a
header such as id,time1,time2, each row is a sequence; under path,count, it is a
path such as "a > b" and its number of occurrences. A missing value ends a sequence.

The columns written are source, target and weight, which the other commands read.
The summary gives the log-likelihood, AIC and BIC of each order up to --order.`,
		Example: chainExamples("fit", []string{"visits.txt -o chain.tsv", "weather.csv --counts", "visits.txt --order 3 --criteria orders.tsv"}),
		Args:    cli.RequireFiles,
	}
	f, flags := new(fitFlags), cmd.Flags()
	flags.IntVar(&f.order, "order", 1, "make the next state depend on the last `K`; states are then named like \"a > b\"")
	flags.BoolVar(&f.counts, "counts", false, "write the count of each transition instead of its probability")
	flags.StringVar(&f.criteriaPath, "criteria", "", "write the log-likelihood, AIC and BIC of each order to `FILE`")
	cli.DialectFlags(cmd, &f.options.Separator, &f.options.Header, &f.options.Quotes)
	flags.StringSliceVar(&f.options.Missing, "missing", nil, "comma-separated `MARKERS` of a missing value (default: "+strings.Join(ingest.DefaultMissing(), ",")+")")
	return cli.Register(cmd, f.run)
}

func (f *fitFlags) run(r *cli.Run, paths []string) error {
	fitter, err := chain.NewFitter(f.order)
	if err != nil {
		return cli.Usagef("--%v", err)
	}
	var criteriaTable *table.Writer
	if f.criteriaPath != "" {
		criteriaTable, err = r.NewTableFile(f.criteriaPath, table.Int("order"), table.Float("parameters"), table.Float("log_likelihood"), table.Float("aic"), table.Float("bic"))
	}
	f.options.Stdin = r.Cmd.InOrStdin()
	for i := 0; i < len(paths) && err == nil; i++ {
		err = ingest.ScanWindows(r.Ctx, paths[i], f.options, f.order+1, fitter.Add)
	}
	if err != nil {
		return cli.NameFlags(err)
	}
	if fitter.TransitionCount() == 0 {
		return fmt.Errorf("%s: no sequence has %d states", strings.Join(paths, ", "), f.order+1)
	}
	g, err := fitter.Build(r.Ctx)
	if err != nil {
		return err
	}
	r.ReportGraph(g)
	r.Report("transitions", fitter.TransitionCount())
	r.Notef("read %s between %s", humanize.FormatCount(int64(math.Round(fitter.TransitionCount())), "transition"), humanize.FormatCount(g.Nodes(), "state"))
	if g.Dangling() > 0 {
		r.Notef("wrote no row for %s never seen to be left", humanize.FormatCount(g.Dangling(), "state"))
	}
	if err := reportCriteria(r, fitter.CompareOrders(), criteriaTable); err != nil {
		return err
	}
	out, err := g.OutEdges(r.Ctx)
	if err != nil {
		return err
	}
	reportQuality(r, chain.Quality{Accuracy: chain.Estimated})
	return r.WriteEdges(g.Names(), len(out.Nodes), true, func(e int) (source, target graph.Node, weight float64) {
		source, weight = cli.FindEntryRow(out.Offsets, e), graph.Row{Weights: out.Weights}.Weight(e)
		if f.counts {
			return source, out.Nodes[e], weight * g.WeightUnit(source)
		}
		return source, out.Nodes[e], weight / g.OutWeight(source)
	})
}

// reportCriteria adds the criteria to the summary and the report, and to w unless it is nil.
func reportCriteria(r *cli.Run, criteria []chain.Criteria, w *table.Writer) error {
	for _, c := range criteria {
		r.Notef("order %d: log-likelihood %.8g, AIC %.8g, BIC %.8g", c.Order, c.LogLikelihood, c.AIC, c.BIC)
	}
	byAIC := slices.MinFunc(criteria, func(a, b chain.Criteria) int { return cmp.Compare(a.AIC, b.AIC) })
	byBIC := slices.MinFunc(criteria, func(a, b chain.Criteria) int { return cmp.Compare(a.BIC, b.BIC) })
	r.Notef("AIC is lowest at order %d, and BIC at order %d", byAIC.Order, byBIC.Order)
	r.Report("log_likelihood", criteria[len(criteria)-1].LogLikelihood)
	r.Report("best_order_by_aic", byAIC.Order)
	r.Report("best_order_by_bic", byBIC.Order)
	if w == nil {
		return nil
	}
	return w.Rows(r.Ctx, len(criteria), func(row *table.Row, order int) {
		c := criteria[order]
		row.Int(int64(order)).Float(c.Parameters).Float(c.LogLikelihood).Float(c.AIC).Float(c.BIC)
	})
}
