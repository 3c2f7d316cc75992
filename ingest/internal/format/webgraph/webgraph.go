// Package webgraph reads WebGraph's BV compression format.
package webgraph

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Format is NAME.graph beside NAME.properties. It has no magic number.
var Format = format.Format{Name: "bv", Read: read, Raw: true, Binary: true, Detect: format.DetectBy(func(source *stream.Source) bool {
	return filepath.Ext(source.Path) == ".graph" && stream.IsFile(getPropertiesPath(source.Path))
})}

func getPropertiesPath(path string) string { return strings.TrimSuffix(path, ".graph") + ".properties" }

// parameters are what NAME.properties says about NAME.graph.
type parameters struct {
	nodes, arcs, window, minInterval uint64
	littleEndian                     bool

	degrees, references, blockCounts, blocks, intervals, residuals code
}

const maxWindow = 1 << 16

func parseParameters(properties map[string]string) (params parameters, err error) {
	if class := properties["graphclass"]; class != "" && !strings.HasSuffix(class, ".BVGraph") {
		return params, fmt.Errorf("the graph class is %s: only BVGraph is supported", diag.Quote(class))
	}
	getNumber := func(key, defaultValue string, minimum, maximum uint64) uint64 {
		text := cmp.Or(properties[key], defaultValue)
		number, ok := scan.ParseID(text)
		if (!ok || number < minimum || number > maximum) && err == nil {
			err = fmt.Errorf("%s is %s: expected a number from %d to %d", key, diag.Quote(text), minimum, maximum)
		}
		return number
	}
	params = parameters{
		nodes: getNumber("nodes", "", 0, graph.MaxNodes), arcs: getNumber("arcs", "", 0, 1<<62),
		window: getNumber("windowsize", "", 0, maxWindow), minInterval: getNumber("minintervallength", "", 0, graph.MaxNodes),
		littleEndian: strings.EqualFold(properties["endianness"], "little"),
		degrees:      gammaCode, references: unaryCode, blocks: gammaCode, intervals: gammaCode, residuals: code(getNumber("zetak", "3", 1, 32)),
	}
	getNumber("version", "0", 0, 1)
	if err != nil {
		return params, err
	}
	fields := map[string]*code{
		"OUTDEGREES": &params.degrees, "REFERENCES": &params.references, "BLOCK_COUNT": &params.blockCounts,
		"BLOCKS": &params.blocks, "INTERVALS": &params.intervals, "RESIDUALS": &params.residuals,
	}
	codes := map[string]code{"UNARY": unaryCode, "GAMMA": gammaCode, "DELTA": deltaCode, "ZETA": params.residuals}
	for k := 1; k <= 7; k++ {
		codes["ZETA"+strconv.Itoa(k)] = code(k)
	}
	for flag := range strings.FieldsFuncSeq(properties["compressionflags"], func(r rune) bool { return r == '|' || r == ' ' }) {
		field, name, _ := strings.CutLast(flag, "_")
		if field == "OFFSETS" {
			continue
		}
		if fields[field] == nil || codes[name] == 0 {
			return params, fmt.Errorf("the compression %s is not supported: expected UNARY, GAMMA, DELTA or ZETA", diag.Quote(flag))
		}
		*fields[field] = codes[name]
	}
	// webgraph-rs, the only writer of endianness, uses the code of the blocks for their count too.
	if properties["endianness"] != "" {
		params.blockCounts = cmp.Or(params.blockCounts, params.blocks)
	}
	params.blockCounts = cmp.Or(params.blockCounts, gammaCode)
	return params, nil
}

func read(in *format.Input, source *stream.Source) error {
	path := getPropertiesPath(source.Path)
	if !stream.IsFile(path) {
		return fmt.Errorf("a WebGraph file needs %s beside it", path)
	}
	properties, err := in.ReadProperties(path)
	if err != nil {
		return err
	}
	params, err := parseParameters(properties)
	if err != nil {
		return diag.Locate(path, 0, err)
	}
	if params.nodes > 8*uint64(source.Size) { // a node takes at least one bit
		return fmt.Errorf("truncated: %s declares %d nodes, but the file has only %d bytes", path, params.nodes, source.Size)
	}
	if err := in.Start(sink.Declaration{Integer: true, DirectLimit: params.nodes, HasRange: true, NodeCount: params.nodes, Verified: true}); err != nil {
		return err
	}
	return in.Produce(source, int64(params.arcs), func(batch *sink.Batch) error { return pipeEdges(in, newDecoder(source, params), batch) })
}

// A chunk is the successor lists of consecutive nodes.
type chunk struct {
	firstNode graph.Node
	ends      []int
	targets   []graph.Node
}

// pipeEdges decodes on one goroutine while the caller's feeds the sink.
func pipeEdges(in *format.Input, d *decoder, batch *sink.Batch) (err error) {
	const chunkSize = 1 << 16
	ctx, cancel := context.WithCancel(in.Ctx)
	defer cancel()
	decoded, free := make(chan *chunk, 2), make(chan *chunk, 2)
	free <- new(chunk)
	var decodeErr error
	go func() {
		defer close(decoded)
		current := new(chunk)
		decodeErr = d.decodeAll(func(source graph.Node, targets []graph.Node) error {
			current.targets = append(current.targets, targets...)
			current.ends = append(current.ends, len(current.targets))
			if len(current.targets)+len(current.ends) < chunkSize {
				return nil
			}
			decoded <- current
			current = <-free
			*current = chunk{source + 1, current.ends[:0], current.targets[:0]}
			return ctx.Err()
		})
		decoded <- current
	}()
	for c := range decoded {
		for i, start := 0, 0; i < len(c.ends) && err == nil; i, start = i+1, c.ends[i] {
			err = batch.AddSuccessors(c.firstNode+graph.Node(i), c.targets[start:c.ends[i]])
		}
		if err != nil {
			cancel()
		}
		in.Scanner.OnBlock()
		free <- c
	}
	return cmp.Or(err, decodeErr)
}
