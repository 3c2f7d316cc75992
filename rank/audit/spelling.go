package audit

import (
	"bytes"
	"maps"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

// trimURL removes the fragment of a URL, and writes an empty path as "/".
func trimURL(url []byte) []byte {
	if i := bytes.IndexByte(url, '#'); i > 0 {
		url = url[:i]
	}
	if authority, kind := urlhost.Authority(url); kind == urlhost.Absolute && bytes.HasSuffix(url, authority) && bytes.Count(url, []byte("/")) == 2 {
		return append(slices.Clip(url), '/')
	}
	return url
}

// normalizeURL returns the form that all spellings of a URL share, overwriting buffer.
func normalizeURL(buffer, url []byte) []byte {
	if buffer = new(urlhost.Resolver).Resolve(buffer, url); len(buffer) > 0 {
		return buffer
	}
	return append(buffer, trimURL(url)...) // it is not an absolute http or https URL
}

// mergeSpellings makes the spellings of each URL aliases of one: the normalized URL if the
// crawl has it, and otherwise the smallest, so that a page keeps the name that it was given.
func (c *crawl) mergeSpellings(table *urlTable, aliases map[string]ingest.Alias) {
	spellings := map[string][]graph.Node{}
	var normal []byte
	for v := range graph.Node(len(table.ends)) {
		if normal = normalizeURL(normal, table.getURL(v)); !bytes.Equal(normal, table.getURL(v)) {
			spellings[string(normal)] = append(spellings[string(normal)], v)
		}
	}
	c.spellingOf = map[string]graph.Node{}
	for _, normal := range slices.Sorted(maps.Keys(spellings)) {
		target, found := table.lookup(normal)
		if !found {
			smallest := slices.MinFunc(spellings[normal], func(u, v graph.Node) int { return bytes.Compare(table.getURL(u), table.getURL(v)) })
			target = table.intern(string(trimURL(table.getURL(smallest))))
			c.spellingOf[normal] = target
		}
		targetURL := string(table.getURL(target))
		for _, v := range spellings[normal] {
			url, step := string(table.getURL(v)), aliases[targetURL]
			if v == target || aliases[url].Target != "" || step.Kind == ingest.Redirect && step.Target == url {
				continue // the site itself distinguishes the spellings
			}
			// As a redirect, a spelling never represents a cycle of aliases.
			aliases[url] = ingest.Alias{Name: url, Target: targetURL, Kind: ingest.Redirect}
			c.aliasOf[v], c.variants[target] = alias{target: target, isSpelling: true}, append(c.variants[target], v)
		}
	}
}

// findSpelling returns the index of the URL that url is a spelling of.
func (c *crawl) findSpelling(url string) (graph.Node, bool) {
	normal := string(normalizeURL(nil, []byte(url)))
	if v, found := c.spellingOf[normal]; found {
		return v, true
	}
	return c.urls.Lookup(normal)
}
