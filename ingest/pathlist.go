package ingest

import (
	"bufio"
	"path/filepath"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

func isPathList(path string) bool { return stream.Extension(path) == ".paths" }

// readPathList returns the local files for a list such as Common Crawl's warc.paths.gz,
// whose lines are relative to the root of its server. All must be in one mirror.
func readPathList(listPath string) (files []string, err error) {
	list, err := Open(listPath, nil)
	if err != nil {
		return nil, err
	}
	defer list.Close()
	var local *mirror
	lines := bufio.NewScanner(list)
	for line := int64(1); lines.Scan(); line++ {
		entry := strings.TrimSpace(lines.Text())
		if entry == "" {
			continue
		}
		if !filepath.IsLocal(entry) {
			return nil, diag.Errorf(listPath, line, "%s: expected a relative path within the mirror", diag.Quote(entry))
		}
		if local == nil {
			local = findMirror(listPath, entry)
		}
		path := local.getPath(entry)
		if !stream.IsFile(path) {
			return nil, diag.Errorf(listPath, line, "%q does not exist: download %q to that path, or remove the line", path, "https://data.commoncrawl.org/"+entry)
		}
		files = append(files, path)
	}
	return files, diag.Locate(listPath, 0, lines.Err())
}

// A mirror holds the listed files under root, without their first omittedCount directories.
type mirror struct {
	root         string
	omittedCount int
}

func (m *mirror) getPath(entry string) string {
	elements := strings.Split(entry, "/")
	return filepath.Join(m.root, filepath.Join(elements[min(m.omittedCount, len(elements)-1):]...))
}

// findMirror looks for the whole entry under the directory of the list and its ancestors and under the
// working directory, and then for shorter suffixes beside the list. The default is the directory of the list.
func findMirror(listPath, entry string) *mirror {
	directory := filepath.Dir(listPath)
	candidates := []mirror{{root: directory}}
	for root := getAbsolutePath(directory); root != filepath.Dir(root); root = filepath.Dir(root) {
		candidates = append(candidates, mirror{root: filepath.Dir(root)})
	}
	candidates = append(candidates, mirror{root: "."})
	for count := range strings.Count(entry, "/") {
		candidates = append(candidates, mirror{directory, count + 1})
	}
	for _, candidate := range candidates {
		if stream.IsFile(candidate.getPath(entry)) {
			return &candidate
		}
	}
	return &candidates[0]
}
