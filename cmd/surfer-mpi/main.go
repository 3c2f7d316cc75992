// Command surfer-mpi is surfer rank across the processes of an MPI job. It is a
// separate program because loading MPI links a binary to the system's C library.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/cluster"
)

func main() {
	root := cli.NewGroup(&cobra.Command{Use: "surfer-mpi", Short: "Rank a stored graph across the processes of an MPI job"}, newRankCommand())
	os.Exit(cli.Main(root))
}

// A process is one member of the job. Process 0 writes all messages and outputs.
type process struct{ job *cluster.Job }

// cleanupDelay is how long the other processes wait after an interrupt, so that
// process 0 can remove its temporary files before the launcher kills it.
const cleanupDelay = 500 * time.Millisecond

func newRankCommand() *cobra.Command {
	p := new(process)
	cmd := cli.NewRankCommand(p.load, cli.StoredFlags)
	cmd.Use = "rank G.surf"
	cmd.Long = `Compute PageRank as surfer rank does, across the processes of an MPI job.

Every process must see G.surf, which surfer convert makes. Process 0 writes the
outputs and the checkpoint. --threads and --memory are for each process; by
default those on one machine share it evenly.`
	cmd.Example = `  mpirun -n 4 --bind-to none surfer-mpi rank web.surf -o scores.parquet
  srun surfer-mpi rank web.surf -o scores.tsv.zst --checkpoint saved/`
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		for _, flag := range []string{"teleport", "dangling", "start"} {
			if cmd.Flags().Lookup(flag).Value.String() == "-" {
				return fmt.Errorf("--%s: only process 0 gets standard input, so pass a file that every process can read", flag)
			}
		}
		if len(args) != 1 || args[0] == "-" {
			return errors.New("expected one stored graph: create it with surfer convert FILE... -o G.surf")
		}
		return nil
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if p.job, err = cluster.Join(cmd.Context()); err != nil {
			return cli.WrapFailure(err)
		}
		// mpirun attaches a pseudo-terminal even when its own output is a file, which would
		// then receive only the first rows.
		cmd.SetOut(struct{ io.Writer }{cmd.OutOrStdout()})
		if p.job.Process() > 0 {
			disableOutput(cmd)
		}
		err = run(cmd, args)
		// The others wait here while process 0 writes, since some launchers end a
		// job soon after its first exit.
		notified := !errors.Is(p.job.Leave(cmd.Context(), err), cluster.ErrLost)
		if p.job.Process() > 0 && cmd.Context().Err() != nil {
			time.Sleep(cleanupDelay)
		}
		if p.job.Process() > 0 && notified {
			return nil // the launcher would kill process 0 before it printed the error
		}
		return err
	}
	return cmd
}

// disableOutput keeps a process from writing anything.
func disableOutput(cmd *cobra.Command) {
	cmd.SetOut(io.Discard)
	for flag, value := range map[string]string{"output": "", "report": "", "trace": "", "quiet": "true"} {
		_ = cmd.Flags().Lookup(flag).Value.Set(value) // these values are valid
	}
	if checkpoint := cmd.Flags().Lookup("checkpoint").Value; checkpoint.String() != "" {
		_ = checkpoint.Set(".") // it takes part in saving, but does not access the directory
	}
}

// load is the [cli.Engine].
func (p *process) load(r *cli.Run, paths []string, opt ingest.Options) (cli.Ranker, error) {
	share := p.job.Share()
	r.Threads = cmp.Or(r.Threads, share.Threads)
	runtime.GOMAXPROCS(min(r.Threads, runtime.GOMAXPROCS(0)))
	if err := r.LimitMemory(cmp.Or(opt.Memory, share.Memory)); err != nil {
		return cli.Ranker{}, err
	}
	g, err := p.job.Open(r.Ctx, paths[0], cluster.Resources{Threads: r.Threads, Memory: r.Memory})
	if errors.Is(err, graph.ErrNotStored) {
		err = fmt.Errorf("%w; surfer convert %s -o G.surf makes one", err, paths[0])
	}
	if err != nil {
		return cli.Ranker{}, err
	}
	ranker := cli.Ranker{Names: graph.DenseNames(g.Nodes()), Silent: p.job.Process() > 0}
	if !ranker.Silent || slices.ContainsFunc([]string{"from", "teleport", "dangling", "start"}, r.Changed) {
		if ranker.Names, err = g.Names(r.Ctx); err != nil {
			return cli.Ranker{}, err
		}
	}
	p.reportGraph(r, g)
	ranker.Rank = func(ctx context.Context, opt rank.Options) (rank.Result, error) {
		if opt.Memory > 0 {
			opt.Memory = max(1, opt.Memory-ranker.Names.Bytes())
		}
		return g.PageRank(ctx, opt)
	}
	return ranker, nil
}

func (p *process) reportGraph(r *cli.Run, g *cluster.Graph) {
	r.Announce(g, ingest.Summary{Format: ingest.Stored})
	r.Report("processes", p.job.Processes())
	r.Report("exchange_bytes", g.Exchanged())
	r.Notef("processes: %d, with %s each; an exchange of scores is %s", p.job.Processes(), humanize.FormatCount(r.Threads, "thread"), humanize.FormatCount(g.Exchanged(), "byte"))
	if !r.Changed("threads") && os.Getenv("OMPI_MCA_orte_bound_at_launch")+os.Getenv("OMPI_MCA_prte_bound_at_launch") != "" && runtime.NumCPU() <= 2 {
		r.Notef("  mpirun has bound each process to one core: if the machines have more, give it --bind-to none")
	}
}
