package bench_test

import (
	"encoding/xml"
	"image/png"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/surferrank/surfer/bench"
	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/rank"
)

const markupNames = "<script>\t</td><img src=x onerror=alert(1)>\n</td><img src=x onerror=alert(1)>\t{{.}}&amp;\n{{.}}&amp;\t</td><img src=x onerror=alert(1)>\n"

func newReport(t *testing.T, s bench.Study) bench.Report {
	t.Helper()
	m, err := s.Movement(t.Context(), 2)
	if err != nil {
		t.Fatal(err)
	}
	return bench.Report{Title: "</title><script>", Study: s, Runs: collectCosts(t, s, true, rank.Methods()...), Movement: m}
}

func renderToString(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReportRendersEdgeCaseStudies(t *testing.T) {
	capped, loose, many := newStudy(lasso, 0.5, 0.9999), newStudy(lasso, 0.5), newStudy(lasso)
	capped.Options.MaxIterations, loose.Options.Tol = 2, 10
	for i := range 40 {
		many.Dampings = append(many.Dampings, float64(40-i)/50)
	}
	for name, s := range map[string]bench.Study{
		"markup in names": newStudy(markupNames, 0.5, 0.85, 0.95),
		"one node":        newStudy("a a\n", 0.85),
		"no damping":      newStudy(lasso, 0),
		"all tied":        newStudy("a b\nb a\n", 0, 0.5),
		"close together":  newStudy(lasso, 0.85, 0.850001),
		"unconverged":     capped,
		"loose":           loose,
		"many":            many,
	} {
		r := newReport(t, s)
		page, figure := renderToString(t, r.WriteHTML), renderToString(t, r.WriteSVG)
		if bad := regexp.MustCompile(`<script|<img|NaN|Inf\b|ZgotmplZ|%!`).FindString(page + figure); bad != "" {
			t.Errorf("%s: the output holds %q", name, bad)
		}
		if actual := strings.Contains(page, "not converged"); actual != (name == "unconverged") {
			t.Errorf("%s: the page says \"not converged\": %v", name, actual)
		}
		var image struct {
			Text []string `xml:"g>text"`
		}
		if err := xml.Unmarshal([]byte(figure), &image); err != nil || !strings.Contains(strings.Join(image.Text, "|"), "envelope αⁿ") {
			t.Errorf("%s: the figure says %q, error %v", name, image.Text, err)
		}
	}
}

func TestReportOmitsMissingSections(t *testing.T) {
	whole := newReport(t, newStudy(lasso, 0.5, 0.9))
	costsOnly, movementOnly := whole, whole
	costsOnly.Movement, movementOnly.Runs = nil, nil
	for expected, r := range map[int]bench.Report{7: whole, 4: costsOnly, 3: movementOnly} {
		if actual := strings.Count(renderToString(t, r.WriteHTML), "<svg"); actual != expected {
			t.Errorf("%d charts, expected %d", actual, expected)
		}
	}
	if err := (bench.Report{}).WriteSVG(io.Discard); err == nil {
		t.Error("an empty report was drawn")
	}
	size, err := png.DecodeConfig(strings.NewReader(renderToString(t, movementOnly.WritePNG)))
	if err != nil || size.Width != 750 {
		t.Errorf("PNG of %+v, error %v", size, err)
	}
}

func TestPageInChromium(t *testing.T) {
	long := "https://example.org/" + strings.Repeat("long", 100)
	page := renderToString(t, newReport(t, newStudy(markupNames+long+"\t<script>\n", 0.5, 0.85, 0.95)).WriteHTML)
	actual := testutil.InspectPage(t, page, `return [
		page.title,
		all("#leaders bdi").map(name => name.textContent).join(" "),
		all("script, img, link, iframe, [src], [href]").length + " active",
		all("svg").filter(chart => chart.getBoundingClientRect().width >= 280).length + " charts",
	]`)
	expected := "</title><script>: PageRank against damping|</td><img src=x onerror=alert(1)> {{.}}&amp; <script> " + long + "|0 active|8 charts|fits\n"
	if actual != expected+expected {
		t.Errorf("at phone and desktop widths the browser found\n%sexpected each to be\n%s", actual, expected)
	}
}
