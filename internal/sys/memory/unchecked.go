package memory

import "unsafe"

// An Unchecked is a slice without bounds checks, for the inner loops of counting sorts,
// where the checks and the registers for the lengths double the instruction count. Its
// indices must be in range by construction, and never come from a file.
type Unchecked[T Number] struct{ base unsafe.Pointer }

// NewUnchecked returns a view of s.
func NewUnchecked[T Number](s []T) Unchecked[T] {
	return Unchecked[T]{unsafe.Pointer(unsafe.SliceData(s))}
}

// At returns the address of element i.
func (u Unchecked[T]) At(i uint32) *T {
	return (*T)(unsafe.Add(u.base, uintptr(i)*unsafe.Sizeof(T(0))))
}
