package chain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank/chain"
)

func newAttributeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attribute FILE...",
		Short: "Attribute conversions to channels by their removal effects",
		Long: `Attribute conversions to channels by their removal effects.

The input has the columns path, such as "search > email", and total_conversions, and
optionally total_conversion_value and total_null. A channel's removal_effect is the
fraction of conversions that the fitted chain loses without it. The total conversions
and value are divided among the channels in proportion to their effects.`,
		Example: chainExamples("attribute", []string{"paths.csv -o channels.csv", "paths.csv --order 2"}),
		Args:    cli.RequireFiles,
	}
	var options ingest.SequenceOptions
	opt := chain.DefaultOptions()
	order := cmd.Flags().Int("order", 1, "make the next channel depend on the last `K`")
	addSolverFlags(cmd, &opt)
	cli.DialectFlags(cmd, &options.Separator, &options.Header, &options.Quotes)
	return cli.Register(cmd, func(r *cli.Run, paths []string) error {
		attributor, err := chain.NewAttributor(*order)
		if err != nil {
			return cli.Usagef("--%v", err)
		}
		options.Stdin, opt.Threads = r.Cmd.InOrStdin(), r.Threads
		rowCount, err := 0, cli.CheckTol(opt.Tol)
		for i := 0; i < len(paths) && err == nil; i++ {
			err = ingest.ScanConversionPaths(r.Ctx, paths[i], options, func(path ingest.Path) error {
				rowCount++
				return attributor.Add(path.States, path.Conversions, path.Nulls, path.Value)
			})
		}
		if err != nil {
			return cli.NameFlags(err)
		}
		r.BeginPhase(cli.Solve)
		a, err := attributor.Attribute(r.Ctx, opt)
		r.Notef("read %s through %s", humanize.FormatCount(rowCount, "path"), humanize.FormatCount(len(a.Channels), "channel"))
		c := &chainRun{Run: r}
		if err := c.recordResult(a.Quality, err); err != nil {
			return cmp.Or(r.Ctx.Err(), fmt.Errorf("%s: %w", strings.Join(paths, ", "), err))
		}
		columns := []table.Column{table.Text("channel"), table.Float("removal_effect"), table.Float("conversions"), table.Float("value")}
		return c.writeRows(len(a.Channels), columns, func(row *table.Row, i int) {
			row.Text(a.Channels[i]).Float(a.RemovalEffect[i]).Float(a.Conversions[i]).Float(a.Value[i])
		})
	})
}
