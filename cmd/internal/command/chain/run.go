package chain

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/james-bowman/sparse"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/chain"
)

// A chainRun is one execution of a command on a chain.
type chainRun struct {
	*cli.Run
	*chain.Chain
	g              *graph.CSR
	names          *graph.Names
	start          []float64 // nil unless one was given
	to, avoid      []graph.Node
	reward         []float64 // nil unless one was given
	rates          bool
	convergenceErr error // for exit code 3, once the result is written
}

// newChain is [chain.New], with a remedy added to a [*chain.RowSumError].
func newChain(g *graph.CSR, opt chain.Options, files []string) (*chain.Chain, error) {
	c, err := chain.New(g, opt)
	if rowErr, ok := errors.AsType[*chain.RowSumError](err); ok {
		remedy := "correct them, or scale every row with --normalize"
		if rowErr.ColumnStochastic {
			remedy = "the columns sum to 1, so reverse the edges with --transpose"
		}
		err = fmt.Errorf("%s: %w: %s", strings.Join(files, ", "), err, remedy)
	}
	return c, err
}

func (c *chainRun) lookupStates(flag string, names []string) (states []graph.Node, err error) {
	for _, name := range names {
		v, ok := c.names.Lookup(name)
		if !ok {
			return nil, fmt.Errorf("%s: the chain has no state %q", flag, name)
		}
		states = append(states, v)
	}
	return states, nil
}

func (c *chainRun) readStart(from []string, file string) ([]float64, error) {
	switch {
	case from != nil:
		states, err := c.lookupStates("--from", from)
		return c.At(states...), err
	case file == "":
		return nil, nil
	case file == "uniform":
		return slices.Repeat([]float64{1}, c.names.Len()), nil
	}
	weights, err := c.ReadDistribution(file, c.names)
	return weights.Values, err
}

// recordResult reports a result's quality. It returns err only if there is no result
// to write, and otherwise stores it as convergenceErr.
func (c *chainRun) recordResult(q chain.Quality, err error) error {
	if errors.Is(err, rank.ErrNotConverged) || errors.Is(err, chain.ErrPeriodic) {
		c.convergenceErr = cli.Unprovedf("%v", err)
	} else if err != nil {
		return err
	}
	reportQuality(c.Run, q)
	return nil
}

func reportQuality(r *cli.Run, q chain.Quality) {
	r.BeginPhase(cli.Write)
	r.Report("accuracy", q.Accuracy)
	r.Report("iterations", q.Iterations)
	r.Report("passes", q.Passes)
	detail := ""
	if q.Accuracy == chain.Proved {
		r.Report("error_bound", q.ErrorBound)
		detail = ", error at most " + humanize.FormatBound(q.ErrorBound)
	}
	if q.Iterations > 0 {
		detail += ", after " + humanize.FormatCount(q.Iterations, "step")
	}
	r.Notef("solved in %.2f s; accuracy: %s%s", r.Seconds(cli.Solve), q.Accuracy, detail)
}

var directQuality = chain.Quality{Accuracy: chain.Direct}

// getTimeUnit returns the word for a duration in column names.
func getTimeUnit(rates bool) string {
	if rates {
		return "time"
	}
	return "steps"
}

// appendKnown adds x to row, or an empty cell if x is NaN.
func appendKnown(row *table.Row, x float64) {
	if math.IsNaN(x) {
		row.Empty()
	} else {
		row.Float(x)
	}
}

// writeRows writes the main table and returns convergenceErr.
func (c *chainRun) writeRows(n int, columns []table.Column, fill func(row *table.Row, i int)) error {
	return cmp.Or(c.NewTable(columns...).Rows(c.Ctx, n, fill), c.convergenceErr)
}

// writeStateRows writes a row for each state: its name, then what fill adds.
func (c *chainRun) writeStateRows(fill func(row *table.Row, v int), columns ...table.Column) error {
	return c.writeRows(c.names.Len(), append([]table.Column{table.Node("state", c.names)}, columns...), func(row *table.Row, v int) {
		fill(row.Name(c.names, graph.Node(v)), v)
	})
}

// writeSeries writes a row for each step from first on.
func (c *chainRun) writeSeries(values []float64, first int, column string) error {
	return c.writeRows(len(values)-first, []table.Column{table.Int("step"), table.Float(column)}, func(row *table.Row, i int) {
		row.Int(int64(first + i)).Float(values[first+i])
	})
}

// writeEntries writes a row for each entry of a matrix whose rows are states.
func (c *chainRun) writeEntries(m *sparse.CSR, fill func(row *table.Row, from, col int, value float64), columns ...table.Column) error {
	raw := m.RawMatrix()
	return c.writeRows(len(raw.Ind), columns, func(row *table.Row, e int) {
		from := cli.FindEntryRow(raw.Indptr, e)
		fill(row.Name(c.names, from), int(from), raw.Ind[e], raw.Data[e])
	})
}

// writeTransitions writes a transition matrix in the form that the commands read.
func (c *chainRun) writeTransitions(m *sparse.CSR) error {
	raw := m.RawMatrix()
	return cmp.Or(c.WriteEdges(c.names, len(raw.Ind), true, func(e int) (source, target graph.Node, weight float64) {
		return cli.FindEntryRow(raw.Indptr, e), graph.Node(raw.Ind[e]), raw.Data[e]
	}), c.convergenceErr)
}

// addSizeErrorHint adds the remedy to a [*chain.SizeError].
func addSizeErrorHint(err error) error {
	if _, ok := errors.AsType[*chain.SizeError](err); ok {
		return fmt.Errorf("%w: select one initial distribution with --from or --start", err)
	}
	return err
}
