package binding

import (
	"fmt"
	"unsafe"
)

// An Array is contiguous memory, with NumPy's description of its element type.
type Array struct {
	Data        unsafe.Pointer
	Length      int
	Kind        byte // 'i', 'u' or 'f'
	ElementSize int
}

type element interface {
	uint8 | int32 | uint32 | int64 | uint64 | float64
}

// NewArray describes s without copying it.
func NewArray[T element](s []T) Array {
	one := T(1)
	kind := byte('u')
	if one/2 > 0 {
		kind = 'f'
	} else if -one < 0 {
		kind = 'i'
	}
	return Array{unsafe.Pointer(unsafe.SliceData(s)), len(s), kind, int(unsafe.Sizeof(one))}
}

// viewArray returns a as a slice, or nil if it is empty. Signed and unsigned
// integers of one size are interchangeable.
func viewArray[T element](a Array) ([]T, error) {
	expected := NewArray[T](nil)
	if a.Length == 0 {
		return nil, nil
	}
	if a.ElementSize != expected.ElementSize || (a.Kind == 'f') != (expected.Kind == 'f') {
		return nil, fmt.Errorf("got an array of type %c%d, expected %c%d", a.Kind, a.ElementSize, expected.Kind, expected.ElementSize)
	}
	return unsafe.Slice((*T)(a.Data), a.Length), nil
}

// getArray returns input array i. One that is missing is empty.
func (c *call) getArray(i int) Array {
	if i < len(c.Arrays) {
		return c.Arrays[i]
	}
	return Array{}
}

// readVectors sets each vector to the input array at its index.
func (c *call) readVectors(vectors ...*[]float64) (err error) {
	for i, vector := range vectors {
		if *vector, err = viewArray[float64](c.getArray(i)); err != nil {
			return err
		}
	}
	return nil
}
