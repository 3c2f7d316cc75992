package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
)

// An Engine loads a graph for [NewRankCommand].
type Engine func(r *Run, paths []string, opt ingest.Options) (Ranker, error)

// A Ranker is a graph that is ready to be ranked.
type Ranker struct {
	Graph *graph.CSR // nil if the graph is distributed
	Names *graph.Names
	Rank  func(ctx context.Context, opt rank.Options) (rank.Result, error)

	Silent bool // another process writes the scores
}

// LoadLocal is the [Engine] that works in this process alone.
func LoadLocal(r *Run, paths []string, opt ingest.Options) (Ranker, error) {
	g, _, err := r.Load(paths, opt)
	if err != nil {
		return Ranker{}, err
	}
	return Ranker{Graph: g, Names: g.Names(), Rank: func(ctx context.Context, opt rank.Options) (rank.Result, error) {
		return rank.PageRank(ctx, g, opt)
	}}, nil
}

// rankFlags holds the flags of the rank command.
type rankFlags struct {
	input                 *Input
	teleport              *TeleportFlags
	opt                   rank.Options
	top                   int
	columns               []string
	start, trace, trusted string
}

// NewRankCommand returns the rank command, run by the given engine, with the flags that
// inputFlags adds.
func NewRankCommand(engine Engine, inputFlags func(*cobra.Command) *Input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rank FILE...",
		Short: "Compute PageRank, with a proved error bound",
		Long: `Compute PageRank and write node and score, highest first.

FILE is a file, a directory of parts, or - for standard input, compressed or not.
--tol is the distance from the exact answer: half the sum of all the errors.`,
		Example: `  surfer rank links.tsv.gz --top 10
  surfer rank parts/ -o scores.parquet --report run.json
  surfer rank links.csv --from example.org --damping 0.9
  surfer rank today.tsv --start yesterday-scores.tsv`,
		Args: RequireFiles,
	}
	f, flags := new(rankFlags), cmd.Flags()
	flags.IntVar(&f.top, "top", 0, "write only the first `K` nodes (default: all)")
	f.teleport = AddModelFlags(cmd, &f.opt)
	ChoiceFlag(cmd, &f.opt.Method, "method", "solver; auto is the fastest, power the textbook iteration", rank.Methods()...)
	flags.IntVar(&f.opt.Iterations, "iterations", 0, "take exactly `N` power steps")
	flags.IntVar(&f.opt.MaxIterations, "max-iterations", 0, "stop after `N` iterations (default: enough for --tol)")
	cmd.MarkFlagsMutuallyExclusive("iterations", "max-iterations")
	flags.StringVar(&f.start, "start", "", "start from earlier `SCORES`, matched by name")
	flags.StringSliceVar(&f.columns, "columns", nil, "add a `LIST` of columns: "+strings.Join(columnNames, ", "))
	flags.StringVar(&f.trusted, "trusted", "", "add TrustRank and spam mass columns, for the trusted nodes in `FILE`")
	flags.StringVar(&f.trace, "trace", "", "write each iteration's step, bound and time to `FILE`")
	flags.StringVar(&f.opt.Checkpoint, "checkpoint", "", "save progress in the directory `DIR`, and resume from it")
	Register(cmd, func(r *Run, args []string) error { return f.run(r, engine, args) })
	f.input = inputFlags(cmd)
	return cmd
}

// check validates the flags before any work is done.
func (f *rankFlags) check(r *Run, args []string) error {
	if err := cmp.Or(r.CheckAtLeast("top", 1), r.CheckAtLeast("iterations", 1), r.CheckAtLeast("max-iterations", 1)); err != nil {
		return err
	}
	if f.opt.Iterations > 0 {
		if r.Changed("method") && f.opt.Method != rank.Power && f.opt.Method != rank.Auto {
			return Usagef("--iterations counts power steps: use --max-iterations with --method %s", f.opt.Method)
		}
		f.opt.Method = rank.Power
	}
	return cmp.Or(CheckDamping(f.opt.Damping, args), CheckTol(f.opt.Tol), f.teleport.Check(), CheckReadable(f.start), CheckReadable(f.trusted), checkColumnNames(f.columns))
}

// prepareCheckpoint validates the directory before a long load, and removes the
// temporary output files of a killed run.
func (f *rankFlags) prepareCheckpoint(r *Run) error {
	if f.opt.Checkpoint == "" {
		return nil
	}
	if directory := findInputDirectory(f.opt.Checkpoint, slices.Concat(r.args, f.input.Options().Nodes)); directory != "" {
		return Usagef("--checkpoint %s is in the input directory %s, whose files are all read as parts: use another", f.opt.Checkpoint, directory)
	}
	for _, file := range r.files {
		file.RemoveStaleFiles()
	}
	if err := os.MkdirAll(f.opt.Checkpoint, 0o777); err != nil {
		return fmt.Errorf("--checkpoint: %w", err)
	}
	return nil
}

func (f *rankFlags) run(r *Run, engine Engine, args []string) (err error) {
	if err := f.check(r, args); err != nil {
		return err
	}
	var trace *table.Writer
	if f.trace != "" {
		trace, err = r.NewTableFile(f.trace, table.Int("iteration"), table.Float("tv_step"), table.Float("error_bound"), table.Float("seconds"))
		if err != nil {
			return err
		}
	}
	if err := f.prepareCheckpoint(r); err != nil {
		return err
	}
	g, err := engine(r, args, f.input.Options())
	if err != nil {
		return err
	}
	r.BeginPhase(Load)
	freeBytes, err := f.checkOutputMemory(r, g)
	if err != nil {
		return err
	}
	opt := f.opt
	if err := f.teleport.Apply(r, g.Names, &opt); err != nil {
		return err
	}
	if opt.Start, err = f.readWarmStart(r, g.Names); err != nil {
		return err
	}
	if g.Graph == nil && (f.trusted != "" || f.columns != nil) {
		return Usagef("--trusted and --columns need the whole graph in one process: use surfer rank")
	}
	var trusted ingest.Vector
	if f.trusted != "" {
		if trusted, err = r.ReadDistribution(f.trusted, g.Names); err != nil {
			return err
		}
	}

	r.BeginPhase(Solve)
	opt.Threads, opt.Memory, opt.Observe = r.Threads, r.Memory, newObserver(r.ShowProgress("ranking"), trace, opt)
	result, solveErr := g.Rank(r.Ctx, opt)
	if solveErr != nil && !errors.Is(solveErr, rank.ErrNotConverged) {
		return solveErr
	}
	if opt.Iterations > 0 && r.Changed("tol") && !result.Converged {
		solveErr = fmt.Errorf("%w: the error bound is %s after %s", rank.ErrNotConverged, humanize.FormatBound(result.ErrorBound), humanize.FormatCount(result.Iterations, "iteration"))
	}
	var columns []nodeColumn
	if f.columns != nil {
		if columns, err = computeColumns(r, g.Graph, result.Scores, f.columns); err != nil {
			return err
		}
	}
	if trusted.Values != nil {
		trustColumns, err := computeTrustColumns(r, g.Graph, opt, result.Scores, trusted.Values)
		if trustColumns == nil {
			return err
		}
		columns, solveErr = append(columns, trustColumns...), cmp.Or(solveErr, err)
	}
	r.BeginPhase(Write)
	r.limitResidentEdges(freeBytes)
	if freeBytes < r.Memory/2 {
		debug.FreeOSMemory()
	}
	if result.Streamed {
		r.Notef("streamed the edges from disk, to stay within %s", memory.FormatSize(r.Memory))
	}
	if result.StartIgnored {
		r.Notef("--start was not applied: with zeros in the teleport vector it needs the out-edges, which are unavailable under MPI or this --memory")
		r.Report("start_ignored", true)
	}
	if result.Resumed > 0 {
		r.Notef("resumed from %s after %s", opt.Checkpoint, humanize.FormatCount(result.Resumed, "iteration"))
		r.Report("resumed", result.Resumed)
	}
	r.Report("iterations", result.Iterations)
	r.Report("passes", result.Passes)
	r.Report("error_bound", result.ErrorBound)
	r.Report("converged", result.Converged)
	r.Notef("ranked with damping %v in %s and %.2f s: error at most %s (total variation)",
		opt.Damping, humanize.FormatCount(result.Iterations, "iteration"), r.Seconds(Solve), humanize.FormatBound(result.ErrorBound))
	if err := f.write(r, g.Names, result, columns); err != nil && !errors.Is(err, errBrokenPipe) {
		return err
	}
	return solveErr
}

// rowGroupBytes is what each thread holds while it writes Parquet.
const rowGroupBytes = 12 << 20

// checkOutputMemory fails early if the scores could not be sorted within the limit.
// It returns the bytes that will be free while sorting.
func (f *rankFlags) checkOutputMemory(r *Run, g Ranker) (freeBytes int64, err error) {
	names := g.Names
	if r.Memory == 0 || g.Silent {
		return math.MaxInt64, nil
	}
	n, rows := int64(names.Len()), cmp.Or(f.top, names.Len())
	if f.top == 0 && r.OnTerminal() {
		rows = r.TerminalRows
	}
	sorted := min(n, 2*min(n, int64(rows))+256) // what rank.Top holds
	requiredBytes := memory.BaselineBytes(parallel.ResolveThreadCount(r.Threads)) + names.Bytes() + 8*n + 24*sorted
	if format, _, _ := table.DetectFormat(r.OutputPath); format == table.Parquet {
		requiredBytes += min(int64(parallel.ResolveThreadCount(r.Threads))*rowGroupBytes, 100*sorted)
	}
	freeBytes = memory.UsableBytes(r.Memory) - requiredBytes
	if freeBytes < 0 {
		// Suggest a limit that also suffices for the solve.
		return 0, memory.NewLimitError("sorting the scores", max(requiredBytes, requiredBytes-24*sorted+16*n)+memory.BaselineBytes(0), r.Memory)
	}
	return freeBytes, nil
}

// readWarmStart reads --start. Removed nodes are skipped, and new ones start at 0.
func (f *rankFlags) readWarmStart(r *Run, names *graph.Names) ([]float64, error) {
	if f.start == "" {
		return nil, nil
	}
	start, err := r.ReadVector(f.start, names, ingest.ValueOptions{SkipUnknown: true})
	if err != nil {
		return nil, err
	}
	if !hasPositive(start.Values) {
		r.Notef("used a cold start, since %s scores no node of this graph", f.start)
		return nil, nil
	}
	r.Notef("read start scores for %s; %s new, %s removed", humanize.FormatCount(start.Matched, "node"), humanize.FormatCount(names.Len()-start.Matched, ""), humanize.FormatCount(start.Unknown, ""))
	return start.Values, nil
}

// newObserver returns a callback that updates bar and writes to trace, which may be nil.
func newObserver(bar *Bar, trace *table.Writer, opt rank.Options) func(rank.Step) {
	var first, done float64
	return func(s rank.Step) {
		if trace != nil {
			// Closing the table reports any error.
			_ = trace.Row().Int(int64(s.Iteration)).Float(s.TVStep).Finite(s.ErrorBound).Float(s.Elapsed.Seconds()).End()
		}
		first = cmp.Or(first, s.TVStep)
		if opt.Iterations > 0 {
			done = float64(s.Iteration) / float64(opt.Iterations)
		} else if now := math.Log(s.TVStep/first) / math.Log(opt.Tol*(1-opt.Damping)/first); now > done {
			done = now // steps shrink geometrically
		}
		bar.Set(done, fmt.Sprintf("iteration %d, step %.1e", s.Iteration, s.TVStep))
	}
}

func (f *rankFlags) write(r *Run, names *graph.Names, result rank.Result, extra []nodeColumn) error {
	rows := len(result.Scores)
	if f.top > 0 {
		rows, r.TerminalRows = min(rows, f.top), 0
	}
	columns := []table.Column{table.Node("node", names), table.Float("score")}
	for _, column := range extra {
		columns = append(columns, column.Column)
	}
	w := r.NewTable(columns...)
	order := rank.Top(result.Scores, w.CountWritable(rows)+1, names)
	for f.top > 0 && rows > 0 && result.Scores[order[rows-1]] == 0 {
		rows-- // unreachable nodes are not among the top
	}
	if f.top > 0 && rows > 0 {
		certain := min(rows, result.Certain(order))
		r.Report("certain", certain)
		r.Notef("the bound proves the first %s of %s", humanize.FormatCount(certain, ""), humanize.FormatCount(rows, "position"))
	}
	bar := new(Bar)
	if r.OutputPath != "" {
		bar = r.ShowProgress("writing")
	}
	return w.Rows(r.Ctx, rows, func(row *table.Row, i int) {
		if i%(1<<16) == 0 {
			bar.Set(float64(i)/float64(rows), "")
		}
		if i%64 == 0 { // fetch the next scores together, so that their cache misses overlap
			sum := 0.0
			for _, v := range order[i:min(i+64, len(order))] {
				sum += result.Scores[v]
			}
			runtime.KeepAlive(sum)
		}
		row.Name(names, order[i]).Float(result.Scores[order[i]])
		for _, column := range extra {
			column.appendCell(row, order[i])
		}
	})
}
