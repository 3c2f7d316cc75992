package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

// commandVariable makes the test binary act as surfer-mpi. It names a directory, where
// each process records its PID.
const commandVariable = "SURFER_MPI_TEST_PIDS"

func TestMain(m *testing.M) {
	if dir := os.Getenv(commandVariable); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(os.Getpid())), nil, 0o600); err != nil {
			panic(err)
		}
		main()
	}
	os.Exit(m.Run())
}

// A fixture is a directory that holds g.surf, in which jobs run.
type fixture struct {
	*testing.T
	dir, pids      string
	graph          *graph.CSR
	stdout, stderr bytes.Buffer
}

func newFixture(t *testing.T) *fixture {
	if _, err := exec.LookPath("mpirun"); err != nil {
		if os.Getenv("SURFER_REQUIRE_MPI") != "" {
			t.Fatal(err)
		}
		t.Skip("MPI is not installed: there is no mpirun (Debian: openmpi-bin)")
	}
	r := &fixture{T: t, dir: t.TempDir()}
	generator, err := gen.Web(gen.Options{Nodes: 20000, Seed: 1})
	r.check(err)
	r.graph, err = generator.Build(t.Context())
	r.check(err)
	var data bytes.Buffer
	r.check(errors.Join(r.graph.Write(t.Context(), &data), os.WriteFile(r.getPath("g.surf"), data.Bytes(), 0o600)))
	return r
}

func (r *fixture) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\n%s", err, &r.stderr)
	}
}

func (r *fixture) getPath(name string) string { return filepath.Join(r.dir, name) }

// newCommand returns surfer-mpi rank on the given number of processes, or with no
// launcher if that is 0. Open MPI uses the given transport, on loopback only.
func (r *fixture) newCommand(processes int, transport string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	r.check(err)
	args = slices.Concat([]string{self, "rank"}, args)
	if processes > 0 {
		args = slices.Concat([]string{"mpirun", "-n", strconv.Itoa(processes)}, args)
	}
	r.pids = r.TempDir()
	r.stdout.Reset()
	r.stderr.Reset()
	cmd := exec.CommandContext(r.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, &r.stdout, &r.stderr
	cmd.Env = append(os.Environ(), commandVariable+"="+r.pids, "GORACE=atexit_sleep_ms=0",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
		"OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_odls_base_sigkill_timeout=0", "OMPI_MCA_plm=isolated",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,"+transport, "OMPI_MCA_btl_tcp_if_include=127.0.0.0/8", "OMPI_MCA_oob_tcp_if_include=127.0.0.0/8")
	return cmd
}

const sharedMemory, tcp = "vader", "tcp"

// assertScores compares a table with the scores of one machine, bit for bit.
func (r *fixture) assertScores(table string, opt rank.Options) {
	r.Helper()
	expected, err := rank.PageRank(r.Context(), r.graph, opt)
	r.check(err)
	rows := strings.Split(strings.TrimSpace(table), "\n")[1:]
	if len(rows) != len(expected.Scores) {
		r.Fatalf("%d rows, expected %d", len(rows), len(expected.Scores))
	}
	for _, row := range rows {
		var node int
		var score float64
		if _, err := fmt.Sscan(row, &node, &score); err != nil || score != expected.Scores[node] {
			r.Fatalf("actual %q, expected %v", row, expected.Scores[node])
		}
	}
}

func TestProcessesMatchSingleProcess(t *testing.T) {
	r := newFixture(t)
	opt := rank.DefaultOptions()
	opt.Teleport = make([]float64, r.graph.Nodes())
	opt.Teleport[0], opt.Teleport[19000] = 1, 1
	for _, transport := range []string{sharedMemory, tcp} {
		for _, processes := range testutil.SelectSize([]int{1, 2, 3}, []int{3}) {
			r.check(r.newCommand(processes, transport, "g.surf", "--from", "0", "--from", "19000").Run())
			r.assertScores(r.stdout.String(), opt)
			if summary := r.stderr.String(); strings.Count(summary, "ranked") != 1 || !strings.Contains(summary, fmt.Sprint("processes: ", processes)) {
				t.Errorf("%d processes over %s printed:\n%s", processes, transport, summary)
			}
		}
	}
}

func TestResumeAfterKill(t *testing.T) {
	r := newFixture(t)
	opt := rank.Options{Damping: 0.999, Tol: 1e-9, Iterations: 1000} // so that every step shows in the scores
	args := []string{"g.surf", "--damping", "0.999", "--iterations", "1000", "--checkpoint", "saved", "-o", "scores.tsv"}
	job := r.newCommand(3, tcp, args...)
	r.check(job.Start())
	ended := make(chan error, 1)
	go func() { ended <- job.Wait() }()
	for _, err := os.Stat(r.getPath("saved/rank.checkpoint")); err != nil; _, err = os.Stat(r.getPath("saved/rank.checkpoint")) {
		select {
		case err := <-ended:
			t.Fatalf("the job ended without saving: %v\n%s", err, &r.stderr)
		case <-time.After(time.Millisecond):
		}
	}
	pids, err := os.ReadDir(r.pids)
	r.check(err)
	pid, _ := strconv.Atoi(pids[1].Name())
	process, err := os.FindProcess(pid)
	r.check(errors.Join(err, process.Kill()))
	if err := <-ended; err == nil {
		t.Fatal("the job succeeded although a process was killed")
	}

	r.check(r.newCommand(2, sharedMemory, args...).Run())
	table, err := os.ReadFile(r.getPath("scores.tsv"))
	r.check(err)
	r.assertScores(string(table), opt)
	left, _ := filepath.Glob(r.getPath("saved/*"))
	hidden, _ := filepath.Glob(r.getPath(".*"))
	if !strings.Contains(r.stderr.String(), "resumed from saved") || len(left) != 1 || len(hidden) > 0 {
		t.Errorf("left %v and %v, and printed:\n%s", left, hidden, &r.stderr)
	}
}

// assertFails runs a job that must fail, print one error and write no file.
func (r *fixture) assertFails(job *exec.Cmd, message string) {
	r.Helper()
	exit, _ := errors.AsType[*exec.ExitError](job.Run())
	files, _ := os.ReadDir(r.dir)
	if exit == nil || exit.ExitCode() != 1 || strings.Count(r.stderr.String(), message) != 1 || len(files) != 1 {
		r.Errorf("expected %q once: actual %v, the files %v and:\n%s", message, exit, files, &r.stderr)
	}
}

func TestAnyFailureEndsTheJob(t *testing.T) {
	r := newFixture(t)
	r.assertFails(r.newCommand(2, sharedMemory, "g.surf", "-o", "missing/scores.tsv"), "missing/scores.tsv")
	data, err := os.ReadFile(r.getPath("g.surf"))
	r.check(err)
	data[len(data)-100]++ // in the last process's rows
	r.check(os.WriteFile(r.getPath("g.surf"), data, 0o600))
	r.assertFails(r.newCommand(2, sharedMemory, "g.surf", "-o", "scores.tsv"), "process 1: read g.surf: the stored graph is corrupt")
}

func TestWrongLauncherIsRejected(t *testing.T) {
	r := newFixture(t)
	job := r.newCommand(0, sharedMemory, "g.surf", "-o", "scores.tsv")
	job.Env = append(job.Env, "SLURM_STEP_NUM_TASKS=4")
	r.assertFails(job, "4 processes were started")
}
