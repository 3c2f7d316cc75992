package stream

import (
	"encoding/xml"
	"errors"
	"io"

	"golang.org/x/net/html/charset"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// ReadXML calls visit for each start tag. visit may consume the element with the decoder.
func (s *Source) ReadXML(visit func(*xml.Decoder, *xml.StartElement) error) error {
	decoder := xml.NewDecoder(s.Reader())
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if _, name := charset.Lookup(label); name == "utf-16le" || name == "utf-16be" { // Decode has converted it
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	for {
		token, err := decoder.Token()
		if start, ok := token.(xml.StartElement); ok {
			if err = s.ctx.Err(); err == nil {
				err = visit(decoder, &start)
			}
		} else if errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil {
			line, _ := decoder.InputPos()
			return diag.Locate(s.Name, int64(line), err)
		}
	}
}

// HasRootElement reports whether the file is XML whose root element has the given name.
func (s *Source) HasRootElement(name string) bool {
	if !IsMarkup(s.Head) {
		return false
	}
	var root string
	head := Source{Head: s.Head, EOF: true, ctx: s.ctx}
	_ = head.ReadXML(func(_ *xml.Decoder, start *xml.StartElement) error { // it always ends with an error
		root = start.Name.Local
		return io.EOF
	})
	return root == name
}
