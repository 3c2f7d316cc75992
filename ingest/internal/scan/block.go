package scan

import (
	"bytes"
	"errors"

	"github.com/surferrank/surfer/ingest/internal/diag"
)

// A Block is a run of complete records of a part.
type Block struct {
	Part        *Part
	Text        []byte
	Index       int    // within the part
	Worker      int    // the goroutine that reads it
	Position    uint64 // increases through the input, by at least len(Text)
	RowEstimate int
	Line        int64 // lines read so far; the reader increments it
	Observed    Observation

	scanner           *Scanner
	decimal           Decimal
	buffer            []byte // carryCapacity spare bytes, then the data; nil if the worker reads the file
	offset            int64
	size              int
	last              bool
	err               error
	carryIn, carryOut chan []byte // the incomplete record from the previous block, and for the next
}

// A RowFunc receives the fields of a record.
type RowFunc func(fields [][]byte) error

// joinRecords sets Text, and returns the incomplete record that follows it.
func (b *Block) joinRecords(buffer []byte) (carryOut []byte, ok bool) {
	dialect := b.Part.Dialect
	var data []byte
	if buffer != nil {
		data = buffer[carryCapacity : carryCapacity+b.size]
	}
	// Speculate that the second line starts a record, to find the last record
	// without waiting for the previous block.
	secondLine := bytes.IndexByte(data, '\n') + 1
	speculativeEnd := secondLine + dialect.measureRecords(data[secondLine:])

	carry, ok := <-b.carryIn
	text := carry
	if buffer != nil && len(carry) <= carryCapacity {
		text = buffer[carryCapacity-len(carry) : carryCapacity+b.size]
		copy(text, carry)
	} else {
		text = append(text, data...)
	}
	end := len(carry) + speculativeEnd
	if b.last {
		end = len(text)
	} else if boundary := len(carry) + secondLine; secondLine == 0 || dialect.measureRecords(text[:boundary]) != boundary {
		end = dialect.measureRecords(text)
	}
	b.Text = text[:end]
	b.Position += uint64(b.offset) - uint64(len(carry))
	return text[end:], ok
}

func (b *Block) newError(line int64, err error) *pendingError {
	return &pendingError{blockOrder(b.Part.index, b.Index), b.Part, line, err}
}

// Reject handles an invalid record on a line of the block. It returns nil if the
// line is skipped, and otherwise err.
func (b *Block) Reject(line int64, err error) error {
	s := b.scanner
	if _, fatal := errors.AsType[diag.FatalError](err); fatal || !s.SkipBadLines || b.Part.Strict {
		b.Line = line
		return err
	}
	s.keepEarliest(&s.firstSkipped, b.newError(line, err))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.SkippedCount++
	return nil
}

// EndRecord advances past a record of lineCount lines, whose result was err.
func (b *Block) EndRecord(lineCount int, err error) error {
	if err != nil {
		if err := b.Reject(b.Line, err); err != nil {
			return err
		}
	}
	b.Line += int64(lineCount)
	return nil
}

// ReadRecord removes the first record from Text and passes it to visit, unless it
// is a comment. A blank line has no fields.
func (b *Block) ReadRecord(splitter *Splitter, visit RowFunc) error {
	size, lineCount, err := splitter.Split(b.Text)
	if splitter.Observed&^b.Observed != 0 {
		b.Observe(splitter.Observed, bytes.TrimSpace(b.Text[:size]))
	}
	if err == nil && splitter.Observed&Comment == 0 {
		err = visit(splitter.Fields)
	}
	b.Text = b.Text[size:]
	return b.EndRecord(lineCount, err)
}

// ReadRecords calls [Block.ReadRecord] until Text is empty.
func (b *Block) ReadRecords(visit RowFunc) error {
	splitter := Splitter{Dialect: b.Part.Dialect}
	for len(b.Text) > 0 {
		if err := b.ReadRecord(&splitter, visit); err != nil {
			return err
		}
	}
	return nil
}
