package matrix

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A Directory lists the block records of a stored matrix.
type Directory struct {
	Weighted  bool
	Version1  bool // the blocks have the layout of a version 1 file
	FarLength int
	Records   []Record
}

// RecordSize returns the size of a stored record.
func (d Directory) RecordSize() int {
	if d.Version1 {
		return version1RecordSize
	}
	return int(unsafe.Sizeof(Record{}))
}

// Encode returns the stored form of the records.
func (d Directory) Encode() (data []byte) {
	for i := range d.Records {
		data = append(data, memory.Bytes(d.Records[i : i+1])[:d.RecordSize()]...)
	}
	return data
}

// IsVersion1 reports whether m maps a version 1 file.
func (m *Matrix) IsVersion1() bool { return m.backing != nil && m.backing.directory.Version1 }

// Directory returns the directory of m, which reads every block unless m is mapped.
// For a shard, it describes the whole matrix.
func (m *Matrix) Directory(ctx context.Context, threads int) (Directory, error) {
	if m.backing != nil {
		return m.backing.directory, nil
	}
	d := Directory{Weighted: m.weighted, FarLength: m.farLength, Records: make([]Record, len(m.blocks))}
	return d, parallel.For(ctx, threads, len(m.blocks), func(_, i int) error {
		d.Records[i] = m.blocks[i].ComputeRecord()
		return nil
	})
}

// Fingerprint returns a hash that identifies the matrix.
func (d Directory) Fingerprint() uint64 { return xxh3.Hash(d.Encode()) }

// Totals returns the numbers of rows, non-dangling rows, entries and bytes in all
// blocks.
func (d Directory) Totals() (rows, nonDangling int, entries, size int64) {
	for i := range d.Records {
		r := &d.Records[i]
		rows, nonDangling, entries, size = rows+r.rowCount(), nonDangling+r.nonDanglingCount(), entries+int64(r.Entries), size+r.Size()
	}
	return rows, nonDangling, entries, size
}

// Decode sets the records from their stored form. It returns an error unless the sizes
// are ones that a builder produces.
func (d *Directory) Decode(data []byte) error {
	d.Records = make([]Record, len(data)/d.RecordSize())
	exportCount := int64(0)
	for i := range d.Records {
		copy(memory.Bytes(d.Records[i:i+1]), data[i*d.RecordSize():][:d.RecordSize()])
		exportCount += int64(d.Records[i].exportCount())
	}
	if d.Version1 {
		d.FarLength = int(1 + exportCount)
	}
	if unused := int64(d.FarLength) - exportCount; unused < 1 || unused > 2*SegmentLength+1 || int64(d.FarLength) > math.MaxUint32 {
		return fmt.Errorf("invalid far vector: %d slots for %d exports", d.FarLength, exportCount)
	}
	if len(d.Records) == 0 {
		return nil
	}
	full, last := d.Records[0].rowCount(), len(d.Records)-1
	if full > 1<<maxShift || last > 0 && (bits.OnesCount(uint(full)) != 1 || full < 1<<minShift) || int64(last)*int64(full) >= math.MaxUint32-int64(d.Records[last].rowCount()) {
		return fmt.Errorf("invalid layout: %d blocks of %d rows", last+1, full)
	}
	for i := range d.Records {
		r := &d.Records[i]
		if r.rowCount() < 1 || r.rowCount() > full || r.rowCount() < full && i < last || r.nonDanglingCount() > r.rowCount() || r.exportCount() > r.nonDanglingCount() || r.Entries > math.MaxUint32 {
			return fmt.Errorf("block %d has invalid sizes", i)
		}
	}
	return nil
}

// backing is the mapped file of a matrix's blocks.
type backing struct {
	directory    Directory
	file         *mmap.File
	data         mmap.Range
	decompressed bool    // data is on the heap, and cannot be evicted
	starts       []int64 // of each block in data, and then the end
	largest      int64
	sharedLimit  atomic.Int64 // see SetResidentLimit
	columnCounts func() []uint32
	readErr      atomic.Pointer[error] // a fault in columnCounts
}

// Map returns the blocks [from, to) of a checked directory as a matrix, whose rows
// are numbered from 0. Block 0 is at the given offset of file, which the matrix
// then owns. Unless this process wrote the file, [Matrix.Verify] must be called first.
func (d Directory) Map(file *mmap.File, offset int64, from, to int, columns Columns) (*Matrix, error) {
	var size int64
	for i := range d.Records[:to] {
		if i < from {
			offset += d.Records[i].Size()
		} else {
			size += d.Records[i].Size()
		}
	}
	data, err := file.Map(offset, size)
	if err != nil {
		return nil, err
	}
	return d.decodeBlocks(&backing{file: file, data: data}, from, to, columns), nil
}

// WrapDecompressed is [Directory.Map] for blocks that were decompressed into data, which
// is aligned to 8 bytes. They stay in memory.
func (d Directory) WrapDecompressed(file *mmap.File, data []byte, from, to int) *Matrix {
	return d.decodeBlocks(&backing{file: file, data: mmap.Range{Bytes: data}, decompressed: true}, from, to, Columns{})
}

func (d Directory) decodeBlocks(s *backing, from, to int, columns Columns) *Matrix {
	s.directory, s.starts = d, make([]int64, to-from+1)
	for i := range to - from {
		size := d.Records[from+i].Size()
		s.starts[i+1], s.largest = s.starts[i]+size, max(s.largest, size)
	}
	blocks := make([]Block, to-from)
	for i := range blocks {
		blocks[i].decode(&d.Records[from+i], s.data.Bytes[s.starts[i]:])
	}
	m := New(blocks, columns, d.FarLength, d.Weighted)
	m.backing, m.residentLimit = s, math.MaxInt64
	s.sharedLimit.Store(math.MaxInt64)
	s.columnCounts = sync.OnceValue(func() []uint32 {
		counts := memory.Make[uint32](m.rowCount)
		if err := mmap.RecoverFaults(func() error { m.countColumns(counts); return nil }); err != nil {
			s.readErr.Store(&err)
		}
		return counts
	})
	return m
}

// ErrDamaged is wrapped by the error for a corrupt file.
var ErrDamaged = errors.New("the stored graph is corrupt")

// Verify checks the checksum and the structure of each block of a mapped matrix, whose
// first block has index from in its file.
func (m *Matrix) Verify(ctx context.Context, from, threads int) error {
	s := m.backing
	blockErrors := make([]error, len(m.blocks))
	err := parallel.For(ctx, threads, len(m.blocks), func(_, i int) error {
		m.PrefetchBlock(i)
		defer m.ReleaseBlock(i)
		if xxh3.Hash(s.data.Bytes[s.starts[i]:s.starts[i+1]]) != s.directory.Records[from+i].Checksum {
			blockErrors[i] = errors.New("fails its checksum")
		} else {
			blockErrors[i] = m.blocks[i].validate(m.weighted, m.farLength)
		}
		return blockErrors[i]
	})
	for i, blockErr := range blockErrors { // report the first, at any thread count
		if blockErr != nil {
			return fmt.Errorf("%w: block %d %w", ErrDamaged, from+i, blockErr)
		}
	}
	return err
}

// MinResidentBytes returns the bytes of m that must be resident while the given number
// of threads work on it.
func (m *Matrix) MinResidentBytes(threads int) int64 {
	s := m.backing
	if s == nil {
		return m.Bytes()
	}
	size := int64(len(s.data.Bytes))
	inUse := min(size, int64(parallel.ResolveThreadCount(threads))*(s.largest+2*mmap.MaxFaultBytes)+mmap.MaxFaultBytes)
	if s.decompressed {
		inUse = size
	}
	return inUse + 8*int64(len(m.columns.Sums))
}

// WithResidentLimit returns a view of m in which only the first bytes of a mapped
// file stay in memory. The other blocks stream: [Matrix.ReleaseBlock] evicts each.
// Other views are not affected, and results do not change.
func (m *Matrix) WithResidentLimit(bytes int64) *Matrix {
	view := *m
	view.residentLimit = max(0, bytes)
	return &view
}

// SetResidentLimit caps the resident limit of every view of a mapped matrix. It
// is for the owner of the process's memory limit.
func (m *Matrix) SetResidentLimit(bytes int64) {
	if m.backing != nil {
		m.backing.sharedLimit.Store(bytes)
		m.Evict(bytes)
	}
}

// Evict removes all but the first keepBytes of a mapped matrix from memory.
func (m *Matrix) Evict(keepBytes int64) {
	if s := m.backing; s != nil && !s.decompressed && keepBytes < int64(len(s.data.Bytes)) {
		s.data.Evict(max(0, keepBytes), int64(len(s.data.Bytes)))
	}
}

// IsStreaming reports whether some blocks are evicted after each use.
func (m *Matrix) IsStreaming() bool { return len(m.blocks) > 0 && m.isStreamed(len(m.blocks)-1) }

func (m *Matrix) isStreamed(i int) bool {
	return m.backing != nil && !m.backing.decompressed && m.backing.starts[i+1] > min(m.residentLimit, m.backing.sharedLimit.Load())
}

// PrefetchBlock starts reading block i from disk, if it is streamed.
func (m *Matrix) PrefetchBlock(i int) {
	if s := m.backing; m.isStreamed(i) {
		s.data.Prefetch(s.starts[i], s.starts[i+1])
	}
}

// ReleaseBlock evicts block i, if it is streamed.
func (m *Matrix) ReleaseBlock(i int) {
	if s := m.backing; m.isStreamed(i) {
		s.data.Evict(s.starts[i], s.starts[i+1])
	}
}

// CheckUnchanged returns an error if the file of a mapped matrix has been modified
// since it was opened, which invalidates any result.
func (m *Matrix) CheckUnchanged() error {
	if m.backing == nil {
		return nil
	}
	if err := m.backing.readErr.Load(); err != nil {
		return *err
	}
	return m.backing.file.CheckUnchanged()
}

// Close closes the file of a mapped matrix, and unmaps all its mappings.
func (m *Matrix) Close() error {
	if m.backing == nil {
		return nil
	}
	return m.backing.file.Close()
}
