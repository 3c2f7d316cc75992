package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/escape"
	"github.com/surferrank/surfer/internal/text/table"
)

// A Run is one execution of a command.
type Run struct {
	Ctx        context.Context // canceled on Ctrl-C
	Cmd        *cobra.Command
	Threads    int    // --threads; 0 means every core
	Memory     int64  // the limit in bytes, once [Run.LimitMemory] has set one
	OutputPath string // -o; empty for standard output

	// TerminalRows is the maximum number of rows shown on a terminal: 20, or all if set to 0.
	TerminalRows int

	args       []string
	quiet      bool
	reportPath string
	report     report
	notes      []string
	output     io.Writer
	reportFile io.Writer
	tables     []*table.Writer

	mu    sync.Mutex // guards what an interrupt must clean up
	files []outputFile
	bar   *Bar

	cancel        context.CancelCauseFunc
	graphs        []*graph.CSR // guarded by mu, for watchMemory
	inputFraction float64      // of the input read so far; guarded by mu
}

// Register makes cmd run work, and adds -o, --report, --threads and --quiet.
// Its result is a table: see [Run.NewTable]. Before work starts, the output files
// are checked. They are committed, and the summary printed, only if work returns nil
// or an error for exit code 3.
func Register(cmd *cobra.Command, work func(r *Run, args []string) error) *cobra.Command {
	return register(cmd, "write the table to `FILE`: .tsv, .csv, .jsonl or .parquet, with .gz or .zst", true, work)
}

// RegisterRaw is [Register] for a result that is not a table: see [Run.Output].
// outputHelp describes -o.
func RegisterRaw(cmd *cobra.Command, outputHelp string, work func(r *Run, args []string) error) *cobra.Command {
	return register(cmd, outputHelp, false, work)
}

func register(cmd *cobra.Command, outputHelp string, isTable bool, work func(*Run, []string) error) *cobra.Command {
	r := &Run{Cmd: cmd, TerminalRows: 20}
	flags := cmd.Flags()
	addFlagGroup(cmd, commonFlags, func() {
		flags.StringVarP(&r.OutputPath, "output", "o", "", outputHelp)
		flags.StringVar(&r.reportPath, "report", "", "write sizes, times, settings and the error bound to `FILE` as JSON")
		flags.IntVar(&r.Threads, "threads", 0, "use `N` threads; results do not depend on it (default: every core)")
		flags.BoolVarP(&r.quiet, "quiet", "q", false, "print no progress and no summary, only errors")
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r.args = args
		r.Ctx, r.cancel = context.WithCancelCause(cmd.Context())
		defer r.cancel(nil)
		defer r.cleanUp()
		err := r.runInterruptibly(func() error {
			if err := r.start(isTable); err != nil {
				return err
			}
			return r.finish(work(r, args))
		})
		if code := exitCode(err); code != exitSuccess {
			return exitError{err, code}
		}
		return nil
	}
	return cmd
}

// runInterruptibly returns soon after Ctrl-C, even if work is blocked in a read.
func (r *Run) runInterruptibly(work func() error) error {
	done := make(chan error, 1)
	go func() { done <- mmap.RecoverFaults(work) }()
	var err error
	select {
	case err = <-done:
	case <-r.Ctx.Done():
		if limitErr, ok := errors.AsType[memoryLimitError](context.Cause(r.Ctx)); ok {
			return limitErr // immediately, since the work may still be allocating
		}
		select {
		case err = <-done:
		case <-time.After(time.Second):
			err = r.Ctx.Err()
		}
	}
	if limitErr, ok := errors.AsType[memoryLimitError](context.Cause(r.Ctx)); ok && err != nil {
		return limitErr
	}
	if err != nil && r.Ctx.Err() != nil {
		return exitError{errors.New("interrupted"), exitInterrupted}
	}
	return err
}

func (r *Run) start(isTable bool) (err error) {
	r.report = newReport()
	if r.Threads < 0 || r.Threads > parallel.MaxThreads {
		return Usagef("--threads must be in [1, %d], got %d", parallel.MaxThreads, r.Threads)
	}
	if r.Threads > 0 && r.Threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(r.Threads) // also limits decompression and the garbage collector
	}
	if r.OutputPath == "-" {
		r.OutputPath = ""
	}
	r.output = standardOutput{r}
	if r.OutputPath != "" {
		if _, _, err := table.DetectFormat(r.OutputPath); isTable && err != nil {
			return Usagef("%w", err)
		}
		if r.output, err = r.CreateFile(r.OutputPath); err != nil {
			return err
		}
	}
	if r.reportPath != "" {
		r.reportFile, err = r.CreateFile(r.reportPath)
	}
	return err
}

// finish completes the outputs and the summary, unless the work failed.
func (r *Run) finish(outcome error) error {
	if errors.Is(outcome, errBrokenPipe) {
		outcome = nil
	}
	if code := exitCode(outcome); code != exitSuccess && code != exitUnproved {
		return outcome
	}
	r.BeginPhase(Write)
	if outcome != nil {
		r.Report("converged", false)
	}
	if err := mmap.CheckAllUnchanged(); err != nil {
		return err
	}
	if err := r.commit(); err != nil {
		return err
	}
	if !r.quiet {
		for _, note := range r.notes {
			_, _ = io.WriteString(r.Cmd.ErrOrStderr(), note+"\n")
		}
	}
	return outcome
}

func (r *Run) cleanUp() {
	r.endBar()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.files {
		f.Discard()
	}
}

// Notef adds a line to the summary, which goes to standard error at the end.
// Control characters are escaped.
func (r *Run) Notef(format string, args ...any) {
	r.notes = append(r.notes, escape.Printable(fmt.Sprintf(format, args...)))
}

// Changed reports whether the user gave the flag of that name.
func (r *Run) Changed(flag string) bool { return r.Cmd.Flags().Changed(flag) }

// CheckAtLeast returns a usage error if the user gave an integer flag a value below minimum.
func (r *Run) CheckAtLeast(flag string, minimum int) error {
	value, err := r.Cmd.Flags().GetInt(flag)
	if r.Changed(flag) && value < minimum {
		return Usagef("--%s must be >= %d, got %d", flag, minimum, value)
	}
	return err
}

// AddSeedFlag adds --seed, which is 1 by default, to cmd.
func AddSeedFlag(cmd *cobra.Command, seed *uint64) {
	cmd.Flags().Uint64Var(seed, "seed", 1, "seed the random numbers with `N`")
}

// RequireFiles is a [cobra.PositionalArgs] that requires at least one input.
func RequireFiles(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("expected a file or directory to read, or - for standard input")
	}
	return nil
}
