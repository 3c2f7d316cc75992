// Package mpi exchanges messages among the processes of a job, through the
// system's MPI library, which it loads at run time.
//
// There is one operation, an all-to-all exchange. It starts by exchanging the message
// lengths, in which a process that is leaving sets a flag. A failure anywhere
// therefore reaches every process at its next exchange, with its message, and no
// process waits for one that has failed.
package mpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// libraryVariable names the environment variable that chooses the library.
const libraryVariable = "SURFER_MPI_LIBRARY"

// maxMessageBytes limits one MPI call. It is far below the 2 GiB that a count allows,
// so that small runs exercise the same code as large ones.
const maxMessageBytes = 1 << 20

// A World is this process's communicator in a job.
type World struct {
	Rank, Size int

	lib   *library
	calls chan func() // run on the one thread that calls MPI

	mu      sync.Mutex
	endErr  error // why there can be no more exchanges
	hasLeft bool
	buffer  []uint64 // holds what was last received
}

// ErrLost is returned once a context is canceled during a call. MPI cannot be
// interrupted, so the process must exit, which terminates the job.
var ErrLost = errors.New("the MPI job was abandoned")

var errEnded = errors.New("the MPI job has ended")

// A PeerError is the failure of another process.
type PeerError struct {
	Process int
	Message string
}

func (e *PeerError) Error() string { return fmt.Sprintf("process %d: %s", e.Process, e.Message) }

var joined atomic.Bool

// Join joins the job that launched this process. A process can do so once.
func Join(ctx context.Context) (*World, error) {
	if joined.Swap(true) {
		return nil, errors.New("a process can join an MPI job only once")
	}
	w := &World{calls: make(chan func())}
	go func() {
		runtime.LockOSThread() // never unlocked, since MPI has thread-local state
		for call := range w.calls {
			call()
		}
	}()
	err := w.runOnMPIThread(ctx, func() (err error) {
		if w.lib, err = loadLibrary(); err == nil {
			w.Rank, w.Size, err = w.lib.start()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if variable, launched := getLaunchedSize(); launched > 1 && w.Size == 1 {
		_ = w.Leave(ctx, nil) // there is no other process to notify
		return nil, fmt.Errorf("%s says that %d processes were started, but %s sees only this one: "+
			"use the launcher of the same MPI, give srun the right --mpi, or name the library in %s", variable, launched, w.lib.name, libraryVariable)
	}
	return w, nil
}

// getLaunchedSize returns the process count that the launcher reports. Under another
// MPI's launcher each process is a separate job, and all would write the result.
func getLaunchedSize() (variable string, size int) {
	for _, variable := range [...]string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if size, err := strconv.Atoi(os.Getenv(variable)); err == nil {
			return variable, size
		}
	}
	return "", 0
}

// runOnMPIThread runs call on MPI's thread.
func (w *World) runOnMPIThread(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	w.calls <- func() { done <- call() }
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		w.endErr = ErrLost
		return errors.Join(ErrLost, ctx.Err())
	}
}

// Exchange sends send[p] to each process p, itself included, and returns the message
// from each. Those are aligned to 8 bytes, and valid until the next call. If a process
// has left, the error is a [*PeerError].
func (w *World) Exchange(ctx context.Context, send [][]byte) ([][]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return w.exchange(ctx, send, false)
}

// exchange sends the length of a final message as its bitwise complement. If any
// process sends a final message, no other message is sent.
func (w *World) exchange(ctx context.Context, send [][]byte, last bool) ([][]byte, error) {
	if w.endErr != nil {
		return nil, w.endErr
	}
	sendLengths, receiveLengths, recv := make([]int64, w.Size), make([]int64, w.Size), make([][]byte, w.Size)
	for p := range sendLengths {
		sendLengths[p] = int64(len(send[p]))
		if last {
			sendLengths[p] = ^sendLengths[p]
		}
	}
	err := w.runOnMPIThread(ctx, func() error {
		if err := w.lib.allToAll(sendLengths, receiveLengths); err != nil {
			return err
		}
		ending := slices.Min(receiveLengths) < 0
		if ending && !last {
			send = make([][]byte, w.Size)
		}
		lengths, words := slices.Clone(receiveLengths), int64(0)
		for p := range lengths {
			if ending {
				lengths[p] = max(0, ^lengths[p])
			}
			words += (lengths[p] + 7) / 8
		}
		w.buffer = memory.Resize(w.buffer, int(words))
		for p, free := 0, w.buffer; p < w.Size; p++ {
			recv[p], free = memory.Bytes(free)[:lengths[p]], free[(lengths[p]+7)/8:]
		}
		return w.lib.transfer(send, recv)
	})
	if err != nil {
		w.endErr = ErrLost
		return nil, err
	}
	if slices.Min(receiveLengths) >= 0 {
		return recv, nil
	}
	w.endErr = errEnded
	if p := slices.IndexFunc(receiveLengths, func(length int64) bool { return length < ^0 }); p >= 0 {
		w.endErr = &PeerError{p, string(recv[p])}
	} else if slices.Max(receiveLengths) >= 0 {
		w.endErr = &PeerError{slices.Index(receiveLengths, ^0), "left the job early"}
	} else {
		return recv, nil
	}
	return nil, w.endErr
}

// Leave ends this process's participation in the job, and sends cause to the others
// unless it is nil. It returns the error of the first process that failed, or
// [ErrLost] if the others could not be notified.
func (w *World) Leave(ctx context.Context, cause error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasLeft {
		return w.getFinalError()
	}
	w.hasLeft = true
	if ctx.Err() != nil {
		w.endErr = ErrLost
	}
	var message []byte
	if cause != nil {
		message = []byte(cmp.Or(cause.Error(), "unknown error"))
	}
	_, _ = w.exchange(ctx, slices.Repeat([][]byte{message}, w.Size), true) // it sets w.endErr
	if !errors.Is(w.endErr, ErrLost) {
		if err := w.runOnMPIThread(ctx, w.lib.stop); err != nil {
			return err
		}
	}
	return w.getFinalError()
}

func (w *World) getFinalError() error {
	if errors.Is(w.endErr, errEnded) {
		return nil
	}
	return w.endErr
}
