package webgraph

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/surferrank/surfer/ingest/internal/stream"
)

// A bitReader reads the codes of a WebGraph file. The first error is kept in err,
// and later values are meaningless, so callers getError it periodically.
type bitReader struct {
	source       *stream.Source
	littleEndian bool // bytes and numbers are read from their least significant bit

	buffer   []byte // ends with bitPadding zeros past the data
	position uint64 // in bits
	end      uint64 // of the data in the buffer, in bits
	err      error
}

const (
	bitPadding = 16
	bitWindow  = 57 // bits that one load is guaranteed to provide
)

var errLongCode = errors.New("a coded number is too large")

func newBitReader(s *stream.Source, littleEndian bool) *bitReader {
	size := int64(1 << 20)
	if s.Size > 0 {
		size = min(size, s.Size+bitPadding)
	}
	return &bitReader{source: s, littleEndian: littleEndian, buffer: make([]byte, size+bitPadding)}
}

// peek returns the next bits, most significant first.
func (r *bitReader) peek() uint64 {
	if r.position+64 > r.end {
		r.refill()
	}
	return r.load()
}

// load is peek for a caller that has checked that the buffer has the data.
func (r *bitReader) load() uint64 {
	return binary.BigEndian.Uint64(r.buffer[r.position>>3:]) << (r.position & 7)
}

func (r *bitReader) refill() {
	if r.source.EOF || r.err != nil {
		if r.getError() != nil {
			r.position = 0
		}
		return
	}
	kept := copy(r.buffer, r.buffer[r.position>>3:r.end>>3])
	fresh := r.buffer[kept : len(r.buffer)-bitPadding]
	var n int
	n, r.err = r.source.ReadFull(fresh)
	if r.littleEndian {
		for i, c := range fresh[:n] {
			fresh[i] = bits.Reverse8(c)
		}
	}
	clear(r.buffer[kept+n:])
	r.position, r.end = r.position&7, uint64(kept+n)<<3
}

var errTruncated = errors.New("truncated: unexpected end of file")

// getError returns the first error, which may be a read past the end.
func (r *bitReader) getError() error {
	if r.position > r.end && r.err == nil {
		r.err = errTruncated
	}
	return r.err
}

func (r *bitReader) setError(err error) uint64 {
	if r.getError() == nil {
		r.err = err
	}
	return 0
}

// getLeadingBits returns the number in the first n bits of word.
func (r *bitReader) getLeadingBits(word uint64, n uint) uint64 {
	if r.littleEndian {
		return bits.Reverse64(word) & (1<<(n&63) - 1)
	}
	return word >> 1 >> ((63 - n) & 63)
}

func (r *bitReader) readFixed(n uint64) uint64 {
	if n > bitWindow {
		return r.setError(errLongCode)
	}
	x := r.getLeadingBits(r.peek(), uint(n))
	r.position += n
	return x
}

func (r *bitReader) readUnary() (x uint64) {
	for r.err == nil {
		if zeros := uint64(bits.LeadingZeros64(r.peek())); zeros < bitWindow {
			r.position += zeros + 1
			return x + zeros
		}
		r.position, x = r.position+bitWindow, x+bitWindow
	}
	return 0
}

// A code is an integer code: one of these, or ζₖ for k above 0.
type code int

const (
	unaryCode code = -iota - 1
	gammaCode
	deltaCode
)

// read returns the next number. Short γ and ζ codes need one load.
func (r *bitReader) read(c code) uint64 {
	if r.position+64 > r.end {
		r.refill()
	}
	word := r.load()
	h := uint(bits.LeadingZeros64(word))
	word <<= (h + 1) & 63
	switch k := uint(c); {
	case c == gammaCode && 2*h < bitWindow:
		r.position += uint64(2*h + 1)
		return 1<<(h&63) + r.getLeadingBits(word, h) - 1
	case c > 0 && h*k+k+h < bitWindow:
		width := h*k + k - 1
		x, extraBits := finishZeta(r.getLeadingBits(word, width), word<<(width&63)>>63, h*k)
		r.position += uint64(h+1+width) + extraBits
		return x
	case c == unaryCode:
		return r.readUnary()
	case c == deltaCode:
		width := r.read(gammaCode)
		return 1<<(width&63) + r.readFixed(width) - 1
	case c == gammaCode:
		width := r.readUnary()
		return 1<<(width&63) + r.readFixed(width) - 1
	default:
		h := min(r.readUnary(), 64) * uint64(k)
		m := r.readFixed(h + uint64(k) - 1)
		x, extraBits := finishZeta(m, r.peek()>>63, uint(h))
		r.position += extraBits
		return x
	}
}

// finishZeta finishes a ζ code from its bits m, and reports whether it uses the next bit.
func finishZeta(m, next uint64, shift uint) (x, extraBits uint64) {
	left := uint64(1) << (shift & 63)
	if m >= left {
		return 2*m + next - 1, 1
	}
	return m + left - 1, 0
}
