package edgelist

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
)

// A crawlExport is Screaming Frog's All Inlinks or All Outlinks.
type crawlExport struct{ *schema.Schema }

func (c crawlExport) addRow(batch *sink.Batch, fields [][]byte, source, target []byte, weight float64) error {
	linkType, follow := scan.Field(fields, c.Column[schema.LinkType]), scan.Field(fields, c.Column[schema.Follow])
	hasSuffix := func(suffix string) bool { return equalFold(linkType[max(0, len(linkType)-len(suffix)):], suffix) }
	// pandas writes 404.0 if the column has an empty cell.
	status, _ := scan.ParseID(bytes.TrimSuffix(scan.Field(fields, c.Column[schema.Status]), []byte(".0")))
	switch {
	case len(linkType) == 0:
		return errors.New("the link has no Type")
	case equalFold(linkType, "hyperlink"), equalFold(linkType, "ahref"), equalFold(linkType, "href"):
		nofollow := equalFold(follow, "false")
		if !nofollow && !equalFold(follow, "true") {
			return fmt.Errorf("column Follow is %s: expected true or false", diag.Quote(follow))
		}
		return batch.AddLink(sink.Link{Source: source, Target: target, Anchor: scan.Field(fields, c.Column[schema.Anchor]), Nofollow: nofollow, Status: int(status)}, weight)
	case hasSuffix("redirect"), hasSuffix("meta refresh"):
		return batch.AddAlias(source, target, sink.Redirect, int(status))
	case hasSuffix("canonical"):
		return batch.AddAlias(source, target, sink.Canonical, int(status))
	}
	batch.Omit(linkType)
	return nil
}

func equalFold(field []byte, word string) bool {
	return len(field) == len(word) && bytes.EqualFold(field, []byte(word))
}
