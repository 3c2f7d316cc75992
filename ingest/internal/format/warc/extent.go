package warc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

const gzipMagic = "\x1f\x8b\x08"

// An extent is the records of an archive that start in a range of offsets. In a gzip
// file, offsets are those of members, as in a CDX index.
type extent struct {
	archive    *archive
	start, end int64
}

// An extentResult is what an extent contains.
type extentResult struct {
	extent
	first, next     int64 // the offsets of its first record, or −1, and of the record after its last
	captures        []capture
	recordCount     int64
	unreadableCount int64
	damagedCount    int64
	damagedSize     int64
	firstDamage     error
	err             error
}

// An extentReader reads extents, for one goroutine.
type extentReader struct {
	extentResult
	recordParser
	ctx         context.Context
	spool       *spool
	skipDamaged bool

	data    io.ReaderAt // the archive; nil if it can only be read sequentially
	members memberReader
	pending []byte // encoded pages that are not yet in the spool
	spooled int    // the number of captures whose pages are
	window  []byte

	redirects urlhost.Resolver
}

// A memberReader decodes consecutive gzip members, or passes other input through, and tracks offsets.
type memberReader struct {
	source       offsetReader
	compressed   *bufio.Reader
	decoder      gzip.Reader
	isGzip       bool
	isOpen       bool
	memberOffset int64
	decodedSize  int64 // of the current member, so far
	err          error // the first, other than io.EOF
}

type offsetReader struct {
	io.Reader
	offset int64
}

func (r *offsetReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.offset += int64(n)
	return n, err
}

// Read returns bytes of one member only.
func (m *memberReader) Read(p []byte) (n int, err error) {
	switch {
	case m.err != nil:
		return 0, m.err
	case m.isGzip:
		for n == 0 && err == nil {
			n, err = m.readMember(p)
		}
	default:
		n, err = m.source.Read(p)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		if m.isGzip {
			err = stream.WrapDecodeError("gzip", err)
		}
		m.err = err
	}
	return n, err
}

func (m *memberReader) readMember(p []byte) (int, error) {
	if !m.isOpen {
		m.memberOffset, m.decodedSize = m.source.offset-int64(m.compressed.Buffered()), 0
		if err := m.decoder.Reset(m.compressed); err != nil {
			return 0, err
		}
		m.decoder.Multistream(false)
		m.isOpen = true
	}
	n, err := m.decoder.Read(p)
	m.decodedSize += int64(n)
	if errors.Is(err, io.EOF) {
		m.isOpen, err = false, nil
	}
	return n, err
}

// setInput starts reading source, which is the archive from offset on.
func (r *extentReader) setInput(source io.Reader, offset int64) {
	m := &r.members
	if r.input == nil {
		r.input, m.compressed = bufio.NewReaderSize(m, stream.HeadSize), bufio.NewReaderSize(&m.source, stream.HeadSize)
	}
	m.source, m.isGzip, m.isOpen, m.err = offsetReader{source, offset}, r.archive.isGzip, false, nil
	m.compressed.Reset(&m.source)
	r.input.Reset(m)
}

func (r *extentReader) seek(offset int64) {
	r.setInput(io.NewSectionReader(r.data, offset, r.archive.size-offset), offset)
}

// getOffset returns the offset of the next byte of input, and whether reading could start there.
func (r *extentReader) getOffset() (offset int64, isSeekable bool) {
	if m := &r.members; m.isGzip {
		return m.memberOffset, m.decodedSize == int64(r.input.Buffered())
	}
	return r.members.source.offset - int64(r.input.Buffered()), true
}

// findRecord returns the first offset in [start, end) at which a record seems to start, or −1.
func (r *extentReader) findRecord(start, end int64) int64 {
	magic := []byte(recordMagic)
	if r.archive.isGzip {
		magic = []byte(gzipMagic)
	}
	r.window = slices.Grow(r.window[:0], stream.HeadSize+len(magic))[:stream.HeadSize+len(magic)-1]
	for ; start < min(end, r.archive.size) && r.ctx.Err() == nil; start += stream.HeadSize {
		size, _ := r.data.ReadAt(r.window, start) // reading the records reports any error
		for i := 0; ; i++ {
			match := bytes.Index(r.window[i:size], magic)
			if i += match; match < 0 || start+int64(i) >= end {
				break
			}
			r.seek(start + int64(i))
			if r.isAtRecord() {
				return start + int64(i)
			}
		}
	}
	return -1
}

func (r *extentReader) isAtRecord() bool {
	line, _ := r.input.Peek(len("WARC/1.0"))
	return len(line) == len("WARC/1.0") && bytes.HasPrefix(line, []byte(recordMagic)) && line[len(recordMagic)+1] == '.'
}

// read sets the result for e. Unless isStartKnown, it searches for the first record.
func (r *extentReader) read(e extent, isStartKnown bool) {
	r.extentResult, r.pending, r.spooled = extentResult{extent: e, first: e.start, captures: r.captures[:0]}, r.pending[:0], 0
	r.err = e.archive.open(func(data io.ReaderAt, sequential io.Reader) error {
		r.data = data
		if data == nil {
			r.setInput(sequential, 0)
			return r.readRecords()
		}
		if !isStartKnown {
			if r.first = r.findRecord(e.start, e.end); r.first < 0 {
				return nil
			}
		}
		r.seek(r.first)
		return r.readRecords()
	})
	if r.err == nil {
		r.err = r.flush()
	}
}

func (r *extentReader) readRecords() error {
	err := r.skipLineBreaks()
	for r.ctx.Err() == nil {
		var isSeekable bool
		if r.next, isSeekable = r.getOffset(); err == io.EOF || isSeekable && r.next >= r.end { //nolint:errorlint // Only a bare EOF is a clean end.
			return nil
		}
		offset := r.next
		if err == nil {
			err = r.readRecord(offset)
		}
		if err == nil {
			if len(r.pending) > 1<<20 {
				if err := r.flush(); err != nil {
					return err
				}
			}
			err = r.skipLineBreaks()
			continue
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("truncated: the file ends within the record")
		}
		if err = diag.Errorf(r.archive.name, 0, "record at offset %d: %w", offset, err); !r.skipDamaged {
			return err
		}
		if r.damagedCount++; r.firstDamage == nil {
			r.firstDamage = err
		}
		if !r.skipToRecord(offset) {
			return nil
		}
		err = r.skipLineBreaks()
	}
	return r.ctx.Err()
}

// readRecord reads the record at offset, and keeps its capture if it is intact.
func (r *extentReader) readRecord(offset int64) error {
	if err := r.parseRecord(); err != nil {
		return err
	}
	// The end of a gzip member, and so its checksum, is read only after the line breaks.
	next, _ := r.input.Peek(1)
	isTerminated := len(next) == 0 || next[0] == '\r' || next[0] == '\n' || r.isAtRecord()
	err := r.skipLineBreaks()
	switch {
	case err != nil && r.members.err != nil && r.members.isGzip && r.members.memberOffset == offset:
		return err
	case !isTerminated:
		return fmt.Errorf("the record does not end after its Content-Length of %s bytes", r.header.length)
	}
	r.recordCount++
	r.unreadableCount += int64(encodeBool(r.isUnreadable))
	return r.addCapture()
}

// skipLineBreaks advances to the next record, or returns io.EOF.
func (r *extentReader) skipLineBreaks() error {
	for {
		next, err := r.input.Peek(1)
		if err != nil || next[0] != '\r' && next[0] != '\n' {
			return err
		}
		_, _ = r.input.Discard(1) // it is buffered
	}
}

// skipToRecord advances past the damaged record at offset, and reports whether another follows.
func (r *extentReader) skipToRecord(offset int64) (found bool) {
	if r.data == nil {
		for r.members.err == nil && !r.isAtRecord() {
			if _, err := r.input.ReadSlice('\n'); errors.Is(err, io.EOF) {
				break
			}
		}
		r.next, _ = r.getOffset()
		found = r.isAtRecord()
	} else if r.next = r.findRecord(offset+1, r.archive.size); r.next >= 0 {
		found = true
		r.seek(r.next)
	} else {
		r.next = r.archive.size
	}
	r.damagedSize += r.next - offset
	return found
}
