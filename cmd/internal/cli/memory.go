package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A sizeFlag is a flag that holds a number of bytes.
type sizeFlag struct{ bytes *int64 }

func (s sizeFlag) Type() string { return "size" }

func (s sizeFlag) String() string {
	if *s.bytes == 0 {
		return ""
	}
	return strconv.FormatInt(*s.bytes, 10)
}

// Set parses 400MiB, 16G and 1.5 GB. A letter alone is a power of 1024, as it is
// for Slurm, Docker and sort.
func (s sizeFlag) Set(text string) error {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, scale := strings.ToLower(text[len(number):]), 1.0
	if power := strings.IndexAny("kmgt", unit[:min(1, len(unit))]); power >= 0 {
		unit = unit[1:]
		if unit == "b" {
			scale = math.Pow(1000, float64(power+1))
		} else {
			scale, unit = math.Pow(1024, float64(power+1)), strings.TrimSuffix(unit, "ib")
		}
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	x *= scale
	if err != nil || unit != "" && unit != "b" || !(x >= 1 && x < 1<<62) {
		return errors.New("expected a size such as 400MiB or 16GiB")
	}
	*s.bytes = int64(x)
	return nil
}

// minBytesPerThread is the memory limit needed for each thread, by default.
const minBytesPerThread = 64 << 20

// LimitMemory sets r.Memory to bytes, or if that is 0 to the available memory.
// Building and ranking plan within the limit. Unplanned growth, such as that of the
// name table, is monitored, and ends the run before the kernel's OOM killer would.
func (r *Run) LimitMemory(bytes int64) error {
	if r.Memory != 0 {
		return nil
	}
	r.Memory = cmp.Or(bytes, memory.GetAvailableBytes())
	if r.Memory == 0 {
		return nil
	}
	if maxThreads := int(max(1, r.Memory/minBytesPerThread)); r.Threads == 0 && maxThreads < parallel.ResolveThreadCount(0) {
		r.Threads = maxThreads
	}
	if minBytes := memory.BaselineBytes(parallel.ResolveThreadCount(r.Threads)); minBytes > memory.UsableBytes(r.Memory) {
		return memory.NewLimitError("even the smallest graph", minBytes, r.Memory)
	}
	if r.Memory >= minPostponingMemory {
		postponeFirstCollection()
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), memory.UsableBytes(r.Memory)))
	go r.watchMemory()
	return nil
}

// watchMemory polls the resident size, more often near the limit, until the run ends.
func (r *Run) watchMemory() {
	const maxGrowthRate = 16 // bytes per nanosecond
	threshold := r.Memory - r.Memory/32
	for headroom := r.Memory / 2; ; headroom = threshold - memory.GetResidentBytes() {
		// Spilled edges are read at random, so that their pages accumulate until they are evicted.
		if headroom < r.Memory/8 && mmap.EvictAll() {
			headroom = 0
			if memory.GetResidentBytes() > threshold {
				headroom = -1
			}
		}
		if headroom < 0 {
			r.limitResidentEdges(0)
			debug.FreeOSMemory()
			mmap.EvictAll()
			if memory.GetResidentBytes() > threshold {
				r.cancel(r.newMemoryLimitError())
			}
		}
		select {
		case <-r.Ctx.Done():
			return
		case <-time.After(min(max(time.Duration(headroom/maxGrowthRate), 2*time.Millisecond), 200*time.Millisecond)):
		}
	}
}

// limitResidentEdges limits the resident bytes of each stored graph.
func (r *Run) limitResidentEdges(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range r.graphs {
		matrix.Of(g).SetResidentLimit(bytes)
	}
}

// A memoryLimitError ends a run that has reached its memory limit.
type memoryLimitError struct{ error }

// newMemoryLimitError includes an estimate of the memory that the run needs.
func (r *Run) newMemoryLimitError() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	estimate := "the nodes and their names must fit, which may take " + memory.FormatSize(int64(2*float64(r.Memory)/cmp.Or(r.inputFraction, 1)))
	if len(r.graphs) > 0 && r.Cmd.Name() != "rank" {
		estimate = "this command's arrays for the nodes must fit, which may take " + memory.FormatSize(r.Memory+r.Memory/2+64*int64(r.graphs[0].Nodes()))
	}
	return memoryLimitError{fmt.Errorf("out of memory at the limit of %s: %s", memory.FormatSize(r.Memory), estimate)}
}
