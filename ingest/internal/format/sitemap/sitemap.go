// Package sitemap reads an XML sitemap as a table with the single column url.
package sitemap

import (
	"encoding/xml"
	"errors"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// Matches reports whether the file is a sitemap or a sitemap index.
func Matches(source *stream.Source) bool {
	return source.HasRootElement("urlset") || source.HasRootElement("sitemapindex")
}

// Encoding implements format.Encoding.
type Encoding struct {
	source *stream.Source
	urls   []string // the protocol allows 50,000
}

// New returns the encoding of a file that [Matches].
func New(source *stream.Source) *Encoding { return &Encoding{source: source} }

// Describe reads the whole file.
func (e *Encoding) Describe(sample *schema.Sample) ([]scan.Extent, error) {
	err := e.source.ReadXML(func(decoder *xml.Decoder, start *xml.StartElement) error {
		switch start.Name.Local {
		case "sitemapindex":
			return errors.New("a sitemap index lists sitemaps, not pages: download those, and pass them or their directory")
		case "url":
			var entry struct {
				Location string `xml:"loc"`
			}
			err := decoder.DecodeElement(&entry, start)
			e.urls = append(e.urls, strings.TrimSpace(entry.Location))
			return err
		}
		return nil
	})
	sample.Columns = []string{"url"}
	for _, url := range e.urls[:min(len(e.urls), schema.SampleSize)] {
		sample.Rows = append(sample.Rows, schema.Row{Fields: []string{url}})
	}
	return []scan.Extent{{RowCount: int64(len(e.urls))}}, err
}

// ReadRows visits each URL. An entry counts as a line.
func (e *Encoding) ReadRows(block *scan.Block, _ *schema.Schema, _ *sink.Batch, visit scan.RowFunc) error {
	for _, url := range e.urls {
		if err := block.EndRecord(1, visit([][]byte{[]byte(url)})); err != nil {
			return err
		}
	}
	return nil
}
