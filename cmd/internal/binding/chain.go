package binding

import (
	"errors"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/chain"
)

type chainArguments struct {
	Normalize bool
	Rates     bool
	Tol       float64
	Threads   int
}

type chainResult struct {
	Accuracy   chain.Accuracy `json:"accuracy"`
	ErrorBound float64        `json:"error_bound"`
	MeanSteps  float64        `json:"mean_steps"` // of an absorption
}

func (g *graphObject) newChain(arguments chainArguments) (*chain.Chain, error) {
	opt := chain.DefaultOptions()
	opt.Normalize, opt.Rates, opt.Tol, opt.Threads = arguments.Normalize, arguments.Rates, arguments.Tol, arguments.Threads
	return chain.New(g.CSR, opt)
}

// computeStationary returns each state's probability and mean return time.
func (g *graphObject) computeStationary(c *call, arguments chainArguments) (chainResult, error) {
	markov, err := g.newChain(arguments)
	if err != nil {
		return chainResult{}, err
	}
	result, err := markov.Stationary(c.ctx)
	c.outputs = append(c.outputs, NewArray(result.Probability), NewArray(result.ReturnTime))
	return chainResult{Accuracy: result.Accuracy, ErrorBound: result.ErrorBound}, err
}

// computeHitting takes the target and the avoided states, and returns each state's
// hitting probability and mean time.
func (g *graphObject) computeHitting(c *call, arguments chainArguments) (chainResult, error) {
	targets, targetsErr := viewArray[graph.Node](c.getArray(0))
	avoided, avoidedErr := viewArray[graph.Node](c.getArray(1))
	markov, err := g.newChain(arguments)
	if err := errors.Join(targetsErr, avoidedErr, err); err != nil {
		return chainResult{}, err
	}
	result, err := markov.Hit(c.ctx, targets, avoided)
	c.outputs = append(c.outputs, NewArray(result.Probability), NewArray(result.MeanSteps))
	return chainResult{Accuracy: result.Accuracy, ErrorBound: result.ErrorBound}, err
}

// computeAbsorption takes the start distribution, and returns the probability of each
// class, each state's class, and the closed classes.
func (g *graphObject) computeAbsorption(c *call, arguments chainArguments) (chainResult, error) {
	var start []float64
	markov, err := g.newChain(arguments)
	if err := errors.Join(err, c.readVectors(&start)); err != nil {
		return chainResult{}, err
	}
	classes, err := markov.Classes(c.ctx)
	if err != nil {
		return chainResult{}, err
	}
	result, err := markov.Absorb(c.ctx, start)
	c.outputs = append(c.outputs, NewArray(result.Probability), NewArray(classes.Of), NewArray(classes.Closed()))
	return chainResult{result.Accuracy, result.ErrorBound, result.MeanSteps}, err
}
