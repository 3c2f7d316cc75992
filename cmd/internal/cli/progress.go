package cli

import (
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// Work shorter than barDelay never creates a bar.
const (
	barDelay   = 250 * time.Millisecond
	barRefresh = 100 * time.Millisecond
	barSteps   = 1000
)

// A Bar shows progress on a terminal, and elsewhere does nothing. It is safe for
// concurrent use.
type Bar struct {
	state      atomic.Pointer[barState]
	stop, done chan struct{}
}

type barState struct {
	fraction float64
	detail   string
}

// ShowProgress shows a bar that replaces any earlier one, until the phase ends.
func (r *Run) ShowProgress(label string) *Bar {
	r.endBar()
	b := &Bar{stop: make(chan struct{}), done: make(chan struct{})}
	b.Set(0, "")
	if !r.quiet && isTerminal(r.Cmd.ErrOrStderr()) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bar = b
		go b.show(label, mpb.WithOutput(r.Cmd.ErrOrStderr()))
	}
	return b
}

// Set sets the completed fraction, in [0, 1], and the text shown beside the
// bar. Pass 0 where the total is unknown.
func (b *Bar) Set(fraction float64, detail string) { b.state.Store(&barState{fraction, detail}) }

func (b *Bar) show(label string, output mpb.ContainerOption) {
	defer close(b.done)
	start := time.Now()
	select {
	case <-b.stop:
		return
	case <-time.After(barDelay):
	}
	screen := mpb.New(output, mpb.WithWidth(32), mpb.WithRefreshRate(barRefresh))
	bar := screen.AddBar(barSteps,
		mpb.PrependDecorators(decor.Name(label)),
		mpb.AppendDecorators(decor.NewElapsed(decor.ET_STYLE_GO, start), decor.Any(func(decor.Statistics) string {
			return "  " + b.state.Load().detail
		})))
	for {
		if fraction := b.state.Load().fraction; fraction > 0 {
			bar.SetCurrent(int64(min(fraction*barSteps, barSteps-1))) // a full bar would freeze
		}
		select {
		case <-b.stop:
			bar.Abort(true)
			screen.Wait()
			return
		case <-time.After(barRefresh):
		}
	}
}

func (r *Run) endBar() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bar != nil {
		close(r.bar.stop)
		<-r.bar.done
		r.bar = nil
	}
}
