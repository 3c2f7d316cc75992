// Package file reads and writes .surf files. docs/file-formats.md specifies the format.
package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/matrix"
)

// Magic is the signature of a stored graph. As in PNG, its control bytes detect a
// transfer in text mode.
const Magic = "\x89SURF\r\n\x1a"

// Version is the newest version of the format, and the one that is written.
const Version = 2

// The errors of a file that cannot be read.
var (
	ErrNotStored = errors.New("not a stored graph")
	ErrNewer     = errors.New("the stored graph is newer than this program")
	ErrCutOff    = errors.New("the stored graph is truncated")
	ErrDamaged   = matrix.ErrDamaged

	errInvalidHeader = fmt.Errorf("%w: its header is invalid", ErrDamaged)
)

// A header starts the file, after the signature and before its own checksum. The
// directory follows, then the blocks, then the sections.
type header struct {
	version           uint32
	weighted          uint16
	rates, compressed uint8
	blockCount        uint64
	sections          [sectionCount]section
	farLength         uint64
	directoryChecksum uint64
}

// A section is an array for the whole graph.
type section struct{ Size, Checksum uint64 }

// The sections, in order. One that does not apply is empty.
const (
	columnSumsSection = iota // the out-weight of each node
	scaledDownSection        // the nodes whose weights were divided by 2^512
	scaledUpSection          // the nodes whose weights were multiplied by 2^512
	idsSection               // the integer name of each node
	nameEndsSection          // the end offset of each node's name in the text
	nameTextSection
	outOffsetsSection // this and the following were added in version 2
	outTargetsSection
	outWeightsSection
	sectionCount
)

// fields lists the fields that the header's version stores, for package binary.
func (h *header) fields() []any {
	if h.version == 1 {
		return []any{&h.version, &h.weighted, &h.rates, &h.compressed, &h.blockCount, h.sections[:outOffsetsSection], &h.directoryChecksum}
	}
	return []any{&h.version, &h.weighted, &h.rates, &h.compressed, &h.blockCount, h.sections[:], &h.farLength, &h.directoryChecksum}
}

func (h *header) encode() []byte {
	data := []byte(Magic)
	for _, field := range h.fields() {
		data, _ = binary.Append(data, binary.LittleEndian, field) // every field has a fixed size
	}
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data))
}

// maxHeaderSize is at least the size of a header of any version.
const maxHeaderSize = 256

// decode parses the header at the start of data, and returns its size.
func (h *header) decode(data []byte) (size int64, err error) {
	if len(data) == 0 || !bytes.HasPrefix([]byte(Magic), data[:min(len(data), len(Magic))]) {
		return 0, fmt.Errorf("%w: the file signature is missing", ErrNotStored)
	}
	var padded [maxHeaderSize]byte
	copy(padded[:], data)
	h.version = binary.LittleEndian.Uint32(padded[len(Magic):])
	offset := len(Magic)
	for _, field := range h.fields() {
		n, _ := binary.Decode(padded[offset:], binary.LittleEndian, field) // padded is long enough
		offset += n
	}
	switch encoded := h.encode(); {
	case h.version > Version:
		return 0, fmt.Errorf("%w: it has version %d, and this program reads up to %d", ErrNewer, h.version, Version)
	case len(data) < len(encoded):
		return 0, fmt.Errorf("%w: it ends within its header", ErrCutOff)
	case !bytes.HasPrefix(data, encoded):
		return int64(len(encoded)), fmt.Errorf("%w: its header fails its checksum", ErrDamaged)
	case h.version == 0 || h.weighted > 1 || h.rates > 1 || uint32(h.compressed) > min(h.version-1, 1) || h.blockCount > 1<<24:
		return 0, errInvalidHeader
	default:
		return int64(len(encoded)), checkByteOrder()
	}
}

// checkByteOrder rejects a big-endian processor, which cannot map the file's arrays.
func checkByteOrder() error {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return errors.New("stored graphs need a little-endian processor")
	}
	return nil
}
