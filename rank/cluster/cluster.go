// Package cluster ranks a stored graph across the processes of an MPI job.
//
// Each process maps a range of the graph's rows, of about equal work, and holds their
// scores. Between passes it receives only the scores that its rows read (a halo
// exchange). The solver is that of package rank, and the result is identical on any
// number of processes.
//
// Every process must make the same calls in the same order. When one fails, the
// others' calls fail too, with its message. When one dies, MPI terminates them all,
// and the job can resume from [rank.Options.Checkpoint].
package cluster

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank/cluster/internal/mpi"
)

// A Job is one process's handle on an MPI job.
type Job struct {
	world          world
	process, count int
	share          Resources
}

// A world is the part of [mpi.World] that a job uses.
type world interface {
	Exchange(ctx context.Context, send [][]byte) ([][]byte, error)
	Leave(ctx context.Context, cause error) error
}

// Resources is what one process may use.
type Resources struct {
	Threads int   // 0 means every core
	Memory  int64 // in bytes; 0 means no limit
}

// ErrLost is wrapped by an error that could not be sent to the other processes,
// because a context was canceled. The process must exit, which terminates the job.
var ErrLost = mpi.ErrLost

// Join loads the system's MPI library, Open MPI or MPICH, and joins the job that
// mpirun or srun started. A process can do so once, and must call [Job.Leave].
func Join(ctx context.Context) (*Job, error) {
	w, err := mpi.Join(ctx)
	if err != nil {
		return nil, err
	}
	j := &Job{world: w, process: w.Rank, count: w.Size}
	return j, j.computeShare(ctx)
}

// Process returns the number of this process, from 0. Process 0 gets the results.
func (j *Job) Process() int { return j.process }

// Processes returns how many processes the job has.
func (j *Job) Processes() int { return j.count }

// Share returns this process's equal share of the cores and the memory that it has in
// common with other processes of the job.
func (j *Job) Share() Resources { return j.share }

func (j *Job) computeShare(ctx context.Context) error {
	host, _ := os.Hostname()
	status, _ := os.ReadFile("/proc/self/status") // only Linux binds processes to cores
	_, cores, _ := strings.Cut(string(status), "Cpus_allowed_list:")
	cores, _, _ = strings.Cut(cores, "\n")
	locations, err := j.allGatherMessage(ctx, []byte(host+"\n"+cores))
	if err != nil {
		return err
	}
	sameHost, sameCores := 0, 0
	for _, location := range locations {
		if otherHost, otherCores, _ := strings.Cut(string(location), "\n"); otherHost == host {
			sameHost++
			if otherCores == cores {
				sameCores++
			}
		}
	}
	j.share = Resources{max(1, runtime.GOMAXPROCS(0)/sameCores), memory.GetAvailableBytes() / int64(sameHost)}
	return nil
}

// allGatherMessage sends one message to every process, and returns what each sent.
func (j *Job) allGatherMessage(ctx context.Context, message []byte) ([][]byte, error) {
	return j.world.Exchange(ctx, slices.Repeat([][]byte{message}, j.count))
}

// Leave ends this process's participation in the job. A process that cannot continue
// passes the cause, which is sent to the others. The error is that of the first
// process that failed, if any. Further calls have no effect.
func (j *Job) Leave(ctx context.Context, cause error) error { return j.world.Leave(ctx, cause) }

// abort sends err to the other processes, leaves the job and returns err.
func (j *Job) abort(ctx context.Context, err error) error {
	_ = j.Leave(ctx, err) // err is the error to report
	return err
}
