// Package cli holds the infrastructure that Surfer's commands share: flags, outputs, the report, the
// summary, progress bars and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/internal/text/escape"
	"github.com/surferrank/surfer/rank"
)

// The exit codes.
const (
	exitSuccess     = 0
	exitFailure     = 1
	exitUsage       = 2
	exitUnproved    = 3
	exitInterrupted = 130
)

// An exitError carries the exit code of its cause.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// Usagef returns a usage error: exit code 2.
func Usagef(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUsage}
}

// WrapFailure assigns exit code 1 to an error that occurs outside a [Run].
func WrapFailure(err error) error { return exitError{err, exitFailure} }

// Unprovedf returns an error for a result that misses its tolerance. The
// outputs are still written, and the exit code is 3. An error that wraps
// [rank.ErrNotConverged] does the same.
func Unprovedf(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUnproved}
}

// exitCode maps a command's error to its exit code.
func exitCode(err error) int {
	coded, ok := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return exitSuccess
	case ok:
		return coded.code
	case errors.Is(err, rank.ErrNotConverged):
		return exitUnproved
	}
	return exitFailure
}

// NewGroup makes cmd a parent of other commands, and returns it.
func NewGroup(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = cobra.ArbitraryArgs
	cmd.FParseErrWhitelist.UnknownFlags = true // report a mistyped command, not its flags
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			_, _ = io.WriteString(cmd.ErrOrStderr(), cmd.UsageString()+"\n")
			return Usagef("expected a command")
		}
		if suggestions := cmd.SuggestionsFor(args[0]); len(suggestions) > 0 {
			return Usagef("unknown command %q: did you mean %s?", args[0], strings.Join(suggestions, " or "))
		}
		return Usagef("unknown command %q", args[0])
	}
	return cmd
}

// Main runs root on the program's arguments and returns the exit code.
func Main(root *cobra.Command) int {
	// A signal that is ignored, as under nohup, stays ignored.
	signals := append(slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored), syscall.SIGTERM)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // a closed pipe must not kill the process while output files are incomplete

	enableFlagGroups(root)
	root.Version = getVersion()
	root.SilenceErrors, root.SilenceUsage = true, true
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitSuccess
	}
	code := exitUsage // errors from cobra are usage errors
	if coded, ok := errors.AsType[exitError](err); ok {
		code = coded.code
	}
	message := root.Name() + ": " + escape.Printable(err.Error()) + "\n"
	if code == exitUsage {
		message += "See '" + cmd.CommandPath() + " --help'.\n"
	}
	_, _ = io.WriteString(root.ErrOrStderr(), message)
	return code
}
