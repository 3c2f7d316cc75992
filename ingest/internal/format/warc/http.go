package warc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/surferrank/surfer/ingest/internal/stream"
)

// maxBodySize limits an HTML document or a WAT record, before and after decoding.
const maxBodySize = 64 << 20

var errLargeBody = fmt.Errorf("the document exceeds the limit of %d MiB", maxBodySize>>20)

// An entity describes the body of an HTTP response.
type entity struct {
	contentType string
	codings     []string // content and transfer codings, apart from chunked
	isChunked   bool
}

func (e *entity) addHeader(name, value []byte) {
	switch {
	case equalFold(name, "content-type"):
		e.contentType = string(value)
	case equalFold(name, "content-encoding"), equalFold(name, "transfer-encoding"):
		for coding := range strings.SplitSeq(strings.ToLower(string(value)), ",") {
			if coding = strings.TrimSpace(coding); coding == "chunked" {
				e.isChunked = true
			} else {
				e.codings = append(e.codings, coding)
			}
		}
	}
}

func isHTMLType(contentType string) bool {
	contentType = strings.ToLower(contentType)
	return strings.HasPrefix(contentType, "text/html") || strings.HasPrefix(contentType, "application/xhtml")
}

// parseStatus returns the code in an HTTP status line, or 0.
func parseStatus(line []byte) int {
	version, rest, _ := bytes.Cut(line, []byte(" "))
	rest = bytes.TrimSpace(rest)
	status, err := strconv.ParseUint(string(rest[:min(len(rest), 3)]), 10, 16)
	if err != nil || !bytes.HasPrefix(version, []byte("HTTP/")) {
		return 0
	}
	return int(status)
}

// removeChunks decodes the chunked transfer coding in place. Many archives keep the header
// but store the decoded body, so a body that does not start with a chunk is unchanged.
func removeChunks(body []byte) []byte {
	decoded := body[:0]
	for rest := body; ; {
		line, data, found := bytes.Cut(rest, []byte("\n"))
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits[:min(len(digits), 32)])), 16, 31)
		if !found || err != nil {
			return append(decoded, rest...)
		}
		if size == 0 {
			return decoded
		}
		chunk := data[:min(int(size), len(data))]
		decoded, rest = append(decoded, chunk...), bytes.TrimLeft(data[len(chunk):], "\r\n")
	}
}

// A bodyDecoder removes content codings. It reuses its decompressors and its buffer.
type bodyDecoder struct {
	gzip   gzip.Reader
	brotli *brotli.Reader
	zstd   *zstd.Decoder
	output bytes.Buffer
}

// errUndecodable reports a body that the server sent in an unknown or invalid coding.
var errUndecodable = errors.New("cannot decode the body")

// decode returns the content of body, which it overwrites. A truncated body gives a prefix.
func (d *bodyDecoder) decode(body []byte, e *entity) ([]byte, error) {
	if e.isChunked {
		body = removeChunks(body)
	}
	for _, coding := range slices.Backward(e.codings) {
		if len(body) == 0 || coding == "identity" {
			continue
		}
		d.output.Reset()
		decoder, err := d.open(coding, body)
		if err == nil {
			_, err = d.output.ReadFrom(io.LimitReader(decoder, maxBodySize+1))
		}
		switch {
		case d.output.Len() > maxBodySize:
			return nil, errLargeBody
		case err != nil && bytes.HasPrefix(bytes.TrimLeft(body, stream.ByteOrderMark+" \t\r\n"), []byte("<")): // it is stored decoded
		case err != nil && d.output.Len() == 0:
			return nil, errUndecodable
		default:
			body = append(body[:0], d.output.Bytes()...)
		}
	}
	return body, nil
}

func (d *bodyDecoder) open(coding string, body []byte) (_ io.Reader, err error) {
	input := bytes.NewReader(body)
	switch coding {
	case "gzip", "x-gzip":
		return &d.gzip, d.gzip.Reset(input)
	case "deflate":
		if decoder, err := zlib.NewReader(input); err == nil {
			return decoder, nil
		}
		return flate.NewReader(bytes.NewReader(body)), nil // some servers omit the zlib header
	case "br":
		if d.brotli == nil {
			d.brotli = brotli.NewReader(nil)
		}
		return d.brotli, d.brotli.Reset(input)
	case "zstd":
		if d.zstd == nil {
			// With a concurrency of 1 the decoder starts no goroutine, and needs no closing.
			if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBodySize)); err != nil {
				return nil, err
			}
		}
		return d.zstd, d.zstd.Reset(input)
	}
	return nil, errUndecodable
}

// scanDocument adds the links of an HTML document in any character encoding to p.
func (s *htmlScanner) scanDocument(body []byte, contentType string, p *page) {
	charsetEncoding, name, isCertain := charset.DetermineEncoding(body, contentType)
	// windows-1252 is also the default for a document whose first kilobyte is ASCII.
	if name == "utf-8" || !isCertain && name == "windows-1252" && utf8.Valid(body) {
		s.scan(body, p)
		return
	}
	body, _ = charsetEncoding.NewDecoder().Bytes(body) // invalid bytes become U+FFFD
	s.scan(body, p)
	if !strings.HasPrefix(name, "utf-16") {
		p.encodeQueries(charsetEncoding.NewEncoder())
	}
}

// encodeQueries converts the query of each link to the encoding of the document, as browsers do.
func (p *page) encodeQueries(encoder *encoding.Encoder) {
	var encoded linkList
	for links := p.links; len(links) > 0; {
		href, anchor, isNofollow := links.takeLink()
		if start := bytes.IndexByte(href, '?'); start >= 0 {
			if query, err := encoder.Bytes(href[start:]); err == nil {
				href = slices.Concat(href[:start], query)
			}
		}
		encoded = appendField(appendField(append(encoded, encodeBool(isNofollow)), href), anchor)
	}
	p.links = encoded
}
