package ingest_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/surferrank/surfer/ingest"
)

func ExampleRead() {
	const links = "From;To;Clicks\nhome;about;2\nhome;blog;0,5\n"
	g, summary, err := ingest.Read(context.Background(), strings.NewReader(links), ingest.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(g.Nodes(), "nodes,", g.Edges(), "edges;", summary.Schema)
	// Output: 3 nodes, 2 edges; source=From target=To weight=Clicks separator=semicolon header=yes
}

func ExampleParseError() {
	_, _, err := ingest.Read(context.Background(), strings.NewReader("1 2 0.5\n2 3 -1\n"), ingest.Options{})
	fmt.Println(err)
	// Output: standard input:2: weight "-1": expected a finite number >= 0: set Weight="none" for an unweighted graph
}
