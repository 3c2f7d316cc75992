package warc

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/surferrank/surfer/ingest/internal/diag"
	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// An archive is a WARC file, or a WARC member of a WACZ file.
type archive struct {
	name   string
	size   int64 // 0 if it can only be read sequentially
	isGzip bool
	// open passes either the file, or else its decompressed content, to read.
	open func(read readFunc) error
}

type readFunc = func(data io.ReaderAt, sequential io.Reader) error

const zipMagic = "PK\x03\x04"

// The range of extent sizes, in bytes.
const (
	minExtentSize = 256 << 10
	maxExtentSize = 4 << 20
)

// listArchives returns the archives in a file. source is that file if it is already open, or else nil.
func listArchives(in *format.Input, path string, source *stream.Source) (archives []*archive, err error) {
	if source == nil && format.GetTotalSize([]string{path}) > 0 {
		err := openSection(path, 0, math.MaxInt64)(func(data io.ReaderAt, _ io.Reader) error {
			switch magic := readMagic(data); {
			case strings.HasPrefix(magic, zipMagic):
				archives, err = listMembers(path, data, format.GetTotalSize([]string{path}))
			case strings.HasPrefix(magic, gzipMagic), magic == recordMagic:
				archives = []*archive{{path, format.GetTotalSize([]string{path}), magic != recordMagic, openSection(path, 0, math.MaxInt64)}}
			}
			return err
		})
		if err != nil || archives != nil {
			return archives, err
		}
	}
	name := path
	if source != nil {
		if err := source.Decode(); err != nil {
			return nil, err
		}
		if name = source.Name; source.HasMagic(0, zipMagic) {
			return nil, errors.New("a WACZ archive must be a regular file, not a pipe")
		}
	}
	return []*archive{{name: name, open: func(read readFunc) (err error) {
		if source == nil {
			if source, err = in.Open(path); err != nil {
				return err
			}
		}
		defer source.Close()
		return read(nil, source.Reader())
	}}}, nil
}

func readMagic(data io.ReaderAt) string {
	magic := make([]byte, len(recordMagic))
	size, _ := data.ReadAt(magic, 0) // reading the records reports any error
	return string(magic[:size])
}

// openSection returns an [archive.open] function for a range of a file. The file is
// opened for each extent, since a crawl can have more files than a process may keep open.
func openSection(path string, offset, size int64) func(readFunc) error {
	return func(read readFunc) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return read(io.NewSectionReader(file, offset, size), nil)
	}
}

// listMembers returns the WARC files in the archive directory of a WACZ file.
func listMembers(path string, data io.ReaderAt, size int64) (archives []*archive, err error) {
	directory, err := zip.NewReader(data, size)
	if err != nil {
		return nil, diag.Locate(path, 0, fmt.Errorf("the WACZ archive is truncated or damaged: %w", err))
	}
	for _, member := range directory.File {
		isGzip := strings.HasSuffix(member.Name, ".warc.gz")
		if !strings.HasPrefix(member.Name, "archive/") || !isGzip && !strings.HasSuffix(member.Name, ".warc") {
			continue
		}
		name := fmt.Sprintf("%s, member %s", path, diag.Quote(member.Name))
		offset, err := member.DataOffset()
		if err != nil || member.CompressedSize64 > uint64(size-offset) || member.Method != zip.Store && member.Method != zip.Deflate {
			return nil, diag.Errorf(name, 0, "the member is damaged, or is neither stored nor deflated")
		}
		a := &archive{name, int64(member.CompressedSize64), isGzip, openSection(path, offset, int64(member.CompressedSize64))}
		if openRaw, rawSize := a.open, a.size; member.Method == zip.Deflate {
			a.size, a.open = 0, func(read readFunc) error {
				return openRaw(func(data io.ReaderAt, _ io.Reader) error {
					return read(nil, flate.NewReader(io.NewSectionReader(data, 0, rawSize)))
				})
			}
		}
		archives = append(archives, a)
	}
	if archives == nil {
		return nil, diag.Errorf(path, 0, "the zip archive has no member archive/*.warc or archive/*.warc.gz: expected a WACZ file")
	}
	return archives, nil
}

// listExtents divides the input files into extents.
func listExtents(in *format.Input, first *stream.Source) (extents []extent, err error) {
	size := min(max(in.TotalSize/int64(8*parallel.ResolveThreadCount(in.Sink.Threads)), minExtentSize), maxExtentSize)
	if in.Scanner.BlockSize > 0 {
		size = int64(in.Scanner.BlockSize)
	}
	probe := extentReader{ctx: in.Ctx}
	for i, path := range in.Files {
		source := first
		if i > 0 || first.Size > 0 {
			source = nil
		}
		archives, err := listArchives(in, path, source)
		if err != nil {
			return nil, err
		}
		for _, a := range archives {
			// A file that is compressed as one member is one extent, so that other files are read meanwhile.
			isDivisible := false
			if a.size > size {
				err = a.open(func(data io.ReaderAt, _ io.Reader) error {
					probe.archive, probe.data = a, data
					isDivisible = probe.findRecord(1, min(a.size, maxExtentSize)) > 0
					return nil
				})
			}
			if err != nil {
				return nil, err
			}
			start := int64(0)
			for ; isDivisible && start+size < a.size; start += size {
				extents = append(extents, extent{a, start, start + size})
			}
			extents = append(extents, extent{a, start, math.MaxInt64})
		}
	}
	return extents, nil
}
