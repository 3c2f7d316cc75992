package live_test

import (
	"context"
	"fmt"
	"log"

	"github.com/surferrank/surfer/rank/live"
)

// crawl fetches up to budget pages, best first, and returns what to fetch next.
func crawl(ctx context.Context, start string, budget int, fetch func(string) []string) ([]live.Page, error) {
	g := live.New(live.DefaultOptions()) // Damping 0.85, Tol 1e-6
	if err := g.Add(start); err != nil {
		return nil, err
	}
	for {
		snap, err := g.Refresh(ctx)
		pages := g.Claim(min(budget, 16)) // no other caller gets these
		if err != nil || len(pages) == 0 {
			return snap.Frontier(10), err
		}
		for _, page := range pages {
			if err := g.SetLinks(page.Name, fetch(page.Name)); err != nil {
				return nil, err
			}
		}
		budget -= len(pages)
	}
}

func Example() {
	site := map[string][]string{
		"/":     {"/legal", "/docs", "/docs"},
		"/docs": {"/", "/docs/api"},
	}
	frontier, err := crawl(context.Background(), "/", 2, func(page string) []string { return site[page] })
	if err != nil {
		log.Fatal(err)
	}
	for _, page := range frontier {
		fmt.Printf("%s %.3f\n", page.Name, page.Score)
	}
	// Output:
	// /docs/api 0.255
	// /legal 0.208
}
