package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/intern"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A Source is a list of named scores, such as a file.
type Source struct {
	Name string // for error messages
	// Scan calls visit for each row, and returns its first error. It may be called
	// a second time, to locate a duplicate row.
	Scan func(visit func(name []byte, score float64) error) error
}

// Matched holds the scores of two sources, aligned by name.
type Matched struct {
	Names  *graph.Names // the union of both sources' names
	Scores [2][]float64 // by node; 0 where the source does not list the node
	Listed [2][]bool    // by node
	Totals [2]float64   // the sum of each source's scores
	Counts [2]int       // the number of nodes that each source lists
}

// Match reads two sources concurrently and aligns them by name. Each must list
// a node at most once and have a positive score, and they must share a node.
func Match(ctx context.Context, sources [2]Source, threads int) (*Matched, error) {
	nameTable := intern.New(0)
	var lists [2]scoreList
	var errs [2]error
	err := parallel.For(ctx, threads, len(sources), func(_, i int) error {
		errs[i] = lists[i].read(sources[i], nameTable.NewInserter(), uint64(i)<<40)
		return nil
	})
	if err := cmp.Or(errs[0], errs[1], err); err != nil {
		return nil, err
	}
	nodeOf := make([]graph.Node, nameTable.IndexLimit())
	text, ends, numbers := nameTable.ExtractNames(threads)
	for v, number := range numbers {
		nodeOf[number] = graph.Node(v)
	}
	m := &Matched{Names: newNames(text, ends)}
	for i, list := range lists {
		m.Scores[i], m.Listed[i], m.Counts[i] = make([]float64, len(ends)), make([]bool, len(ends)), len(list.scores)
		var total vec.Sum
		for row, number := range list.numbers {
			v := nodeOf[number]
			if m.Listed[i][v] {
				return nil, locateDuplicate(sources[i], m.Names.Name(v))
			}
			m.Scores[i][v], m.Listed[i][v] = list.scores[row], true
			total.Add(list.scores[row])
		}
		m.Totals[i] = total.Value()
		if m.Totals[i] == 0 {
			return nil, fmt.Errorf("%s: no node has a score above 0", sources[i].Name)
		}
	}
	if m.Counts[0]+m.Counts[1] == len(ends) {
		return nil, fmt.Errorf("%s and %s have no node in common: the first begins with %q, the second with %q",
			sources[0].Name, sources[1].Name, m.Names.Name(nodeOf[lists[0].numbers[0]]), m.Names.Name(nodeOf[lists[1].numbers[0]]))
	}
	return m, nil
}

// newNames returns integer ids if every name is one, as a graph of the same nodes has.
func newNames(text []byte, ends []uint64) *graph.Names {
	var ids []uint64
	start := uint64(0)
	for _, end := range ends {
		id, err := strconv.ParseUint(string(text[start:end]), 10, 64)
		if err != nil || text[start] == '0' && end > start+1 { // 007 is not 7
			return graph.TextNames(text, ends)
		}
		ids, start = append(ids, id), end
	}
	return graph.IntegerNames(ids)
}

// locateDuplicate returns the error for a name that source lists twice. It scans
// the source again, so that Scan can add the line number.
func locateDuplicate(source Source, name string) error {
	cause, seen := fmt.Errorf("node %q is listed twice", name), false
	err := source.Scan(func(node []byte, _ float64) error {
		if string(node) == name && seen {
			return cause
		}
		seen = seen || string(node) == name
		return nil
	})
	if errors.Is(err, cause) {
		return err
	}
	return fmt.Errorf("%s: %w", source.Name, cause)
}

// A scoreList is the rows of one source, with interned names.
type scoreList struct {
	numbers []uint32
	scores  []float64
}

// read interns the names in batches, with sort keys that count from firstSortKey.
func (l *scoreList) read(source Source, inserter *intern.Inserter, firstSortKey uint64) error {
	var text []byte
	var batch []intern.Name
	flush := func() error {
		start := len(l.numbers)
		l.numbers = append(l.numbers, make([]uint32, len(batch))...)
		err := inserter.InsertNames(batch, l.numbers[start:])
		text, batch = text[:0], batch[:0]
		return err
	}
	err := source.Scan(func(name []byte, score float64) error {
		text = append(text, name...)
		batch = append(batch, intern.Name{Text: text[len(text)-len(name):], SortKey: firstSortKey + uint64(len(l.scores)), OutputIndex: uint32(len(batch))})
		l.scores = append(l.scores, score)
		if len(batch) == 1<<14 {
			return flush()
		}
		return nil
	})
	return cmp.Or(err, flush())
}
