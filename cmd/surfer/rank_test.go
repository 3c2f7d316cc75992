package main

import (
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/surferrank/surfer/internal/testutil"
)

// rankText runs surfer rank on edges, and returns the table.
func rankText(t *testing.T, edges []byte, flags ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "surfer", append([]string{"rank", "-"}, flags...)...)
	cmd.Stdin = bytes.NewReader(edges)
	table, err := cmd.Output()
	if err != nil {
		t.Fatal(flags, err)
	}
	return string(table)
}

func TestToleranceHoldsOnManyComponents(t *testing.T) {
	copies := testutil.SelectSize(200_000, 20_000)
	var edges []byte
	for v := 0; v < 3*copies; v += 3 {
		edges = fmt.Appendf(edges, "%d %d\n%[2]d %[3]d\n%[3]d %[2]d\n", v, v+1, v+2)
	}
	expected := []float64{1.0 / 20, 18.0 / 37, 343.0 / 740}
	for _, method := range []string{"auto", "power"} {
		cells, distance := strings.Fields(rankText(t, edges, "--method", method))[2:], 0.0
		for i := 0; i < len(cells); i += 2 {
			v, _ := strconv.Atoi(cells[i])
			score, _ := strconv.ParseFloat(cells[i+1], 64)
			distance += math.Abs(score-expected[v%3]/float64(copies)) / 2
		}
		if len(cells) != 6*copies || distance > 1e-9 {
			t.Errorf("%s: %d rows, with an error of %g", method, len(cells)/2, distance)
		}
	}
}

func TestWeightedHubAtAnyThreadCount(t *testing.T) {
	var edges []byte
	for leaf := 1; leaf <= testutil.SelectSize(100_000, 70_000); leaf++ {
		edges = fmt.Appendf(edges, "0 %d %d.7\n%[1]d 0 0.%[2]d1\n", leaf, leaf*leaf%997)
	}
	expected := rankText(t, edges, "--threads=1")
	for _, threads := range testutil.SelectSize([]string{"2", "7", "64"}, []string{"7"}) {
		if rankText(t, edges, "--threads", threads) != expected {
			t.Errorf("%s threads change the output", threads)
		}
	}
}
