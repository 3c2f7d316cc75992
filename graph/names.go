package graph

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// Names maps nodes to their names and back. It is immutable, and safe for
// concurrent use. It holds nothing for the names 0 to n−1, 8 bytes a node for
// other integers, and for text the bytes themselves and 8 more a node.
type Names struct {
	n    int
	ids  []uint64
	text []byte
	ends []uint64

	byIDOnce sync.Once
	byID     []Node // the nodes by ascending id; nil if that is their own order

	numericOnce sync.Once
	numeric     bool // every text name is an integer

	lookupCount atomic.Int64
	indexOnce   sync.Once
	index       []uint32 // open-addressed: a node plus 1, or 0
	seed        maphash.Seed
}

// DenseNames names n nodes 0 to n−1.
func DenseNames(n int) *Names { return &Names{n: n} }

// IntegerNames names node v ids[v]. The ids must be distinct, and the caller must not
// modify them afterwards.
func IntegerNames(ids []uint64) *Names {
	if n := len(ids); n == 0 || ids[n-1] == uint64(n-1) && slices.IsSorted(ids) {
		return DenseNames(n)
	}
	return &Names{n: len(ids), ids: ids}
}

// TextNames names node v text[ends[v−1]:ends[v]]. The names must be distinct,
// and the caller must not change either slice afterwards.
func TextNames(text []byte, ends []uint64) *Names {
	if len(ends) == 0 {
		return DenseNames(0)
	}
	return &Names{n: len(ends), text: text, ends: ends}
}

// Len returns the number of nodes.
func (s *Names) Len() int { return s.n }

// AreIntegers reports whether the names are integer ids and not text.
func (s *Names) AreIntegers() bool { return s.ends == nil }

// MaxID returns the largest name, if the names are integer ids and not text.
func (s *Names) MaxID() (id uint64, ok bool) {
	if s.ends != nil || s.Len() == 0 {
		return 0, false
	}
	if s.ids != nil {
		return slices.Max(s.ids), true
	}
	return uint64(s.n - 1), true
}

func (s *Names) getNodesByID() []Node {
	s.byIDOnce.Do(func() {
		if !slices.IsSorted(s.ids) {
			s.byID = make([]Node, s.n)
			for v := range s.byID {
				s.byID[v] = Node(v)
			}
			slices.SortFunc(s.byID, s.Compare)
		}
	})
	return s.byID
}

// permute returns a copy in which node i has the name of order[i].
func (s *Names) permute(order []Node) *Names {
	numbers, text := make([]uint64, len(order)), make([]byte, 0, len(s.text))
	for i, v := range order {
		if s.ends == nil {
			numbers[i] = s.ID(v)
		} else {
			text = append(text, s.bytes(v)...)
			numbers[i] = uint64(len(text))
		}
	}
	if s.ends == nil {
		return IntegerNames(numbers)
	}
	return TextNames(text, numbers)
}

// Bytes returns the memory that the names take.
func (s *Names) Bytes() int64 { return int64(8*len(s.ids) + len(s.text) + 8*len(s.ends)) }

// Name returns the name of v.
func (s *Names) Name(v Node) string {
	if s.ends != nil {
		return string(s.bytes(v))
	}
	return strconv.FormatUint(s.ID(v), 10)
}

// Append appends the name of v to dst.
func (s *Names) Append(dst []byte, v Node) []byte {
	if s.ends != nil {
		return append(dst, s.bytes(v)...)
	}
	return strconv.AppendUint(dst, s.ID(v), 10)
}

// ID returns the name of v as a number, if [Names.AreIntegers].
func (s *Names) ID(v Node) uint64 {
	if s.ids != nil {
		return s.ids[v]
	}
	return uint64(v)
}

func (s *Names) bytes(v Node) []byte {
	if v == 0 {
		return s.text[:s.ends[0]]
	}
	return s.text[s.ends[v-1]:s.ends[v]]
}

// scansBeforeIndex is the number of lookups for which linear scans cost less than
// building an index.
const scansBeforeIndex = 4

// Lookup returns the node with the given name. Once it has been called a few
// times on text names, it builds an index of 6 bytes a node.
func (s *Names) Lookup(name string) (Node, bool) {
	if s.ends == nil {
		return s.lookupID(name)
	}
	if s.lookupCount.Load() < scansBeforeIndex {
		s.lookupCount.Add(1)
		for v := range Node(s.n) {
			if string(s.bytes(v)) == name {
				return v, true
			}
		}
		return 0, false
	}
	s.indexOnce.Do(s.buildIndex)
	for bucket := s.getBucket(maphash.String(s.seed, name)); s.index[bucket] != 0; bucket = s.getNextBucket(bucket) {
		if v := s.index[bucket] - 1; string(s.bytes(v)) == name {
			return v, true
		}
	}
	return 0, false
}

func (s *Names) lookupID(name string) (Node, bool) {
	id, err := strconv.ParseUint(name, 10, 64)
	if err != nil || len(name) > 1 && name[0] == '0' {
		return 0, false
	}
	if byID := s.getNodesByID(); byID != nil {
		i, found := slices.BinarySearchFunc(byID, id, func(v Node, id uint64) int { return cmp.Compare(s.ids[v], id) })
		if !found {
			return 0, false
		}
		return byID[i], true
	}
	found := id < uint64(s.n)
	if s.ids != nil {
		var i int
		i, found = slices.BinarySearch(s.ids, id)
		id = uint64(i)
	}
	if !found {
		return 0, false
	}
	return Node(id), true
}

func (s *Names) getBucket(hash uint64) int {
	bucket, _ := bits.Mul64(hash, uint64(len(s.index)))
	return int(bucket)
}

func (s *Names) getNextBucket(bucket int) int {
	if bucket+1 == len(s.index) {
		return 0
	}
	return bucket + 1
}

func (s *Names) buildIndex() {
	s.seed, s.index = maphash.MakeSeed(), make([]uint32, s.n+s.n/2+1)
	var buckets [128]int // hashed in a batch, so that the cache misses overlap
	for from := 0; from < s.n; from += len(buckets) {
		part := buckets[:min(len(buckets), s.n-from)]
		for i := range part {
			part[i] = s.getBucket(maphash.Bytes(s.seed, s.bytes(Node(from+i))))
		}
		for i, bucket := range part {
			for s.index[bucket] != 0 {
				bucket = s.getNextBucket(bucket)
			}
			s.index[bucket] = Node(from+i) + 1
		}
	}
}

// Compare orders nodes by name: numerically if every name is an integer, of any size
// or sign, and otherwise by bytes. Names of equal value, such as 7 and 007, are
// ordered by bytes.
func (s *Names) Compare(a, b Node) int {
	if s.ends == nil {
		return cmp.Compare(s.ID(a), s.ID(b))
	}
	s.numericOnce.Do(func() {
		for v := range Node(s.n) {
			digits := bytes.TrimPrefix(s.bytes(v), []byte("-"))
			if len(digits) == 0 || slices.ContainsFunc(digits, func(c byte) bool { return c-'0' > 9 }) {
				return
			}
		}
		s.numeric = true
	})
	x, y := s.bytes(a), s.bytes(b)
	if s.numeric {
		if order := compareIntegers(x, y); order != 0 {
			return order
		}
	}
	return bytes.Compare(x, y)
}

func compareIntegers(x, y []byte) int {
	switch {
	case x[0] == '-' && y[0] == '-':
		x, y = y[1:], x[1:]
	case x[0] == '-':
		return -1
	case y[0] == '-':
		return 1
	}
	x, y = bytes.TrimLeft(x, "0"), bytes.TrimLeft(y, "0")
	return cmp.Or(cmp.Compare(len(x), len(y)), bytes.Compare(x, y))
}
