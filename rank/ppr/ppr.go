// Package ppr answers personalised PageRank queries (random walk with restart): the
// top k nodes from a sparse set of seeds, each score with a proved error bound.
//
// The scores are those of [rank.PageRank] with the seeds as its teleport vector s.
// With M = (1−α)(I − αPᵀ)⁻¹, the vector p = Ms omits the mass λ that dangling nodes
// return, and the dangling policy restores it: the scores are p/(1−λ) under
// [rank.DanglingTeleport], and p + λy, for one global vector y, under the uniform
// and custom policies.
//
// A query is solved by forward push, in time and memory that follow the nodes it
// touches. If the push spreads over the graph, the query is solved by Gauss-Seidel
// sweeps instead, in a batch with others. That choice counts work, not time, so
// results are deterministic.
package ppr

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/internal/model"
	"github.com/surferrank/surfer/internal/sys/memory"
	"github.com/surferrank/surfer/rank"
	"github.com/surferrank/surfer/rank/internal/batch"
	"github.com/surferrank/surfer/rank/internal/reverse"
)

// Options configures an [Engine]. Start from [DefaultOptions].
type Options struct {
	Damping float64 // probability of following an edge, in [0, 1); default 0.85
	// Tol is the largest absolute error of any score returned; default 1e-6. No
	// omitted node's true score exceeds the last returned one by more than 2·Tol.
	Tol        float64
	Dangling   rank.Dangling // default rank.DanglingTeleport, which returns to the seeds
	DanglingTo []float64     // the distribution under rank.DanglingCustom
	Memory     int64         // if positive, the memory limit of the process, in bytes
	Threads    int           // 0 means every core; results do not depend on it

	fromDefaults bool
}

// DefaultOptions returns damping 0.85 and tolerance 1e-6.
func DefaultOptions() Options { return Options{Damping: 0.85, Tol: 1e-6, fromDefaults: true} }

// A Seed is a node to which the walk teleports, in proportion to its weight.
type Seed struct {
	Node   graph.Node
	Weight float64 // finite and >= 0
}

// Exclude selects nodes to omit from a result. It does not change any score.
type Exclude string

// The exclusions. The zero value excludes nothing.
const (
	ExcludeSeeds     Exclude = "seeds"
	ExcludeNeighbors Exclude = "neighbors" // the seeds and the targets of their edges
)

// A Query asks for the highest scores from some seeds.
type Query struct {
	Seeds   []Seed // a repeated node's weights are added; at least one must be positive
	Top     int    // the maximum number of entries, at least 1
	Exclude Exclude
}

// An Entry is a node whose exact score is within ErrorBound of Score.
type Entry struct {
	Node              graph.Node
	Score, ErrorBound float64
}

// A Result answers a [Query].
type Result struct {
	// Entries is sorted by descending score, and then by name. It omits nodes that
	// are unreachable from the seeds.
	Entries []Entry
	Certain int  // how many leading positions the bounds prove; a tie ends the count
	Global  bool // the query was solved on the whole graph, not by forward push
	// ErrorBound is the tolerance that was proved. It exceeds Options.Tol only if
	// that is below the rounding error floor.
	ErrorBound float64
}

// An Engine answers queries on one graph. It is safe for concurrent use.
//
// It holds the out-edges and 16 bytes a node. Each concurrent query reuses a
// workspace of 4 bytes a node, of which only the touched pages are resident.
type Engine struct {
	g      *graph.CSR
	out    *graph.Adjacency
	opt    Options
	params model.Model

	nodes     []nodeInfo
	worstNode nodeInfo // the maximum of each field
	lossError float64  // bounds the error of each nodeInfo.loss

	// y and its nodes in descending order, under the uniform and custom policies.
	restart      rank.Result
	restartOrder []graph.Node

	mu          sync.Mutex
	idlePushers []*pusher

	batchMu     sync.Mutex // guards batchSolver, which uses every thread
	batchSolver *batch.Solver
}

// nodeInfo holds what a push needs to know of a node, within one cache line.
type nodeInfo struct {
	// sensitivity bounds the mass that later reaches this node from a residual of
	// outdeg(u) at every node u.
	sensitivity float32
	// maxShare bounds the fraction of any one residual that later reaches this node.
	maxShare float32
	// loss is λ for this node as the only seed.
	loss float32
	// degree is the out-degree, or +Inf for a dangling node.
	degree float32
}

// New prepares an engine, in about the time of three PageRank solves. A graph that
// was stored with its out-edges needs no transpose.
func New(ctx context.Context, g *graph.CSR, opt Options) (*Engine, error) {
	if err := errors.Join(g.Err(), model.CheckTolerance(opt.Tol), model.CheckDampingIsSet(opt.Damping, opt.fromDefaults)); err != nil {
		return nil, err
	}
	params, err := model.Model{Damping: opt.Damping, Dangling: opt.Dangling, DanglingTo: opt.DanglingTo}.Normalize(g.Nodes())
	if err != nil {
		return nil, err
	}
	e := &Engine{g: g, opt: opt, params: params, nodes: make([]nodeInfo, g.Nodes())}
	if e.out, err = g.OutEdges(ctx); err != nil {
		return nil, err
	}
	if err := e.computeSensitivities(ctx); err != nil {
		return nil, err
	}
	if g.Dangling() == 0 || params.HasDanglingSelfLoops() {
		return e, nil
	}
	if err := e.computeLosses(ctx); err != nil || opt.Dangling == rank.DanglingTeleport {
		return e, err
	}
	e.restart, err = e.solveGlobal(ctx, params.DanglingTo, rank.DanglingTeleport, opt.Tol/100)
	e.restartOrder = rank.Top(e.restart.Scores, g.Nodes(), g.Names())
	return e, err
}

// solveGlobal runs [rank.PageRank]. A missed tolerance is not an error, because
// callers use the bound that was proved.
func (e *Engine) solveGlobal(ctx context.Context, teleport []float64, dangling rank.Dangling, tolerance float64) (rank.Result, error) {
	opt := rank.DefaultOptions()
	opt.Damping, opt.Teleport, opt.Dangling, opt.Threads, opt.Memory = e.opt.Damping, teleport, dangling, e.opt.Threads, e.opt.Memory
	opt.Tol = max(tolerance, 2*e.params.StepBound(0), math.SmallestNonzeroFloat64)
	if dangling == rank.DanglingCustom {
		opt.DanglingTo = e.params.DanglingTo
	}
	result, err := rank.PageRank(ctx, e.g, opt)
	if errors.Is(err, rank.ErrNotConverged) {
		err = nil
	}
	return result, err
}

// computeSensitivities solves for M·outdeg, and subtracts its first term, which a
// push estimate already includes.
func (e *Engine) computeSensitivities(ctx context.Context) error {
	edgeCount := float64(e.g.Edges())
	degrees := memory.Make[float64](e.g.Nodes())
	for v := range degrees {
		degrees[v] = float64(e.g.OutDegree(graph.Node(v)))
		e.nodes[v].degree = cmp.Or(float32(degrees[v]), float32(math.Inf(1)))
	}
	if edgeCount == 0 {
		return nil
	}
	result, err := e.solveGlobal(ctx, degrees, rank.DanglingSelf, 0.1/edgeCount)
	for v, score := range result.Scores {
		sensitivity := (score+2*result.ErrorBound)*edgeCount - (1-e.opt.Damping)*degrees[v]
		if degrees[v] == 0 && !e.params.HasDanglingSelfLoops() {
			sensitivity *= 1 - e.opt.Damping
		}
		info := &e.nodes[v]
		info.sensitivity, info.maxShare = roundUp(sensitivity), roundUp(e.computeMaxShare(graph.Node(v)))
		e.worstNode.sensitivity, e.worstNode.maxShare = max(e.worstNode.sensitivity, info.sensitivity), max(e.worstNode.maxShare, info.maxShare)
	}
	return err
}

func roundUp(x float64) float32 { return math.Nextafter32(float32(x), math.MaxFloat32) }

// computeMaxShare bounds the mass that reaches v after one or more steps from any
// node by α·M(v,v). That is α(1−α)/(1−f), where f is the discounted probability of
// returning to v: a return takes two steps or more, except along a self-loop.
func (e *Engine) computeMaxShare(v graph.Node) float64 {
	damping, row, loopWeight := e.opt.Damping, e.out.Row(v), 0.0
	for i, target := range row.Nodes {
		if target == v {
			loopWeight += row.Weight(i) / e.g.OutWeight(v)
		}
	}
	returnProbability := damping * (loopWeight + (1-loopWeight)*damping)
	if len(row.Nodes) == 0 {
		returnProbability = 0
		if e.params.HasDanglingSelfLoops() {
			returnProbability = damping
		}
	}
	return damping * (1 - damping) / (1 - returnProbability)
}

// computeLosses solves λ = αd + αPλ, where d marks the dangling nodes. Its error is
// only ever multiplied by a residual, so it needs little accuracy.
func (e *Engine) computeLosses(ctx context.Context) error {
	b := memory.Make[float64](e.g.Nodes())
	for v := range b {
		if e.g.OutDegree(graph.Node(v)) == 0 {
			b[v] = e.opt.Damping
		}
	}
	losses, errorBound, err := reverse.Solve(ctx, e.g, b, e.opt.Damping, 1e-5, e.opt.Threads)
	for v, loss := range losses {
		e.nodes[v].loss = float32(loss)
	}
	e.lossError = errorBound + 0x1p-24 // the conversion to float32
	return err
}
