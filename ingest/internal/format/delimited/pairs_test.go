package delimited

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Ids of every length go through the vector code, where there is any, and past its end.
func TestPairsOfEveryLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, eol := range []string{"\n", "\r\n"} {
		const header = "# 123456789\n"
		text := []byte(header)
		var expected []uint32
		for range 3000 {
			a, b := r.Uint32N(uint32(math.Pow10(r.IntN(10)))), r.Uint32N(uint32(math.Pow10(r.IntN(10))))
			text, expected = fmt.Appendf(text, "%d\t%d%s", a, b, eol), append(expected, a, b)
		}
		for _, stop := range []string{"01\t1", "1\t01", "1 1", "1\t", "\t1", "1\t1\t1", "1\t1000000000", "1000000000\t1", "1\t999999999", "1\t:", "/\t1", "", "1\t1\r\r", "1\t\t1", "00\t1"} {
			src, dst := make([]uint32, 4000), make([]uint32, 4000)
			size, n, end := parsePairs(append(text, stop+eol+strings.Repeat("1\t1"+eol, 40)...), len(header), '\t', eol != "\n", src, dst, 0, 999999998)
			if n == 0 {
				t.Skip("no vector code")
			}
			if size != len(text)-len(header) || 2*n != len(expected) || end != uint64(slices.Max(expected))+1 {
				t.Fatalf("before %q: %d bytes, %d lines, end %d", stop, size, n, end)
			}
			for i := range n {
				if src[i] != expected[2*i] || dst[i] != expected[2*i+1] {
					t.Fatalf("line %d: actual %d %d, expected %v", i, src[i], dst[i], expected[2*i:][:2])
				}
			}
		}
	}
}
