package mtx

import (
	"sync"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/format/matrix"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/sink"
)

// A generator collects the negative diagonal of the generator matrix of a continuous-time chain.
type generator struct {
	in   *format.Input
	size uint64

	mu        sync.Mutex
	exitRates map[int]float64 // by row, from 0
}

// readDiagonal reports whether field is a negative entry on the diagonal of a chain's matrix, and records it if so.
func (g *generator) readDiagonal(block *scan.Block, row, column uint64, field []byte) bool {
	diagonal, err := block.ParseNumber(field)
	if !g.in.Options.Chain || row != column || row < 1 || row > g.size || err != nil || !(diagonal < 0) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.exitRates[int(row-1)] -= diagonal
	return true
}

// declareRates marks the weights as rates if the diagonal had a negative entry, and then
// checks the row sums of the graph, unless an option changes them.
func (g *generator) declareRates() {
	if len(g.exitRates) == 0 {
		return
	}
	g.in.Rates = true
	options := g.in.Sink.BuildOptions
	options.Transpose, options.DropLoops = false, false
	if g.in.Sink.Group != "" || g.in.Scanner.SkipBadLines || sink.ModifiesEdges(options) {
		return
	}
	g.in.Checks = append(g.in.Checks, func(built *graph.CSR) error {
		outRates := make([]float64, built.Nodes())
		for v := range graph.Node(built.Nodes()) {
			outRates[v] = built.OutWeight(v) * built.WeightUnit(v)
		}
		return matrix.CheckGenerator(g.exitRates, outRates, func() []float64 { return sumInRates(built) }, g.in.Sink.Transpose)
	})
}

// sumInRates unpacks every row of g to sum the rates into each state.
func sumInRates(g *graph.CSR) []float64 {
	inRates := make([]float64, g.Nodes())
	for v, row := range g.InRows() {
		for k, u := range row.Nodes {
			inRates[v] += row.Weight(k) * g.WeightUnit(u)
		}
	}
	return inRates
}
