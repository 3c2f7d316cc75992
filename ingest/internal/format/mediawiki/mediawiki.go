// Package mediawiki reads the link graph of a wiki from the SQL dumps of its tables.
//
// The tables page, redirect and linktarget become maps from ids and titles to articles.
// The much larger table pagelinks is then streamed through them into the graph builder.
package mediawiki

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/scan"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// Format reads MediaWiki SQL dumps.
var Format = format.Format{Name: "mediawiki", Detect: detect, Read: read, MultiFile: true}

// An article is a node plus 1, and 0 is no article. Nodes are in order of page id.
type article = graph.Node

// A wiki is the state of one load.
type wiki struct {
	*format.Input
	tables dump
	budget *memory.Budget
	mutex  sync.Mutex // held to merge the rows of a block

	titles               *graph.Names
	pageIDs              titleMap     // of articles and redirects
	sources, targets     idMap        // by page id: its own article, and the one that a link to it counts for
	linkTargets          idMap        // by lt_id
	lostCount, loopCount atomic.Int64 // links from articles that reach no article, or their own
}

func read(in *format.Input, first *stream.Source) error {
	if s := &in.Sink; len(in.NodeFiles) > 0 || s.DenseIDs || s.ReverseHosts || s.Group != "" {
		return errors.New("the nodes of a MediaWiki dump are its article titles: node files, dense ids and the grouping or reversal of hosts do not apply")
	}
	w := &wiki{Input: in, tables: dump{}, budget: memory.NewBudget(in.Sink.Memory, parallel.ResolveThreadCount(in.Sink.Threads))}
	defer w.tables.close()
	if err := w.tables.open(in, first); err != nil {
		return err
	}
	required := []string{"page", "pagelinks"}
	if !in.Sink.IgnoreRedirects {
		required = append(required, "redirect")
	}
	steps := []func() error{w.readPages}
	if links := w.tables["pagelinks"]; links == nil || slices.Contains(links.columns, "pl_target_id") {
		required, steps = append(required, "linktarget"), append(steps, w.readLinkTargets)
	}
	if err := w.tables.require(required...); err != nil {
		return err
	}
	for _, step := range append(steps, w.readLinks) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// collectRows converts the rows of a table in parallel, and passes the results of each
// block to merge, one block at a time. convert receives the indices of the named columns.
func collectRows[T any](w *wiki, name string, columnNames []string, convert func(r *row, columns []int, id uint32) (T, bool), merge func([]T) error) error {
	columns, err := w.tables[name].findColumns(columnNames...)
	if err != nil {
		return err
	}
	buffers := make([][]T, parallel.ResolveThreadCount(w.Sink.Threads))
	return w.tables[name].readRows(w.Input, func(block *scan.Block) rowVisitor {
		results := buffers[block.Worker][:0]
		return rowVisitor{func(r *row) error {
			id, err := r.getID(columns[0])
			if result, keep := convert(r, columns, id); keep {
				results = append(results, result)
			}
			return err
		}, func() error {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			buffers[block.Worker] = results
			return merge(results)
		}}
	})
}

// A pageRow is an article or, if it has no title, a redirect in any namespace.
type pageRow struct {
	titleEntry
	title []byte
}

// pageMemory is the memory for a pageRow in the maps, in bytes, apart from its title.
const pageMemory = 96

func (w *wiki) readPages() error {
	var articles []pageRow
	var redirects []uint32
	var entries []titleEntry
	err := collectRows(w, "page", []string{"page_id", "page_namespace", "page_title", "page_is_redirect"}, func(r *row, columns []int, id uint32) (page pageRow, keep bool) {
		if r.values[columns[3]].number == 0 || w.Sink.IgnoreRedirects {
			if r.values[columns[1]].number != int64(w.Namespace) {
				return page, false
			}
			page.title = append([]byte{}, r.getString(columns[2])...)
		}
		page.titleEntry = newTitleEntry(r, columns[1], columns[2], id)
		return page, true
	}, func(pages []pageRow) error {
		size := pageMemory * len(pages)
		for _, page := range pages {
			entries = append(entries, page.titleEntry)
			if page.title == nil {
				redirects = append(redirects, page.id)
			} else {
				articles, size = append(articles, page), size+2*len(page.title)
			}
		}
		return w.budget.Reserve("indexing the titles that were read so far", int64(size))
	})
	if err != nil {
		return err
	}
	if len(articles) == 0 {
		return diag.Locate(w.tables["page"].source.Name, 0, diag.RejectOption("Namespace", fmt.Sprint(w.Namespace), "the namespace has no articles"))
	}
	slices.SortFunc(articles, func(a, b pageRow) int {
		if a.id != b.id {
			return cmp.Compare(a.id, b.id)
		}
		return bytes.Compare(a.title, b.title)
	})
	w.pageIDs = newTitleMap(entries)
	var text []byte
	var ends []uint64
	for _, page := range articles {
		if page.id != 0 && w.pageIDs.getID(page.titleEntry) == page.id && w.sources.get(page.id) == 0 && len(page.title) > 0 {
			text = append(text, page.title...)
			ends = append(ends, uint64(len(text)))
			w.sources.set(page.id, article(len(ends)))
			w.targets.set(page.id, article(len(ends)))
		}
	}
	w.titles = graph.TextNames(text, ends)
	if w.Sink.IgnoreRedirects {
		return nil
	}
	return w.readRedirects(redirects)
}

// readRedirects sets the targets of the pages with the given ids. A redirect has none if its
// chain is a cycle, or ends in another wiki or namespace or at a missing page.
func (w *wiki) readRedirects(ids []uint32) error {
	var next idMap // page ids, not articles
	interwikiColumn := slices.Index(w.tables["redirect"].columns, "rd_interwiki")
	err := collectRows(w, "redirect", []string{"rd_from", "rd_namespace", "rd_title"}, func(r *row, columns []int, id uint32) (titleEntry, bool) {
		return newTitleEntry(r, columns[1], columns[2], id), interwikiColumn < 0 || len(r.getString(interwikiColumn)) == 0
	}, func(entries []titleEntry) error {
		for _, entry := range entries {
			next.set(entry.id, max(next.get(entry.id), w.pageIDs.getID(entry)))
		}
		return nil
	})
	followedCount := 0
	var chain []uint32
	for _, id := range ids {
		for chain = chain[:0]; w.targets.get(id) == 0 && next.get(id) != 0; {
			target := next.get(id)
			next.set(id, 0) // so that a cycle ends
			id, chain = target, append(chain, id)
		}
		if target := w.targets.get(id); target != 0 {
			for _, member := range chain {
				w.targets.set(member, target)
			}
			followedCount += len(chain)
		}
	}
	w.Sink.Notef("followed %s", humanize.FormatCount(followedCount, "redirect"))
	return err
}

func (w *wiki) readLinkTargets() error {
	w.targets.compact()
	var targets []article
	return collectRows(w, "linktarget", []string{"lt_id", "lt_namespace", "lt_title"}, func(r *row, columns []int, id uint32) (titleEntry, bool) {
		return newTitleEntry(r, columns[1], columns[2], id), true
	}, func(entries []titleEntry) error {
		targets = w.appendTargets(targets[:0], entries)
		for i, target := range targets {
			if target != 0 {
				w.linkTargets.set(entries[i].id, target)
			}
		}
		return nil
	})
}

// appendTargets appends the article that a link to each title counts for.
func (w *wiki) appendTargets(targets []article, titles []titleEntry) []article {
	start := len(targets)
	for _, title := range titles {
		targets = append(targets, w.pageIDs.getID(title))
	}
	for i, id := range targets[start:] {
		targets[start+i] = w.targets.get(id)
	}
	return targets
}
