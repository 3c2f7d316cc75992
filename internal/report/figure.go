package report

import (
	"bytes"
	"image/color"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A chart has the width of a phone screen, so that its text is never scaled down.
const (
	chartWidth   vg.Length = 270
	chartHeight  vg.Length = 220
	legendHeight vg.Length = 14
)

// WriteSVG writes one or more charts as a figure, three to a row.
func WriteSVG(w io.Writer, charts ...Chart) error {
	var image bytes.Buffer
	if _, err := drawGrid(charts, vgsvg.New).WriteTo(&image); err != nil {
		return err
	}
	// The text was laid out for Liberation Sans, and these fallbacks have the same metrics.
	_, err := w.Write(bytes.ReplaceAll(image.Bytes(), []byte("font-family:Liberation Sans"), []byte("font-family:Liberation Sans,Arial,Helvetica,sans-serif")))
	return err
}

// WritePNG writes the figure of [WriteSVG] at 200 dpi.
func WritePNG(w io.Writer, charts ...Chart) error {
	_, err := drawGrid(charts, func(width, height vg.Length) vgimg.PngCanvas {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(200))}
	}).WriteTo(w)
	return err
}

// drawGrid draws charts in rows on a new white canvas.
func drawGrid[Canvas vg.CanvasSizer](charts []Chart, newCanvas func(width, height vg.Length) Canvas) Canvas {
	tiles := draw.Tiles{Cols: min(3, len(charts)), PadX: 14, PadY: 14 + legendHeight, PadTop: 3, PadBottom: 3 + legendHeight, PadLeft: 3, PadRight: 6}
	if len(charts) == 4 {
		tiles.Cols = 2
	}
	tiles.Rows = (len(charts) + tiles.Cols - 1) / tiles.Cols
	canvas := newCanvas(vg.Length(tiles.Cols)*chartWidth, vg.Length(tiles.Rows)*chartHeight)
	figure := draw.New(canvas)
	figure.SetColor(color.White)
	figure.Fill(figure.Path())
	plots := make([][]*plot.Plot, tiles.Rows)
	for row := range plots {
		plots[row] = make([]*plot.Plot, tiles.Cols)
	}
	for i, c := range charts {
		plots[i/tiles.Cols][i%tiles.Cols] = c.newPlot()
	}
	cells := plot.Align(plots, tiles, figure)
	for i, c := range charts {
		row, column := i/tiles.Cols, i%tiles.Cols
		plots[row][column].Draw(cells[row][column])
		c.drawLegend(tiles.At(figure, column, row))
	}
	return canvas
}
