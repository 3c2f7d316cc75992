package file

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Blocks are compressed if their total size is in this range, and it at least halves.
// Larger blocks must be mapped, so that they open quickly and can stream.
const (
	minCompressibleSize = 256 << 10
	maxCompressibleSize = 12 << 20
)

// compressBlocks returns a zstd frame for each block, or nil if the blocks are to be
// stored uncompressed.
func compressBlocks(ctx context.Context, m *matrix.Matrix, directory matrix.Directory, threads int) ([][]byte, error) {
	_, _, _, size := directory.Totals()
	if size < minCompressibleSize || size > maxCompressibleSize {
		return nil, nil
	}
	const maxEncoderCount = 4 // each has a few MB of tables and buffers
	threads = min(parallel.ResolveThreadCount(threads), maxEncoderCount)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(threads), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	if err != nil {
		return nil, err
	}
	frames, buffers := make([][]byte, m.BlockCount()), make([]bytes.Buffer, threads)
	err = parallel.For(ctx, threads, len(frames), func(worker, i int) error {
		buffer := &buffers[worker]
		buffer.Reset()
		buffer.Grow(int(directory.Records[i].Size()))
		err := m.Block(i).Encode(buffer)
		m.ReleaseBlock(i)
		frames[i] = encoder.EncodeAll(buffer.Bytes(), nil)
		return err
	})
	for _, frame := range frames {
		size -= 2 * int64(len(frame))
	}
	if err != nil || size < 0 {
		return nil, err
	}
	return frames, nil
}

// joinFrames returns the stored form of compressed blocks, without its padding: the end
// offset of each frame, and then the frames.
func joinFrames(frames [][]byte) []byte {
	ends, end := make([]uint64, len(frames)), uint64(0)
	for i, frame := range frames {
		end += uint64(len(frame))
		ends[i] = end
	}
	return append(memory.Bytes(ends), bytes.Join(frames, nil)...)
}

// readFrameEnds reads the offsets of the frames, given the size of the decompressed blocks.
// It returns the size of the offsets and frames.
func (f *File) readFrameEnds(blocksSize int64) (int64, error) {
	if blocksSize > maxCompressibleSize {
		return 0, errInvalidHeader
	}
	tableSize := 8 * int64(len(f.Records))
	if f.firstBlock+tableSize > f.file.Size() {
		return 0, fmt.Errorf("%w: it ends within its frame offsets", ErrCutOff)
	}
	f.frameOffsets = make([]int64, 1+len(f.Records))
	if _, err := f.file.ReadAt(memory.Bytes(f.frameOffsets[1:]), f.firstBlock); err != nil {
		return 0, err
	}
	for i, end := range f.frameOffsets[1:] {
		if end <= f.frameOffsets[i] || end > blocksSize {
			return 0, fmt.Errorf("%w: block %d has an invalid frame offset", ErrDamaged, i)
		}
	}
	return matrix.PadSize(tableSize + f.frameOffsets[len(f.Records)]), nil
}

// decompressBlocks returns the consecutive blocks [from, to), which are not yet verified.
func (f *File) decompressBlocks(ctx context.Context, from, to, threads int) ([]byte, error) {
	offsets, starts := f.frameOffsets[from:to+1], make([]int64, 1+to-from)
	for i := range to - from {
		starts[i+1] = starts[i] + f.Records[from+i].Size()
	}
	frames := make([]byte, offsets[to-from]-offsets[0])
	if _, err := f.file.ReadAt(frames, f.firstBlock+8*int64(len(f.Records))+offsets[0]); err != nil {
		return nil, err
	}
	threads = max(1, min(parallel.ResolveThreadCount(threads), to-from))
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(threads), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	data, isCorrupt := memory.Bytes(memory.Make[uint64](int(starts[to-from]/8))), make([]bool, to-from)
	err = parallel.For(ctx, threads, to-from, func(_, i int) error {
		block := data[starts[i]:starts[i+1]:starts[i+1]]
		decoded, err := decoder.DecodeAll(frames[offsets[i]-offsets[0]:offsets[i+1]-offsets[0]], block[:0])
		isCorrupt[i] = err != nil || len(decoded) != len(block)
		if !isCorrupt[i] && &decoded[0] != &block[0] { // the decoder reallocated
			copy(block, decoded)
		}
		return nil
	})
	if i := slices.Index(isCorrupt, true); i >= 0 {
		return nil, fmt.Errorf("%w: block %d cannot be decompressed", ErrDamaged, from+i)
	}
	return data, err
}
