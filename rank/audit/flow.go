package audit

import (
	"fmt"
	"slices"

	"github.com/surferrank/surfer/internal/report"
)

// A flowMatrix holds the score that links carry from each section to each other. The
// column after the last section is the score that leaves by external and nofollow links.
type flowMatrix [maxFlowSections + 1][maxFlowSections + 2]float64

// A flowDiagram is a Sankey diagram, with the linking sections on the left.
type flowDiagram struct {
	Height  float64
	Bars    []flowBar
	Ribbons []flowRibbon
}

type flowBar struct {
	Name, Label, Color   string
	X, Y, Height, LabelY float64
	IsTarget             bool
}

type flowRibbon struct {
	From, To, Color, Path string
	Width, Flow           float64
}

func layOutFlows(flows *flowMatrix, sections []string) (d flowDiagram) {
	const left, right, totalThickness, gap, minSlot, maxLabel = 132.0, 288.0, 250.0, 7.0, 11.0, 20
	names, total := slices.Concat(sections, []string{"external or nofollow"}), 0.0
	var sums, cursors [2][maxFlowSections + 2]float64
	for from, row := range flows {
		for to, flow := range row {
			sums[0][from], sums[1][to], total = sums[0][from]+flow, sums[1][to]+flow, total+flow
		}
	}
	getColor := func(section int) string {
		if section == len(sections) {
			return report.FormatColor(report.Gray)
		}
		return report.FormatColor(report.Palette[section])
	}
	for side, x := range []float64{left - 6, right} {
		y := gap
		for i, name := range names {
			if sums[side][i] == 0 {
				continue
			}
			height, label := totalThickness*sums[side][i]/total, []rune(name)
			if len(label) > maxLabel {
				label = slices.Concat(label[:6], []rune{'…'}, label[len(label)-maxLabel+7:])
			}
			slot := max(height, minSlot)
			cursors[side][i] = y + (slot-height)/2
			d.Bars = append(d.Bars, flowBar{name, string(label), getColor(i), x, cursors[side][i], max(height, 0.5), y + slot/2 + 4, side == 1})
			y += slot + gap
		}
		d.Height = max(d.Height, y)
	}
	for from, row := range flows {
		for to, flow := range row {
			if flow > 0 {
				width := totalThickness * flow / total
				y0, y1 := cursors[0][from]+width/2, cursors[1][to]+width/2
				path := fmt.Sprintf("M%v %.2f C%v %.2f %v %.2f %v %.2f", left, y0, (left+right)/2, y0, (left+right)/2, y1, right, y1)
				d.Ribbons = append(d.Ribbons, flowRibbon{names[from], names[to], getColor(from), path, width, flow})
				cursors[0][from], cursors[1][to] = cursors[0][from]+width, cursors[1][to]+width
			}
		}
	}
	return d
}
