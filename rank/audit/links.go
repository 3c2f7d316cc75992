package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// A linkEdit changes the links of one page. Its targets are final URLs.
type linkEdit struct{ added, removed []graph.Node }

// ReadLinks reads a list of URL pairs, in any format of [ingest.Load]. An empty list is an error.
func ReadLinks(ctx context.Context, path string) (links []Link, err error) {
	g, _, err := ingest.Load(ctx, []string{path}, ingest.Options{Weight: ingest.NoWeight})
	if option, ok := errors.AsType[*ingest.OptionError](err); ok {
		// The options that it suggests apply to the crawl, not to this file.
		cause := strings.Replace(err.Error(), option.Error(), option.Err.Error(), 1)
		return nil, fmt.Errorf(`%s: expected the columns "source" and "target", under a header with those names`, cause)
	}
	if err != nil {
		return nil, err
	}
	for v, row := range g.InRows() {
		for _, u := range row.Nodes {
			links = append(links, Link{g.Names().Name(u), g.Names().Name(v)})
		}
	}
	if err := g.Close(); err != nil || len(links) > 0 {
		return links, err
	}
	return nil, fmt.Errorf("%s: no links: expected a source URL and a target URL on each line", path)
}

// An EditError reports a link that cannot be added or removed.
type EditError struct {
	Removal bool
	Err     error
}

func (e *EditError) Error() string {
	return fmt.Sprintf("cannot %s a link: %v", map[bool]string{false: "add", true: "remove"}[e.Removal], e.Err)
}

func (e *EditError) Unwrap() error { return e.Err }

// resolveEdits returns the edits by page.
func (c *crawl) resolveEdits(added, removed []Link) (map[graph.Node]linkEdit, error) {
	edits := map[graph.Node]linkEdit{}
	for i, link := range slices.Concat(added, removed) {
		isRemoval := i >= len(added)
		source, err := c.resolvePage(link.Source)
		if err != nil {
			return nil, &EditError{isRemoval, err}
		}
		target, err := c.resolveURL(link.Target)
		if err != nil {
			return nil, &EditError{isRemoval, err}
		}
		edit, sourceURL := edits[source], c.urlOfPage[source]
		isTarget := func(v graph.Node) bool { return c.finalURL[v] == c.finalURL[target] }
		switch {
		case !isRemoval:
			edit.added = append(edit.added, c.finalURL[target])
		case slices.ContainsFunc(c.getFollowedTargets(sourceURL), isTarget) || slices.ContainsFunc(c.getNofollowTargets(sourceURL), isTarget):
			edit.removed = append(edit.removed, c.finalURL[target])
		default:
			return nil, &EditError{true, fmt.Errorf("%q does not link to %q", link.Source, link.Target)}
		}
		edits[source] = edit
	}
	return edits, nil
}

// siteLinks holds the distinct followed links between pages.
type siteLinks struct {
	graph.Adjacency // out-edges, by page
	// graph has the same edges, and one from a page to an extra sink node for each of
	// its links that passes nothing on.
	graph                        *graph.CSR
	edits                        map[graph.Node]linkEdit
	externalCount, nofollowCount int64
}

func (c *crawl) buildLinks(ctx context.Context, edits map[graph.Node]linkEdit, resources graph.BuildOptions) (*siteLinks, error) {
	const chunkPages = 2048
	type chunk struct {
		targets                      []graph.Node
		externalCount, nofollowCount int64
	}
	pageCount := len(c.urlOfPage)
	sink, chunks := graph.Node(pageCount), make([]chunk, (pageCount+chunkPages-1)/chunkPages)
	links := &siteLinks{edits: edits, Offsets: make([]int64, pageCount+1)}
	builder := graph.NewBuilder(graph.BuildOptions{Threads: resources.Threads})
	lastSources := make([][]graph.Node, parallel.ResolveThreadCount(resources.Threads)) // by worker and URL: the last page that linked to it, plus 1
	err := parallel.For(ctx, resources.Threads, len(chunks), func(worker, k int) error {
		if lastSources[worker] == nil {
			lastSources[worker] = memory.Make[graph.Node](c.urls.Len())
		}
		lastSource, chunk := lastSources[worker], &chunks[k]
		var sources, lossSources []graph.Node
		for u := graph.Node(k * chunkPages); u < min(sink, graph.Node((k+1)*chunkPages)); u++ {
			url, edit, start := c.urlOfPage[u], edits[u], len(sources)
			addLinks := func(targets []graph.Node, lossCount *int64) {
				for _, target := range targets {
					final := c.finalURL[target]
					if lastSource[final] == u+1 {
						continue
					}
					lastSource[final] = u + 1
					if page := c.pageOf[final]; page == noPage || lossCount == &chunk.nofollowCount {
						lossSources = append(lossSources, u)
						*lossCount++
					} else {
						sources, chunk.targets = append(sources, u), append(chunk.targets, page)
					}
				}
			}
			lastSource[url] = u + 1
			addLinks(edit.added, &chunk.externalCount)
			for _, target := range edit.removed {
				lastSource[target] = u + 1
			}
			addLinks(c.getFollowedTargets(url), &chunk.externalCount)
			addLinks(c.getNofollowTargets(url), &chunk.nofollowCount)
			links.Offsets[u+1] = int64(len(sources) - start)
		}
		builder.AddBatch(2*uint64(k), sources, chunk.targets, nil)
		builder.AddBatch(2*uint64(k)+1, lossSources, slices.Repeat([]graph.Node{sink}, len(lossSources)), nil)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for u := range pageCount {
		links.Offsets[u+1] += links.Offsets[u]
	}
	links.Nodes = memory.Make[graph.Node](int(links.Offsets[pageCount]))
	for k, chunk := range chunks {
		copy(links.Nodes[links.Offsets[k*chunkPages]:], chunk.targets)
		links.externalCount, links.nofollowCount = links.externalCount+chunk.externalCount, links.nofollowCount+chunk.nofollowCount
	}
	links.graph, err = builder.Build(ctx, graph.DenseNames(pageCount+1))
	return links, err
}
