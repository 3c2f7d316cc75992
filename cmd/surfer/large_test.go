//go:build linux && !race

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// The race detector's own memory would count against the limits here.

// A workDir runs surfer in a directory, which is also where its temporary files go.
type workDir struct {
	*testing.T
	dir string
}

func (w workDir) newCommand(line string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), "surfer", strings.Fields(line)...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), "TMPDIR="+w.dir)
	return cmd
}

// run returns the output of a command, and checks whether it succeeded.
func (w workDir) run(line string, succeeds bool) string {
	w.Helper()
	output, err := w.newCommand(line).CombinedOutput()
	if (err == nil) != succeeds {
		w.Fatalf("surfer %s: %v\n%s", line, err, output)
	}
	return string(output)
}

func (w workDir) assertSameFile(a, b string) {
	w.Helper()
	x, errX := os.ReadFile(filepath.Join(w.dir, a))
	y, errY := os.ReadFile(filepath.Join(w.dir, b))
	if errX != nil || errY != nil || !bytes.Equal(x, y) {
		w.Errorf("%s and %s differ (%v, %v)", a, b, errX, errY)
	}
}

func (w workDir) assertFileCount(pattern string, count int) {
	w.Helper()
	if files, _ := filepath.Glob(filepath.Join(w.dir, pattern)); len(files) != count {
		w.Errorf("expected %d files, actual %v", count, files)
	}
}

func TestMemoryLimit(t *testing.T) {
	w := workDir{t, t.TempDir()}
	w.run("generate web --nodes 500000 --degree 8 -o g.txt", true)
	w.run("convert g.txt -o whole.surf", true)
	w.run("convert g.txt -o spilled.surf --memory 80MiB", true)
	w.assertSameFile("whole.surf", "spilled.surf")

	// The error suggests a sufficient limit.
	output := w.run("rank whole.surf -o scores.tsv --memory 48MiB", false)
	required := regexp.MustCompile(`needs about (\d+) MiB of memory, but the limit is 48 MiB`).FindStringSubmatch(output)
	if required == nil {
		t.Fatal(output)
	}
	w.run("rank whole.surf -o scores.tsv --memory "+required[1]+"MiB", true)
	w.run("verify whole.surf --scores scores.tsv", true)

	// Unpacking the edges is planned too.
	if output := w.run("convert whole.surf -o edges.tsv --memory 40MiB", false); !strings.Contains(output, "but the limit is 40 MiB") {
		t.Error(output)
	}
	w.assertFileCount("*", 4)

	cmd := w.newCommand("convert g.txt -o other.surf --memory 80MiB")
	cmd.Env = append(cmd.Env, "TMPDIR=missing")
	if output, _ := cmd.CombinedOutput(); !bytes.Contains(output, []byte("temporary file in missing")) {
		t.Errorf("with nowhere to spill to: %s", output)
	}
}

func TestResumeAfterKills(t *testing.T) {
	w := workDir{t, t.TempDir()}
	w.run("generate web --nodes 20000 -o g.txt", true)
	const ranking = "rank g.txt --damping 0.999 --iterations 1500 -o "
	w.run(ranking+"expected.tsv", true)
	for kill := range 6 {
		cmd := w.newCommand(ranking + "actual.tsv --checkpoint saved")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(kill) * 15 * time.Millisecond) // any delay is valid
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() > 0 {
			t.Fatalf("run %d failed by itself", kill)
		}
	}
	w.run(ranking+"actual.tsv --checkpoint saved", true)
	w.assertSameFile("actual.tsv", "expected.tsv")
	w.assertFileCount("*", 4)
	w.assertFileCount("saved/*", 1)
}
