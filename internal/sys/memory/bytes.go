package memory

import "unsafe"

// Bytes returns the memory of s, whose elements must hold no pointers.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// View is the inverse of [Bytes]. b must be aligned for T. It returns nil if b is empty.
func View[T any](b []byte) []T {
	if len(b) == 0 {
		return nil
	}
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), len(b)/int(unsafe.Sizeof(element)))
}

// Cast returns the memory of s as elements of another type, for which it must be aligned.
func Cast[To, From Number](s []From) []To { return View[To](Bytes(s)) }
