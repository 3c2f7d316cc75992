package ingest

import (
	"strings"
	"sync/atomic"
	"testing"
)

// With OnLink a file is read only once, so no late row of an ordinary export may contradict the sample.
func TestCrawlExportIsReadOnce(t *testing.T) {
	const rowCount = 3000
	formatRow := func(linkType, target, anchor string) string {
		return `"` + linkType + `","https://s/","` + target + `","` + anchor + `","404","true"` + "\r\n"
	}
	quoted := "\ufeff" + `"Type","Source","Destination","Anchor","Status Code","Follow"` + "\r\n" + strings.Repeat(formatRow("Hyperlink", "https://s/a", "7.0"), rowCount) +
		formatRow("Hyperlink", "https://s/b", `""Best"" 5"" nails`) + formatRow("Hyperlink", "https://s/#top", "#1\n#tag, 1,250\n% off") + formatRow("HTTP Redirect", "https://s/c", "")
	// A spreadsheet quotes only the fields that need it.
	resaved := "Type\tSource\tDestination\tAnchor\tStatus Code\tFollow\n" + strings.Repeat("Hyperlink\thttps://s/\thttps://s/a\t7.0\t200\ttrue\n", rowCount) +
		"Hyperlink\thttps://s/\thttps://s/b\t\"\"\"Best\"\" nails\"\t200\tTRUE\nHyperlink\thttps://s/\thttps://s/b\t#1 5\" nails\t200\tTRUE\nHTTP Redirect\thttps://s/\thttps://s/c\t\t404\tTRUE\n"
	writeFiles(t, files{"quoted.csv": quoted, "resaved.tsv": resaved})
	for _, path := range []string{"quoted.csv", "resaved.tsv"} {
		var linkCount, redirectStatus atomic.Int64
		options := ignoreAliases
		options.OnLink = func(Link) { linkCount.Add(1) }
		options.OnPage = func(_ []byte, status int) { redirectStatus.Store(int64(status)) }
		if _, _, err := Load(t.Context(), []string{path}, options); err != nil || linkCount.Load() != rowCount+2 || redirectStatus.Load() != 404 {
			t.Errorf("%s: error %v, %d links and status %d; expected %d links and status 404", path, err, linkCount.Load(), redirectStatus.Load(), rowCount+2)
		}
	}
}
