package graph

import "fmt"

// An UnknownNodeError reports a name that no node has.
type UnknownNodeError struct {
	Name    string
	Nearest string // the most similar name; empty if none is similar
}

func (e *UnknownNodeError) Error() string {
	if e.Nearest == "" {
		return fmt.Sprintf("the graph has no node %q", e.Name)
	}
	return fmt.Sprintf("the graph has no node %q: did you mean %q?", e.Name, e.Nearest)
}

// Resolve is [Names.Lookup] for a name that must exist. Otherwise it returns an
// [UnknownNodeError] with the name at the smallest edit distance, which takes a
// scan of all names.
func (s *Names) Resolve(name string) (Node, error) {
	if v, ok := s.Lookup(name); ok {
		return v, nil
	}
	const maxDistance = 24 // bounds the work for each name
	err, limit := &UnknownNodeError{Name: name}, min(len(name)/2+1, maxDistance)
	var candidate []byte
	row := make([]int, len(name)+1)
	for v := 0; v < s.Len() && limit > 0; v++ {
		candidate = s.Append(candidate[:0], Node(v))
		if distance := computeEditDistance(name, candidate, limit, row); distance <= limit {
			err.Nearest, limit = string(candidate), distance-1
		}
	}
	return 0, err
}

// computeEditDistance returns the Levenshtein distance between a and b, or any
// value above limit if the distance is. row is scratch space of len(a)+1 entries.
func computeEditDistance(a string, b []byte, limit int, row []int) int {
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for i := range len(a) + 1 {
		row[i] = i
	}
	for j, c := range b {
		diagonal, rowMin := row[0], j+1
		row[0] = j + 1
		for i := range len(a) {
			if a[i] != c {
				diagonal = 1 + min(diagonal, row[i], row[i+1])
			}
			diagonal, row[i+1] = row[i+1], diagonal
			rowMin = min(rowMin, row[i+1])
		}
		if rowMin > limit {
			return rowMin
		}
	}
	return row[len(a)]
}
