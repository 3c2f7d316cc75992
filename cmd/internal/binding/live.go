package binding

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/surferrank/surfer/rank/live"
)

// A liveObject is a changing graph and its latest snapshot.
type liveObject struct {
	graph    *live.Graph
	snapshot atomic.Pointer[live.Snapshot]
}

func (*liveObject) Close() error { return nil }

// seconds is a duration in JSON.
type seconds float64

func (s seconds) toDuration() time.Duration {
	const limit = 1 << 62
	return time.Duration(min(max(float64(s)*1e9, -limit), limit))
}

type policyArguments struct {
	Host              string
	MaxClaims, Budget int
	Delay             seconds
}

func (p policyArguments) toPolicy() live.HostPolicy {
	return live.HostPolicy{MaxClaims: p.MaxClaims, Delay: p.Delay.toDuration(), Budget: p.Budget}
}

type liveArguments struct {
	policyArguments
	Path                           string // if not empty, the file to load
	Damping, Tol                   float64
	Threads                        int
	LeaseDuration, RecrawlInterval seconds
}

func newLiveGraph(c *call, arguments liveArguments) (handle Handle, err error) {
	opt := live.DefaultOptions()
	opt.Damping, opt.Tol, opt.Threads, opt.HostPolicy = arguments.Damping, arguments.Tol, arguments.Threads, arguments.toPolicy()
	opt.LeaseDuration, opt.RecrawlInterval = arguments.LeaseDuration.toDuration(), arguments.RecrawlInterval.toDuration()
	object := &liveObject{graph: live.New(opt)}
	if arguments.Path != "" {
		object.graph, err = live.Load(c.ctx, arguments.Path, opt)
	}
	if err == nil {
		_, err = object.refresh(c, struct{}{}) // reports invalid options
	}
	if err != nil {
		return 0, err
	}
	return Register(object), nil
}

type editArguments struct {
	Action, Page string
	Pages        []string
	Weights      []float64
	Seeds        map[string]float64
}

// edit reports whether the page existed, for the action "remove".
func (l *liveObject) edit(_ *call, a editArguments) (bool, error) {
	switch {
	case a.Action == "add":
		return true, l.graph.Add(a.Pages...)
	case a.Action == "set_links" && a.Weights == nil:
		return true, l.graph.SetLinks(a.Page, a.Pages)
	case a.Action == "set_links":
		return true, l.graph.SetWeightedLinks(a.Page, a.Pages, a.Weights)
	case a.Action == "merge" && len(a.Pages) == 1:
		return true, l.graph.Merge(a.Page, a.Pages[0])
	case a.Action == "remove":
		return l.graph.Remove(a.Page), nil
	case a.Action == "set_seeds":
		return true, l.graph.SetSeeds(a.Seeds)
	}
	return false, fmt.Errorf("unknown edit %q", a.Action)
}

type scheduleArguments struct {
	Action, Page string
	Delay        seconds
}

// schedule returns the attempt count for "retry", and for "requeue" 1 if the page exists.
func (l *liveObject) schedule(_ *call, a scheduleArguments) (int, error) {
	switch a.Action {
	case "release":
		l.graph.Release(a.Page)
	case "retry":
		return l.graph.Retry(a.Page, a.Delay.toDuration()), nil
	case "requeue":
		if l.graph.Requeue(a.Page, a.Delay.toDuration()) {
			return 1, nil
		}
	default:
		return 0, fmt.Errorf("unknown action %q", a.Action)
	}
	return 0, nil
}

func (l *liveObject) setHostPolicy(_ *call, arguments policyArguments) (struct{}, error) {
	return struct{}{}, l.graph.SetHostPolicy(arguments.Host, arguments.toPolicy())
}

// refresh returns the error bound.
func (l *liveObject) refresh(c *call, _ struct{}) (float64, error) {
	snapshot, err := l.graph.Refresh(c.ctx)
	l.snapshot.Store(snapshot)
	return snapshot.ErrorBound(), err
}

type listArguments struct {
	Source string // "claim", "top" or "frontier"
	Count  int
}

func (l *liveObject) listPages(_ *call, arguments listArguments) ([]live.Page, error) {
	snapshot := l.snapshot.Load()
	list := map[string]func(int) []live.Page{"claim": l.graph.Claim, "top": snapshot.Top, "frontier": snapshot.Frontier}[arguments.Source]
	if list == nil {
		return nil, fmt.Errorf("unknown list %q", arguments.Source)
	}
	return list(arguments.Count), nil
}

// getScore returns nil for an unknown page.
func (l *liveObject) getScore(_ *call, page string) (*float64, error) {
	if score, ok := l.snapshot.Load().Score(page); ok {
		return &score, nil
	}
	return nil, nil
}

func (l *liveObject) getStats(*call, struct{}) (live.Stats, error) { return l.graph.Stats(), nil }

func (l *liveObject) save(c *call, path string) (struct{}, error) {
	return struct{}{}, l.graph.Save(c.ctx, path)
}
