package solver

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/atomicfile"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// ErrCheckpoint is rank.ErrCheckpoint.
var ErrCheckpoint = errors.New("cannot resume")

const (
	checkpointName    = "rank.checkpoint"
	checkpointMagic   = "\x89SCHK\r\n\x1a"
	checkpointVersion = 2 // has the fields of version 1, and a fingerprint of either graph layout

	// checkpointTimeRatio is the ratio of total time to time spent saving.
	checkpointTimeRatio = 20
)

// A checkpoint file is a checkpointHeader and its XXH3, then the vector by position
// and its XXH3, all little-endian. It replaces the previous file by a rename, so a
// kill at any moment leaves a complete file.
type checkpointHeader struct {
	Magic    [len(checkpointMagic)]byte
	Version  uint64
	Graph    uint64 // its fingerprint
	Settings settings
	Progress progress
}

// settings holds the options that determine the result and the iteration.
type settings struct {
	Damping, Tol                        float64
	Iterations, Dangling                int64
	Method, Teleport, DanglingTo, Start uint64 // hashes
}

func (o Config) settings() settings {
	hash := func(vector []float64) uint64 { return xxh3.Hash(memory.Bytes(vector)) }

	return settings{
		o.Damping, o.Tolerance, int64(o.Iterations), int64(o.Dangling),
		xxh3.HashString(o.Method), hash(o.Teleport), hash(o.DanglingTo), hash(o.Start),
	}
}

// encode returns the bytes of a header, or of part of one.
func encode[T checkpointHeader | uint64](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value) // every field has a fixed size
	return data
}

// describeDifference describes an option of s that differs from now, or returns "".
func (s settings) describeDifference(now settings) string {
	switch {
	case s.Damping != now.Damping:
		return fmt.Sprintf("damping %v", s.Damping)
	case s.Tol != now.Tol:
		return fmt.Sprintf("tolerance %v", s.Tol)
	case s.Iterations != now.Iterations:
		return "another number of iterations"
	case s.Method != now.Method:
		return "another method"
	case s.Teleport != now.Teleport:
		return "another teleport vector"
	case s.Dangling != now.Dangling || s.DanglingTo != now.DanglingTo:
		return "another dangling policy"
	case s.Start != now.Start:
		return "another start vector"
	}
	return ""
}

// progress is the state of a solve, apart from its vector.
type progress struct {
	Iterations, Passes float64
	StepNorm, Bound    float64 // of the power step that gave the vector; +Inf during a relaxation
	Dangling           float64 // during a relaxation, the mass that it gives to dangling nodes
}

// A checkpoint is the checkpoint state of a solve. Only the root process accesses the
// file.
type checkpoint struct {
	path   string
	header checkpointHeader
	saved  int // the iteration in the file
	// unverified marks a version 1 checkpoint whose graph was rebuilt in a newer layout, so
	// that the fingerprints cannot be compared. The vector is checked against the graph.
	unverified bool
	due        time.Time // when to save next
}

// resume enables checkpoints, and restores the saved state if there is one.
func (s *run) resume(ctx context.Context) error {
	if s.config.Checkpoint == "" {
		return nil
	}
	c := &checkpoint{path: filepath.Join(s.config.Checkpoint, checkpointName)}
	var file *os.File
	type savedState struct {
		progress
		Unverified int64
	}
	var found []savedState
	if s.shard.IsRoot {
		directory, err := s.op.m.Directory(ctx, s.plan.threads)
		if err != nil {
			return err
		}
		c.header = checkpointHeader{[len(checkpointMagic)]byte([]byte(checkpointMagic)), checkpointVersion, directory.Fingerprint(), s.config.settings(), progress{}}
		if file, err = c.open(s.shard.Rows, directory.Version1); err != nil {
			return err
		}
		if file != nil {
			defer file.Close()
			found = append(found, savedState{progress: c.header.Progress})
			if c.unverified {
				found[0].Unverified = 1
			}
		}
	}
	s.checkpoint = c
	found, err := matrix.AllGather(ctx, s.shard, found...)
	if err != nil || len(found) == 0 {
		return err
	}
	at := found[0]
	if err := s.restoreVector(ctx, file); err != nil {
		return err
	}
	if at.Unverified == 1 && !math.IsInf(at.Bound, 1) {
		if err := s.verifyRestoredVector(ctx, file, at.StepNorm); err != nil {
			return err
		}
	}
	s.iterations, s.op.Passes, s.stepNorm, s.bound = int(at.Iterations), at.Passes, at.StepNorm, at.Bound
	s.resumed, c.saved = s.iterations, s.iterations
	if !math.IsInf(at.Bound, 1) {
		return nil
	}
	if err := s.op.RestoreDanglingScores(ctx, at.Dangling); err != nil {
		return err
	}
	if s.hasDiverged() {
		if err := s.op.Reset(ctx, nil); err != nil {
			return err
		}
	}
	return s.takePowerStep(ctx)
}

// verifyRestoredVector checks that the vector is the result of a power step of the given
// length on this graph, by contraction: the next step must be shorter by the damping.
func (s *run) verifyRestoredVector(ctx context.Context, file *os.File, stepNorm float64) error {
	nextNorm, err := s.op.Step(ctx)
	if err != nil {
		return err
	}
	if !(nextNorm <= s.op.Damping*stepNorm*(1+1e-9)+2*model.StepError) {
		return s.checkpoint.newError("the checkpoint was made for another graph")
	}
	if file != nil {
		if _, err := file.Seek(int64(binary.Size(checkpointHeader{}))+8, io.SeekStart); err != nil {
			return err
		}
	}
	return s.restoreVector(ctx, file)
}

func (c *checkpoint) newError(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s; remove it or use another directory", c.path, ErrCheckpoint, fmt.Sprintf(format, args...))
}

// open returns the file, positioned at its vector, or nil if it does not exist.
func (c *checkpoint) open(nodes int, isGraphVersion1 bool) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.Open(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := c.readHeader(file, nodes, isGraphVersion1); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (c *checkpoint) readHeader(file *os.File, nodes int, isGraphVersion1 bool) error {
	var stored struct {
		Header   checkpointHeader
		Checksum uint64
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size, h := int64(binary.Size(stored)), &stored.Header
	if info.Size() < size {
		return c.newError("the checkpoint is truncated")
	}
	if err := binary.Read(file, binary.LittleEndian, &stored); err != nil {
		return err
	}
	c.unverified = h.Version == 1 && !isGraphVersion1 && info.Size() == size+8*int64(nodes)+8
	switch difference := h.Settings.describeDifference(c.header.Settings); {
	case h.Magic != c.header.Magic:
		return c.newError("the file is not a checkpoint")
	case h.Version > checkpointVersion:
		return c.newError("the checkpoint has version %d, and this program reads up to %d", h.Version, checkpointVersion)
	case stored.Checksum != xxh3.Hash(encode(*h)):
		return c.newError("the checkpoint is corrupt")
	case h.Graph != c.header.Graph && !c.unverified:
		return c.newError("the checkpoint was made for another graph")
	case difference != "":
		return c.newError("the checkpoint was made with %s", difference)
	case info.Size() != size+8*int64(nodes)+8:
		return c.newError("the checkpoint is truncated or corrupt")
	}
	c.header.Progress = h.Progress
	return nil
}

// restoreVector reads the vector. Only the root process has a file.
func (s *run) restoreVector(ctx context.Context, file *os.File) error {
	hash := xxh3.New()
	err := s.shard.Scatter(ctx, s.op.x, func(chunk []float64) error {
		_, err := io.ReadFull(io.TeeReader(file, hash), memory.Bytes(chunk))
		return err
	})
	if err == nil {
		err = s.op.updateVector(ctx, func(int, *matrix.Block, []float64) {})
	}
	if err != nil || file == nil {
		return err
	}
	var checksum uint64
	if err := binary.Read(file, binary.LittleEndian, &checksum); err != nil {
		return err
	}
	if checksum != hash.Sum64() {
		return s.checkpoint.newError("the checkpoint is corrupt")
	}
	return nil
}

// saveCheckpoint writes the checkpoint if a save is due or last is set. r is the
// relaxation in progress, if any.
func (s *run) saveCheckpoint(ctx context.Context, r *Relaxation, last bool) error {
	c := s.checkpoint
	if c == nil || c.saved == s.iterations {
		return nil
	}
	var due []float64 // decided by the root's clock
	began := time.Now()
	if s.shard.IsRoot && (last || s.iterations == s.config.ForceCheckpointAt || began.After(c.due)) {
		due = []float64{1}
	}
	if due, err := s.shard.AllGather(ctx, due); err != nil || len(due) == 0 {
		return err
	}
	c.saved = s.iterations
	if !s.shard.IsRoot {
		return s.shard.Gather(ctx, s.op.x, nil)
	}
	c.header.Progress = progress{float64(s.iterations), s.op.Passes, s.stepNorm, s.bound, 0}
	if r != nil {
		c.header.Progress.Bound, c.header.Progress.Dangling = math.Inf(1), r.SavedDanglingMass()
	}
	err := c.write(ctx, s.op)
	c.due = time.Now().Add((checkpointTimeRatio - 1) * time.Since(began))
	return err
}

func (c *checkpoint) write(ctx context.Context, op *Operator) error {
	file, err := atomicfile.Create(c.path)
	if err != nil {
		return err
	}
	defer file.Discard()
	file.RemoveStaleFiles()
	out, hash, header := bufio.NewWriter(file), xxh3.New(), encode(c.header) // out keeps its first error for Flush
	_, _ = out.Write(slices.Concat(header, encode(xxh3.Hash(header))))
	err = op.shard.Gather(ctx, op.x, func(chunk []float64) error {
		_, err := io.MultiWriter(out, hash).Write(memory.Bytes(chunk))
		return err
	})
	if err != nil {
		return err
	}
	_, _ = out.Write(encode(hash.Sum64()))
	if err := out.Flush(); err != nil {
		return err
	}
	return file.Commit()
}
