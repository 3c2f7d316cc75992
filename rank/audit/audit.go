// Package audit analyses the internal links of one site: each page's PageRank, click
// depth and link counts, the faults that waste PageRank, and the effect of adding or
// removing links.
//
// Only internal pages are ranked. A page divides its score equally among the distinct
// pages that it links to, other than itself. External and nofollow links take their
// share, but pass it to no page. A link to a redirected or non-canonical URL counts
// for the URL that it stands for.
package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/algo/scc"
	"github.com/surferrank/surfer/internal/algo/vec"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/text/urlhost"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/compare"
)

// Options configures [Run]. Start from [DefaultOptions].
type Options struct {
	// Input says how to read the files. Its Threads and Memory apply to the whole audit.
	// Options that change the links or the URLs, such as Group, are an error.
	Input ingest.Options
	// Load replaces [ingest.Load], for a front end that reports on the loading. It may be nil.
	Load func(paths []string, options ingest.Options) (*graph.CSR, ingest.Summary, error)

	// Site is a host or domain; URLs on it or its subdomains are internal. The default is
	// the registrable domain with the most source pages.
	Site    string
	Home    string  // the URL at depth 0; the default is the site's root URL
	Damping float64 // default 0.85
	Tol     float64 // largest total-variation error of the scores; default 1e-9

	// AddLinks and RemoveLinks are edits to try. Every URL must be in the crawl.
	AddLinks, RemoveLinks []Link
	// Anchors keeps link texts for [Audit.WriteHTML], if the crawl has at most four
	// million distinct links with one.
	Anchors bool

	fromDefaults bool
}

// DefaultOptions returns damping 0.85 and tolerance 1e-9.
func DefaultOptions() Options { return Options{Damping: 0.85, Tol: 1e-9, fromDefaults: true} }

// A Link is a hyperlink between two URLs.
type Link struct{ Source, Target string }

// A Page is an internal URL that stands for itself.
type Page struct {
	Score             float64 // PageRank among the internal pages
	Position          int     // from 1; tied pages share the smallest
	LinkScore         int     // the score on a logarithmic scale, from 0 for the lowest page to 100
	InLinks, OutLinks int     // distinct other internal pages, by followed links
	Depth             int     // followed links from the home page; −1 if unreachable
	Status            int     // the HTTP status code; 0 if unknown
	Issues            Issues

	ScoreBefore    float64 // without the edits of Options.AddLinks and RemoveLinks
	PositionBefore int
}

// An Audit describes a site, with any edits applied.
type Audit struct {
	Site       string       // empty if the URLs are paths with no host
	Names      *graph.Names // the URL of each page
	Pages      []Page
	Home       graph.Node
	Findings   []Finding // by descending Stake
	Edited     bool
	ErrorBound float64 // of the scores, in total variation

	// The numbers of distinct links from pages: to pages, to other sites, and nofollow.
	InternalLinks, ExternalLinks, NofollowLinks int64

	options Options
	crawl   *crawl
	links   *siteLinks
	scores  []float64
}

// Run audits the site in a crawl export, a WARC file or any list of URL pairs. If the
// tolerance is not reached, it returns the audit and an error that wraps [rank.ErrNotConverged].
func Run(ctx context.Context, paths []string, opt Options) (*Audit, error) {
	if err := errors.Join(model.CheckDampingIsSet(opt.Damping, opt.fromDefaults), model.CheckDamping(opt.Damping), model.CheckTolerance(opt.Tol)); err != nil {
		return nil, err
	}
	c, err := loadCrawl(ctx, paths, opt)
	if err != nil {
		return nil, err
	}
	a := &Audit{Site: c.site, Names: c.pageNames, Pages: make([]Page, c.pageNames.Len()), Edited: len(opt.AddLinks)+len(opt.RemoveLinks) > 0, options: opt, crawl: c}
	edits, err := c.resolveEdits(opt.AddLinks, opt.RemoveLinks)
	if err != nil {
		return nil, err
	}
	if err := a.rankPages(ctx, nil); err != nil {
		return nil, err
	}
	if a.Home, err = c.findHome(opt.Home, a.scores); err != nil {
		return nil, err
	}
	for v := range a.Pages {
		page := &a.Pages[v]
		page.ScoreBefore, page.PositionBefore, page.Status = page.Score, page.Position, int(c.statuses[c.urlOfPage[v]])
	}
	if a.Edited {
		if err := a.rankPages(ctx, edits); err != nil {
			return nil, err
		}
	}
	a.InternalLinks, a.ExternalLinks, a.NofollowLinks = int64(len(a.links.Nodes)), a.links.externalCount, a.links.nofollowCount
	a.countLinks()
	a.measureDepths()
	if err := a.collectFindings(ctx); err != nil {
		return nil, err
	}
	if a.ErrorBound > opt.Tol {
		return a, fmt.Errorf("%w: the error bound is %.2g", rank.ErrNotConverged, a.ErrorBound)
	}
	return a, nil
}

// rankPages builds the links with the edits applied, and sets each page's score and position.
func (a *Audit) rankPages(ctx context.Context, edits map[graph.Node]linkEdit) (err error) {
	if a.links, err = a.crawl.buildLinks(ctx, edits, a.options.Input.BuildOptions); err != nil {
		return err
	}
	// The sink is dangling and so feeds every page equally: removing it only rescales
	// the scores, by at most 1/(1−α) for a large site and twice that for a small one.
	opt := rank.DefaultOptions()
	opt.Damping, opt.Tol, opt.Threads, opt.Memory = a.options.Damping, a.options.Tol*(1-a.options.Damping)/4, a.options.Input.Threads, a.options.Input.Memory
	result, err := rank.PageRank(ctx, a.links.graph, opt)
	if err != nil && !errors.Is(err, rank.ErrNotConverged) {
		return err
	}
	a.scores = result.Scores[:len(a.Pages)]
	total := vec.SumSlice(a.scores)
	a.ErrorBound = max(a.ErrorBound, 2*result.ErrorBound/total+32*model.Roundoff)
	for v := range a.scores {
		a.scores[v] /= total
	}
	lowest, highest := slices.Min(a.scores), slices.Max(a.scores)
	for v, position := range compare.ComputePositions(a.scores) {
		page := &a.Pages[v]
		page.Score, page.Position, page.LinkScore = a.scores[v], int(position), 100
		if highest-lowest > 2*a.ErrorBound {
			page.LinkScore = int(math.Round(100 * math.Log(page.Score/lowest) / math.Log(highest/lowest)))
		}
	}
	return nil
}

func (a *Audit) countLinks() {
	inLinks := make([]uint32, len(a.Pages))
	for _, v := range a.links.Nodes {
		inLinks[v]++
	}
	for v := range a.Pages {
		a.Pages[v].InLinks, a.Pages[v].OutLinks = int(inLinks[v]), len(a.links.Row(graph.Node(v)).Nodes)
	}
}

// measureDepths runs a breadth-first search from the home page.
func (a *Audit) measureDepths() {
	for v := range a.Pages {
		a.Pages[v].Depth = -1
	}
	seen := scc.NewSet(len(a.Pages), []graph.Node{a.Home})
	for depth, level := 0, []graph.Node{a.Home}; len(level) > 0; depth++ {
		var next []graph.Node
		slices.Sort(level) // reads the rows sequentially
		for _, u := range level {
			a.Pages[u].Depth = depth
			for _, v := range a.links.Row(u).Nodes {
				if !seen.Has(v) {
					seen.Add(v)
					next = append(next, v)
				}
			}
		}
		level = next
	}
}

// getLinkFlow returns the score that each link of page u carries.
func (a *Audit) getLinkFlow(u graph.Node) float64 {
	return a.options.Damping * a.scores[u] / float64(a.links.graph.OutDegree(u))
}

// Order returns the pages by descending score, and then by URL.
func (a *Audit) Order() []graph.Node { return rank.Top(a.scores, len(a.scores), a.Names) }

// getPath returns what follows the host of a URL.
func getPath(url []byte) []byte {
	if authority, kind := urlhost.Authority(url); kind == urlhost.Absolute || kind == urlhost.Schemeless && len(authority) < len(url) {
		_, url, _ = bytes.Cut(url, authority)
	}
	return url
}
