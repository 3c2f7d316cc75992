package binding

import (
	"errors"
	"fmt"

	"github.com/surferrank/surfer/bench"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/centrality"
	"github.com/surferrank/surfer/rank/ppr"
)

// modelArguments are the settings that every PageRank method takes.
type modelArguments struct {
	Damping, Tol float64
	Dangling     string // a policy, or empty if there is a dangling vector
	Threads      int
}

// newRankOptions reads the teleport, dangling and start vectors from the first input arrays.
func (c *call) newRankOptions(arguments modelArguments) (rank.Options, error) {
	opt := rank.DefaultOptions()
	opt.Damping, opt.Tol, opt.Threads, opt.Dangling = arguments.Damping, arguments.Tol, arguments.Threads, rank.DanglingCustom
	if err := c.readVectors(&opt.Teleport, &opt.DanglingTo, &opt.Start); err != nil || opt.DanglingTo != nil {
		return opt, err
	}
	var known bool
	if opt.Dangling, known = rank.LookupDangling(arguments.Dangling); !known {
		return opt, fmt.Errorf(`dangling must be "teleport", "uniform", "self" or weights by node, got %q`, arguments.Dangling)
	}
	return opt, nil
}

type rankArguments struct {
	modelArguments
	MaxIterations int
	// AcceptedBound, if above Tol, is the error bound that is not an error once MaxIterations is reached.
	AcceptedBound float64
}

type rankResult struct {
	ErrorBound float64 `json:"error_bound"`
	Iterations int     `json:"iterations"`
}

func (g *graphObject) computePageRank(c *call, arguments rankArguments) (rankResult, error) {
	opt, err := c.newRankOptions(arguments.modelArguments)
	if err != nil {
		return rankResult{}, err
	}
	opt.MaxIterations = arguments.MaxIterations
	result, err := rank.PageRank(c.ctx, g.CSR, opt)
	if errors.Is(err, rank.ErrNotConverged) && result.ErrorBound <= arguments.AcceptedBound {
		err = nil
	}
	c.outputs = append(c.outputs, NewArray(result.Scores))
	return rankResult{result.ErrorBound, result.Iterations}, err
}

// selectTop returns the indices of the count highest scores.
func selectTop(c *call, count int) (struct{}, error) {
	var scores []float64
	if err := c.readVectors(&scores); err != nil {
		return struct{}{}, err
	}
	if count < 0 {
		return struct{}{}, fmt.Errorf("k must be >= 0, got %d", count)
	}
	c.outputs = append(c.outputs, NewArray(rank.Top(scores, count, nil)))
	return struct{}{}, nil
}

type queryArguments struct {
	modelArguments
	Top     int
	Exclude ppr.Exclude
}

// answerQueries takes, after the three vectors of newRankOptions, each query's end offset,
// the seeds and their weights. It returns each result's end offset, the nodes, their
// scores and error bounds, and each result's count of certain positions.
func (g *graphObject) answerQueries(c *call, arguments queryArguments) (struct{}, error) {
	ends, endsErr := viewArray[int64](c.getArray(3))
	seeds, seedsErr := viewArray[uint32](c.getArray(4))
	weights, weightsErr := viewArray[float64](c.getArray(5))
	engine, err := g.getEngine(c, arguments.modelArguments)
	if err := errors.Join(endsErr, seedsErr, weightsErr, err); err != nil {
		return struct{}{}, err
	}
	queries := func(yield func(ppr.Query) bool) {
		q, i := ppr.Query{Top: arguments.Top, Exclude: arguments.Exclude}, int64(0)
		for _, end := range ends {
			for q.Seeds = q.Seeds[:0]; i < end; i++ {
				q.Seeds = append(q.Seeds, ppr.Seed{Node: seeds[i], Weight: weights[i]})
			}
			if !yield(q) {
				return
			}
		}
	}
	var resultEnds, certain []int64
	var nodes []graph.Node
	var scores, bounds []float64
	for result, err := range engine.QueryAll(c.ctx, queries) {
		if err != nil {
			return struct{}{}, err
		}
		for _, entry := range result.Entries {
			nodes, scores, bounds = append(nodes, entry.Node), append(scores, entry.Score), append(bounds, entry.ErrorBound)
		}
		resultEnds, certain = append(resultEnds, int64(len(nodes))), append(certain, int64(result.Certain))
	}
	c.outputs = append(c.outputs, NewArray(resultEnds), NewArray(nodes), NewArray(scores), NewArray(bounds), NewArray(certain))
	return struct{}{}, nil
}

// getEngine reuses the previous engine if it has the same settings, and no dangling vector.
func (g *graphObject) getEngine(c *call, arguments modelArguments) (*ppr.Engine, error) {
	model, err := c.newRankOptions(arguments)
	if err != nil {
		return nil, err
	}
	g.engineMutex.Lock()
	defer g.engineMutex.Unlock()
	if g.engine == nil || g.engineSettings != arguments || model.DanglingTo != nil {
		opt := ppr.DefaultOptions()
		opt.Damping, opt.Tol, opt.Dangling, opt.DanglingTo, opt.Threads = model.Damping, model.Tol, model.Dangling, model.DanglingTo, model.Threads
		engine, err := ppr.New(c.ctx, g.CSR, opt)
		if err != nil {
			return nil, err
		}
		g.engine, g.engineSettings = engine, arguments
	}
	return g.engine, nil
}

type harmonicResult struct {
	Method        centrality.Method `json:"method"`
	RelativeError float64           `json:"relative_error"`
}

func (g *graphObject) computeHarmonic(c *call, opt centrality.Options) (harmonicResult, error) {
	result, err := centrality.Harmonic(c.ctx, g.CSR, opt)
	c.outputs = append(c.outputs, NewArray(result.Scores))
	return harmonicResult{result.Method, result.RelativeError}, err
}

type sweepArguments struct {
	modelArguments
	Dampings []float64
	Top      int
}

type sweepColumn struct {
	Damping    float64 `json:"damping"`
	ErrorBound float64 `json:"error_bound"`
	Iterations int     `json:"iterations"`
	KendallTau float64 `json:"kendall_tau"`
	TopOverlap float64 `json:"top_overlap"`
	TrapMass   float64 `json:"trap_mass"`
}

// sweepDampings returns the scores of all dampings in one array.
func (g *graphObject) sweepDampings(c *call, arguments sweepArguments) (columns []sweepColumn, err error) {
	opt, err := c.newRankOptions(arguments.modelArguments)
	if err != nil {
		return nil, err
	}
	movement, err := bench.Study{Graph: g.CSR, Dampings: arguments.Dampings, Options: opt}.Movement(c.ctx, arguments.Top)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, 0, g.Nodes()*len(movement.Columns))
	for _, column := range movement.Columns {
		if !column.Converged {
			return nil, fmt.Errorf("%w: the error bound is %.2g at damping %v", rank.ErrNotConverged, column.ErrorBound, column.Damping)
		}
		columns = append(columns, sweepColumn{column.Damping, column.ErrorBound, column.Iterations, column.KendallTau, column.TopOverlap, column.TrapMass})
		scores = append(scores, column.Scores...)
	}
	c.outputs = append(c.outputs, NewArray(scores))
	return columns, nil
}
