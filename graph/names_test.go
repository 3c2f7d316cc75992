package graph_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph"
)

func namesOf(list ...string) *graph.Names {
	var text []byte
	var ends []uint64
	for _, name := range list {
		text = append(text, name...)
		ends = append(ends, uint64(len(text)))
	}
	return graph.TextNames(text, ends)
}

func TestNamesLookup(t *testing.T) {
	many := []string{""}
	for i := range 1000 {
		many = append(many, fmt.Sprint("page/", i))
	}
	for _, names := range []*graph.Names{
		graph.DenseNames(0), graph.DenseNames(9), graph.IntegerNames([]uint64{0, 7, math.MaxUint64}), namesOf(many...),
	} {
		for v := range graph.Node(names.Len()) {
			name := names.Name(v)
			if actual, ok := names.Lookup(name); !ok || actual != v || string(names.Append([]byte("x"), v)) != "x"+name {
				t.Errorf("%q is node %d, found %d, %v", name, v, actual, ok)
			}
		}
		for _, name := range []string{"007", "+7", "9", "4294967296", "18446744073709551616", "page/"} {
			if v, ok := names.Lookup(name); ok {
				t.Errorf("%q found as %d", name, v)
			}
		}
	}
}

func TestNamesCompare(t *testing.T) {
	for _, sorted := range []string{
		"-99999999999999999999999 -10 -9 -0 0 007 7 10 18446744073709551616",
		"- 10 7 9",
		"10 9 B a",
	} {
		names := namesOf(strings.Fields(sorted)...)
		for a := range graph.Node(names.Len()) {
			for b := range graph.Node(names.Len()) {
				if actual := names.Compare(a, b); actual < 0 != (a < b) || actual > 0 != (a > b) {
					t.Errorf("in %q, comparing %s with %s gives %d", sorted, names.Name(a), names.Name(b), actual)
				}
			}
		}
	}
}

func TestNamedBuilderAcrossBatches(t *testing.T) {
	const n = 50_000
	b := graph.NewNamedBuilder(graph.BuildOptions{})
	b.AddNode("alone")
	for i := range n {
		b.Add(fmt.Sprint("p", i), fmt.Sprint("p", (i+1)%n))
	}
	b.AddWeighted("p0", "p2", 3)
	g, err := b.Build(t.Context())
	if err != nil || g.Nodes() != n+1 || g.Names().Name(0) != "alone" || g.OutWeight(1) != 4 {
		t.Fatalf("actual %v, %v", g, err)
	}
	for v := graph.Node(2); v <= n; v++ {
		if actual := g.Out().Row(v).Nodes; g.Names().Name(v) != fmt.Sprint("p", v-1) || !slices.Equal(actual, []graph.Node{v%n + 1}) {
			t.Fatalf("node %d is %s, with edges to %v", v, g.Names().Name(v), actual)
		}
	}
	b.AddWeighted("a", "b", -1)
	if _, err := b.Build(t.Context()); err == nil || !strings.Contains(err.Error(), `"a" → "b"`) {
		t.Errorf("a negative weight gave %v", err)
	}
}

func ExampleNamedBuilder() {
	b := graph.NewNamedBuilder(graph.BuildOptions{})
	b.Add("home", "about")
	b.Add("home", "blog")
	b.Add("blog", "home")
	g, err := b.Build(context.Background())
	if err != nil {
		panic(err)
	}
	home, _ := g.Names().Lookup("home")
	fmt.Println(g.Nodes(), "nodes;", g.OutDegree(home), "links leave home")
	// Output: 3 nodes; 2 links leave home
}
