package graph

import (
	"context"
	"slices"

	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/internal/sys/parallel"
)

const (
	propagationRounds = 3
	maxMergeLevels    = 4
	waveCount         = 16      // of a round of label propagation
	maxNodeVotes      = 16      // sampled from a node's edges
	maxClusterVotes   = 256     // sampled from a cluster's edges
	mergeVoteRatio    = 16      // a cluster joins one that receives 1 in this many of its edges
	clusterChunk      = 1 << 10 // nodes or clusters per task
)

// A clustering groups nodes by where their out-edges lead, or for dangling nodes by where
// their in-edges come from. A set with no edge out of it converges slowest, unless it
// is in one block, and voting by out-edges never joins part of it to anything else.
type clustering struct {
	in, out *Adjacency
	threads int
	labels  []Node // by node
}

// orderByCluster returns the nodes with each cluster contiguous, at every level of merging.
func orderByCluster(ctx context.Context, in, out *Adjacency, threads int) ([]Node, error) {
	n := len(in.Offsets) - 1
	c := clustering{in, out, threads, memory.Make[Node](n)}
	order, scratch, ends := memory.Make[Node](n), memory.Make[Node](n), memory.Make[uint32](n)
	// Starting in order of in-degree makes nodes with identical in-edges adjacent.
	for v := range Node(n) {
		scratch[v], c.labels[v] = v, Node(min(len(in.Row(v).Nodes), n-1))
	}
	c.sortByLabel(order, scratch, ends)
	copy(c.labels, scratch)
	if err := c.propagateLabels(ctx, scratch); err != nil {
		return nil, err
	}
	for level := 0; ; level++ {
		order, scratch = scratch, order
		c.sortByLabel(order, scratch, ends)
		if level == maxMergeLevels {
			return order, nil
		}
		if merged, err := c.mergeClusters(ctx, order, ends, scratch); err != nil || !merged {
			return order, err
		}
	}
}

// sortByLabel stably sorts nodes into sorted, and sets the end offset of each label.
func (c *clustering) sortByLabel(sorted, nodes []Node, ends []uint32) {
	clear(ends)
	for _, v := range nodes {
		ends[c.labels[v]]++
	}
	offset := uint32(0)
	for label, count := range ends {
		ends[label], offset = offset, offset+count
	}
	for _, v := range nodes {
		end := &ends[c.labels[v]]
		sorted[*end] = v
		*end++
	}
}

// appendVoters appends up to limit neighbors of v, evenly spaced among its edges.
func (c *clustering) appendVoters(voters []Node, v Node, limit int) []Node {
	neighbors := c.out.Nodes[c.out.Offsets[v]:c.out.Offsets[v+1]]
	if len(neighbors) == 0 {
		neighbors = c.in.Nodes[c.in.Offsets[v]:c.in.Offsets[v+1]]
	}
	if len(neighbors) <= limit {
		return append(voters, neighbors...)
	}
	for i, stride := 0, len(neighbors)/limit; i < limit; i++ {
		voters = append(voters, neighbors[i*stride])
	}
	return voters
}

// replaceByLabels is a loop of its own, so that its cache misses overlap.
func (c *clustering) replaceByLabels(nodes []Node) {
	for i, v := range nodes {
		nodes[i] = c.labels[v]
	}
}

// propagateLabels gives each node the most frequent label among its neighbors, repeatedly.
// Nodes are updated in waves, since simultaneous updates would oscillate.
func (c *clustering) propagateLabels(ctx context.Context, next []Node) error {
	n, counters := len(c.labels), make([]*voteCounter, parallel.ResolveThreadCount(c.threads))
	waveLength := (n + waveCount - 1) / waveCount
	for wave := range propagationRounds * waveCount {
		first := min(n, wave%waveCount*waveLength)
		end := min(n, first+waveLength)
		err := parallel.For(ctx, c.threads, (end-first+clusterChunk-1)/clusterChunk, func(worker, chunk int) error {
			counter, from := getVoteCounter(counters, worker), first+chunk*clusterChunk
			to, votes := min(end, from+clusterChunk), counter.votes[:0]
			var offsets [clusterChunk + 1]int
			for i := range to - from {
				votes = c.appendVoters(votes, Node(from+i), maxNodeVotes)
				offsets[i+1] = len(votes)
			}
			c.replaceByLabels(votes)
			for i := range to - from {
				next[from+i] = c.labels[from+i]
				if offsets[i+1] > offsets[i] {
					next[from+i], _ = counter.findMode(votes[offsets[i]:offsets[i+1]])
				}
			}
			counter.votes = votes
			return nil
		})
		if err != nil {
			return err
		}
		copy(c.labels[first:end], next[first:end])
	}
	return nil
}

// mergeClusters joins each cluster to the one that receives most of its other edges, if
// those are enough, and reports whether any did. order and ends are from
// [clustering.sortByLabel].
func (c *clustering) mergeClusters(ctx context.Context, order []Node, ends []uint32, parents []Node) (merged bool, err error) {
	n, counters := len(order), make([]*voteCounter, parallel.ResolveThreadCount(c.threads))
	err = parallel.For(ctx, c.threads, (n+clusterChunk-1)/clusterChunk, func(worker, chunk int) error {
		for label := chunk * clusterChunk; label < min(n, (chunk+1)*clusterChunk); label++ {
			members := order[:ends[label]]
			if label > 0 {
				members = members[ends[label-1]:]
			}
			parents[label] = c.chooseParent(Node(label), members, getVoteCounter(counters, worker))
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	// Each chain of parents ends in a cycle, where one label becomes the root.
	isResolved, path := make([]bool, n), []Node(nil)
	for label := range Node(n) {
		last := label
		for path = path[:0]; !isResolved[last]; {
			parent := parents[last]
			path, isResolved[last], parents[last], last = append(path, last), true, last, parent
		}
		root := parents[last]
		for _, member := range path {
			parents[member], merged = root, merged || member != root
		}
	}
	for v, label := range c.labels {
		c.labels[v] = parents[label]
	}
	return merged, nil
}

// chooseParent returns the label that the cluster joins, which may be its own.
func (c *clustering) chooseParent(label Node, members []Node, counter *voteCounter) Node {
	const maxVotingMembers = maxClusterVotes / 8
	if len(members) == 0 {
		return label
	}
	votes, votingMembers := counter.votes[:0], min(len(members), maxVotingMembers)
	for i := range int64(votingMembers) {
		votes = c.appendVoters(votes, members[i*int64(len(members))/int64(votingMembers)], maxClusterVotes/votingMembers)
	}
	c.replaceByLabels(votes)
	counter.votes = votes
	parent, count := counter.findMode(slices.DeleteFunc(votes, func(vote Node) bool { return vote == label }))
	if count == 0 || count*mergeVoteRatio < len(votes) {
		return label
	}
	return parent
}

// A voteCounter holds one worker's buffers for finding the most frequent label.
type voteCounter struct {
	votes  []Node
	counts [1 << 12]uint16 // by hash; zero between calls
}

func getVoteCounter(counters []*voteCounter, worker int) *voteCounter {
	if counters[worker] == nil {
		counters[worker] = new(voteCounter)
	}
	return counters[worker]
}

// findMode returns the most frequent vote, the smallest if there is a tie, and its count.
// Votes are counted by hash, so a collision may favor another.
func (c *voteCounter) findMode(votes []Node) (mode Node, count int) {
	var best uint64
	for _, vote := range votes {
		counter := &c.counts[vote*0x9e3779b1>>20]
		*counter++
		best = max(best, uint64(*counter)<<32|uint64(^vote))
	}
	for _, vote := range votes {
		c.counts[vote*0x9e3779b1>>20] = 0
	}
	return ^Node(best), int(best >> 32)
}
