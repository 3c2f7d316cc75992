// Package mmap maps files into memory, read-only, and turns faults into errors
// if a file is modified or truncated while it is mapped.
package mmap

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"unsafe"

	mmapgo "github.com/edsrzf/mmap-go"
)

// A File is an open file and the ranges of it that are mapped.
type File struct {
	evictable   []byte // guarded by the registry
	file        *os.File
	initialInfo os.FileInfo
	maps        []mmapgo.MMap
}

// registry holds the open files, so that a fault can be attributed to one. Its
// mutex also guards their maps.
var registry struct {
	sync.Mutex
	files map[*File]bool
}

// New takes ownership of f, which must no longer be written.
func New(f *os.File) (*File, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	m := &File{file: f, initialInfo: info}
	registry.Lock()
	defer registry.Unlock()
	if registry.files == nil {
		registry.files = map[*File]bool{}
	}
	registry.files[m] = true
	return m, nil
}

// Size returns the length of the file when it was opened.
func (f *File) Size() int64 { return f.initialInfo.Size() }

// ReadAt reads without mapping.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// A Range is a mapped part of a [File]. It is valid until the file is closed.
type Range struct {
	Bytes []byte
	pages []byte // ends with Bytes, and starts at a page boundary
}

// mapAlignment is an alignment that every system accepts for the offset of a mapping.
const mapAlignment = 64 << 10

// Map maps size bytes from offset on. They must lie within the file.
func (f *File) Map(offset, size int64) (Range, error) {
	if size == 0 {
		return Range{}, nil
	}
	skip := offset % mapAlignment
	if int64(int(skip+size)) != skip+size {
		return Range{}, errors.New("the file is too large for a 32-bit program")
	}
	pages, err := mmapgo.MapRegion(f.file, int(skip+size), mmapgo.RDONLY, 0, offset-skip)
	if err != nil {
		return Range{}, fmt.Errorf("cannot map the file into memory: %w", err)
	}
	registry.Lock()
	defer registry.Unlock()
	f.maps = append(f.maps, pages)
	return Range{Bytes: pages[skip:], pages: pages}, nil
}

// MapEvictable maps the whole file, for random access. [EvictAll] applies to it.
func (f *File) MapEvictable() ([]byte, error) {
	r, err := f.Map(0, f.Size())
	registry.Lock()
	defer registry.Unlock()
	f.evictable = r.pages
	return r.Bytes, err
}

// EvictAll removes the open files of [File.MapEvictable] from the resident set, and
// reports whether there are any.
func EvictAll() (found bool) {
	registry.Lock()
	defer registry.Unlock()
	for f := range registry.files {
		if f.evictable != nil {
			evictPages(f.evictable)
			found = true
		}
	}
	return found
}

// MaxFaultBytes is the most that one page fault loads: an aligned huge page.
const MaxFaultBytes = 2 << 20

// Prefetch starts reading Bytes[from:to] from the disk.
func (r Range) Prefetch(from, to int64) {
	prefetchPages(r.alignRange(from, to, uintptr(os.Getpagesize())))
}

// Evict removes Bytes[from:to], and the huge pages around them, from the resident
// set. They stay readable, and in the page cache while it has capacity.
func (r Range) Evict(from, to int64) { evictPages(r.alignRange(from, to, MaxFaultBytes)) }

// alignRange expands Bytes[from:to] to addresses that are multiples of unit.
func (r Range) alignRange(from, to int64, unit uintptr) []byte {
	base := uintptr(unsafe.Pointer(unsafe.SliceData(r.pages)))
	start := base + uintptr(len(r.pages)-len(r.Bytes))
	lo, hi := (start+uintptr(from))&^(unit-1), (start+uintptr(to)+unit-1)&^(unit-1)
	return r.pages[max(lo, base)-base : min(hi-base, uintptr(len(r.pages)))]
}

// CheckUnchanged returns an error if the file has been written since [New]. Data read
// from its mappings may then be inconsistent.
func (f *File) CheckUnchanged() error {
	now, err := f.file.Stat()
	if err == nil && (now.Size() != f.initialInfo.Size() || !now.ModTime().Equal(f.initialInfo.ModTime())) {
		err = fmt.Errorf("%s: the file was changed while in use: replace it by renaming a new one over it", f.file.Name())
	}
	return err
}

// CheckAllUnchanged is [File.CheckUnchanged] for every open file.
func CheckAllUnchanged() error {
	registry.Lock()
	defer registry.Unlock()
	for f := range registry.files {
		if err := f.CheckUnchanged(); err != nil {
			return err
		}
	}
	return nil
}

// Close unmaps and closes the file. It returns the error of [File.CheckUnchanged], if any.
func (f *File) Close() error {
	registry.Lock()
	defer registry.Unlock()
	if !registry.files[f] {
		return nil
	}
	delete(registry.files, f)
	err := f.CheckUnchanged()
	for i := range f.maps {
		err = errors.Join(err, f.maps[i].Unmap())
	}
	return errors.Join(err, f.file.Close())
}

// RecoverFaults calls work. If that panics or faults because a mapped file has changed
// or cannot be read, it returns an error instead. It covers one goroutine.
func RecoverFaults(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = classifyFault(cause)
			if err == nil {
				panic(cause)
			}
		}
	}()
	return work()
}

// readError is a fault in a file that has not changed.
type readError string

func (name readError) Error() string { return string(name) + ": the system failed to read the file" }

// classifyFault returns the mapped-file error that caused a panic, or nil.
func classifyFault(cause any) error {
	if err := CheckAllUnchanged(); err != nil {
		return err
	}
	fault, isFault := cause.(interface{ Addr() uintptr })
	registry.Lock()
	defer registry.Unlock()
	for f := range registry.files {
		for _, pages := range f.maps {
			if isFault && fault.Addr()-uintptr(unsafe.Pointer(&pages[0])) < uintptr(len(pages)) {
				return readError(f.file.Name())
			}
		}
	}
	return nil
}
