// Package humanize formats numbers consistently for messages.
package humanize

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// FormatCount formats a count with thousands separators and a noun: "1 node", "3,216,152 edges". The
// noun must form its plural with s; if it is empty, the number stands alone.
func FormatCount[Int ~int | ~int64 | ~uint32 | ~uint64](n Int, noun string) string {
	s := strconv.FormatUint(uint64(n), 10)
	for index := len(s) - 3; index > 0; index -= 3 {
		s = s[:index] + "," + s[index:]
	}
	switch {
	case noun == "":
		return s
	case n == 1:
		return s + " " + noun
	}
	return s + " " + noun + "s"
}

// FormatBound formats an error bound to two digits, rounded up so that it remains a bound.
func FormatBound(x float64) string {
	if !(x > 0 && x <= math.MaxFloat64) {
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.1e", x), 64)
	if rounded < x {
		rounded += math.Pow(10, math.Floor(math.Log10(x))-1)
	}
	return fmt.Sprintf("%.2g", rounded)
}
