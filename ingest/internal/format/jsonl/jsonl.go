// Package jsonl reads a table that is stored as one JSON object on each line.
package jsonl

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

var objectStart = regexp.MustCompile(`^\s*\{[ \t]*"(?:[^"\\\n]|\\.)*"[ \t]*:`)

// Matches reports whether the first line starts with the first member of a JSON object.
func Matches(source *stream.Source) bool { return objectStart.Match(source.Lines()) }

// Encoding implements format.Encoding.
type Encoding struct {
	detectWeight bool
	keys         []string
	template     [][]byte // the text before each value of the first line, and after the last
}

// New returns an encoding. With detectWeight, a weight member that the first rows lack is an error.
func New(detectWeight bool) *Encoding { return &Encoding{detectWeight: detectWeight} }

// A parser parses lines for one goroutine.
type parser struct {
	*Encoding
	decoder jsontext.Decoder
	input   bytes.Buffer
	fields  [][]byte
	lists   [][][]byte // for each field, its elements if it is a list that has any
	scratch []byte     // unescaped strings, which stay valid until the end of the block
}

// readMembers calls visit with each member of the object on line, and the offset after its value.
func (p *parser) readMembers(line []byte, visit func(key []byte, value jsontext.Value, end int) error) error {
	p.input = *bytes.NewBuffer(line)
	p.decoder.Reset(&p.input)
	token, err := p.decoder.ReadToken()
	if err == nil && token.Kind() != '{' {
		return errors.New("expected a JSON object")
	}
	readValue := func() (value []byte) { // as a slice of line, which outlives the decoder's buffer
		if err == nil {
			value, err = p.decoder.ReadValue()
		}
		end := int(p.decoder.InputOffset())
		return line[end-len(value) : end]
	}
	for err == nil && p.decoder.PeekKind() != '}' {
		key, value := readValue(), readValue()
		if err == nil {
			if err := visit(p.parseScalar(key), value, int(p.decoder.InputOffset())); err != nil {
				return err
			}
		}
	}
	if err == nil {
		_, err = p.decoder.ReadToken()
	}
	if err == nil && len(bytes.TrimSpace(line[p.decoder.InputOffset():])) > 0 {
		err = errors.New("text follows the object")
	}
	if err != nil && len(line) > 0 {
		return fmt.Errorf("expected a JSON object: %w", err)
	}
	return nil
}

// parseScalar converts a valid value to a field. Numbers keep their text.
func (p *parser) parseScalar(value jsontext.Value) []byte {
	switch value[0] {
	case 'n':
		return nil
	case '{', '[':
		return []byte(schema.Nested)
	case '"':
		if bytes.IndexByte(value, '\\') < 0 {
			return value[1 : len(value)-1]
		}
		field, _ := p.unquote(value) // it is valid
		return field
	}
	return value
}

func (p *parser) unquote(value []byte) (field []byte, err error) {
	start := len(p.scratch)
	p.scratch, err = jsontext.AppendUnquote(p.scratch, value)
	return p.scratch[start:], err
}

// parseValue converts a valid value to a field, and to its elements if it is a list.
func (p *parser) parseValue(value jsontext.Value) (field []byte, elements [][]byte) {
	if value[0] != '[' {
		return p.parseScalar(value), nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	_, _ = decoder.ReadToken() // the list is valid
	for decoder.PeekKind() != ']' {
		element, _ := decoder.ReadValue()
		elements = append(elements, p.parseScalar(element.Clone()))
	}
	if len(elements) == 0 {
		return []byte(schema.EmptyList), nil
	}
	return elements[0], elements
}

// Describe takes the members of the first rows as the columns.
func (e *Encoding) Describe(sample *schema.Sample) ([]scan.Extent, error) {
	p, lineNumber := parser{Encoding: e}, sample.Line
	for line := range bytes.Lines(sample.Text) {
		lineNumber++
		line = bytes.TrimSpace(line)
		row, isFirst, templateEnd := schema.Row{Line: lineNumber}, e.keys == nil, 0
		err := p.readMembers(line, func(key []byte, value jsontext.Value, end int) error {
			index := slices.Index(e.keys, string(key))
			if index < 0 && (isFirst || value[0] != 'n') {
				index, e.keys = len(e.keys), append(e.keys, string(key))
			}
			if len(e.keys) > scan.MaxColumns {
				return scan.ErrTooManyColumns
			}
			if isFirst {
				e.template, templateEnd = append(e.template, slices.Clone(line[templateEnd:end-len(value)])), end
			}
			sample.HasNested = sample.HasNested || value[0] == '[' || value[0] == '{'
			if field, _ := p.parseValue(value); index >= 0 {
				row.Fields = append(row.Fields, make([]string, len(e.keys)-len(row.Fields))...)
				row.Fields[index] = string(field)
			}
			return nil
		})
		switch {
		case err != nil && isFirst:
			return nil, diag.Locate(sample.File, lineNumber, err)
		case isFirst && e.keys != nil:
			e.template = append(e.template, slices.Clone(line[templateEnd:]))
		}
		if err == nil && row.Fields != nil {
			sample.Rows = append(sample.Rows, row)
		}
		if len(sample.Rows) == schema.SampleSize {
			break
		}
	}
	if e.keys == nil {
		return nil, errors.New("expected a JSON object on one line")
	}
	sample.Columns = e.keys
	return nil, nil
}

// ReadRows reads the objects of a block. A list is one row for each element.
func (e *Encoding) ReadRows(block *scan.Block, s *schema.Schema, _ *sink.Batch, visit scan.RowFunc) error {
	p := parser{Encoding: e, fields: make([][]byte, len(e.keys)), lists: make([][][]byte, len(e.keys))}
	for text := block.Text; len(text) > 0; {
		end := scan.LineEnd(text, 0)
		line := text[:end]
		text = text[min(end+1, len(text)):]
		var err error
		if p.matchTemplate(line) {
			err = visit(p.fields)
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(stream.ByteOrderMark))); len(line) > 0 && !scan.HasCommentMarker(line) {
			err = p.readObject(line, s, visit)
		}
		if err := block.EndRecord(1, err); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) readObject(line []byte, s *schema.Schema, visit scan.RowFunc) error {
	clear(p.fields)
	clear(p.lists)
	memberCount, sawSource := 0, false
	err := p.readMembers(line, func(key []byte, value jsontext.Value, _ int) error {
		memberCount++
		index := slices.IndexFunc(p.keys, func(name string) bool { return name == string(key) })
		switch {
		case index < 0 && p.detectWeight && !s.Has(schema.Weight) && value[0] != 'n' && schema.IsWeightName(string(key)):
			return diag.Suggest(fmt.Errorf("the first rows have no %s", diag.Quote(key)), diag.Set("Weight", schema.NoWeight, "for an unweighted graph"))
		case index < 0:
			return nil
		case s.Positional && index == s.Column[schema.Target] && !sawSource && s.Column[schema.Source] < index:
			return diag.FatalError{Err: diag.Suggest(errors.New("ambiguous source and target: the order of the members varies"),
				diag.Remedy{Settings: []diag.Setting{{Option: "Source"}, {Option: "Target"}}, Effect: "to choose them"})}
		}
		sawSource = sawSource || index == s.Column[schema.Source]
		p.fields[index], p.lists[index] = p.parseValue(value)
		return nil
	})
	if err != nil || memberCount == 0 {
		return err
	}
	return s.VisitElements(p.fields, p.lists, visit)
}
