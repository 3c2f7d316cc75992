// Package store holds the pages, links and redirects of a live graph in
// copy-on-write chunks, so that an immutable [View] costs one pointer per chunk.
package store

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"
	"unsafe"
)

// A State classifies a name. The values are those of the saved file.
type State uint8

// The states.
const (
	Absent   State = iota // dropped or removed
	Linked                // an unfetched page that exists while a link or redirect leads to it
	Added                 // an unfetched page that exists until it is removed
	Fetched               // a page whose links are known
	Redirect              // an alias of a page
)

// IsPresent reports whether the name is a page or a redirect.
func (s State) IsPresent() bool { return s != Absent }

// HasRow reports whether the name is a fetched page or a redirect.
func (s State) HasRow() bool { return s >= Fetched }

// IsPage reports whether the name is a page, fetched or not.
func (s State) IsPage() bool { return s-Linked <= Fetched-Linked }

// IsUnfetched reports whether the name is an unfetched page.
func (s State) IsUnfetched() bool { return s-Linked <= Added-Linked }

// The limits keep offsets within 32 bits, and sums of weights far from overflow and underflow.
const (
	MaxNameLength = 1 << 20
	MaxCount      = 1<<31 - 1 // of names, and of links
	MinWeight     = 1e-100
	MaxWeight     = 1e100
)

// ChunkSize is the number of ids in the unit of copy-on-write.
const ChunkSize = 256

// A Time is a count of nanoseconds since the Unix epoch. Zero means unset.
type Time int64

// Never is later than every other Time.
const Never Time = math.MaxInt64

// Add returns t + d for d >= 0, saturating at [Never].
func (t Time) Add(d time.Duration) Time { return t + min(Time(d), Never-t) }

// A Schedule holds what Retry and Requeue record. A fetch resets it.
type Schedule struct {
	Due      Time
	Attempts uint32
}

// A Chunk holds the states and rows of ChunkSize consecutive ids. A row is a fetched
// page's links or a redirect's one target. Its methods take any id in the chunk.
type Chunk struct {
	declared  *lists[ID]      // rows as given, where a redirect makes them differ from targets; may be nil
	weights   *lists[float64] // of the weighted rows; may be nil
	schedules *[ChunkSize]Schedule
	targets   lists[ID] // rows with redirects resolved, so that every entry is a page

	States     [ChunkSize]State
	FetchTimes [ChunkSize]Time
}

func (c *Chunk) clone() *Chunk {
	clone := clonePointer(c)
	clone.declared, clone.weights, clone.schedules = clonePointer(c.declared), clonePointer(c.weights), clonePointer(c.schedules)
	return clone
}

func clonePointer[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// Links returns the pages that u links to, with redirects resolved, and the weights of
// the links or nil. Both are empty unless u is a fetched page.
func (c *Chunk) Links(u ID) ([]ID, []float64) {
	if c.States[u%ChunkSize] != Fetched {
		return nil, nil
	}
	return c.targets.get(u), c.Weights(u)
}

// Targets returns the row of u with redirects resolved.
func (c *Chunk) Targets(u ID) []ID { return c.targets.get(u) }

// Weights returns the weights of the row of u. It is empty for an unweighted row.
func (c *Chunk) Weights(u ID) []float64 { return c.weights.getOptional(u) }

// DeclaredRow returns the row of u as it was given, which may list redirects.
func (c *Chunk) DeclaredRow(u ID) []ID {
	if row := c.declared.getOptional(u); len(row) > 0 {
		return row
	}
	return c.targets.get(u)
}

// HasSchedules reports whether any id of c may have a nonzero [Schedule].
func (c *Chunk) HasSchedules() bool { return c.schedules != nil }

// Schedule returns the schedule of u.
func (c *Chunk) Schedule(u ID) Schedule {
	if c.schedules == nil {
		return Schedule{}
	}
	return c.schedules[u%ChunkSize]
}

// DueTime returns the time from which u is to be fetched. A recrawlInterval of 0
// disables periodic recrawling.
func (c *Chunk) DueTime(u ID, recrawlInterval time.Duration) Time {
	switch due, state := c.Schedule(u).Due, c.States[u%ChunkSize]; {
	case due != 0 || state.IsUnfetched():
		return due
	case state.HasRow() && recrawlInterval > 0:
		return c.FetchTimes[u%ChunkSize].Add(recrawlInterval)
	}
	return Never
}

// A Seed is an entry of the teleport vector, before normalization.
type Seed struct {
	Page   ID
	Weight float64
}

// A View is the graph at one moment. Those from [Store.Freeze] are immutable,
// and two of them share every chunk that no edit changed in between.
type View struct {
	NameTable
	Chunks []*Chunk
	Seeds  []Seed // sorted by page; replaced, never modified in place

	PageCount     int
	RedirectCount int
	LinkCount     int64
	EditVolume    int64 // running total of the states and links that edits have rewritten
}

// HasSeeds reports whether the ranking is personalized.
func (v *View) HasSeeds() bool { return len(v.Seeds) > 0 }

// Size returns the work of one pass over the graph: pages plus links.
func (v *View) Size() int64 { return v.LinkCount + int64(v.PageCount) }

// Chunk returns the chunk that holds u.
func (v *View) Chunk(u ID) *Chunk { return v.Chunks[u/ChunkSize] }

// State returns the state of u.
func (v *View) State(u ID) State { return v.Chunk(u).States[u%ChunkSize] }

// Resolve returns the page at the end of the redirect chain from u, or u if it is no redirect.
func (v *View) Resolve(u ID) ID {
	if v.State(u) == Redirect {
		return v.Chunk(u).Targets(u)[0]
	}
	return u
}

// TeleportWeight returns page u's entry of the teleport vector, before normalization.
func (v *View) TeleportWeight(u ID) float64 {
	if !v.HasSeeds() {
		return 1
	}
	if i, ok := v.findSeed(u); ok {
		return v.Seeds[i].Weight
	}
	return 0
}

func (v *View) findSeed(u ID) (int, bool) {
	return slices.BinarySearchFunc(v.Seeds, u, func(s Seed, u ID) int { return cmp.Compare(s.Page, u) })
}

// Select yields, in ascending order, the ids whose state matches.
func (v *View) Select(matches func(State) bool) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for u := range ID(v.IDCount) {
			if matches(v.State(u)) && !yield(u) {
				return
			}
		}
	}
}

// NumberSelected returns, by id, the index of each matching id among those that match.
func (v *View) NumberSelected(matches func(State) bool) []ID {
	indices, next := make([]ID, v.IDCount), ID(0)
	for u := range v.Select(matches) {
		indices[u] = next
		next++
	}
	return indices
}

// AppendMapped appends mapping[u] to dst for each u in row.
func AppendMapped(dst, row, mapping []ID) []ID {
	for _, u := range row {
		dst = append(dst, mapping[u])
	}
	return dst
}

// Find returns the id of a page or redirect.
func (v *View) Find(name string) (ID, bool) {
	u, ok := v.lookup(name, hashName(name))
	return u, ok && v.State(u).IsPresent()
}

// Translate returns the id in v of the name that has id u in other, if it is present in v.
func (v *View) Translate(other *View, u ID) (ID, bool) {
	if v.Numbering == other.Numbering {
		return u, int(u) < v.IDCount && v.State(u).IsPresent()
	}
	name := other.Name(u)
	return v.Find(unsafe.String(unsafe.SliceData(name), len(name)))
}

// Equal is [slices.Equal], in constant time if a and b share their memory.
func Equal[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}
