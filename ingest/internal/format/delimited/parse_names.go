package delimited

import (
	"bytes"

	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// parseNames adds the leading lines of the block that are two names and any weight,
// with nothing to trim or unescape, and returns their length. It stops at any
// other line, and when the batch is full.
func parseNames(block *scan.Block, s *schema.Schema, batch *sink.Batch) int {
	text, separator, weighted := block.Text, s.Separator, s.Has(schema.Weight)
	var prefix []byte // the previous source and separator
	for offset := 0; ; {
		end := bytes.IndexByte(text[offset:], '\n')
		if end < 3 || batch.Available() == 0 {
			return offset
		}
		line := text[offset : offset+end]
		if line[end-1] == '\r' {
			line = line[:end-1]
		}
		var source []byte
		if prefix == nil || !bytes.HasPrefix(line, prefix) {
			length := bytes.IndexByte(line, separator)
			if length < 1 || scan.HasCommentMarker(line) || bytes.HasPrefix(line, []byte(stream.ByteOrderMark)) {
				return offset
			}
			prefix, source = line[:length+1], parseName(block, s, line[:length])
			if source == nil {
				return offset
			}
		}
		target := line[len(prefix):]
		length := bytes.IndexByte(target, separator)
		if length >= 0 != weighted {
			return offset
		}
		var weight float64
		if weighted {
			var weightLength int
			weight, weightLength = block.ParseLeadingNumber(target[length+1:])
			if weightLength == 0 || length+1+weightLength != len(target) {
				return offset
			}
			target = target[:length]
		}
		target = parseName(block, s, target)
		if target == nil || !weighted && s.MayBeHeader(target) && s.MayBeHeader(bytes.Trim(prefix[:len(prefix)-1], `"`)) {
			return offset
		}
		batch.PutNames(source, target)
		if weighted {
			batch.PutWeight(weight)
		}
		offset += end + 1
	}
}

// parseName returns a field without its quotes, or nil if it needs the general path.
func parseName(block *scan.Block, s *schema.Schema, field []byte) []byte {
	last := len(field) - 1
	switch {
	case last < 0 || field[0] <= ' ' || field[last] <= ' ':
		return nil
	case field[0] != '"' || s.Quotes == scan.NoQuotes:
		return field
	case last >= 2 && bytes.IndexByte(field[1:], '"') == last-1 && block.Observed&scan.QuotedField != 0 && s.Quotes != scan.BackslashQuotes:
		return field[1:last]
	}
	return nil
}
