package ppr_test

import (
	"context"
	"fmt"
	"log"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/ppr"
)

func printRelated(ctx context.Context, g *graph.CSR, seed graph.Node) error {
	engine, err := ppr.New(ctx, g, ppr.DefaultOptions()) // once for a graph and a damping
	if err != nil {
		return err
	}
	result, err := engine.Query(ctx, ppr.Query{Seeds: []ppr.Seed{{Node: seed, Weight: 1}}, Top: 10, Exclude: ppr.ExcludeSeeds})
	if err != nil {
		return err
	}
	for _, entry := range result.Entries {
		fmt.Printf("%s %.4f\n", g.Names().Name(entry.Node), entry.Score)
	}
	return nil
}

func Example() {
	ctx, builder := context.Background(), graph.NewBuilder(graph.BuildOptions{})
	for _, edge := range [][2]graph.Node{{0, 1}, {1, 2}, {2, 1}, {3, 0}} {
		builder.Add(edge[0], edge[1])
	}
	g, err := builder.Build(ctx, nil)
	if err == nil {
		err = printRelated(ctx, g, 0)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 0.4595
	// 2 0.3905
}
