package chain

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/internal/report"
)

// A plotFlag is the value of --plot, and its open file.
type plotFlag struct {
	path   string
	file   io.Writer
	encode func(io.Writer, ...report.Chart) error
}

// addPlotFlag adds --plot.
func (f *chainFlags) addPlotFlag() *plotFlag {
	p := new(plotFlag)
	f.cmd.Flags().StringVar(&p.path, "plot", "", "write a figure to `FILE`: .svg or .png")
	f.withCheck(func(r *cli.Run) (err error) {
		if p.path == "" {
			return nil
		}
		p.encode = map[string]func(io.Writer, ...report.Chart) error{".svg": report.WriteSVG, ".png": report.WritePNG}[strings.ToLower(filepath.Ext(p.path))]
		if p.encode == nil {
			return cli.Usagef("--plot %s: expected a name that ends in .svg or .png", p.path)
		}
		p.file, err = r.CreateFile(p.path)
		return err
	})
	return p
}

// writeMixing plots the distance at each step, if --plot was given.
func (p *plotFlag) writeMixing(distances []float64, epsilon float64) error {
	if p.file == nil {
		return nil
	}
	chart := newStepChart("Distance from the long run", "total variation", distances, 0)
	if epsilon < 0.05 {
		chart.Y = report.NewLogAxis(chart.Y.Label, epsilon/10)
	}
	chart.Series = append(chart.Series, report.Series{Name: "epsilon", Color: report.Gray, Dashed: true, X: []float64{0, chart.X.To}, Y: []float64{epsilon, epsilon}})
	return p.encode(p.file, chart)
}

// writePassage plots the first-passage probabilities and their cumulative sums, if --plot was given.
func (p *plotFlag) writePassage(probabilities []float64) error {
	if p.file == nil {
		return nil
	}
	cumulative := slices.Clone(probabilities)
	for step := 1; step < len(cumulative); step++ {
		cumulative[step] += cumulative[step-1]
	}
	return p.encode(p.file, newStepChart("First passage at the step", "probability", probabilities, 1), newStepChart("First passage by the step", "probability", cumulative, 0))
}

// newStepChart plots values from index first on. A long series is reduced to the
// minimum and maximum of each interval of steps.
func newStepChart(title, label string, values []float64, first int) report.Chart {
	const maxIntervals = 500
	series, width := report.Series{Color: report.Palette[0], Markers: true}, len(values)/maxIntervals+1
	for start := first; start < len(values); start += width {
		interval := values[start:min(start+width, len(values))]
		low, high := slices.Index(interval, slices.Min(interval)), slices.Index(interval, slices.Max(interval))
		for _, i := range slices.Compact([]int{min(low, high), max(low, high)}) {
			series.X, series.Y = append(series.X, float64(start+i)), append(series.Y, interval[i])
		}
	}
	maxValue := slices.Max(values)
	chart := report.Chart{Title: title, X: report.NewLinearAxis("step", 0, float64(max(len(values)-1, 1))), Y: report.NewLinearAxis(label, 0, max(maxValue, 0.02)), Series: []report.Series{series}}
	if maxValue > 0 && maxValue < 0.02 { // a linear axis has no tick below 0.01
		chart.Y = report.NewLogAxis(label, maxValue/1e6)
	}
	return chart
}
