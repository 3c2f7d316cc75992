package file

import (
	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/matrix"
)

// RecomputeChecksums updates the checksums of a modified file, as far as its sizes are
// consistent, so that only structural validation can reject it.
func RecomputeChecksums(data []byte) {
	var h header
	headerSize, _ := h.decode(data)
	directory := matrix.Directory{Version1: h.version == 1}
	remaining := data[headerSize:]
	if headerSize == 0 || h.blockCount > uint64(len(remaining)/directory.RecordSize()) {
		return
	}
	take := func(size int64) []byte {
		part := remaining[:max(0, min(size, int64(len(remaining))))]
		remaining = remaining[len(part):]
		return part
	}
	_ = directory.Decode(take(int64(h.blockCount) * int64(directory.RecordSize()))) // Open reports the error
	for i := range directory.Records {
		directory.Records[i].Checksum = xxh3.Hash(take(directory.Records[i].Size()))
	}
	for k, s := range h.sections {
		h.sections[k].Checksum = xxh3.Hash(take(matrix.PadSize(int64(s.Size))))
	}
	h.directoryChecksum = directory.Fingerprint()
	copy(data[copy(data, h.encode()):], directory.Encode())
}
