package memory

import (
	"slices"
	"testing"
)

func TestArenaGivesSeparateZeroedArrays(t *testing.T) {
	var a Arena
	var taken [][]uint16
	for i := range 40 {
		s := Allocate[uint16](&a, i*i*300+i%3)
		if slices.ContainsFunc(s, func(v uint16) bool { return v != 0 }) || cap(s) != len(s) {
			t.Fatalf("array %d is not zero, or its capacity overlaps the next", i)
		}
		for k := range s {
			s[k] = uint16(i)
		}
		taken = append(taken, s)
	}
	for i, s := range taken {
		if slices.ContainsFunc(s, func(v uint16) bool { return v != uint16(i) }) {
			t.Fatalf("array %d was overwritten", i)
		}
	}
}

func TestReleasePreservesAdjacentPages(t *testing.T) {
	s := slices.Repeat([]byte{1}, 3*hugePage)
	const margin = 100
	Release(s[margin : len(s)-margin])
	if slices.Contains(s[:margin], 0) || slices.Contains(s[len(s)-margin:], 0) {
		t.Error("released memory outside the slice")
	}
}
