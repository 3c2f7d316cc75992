package intern

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Several goroutines insert the same keys in different orders, and must be
// given the same numbers.
func TestConcurrentInserters(t *testing.T) {
	const n, workers = 12_000, 4
	name := func(i int) string { return strings.Repeat("x", i%41) + strings.TrimLeft(fmt.Sprint(i), "0") }
	id := func(i int) uint64 { return math.MaxUint64 - uint64(n-1-i)<<(40) }
	table := New(10)
	var actual [workers][2 * n]uint32
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			var names []Name
			var ids []ID
			for _, i := range rand.New(rand.NewPCG(uint64(w/2), 1)).Perm(n) {
				names = append(names, Name{[]byte(name(i)), uint64(i*workers + w), uint32(i)})
				ids = append(ids, ID{id(i), uint32(n + i)})
			}
			a := table.NewInserter()
			if err := errors.Join(a.InsertNames(names, actual[w][:]), a.InsertIDs(ids, actual[w][:])); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for w := range workers {
		if actual[w] != actual[0] {
			t.Fatalf("inserter %d was assigned different numbers", w)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(actual[0][:])))
	if len(all) != 2*n || all[0] < 10 || int(all[2*n-1]) >= table.IndexLimit() {
		t.Fatalf("%d distinct numbers from %d to %d, end %d", len(all), all[0], all[len(all)-1], table.IndexLimit())
	}
	text, ends, nameNumbers := table.ExtractNames(3)
	ends = append([]uint64{0}, ends...)
	ids, idNumbers := table.ExtractIDs(3)
	if !slices.Equal(slices.Concat(nameNumbers, idNumbers), actual[0][:]) {
		t.Fatal("listed out of order")
	}
	for i := range n {
		if s := string(text[ends[i]:ends[i+1]]); s != name(i) || ids[i] != id(i) {
			t.Fatalf("entry %d: %q and %d", i, s, ids[i])
		}
	}
}

func TestLowPrioritySortKeys(t *testing.T) {
	table, out := New(0), make([]uint32, 1)
	long := strings.Repeat("c", 1<<20)
	names := []Name{{[]byte("b"), LowPriorityBit | 1, 0}, {[]byte("a"), LowPriorityBit | 2, 0}, {[]byte("b"), 3, 0}, {[]byte(long), 4, 0}, {[]byte("a"), LowPriorityBit | 5, 0}}
	if err := table.NewInserter().InsertNames(names, out); err != nil {
		t.Fatal(err)
	}
	if text, _, numbers := table.ExtractNames(1); string(text) != "ab"+long || !slices.Equal(numbers, []uint32{1, 0, 2}) {
		t.Errorf("actual %.5q, numbers %v", text, numbers)
	}
}

func TestExhaustedNumbersReturnErrFull(t *testing.T) {
	if err := New(math.MaxUint32-5).NewInserter().InsertIDs([]ID{{Value: 1}}, make([]uint32, 1)); !errors.Is(err, ErrFull) {
		t.Errorf("actual %v", err)
	}
}

func TestSortSkewedKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 33, 1000, 70_000} {
		p := make([]pair, n)
		for i := range p {
			key := r.Uint64() >> r.IntN(64)
			p[i] = pair{key, ^key}
		}
		expected := slices.SortedFunc(slices.Values(p), func(a, b pair) int { return cmp.Compare(a.key, b.key) })
		if sortPairs(p, 2); !slices.Equal(p, expected) {
			t.Errorf("%d pairs are out of order", n)
		}
	}
}
