package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// communicator implements [matrix.Communicator] on a job.
type communicator struct {
	job       *Job
	threads   int
	firstRows []int // of each process, and then the end

	// The slots of the far vector that go to each process, and that come from each.
	sendSlots, receiveSlots [][]uint32
	outgoing                [][]byte
	gathered                []float64
}

// checkSameGraph checks that every process has opened the same graph.
func (p *communicator) checkSameGraph(ctx context.Context, fingerprint uint64) error {
	local := binary.LittleEndian.AppendUint64(nil, fingerprint)
	all, err := p.job.allGatherMessage(ctx, local)
	if err == nil && slices.ContainsFunc(all, func(other []byte) bool { return !bytes.Equal(other, local) }) {
		return errors.New("the processes opened different graphs at this path")
	}
	return err
}

// connect makes m a shard. Every process announces the slots that it exports, and
// receives the list that each other process reads. It returns the bytes in one
// exchange.
func (p *communicator) connect(ctx context.Context, m *matrix.Matrix, firstBlock, blockCount int) (exchanged int64, err error) {
	exports, err := p.job.allGatherMessage(ctx, memory.Bytes(m.GetExportedSpans()))
	if err != nil {
		return 0, err
	}
	read, requests := m.GetImportedSlots(), make([][]byte, p.job.count)
	p.receiveSlots = make([][]uint32, p.job.count)
	for other, spans := range exports {
		for _, span := range memory.View[matrix.Span](spans) {
			if other != p.job.process {
				p.receiveSlots[other] = read.AppendWithin(p.receiveSlots[other], span)
			}
		}
		requests[other] = memory.Bytes(p.receiveSlots[other])
	}
	if requests, err = p.job.world.Exchange(ctx, requests); err != nil {
		return 0, err
	}
	sendCount, receiveCount := 0, 0
	for other, slots := range requests {
		p.sendSlots = append(p.sendSlots, slices.Clone(memory.View[uint32](slots)))
		p.outgoing = append(p.outgoing, memory.Bytes(memory.Make[float64](len(slots)/4)))
		sendCount, receiveCount = sendCount+len(slots)/4, receiveCount+len(p.receiveSlots[other])
	}

	type counts struct {
		reads     [2]matrix.ReadCounts
		sendCount float64
	}
	all, err := matrix.AllGather(ctx, p, counts{m.CountReads(), float64(sendCount)})
	if err != nil {
		return 0, err
	}
	shard := matrix.Shard{
		Communicator: p, IsRoot: p.job.process == 0, FirstBlock: firstBlock, BlockCount: blockCount, FirstRow: p.firstRows[p.job.process], Rows: p.firstRows[p.job.count],
		Bytes: 16*int64(sendCount+receiveCount) + 8*chunkLength + m.CompactFarVector(read, slices.Concat(p.sendSlots, p.receiveSlots)), // a slot and a buffer entry each, with a margin
	}
	for _, c := range all {
		for k, r := range c.reads {
			whole := &shard.Reads[k]
			whole.Rows, whole.Near, whole.Far, whole.Constant = whole.Rows+r.Rows, whole.Near+r.Near, whole.Far+r.Far, whole.Constant+r.Constant
		}
		exchanged += 8 * int64(c.sendCount)
	}
	m.SetShard(shard)
	return exchanged, nil
}

// Exchange implements [matrix.Communicator].
func (p *communicator) Exchange(ctx context.Context, far []float64) error {
	return p.exchange(ctx, far)
}

// ExchangeFloat32 implements [matrix.Communicator].
func (p *communicator) ExchangeFloat32(ctx context.Context, far []float32) error {
	return p.exchange(ctx, far)
}

func (p *communicator) exchange[T matrix.Float](ctx context.Context, far []T) error {
	outgoing := make([][]byte, len(p.outgoing))
	for other, buffer := range p.outgoing {
		outgoing[other] = memory.Bytes(memory.View[T](buffer)[:len(p.sendSlots[other])])
	}
	err := p.forEachMessage(ctx, p.sendSlots, outgoing, func(slots []uint32, values []T) {
		for i, slot := range slots {
			values[i] = far[slot]
		}
	})
	if err != nil {
		return err
	}
	incoming, err := p.job.world.Exchange(ctx, outgoing)
	if err != nil {
		return err
	}
	return p.forEachMessage(ctx, p.receiveSlots, incoming, func(slots []uint32, values []T) {
		for i, slot := range slots {
			far[slot] = values[i]
		}
	})
}

// forEachMessage passes each process's slots and message to work, partitioned among
// the threads.
func (p *communicator) forEachMessage[T matrix.Float](ctx context.Context, slots [][]uint32, messages [][]byte, work func(slots []uint32, values []T)) error {
	threads := parallel.ResolveThreadCount(p.threads)
	return parallel.For(ctx, threads, threads, func(_, k int) error {
		for other, list := range slots {
			from, to := len(list)*k/threads, len(list)*(k+1)/threads
			work(list[from:to], memory.View[T](messages[other])[from:to])
		}
		return nil
	})
}

// AllGather implements [matrix.Communicator].
func (p *communicator) AllGather(ctx context.Context, local []float64) ([]float64, error) {
	all, err := p.job.allGatherMessage(ctx, memory.Bytes(local))
	p.gathered = p.gathered[:0]
	for _, part := range all {
		p.gathered = append(p.gathered, memory.View[float64](part)...)
	}
	return p.gathered, err
}

// chunkLength is the number of scores sent to or from the root at a time.
const chunkLength = 1 << 18

// forEachChunk visits the chunks of a distributed vector in order, with the process
// that owns each and its range in that process's rows.
func (p *communicator) forEachChunk(visit func(owner, from, to int) error) error {
	for owner := range p.job.count {
		rows := p.firstRows[owner+1] - p.firstRows[owner]
		for from := 0; from < rows; from += chunkLength {
			if err := visit(owner, from, min(from+chunkLength, rows)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Gather implements [matrix.Communicator].
func (p *communicator) Gather(ctx context.Context, local []float64, use func([]float64) error) error {
	return p.forEachChunk(func(owner, from, to int) error {
		send := make([][]byte, p.job.count)
		if owner == p.job.process {
			send[0] = memory.Bytes(local[from:to])
		}
		received, err := p.job.world.Exchange(ctx, send)
		if err != nil || p.job.process > 0 {
			return err
		}
		return use(memory.View[float64](received[owner]))
	})
}

// Scatter implements [matrix.Communicator].
func (p *communicator) Scatter(ctx context.Context, local []float64, fill func([]float64) error) error {
	var buffer []float64
	return p.forEachChunk(func(owner, from, to int) error {
		send := make([][]byte, p.job.count)
		if p.job.process == 0 {
			buffer = memory.Resize(buffer, to-from)
			if err := fill(buffer); err != nil {
				return err
			}
			send[owner] = memory.Bytes(buffer)
		}
		received, err := p.job.world.Exchange(ctx, send)
		if err == nil && owner == p.job.process {
			copy(local[from:to], memory.View[float64](received[0]))
		}
		return err
	})
}
