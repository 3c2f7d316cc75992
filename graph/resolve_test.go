package graph_test

import (
	"errors"
	"testing"

	"github.com/surferrank/surfer/graph"
)

func TestResolveSuggestsNearestName(t *testing.T) {
	names := graph.TextNames([]byte("kittenmittenshttps://a.example/about/"), []uint64{6, 13, 37})
	if v, err := names.Resolve("mittens"); v != 1 || err != nil {
		t.Errorf("actual node %d and %v, expected node 1", v, err)
	}
	for name, expected := range map[string]string{
		"sitting": "kitten", "mitens": "mittens", "http://a.example/about": "https://a.example/about/", "zebra": "", "": "",
	} {
		_, err := names.Resolve(name)
		if actual, ok := errors.AsType[*graph.UnknownNodeError](err); !ok || actual.Nearest != expected {
			t.Errorf("%q: actual %v, expected the suggestion %q", name, err, expected)
		}
	}
}
