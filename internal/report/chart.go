// Package report draws line charts as SVG or PNG, and renders the self-contained
// HTML pages that contain them.
package report

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	textColor = color.RGBA{0x33, 0x3b, 0x47, 0xff}
	gridColor = color.RGBA{0xdb, 0xdf, 0xe6, 0xff}

	// Gray is the color of axes and reference lines.
	Gray = color.RGBA{0x7a, 0x83, 0x90, 0xff}

	// Palette lists the colors of series. The first six stay distinct with the
	// common kinds of color blindness.
	Palette = [...]color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xe6, 0x9f, 0x00, 0xff},
		{0x56, 0xb4, 0xe9, 0xff}, {0x6a, 0x3d, 0x9a, 0xff}, {0x8c, 0x56, 0x4b, 0xff}, {0x8a, 0xa6, 0x24, 0xff}, {0x33, 0x3b, 0x47, 0xff},
	}
)

// A Series is one line of a chart. Points that are not finite are omitted.
type Series struct {
	Name    string // shown in the legend, unless empty
	Color   color.RGBA
	Width   vg.Length // 0 is the default
	Dashed  bool
	Markers bool
	X, Y    []float64
	Hollow  []bool // which points have hollow markers; nil for none
}

// A Chart is a few series on two axes. Earlier series are drawn over later ones.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
}

func sansFont(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func (s Series) lineStyle() draw.LineStyle {
	if s.Dashed {
		return draw.LineStyle{Color: s.Color, Width: 1, Dashes: []vg.Length{4, 3}}
	}
	return draw.LineStyle{Color: s.Color, Width: cmp.Or(s.Width, 1.5)}
}

func (c Chart) newPlot() *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding = c.Title, 6
	p.Title.TextStyle.Font, p.Title.TextStyle.Color = sansFont(11.5), textColor
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = gridColor, gridColor
	p.Add(grid)
	for _, s := range slices.Backward(c.Series) {
		c.addSeries(p, s)
	}
	c.X.applyTo(&p.X)
	c.Y.applyTo(&p.Y)
	return p
}

func (c Chart) addSeries(p *plot.Plot, s Series) {
	line := &plotter.Line{LineStyle: s.lineStyle()}
	var filled, hollow plotter.XYs
	for i := range s.X {
		point := plotter.XY{X: c.X.Transform(s.X[i]), Y: c.Y.Transform(s.Y[i])}
		if plotter.CheckFloats(point.X, point.Y) != nil {
			continue
		}
		line.XYs = append(line.XYs, point)
		if s.Hollow != nil && s.Hollow[i] {
			hollow = append(hollow, point)
		} else if s.Markers && len(s.X) <= 25 || len(s.X) == 1 {
			filled = append(filled, point)
		}
	}
	if len(line.XYs) > 0 {
		p.Add(line,
			&plotter.Scatter{XYs: filled, Color: s.Color, Radius: 1.2 + line.Width/2, Shape: draw.CircleGlyph{}},
			&plotter.Scatter{XYs: hollow, Color: s.Color, Radius: 3.5, Shape: draw.RingGlyph{}})
	}
}

// drawLegend draws the legend in one row below cell, where it covers no data.
func (c Chart) drawLegend(cell draw.Canvas) {
	style := draw.TextStyle{Color: textColor, Font: sansFont(9), YAlign: draw.YCenter, Handler: plot.DefaultTextHandler}
	x, y := cell.Min.X+4, cell.Min.Y-legendHeight/2-2
	for _, s := range c.Series {
		if s.Name != "" && len(s.X) > 0 {
			cell.StrokeLine2(s.lineStyle(), x, y, x+11, y)
			cell.FillText(style, vg.Point{X: x + 14, Y: y}, s.Name)
			x += 19 + 1.1*style.Width(s.Name) // a fallback font may be wider
		}
	}
}

// FormatColor returns c in CSS notation.
func FormatColor(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }
