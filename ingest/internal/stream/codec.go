package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// A codec is a compression format.
type codec struct {
	name, extension string
	matches         func(*Source) bool
	open            func(*Source) (io.Reader, error)
}

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
	xzMagic   = "\xfd7zXZ\x00"
)

var codecs = []codec{
	{"gzip", ".gz", func(s *Source) bool { return s.HasMagic(0, gzipMagic[:2]) }, openGzip},
	{"zstd", ".zst", func(s *Source) bool { // the second case is a skippable frame
		return s.HasMagic(0, zstdMagic) || s.HasMagic(1, "\x2a\x4d\x18") && s.Head[0]>>4 == 5
	}, openZstd},
	{"s2", ".s2", func(s *Source) bool { return s.HasMagic(0, "\xff\x06\x00\x00") }, func(s *Source) (io.Reader, error) {
		return s2.NewReader(buffer(s.Reader())), nil
	}},
	{"bzip2", ".bz2", func(s *Source) bool {
		return s.HasMagic(0, "BZh") && (s.HasMagic(4, "1AY&SY") || s.HasMagic(4, "\x17rE8P\x90"))
	}, openBzip2},
	{"xz", ".xz", func(s *Source) bool { return s.HasMagic(0, xzMagic) }, openXZ},
}

func buffer(r io.Reader) io.Reader { return bufio.NewReaderSize(r, HeadSize) }

func openGzip(s *Source) (io.Reader, error) {
	isHeader := func(h []byte) bool { return h[3] < 0x20 && h[8]&^6 == 0 && (h[9] <= 19 || h[9] == 255) } // FLG, XFL and OS
	return s.decodeSegments(func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }, true, s.findByMagic(gzipMagic, 2<<20, isHeader))
}

func openBzip2(s *Source) (io.Reader, error) {
	return s.decodeSegments(func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }, false, s.findBzip2Blocks())
}

func openXZ(s *Source) (io.Reader, error) {
	return s.decodeSegments(func(r io.Reader) (io.Reader, error) { return xz.NewReader(&xzFooterReader{Reader: r}) }, false, s.findXZBlocks())
}

// maxZstdWindow is the window of zstd --long=31.
const maxZstdWindow = 1 << 31

func openZstd(s *Source) (io.Reader, error) {
	newDecoder := func(r io.Reader) (io.Reader, error) {
		// With a concurrency of 1 the decoder starts no goroutine, and needs no closing.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}
	var header zstd.Header
	_ = header.Decode(s.Head) // the decoder reports any error
	window := int64(min(cmp.Or(header.WindowSize, header.FrameContentSize), maxZstdWindow))
	if limit := s.opener.Memory; limit > 0 && window > limit/2 {
		decoder, err := newDecoder(buffer(s.Reader()))
		return &boundedReader{decoder, limit / 2, memory.NewLimitError("the zstd window", 2*window, limit)}, err
	}
	// One zstd decoder keeps up with a few parsers, and is cheaper than buffering segments.
	const minDecoderCount = 4
	if window > maxDecodedSize || s.opener.getDecoderCount() < minDecoderCount {
		return newDecoder(buffer(s.Reader()))
	}
	return s.decodeSegments(newDecoder, true, s.findByMagic(zstdMagic, 8<<20, func([]byte) bool { return true }))
}

// A boundedReader fails once it has returned too many bytes. A decoder's window
// takes memory only as it fills, so a short stream may declare a large one.
type boundedReader struct {
	io.Reader
	remaining int64
	err       error
}

func (r *boundedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.remaining -= int64(n)
	if r.remaining < 0 {
		err = r.err
	}
	return n, err
}

// An xzFooterReader requires the stream footer, because the decoder accepts a
// file that is truncated between blocks.
type xzFooterReader struct {
	io.Reader
	last [2]byte // excluding padding
}

func (r *xzFooterReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	for _, c := range data[max(0, len(data)-2):] {
		r.last = [2]byte{r.last[1], c}
	}
	if errors.Is(err, io.EOF) && string(r.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
