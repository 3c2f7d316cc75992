package stream

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/big"
	"math/bits"
)

// The 48-bit markers that start a block and end a stream. They are not byte-aligned,
// and each is followed by a 32-bit checksum.
const (
	bzip2BlockMarker = 0x314159265359
	bzip2EndMarker   = 0x177245385090
	bzip2MarkerBits  = 48 + 32
	maxBzip2Block    = 2 << 20 // bytes, compressed
)

// findBzip2Marker returns the first marker that starts at or after bit start of data.
func findBzip2Marker(data []byte, start int) (offset int, marker uint64, checksum uint32) {
	var isSecondByte [256]bool
	for shift := range 8 {
		isSecondByte[byte(uint64(bzip2BlockMarker)>>(32+shift))], isSecondByte[byte(uint64(bzip2EndMarker)>>(32+shift))] = true, true
	}
	for i := start / 8; i+14 <= len(data); i++ {
		for shift := 0; isSecondByte[data[i+1]] && shift < 8; shift++ {
			marker = binary.BigEndian.Uint64(data[i:]) << shift >> 16
			if (marker == bzip2BlockMarker || marker == bzip2EndMarker) && 8*i+shift >= start {
				return 8*i + shift, marker, uint32(binary.BigEndian.Uint64(data[i+6:]) << shift >> 32)
			}
		}
	}
	return -1, 0, 0
}

// findBzip2Blocks returns a function that presents each block as a stream of its
// own, and verifies the combined checksum of each original stream.
func (s *Source) findBzip2Blocks() func(int64) (io.Reader, int64) {
	var window []byte
	var combined uint32
	start, atHeader := 32, true // in bits, from the byte offset of the segment
	return func(offset int64) (io.Reader, int64) {
		if window == nil {
			window = make([]byte, maxBzip2Block)
		}
		size, _ := s.File.ReadAt(window[:maxBzip2Block-8], offset) // the sequential decoder reports any error
		data := window[:size+8]
		clear(data[size:])
		first, marker, checksum := findBzip2Marker(data, start)
		if first != start || marker != bzip2BlockMarker || atHeader && !bytes.HasPrefix(data, []byte("BZh")) {
			return nil, 0
		}
		end, marker, streamChecksum := findBzip2Marker(data, start+bzip2MarkerBits)
		combined = bits.RotateLeft32(combined, 1) ^ checksum
		if end < 0 || end+bzip2MarkerBits > 8*size || marker == bzip2EndMarker && combined != streamChecksum {
			return nil, 0
		}
		data[start/8] &= 0xff >> (start % 8)
		block := new(big.Int).SetBytes(data[start/8 : (end+7)/8])
		block.Rsh(block, uint(-end&7))
		block.Lsh(block, 48).Or(block, big.NewInt(bzip2EndMarker))
		block.Lsh(block, 32).Or(block, big.NewInt(int64(checksum)))
		length := end - start + bzip2MarkerBits
		input := bytes.NewReader(append([]byte("BZh9"), block.Lsh(block, uint(-length&7)).FillBytes(make([]byte, (length+7)/8))...))
		start, atHeader = end%8, marker == bzip2EndMarker
		if atHeader {
			start, combined, end = 32, 0, end+bzip2MarkerBits+7
		}
		return input, offset + int64(end/8)
	}
}
