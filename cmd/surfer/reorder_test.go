//go:build linux && !race

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/surferrank/surfer/graph/gen"
	"github.com/surferrank/surfer/internal/testutil"
)

func TestConvertReordersHashedIDs(t *testing.T) {
	const nodeCount, multiplier = 1 << 17, 0x9e3779b1
	w := workDir{t, t.TempDir()}
	var hashed, dense []byte
	for u, v := range testutil.Must(gen.Web(gen.Options{Nodes: nodeCount, Degree: 5, Seed: 1})).Edges() {
		hashed = fmt.Appendln(hashed, u*multiplier, v*multiplier)
		dense = fmt.Appendln(dense, u*multiplier%nodeCount, v*multiplier%nodeCount)
	}
	testutil.AssertNoError(t, os.WriteFile(filepath.Join(w.dir, "hashed.txt"), hashed, 0o666))
	testutil.AssertNoError(t, os.WriteFile(filepath.Join(w.dir, "dense.txt"), dense, 0o666))
	for arguments, expected := range map[string]bool{
		"hashed.txt -o reordered.surf":              true,
		"hashed.txt -o serial.surf --threads 1":     true,
		"hashed.txt -o kept.surf --reorder=false":   false,
		"hashed.txt -o limited.surf --memory 56MiB": false,
		"dense.txt -o dense.surf --dense-ids":       false,
	} {
		if output := w.run("convert "+arguments, true); strings.Contains(output, "renumbered") != expected {
			t.Errorf("convert %s: expected reordering to be %t, actual output %q", arguments, expected, output)
		}
	}
	w.assertSameFile("reordered.surf", "serial.surf")
	w.run("rank reordered.surf -o scores.tsv", true)
	w.run("verify hashed.txt --scores scores.tsv", true)
}
