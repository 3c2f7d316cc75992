package testutil

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const inspectorPage = `<!doctype html><meta charset="utf-8">
<iframe width="360" srcdoc="%[1]s"></iframe><iframe width="1280" srcdoc="%[1]s"></iframe><pre id="found"></pre>
<script>
const inspect = (page, all) => { %[2]s }
onload = () => found.textContent = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
  const values = inspect(page, selector => [...page.querySelectorAll(selector)]), root = page.documentElement
  return [...values, root.scrollWidth <= root.clientWidth ? "fits" : "overflows"].join("|") + "\n"
}).join("")
</script>`

// InspectPage renders an HTML page in Chromium at phone and desktop widths, and skips
// the test if there is no Chromium. script is the body of a JavaScript function of
// page, the document, and all, which lists the matches of a selector. The result has
// a line for each width: the array that script returns, and "fits" or "overflows",
// joined by "|".
func InspectPage(t *testing.T, page, script string) string {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium on the PATH")
	}
	path := filepath.Join(t.TempDir(), "inspector.html")
	AssertNoError(t, os.WriteFile(path, fmt.Appendf(nil, inspectorPage, html.EscapeString(page), script), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// No host name resolves, so nothing leaves the machine.
	args := []string{"--headless", "--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + t.TempDir()}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // the sandbox cannot start as root
	}
	cmd := exec.CommandContext(ctx, browser, append(args, "--dump-dom", "file://"+filepath.ToSlash(path))...)
	var log bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &log, time.Second
	dom, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	_, found, _ := strings.Cut(string(dom), `<pre id="found">`)
	found, _, _ = strings.Cut(found, "</pre>")
	return html.UnescapeString(found)
}
