package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"gonum.org/v1/gonum/floats"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/atomicfile"
	"github.com/surferrank/surfer/internal/verify"
	"github.com/surferrank/surfer/rank"
)

// referenceError bounds the L1 error of a reference vector.
const referenceError = 2e-12

// The kinds of node id.
const (
	denseIDs   = "dense" // the nodes are 0 to the largest id
	integerIDs = "integer"
	textIDs    = "text"
)

// layout describes a graph's text files to a peer.
type layout struct {
	IDs       string
	Separator string
	SkipLines int // comments and header, in each file
	Weighted  bool
	Bare      bool // a single file of whitespace-delimited dense id pairs, with no header
	Nodes     int
	Edges     int64
}

// A dataset is a benchmark graph and its cache directory.
type dataset struct {
	*settings
	layout
	name, path, dir string
	files           []string // plain text
}

// loadOrCompute returns the value stored under name, or computes and stores it.
func loadOrCompute[T any](g *dataset, name string, compute func() (T, error)) (value T, err error) {
	path := filepath.Join(g.dir, name+".json")
	if text, err := os.ReadFile(path); err == nil {
		err = json.Unmarshal(text, &value)
		return value, err
	}
	log.Printf("%s: preparing %s", g.name, name)
	if value, err = compute(); err != nil {
		return value, err
	}
	return value, atomicfile.Write(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// computeCacheKey hashes the files' metadata and the settings into a cache key.
func computeCacheKey(files []string, settings string) string {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil { // a missing file fails when it is used
			settings += fmt.Sprintln(info.Name(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(settings)))
}

func newDataset(ctx context.Context, s *settings, path string) (*dataset, error) {
	name := filepath.Base(path)
	g := &dataset{settings: s, name: name, path: path, files: []string{path}}
	if parts, _ := filepath.Glob(filepath.Join(path, "[^._]*")); len(parts) > 0 {
		g.files = parts
	}
	g.dir = filepath.Join(s.cache, name+"-"+computeCacheKey(g.files, fmt.Sprintln(s.damping, s.from)))
	err := os.MkdirAll(g.dir, 0o777)
	if err != nil {
		return nil, err
	}
	if ext := filepath.Ext(g.files[0]); ext == ".gz" || ext == ".zst" || ext == ".s2" {
		if g.files, err = g.createCopies("plain", ""); err != nil {
			return nil, err
		}
	}
	g.layout, err = loadOrCompute(g, "reference", func() (layout, error) { return g.detectLayout(ctx) })
	return g, err
}

// createCopies returns cached copies of the files: plain, or with ext ".gz" compressed.
func (g *dataset) createCopies(name, ext string) ([]string, error) {
	return loadOrCompute(g, name, func() (copies []string, err error) {
		for i, file := range g.files {
			copies = append(copies, filepath.Join(g.dir, fmt.Sprintf("%s-%d.txt%s", name, i, ext)))
			err = errors.Join(err, atomicfile.Write(copies[i], func(w io.Writer) error {
				text, err := ingest.Open(file, nil)
				if err != nil {
					return err
				}
				defer text.Close()
				if ext == "" {
					_, err = io.Copy(w, text)
					return err
				}
				compressed := gzip.NewWriter(w)
				_, err = io.Copy(compressed, text)
				return errors.Join(err, compressed.Close())
			}))
		}
		return copies, err
	})
}

// getGzipFiles returns the graph as gzip: as given, from FILE.gz beside it, or as a copy.
func (g *dataset) getGzipFiles() ([]string, error) {
	if _, err := os.Stat(g.path + ".gz"); err == nil {
		return []string{g.path + ".gz"}, nil
	}
	if filepath.Ext(g.path) == ".gz" {
		return []string{g.path}, nil
	}
	return g.createCopies("gzip", ".gz")
}

func (g *dataset) load(ctx context.Context, opt graph.BuildOptions) (*graph.CSR, error) {
	csr, _, err := ingest.Load(ctx, g.files, ingest.Options{BuildOptions: opt, DenseIDs: g.IDs == denseIDs})
	return csr, err
}

// detectLayout detects the layout, and stores the names and the reference vector.
func (g *dataset) detectLayout(ctx context.Context) (layout, error) {
	csr, err := g.load(ctx, graph.BuildOptions{})
	if err != nil {
		return layout{}, err
	}
	if csr.Edges() == 0 {
		return layout{}, errors.New("no edges")
	}
	if g.IDs = classifyIDs(csr.Names()); g.IDs == denseIDs {
		csr, err = g.load(ctx, graph.BuildOptions{})
	} else {
		err = atomicfile.Write(g.namesPath(), func(w io.Writer) (err error) {
			for v := 0; v < csr.Nodes() && err == nil; v++ {
				_, err = io.WriteString(w, csr.Names().Name(graph.Node(v))+"\n")
			}
			return err
		})
	}
	if err != nil {
		return layout{}, err
	}
	g.Nodes, g.Edges = csr.Nodes(), csr.Edges()
	if err := g.findFirstEdge(csr.Names()); err != nil {
		return layout{}, err
	}
	g.Bare = g.IDs == denseIDs && !g.Weighted && g.SkipLines == 0 && g.Separator != "," && len(g.files) == 1
	return g.layout, g.storeReference(ctx, csr, g.referencePath())
}

// classifyIDs classifies ids as dense if numbering from 0 at most quadruples the node count.
func classifyIDs(names *graph.Names) string {
	var largest uint64
	for v := range graph.Node(names.Len()) {
		name := names.Name(v)
		id, err := strconv.ParseUint(name, 10, 64)
		if err != nil || len(name) > 1 && name[0] == '0' {
			return textIDs
		}
		largest = max(largest, id)
	}
	if largest < min(4*uint64(names.Len()), math.MaxInt32) {
		return denseIDs
	}
	return integerIDs
}

// findFirstEdge looks for the first line that starts with two nodes.
func (g *dataset) findFirstEdge(names *graph.Names) error {
	f, err := os.Open(g.files[0])
	if err != nil {
		return err
	}
	defer f.Close()
	for lines := bufio.NewScanner(f); lines.Scan(); g.SkipLines++ {
		for _, separator := range []string{"\t", ",", " "} {
			cells := strings.Split(lines.Text(), separator)
			if len(cells) != 2 && len(cells) != 3 {
				continue
			}
			_, source := names.Lookup(cells[0])
			if _, target := names.Lookup(cells[1]); source && target {
				g.Separator, g.Weighted = separator, len(cells) == 3
				return nil
			}
		}
	}
	return errors.New("expected lines of source, target and an optional weight, delimited by one tab, comma or space")
}

func (g *dataset) referencePath() string { return filepath.Join(g.dir, "reference.f64") }
func (g *dataset) namesPath() string     { return filepath.Join(g.dir, "names.txt") }

// storeReference ranks csr to referenceError and proves that bound with the
// independent verifier, so that the reference does not rest on the solver alone.
func (g *dataset) storeReference(ctx context.Context, csr *graph.CSR, path string) error {
	opt := rank.DefaultOptions()
	opt.Damping, opt.Tol = g.damping, referenceError/2
	if g.from != "" {
		seed, ok := csr.Names().Lookup(g.from)
		if !ok {
			return fmt.Errorf("no node %q", g.from)
		}
		opt.Teleport = make([]float64, csr.Nodes())
		opt.Teleport[seed] = 1
	}
	result, err := rank.PageRank(ctx, csr, opt)
	if err != nil {
		return err
	}
	proof, err := verify.Scores(ctx, csr, model.Model{Damping: opt.Damping, Teleport: opt.Teleport}, result.Scores, opt.Tol, nil)
	if err != nil {
		return err
	}
	if proof.AtMost > opt.Tol {
		return fmt.Errorf("the reference vector is proved only to %g", 2*proof.AtMost)
	}
	return atomicfile.Write(path, func(w io.Writer) error { return binary.Write(w, binary.NativeEndian, result.Scores) })
}

func readVector(path string) ([]float64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	x := make([]float64, len(data)/8)
	_, err = binary.Decode(data, binary.NativeEndian, x)
	return x, err
}

// loadNameIndex returns a function from a name to its index in the reference vector.
func loadNameIndex(ids, namesPath string) (func(name string) int, error) {
	if ids == denseIDs {
		return func(name string) int {
			v, _ := strconv.Atoi(name)
			return v
		}, nil
	}
	text, err := os.ReadFile(namesPath)
	indices := map[string]int{}
	for line := range bytes.Lines(text) {
		indices[string(line[:len(line)-1])] = len(indices)
	}
	return func(name string) int { return indices[name] }, err
}

// trueError returns the L1 distance from x, scaled to sum to 1, to the reference.
func trueError(x, reference []float64) float64 {
	if len(x) != len(reference) {
		return math.NaN()
	}
	return floats.Distance(verify.Normalized(x), reference, 1)
}
