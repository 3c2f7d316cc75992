package cli

import (
	"runtime/debug"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest"
	"github.com/surferrank/surfer/internal/text/humanize"
)

// Load reads a graph with a progress bar, records what was read in the summary and
// the report, and begins [Solve].
func (r *Run) Load(paths []string, options ingest.Options) (*graph.CSR, ingest.Summary, error) {
	if err := r.LimitMemory(options.Memory); err != nil {
		return nil, ingest.Summary{}, err
	}
	bar := r.ShowProgress("reading")
	options.ReclaimMemory = debug.FreeOSMemory
	options.Threads, options.Memory, options.Stdin = r.Threads, r.Memory, r.Cmd.InOrStdin()
	options.Progress = func(p ingest.Progress) {
		fraction, detail := 0.0, humanize.FormatCount(p.Edges, "edge")
		if p.Total > 0 {
			fraction = float64(p.Read) / float64(p.Total)
		}
		r.mu.Lock()
		r.inputFraction = fraction
		r.mu.Unlock()
		if fraction >= 1 {
			detail += ", building the graph"
		}
		bar.Set(fraction, detail)
	}
	if err := r.ProtectInputs(options.Nodes...); err != nil {
		return nil, ingest.Summary{}, err
	}
	g, summary, err := ingest.Load(r.Ctx, paths, options)
	if err == nil {
		err = r.ProtectInputs(summary.Files...)
	}
	if err != nil {
		return nil, summary, NameFlags(err)
	}
	r.mu.Lock()
	r.graphs = append(r.graphs, g)
	r.mu.Unlock()
	r.Announce(g, summary)
	return g, summary, nil
}

// LoadChain is [Run.Load] for a Markov chain. The caller must honor [ingest.Summary.Rates].
func (r *Run) LoadChain(paths []string, options ingest.Options) (*graph.CSR, ingest.Summary, error) {
	options.Chain = true
	return r.Load(paths, options)
}

// A Graph is the size of a graph, for the summary and the report.
type Graph interface {
	Nodes() int
	Edges() int64
	Dangling() int
	Weighted() bool
}

// Announce records what was read in the summary and the report, and begins [Solve].
func (r *Run) Announce(g Graph, summary ingest.Summary) {
	r.ReportGraph(g)
	edge := "edge"
	if g.Weighted() {
		edge = "weighted edge"
	}
	r.Notef("read %s (%s dangling) and %s in %.2f s", humanize.FormatCount(g.Nodes(), "node"), humanize.FormatCount(g.Dangling(), ""), humanize.FormatCount(g.Edges(), edge), r.Seconds(Load))
	if summary.Schema != (ingest.Schema{}) {
		r.Notef("  schema: %s", summary.Schema)
		r.Report("schema", summary.Schema)
	}
	for _, note := range summary.Notes {
		r.Notef("  %s", note)
	}
	r.Report("format", summary.Format)
	r.Report("skipped_lines", summary.Skipped)
}
