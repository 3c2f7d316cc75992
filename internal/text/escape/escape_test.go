package escape

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

func TestEscapes(t *testing.T) {
	for _, c := range []struct {
		scheme         Scheme
		text, expected string
	}{
		{TSV, "a\tb\r\n\x1b", `a\tb\r\n\x1b`},
		{TSV, `C:\dir\new\`, `C:\dir\\new\`},
		{CSV, "=1+1", "'=1+1"},
		{CSV, "'@a", "''@a"},
		{CSV, "'tis a-b", "'tis a-b"},
		{UTF8, "caf\xe9 é\t" + `\n\x`, `caf\xe9 é` + "\t" + `\n\x5cx`},
	} {
		if actual := string(c.scheme.Append(nil, []byte(c.text))); actual != c.expected {
			t.Errorf("scheme %d writes %q as %q, expected %q", c.scheme, c.text, actual, c.expected)
		}
	}
	if actual, expected := Printable("é\x1b[2J\u009b\u202e\xff\n"), `é\x1b[2J\xc2\x9b\xe2\x80\xae\xff\n`; actual != expected {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func FuzzUnescape(f *testing.F) {
	for _, seed := range []string{"", `\`, `\\x4`, "\\\t\\", `\x41`, "' '=", "\\\xff", "\r\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, scheme := range []Scheme{TSV, CSV, UTF8} {
			scheme.Unescape(text) // arbitrary cells must not panic
			cell := scheme.Append(nil, text)
			if !bytes.Equal(scheme.Unescape(cell), text) || scheme == TSV && bytes.ContainsAny(cell, "\t\r\n\x1b") || scheme == UTF8 && !utf8.Valid(cell) {
				t.Errorf("scheme %d writes %q as %q and reads %q", scheme, text, cell, scheme.Unescape(cell))
			}
		}
	})
}
