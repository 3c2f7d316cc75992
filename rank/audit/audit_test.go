package audit

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

const shop = "https://shop.example"

func auditSample(t *testing.T, opt Options) *Audit {
	t.Helper()
	a, err := Run(t.Context(), []string{"testdata/crawl.csv"}, opt)
	testutil.AssertNoError(t, err)
	return a
}

func auditText(t *testing.T, text string, opt Options) (*Audit, error) {
	opt.Input.Stdin = strings.NewReader(text)
	return Run(t.Context(), []string{"-"}, opt)
}

func getPage(t *testing.T, a *Audit, url string) Page {
	t.Helper()
	v, err := a.Names.Resolve(url)
	testutil.AssertNoError(t, err)
	return a.Pages[v]
}

// assertScores iterates y = 1 + αPᵀy on maps. links lists the distinct targets of
// each page; a target that is not a key passes nothing on.
func assertScores(t *testing.T, a *Audit, links map[string][]string) {
	t.Helper()
	y, total := map[string]float64{}, 0.0
	for range 250 {
		next := map[string]float64{}
		for page, targets := range links {
			next[page]++
			for _, target := range targets {
				next[target] += 0.85 * y[page] / float64(len(targets))
			}
		}
		y = next
	}
	for page := range links {
		total += y[page]
	}
	distance := 0.0
	for page := range links {
		distance += math.Abs(getPage(t, a, page).Score-y[page]/total) / 2
	}
	if len(a.Pages) != len(links) || distance > a.ErrorBound+1e-14 || a.ErrorBound > 1e-9 {
		t.Errorf("actual %d pages with error %g and bound %g, expected %d pages", len(a.Pages), distance, a.ErrorBound, len(links))
	}
}

func getSampleLinks() map[string][]string {
	const blog = "https://blog.shop.example"
	return map[string][]string{
		shop + "/":    {shop + "/a/1", shop + "/a/2", "external", "nofollow"},
		shop + "/a/1": {shop + "/", shop + "/gone", shop + "/a/2", blog + "/t1"},
		shop + "/a/2": {shop + "/loop1", shop + "/a/1"},
		blog + "/t1":  {blog + "/t2"}, blog + "/t2": {blog + "/t1"},
		shop + "/</script>": {shop + "/hidden"},
		shop + "/hidden":    nil, shop + "/gone": nil, shop + "/login": nil, shop + "/loop1": nil,
	}
}

func TestPagesAndFindings(t *testing.T) {
	a := auditSample(t, DefaultOptions())
	assertScores(t, a, getSampleLinks())
	for path, expected := range map[string]string{
		"/":          "1 2 0 200 redirect_chain",
		"/a/1":       "2 4 1 200 broken_link non_canonical_link",
		"/a/2":       "2 2 1 200 redirect_link redirect_loop",
		"/gone":      "1 0 2 404 ",
		"/login":     "0 0 -1 200 orphan dead_end",
		"/hidden":    "1 0 -1 0 unreachable not_crawled",
		"/</script>": "0 1 -1 0 orphan",
	} {
		p := getPage(t, a, shop+path)
		if actual := fmt.Sprint(p.InLinks, p.OutLinks, p.Depth, p.Status, p.Issues); actual != expected {
			t.Errorf("%s: actual %q, expected %q", path, actual, expected)
		}
	}
	score := func(url string) float64 { return getPage(t, a, url).Score }
	expected := map[string]float64{
		"closed_trap https://blog.shop.example/t1": score("https://blog.shop.example/t1") + score("https://blog.shop.example/t2"),
		"redirect_chain /old /older /a/2":          0.85 * score(shop+"/") / 4,
		"redirect_link /moved /a/1":                0.85 * score(shop+"/a/2") / 2,
		"redirect_loop /loop1 /loop2 /loop1":       0.85 * score(shop+"/a/2") / 2,
		"redirect_loop /loop2 /loop1 /loop2":       0,
		"broken_link /gone":                        0.85 * score(shop+"/a/1") / 4,
		"non_canonical_link /a/2?sort=1 /a/2":      0.85 * score(shop+"/a/1") / 4,
		"orphan /login":                            score(shop + "/login"), "dead_end /login": score(shop + "/login"), "orphan /</script>": score(shop + "/</script>"),
		"unreachable /hidden": score(shop + "/hidden"), "not_crawled /hidden": score(shop + "/hidden"),
	}
	actual := map[string]float64{}
	for i, finding := range a.Findings {
		actual[strings.ReplaceAll(strings.Join(append([]string{finding.Issue.String(), finding.URL}, finding.Chain...), " "), shop, "")] = finding.Stake
		if i > 0 && finding.Stake > a.Findings[i-1].Stake {
			t.Errorf("finding %d is out of order", i)
		}
	}
	if !maps.EqualFunc(actual, expected, func(x, y float64) bool { return math.Abs(x-y) < 1e-15 }) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
	order := a.Order()
	if a.Site != "shop.example" || a.Pages[order[0]].LinkScore != 100 || a.Pages[order[len(order)-1]].LinkScore != 0 {
		t.Errorf("actual site %q and pages %+v", a.Site, a.Pages)
	}
}

func TestSpellingsAndCanonicalCycles(t *testing.T) {
	opt := DefaultOptions()
	opt.Home = "HTTPS://shop.example:443"
	a, err := auditText(t, strings.ReplaceAll(`Type,Source,Destination,Follow
Hyperlink,@/,@/a,true
Hyperlink,@/,@/%d1%8f,true
Hyperlink,@/,@/caf%c3%a9,true
Hyperlink,@/a/,https://SHOP.example/,true
Hyperlink,@/%D1%8F,@/café#menu,true
Hyperlink,@/café,@/a/,true
Hyperlink,@/café,@/login,false
Hyperlink,@/login,@/,true
HTML Canonical,@/,@,true
HTML Canonical,@/%D1%8F,@/%d1%8f,true
HTML Canonical,@/a/,@/a,true
HTTP Redirect,@/a,@/a/,true
`, "@", shop), opt)
	testutil.AssertNoError(t, err)
	const cafe, letter = shop + "/caf%c3%a9", shop + "/%D1%8F"
	assertScores(t, a, map[string][]string{
		shop + "/": {shop + "/a/", letter, cafe}, shop + "/a/": {shop + "/"}, letter: {cafe}, cafe: {shop + "/a/", "nofollow"}, shop + "/login": {shop + "/"},
	})
	var actual []string
	for _, finding := range a.Findings {
		actual = append(actual, fmt.Sprint(finding.Issue, " ", finding.URL, finding.Chain))
	}
	if expected := []string{"redirect_link " + shop + "/a[" + shop + "/a/]", "orphan " + shop + "/login[]"}; !slices.Equal(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestWhatIf(t *testing.T) {
	opt, links := DefaultOptions(), getSampleLinks()
	opt.AddLinks = []Link{{shop + "/older", shop + "/hidden"}, {shop + "/", shop + "/login"}}
	opt.RemoveLinks = []Link{{shop + "/a/1", shop + "/gone"}, {shop + "/", "https://other.example/"}}
	links[shop+"/a/2"] = append(links[shop+"/a/2"], shop+"/hidden")
	links[shop+"/"] = []string{shop + "/a/1", shop + "/a/2", shop + "/login"}
	links[shop+"/a/1"] = slices.Delete(links[shop+"/a/1"], 1, 2)
	a, before := auditSample(t, opt), auditSample(t, DefaultOptions())
	assertScores(t, a, links)
	if page := getPage(t, a, shop+"/hidden"); page.Depth != 2 || page.ScoreBefore != getPage(t, before, shop+"/hidden").Score || getPage(t, a, shop+"/a/1").Issues.Has(BrokenLink) {
		t.Errorf("actual %+v and %+v", page, a.Findings)
	}
	for expected, link := range map[string]Link{
		`"https://shop.example/hiden" is not in the crawl: did you mean "https://shop.example/hidden"?`: {shop + "/", shop + "/hiden"},
		"is not a page of shop.example": {"https://other.example/", shop + "/"},
		"does not link to":              {shop + "/", shop + "/gone"},
	} {
		opt.RemoveLinks = []Link{link}
		_, err := Run(t.Context(), []string{"testdata/crawl.csv"}, opt)
		if edit, ok := errors.AsType[*EditError](err); !ok || !edit.Removal || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %s", err, expected)
		}
	}
}

func TestSiteAndHomeOptions(t *testing.T) {
	opt := DefaultOptions()
	opt.Site, opt.Home = "https://Blog.Shop.Example/", "https://blog.shop.example/t2"
	if a := auditSample(t, opt); len(a.Pages) != 2 || a.Names.Name(a.Home) != opt.Home || len(a.Findings) != 0 {
		t.Errorf("actual %+v", a)
	}
	a, err := auditText(t, "/a /\n/ /a\n/ https://other.example/\n", DefaultOptions())
	testutil.AssertNoError(t, err)
	assertScores(t, a, map[string][]string{"/": {"/a", "external"}, "/a": {"/"}})
	for expected, text := range map[string]string{"expected absolute URLs": shop + "/ /a\n", "no page": ""} {
		if _, err := auditText(t, text, DefaultOptions()); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: actual %v, expected %s", text, err, expected)
		}
	}
}

func TestSuggestionsMatchFullSolves(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, pageCount := range []int{3, 12, 150} {
		text := "Type,Source,Destination,Follow\n"
		for i := range 3 * pageCount {
			text += fmt.Sprintf("Hyperlink,%s/%d,%[1]s/%[3]d,%v\n", shop, min(i, r.IntN(pageCount)), r.IntN(1+r.IntN(pageCount)), r.IntN(6) > 0)
		}
		a := testutil.Must(auditText(t, text, DefaultOptions()))
		url := a.Names.Name(a.Order()[len(a.Pages)/2])
		target, suggestions, err := a.Suggest(t.Context(), url, 5)
		testutil.AssertNoError(t, err)
		gains := make([]float64, len(a.Pages))
		for u := range graph.Node(len(a.Pages)) {
			opt := DefaultOptions()
			opt.AddLinks = []Link{{a.Names.Name(u), url}}
			page := testutil.Must(auditText(t, text, opt)).Pages[target]
			gains[u] = page.Score - page.ScoreBefore
		}
		best := slices.DeleteFunc(slices.Sorted(slices.Values(gains)), func(gain float64) bool { return gain < 1e-9 })
		if len(suggestions) != min(5, len(best)) {
			t.Fatalf("%d pages: actual %v, expected the best of %v", pageCount, suggestions, best)
		}
		for i, s := range suggestions {
			if math.Abs(s.Gain-gains[s.Page]) > 1e-8 || math.Abs(s.Gain-best[len(best)-1-i]) > 1e-8 {
				t.Errorf("%d pages, suggestion %d: actual %+v, with true gain %v; expected gain %v", pageCount, i, s, gains[s.Page], best[len(best)-1-i])
			}
		}
	}
}

func TestScoresOfRealExport(t *testing.T) {
	path := testutil.DataPath(t, "seo/nabillemen-2019/all_outlinks.csv")
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(testutil.Must(os.ReadFile(path))), "\ufeff")))
	reader.FieldsPerRecord = -1
	rows, redirects := testutil.Must(reader.ReadAll())[2:], map[string]string{}
	for _, row := range rows {
		if strings.HasSuffix(row[0], "Redirect") {
			redirects[row[1]] = row[2]
		}
	}
	resolve := func(url string) string {
		for redirects[url] != "" && redirects[url] != url {
			url = redirects[url]
		}
		url, _, _ = strings.Cut(url, "#")
		return url
	}
	links := map[string][]string{}
	for _, follow := range []string{"true", "false"} {
		for _, row := range rows {
			if row[0] != "AHREF" || row[8] != follow {
				continue
			}
			source, target := resolve(row[1]), resolve(row[2])
			if strings.HasSuffix(strings.Split(target, "/")[2], "catalystdigital.com") {
				links[target] = slices.Clip(links[target])
			}
			if target != source && !slices.Contains(links[source], target) && !slices.Contains(links[source], target+" nofollow") {
				links[source] = append(links[source], target+map[string]string{"false": " nofollow"}[follow])
			}
		}
	}
	assertScores(t, testutil.Must(Run(t.Context(), []string{path}, DefaultOptions())), links)
}

func TestReportInChromium(t *testing.T) {
	opt := DefaultOptions()
	opt.Anchors, opt.AddLinks = true, []Link{{shop + "/a/2", shop + "/"}}
	a := auditSample(t, opt)
	target, suggestions, err := a.Suggest(t.Context(), shop+"/hidden", 3)
	var page strings.Builder
	testutil.AssertNoError(t, errors.Join(err, a.WriteHTML(&page, target, suggestions)))
	actual := testutil.InspectPage(t, page.String(), `
		all("details").forEach(details => details.open = true)
		const firstURL = () => all("#pages tbody bdi")[0].textContent, search = all("#search")[0], values = [firstURL()]
		all("#pages th")[1].click(); all("#pages th")[1].click()
		values.push(firstURL())
		search.value = "GONE"; search.oninput(); all("#pages tbody tr")[0].click()
		return [...values, all(".in-links bdi").map(e => e.textContent).join(""), all("img, link, iframe, [src], [href]").length + " active",
			all("section").length + " sections", all("#findings bdi").some(e => e.textContent.endsWith("/</"+"script>"))]`)
	expected := "https://blog.shop.example/t1|" + shop + "/loop1|" + shop + "/a/1 “<img src=x onerror=alert(1)>”|0 active|6 sections|true|fits\n"
	if actual != expected+expected {
		t.Errorf("at phone and desktop widths the browser found\n%sexpected each to be\n%s", actual, expected)
	}
}

func ExampleRun() {
	a, err := Run(context.Background(), []string{"testdata/crawl.csv"}, DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	finding := a.Findings[0]
	fmt.Printf("%s of %d pages at %s, with %.0f%% of the score\n", finding.Issue, finding.PageCount, finding.URL, 100*finding.Stake)
	// Output: closed_trap of 2 pages at https://blog.shop.example/t1, with 57% of the score
}
