package warc

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

const recordMagic = "WARC/"

// A header holds the fields of a WARC record that are used.
type header struct {
	recordType, contentType, length, date string
	targetURI, originalURI                []byte
	digest                                uint64 // a hash of WARC-Payload-Digest; 0 if there is none
}

func (h *header) addField(name, value []byte) {
	switch {
	case equalFold(name, "warc-type"):
		h.recordType = strings.ToLower(string(value))
	case equalFold(name, "content-type"):
		h.contentType = string(value)
	case equalFold(name, "content-length"):
		h.length = string(value)
	case equalFold(name, "warc-date"):
		h.date = string(value)
	case equalFold(name, "warc-target-uri"):
		h.targetURI = append(h.targetURI[:0], bytes.Trim(value, "<>")...) // wget writes the brackets
	case equalFold(name, "warc-refers-to-target-uri"):
		h.originalURI = append(h.originalURI[:0], bytes.Trim(value, "<>")...)
	case equalFold(name, "warc-payload-digest"):
		h.digest = xxh3.Hash(value)
	}
}

// parseDate returns WARC-Date in microseconds. WARC 1.1 allows any precision.
func (h *header) parseDate() (int64, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly, "2006-01", "2006", "2006-01-02T15:04:05", "20060102150405"} {
		if date, err := time.Parse(layout, h.date); err == nil {
			return date.UnixMicro(), nil
		}
	}
	return 0, fmt.Errorf("WARC-Date is %s: expected a date such as 2024-05-18T01:58:10Z", diag.Quote(h.date))
}

// A recordParser converts records to pages, for one goroutine.
type recordParser struct {
	input     *bufio.Reader
	remaining int64 // the unread bytes of the record's block
	header    header
	page      page
	// The server's response is not HTTP, or its body cannot be decoded. The record itself is valid.
	isUnreadable bool

	resolver urlhost.Resolver // has no base
	decoder  bodyDecoder
	scanner  htmlScanner
	buffer   []byte
}

var errLongLine = fmt.Errorf("a header line exceeds the limit of %d KiB", stream.HeadSize>>10)

// parseRecord reads the next record. It leaves the page's status 0 unless the record
// captures an http or https URL.
func (r *recordParser) parseRecord() error {
	r.page.reset()
	r.header, r.isUnreadable = header{targetURI: r.header.targetURI[:0], originalURI: r.header.originalURI[:0]}, false
	if err := r.readHeader(); err != nil {
		return err
	}
	h, p := &r.header, &r.page
	var err error
	p.url = r.resolver.Resolve(p.url, h.targetURI)
	switch {
	case len(p.url) == 0:
	case h.recordType == "response", h.recordType == "revisit":
		err = r.readResponse()
	case h.recordType == "resource":
		p.status = 200
		err = r.readDocument(&entity{contentType: h.contentType})
	case h.recordType == "metadata" && strings.HasPrefix(h.contentType, "application/json"):
		if err = r.readBlock(); err == nil {
			err = r.parseWAT(r.buffer)
		}
	}
	for err == nil && r.remaining > 0 {
		var count int
		count, err = r.input.Discard(int(min(r.remaining, 1<<30)))
		r.remaining -= int64(count)
	}
	return err
}

func (r *recordParser) readHeader() error {
	for isFirst := true; ; isFirst = false {
		line, err := r.input.ReadSlice('\n')
		switch {
		case isFirst && !bytes.HasPrefix(line, []byte(recordMagic)) && (err == nil || len(line) >= len(recordMagic)):
			return fmt.Errorf("found %s: expected a version such as WARC/1.1", diag.Quote(bytes.TrimSpace(line)))
		case errors.Is(err, bufio.ErrBufferFull):
			return errLongLine
		case err != nil:
			return err
		case len(bytes.TrimSpace(line)) > 0:
			r.header.addField(splitField(line))
			continue
		}
		if r.remaining, err = strconv.ParseInt(r.header.length, 10, 64); err != nil || r.remaining < 0 {
			return fmt.Errorf("the record's Content-Length is %s: expected a number of bytes", diag.Quote(r.header.length))
		}
		if r.header.recordType == "" {
			return errors.New("the record has no WARC-Type")
		}
		return nil
	}
}

func splitField(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(line, []byte(":"))
	return name, bytes.TrimSpace(value)
}

// readBlockLine returns the next line of the block without surrounding space, or
// nothing at its end. Of a line that exceeds the input buffer, it returns the start.
func (r *recordParser) readBlockLine() ([]byte, error) {
	r.buffer = r.buffer[:0]
	for r.remaining > 0 {
		if _, err := r.input.Peek(1); err != nil {
			return nil, err
		}
		data, _ := r.input.Peek(int(min(int64(r.input.Buffered()), r.remaining)))
		line, _, isComplete := bytes.Cut(data, []byte("\n"))
		r.buffer = append(r.buffer, line[:min(len(line), stream.HeadSize-len(r.buffer))]...)
		count, _ := r.input.Discard(min(len(line)+1, len(data)))
		r.remaining -= int64(count)
		if isComplete {
			break
		}
	}
	return bytes.TrimSpace(r.buffer), nil
}

// readBlock reads the rest of the block into r.buffer.
func (r *recordParser) readBlock() error {
	if r.remaining > maxBodySize {
		return errLargeBody
	}
	r.buffer = slices.Grow(r.buffer[:0], int(r.remaining))[:r.remaining]
	r.remaining = 0
	_, err := io.ReadFull(r.input, r.buffer)
	return err
}

// readResponse reads a block that is an HTTP response. In a revisit record it has no body, or is empty.
func (r *recordParser) readResponse() error {
	p, isRevisit := &r.page, r.header.recordType == "revisit"
	var e entity
	for p.status < 200 { // an interim response, such as 100 Continue, precedes the final one
		line, err := r.readBlockLine()
		if p.status = parseStatus(line); p.status == 0 {
			if r.isUnreadable = !isRevisit; isRevisit {
				p.status = 200
			}
			return err
		}
		for line, err = r.readBlockLine(); len(line) > 0; line, err = r.readBlockLine() {
			name, value := splitField(line)
			p.addHeader(name, value)
			e.addHeader(name, value)
		}
		if err != nil {
			return err
		}
	}
	if isRevisit || !p.isSuccess() {
		p.isHTML = p.isSuccess() && isHTMLType(e.contentType)
		return nil
	}
	return r.readDocument(&e)
}

// readDocument reads the links in the rest of the block, if that is HTML.
func (r *recordParser) readDocument(e *entity) error {
	if !isHTMLType(e.contentType) && (e.contentType != "" || r.remaining > maxBodySize) {
		return nil
	}
	if err := r.readBlock(); err != nil {
		return err
	}
	body, err := r.decoder.decode(r.buffer, e)
	switch {
	case errors.Is(err, errUndecodable):
		r.page.status, r.isUnreadable = 0, true
		return nil
	case err == nil && (e.contentType != "" || stream.IsMarkup(body)):
		r.page.isHTML = true
		r.scanner.scanDocument(body, cmp.Or(e.contentType, "text/html"), &r.page)
	}
	return err
}
