// Command peers benchmarks Surfer against other PageRank programs at equal true error.
//
//	go run ./bench/peers -python DIR/bin/python FILE...
//
// Each FILE is an edge list or a directory of parts. docs/benchmarks.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// settings holds the flags.
type settings struct {
	surfer, python, cache, from, samples string
	gaps, peers, measures                []string
	errors                               []float64 // target true L1 errors, descending
	rounds, threads, top                 int
	damping                              float64
}

var allMeasures = []string{"solve", "file", "gzip", "pass", "threads"}

func (s *settings) includesMeasure(measure string) bool { return slices.Contains(s.measures, measure) }

func main() {
	log.SetFlags(log.Ltime)
	if os.Getenv(baselineVariable) != "" {
		if err := serveBaseline(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	s, files, err := parseFlags(os.Args[1:])
	if err == nil {
		err = run(ctx, s, files, os.Stdout)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags(args []string) (*settings, []string, error) {
	s, flags := new(settings), flag.NewFlagSet("peers", flag.ExitOnError)
	cache, _ := os.UserCacheDir()
	flags.StringVar(&s.surfer, "surfer", "", "the surfer `program` (default: build it from this checkout)")
	flags.StringVar(&s.python, "python", "", "the `python` that scripts/install-peers.sh installed")
	flags.Func("gap", "GAP's pr `program`; may be repeated for other builds", func(path string) error {
		s.gaps = append(s.gaps, path)
		return nil
	})
	peers := flags.String("peers", "", "a subset of "+strings.Join(allPeers, ",")+" (default: all that -python and -gap allow)")
	measures := flags.String("measure", strings.Join(allMeasures, ","), "measures to take in addition to the solve")
	targets := flags.String("errors", "1e-6,1e-9", "true L1 errors to reach")
	flags.IntVar(&s.rounds, "rounds", 3, "interleaved repeats; 0 only fills the cache")
	flags.IntVar(&s.threads, "threads", 2, "threads for every program")
	flags.IntVar(&s.top, "top", 100, "scores to write; 0 for all")
	flags.Float64Var(&s.damping, "damping", 0.85, "damping factor")
	flags.StringVar(&s.from, "from", "", "teleport only to this `node`")
	flags.StringVar(&s.cache, "cache", filepath.Join(cache, "surfer-peers"), "`directory` for reference vectors, pass counts and converted graphs")
	flags.StringVar(&s.samples, "o", "", "write every sample to this table `file`")
	_ = flags.Parse(args) // exits on error

	s.measures, s.peers = strings.Split(*measures, ","), strings.Split(*peers, ",")
	if *peers == "" {
		s.peers = slices.DeleteFunc(slices.Clone(allPeers), func(name string) bool { return s.checkPeer(name) != nil })
	}
	var errs []error
	for _, name := range s.peers {
		errs = append(errs, s.checkPeer(name))
	}
	for _, name := range s.measures {
		if !slices.Contains(allMeasures, name) {
			errs = append(errs, fmt.Errorf("-measure %s: expected a subset of %v", name, allMeasures))
		}
	}
	for word := range strings.SplitSeq(*targets, ",") {
		target, err := strconv.ParseFloat(word, 64)
		if err != nil || !(target >= 100*referenceError) {
			errs = append(errs, fmt.Errorf("-errors %s: expected numbers >= %g", word, 100*referenceError))
		}
		s.errors = append(s.errors, target)
	}
	slices.Sort(s.errors)
	slices.Reverse(s.errors)
	if flags.NArg() == 0 {
		errs = append(errs, errors.New("expected at least one edge list; -h lists the flags"))
	}
	return s, flags.Args(), errors.Join(errs...)
}

var allPeers = []string{"gap", "scipy", "graphblas", "networkit", "igraph", baselineName}

// checkPeer returns an error if peer is unknown or its program was not given.
func (s *settings) checkPeer(peer string) error {
	switch {
	case peer == "none" || peer == baselineName:
	case !slices.Contains(allPeers, peer):
		return fmt.Errorf("-peers %s: expected none, or a subset of %v", peer, allPeers)
	case peer == "gap" && len(s.gaps) == 0:
		return errors.New("the peer gap needs -gap")
	case peer != "gap" && s.python == "":
		return fmt.Errorf("the peer %s needs -python", peer)
	}
	return nil
}

func run(ctx context.Context, s *settings, files []string, out io.Writer) error {
	if err := os.MkdirAll(s.cache, 0o777); err != nil {
		return err
	}
	if s.surfer == "" {
		s.surfer = filepath.Join(s.cache, "surfer")
		if text, err := exec.CommandContext(ctx, "go", "build", "-o", s.surfer, "github.com/surferrank/surfer/cmd/surfer").CombinedOutput(); err != nil {
			return fmt.Errorf("building surfer: %w: %s", err, text)
		}
	}
	var all []sample
	for _, file := range files {
		samples, err := benchmarkGraph(ctx, s, file, out)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, samples...)
	}
	printSummary(out, all)
	return saveSamples(s.samples, all)
}
