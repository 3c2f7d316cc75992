package ingest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/surferrank/surfer/ingest/internal/stream"
	"github.com/surferrank/surfer/internal/testutil"
)

// generateFile returns an edge list, and the graph in it as formatGraph writes it.
func generateFile(r *rand.Rand, rows int) (text, expected string) {
	sep, eol := []string{" ", "\t", ",", ";"}[r.IntN(4)], []string{"\n", "\r\n"}[r.IntN(2)]
	kind, weighted := r.IntN(4), r.IntN(3) == 0
	name := func() string {
		switch n := r.IntN(200); {
		case kind == 0 || n >= 100 && kind == 3:
			return strconv.Itoa(n * r.IntN(3))
		case kind == 1 || n >= 50 && kind == 3:
			return strconv.FormatUint(math.MaxUint64>>(n%64), 10)
		case n < 5 && (sep == "," || sep == ";"):
			return fmt.Sprintf("a%s\"b\"\n\n%d", sep, n)
		case n < 8:
			return "0" + strconv.Itoa(n)
		default:
			return "http://x/" + strings.Repeat("y", n)
		}
	}
	quote := func(name string) string {
		if strings.Contains(name, "\n") || r.IntN(50) == 0 {
			return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		return name
	}
	lines, source := []string{"from" + sep + "to"}, name()
	var edges []string
	if weighted {
		lines[0] += sep + "weight"
	}
	for range rows {
		if r.IntN(3) == 0 {
			source = name()
		}
		target := name()
		line, edge := quote(source)+sep+quote(target), source+">"+target
		if weighted {
			w := []float64{2, 0.125, 1e-7, 2 + r.Float64()}[r.IntN(4)]
			line, edge = fmt.Sprint(line, sep, w), fmt.Sprint(edge, ":", w)
		}
		lines, edges = append(lines, line), append(edges, edge)
		if odd := r.IntN(200); odd < 3 {
			lines = append(lines, []string{"", "# say \"", lines[0]}[odd])
		}
	}
	slices.Sort(edges)
	return strings.Join(lines, eol), strings.Join(edges, " ")
}

// However a file is cut into blocks and shared out, it gives the same graph, with
// the same numbers for its nodes, and the same line for an error.
func TestLoadIsDeterministicAcrossThreadCounts(t *testing.T) {
	seeds := testutil.SelectSize(uint64(18), 5)
	for seed := range seeds {
		text, expected := generateFile(rand.New(rand.NewPCG(seed, 1)), 100+int(seed%3)*2500)
		// The comments put the rows past the head, which is read in one piece.
		text = strings.Replace(text, "\n", "\n"+strings.Repeat("#\n", int(seed%2)*stream.HeadSize/3), 1)
		bad := text + "\nbad\n" + text[strings.IndexByte(text, '\n'):] + "\nworse"
		writeFiles(t, files{"g": text, "bad": bad})
		var order []string
		for i, options := range []Options{{}, {blockSize: 375}, {blockSize: 7000}} {
			options.Threads, options.Stdin = 1+3*i, strings.NewReader(text)
			g, _, err := Load(t.Context(), []string{[]string{"g", "g", "-"}[i]}, options)
			if err != nil || formatGraph(g) != expected || i > 0 && !slices.Equal(listNodes(g), order) {
				t.Fatalf("seed %d, %d threads: another graph, or %v", seed, options.Threads, err)
			}
			order = listNodes(g)
			_, _, err = Load(t.Context(), []string{"g", "bad", "bad"}, options)
			if at, ok := errors.AsType[*ParseError](err); !ok || at.File != "bad" || at.Line != int64(strings.Count(text, "\n")+2) {
				t.Fatalf("seed %d, %d threads: actual %v, expected line %d", seed, options.Threads, err, strings.Count(text, "\n")+2)
			}
		}
	}
}

func TestNodeOrder(t *testing.T) {
	g, _, err := Read(t.Context(), strings.NewReader("a z\na leaf\nb 99999999999\nz 5\n"), Options{})
	if expected := []string{"5", "99999999999", "a", "leaf", "b", "z"}; err != nil || !slices.Equal(listNodes(g), expected) {
		t.Errorf("actual %v, %v", listNodes(g), err)
	}
}

func compressText(t testing.TB, text string, open func(io.Writer) (io.WriteCloser, error)) string {
	t.Helper()
	var out strings.Builder
	w, err := open(&out)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func gzipWriter(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }

func TestCompression(t *testing.T) {
	text, expected := generateFile(rand.New(rand.NewPCG(3, 1)), 2500)
	var cases []loadCase
	for name, open := range map[string]func(io.Writer) (io.WriteCloser, error){
		"gzip": gzipWriter,
		"zstd": func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
		"s2":   func(w io.Writer) (io.WriteCloser, error) { return s2.NewWriter(w), nil },
		"xz":   func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
	} {
		joined := compressText(t, text[:1001], open) + compressText(t, text[1001:], open)
		cases = append(cases, loadCase{name: name, text: joined, expected: expected})
		small := compressText(t, "1 2\n3 4\n", open)
		for n := 11; n < len(small); n++ {
			if _, _, err := Read(t.Context(), strings.NewReader(small[:n]), Options{}); err == nil {
				t.Errorf("%s truncated at %d of %d bytes was accepted", name, n, len(small))
			}
		}
		for _, n := range []int{12, len(joined) / 2, len(joined) - 1} {
			cases = append(cases, loadCase{name: name + " truncated", text: joined[:n], options: Options{SkipBadLines: true}, expected: "!the " + name + " data"})
		}
	}
	bzip2, _ := hex.DecodeString("425a68393141592653597df4a66d00000158000010400030002000219a68334d173c5dc914e14241f7d299b4")
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, member := range [][2]string{{"x/meta.x", "name: x"}, {"x/out.x", "% asym unweighted\n1 2\n"}} {
		err := w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))})
		if _, writeErr := io.WriteString(w, member[1]); err != nil || writeErr != nil {
			t.Fatal(err, writeErr)
		}
	}
	runCases(t, append(cases,
		loadCase{name: "bzip2", text: string(bzip2), expected: "1>2"},
		loadCase{name: "bzip2 truncated", text: string(bzip2[:len(bzip2)-3]), expected: "!truncated"},
		loadCase{name: "tar", text: compressText(t, archive.String(), gzipWriter), expected: "1>2"}))
}

func TestCancelBlockedRead(t *testing.T) {
	for _, text := range []string{"", strings.Repeat("1 2\n", 50_000)} {
		r, w := io.Pipe()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _ = io.WriteString(w, text) // the reader may be gone
			cancel()
		}()
		if _, _, err := Read(ctx, r, Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("actual %v", err)
		}
		_ = w.Close()
	}
}

func TestSummaryAndProgress(t *testing.T) {
	text := strings.Repeat("1 2\n", 50_000)
	writeFiles(t, files{"a": text, "b": compressText(t, text, gzipWriter)})
	var last Progress
	options := Options{blockSize: 8000, DropRepeats: true, Progress: func(p Progress) {
		if p.Read < last.Read || p.Edges < last.Edges {
			t.Errorf("%v follows %v", p, last)
		}
		last = p
	}}
	g, summary, err := Load(t.Context(), []string{"a", "b"}, options)
	if err != nil || g.Edges() != 1 || summary.Rows != 100_000 || summary.Format != EdgeList || last != (Progress{summary.Bytes, summary.Bytes, summary.Rows}) {
		t.Errorf("actual %+v, %+v, %v", summary, last, err)
	}
}
