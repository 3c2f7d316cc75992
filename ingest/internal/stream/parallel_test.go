package stream

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/surferrank/surfer/internal/testutil"
)

func readFile(t *testing.T, opener *Opener, data []byte) (text []byte, isParallel bool, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	testutil.AssertNoError(t, os.WriteFile(path, data, 0o600))
	source, err := opener.Open(t.Context(), path)
	if err != nil {
		return nil, false, err
	}
	defer source.Close()
	_, isParallel = source.rest.(errorWrappingReader).Reader.(*segmentReader)
	text, err = io.ReadAll(source.Reader())
	return text, isParallel, err
}

func TestParallelDecoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 1500<<10)
	for i := range text {
		text[i] = "0123456789 \n"[random.IntN(12)]
	}
	compress := func(text []byte, chunkSize int, newWriter func(io.Writer) io.WriteCloser) []byte {
		var output bytes.Buffer
		for chunk := range slices.Chunk(text, chunkSize) {
			w := newWriter(&output)
			testutil.Must(w.Write(chunk))
			testutil.AssertNoError(t, w.Close())
		}
		return output.Bytes()
	}
	storedGzip := func(w io.Writer) io.WriteCloser { return testutil.Must(gzip.NewWriterLevel(w, gzip.NoCompression)) }
	copy(text[500<<10:], gzipMagic+"\x00\x00\x00\x00\x00\x00\x03") // a false member header, once it is stored
	for name, data := range map[string][]byte{
		"gzip":         compress(text, 50<<10, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
		"false header": compress(text, 300<<10, storedGzip),
		"false first":  compress(text, len(text), storedGzip),
		"zstd":         compress(text, 200<<10, func(w io.Writer) io.WriteCloser { return testutil.Must(zstd.NewWriter(w)) }),
		"xz": compress(text, len(text), func(w io.Writer) io.WriteCloser {
			return testutil.Must(xz.WriterConfig{BlockSize: 200 << 10, DictCap: 1 << 12}.NewWriter(w))
		}),
	} {
		if name == "xz" && testing.Short() {
			continue
		}
		opener := &Opener{Threads: 4}
		actual, isParallel, err := readFile(t, opener, data)
		if err != nil || !isParallel || !bytes.Equal(actual, text) || opener.BytesRead.Load() != int64(len(data)) {
			t.Errorf("%s: %d of %d bytes from %d of %d, parallel %v, %v", name, len(actual), len(text), opener.BytesRead.Load(), len(data), isParallel, err)
		}
		corrupt := slices.Clone(data)
		corrupt[len(data)/2] ^= 1
		for _, damaged := range [][]byte{corrupt, data[:len(data)-5], data[:len(data)*3/4]} {
			if _, _, err := readFile(t, opener, damaged); err == nil {
				t.Errorf("%s: %d damaged bytes were accepted", name, len(damaged))
			}
		}
	}
}

// digits.bz2 is four blocks: the output of seq 60000 | bzip2 -1.
func TestParallelBzip2(t *testing.T) {
	if testing.Short() {
		t.Skip("decodes megabytes of bzip2")
	}
	stream := testutil.Must(os.ReadFile("testdata/digits.bz2"))
	data := bytes.Repeat(stream, 2*minSegmentSize/len(stream)+1)
	expected := testutil.Must(io.ReadAll(bzip2.NewReader(bytes.NewReader(data))))
	source := testutil.Must((&Opener{}).OpenRaw(t.Context(), "testdata/digits.bz2"))
	defer source.Close()
	find, blockCount := source.findBzip2Blocks(), 0
	for offset := int64(0); offset < source.Size; blockCount++ {
		var input io.Reader
		if input, offset = find(offset); input == nil {
			t.Fatalf("block %d was not found", blockCount)
		}
		testutil.Must(io.ReadAll(bzip2.NewReader(input)))
	}
	emptyStream := "BZh9\x17rE8P\x90\x00\x00\x00\x00" // it has no block, so decoding starts over
	for _, input := range [][]byte{data, slices.Concat(stream, []byte(emptyStream), data[len(stream):])} {
		if actual, isParallel, err := readFile(t, &Opener{Threads: 2}, input); err != nil || !isParallel || blockCount != 4 || !bytes.Equal(actual, expected) {
			t.Errorf("%d of %d bytes, %d blocks, parallel %v, %v", len(actual), len(expected), blockCount, isParallel, err)
		}
	}
	if _, _, err := readFile(t, &Opener{Threads: 2}, data[:len(data)-3]); err == nil {
		t.Error("a truncated file was accepted")
	}
}

func TestZstdLongWindow(t *testing.T) {
	// The frame declares a window, and has one raw block. The race detector would shadow all of 2 GiB.
	newFrame := func(windowDescriptor string) []byte {
		return []byte(zstdMagic + "\x00" + windowDescriptor + "\x21\x00\x001 2\n")
	}
	const window2GiB, window16MiB = "\xa8", "\x70"
	frame := newFrame(testutil.SelectSize(window2GiB, window16MiB))
	if text, _, err := readFile(t, &Opener{Memory: 1 << 20}, frame); err != nil || string(text) != "1 2\n" {
		t.Errorf("actual %q, %v", text, err)
	}
	if _, _, err := readFile(t, &Opener{Memory: 4}, newFrame(window16MiB)); err == nil || !strings.Contains(err.Error(), "zstd window") {
		t.Errorf("actual %v, expected a memory error", err)
	}
}
