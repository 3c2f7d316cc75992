package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
)

// Names are the names of the nodes: integers, text, or neither for 0 to n−1.
type Names struct {
	IDs  []uint64
	Ends []uint64
	Text []byte
}

// OutEdges has the fields of graph.Adjacency. Offsets is nil if a file has no out-edges.
type OutEdges struct {
	Offsets []int64
	Nodes   []uint32
	Weights []float64
}

// A File is an open stored graph with a valid header and directory. Its other parts
// are mapped and validated on demand.
type File struct {
	matrix.Directory
	file         *mmap.File
	header       header
	firstBlock   int64
	frameOffsets []int64                 // of each compressed block, and then the end; nil if they are not compressed
	starts       [sectionCount + 1]int64 // of each section, and then the end
}

// HasRates reports whether the weights are transition rates.
func (f *File) HasRates() bool { return f.header.rates == 1 }

// Open reads the header and directory of f, and takes ownership of it.
func Open(f *os.File) (*File, error) {
	file, err := mmap.New(f)
	if err != nil {
		return nil, err
	}
	s := &File{file: file}
	if err := s.readDirectory(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err := s.locateSections(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// Close closes the file, and invalidates everything mapped from it.
func (f *File) Close() error { return f.file.Close() }

func (f *File) readDirectory() error {
	h, data := &f.header, make([]byte, maxHeaderSize)
	n, err := f.file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	headerSize, err := h.decode(data[:n])
	if err != nil {
		return err
	}
	f.Directory = matrix.Directory{Weighted: h.weighted == 1, Version1: h.version == 1, FarLength: int(min(h.farLength, math.MaxInt))}
	f.firstBlock = headerSize + int64(h.blockCount)*int64(f.RecordSize())
	if f.firstBlock > f.file.Size() {
		return fmt.Errorf("%w: it ends within its directory", ErrCutOff)
	}
	data = make([]byte, f.firstBlock-headerSize)
	if _, err := f.file.ReadAt(data, headerSize); err != nil {
		return err
	}
	if xxh3.Hash(data) != h.directoryChecksum {
		return fmt.Errorf("%w: its directory fails its checksum", ErrDamaged)
	}
	if err := f.Decode(data); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

func (f *File) locateSections() error {
	nodes, _, edges, size := f.Totals()
	if f.header.compressed == 1 {
		var err error
		if size, err = f.readFrameEnds(size); err != nil {
			return err
		}
	}
	f.starts[0] = f.firstBlock + size
	n, weighted, hasOutEdges := uint64(nodes), uint64(f.header.weighted), min(1, f.header.sections[outOffsetsSection].Size)
	for k, s := range f.header.sections {
		isValid := s.Size < 1<<56
		switch k {
		case columnSumsSection:
			isValid = s.Size == 8*n*weighted
		case idsSection, nameEndsSection:
			isValid = s.Size == 0 || s.Size == 8*n
		case outOffsetsSection:
			isValid = s.Size == 8*(n+1)*hasOutEdges
		case outTargetsSection:
			isValid = s.Size == 4*uint64(edges)*hasOutEdges
		case outWeightsSection:
			isValid = s.Size == 8*uint64(edges)*hasOutEdges*weighted
		}
		if !isValid {
			return errInvalidHeader
		}
		f.starts[k+1] = f.starts[k] + matrix.PadSize(int64(s.Size))
	}
	if actual, expected := f.file.Size(), f.starts[sectionCount]; actual < expected {
		return fmt.Errorf("%w: it has %d of its %d bytes", ErrCutOff, actual, expected)
	} else if actual > expected {
		return fmt.Errorf("%w: %d bytes follow its end", ErrDamaged, actual-expected)
	}
	return nil
}

// MapMatrix maps and validates the blocks [from, to), of which residentLimit bytes
// stay in memory. Compressed blocks all do.
func (f *File) MapMatrix(ctx context.Context, from, to int, residentLimit int64, threads int) (*matrix.Matrix, error) {
	if f.frameOffsets != nil {
		data, err := f.decompressBlocks(ctx, from, to, threads)
		if err != nil {
			return nil, err
		}
		m := f.WrapDecompressed(f.file, data, from, to)
		return m, m.Verify(ctx, from, threads)
	}
	m, err := f.Map(f.file, f.firstBlock, from, to, matrix.Columns{})
	if err != nil {
		return nil, err
	}
	m = m.WithResidentLimit(residentLimit)
	return m, m.Verify(ctx, from, threads)
}

// MapColumns maps and validates the column sums and scales of the whole matrix.
func (f *File) MapColumns(ctx context.Context) (c matrix.Columns, err error) {
	var errs [3]error
	c.Sums, errs[0] = f.mapSection(ctx, columnSumsSection, "weights", func(sums []float64) bool {
		return !slices.ContainsFunc(sums, func(sum float64) bool { return sum != 0 && !(sum >= 1/matrix.MaxSum && sum <= matrix.MaxSum) })
	})
	c.ScaledDown, errs[1] = f.mapSection[uint32](ctx, scaledDownSection, "weights", nil)
	c.ScaledUp, errs[2] = f.mapSection[uint32](ctx, scaledUpSection, "weights", nil)
	return c, cmp.Or(errs[:]...)
}

// checkOffsets returns a check that the chunks of an array are non-decreasing from 0
// and end at total.
func checkOffsets[T int64 | uint64](count int, total T) func([]T) bool {
	var previous T
	return func(offsets []T) bool {
		isValid := offsets[0] >= previous && slices.IsSorted(offsets)
		previous, count = offsets[len(offsets)-1], count-len(offsets)
		return isValid && (count > 0 || previous == total)
	}
}

// MapNames maps and validates the names.
func (f *File) MapNames(ctx context.Context) (names Names, err error) {
	var errs [3]error
	sections := &f.header.sections
	if sections[nameEndsSection].Size == 0 && sections[nameTextSection].Size > 0 || sections[nameEndsSection].Size > 0 && sections[idsSection].Size > 0 {
		return names, errInvalidHeader
	}
	names.IDs, errs[0] = f.mapSection[uint64](ctx, idsSection, "names", nil)
	names.Ends, errs[1] = f.mapSection(ctx, nameEndsSection, "names", checkOffsets(int(sections[nameEndsSection].Size/8), sections[nameTextSection].Size))
	names.Text, errs[2] = f.mapSection[byte](ctx, nameTextSection, "names", nil)
	return names, cmp.Or(errs[:]...)
}

// HasOutEdges reports whether the file has the optional out-edge sections.
func (f *File) HasOutEdges() bool { return f.header.sections[outOffsetsSection].Size > 0 }

// MapOutEdges maps and validates the out-edges.
func (f *File) MapOutEdges(ctx context.Context) (out OutEdges, err error) {
	var errs [3]error
	nodes, _, edges, _ := f.Totals()
	out.Offsets, errs[0] = f.mapSection(ctx, outOffsetsSection, "out-edges", checkOffsets(nodes+1, edges))
	out.Nodes, errs[1] = f.mapSection(ctx, outTargetsSection, "out-edges", func(targets []uint32) bool { return matrix.AllBelow(targets, nodes) })
	out.Weights, errs[2] = f.mapSection(ctx, outWeightsSection, "out-edges", func(weights []float64) bool {
		return !slices.ContainsFunc(weights, func(w float64) bool { return !(w > 0 && w <= math.MaxFloat64) })
	})
	if cmp.Or(errs[:]...) == nil && out.Offsets[0] != 0 {
		return out, fmt.Errorf("%w: its out-edges are invalid", ErrDamaged)
	}
	return out, cmp.Or(errs[:]...)
}

// mapSection maps a section, verifies its checksum and passes it in non-empty chunks to
// isValid, which may be nil.
func (f *File) mapSection[T memory.Number](ctx context.Context, k int, description string, isValid func(chunk []T) bool) ([]T, error) {
	size, paddedSize := int64(f.header.sections[k].Size), f.starts[k+1]-f.starts[k]
	data, err := f.file.Map(f.starts[k], paddedSize)
	if err != nil || size == 0 {
		return nil, err
	}
	return memory.View[T](data.Bytes[:size]), mmap.RecoverFaults(func() error {
		hash, valid := xxh3.New(), true
		for from := int64(0); from < size && ctx.Err() == nil; from += mmap.MaxFaultBytes {
			to := min(from+mmap.MaxFaultBytes, paddedSize)
			_, _ = hash.Write(data.Bytes[from:to]) // writing to a hash cannot fail
			valid = valid && (isValid == nil || isValid(memory.View[T](data.Bytes[from:min(to, size)])))
			data.Evict(from, to)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case hash.Sum64() != f.header.sections[k].Checksum:
			return fmt.Errorf("%w: its %s fail their checksum", ErrDamaged, description)
		case !valid:
			return fmt.Errorf("%w: its %s are invalid", ErrDamaged, description)
		}
		return nil
	})
}
