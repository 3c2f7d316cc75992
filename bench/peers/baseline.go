package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	baselineName     = "baseline"
	baselineVariable = "SURFER_PEERS_BASELINE" // environment variable that runs this program as the baseline worker
)

// A baseline is an unoptimized PageRank: one thread, the standard library, an
// edge list and power iteration.
type baseline struct {
	job
	from, to   []int32
	weights    []float64 // nil if unweighted
	outWeights []float64
	nodeIndex  map[string]int32
	names      []string // nil if ids are dense
}

func (b *baseline) internNode(name string) (int32, error) {
	if b.Graph.IDs == denseIDs {
		id, err := strconv.Atoi(name)
		for len(b.outWeights) <= id {
			b.outWeights = append(b.outWeights, 0)
		}
		return int32(id), err
	}
	v, ok := b.nodeIndex[name]
	if !ok {
		v = int32(len(b.names))
		b.nodeIndex[name], b.names, b.outWeights = v, append(b.names, name), append(b.outWeights, 0)
	}
	return v, nil
}

func (b *baseline) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for range b.Graph.SkipLines {
		lines.Scan()
	}
	for lines.Scan() {
		source, rest, _ := strings.Cut(lines.Text(), b.Graph.Separator)
		target, rest, _ := strings.Cut(rest, b.Graph.Separator)
		u, errSource := b.internNode(source)
		v, errTarget := b.internNode(target)
		w := 1.0
		if b.Graph.Weighted {
			w, err = strconv.ParseFloat(rest, 64)
			b.weights = append(b.weights, w)
		}
		if err := cmp.Or(errSource, errTarget, err); err != nil {
			return err
		}
		b.from, b.to = append(b.from, u), append(b.to, v)
		b.outWeights[u] += w
	}
	return lines.Err()
}

// solve runs power steps until step returns false.
func (b *baseline) solve(step func(passes int, x []float64) bool) []float64 {
	n := len(b.outWeights)
	teleport := slices.Repeat([]float64{1 / float64(n)}, n)
	if b.From != "" {
		seed, _ := b.internNode(b.From)
		clear(teleport)
		teleport[seed] = 1
	}
	x, contributions := slices.Clone(teleport), make([]float64, n)
	for passes := 1; ; passes++ {
		teleportMass := 1.0
		for u, out := range b.outWeights {
			if out > 0 {
				contributions[u] = b.Damping * x[u] / out
				teleportMass -= b.Damping * x[u]
			}
		}
		for v := range x {
			x[v] = teleportMass * teleport[v]
		}
		for i, u := range b.from {
			if b.weights == nil {
				x[b.to[i]] += contributions[u]
			} else {
				x[b.to[i]] += contributions[u] * b.weights[i]
			}
		}
		if !step(passes, x) {
			return x
		}
	}
}

func (b *baseline) writeTop(x []float64) error {
	order := make([]int, len(x))
	for v := range order {
		order[v] = v
	}
	slices.SortFunc(order, func(u, v int) int { return cmp.Compare(x[v], x[u]) })
	var text []byte
	for _, v := range order[:min(len(x), cmp.Or(b.Top, len(x)))] {
		if b.names == nil {
			text = fmt.Appendln(text, v, x[v])
		} else {
			text = fmt.Appendln(text, b.names[v], x[v])
		}
	}
	return os.WriteFile(b.Output, text, 0o666)
}

// loadReference returns the reference vector in the baseline's node order.
func (b *baseline) loadReference() ([]float64, error) {
	stored, err := readVector(b.Reference)
	if err != nil || b.names == nil {
		return stored, err
	}
	indexOf, err := loadNameIndex(b.Graph.IDs, b.Names)
	reference := make([]float64, len(stored))
	for v, name := range b.names {
		reference[v] = stored[indexOf(name)]
	}
	return reference, err
}

// serveBaseline implements the worker side of the protocol in worker.go.
func serveBaseline(in io.Reader, out io.Writer) error {
	messages, answers := json.NewDecoder(in), json.NewEncoder(out)
	b := &baseline{nodeIndex: map[string]int32{}}
	err := messages.Decode(&b.job)
	start := time.Now()
	for _, file := range b.Files {
		err = errors.Join(err, b.read(file))
	}
	if err != nil {
		return err
	}
	err = answers.Encode(loadResponse{Load: time.Since(start).Seconds(), Stepwise: true})
	reference, errReference := b.loadReference()
	for err = errors.Join(err, errReference); err == nil && messages.More(); {
		var r solveRequest
		if err := messages.Decode(&r); err != nil {
			return err
		}
		var answer solveResponse
		start := time.Now()
		x := b.solve(func(passes int, x []float64) bool {
			if len(r.Passes) > 0 && !slices.Contains(r.Passes, passes) {
				return true
			}
			elapsed := time.Since(start)
			at := point{passes, elapsed.Seconds(), trueError(x, reference)}
			answer.Points, start = append(answer.Points, at), time.Now().Add(-elapsed)
			return len(answer.Points) != len(r.Passes) && at.Error > r.Until && passes < maxPasses
		})
		start = time.Now()
		err = b.writeTop(x)
		answer.Top = time.Since(start).Seconds()
		err = errors.Join(err, answers.Encode(answer))
	}
	return err
}
