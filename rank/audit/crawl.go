package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/text/urlhost"
	"github.com/surferrank/surfer/rank"
)

// noPage is the page index of a URL that is not an internal page.
const noPage = math.MaxUint32

// A crawl holds every URL and link as it was read. A URL's index is its node in the
// graph of followed links; URLs that occur in no followed link come after those.
type crawl struct {
	*collector
	urls     *graph.Names
	followed *graph.Adjacency            // between URLs
	nofollow map[graph.Node][]graph.Node // between URLs
	statuses []uint16                    // by URL

	linkedCount int // the URLs below it occur in a link or a node list; the others only in aliases
	aliasOf     map[graph.Node]alias
	finalURL    []graph.Node // by URL: the end of its alias chain, or itself

	site       string
	isInternal []bool                      // by URL
	pageOf     []graph.Node                // by URL: the page that it stands for, or noPage
	urlOfPage  []graph.Node                // by page
	variants   map[graph.Node][]graph.Node // by URL: its other spellings, whose links are its own
	spellingOf map[string]graph.Node       // by normalized URL: the URL that represents it, if that differs
	pageNames  *graph.Names
}

// An alias is one step of a chain.
type alias struct {
	target graph.Node
	kind   ingest.AliasKind
	// isSpelling marks a URL that is its target, written differently. Following it takes no request.
	isSpelling bool
}

func loadCrawl(ctx context.Context, paths []string, opt Options) (*crawl, error) {
	input, c := opt.Input, &crawl{collector: newCollector(opt.Anchors)}
	if input.Group != "" || input.ReverseHosts || input.DenseIDs || input.Undirected || input.Transpose {
		return nil, errors.New("an audit needs the links as they were crawled: it cannot group, reverse, transpose or mirror them")
	}
	ignored := map[ingest.AliasKind]bool{ingest.Redirect: input.IgnoreRedirects, ingest.Canonical: input.IgnoreCanonicals}
	input.Weight, input.IgnoreRedirects, input.IgnoreCanonicals, input.OnLink = ingest.NoWeight, true, true, c.addLink
	input.OnPage = c.addStatus
	input.OnAlias = func(alias ingest.Alias) {
		if !ignored[alias.Kind] {
			c.aliases = append(c.aliases, alias)
		}
	}
	load := opt.Load
	if load == nil {
		load = func(paths []string, options ingest.Options) (*graph.CSR, ingest.Summary, error) {
			return ingest.Load(ctx, paths, options)
		}
	}
	g, _, err := load(paths, input)
	if err != nil {
		return nil, err
	}
	err = c.indexURLs(ctx, g)
	if opt.Load == nil {
		err = errors.Join(err, g.Close())
	}
	if err != nil {
		return nil, err
	}
	return c, c.selectPages(opt.Site)
}

// A urlTable extends the names of a graph.
type urlTable struct {
	base  *graph.Names
	added map[string]graph.Node
	text  []byte
	ends  []uint64
}

func (t *urlTable) append(url []byte) {
	t.text = append(t.text, url...)
	t.ends = append(t.ends, uint64(len(t.text)))
}

func (t *urlTable) getURL(v graph.Node) []byte {
	if v == 0 {
		return t.text[:t.ends[0]]
	}
	return t.text[t.ends[v-1]:t.ends[v]]
}

func (t *urlTable) lookup(url string) (graph.Node, bool) {
	if v, ok := t.base.Lookup(url); ok {
		return v, true
	}
	v, ok := t.added[url]
	return v, ok
}

func (t *urlTable) intern(url string) graph.Node {
	v, ok := t.lookup(url)
	if !ok {
		v, t.added[url] = graph.Node(len(t.ends)), graph.Node(len(t.ends))
		t.append([]byte(url))
	}
	return v
}

// indexURLs numbers all URLs, and resolves their aliases.
func (c *crawl) indexURLs(ctx context.Context, g *graph.CSR) (err error) {
	if c.followed, err = g.OutEdges(ctx); err != nil {
		return err
	}
	table := urlTable{base: g.Names(), added: map[string]graph.Node{}}
	var url []byte
	for v := range graph.Node(g.Nodes()) {
		url = g.Names().Append(url[:0], v)
		table.append(url)
	}
	if err := c.indexNofollowLinks(ctx, &table); err != nil {
		return err
	}
	c.linkedCount = len(table.ends)
	c.aliasOf, c.variants = map[graph.Node]alias{}, map[graph.Node][]graph.Node{}
	aliases := map[string]ingest.Alias{}
	for _, a := range c.aliases {
		if aliases[a.Name].Target == "" { // the first has precedence
			aliases[a.Name], c.aliasOf[table.intern(a.Name)] = a, alias{target: table.intern(a.Target), kind: a.Kind}
		}
	}
	c.mergeSpellings(&table, aliases)
	c.urls, c.finalURL, c.statuses = graph.TextNames(table.text, table.ends), make([]graph.Node, len(table.ends)), make([]uint16, len(table.ends))
	for v := range graph.Node(len(table.ends)) {
		url = c.urls.Append(url[:0], v)
		c.finalURL[v], c.statuses[v] = v, max(c.statuses[v], c.getStatus(url))
		if step := c.aliasOf[v]; step.isSpelling {
			c.statuses[step.target] = max(c.statuses[step.target], c.statuses[v])
		}
	}
	for name, end := range ingest.ResolveAliasChains(aliases) {
		c.finalURL[table.intern(name)] = table.intern(end)
	}
	return g.Err()
}

func (c *crawl) indexNofollowLinks(ctx context.Context, table *urlTable) error {
	g, err := c.collector.nofollow.Build(ctx)
	if err != nil {
		return err
	}
	// The links arrived in any order, so number their URLs by name.
	urls := make([]graph.Node, g.Nodes())
	for _, v := range rank.Top(make([]float64, g.Nodes()), g.Nodes(), g.Names()) {
		urls[v] = table.intern(g.Names().Name(v))
	}
	c.nofollow = map[graph.Node][]graph.Node{}
	for v, row := range g.InRows() {
		for _, u := range row.Nodes {
			c.nofollow[urls[u]] = append(c.nofollow[urls[u]], urls[v])
		}
	}
	return nil
}

// getFollowedTargets returns the targets of a URL's followed links, as written.
func (c *crawl) getFollowedTargets(url graph.Node) (targets []graph.Node) {
	if int(url) < len(c.followed.Offsets)-1 {
		targets = c.followed.Row(url).Nodes
	}
	for _, variant := range c.variants[url] {
		targets = slices.Concat(targets, c.getFollowedTargets(variant))
	}
	return targets
}

// getNofollowTargets returns the targets of a URL's nofollow links, as written.
func (c *crawl) getNofollowTargets(url graph.Node) []graph.Node {
	targets := c.nofollow[url]
	for _, variant := range c.variants[url] {
		targets = slices.Concat(targets, c.nofollow[variant])
	}
	return targets
}

// Special values of a host.
const (
	relativeHost = ""  // a path with no host
	invalidHost  = " " // mailto:, or a malformed URL
)

// findHosts returns the normalized host of each URL.
func (c *crawl) findHosts() []string {
	hosts, cache := make([]string, c.urls.Len()), map[string]string{}
	var url []byte
	for v := range hosts {
		url = c.urls.Append(url[:0], graph.Node(v))
		authority, kind := urlhost.Authority(url)
		host, cached := cache[string(authority)]
		if !cached {
			host, _ = urlhost.Normalize(string(authority))
			cache[string(authority)] = host
		}
		switch {
		case kind == urlhost.Relative, kind == urlhost.Schemeless && !urlhost.HasPublicTLD(host):
			hosts[v] = relativeHost
		default:
			hosts[v] = cmp.Or(host, invalidHost)
		}
	}
	return hosts
}

// selectPages chooses the site, unless one is given, and numbers its pages.
func (c *crawl) selectPages(site string) (err error) {
	hosts := c.findHosts()
	if site == "" {
		c.site = c.findMainDomain(hosts)
	} else {
		authority, _ := urlhost.Authority([]byte(site))
		if c.site, err = urlhost.Normalize(string(authority)); err != nil {
			return fmt.Errorf("site %q: expected a host or domain: %w", site, err)
		}
	}
	var pages urlTable
	var url []byte
	c.pageOf, c.isInternal = make([]graph.Node, len(hosts)), make([]bool, len(hosts))
	isLinked := scc.NewSet(len(hosts), c.finalURL[:c.linkedCount]) // not, say, the target of an image's redirect
	for v, host := range hosts {
		url, c.pageOf[v] = c.urls.Append(url[:0], graph.Node(v)), noPage
		if host == relativeHost && c.site != relativeHost {
			return fmt.Errorf("the URL %q has no host, but the pages of %s do: expected absolute URLs", url, c.site)
		}
		subdomain, hasSuffix := strings.CutSuffix(host, c.site)
		c.isInternal[v] = hasSuffix && (subdomain == "" || c.site != "" && strings.HasSuffix(subdomain, "."))
		if c.isInternal[v] && isLinked.Has(graph.Node(v)) {
			c.pageOf[v], c.urlOfPage = graph.Node(len(c.urlOfPage)), append(c.urlOfPage, graph.Node(v))
			pages.append(url)
		}
	}
	for v, final := range c.finalURL {
		c.pageOf[v] = c.pageOf[final]
	}
	if c.linkedCount == 0 {
		return errors.New("the crawl has no page: expected hyperlinks with a source URL and a target URL")
	}
	if len(c.urlOfPage) == 0 {
		return fmt.Errorf("the crawl has no page on the site %q", c.site)
	}
	c.pageNames = graph.TextNames(pages.text, pages.ends)
	return nil
}

// findMainDomain returns the registrable domain with the most source pages.
func (c *crawl) findMainDomain(hosts []string) (main string) {
	hostCounts, domainCounts := map[string]int{}, map[string]int{}
	for v, host := range hosts {
		if host != invalidHost && len(c.getFollowedTargets(graph.Node(v)))+len(c.nofollow[graph.Node(v)]) > 0 {
			hostCounts[host]++
		}
	}
	for host, count := range hostCounts {
		domainCounts[urlhost.Domain(host, true)] += count
	}
	for _, domain := range slices.Sorted(maps.Keys(domainCounts)) {
		if domainCounts[domain] > domainCounts[main] {
			main = domain
		}
	}
	return main
}

// resolveURL returns the index of a URL of the crawl, or an error that suggests the nearest.
func (c *crawl) resolveURL(url string) (graph.Node, error) {
	if v, ok := c.findSpelling(url); ok {
		return v, nil
	}
	_, err := c.urls.Resolve(url)
	if unknown, ok := errors.AsType[*graph.UnknownNodeError](err); ok && unknown.Nearest != "" {
		return 0, fmt.Errorf("%q is not in the crawl: did you mean %q?", url, unknown.Nearest)
	}
	return 0, fmt.Errorf("%q is not in the crawl", url)
}

// resolvePage returns the page that a URL stands for.
func (c *crawl) resolvePage(url string) (graph.Node, error) {
	v, err := c.resolveURL(url)
	if err != nil {
		return 0, err
	}
	if c.pageOf[v] == noPage {
		return 0, fmt.Errorf("%q is not a page of %s", url, c.site)
	}
	return c.pageOf[v], nil
}

// findHome returns the page of url, or if that is empty the best page that a root URL
// stands for, or else the best page with the shortest path.
func (c *crawl) findHome(url string, scores []float64) (home graph.Node, err error) {
	if url != "" {
		if home, err = c.resolvePage(url); err != nil {
			return 0, fmt.Errorf("home page: %w", err)
		}
		return home, nil
	}
	shortest := math.MaxInt
	var buffer []byte
	for v, page := range c.pageOf {
		if page == noPage {
			continue
		}
		buffer = c.urls.Append(buffer[:0], graph.Node(v))
		if length := len(getPath(buffer)); length < shortest || length == shortest && scores[page] > scores[home] {
			home, shortest = page, length
		}
	}
	return home, nil
}
