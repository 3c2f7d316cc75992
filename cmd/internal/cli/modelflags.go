package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/rank"
)

// TeleportFlags holds the flags that set the teleport vector and the dangling policy.
type TeleportFlags struct {
	from               []string
	teleport, dangling string
}

// AddDanglingFlag adds --dangling to cmd.
func AddDanglingFlag(cmd *cobra.Command) *TeleportFlags {
	f := new(TeleportFlags)
	cmd.Flags().StringVar(&f.dangling, "dangling", "teleport", "`POLICY` for nodes with no out-edge: teleport, uniform, self, or a file of nodes and weights")
	return f
}

// AddTeleportFlags adds --dangling and --teleport to cmd, and --from if withFrom is set.
func AddTeleportFlags(cmd *cobra.Command, withFrom bool) *TeleportFlags {
	f, flags := AddDanglingFlag(cmd), cmd.Flags()
	flags.StringVar(&f.teleport, "teleport", "", "teleport by the nodes and weights in `FILE` (default: uniform)")
	if withFrom {
		flags.StringArrayVar(&f.from, "from", nil, "teleport only to `NODE`; may be repeated")
		cmd.MarkFlagsMutuallyExclusive("from", "teleport")
	}
	return f
}

// AddDampingFlag adds --damping to cmd, with the current value as its default.
func AddDampingFlag(cmd *cobra.Command, damping *float64) {
	cmd.Flags().Float64Var(damping, "damping", *damping, "damping factor `A`, in [0, 1)")
}

// AddModelFlags sets opt to the defaults, and adds --damping, --tol and the teleport flags to cmd.
func AddModelFlags(cmd *cobra.Command, opt *rank.Options) *TeleportFlags {
	*opt = rank.DefaultOptions()
	AddDampingFlag(cmd, &opt.Damping)
	cmd.Flags().Float64Var(&opt.Tol, "tol", opt.Tol, "largest total-variation distance `T` from the exact answer")
	return AddTeleportFlags(cmd, true)
}

// Check reports a missing file or an unknown policy before the graph is read.
func (f *TeleportFlags) Check() error {
	if _, known := rank.LookupDangling(f.dangling); !known && CheckReadable(f.dangling) != nil {
		return Usagef("--dangling %s: expected teleport, uniform, self or a file", f.dangling)
	}
	return CheckReadable(f.teleport)
}

// Apply sets Teleport, Dangling and DanglingTo in opt, for a graph with these names.
func (f *TeleportFlags) Apply(r *Run, names *graph.Names, opt *rank.Options) error {
	var err error
	if opt.Teleport, err = rank.TeleportTo(names, f.from...); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if f.teleport != "" {
		teleport, err := r.ReadDistribution(f.teleport, names)
		if err != nil {
			return err
		}
		opt.Teleport = teleport.Values
	}
	var known bool
	if opt.Dangling, known = rank.LookupDangling(f.dangling); known {
		return nil
	}
	to, err := r.ReadDistribution(f.dangling, names)
	opt.Dangling, opt.DanglingTo = rank.DanglingCustom, to.Values
	return err
}

// CheckReadable returns an error unless path exists, is "-" or is empty. Call it before
// a long load, so that a mistyped path fails early.
func CheckReadable(path string) error {
	if path == "" || path == "-" {
		return nil
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return nil
}

// ReadVector reads a value for each node from a file that a flag named.
func (r *Run) ReadVector(path string, names *graph.Names, opt ingest.ValueOptions) (ingest.Vector, error) {
	if err := r.ProtectInputs(path); err != nil {
		return ingest.Vector{}, err
	}
	if path == "-" && slices.Contains(r.Cmd.Flags().Args(), "-") {
		return ingest.Vector{}, Usagef("standard input cannot supply both the graph and a file of values")
	}
	opt.Stdin = r.Cmd.InOrStdin()
	return ingest.ReadVector(r.Ctx, path, names, opt)
}

// ReadDistribution is [Run.ReadVector] for a distribution, which needs a positive weight.
func (r *Run) ReadDistribution(path string, names *graph.Names) (ingest.Vector, error) {
	vector, err := r.ReadVector(path, names, ingest.ValueOptions{})
	if err == nil && names.Len() > 0 && !hasPositive(vector.Values) {
		err = fmt.Errorf("%s: the weights are all zero: expected at least one above 0", path)
	}
	return vector, err
}

func hasPositive(values []float64) bool {
	return slices.ContainsFunc(values, func(x float64) bool { return x > 0 })
}

// CheckDamping returns a usage error unless damping is in [0, 1).
func CheckDamping(damping float64, files []string) error {
	if damping == 1 {
		return Usagef("--damping 1 has no unique solution on most graphs: for the limit as damping nears 1 (with uniform teleports; add any input flags), run "+
			"surfer chain stationary %s --normalize --dangling uniform --start uniform", strings.Join(files, " "))
	}
	if model.CheckDamping(damping) != nil {
		return Usagef("--damping must be in [0, 1), got %v", damping)
	}
	return nil
}

// CheckTol returns a usage error unless tol is finite and positive.
func CheckTol(tol float64) error {
	if model.CheckTolerance(tol) != nil {
		return Usagef("--tol must be finite and > 0, got %v", tol)
	}
	return nil
}
