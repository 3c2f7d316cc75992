package cli

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/centrality"
	"github.com/surferrank/surfer/rank/compare"
	"github.com/surferrank/surfer/rank/ppr"
)

// A nodeColumn is an optional column of the rank table.
type nodeColumn struct {
	table.Column
	appendCell func(row *table.Row, v graph.Node)
}

func newFloatColumn(name string, values []float64) nodeColumn {
	return nodeColumn{table.Float(name), func(row *table.Row, v graph.Node) { row.Finite(values[v]) }}
}

func newIntColumn(name string, values []uint32) nodeColumn {
	return nodeColumn{table.Int(name), func(row *table.Row, v graph.Node) { row.Int(int64(values[v])) }}
}

// columnNames lists the values of --columns.
var columnNames = []string{"position", "in_degree", "out_degree", "harmonic", "harmonic_position"}

func checkColumnNames(names []string) error {
	for i, name := range names {
		if !slices.Contains(columnNames, name) || slices.Contains(names[:i], name) {
			return Usagef("--columns: %q is unknown or repeated: expected a list of %s", name, strings.Join(columnNames, ", "))
		}
	}
	return nil
}

// computeColumns returns the columns of --columns.
func computeColumns(r *Run, g *graph.CSR, scores []float64, names []string) (columns []nodeColumn, err error) {
	getHarmonic := sync.OnceValues(func() ([]float64, error) { return r.ComputeHarmonic(g, centrality.Options{Seed: 1}) })
	for _, name := range names {
		values := scores
		if strings.HasPrefix(name, "harmonic") {
			if values, err = getHarmonic(); err != nil {
				return nil, err
			}
		}
		switch name {
		case "harmonic":
			columns = append(columns, newFloatColumn(name, values))
		case "position", "harmonic_position":
			columns = append(columns, newIntColumn(name, compare.ComputePositions(values)))
		case "out_degree":
			columns = append(columns, nodeColumn{table.Int(name), func(row *table.Row, v graph.Node) { row.Int(int64(g.OutDegree(v))) }})
		case "in_degree":
			degrees := make([]uint32, g.Nodes())
			for v, row := range g.InRows() {
				degrees[v] = uint32(len(row.Nodes))
			}
			columns = append(columns, newIntColumn(name, degrees))
		}
	}
	return columns, g.Err()
}

// ComputeHarmonic returns the harmonic centrality of g, and names the method that ran
// in the summary and the report.
func (r *Run) ComputeHarmonic(g *graph.CSR, opt centrality.Options) ([]float64, error) {
	bar := r.ShowProgress("harmonic centrality")
	opt.Threads, opt.Memory, opt.Progress = r.Threads, r.Memory, func(done float64) { bar.Set(done, "") }
	result, err := centrality.Harmonic(r.Ctx, g, opt)
	r.Report("harmonic_method", result.Method)
	r.Report("harmonic_relative_error", result.RelativeError)
	if result.Method == centrality.Exact {
		r.Notef("computed harmonic centrality exactly")
	} else {
		r.Notef("estimated harmonic centrality by HyperBall: relative standard error %.1f%%", 100*result.RelativeError)
	}
	return result.Scores, err
}

// computeTrustColumns returns the columns of --trusted. An error that wraps
// [rank.ErrNotConverged] comes with valid columns.
func computeTrustColumns(r *Run, g *graph.CSR, opt rank.Options, scores, trusted []float64) ([]nodeColumn, error) {
	r.ShowProgress("computing trust")
	trust, err := ppr.ComputeTrust(r.Ctx, g, opt, scores, trusted)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return nil, err
	}
	r.Report("trust_error_bound", trust.ErrorBound)
	r.Notef("computed trust: error at most %s (total variation)", humanize.FormatBound(trust.ErrorBound))
	return []nodeColumn{newFloatColumn("trust", trust.Scores), newFloatColumn("spam_mass", trust.SpamMass)}, err
}
