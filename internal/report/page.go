package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/surferrank/surfer/internal/text/escape"
	"github.com/surferrank/surfer/internal/text/humanize"
)

//go:embed style.css
var styleSheet string

// WritePage executes an html/template on data, and writes nothing if that fails.
// The template may call these functions:
//
//	style                 the shared style sheet
//	chart CHART           a [Chart] as inline SVG
//	printable TEXT        user text, with control characters escaped
//	sprintf FORMAT ARGS   fmt.Sprintf with thousands separators
//	count N NOUN          a count with its noun
//	percent X, share X, change X   a fraction: to one decimal, to more if it is small, or signed
//	fixed DIGITS X, scientific X, compact X, seconds X
func WritePage[Data any](w io.Writer, text string, data Data) error {
	printer := message.NewPrinter(language.English)
	page, err := template.New("page").Funcs(template.FuncMap{
		"style":     func() template.CSS { return template.CSS(styleSheet) },
		"chart":     renderInline,
		"printable": escape.Printable,
		"sprintf":   printer.Sprintf,
		"fixed": func(digits int, x float64) string {
			if math.IsNaN(x) || math.IsInf(x, 0) {
				return "–"
			}
			return printer.Sprintf("%.*f", digits, x)
		},
		"percent": func(x float64) string { return printer.Sprintf("%.1f%%", 100*x) },
		"share": func(x float64) string {
			if x > 0 && x < 0.00001 {
				return "<0.001%"
			}
			return strconv.FormatFloat(100*x, 'f', min(3, max(1, 2-int(math.Log10(max(1000*x, 1e-9))))), 64) + "%"
		},
		"change":     func(x float64) string { return printer.Sprintf("%+.1f%%", 100*x) },
		"count":      humanize.FormatCount[int],
		"scientific": func(x float64) string { return formatScientific(x, 2) },
		"compact":    FormatCompact,
		"seconds": func(s float64) string {
			switch {
			case s >= 100:
				return printer.Sprintf("%.0f\u00a0s", s)
			case s >= 0.9995:
				return printer.Sprintf("%.3g\u00a0s", s)
			}
			return printer.Sprintf("%.3g\u00a0ms", 1000*s)
		},
	}).Parse(text)
	if err != nil {
		return err
	}
	var buffer bytes.Buffer
	if err := page.Execute(&buffer, data); err != nil {
		return err
	}
	_, err = buffer.WriteTo(w)
	return err
}

// renderInline returns c as an svg element. The SVG writer escapes its text.
func renderInline(c Chart) (template.HTML, error) {
	var image strings.Builder
	err := WriteSVG(&image, c)
	_, element, _ := strings.Cut(image.String(), "<svg")
	label := template.HTMLEscapeString(c.Title + ": " + c.Y.Label + " against " + c.X.Label)
	return template.HTML(`<svg role="img" aria-label="` + label + `"` + element), err
}
