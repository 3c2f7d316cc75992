package ingest

import (
	"math"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

// writeParquet writes two rows to a row group.
func writeParquet[T any](t testing.TB, rows ...T) string {
	t.Helper()
	var file strings.Builder
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(2)); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

type (
	idRow struct {
		Weight float32
		To     uint64
		From   int32
	}
	nameRow struct {
		Src  string  `parquet:"src,dict,snappy"`
		Dst  *string `parquet:"dst,optional,zstd"`
		Tags []string
		When time.Time
	}
	bytesRow struct {
		Source [16]byte `parquet:"source,uuid"`
		Target [16]byte `parquet:"target,decimal(0:38)"`
		Weight [4]byte  `parquet:"weight,decimal(2:9)"`
	}
	labelRow struct {
		Name string
		ID   uint64
	}
)

func TestParquet(t *testing.T) {
	b := "b"
	ids := writeParquet(t, idRow{0.5, math.MaxUint64, 1}, idRow{2, 1, -1}, idRow{1, 1, 1})
	names := writeParquet(t, nameRow{Src: "a", Dst: &b}, nameRow{Src: "b", Dst: &b}, nameRow{Src: "c", Dst: &b}, nameRow{Src: "d"})
	const expected = "-1>1:2 1>1 1>18446744073709551615:0.5"
	runCases(t, []loadCase{
		{name: "ids", text: ids, expected: expected},
		{name: "compressed whole", text: compressText(t, ids, gzipWriter), expected: expected},
		{name: "null", text: names, expected: "!g:4: the target is missing"},
		{name: "names", text: names, options: Options{SkipBadLines: true}, expected: "a>b b>b c>b"},
		{name: "typed bytes", expected: "ab000000-0000-0000-0000-000000000001>258:1.5",
			text: writeParquet(t, bytesRow{[16]byte{0xab, 15: 1}, [16]byte{14: 1, 15: 2}, [4]byte{3: 150}})},
		{name: "a negative decimal", text: writeParquet(t, bytesRow{Weight: [4]byte{255, 255, 255, 251}}), expected: `!weight "-5e-2"`},
		{name: "bad weight", text: writeParquet(t, idRow{-1, 1, 1}), expected: "!g:1: weight \"-1\""},
		{name: "truncated", text: ids[:len(ids)-9], expected: "!truncated"},
		{name: "no rows", text: writeParquet[idRow](t), expected: ""},
		{name: "parts and nodes", path: "d", options: Options{Nodes: []string{"n"}}, expected: "x>y y>x", files: files{
			"d/0": writeParquet[idRow](t), "d/1": writeParquet(t, idRow{1, 1, 2}), "d/2": writeParquet(t, idRow{1, 2, 1}),
			"n": writeParquet(t, labelRow{"x", 1}, labelRow{"y", 2}),
		}},
	})
}

func TestPipedParquetLeavesNoNamedFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a temporary file keeps its name until it is closed")
	}
	directory, checkCount := t.TempDir(), 0
	t.Setenv("TMPDIR", directory)
	text := writeParquet(t, idRow{1, 2, 1})
	checkEmpty := func(Progress) { // it is also called while the copy is open
		checkCount++
		if entries, err := os.ReadDir(directory); err != nil || len(entries) > 0 {
			t.Errorf("TMPDIR contains %v (error %v), expected nothing", entries, err)
		}
	}
	g, _, err := Read(t.Context(), strings.NewReader(text), Options{Progress: checkEmpty})
	if err != nil || formatGraph(g) != "1>2" || checkCount < 2 {
		t.Fatalf("error %v after %d checks, expected the graph 1>2", err, checkCount)
	}
	if _, _, err := Read(t.Context(), strings.NewReader(text[:len(text)-9]), Options{}); err == nil {
		t.Error("expected an error for a truncated file")
	}
	checkEmpty(Progress{})
}
