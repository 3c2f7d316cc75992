//go:build !purego

package delimited

import (
	"math"

	"golang.org/x/sys/cpu"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// Sizes in bytes.
const (
	maskSize      = 64   // the text that one bit mask describes
	maxChunkSize  = 4096 // the text of one call of pairsAVX2
	lookbehind    = 10   // of the 16-byte window around the end of a field
	chunkOverread = 16 - lookbehind
)

// parsePairs parses the lines from text[start] on that are two ids of up to nine
// digits, from minID to maxID, with separator between. It returns their length and
// number, and a number above all the ids. It may stop early. A line must end before start.
func parsePairs(text []byte, start int, separator byte, crlf bool, src, dst []uint32, minID, maxID uint64) (size, n int, end uint64) {
	maxID = min(maxID, math.MaxInt32)
	if !hasAVX2 || start < lookbehind || len(text)-start < maskSize || minID > maxID {
		return 0, 0, 0
	}
	// The assembly checks the start of each field with the end of the previous one.
	if first, second := text[start]-'0', text[start+1]-'0'; first > 9 || first == 0 && second <= 9 {
		return 0, 0, 0
	}
	job := pairsJob{minID: minID, maxID: maxID, formats: [2]fieldFormat{newFieldFormat(separator, false), newFieldFormat('\n', crlf)}}
	// Chunks grow, so that little is wasted on a text that has other lines.
	for chunkSize := 2 * maskSize; !job.stopped; chunkSize = min(2*chunkSize, maxChunkSize) {
		job.maskCount, job.maxLineCount = min(chunkSize, len(text)-start-size-chunkOverread)/maskSize, len(src)-n
		if job.maskCount <= 0 || job.maxLineCount < 2 {
			break
		}
		job.text, job.src, job.dst = &text[start+size], &src[n], &dst[:len(src)][n]
		pairsAVX2(&job)
		if job.lineCount == 0 {
			break
		}
		size, n = size+job.lastFieldEnd+1, n+job.lineCount
		if crlf {
			size++
		}
		job.largest = max(job.largest, src[n-1], dst[n-1]) // the assembly leaves out an unpaired line
	}
	return size, n, uint64(job.largest) + 1
}

// A pairsJob carries the arguments and results of pairsAVX2.
type pairsJob struct {
	text                    *byte
	src, dst                *uint32
	maskCount, maxLineCount int
	minID, maxID            uint64
	formats                 [2]fieldFormat // of a source and of a target

	lineCount, lastFieldEnd int
	largest                 uint32 // accumulates over calls
	stopped                 bool   // at a line that it does not accept
}

// A fieldFormat tells pairsAVX2 how to check the window around the end of a field.
type fieldFormat struct {
	// The window's last eight digits, lowest first; then its context: the ninth and tenth
	// digits, two bytes of delimiter, and the second and first bytes of the next field.
	shuffle [16]byte
	// A context is valid if each byte, XORed with expected, is at most the one in limits.
	expected, limits [8]byte
}

func newFieldFormat(delimiter byte, crlf bool) fieldFormat {
	const zero = 0x80 // as a shuffle index
	format := fieldFormat{
		shuffle:  [16]byte{9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 10, zero, 12, 11, zero, zero},
		expected: [8]byte{'0', '0', delimiter, 0, '0', '0'},
		limits:   [8]byte{0xff, 0xff, 0, 0, 0xff, 9},
	}
	if crlf {
		copy(format.shuffle[10:], []byte{10, 11, 13, 12})
		copy(format.expected[2:], "\r\n")
	}
	return format
}

//go:noescape
func pairsAVX2(job *pairsJob)
