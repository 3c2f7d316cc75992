package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const repository = "../.."

var consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")

// TestDocs runs each "$ " line of every console block in the manual, in a shell,
// and compares what it prints with the lines that follow. A page's commands share
// a new directory that holds the files of examples/. "go run ./cmd/surfer" stands for surfer.
//
// A block shows standard output and then standard error, or standard output alone.
// A command must succeed unless the block shows its "surfer: " message.
func TestDocs(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	readme, _ := filepath.Glob(repository + "/README.md")
	for _, page := range append(readme, pages...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(repository+"/examples")); err != nil {
				t.Fatal(err)
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
				for _, example := range strings.Split("\n"+strings.ReplaceAll(block[1], "\\\n", ""), "\n$ ")[1:] {
					command, expected, _ := strings.Cut(example, "\n")
					runExample(t, dir, command, expected)
				}
			}
		})
	}
}

func runExample(t *testing.T, dir, command, expected string) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(command, "go run ./cmd/surfer", "surfer"))
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	err := cmd.Run()
	if (err != nil) != strings.Contains("\n"+expected, "\nsurfer: ") ||
		!sameLines(normalizeLines(stdout.String()+stderr.String()), normalizeLines(expected)) && !sameLines(normalizeLines(stdout.String()), normalizeLines(expected)) {
		t.Errorf("$ %s\nended with %v and printed:\n%s%s\nbut the page shows:\n%s", command, err, &stdout, &stderr, expected)
	}
}

var (
	timing = regexp.MustCompile(`\b[\d.]+ ?(s|ms|µs|seconds)\b`)
	number = regexp.MustCompile(`\d+\.\d+(e[-+]?\d+)?|\d+e[-+]?\d+`)
)

// normalizeLines splits output into its lines, without timings, alignment or blank lines.
// In a table, a column whose name holds "seconds" is a timing.
func normalizeLines(text string) (out []string) {
	var header []string
	for line := range strings.Lines(text) {
		words := strings.Fields(timing.ReplaceAllString(line, "TIME"))
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(cells) == 1 {
			cells = words
		}
		if len(cells) == len(header) {
			for i, name := range header {
				if strings.Contains(name, "seconds") {
					cells[i] = "TIME"
				}
			}
			words = strings.Fields(strings.Join(cells, " "))
		} else if strings.Contains(line, "seconds") {
			header = cells
		}
		if len(words) > 0 {
			out = append(out, strings.Join(words, " "))
		}
	}
	return out
}

// sameLines lets a line of "..." stand for any lines.
func sameLines(actual, expected []string) bool {
	switch {
	case len(expected) == 0:
		return len(actual) == 0
	case expected[0] == "...":
		return sameLines(actual, expected[1:]) || len(actual) > 0 && sameLines(actual[1:], expected)
	}
	return len(actual) > 0 && sameLine(actual[0], expected[0]) && sameLines(actual[1:], expected[1:])
}

// sameLine lets "..." stand for any text, and decimals differ in their last
// digits, as they may on another CPU: from the ninth place or the last one shown.
func sameLine(actual, expected string) bool {
	var pattern strings.Builder
	for i, part := range strings.Split(expected, "...") {
		if i > 0 {
			pattern.WriteString(".*")
		}
		for j, literal := range number.Split(part, -1) {
			if j > 0 {
				pattern.WriteString(`(\d+(?:\.\d+)?(?:e[-+]?\d+)?)`)
			}
			pattern.WriteString(regexp.QuoteMeta(literal))
		}
	}
	match := regexp.MustCompile("^" + pattern.String() + "$").FindStringSubmatch(actual)
	return match != nil && slices.EqualFunc(match[1:], number.FindAllString(expected, -1), func(actual, expected string) bool {
		x, _ := strconv.ParseFloat(actual, 64)
		y, _ := strconv.ParseFloat(expected, 64)
		mantissa, _, _ := strings.Cut(expected, "e")
		digits := len(strings.TrimLeft(strings.ReplaceAll(mantissa, ".", ""), "0"))
		lastDigit := math.Pow(10, math.Floor(math.Log10(y))+1-float64(max(digits, 2)))
		return math.Abs(x-y) <= max(1.01*lastDigit, 2e-9*max(1, y))
	})
}

func TestSameLines(t *testing.T) {
	for _, c := range []struct {
		actual, expected string
		same             bool
	}{
		{"a\t0.12345678901\nb\t2\n", "a  0.1234568\n...", true},
		{"a\t0.1234\n", "a 0.1236", false},
		{"a\t0.7\n", "a 0.5", false},
		{"3 nodes in 0.52 s", "3 nodes in 0.00 s", true},
		{"4 nodes in 0.52 s", "3 nodes in 0.00 s", false},
		{"n\tbound\tseconds\n1\t\t0.5\n", "n\tbound\tseconds\n1\t\t3e-05", true},
		{"a\nb\n", "a", false},
		{"read 5 nodes", "read ... nodes", true},
	} {
		if sameLines(normalizeLines(c.actual), normalizeLines(c.expected)) != c.same {
			t.Errorf("%q and %q: expected same = %v", c.actual, c.expected, c.same)
		}
	}
}
