package file

import (
	"bufio"
	"context"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/mmap"
)

// Write writes a graph sequentially, so w may be a pipe. m must not have the layout
// of version 1.
func Write(ctx context.Context, w io.Writer, m *matrix.Matrix, names Names, outEdges OutEdges, rates bool, threads int) error {
	if err := checkByteOrder(); err != nil {
		return err
	}
	directory, err := m.Directory(ctx, threads)
	if err != nil {
		return err
	}
	frames, err := compressBlocks(ctx, m, directory, threads)
	if err != nil {
		return err
	}
	return mmap.RecoverFaults(func() error {
		arrays := [sectionCount][]byte{
			columnSumsSection: memory.Bytes(m.Columns().Sums), scaledDownSection: memory.Bytes(m.Columns().ScaledDown), scaledUpSection: memory.Bytes(m.Columns().ScaledUp),
			idsSection: memory.Bytes(names.IDs), nameEndsSection: memory.Bytes(names.Ends), nameTextSection: names.Text,
			outOffsetsSection: memory.Bytes(outEdges.Offsets), outTargetsSection: memory.Bytes(outEdges.Nodes), outWeightsSection: memory.Bytes(outEdges.Weights),
		}
		out := bufio.NewWriterSize(w, 1<<16) // which keeps its first error for Flush
		_, _ = out.Write(newHeader(directory, arrays, rates, frames != nil).encode())
		_, _ = out.Write(directory.Encode())
		if err := writeBlocks(ctx, out, m, frames); err != nil {
			return err
		}
		for _, data := range arrays {
			_ = matrix.WritePadded(out, data)
		}
		if err := out.Flush(); err != nil {
			return err
		}
		return m.CheckUnchanged()
	})
}

func writeBlocks(ctx context.Context, w io.Writer, m *matrix.Matrix, frames [][]byte) error {
	if frames != nil {
		return matrix.WritePadded(w, joinFrames(frames))
	}
	for i := range m.BlockCount() {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.PrefetchBlock(i)
		if err := m.Block(i).Encode(w); err != nil {
			return err
		}
		m.ReleaseBlock(i)
	}
	return nil
}

func newHeader(directory matrix.Directory, arrays [sectionCount][]byte, rates, compressed bool) *header {
	h := &header{version: Version, blockCount: uint64(len(directory.Records)), farLength: uint64(directory.FarLength), directoryChecksum: directory.Fingerprint()}
	if directory.Weighted {
		h.weighted = 1
	}
	if rates {
		h.rates = 1
	}
	if compressed {
		h.compressed = 1
	}
	for k, data := range arrays {
		hash := xxh3.New()
		_ = matrix.WritePadded(hash, data) // writing to a hash cannot fail
		h.sections[k] = section{uint64(len(data)), hash.Sum64()}
	}
	return h
}
