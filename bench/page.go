package bench

import (
	_ "embed"
	"io"
	"slices"

	"github.com/surferrank/surfer/internal/report"
	"github.com/surferrank/surfer/internal/text/escape"
)

//go:embed page.html
var pageTemplate string

// page is the data of pageTemplate.
type page struct {
	Report
	Errors, Costs               []report.Chart
	Agreement, Traps, Positions report.Chart

	Lowest, Highest float64
	HighestRuns     []Run // at the highest damping
	Missed          int   // runs that did not converge
	HighestColumn   Column
	TableDampings   []float64 // the dampings in the table of leaders
	Leaders         []leaderRow
}

type leaderRow struct {
	Name, Color string
	Positions   []int
}

// WriteHTML writes the report as one page that loads nothing and runs no script.
func (r Report) WriteHTML(w io.Writer) error {
	if err := r.Study.validate(); err != nil {
		return err
	}
	p := page{Report: r, Errors: r.buildErrorCharts(6), Costs: r.buildCostCharts(), Lowest: slices.Min(r.Study.Dampings), Highest: slices.Max(r.Study.Dampings)}
	p.Title = escape.Printable(r.Title)
	for _, run := range r.Runs {
		if run.Damping == p.Highest {
			p.HighestRuns = append(p.HighestRuns, run)
		}
		if !run.Converged {
			p.Missed++
		}
	}
	if r.Movement != nil {
		p.addMovement()
	}
	return report.WritePage(w, pageTemplate, p)
}

func (p *page) addMovement() {
	m, dampings := p.Movement, p.Study.Dampings
	p.Agreement, p.Traps, p.Positions = p.buildAgreementChart(), p.buildTrapChart(), p.buildPositionChart()
	p.HighestColumn = m.Columns[slices.Index(dampings, p.Highest)]
	p.TableDampings = subsampleDampings(slices.Compact(slices.Sorted(slices.Values(dampings))), 6)
	for _, leader := range m.Leaders {
		c := report.Palette[slices.IndexFunc(m.Leaders, func(l Leader) bool { return slices.Equal(l.Positions, leader.Positions) })] // tied leaders take the color of the top line
		row := leaderRow{Name: escape.Printable(p.Study.Graph.Names().Name(leader.Node)), Color: report.FormatColor(c)}
		for _, damping := range p.TableDampings {
			row.Positions = append(row.Positions, leader.Positions[slices.Index(dampings, damping)])
		}
		p.Leaders = append(p.Leaders, row)
	}
}
