package mediawiki

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

var (
	tableNames      = []string{"page", "pagelinks", "linktarget", "redirect"}
	fileNamePattern = regexp.MustCompile(`^(?:(\w+)-(\d{8}|latest)-)?(page|pagelinks|linktarget|redirect)\.sql\b`)
)

// detect also considers the names of the files, since the first of a directory may be a list of checksums.
func detect(in *format.Input, first *stream.Source) (bool, error) {
	t := parseDefinition(first)
	return t != nil && slices.Contains(tableNames, t.name) ||
		slices.ContainsFunc(in.Files, func(path string) bool { return fileNamePattern.MatchString(filepath.Base(path)) }), nil
}

// A dump is the tables of one wiki, by name.
type dump map[string]*table

// open adds the tables among the input files. It ignores other tables, and regular files that are not SQL.
func (d dump) open(in *format.Input, first *stream.Source) (err error) {
	var used []string
	for i, path := range in.Files {
		source := first
		if i > 0 {
			if !strings.EqualFold(stream.Extension(path), ".sql") && format.GetTotalSize([]string{path}) > 0 {
				continue
			}
			if source, err = in.Open(path); err != nil {
				return err
			}
		}
		t := parseDefinition(source)
		if t == nil || !slices.Contains(tableNames, t.name) {
			if source.Close(); fileNamePattern.MatchString(filepath.Base(path)) {
				return diag.Errorf(source.Name, 0, "expected the CREATE TABLE statement of a MediaWiki table, as mysqldump writes it")
			}
			continue
		}
		if err := d.add(t); err != nil {
			source.Close()
			return err
		}
		used = append(used, path)
	}
	in.Files, in.TotalSize = used, format.GetTotalSize(used)
	return nil
}

func (d dump) add(t *table) error {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	for _, name := range tableNames {
		switch other := d[name]; {
		case other == nil:
		case name == t.name:
			return diag.Errorf(t.source.Name, 0, "%s also contains the table %s: expected the files of one dump", other.source.Name, name)
		case differ(t.database, other.database) || differ(t.getDate(), other.getDate()):
			return diag.Errorf(t.source.Name, 0, "%s is from another wiki or date: expected the files of one dump", other.source.Name)
		}
	}
	d[t.name] = t
	return nil
}

// getDate returns the date in the name of the file, or "latest", or "".
func (t *table) getDate() string {
	if match := fileNamePattern.FindStringSubmatch(filepath.Base(t.source.Path)); match != nil {
		return match[2]
	}
	return ""
}

// require returns an error that names the files to download, unless the dump has the tables.
func (d dump) require(names ...string) error {
	var wiki, date string
	for _, t := range d {
		wiki, date = cmp.Or(wiki, t.database), cmp.Or(date, t.getDate())
	}
	wiki, date = cmp.Or(wiki, "WIKI"), cmp.Or(date, "DATE")
	var missing []string
	for _, name := range names {
		if d[name] == nil {
			missing = append(missing, fmt.Sprintf("%s-%s-%s.sql.gz", wiki, date, name))
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("the MediaWiki dump is incomplete: download %s from https://dumps.wikimedia.org/%s/%s/ to one directory with the other tables, and pass that directory",
		strings.Join(missing, ", "), wiki, date)
}

func (d dump) close() {
	for _, t := range d {
		t.source.Close()
	}
}
