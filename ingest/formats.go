package ingest

import (
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/format/adjacency"
	"github.com/surferrank/surfer/ingest/internal/format/dimacs"
	"github.com/surferrank/surfer/ingest/internal/format/edgelist"
	"github.com/surferrank/surfer/ingest/internal/format/graphalytics"
	"github.com/surferrank/surfer/ingest/internal/format/graphxml"
	"github.com/surferrank/surfer/ingest/internal/format/konect"
	"github.com/surferrank/surfer/ingest/internal/format/matrix"
	"github.com/surferrank/surfer/ingest/internal/format/mediawiki"
	"github.com/surferrank/surfer/ingest/internal/format/metis"
	"github.com/surferrank/surfer/ingest/internal/format/mtx"
	"github.com/surferrank/surfer/ingest/internal/format/pajek"
	"github.com/surferrank/surfer/ingest/internal/format/prism"
	"github.com/surferrank/surfer/ingest/internal/format/stored"
	"github.com/surferrank/surfer/ingest/internal/format/warc"
	"github.com/surferrank/surfer/ingest/internal/format/webgraph"
)

// Format names a file format.
type Format string

// The formats that [Load] reads.
const (
	EdgeList     Format = "edges"        // a row per edge: CSV, TSV, JSON lines, Common Crawl
	SNAP         Format = "snap"         // an edge list under a "# Nodes: N Edges: M" line
	KONECT       Format = "konect"       // an edge list under a "% asym unweighted" line
	Graphalytics Format = "graphalytics" // NAME.e, NAME.v and NAME.properties
	MatrixMarket Format = "mtx"          // coordinate or array
	Matrix       Format = "matrix"       // a square table of weights
	PRISM        Format = "prism"        // the .tra file of PRISM or Storm
	WebGraph     Format = "bv"           // NAME.graph and NAME.properties
	Parquet      Format = "parquet"      // a row per edge
	Stored       Format = "surf"         // what graph.CSR.Write writes
	Adjacency    Format = "adjacency"    // a node and its successors on each line
	WARC         Format = "warc"         // the links of a crawl: WARC, WAT or WACZ
	MediaWiki    Format = "mediawiki"    // SQL dumps of page, pagelinks, linktarget and redirect
	METIS        Format = "metis"
	Pajek        Format = "pajek"
	DIMACS       Format = "dimacs"
	GraphML      Format = "graphml"
	GEXF         Format = "gexf"
)

// formats is in the order of detection. The last matches any file.
var formats = []*format.Format{
	&webgraph.Format, &warc.Format, &stored.Format, &edgelist.Parquet, &mediawiki.Format, &graphxml.GraphML, &graphxml.GEXF,
	&mtx.Format, &konect.Format, &prism.Format, &graphalytics.Format, &pajek.Format, &dimacs.Format,
	&edgelist.SNAP, &metis.Format, &adjacency.Format, &matrix.Format, &edgelist.Text,
}

// Formats lists every [Format].
func Formats() (names []Format) {
	for _, f := range formats {
		names = append(names, Format(f.Name))
	}
	return names
}
