package build

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A spill holds a builder's batches on disk, first unsorted and then sorted. Each
// batch goes through the same steps as in memory, so the matrix is identical. Every
// entry is written twice and read twice, at any memory limit; weights add one read,
// for their sums.
type spill struct {
	raw, sorted tempFile
	transforms  []func(*batch) error // to apply to each raw batch as it is read
	counts      []int64              // entries with each key, once sorted
	roundBytes  int64                // if set, overrides the plan; for tests
}

// onDisk locates a batch in a spill.
type onDisk struct {
	at              int64
	entries, groups int
	hasValues       bool
	index           []indexEntry // set by sorting
}

// A tempFile supports concurrent appends.
type tempFile struct {
	*os.File
	end atomic.Int64
}

func (f *tempFile) create() (err error) {
	f.File, err = mmap.CreateTemp()
	return err
}

func (f *tempFile) append(data []byte) (at int64, err error) {
	at = f.end.Add(int64(len(data))) - int64(len(data))
	_, err = f.WriteAt(data, at)
	return at, mmap.WrapTempError(err)
}

// read reads size bytes at offset at into buffer, which it resizes.
func (f *tempFile) read(buffer *[]uint64, at, size int64) ([]byte, error) {
	*buffer = memory.Resize(*buffer, int(size+7)/8)
	data := memory.Bytes(*buffer)[:size]
	_, err := f.ReadAt(data, at)
	return data, mmap.WrapTempError(err)
}

// close deletes the file, if there is one.
func (f *tempFile) close() {
	if f.File != nil {
		_ = f.Close() // its contents are discarded
		f.File = nil
	}
}

func (b *Builder) reclaimMemory() {
	if b.ReclaimMemory != nil {
		b.ReclaimMemory()
	}
}

// rankingBytesPerRow covers the largest plan of a PageRank solve, so that its
// result does not depend on whether the builder spilled.
const rankingBytesPerRow = 160

// exceedsMemoryLimit reports whether a matrix of n rows, and the vectors to rank it,
// might not fit in memory with the batches.
func (b *Builder) exceedsMemoryLimit(n int64) bool {
	perEntry := int64(5)
	if b.weighted {
		perEntry += 18 // includes values for batches that were added without them
	}
	requiredBytes := perEntry*b.entries + rankingBytesPerRow*n
	return b.Memory > 0 && requiredBytes > 1<<20 && requiredBytes+16<<20 > memory.MeasureBudget(b.Memory).Available()
}

// startSpill moves the batches to disk, and directs later batches there.
func (b *Builder) startSpill() error {
	b.spillLock.Lock()
	defer b.spillLock.Unlock()
	if b.spill != nil {
		return nil
	}
	b.spill = new(spill)
	err := b.spill.raw.create()
	var buffer []byte
	for i := 0; i < len(b.batches) && err == nil; i++ {
		err = b.spill.writeBatch(b.batches[i], &buffer)
	}
	b.arena.Release()
	return err
}

// A spillBuffer holds one goroutine's buffers for writing a batch.
type spillBuffer struct {
	arena  memory.Arena
	buffer []byte
}

var spillBufferPool = sync.Pool{New: func() any { return new(spillBuffer) }}

// writeBatch writes an unsorted batch, and reduces b to a descriptor of its location.
func (s *spill) writeBatch(b *batch, buffer *[]byte) (err error) {
	*buffer = (*buffer)[:0]
	for _, data := range [...][]byte{memory.Bytes(b.groupStarts), memory.Bytes(b.values), memory.Bytes(b.entries), memory.Bytes(b.cols)} {
		*buffer = append(*buffer, data...)
	}
	disk := &onDisk{entries: len(b.entries), groups: len(b.cols), hasValues: b.values != nil}
	*b = batch{order: b.order, disk: disk}
	disk.at, err = s.raw.append(*buffer)
	return err
}

// loadBatch returns an unsorted batch with its entries, which may alias buffer.
func (b *Builder) loadBatch(descriptor *batch, buffer *[]uint64) (*batch, error) {
	disk := descriptor.disk
	if disk == nil {
		return descriptor, nil
	}
	sizes := [...]int{(disk.entries + 63) / 64 * 8, 0, 4 * disk.entries, 4 * disk.groups}
	if disk.hasValues {
		sizes[1] = 8 * disk.entries
	}
	data, err := b.spill.raw.read(buffer, disk.at, int64(sizes[0]+sizes[1]+sizes[2]+sizes[3]))
	var arrays [len(sizes)][]byte
	for k, size := range sizes {
		arrays[k], data = data[:size], data[size:]
	}
	loaded := &batch{
		groupStarts: memory.View[uint64](arrays[0]), values: memory.View[float64](arrays[1]),
		entries: memory.View[uint32](arrays[2]), cols: memory.View[uint32](arrays[3]),
	}
	for i := 0; i < len(b.spill.transforms) && err == nil; i++ {
		err = b.spill.transforms[i](loaded)
	}
	return loaded, err
}

// transformBatches applies change to every unsorted batch: immediately, or whenever it
// is read from disk.
func (b *Builder) transformBatches(ctx context.Context, threads int, change func(*batch) error) error {
	if b.spill != nil {
		b.spill.transforms = append(b.spill.transforms, change)
		return nil
	}
	return parallel.For(ctx, threads, len(b.batches), func(_, i int) error { return change(b.batches[i]) })
}

// On disk, a sorted batch is one record per key: the key, the count, the pairs, their
// columns if they are far, and any values. A range of blocks therefore needs one read
// per batch.

// An indexEntry gives the byte offset, in a sorted batch, of the first key >= key.
type indexEntry struct{ key, at uint32 }

// indexInterval is the distance between index entries, which bounds the excess of a
// read.
const indexInterval = 4 << 10

// batchesPerTruncate is the number of batches sorted between truncations of the
// unsorted file.
const batchesPerTruncate = 1024

// sortSpill applies sort to every batch and writes it to the sorted file. It starts
// from the end of the unsorted file, which it truncates as it goes.
func (b *Builder) sortSpill(ctx context.Context, blocks, threads int, sort func(worker int, unsorted *batch)) error {
	s := b.spill
	if err := s.sorted.create(); err != nil {
		return err
	}
	type space struct {
		in     []uint64
		out    []uint32
		counts []int64
	}
	spaces := make([]space, parallel.ResolveThreadCount(threads))
	remaining := slices.SortedFunc(slices.Values(b.batches), func(x, y *batch) int { return cmp.Compare(x.disk.at, y.disk.at) })
	for len(remaining) > 0 {
		group := remaining[max(0, len(remaining)-batchesPerTruncate):]
		remaining = remaining[:len(remaining)-len(group)]
		start := group[0].disk.at
		err := parallel.For(ctx, threads, len(group), func(worker, i int) error {
			descriptor, w := group[i], &spaces[worker]
			loaded, err := b.loadBatch(descriptor, &w.in)
			if err != nil {
				return err
			}
			sort(worker, loaded)
			if w.counts == nil {
				w.counts = make([]int64, 2*blocks)
			}
			descriptor.columnsSorted, descriptor.cols = loaded.columnsSorted, []uint32{loaded.cols[0], loaded.cols[len(loaded.cols)-1]}
			w.out, descriptor.disk.index = loaded.appendEncoded(w.out[:0], w.counts)
			descriptor.disk.at, err = s.sorted.append(memory.Bytes(w.out))
			return err
		})
		if err != nil {
			return err
		}
		if err := s.raw.Truncate(start); err != nil {
			return mmap.WrapTempError(err)
		}
	}
	s.counts = make([]int64, 2*blocks)
	for _, w := range spaces {
		for key, count := range w.counts {
			s.counts[key] += count
		}
	}
	s.raw.close()
	s.transforms = nil
	return nil
}

// appendEncoded appends the disk encoding of a sorted batch to out, and adds the
// entries of each key to counts. The last index entry marks the end.
func (b *batch) appendEncoded(out []uint32, counts []int64) ([]uint32, []indexEntry) {
	var index []indexEntry
	from, due := uint32(0), uint32(0)
	for _, c := range b.keyRanges {
		if at := 4 * uint32(len(out)); at >= due || c.end-from >= indexInterval/4 {
			index, due = append(index, indexEntry{c.key, at}), at+indexInterval
		}
		pairs := b.entries[from:c.end]
		counts[c.key] += int64(len(pairs))
		out = append(append(out, c.key, uint32(len(pairs))), pairs...)
		if c.key%2 == 1 {
			for _, pair := range pairs {
				out = append(out, b.cols[pair>>16])
			}
		}
		if b.values != nil {
			out = append(out, memory.View[uint32](memory.Bytes(b.values[from:c.end]))...)
		}
		from = c.end
	}
	return out, append(index, indexEntry{^uint32(0), 4 * uint32(len(out))})
}

// buildBytesPerRow is the peak memory per row of a build on disk: counters, column
// count, slot and export. Weighted graphs add the column sum.
const buildBytesPerRow = 8 + 4 + 4 + 2

// prepareSpill moves the batches to disk if the matrix might not fit in memory, and
// then returns an error if its per-row arrays do not fit.
func (b *Builder) prepareSpill(opt Options) error {
	if b.spill == nil && !b.exceedsMemoryLimit(int64(opt.N)) {
		return nil
	}
	if err := b.startSpill(); err != nil || b.Memory == 0 {
		return err
	}
	b.reclaimMemory()
	n, perRow := int64(opt.N), int64(buildBytesPerRow)
	if b.weighted {
		perRow += 8
	}
	return reserveForBuild(memory.MeasureBudget(b.Memory), perRow*n+int64(parallel.ResolveThreadCount(opt.Threads))*(4<<20))
}

// reserveForBuild reserves bytes in a measured budget. The limit that an error
// suggests has a margin, as the resident size varies between runs.
func reserveForBuild(budget *memory.Budget, bytes int64) error {
	if budget.TryReserve(bytes) {
		return nil
	}
	return budget.Reserve("building the graph", bytes+memory.BaselineBytes(1))
}
