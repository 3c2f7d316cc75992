package binding

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/rank/ppr"
)

// A graphObject is a graph, and the query engine for its latest settings.
type graphObject struct {
	*graph.CSR

	engineMutex    sync.Mutex
	engine         *ppr.Engine
	engineSettings modelArguments
}

type graphInfo struct {
	Handle Handle   `json:"handle"`
	Nodes  int      `json:"nodes"`
	Edges  int64    `json:"edges"`
	Rates  bool     `json:"rates"`
	Notes  []string `json:"notes"`
}

// maxEagerNames is the node count up to which listing the names costs less than a second call.
const maxEagerNames = 1000

// registerGraph also returns the arrays of getNames, if the graph is small.
func (c *call) registerGraph(g *graph.CSR, err error) (graphInfo, error) {
	if err != nil {
		return graphInfo{}, err
	}
	if g.Nodes() <= maxEagerNames {
		c.appendNames(g.Names())
	}
	return graphInfo{Handle: Register(&graphObject{CSR: g}), Nodes: g.Nodes(), Edges: g.Edges()}, nil
}

type loadArguments struct {
	Paths   []string
	Options ingest.Options
}

func loadGraph(c *call, arguments loadArguments) (graphInfo, error) {
	g, summary, err := ingest.Load(c.ctx, arguments.Paths, arguments.Options)
	info, err := c.registerGraph(g, err)
	info.Rates, info.Notes = summary.Rates, summary.Notes
	return info, err
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// nameKeywords returns the message of err, with any options written as keyword arguments.
func nameKeywords(err error) string {
	option, ok := errors.AsType[*ingest.OptionError](err)
	if !ok {
		return err.Error()
	}
	return strings.Replace(err.Error(), option.Error(), option.Render(func(setting ingest.Setting) string {
		keyword := strings.ToLower(wordStart.ReplaceAllString(setting.Option, "${1}_$2"))
		if setting.Value == "" {
			return keyword
		}
		return keyword + "=" + strconv.Quote(setting.Value)
	}), 1)
}

type detectArguments struct {
	Sample                 string // the header and first rows of a table, as CSV
	Source, Target, Weight string
}

// detectColumns chooses the columns of an in-memory table by the rules for files.
func detectColumns(c *call, arguments detectArguments) (ingest.Schema, error) {
	isCrawl := false
	g, summary, err := ingest.Read(c.ctx, strings.NewReader(arguments.Sample), ingest.Options{
		Threads: 1, Format: ingest.EdgeList, Separator: ingest.Comma, Header: ingest.HasHeader, Quotes: ingest.CSVQuotes, Comments: ingest.NoComments,
		Source: arguments.Source, Target: arguments.Target, Weight: arguments.Weight, OnLink: func(ingest.Link) { isCrawl = true },
	})
	if err == nil && (isCrawl || g.Edges() > summary.Rows) {
		err = errors.New("the table's Type column decides which edges its rows are: pass the path of its file, or only the columns of the edges")
	}
	if located, ok := errors.AsType[*ingest.ParseError](err); ok {
		err = fmt.Errorf("table: %w", located.Err) // the file and line are those of the sample
	}
	return summary.Schema, err
}

// detectMatrix reports whether a file with the given text is a matrix by the rules for files.
func detectMatrix(c *call, text string) (bool, error) {
	_, summary, err := ingest.Read(c.ctx, strings.NewReader(text), ingest.Options{Threads: 1})
	return err == nil && summary.Format == ingest.Matrix, nil
}

// buildFromIDs takes arrays of sources and targets, both of 32 or 64 bits, and optionally weights.
func buildFromIDs(c *call, options graph.BuildOptions) (graphInfo, error) {
	weights, err := viewArray[float64](c.getArray(2))
	if err != nil {
		return graphInfo{}, err
	}
	if c.getArray(0).ElementSize == 4 {
		return buildWith(c, func(sources, targets []uint32) (*graph.CSR, error) {
			return graph.FromIDs(c.ctx, sources, targets, weights, options)
		})
	}
	return buildWith(c, func(sources, targets []uint64) (*graph.CSR, error) {
		return graph.FromIDs(c.ctx, sources, targets, weights, options)
	})
}

// buildFromCSR takes the row offsets and columns of a square matrix, both of 32 or 64
// bits, and optionally its values.
func buildFromCSR(c *call, options graph.BuildOptions) (graphInfo, error) {
	weights, err := viewArray[float64](c.getArray(2))
	if err != nil {
		return graphInfo{}, err
	}
	if c.getArray(0).ElementSize == 4 {
		return buildWith(c, func(offsets, columns []int32) (*graph.CSR, error) {
			return graph.FromRows(c.ctx, offsets, columns, weights, options)
		})
	}
	return buildWith(c, func(offsets, columns []int64) (*graph.CSR, error) {
		return graph.FromRows(c.ctx, offsets, columns, weights, options)
	})
}

// buildWith passes the first two input arrays to build.
func buildWith[T element](c *call, build func(first, second []T) (*graph.CSR, error)) (graphInfo, error) {
	first, firstErr := viewArray[T](c.getArray(0))
	second, secondErr := viewArray[T](c.getArray(1))
	if err := errors.Join(firstErr, secondErr); err != nil {
		return graphInfo{}, err
	}
	return c.registerGraph(build(first, second))
}

// getNames returns one array of integer ids, or the bytes of text names and their end offsets.
func (g *graphObject) getNames(c *call, _ struct{}) (struct{}, error) {
	c.appendNames(g.Names())
	return struct{}{}, nil
}

func (c *call) appendNames(names *graph.Names) {
	numbers := make([]uint64, names.Len())
	_, isInteger := names.MaxID()
	var text []byte
	for v := range graph.Node(len(numbers)) {
		if isInteger {
			numbers[v] = names.ID(v)
		} else {
			text = names.Append(text, v)
			numbers[v] = uint64(len(text))
		}
	}
	c.outputs = append(c.outputs, NewArray(numbers))
	if text != nil {
		c.outputs = append(c.outputs, NewArray(text))
	}
}

func (g *graphObject) resolve(c *call, names []string) (struct{}, error) {
	nodes := make([]graph.Node, len(names))
	for i, name := range names {
		var err error
		if nodes[i], err = g.Names().Resolve(name); err != nil {
			return struct{}{}, err
		}
	}
	c.outputs = append(c.outputs, NewArray(nodes))
	return struct{}{}, nil
}
