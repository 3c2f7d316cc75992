package matrix

import (
	"math/bits"
	"testing"
)

func TestAllBelow(t *testing.T) {
	const longShift = min(16, bits.UintSize-17) // the limit is an int
	for _, limit := range []int{0, 1, 7, 32768, 65535} {
		for at := range 19 {
			short, long := make([]uint16, 20)[:19], make([]uint32, 20)[:19]
			for _, value := range []int{max(0, limit-1), limit, 65535} {
				short[at], long[at] = uint16(value), uint32(value)<<longShift
				if AllBelow(short, limit) != (value < limit) || AllBelow(long, limit<<longShift) != (value < limit) {
					t.Fatalf("%d at %d is classified wrongly against %d", value, at, limit)
				}
			}
		}
	}
}
