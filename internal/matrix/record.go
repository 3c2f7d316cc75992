package matrix

import (
	"io"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/sys/memory"
)

// A stored block is its arrays in their memory representation, consecutively, each
// padded with zeros to a multiple of 8 bytes. Any change to that, or to the constants
// of the layout, requires a new file version.

// A Record describes a stored block. A version 1 record is its first version1RecordSize
// bytes: such a block has no narrow entries, and one implicit wide tile per row group.
type Record struct {
	Checksum uint64 // XXH3 of its bytes
	Entries  uint64
	Lengths  [blockArrayCount]uint32 // in elements

	ConstantReads uint64 // stored entries of non-dangling rows in the constant stages
}

const (
	blockArrayCount = 24

	// version1RecordSize is the size of a record in a version 1 file.
	version1RecordSize = 16 + 4*18
)

// An array is one of a block's slices, of any element type.
type array interface {
	bytes() []byte
	setView(data []byte)
	elementSize() int64
}

type slice[T any] struct{ s *[]T }

func (s slice[T]) bytes() []byte       { return memory.Bytes(*s.s) }
func (s slice[T]) setView(data []byte) { *s.s = memory.View[T](data) }
func (s slice[T]) elementSize() int64  { return int64(unsafe.Sizeof((*s.s)[0])) }

func newArray[T any](s *[]T) array { return slice[T]{s} }

// arrays lists the block's arrays in stored order.
func (b *Block) arrays() [blockArrayCount]array {
	all := [blockArrayCount]array{newArray(&b.order), newArray(&b.inverseSums), newArray(&b.exports), newArray(&b.spans)}
	for k := range b.groups {
		g := &b.groups[k]
		copy(all[4+7*k:], []array{
			newArray(&g.near.runs), newArray(&g.near.indices), newArray(&g.near.values),
			newArray(&g.farRuns), newArray(&g.wide.indices), newArray(&g.wide.values), newArray(&g.farPositions),
		})
		copy(all[18+3*k:], []array{newArray(&g.tiles), newArray(&g.narrow.indices), newArray(&g.narrow.values)})
	}
	return all
}

// arrayTypes gives the element sizes of the arrays.
var arrayTypes = new(Block).arrays()

// PadSize rounds a size up to the alignment of stored arrays.
func PadSize(size int64) int64 { return (size + 7) &^ 7 }

// WritePadded writes data, followed by zeros up to [PadSize].
func WritePadded(w io.Writer, data []byte) error {
	if _, err := w.Write(data); err != nil {
		return err
	}
	_, err := w.Write(make([]byte, -len(data)&7))
	return err
}

// Size returns the bytes in the stored block.
func (r *Record) Size() (size int64) {
	for k, a := range arrayTypes {
		size += PadSize(int64(r.Lengths[k]) * a.elementSize())
	}
	return size
}

func (r *Record) rowCount() int         { return int(r.Lengths[0]) }
func (r *Record) nonDanglingCount() int { return int(r.Lengths[1]) }
func (r *Record) exportCount() int      { return int(r.Lengths[2]) }

// work is [Block.Work].
func (r *Record) work() int64 {
	l := &r.Lengths
	return estimateWork(r.rowCount(), int64(l[5])+int64(l[12])+int64(l[19])+int64(l[22]), int64(l[8])+int64(l[15]))
}

// Encode writes the stored form of b.
func (b *Block) Encode(w io.Writer) error {
	for _, a := range b.arrays() {
		if err := WritePadded(w, a.bytes()); err != nil {
			return err
		}
	}
	return nil
}

// ComputeRecord returns the record of the stored form of b.
func (b *Block) ComputeRecord() Record {
	r, hash := Record{Entries: uint64(b.entryCount), ConstantReads: uint64(b.constantReads)}, xxh3.New()
	for k, a := range b.arrays() {
		r.Lengths[k] = uint32(int64(len(a.bytes())) / a.elementSize())
	}
	_ = b.Encode(hash) // writing to a hash cannot fail
	r.Checksum = hash.Sum64()
	return r
}

// decode makes b's arrays views of the stored block that r describes.
func (b *Block) decode(r *Record, data []byte) {
	b.entryCount, b.constantReads = int64(r.Entries), int64(r.ConstantReads)
	for k, a := range b.arrays() {
		size := int64(r.Lengths[k]) * a.elementSize()
		a.setView(data[:size])
		data = data[PadSize(size):]
	}
	for k := range b.groups {
		if g := &b.groups[k]; g.tiles == nil && g.farRuns != nil { // version 1
			g.tiles = []tile{{stage: VariableStages - 1, runCount: uint32(len(g.farRuns)), entryCount: uint32(len(g.wide.indices)), rowCount: uint32(len(g.farPositions))}}
		}
	}
}
