package command

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/export"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
)

func newConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert FILE...",
		Short: "Store a graph ready to rank, or write it in another format",
		Long: `Store a graph as G.surf, which every command opens without parsing, or write it
as an edge list or in Matrix Market format.

The output reads back as the same graph. An edge list gives each isolated node a
row of weight 0. Matrix Market numbers nodes from 1, so for G.mtx any other names
are written to G.nodes.tsv, which --nodes reads.`,
		Example: `  surfer convert parts/ -o web.surf --memory 8GiB
  surfer convert cnr-2000.graph -o cnr-2000.tsv.zst
  surfer convert all_inlinks.csv --repeats once -o links.parquet
  surfer convert links.tsv --group domain --loops drop -o sites.mtx`,
		Args: cli.RequireFiles,
	}
	input := cli.InputFlags(cmd)
	outEdges := cmd.Flags().Bool("out-edges", false, "also store the out-edges in G.surf, for ppr and chain")
	reorder := cmd.Flags().Bool("reorder", false, "renumber the nodes by cluster, to rank faster; =false never does (default: for G.surf, if it helps)")
	const outputHelp = "write the graph to `FILE`: .surf, or .tsv, .csv, .jsonl, .parquet or .mtx with .gz or .zst"
	return cli.RegisterRaw(cmd, outputHelp, func(r *cli.Run, args []string) error {
		write, err := selectGraphWriter(r.OutputPath, *outEdges)
		if err != nil {
			return err
		}
		g, _, err := r.Load(args, input.Options())
		if err != nil {
			return err
		}
		r.BeginPhase(cli.Write)
		// Nodes 0 to n−1 keep their numbers unless asked, since programs index arrays by them.
		if !r.Changed("reorder") && isStoredPath(r.OutputPath) && g.Names().Bytes() > 0 {
			if *reorder, err = g.ShouldReorder(); err != nil {
				return err
			}
		}
		if *reorder {
			reordered, err := g.Reorder(r.Ctx)
			if err != nil {
				return err
			}
			if reordered != g {
				r.Notef("renumbered the nodes by cluster, to rank faster; their names are unchanged")
				return errors.Join(write(r, reordered), reordered.Close())
			}
			if r.Changed("reorder") {
				r.Notef("--reorder found no better order, and kept the existing one")
			}
		}
		return write(r, g)
	})
}

func isStoredPath(path string) bool { return strings.EqualFold(filepath.Ext(path), ".surf") }

// selectGraphWriter returns the writer that the extensions of path select.
func selectGraphWriter(path string, outEdges bool) (func(*cli.Run, *graph.CSR) error, error) {
	switch isStored := isStoredPath(path); {
	case isStored && outEdges:
		return func(r *cli.Run, g *graph.CSR) error { return g.WriteWithOutEdges(r.Ctx, r.Output()) }, nil
	case isStored:
		return func(r *cli.Run, g *graph.CSR) error { return g.Write(r.Ctx, r.Output()) }, nil
	case outEdges:
		return nil, cli.Usagef("--out-edges requires a .surf output, got %s", path)
	}
	if _, uncompressed := table.DetectCompression(path); strings.EqualFold(filepath.Ext(uncompressed), ".mtx") {
		return writeMatrixMarket, nil
	}
	if _, _, err := table.DetectFormat(path); err != nil {
		return nil, cli.Usagef("%s: expected .surf, or .tsv, .csv, .jsonl, .parquet or .mtx, optionally with .gz or .zst", path)
	}
	return writeEdgeList, nil
}

func writeEdgeList(r *cli.Run, g *graph.CSR) error {
	edges, err := export.ListEdges(r.Ctx, g)
	if err != nil {
		return err
	}
	rows := edges.WithIsolatedNodes()
	if rows.Len > edges.Len {
		r.Notef("%s with no edge: each has a row of weight 0", humanize.FormatCount(rows.Len-edges.Len, "node"))
	}
	return rows.WriteTable(r.Ctx, r.NewTable)
}

func writeMatrixMarket(r *cli.Run, g *graph.CSR) error {
	if g.HasRates() {
		return errors.New("the weights are rates, which Matrix Market cannot record: write .surf or an edge list, or rename the column to weight")
	}
	if !export.NamesAreRowNumbers(g.Names()) {
		_, uncompressed := table.DetectCompression(r.OutputPath)
		path := uncompressed[:len(uncompressed)-len(".mtx")] + ".nodes.tsv" + r.OutputPath[len(uncompressed):]
		r.Notef("rows are numbered from 1: --nodes %s restores the names", path)
		err := export.WriteRowNames(r.Ctx, g.Names(), func(columns ...table.Column) (*table.Writer, error) { return r.NewTableFile(path, columns...) })
		if err != nil {
			return err
		}
	}
	edges, err := export.ListEdges(r.Ctx, g)
	if err != nil {
		return err
	}
	return edges.WriteMatrixMarket(r.Ctx, r.Output(), r.OutputPath, r.Threads)
}
