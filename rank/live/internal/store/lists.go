package store

import "math"

// lists holds one list for each id of a chunk, in one array. No element that
// belongs, or once belonged, to a list is overwritten, so a shallow copy of a lists
// value is unaffected by changes to the original.
type lists[T ID | float64] struct {
	data     []T
	capacity int64 // sum of the capacities of the spans
	spans    [ChunkSize]span
}

// A span locates one list in lists.data.
type span struct{ start, length, capacity uint32 }

func (l *lists[T]) get(u ID) []T {
	s := &l.spans[u%ChunkSize]
	return l.data[s.start : s.start+s.length]
}

// getOptional is get on a pointer that may be nil.
func (l *lists[T]) getOptional(u ID) []T {
	if l == nil {
		return nil
	}
	return l.get(u)
}

// set replaces the list of u, unless it is equal to list. It allocates l if l is nil, and returns l.
func (l *lists[T]) set(u ID, list []T) *lists[T] {
	if l == nil && len(list) == 0 || l != nil && Equal(l.get(u), list) {
		return l
	}
	if l == nil {
		l = new(lists[T])
	}
	l.relocate(u, list, uint32(len(list)))
	return l
}

// append extends the list of u, in amortized constant time per element. It
// allocates l if l is nil, and returns l.
func (l *lists[T]) append(u ID, elements []T) *lists[T] {
	if l == nil {
		l = new(lists[T])
	}
	s := &l.spans[u%ChunkSize]
	length := s.length + uint32(len(elements))
	if length > s.capacity {
		l.relocate(u, l.get(u), max(length, s.length+s.length/2+1))
	}
	copy(l.data[s.start+s.length:s.start+length], elements)
	s.length = length
	return l
}

// relocate stores list in a new span for u. It moves all lists to a new array
// when the current one is full or more than half unused.
func (l *lists[T]) relocate(u ID, list []T, capacity uint32) {
	const padding = 64
	s := &l.spans[u%ChunkSize]
	l.capacity += int64(capacity) - int64(s.capacity)
	*s = span{}
	if size := int64(cap(l.data)); int64(len(l.data))+int64(capacity) > size || size > 2*(l.capacity+padding) {
		l.repack(min(l.capacity+l.capacity/2+padding, math.MaxUint32))
	}
	*s = l.allocateSpan(list, capacity)
}

func (l *lists[T]) repack(size int64) {
	old := l.data
	l.data = make([]T, 0, size)
	for i := range l.spans {
		if s := &l.spans[i]; s.capacity > 0 {
			*s = l.allocateSpan(old[s.start:s.start+s.length], s.capacity)
		} else {
			s.start = 0
		}
	}
}

func (l *lists[T]) allocateSpan(list []T, capacity uint32) span {
	start := len(l.data)
	l.data = l.data[:start+int(capacity)]
	copy(l.data[start:], list)
	return span{uint32(start), uint32(len(list)), capacity}
}
