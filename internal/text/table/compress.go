package table

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Compression is the compression format of a file.
type Compression int

// The compression formats.
const (
	Plain Compression = iota
	Gzip
	Zstd
)

// DetectCompression returns the compression that the extension of path selects, and
// path without that extension.
func DetectCompression(path string) (c Compression, rest string) {
	ext := filepath.Ext(path)
	switch strings.ToLower(ext) {
	case ".gz":
		return Gzip, strings.TrimSuffix(path, ext)
	case ".zst":
		return Zstd, strings.TrimSuffix(path, ext)
	}
	return Plain, path
}

// A compressor compresses chunks of a file, each as a separate gzip member or zstd
// frame, so that several compressors can share one file. The zero value is ready.
type compressor struct {
	out     bytes.Buffer
	encoder interface {
		io.WriteCloser
		Reset(io.Writer)
	}
}

// compress returns chunk compressed by c, which must be the same in every call. The
// result is valid until the next call.
func (p *compressor) compress(c Compression, chunk []byte) []byte {
	// The options are valid and the destination is memory, so nothing here can fail.
	switch {
	case c == Plain:
		return chunk
	case p.encoder != nil:
	case c == Gzip:
		p.encoder, _ = gzip.NewWriterLevel(nil, 3)
	default:
		p.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true))
	}
	p.out.Reset()
	p.encoder.Reset(&p.out)
	_, _ = p.encoder.Write(chunk)
	_ = p.encoder.Close()
	return p.out.Bytes()
}

// compressingWriter compresses each write as one chunk.
type compressingWriter struct {
	out         io.Writer
	compression Compression
	compressor  compressor
}

func (w *compressingWriter) Write(chunk []byte) (int, error) {
	if _, err := w.out.Write(w.compressor.compress(w.compression, chunk)); err != nil {
		return 0, err
	}
	return len(chunk), nil
}

// WriteChunks writes chunkCount chunks to out in order. It calls appendChunk
// concurrently to append chunk i to an empty buffer, and compresses in parallel.
func WriteChunks(ctx context.Context, out io.Writer, c Compression, threads, chunkCount int, appendChunk func(dst []byte, i int) []byte) error {
	return parallel.ForOrdered(ctx, threads, chunkCount, func(chunk *textChunk, i int) {
		chunk.plain = appendChunk(chunk.plain[:0], i)
		chunk.compressed = chunk.compressor.compress(c, chunk.plain)
	}, func(chunk *textChunk) error {
		_, err := out.Write(chunk.compressed)
		return err
	})
}
