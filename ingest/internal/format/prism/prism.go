// Package prism reads the explicit transition files of PRISM and Storm.
package prism

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is a .tra file.
var Format = format.Format{Name: "prism", Read: read, Weights: true, Detect: format.DetectBy(func(source *stream.Source) bool {
	return format.HasExtension(source, ".tra") || getPRISMModel(source) != "" || hasStormHeader(source)
})}

// getPRISMModel parses the comment "# Transitions (DTMC)".
func getPRISMModel(source *stream.Source) string {
	for _, words := range format.GetSample(source).GetComments() {
		if len(words) == 2 && words[0] == "transitions" && strings.HasPrefix(words[1], "(") {
			return strings.Trim(words[1], "()")
		}
	}
	return ""
}

func hasStormHeader(source *stream.Source) bool {
	firstLine := source.Head[:min(scan.LineEnd(source.Head, 0), 16)]
	return slices.Contains([]string{"dtmc", "ctmc", "mdp", "ma"}, strings.ToLower(strings.TrimSpace(string(firstLine))))
}

// rowSumTolerance is how far a row of a file that states no model may be from
// summing to 1 before its values are considered rates.
const rowSumTolerance = 1e-4

func read(in *format.Input, source *stream.Source) error {
	model, isStorm := getPRISMModel(source), hasStormHeader(source)
	header := format.TakeRow(source)
	counts, rows := scan.ParseIDs(header.Fields), format.PeekRows(source)
	if isStorm {
		model = strings.ToLower(header.Field(0))
	}
	switch {
	case model != "" && model != "dtmc" && model != "ctmc":
		return fmt.Errorf("the model type is %s: only Markov chains (DTMC and CTMC) are supported", diag.Quote(strings.ToUpper(model)))
	case len(counts) > 2:
		return diag.Errorf(source.Name, header.Line, "%d counts indicate an MDP or another model with choices: only Markov chains are supported", len(counts))
	case len(counts) < 2 && !isStorm:
		return diag.Errorf(source.Name, header.Line, "expected the numbers of states and transitions, or a model type such as dtmc")
	case len(rows) > 0 && strings.Contains(rows[0].Field(1), ":"):
		return diag.Errorf(source.Name, rows[0].Line, "PRISM's row form is not supported: export without -exportrows")
	}
	t, err := in.NewFixedTable(source, 4, true)
	if err != nil {
		return err
	}
	in.Rates = model == "ctmc" && t.Has(schema.Weight)
	if model == "" && t.Column[schema.Weight] == 2 && in.Sink.Group == "" && !in.Scanner.SkipBadLines && !sink.ModifiesEdges(in.Sink.BuildOptions) {
		in.Checks = append(in.Checks, func(g *graph.CSR) error {
			for v := range graph.Node(g.Nodes()) {
				sum := g.OutWeight(v)
				in.Rates = in.Rates || sum != 0 && math.Abs(sum-1) > rowSumTolerance
			}
			return nil
		})
	}
	declaration := sink.Declaration{Integer: true, DirectLimit: in.GetDirectLimit(source)}
	if !isStorm {
		declaration = in.DeclareRange(source, 0, counts[0])
	}
	if err := in.Start(declaration); err != nil {
		return err
	}
	if err := in.ReadEdges(t, nil); err != nil || isStorm {
		return err
	}
	return in.CheckEdgeCount(counts[1])
}

// SkipRewardHeader consumes the counts that start a state rewards (.srew) file. It
// returns the declared number of rewards, or −1 for any other file.
func SkipRewardHeader(source *stream.Source) int64 {
	hasComment := slices.ContainsFunc(format.GetSample(source).GetComments(), func(words []string) bool {
		return slices.Equal(words, []string{"state", "rewards"})
	})
	if !hasComment && !format.HasExtension(source, ".srew") {
		return -1
	}
	rows := format.PeekRows(source)
	if len(rows) == 0 {
		return -1
	}
	// Storm writes no counts. PRISM's state count exceeds every state.
	counts := scan.ParseIDs(rows[0].Fields)
	if len(counts) != 2 || counts[1] > counts[0] || slices.ContainsFunc(rows[1:], func(row schema.Row) bool {
		state, _ := scan.ParseID(row.Field(0))
		return state >= counts[0]
	}) {
		return -1
	}
	source.Skip(rows[0].End)
	return int64(counts[1])
}
