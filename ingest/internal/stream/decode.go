package stream

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// ByteOrderMark is U+FEFF in UTF-8.
const ByteOrderMark = "\xef\xbb\xbf"

// ErrLongLine reports a record that exceeds [MaxLineSize].
var ErrLongLine = fmt.Errorf("the line exceeds the limit of %d MiB, or has an unterminated quote", MaxLineSize>>20)

// Decode removes the compression, archive format and character encoding, each
// identified by content, and reads the first rows into Head. Later calls do nothing.
func (s *Source) Decode() error {
	if s.isDecoded {
		return nil
	}
	s.isDecoded = true
	for _, step := range []func() error{s.decompress, s.extractTar, s.decodeText} {
		if err := step(); err != nil {
			return s.WrapError(err)
		}
	}
	return nil
}

// replaceReader makes decoder, which reads [Source.Reader], the content.
func (s *Source) replaceReader(decoder io.Reader) error {
	s.rest, s.Head, s.EOF, s.Seekable, s.Offset = decoder, nil, false, false, 0
	return s.Fill(HeadSize)
}

func (s *Source) decompress() error {
	if err := s.Fill(HeadSize); err != nil {
		return err
	}
	for _, c := range codecs {
		if c.matches(s) {
			decoder, err := c.open(s)
			if err != nil {
				return WrapDecodeError(c.name, err)
			}
			return s.replaceReader(errorWrappingReader{decoder, c.name})
		}
	}
	extension := strings.ToLower(filepath.Ext(s.Path))
	if len(s.Head) == 0 && slices.Contains(nonEmptyExtensions, extension) {
		return fmt.Errorf("truncated: the file has 0 bytes, which is not a valid %s file", extension)
	}
	return nil
}

// nonEmptyExtensions are those of the formats that are detected by content, and of which a file of
// 0 bytes, as a failed download leaves, would otherwise be an empty edge list.
var nonEmptyExtensions = []string{".gz", ".zst", ".bz2", ".xz", ".tar", ".tgz", ".zip", ".parquet", ".warc", ".wat", ".wacz", ".xml", ".gr", ".graph", ".net"}

// extractTar selects the graph in a KONECT or SuiteSparse archive.
func (s *Source) extractTar() error {
	if !s.HasMagic(257, "ustar\x00") && !s.HasMagic(257, "ustar  \x00") {
		return nil
	}
	content := s.Reader()
	archive := tar.NewReader(content)
	for {
		member, err := archive.Next()
		if err == io.EOF {
			return errors.New("the tar archive contains neither a KONECT out.NAME nor NAME/NAME.mtx: extract it first")
		}
		if err != nil {
			return WrapDecodeError("tar", err)
		}
		directory, base := path.Split(member.Name)
		if member.Typeflag == tar.TypeReg && (strings.HasPrefix(base, "out.") || base == path.Base(directory)+".mtx") {
			s.Path = member.Name
			return s.replaceReader(io.MultiReader(errorWrappingReader{archive, "tar"}, discardingReader{content}))
		}
	}
}

func (s *Source) decodeText() error {
	if s.HasMagic(0, ByteOrderMark) {
		s.Skip(len(ByteOrderMark))
	} else if s.HasMagic(0, "\xff\xfe") || s.HasMagic(0, "\xfe\xff") {
		if err := s.replaceReader(transform.NewReader(s.Reader(), unicode.BOMOverride(transform.Nop))); err != nil {
			return err
		}
	}
	s.Binary = bytes.IndexByte(s.Head[:min(len(s.Head), 512)], 0) >= 0
	if s.Binary || IsMarkup(s.Head) { // markup need not have line breaks
		return nil
	}
	if bytes.IndexByte(s.Head, '\n') < 0 && bytes.IndexByte(s.Head, '\r') >= 0 {
		if err := s.replaceReader(carriageReturnReader{s.Reader()}); err != nil {
			return err
		}
	}
	return s.fillRows()
}

// IsMarkup reports whether text starts like an XML or HTML document.
func IsMarkup(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	start := strings.ToLower(string(text[:min(len(text), 16)]))
	return slices.ContainsFunc([]string{"<?xml", "<!doctype", "<!--", "<html", "<urlset", "<sitemapindex", "<graphml", "<gexf"},
		func(prefix string) bool { return strings.HasPrefix(start, prefix) })
}

// fillRows reads past long comments and long lines until Head contains some rows.
func (s *Source) fillRows() error {
	const minRowCount = 16
	for !s.EOF {
		rowCount := 0
		for line := range bytes.Lines(s.Lines()) {
			if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && line[0] != '%' {
				rowCount++
			}
			if rowCount == minRowCount {
				return nil
			}
		}
		switch {
		case len(s.Head)-len(s.Lines()) > MaxLineSize:
			return diag.Locate(s.Name, int64(bytes.Count(s.Head, []byte("\n")))+1, ErrLongLine)
		case len(s.Head) > MaxLineSize && rowCount > 0, len(s.Head) > 2*MaxLineSize:
			return nil
		}
		if err := s.Fill(min(2*len(s.Head), len(s.Head)+MaxLineSize/4)); err != nil {
			return err
		}
	}
	return nil
}

// WrapDecodeError names the encoding whose decoder returned err.
func WrapDecodeError(encoding string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("truncated: the %s data is incomplete (%w)", encoding, io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("cannot read the %s data: %w", encoding, err)
}

type errorWrappingReader struct {
	io.Reader
	encoding string
}

func (r errorWrappingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == nil || err == io.EOF {
		return n, err
	}
	return n, WrapDecodeError(r.encoding, err)
}

// A discardingReader returns no data, but consumes its input so that a trailing
// checksum is verified.
type discardingReader struct{ io.Reader }

func (r discardingReader) Read([]byte) (int, error) {
	if _, err := io.Copy(io.Discard, r.Reader); err != nil {
		return 0, err
	}
	return 0, io.EOF
}

// A carriageReturnReader converts the line ends of Excel's "CSV (Macintosh)".
type carriageReturnReader struct{ io.Reader }

func (r carriageReturnReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

// CompleteLongLine reads to the end of a line that fills much of Head, so that it can be sampled.
func (s *Source) CompleteLongLine() error {
	start := len(s.Lines())
	if s.Binary || len(s.Head)-start < HeadSize/2 {
		return nil
	}
	for searched := start; !s.EOF && bytes.IndexByte(s.Head[searched:], '\n') < 0; {
		searched = len(s.Head)
		if searched-start > MaxLineSize {
			s.Skip(start)
			return diag.Locate(s.Name, s.Line+1, ErrLongLine)
		}
		if err := s.Fill(searched + HeadSize); err != nil {
			return s.WrapError(err)
		}
	}
	return nil
}
