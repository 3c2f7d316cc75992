package format

import (
	"errors"
	"regexp"

	"github.com/surferrank/surfer/ingest/internal/stream"
)

// unsupportedFormats identifies common formats that are not read, by their first
// bytes or their extension.
var unsupportedFormats = []struct {
	pattern, extension, message string
}{
	{"", ".npz", "a NumPy or SciPy .npz archive: save the matrix with scipy.io.mmwrite"},
	{"", ".xlsx", "an Excel workbook: save it as CSV"},
	{"", ".xls", "an Excel workbook: save it as CSV"},
	{"", ".lgl", "an LGL file: save the graph as an edge list or GraphML"},
	{`PK\x03\x04`, "", "a zip archive or an Excel workbook: extract it, or save it as CSV"},
	{`.NUMPY\x01`, "", "a NumPy .npy array: save it with numpy.savetxt"},
	{`(ARROW1|FEA1)\x00`, "", "a Feather (Arrow IPC) file: save it as Parquet"},
	{`.SURF`, "", "a stored graph, which can only be read alone, as the whole graph"},
	{`WARC/\d`, "", "a WARC archive, which can only be read as a graph, alone or with other WARC files"},
	{`((Creator|Version) .*\s+)*graph\s*\[`, "", "a GML file: save the graph as GraphML"},
	{`(/\*.*\*/\s*)?(strict )?(di)?graph( \S+)?\s*\{\s`, "", "a Graphviz DOT file: save the graph as GraphML"},
	{`\[\s*\{\s*"|\{\s*\n\s*"`, "", "a JSON document: write one object on each line (JSON lines)"},
}

var unsupportedPatterns = func() (patterns []*regexp.Regexp) {
	for _, f := range unsupportedFormats {
		patterns = append(patterns, regexp.MustCompile(`^(?:`+f.pattern+`)`))
	}
	return patterns
}()

// CheckText returns an error that names the format of a file that is not a text table.
func CheckText(source *stream.Source) error {
	for i, f := range unsupportedFormats {
		if f.pattern != "" && unsupportedPatterns[i].Match(source.Head[:min(len(source.Head), 512)]) || f.pattern == "" && HasExtension(source, f.extension) {
			return source.WrapError(errors.New("unsupported format: " + f.message))
		}
	}
	switch {
	case source.Binary:
		return source.WrapError(errors.New("not text: an unknown binary format, or UTF-16 without a byte-order mark"))
	case stream.IsMarkup(source.Head):
		return source.WrapError(errors.New("unsupported format: an XML or HTML document (GraphML and GEXF are read as graphs, and sitemaps as node lists)"))
	}
	return nil
}
