package humanize

import (
	"math"
	"testing"
)

func TestFormatCountAndBound(t *testing.T) {
	for _, c := range [][2]string{
		{FormatCount(1, "node"), "1 node"},
		{FormatCount(0, "node"), "0 nodes"},
		{FormatCount(3216152, "edge"), "3,216,152 edges"},
		{FormatCount(999, ""), "999"},
		{FormatBound(0), "0"},
		{FormatBound(0.85), "0.85"},
		{FormatBound(0.8500001), "0.86"},
		{FormatBound(9.91e-10), "1e-09"},
		{FormatBound(math.Inf(1)), "inf"},
	} {
		if c[0] != c[1] {
			t.Errorf("actual %q, expected %q", c[0], c[1])
		}
	}
}
