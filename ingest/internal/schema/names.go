package schema

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A vocabulary lists the names of a column, by decreasing precedence.
type vocabulary []string

var (
	sourceNames = vocabulary{"source", "src", "from", "prev", "node1", "id1", "referring", "startid", "subject"}
	// Screaming Frog has a Destination, and a Target that is an HTML attribute.
	targetNames = vocabulary{"destination", "target", "dst", "dest", "tgt", "to", "curr", "node2", "id2", "endid", "object"}
	// These choose the columns under a header, but do not identify a header.
	weakSourceNames = vocabulary{"u", "i", "row", "start", "origin", "parent", "citing", "follower", "sender", "page"}
	weakTargetNames = vocabulary{"v", "j", "col", "column", "end", "child", "cited", "followee", "followed", "receiver", "link", "next"}
	weightNames     = vocabulary{"weight", "probability", "weights", "edgeweight", "prob", "count", "frequency", "freq", "clicks", "strength", "rate", "value", "w", "p", "n"}

	idNames    = vocabulary{"id", "nodeid", "vertexid", "node", "vertex", "state", "index", "ids", "nodes", "vertices", "states"}
	labelNames = vocabulary{"name", "label", "url", "address", "host", "hostrev", "domain", "page", "title", "article", "names", "urls", "hosts", "domains"}
	valueNames = vocabulary{"score", "pagerank", "pr", "prval", "probability", "prob", "weight", "value", "reward", "count", "p"}
	// A column with one of these names distinguishes several vectors in one file.
	vectorNames = vocabulary{"seed", "query", "topic", "vector", "set", "damping"}
)

// find returns the column whose name has the highest precedence, or −1. Names
// match regardless of case, punctuation and affixes: From, FromNodeId, page_id_from.
func (v vocabulary) find(header []string) int {
	best, bestRank := -1, 2*len(v)
	for i, field := range header {
		name := normalizeName(field)
		rank := slices.Index(v, name)
		if rank < 0 {
			rank = len(v) + slices.Index(v, trimAffixes(name))
			if rank < len(v) {
				continue
			}
		}
		if rank < bestRank {
			best, bestRank = i, rank
		}
	}
	return best
}

// IsWeightName reports whether a column of that name contains weights.
func IsWeightName(name string) bool { return weightNames.find([]string{name}) == 0 }

// cut removes the first or last word of name, if that word is in v.
func (v vocabulary) cut(name string) (rest string, found bool) {
	words := strings.FieldsFunc(strings.ToLower(camelCase.ReplaceAllString(name, "$1 $2")), isPunctuation)
	switch last := len(words) - 1; {
	case last < 1 || strings.ContainsAny(name, "/.@,;|\t"): // hosts and addresses contain any word
		return "", false
	case slices.Contains(v, words[0]):
		return strings.Join(words[1:], " "), true
	default:
		return strings.Join(words[:last], " "), slices.Contains(v, words[last])
	}
}

// findMention returns the first column whose name starts or ends with a word of v, or −1.
func (v vocabulary) findMention(header []string) int {
	return slices.IndexFunc(header, func(name string) bool { _, found := v.cut(name); return found })
}

// findPairedEndpoints matches the first two columns if their names differ only in
// a source word and a target word: from_user and to_user, or userDst and userSrc.
func findPairedEndpoints(header []string) (source, target int, found bool) {
	first := skipIndexColumn(header, 2)
	for _, pair := range [][2]int{{first, first + 1}, {first + 1, first}} {
		row := Row{Fields: header}
		sourceRest, isSource := sourceNames.cut(row.Field(pair[0]))
		targetRest, isTarget := targetNames.cut(row.Field(pair[1]))
		if isSource && isTarget && sourceRest == targetRest {
			return pair[0], pair[1], true
		}
	}
	return -1, -1, false
}

// isEdgeHeader reports whether fields name a source and a target.
func isEdgeHeader(fields []string) bool {
	if sourceNames.find(fields) >= 0 && targetNames.find(fields) >= 0 {
		return true
	}
	_, _, paired := findPairedEndpoints(fields)
	return paired && !slices.ContainsFunc(fields, isNumber)
}

var (
	camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	neo4jType = regexp.MustCompile(`(?i):(int|long|short|float|double|string)$|^.*(:(?:START|END)_ID).*$`)
)

func isPunctuation(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// normalizeName reduces a column name to its lower-case letters and digits.
func normalizeName(name string) string {
	if strings.ContainsAny(name, "/,;|\t\x01") { // a URL, or a row that is not split correctly
		return ""
	}
	if strings.Contains(name, ":") {
		name = neo4jType.ReplaceAllString(name, "$2")
	}
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, isPunctuation), ""))
}

func trimAffixes(name string) string {
	for range 2 {
		for _, affix := range [...]string{"escaped", "node", "vertex", "state", "page", "link", "url", "uri", "host", "domain", "name", "title", "nid", "id"} {
			if trimmed := strings.TrimSuffix(strings.TrimPrefix(name, affix), affix); trimmed != "" {
				name = trimmed
			}
		}
	}
	return name
}

// skipIndexColumn returns 1 if header starts with the unnamed index that pandas
// and R write and has minWidth more columns, and otherwise 0.
func skipIndexColumn(header []string, minWidth int) int {
	if len(header) > minWidth && header[0] == "" {
		return 1
	}
	return 0
}
