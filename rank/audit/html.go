package audit

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/report"
	"github.com/surferrank/surfer/internal/text/escape"
	"github.com/surferrank/surfer/internal/text/urlhost"
)

//go:embed page.html
var pageTemplate string

// The limits that keep the report small enough for a browser.
const (
	maxReportPages    = 200_000
	maxReportFindings = 50 // of each issue
	maxInLinks        = 5
	maxDirectories    = 15
	maxFlowSections   = 8
	maxChartDepth     = 12
)

// pageData is the data of pageTemplate.
type pageData struct {
	*Audit
	Damping      float64
	Groups       []findingGroup
	ClearChecks  string // the issues with no finding
	DepthChart   report.Chart
	Depths       []pageGroup
	Directories  []pageGroup
	Flow         flowDiagram
	Movers       []mover
	Target       string
	Suggestions  []mover
	Table        tableData
	OmittedPages int
}

// A findingGroup is the findings of one issue.
type findingGroup struct {
	Title, Advice, Unit string
	IssueTotal
	Findings []Finding
}

var issueTexts = [issueCount]findingGroup{
	Orphan:           {Title: "Orphan pages", Unit: "page", Advice: "No followed link leads to these pages. Link to them from related pages, or remove them from the sitemap."},
	Unreachable:      {Title: "Pages unreachable from the home page", Unit: "page", Advice: "These pages have links, but only from pages that cannot be reached from the home page."},
	DeadEnd:          {Title: "Dead ends", Unit: "page", Advice: "These pages pass none of their score to other pages. Add links to related pages; files such as PDFs appear here too."},
	NotCrawled:       {Title: "Pages that were not crawled", Unit: "page", Advice: "The crawl did not fetch these pages, so their links are unknown and they pass nothing on. If there are many, crawl again without a limit."},
	ClosedTrap:       {Title: "Closed traps", Unit: "group", Advice: "These groups of pages link only to each other, and keep the score that enters them. Add a link back to the rest of the site."},
	BrokenLink:       {Title: "Links to 4xx and 5xx pages", Unit: "URL", Advice: "The score that these links carry is lost. Fix or remove the links, or redirect the URL."},
	RedirectLink:     {Title: "Links through redirects", Unit: "URL", Advice: "Each visit takes an extra request. Link to the final URL."},
	RedirectChain:    {Title: "Redirect chains", Unit: "URL", Advice: "These URLs redirect more than once. Link to the final URL, and make each redirect lead straight to it."},
	RedirectLoop:     {Title: "Redirect loops", Unit: "URL", Advice: "These redirects never reach a page. Make one of them lead out of the loop."},
	NonCanonicalLink: {Title: "Links to non-canonical URLs", Unit: "URL", Advice: "The target names another URL as canonical. Link to that one."},
}

// A pageGroup is the pages at one depth or in one directory.
type pageGroup struct {
	Name             string
	Count            int
	Score, PageShare float64
}

type mover struct {
	Page
	URL    string
	Change float64
}

// tableData is the table of pages for the page's script, by column and in score order.
type tableData struct {
	URLs       []string   `json:"urls"`
	Numbers    [][7]int   `json:"numbers"` // position, link score, in-links, out-links, depth, status, issues
	Scores     []float32  `json:"scores"`
	InLinks    [][][2]int `json:"inLinks"` // the row of the source, and an index in Anchors
	Flows      []float32  `json:"flows"`   // the score that each link of the page carries
	Anchors    []string   `json:"anchors"`
	IssueNames []string   `json:"issueNames"`
}

// WriteHTML writes the audit as one page that loads nothing. If there are suggestions,
// from [Audit.Suggest], it lists them for the target page.
func (a *Audit) WriteHTML(w io.Writer, target graph.Node, suggestions []Suggestion) error {
	order := a.Order()
	data := pageData{Audit: a, Damping: a.options.Damping, Groups: a.groupFindings(), OmittedPages: max(0, len(order)-maxReportPages)}
	var titles []string
	for _, group := range data.Groups {
		if group.Count == 0 {
			titles = append(titles, strings.ToLower(group.Title[:1])+group.Title[1:])
		}
	}
	data.ClearChecks = strings.Join(titles, "; ")
	data.addDepths()
	data.addSections()
	data.addTable(order[:len(order)-data.OmittedPages])
	if a.Edited {
		data.addMovers(order)
	}
	for _, suggestion := range suggestions {
		data.Target = a.Names.Name(target)
		data.Suggestions = append(data.Suggestions, mover{URL: a.Names.Name(suggestion.Page), Page: a.Pages[suggestion.Page], Change: suggestion.Gain / a.scores[target]})
	}
	return report.WritePage(w, pageTemplate, data)
}

func (a *Audit) groupFindings() (groups []findingGroup) {
	for _, total := range a.SummarizeFindings() {
		group := issueTexts[total.Issue]
		group.IssueTotal = total
		for _, finding := range a.Findings {
			if finding.Issue == total.Issue && len(group.Findings) < maxReportFindings {
				group.Findings = append(group.Findings, finding)
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func (d *pageData) addToGroup(group *pageGroup, page Page) {
	group.Count, group.Score, group.PageShare = group.Count+1, group.Score+page.Score, float64(group.Count+1)/float64(len(d.Pages))
}

func (d *pageData) addDepths() {
	var groups [maxChartDepth + 2]pageGroup // the last is the unreachable pages
	for _, page := range d.Pages {
		d.addToGroup(&groups[(min(page.Depth, maxChartDepth)+len(groups))%len(groups)], page)
	}
	scores := report.Series{Name: "of the score", Color: report.Palette[0], Markers: true}
	pages := report.Series{Name: "of the pages", Color: report.Gray, Markers: true}
	for depth, group := range groups {
		group.Name = cmp.Or(map[int]string{maxChartDepth: fmt.Sprint(depth, " or more"), maxChartDepth + 1: "unreachable"}[depth], fmt.Sprint(depth))
		if group.Count > 0 {
			d.Depths = append(d.Depths, group)
		}
		if group.Count > 0 && depth <= maxChartDepth {
			scores.X, scores.Y, pages.Y = append(scores.X, float64(depth)), append(scores.Y, 100*group.Score), append(pages.Y, 100*group.PageShare)
		}
	}
	pages.X = scores.X
	d.DepthChart = report.Chart{
		Title: "Score and pages by depth", Series: []report.Series{scores, pages},
		X: report.NewLinearAxis("clicks from the home page", 0, 4), Y: report.NewLinearAxis("percent", 0, 10),
	}
}

// getSection returns a page's first directory, after its host if that is not homeHost.
func getSection(url, homeHost []byte) string {
	path, _, _ := bytes.Cut(getPath(url), []byte("?"))
	directory := "/"
	if first, _, ok := bytes.Cut(bytes.TrimPrefix(path, []byte("/")), []byte("/")); ok {
		directory += string(first) + "/"
	}
	if host, kind := urlhost.Authority(url); kind == urlhost.Absolute && !bytes.Equal(host, homeHost) {
		return string(host) + directory
	}
	return directory
}

// addSections groups the pages by directory, and sums the flow between the largest groups.
func (d *pageData) addSections() {
	homeHost, _ := urlhost.Authority(d.Names.Append(nil, d.Home))
	groups, groupOf := map[string]*pageGroup{}, make([]*pageGroup, len(d.Pages))
	sections, sizes := make([]string, len(d.Pages)), map[string]int{}
	for v := range sections {
		sections[v] = getSection(d.Names.Append(nil, graph.Node(v)), homeHost)
		sizes[sections[v]]++
	}
	for v, page := range d.Pages {
		name := sections[v]
		if sizes[name] == 1 { // a page such as /contact/ is not a section
			name = name[:strings.IndexByte(name, '/')+1]
		}
		groups[name] = cmp.Or(groups[name], &pageGroup{Name: name})
		groupOf[v] = groups[name]
		d.addToGroup(groupOf[v], page)
	}
	sorted := slices.SortedFunc(maps.Values(groups), func(x, y *pageGroup) int { return cmp.Or(cmp.Compare(y.Score, x.Score), cmp.Compare(x.Name, y.Name)) })
	flowIndex, names := map[*pageGroup]uint8{}, []string{}
	for i, group := range sorted {
		if i <= maxDirectories {
			d.Directories = append(d.Directories, *group)
		} else {
			other := &d.Directories[maxDirectories]
			*other = pageGroup{"all others", other.Count + group.Count, other.Score + group.Score, other.PageShare + group.PageShare}
		}
		flowIndex[group] = uint8(min(i, maxFlowSections))
		if i <= maxFlowSections {
			names = append(names, group.Name)
		} else {
			names[maxFlowSections] = "all others"
		}
	}
	sectionOf := make([]uint8, len(d.Pages))
	for v, group := range groupOf {
		sectionOf[v] = flowIndex[group]
	}
	var flows flowMatrix
	for u := range graph.Node(len(d.Pages)) {
		targets, linkCount := d.links.Row(u).Nodes, d.links.graph.OutDegree(u)
		if linkCount > 0 {
			flow, row := d.getLinkFlow(u), &flows[sectionOf[u]]
			for _, v := range targets {
				row[sectionOf[v]] += flow
			}
			row[len(names)] += flow * float64(linkCount-len(targets))
		}
	}
	d.Flow = layOutFlows(&flows, names)
}

func (d *pageData) addMovers(order []graph.Node) {
	const count = 20
	getChange := func(v graph.Node) float64 { return d.Pages[v].Score/d.Pages[v].ScoreBefore - 1 }
	order = slices.SortedStableFunc(slices.Values(order), func(u, v graph.Node) int { return cmp.Compare(math.Abs(getChange(v)), math.Abs(getChange(u))) })
	for _, v := range order[:min(count, len(order))] {
		d.Movers = append(d.Movers, mover{URL: d.Names.Name(v), Page: d.Pages[v], Change: getChange(v)})
	}
}

func (d *pageData) addTable(order []graph.Node) {
	t, rowOf := &d.Table, slices.Repeat([]int{-1}, len(d.Pages))
	t.InLinks, t.Anchors = make([][][2]int, len(order)), []string{""}
	for issue := range issueCount {
		t.IssueNames = append(t.IssueNames, issue.String())
	}
	var sources []graph.Node
	for row, v := range order {
		page, flow := d.Pages[v], 0.0
		if page.OutLinks > 0 {
			flow, sources = d.getLinkFlow(v), append(sources, v)
		}
		rowOf[v], t.URLs = row, append(t.URLs, escape.Printable(d.Names.Name(v)))
		t.Numbers = append(t.Numbers, [...]int{page.Position, page.LinkScore, page.InLinks, page.OutLinks, page.Depth, page.Status, int(page.Issues)})
		t.Scores, t.Flows = append(t.Scores, float32(page.Score)), append(t.Flows, float32(flow))
	}
	// In descending order of flow, the first links to reach a page are its strongest.
	slices.SortStableFunc(sources, func(u, v graph.Node) int { return cmp.Compare(t.Flows[rowOf[v]], t.Flows[rowOf[u]]) })
	anchorIndex := map[string]int{"": 0}
	for _, u := range sources {
		for _, v := range d.links.Row(u).Nodes {
			row := rowOf[v]
			if row < 0 || len(t.InLinks[row]) == maxInLinks {
				continue
			}
			anchor := d.crawl.getAnchor(d.Names.Append(nil, u), d.Names.Append(nil, v))
			if _, known := anchorIndex[anchor]; !known {
				anchorIndex[anchor], t.Anchors = len(t.Anchors), append(t.Anchors, escape.Printable(anchor))
			}
			t.InLinks[row] = append(t.InLinks[row], [2]int{rowOf[u], anchorIndex[anchor]})
		}
	}
}
