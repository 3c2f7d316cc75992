// Package konect reads the networks of the KONECT project.
package konect

import (
	"errors"
	"fmt"
	"slices"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is an edge list whose first line is like "% asym unweighted".
var Format = format.Format{Name: "konect", Detect: format.DetectBy(matches), Read: read, Weights: true}

func matches(source *stream.Source) bool {
	comments := format.GetSample(source).GetComments()
	return len(comments) > 0 && len(comments[0]) == 2 &&
		slices.Contains([]string{"asym", "sym", "bip", "directed", "undirected"}, comments[0][0]) &&
		slices.Contains([]string{"unweighted", "positive", "posweighted", "multiposweighted", "signed", "multisigned", "weighted", "multiweighted", "dynamic"}, comments[0][1])
}

func read(in *format.Input, source *stream.Source) error {
	if !matches(source) {
		return errors.New(`expected a first line such as "% asym unweighted"`)
	}
	comments := format.GetSample(source).GetComments()
	structure, weights := comments[0][0], comments[0][1]
	switch {
	case weights == "dynamic":
		return errors.New("a dynamic KONECT network, whose rows also remove edges, is not supported")
	case (weights == "signed" || weights == "multisigned") && in.Options.Weight == "":
		return diag.Suggest(fmt.Errorf("the network is %s, and a weight cannot be negative", weights), format.IgnoreWeights)
	}
	t, err := in.NewFixedTable(source, 4, weights != "unweighted")
	if err != nil {
		return err
	}
	t.DefaultWeight = weights == "positive" // the optional third column is a multiplicity
	var counts []uint64                     // of rows, and optionally of the nodes on each side
	if len(comments) > 1 {
		counts = scan.ParseIDs(comments[1])
	}
	declaration := sink.Declaration{Integer: structure != "bip", DirectLimit: in.GetDirectLimit(source)}
	if len(counts) == 3 && structure != "bip" && max(counts[1], counts[2]) > 0 {
		declaration = in.DeclareRange(source, 1, max(counts[1], counts[2]))
	}
	declaration.Undirected = structure != "asym" && structure != "directed"
	if err := in.Start(declaration); err != nil {
		return err
	}
	var add format.EdgeFunc
	if structure == "bip" {
		in.Sink.Notef("the network is bipartite: its two sides are named L1, L2, … and R1, R2, …")
		add = addBipartiteEdge
	}
	if (weights == "weighted" || weights == "multiweighted") && in.Options.Weight == "" {
		add = rejectZeroRating(add)
	}
	if err := in.ReadEdges(t, add); err != nil || len(counts) != 1 && len(counts) != 3 {
		return err
	}
	return in.CheckEdgeCount(counts[0])
}

func addBipartiteEdge(batch *sink.Batch, _ [][]byte, source, target []byte, weight float64) error {
	return batch.AddEdge(append([]byte("L"), source...), append([]byte("R"), target...), weight)
}

// rejectZeroRating guards a rating network, in which 0 is a point on the scale and not the absence of an edge.
func rejectZeroRating(add format.EdgeFunc) format.EdgeFunc {
	return func(batch *sink.Batch, fields [][]byte, source, target []byte, weight float64) error {
		switch {
		case weight == 0:
			return diag.Suggest(errors.New("the weights are ratings, and a rating of 0 would remove its edge"), format.IgnoreWeights)
		case add != nil:
			return add(batch, fields, source, target, weight)
		}
		return batch.AddEdge(source, target, weight)
	}
}
