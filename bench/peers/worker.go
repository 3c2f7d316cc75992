package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
)

//go:embed peer.py
var pythonPeers string

// A job is the first message to a worker process, which answers with a [loadResponse].
type job struct {
	Peer                     string
	Graph                    layout
	Files                    []string
	Reference, Names, Output string // paths
	From                     string
	Damping                  float64
	Threads, Top             int
}

// loadResponse reports the seconds that a peer took to read a graph.
type loadResponse struct {
	Load     float64 // from text to its own structure; 0 if it read no text
	Parse    float64 // the part of Load spent in pyarrow
	Stepwise bool    // the peer can report its vector after every pass
}

// A solveRequest asks for the state after each of Passes, in ascending order. If Passes
// is empty, a stepwise peer reports every pass until its error is at most Until.
type solveRequest struct {
	Passes []int
	Until  float64
}

// solveResponse answers a request.
type solveResponse struct {
	Points []point
	Top    float64 // seconds to select and write the top nodes
}

// A point is a solve that was stopped after some passes.
type point struct {
	Passes  int
	Seconds float64
	Error   float64 // true L1; NaN if the peer writes no scores
}

// A session is a peer with a graph loaded.
type session interface {
	loadResult() loadResponse
	solve(solveRequest) (solveResponse, error)
	stop() (peakBytes float64, err error)
}

// newCommand prepares a program to be measured.
func newCommand(ctx context.Context, threads int, program string, args ...string) *exec.Cmd {
	// A child inherits its parent's peak RSS on Linux, so reset the parent's.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS="+strconv.Itoa(threads), "GLIBC_TUNABLES=glibc.malloc.hugetlb=1")
	return cmd
}

// A worker is a session with a Python peer or the baseline.
type worker struct {
	cmd      *exec.Cmd
	in       io.WriteCloser
	out      *json.Decoder
	response loadResponse
}

func startWorker(ctx context.Context, g *dataset, peer string, files []string) (*worker, error) {
	w := &worker{cmd: newCommand(ctx, g.threads, g.python, "-c", pythonPeers)}
	if peer == baselineName {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		w.cmd = newCommand(ctx, 1, self)
		w.cmd.Env = append(w.cmd.Env, baselineVariable+"=1")
	}
	in, errIn := w.cmd.StdinPipe()
	out, errOut := w.cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, w.cmd.Start()); err != nil {
		return nil, err
	}
	w.in, w.out = in, json.NewDecoder(out)
	err := exchange(w, job{
		Peer: peer, Graph: g.layout, Files: files,
		Reference: g.referencePath(), Names: g.namesPath(), Output: filepath.Join(g.dir, "top.csv"),
		From: g.from, Damping: g.damping, Threads: g.threads, Top: g.top,
	}, &w.response)
	if err != nil {
		_, exit := w.stop()
		return nil, errors.Join(err, exit)
	}
	return w, nil
}

func exchange[Message job | solveRequest, Answer loadResponse | solveResponse](w *worker, message Message, answer *Answer) error {
	if err := errors.Join(json.NewEncoder(w.in).Encode(message), w.out.Decode(answer)); err != nil {
		return fmt.Errorf("no response from the peer: %w", err)
	}
	return nil
}

func (w *worker) loadResult() loadResponse { return w.response }

func (w *worker) solve(r solveRequest) (answer solveResponse, err error) {
	err = exchange(w, r, &answer)
	return answer, err
}

func (w *worker) stop() (float64, error) {
	if err := errors.Join(w.in.Close(), w.cmd.Wait()); err != nil {
		return 0, err
	}
	return peakBytes(w.cmd.ProcessState), nil
}
