package binding

import (
	"context"
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

// The Python tests cover every method. This one covers the statuses that they cannot cause.
func TestCallReportsEachFailure(t *testing.T) {
	edges := []Array{NewArray([]uint32{0, 1, 2}), NewArray([]uint32{1, 2, 1})}
	var info graphInfo
	testutil.AssertNoError(t, json.Unmarshal(Call(t.Context(), Request{"graph.from_ids", 0, []byte("{}"), edges}).Text, &info))
	model := []byte(`{"damping": 0.85, "tol": 1e-9, "dangling": "teleport"}`)
	scores := testutil.Must(viewArray[float64](Call(t.Context(), Request{"graph.pagerank", info.Handle, model, nil}).Arrays[0]))
	testutil.AssertClose(t, "scores", scores, []float64{1.0 / 20, 18.0 / 37, 343.0 / 740}, 1e-7)

	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if actual := Call(canceled, Request{"graph.pagerank", info.Handle, model, nil}); actual.Status != Canceled {
		t.Errorf("actual status %d, expected Canceled", actual.Status)
	}
	seedsPastEnd := []Array{{}, {}, {}, NewArray([]int64{5})}
	for expected, c := range map[string]struct {
		request Request
		status  Status
	}{
		"unknown method":      {Request{Method: "graph.draw"}, Invalid},
		"invalid arguments":   {Request{"graph.pagerank", info.Handle, []byte("{"), nil}, Invalid},
		"wrong type":          {Request{"live.stats", info.Handle, []byte("{}"), nil}, Invalid},
		"u4, expected f8":     {Request{"graph.pagerank", info.Handle, model, edges}, Invalid},
		"internal error in g": {Request{"graph.query", info.Handle, model, seedsPastEnd}, Internal},
	} {
		if actual := Call(t.Context(), c.request); actual.Status != c.status || !strings.Contains(string(actual.Text), expected) {
			t.Errorf("actual status %d and %q, expected %d and %q", actual.Status, actual.Text, c.status, expected)
		}
	}
	if Release(info.Handle) != nil || Release(info.Handle) == nil {
		t.Error("expected exactly one release to succeed")
	}
}
