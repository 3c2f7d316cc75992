package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/surferrank/surfer/internal/sys/atomicfile"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
)

type outputFile struct {
	*atomicfile.File
	path string
}

// Output returns the main output, unbuffered: the file of -o, or standard output.
func (r *Run) Output() io.Writer { return r.output }

// OnTerminal reports whether the main output is a terminal.
func (r *Run) OnTerminal() bool { return r.OutputPath == "" && isTerminal(r.Cmd.OutOrStdout()) }

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// NewTable starts the main table and the [Write] phase. The run closes the table.
func (r *Run) NewTable(columns ...table.Column) *table.Writer {
	r.BeginPhase(Write)
	return r.newMainTable(table.Options{}, columns)
}

// NewStreamingTable is [Run.NewTable] for rows that are produced slowly: a pipe or terminal
// receives each row immediately, and the phase does not change.
func (r *Run) NewStreamingTable(columns ...table.Column) *table.Writer {
	return r.newMainTable(table.Options{FlushRows: r.OutputPath == ""}, columns)
}

func (r *Run) newMainTable(opt table.Options, columns []table.Column) *table.Writer {
	opt.Format, opt.Compression, _ = table.DetectFormat(r.OutputPath) // checked at the start
	if r.OnTerminal() {
		opt.Format, opt.Limit = table.Terminal, r.TerminalRows
	}
	return r.registerTable(r.output, opt, columns)
}

// NewTableFile starts a table in an additional file, as [Run.CreateFile] does. Call it
// before the work, so that a bad path is found early.
func (r *Run) NewTableFile(path string, columns ...table.Column) (*table.Writer, error) {
	format, compression, err := table.DetectFormat(path)
	if err != nil {
		return nil, Usagef("%w", err)
	}
	out, err := r.CreateFile(path)
	if err != nil {
		return nil, err
	}
	_, isFile := out.(*atomicfile.File)
	return r.registerTable(out, table.Options{Format: format, Compression: compression, FlushRows: !isFile}, columns), nil
}

func (r *Run) registerTable(out io.Writer, opt table.Options, columns []table.Column) *table.Writer {
	opt.Threads = r.Threads
	w := table.NewWriter(out, opt, columns...)
	r.tables = append(r.tables, w)
	return w
}

// CreateFile starts an additional, unbuffered output file, which is committed with the
// others if the command succeeds. path must be the value of a flag; it is refused
// if an argument or another flag names the same file. "-" is standard output.
func (r *Run) CreateFile(path string) (io.Writer, error) {
	if path == "-" || path == "/dev/stdout" {
		return standardOutput{r}, nil
	}
	if path == "/dev/stderr" {
		return r.Cmd.ErrOrStderr(), nil
	}
	uses := 0
	r.Cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Value.Type() == "string" && isSameFile(path, f.Value.String()) {
			uses++
		}
	})
	if uses > 1 {
		return nil, Usagef("%s is named twice: each output needs a separate file", path)
	}
	if err := checkNotInput(path, r.args); err != nil {
		return nil, err
	}
	f, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = append(r.files, outputFile{f, path})
	return f, nil
}

// ProtectInputs returns an error if an output would replace one of these inputs.
// Arguments and the values of string flags are protected already.
func (r *Run) ProtectInputs(inputs ...string) error {
	r.args = append(r.args[:len(r.args):len(r.args)], inputs...)
	for _, f := range r.files {
		if err := checkNotInput(f.path, inputs); err != nil {
			return err
		}
	}
	return nil
}

// checkNotInput returns an error if output is one of the inputs, or lies in one of
// them, where the next run would read it as a part. "-" is whatever standard input reads.
func checkNotInput(output string, inputs []string) error {
	existing, err := os.Stat(output)
	if err == nil && !existing.Mode().IsRegular() {
		return nil
	}
	for _, input := range inputs {
		info, err := os.Stat(input)
		if input == "-" {
			info, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(existing, info) {
			return Usagef("%s is an input: write the output to another path", output)
		}
	}
	if directory := findInputDirectory(output, inputs); directory != "" {
		return Usagef("%s is in the input directory %s, whose files are all read as parts: write the output to another path", output, directory)
	}
	return nil
}

// findInputDirectory returns the input directory that contains or equals path, or "".
func findInputDirectory(path string, inputs []string) string {
	const slash = string(filepath.Separator)
	resolved := resolvePath(filepath.Join(resolvePath(filepath.Dir(path)), filepath.Base(path))) + slash
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && info.IsDir() && strings.HasPrefix(resolved, resolvePath(input)+slash) {
			return input
		}
	}
	return ""
}

// isSameFile reports whether two paths refer to the same regular file, which need not exist yet.
func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	return filepath.Base(a) == filepath.Base(b) && resolvePath(filepath.Dir(a)) == resolvePath(filepath.Dir(b))
}

// resolvePath returns path as an absolute path without symbolic links, where possible.
func resolvePath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path
}

// commit flushes every output, and only then renames any to its destination.
func (r *Run) commit() error {
	for _, w := range r.tables {
		if err := w.Close(); err != nil && !errors.Is(err, errBrokenPipe) {
			return err
		}
		if w.Omitted() > 0 {
			_, _ = fmt.Fprintf(r.output, "... and %s: use -o FILE or a pipe to get them all\n", humanize.FormatCount(w.Omitted(), "more row"))
		}
	}
	for _, f := range r.files {
		if io.Writer(f.File) != r.reportFile {
			if err := f.Sync(); err != nil {
				return err
			}
		}
	}
	if err := r.writeReport(); err != nil && !errors.Is(err, errBrokenPipe) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.Ctx.Err(); err != nil {
		return err
	}
	for _, step := range []func(*atomicfile.File) error{(*atomicfile.File).Sync, (*atomicfile.File).Commit} {
		for _, f := range r.files {
			if err := step(f.File); err != nil {
				return err
			}
		}
	}
	return nil
}

// errBrokenPipe means that the reader of standard output has exited, as with
// "| head". It is not a failure.
var errBrokenPipe = errors.New("standard output was closed")

// standardOutput returns errBrokenPipe, unless the run has output files to complete.
type standardOutput struct{ run *Run }

func (w standardOutput) Write(p []byte) (int, error) {
	const windowsBrokenPipe, windowsNoData = syscall.Errno(109), syscall.Errno(232)
	n, err := w.run.Cmd.OutOrStdout().Write(p)
	brokenPipe := errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, windowsBrokenPipe) || errors.Is(err, windowsNoData))
	switch {
	case !brokenPipe:
		return n, err
	case len(w.run.files) > 0:
		return len(p), nil
	}
	return n, errBrokenPipe
}

// FormatTitle names the inputs for a report that may be shared: it omits their directories.
func FormatTitle(paths []string) string {
	switch {
	case len(paths) > 1:
		return filepath.Base(paths[0]) + " and " + humanize.FormatCount(len(paths)-1, "more file")
	case paths[0] == "-":
		return ""
	}
	return filepath.Base(paths[0])
}
