package delimited

import (
	"bytes"

	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
)

// vectorRetryLines is how many lines pass before parsePairs, having stopped early, is tried again.
const vectorRetryLines = 64

// parseIDs adds the leading lines of the block that are two ids and any weight,
// with single separators, and returns their length. It stops at any other line,
// when the batch is full, and shortly before the end of the text.
func parseIDs(block *scan.Block, s *schema.Schema, batch *sink.Batch) int {
	text, weighted := block.Text, s.Has(schema.Weight)
	minID, maxID := batch.IDRange()
	separator, otherSeparator := s.Separator, s.Separator
	if separator == ' ' {
		otherSeparator = '\t'
	}
	offset, backoff := 0, 0
	var source uint64
	var prefix []byte // the previous source and separator, if comparing is cheaper than parsing
	for batch.Available() > 0 && len(text)-offset > 2*scan.IDWindow+4 {
		length := len(prefix) - 1
		if length < 0 || !bytes.HasPrefix(text[offset:], prefix) {
			source, length = scan.ParseLeadingID((*[scan.IDWindow]byte)(text[offset:]))
			prefix = nil
			if length >= 8 {
				prefix = text[offset : offset+length+1]
			}
		}
		delimiter := text[offset+length]
		if length == 0 || delimiter != separator && delimiter != otherSeparator {
			break
		}
		end := offset + length + 1
		target, length := scan.ParseLeadingID((*[scan.IDWindow]byte)(text[end:]))
		end += length
		if length == 0 || min(source, target) < minID || max(source, target) > maxID {
			break
		}
		pairEnd := end
		var weight float64
		if weighted {
			if c := text[end]; c != separator && c != otherSeparator {
				break
			}
			weight, length = block.ParseLeadingNumber(text[end+1 : len(text)-2])
			end += 1 + length
			if length == 0 || end == len(text)-2 {
				break
			}
		}
		if c := text[end]; c == '\r' && text[end+1] == '\n' {
			end++
		} else if c != '\n' {
			if c != separator && c != otherSeparator {
				break
			}
			if end = skipColumns(s, text, end); end == 0 {
				break
			}
		}
		batch.PutIDs(source, target)
		offset = end + 1
		if weighted {
			batch.PutWeight(weight)
			continue
		}
		backoff--
		if backoff < 0 {
			sources, targets := batch.FreeSlots()
			size, count, idLimit := parsePairs(text, offset, delimiter, text[pairEnd] == '\r', sources, targets, minID, batch.MaxDirectID())
			if count > 0 {
				batch.Commit(count, idLimit)
			}
			offset += size
			if count < vectorRetryLines {
				backoff = vectorRetryLines
			}
		}
	}
	return offset
}

// skipColumns returns the end of the line if its remainder, from the separator at
// text[start], is certain to be unused columns. Otherwise it returns 0.
func skipColumns(s *schema.Schema, text []byte, start int) int {
	length := bytes.IndexByte(text[start:], '\n')
	if length < 0 {
		return 0
	}
	unused := s.Width - max(2, s.Column[schema.Weight]+1)
	for _, c := range text[start : start+length] {
		if c == s.Separator || c == '\t' {
			unused--
		}
		if c == '"' || unused < 0 && !s.Ragged {
			return 0
		}
	}
	return start + length
}
