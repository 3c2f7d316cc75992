// Package escape escapes node names, so that files, spreadsheets and terminals
// treat them as plain text, and reverses those escapes.
package escape

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Scheme is the reversible escape of a file format. It applies inside any
// quoting that the format itself defines, and leaves most text as it is.
type Scheme int

const (
	// TSV writes tab, newline and carriage return as \t, \n and \r, and other
	// control bytes as \xHH. It doubles a backslash that would read as an escape.
	TSV Scheme = iota
	// CSV puts an apostrophe before text that a spreadsheet would run as a formula.
	CSV
	// UTF8 is for JSON and Parquet, which hold only UTF-8. It writes other bytes as
	// \xHH, and so too a backslash that comes before an x.
	UTF8
)

// Append appends text, escaped, to dst.
func (f Scheme) Append(dst, text []byte) []byte {
	switch f {
	case TSV:
		return escapeTSV(dst, text)
	case CSV:
		if looksLikeFormula(text) {
			dst = append(dst, '\'')
		}
		return append(dst, text...)
	}
	if bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 || bytes.HasPrefix(text, []byte(`\x`)) {
			dst = appendHexEscape(dst, text[0])
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

// Unescape reverses [Scheme.Append] on a cell whose CSV or JSON quoting is already
// removed. It returns cell itself, or part of it, where it can, and never
// changes it.
func (f Scheme) Unescape(cell []byte) []byte {
	if f == CSV {
		if looksLikeFormula(cell) && cell[0] == '\'' {
			return cell[1:]
		}
		return cell
	}
	if bytes.IndexByte(cell, '\\') < 0 {
		return cell
	}
	text := make([]byte, 0, len(cell))
	for i := 0; i < len(cell); i++ {
		if rest := cell[i+1:]; cell[i] == '\\' && len(rest) > 0 {
			if k := strings.IndexByte(escapeLetters, rest[0]); f == TSV && k >= 0 {
				text, i = append(text, escapedBytes[k]), i+1
				continue
			}
			if rest[0] == 'x' && len(rest) >= 3 {
				if decoded, err := hex.AppendDecode(text, rest[1:3]); err == nil {
					text, i = decoded, i+3
					continue
				}
			}
		}
		text = append(text, cell[i])
	}
	return text
}

// The bytes that TSV writes as a backslash and a letter.
const (
	escapedBytes  = "\t\n\r\\"
	escapeLetters = `tnr\`
)

func isControl(c byte) bool { return c < ' ' || c == 0x7f }

func escapeTSV(dst, text []byte) []byte {
	done := 0
	for i, c := range text {
		if !isControl(c) && c != '\\' {
			continue
		}
		if c == '\\' && (i+1 == len(text) || !isControl(text[i+1]) && strings.IndexByte(escapeLetters+"x", text[i+1]) < 0) {
			continue
		}
		dst, done = appendByteEscape(append(dst, text[done:i]...), c), i+1
	}
	return append(dst, text[done:]...)
}

// appendByteEscape appends the shortest escape for c.
func appendByteEscape(dst []byte, c byte) []byte {
	if k := strings.IndexByte(escapedBytes, c); k >= 0 {
		return append(dst, '\\', escapeLetters[k])
	}
	return appendHexEscape(dst, c)
}

func appendHexEscape(dst []byte, c byte) []byte {
	return hex.AppendEncode(append(dst, `\x`...), []byte{c})
}

// looksLikeFormula skips apostrophes, so that prepending one is reversible.
func looksLikeFormula(text []byte) bool {
	for _, c := range text {
		if c != '\'' && c != ' ' {
			return strings.IndexByte("=+-@\t\r\n", c) >= 0
		}
	}
	return false
}

// Printable escapes what a terminal would interpret: control characters,
// bidirectional controls and invalid UTF-8.
func Printable(text string) string {
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			for i := range size {
				out = appendByteEscape(out, text[i])
			}
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
