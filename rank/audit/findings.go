package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/algo/scc"
)

// An Issue is a kind of fault.
type Issue uint8

// The issues. The first five concern a page or group of pages, and the others the
// links to a URL.
const (
	Orphan           Issue = iota // no followed link leads to the page
	Unreachable                   // it has links, but no path from the home page
	DeadEnd                       // it has no followed link to another page
	NotCrawled                    // the crawl has status codes, but neither one nor any link for this page
	ClosedTrap                    // a group of pages, without the home page, that no followed link leaves
	BrokenLink                    // the target, or the end of its redirects, has a 4xx or 5xx status
	RedirectLink                  // the target redirects once
	RedirectChain                 // it redirects more than once
	RedirectLoop                  // its redirects never end
	NonCanonicalLink              // it names another URL as canonical
	issueCount
)

// String returns the name that the table of pages uses.
func (i Issue) String() string {
	return [issueCount]string{"orphan", "unreachable", "dead_end", "not_crawled", "closed_trap", "broken_link", "redirect_link", "redirect_chain", "redirect_loop", "non_canonical_link"}[i]
}

// Issues is a set of [Issue]. A page has a link issue if one of its links does.
type Issues uint16

// Has reports whether issue is in s.
func (s Issues) Has(issue Issue) bool { return s&(1<<issue) != 0 }

// String joins the names of the issues with spaces.
func (s Issues) String() string {
	var names []string
	for issue := range issueCount {
		if s.Has(issue) {
			names = append(names, issue.String())
		}
	}
	return strings.Join(names, " ")
}

// A Finding is one occurrence of an issue.
type Finding struct {
	Issue Issue
	URL   string // the page, the best page of a trap, or the target of the links
	// Stake is the score of the page or the trap, or the score that the links carry.
	Stake  float64
	Status int      // of URL, or for a broken link of the end of its redirects; 0 if unknown
	Chain  []string // the URLs that URL redirects or is canonicalised to, in order
	// PageCount is the number of pages that link to URL, or that are in the trap, and
	// Pages lists the best few of them.
	PageCount int
	Pages     []graph.Node

	isInternal bool
}

const maxExamplePages = 3

func (a *Audit) addPage(finding *Finding, v graph.Node) {
	a.Pages[v].Issues |= 1 << finding.Issue
	finding.PageCount++
	i := len(finding.Pages)
	for i > 0 && a.scores[v] > a.scores[finding.Pages[i-1]] {
		i--
	}
	if i < maxExamplePages {
		finding.Pages = slices.Insert(finding.Pages[:min(len(finding.Pages), maxExamplePages-1)], i, v)
	}
}

func (a *Audit) collectFindings(ctx context.Context) error {
	hasStatuses := slices.Max(a.crawl.statuses) > 0
	for v := range a.Pages {
		page := &a.Pages[v]
		isCrawled := !hasStatuses || page.Status > 0 || a.links.graph.OutDegree(graph.Node(v)) > 0
		for issue, applies := range [...]bool{
			Orphan:      page.InLinks == 0 && page.Depth < 0,
			Unreachable: page.InLinks > 0 && page.Depth < 0,
			DeadEnd:     page.OutLinks == 0 && page.Status < 300 && isCrawled,
			NotCrawled:  !isCrawled,
		} {
			if applies {
				page.Issues |= 1 << issue
				a.Findings = append(a.Findings, Finding{Issue: Issue(issue), URL: a.Names.Name(graph.Node(v)), Stake: page.Score, Status: page.Status})
			}
		}
	}
	if err := a.findTraps(ctx); err != nil {
		return err
	}
	a.findLinkIssues()
	slices.SortFunc(a.Findings, func(x, y Finding) int {
		if x.Stake != y.Stake {
			return cmp.Compare(y.Stake, x.Stake)
		}
		return cmp.Or(cmp.Compare(x.Issue, y.Issue), strings.Compare(x.URL, y.URL))
	})
	return nil
}

func (a *Audit) findTraps(ctx context.Context) error {
	// A graph and its reverse have the same strong components.
	components, closedInReverse, err := scc.Find(ctx, a.links.Offsets, a.links.Nodes, nil, a.options.Input.Threads)
	if err != nil {
		return err
	}
	isOpen := make([]bool, len(closedInReverse))
	isOpen[components[a.Home]] = true
	for u, c := range components {
		if !isOpen[c] {
			targets := a.links.Row(graph.Node(u)).Nodes
			isOpen[c] = len(targets) == 0 || slices.ContainsFunc(targets, func(v graph.Node) bool { return components[v] != c })
		}
	}
	traps := map[uint32]*Finding{}
	for v, c := range components {
		if !isOpen[c] {
			traps[c] = cmp.Or(traps[c], &Finding{Issue: ClosedTrap})
			traps[c].Stake += a.scores[v]
			a.addPage(traps[c], graph.Node(v))
		}
	}
	for trap := range maps.Values(traps) {
		trap.URL = a.Names.Name(trap.Pages[0])
		a.Findings = append(a.Findings, *trap)
	}
	return nil
}

// classifyTarget returns the finding that a link to url would be, if any.
func (c *crawl) classifyTarget(url graph.Node) (finding Finding, found bool) {
	const maxChainLength = 20
	finding.Status, finding.Issue = int(c.statuses[url]), NonCanonicalLink
	visited, redirectCount := []graph.Node{url}, 0
	for step, ok := c.aliasOf[url]; ok && len(visited) <= maxChainLength; step, ok = c.aliasOf[step.target] {
		if last := visited[len(visited)-1]; last == c.finalURL[url] && step.kind == ingest.Canonical {
			break // a page whose canonical URL leads back to it
		}
		if !step.isSpelling {
			finding.Chain = append(finding.Chain, c.urls.Name(step.target))
		}
		if !step.isSpelling && step.kind == ingest.Redirect {
			redirectCount++
			finding.Issue = min(RedirectLink+Issue(redirectCount-1), RedirectChain)
		}
		if slices.Contains(visited, step.target) {
			if redirectCount > 0 {
				finding.Issue = RedirectLoop
			}
			break
		}
		visited = append(visited, step.target)
	}
	switch finalStatus := int(c.statuses[c.finalURL[url]]); {
	case finalStatus >= 400 && finalStatus < 600:
		finding.Issue, finding.Status = BrokenLink, finalStatus
	case !c.isInternal[url] && c.pageOf[url] == noPage:
		return finding, false // another site's redirects cost this one nothing
	case finding.Chain == nil && finalStatus/100 == 3 && finalStatus != 304:
		finding.Issue = RedirectLink // the crawl does not say where it leads
	case finding.Chain == nil:
		return finding, false
	}
	finding.URL, finding.isInternal = c.urls.Name(url), c.isInternal[url]
	return finding, true
}

// findLinkIssues attributes to each faulty target the score that its followed links carry.
func (a *Audit) findLinkIssues() {
	c := a.crawl
	var findings []Finding
	indexOf, isFaulty := map[graph.Node]int{}, scc.NewSet(c.urls.Len())
	for url := range graph.Node(c.urls.Len()) {
		if step, isAlias := c.aliasOf[url]; step.isSpelling || !isAlias && c.statuses[url] < 300 {
			continue
		}
		if finding, found := c.classifyTarget(url); found {
			for _, spelling := range append([]graph.Node{url}, c.variants[url]...) {
				indexOf[spelling] = len(findings)
				isFaulty.Add(spelling)
			}
			findings = append(findings, finding)
		}
	}
	lastSource := slices.Repeat([]graph.Node{noPage}, len(findings))
	for u := graph.Node(0); len(findings) > 0 && int(u) < len(a.Pages); u++ {
		edit := a.links.edits[u]
		for _, targets := range [][]graph.Node{edit.added, c.getFollowedTargets(c.urlOfPage[u])} {
			for _, target := range targets {
				if !isFaulty.Has(target) || lastSource[indexOf[target]] == u || slices.Contains(edit.removed, c.finalURL[target]) {
					continue
				}
				i := indexOf[target]
				lastSource[i] = u
				a.addPage(&findings[i], u)
				if c.pageOf[target] != u { // a link to the page itself carries nothing
					findings[i].Stake += a.getLinkFlow(u)
				}
			}
		}
	}
	for _, finding := range findings {
		if finding.PageCount > 0 || finding.isInternal && (finding.Issue == RedirectChain || finding.Issue == RedirectLoop) {
			a.Findings = append(a.Findings, finding)
		}
	}
}

// MarshalText returns the name of the issue.
func (i Issue) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// An IssueTotal sums the findings of one issue.
type IssueTotal struct {
	Issue Issue   `json:"issue"`
	Count int     `json:"count"`
	Stake float64 `json:"stake"`
}

// SummarizeFindings returns a total for every issue, by descending stake.
func (a *Audit) SummarizeFindings() []IssueTotal {
	totals := make([]IssueTotal, issueCount)
	for issue := range issueCount {
		totals[issue].Issue = issue
	}
	for _, finding := range a.Findings {
		totals[finding.Issue].Count++
		totals[finding.Issue].Stake += finding.Stake
	}
	slices.SortStableFunc(totals, func(x, y IssueTotal) int { return cmp.Or(cmp.Compare(y.Stake, x.Stake), cmp.Compare(y.Count, x.Count)) })
	return totals
}
