package build

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/surferrank/surfer/internal/matrix"
	"github.com/surferrank/surfer/internal/sys/memory"
)

// addTestEntries adds the same entries at every call: near and far ones, a hub whose far
// entries fill several batches, and with weights some that need rescaling. It
// calls midway once half are in.
func addTestEntries(b *Builder, n int, weighted, sorted bool, atHalfway func()) {
	r := rand.New(rand.NewPCG(1, 2))
	const calls, each = 12, 25000
	for call := range calls {
		if call == calls/2 {
			atHalfway()
		}
		var cols, rows []uint32
		var values []float64
		for i := range each {
			col := r.IntN(n)
			if sorted {
				col = (call*each + i) * n / (calls * each)
			}
			row := []int{r.IntN(n), (col + r.IntN(20)) % n, 5}[r.IntN(3)]
			cols, rows = append(cols, uint32(col)), append(rows, uint32(row))
			if weighted {
				values = append(values, []float64{1e308, 1e-200, float64(1 + row%7)}[min(col, 2)])
			}
		}
		b.Add(uint64(call), cols, rows, values)
	}
}

func TestSpillBuildsTheSameMatrix(t *testing.T) {
	const n = 5000
	final := make([]uint32, n)
	for v := range final {
		final[v] = uint32(n - 1 - v)
	}
	for _, c := range []struct {
		weighted, sorted bool
		opt              Options
		roundBytes       int64
	}{
		{false, true, Options{Threads: 1}, 1},
		{false, false, Options{Threads: 3, Renumbering: final}, 700 << 10},
		{false, false, Options{Threads: 2, Weighted: true}, 1 << 30},
		{true, false, Options{Threads: 2, Renumbering: final}, 1},
		{true, true, Options{Threads: 2, Distinct: true}, 1},
	} {
		t.Run(fmt.Sprintf("weighted=%v,sorted=%v,round=%d", c.weighted, c.sorted, c.roundBytes), func(t *testing.T) {
			c.opt.N, c.opt.Rescale = n, true
			build := func(spill bool) (*matrix.Matrix, matrix.Directory) {
				var b Builder
				addTestEntries(&b, n, c.weighted, c.sorted, func() {
					if !spill {
						return
					}
					if err := b.startSpill(); err != nil {
						t.Fatal(err)
					}
					b.spill.roundBytes = c.roundBytes
				})
				m, err := b.Build(t.Context(), c.opt)
				if err != nil {
					t.Fatal(err)
				}
				d, _ := m.Directory(t.Context(), 0)
				return m, d
			}
			expected, expectedBlocks := build(false)
			actual, actualBlocks := build(true)
			if !actual.IsStreaming() || actual.BlockCount() < 2 || c.weighted && len(actual.Columns().ScaledDown)*len(actual.Columns().ScaledUp) != 1 {
				t.Fatal("the case does not spill several blocks, or rescales nothing")
			}
			if err := actual.Verify(t.Context(), 0, 0); err != nil {
				t.Error(err)
			}
			if !slices.Equal(actualBlocks.Records, expectedBlocks.Records) || actual.FarLength() != expected.FarLength() || actual.EntryCount() != expected.EntryCount() ||
				!slices.Equal(actual.ColumnCounts(), expected.ColumnCounts()) || !slices.Equal(actual.Columns().Sums, expected.Columns().Sums) || !slices.Equal(actual.Columns().ScaledDown, expected.Columns().ScaledDown) {
				t.Error("the matrices differ")
			}
			if err := actual.Close(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRowsOverMemoryLimitAreRejected(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	b := Builder{Memory: 1 << 30}
	b.Add(0, []uint32{0}, []uint32{1}, nil)
	_, err := b.Build(t.Context(), Options{N: 1 << 30})
	if limitErr, ok := errors.AsType[*memory.LimitError](err); !ok || limitErr.RequiredBytes < 18<<30 || limitErr.RequiredBytes > 21<<30 {
		t.Errorf("actual %v, expected a requirement of 18 to 21 GiB", err)
	}
	if left, _ := os.ReadDir(os.Getenv("TMPDIR")); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}

func TestFailedSpillIsReported(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	b := Builder{Memory: 1}
	addTestEntries(&b, 5000, false, true, func() {})
	early := b.Err()
	if _, err := b.Build(t.Context(), Options{N: 5000}); early == nil || !errors.Is(err, early) || !strings.Contains(err.Error(), missing) {
		t.Errorf("actual %v and then %v, expected an error that names the directory", early, err)
	}
}

// The limit that an error suggests must be close to what the build allocates: for a hub
// that is deduplicated, 8 bytes an entry as read and 24 while sorting.
func TestSuggestedLimitIsCloseToTheRequirement(t *testing.T) {
	const entryCount = 1 << 30
	b := Builder{Memory: 1 << 30, spill: &spill{counts: []int64{0, entryCount}}}
	_, _, err := b.planRounds(&roundReader{spill: b.spill}, 1, deduplicatorEntryBytes)
	limitErr, ok := errors.AsType[*memory.LimitError](err)
	if actual := int64(8+unsafe.Sizeof(entry{})+8) * entryCount; !ok || limitErr.RequiredBytes < actual || limitErr.RequiredBytes > actual*11/10 {
		t.Errorf("actual %v, expected a requirement within 10%% above %d bytes", err, actual)
	}
}
