package build

import (
	"bufio"
	"context"
	"errors"
	"sort"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A round is a range of blocks whose sorted entries are in memory together.
// Without a spill there is one round.
type round struct {
	from, to int
	threads  int                           // limited by memory
	findRuns func(f *runFinder, block int) // each finder must be given ascending blocks
}

// forEachRound calls use for each round. Far columns are mapped to slots, unless slots
// is nil. perEntry is a worker's memory for each entry of a block.
func (b *Builder) forEachRound(ctx context.Context, blocks int, slots []uint32, threads int, perEntry int64, use func(round) error) error {
	if b.spill == nil {
		if slots != nil {
			err := b.transformBatches(ctx, threads, func(sorted *batch) error {
				mapColumnsToSlots(sorted.cols, slots)
				return nil
			})
			if err != nil {
				return err
			}
			memory.Release(slots)
		}
		return use(round{0, blocks, threads, func(f *runFinder, block int) { f.findRuns(b.batches, block) }})
	}
	defer memory.Release(slots)
	defer b.spill.sorted.close()
	g := roundReader{spill: b.spill, descriptors: b.batches, slots: slots}
	if b.weighted {
		g.valueWords = 2
	}
	words, threads, err := b.planRounds(&g, threads, perEntry)
	if err != nil {
		return err
	}
	g.words = memory.Make[uint32](int(words))
	defer memory.Release(g.words)
	for from, to := 0, 0; from < blocks; from = to {
		for left := words; to < blocks && g.blockWords(to) <= left; to++ {
			left -= g.blockWords(to)
		}
		if err := g.readRound(ctx, from, to, threads); err != nil {
			return err
		}
		if err := use(round{from, to, threads, g.findRuns}); err != nil {
			return err
		}
		b.reclaimMemory() // the workers' buffers, before the next round allocates its own
	}
	return nil
}

func mapColumnsToSlots(cols, slots []uint32) {
	for g, col := range cols {
		cols[g] = slots[col]
	}
}

// Larger rounds cost more in page faults than they save, and displace the page cache
// of the spill file.
const (
	targetRoundCount = 8
	minRoundWords    = 8 << 20 // words
)

// planRounds returns the size of a round in 32-bit words, and the thread count that
// fits with it.
func (b *Builder) planRounds(g *roundReader, threads int, perEntry int64) (words int64, fit int, err error) {
	var all, largest, maxBlockEntries int64
	for i := range len(g.counts) / 2 {
		all, largest = all+g.blockWords(i), max(largest, g.blockWords(i))
		maxBlockEntries = max(maxBlockEntries, g.counts[2*i]+g.counts[2*i+1])
	}
	if b.spill.roundBytes > 0 {
		return max(largest, b.spill.roundBytes/4), threads, nil
	}
	b.reclaimMemory()
	budget := memory.MeasureBudget(b.Memory)
	availableBytes, perWorker := budget.Available(), (perEntry+13*g.valueWords)*maxBlockEntries+3<<20
	perWorker += int64(len(g.counts)) << 10 * (1 + g.valueWords) // the packer's buckets: at most one for each key, of 1 KiB
	if err := reserveForBuild(budget, 4*largest+perWorker); err != nil {
		return 0, 0, err
	}
	// With several threads, each has two blocks in flight.
	threads = int(min(int64(parallel.ResolveThreadCount(threads)), (availableBytes-4*largest)/(3*perWorker)))
	if threads > 1 {
		perWorker *= 2 * int64(threads)
	}
	words = min((availableBytes-perWorker)/4, max(all/targetRoundCount+largest, minRoundWords), all)
	return max(words, largest), max(1, threads), nil
}

// A roundReader reads the entries of a round from a spill, grouped by key.
type roundReader struct {
	*spill
	descriptors []*batch
	slots       []uint32
	valueWords  int64 // for each entry

	words []uint32
	first uint32       // key
	keys  []keyEntries // each has capacity for its key's entries
}

// keyEntries holds entries with one key. Far entries have a column each.
type keyEntries struct {
	pairs, cols []uint32
	values      []uint32 // float64 values as pairs of words
}

// keyWords returns the size in words of a key's entries, rounded up to keep values
// aligned.
func (g *roundReader) keyWords(key int) int64 {
	return (g.counts[key]*(1+int64(key%2)+g.valueWords) + 1) &^ 1
}

func (g *roundReader) blockWords(i int) int64 { return g.keyWords(2*i) + g.keyWords(2*i+1) }

// A readBuffer holds the entries that one batch contributes to a round.
type readBuffer struct {
	buffer []uint64
	words  []uint32
	err    error
}

// readRound reads the entries of the blocks [from, to), in batch order.
func (g *roundReader) readRound(ctx context.Context, from, to, threads int) error {
	g.first, g.keys = uint32(2*from), g.keys[:0]
	free := g.words
	for key := 2 * from; key < 2*to; key++ {
		count := g.counts[key]
		pairs := count * g.valueWords
		g.keys = append(g.keys, keyEntries{values: free[:0], pairs: free[pairs:pairs], cols: free[pairs+count : pairs+count]})
		free = free[g.keyWords(key):]
	}
	return parallel.ForOrdered(ctx, threads, len(g.descriptors), func(r *readBuffer, i int) {
		if r.err = g.read(r, g.descriptors[i].disk); r.err == nil && g.slots != nil {
			g.forEachKey(r.words, func(_ *keyEntries, part keyEntries) { mapColumnsToSlots(part.cols, g.slots) })
		}
	}, func(r *readBuffer) error {
		if r.err == nil {
			g.forEachKey(r.words, (*keyEntries).add)
		}
		return r.err
	})
}

// read reads the range between the index entries that enclose the round's keys.
func (g *roundReader) read(r *readBuffer, disk *onDisk) error {
	marks, end := disk.index, g.first+uint32(len(g.keys))
	from := marks[max(0, sort.Search(len(marks), func(k int) bool { return marks[k].key > g.first })-1)]
	to := marks[sort.Search(len(marks), func(k int) bool { return marks[k].key >= end })]
	data, err := g.sorted.read(&r.buffer, disk.at+int64(from.at), int64(to.at-from.at))
	r.words = memory.View[uint32](data)
	return err
}

// forEachKey visits the entries in words whose keys belong to the round.
func (g *roundReader) forEachKey(words []uint32, visit func(whole *keyEntries, part keyEntries)) {
	for len(words) > 0 {
		key, count := words[0], words[1]
		cols := 2 + count
		values := cols + count*(key%2)
		end := values + count*uint32(g.valueWords)
		if k := key - g.first; k < uint32(len(g.keys)) {
			visit(&g.keys[k], keyEntries{words[2:cols], words[cols:values], words[values:end]})
		}
		words = words[end:]
	}
}

// add appends part. Each far entry becomes its own group, in a batch that starts every
// maxBatchEntries entries.
func (s *keyEntries) add(part keyEntries) {
	if len(part.values) > 0 {
		s.values = append(s.values, part.values...)
	}
	if len(part.cols) == 0 {
		s.pairs = append(s.pairs, part.pairs...)
		return
	}
	pairs, cols := s.pairs, s.cols
	for i, col := range part.cols {
		pairs, cols = append(pairs, makePair(uint32(len(cols)%maxBatchEntries), part.pairs[i]&0xffff)), append(cols, col)
	}
	s.pairs, s.cols = pairs, cols
}

// findRuns sets f.near and f.far to a block's entries.
func (g *roundReader) findRuns(f *runFinder, block int) {
	for far, runs := range [...]*[]matrix.PairRun{&f.near, &f.far} {
		s := &g.keys[2*block+far-int(g.first)]
		values := memory.View[float64](memory.Bytes(s.values))
		*runs = (*runs)[:0]
		for from := 0; from < len(s.pairs); from += maxBatchEntries {
			to := min(from+maxBatchEntries, len(s.pairs))
			run := matrix.PairRun{Pairs: s.pairs[from:to]}
			if far == 1 {
				run.Slots = s.cols[from:to]
			}
			if values != nil {
				run.Values = values[from:to]
			}
			*runs = append(*runs, run)
		}
	}
}

// A packedBlock is a block that is waiting to be written, with its buffers.
type packedBlock struct {
	matrix.Packer
	runs  runFinder
	arena memory.Arena
	block matrix.Block
	err   error
}

// packerEntryBytes is the memory of a packedBlock per entry: the packer's buffers and
// the packed block.
const packerEntryBytes = 16

// packToFile packs the blocks into a temporary file, and returns the matrix that maps
// it.
func (b *Builder) packToFile(ctx context.Context, l *layout, slots []uint32, threads int) (*matrix.Matrix, error) {
	var temp tempFile
	if err := temp.create(); err != nil {
		return nil, err
	}
	defer temp.close()
	out := bufio.NewWriterSize(temp.File, 1<<16)
	directory := matrix.Directory{Weighted: b.weighted, FarLength: l.farLength, Records: make([]matrix.Record, len(l.inputs))}
	err := b.forEachRound(ctx, len(l.inputs), slots, threads, packerEntryBytes, func(r round) error {
		return parallel.ForOrdered(ctx, r.threads, r.to-r.from, func(p *packedBlock, k int) {
			p.arena.Reset()
			r.findRuns(&p.runs, r.from+k)
			p.block, p.err = l.packBlock(&p.Packer, r.from+k, &p.runs, &p.arena)
			directory.Records[r.from+k] = p.block.ComputeRecord()
		}, func(p *packedBlock) error {
			if p.err != nil {
				return p.err
			}
			return mmap.WrapTempError(p.block.Encode(out))
		})
	})
	if err != nil {
		return nil, err
	}
	if err := out.Flush(); err != nil {
		return nil, mmap.WrapTempError(err)
	}
	file, err := mmap.New(temp.File)
	temp.File = nil // owned by file
	if err != nil {
		return nil, err
	}
	l.columns.Counts = nil
	stored, err := directory.Map(file, 0, 0, len(l.inputs), l.columns)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return stored.WithResidentLimit(0), nil
}
