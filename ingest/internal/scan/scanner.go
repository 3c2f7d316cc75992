// Package scan splits files into blocks of records, distributes the blocks to
// goroutines, and parses fields and numbers.
package scan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A Part is one file to scan.
type Part struct {
	Source  *stream.Source
	Dialect *Dialect
	Extents []Extent // if Dialect is nil: the blocks, which then have no text
	Strict  bool     // no line may be skipped
	Read    func(*Block) error

	index      int
	lineCounts []int64      // of each block; guarded by the scanner's mutex
	references atomic.Int64 // unfinished blocks, plus 1 while more may be queued
}

// An Extent is a block of a format that is not split into lines.
type Extent struct{ FirstRow, RowCount int64 }

const (
	defaultBlockSize = 1 << 20
	carryCapacity    = 2 * stream.HeadSize // reserved in front of each block's bytes
	offsetBits       = 44                  // of a position; the higher bits number the part
	maxParts         = 1 << (63 - offsetBits)
)

// A Scanner distributes the blocks of files to workers.
//
// Workers read a seekable file themselves, each at its own offset. Any other
// file has a goroutine that decodes it into buffers, and as many files as there
// are threads are open at once. Blocks start at fixed offsets. Each passes its
// incomplete last record to the next before it is parsed, which is the only
// serial step. The error reported is the first in input order.
type Scanner struct {
	BlockSize    int // 0 means 1 MiB
	SkipBadLines bool
	OnBlock      func() // if not nil, is called after each block

	SkippedCount int64 // in all scans
	FirstSkipped error

	partCount int // in earlier scans
	queue     chan *Block
	buffers   chan []byte
	lastOrder atomic.Uint64 // later blocks follow an error, and are not read

	mutex                 sync.Mutex
	failure, firstSkipped *pendingError
	observations          [observationCount]*pendingError
}

// A pendingError is an error whose line number is known once the preceding blocks are read.
type pendingError struct {
	order uint64 // see blockOrder
	part  *Part  // nil if err names its file
	line  int64  // within the block, from 0; −1 for none
	err   error
}

func blockOrder(part, block int) uint64 { return uint64(part)<<32 | uint64(block) }

// Scan reads partCount parts, which open returns, and closes their sources. With
// one thread, blocks are read in order on the calling goroutine.
func (s *Scanner) Scan(ctx context.Context, threads, partCount int, open func(index int) (*Part, error)) error {
	if s.partCount+partCount > maxParts {
		return fmt.Errorf("the input exceeds the limit of %d files", maxParts)
	}
	threads = parallel.ResolveThreadCount(threads)
	decoderCount := min(partCount, threads)
	s.queue, s.buffers = make(chan *Block, 8*threads), make(chan []byte, threads+decoderCount+2)
	for range cap(s.buffers) {
		s.buffers <- nil
	}
	s.failure, s.firstSkipped, s.observations = nil, nil, [observationCount]*pendingError{}
	s.lastOrder.Store(math.MaxUint64)
	var group sync.WaitGroup
	group.Go(func() {
		defer close(s.queue)
		_ = parallel.For(ctx, decoderCount, partCount, func(_, index int) error { // ctx is checked below
			if blockOrder(index, 0) > s.lastOrder.Load() {
				return nil
			}
			if part, err := open(index); err != nil {
				s.recordFailure(&pendingError{order: blockOrder(index, 0), err: err})
			} else {
				part.index = index
				s.queueBlocks(ctx, part)
			}
			return nil
		})
	})
	for worker := 1; worker < threads; worker++ {
		group.Go(func() { s.runWorker(ctx, worker) })
	}
	s.runWorker(ctx, 0)
	group.Wait()
	s.partCount, s.buffers = s.partCount+partCount, nil
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.failure != nil:
		return s.failure.locate()
	case s.FirstSkipped == nil && s.firstSkipped != nil:
		s.FirstSkipped = s.firstSkipped.locate()
	}
	return s.checkObservations()
}

// ScanPart is [Scanner.Scan] for one part.
func (s *Scanner) ScanPart(ctx context.Context, threads int, part *Part) error {
	return s.Scan(ctx, threads, 1, func(int) (*Part, error) { return part, nil })
}

func (s *Scanner) queueBlocks(ctx context.Context, part *Part) {
	part.references.Store(1)
	defer part.release()
	source, blockSize := part.Source, s.BlockSize
	if blockSize == 0 {
		blockSize = defaultBlockSize
	}
	carry := make(chan []byte, 1)
	carry <- source.Head
	for index, last := 0, part.Dialect == nil && len(part.Extents) == 0; !last && ctx.Err() == nil && blockOrder(part.index, index) <= s.lastOrder.Load(); index++ {
		b := &Block{Part: part, Index: index, scanner: s, offset: source.Offset, carryIn: carry, carryOut: make(chan []byte, 1)}
		switch {
		case part.Dialect == nil:
			b.last = index == len(part.Extents)-1
		case source.EOF:
			b.last = true
		case source.Seekable:
			b.size = int(max(0, min(int64(blockSize), source.Size-source.Offset)))
			source.Offset += int64(b.size)
			b.last = source.Offset >= source.Size
		default:
			b.buffer = slices.Grow((<-s.buffers)[:0], carryCapacity+blockSize)[:carryCapacity+blockSize]
			b.size, b.err = source.ReadFull(b.buffer[carryCapacity:])
			b.last = source.EOF || b.err != nil
		}
		carry, last = b.carryOut, b.last
		part.references.Add(1)
		s.queue <- b
	}
}

func (p *Part) release() {
	if p.references.Add(-1) == 0 {
		p.Source.Close()
		p.Source.Head = nil
	}
}

func (s *Scanner) runWorker(ctx context.Context, worker int) {
	var ownBuffer []byte
	for b := range s.queue {
		if ctx.Err() == nil && blockOrder(b.Part.index, b.Index) <= s.lastOrder.Load() {
			buffer := b.buffer
			if buffer == nil && b.size > 0 {
				ownBuffer = slices.Grow(ownBuffer[:0], carryCapacity+b.size)
				buffer = ownBuffer[:carryCapacity+b.size]
				b.err = b.Part.Source.ReadAt(buffer[carryCapacity:], b.offset)
			}
			b.Worker = worker
			s.readBlock(b, buffer)
		}
		close(b.carryOut)
		if b.buffer != nil {
			s.buffers <- b.buffer
		}
		b.Part.release()
	}
}

func (s *Scanner) readBlock(b *Block, buffer []byte) {
	part := b.Part
	if b.err != nil {
		s.recordFailure(b.newError(-1, b.err))
		return
	}
	b.Position = uint64(s.partCount+part.index) << offsetBits
	var carry []byte
	if part.Dialect == nil {
		b.Position += 2 * uint64(part.Extents[b.Index].FirstRow)
		b.RowEstimate = int(min(part.Extents[b.Index].RowCount, math.MaxInt32))
	} else {
		var ok bool
		if carry, ok = b.joinRecords(buffer); !ok {
			return // an earlier block has failed
		}
		if len(carry) <= stream.MaxLineSize {
			b.carryOut <- slices.Clone(carry)
		}
		b.RowEstimate, b.decimal = len(b.Text)/4+1, part.Dialect.Decimal
	}
	err := part.Read(b)
	if err == nil && len(carry) > stream.MaxLineSize {
		err = stream.ErrLongLine
	}
	if err != nil {
		s.recordFailure(b.newError(b.Line, err))
	}
	s.mutex.Lock()
	part.lineCounts = append(part.lineCounts, make([]int64, max(0, b.Index+1-len(part.lineCounts)))...)
	part.lineCounts[b.Index] = b.Line
	s.mutex.Unlock()
	if s.OnBlock != nil {
		s.OnBlock()
	}
}

func (s *Scanner) recordFailure(e *pendingError) {
	s.keepEarliest(&s.failure, e)
	s.mutex.Lock()
	s.lastOrder.Store(s.failure.order)
	s.mutex.Unlock()
	if e.part != nil {
		e.part.Source.Cancel()
	}
}

func (s *Scanner) keepEarliest(earliest **pendingError, e *pendingError) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if old := *earliest; old == nil || e.order < old.order || e.order == old.order && e.line < old.line {
		*earliest = e
	}
}

// locate returns the error with its file and line.
func (e *pendingError) locate() error {
	if _, located := errors.AsType[*diag.ParseError](e.err); located || e.part == nil {
		return e.err
	}
	if e.line < 0 {
		return e.part.Source.WrapError(e.err)
	}
	line := e.part.Source.Line + e.line + 1
	for _, lineCount := range e.part.lineCounts[:uint32(e.order)] {
		line += lineCount
	}
	return diag.Locate(e.part.Source.Name, line, e.err)
}
