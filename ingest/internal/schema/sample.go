package schema

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/scan"
)

// Split returns the first valid rows of the text, and whether they are all of them.
func (s Sample) Split(dialect scan.Dialect) (rows []Row, complete bool) {
	splitter := scan.Splitter{Dialect: &dialect}
	offset, line, afterBlank := 0, s.Line+1, false
	for offset < len(s.Text) && len(rows) < SampleSize {
		size, lineCount, err := splitter.Split(s.Text[offset:])
		offset += size
		if err == nil && len(splitter.Fields) > 0 {
			rows = append(rows, Row{toStrings(splitter.Fields[:min(len(splitter.Fields), scan.MaxColumns)]), line, offset, afterBlank})
		}
		line, afterBlank = line+int64(lineCount), len(splitter.Fields) == 0
	}
	return rows, s.Complete && len(bytes.TrimSpace(s.Text[offset:])) == 0
}

// inspect returns what the splitter observes in the whole text, and the first
// line that has too many columns, or 0.
func (s Sample) inspect(dialect scan.Dialect) (observed scan.Observation, wideLine int64) {
	splitter := scan.Splitter{Dialect: &dialect}
	for text, line := s.Text, s.Line+1; len(text) > 0; {
		size, lineCount, err := splitter.Split(text)
		if errors.Is(err, scan.ErrTooManyColumns) {
			return observed, line
		}
		text, line, observed = text[size:], line+int64(lineCount), observed|splitter.Observed
	}
	return observed, 0
}

// GetComments returns the lower-case words of each comment at the start of the text.
func (s Sample) GetComments() (comments [][]string) {
	const maxComments = 64
	for line := range bytes.Lines(s.Text) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		if !scan.HasCommentMarker(line) || len(comments) == maxComments {
			break
		}
		comments = append(comments, strings.Fields(strings.ToLower(string(line[1:]))))
	}
	return comments
}

// GetModalWidth returns the most common number of fields; of several, the earliest.
func GetModalWidth(rows []Row) (width int) {
	counts := map[int]int{}
	for _, row := range rows {
		counts[len(row.Fields)]++
	}
	for _, row := range rows {
		if counts[len(row.Fields)] > counts[width] {
			width = len(row.Fields)
		}
	}
	return width
}

// getColumn returns the fields in one column of rows. It omits empty fields, and
// with a header also short rows and repeats of the header.
func getColumn(header []string, rows []Row, index int) (fields []string) {
	for _, row := range rows {
		if len(row.Fields) >= min(2, len(header)) && row.Field(index) != "" && !equalFold(header, row.Fields) {
			fields = append(fields, row.Fields[index])
		}
	}
	return fields
}

// countFields returns how often each text occurs in rows, and the number of fields.
func countFields(rows []Row) (counts map[string]int, total int) {
	counts = map[string]int{}
	for _, row := range rows {
		for _, field := range row.Fields {
			counts[field]++
		}
		total += len(row.Fields)
	}
	return counts, total
}

func all[T any](items []T, predicate func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !predicate(item) })
}

func count[T any](items []T, predicate func(T) bool) (total int) {
	for _, item := range items {
		if predicate(item) {
			total++
		}
	}
	return total
}

func isSplit(row Row) bool { return len(row.Fields) > 1 }

func parseNumber(field string) (float64, error) {
	x, _, err := scan.ParseNumber([]byte(field), "")
	return x, err
}

func isNumber(field string) bool {
	_, err := parseNumber(field)
	return err == nil || errors.Is(err, scan.ErrThousands)
}

// isWord reports whether field is text, and not a malformed or missing number.
func isWord(field string) bool {
	switch field = strings.ToLower(strings.TrimLeft(field, "+-.")); field {
	case "", "nan", "inf", "infinity", "na", "n/a", "#n/a", "null", "none":
		return false
	}
	return field[0]-'0' > 9
}

// isNumericColumn reports whether there are fields, and all are numbers.
func isNumericColumn(fields []string) bool { return len(fields) > 0 && all(fields, isNumber) }

// isRange reports whether fields count up from 0 or 1.
func isRange(fields []string) bool {
	ids := scan.ParseIDs(fields)
	for i, id := range ids {
		if id != ids[0]+uint64(i) {
			return false
		}
	}
	return len(ids) > 0 && ids[0] <= 1
}

// hasRowNumbers reports whether the first column numbers the rows.
func hasRowNumbers(rows []Row) bool {
	first := getColumn(nil, rows, 0)
	return len(first) == len(rows) && isRange(first)
}

// getStem removes the trailing number from a name, so that time1 and time2 have one stem.
func getStem(name string) string { return strings.TrimRight(name, "0123456789") }

func isDistinct(names []string) bool { return len(getDistinct(names)) == len(names) }

func getDistinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func equalFold[Text string | []byte](a []string, b []Text) bool {
	return slices.EqualFunc(a, b, func(x string, y Text) bool { return len(x) == len(y) && strings.EqualFold(x, string(y)) })
}

// indexFold finds name exactly, or else ignoring case.
func indexFold(names []string, name string) int {
	if index := slices.Index(names, name); index >= 0 {
		return index
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
