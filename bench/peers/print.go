package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/surferrank/surfer/internal/sys/atomicfile"
	"github.com/surferrank/surfer/internal/text/table"
)

// A resultRow summarizes the rounds of one program in one measure.
type resultRow struct {
	sample           // the round with the largest error
	median, lo, high float64
	ratio            float64 // the median over rounds of its value ÷ Surfer's
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// summarizeRounds returns the programs in one measure on one graph, best first.
func summarizeRounds(samples []sample, graph, measure string) (all []resultRow) {
	rounds := map[string][]sample{}
	for _, s := range samples {
		if s.graph == graph && s.measure == measure {
			rounds[s.program] = append(rounds[s.program], s)
		}
	}
	for _, own := range rounds {
		var values, ratios []float64
		for _, s := range own {
			values, ratios = append(values, s.value), append(ratios, s.value/rounds[surferName][s.round].value)
		}
		worst := slices.MaxFunc(own, func(a, b sample) int { return cmp.Compare(a.trueError, b.trueError) })
		all = append(all, resultRow{worst, median(values), slices.Min(values), slices.Max(values), median(ratios)})
	}
	slices.SortFunc(all, func(a, b resultRow) int { return cmp.Compare(a.ratio, b.ratio) })
	return all
}

// listDistinct lists the values of a field by first appearance.
func listDistinct(samples []sample, field func(sample) string) (values []string) {
	for _, s := range samples {
		if !slices.Contains(values, field(s)) {
			values = append(values, field(s))
		}
	}
	return values
}

func measureNames(samples []sample) []string {
	names := listDistinct(samples, func(s sample) string { return s.measure })
	kinds := []string{"solve", "file", "gzip", "one", "load", "peak"}
	kind := func(name string) int {
		return slices.IndexFunc(kinds, func(k string) bool { return strings.HasPrefix(name, k) })
	}
	slices.SortStableFunc(names, func(a, b string) int { return kind(a) - kind(b) })
	return names
}

// printMarkdown prints a table whose first row is its header.
func printMarkdown(out io.Writer, title string, rows [][]string) {
	var page strings.Builder
	page.WriteString(title + "\n\n")
	w := tabwriter.NewWriter(&page, 0, 0, 1, ' ', 0)
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		_, _ = fmt.Fprintf(w, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	_ = w.Flush()
	_, _ = fmt.Fprintln(out, page.String())
}

func formatNumber(format string, x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return fmt.Sprintf(format, x)
}

func printGraph(out io.Writer, g *dataset, samples []sample) {
	rows := [][]string{{"Measure", "Program", "Median", "Range", "÷ Surfer", "Passes", "True L1 error"}}
	for _, measure := range measureNames(samples) {
		scale, unit := 1.0, "%.3g"
		suffix := " s"
		if measure == memoryMeasure {
			scale, unit, suffix = 1e-6, "%.0f", " MB"
		}
		for _, s := range summarizeRounds(samples, g.name, measure) {
			rows = append(rows, []string{
				measure, s.program, formatNumber(unit, s.median*scale) + suffix, formatNumber(unit, s.lo*scale) + "–" + formatNumber(unit, s.high*scale),
				formatNumber("%.2f", s.ratio), formatNumber("%.3g", s.passes), formatNumber("%.1e", s.trueError),
			})
		}
	}
	printMarkdown(out, fmt.Sprintf("%s: %d nodes, %d edges, %s ids, %d threads, %d rounds. 8 bytes an edge and 48 a node make %.0f MB.",
		g.name, g.Nodes, g.Edges, g.IDs, g.threads, g.rounds, (8*float64(g.Edges)+48*float64(g.Nodes))/1e6), rows)
}

func printSummary(out io.Writer, samples []sample) {
	graphs := listDistinct(samples, func(s sample) string { return s.graph })
	rows := [][]string{slices.Concat([]string{"Measure"}, graphs, []string{"Geometric mean"})}
	for _, measure := range measureNames(samples) {
		row, ratios := []string{measure}, []float64{}
		for _, graph := range graphs {
			all, cell := summarizeRounds(samples, graph, measure), ""
			if i := slices.IndexFunc(all, func(s resultRow) bool { return s.program != surferName && s.program != oneThread }); i >= 0 {
				cell, ratios = fmt.Sprintf("%.2f (%s)", all[i].ratio, all[i].program), append(ratios, all[i].ratio)
			}
			row = append(row, cell)
		}
		if len(ratios) > 0 {
			rows = append(rows, append(row, formatNumber("%.2f", stat.GeometricMean(ratios, nil))))
		}
	}
	if len(rows) > 1 {
		printMarkdown(out, "The best other program ÷ Surfer:", rows)
	}
}

func saveSamples(path string, samples []sample) error {
	if path == "" {
		return nil
	}
	format, compression, err := table.DetectFormat(path)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(out io.Writer) error {
		w := table.NewWriter(out, table.Options{Format: format, Compression: compression},
			table.Text("graph"), table.Text("measure"), table.Text("program"), table.Int("round"), table.Float("value"), table.Float("passes"), table.Float("true_error"))
		for _, s := range samples {
			// Close reports any error.
			_ = w.Row().Text(s.graph).Text(s.measure).Text(s.program).Int(int64(s.round + 1)).Float(s.value).Finite(s.passes).Finite(s.trueError).End()
		}
		return w.Close()
	})
}
