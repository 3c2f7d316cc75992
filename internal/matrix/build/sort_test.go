package build

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/testutil"
)

// The lengths are around the boundaries of the vector code.
func TestSortBatchMatchesStableSort(t *testing.T) {
	const rowCount, shift = 2000, 8
	type entry struct{ key, col, row uint32 }
	random := rand.New(rand.NewPCG(1, 2))
	var sorter batchSorter
	for _, length := range []int{1, 7, 8, 63, 64, 65, 127, 128, 129, 200, testutil.SelectSize(maxBatchEntries, 4099)} {
		for _, groupLength := range []int{1, 3, 100} {
			var cols, rows []uint32
			var expected []entry
			expectedCounters, col := make([]uint64, rowCount), uint32(0)
			for range length {
				if random.IntN(groupLength) == 0 {
					col = random.Uint32N(rowCount)
				}
				row := []uint32{col ^ random.Uint32N(16), random.Uint32N(rowCount)}[random.IntN(2)]
				far := min(1, (row^col)>>shift)
				cols, rows, expected = append(cols, col), append(rows, row), append(expected, entry{row>>shift*2 + far, col, row})
				expectedCounters[col] += uint64(far)<<32 + 1
			}
			slices.SortStableFunc(expected, func(a, b entry) int { return cmp.Compare(a.key, b.key) })

			b, largest := newBatch(new(memory.Arena), cols, rows, nil, make([]uint32, length+vectorLength))
			counters := testutil.Must(newColumnCounters(t.Context(), rowCount, 1))
			sorter.sort(b, shift, rowCount>>shift+1, counters)
			var actual []entry
			for _, r := range b.keyRanges {
				for _, pair := range b.entries[len(actual):r.end] {
					first := r.key / 2 << shift
					e := entry{r.key, first + pair>>16, first + pair&0xffff}
					if r.key%2 == 1 {
						e.col = b.cols[pair>>16]
					}
					actual = append(actual, e)
				}
			}
			if !slices.Equal(actual, expected) || !slices.Equal(counters.words, expectedCounters) || largest != max(slices.Max(cols), slices.Max(rows)) {
				t.Errorf("%d entries in groups of about %d: the entries, counters or largest index differ", length, groupLength)
			}
		}
	}
}
