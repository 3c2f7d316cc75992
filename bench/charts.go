package bench

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/surferrank/surfer/internal/report"
	"github.com/surferrank/surfer/rank"
)

// A Report presents the results of a study. Missing parts are omitted.
type Report struct {
	Title    string // the name of the graph
	Study    Study
	Runs     []Run     // from [Study.Costs]; with traces, their errors are drawn too
	Movement *Movement // may be nil
}

// WriteSVG writes a figure for a paper, three panels to a row: error against
// iteration at up to three dampings, then cost and movement against damping.
func (r Report) WriteSVG(w io.Writer) error { return r.writeFigure(w, report.WriteSVG) }

// WritePNG writes the figure of [Report.WriteSVG] at 200 dpi.
func (r Report) WritePNG(w io.Writer) error { return r.writeFigure(w, report.WritePNG) }

func (r Report) writeFigure(w io.Writer, write func(io.Writer, ...report.Chart) error) error {
	if err := r.Study.validate(); err != nil {
		return err
	}
	charts := slices.Concat(r.buildErrorCharts(3), r.buildCostCharts())
	if r.Movement != nil {
		charts = append(charts, r.buildAgreementChart())
	}
	if len(charts) == 0 {
		return errors.New("nothing to plot")
	}
	return write(w, charts...)
}

// newDampingAxis spaces 0.9, 0.99 and 0.999 evenly, as their costs are on a log scale.
func (r Report) newDampingAxis() report.Axis {
	dampings := r.Study.Dampings
	transform := func(damping float64) float64 { return -math.Log10(1 - damping) }
	return report.Axis{Label: "damping α", Transform: transform, Ticks: func(low, high float64) (values []float64) {
		// Label the ends first, then round numbers, skipping labels that would overlap.
		for _, d := range slices.Concat([]float64{slices.Min(dampings), slices.Max(dampings), Baseline, 0.5, 0.99, 0.999, 0.9999, 0.95, 0.7, 0.9}, dampings) {
			overlaps := func(other float64) bool {
				return math.Abs(transform(d)-transform(other)) < (high-low)*0.014*float64(2+len(report.FormatCompact(d))+len(report.FormatCompact(other)))
			}
			if transform(d) >= low && transform(d) <= high && !slices.ContainsFunc(values, overlaps) {
				values = append(values, d)
			}
		}
		return values
	}}
}

// subsampleDampings selects up to n of the sorted dampings, evenly, including both
// ends and, if it is among them, [Baseline].
func subsampleDampings(dampings []float64, n int) []float64 {
	if len(dampings) <= n {
		return dampings
	}
	selected, nearest := make([]float64, n), 1
	for i := range selected {
		selected[i] = dampings[i*(len(dampings)-1)/(n-1)]
		if i > 0 && i < n-1 && math.Abs(selected[i]-Baseline) < math.Abs(selected[nearest]-Baseline) {
			nearest = i
		}
	}
	if slices.Contains(dampings, Baseline) && !slices.Contains(selected, Baseline) {
		selected[nearest] = Baseline
	}
	return selected
}

// newMethodSeries draws power wide, so that it stays visible under auto where the two coincide.
func newMethodSeries(method rank.Method) report.Series {
	series := report.Series{Name: string(method), Color: report.Palette[max(0, slices.Index(rank.Methods(), method))]}
	if method == rank.Power {
		series.Width = 3.5
	}
	return series
}

// buildErrorCharts plots error against iteration, for up to limit dampings.
func (r Report) buildErrorCharts(limit int) (charts []report.Chart) {
	const maxPoints = 200 // for each trace
	traced := map[float64][]Run{}
	for _, run := range r.Runs {
		if len(run.Trace) > 0 {
			traced[run.Damping] = append(traced[run.Damping], run)
		}
	}
	for _, damping := range subsampleDampings(slices.Sorted(maps.Keys(traced)), limit) {
		// Errors below the reference's own bound are not measurable.
		floor := max(min(r.Study.Options.Tol, 0.1)/100, traced[damping][0].ReferenceBound, 1e-17)
		c := report.Chart{Title: "α = " + report.FormatCompact(damping), Y: report.NewLogAxis("true error (total variation)", floor)}
		c.Y.From, c.Y.To = floor, 1
		maxIterations := 5.0
		slices.SortStableFunc(traced[damping], func(a, b Run) int {
			return cmp.Compare(newMethodSeries(a.Method).Width, newMethodSeries(b.Method).Width)
		})
		for _, run := range traced[damping] {
			series, pointCount := newMethodSeries(run.Method), min(len(run.Trace), maxPoints)
			for i := range pointCount {
				p := run.Trace[i*(len(run.Trace)-1)/max(1, pointCount-1)]
				series.X, series.Y = append(series.X, float64(p.Iteration)), append(series.Y, p.TrueError)
			}
			c.Series, maxIterations = append(c.Series, series), max(maxIterations, float64(run.Iterations))
		}
		end := min(maxIterations, math.Log(floor)/math.Log(damping))
		c.Series = append(c.Series, report.Series{Name: "envelope αⁿ", Color: report.Gray, Dashed: true, X: []float64{0, end}, Y: []float64{1, math.Pow(damping, end)}})
		c.X = report.NewLinearAxis("iteration n", 0, maxIterations)
		charts = append(charts, c)
	}
	return charts
}

// buildCostCharts plots passes and seconds against damping.
func (r Report) buildCostCharts() []report.Chart {
	if len(r.Runs) == 0 {
		return nil
	}
	runs := slices.SortedStableFunc(slices.Values(r.Runs), func(a, b Run) int { return cmp.Compare(a.Damping, b.Damping) })
	buildChart := func(title string, y report.Axis, value func(Run) float64) report.Chart {
		c := report.Chart{Title: title, X: r.newDampingAxis(), Y: y}
		for _, method := range rank.Methods() {
			series := newMethodSeries(method)
			series.Markers = true
			for _, run := range runs {
				if run.Method == method {
					series.X, series.Y, series.Hollow = append(series.X, run.Damping), append(series.Y, value(run)), append(series.Hollow, !run.Converged)
				}
			}
			c.Series = append(c.Series, series)
		}
		return c
	}
	passes := buildChart("Work to prove "+report.FormatCompact(r.Study.Options.Tol), report.NewLogAxis("passes over the edges", 1), func(run Run) float64 { return run.Passes })
	predicted := report.Series{Name: "predicted by αⁿ", Color: report.Gray, Dashed: true}
	for _, run := range runs {
		predicted.X, predicted.Y = append(predicted.X, run.Damping), append(predicted.Y, float64(run.Predicted))
	}
	passes.Series = append(passes.Series, predicted)
	return []report.Chart{passes, buildChart("Time taken", report.NewLogAxis("seconds", 1e-7), func(run Run) float64 { return run.Seconds })}
}

// buildSeries returns one value of each column, in ascending order of damping.
func (r Report) buildSeries(name string, lineColor color.RGBA, value func(column int) float64) report.Series {
	series := report.Series{Name: name, Color: lineColor, Markers: true}
	for _, damping := range slices.Sorted(slices.Values(r.Study.Dampings)) {
		i := slices.Index(r.Study.Dampings, damping)
		series.X, series.Y, series.Hollow = append(series.X, damping), append(series.Y, value(i)), append(series.Hollow, !r.Movement.Columns[i].Converged)
	}
	return series
}

func (r Report) buildAgreementChart() report.Chart {
	m := r.Movement
	return report.Chart{Title: "Agreement with α = " + report.FormatCompact(Baseline), X: r.newDampingAxis(), Y: report.NewLinearAxis("1 is the same order", 0, 1), Series: []report.Series{
		r.buildSeries("Kendall’s τ", report.Palette[6], func(i int) float64 { return m.Columns[i].KendallTau }),
		r.buildSeries(fmt.Sprintf("top %d overlap", m.Top), report.Palette[4], func(i int) float64 { return m.Columns[i].TopOverlap }),
	}}
}

func (r Report) buildTrapChart() report.Chart {
	m := r.Movement
	nodes := r.buildSeries("of all nodes", report.Gray, func(int) float64 { return float64(m.TrappedNodes) / float64(len(m.Order)) })
	nodes.Dashed, nodes.Markers, nodes.Hollow = true, false, nil
	return report.Chart{Title: "Score held by closed traps", X: r.newDampingAxis(), Y: report.NewLinearAxis("share", 0, 1), Series: []report.Series{
		r.buildSeries("of all score", report.Palette[7], func(i int) float64 { return m.Columns[i].TrapMass }),
		nodes,
	}}
}

func (r Report) buildPositionChart() report.Chart {
	c := report.Chart{Title: "Positions of the leaders", X: r.newDampingAxis(), Y: report.NewLogAxis("position", 0.1)}
	c.Y.From, c.Y.To, c.Y.Inverted = 1, 5, true
	for i, leader := range r.Movement.Leaders {
		c.Series = append(c.Series, r.buildSeries("", report.Palette[i], func(column int) float64 { return float64(leader.Positions[column]) }))
	}
	return c
}
