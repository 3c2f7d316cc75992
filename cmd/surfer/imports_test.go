package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

const module = "github.com/surferrank/surfer/"

// layers lists the components from the bottom up. A package belongs to the
// component that is its longest path prefix, and may import packages of that
// component or of a lower layer.
var layers = [][]string{
	{"internal/sys", "internal/testutil", "internal/algo/vec"},
	{"internal/text", "internal/model"},
	{"internal/algo", "internal/report"},
	{"internal/matrix"},
	{"graph"},
	{"graph/gen", "graph/stats", "graph/export", "internal/verify", "ingest", "rank/internal"},
	{"rank"},
	{"rank/chain", "rank/mcmc", "rank/live", "rank/cluster", "rank/compare", "rank/ppr", "rank/centrality"},
	{"rank/audit", "bench"},
	{"cmd/internal/cli", "cmd/internal/binding"},
	{"cmd/internal/command"},
	{"cmd"},
}

// forbiddenDependencies lists what a package may not import, even indirectly.
var forbiddenDependencies = map[string][]string{
	"graph":      heavyDependencies,
	"rank":       heavyDependencies,
	"rank/live":  heavyDependencies,
	"rank/ppr":   heavyDependencies,
	"cmd/surfer": {"purego"}, // it would link the binary to glibc
}

// heavyDependencies is the CLI, plotting, Parquet and MPI code that a crawler must not compile.
var heavyDependencies = []string{"spf13/", "vbauerster/", "gonum.org/v1/plot", "parquet-go", "purego", module + "ingest"}

func findComponent(path string) (component string, layer int) {
	for i, components := range layers {
		for _, prefix := range components {
			if strings.HasPrefix(path+"/", prefix+"/") && len(prefix) > len(component) {
				component, layer = prefix, i
			}
		}
	}
	return component, layer
}

func TestImportsPointDownward(t *testing.T) {
	listing := testutil.Must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output())
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], module)
		component, layer := findComponent(name)
		if component == "" {
			t.Errorf("%s is in no layer", name)
		}
		for _, path := range paths[1:] {
			if slices.ContainsFunc(forbiddenDependencies[name], func(part string) bool { return strings.Contains(path, part) }) {
				t.Errorf("%s depends on %s", name, path)
			}
			dependency, inModule := strings.CutPrefix(path, module)
			dependencyComponent, dependencyLayer := findComponent(dependency)
			if inModule && (dependencyComponent != component && dependencyLayer >= layer || strings.HasPrefix(name, dependency+"/internal/")) {
				t.Errorf("%s depends on %s, which is not below it", name, dependency)
			}
		}
	}
}
