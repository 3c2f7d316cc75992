package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/atomicfile"
)

// maxGAPTextEdges is the largest graph that GAP reads as text, for the file-to-top
// measure. Its single-threaded reader is several times slower than pyarrow, so
// on larger graphs it would only add minutes.
const maxGAPTextEdges = 20_000_000

// A gap is a session with a build of GAP's pr. Each solve is a process.
//
// GAP drops loops and repeats, so its error is measured on the graph without them.
// pr prints no vector: a build that writes its float64 scores to the file named
// by PR_SCORES has its error measured.
type gap struct {
	ctx      context.Context
	g        *dataset
	program  string
	input    string
	response loadResponse
	peak     float64
}

func startGAP(ctx context.Context, g *dataset, program string) (*gap, error) {
	p := &gap{ctx: ctx, g: g, program: program, input: filepath.Join(g.dir, "gap.sg")}
	if _, err := loadOrCompute(g, "gap-graph", func() (bool, error) { return true, p.convert() }); err != nil {
		return nil, err
	}
	if !g.includesMeasure("file") || !g.Bare || g.Edges > maxGAPTextEdges {
		return p, nil
	}
	text, err := filepath.Abs(g.files[0])
	link := filepath.Join(g.dir, "gap.el") // GAP selects the format by extension
	_ = os.Remove(link)
	if err := errors.Join(err, os.Symlink(text, link)); err != nil {
		return nil, err
	}
	// GAP's own timers omit the pass that drops duplicates, so time the whole process.
	cmd := newCommand(ctx, g.threads, program, "-f", link, "-n", "1", "-i", "0")
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	p.response.Load, p.peak = time.Since(start).Seconds(), peakBytes(cmd.ProcessState)
	return p, nil
}

func (p *gap) referencePath() string { return filepath.Join(p.g.dir, "gap-reference.f64") }

// convert stores the graph in GAP's serialized form, with its own reference vector.
func (p *gap) convert() error {
	csr, err := p.g.load(p.ctx, graph.BuildOptions{DropLoops: true, DropRepeats: true})
	if err != nil {
		return err
	}
	if err := p.g.storeReference(p.ctx, csr, p.referencePath()); err != nil {
		return err
	}
	in, out := csr.In(), csr.Out()
	sources := slices.Clone(in.Nodes)
	for v := range csr.Nodes() {
		slices.Sort(sources[in.Offsets[v]:in.Offsets[v+1]])
	}
	return atomicfile.Write(p.input, func(w io.Writer) error {
		const directed = true
		order := binary.NativeEndian
		return errors.Join(binary.Write(w, order, directed), binary.Write(w, order, []int64{csr.Edges(), int64(csr.Nodes())}),
			binary.Write(w, order, out.Offsets), binary.Write(w, order, out.Nodes),
			binary.Write(w, order, in.Offsets), binary.Write(w, order, sources))
	})
}

var gapTrialTime = regexp.MustCompile(`Trial Time: +([0-9.]+)`)

func (p *gap) solve(r solveRequest) (answer solveResponse, err error) {
	scores := filepath.Join(p.g.dir, "gap-scores.f64")
	for _, passes := range r.Passes {
		_ = os.Remove(scores)
		cmd := newCommand(p.ctx, p.g.threads, p.program, "-f", p.input, "-n", "1", "-a", "-t", "0", "-i", strconv.Itoa(passes))
		cmd.Env = append(cmd.Env, "PR_SCORES="+scores)
		text, err := cmd.Output()
		match := gapTrialTime.FindSubmatch(text)
		if err != nil || match == nil {
			return answer, errors.Join(err, fmt.Errorf("%s printed no time: %s", p.program, text))
		}
		at := point{Passes: passes, Error: math.NaN()}
		at.Seconds, _ = strconv.ParseFloat(string(match[1]), 64)
		if x, err := readVector(scores); err == nil {
			reference, err := readVector(p.referencePath())
			if err != nil {
				return answer, err
			}
			at.Error = trueError(x, reference)
		}
		answer.Points = append(answer.Points, at)
	}
	return answer, nil
}

func (p *gap) loadResult() loadResponse { return p.response }
func (p *gap) stop() (float64, error)   { return p.peak, nil }

// simulatePassCounts counts the passes that GAP's method needs for each error, for a
// build that writes no scores: single-threaded Gauss-Seidel in node order.
func (p *gap) simulatePassCounts(targets []float64) ([]int, error) {
	csr, err := p.g.load(p.ctx, graph.BuildOptions{DropLoops: true, DropRepeats: true})
	reference, errReference := readVector(p.referencePath())
	if err := errors.Join(err, errReference); err != nil {
		return nil, err
	}
	n, in := float64(csr.Nodes()), csr.In()
	x, contributions := slices.Repeat([]float64{1 / n}, csr.Nodes()), make([]float64, csr.Nodes())
	for v := range contributions {
		contributions[v] = x[v] / csr.OutWeight(graph.Node(v))
	}
	var points []point
	for len(points) == 0 || points[len(points)-1].Error > slices.Min(targets) {
		for v := range graph.Node(len(x)) {
			inflow := 0.0
			for _, u := range in.Row(v).Nodes {
				inflow += contributions[u]
			}
			x[v] = (1-p.g.damping)/n + p.g.damping*inflow
			contributions[v] = x[v] / csr.OutWeight(v)
		}
		points = append(points, point{Passes: len(points) + 1, Error: trueError(x, reference)})
	}
	return findFirstPasses(points, targets), nil
}
