package ingest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

// expandDirectories replaces each directory or list of paths with the parts in it.
func expandDirectories(paths []string) (files []string, err error) {
	for _, path := range paths {
		parts := []string{path}
		if isDirectory(path) {
			parts, err = listParts(path)
		} else if isPathList(path) {
			parts, err = readPathList(path)
		}
		if err != nil {
			return nil, err
		}
		if len(parts) == 0 {
			return nil, diag.Errorf(path, 0, "the directory or list contains no input files")
		}
		files = append(files, parts...)
	}
	return files, nil
}

// listParts lists a directory by name, without the files that Hadoop, crawlers, editors and desktops add.
func listParts(directory string) (parts []string, err error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, path := strings.ToLower(entry.Name()), filepath.Join(directory, entry.Name())
		switch {
		case name == "_delta_log":
			return nil, diag.Errorf(directory, 0, "a Delta Lake table (it has a _delta_log) also contains deleted rows: export a snapshot as Parquet")
		case name[0] == '.', name[0] == '_', strings.HasPrefix(name, "~$"), strings.HasPrefix(name, "readme"),
			strings.HasSuffix(name, ".crc"), isPathList(name), strings.HasPrefix(stream.Extension(name), ".cdx"), name == "thumbs.db", name == "desktop.ini":
		case !isDirectory(path):
			parts = append(parts, path)
		case strings.Contains(name, "="): // a partition, such as day=1
			partition, err := listParts(path)
			if err != nil {
				return nil, err
			}
			parts = append(parts, partition...)
		default:
			return nil, diag.Locate(directory, 0, diag.Suggest(errors.New("it contains the directory "+entry.Name()+" (pass the directory of edge parts itself)"),
				diag.Set("Nodes", "", "to a directory of vertices")))
		}
	}
	return parts, nil
}

// findEdgeFiles returns the files that contain edges, without node files and the side files of a data set.
func findEdgeFiles(paths, nodeFiles []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, errors.New("ingest: no file to read")
	}
	files, err := expandDirectories(paths)
	if err != nil {
		return nil, err
	}
	if all := slices.Concat(files, nodeFiles); slices.Contains(all[slices.Index(all, "-")+1:], "-") {
		return nil, errors.New("standard input can be read only once")
	}
	isNodeFile := map[string]bool{}
	for _, path := range nodeFiles {
		isNodeFile[getAbsolutePath(path)] = true
	}
	files = slices.DeleteFunc(files, func(path string) bool { return isNodeFile[getAbsolutePath(path)] && !slices.Contains(paths, path) })
	switch len(files) {
	case 0:
		return nil, diag.Errorf(paths[0], 0, "the directory contains only the node files")
	case 1:
		return []string{findGraphFile(files[0])}, nil
	}
	for _, path := range files {
		if !slices.ContainsFunc(files, func(other string) bool { return other != path && !isSideFile(other, path) }) {
			return []string{path}, nil
		}
	}
	return files, nil
}

func getAbsolutePath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// findGraphFile resolves NAME or NAME.properties to NAME.graph or NAME.e.
func findGraphFile(path string) string {
	base := strings.TrimSuffix(path, ".properties")
	if path != "-" && (base != path || !stream.IsFile(path)) {
		for _, extension := range []string{".graph", ".e"} {
			if stream.IsFile(base+extension) && stream.IsFile(base+".properties") {
				return base + extension
			}
		}
	}
	return path
}

// isSideFile reports whether path accompanies graphFile in a KONECT, WebGraph or Graphalytics data set.
func isSideFile(path, graphFile string) bool {
	directory, name := filepath.Split(graphFile)
	if dataSet, ok := strings.CutPrefix(name, "out."); ok {
		return path == directory+"meta."+dataSet || strings.HasPrefix(path, directory+"ent.")
	}
	extension := stream.Extension(graphFile)
	base, _, _ := strings.CutLast(graphFile, extension)
	return (extension == ".graph" || extension == ".e") && strings.HasPrefix(path, base) && stream.Extension(path) != extension
}
