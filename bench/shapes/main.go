// Command shapes writes edge lists of unusual shapes, to time Surfer on inputs
// that it was not tuned to.
//
//	go run ./bench/shapes [-scale 20] [-seed 1] DIRECTORY [SHAPE...]
//
// Each shape has about 2^scale nodes and is written to DIRECTORY/SHAPE.tsv,
// except "parts", which is a directory of 100 files.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/sys/atomicfile"
)

type edges = iter.Seq2[graph.Node, graph.Node]

// A shape is an edge sequence and its text layout.
type shape struct {
	edges    edges
	name     func(dst []byte, v graph.Node) []byte // nil for the number
	weighted bool
	parts    int // 0 for one file
}

func defineShapes(n graph.Node, seed uint64) (map[string]shape, error) {
	web, err := gen.Web(gen.Options{Nodes: int(n), Seed: seed})
	if err != nil {
		return nil, err
	}
	side := graph.Node(math.Sqrt(float64(n)))
	return map[string]shape{
		"web":      {edges: web.Edges()},
		"shuffled": {edges: shuffleEdges(web.Edges(), seed)},
		"weights":  {edges: web.Edges(), weighted: true},
		"parts":    {edges: web.Edges(), parts: 100},
		"hashed": {edges: web.Edges(), name: func(dst []byte, v graph.Node) []byte {
			return strconv.AppendUint(dst, hash(v), 10)
		}},
		"urls": {edges: web.Edges(), name: func(dst []byte, v graph.Node) []byte {
			host, _ := slices.BinarySearch(web.Hosts(), v+1)
			dst = strconv.AppendUint(append(dst, "https://www."...), hash(graph.Node(host))>>24, 36)
			return strconv.AppendUint(append(dst, ".example/articles/"...), uint64(v-web.Hosts()[host-1]), 10)
		}},
		"dangling": {edges: func(yield func(u, v graph.Node) bool) { // three nodes in four
			for u, v := range web.Edges() {
				if hash(u)%7 < 2 && !yield(u, v) {
					return
				}
			}
		}},
		"hub": {edges: generateRows(n, func(u graph.Node, to []graph.Node) []graph.Node {
			for v := graph.Node(1); u == 0 && v < n; v++ {
				to = append(to, v)
			}
			return append(to, 0)
		})},
		"path": {edges: generateRows(n-1, func(u graph.Node, to []graph.Node) []graph.Node { return append(to, u+1) })},
		"grid": {edges: generateRows(side*side, func(u graph.Node, to []graph.Node) []graph.Node {
			for _, v := range []graph.Node{u - side, u - 1, u + 1, u + side} {
				if v < side*side && (v/side == u/side || v%side == u%side) {
					to = append(to, v)
				}
			}
			return to
		})},
		"components": {edges: generateRows(n/3*3, func(u graph.Node, to []graph.Node) []graph.Node { // each 0>1 1>2 2>1
			return append(to, u/3*3+1+u%3%2)
		})},
	}, nil
}

// hash is an injective map from nodes to 64-bit ids.
func hash(v graph.Node) uint64 {
	x := (uint64(v) + 1) * 0x9e3779b97f4a7c15
	return (x ^ x>>31) * 0xd6e8feb86659fd93
}

// generateRows yields the edges from nodes below n to the targets that row appends.
func generateRows(n graph.Node, row func(u graph.Node, to []graph.Node) []graph.Node) edges {
	return func(yield func(u, v graph.Node) bool) {
		var to []graph.Node
		for u := range n {
			to = row(u, to[:0])
			for _, v := range to {
				if !yield(u, v) {
					return
				}
			}
		}
	}
}

func shuffleEdges(sorted edges, seed uint64) edges {
	return func(yield func(u, v graph.Node) bool) {
		var all [][2]graph.Node
		for u, v := range sorted {
			all = append(all, [2]graph.Node{u, v})
		}
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		for _, e := range all {
			if !yield(e[0], e[1]) {
				return
			}
		}
	}
}

// write distributes the edges over the files. As in Common Crawl's parts, each
// file is sorted if the edges are, and their id ranges overlap.
func (s shape) write(paths []string) error {
	name := s.name
	if name == nil {
		name = func(dst []byte, v graph.Node) []byte { return strconv.AppendUint(dst, uint64(v), 10) }
	}
	files, buffers := make([]*atomicfile.File, len(paths)), make([]*bufio.Writer, len(paths))
	for i, path := range paths {
		f, err := atomicfile.Create(path)
		if err != nil {
			return err
		}
		defer f.Discard()
		files[i], buffers[i] = f, bufio.NewWriterSize(f, 1<<16)
	}
	var line []byte
	for u, v := range s.edges {
		line = name(append(name(line[:0], u), '\t'), v)
		mixed := (hash(u) ^ hash(^v)) >> 20
		if s.weighted {
			line = strconv.AppendFloat(append(line, '\t'), float64(mixed%10_000+1)/1000, 'f', -1, 64)
		}
		line = append(line, '\n')
		if _, err := buffers[mixed%uint64(len(paths))].Write(line); err != nil {
			return err
		}
	}
	for i, f := range files {
		if err := buffers[i].Flush(); err != nil {
			return err
		}
		if err := f.Commit(); err != nil {
			return err
		}
	}
	return nil
}

func run(scale uint, seed uint64, args []string) error {
	if len(args) == 0 || scale < 2 || scale > 31 {
		return errors.New("usage: shapes [-scale 2..31] [-seed N] DIRECTORY [SHAPE...]")
	}
	all, err := defineShapes(1<<scale, seed)
	if err != nil {
		return err
	}
	known, selected := slices.Sorted(maps.Keys(all)), args[1:]
	if len(selected) == 0 {
		selected = known
	}
	for _, name := range selected {
		s, ok := all[name]
		if !ok {
			return fmt.Errorf("unknown shape %q: expected one of %v", name, known)
		}
		var paths []string
		for i := range s.parts {
			paths = append(paths, filepath.Join(args[0], name, fmt.Sprintf("part-%03d.tsv", i)))
		}
		if s.parts == 0 {
			paths = []string{filepath.Join(args[0], name+".tsv")}
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(paths[0]), 0o777), s.write(paths)); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	scale := flag.Uint("scale", 20, "make about 2^scale nodes")
	seed := flag.Uint64("seed", 1, "seed the random numbers")
	flag.Parse()
	if err := run(*scale, *seed, flag.Args()); err != nil {
		log.Fatal(err)
	}
}
