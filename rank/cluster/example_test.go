package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/cluster"
)

// Start this program with mpirun or srun.
func Example() {
	ctx := context.Background()
	job, err := cluster.Join(ctx)
	if err != nil {
		log.Fatal(err)
	}
	g, err := job.Open(ctx, "web.surf", job.Share())
	if err != nil {
		log.Fatal(err)
	}
	result, err := g.PageRank(ctx, rank.DefaultOptions())
	if err == nil && job.Process() == 0 {
		fmt.Println(rank.Top(result.Scores, 10, nil), "±", result.ErrorBound)
	}
	if err := errors.Join(err, g.Close(), job.Leave(ctx, nil)); err != nil {
		log.Fatal(err)
	}
}
