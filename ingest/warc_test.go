package ingest

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/testutil"
)

// formatRecord returns a record for a path of http://s, captured on a day from 1 to 9.
func formatRecord(recordType, path string, day int, fields, block string) string {
	return fmt.Sprintf("WARC/1.1\r\nWARC-Type: %s\r\nWARC-Target-URI: http://s%s\r\nWARC-Date: 2024-01-0%dT00:00:00Z\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n",
		recordType, path, day, fields, len(block), block)
}

const htmlHeader = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"

func formatPage(path, headers, body string) string {
	return formatRecord("response", path, 2, "", htmlHeader+headers+"\r\n"+body)
}

func formatRedirect(path, location string) string {
	return formatRecord("response", path, 2, "", "HTTP/1.1 301 Moved\r\nLocation: "+location+"\r\nContent-Type: text/html\r\n\r\n<a href=/body>")
}

func encodeText[Writer io.WriteCloser](newWriter func(io.Writer) Writer, members ...string) string {
	var output bytes.Buffer
	for _, member := range members {
		writer := newWriter(&output)
		testutil.Must(io.WriteString(writer, member))
		_ = writer.Close() // a buffer cannot fail
	}
	return output.String()
}

func formatWACZ(method uint16, name, content string) string {
	var output bytes.Buffer
	archive := zip.NewWriter(&output)
	testutil.Must(archive.Create("datapackage.json"))
	testutil.Must(io.WriteString(testutil.Must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})), content))
	_ = archive.Close() // a buffer cannot fail
	return output.String()
}

// runCrawlCases is runCases, in which a "/" that starts a node stands for "http://s/".
func runCrawlCases(t *testing.T, cases []loadCase) {
	t.Helper()
	for i := range cases {
		if c := &cases[i]; !strings.HasPrefix(c.expected, "!") {
			c.expected = strings.NewReplacer(" /", " http://s/", ">/", ">http://s/").Replace(" " + c.expected)[1:]
		}
	}
	runCases(t, cases)
}

func TestWARCLinks(t *testing.T) {
	const link, nofollow = "<a href=/b>", `<a href=b rel="noopener NoFollow"><a rel=ugc href=c><a rel=sponsored href=d><a rel=me href=e>`
	newFlateWriter := func(w io.Writer) *flate.Writer { return testutil.Must(flate.NewWriter(w, 1)) }
	newZstdWriter := func(w io.Writer) *zstd.Encoder { return testutil.Must(zstd.NewWriter(w)) }
	compressed := encodeText(gzip.NewWriter, link)
	original := formatRecord("response", "/x/a", 1, "WARC-Payload-Digest: sha1:A\r\n", htmlHeader+"\r\n<a href=b>")
	aliases := formatPage("/a", "", "<a href=r><a href=c>") + formatRedirect("/r", "r2") + formatRedirect("/r2", "/b") + formatPage("/c", "", "<link rel=canonical href=d><a href=e>")
	const wat = `{"Envelope":{"WARC-Header-Metadata":{"WARC-Type":"response","WARC-Date":"2024-01-01T00:00:00Z"},"Payload-Metadata":{"HTTP-Response-Metadata":{"Response-Message":{"Status":"%d"},%s}}}}`
	formatWAT := func(path string, status int, members string) string {
		return formatRecord("metadata", path, 9, "Content-Type: application/json\r\n", fmt.Sprintf(wat, status, members))
	}
	runCrawlCases(t, []loadCase{
		{name: "elements", text: formatPage("/a", "", `<A HREF='b#x'><area href="c?x=1&amp;y&copy=2"><img src=d><!-- <a href=e> --><script>"<a href=f>"</script><a href=#top><a href="mailto:a@b">`),
			expected: "/a>/b /a>/c?x=1&y&copy=2", note: "1 within a page"},
		{name: "base", text: formatPage("/a", "", `<a href=b><base href=/x/><base href=/y/>`), expected: "/a>/x/b"},
		{name: "nofollow", text: formatPage("/a", "", nofollow), expected: "/a>/e", note: "3 nofollow"},
		{name: "keep nofollow", text: formatPage("/a", "", nofollow), options: Options{KeepNofollow: true}, expected: "/a>/b /a>/c /a>/d /a>/e"},
		{name: "robots", text: formatPage("/a", "", link+`<meta content="noindex,nofollow" name=ROBOTS>`) + formatPage("/c", "X-Robots-Tag: none\r\n", link) +
			formatPage("/d", "X-Robots-Tag: otherbot: nofollow\r\n", link), expected: "/a /c /d>/b"},
		{name: "aliases", text: aliases, expected: "/a>/b /a>/d", note: "followed 2 redirects and 1 canonical URL"},
		{name: "ignored aliases", text: aliases, options: ignoreAliases, expected: "/a>/c /a>/r /c>/e"},
		{name: "canonical header", text: formatPage("/a", "", link) + formatPage("/b", "Link: </p>; rel=preload, </c>; rel=\"canonical\"\r\n", ""), expected: "/a>/c"},
		{name: "hosts", text: formatPage("/a", "", link) + formatRedirect("/b", "//T.org:80"), options: Options{Group: ByHost}, expected: "s>t.org"},
		{name: "redirect to itself", text: formatRedirect("/a", "/a") + original + formatRedirect("/x/a", "a"), expected: "/x/a>/x/b"},
		{name: "latest capture", text: original + formatPage("/x/a", "", link) + original, expected: "/x/a>/b"},
		{name: "later error", text: original + formatRecord("response", "/x/a", 3, "", "HTTP/1.1 404 \r\nContent-Type: text/html\r\n\r\n"+link) + formatPage("/c", "", ""), expected: "/c"},
		{name: "not modified", text: original + formatRecord("response", "/x/a", 3, "", "HTTP/1.1 304 Not Modified\r\n\r\n"), expected: "/x/a>/x/b"},
		{name: "revisit by digest", text: formatRecord("revisit", "/y/a", 3, "WARC-Payload-Digest: sha1:A\r\n", htmlHeader+"\r\n") + original + formatPage("/y/a", "", link), expected: "/x/a>/x/b /y/a>/y/b"},
		{name: "revisit by URL", text: original + formatRecord("revisit", "/y/a", 3, "WARC-Refers-To-Target-URI: http://s/x/a\r\n", ""), expected: "/x/a>/x/b /y/a>/y/b"},
		{name: "revisit alone", text: original + formatRecord("revisit", "/x/a", 3, "WARC-Payload-Digest: sha1:B\r\n", htmlHeader+"\r\n"), expected: "/x/a>/x/b", note: "1 revisit record"},
		{name: "chunked gzip", text: formatPage("/a", "Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n",
			fmt.Sprintf("5;x\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", compressed[:5], len(compressed)-5, compressed[5:])), expected: "/a>/b"},
		{name: "stored decoded", text: formatPage("/a", "Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n", link+"\n"), expected: "/a>/b"},
		{name: "codings", text: formatPage("/1", "Content-Encoding: br\r\n", encodeText(brotli.NewWriter, link)) + formatPage("/2", "Content-Encoding: deflate\r\n", encodeText(zlib.NewWriter, link)) +
			formatPage("/3", "Content-Encoding: deflate\r\n", encodeText(newFlateWriter, link)) + formatPage("/4", "Content-Encoding: zstd\r\n", encodeText(newZstdWriter, link)) +
			formatPage("/5", "Content-Encoding: gzip\r\n", "junk"), expected: "/1>/b /2>/b /3>/b /4>/b", note: "ignored 1 response"},
		{name: "charsets", text: formatPage("/1", "Content-Type: text/html; charset=koi8-r\r\n", "<a href=\xc1?\xc1>") + formatPage("/2", "", "<meta charset=shift_jis><a href=\x83\x5c>") +
			formatPage("/3", "", "\xff\xfe<\x00a\x00 \x00h\x00r\x00e\x00f\x00=\x00\xe9\x00>\x00") + formatPage("/4", "", strings.Repeat(" ", 2000)+"<a href=é>"),
			expected: "/1>/%D0%B0?%C1 /2>/%E3%82%BD /3>/%C3%A9 /4>/%C3%A9"},
		{name: "node list", path: "a.warc", options: Options{Nodes: []string{"n"}}, expected: "/%C3%A9>/b /orphan",
			files: files{"a.warc": formatPage("/%C3%A9", "", link) + formatRedirect("/old", "/b"), "n": "http://S/%c3%a9\nhttp://s/old\nhttp://s:80/orphan#x\n"}},
		{name: "canonical URL that redirects back", text: formatRedirect("/a", "/a/") + formatPage("/a/", "", "<link rel=canonical href=/a><a href=/b>"), expected: "/a/>/b"},
		{name: "version 0.17", text: strings.NewReplacer("WARC/1.1", "WARC/0.17", "http://s/x/a", "<http://s/x/a>").Replace(original), expected: "/x/a>/x/b"},
		{name: "resource", text: formatRecord("resource", "/a", 1, "Content-Type: text/html\r\n", link), expected: "/a>/b"},
		{name: "WAT", text: formatWAT("/a", 200, `"Headers":{"content-type":"text/html","Vary":["a","b"]},"HTML-Metadata":{"Head":{"Base":"/x/"},"Links":[`+
			`{"path":"A@/href","url":"r"},{"path":"IMG@/src","url":"i"},{"path":"AREA@/href","url":"c"},{"path":"A@/href","url":"n","rel":"nofollow"}]}`) +
			formatWAT("/x/r", 302, `"Headers":{"Location":"/b"}`) + formatWAT("/x/c", 200, `"HTML-Metadata":{"Head":{"Link":[{"rel":"canonical","url":"/d"}]}}`), expected: "/a>/b /a>/d"},
		{name: "invalid WAT", text: formatWAT("/a", 200, "x"), expected: "!record at offset 0: invalid WAT"},
		{name: "empty part", files: files{"a.warc": original, "b.warc": ""}, path: "a.warc b.warc", expected: "!b.warc: truncated"},
		{name: "empty WACZ", files: files{"a.wacz": ""}, path: "a.wacz", expected: "!a.wacz: truncated"},
		{name: "empty sitemap", files: files{"a.warc": original, "s.xml": ""}, path: "a.warc", options: Options{Nodes: []string{"s.xml"}}, expected: "!s.xml: truncated"},
		{name: "WET", text: formatRecord("conversion", "/a", 1, "", "text"), expected: "!use the WARC or WAT files"},
		{name: "other file", files: files{"a.warc": original, "b.tsv": "a\tb\n"}, path: "a.warc b.tsv", expected: `!b.tsv: record at offset 0: found "a\tb"`},
		{name: "mirror", files: files{"m/c/warc.paths.gz": encodeText(gzip.NewWriter, "c/1/a.warc\nc/2/a.warc\n"), "m/c/1/a.warc": original, "m/c/2/a.warc": formatPage("/a", "", link)},
			path: "m/c/warc.paths.gz", expected: "/a>/b /x/a>/x/b"},
		{name: "flat mirror", files: files{"e.paths": "p/edges/0.txt\r\n", "v.paths": "p/vertices/0.txt\n", "edges/0.txt": "0\t1\n", "vertices/0.txt": "0\ta.org\n1\tb.org\n"},
			path: "e.paths", options: Options{Nodes: []string{"v.paths"}}, expected: "a.org>b.org"},
		{name: "incomplete mirror", files: files{"w.paths": "c/a.warc\nc/b.warc\n", "a.warc": original}, path: "w.paths", expected: `!w.paths:2: "b.warc" does not exist: download`},
	})
}

// TestWARCContainers checks that the graph and its node order do not depend on the container or the extents.
func TestWARCContainers(t *testing.T) {
	var records []string
	random, decoy := rand.New(rand.NewPCG(1, 2)), formatPage("/decoy", "", "<a href=x>")
	for i := range 20 {
		records = append(records, formatPage(fmt.Sprint("/", i), "", fmt.Sprintf("<a href=%d><a href=%d>", random.IntN(40), random.IntN(40))),
			formatRecord("resource", fmt.Sprint("/file", i), 1, "Content-Type: application/warc\r\n", decoy+encodeText(gzip.NewWriter, decoy)))
	}
	newStoringWriter := func(w io.Writer) *gzip.Writer { return testutil.Must(gzip.NewWriterLevel(w, gzip.NoCompression)) }
	plain, members := strings.Join(records, ""), encodeText(newStoringWriter, records...)
	contents := files{
		"a.warc": plain, "a.warc.gz": members, "whole.gz": encodeText(gzip.NewWriter, plain), "split.gz": encodeText(gzip.NewWriter, plain[:999], plain[999:]),
		"a.wacz": formatWACZ(zip.Store, "archive/a.warc.gz", members), "b.wacz": formatWACZ(zip.Deflate, "archive/a.warc.gz", members), "c.wacz": formatWACZ(zip.Deflate, "archive/a.warc", plain),
	}
	writeFiles(t, contents)
	expected, _, err := Read(t.Context(), strings.NewReader(members), Options{})
	if err != nil || expected.Edges() != 40 {
		t.Fatal(expected, err)
	}
	for path := range contents {
		for _, blockSize := range []int{0, 97, 1500} {
			g, _, err := Load(t.Context(), []string{path}, Options{blockSize: blockSize, BuildOptions: graph.BuildOptions{Threads: 3}})
			if err != nil || formatGraph(g) != formatGraph(expected) || !slices.Equal(listNodes(g), listNodes(expected)) {
				t.Errorf("%s with blockSize %d: error %v, or a different graph", path, blockSize, err)
			}
		}
	}
}

func TestWARCDamage(t *testing.T) {
	a, b, c := formatPage("/a", "", "<a href=c>"), formatPage("/b", "", "<a href=c>"), formatPage("/c", "", "<a href=a>")
	gzipA, gzipB, gzipC := encodeText(gzip.NewWriter, a), []byte(encodeText(gzip.NewWriter, b)), encodeText(gzip.NewWriter, c)
	gzipB[len(gzipB)-6]++ // the checksum
	var cases []loadCase
	for _, damage := range []struct{ before, damaged, after, cause string }{
		{a + c, b[:len(b)-9], "", "truncated"},
		{a, strings.Replace(b, "Length: 54", "Length: 50", 1), c, "the record does not end"},
		{a, strings.Replace(b, "2024-01-02", "yesterday", 1), c, "WARC-Date"},
		{a, "junk\n", c, `found "junk"`},
		{gzipA, string(gzipB), gzipC, "cannot read the gzip data"},
		{gzipA, "junk in place of a member", gzipC, "cannot read the gzip data"},
		{gzipA + gzipC, string(gzipB[:40]), "", "truncated"},
	} {
		text, message := damage.before+damage.damaged+damage.after, fmt.Sprintf("g: record at offset %d: %s", len(damage.before), damage.cause)
		for _, blockSize := range []int{0, 50} {
			cases = append(cases, loadCase{name: damage.cause, text: text, options: Options{blockSize: blockSize}, expected: "!" + message},
				loadCase{name: "skip " + damage.cause, text: text, options: Options{blockSize: blockSize, SkipBadLines: true}, expected: "/a>/c /c>/a", note: "skipped 1 bad line; the first is " + message})
		}
	}
	runCrawlCases(t, cases)
}

func TestWARCSamples(t *testing.T) {
	options := Options{Group: ByHost, BuildOptions: graph.BuildOptions{DropLoops: true, DropRepeats: true}}
	for name, expected := range map[string]int{"iana.warc.gz": 15, "whirlwind.warc.gz": 43} {
		if g := loadData(t, "warc/"+name, options); g.Nodes() != expected || g.Edges() != int64(expected-1) {
			t.Errorf("%s: %d nodes and %d edges, expected %d and %d", name, g.Nodes(), g.Edges(), expected, expected-1)
		}
	}
}

// FuzzDumps covers WARC, WAT and MediaWiki SQL: no panic or hang, and every error located.
func FuzzDumps(f *testing.F) {
	page := formatPage("/a", "Transfer-Encoding: chunked\r\nLink: <b>; rel=canonical\r\n", "a\r\n<a href=b>\r\n0\r\n")
	for _, text := range []string{page + formatRedirect("/b", "c") + formatRecord("revisit", "/d", 3, "", ""), encodeText(gzip.NewWriter, page, page), wikiFiles["pagelinks.sql"], wikiFiles["page.sql"],
		formatRecord("metadata", "/a", 1, "Content-Type: application/json\r\n", `{"Envelope":{"Payload-Metadata":{"HTTP-Response-Metadata":{"Headers":{"a":["b"]}}}}}`)} {
		f.Add(text, true)
	}
	f.Fuzz(func(t *testing.T, text string, skip bool) {
		contents, options := files{"g": text}, Options{Format: WARC, SkipBadLines: skip, blockSize: 100}
		for name, table := range wikiFiles {
			if strings.Contains(text, "CREATE") && !strings.Contains(text, "`"+strings.TrimSuffix(name, ".sql")+"`") {
				contents[name], options.Format = table, MediaWiki
			}
		}
		writeFiles(t, contents)
		_, _, err := Load(t.Context(), []string{"."}, options)
		if _, located := errors.AsType[*ParseError](err); err != nil && !located {
			t.Fatalf("no file named in %v", err)
		}
	})
}
