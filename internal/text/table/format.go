package table

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Format is the encoding of a table.
type Format int

// The formats.
const (
	TSV Format = iota
	CSV
	JSONL
	Parquet
	Terminal // numbered and aligned columns, with rounded numbers
)

// DetectFormat returns the format and compression that the extensions of path select.
// A path with no extension, or with .txt, is TSV.
func DetectFormat(path string) (Format, Compression, error) {
	compression, rest := DetectCompression(path)
	switch ext := strings.ToLower(filepath.Ext(rest)); ext {
	case "", ".tsv", ".txt":
		return TSV, compression, nil
	case ".csv":
		return CSV, compression, nil
	case ".jsonl":
		return JSONL, compression, nil
	case ".parquet":
		return Parquet, compression, nil
	default:
		return 0, 0, fmt.Errorf("%s: cannot write a table as %s: expected .tsv, .csv, .jsonl or .parquet, optionally with .gz or .zst", path, ext)
	}
}
