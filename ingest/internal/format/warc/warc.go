// Package warc reads the link graph of a crawl from WARC, WAT and WACZ files.
//
// The first pass parses extents of the files in parallel, and writes the links of each
// captured page to a temporary file. It is then known which capture of each URL is the latest,
// and which URLs are aliases. The second pass resolves those links and passes them to the
// sink, so that a graph of hosts never holds the URLs of links in memory.
package warc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

// Format reads WARC, WAT and WACZ files.
var Format = format.Format{Name: "warc", Detect: detect, Read: read, Raw: true, MultiFile: true, Binary: true}

// detect tries the first gzip member alone, so that damage in the next few is not an error of detection.
func detect(_ *format.Input, source *stream.Source) (bool, error) {
	if source.Size > 0 {
		probe := extentReader{ctx: context.Background(), data: source.File}
		probe.archive = &archive{size: source.Size, isGzip: true}
		if probe.seek(0); probe.isAtRecord() {
			return true, nil
		}
	}
	err := source.Decode()
	return source.HasMagic(0, recordMagic+"1.") || source.HasMagic(0, recordMagic+"0.") || source.HasMagic(0, zipMagic) && format.HasExtension(source, ".wacz"), err
}

// A crawl is the state of one load.
type crawl struct {
	*format.Input
	spool    spool
	captures []capture
}

func read(in *format.Input, first *stream.Source) (err error) {
	c := &crawl{Input: in}
	if c.spool.file, err = mmap.CreateTemp(); err != nil {
		return err
	}
	defer c.spool.file.Close()
	if err := c.readCaptures(first); err != nil {
		return err
	}
	if err := c.selectCaptures(); err != nil {
		return err
	}
	if err := c.setAliases(); err != nil {
		return err
	}
	if err := in.Start(sink.Declaration{}); err != nil {
		return err
	}
	return c.addPages(first)
}

// captureMemory is the peak memory for each capture in bytes: a growing slice, and a hash table.
const captureMemory = 2*int64(unsafe.Sizeof(capture{})) + 64

// readCaptures is the first pass. A worker guesses where the first record of its extent starts. The
// guess is checked against the end of the previous extent, since a payload can itself contain records.
func (c *crawl) readCaptures(first *stream.Source) error {
	extents, err := listExtents(c.Input, first)
	if err != nil {
		return err
	}
	if first.Size > 0 {
		c.Opener.BytesRead.Store(0) // the file is read again
	}
	ctx, cancel := context.WithCancel(c.Ctx)
	defer cancel()
	budget := memory.NewBudget(c.Sink.Memory, parallel.ResolveThreadCount(c.Sink.Threads))
	var next, unreadableCount, damagedSize int64
	collect := func(r *extentReader) error {
		first.CountBytes(max(0, min(r.end, r.archive.size)-r.start))
		if r.start > 0 && r.first != next {
			if next >= min(r.end, r.archive.size) {
				return nil // no record starts in the extent
			}
			r.read(extent{r.archive, next, r.end}, true)
		}
		if r.err != nil {
			return r.err
		}
		next, unreadableCount, damagedSize = r.next, unreadableCount+r.unreadableCount, damagedSize+r.damagedSize
		c.captures, c.RecordCount = append(c.captures, r.captures...), c.RecordCount+r.recordCount
		c.Scanner.SkippedCount, c.Scanner.FirstSkipped = c.Scanner.SkippedCount+r.damagedCount, cmp.Or(c.Scanner.FirstSkipped, r.firstDamage)
		c.Scanner.OnBlock()
		return budget.Reserve("indexing the pages that were read so far", int64(len(r.captures))*captureMemory)
	}
	err = parallel.ForOrdered(ctx, c.Sink.Threads, len(extents), func(r *extentReader, i int) {
		r.ctx, r.spool, r.skipDamaged, r.scanner.keepAnchors = ctx, &c.spool, c.Scanner.SkipBadLines, c.Sink.OnLink != nil
		r.read(extents[i], extents[i].start == 0)
	}, func(r *extentReader) error {
		err := collect(r)
		if err != nil {
			cancel()
		}
		return err
	})
	if unreadableCount > 0 {
		c.Sink.Notef("ignored %s with an invalid status line or content encoding", humanize.FormatCount(unreadableCount, "response"))
	}
	if damagedSize > 0 {
		c.Sink.Notef("the damaged records span %s", memory.FormatSize(damagedSize))
	}
	return err
}

func (c *crawl) selectCaptures() error {
	captures, missingCount := resolveRevisits(c.captures)
	if missingCount > 0 {
		c.Sink.Notef("ignored %s of HTML whose original is not in the input", humanize.FormatCount(missingCount, "revisit record"))
	}
	captureCount := len(captures)
	c.captures = selectLatest(captures)
	pageCount := 0
	for i := range c.captures {
		pageCount += int(encodeBool(c.captures[i].isHTML))
	}
	if pageCount == 0 {
		return cmp.Or(c.Scanner.FirstSkipped, errors.New("no record has a successful HTML response, so there are no links (WET files have only text: use the WARC or WAT files)"))
	}
	c.Sink.Notef("read %s, the latest captures among %s of %s", humanize.FormatCount(pageCount, "HTML page"),
		humanize.FormatCount(captureCount, "response"), humanize.FormatCount(len(c.captures), "URL"))
	return nil
}

// A pageReader reads pages from the spool, for one goroutine.
type pageReader struct {
	page
	resolver                      urlhost.Resolver // for the references of the page
	ownData, contentData, scratch []byte
}

func (r *pageReader) read(s *spool, c *capture, withLinks bool) (err error) {
	if r.page, err = s.readPage(c.content, withLinks, &r.contentData); err != nil {
		return err
	}
	if c.own != c.content {
		own, err := s.readPage(c.own, false, &r.ownData)
		if err != nil {
			return err
		}
		r.url = own.url
	}
	r.resolver.SetBase(r.url)
	if base := r.resolve(r.base); len(base) > 0 {
		r.resolver.SetBase(base)
	}
	return nil
}

// resolve returns the URL of a reference, which is valid until the next call, or nothing.
func (r *pageReader) resolve(reference []byte) []byte {
	r.scratch = r.resolver.Resolve(r.scratch, reference)
	return r.scratch
}

func (c *crawl) setAliases() error {
	var aliases []sink.Alias
	var r pageReader
	for i := range c.captures {
		if err := cmp.Or(c.Ctx.Err(), r.read(&c.spool, &c.captures[i], false)); err != nil {
			return err
		}
		reference, kind := r.canonical, sink.Canonical
		if r.isRedirect() {
			reference, kind = r.location, sink.Redirect
		} else if !r.isSuccess() || len(reference) == 0 {
			continue
		}
		if target := r.resolve(reference); len(target) > 0 && !bytes.Equal(target, r.url) {
			aliases = append(aliases, sink.Alias{Name: string(r.url), Target: string(target), Kind: kind})
		}
	}
	c.Sink.SetAliases(aliases)
	return nil
}

// addPages is the second pass.
func (c *crawl) addPages(first *stream.Source) error {
	const pagesPerBlock = 256
	blocks := slices.Collect(slices.Chunk(c.captures, pagesPerBlock))
	extents, rowCount := make([]scan.Extent, len(blocks)), int64(0)
	for i, captures := range blocks {
		extents[i].FirstRow = rowCount
		for _, capture := range captures {
			rowCount += int64(capture.content.linkCount) + 1
		}
		extents[i].RowCount = rowCount - extents[i].FirstRow
	}
	return c.Scanner.ScanPart(c.Ctx, c.Sink.Threads, &scan.Part{Source: first, Extents: extents, Read: c.Sink.NewReader(func(block *scan.Block, batch *sink.Batch) error {
		block.Line = -1 // errors have no line
		var r pageReader
		for i := range blocks[block.Index] {
			if err := r.read(&c.spool, &blocks[block.Index][i], true); err != nil {
				return err
			}
			if err := r.addTo(batch); err != nil {
				return err
			}
		}
		return nil
	})})
}

func (r *pageReader) addTo(batch *sink.Batch) error {
	err := batch.AddPage(r.url, r.status, r.isHTML)
	for err == nil && len(r.links) > 0 {
		href, anchor, isNofollow := r.links.takeLink()
		if href = bytes.TrimSpace(href); len(href) == 0 || href[0] == '#' {
			batch.Omit([]byte("within a page"))
		} else if target := r.resolve(href); len(target) == 0 {
			batch.Omit([]byte("with no valid http or https URL"))
		} else {
			err = batch.AddLink(sink.Link{Source: r.url, Target: target, Anchor: anchor, Nofollow: isNofollow || r.isNofollow}, sink.Unweighted)
		}
	}
	return err
}
