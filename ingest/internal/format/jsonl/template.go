package jsonl

import (
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"math/bits"
)

// matchTemplate is the fast path, for a line that differs from the first only in
// its strings and numbers. It sets the fields, and reports whether it succeeded.
func (p *parser) matchTemplate(line []byte) bool {
	last := len(p.template) - 1
	for i, literal := range p.template[:last] {
		if len(line) <= len(literal) || string(line[:len(literal)]) != string(literal) {
			return false
		}
		line = line[len(literal):]
		var length int
		if line[0] == '"' {
			p.fields[i], length = p.matchString(line)
		} else {
			length = matchNumber(line)
			p.fields[i] = line[:length]
		}
		if length == 0 {
			return false
		}
		line = line[length:]
	}
	clear(p.fields[last:])
	if len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return string(line) == string(p.template[last])
}

// matchString returns the content and the length of the string that starts text,
// or a length of 0.
func (p *parser) matchString(text []byte) (field []byte, length int) {
	// Skip printable ASCII other than quotes and backslashes, eight bytes at a time (SWAR).
	const ones = 0x0101010101010101
	end := 1
	for end+8 <= len(text) {
		x := binary.LittleEndian.Uint64(text[end:])
		if special := (x | (x - ones*' ') | ((x ^ ones*'"') - ones) | ((x ^ ones*'\\') - ones)) & (ones * 0x80); special != 0 {
			end += bits.TrailingZeros64(special) >> 3
			break
		}
		end += 8
	}
	isPlain := true
	for ; end < len(text) && text[end] != '"'; end++ {
		isPlain = isPlain && text[end]-' ' < 0x60 && text[end] != '\\'
		if text[end] == '\\' {
			end++
		}
	}
	if end >= len(text) {
		return nil, 0
	}
	if isPlain {
		return text[1:end], end + 1
	}
	field, err := p.unquote(text[:end+1])
	if err != nil {
		return nil, 0
	}
	return field, end + 1
}

// matchNumber returns the length of the number, boolean or other literal except
// null that starts text, or 0.
func matchNumber(text []byte) (length int) {
	length = countDigits(text)
	if length > 0 && (text[0] != '0' || length == 1) && length < len(text) {
		if text[length] == '.' {
			if fraction := countDigits(text[length+1:]); fraction > 0 {
				length += 1 + fraction
			}
		}
		if length < len(text) && (text[length] == ',' || text[length] == '}') {
			return length
		}
	}
	length = bytes.IndexAny(text, ",} ")
	if length <= 0 || bytes.IndexByte([]byte("n[{"), text[0]) >= 0 || text[0] <= ' ' || text[length-1] <= ' ' || !jsontext.Value(text[:length]).IsValid() {
		return 0
	}
	return length
}

func countDigits(text []byte) (count int) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count
}
