package graph_test

import (
	"context"
	"fmt"

	"github.com/surferrank/surfer/graph"
)

func ExampleCSR_Components() {
	b := graph.NewBuilder(graph.BuildOptions{})
	b.Add(0, 1)
	b.Add(1, 2)
	b.Add(2, 1)
	g, _ := b.Build(context.Background(), nil)
	c, _ := g.Components(context.Background())
	fmt.Println(c.Of, c.Sizes, c.Closed)
	// Output: [0 1 1] [1 2] [false true]
}
