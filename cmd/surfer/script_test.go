package main

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/surferrank/surfer/internal/testutil"
)

func TestMain(m *testing.M) {
	// Under the race detector, each command would otherwise wait a second to exit.
	_ = os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"surfer": main})
}

// TestScripts runs testdata/script/*.txtar, one file to a topic. Beside
// testscript's own commands, a script has:
//
//	exits CODE PROGRAM ARGS...   run a program that must end with this exit code
//	near ACTUAL EXPECTED [TOL]          compare two files word by word, numbers within TOL (1e-9);
//	                             EXPECTED may hold fractions such as 4/17, and * for any word
//	gz FILE                      write FILE.gz
//	[data] and $DATA             the public test data, if there is any
func TestScripts(t *testing.T) {
	data := os.Getenv(testutil.DataVariable)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DATA", data)
			env.Setenv("GORACE", os.Getenv("GORACE"))
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "data" {
				return false, errors.New("unknown condition " + name)
			}
			return data != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": assertExitCode, "near": assertNear, "gz": gzipFile},
	})
}

func assertExitCode(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, expected %s", code, args[0])
	}
}

func assertNear(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 || len(args) > 3 {
		ts.Fatalf("usage: near ACTUAL EXPECTED [TOL]")
	}
	tol, err := strconv.ParseFloat(append(args, "1e-9")[2], 64)
	ts.Check(err)
	lines := func(name string) []string { return strings.Split(strings.TrimSpace(ts.ReadFile(name)), "\n") }
	actual, expected := lines(args[0]), lines(args[1])
	if len(actual) != len(expected) {
		ts.Fatalf("%s has %d lines, expected %d", args[0], len(actual), len(expected))
	}
	for i := range actual {
		if !slices.EqualFunc(strings.Fields(actual[i]), strings.Fields(expected[i]), func(actualWord, expectedWord string) bool {
			x, isNumber := new(big.Rat).SetString(actualWord)
			y, expectsNumber := new(big.Rat).SetString(expectedWord)
			if !isNumber || !expectsNumber {
				return actualWord == expectedWord || expectedWord == "*"
			}
			difference, _ := x.Sub(x, y).Float64()
			return math.Abs(difference) <= tol
		}) {
			ts.Fatalf("%s:%d is %q, expected %q", args[0], i+1, actual[i], expected[i])
		}
	}
}

func gzipFile(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: gz FILE")
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write([]byte(ts.ReadFile(args[0])))
	ts.Check(errors.Join(err, w.Close(), os.WriteFile(ts.MkAbs(args[0]+".gz"), compressed.Bytes(), 0o666)))
}
