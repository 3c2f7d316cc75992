package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
)

type sequenceRules struct{ *detector }

var sequenceNames = []string{"path", "sequence", "path_id", "sequence_id", "session", "session_id", "user", "user_id"}

// findExact matches whole names only, since a line of states may contain any word.
func findExact(header []string, names ...string) int {
	for _, name := range names {
		if index := indexFold(header, name); index >= 0 {
			return index
		}
	}
	return -1
}

// findStateColumn returns the only column beside any index, or the one named state, or −1.
func findStateColumn(header []string) int {
	if first := skipIndexColumn(header, 1); len(header) == first+1 {
		return first
	}
	return findExact(header, "state")
}

func (sequenceRules) isHeader(fields []string) bool { return findExact(fields, "state") >= 0 }
func (sequenceRules) isList(byte, []Row) bool       { return false }

func (sequenceRules) isEscapedHeader(header []string) bool {
	return slices.Equal(header, []string{"path", "step", "state"})
}

func (sequenceRules) getNodeColumns(header []string) []int {
	return []int{max(0, findStateColumn(header))}
}

// SplitStates finishes splitting a line of states: it also splits at non-ASCII
// spaces and at →, and removes the shaft of an arrow such as ->.
func SplitStates[Text string | []byte](fields []Text, separator byte) []Text {
	isDelimiter := func(r rune) bool { return r > unicode.MaxASCII && unicode.IsSpace(r) || r == '→' }
	states := make([]Text, 0, len(fields))
	for i, field := range fields {
		switch {
		case separator == '>' && i < len(fields)-1:
			states = append(states, Text(strings.TrimSpace(strings.TrimRight(string(field), "-="))))
		case separator == ' ' && strings.ContainsFunc(string(field), isDelimiter):
			for state := range strings.FieldsFuncSeq(string(field), isDelimiter) {
				states = append(states, Text(state))
			}
		default:
			states = append(states, field)
		}
	}
	return states
}

func (d sequenceRules) detectText() (*Schema, error) {
	candidates := d.getCandidates(scan.SpacedComments)
	if s := d.detectPathTable(candidates); s != nil {
		return s, nil
	}
	c, index, err := d.findStateHeader(candidates)
	if err == nil && index < 0 {
		for i, c := range candidates {
			for j, row := range c.rows {
				c.rows[j].Fields = SplitStates(row.Fields, c.dialect.Separator)
			}
			candidates[i].rows = slices.DeleteFunc(c.rows, func(row Row) bool { return len(row.Fields) == 0 })
		}
		c, err = d.chooseSeparator(candidates)
		if len(c.rows) > 0 && (d.Header == HasHeader || d.Header == "" && isPanelHeader(c.rows[0].Fields, c.rows[1:])) {
			index = 0
		}
	}
	if err != nil {
		return nil, err
	}
	return d.newSchema(d.chooseQuotes(c.dialect), c.rows, index), nil
}

// findStateHeader finds a header with a state column; index is −1 if there is none.
// States recur further down the file, and the words of titles and headers do not.
func (d sequenceRules) findStateHeader(candidates []candidate) (c candidate, index int, err error) {
	reserved := slices.Concat(sequenceNames, []string{"state", "step", ""})
	isReserved := func(field string) bool { return indexFold(reserved, field) >= 0 }
	for _, c = range candidates {
		index = slices.IndexFunc(c.rows[:min(len(c.rows), maxHeaderRow)], func(row Row) bool {
			return d.isHeader(row.Fields) || slices.Equal(row.Fields, []string{"", "0"}) && hasRowNumbers(c.rows[1:])
		})
		if index < 0 || d.Header == NoHeader || c.dialect.Separator == ' ' && d.Separator == "" && strings.ContainsAny(strings.Join(c.rows[index].Fields, ""), ",;|") {
			continue
		}
		header := c.rows[index]
		for _, other := range candidates { // a header of one column shows no separator
			if index < len(other.rows) && !isSplit(header) && hasRowNames(other.rows[index], other.rows[index+1:]) {
				return other, index, nil
			}
		}
		below := slices.DeleteFunc(slices.Clone(c.rows[index+1:]), func(row Row) bool { return isSplit(header) && equalFold(header.Fields, row.Fields) })
		later, _ := countFields(below)
		var words []string
		for _, row := range c.rows[:index+1] {
			words = append(words, slices.DeleteFunc(slices.Clone(row.Fields), isReserved)...)
		}
		recurring := count(words, func(word string) bool {
			return later[word] > 0 || len(below) == 0 && count(words, func(w string) bool { return w == word }) > 1
		})
		ragged := 2*count(below, func(row Row) bool { return len(row.Fields) != len(header.Fields) }) > len(below)
		titled := areTitles(c.rows, index)
		switch {
		case d.Header == HasHeader, header.Fields[0] == "",
			titled && (isSplit(header) && all(header.Fields, isReserved) || isAboveNumbers(header, below) || hasRowNames(header, below)),
			titled && recurring == 0 && later[header.Field(findStateColumn(header.Fields))] == 0 && (len(below) > 0 || len(words) == 0):
			return c, index, nil
		case recurring > 0 && ragged, recurring == len(words) && len(words) > min(1, len(header.Fields)-1):
			return c, -1, nil
		}
		return c, -1, NewAmbiguousHeaderError(d.File, header)
	}
	return c, -1, nil
}

// isPanelHeader reports whether header names numbered periods, such as time1 and
// time2, after any column that identifies the subject.
func isPanelHeader(header []string, below []Row) bool {
	periods := header[skipSubjectColumn(header):]
	if len(periods) < 2 || len(below) == 0 {
		return false
	}
	stem := getStem(periods[0])
	if len(periods) == len(header) && (stem == "" || slices.ContainsFunc(below, func(row Row) bool { return getStem(row.Fields[0]) == stem })) {
		return false // the fields are states
	}
	return isDistinct(periods) && all(periods, func(name string) bool { return name != stem && getStem(name) == stem })
}

func skipSubjectColumn(header []string) int {
	if findExact(header[:1], slices.Concat(sequenceNames, []string{"", "id", "subject", "subject_id", "name"})...) == 0 {
		return 1
	}
	return 0
}

// chooseSeparator takes the separator that splits the most rows, or else spaces.
// It fails if another reading is as likely.
func (d sequenceRules) chooseSeparator(candidates []candidate) (candidate, error) {
	lines, spaces := candidates[0], candidates[len(candidates)-1]
	best, bestCount := spaces, 0
	for _, c := range candidates[:len(candidates)-1] {
		splitCount := count(c.rows, isSplit)
		isPadded := len(c.rows) > 0 && len(lines.rows) > 0 && c.rows[0].Fields[0] != lines.rows[0].Fields[0] && !slices.ContainsFunc(spaces.rows, isSplit)
		if splitCount > bestCount || bestCount == 0 && isPadded { // spreadsheets pad one column with separators
			best, bestCount = c, splitCount
		}
	}
	if d.Separator != "" || !slices.ContainsFunc(best.rows, isSplit) {
		return best, nil
	}
	if err := d.checkNotTable(best.rows); err != nil {
		return best, err
	}
	first, name := best.rows[slices.IndexFunc(best.rows, isSplit)], GetSeparator(best.dialect.Separator)
	remedy := diag.Set("Separator", string(name), "if that separates the states")
	if name != "space" {
		splitStates, _ := countFields(slices.DeleteFunc(slices.Clone(best.rows), func(row Row) bool { return !isSplit(row) }))
		states, total := countFields(best.rows)
		words, wordTotal := countFields(spaces.rows)
		unsplit := slices.IndexFunc(best.rows, func(row Row) bool {
			return !isSplit(row) && strings.ContainsAny(row.Fields[0], "\t;,| ") && splitStates[row.Fields[0]] == 0
		})
		hasSpaces := slices.ContainsFunc(best.rows, func(row Row) bool { return strings.Contains(strings.Join(row.Fields, ""), " ") })
		wordsRecurMore := len(words) < wordTotal && (len(words) < len(states) || len(states) == total)
		if unsplit >= 0 {
			first = best.rows[unsplit]
		}
		if unsplit >= 0 || name != "tab" && name != "arrow" && hasSpaces && wordsRecurMore {
			return best, diag.Locate(d.File, first.Line, diag.Suggest(errors.New("ambiguous separator"), remedy, diag.Set("Separator", "space", "if spaces do")))
		}
	}
	if (name == "space" || name == "comma") && mayBeNames(best.rows) {
		return best, diag.Locate(d.File, first.Line, diag.Suggest(errors.New("ambiguous separator: the line may be one state or a sequence"),
			remedy, diag.Set("Separator", "tab", "if each line is one state")))
	}
	return best, nil
}

// mayBeNames reports whether split rows could each be one name, such as New York:
// half the rows have one field, or whole rows recur while their fields do not mix.
func mayBeNames(rows []Row) bool {
	if len(rows) > 2 && 2*count(rows, isSplit) <= len(rows) {
		return true
	}
	distinct := slices.SortedFunc(slices.Values(rows), func(a, b Row) int { return slices.Compare(a.Fields, b.Fields) })
	distinct = slices.CompactFunc(distinct, func(a, b Row) bool { return slices.Equal(a.Fields, b.Fields) })
	if len(distinct) == 1 || len(distinct) == len(rows) {
		return false
	}
	counts, total := countFields(distinct)
	single := slices.DeleteFunc(distinct, isSplit)
	return len(counts) == total || len(single) > 0 && all(single, func(row Row) bool { return counts[row.Fields[0]] == 1 })
}

func (d sequenceRules) assignRoles(s *Schema) error {
	if s.Columns == nil {
		s.Column[State] = 0
		if slices.ContainsFunc(s.Rows, isSplit) {
			s.Layout = SequencePerRow
		}
		return d.checkNotTable(s.Rows)
	}
	if isPathHeader(s.Columns) {
		return d.assignPathRoles(s)
	}
	s.Column[State] = findStateColumn(s.Columns)
	switch {
	case s.Has(State):
		others := slices.Clone(s.Columns)
		others[s.Column[State]] = ""
		s.Column[Series], s.Column[Step] = findExact(others, sequenceNames...), findExact(others, "step")
		if s.Width == 1 {
			s.headerRows = nil
		}
	case d.Columns == nil && isPanelHeader(s.Columns, s.Rows):
		s.Layout, s.Column[State] = SequencePerRow, skipSubjectColumn(s.Columns)
	default:
		return diag.Errorf(d.File, d.Line+1, "no column is named state in %s: rename the one that contains the states", quoteRow(s.Columns))
	}
	return nil
}

// checkNotTable rejects rows that look like a table with no column named state.
func (d sequenceRules) checkNotTable(rows []Row) error {
	if len(rows) < 3 || d.Header != "" || isPanelHeader(rows[0].Fields, rows[1:]) {
		return nil
	}
	first, below := rows[0], rows[1:]
	later, _ := countFields(below)
	var cause string
	switch {
	case hasRowNumbers(rows) && all(rows, func(row Row) bool { return len(row.Fields) == len(first.Fields) && isWord(row.Field(1)) }):
		cause = "the first column numbers the rows"
	case GetModalWidth(below) == len(first.Fields) && all(first.Fields, func(field string) bool { return later[field] == 0 }) &&
		(isAboveNumbers(first, below) || isSplit(first) && findExact(first.Fields, append(sequenceNames, "step")...) >= 0):
		cause = quoteRow(first.Fields) + " is like a header"
	default:
		return nil
	}
	return diag.Locate(d.File, first.Line, diag.Suggest(fmt.Errorf("%s, but no column is named state (rename the one that contains the states)", cause),
		diag.Set("Header", string(NoHeader), "if every field is a state")))
}
