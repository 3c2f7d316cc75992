package transient

import (
	"math"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

// Iteration reads Q in chunks of rows. The entries of a chunk are in coordinate (COO) form,
// in tiles of columns so that a row and a column fit in 32 bits. A sweep then has no branch
// for each row, and can prefetch far ahead.
//
// A sweep takes the chunks in stages: ascending on the left side and descending on the right,
// which follows the data dependence of edges to higher states. A row reads the new values of
// earlier stages and of the earlier rows of its chunk. So the chunks of a stage can run in
// parallel, and give the same bits on any number of threads.
const (
	rowBits           = 12
	chunkRows         = 1 << rowBits
	stageCount        = 12
	tileBits          = 32 - rowBits // log₂ of the columns in a tile
	maxPlainSumLength = 32           // the rounding of a longer plain sum would stall the iteration
	bytesPerEntry     = 12
	maxBufferEntries  = 1 << 19 // a worker does not keep the larger buffers that the row of a hub needs
)

// A segment is a run of entries that read the same vector.
type segment struct {
	length int
	// In a tile, an index is (column − base)<<rowBits | row. In a long row, it is the
	// column, and base is the row. Rows are relative to the chunk.
	base  uint32
	isNew bool // it reads the values of this sweep
	kind  segmentKind
}

type segmentKind uint8

const (
	tile        segmentKind = iota // of columns whose values do not change during the chunk
	nearEntries                    // a tile of the chunk's own columns, in row order
	longRow
)

// A chunk holds up to chunkRows rows of Q, or of its transpose. Its segments are the column
// tiles, and then the entries that must be read in row order.
type chunk struct {
	segments []segment // nil until it is packed
	indices  []uint32
	values   []float64
}

// A packedBlock caches the chunks of one side of one block. A chunk that does not fit in the
// memory limit is packed again in each sweep, with the same result.
type packedBlock struct {
	start       uint32 // of the block
	side        side
	chunks      []chunk // nil if there is no block
	edgeCount   int
	exitWeights []float64 // by row
	cachedCount int       // the chunks before this index fit in the memory limit
	packers     []packer  // by worker
}

// A packer holds the buffers of one worker.
type packer struct {
	unsorted, uncached chunk
	columns            []uint32 // of each edge of the chunk
	keys               []uint16 // the segment of each unsorted entry
	cursors            []int    // by key
	ordered            []segment
}

// allocateChunks prepares it.packed for it.b, unless it holds that block already.
func (it *iteration) allocateChunks() {
	p, states := &it.packed, it.b.states
	if p.chunks != nil && p.start == it.b.start && p.side == it.m.side() {
		return
	}
	*p = packedBlock{start: it.b.start, side: it.m.side(), chunks: make([]chunk, (len(states)+chunkRows-1)/chunkRows), exitWeights: it.exitWeights, packers: p.packers}
	for i := range p.chunks {
		for _, v := range states[i*chunkRows : min((i+1)*chunkRows, len(states))] {
			p.edgeCount += int(it.edges.Offsets[v+1] - it.edges.Offsets[v])
		}
		if it.opt.Memory == 0 || bytesPerEntry*int64(p.edgeCount) <= it.factorBytes {
			p.cachedCount++
		}
	}
	if len(states) < len(it.exitWeights) {
		p.exitWeights = memory.Make[float64](len(states))
		for i, v := range states {
			p.exitWeights[i] = it.exitWeights[v]
		}
	}
	if p.packers == nil {
		p.packers = make([]packer, parallel.ResolveThreadCount(it.opt.Threads))
	}
}

// getStageRows returns the number of rows in a stage, which is a multiple of chunkRows.
func (it *iteration) getStageRows() int {
	return 2 * (len(it.b.states)/(2*chunkRows*stageCount) + 1) * chunkRows
}

// getChunk returns the chunk that starts at row lo. It is valid until the worker's next call.
func (it *iteration) getChunk(worker, lo int) *chunk {
	p, c := &it.packed.packers[worker], &it.packed.chunks[lo/chunkRows]
	if c.segments != nil {
		return c
	}
	if cap(p.keys) > maxBufferEntries {
		*p = packer{}
	}
	p.listEntries(it, lo)
	if count := len(p.keys); lo/chunkRows < it.packed.cachedCount {
		c.indices, c.values = make([]uint32, count), make([]float64, count)
	} else {
		c = &p.uncached
		c.indices, c.values = memory.Resize(c.indices, count), memory.Resize(c.values, count)
	}
	p.sortEntries(it, lo, c)
	return c
}

// listEntries fills p.unsorted, p.keys and p.ordered with the rows from lo, in sweep order. The
// key of tile t is 2t+1 for new values and 2t for old ones, and the last key is for p.ordered.
func (p *packer) listEntries(it *iteration, lo int) {
	size, states := uint32(len(it.b.states)), it.b.states[lo:min(lo+chunkRows, len(it.b.states))]
	columns := p.listColumns(it, states)
	edgeCount := len(columns)
	indices, values, keys := memory.Resize(p.unsorted.indices, edgeCount), memory.Resize(p.unsorted.values, edgeCount), memory.Resize(p.keys, edgeCount)
	stageRows, isLeft := it.getStageRows(), it.m.side() == left
	orderedKey := 2 * uint16((size-1)>>tileBits+1)
	earlier := columnRange{0, uint32(lo / stageRows * stageRows)} // the earlier stages
	if !isLeft {
		end := uint32(min(int(earlier.count)+stageRows, int(size)))
		earlier = columnRange{end, size - end}
	}
	count, nearCount := 0, 0
	p.ordered = p.ordered[:0]
	for done := range uint32(len(states)) {
		i, near := done, columnRange{uint32(lo), done} // the earlier rows of the chunk
		if !isLeft {
			i = uint32(len(states)) - 1 - done
			near.first += i + 1
		}
		v := states[i]
		row, diagonal := it.edges.Row(v), uint32(lo)+i
		if isLeft {
			row.Nodes, columns = columns[:len(row.Nodes)], columns[len(row.Nodes):]
		} else {
			row.Nodes, columns = columns[len(columns)-len(row.Nodes):], columns[:len(columns)-len(row.Nodes)]
		}
		if v == it.b.cut {
			continue
		}
		if len(row.Nodes) <= maxPlainSumLength {
			for k, column := range row.Nodes {
				if column >= size || column == diagonal {
					continue
				}
				key, offset := uint16(2*(column>>tileBits)+earlier.getMembership(column)), column&(1<<tileBits-1)
				if near.getMembership(column) != 0 {
					key, offset, nearCount = orderedKey, column-uint32(lo), nearCount+1
				}
				indices[count], values[count], keys[count] = offset<<rowBits|i, row.Weight(k), key
				count++
			}
			continue
		}
		p.ordered, nearCount = append(p.ordered, segment{nearCount, uint32(lo), true, nearEntries}), 0
		for isNew := range uint32(2) {
			first := count
			for k, column := range row.Nodes {
				if column < size && column != diagonal && earlier.getMembership(column)|near.getMembership(column) == isNew {
					indices[count], values[count], keys[count] = column, row.Weight(k), orderedKey
					count++
				}
			}
			p.ordered = append(p.ordered, segment{count - first, i, isNew == 1, longRow})
		}
	}
	p.ordered = append(p.ordered, segment{nearCount, uint32(lo), true, nearEntries})
	p.unsorted, p.keys, p.cursors = chunk{indices: indices[:count], values: values[:count]}, keys[:count], memory.Resize(p.cursors, int(orderedKey)+1)
}

// listColumns returns the column of each edge of states, which is out of range for an edge
// of another block. A loop without branches overlaps the cache misses.
func (p *packer) listColumns(it *iteration, states []graph.Node) []uint32 {
	offsets, nodes := it.edges.Offsets, it.edges.Nodes
	if len(it.b.states) == len(it.memberIndex) {
		return nodes[offsets[states[0]]:offsets[int(states[0])+len(states)]]
	}
	columns := p.columns[:0]
	for first, end := 0, 1; first < len(states); first, end = end, end+1 {
		for end < len(states) && states[end] == states[end-1]+1 {
			end++
		}
		columns = append(columns, nodes[offsets[states[first]]:offsets[states[end-1]+1]]...)
	}
	memberIndex, start := it.memberIndex, it.b.start
	for e, u := range columns {
		columns[e] = memberIndex[u] - start
	}
	p.columns = columns
	return columns
}

type columnRange struct{ first, count uint32 }

// getMembership returns 1 if column is in r and 0 otherwise, without a branch.
func (r columnRange) getMembership(column uint32) uint32 {
	return uint32((uint64(column-r.first) - uint64(r.count)) >> 63)
}

// sortEntries sets c to the listed entries by a counting sort, and converts their weights to probabilities.
func (p *packer) sortEntries(it *iteration, lo int, c *chunk) {
	cursors, indices, values := p.cursors, c.indices, c.values
	clear(cursors)
	for _, key := range p.keys {
		cursors[key]++
	}
	c.segments = c.segments[:0]
	total := 0
	for key, count := range cursors {
		cursors[key], total = total, total+count
		if count > 0 && key < len(cursors)-1 {
			c.segments = append(c.segments, segment{count, uint32(key/2) << tileBits, key%2 == 1, tile})
		}
	}
	c.segments = append(c.segments, p.ordered...)
	for e, key := range p.keys {
		position := cursors[key]
		cursors[key], indices[position], values[position] = position+1, p.unsorted.indices[e], p.unsorted.values[e]
	}
	for _, s := range c.segments {
		// The exit weight of an entry's source state is exitWeights[index>>shift&mask].
		first, shift, mask := lo, 0, uint32(chunkRows-1)
		switch isLeft := it.m.side() == left; {
		case isLeft && s.kind == longRow:
			first, mask = 0, math.MaxUint32
		case isLeft:
			first, shift, mask = int(s.base), rowBits, math.MaxUint32
		case s.kind == longRow:
			first, mask = lo+int(s.base), 0
		}
		divisors := p.unsorted.values[:s.length]
		gather(divisors, it.packed.exitWeights[first:], indices, shift, mask)
		for e, divisor := range divisors {
			values[e] = getJumpProbability(values[e], divisor)
		}
		indices, values = indices[s.length:], values[s.length:]
	}
}

//go:noinline
func gather(dst, x []float64, indices []uint32, shift int, mask uint32) {
	for e, index := range indices[:len(dst)] {
		dst[e] = x[index>>(shift&31)&mask]
	}
}
