package audit

import (
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
)

const (
	shardCount = 64
	maxAnchors = 4 << 20
)

// A collector receives, from many goroutines, what the graph of followed links lacks.
// It identifies a URL by a 64-bit hash, to avoid a second table of names.
type collector struct {
	keepAnchors bool
	aliases     []ingest.Alias

	nofollowMutex sync.Mutex
	nofollow      graph.NamedBuilder

	// recentStatuses is a direct-mapped cache of hash + status, which spares most links a lock.
	recentStatuses [1 << 16]atomic.Uint64
	anchorCount    atomic.Int64
	shards         [shardCount]struct {
		sync.Mutex
		statuses map[uint64]uint16
		anchors  map[uint64]string
	}
}

func newCollector(keepAnchors bool) *collector {
	c := &collector{keepAnchors: keepAnchors}
	for i := range c.shards {
		c.shards[i].statuses, c.shards[i].anchors = map[uint64]uint16{}, map[uint64]string{}
	}
	return c
}

func (c *collector) addLink(link ingest.Link) {
	c.addStatus(link.Target, link.Status)
	if link.Nofollow {
		c.nofollowMutex.Lock()
		defer c.nofollowMutex.Unlock()
		c.nofollow.Add(string(link.Source), string(link.Target))
	} else if c.keepAnchors && len(link.Anchor) > 0 && c.anchorCount.Load() <= maxAnchors {
		key := hashLink(link.Source, link.Target)
		shard := &c.shards[key%shardCount]
		shard.Lock()
		defer shard.Unlock()
		// Keep the smallest text, so that the order of the rows does not matter.
		if existing, found := shard.anchors[key]; !found || string(link.Anchor) < existing {
			shard.anchors[key] = string(link.Anchor)
			if !found {
				c.anchorCount.Add(1)
			}
		}
	}
}

// addStatus keeps the largest status code of a URL.
func (c *collector) addStatus(url []byte, status int) {
	if status < 100 || status > 999 {
		return
	}
	key := xxh3.Hash(url)
	recent, shard := &c.recentStatuses[key>>48], &c.shards[key%shardCount]
	if recent.Load() != key+uint64(status) {
		recent.Store(key + uint64(status))
		shard.Lock()
		defer shard.Unlock()
		shard.statuses[key] = max(shard.statuses[key], uint16(status))
	}
}

func (c *collector) getStatus(url []byte) uint16 {
	key := xxh3.Hash(url)
	return c.shards[key%shardCount].statuses[key]
}

// getAnchor returns "" if the link has no text, or the crawl had too many to keep.
func (c *collector) getAnchor(source, target []byte) string {
	if c.anchorCount.Load() > maxAnchors {
		return ""
	}
	key := hashLink(source, target)
	return c.shards[key%shardCount].anchors[key]
}

func hashLink(source, target []byte) uint64 { return xxh3.HashSeed(target, xxh3.Hash(source)) }
