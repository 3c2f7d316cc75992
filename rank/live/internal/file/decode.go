package file

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/rank/live/internal/frontier"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

// The errors that [Read] wraps.
var (
	ErrNotStored = errors.New("not a saved live graph")
	ErrNewer     = errors.New("unknown format version")
	ErrDamaged   = errors.New("damaged file")
)

// maxStoredValue exceeds any visits or merged seed weight that a graph can have.
const maxStoredValue = 1e150

// Contents is a decoded file.
type Contents struct {
	Store    *store.Store
	Visits   []float64 // by id
	Frontier frontier.State
}

// Read decodes a file of any version. sizeHint is its length in bytes, or 0 if that is unknown.
func Read(ctx context.Context, input io.Reader, sizeHint int64) (Contents, error) {
	r := bufio.NewReader(input)
	header, err := r.Peek(headerSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return Contents{}, err
	case !bytes.HasPrefix(header, []byte(magic)):
		return Contents{}, ErrNotStored
	case len(header) < headerSize:
		return Contents{}, fmt.Errorf("%w: the header is truncated", ErrDamaged)
	}
	version := binary.LittleEndian.Uint32(header[len(magic):])
	if version < 1 || version > currentVersion {
		return Contents{}, fmt.Errorf("%w %d: this release reads versions 1 to %d", ErrNewer, version, currentVersion)
	}
	buffer := bytes.NewBuffer(make([]byte, 0, sizeHint+bytes.MinRead))
	if _, err := buffer.ReadFrom(r); err != nil {
		return Contents{}, err
	}
	data, end := buffer.Bytes(), buffer.Len()-checksumSize
	if end < headerSize || xxh3.Hash(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return Contents{}, fmt.Errorf("%w: checksum mismatch; the file is truncated or modified", ErrDamaged)
	}
	d := decoder{Store: new(store.Store), data: data[:end], offset: headerSize, version: version}
	for _, readSection := range []func(context.Context){d.readNames, d.readRows, d.readSeeds, d.readFrontier} {
		if d.err == nil {
			readSection(ctx)
		}
	}
	d.require(d.offset == len(d.data), "the checksum")
	return d.Contents, d.err
}

// A decoder checks every invariant that the store and the scheduler rely on. After the
// first error, it reads only zeros.
type decoder struct {
	Contents
	data    []byte
	offset  int
	version uint32
	err     error
}

func (d *decoder) readNames(ctx context.Context) {
	for u := range store.ID(d.readCount()) {
		state, name, visits := store.State(d.readInteger(int64(store.Redirect))), d.readString(), 0.0
		if state.IsPage() {
			visits = d.readFloat(0, maxStoredValue)
		}
		d.require(state.IsPresent() && store.CheckName(name) == nil, "a state and a name")
		if !d.canContinue(ctx, u) || !d.require(d.Store.Intern(name) == u, "each name once") {
			return
		}
		d.Store.SetState(u, state)
		d.Visits = append(d.Visits, visits)
		if d.version >= 2 {
			if state.HasRow() {
				d.Store.SetFetchTime(u, d.readTime())
			}
			d.Store.SetSchedule(u, store.Schedule{Due: d.readTime(), Attempts: uint32(d.readInteger(math.MaxInt32))})
		}
	}
}

func (d *decoder) readRows(ctx context.Context) {
	s := d.Store
	var row []store.ID
	var weights []float64
	for u := range s.Select(store.State.HasRow) {
		length := d.readCount()
		d.require(length == 1 || s.State(u) == store.Fetched, "one target for a redirect")
		d.require(s.LinkCount+int64(s.RedirectCount)+int64(length) <= store.MaxCount, "fewer links")
		row, weights = row[:0], weights[:0]
		for len(row) < length && d.err == nil {
			row = append(row, d.readID())
		}
		isWeighted := d.version >= 2 && d.readInteger(1) == 1
		d.require(!isWeighted || s.State(u) == store.Fetched, "no weight on a redirect")
		for isWeighted && len(weights) < length && d.err == nil {
			weights = append(weights, d.readFloat(store.MinWeight, store.MaxWeight))
		}
		if !d.canContinue(ctx, u) {
			return
		}
		s.RestoreRow(u, row, weights)
	}
	d.require(s.FinishRestore(), "redirects without a cycle")
	for u := range s.Select(func(state store.State) bool { return state == store.Linked }) {
		d.require(s.IsReferenced(u), "a link to each linked page")
	}
}

func (d *decoder) readSeeds(context.Context) {
	var seeds []store.Seed
	for count := d.readCount(); len(seeds) < count; {
		seed := store.Seed{Page: d.readID(), Weight: d.readFloat(store.MinWeight, maxStoredValue)}
		if d.err != nil {
			return
		}
		state := d.Store.State(seed.Page)
		d.require(state == store.Added || state == store.Fetched, "seeds that are added or fetched pages")
		d.require(seeds == nil || seeds[len(seeds)-1].Page < seed.Page, "seeds in ascending order")
		seeds = append(seeds, seed)
	}
	d.Store.SetSeeds(seeds)
}

func (d *decoder) readFrontier(context.Context) {
	if d.version < 2 {
		return
	}
	state := &d.Frontier
	for count := d.readCount(); len(state.Hosts) < count && d.err == nil; {
		host := frontier.HostState{Name: d.readString(), FetchCount: int(d.readInteger(math.MaxInt / 2)), LastActive: d.readTime()}
		if d.readInteger(1) == 1 {
			host.Policy = &frontier.HostPolicy{MaxClaims: int(d.readInteger(math.MaxInt)), Delay: time.Duration(d.readTime()), Budget: int(d.readInteger(math.MaxInt))}
		}
		state.Hosts = append(state.Hosts, host)
	}
	for count := d.readCount(); len(state.Leases) < count && d.err == nil; {
		lease := frontier.Lease{Page: d.readString(), Expiry: d.readTime()}
		d.require(state.Leases == nil || state.Leases[len(state.Leases)-1].Page < lease.Page, "leases in ascending order")
		state.Leases = append(state.Leases, lease)
	}
}

// require records an error unless condition holds. It reports whether there has been no error.
func (d *decoder) require(condition bool, expected string) bool {
	if !condition && d.err == nil {
		d.err = fmt.Errorf("%w: at byte %d: expected %s", ErrDamaged, d.offset, expected)
	}
	return d.err == nil
}

// canContinue polls ctx once per chunk, and reports whether there has been no error.
func (d *decoder) canContinue(ctx context.Context, u store.ID) bool {
	if d.err == nil && u%store.ChunkSize == 0 {
		d.err = ctx.Err()
	}
	return d.err == nil
}

func (d *decoder) readInteger(maximum int64) int64 {
	x, size := binary.Uvarint(d.data[d.offset:])
	if !d.require(size > 0 && maximum >= 0 && x <= uint64(maximum), "a number in range") {
		return 0
	}
	d.offset += size
	return int64(x)
}

// readCount reads a number of items, each of which takes at least one byte.
func (d *decoder) readCount() int {
	return int(d.readInteger(int64(min(len(d.data)-d.offset, store.MaxCount) - 1)))
}

func (d *decoder) readID() store.ID     { return store.ID(d.readInteger(int64(d.Store.IDCount) - 1)) }
func (d *decoder) readTime() store.Time { return store.Time(d.readInteger(math.MaxInt64)) }
func (d *decoder) readString() string   { return string(d.readBytes(d.readCount())) }

func (d *decoder) readBytes(n int) []byte {
	if !d.require(n <= len(d.data)-d.offset, "more data") {
		return make([]byte, n)
	}
	d.offset += n
	return d.data[d.offset-n : d.offset]
}

func (d *decoder) readFloat(minimum, maximum float64) float64 {
	x := math.Float64frombits(binary.LittleEndian.Uint64(d.readBytes(8)))
	d.require(x >= minimum && x <= maximum && !math.Signbit(x), "a weight in range")
	return x
}
