package command

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
)

func newGenerateCommand() *cobra.Command {
	return cli.NewGroup(&cobra.Command{Use: "generate", Short: "Stream a seeded synthetic graph"},
		newModelCommand("web", "A crawl in URL order: hosts, menus, local links, dangling pages", "about 13", gen.Web),
		newModelCommand("domain", "Common Crawl's domain graph: no locality, 64% dangling nodes", "about 33", gen.Domain),
		newModelCommand("rmat", "Graph500 R-MAT: skewed degrees and no locality", "16, minus duplicates", gen.RMAT))
}

func newModelCommand(name, short, degree string, model func(gen.Options) (*gen.Graph, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Long:  short + ".\n\nEdges are written as two ids a line, sorted, without repeats or a header.",
		Example: "  surfer generate " + name + " --scale 20 | surfer rank - --top 5\n" +
			"  surfer generate " + name + " --nodes 120000000 --degree 37 -o big.tsv.zst",
		Args: cobra.NoArgs,
	}
	var opt gen.Options
	var scale int
	cmd.Flags().IntVar(&scale, "scale", 16, "generate 2^`S` nodes")
	cmd.Flags().IntVar(&opt.Nodes, "nodes", 0, "generate `N` nodes, instead of --scale")
	cmd.MarkFlagsMutuallyExclusive("scale", "nodes")
	cmd.Flags().Float64Var(&opt.Degree, "degree", 0, "target mean out-degree `D` (default: "+degree+")")
	cli.AddSeedFlag(cmd, &opt.Seed)
	return cli.RegisterRaw(cmd, "write the edges to `FILE`: .tsv, .txt or .csv, with .gz or .zst", func(r *cli.Run, _ []string) error {
		if scale < 0 || scale > 31 {
			return cli.Usagef("--scale must be in [0, 31], got %d", scale)
		}
		if !r.Changed("nodes") {
			opt.Nodes = 1 << scale
		}
		if r.Changed("degree") && opt.Degree == 0 {
			return cli.Usagef("--degree must be > 0, got 0")
		}
		g, err := model(opt)
		if err != nil {
			return cli.Usagef("%w", err)
		}
		return writeGenerated(r, g)
	})
}

func writeGenerated(r *cli.Run, g *gen.Graph) error {
	compression, rest := table.DetectCompression(r.OutputPath)
	separator := byte('\t')
	switch ext := strings.ToLower(filepath.Ext(rest)); {
	case ext == ".csv":
		separator = ','
	case !slices.Contains([]string{"", ".tsv", ".txt", ".edges", ".el"}, ext):
		return cli.Usagef("%s: generate writes text: for %s, pipe it into surfer convert -", r.OutputPath, ext)
	}
	r.BeginPhase(cli.Write)
	if r.OnTerminal() {
		w := r.NewTable(table.Int("source"), table.Int("target"))
		for u, v := range g.Edges() {
			if w.CountWritable(1) == 0 {
				r.Notef("... and more: use -o FILE or a pipe to get every edge")
				break
			}
			if err := w.Row().Int(int64(u)).Int(int64(v)).End(); err != nil {
				return err
			}
		}
		return nil
	}
	bar := new(cli.Bar)
	if r.OutputPath != "" {
		bar = r.ShowProgress("generating")
	}
	var blocks, edges, dangling atomic.Int64
	err := table.WriteChunks(r.Ctx, r.Output(), compression, r.Threads, g.Blocks(), func(text []byte, block int) []byte {
		var source []byte
		var blockEdges, blockDangling int64
		for u, targets := range g.Block(block) {
			source = append(strconv.AppendUint(source[:0], uint64(u), 10), separator)
			for _, v := range targets {
				text = append(strconv.AppendUint(append(text, source...), uint64(v), 10), '\n')
			}
			blockEdges += int64(len(targets))
			if len(targets) == 0 {
				blockDangling++
			}
		}
		dangling.Add(blockDangling)
		bar.Set(float64(blocks.Add(1))/float64(g.Blocks()), humanize.FormatCount(edges.Add(blockEdges), "edge"))
		return text
	})
	if err != nil {
		return err
	}
	r.Report("nodes", g.Nodes())
	r.Report("edges", edges.Load())
	r.Report("dangling", dangling.Load())
	r.Notef("generated %s (%s dangling) and %s", humanize.FormatCount(g.Nodes(), "node"), humanize.FormatCount(dangling.Load(), ""), humanize.FormatCount(edges.Load(), "edge"))
	return nil
}
