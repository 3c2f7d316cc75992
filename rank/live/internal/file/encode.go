// Package file reads and writes the saved form of a live graph. The manual's reference
// of file formats gives the layout of each version.
package file

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/rank/live/internal/frontier"
	"github.com/surferrank/surfer/rank/live/internal/solver"
	"github.com/surferrank/surfer/rank/live/internal/store"
)

const (
	magic          = "SURFLIVE"
	currentVersion = 2
	headerSize     = len(magic) + 4
	checksumSize   = 8
)

// An encoder appends to a record, which endRecord writes. After an error it writes nothing.
type encoder struct {
	output      *bufio.Writer
	record      []byte
	recordCount int
	err         error
}

// Write writes view and state in the current version, with the visits of ranking,
// which may be of an earlier view.
func Write(ctx context.Context, w io.Writer, view *store.View, ranking *solver.Ranking, state frontier.State) error {
	checksum := xxh3.New()
	e := encoder{output: bufio.NewWriterSize(io.MultiWriter(w, checksum), 1<<16)}
	e.record = binary.LittleEndian.AppendUint32([]byte(magic), currentVersion)
	e.writeGraph(ctx, view, ranking)
	e.writeFrontier(ctx, state)
	if !e.endRecord(ctx) {
		return e.err
	}
	if err := e.output.Flush(); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, checksum.Sum64())
}

func (e *encoder) writeGraph(ctx context.Context, view *store.View, ranking *solver.Ranking) {
	indices := view.NumberSelected(store.State.IsPresent)
	e.putCount(view.PageCount + view.RedirectCount)
	for u := range view.Select(store.State.IsPresent) {
		state, chunk := view.State(u), view.Chunk(u)
		e.putCount(int(state))
		e.putCount(len(view.Name(u)))
		e.record = append(e.record, view.Name(u)...)
		if state.IsPage() {
			e.putFloat(ranking.TranslateVisits(view, u))
		}
		if state.HasRow() {
			e.putUvarint(int64(chunk.FetchTimes[u%store.ChunkSize]))
		}
		e.putUvarint(int64(chunk.Schedule(u).Due))
		e.putUvarint(int64(chunk.Schedule(u).Attempts))
		if !e.endRecord(ctx) {
			return
		}
	}
	for u := range view.Select(store.State.HasRow) {
		row, weights := view.Chunk(u).DeclaredRow(u), view.Chunk(u).Weights(u)
		e.putCount(len(row))
		for _, target := range row {
			e.putCount(int(indices[target]))
		}
		e.putCount(min(len(weights), 1))
		for _, weight := range weights {
			e.putFloat(weight)
		}
		if !e.endRecord(ctx) {
			return
		}
	}
	e.putCount(len(view.Seeds))
	for _, seed := range view.Seeds {
		e.putCount(int(indices[seed.Page]))
		e.putFloat(seed.Weight)
	}
}

func (e *encoder) writeFrontier(ctx context.Context, state frontier.State) {
	state.Sort()
	e.putCount(len(state.Hosts))
	for _, host := range state.Hosts {
		e.putString(host.Name)
		e.putCount(host.FetchCount)
		e.putUvarint(int64(host.LastActive))
		if host.Policy == nil {
			e.putCount(0)
		} else {
			e.putCount(1)
			e.putCount(host.Policy.MaxClaims)
			e.putUvarint(int64(host.Policy.Delay))
			e.putCount(host.Policy.Budget)
		}
		e.endRecord(ctx)
	}
	e.putCount(len(state.Leases))
	for _, lease := range state.Leases {
		e.putString(lease.Page)
		e.putUvarint(int64(lease.Expiry))
		e.endRecord(ctx)
	}
}

// endRecord writes the record, and reports whether there has been no error.
func (e *encoder) endRecord(ctx context.Context) bool {
	if e.err == nil && e.recordCount%store.ChunkSize == 0 {
		e.err = ctx.Err()
	}
	if e.err == nil {
		_, e.err = e.output.Write(e.record)
	}
	e.record, e.recordCount = e.record[:0], e.recordCount+1
	return e.err == nil
}

func (e *encoder) putUvarint(x int64) { e.record = binary.AppendUvarint(e.record, uint64(x)) }
func (e *encoder) putCount(n int)     { e.putUvarint(int64(n)) }

func (e *encoder) putFloat(x float64) {
	e.record = binary.LittleEndian.AppendUint64(e.record, math.Float64bits(x))
}

func (e *encoder) putString(text string) {
	e.putCount(len(text))
	e.record = append(e.record, text...)
}
