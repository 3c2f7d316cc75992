package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/surferrank/surfer/internal/testutil"
)

// startOnTerminal starts surfer with a new terminal for its output and errors, and
// returns the screen's end of it.
func startOnTerminal(t *testing.T, stdin io.Reader, args ...string) (*exec.Cmd, *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { screen.Close() })
	fd := int(screen.Fd())
	testutil.AssertNoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	testutil.AssertNoError(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	terminal := testutil.Must(os.OpenFile(fmt.Sprint("/dev/pts/", testutil.Must(unix.IoctlGetInt(fd, unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	defer terminal.Close()
	cmd := exec.CommandContext(t.Context(), "surfer", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, terminal, terminal
	testutil.AssertNoError(t, cmd.Start())
	return cmd, screen
}

func TestTerminalView(t *testing.T) {
	links := "a\t\x1b[2Jhub\n"
	for i := range 28 {
		links += fmt.Sprintf("n%d\t\x1b[2Jhub\n", i)
	}
	for flag, expected := range map[string]string{
		"--tol=1e-9": `(?s)^ #  node +score\r\n 1  \\x1b\[2Jhub  0\.\d{7}\r\n.*\n20  [^\n]*\n\.\.\. and 10 more rows`,
		"--top=25":   `\n25  .*\nread 30 nodes`,
	} {
		cmd, screen := startOnTerminal(t, strings.NewReader(links), "rank", "-", flag)
		output, _ := io.ReadAll(screen) // ends with an error once surfer has gone
		afterBars := output[max(0, strings.Index(string(output), " #  node")):]
		if err := cmd.Wait(); err != nil || !regexp.MustCompile(expected).Match(afterBars) {
			t.Errorf("%s: %v; shown:\n%s", flag, err, output)
		}
	}
}

func TestInterrupt(t *testing.T) {
	pipeReader, pipeWriter, err := os.Pipe()
	testutil.AssertNoError(t, err)
	defer pipeReader.Close()
	defer pipeWriter.Close()
	for bar, c := range map[string]struct {
		stdin io.Reader
		args  []string
	}{
		"reading":    {pipeReader, []string{"rank", "-"}},
		"ranking":    {strings.NewReader("0 1\n1 2\n"), []string{"rank", "-", "--iterations", "99999999999"}},
		"generating": {nil, []string{"generate", "rmat", "--scale", "30", "--threads", "1"}},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "earlier.tsv")
		testutil.AssertNoError(t, os.WriteFile(path, []byte("precious"), 0o666))
		cmd, screen := startOnTerminal(t, c.stdin, append(c.args, "-o", path)...)
		watchdog := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		var output strings.Builder
		for !strings.Contains(output.String(), bar+" [") {
			testutil.Must(io.CopyN(&output, screen, 1))
		}
		testutil.AssertNoError(t, cmd.Process.Signal(os.Interrupt))
		_, _ = io.Copy(&output, screen)
		_ = cmd.Wait()
		watchdog.Stop()
		if code := cmd.ProcessState.ExitCode(); code != 130 || !strings.Contains(output.String(), "surfer: interrupted") {
			t.Errorf("%s: exit code %d after %q", bar, code, &output)
		}
		if files := testutil.Must(os.ReadDir(dir)); len(files) != 1 || string(testutil.Must(os.ReadFile(path))) != "precious" {
			t.Errorf("%s: left %v, or changed the earlier output", bar, files)
		}
	}
}
