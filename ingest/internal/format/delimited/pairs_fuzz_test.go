package delimited

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// FuzzParsePairs checks every line that parsePairs accepts against a regular expression.
func FuzzParsePairs(f *testing.F) {
	f.Add("0,999999999\n12345678,7\n10,0\n", false, uint32(0), uint32(1<<31), uint16(1000))
	f.Add("5,6\r\n70,800\r\n", true, uint32(5), uint32(800), uint16(7))
	f.Add("1,2\n", false, uint32(0), uint32(9), uint16(5000))
	f.Add("1,2\n3,4\n5,6\n07,8\n", false, uint32(0), uint32(9), uint16(9))
	const header, id = "123456789\n", `(0|[1-9][0-9]{0,8})`
	patterns := map[bool]*regexp.Regexp{false: regexp.MustCompile(`^` + id + `,` + id + `\n`), true: regexp.MustCompile(`^` + id + `,` + id + `\r\n`)}
	f.Fuzz(func(t *testing.T, lines string, crlf bool, minID, maxID uint32, capacity uint16) {
		text := header + strings.Repeat(lines, 1+int(capacity)/(1+len(lines))*4)
		sources, targets := make([]uint32, capacity), make([]uint32, capacity)
		size, count, idLimit := parsePairs([]byte(text), len(header), ',', crlf, sources, targets, uint64(minID), uint64(maxID))
		remaining, largest := text[len(header):][:size], uint32(0)
		for i := range count {
			match := patterns[crlf].FindStringSubmatch(remaining)
			if match == nil || match[1] != strconv.Itoa(int(sources[i])) || match[2] != strconv.Itoa(int(targets[i])) ||
				min(sources[i], targets[i]) < minID || max(sources[i], targets[i]) > maxID {
				t.Fatalf("line %d: actual %d and %d, expected %q", i, sources[i], targets[i], match)
			}
			remaining, largest = remaining[len(match[0]):], max(largest, sources[i], targets[i])
		}
		if remaining != "" || count > 0 && idLimit != uint64(largest)+1 {
			t.Fatalf("%d lines leave %q; actual idLimit %d, expected %d", count, remaining, idLimit, largest+1)
		}
	})
}
