package chain_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/rank/chain"
)

func Example() {
	// A gambler with 1, 2 or 3 coins wins one with probability 0.4, and stops at 0 or 4.
	ctx, b := context.Background(), graph.NewBuilder(graph.BuildOptions{})
	for coins := graph.Node(1); coins < 4; coins++ {
		b.AddWeighted(coins, coins+1, 0.4)
		b.AddWeighted(coins, coins-1, 0.6)
	}
	g, _ := b.Build(ctx, nil)
	c, _ := chain.New(g, chain.DefaultOptions())

	win, _ := c.Hit(ctx, []graph.Node{4}, nil)
	fmt.Printf("%.3f (%s)\n", win.Probability, win.Accuracy)
	end, _ := c.Absorb(ctx, c.At(2))
	fmt.Printf("from 2, the game lasts %.3f bets\n", end.MeanSteps)
	// Output:
	// [0.000 0.123 0.308 0.585 1.000] (direct)
	// from 2, the game lasts 3.846 bets
}

func ExampleFit() {
	ctx := context.Background()
	days := [][]string{{"sun", "sun", "rain", "sun"}, {"sun", "sun", "rain", "rain"}}
	g, _ := chain.Fit(ctx, slices.Values(days))
	c, _ := chain.New(g, chain.DefaultOptions())
	s, _ := c.Stationary(ctx)
	for v, p := range s.Probability {
		fmt.Printf("%s %.2f\n", g.Names().Name(graph.Node(v)), p)
	}
	// Output:
	// sun 0.50
	// rain 0.50
}
