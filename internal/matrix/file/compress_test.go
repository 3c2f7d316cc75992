package file_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/surferrank/surfer/graph"
	matrixfile "github.com/surferrank/surfer/internal/matrix/file"
	"github.com/surferrank/surfer/internal/testutil"
)

const (
	compressedGoldenPath = "../../../graph/testdata/v2-compressed.surf"
	menuNodeCount        = 40_000
	menuLength           = 64
)

// getMenuSources returns the sources of the edges into v: the first node of v's menu, and
// of a menu in another block.
func getMenuSources(v graph.Node) []graph.Node {
	first := v / menuLength * menuLength
	return slices.Sorted(slices.Values([]graph.Node{first, (first + 512*menuLength) % menuNodeCount}))
}

func writeMenuGraph(t *testing.T, threads int) []byte {
	builder := graph.NewBuilder(graph.BuildOptions{Threads: threads})
	for v := range graph.Node(menuNodeCount) {
		builder.AddBatch(0, getMenuSources(v), []graph.Node{v, v}, nil)
	}
	var file bytes.Buffer
	testutil.AssertNoError(t, testutil.Must(builder.Build(t.Context(), nil)).Write(t.Context(), &file))
	return file.Bytes()
}

func TestCompressedBlocksRoundTrip(t *testing.T) {
	data := writeMenuGraph(t, 1)
	if len(data) > 4*menuNodeCount || !bytes.Equal(data, writeMenuGraph(t, 3)) {
		t.Fatalf("%d bytes: expected under 4 bytes a node, and the same bytes on 1 and 3 threads", len(data))
	}
	for _, file := range [][]byte{data, testutil.Must(os.ReadFile(compressedGoldenPath))} {
		// A memory limit of 1 byte evicts every block that can be evicted.
		g := testutil.Must(graph.Read(t.Context(), bytes.NewReader(file), graph.BuildOptions{Memory: 1}))
		for v := range graph.Node(menuNodeCount) {
			if actual := slices.Sorted(slices.Values(g.In().Row(v).Nodes)); !slices.Equal(actual, getMenuSources(v)) {
				t.Fatalf("node %d: actual sources %v, expected %v", v, actual, getMenuSources(v))
			}
		}
		testutil.AssertNoError(t, g.Close())
	}
}

func TestCorruptFramesAreRejected(t *testing.T) {
	data, random := writeMenuGraph(t, 1), rand.New(rand.NewPCG(7, 8))
	for trial := range 200 {
		mutated, offset := slices.Clone(data), random.IntN(len(data)-8)
		if trial%4 == 0 {
			mutated = mutated[:offset+1]
		} else {
			mutated[offset] ^= 0xff
		}
		_, err := graph.Read(t.Context(), bytes.NewReader(mutated), graph.BuildOptions{Threads: 1})
		if !slices.ContainsFunc([]error{matrixfile.ErrNotStored, matrixfile.ErrNewer, matrixfile.ErrCutOff, matrixfile.ErrDamaged}, func(e error) bool { return errors.Is(err, e) }) {
			t.Errorf("trial %d, offset %d: actual error %v, expected a corrupt or truncated file", trial, offset, err)
		}
	}
}
