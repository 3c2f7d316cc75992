package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
)

type edgeRules struct{ *detector }

func (d edgeRules) isHeader(fields []string) bool {
	for _, name := range []string{d.Source, d.Target, d.Weight} {
		if isWord(name) && name != NoWeight && len(fields) > 1 && indexFold(fields, name) >= 0 {
			return true
		}
	}
	return isEdgeHeader(fields) || len(d.Partition) > 0 && isEdgeHeader(d.appendPartitionKeys(fields))
}

func (edgeRules) isEscapedHeader(header []string) bool { return header[0] == "escaped_source" }
func (edgeRules) isList(byte, []Row) bool              { return false }

func (d edgeRules) getNodeColumns(header []string) []int {
	source, target, _, err := d.findEndpoints(header, math.MaxInt)
	if err != nil {
		return []int{0, 1}
	}
	return []int{source, target}
}

func (d edgeRules) appendPartitionKeys(header []string) []string {
	header = slices.Clone(header)
	for _, entry := range d.Partition {
		header = append(header, entry[0])
	}
	return header
}

// findEndpoints chooses the source and the target by option, then by the names in
// the previous part, then by known names, and last by position.
func (d edgeRules) findEndpoints(header []string, width int) (source, target int, positional bool, err error) {
	find := func(role Role, option, value string, vocabularies ...vocabulary) (int, error) {
		if value != "" {
			return FindColumn(header, width, option, value)
		}
		if p := d.Previous; p != nil && p.Positional && p.Column[role] < len(p.Columns) && !isEdgeHeader(header) {
			return indexFold(header, p.Columns[p.Column[role]]), nil
		}
		return cmp.Or(vocabularies[0].find(header)+1, vocabularies[1].find(header)+1) - 1, nil
	}
	source, sourceErr := find(Source, "Source", d.Source, sourceNames, weakSourceNames)
	target, targetErr := find(Target, "Target", d.Target, targetNames, weakTargetNames)
	switch {
	case sourceErr != nil || targetErr != nil:
		return 0, 0, false, cmp.Or(sourceErr, targetErr)
	case source < 0 && target < 0:
		source, target, _ = findPairedEndpoints(header)
	case source != target:
	case d.Source == "":
		source = -1
	case d.Target == "":
		target = -1
	default:
		return 0, 0, false, diag.RejectOption("Target", d.Target, "that column is also the source")
	}
	positional = source < 0 || target < 0
	next := skipIndexColumn(header, 2)
	for _, endpoint := range []*int{&source, &target} {
		for ; *endpoint < 0; next++ {
			if next != source && next != target {
				*endpoint = next
			}
		}
	}
	return source, target, positional, nil
}

func (d edgeRules) assignRoles(s *Schema) (err error) {
	d.addPartitionColumns(s)
	s.rejectHeader = !d.Explicit && d.Header != NoHeader && !s.Verbatim && d.Columns == nil
	if p := d.Previous; p != nil && s.Columns == nil && (s.Width == p.Width || p.Ragged) {
		s.Columns, s.Column, s.Ragged, s.Undirected, s.Rates = p.Columns, p.Column, p.Ragged, p.Undirected, p.Rates
		s.Positional, s.headerRows = p.Positional, p.headerRows
		d.flagPossibleHeader(s)
		return nil
	}
	s.Width = max(s.Width, 2-len(s.Partition))
	width := s.Width + len(s.Partition)
	s.Column[Source], s.Column[Target] = 0, 1
	if s.Columns == nil && len(s.Rows) == 0 {
		return nil
	}
	if s.Column[Source], s.Column[Target], s.Positional, err = d.findEndpoints(s.Columns, width); err != nil {
		return err
	}
	if err := cmp.Or(d.checkPositionalEndpoints(s), d.checkEdgeList(s)); err != nil {
		return err
	}
	s.Ragged = s.Columns == nil && d.Weight != ""
	if err := d.findWeight(s, width); err != nil {
		return err
	}
	s.Rates = s.Has(Weight) && normalizeName(s.ColumnName(s.Column[Weight])) == "rate"
	d.findTypeColumns(s)
	d.findFloatIDs(s)
	d.flagPossibleHeader(s)
	s.Positional = s.Positional || d.Previous != nil && d.Previous.Positional && !isEdgeHeader(s.Columns)
	if s.PossibleData != nil && !s.Integer {
		s.PossibleData = nil // another column identified the header
	}
	return nil
}

// addPartitionColumns appends the partition keys to a table that has a header, or
// that needs them for an endpoint or a weight.
func (d edgeRules) addPartitionColumns(s *Schema) {
	keys := d.appendPartitionKeys(nil)
	if len(keys) == 0 || len(s.Rows) == 0 {
		return
	}
	if s.Columns == nil && (d.Previous == nil || len(d.Previous.Partition) == 0) {
		if slices.Concat(sourceNames, targetNames, weightNames, vocabulary{d.Source, d.Target, d.Weight}).find(keys) < 0 {
			return
		}
		for i := range s.Width {
			s.Columns = append(s.Columns, strconv.Itoa(i+1))
		}
	}
	if s.Columns != nil {
		s.Columns = slices.Concat(s.Columns, keys)
	}
	for _, entry := range d.Partition {
		s.Partition = append(s.Partition, []byte(entry[1]))
		for i, row := range s.Rows {
			s.Rows[i].Fields = slices.Concat(row.Fields, make([]string, max(0, s.Width-len(row.Fields))), entry[1:])
		}
	}
	s.Integer = d.hasIntegerNodes(s)
}

func (s *Schema) getSampledColumn(index int) []string { return getColumn(nil, s.Rows, index) }

// checkPositionalEndpoints rejects endpoints chosen by position if the header
// suggests other columns.
func (d edgeRules) checkPositionalEndpoints(s *Schema) error {
	if !s.Positional || s.Columns == nil {
		return nil
	}
	source, target := s.Column[Source], s.Column[Target]
	sourceMention, targetMention := sourceNames.findMention(s.Columns), targetNames.findMention(s.Columns)
	if min(sourceMention, targetMention) < 0 && s.Integer && all(s.getSampledColumn(max(sourceMention, targetMention)), isWord) {
		sourceMention, targetMention = -1, -1 // one text column beside ids, such as traffic_source
	}
	if d.Source == "" && sourceMention >= 0 && sourceNames.find(s.Columns) < 0 {
		source = sourceMention
	}
	if d.Target == "" && targetMention >= 0 && targetNames.find(s.Columns) < 0 {
		target = targetMention
	}
	remedy := diag.Remedy{Settings: []diag.Setting{{Option: "Source"}, {Option: "Target"}}, Effect: "to choose them"}
	switch {
	case source != s.Column[Source] || target != s.Column[Target]:
		if source != target {
			remedy.Settings[0].Value, remedy.Settings[1].Value, remedy.Effect = s.ColumnName(source), s.ColumnName(target), "if those are the endpoints"
		}
	case d.Previous != nil && d.Previous.Columns != nil && len(s.Rows) > 0 && !equalFold(d.Previous.Columns, s.Columns):
		return diag.Suggest(fmt.Errorf("the columns %s do not match those of the first part, %s", quoteRow(s.Columns), quoteRow(d.Previous.Columns)), remedy)
	case len(s.Partition) > 0 && d.Source == "" && d.Target == "" && slices.Concat(sourceNames, targetNames, weightNames).find(s.Columns[s.Width:]) < 0 && s.Width != 2:
	default:
		return nil
	}
	return diag.Suggest(errors.New("ambiguous source and target columns in "+quoteRow(s.Columns)), remedy)
}

// checkEdgeList rejects tables that are evidently in another format.
func (d edgeRules) checkEdgeList(s *Schema) error {
	if d.Explicit || d.Source != "" || d.Target != "" {
		return nil
	}
	isProbability := func(field string) bool { x, _ := parseNumber(field); return x > 0 && x < 1 }
	for _, index := range []int{s.Column[Source], s.Column[Target]} {
		name, fields := normalizeName(s.ColumnName(index)), s.getSampledColumn(index)
		if name == "weight" || name == "probability" || all(fields, isNumber) && slices.ContainsFunc(fields, isProbability) {
			return diag.Suggest(fmt.Errorf("column %s contains weights, not nodes", s.ColumnName(index)),
				diag.Set("Format", "matrix", "if the file is a square matrix"), diag.Set("Format", "edges", "if the numbers are node names"))
		}
	}
	// An adjacency list has one row for each node, and nodes after the second column.
	sources := s.getSampledColumn(0)
	ragged := slices.ContainsFunc(s.Rows, func(row Row) bool { return len(row.Fields) != s.Width })
	if s.Columns == nil && isDistinct(sources) && (d.Weight == "" || d.Weight == NoWeight) && slices.ContainsFunc(s.Rows, func(row Row) bool {
		return slices.ContainsFunc(row.Fields[min(2, len(row.Fields)):], func(field string) bool {
			return (ragged || isWord(field)) && slices.Contains(sources, field)
		})
	}) {
		return diag.Suggest(errors.New("ambiguous format: there are nodes after column 2"),
			diag.Set("Format", "adjacency", "if each line is a node and its successors"), diag.Set("Format", "edges", "if only columns 1 and 2 are nodes"))
	}
	return nil
}

// findWeight takes the column that an option or a known name selects, or the
// third of three that have no header.
func (d edgeRules) findWeight(s *Schema, width int) (err error) {
	isEndpoint := func(index int) bool { return index == s.Column[Source] || index == s.Column[Target] }
	if d.Weight == NoWeight {
		return nil
	}
	if d.Weight != "" {
		if s.Column[Weight], err = FindColumn(s.Columns, width, "Weight", d.Weight); err == nil && isEndpoint(s.Column[Weight]) {
			return diag.RejectOption("Weight", d.Weight, "that column is also the source or the target")
		}
		return err
	}
	var others []int
	names := make([]string, len(s.Columns))
	for i := skipIndexColumn(s.Columns, 2); i < width; i++ {
		if !isEndpoint(i) && i < len(names) {
			names[i] = s.Columns[i]
		}
		if !isEndpoint(i) && i < s.Width {
			others = append(others, i)
		}
	}
	if s.Column[Weight] = weightNames.find(names); s.Has(Weight) || len(others) == 0 {
		return nil
	}
	index := others[max(0, slices.IndexFunc(others, func(i int) bool { return isNumericColumn(s.getSampledColumn(i)) }))]
	fields := s.getSampledColumn(index)
	var cause string
	switch {
	case s.Columns == nil && len(others) > 1:
		cause = fmt.Sprintf("the file has %d columns and no header", s.Width)
	case s.Columns == nil && len(fields) > 0 && all(fields, isUnixTime):
		cause = fmt.Sprintf("column %d contains Unix times", index+1)
	case s.Columns == nil:
		s.Column[Weight] = index
		return nil
	case len(others) == 1 && isNumericColumn(fields) && !d.HasNested && (d.Columns == nil || len(fields) == len(s.Rows)):
		cause = fmt.Sprintf("column %s is numeric, but is not named as a weight", diag.Quote(s.Columns[index]))
	default:
		return nil
	}
	return diag.Locate(d.File, s.Rows[0].Line, diag.Suggest(errors.New("ambiguous weight: "+cause),
		diag.Set("Weight", s.ColumnName(index), "to weight edges by that column"), diag.Set("Weight", NoWeight, "for an unweighted graph")))
}

// isUnixTime matches the years 1980 to 2100, in seconds down to nanoseconds.
func isUnixTime(field string) bool {
	x, _ := strconv.ParseFloat(field, 64)
	return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(unit float64) bool { return x > 3.15e8*unit && x < 4.11e9*unit })
}

var crawlLinkType = regexp.MustCompile(`(?i)^(hyperlink|a?href|img|image|css|js|javascript|.*(redirect|canonical|hreflang))$`)

// findTypeColumns identifies the exports of Screaming Frog and Gephi by the values in their Type column.
func (d edgeRules) findTypeColumns(s *Schema) {
	typeColumn, follow := vocabulary{"type"}.find(s.Columns), vocabulary{"follow"}.find(s.Columns)
	types := s.getSampledColumn(typeColumn)
	switch {
	case follow >= 0 && slices.ContainsFunc(types, crawlLinkType.MatchString):
		s.Column[LinkType], s.Column[Follow], s.Column[Status] = typeColumn, follow, vocabulary{"statuscode"}.find(s.Columns)
		s.Column[Anchor] = vocabulary{"anchor"}.find(s.Columns)
	case !d.Undirected && len(types) > 0 && indexFold([]string{"directed", "undirected"}, types[0]) >= 0:
		s.Column[Direction], s.Undirected = typeColumn, strings.EqualFold(types[0], "undirected")
	}
}

// findFloatIDs finds an endpoint whose ids pandas has converted to floats, as it
// does to a column with a missing value, beside one of integers.
func (d edgeRules) findFloatIDs(s *Schema) {
	isFloat := func(field string) bool { id, ok := strings.CutSuffix(field, ".0"); return ok && scan.IsInteger(id) }
	for _, pair := range [][2]int{{s.Column[Source], s.Column[Target]}, {s.Column[Target], s.Column[Source]}} {
		floats := s.getSampledColumn(pair[0])
		if !d.Explicit && !s.Escaped && len(floats) > 0 && all(floats, isFloat) && all(s.getSampledColumn(pair[1]), scan.IsInteger) {
			s.Column[FloatID], s.Integer = pair[0], true
			s.Notes = append(s.Notes, fmt.Sprintf("read ids such as %q in column %s as integers", floats[0], s.ColumnName(pair[0])))
		}
	}
}

var identifier = regexp.MustCompile(`^\pL[\pL\d_ :()-]*$`)

// flagPossibleHeader marks a first row of identifiers that are unlike the nodes of
// the other rows. Single letters are alike, and so are n1 and n2.
func (d edgeRules) flagPossibleHeader(s *Schema) {
	if s.DataStart > 0 || d.Columns != nil || d.Header == NoHeader || len(s.Rows) == 0 || len(s.Partition) > 0 {
		return
	}
	getShape := func(name string) string {
		if utf8.RuneCountInString(name) == 1 {
			return ""
		}
		return getStem(name)
	}
	first := s.Rows[0]
	source, target := first.Field(s.Column[Source]), first.Field(s.Column[Target])
	others := slices.Concat(getColumn(first.Fields, s.Rows, s.Column[Source]), getColumn(first.Fields, s.Rows, s.Column[Target]))
	isLikely := weakSourceNames.find(first.Fields) >= 0 && weakTargetNames.find(first.Fields) >= 0 ||
		d.Previous != nil && len(d.Previous.Rows) > 0 && equalFold(d.Previous.Rows[0].Fields, first.Fields)
	if all(first.Fields, isWord) && identifier.MatchString(source) && identifier.MatchString(target) && source != target && !slices.ContainsFunc(others, func(name string) bool {
		return name == source || name == target || !isLikely && getShape(name) == getShape(source)
	}) {
		s.PossibleHeader = &first
	}
}
