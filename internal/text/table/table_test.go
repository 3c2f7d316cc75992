package table

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/surferrank/surfer/internal/testutil"
	"github.com/surferrank/surfer/internal/text/escape"
)

func TestFormats(t *testing.T) {
	for format, expected := range map[Format]string{
		TSV: "z\tn\tx\tok\na\\tb\t-3\t1e-07\ttrue\n=1+\"2\"\t\tinf\tfalse\n日本\t100\t0.123456789\t\n",
		CSV: "z,n,x,ok\n\"a\tb\",-3,1e-07,true\n\"'=1+\"\"2\"\"\",,inf,false\n\"日本\",100,0.123456789,\n",
		JSONL: `{"z":"a\u0009b","n":-3,"x":1e-07,"ok":true}` + "\n" + `{"z":"=1+\"2\"","n":null,"x":"inf","ok":false}` + "\n" +
			`{"z":"日本","n":100,"x":0.123456789,"ok":null}` + "\n",
		Terminal: "#  z         n  x          ok\n1  a\\tb     -3  1e-07      true\n2  =1+\"2\"       inf        false\n3  日本    100  0.1234568\n",
	} {
		var out strings.Builder
		w := NewWriter(&out, Options{Format: format}, Text("z"), Int("n"), Float("x"), Bool("ok"))
		err := errors.Join(
			w.Row().Text("a\tb").Int(-3).Float(1e-7).Bool(true).End(),
			w.Row().Text(`=1+"2"`).Empty().Float(math.Inf(1)).Bool(false).End(),
			w.Row().Text("日本").Int(100).Float(0.123456789).Finite(math.NaN()).End(),
			w.Close())
		if err != nil || out.String() != expected {
			t.Errorf("format %d: actual %v and\n%s\nexpected\n%s", format, err, &out, expected)
		}
	}
}

type score struct {
	Node  string  `json:"node"  parquet:"node,optional"`
	Score float64 `json:"score" parquet:"score,optional"`
}

// parseTable reads a table with third-party readers.
func parseTable(format Format, data []byte) (rows []score) {
	scheme := escape.UTF8
	switch format {
	case TSV:
		scheme = escape.TSV
		for _, line := range strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")[1:] {
			node, value, _ := strings.Cut(line, "\t")
			rows = append(rows, score{node, testutil.Must(strconv.ParseFloat(value, 64))})
		}
	case CSV:
		scheme = escape.CSV
		for _, cells := range testutil.Must(csv.NewReader(bytes.NewReader(data)).ReadAll())[1:] {
			rows = append(rows, score{cells[0], testutil.Must(strconv.ParseFloat(cells[1], 64))})
		}
	case JSONL:
		for line := range bytes.Lines(data) {
			var row score
			testutil.Must(0, json.Unmarshal(line, &row))
			rows = append(rows, row)
		}
	default:
		rows = testutil.Must(parquet.Read[score](bytes.NewReader(data), int64(len(data))))
	}
	for i := range rows {
		rows[i].Node = string(scheme.Unescape([]byte(rows[i].Node)))
	}
	return rows
}

func TestNamesAndNumbersReadBack(t *testing.T) {
	part := rapid.SampledFrom([]string{`\`, "t", "x", "41", "\t", "\n", "\x1b", "\xff", "é", `"`, "'", "=", "-", " ", ",", "\x00"})
	rapid.Check(t, func(rt *rapid.T) {
		format := rapid.SampledFrom([]Format{TSV, CSV, JSONL, Parquet}).Draw(rt, "format")
		expected := rapid.SliceOf(rapid.Custom(func(t *rapid.T) score {
			return score{strings.Join(rapid.SliceOf(part).Draw(t, "name"), ""), rapid.Float64().Draw(t, "score")}
		})).Draw(rt, "rows")
		var out bytes.Buffer
		w := NewWriter(&out, Options{Format: format}, Text("node"), Float("score"))
		testutil.Must(0, w.Rows(t.Context(), len(expected), func(r *Row, i int) { r.Text(expected[i].Node).Float(expected[i].Score) }))
		testutil.Must(0, w.Close())
		if actual := parseTable(format, out.Bytes()); !slices.Equal(actual, expected) {
			rt.Fatalf("actual %#v from %q", actual, &out)
		}
	})
}

func writeMany(t testing.TB, out io.Writer, opt Options, rows int) error {
	w := NewWriter(out, opt, Text("node"), Float("score"))
	return cmp.Or(w.Rows(t.Context(), rows, func(r *Row, i int) { r.Text(strconv.Itoa(i)).Float(1 / float64(3+i/2)) }), w.Close())
}

func TestLargeTablesAtAnyThreadCount(t *testing.T) {
	for _, name := range []string{"a.tsv", "a.CSV.gz", "a.jsonl.zst", "a.parquet", "a.parquet.gz"} {
		format, compression, err := DetectFormat(name)
		rows := chunkCells + 7
		if format == Parquet && compression == Plain {
			rows = parquetChunkCells + 7
		}
		var one, many bytes.Buffer
		testutil.Must(0, errors.Join(err,
			writeMany(t, &one, Options{Format: format, Compression: compression, Threads: 1}, rows),
			writeMany(t, &many, Options{Format: format, Compression: compression, Threads: 7}, rows)))
		data := one.Bytes()
		if !bytes.Equal(data, many.Bytes()) {
			t.Errorf("%s depends on the threads", name)
		}
		switch compression {
		case Gzip:
			data = testutil.Must(io.ReadAll(testutil.Must(gzip.NewReader(&one))))
		case Zstd:
			data = testutil.Must(testutil.Must(zstd.NewReader(nil)).DecodeAll(data, nil))
		case Plain:
		}
		actual := parseTable(format, data)
		for i := range rows {
			if len(actual) != rows || actual[i] != (score{strconv.Itoa(i), 1 / float64(3+i/2)}) {
				t.Fatalf("%s: %d rows, wrong at %d", name, len(actual), i)
			}
		}
	}
}

func TestLimitAndFlush(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out, Options{Limit: 3, FlushRows: true}, Int("i"))
	testutil.Must(0, w.Row().Int(7).End())
	if out.String() != "i\n7\n" {
		t.Errorf("after one row: %q", &out)
	}
	testutil.Must(0, errors.Join(w.Rows(t.Context(), 10, func(r *Row, i int) { r.Int(int64(i)) }), w.Row().Int(8).End(), w.Close()))
	if out.String() != "i\n7\n0\n1\n" || w.Omitted() != 9 {
		t.Errorf("actual %q with %d omitted", &out, w.Omitted())
	}
}

func TestErrors(t *testing.T) {
	if NewWriter(io.Discard, Options{}, Int("i")).Row().Text("a").End() == nil || NewWriter(io.Discard, Options{}, Int("i")).Row().End() == nil {
		t.Error("a row that does not fit the columns is accepted")
	}
	reader, closed := io.Pipe()
	testutil.Must(0, reader.Close())
	for _, format := range []Format{TSV, Parquet} {
		if err := writeMany(t, closed, Options{Format: format, Threads: 2}, parquetChunkCells); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("format %d: actual %v, expected the write error", format, err)
		}
	}
}

func BenchmarkRows(b *testing.B) {
	for _, name := range []string{"tsv", "csv", "jsonl", "parquet", "tsv.gz", "tsv.zst"} {
		b.Run("rows=1M/format="+name, func(b *testing.B) {
			format, compression, _ := DetectFormat("a." + name)
			for b.Loop() {
				testutil.Must(0, writeMany(b, io.Discard, Options{Format: format, Compression: compression}, 1e6))
			}
		})
	}
}
