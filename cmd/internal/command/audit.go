package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surferrank/surfer/cmd/internal/cli"
	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
	"github.com/surferrank/surfer/internal/text/table"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/audit"
)

type auditFlags struct {
	input                                       *cli.Input
	opt                                         audit.Options
	htmlPath, findingsPath, addPath, removePath string
	suggestURL                                  string
	top                                         int
}

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit FILE...",
		Short: "Audit a site's internal links: scores, depth, faults and what-if",
		Long: `Audit the internal links of one site, from a crawl export, a WARC file or any list
of URL pairs. Add --nodes sitemap.xml to find orphan pages.

Only internal pages are ranked. External and nofollow links dilute the page that
carries them, and pass nothing on. Redirects and canonical URLs are followed.`,
		Example: `  surfer audit all_inlinks.csv --nodes sitemap.xml -o pages.csv --html report.html
  surfer audit all_inlinks.csv --add-links planned.csv -o pages.csv
  surfer audit all_inlinks.csv --suggest https://example.org/pricing/`,
		Args: cli.RequireFiles,
	}
	f, flags := &auditFlags{opt: audit.DefaultOptions()}, cmd.Flags()
	flags.StringVar(&f.htmlPath, "html", "", "write a self-contained report to `FILE`")
	flags.StringVar(&f.findingsPath, "findings", "", "write a table of every finding to `FILE`")
	flags.StringVar(&f.opt.Site, "site", "", "the `HOST` or domain whose URLs are internal (default: the domain with the most source pages)")
	flags.StringVar(&f.opt.Home, "home", "", "the `URL` at depth 0 (default: the site's root)")
	flags.StringVar(&f.addPath, "add-links", "", "try adding the source and target URLs in `FILE`")
	flags.StringVar(&f.removePath, "remove-links", "", "try removing the links in `FILE`")
	flags.StringVar(&f.suggestURL, "suggest", "", "instead of all pages, list those from which one new link would raise `URL` most")
	flags.IntVar(&f.top, "top", 0, "write only the first `K` rows (default: every page, or 20 suggestions)")
	cli.AddDampingFlag(cmd, &f.opt.Damping)
	cli.Register(cmd, f.run)
	f.input = cli.InputFlags(cmd)
	for _, name := range []string{"weight", "decimal", "dense-ids", "repeats", "loops", "undirected", "transpose", "reverse-hosts", "group", "private-suffixes"} {
		_ = flags.MarkHidden(name) // they do not apply to an audit
	}
	return cmd
}

func (f *auditFlags) run(r *cli.Run, args []string) (err error) {
	if err := cmp.Or(r.CheckAtLeast("top", 1), cli.CheckDamping(f.opt.Damping, args)); err != nil {
		return err
	}
	var htmlFile io.Writer
	var findings *table.Writer
	var errs [4]error
	if f.htmlPath != "" {
		htmlFile, errs[0] = r.CreateFile(f.htmlPath)
	}
	if f.findingsPath != "" {
		findings, errs[1] = r.NewTableFile(f.findingsPath, table.Text("issue"), table.Text("url"), table.Float("stake"), table.Int("status"), table.Int("pages"), table.Text("leads_to"))
	}
	if f.addPath != "" {
		f.opt.AddLinks, errs[2] = audit.ReadLinks(r.Ctx, f.addPath)
	}
	if f.removePath != "" {
		f.opt.RemoveLinks, errs[3] = audit.ReadLinks(r.Ctx, f.removePath)
	}
	f.opt.Input = f.input.Options()
	if err := cmp.Or(cmp.Or(errs[:]...), r.LimitMemory(f.opt.Input.Memory)); err != nil {
		return cli.NameFlags(err)
	}
	f.opt.Input.Threads, f.opt.Input.Memory, f.opt.Anchors = r.Threads, r.Memory, htmlFile != nil
	f.opt.Load = func(paths []string, options ingest.Options) (*graph.CSR, ingest.Summary, error) {
		defer r.ShowProgress("auditing")
		return r.Load(paths, options)
	}
	a, unproved := audit.Run(r.Ctx, args, f.opt)
	if edit, ok := errors.AsType[*audit.EditError](unproved); ok {
		return fmt.Errorf("%s: %w", map[bool]string{false: f.addPath, true: f.removePath}[edit.Removal], edit)
	}
	if unproved != nil && !errors.Is(unproved, rank.ErrNotConverged) {
		return unproved
	}
	summarizeAudit(r, a)
	var target graph.Node
	var suggestions []audit.Suggestion
	if f.suggestURL == "" {
		err = f.writePages(r, a)
	} else if target, suggestions, err = a.Suggest(r.Ctx, f.suggestURL, cmp.Or(f.top, 20)); err != nil {
		return fmt.Errorf("--suggest: %w", err)
	} else {
		err = writeSuggestions(r, a, target, suggestions)
	}
	if err == nil && findings != nil {
		err = findings.Rows(r.Ctx, len(a.Findings), func(row *table.Row, i int) {
			finding := a.Findings[i]
			row.Text(finding.Issue.String()).Text(finding.URL).Float(finding.Stake).IntOrEmpty(finding.Status, 0).IntOrEmpty(finding.PageCount, 0).Text(strings.Join(finding.Chain, " "))
		})
	}
	if err == nil && htmlFile != nil {
		err = a.WriteHTML(htmlFile, target, suggestions)
	}
	return cmp.Or(err, unproved)
}

func summarizeAudit(r *cli.Run, a *audit.Audit) {
	totals := slices.DeleteFunc(a.SummarizeFindings(), func(total audit.IssueTotal) bool { return total.Count == 0 })
	r.Report("site", a.Site)
	r.Report("pages", len(a.Pages))
	r.Report("error_bound", a.ErrorBound)
	r.Report("findings", totals)
	r.Notef("audited %s of %s from %s, with %s internal, %s external and %s", humanize.FormatCount(len(a.Pages), "page"), cmp.Or(a.Site, "the site"), a.Names.Name(a.Home),
		humanize.FormatCount(a.InternalLinks, ""), humanize.FormatCount(a.ExternalLinks, ""), humanize.FormatCount(a.NofollowLinks, "nofollow link"))
	for _, t := range totals {
		r.Notef("  %s: %s, with %.3g%% of the score at stake", t.Issue, humanize.FormatCount(t.Count, ""), 100*t.Stake)
	}
}

func (f *auditFlags) writePages(r *cli.Run, a *audit.Audit) error {
	columns := []table.Column{
		table.Text("url"), table.Int("position"), table.Int("link_score"), table.Float("score"), table.Int("in_links"), table.Int("out_links"),
		table.Int("depth"), table.Int("status"), table.Text("issues"),
	}
	hasEdits := f.addPath != "" || f.removePath != ""
	if hasEdits {
		columns = slices.Concat(columns, []table.Column{table.Float("score_before"), table.Int("position_before"), table.Float("relative_change")})
	}
	order := a.Order()
	if f.top > 0 {
		order, r.TerminalRows = order[:min(f.top, len(order))], 0
	}
	return r.NewTable(columns...).Rows(r.Ctx, len(order), func(row *table.Row, i int) {
		page := &a.Pages[order[i]]
		row.Name(a.Names, order[i]).Int(int64(page.Position)).Int(int64(page.LinkScore)).Float(page.Score).Int(int64(page.InLinks)).Int(int64(page.OutLinks)).
			IntOrEmpty(page.Depth, -1).IntOrEmpty(page.Status, 0).Text(page.Issues.String())
		if hasEdits {
			row.Float(page.ScoreBefore).Int(int64(page.PositionBefore)).Float((page.Score - page.ScoreBefore) / page.ScoreBefore)
		}
	})
}

func writeSuggestions(r *cli.Run, a *audit.Audit, target graph.Node, suggestions []audit.Suggestion) error {
	score := a.Pages[target].Score
	r.Notef("%s scores %.4g, at position %s; each gain is for that link alone", a.Names.Name(target), score, humanize.FormatCount(a.Pages[target].Position, ""))
	r.TerminalRows = 0
	w := r.NewTable(table.Text("source"), table.Text("target"), table.Float("gain"), table.Float("relative_gain"))
	return w.Rows(r.Ctx, len(suggestions), func(row *table.Row, i int) {
		row.Name(a.Names, suggestions[i].Page).Name(a.Names, target).Float(suggestions[i].Gain).Float(suggestions[i].Gain / score)
	})
}
