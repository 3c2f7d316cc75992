package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Sizes in bytes.
const (
	minSegmentSize   = 256 << 10 // compressed
	maxDecodedSize   = 32 << 20  // of a segment
	memoryPerDecoder = 8 * maxDecodedSize
)

type newDecoderFunc func(io.Reader) (io.Reader, error)

// getDecoderCount returns how many decoders of one file the threads and the memory limit allow.
func (o *Opener) getDecoderCount() int {
	count := parallel.ResolveThreadCount(o.Threads)
	if o.Memory > 0 {
		count = min(count, int(o.Memory/memoryPerDecoder))
	}
	return max(1, count/max(1, o.FileCount))
}

// A segment is a range of a file that is decoded independently.
type segment struct {
	start, end int64
	input      io.Reader
	decoder    io.Reader // reused if it can be reset
	output     bytes.Buffer
	done       chan error
}

// A segmentReader decodes consecutive segments of a regular file on several
// goroutines. If a segment cannot be found or decoded, the rest of the file is
// decoded sequentially, which also reports any error in the data.
type segmentReader struct {
	source     *Source
	newDecoder newDecoderFunc
	find       func(start int64) (input io.Reader, end int64) // returns nil if there is no segment
	resumable  bool                                           // a decoder can start at any segment

	queue          []*segment
	current        *segment
	next, position int64 // the end of the last queued segment, and of the last consumed one
	decodedSize    int64 // of the consumed segments
	sequential     io.Reader
}

// decodeSegments returns a decoder of the source, which is parallel if find succeeds.
func (s *Source) decodeSegments(newDecoder newDecoderFunc, resumable bool, find func(int64) (io.Reader, int64)) (io.Reader, error) {
	if s.Seekable && s.Size > 2*minSegmentSize && s.opener.getDecoderCount() > 1 {
		r := &segmentReader{source: s, newDecoder: newDecoder, find: find, resumable: resumable}
		for range s.opener.getDecoderCount() + 1 {
			r.enqueue(new(segment))
		}
		if len(r.queue) > 0 {
			s.CountBytes(-s.Offset) // the head is read again
			return r, nil
		}
	}
	return newDecoder(buffer(s.Reader()))
}

// enqueue starts decoding the next segment into next, if there is one.
func (r *segmentReader) enqueue(next *segment) {
	if r.next == r.source.Size || r.find == nil {
		return
	}
	if next.input, next.end = r.find(r.next); next.input == nil {
		r.find = nil
		return
	}
	next.start, next.done = r.next, make(chan error, 1)
	r.next, r.queue = next.end, append(r.queue, next)
	go func() {
		var err error
		if decoder, ok := next.decoder.(interface{ Reset(io.Reader) error }); ok {
			err = decoder.Reset(buffer(next.input))
		} else {
			next.decoder, err = r.newDecoder(buffer(next.input))
		}
		if err == nil {
			next.output.Grow(int(min(12*(next.end-next.start), maxDecodedSize)))
			_, err = next.output.ReadFrom(io.LimitReader(next.decoder, maxDecodedSize+1))
		}
		if err == nil && next.output.Len() > maxDecodedSize {
			err = errors.New("the segment is too large")
		}
		next.done <- err
	}()
}

func (r *segmentReader) Read(p []byte) (int, error) {
	for r.sequential == nil {
		if r.current != nil {
			if r.current.output.Len() > 0 {
				return r.current.output.Read(p)
			}
			r.enqueue(r.current)
			r.current = nil
		}
		if r.position == r.source.Size {
			return 0, io.EOF
		}
		if len(r.queue) > 0 {
			if err := <-r.queue[0].done; err == nil {
				r.current, r.queue = r.queue[0], r.queue[1:]
				r.position, r.decodedSize = r.current.end, r.decodedSize+int64(r.current.output.Len())
				r.source.CountBytes(r.current.end - r.current.start)
				continue
			}
		}
		if err := r.switchToSequential(); err != nil {
			return 0, err
		}
	}
	return r.sequential.Read(p)
}

func (r *segmentReader) switchToSequential() (err error) {
	file, skipped := r.source.File, int64(0)
	var input io.Reader = countingReader{io.NewSectionReader(file, r.position, r.source.Size-r.position), &r.source.opener.BytesRead}
	if !r.resumable { // start over, and skip what has been returned
		input, skipped = io.MultiReader(io.NewSectionReader(file, 0, r.position), input), r.decodedSize
	}
	r.queue = nil
	if r.sequential, err = r.newDecoder(buffer(input)); err == nil {
		_, err = io.CopyN(io.Discard, r.sequential, skipped)
	}
	return err
}

// findByMagic returns a function that ends each segment at the next occurrence of
// magic, within maxSize bytes. The occurrence may be compressed data by chance, but
// then the segment is truncated and fails to decode.
func (s *Source) findByMagic(magic string, maxSize int64, isHeader func([]byte) bool) func(int64) (io.Reader, int64) {
	const headerSize = 10
	window := make([]byte, HeadSize+headerSize)
	return func(start int64) (io.Reader, int64) {
		for offset := start + minSegmentSize; offset < start+maxSize; offset += HeadSize {
			size, _ := s.File.ReadAt(window, offset) // the decoder reports any error
			for i := 0; i+headerSize <= size; i++ {
				match := bytes.Index(window[i:size], []byte(magic))
				if match < 0 {
					break
				}
				i += match
				if i+headerSize <= size && isHeader(window[i:]) {
					return io.NewSectionReader(s.File, start, offset+int64(i)-start), offset + int64(i)
				}
			}
			if size < len(window) {
				if start == 0 {
					break // the file is one segment
				}
				return io.NewSectionReader(s.File, start, s.Size-start), s.Size
			}
		}
		return nil, 0
	}
}

// findXZBlocks returns a function that presents each block of a single xz stream as
// a stream of its own. It finds none unless the index lists several small blocks
// that fill the file. See sections 2 and 4 of the .xz file format.
func (s *Source) findXZBlocks() func(int64) (io.Reader, int64) {
	const frameSize = 12 // of the stream header, and of the footer
	header := slices.Clone(s.Head[:min(len(s.Head), frameSize)])
	appendCRC := func(dst, data []byte) []byte { return binary.LittleEndian.AppendUint32(dst, crc32.ChecksumIEEE(data)) }
	// newTrailer returns the index with the given count and records, and the footer.
	newTrailer := func(records ...uint64) []byte {
		index := binary.AppendUvarint([]byte{0}, uint64(len(records)/2))
		for _, size := range records {
			index = binary.AppendUvarint(index, size)
		}
		index = append(index, make([]byte, -len(index)&3)...)
		footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4)), header[6:8]...)
		return append(append(appendCRC(appendCRC(index, index), footer), footer...), "YZ"...)
	}
	var records []uint64 // the unpadded and the decoded size of each block
	readIndex := func() bool {
		footer := make([]byte, frameSize)
		if _, err := s.File.ReadAt(footer, s.Size-frameSize); err != nil {
			return false
		}
		trailerSize := 4*(int64(binary.LittleEndian.Uint32(footer[4:]))+1) + frameSize
		trailer := make([]byte, min(trailerSize, MaxLineSize))
		if _, err := s.File.ReadAt(trailer, s.Size-trailerSize); err != nil {
			return false
		}
		index, end := bytes.NewReader(trailer[1:]), uint64(frameSize)
		for count, _ := binary.ReadUvarint(index); count > 0; count-- {
			size, _ := binary.ReadUvarint(index)
			decodedSize, err := binary.ReadUvarint(index)
			if err != nil || size > uint64(s.Size) || decodedSize > maxDecodedSize {
				return false
			}
			records, end = append(records, size, decodedSize), end+(size+3)&^3
		}
		return len(records) > 2 && end == uint64(s.Size-trailerSize) && bytes.Equal(trailer, newTrailer(records...))
	}
	return func(start int64) (io.Reader, int64) {
		if start == 0 && !readIndex() {
			return nil, 0
		}
		start = max(start, frameSize)
		size, trailer := int64(records[0]+3)&^3, newTrailer(records[:2]...)
		input := io.MultiReader(bytes.NewReader(header), io.NewSectionReader(s.File, start, size), bytes.NewReader(trailer))
		records = records[2:]
		if len(records) == 0 {
			return input, s.Size
		}
		return input, start + size
	}
}
