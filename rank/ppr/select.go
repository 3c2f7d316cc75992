package ppr

import (
	"cmp"
	"slices"

	"github.com/surferrank/surfer/graph"
)

// A selector keeps the top entries of a query, and an upper bound on the scores of
// the others. Its result does not depend on the order of the offers.
type selector struct {
	query        *preparedQuery
	entries      []Entry
	threshold    float64 // lower scores are not among the top entries
	omittedLimit float64
}

func (s *selector) reset(q *preparedQuery) { *s = selector{query: q, entries: s.entries[:0]} }

// isRelevant reports whether offering entry could change the result.
func (s *selector) isRelevant(entry Entry) bool {
	return entry.Score >= s.threshold || entry.Score+entry.ErrorBound > s.omittedLimit
}

func (s *selector) offer(entry Entry) {
	if s.isRelevant(entry) {
		s.insert(entry)
	}
}

func (s *selector) insert(entry Entry) {
	if _, excluded := slices.BinarySearch(s.query.excluded, entry.Node); excluded {
		return
	}
	if entry.Score <= 0 || entry.Score < s.threshold {
		s.omittedLimit = max(s.omittedLimit, entry.Score+entry.ErrorBound)
		return
	}
	s.entries = append(s.entries, entry)
	if len(s.entries) > 2*s.query.Top {
		s.truncate()
	}
}

// truncate sorts the entries, and omits those past the query's Top.
func (s *selector) truncate() {
	slices.SortFunc(s.entries, func(a, b Entry) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return s.query.names.Compare(a.Node, b.Node)
	})
	if top := s.query.Top; len(s.entries) > top {
		for _, entry := range s.entries[top:] {
			s.omittedLimit = max(s.omittedLimit, entry.Score+entry.ErrorBound)
		}
		s.entries, s.threshold = s.entries[:top], s.entries[top-1].Score
	}
}

// merge offers everything that other was offered.
func (s *selector) merge(other *selector) {
	s.omittedLimit = max(s.omittedLimit, other.omittedLimit)
	for _, entry := range other.entries {
		s.offer(entry)
	}
}

// finish returns the result, whose entries are valid until the next reset.
func (s *selector) finish() Result {
	s.truncate()
	result, laterLimit, lastScore := Result{Entries: s.entries, Certain: len(s.entries)}, s.omittedLimit, 0.0
	for i, entry := range slices.Backward(s.entries) {
		if entry.Score-entry.ErrorBound <= laterLimit {
			result.Certain = i
		}
		laterLimit, result.ErrorBound = max(laterLimit, entry.Score+entry.ErrorBound), max(result.ErrorBound, entry.ErrorBound)
		lastScore = cmp.Or(lastScore, entry.Score)
	}
	result.ErrorBound = max(result.ErrorBound, (s.omittedLimit-lastScore)/2)
	return result
}

// A preparedQuery is a valid query whose seeds are distinct, sorted and sum to 1.
type preparedQuery struct {
	Query
	excluded []graph.Node // sorted
	names    *graph.Names
}
