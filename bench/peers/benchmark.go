package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	surferName  = "surfer"
	oneThread   = "surfer, 1 thread"
	powerPasses = 20 // power steps averaged for the time of one Surfer pass
)

// The measures that do not depend on a target error.
const (
	passMeasure   = "one pass"
	loadMeasure   = "load"
	memoryMeasure = "peak memory"
)

// A sample is one measurement from one round.
type sample struct {
	graph, measure, program string
	round                   int
	value                   float64 // seconds, or bytes
	passes, trueError       float64 // NaN where unknown
}

// A competitor is a peer that is configured for one graph.
type competitor struct {
	name     string
	programs []string // files whose change invalidates the cached pass counts
	start    func() (session, error)
	passes   []int // for each target error; 0 if unreachable
}

// A benchmark collects the samples of one graph.
type benchmark struct {
	*dataset
	ctx          context.Context
	gzipFiles    []string
	competitors  []competitor
	surferErrors []float64
	round        int
	samples      []sample
}

// benchmarkGraph runs every program on one graph and prints the graph's table.
func benchmarkGraph(ctx context.Context, s *settings, path string, out io.Writer) ([]sample, error) {
	g, err := newDataset(ctx, s, path)
	if err != nil {
		return nil, err
	}
	c := &benchmark{dataset: g, ctx: ctx}
	if s.includesMeasure("gzip") {
		if c.gzipFiles, err = g.getGzipFiles(); err != nil {
			return nil, err
		}
	}
	if err := c.registerCompetitors(); err != nil || s.rounds == 0 {
		return nil, err
	}
	if err := c.checkSurfer(); err != nil {
		return nil, err
	}
	for c.round = range s.rounds {
		log.Printf("%s: round %d of %d", g.name, c.round+1, s.rounds)
		if err := c.timeSurfer(); err != nil {
			return nil, err
		}
		if err := c.timeCompetitors(); err != nil {
			return nil, err
		}
	}
	printGraph(out, g, c.samples)
	return c.samples, nil
}

// registerCompetitors finds the peers that can rank this graph, and the passes they need.
func (c *benchmark) registerCompetitors() error {
	for _, peer := range c.peers {
		switch {
		case peer == "none":
		case peer == "gap" && (c.Weighted || c.damping != 0.85), c.from != "" && (peer == "gap" || peer == "networkit"):
			log.Printf("%s: %s does not support these settings", c.name, peer)
		case peer == "gap":
			for _, program := range c.gaps {
				name := "gap"
				if len(c.gaps) > 1 {
					name += " " + program
				}
				c.competitors = append(c.competitors, competitor{name: name, programs: []string{program}, start: func() (session, error) { return startGAP(c.ctx, c.dataset, program) }})
			}
		default:
			c.competitors = append(c.competitors, competitor{name: peer, start: func() (session, error) { return startWorker(c.ctx, c.dataset, peer, c.files) }})
		}
	}
	for i := range c.competitors {
		r := &c.competitors[i]
		if r.name == "igraph" { // igraph has a fixed accuracy and no pass count
			r.passes = slices.Repeat([]int{1}, len(c.errors))
			continue
		}
		key := computeCacheKey(r.programs, fmt.Sprintln(r.name, c.errors, c.threads))
		kind, _, _ := strings.Cut(r.name, " ")
		var err error
		r.passes, err = loadOrCompute(c.dataset, kind+"-passes-"+key, func() ([]int, error) {
			s, err := r.start()
			if err != nil {
				return nil, err
			}
			passes, err := calibrate(s, c.errors)
			_, exit := s.stop()
			return passes, errors.Join(err, exit)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

func (c *benchmark) addErrorSample(measure, program string, value, passes, trueError float64) {
	if value > 0 {
		c.samples = append(c.samples, sample{c.name, measure, program, c.round, value, passes, trueError})
	}
}

// addSample adds a sample that does not depend on a target error.
func (c *benchmark) addSample(measure, program string, value float64) {
	c.addErrorSample(measure, program, value, math.NaN(), math.NaN())
}

// formatMeasureName returns the name of a measure at the i-th target error.
func (c *benchmark) formatMeasureName(kind string, i int) string {
	if kind != "solve" && c.top > 0 {
		kind += " to top " + strconv.Itoa(c.top)
	} else if kind != "solve" {
		kind += " to all scores"
	}
	return fmt.Sprintf("%s, %g", kind, c.errors[i])
}

func (c *benchmark) timeCompetitors() error {
	var gzipParse float64 // the same call for every peer that reads through pyarrow
	for _, r := range c.competitors {
		passCounts := slices.DeleteFunc(slices.Compact(slices.Clone(r.passes)), func(passes int) bool { return passes == 0 })
		if len(passCounts) == 0 {
			log.Printf("%s: %s reaches none of the errors", c.name, r.name)
			continue
		}
		s, err := r.start()
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		answer, err := s.solve(solveRequest{Passes: passCounts})
		peak, exit := s.stop()
		if err := errors.Join(err, exit); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		if c.includesMeasure("gzip") && s.loadResult().Parse > 0 && gzipParse == 0 {
			w, err := startWorker(c.ctx, c.dataset, "parse", c.gzipFiles)
			if err != nil {
				return err
			}
			if _, err := w.stop(); err != nil {
				return err
			}
			gzipParse = w.response.Parse
		}
		c.addCompetitorSamples(r, s.loadResult(), answer, gzipParse)
		c.addSample(memoryMeasure, r.name, peak)
	}
	return nil
}

func (c *benchmark) addCompetitorSamples(r competitor, load loadResponse, answer solveResponse, gzipParse float64) {
	for i, passCounts := range r.passes {
		k := slices.IndexFunc(answer.Points, func(p point) bool { return p.Passes == passCounts })
		if k < 0 {
			continue
		}
		p, passes := answer.Points[k], float64(passCounts)
		if r.name == "igraph" {
			passes = math.NaN()
		}
		c.addErrorSample(c.formatMeasureName("solve", i), r.name, p.Seconds, passes, p.Error)
		if c.includesMeasure("file") && load.Load > 0 {
			c.addErrorSample(c.formatMeasureName("file", i), r.name, load.Load+p.Seconds+answer.Top, passes, p.Error)
		}
		if c.includesMeasure("gzip") && load.Parse > 0 {
			c.addErrorSample(c.formatMeasureName("gzip", i), r.name, gzipParse+load.Load-load.Parse+p.Seconds+answer.Top, passes, p.Error)
		}
		if c.includesMeasure("pass") && i == 0 {
			c.addSample(passMeasure, r.name, p.Seconds/passes)
		}
	}
	c.addSample(loadMeasure, r.name, load.Load)
}
