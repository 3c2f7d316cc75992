package main

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv(baselineVariable) != "" {
		main()
		return
	}
	m.Run()
}

// mockPeer is a mock peer whose error after k passes is errorAt(k).
type mockPeer struct {
	session
	errorAt func(k float64) float64
	solves  int
}

func (*mockPeer) loadResult() loadResponse { return loadResponse{} }

func (d *mockPeer) solve(r solveRequest) (solveResponse, error) {
	d.solves++
	return solveResponse{Points: []point{{Passes: r.Passes[0], Error: d.errorAt(float64(r.Passes[0]))}}}, nil
}

func TestCalibrateFindsTheFirstPass(t *testing.T) {
	for _, c := range []struct {
		errorAt  func(k float64) float64
		expected []int
	}{
		{func(k float64) float64 { return math.Pow(0.5, k) }, []int{20, 30}},
		{func(k float64) float64 { return math.Pow(0.3, k) + 1e-3*math.Pow(0.9, k) }, []int{66, 132}},
		{func(k float64) float64 { return max(math.Pow(0.5, k), 1e-7) }, []int{20, 0}},
		{func(float64) float64 { return 0 }, []int{1, 1}},
	} {
		peer := &mockPeer{errorAt: c.errorAt}
		if actual, _ := calibrate(peer, []float64{1e-6, 1e-9}); !slices.Equal(actual, c.expected) || peer.solves > 12 {
			t.Errorf("actual %v in %d solves, expected %v", actual, peer.solves, c.expected)
		}
	}
}

func TestRatiosArePairedByRound(t *testing.T) {
	var samples []sample
	for round, times := range [][2]float64{{1, 3}, {2, 4}, {10, 50}} {
		samples = append(samples, sample{program: surferName, round: round, value: times[0]}, sample{program: "peer", round: round, value: times[1]})
	}
	if actual := summarizeRounds(samples, "", "")[1]; actual.ratio != 3 || actual.median != 4 {
		t.Errorf("actual %+v, expected the median of 3, 2 and 5", actual)
	}
}

func TestBenchmarkAgainstBaseline(t *testing.T) {
	if testing.Short() {
		t.Skip("builds surfer")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "named.csv")
	if err := os.WriteFile(path, []byte("source,target,weight\nz,b,1\nb,c,2\nc,z,1\nc,b,0.5\nc,d,3\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	s, files, err := parseFlags([]string{"-cache", dir, "-rounds", "2", "-from", "b", path})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(t.Context(), s, files, &out); err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{`solve, 1e-06 +\| baseline .* [1-9]\.\de-07`, `file to top 100, 1e-09 +\| baseline .* [1-9]\.\de-10`, `gzip to top 100, 1e-09 +\| surfer`, `\(baseline\)`} {
		if !regexp.MustCompile(expected).MatchString(out.String()) {
			t.Errorf("no %s in\n%s", expected, &out)
		}
	}
}
