package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/surferrank/surfer/graph"
)

func ExampleOpen() {
	g, err := graph.Open(context.Background(), "testdata/v1-pages.surf", graph.BuildOptions{Memory: 1 << 30})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Nodes(), g.Names().Name(7))
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: 600 p/é7
}
