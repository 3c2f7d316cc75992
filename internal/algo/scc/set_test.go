package scc

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

func TestConcurrentSearchesMatchSerialOnes(t *testing.T) {
	const n = 150_000
	random, offsets := rand.New(rand.NewPCG(1, 2)), make([]int64, n+1)
	var nodes []uint32
	for v := range n {
		for range random.IntN(5) {
			nodes = append(nodes, random.Uint32N(n))
		}
		offsets[v+1] = int64(len(nodes))
	}
	queue := []uint32{0, 1, 2, 3, 4}
	actual, expected := NewSet(n), NewSet(n, queue)
	testutil.AssertNoError(t, actual.MarkReachableConcurrently(t.Context(), 4, offsets, nodes, queue...))
	for head := 0; head < len(queue); head++ {
		for _, u := range nodes[offsets[queue[head]]:offsets[queue[head]+1]] {
			if !expected.Has(u) {
				expected.Add(u)
				queue = append(queue, u)
			}
		}
	}
	if !slices.Equal(actual, expected) || len(queue) < n/2 {
		t.Errorf("actual %d reachable nodes, expected %d", actual.count(), len(queue))
	}
	serial, _, serialErr := Find(t.Context(), offsets, nodes, nil, 1)
	concurrent, _, err := Find(t.Context(), offsets, nodes, nil, 4)
	if serialErr != nil || err != nil || !slices.Equal(serial, concurrent) {
		t.Errorf("the components depend on the thread count; errors %v and %v", serialErr, err)
	}
}
