package export_test

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/graph/export"
	"github.com/surferrank/surfer/internal/testutil"
)

func ExampleListEdges() {
	ctx, builder := context.Background(), graph.NewBuilder(graph.BuildOptions{})
	builder.Add(2, 0)
	edges := testutil.Must(export.ListEdges(ctx, testutil.Must(builder.Build(ctx, nil))))
	err := errors.Join(edges.WithIsolatedNodes().Write(ctx, os.Stdout, "edges.csv"), edges.WriteMatrixMarket(ctx, os.Stdout, "edges.mtx", 0))
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// source,target,weight
	// 2,0,1
	// 1,1,0
	// %%MatrixMarket matrix coordinate pattern general
	// 3 3 1
	// 3 1
}
