package chain

import (
	"fmt"
	"math"

	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/chain/internal/transient"
)

// Accuracy names the kind of guarantee that a result has.
type Accuracy string

// The kinds of accuracy.
const (
	Direct    Accuracy = "direct"    // elimination, stepping or a closed form: rounding error only
	Proved    Accuracy = "proved"    // iteration, with a bound on its error
	Estimated Accuracy = "estimated" // simulation or eigenvalues: no bound is claimed
	Unproved  Accuracy = "unproved"  // iteration for which no bound was found
)

// Quality is part of every numerical result. A result whose ErrorBound is above
// [Options.Tol] comes with an error that wraps [rank.ErrNotConverged].
type Quality struct {
	Accuracy   Accuracy
	ErrorBound float64 // in the sense of Options.Tol; 0 if Direct, +Inf if Estimated or Unproved
	Iterations int     // matrix-vector products
	Passes     float64 // edges that they read ÷ edges
}

// accumulate adds the work and the error of a result that q builds on.
func (q *Quality) accumulate(part Quality) {
	q.ErrorBound += part.ErrorBound
	q.Iterations += part.Iterations
	q.Passes += part.Passes
}

// raiseErrorBound makes the error bound at least bound.
func (q *Quality) raiseErrorBound(bound float64) {
	if math.IsNaN(bound) {
		bound = math.Inf(1)
	}
	if bound > q.ErrorBound {
		q.ErrorBound = bound
	}
}

// computeRelativeError converts an absolute error bound on value to one relative to the exact value.
func computeRelativeError(value, bound float64) float64 {
	if bound == 0 {
		return 0
	}
	if bound >= value {
		return math.Inf(1)
	}
	return bound / (value - bound)
}

func (c *Chain) addWork(q *Quality, w transient.Work) {
	q.accumulate(Quality{Iterations: w.Products, Passes: w.Edges / float64(max(c.g.Edges(), 1))})
}

// checkTolerance sets q.Accuracy from q.ErrorBound, and returns an error if that exceeds Options.Tol.
func (c *Chain) checkTolerance(q *Quality) error {
	switch {
	case q.ErrorBound == 0:
		q.Accuracy = Direct
	case q.ErrorBound < math.Inf(1):
		q.Accuracy = Proved
	default:
		q.Accuracy, q.ErrorBound = Unproved, math.Inf(1)
		return fmt.Errorf("%w: the iteration proved no error bound, so the result may be inaccurate", rank.ErrNotConverged)
	}
	if q.ErrorBound > c.opt.Tol {
		return fmt.Errorf("%w: error bound %s exceeds tolerance %v", rank.ErrNotConverged, humanize.FormatBound(q.ErrorBound), c.opt.Tol)
	}
	return nil
}

// A Vector is a result with one number for each state.
type Vector struct {
	Values []float64
	Quality
}

// MaxEntries is the maximum number of entries in a matrix or series: 2 GiB as a
// sparse matrix.
const MaxEntries = 1 << 27

// A SizeError reports that a result would exceed the size limit.
type SizeError struct {
	Entries int64 // it would have at least this many
	Limit   int64
	Sampled bool // Entries is instead an estimate, from a few rows
}

func (e *SizeError) Error() string {
	qualifier := "at least"
	if e.Sampled {
		qualifier = "about"
	}
	return fmt.Sprintf("the result would have %s %d entries (%.1f GiB), above the limit of %d", qualifier, e.Entries, float64(e.Entries)/(1<<26), e.Limit)
}
