package cli

import (
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/surferrank/surfer/internal/sys/parallel"
	"github.com/surferrank/surfer/internal/text/escape"
)

// A Phase is a part of a run that the report times.
type Phase string

// The phases. A run starts in Load.
const (
	Load  Phase = "load"
	Solve Phase = "solve"
	Write Phase = "write"
)

// report collects what --report writes.
type report struct {
	fields  map[string]any
	seconds map[Phase]float64
	phase   Phase
	since   time.Time
}

func newReport() report {
	return report{
		fields:  map[string]any{"nodes": 0, "edges": 0, "dangling": 0, "iterations": 0, "passes": 0, "error_bound": nil, "converged": true},
		seconds: map[Phase]float64{Load: 0, Solve: 0, Write: 0},
		phase:   Load,
		since:   time.Now(),
	}
}

// BeginPhase ends the current phase and its progress bar, and starts timing p.
func (r *Run) BeginPhase(p Phase) {
	now := time.Now()
	r.report.seconds[r.report.phase] += now.Sub(r.report.since).Seconds()
	r.report.phase, r.report.since = p, now
	r.endBar()
}

// Seconds returns the time spent in p, up to the last call of [Run.BeginPhase].
func (r *Run) Seconds(p Phase) float64 { return r.report.seconds[p] }

// ReportGraph adds the size of g to the report and begins [Solve].
func (r *Run) ReportGraph(g Graph) {
	r.Report("nodes", g.Nodes())
	r.Report("edges", g.Edges())
	r.Report("dangling", g.Dangling())
	r.BeginPhase(Solve)
}

// Report sets a field of the report to any value that encoding/json takes. An
// infinite or NaN float64 becomes null. The run adds the settings and times.
func (r *Run) Report(field string, value any) {
	if x, ok := value.(float64); ok && (math.IsInf(x, 0) || math.IsNaN(x)) {
		value = nil
	}
	r.report.fields[field] = value
}

func (r *Run) writeReport() error {
	if r.reportFile == nil {
		return nil
	}
	r.BeginPhase(Write)
	settings := map[string]any{}
	r.Cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Name != "help" {
			settings[strings.ReplaceAll(f.Name, "-", "_")] = getFlagValue(f.Value)
		}
	})
	settings["threads"] = parallel.ResolveThreadCount(r.Threads)
	if r.Memory > 0 {
		settings["memory"] = r.Memory
	}
	r.Report("settings", settings)
	r.Report("seconds", r.report.seconds)
	r.Report("command", r.Cmd.CommandPath())
	r.Report("inputs", append([]string{}, r.Cmd.Flags().Args()...))
	r.Report("version", getVersion())
	encoder := json.NewEncoder(r.reportFile)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r.report.fields)
}

// getFlagValue returns a flag's value in its JSON type.
func getFlagValue(v pflag.Value) any {
	if list, ok := v.(pflag.SliceValue); ok {
		return append([]string{}, list.GetSlice()...)
	}
	switch text := v.String(); v.Type() {
	case "bool", "int", "int64", "uint", "uint32", "uint64", "float64":
		if json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
	}
	return string(escape.UTF8.Append(nil, []byte(v.String())))
}
