package warc

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// A watRecord is the JSON that describes a WARC record in a WAT file.
type watRecord struct {
	Envelope struct {
		Header  map[string]headerValues `json:"WARC-Header-Metadata"`
		Payload struct {
			Response struct {
				Message struct{ Status string } `json:"Response-Message"`
				Headers map[string]headerValues
				HTML    *watHTML `json:"HTML-Metadata"`
			} `json:"HTTP-Response-Metadata"`
		} `json:"Payload-Metadata"`
	}
}

type watHTML struct {
	Head struct {
		Base  string
		Link  []watLink
		Metas []struct {
			Name    string `json:"name"`
			Content string `json:"content"`
		}
	}
	Links []watLink
}

type watLink struct {
	Path string `json:"path"`
	URL  string `json:"url"`
	Rel  string `json:"rel"`
	Text string `json:"text"`
}

// headerValues is a string in JSON, or a list if the header is repeated.
type headerValues []string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (v *headerValues) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '[' {
		return json.UnmarshalDecode(decoder, (*[]string)(v))
	}
	token, err := decoder.ReadToken()
	if err == nil {
		*v = append(*v, token.String())
	}
	return err
}

func visitHeaders(headers map[string]headerValues, visit func(name, value []byte)) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		for _, value := range headers[name] {
			visit([]byte(name), []byte(value))
		}
	}
}

// parseWAT sets the header and the page to those of the response that data describes, if any.
func (r *recordParser) parseWAT(data []byte) error {
	if !bytes.Contains(data, []byte(`"HTTP-Response-Metadata"`)) {
		return nil
	}
	var record watRecord
	if err := json.Unmarshal(data, &record, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("invalid WAT metadata for %s: %w", diag.Quote(r.page.url), err)
	}
	p, response := &r.page, &record.Envelope.Payload.Response
	visitHeaders(record.Envelope.Header, r.header.addField)
	p.status = parseStatus([]byte("HTTP/ " + response.Message.Status))
	var e entity
	visitHeaders(response.Headers, func(name, value []byte) {
		p.addHeader(name, value)
		e.addHeader(name, value)
	})
	p.isHTML = p.isSuccess() && (isHTMLType(e.contentType) || e.contentType == "" && response.HTML != nil)
	if !p.isHTML || response.HTML == nil {
		return nil
	}
	// Older WAT files keep the character references of attributes.
	decodeURL := func(url string) []byte { return []byte(strings.ReplaceAll(url, "&amp;", "&")) }
	p.setBase(decodeURL(response.HTML.Head.Base))
	for _, meta := range response.HTML.Head.Metas {
		p.addMeta([]byte(meta.Name), []byte(meta.Content))
	}
	for _, link := range response.HTML.Head.Link {
		p.addRelation(decodeURL(link.URL), []byte(link.Rel))
	}
	for _, link := range response.HTML.Links {
		if link.Path == "A@/href" || link.Path == "AREA@/href" {
			p.addLink(decodeURL(link.URL), []byte(link.Rel))
			if r.scanner.keepAnchors {
				p.setAnchor(link.Text)
			}
		}
	}
	return nil
}
