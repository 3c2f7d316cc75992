// Command crawler fetches the sites of its start URLs in PageRank order, and prints
// the pages of highest rank. It makes one request at a time to each host, obeys
// robots.txt, and with -state resumes after an interruption or a crash.
//
//	crawler [flags] URL...
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"
)

func main() {
	log.SetFlags(0)
	cfg := config{transport: http.DefaultTransport, retryDelay: 10 * time.Second}
	flag.IntVar(&cfg.maxRequests, "pages", 100, "maximum number of page requests in this run")
	flag.IntVar(&cfg.workerCount, "workers", 4, "number of concurrent requests, to different hosts")
	flag.DurationVar(&cfg.delay, "delay", time.Second, "minimum time between requests to a host; robots.txt can increase it")
	flag.DurationVar(&cfg.timeout, "timeout", 15*time.Second, "timeout of one request")
	flag.StringVar(&cfg.statePath, "state", "", "save the crawl to `FILE`, and resume from it if it exists")
	flag.DurationVar(&cfg.checkpointInterval, "checkpoint", 10*time.Second, "time between saves of the state")
	flag.Parse()
	if flag.NArg() == 0 || cfg.maxRequests < 1 || cfg.workerCount < 1 || cfg.delay < 0 || cfg.timeout <= 0 || cfg.checkpointInterval <= 0 {
		fmt.Fprintln(os.Stderr, "usage: crawler [flags] URL...\n-delay must be >= 0, and the other numbers > 0")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	snapshot, err := crawl(ctx, cfg, flag.Args()...)
	stop()
	if snapshot.Pages() > 0 {
		fmt.Println("page\tscore\tfetched")
		for _, page := range snapshot.Top(20) {
			fmt.Printf("%s\t%.6f\t%v\n", page.Name, page.Score, page.Fetched)
		}
		log.Printf("%d pages known, %d links, error bound %.2g", snapshot.Pages(), snapshot.Links(), snapshot.ErrorBound())
	}
	if err != nil {
		log.Fatal(err)
	}
}
