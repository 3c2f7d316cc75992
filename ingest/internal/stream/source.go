// Package stream opens input files and decodes their compression, archive format
// and character encoding.
package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/internal/sys/mmap"
)

// Sizes in bytes.
const (
	HeadSize    = 64 << 10 // the minimum prefix of a file that detection sees
	MaxLineSize = 16 << 20
)

// An Opener opens the files of one load.
type Opener struct {
	Stdin     io.Reader // what the path "-" reads; nil means os.Stdin
	Threads   int
	FileCount int          // the files that share the threads
	Memory    int64        // limit in bytes; 0 means none
	BytesRead atomic.Int64 // before decompression
}

// A Source is an open file. Its unread content is Head, followed by what
// [Source.ReadFull] returns.
type Source struct {
	Name   string // for messages
	Path   string // of the file, or of the member of an archive
	Head   []byte
	EOF    bool  // nothing follows Head
	Line   int64 // the number of lines before Head
	Binary bool  // the decoded content is not text

	File     *os.File // nil for standard input
	Size     int64    // of File; 0 if unknown
	Seekable bool     // the content after Head is that of File from Offset on
	Offset   int64    // of the end of Head, in the decoded content

	Cancel context.CancelFunc // ends a read that is blocked on a pipe
	ctx    context.Context
	opener *Opener
	rest   io.Reader

	isDecoded bool
}

// OpenRaw opens path without decoding it.
func (o *Opener) OpenRaw(ctx context.Context, path string) (*Source, error) {
	s := &Source{Name: path, Path: path, opener: o, rest: o.Stdin}
	if path == "-" {
		s.Name = "standard input"
		if o.Stdin == nil {
			s.rest = os.Stdin
		}
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		s.File, s.rest = file, file
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			s.Size, s.Seekable = info.Size(), true
		}
	}
	s.ctx, s.Cancel = context.WithCancel(ctx)
	if !s.Seekable {
		s.rest = &cancelableReader{ctx: s.ctx, reader: s.rest}
	}
	s.rest = countingReader{s.rest, &o.BytesRead}
	return s, nil
}

// Open is [Opener.OpenRaw] followed by [Source.Decode].
func (o *Opener) Open(ctx context.Context, path string) (*Source, error) {
	s, err := o.OpenRaw(ctx, path)
	if err != nil {
		return nil, err
	}
	if err := s.Decode(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the file. It may be called more than once.
func (s *Source) Close() {
	s.Cancel()
	if s.File != nil {
		s.File.Close()
	}
}

// WrapError adds the file name to err, unless it is nil or already has one.
func (s *Source) WrapError(err error) error { return diag.Locate(s.Name, 0, err) }

// Reader returns the unread content.
func (s *Source) Reader() io.Reader {
	if s.EOF {
		return bytes.NewReader(s.Head)
	}
	return io.MultiReader(bytes.NewReader(s.Head), s.rest)
}

// Fill reads until Head has size bytes or the content ends.
func (s *Source) Fill(size int) error {
	for len(s.Head) < size && !s.EOF {
		length := len(s.Head)
		missing := size - length
		if s.Seekable && s.Offset <= s.Size {
			missing = int(min(int64(missing), s.Size-s.Offset+1))
		}
		s.Head = slices.Grow(s.Head, missing)
		n, err := s.ReadFull(s.Head[length : length+missing])
		s.Head = s.Head[:length+n]
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadFull fills p with the content after Head, or sets EOF. Unlike io.ReadFull,
// it distinguishes the end of the content from a decoder's io.ErrUnexpectedEOF.
func (s *Source) ReadFull(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var count int
		count, err = s.rest.Read(p[n:])
		n += count
	}
	s.Offset += int64(n)
	if err == io.EOF {
		s.EOF, err = true, nil
	}
	return n, err
}

// ReadAt fills p from a seekable source.
func (s *Source) ReadAt(p []byte, offset int64) error {
	n, err := s.File.ReadAt(p, offset)
	s.CountBytes(int64(n))
	if errors.Is(err, io.EOF) {
		return errors.New("the file was truncated while it was being read")
	}
	return err
}

// CountBytes records progress for a reader that uses File directly.
func (s *Source) CountBytes(count int64) { s.opener.BytesRead.Add(count) }

// Spool replaces File with an unnamed temporary copy of the unread content.
func (s *Source) Spool() error {
	file, err := mmap.CopyToTemp(s.ctx, s.Reader())
	if err != nil {
		return err
	}
	s.Close()
	s.File = file
	s.Size, err = file.Seek(0, io.SeekEnd)
	return err
}

// Skip removes size bytes from the front of Head.
func (s *Source) Skip(size int) {
	s.Line += int64(bytes.Count(s.Head[:size], []byte("\n")))
	s.Head = s.Head[size:]
}

// Lines returns the complete lines in Head.
func (s *Source) Lines() []byte {
	if s.EOF {
		return s.Head
	}
	return s.Head[:bytes.LastIndexByte(s.Head, '\n')+1]
}

// HasMagic reports whether Head contains magic at offset.
func (s *Source) HasMagic(offset int, magic string) bool {
	return len(s.Head) >= offset && bytes.HasPrefix(s.Head[offset:], []byte(magic))
}

// Extension returns the extension of path that precedes any compression extension.
func Extension(path string) string {
	extension := filepath.Ext(path)
	if slices.ContainsFunc(codecs, func(c codec) bool { return c.extension == extension }) {
		return filepath.Ext(strings.TrimSuffix(path, extension))
	}
	return extension
}

// IsFile reports whether path exists and is not a directory.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// A cancelableReader stops waiting for a blocked reader once ctx ends. It reads
// into its own buffer, since an abandoned read may still complete.
type cancelableReader struct {
	ctx    context.Context
	reader io.Reader
	buffer []byte
}

func (r *cancelableReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	r.buffer = slices.Grow(r.buffer[:0], len(p))[:len(p)]
	var n int
	done := make(chan error, 1)
	go func(buffer []byte) {
		var err error
		n, err = r.reader.Read(buffer)
		done <- err
	}(r.buffer)
	select {
	case err := <-done:
		return copy(p, r.buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
