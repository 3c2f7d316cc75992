// Package ingest reads graphs, and values for their nodes, from edge lists in any
// common dialect, Matrix Market, WebGraph, Parquet, GraphML, WARC, MediaWiki SQL and other formats,
// plain or compressed, whole or in parts.
//
// Text is streamed and parsed on every core. The graph, including the numbering
// of its nodes, is the same at any thread count. If a file can be read in two
// ways, the error is an [OptionError] that names the options that decide.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/schema"
	"github.com/surferrank/surfer/ingest/internal/sink"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// Read is [Load] for one stream.
func Read(ctx context.Context, r io.Reader, options Options) (*graph.CSR, Summary, error) {
	options.Stdin = r
	return Load(ctx, []string{"-"}, options)
}

// Load reads one graph from files, directories of parts, or "-" for standard
// input. Invalid input is reported as a [*ParseError]. Close a graph that may be
// stored, or was read under a memory limit.
//
// Nodes with integer ids are numbered by ascending id. Other names follow, by first
// occurrence as a source, or as a target if they are never a source. Ids that
// [Options.Nodes] names keep the order of that file.
func Load(ctx context.Context, paths []string, options Options) (*graph.CSR, Summary, error) {
	l := &loader{options: options}
	l.Ctx = ctx
	err := l.load(paths)
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	summary := Summary{
		Format: l.options.Format, Schema: describeSchema(l.Schema), Rates: l.Rates, Files: slices.Concat(l.Files, l.NodeFiles, l.SideFiles),
		Bytes: l.Opener.BytesRead.Load(), Rows: l.Sink.EdgeCount.Load(), Skipped: l.Scanner.SkippedCount, Notes: l.Sink.Notes,
	}
	if err == nil {
		if l.Rates {
			l.Graph.MarkRates()
		}
		return l.Graph, summary, nil
	}
	l.Sink.Discard()
	if l.Graph != nil {
		_ = l.Graph.Close() // err is the cause
	}
	// If the first rows were not representative, regular files are read again with
	// the schema that fits all rows, so that the order of the rows does not matter.
	if contradiction, ok := errors.AsType[diag.ContradictionError](err); ok && l.TotalSize > 0 && options.OnLink == nil && options.applyCorrection(contradiction.Correction) {
		return Load(ctx, paths, options)
	}
	return nil, summary, err
}

// applyCorrection applies setting, and reports whether that option was unset.
func (o *Options) applyCorrection(setting Setting) bool {
	field := map[string]*string{"Format": (*string)(&o.Format), "Quotes": (*string)(&o.Quotes), "Comments": (*string)(&o.Comments)}[setting.Option]
	unset := *field == ""
	*field = setting.Value
	return unset
}

// Open returns the text of a file, decompressed and as UTF-8. The path "-" reads
// stdin, or os.Stdin if that is nil.
func Open(path string, stdin io.Reader) (io.ReadCloser, error) {
	source, err := (&stream.Opener{Stdin: stdin}).Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	if err := format.CheckText(source); err != nil {
		source.Close()
		return nil, err
	}
	return textReader{source.Reader(), source}, nil
}

type textReader struct {
	io.Reader
	source *stream.Source
}

func (r textReader) Close() error {
	r.source.Close()
	return nil
}

// A loader is the state of one call of [Load].
type loader struct {
	format.Input
	options       Options
	progressMutex sync.Mutex
}

func (l *loader) configure(paths []string) (err error) {
	o := &l.options
	if err := o.validate(); err != nil {
		return err
	}
	if l.NodeFiles, err = expandDirectories(o.Nodes); err != nil {
		return err
	}
	if l.Files, err = findEdgeFiles(paths, l.NodeFiles); err != nil {
		return err
	}
	l.TotalSize, l.Partitioned = format.GetTotalSize(slices.Concat(l.Files, l.NodeFiles)), len(paths) > 1 || !stream.IsFile(paths[0])
	l.Options = schema.Options{
		Separator: o.Separator, Header: o.Header, Quotes: o.Quotes, Comments: o.Comments, Decimal: o.Decimal,
		Source: o.Source, Target: o.Target, Weight: o.Weight, Explicit: o.Format != "", Undirected: o.Undirected, Chain: o.Chain,
	}
	l.Sink.Options = sink.Options{
		BuildOptions: o.BuildOptions, DenseIDs: o.DenseIDs, ReverseHosts: o.ReverseHosts, Group: o.Group, PrivateSuffixes: o.PrivateSuffixes,
		IgnoreRedirects: o.IgnoreRedirects, IgnoreCanonicals: o.IgnoreCanonicals, KeepNofollow: o.KeepNofollow,
		OnLink: o.OnLink, OnAlias: o.OnAlias, OnPage: o.OnPage,
	}
	l.Opener.Stdin, l.Opener.Threads, l.Opener.FileCount, l.Opener.Memory = o.Stdin, o.Threads, len(l.Files), o.Memory
	l.Scanner.BlockSize, l.Scanner.SkipBadLines, l.Scanner.OnBlock = o.blockSize, o.SkipBadLines, l.reportProgress
	l.CheckPart, l.Namespace = l.checkPart, o.Namespace
	return nil
}

func (l *loader) load(paths []string) error {
	if err := l.configure(paths); err != nil {
		return err
	}
	source, err := l.Opener.OpenRaw(l.Ctx, l.Files[0])
	if err != nil {
		return err
	}
	defer source.Close()
	if err := l.read(source); err != nil {
		return source.WrapError(err)
	}
	l.reportProgress()
	name := source.Name
	if len(l.Files) > 1 {
		name = fmt.Sprintf("%s and %d more", name, len(l.Files)-1)
	}
	return diag.Locate(name, 0, l.finish())
}

// read passes the files to their format.
func (l *loader) read(source *stream.Source) error {
	f, err := l.chooseFormat(source)
	if err != nil {
		return err
	}
	l.options.Format = Format(f.Name)
	switch {
	case !f.MultiFile && len(l.Files) > 1:
		return fmt.Errorf("a graph in the format %s is one file, but %d were given", f.Name, len(l.Files))
	case !f.Columns && (l.Options.Source != "" || l.Options.Target != ""):
		return diag.Suggest(fmt.Errorf("the format %s has no source and target columns to choose", f.Name), diag.Set("Transpose", "", "instead, to swap them"))
	case l.Namespace != 0 && l.options.Format != MediaWiki:
		return diag.RejectOption("Namespace", fmt.Sprint(l.Namespace), "the format %s has no namespaces", f.Name)
	case !f.Weights:
		err = l.CheckNoWeightColumn()
	}
	if err == nil && !f.Binary && !f.Markup && !f.MultiFile {
		err = format.CheckText(source)
	}
	if err != nil {
		return err
	}
	return f.Read(&l.Input, source)
}

// chooseFormat returns the format that the options or the first file select, and
// decodes the file unless that format reads it raw.
func (l *loader) chooseFormat(source *stream.Source) (*format.Format, error) {
	for _, f := range formats {
		if l.options.Format != "" && l.options.Format != Format(f.Name) {
			continue
		}
		if !f.Raw {
			if err := source.Decode(); err != nil {
				return nil, err
			}
		}
		if l.options.Format != "" {
			return f, nil
		}
		if matches, err := f.Detect(&l.Input, source); matches || err != nil {
			return f, err
		}
	}
	return nil, errors.New("unknown format")
}

// checkPart rejects a later part that is a whole graph in a single-file format.
func (l *loader) checkPart(source *stream.Source) error {
	for _, f := range formats {
		if !f.MultiFile && !l.Options.Explicit {
			if matches, _ := f.Detect(&l.Input, source); matches {
				return diag.Errorf(source.Name, 0, "a graph in the format %s cannot be a part of another", f.Name)
			}
		}
	}
	return nil
}

// finish builds the graph and applies the checks that need all of it.
func (l *loader) finish() (err error) {
	if err := l.checkSkippedLines(); err != nil {
		return err
	}
	if l.Graph == nil {
		if l.Graph, err = l.Sink.Build(l.Ctx); err != nil {
			return err
		}
	}
	for _, check := range l.Checks {
		if err := check(l.Graph); err != nil {
			return err
		}
	}
	return l.Graph.Err()
}

// checkSkippedLines rejects so many invalid lines that the format is probably
// wrong: over half of the lines, or over 100 and over a tenth.
func (l *loader) checkSkippedLines() error {
	skipped := l.Scanner.SkippedCount
	if skipped == 0 {
		return nil
	}
	total := skipped + cmp.Or(l.RecordCount, l.Sink.EdgeCount.Load()+l.Sink.OmittedCount())
	if 2*skipped > total || skipped > 100 && 10*skipped > total {
		return diag.RejectOption("SkipBadLines", "", "%d of %d lines are invalid, so the format is probably wrong (the limit is a tenth, or half if that is at most 100); the first is %v",
			skipped, total, describeCause(l.Scanner.FirstSkipped))
	}
	l.Sink.Notef("skipped %s; the first is %v", humanize.FormatCount(skipped, "bad line"), describeCause(l.Scanner.FirstSkipped))
	return nil
}

// describeCause returns the message of err without any remedies.
func describeCause(err error) string {
	if option, ok := errors.AsType[*OptionError](err); ok {
		return strings.Replace(err.Error(), option.Error(), option.Err.Error(), 1)
	}
	return err.Error()
}

func (l *loader) reportProgress() {
	if l.options.Progress != nil && l.progressMutex.TryLock() {
		defer l.progressMutex.Unlock()
		progress := Progress{Read: l.Opener.BytesRead.Load(), Total: l.TotalSize, Edges: l.Sink.EdgeCount.Load()}
		if progress.Total > 0 {
			progress.Total = max(progress.Total, progress.Read)
		}
		l.options.Progress(progress)
	}
}
