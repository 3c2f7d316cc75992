package chain

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/algo/vec"
)

// Fit counts the transitions in observed sequences of states. The counts are the weights
// of the graph, so [New] on it gives the maximum-likelihood chain. A state with no
// observed transition has no out-edge. For a higher order, use a [Fitter].
func Fit(ctx context.Context, sequences iter.Seq[[]string]) (*graph.CSR, error) {
	if sequences == nil {
		return nil, errors.New("sequences is nil")
	}
	fitter := &Fitter{historyIndexer: historyIndexer{order: 1}}
	for states := range sequences {
		if err := cmp.Or(ctx.Err(), fitter.Add(states, 1)); err != nil {
			return nil, err
		}
	}
	return fitter.Build(ctx)
}

// MaxOrder is the highest order of a [Fitter].
const MaxOrder = 32

// A Fitter counts the transitions of a chain of order K, whose states are the histories
// of K consecutive observations. It is not safe for concurrent use.
type Fitter struct {
	historyIndexer
	transitions edgeCounter // between histories
}

// NewFitter returns an empty fitter for an order from 1 to [MaxOrder].
func NewFitter(order int) (*Fitter, error) {
	if err := checkOrder(order); err != nil {
		return nil, err
	}
	return &Fitter{historyIndexer: historyIndexer{order: order}}, nil
}

func checkOrder(order int) error {
	if order < 1 || order > MaxOrder {
		return fmt.Errorf("order must be in [1, %d], got %d", MaxOrder, order)
	}
	return nil
}

// Add counts a sequence that was observed count times.
func (f *Fitter) Add(states []string, count float64) error {
	if f.order == 0 {
		return errors.New("the Fitter has no order: use NewFitter")
	}
	if err := checkCount("count", count); err != nil || count == 0 {
		return err
	}
	histories := f.listHistories(states, f.order)
	for i := 1; i < len(histories); i++ {
		f.transitions.add(histories[i-1], histories[i], count)
	}
	return nil
}

func checkCount(name string, count float64) error {
	if !(count >= 0 && count <= math.MaxFloat64) {
		return fmt.Errorf("%s must be finite and >= 0, got %v", name, count)
	}
	return nil
}

// TransitionCount returns the number of observed transitions.
func (f *Fitter) TransitionCount() float64 { return vec.SumSlice(f.transitions.counts) }

// Build returns the graph of the counts. Above order 1, a node is named like "a > b",
// oldest state first, and a state that contains > or " is quoted.
func (f *Fitter) Build(ctx context.Context) (*graph.CSR, error) {
	var text []byte
	ends := make([]uint64, len(f.histories.keys))
	for v, history := range f.histories.keys {
		for offset := 0; offset < len(history); offset += stateIndexBytes {
			if offset > 0 {
				text = append(text, " > "...)
			}
			state := f.states.keys[decodeState(history[offset:])]
			if f.order > 1 && strings.ContainsAny(state, `>"`) {
				state = strconv.Quote(state)
			}
			text = append(text, state...)
		}
		ends[v] = uint64(len(text))
	}
	return f.transitions.build(ctx, graph.TextNames(text, ends))
}

// Criteria measures the fit of one order. The order with the lowest AIC or BIC is preferred.
type Criteria struct {
	Order         int
	Parameters    float64 // mᴷ(m−1), for order K and m distinct states
	LogLikelihood float64 // natural logarithm
	AIC           float64 // 2·Parameters − 2·LogLikelihood
	BIC           float64 // ln(TransitionCount)·Parameters − 2·LogLikelihood
}

// CompareOrders returns the criteria of each order from 0 to that of f. All orders predict
// the same observations, those with a full history, so their likelihoods are comparable.
func (f *Fitter) CompareOrders() []Criteria {
	criteria, stateCount := make([]Criteria, f.order+1), float64(len(f.states.keys))
	for order := range criteria {
		var suffixes, nextStates indexer[string]
		var merged edgeCounter
		for i, edge := range f.transitions.edges.keys {
			source, target := f.histories.keys[edge[0]], f.histories.keys[edge[1]]
			merged.add(suffixes.getIndex(source[len(source)-order*stateIndexBytes:]), nextStates.getIndex(target[len(target)-stateIndexBytes:]), f.transitions.counts[i])
		}
		totals := make([]float64, len(suffixes.keys))
		for i, edge := range merged.edges.keys {
			totals[edge[0]] += merged.counts[i]
		}
		var logLikelihood vec.Sum
		for i, edge := range merged.edges.keys {
			logLikelihood.Add(merged.counts[i] * math.Log(merged.counts[i]/totals[edge[0]]))
		}
		parameters, deviance := math.Pow(stateCount, float64(order))*(stateCount-1), -2*logLikelihood.Value()
		criteria[order] = Criteria{order, parameters, logLikelihood.Value(), 2*parameters + deviance, math.Log(f.TransitionCount())*parameters + deviance}
	}
	return criteria
}

// A historyIndexer numbers the states of sequences, and their histories: runs of consecutive states.
type historyIndexer struct {
	order     int
	states    indexer[string]
	histories indexer[string] // of stateIndexBytes for each state
	encoded   []byte
	listed    []uint32
}

const stateIndexBytes = 4

func decodeState(history string) uint32 {
	return binary.LittleEndian.Uint32([]byte(history[:stateIndexBytes]))
}

// listHistories returns the index of each run of length states. The result is valid until the next call.
func (x *historyIndexer) listHistories(states []string, length int) []uint32 {
	x.encoded, x.listed = x.encoded[:0], x.listed[:0]
	for i, state := range states {
		index := x.states.getIndex(state)
		x.encoded = binary.LittleEndian.AppendUint32(x.encoded, index)
		if i+1 < length {
			continue
		}
		// At order 1, histories and states have the same indices.
		if x.order > 1 || int(index) == len(x.histories.keys) {
			index = x.histories.getIndex(string(x.encoded[len(x.encoded)-length*stateIndexBytes:]))
		}
		x.listed = append(x.listed, index)
	}
	return x.listed
}

func (x *historyIndexer) containsState(history, state uint32) bool {
	for rest := x.histories.keys[history]; rest != ""; rest = rest[stateIndexBytes:] {
		if decodeState(rest) == state {
			return true
		}
	}
	return false
}

// An indexer numbers keys in order of first appearance.
type indexer[Key comparable] struct {
	keys    []Key
	indices map[Key]uint32
}

func (x *indexer[Key]) getIndex(key Key) uint32 {
	index, found := x.indices[key]
	if !found {
		if x.indices == nil {
			x.indices = map[Key]uint32{}
		}
		index = uint32(len(x.keys))
		x.indices[key], x.keys = index, append(x.keys, key)
	}
	return index
}

// An edgeCounter sums the counts of repeated edges.
type edgeCounter struct {
	edges  indexer[[2]graph.Node]
	counts []float64
}

func (e *edgeCounter) add(source, target graph.Node, count float64) {
	index := e.edges.getIndex([2]graph.Node{source, target})
	if int(index) == len(e.counts) {
		e.counts = append(e.counts, 0)
	}
	e.counts[index] += count
}

func (e *edgeCounter) build(ctx context.Context, names *graph.Names) (*graph.CSR, error) {
	builder := graph.NewBuilder(graph.BuildOptions{})
	for i, edge := range e.edges.keys {
		builder.AddWeighted(edge[0], edge[1], e.counts[i])
	}
	return builder.Build(ctx, names)
}
