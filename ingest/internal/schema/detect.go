package schema

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// rules are what differs between the kinds of table.
type rules interface {
	// isHeader reports whether fields are known column names.
	isHeader(fields []string) bool
	// isEscapedHeader reports whether Surfer writes header above escaped names.
	isEscapedHeader(header []string) bool
	// getNodeColumns returns the columns that contain nodes. header may be nil.
	getNodeColumns(header []string) []int
	// isList reports whether the rows are really whole names that contain separator.
	isList(separator byte, rows []Row) bool
	// assignRoles completes a schema whose dialect and header are known.
	assignRoles(s *Schema) error
}

type detector struct {
	Sample
	Options
	rules
}

func newDetector(sample Sample, options Options) *detector {
	d := &detector{Sample: sample, Options: options}
	d.rules = []rules{Edges: edgeRules{d}, Nodes: nodeRules{d}, Values: valueRules{d}, Sequences: sequenceRules{d}, Queries: queryRules{nodeRules{d}}}[options.Kind]
	return d
}

// maxHeaderRow is how many rows are searched for a header.
const maxHeaderRow = 10

// Detect returns the schema of a table. If the sample can be read in two ways,
// the error is a [diag.OptionError] that names the choice.
func Detect(sample Sample, options Options) (*Schema, error) {
	d := newDetector(sample, options)
	s, err := d.detectStructure()
	if err != nil {
		return nil, diag.Locate(d.File, 0, err)
	}
	s.Kind, s.Decimal = d.Kind, d.Decimal
	s.Integer = d.hasIntegerNodes(s)
	if err := d.assignRoles(s); err != nil {
		return nil, diag.Locate(d.File, 0, err)
	}
	prefixes := slices.Concat(s.headerRows...)
	if s.rejectHeader {
		prefixes = slices.Concat(prefixes, sourceNames, targetNames, weightNames, vocabulary{"id", ":START", ":END"})
	}
	for _, name := range prefixes {
		s.prefixes[hashPrefix(name)] = true
	}
	return s, nil
}

// detectStructure finds the dialect and the header.
func (d *detector) detectStructure() (*Schema, error) {
	if d.Columns != nil {
		s := New(scan.Dialect{Quotes: scan.NoQuotes, Comments: scan.SpacedComments}, len(d.Columns))
		s.Columns, s.Rows, s.Escaped = d.Columns, d.Rows, d.isEscapedHeader(d.Columns)
		return s, nil
	}
	if s := d.detectEscapedTable(); s != nil {
		return s, nil
	}
	if d.Kind == Sequences {
		return sequenceRules{d}.detectText()
	}
	if d.Comments != "" {
		return d.detectText(d.Comments)
	}
	// A line such as "#tag" is a comment only among integer ids.
	s, err := d.detectText(scan.AllComments)
	if err != nil || !d.hasIntegerNodes(s) || d.Previous != nil && len(d.Previous.Rows) > 0 && !d.Previous.Integer || d.hasMarkedRow(s.Dialect) {
		return d.detectText(scan.SpacedComments)
	}
	return s, nil
}

// hasMarkedRow reports whether a header or a node of a value file starts with a comment marker.
func (d *detector) hasMarkedRow(dialect scan.Dialect) bool {
	dialect.Comments = scan.SpacedComments
	rows, _ := d.Split(dialect)
	return d.Kind == Values && slices.ContainsFunc(rows, func(row Row) bool {
		return scan.HasCommentMarker(row.Fields[0]) && (d.IsNode != nil && d.IsNode(row.Fields[0]) || isSplit(row) && d.isHeader(row.Fields))
	})
}

// detectEscapedTable returns the schema if Surfer wrote the table, and otherwise nil.
func (d *detector) detectEscapedTable() *Schema {
	for _, dialect := range []scan.Dialect{{Separator: '\t', Quotes: scan.NoQuotes}, {Separator: ',', Quotes: scan.CSVQuotes}} {
		dialect.Verbatim, dialect.Comments = true, scan.SpacedComments
		line := bytes.TrimSuffix(d.Text[:min(scan.LineEnd(d.Text, 0), 1024)], []byte("\r"))
		header := strings.Split(string(line), string(dialect.Separator))
		if len(header) > 1 && !slices.Contains(header, "") && d.Header != NoHeader && d.isEscapedHeader(header) {
			rows, _ := d.Split(dialect)
			if len(rows) > 0 {
				s := d.newSchema(dialect, rows, 0)
				s.Escaped = true
				return s
			}
		}
	}
	return nil
}

func (d *detector) hasIntegerNodes(s *Schema) bool {
	var nodes []string
	for _, index := range d.getNodeColumns(s.Columns) {
		nodes = append(nodes, getColumn(make([]string, s.Width), s.Rows, index)...)
	}
	return len(nodes) > 0 && all(nodes, func(node string) bool { return scan.IsInteger(node) || node == EmptyList })
}

// A candidate is the sample as one dialect splits it.
type candidate struct {
	dialect scan.Dialect
	rows    []Row
}

// getCandidates splits the sample at the given separator, or else at tabs and at
// each other separator that it contains.
func (d *detector) getCandidates(comments scan.Comments) (candidates []candidate) {
	for _, delimiter := range Delimiters {
		occurs := scan.IsBlank(delimiter.Byte) || bytes.IndexByte(d.Text, delimiter.Byte) >= 0
		if delimiter.Name == "arrow" {
			occurs = d.Kind == Sequences && bytes.Contains(d.Text, []byte("> "))
		}
		if d.Separator != delimiter.Name && (d.Separator != "" || !occurs) {
			continue
		}
		dialect := scan.Dialect{Separator: delimiter.Byte, Quotes: d.Quotes, Comments: comments, Unbounded: d.Kind == Sequences}
		if dialect.Quotes == "" && delimiter.Byte > ' ' {
			dialect.Quotes = scan.CSVQuotes
		}
		sampled := dialect
		if delimiter.Byte == '\t' && comments == scan.AllComments && d.Separator == "" {
			sampled.Comments = scan.SpacedComments // so that spaces do not count as tabs
		}
		rows, _ := d.Split(sampled)
		if sampled != dialect {
			rows = slices.DeleteFunc(rows, func(row Row) bool { return scan.HasCommentMarker(row.Fields[0]) })
		}
		candidates = append(candidates, candidate{dialect, rows})
	}
	return candidates
}

// chooseDialect prefers the separator that yields a known header, then that of the
// previous part, and then the one that splits the rows most evenly.
func (d *detector) chooseDialect(comments scan.Comments) (scan.Dialect, error) {
	candidates := d.getCandidates(comments)
	best, bestScore := candidates[0].dialect, -1
	for _, c := range candidates {
		score, separator := scoreRows(c.rows), c.dialect.Separator
		header := slices.IndexFunc(c.rows[:min(len(c.rows), maxHeaderRow)], func(row Row) bool { return isSplit(row) && d.isHeader(row.Fields) })
		switch {
		case d.Header != NoHeader && header >= 0 && (d.Kind == Edges || separator != ' ' || isAboveTable(c.rows, header)):
			score += 8 * SampleSize
		case d.Previous != nil && d.Previous.Separator == separator && GetModalWidth(c.rows) == d.Previous.Width:
			score += 4 * SampleSize
		case separator != '\t' && d.isList(separator, c.rows):
			continue
		}
		if score > bestScore {
			best, bestScore = c.dialect, score
		}
	}
	for _, c := range candidates {
		if bestScore <= 0 && len(c.rows) < len(candidates[0].rows) {
			if _, line := d.inspect(c.dialect); line > 0 {
				return best, diag.Locate(d.File, line, scan.ErrTooManyColumns)
			}
		}
	}
	return d.chooseQuotes(best), nil
}

// chooseQuotes disables quoting if the writer evidently did not quote, so that
// "Heroes" and Heroes are two names.
func (d *detector) chooseQuotes(dialect scan.Dialect) scan.Dialect {
	if dialect.Quotes != "" {
		return dialect
	}
	if d.Previous != nil && d.Previous.Separator == dialect.Separator && !d.Previous.Verbatim {
		dialect.Quotes = d.Previous.Quotes
		return dialect
	}
	first := bytes.SplitN(d.Text[:scan.LineEnd(d.Text, 0)], []byte("\t"), 5)
	if len(first) == 4 && slices.Contains([]string{"link", "external", "other"}, string(first[2])) { // Wikipedia clickstream
		dialect.Quotes = scan.NoQuotes
	} else if bytes.IndexByte(d.Text, '"') >= 0 {
		if observed, _ := d.inspect(dialect); observed&scan.BareQuote != 0 {
			dialect.Quotes = scan.NoQuotes
		}
	}
	return dialect
}

// scoreRows gives each row a point for being split, for having the modal width,
// and for being numeric.
func scoreRows(rows []Row) (score int) {
	width := GetModalWidth(rows)
	for _, row := range rows {
		if !isSplit(row) {
			continue
		}
		score++
		if len(row.Fields) == width && row.Fields[0] != "" && row.Fields[1] != "" {
			score++
		}
		third := row.Field(2)
		if all(row.Fields, isNumber) || len(row.Fields) == 3 && (scan.IsDictionary(third) || strings.Contains(third, ",") && isNumber(third)) {
			score++
		}
	}
	return score
}

// isAboveTable distinguishes a header from one name in a list, such as State Farm.
func isAboveTable(rows []Row, index int) bool {
	header, below := rows[index], rows[index+1:]
	if len(below) == 0 {
		return index == 0
	}
	return GetModalWidth(below) == len(header.Fields) && (index == 0 || header.afterBlank || isAboveNumbers(header, below))
}

func (d *detector) detectText(comments scan.Comments) (*Schema, error) {
	dialect, err := d.chooseDialect(comments)
	if err != nil {
		return nil, err
	}
	rows, _ := d.Split(dialect)
	index, err := d.findHeader(rows)
	if err != nil {
		return nil, err
	}
	s := d.newSchema(dialect, rows, index)
	if index >= 0 && d.Header == "" && !d.isHeader(rows[index].Fields) && !slices.ContainsFunc(rows[index].Fields, isNumber) {
		s.Notes = append(s.Notes, "read "+quoteRow(rows[index].Fields)+" as a header")
		s.PossibleData = &rows[index]
	}
	return s, nil
}

// newSchema returns the schema whose header is rows[index], or that has none if index is −1.
func (d *detector) newSchema(dialect scan.Dialect, rows []Row, index int) *Schema {
	s := New(dialect, GetModalWidth(rows))
	s.Rows = rows[index+1:]
	if index < 0 {
		return s
	}
	header := rows[index]
	s.Columns, s.DataStart = header.Fields, header.End
	if hasRowNames(header, s.Rows) {
		s.Columns = slices.Concat([]string{""}, s.Columns)
	}
	s.Width = len(s.Columns)
	if dialect.Verbatim || !d.isReused(header, s.Rows) && !slices.ContainsFunc(header.Fields, isNumber) {
		for _, row := range rows[:index+1] {
			s.headerRows = append(s.headerRows, row.Fields)
		}
		s.Rows = slices.DeleteFunc(slices.Clone(s.Rows), func(row Row) bool {
			return slices.ContainsFunc(s.headerRows, func(fields []string) bool { return equalFold(fields, row.Fields) })
		})
	}
	if index > 0 {
		s.Notes = append(s.Notes, "skipped "+humanize.FormatCount(index, "title line")+" above the header")
	}
	return s
}

// hasRowNames reports whether rows start with the numbers that R's write.table
// puts under no header.
func hasRowNames(header Row, rows []Row) bool {
	return hasRowNumbers(rows) && all(rows, func(row Row) bool { return len(row.Fields) == len(header.Fields)+1 })
}

// findHeader returns the index of the header, or −1. Rows above it are titles.
func (d *detector) findHeader(rows []Row) (int, error) {
	if d.Header == NoHeader || len(rows) == 0 {
		return -1, nil
	}
	if first := rows[0].Fields; len(first) > 2 && first[0] == "" && first[1] == "0" && isRange(first[1:]) {
		return 0, nil // pandas numbers unnamed columns
	}
	required := d.Header == HasHeader && d.Previous == nil
	top := rows[:min(len(rows), maxHeaderRow)]
	for i, row := range top {
		matchesPrevious := d.Previous != nil && d.Previous.Columns != nil && all(d.Previous.Columns, func(name string) bool { return indexFold(row.Fields, name) >= 0 })
		if !matchesPrevious && !d.isHeader(row.Fields) {
			continue
		}
		below := rows[i+1:]
		if !isSplit(row) && len(below) > 0 && isSplit(below[0]) && d.isHeader(below[0].Fields) && isAboveNumbers(below[0], below[1:]) {
			continue // a title such as Nodes
		}
		reused := d.isReused(row, rows)
		switch titled := areTitles(rows, i); {
		case titled && (required || matchesPrevious || !reused || isAboveNumbers(row, below)):
			return i, nil
		case titled:
			return 0, NewAmbiguousHeaderError(d.File, row)
		case !reused && !required && !d.Explicit:
			cause := errors.New(quoteRow(row.Fields) + " is a header, but the lines above it are like data (remove any title)")
			return 0, diag.Locate(d.File, row.Line, diag.Suggest(cause, diag.Set("Header", string(NoHeader), "if the row is data")))
		}
	}
	for i, row := range top {
		if areTitles(rows, i) && isAboveNumbers(row, rows[i+1:]) && !d.isReused(row, rows) {
			if !required && !row.afterBlank && slices.ContainsFunc(rows[:i], func(above Row) bool { return len(above.Fields) == len(row.Fields) }) {
				return 0, NewAmbiguousHeaderError(d.File, row)
			}
			return i, nil
		}
	}
	if required {
		width := GetModalWidth(rows)
		return max(0, slices.IndexFunc(top, func(row Row) bool { return len(row.Fields) >= min(2, width) })), nil
	}
	return -1, nil
}

// areTitles reports whether the rows before rows[index] cannot be data.
func areTitles(rows []Row, index int) bool {
	return all(rows[:index], func(row Row) bool {
		sameShape := len(row.Fields) == len(rows[index].Fields) && !slices.Contains(row.Fields, "")
		return slices.ContainsFunc(row.Fields, isWord) && (!sameShape || rows[index].afterBlank || isAboveNumbers(row, rows[index+1:]))
	})
}

// isAboveNumbers reports whether header contains no number, and has a word above a numeric column.
func isAboveNumbers(header Row, below []Row) bool {
	if slices.ContainsFunc(header.Fields, isNumber) || len(header.Fields) < min(2, GetModalWidth(below)) {
		return false
	}
	for i, field := range header.Fields {
		if isWord(field) && isNumericColumn(getColumn(header.Fields, below, i)) {
			return true
		}
	}
	return false
}

// isReused reports whether a node field of a possible header is a node in another row.
func (d *detector) isReused(header Row, rows []Row) bool {
	columns := d.getNodeColumns(header.Fields)
	return slices.ContainsFunc(columns, func(i int) bool {
		name := header.Field(i)
		return name != "" && (d.IsNode != nil && d.IsNode(name) ||
			slices.ContainsFunc(columns, func(j int) bool { return slices.Contains(getColumn(header.Fields, rows, j), name) }))
	})
}

// DetectList returns the dialect of rows that are lists of nodes, and whether the nodes are integers.
func DetectList(sample Sample, options Options) (dialect scan.Dialect, integer bool, err error) {
	d := newDetector(sample, options)
	candidates := d.getCandidates(cmp.Or(d.Comments, scan.SpacedComments))
	best := slices.MaxFunc(candidates, func(a, b candidate) int { return count(a.rows, isSplit) - count(b.rows, isSplit) })
	integer = len(best.rows) > 0
	for _, row := range best.rows {
		integer = integer && all(row.Fields, func(field string) bool { return scan.IsInteger(strings.TrimSuffix(field, ":")) })
		if d.Separator == "" && slices.ContainsFunc(row.Fields, func(field string) bool {
			words := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(" ,:", r) })
			return len(words) > 1 && all(words, scan.IsInteger)
		}) {
			return dialect, false, diag.Errorf(d.File, row.Line, "%s mixes separators: use one between all the nodes of a line", quoteRow(row.Fields))
		}
	}
	best.dialect.Unbounded = true
	return d.chooseQuotes(best.dialect), integer, nil
}
