package ingest

import (
	"strings"
	"testing"
)

func TestParts(t *testing.T) {
	runCases(t, []loadCase{
		{name: "directory", path: "d", expected: "a>b b>c c>a", files: files{
			"d/part-0": "", "d/part-1": "to,from\n", "d/part-2": "to,from\nb,a\n", "d/part-3": "TO,FROM\nc,b", "d/year=2/part-0": "a,c\n",
			"d/_SUCCESS": "{}", "d/.part-1.crc": "\x00", "d/README": "What this is",
		}},
		{name: "a forced header in the first only", path: "a b", options: Options{Header: HasHeader}, expected: "p>q r>s t>u",
			files: files{"a": "x,y\np,q\n", "b": "r,s\nt,u\n"}},
		{name: "an unknown header in each", path: "a b", expected: "!b:1: ambiguous header \"x y\"", files: files{"a": "x,y\np,q\n", "b": "x,y\nq,r\n"}},
		{name: "that resolved by option", path: "a b", options: Options{Header: HasHeader}, expected: "p>q q>r", files: files{"a": "x,y\np,q\n", "b": "x,y\nq,r\n"}},
		{name: "a repeated first edge", path: "a b", expected: "x>y x>y y>z", files: files{"a": "x,y\ny,z\n", "b": "x,y\n"}},
		{name: "other dialects", path: "a b", expected: "1>2 2>x", files: files{"a": "1 2\n", "b": "target;source\nx;2\n"}},
		{name: "weights in one", path: "a b", expected: "!b:1: only one of this file and a has weights", files: files{"a": "1 2\n", "b": "2 3 4\n"}},
		{name: "first error", path: "a b c", expected: "!b:2:", files: files{"a": "1 2\n", "b": "1 2\nx\n", "c": "y\n"}},
		{name: "missing", path: "a b", expected: "!open b", files: files{"a": "1 2\n"}},
		{name: "nested", path: "d", expected: "!contains the directory edges", files: files{"d/edges/p": "1 2\n"}},
		{name: "empty directory", path: "d", expected: "!no input files", files: files{"d/_SUCCESS": ""}},
		{name: "a matrix among parts", path: "a b", expected: "!cannot be a part",
			files: files{"a": "1 2 1\n", "b": "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1\n"}},
	})
}

func TestNodeFiles(t *testing.T) {
	with := func(name, edges, nodes, expected string, options Options) loadCase {
		options.Nodes = []string{"n"}
		return loadCase{name: name, text: edges, files: files{"n": nodes}, options: options, expected: expected}
	}
	const hosts = "0\tcom.a.www\t3\n1\tcom.a.blog\t1\n2\torg.b\t1\n"
	runCases(t, []loadCase{
		with("isolated ids", "0 1\n", "0\n1\n2\n", "0>1 2", Options{}),
		with("isolated names", "a,b\n", "Pages\n\nNode\r\nNew York\r\nApollo 11\r\nParis, France\r\na\r\n", "Apollo 11 New York Paris, France a>b", Options{}),
		with("names with attributes", "a b\n", "size,url\n3,a\n4,c\n", "a>b c", Options{}),
		with("a plural header", "a b\n", "Vertices\na\nc\n", "a>b c", Options{}),
		with("that as a title", "0 1\n", "Nodes\nid,name\n0,a\n1,b\n", "a>b", Options{}),
		with("attributes and no header", "a b\n", "a,Alice\nb,Bob\n", `!n:1: "a,Alice" may be one name`, Options{}),
		with("commas in quotes", "a b\n", "\"Doe, A\"\n\"Lee, K\"\n", "Doe, A Lee, K a>b", Options{}),
		with("a name like a header", "a b\n", "name\nChubb\nState Farm\nZurich\n", "Chubb State Farm Zurich a>b", Options{}),
		with("that last, and no header", "a b\n", "Chubb\nPenn State\n", "Chubb Penn State a>b", Options{}),
		with("spaces in names", "1 2\n", "1 New York\n2 Boston\n3 Los Angeles\n", "!n:1: ambiguous columns", Options{}),
		with("those quoted", "1 2\n", "1 \"New York\"\n2 Boston\n", "New York>Boston", Options{}),
		with("names after numbers", "1 2\n", strings.Repeat("1\t1999\n", 200)+"2\tParis\n", `!n:201: "Paris" is a name`, Options{}),
		with("Common Crawl", "0\t1\n", hosts, "com.a.www>com.a.blog org.b", Options{}),
		with("reversed hosts", "0\t1\n", hosts, "b.org www.a.com>blog.a.com", Options{ReverseHosts: true}),
		with("grouped", "0\t1\n1\t2\n", hosts, "a.com>a.com a.com>b.org", Options{ReverseHosts: true, Group: ByDomain}),
		with("Web Data Commons", "0\t1\n", "a.com\t0\nname\t1\n", "a.com>name", Options{}),
		with("header", "9999999999 1 2\n", "kind;Label;Id\nx;a;9999999999\nx;7;1\n", "a>7:2", Options{}),
		with("unnamed id", "0 1\n# c\n1 2\n1 5\n", hosts, "!g:4: target 5 is not in the node file", Options{}),
		with("unnamed large id", "0 1\n77777777777 1\n", hosts, "!g:2: source 77777777777 is not", Options{}),
		with("unnamed and skipped", "5 1 2\n0 2 3\n", hosts, "com.a.blog com.a.www>org.b:3", Options{SkipBadLines: true}),
		with("unexpected line", "0 1\n", "id,name\n0,a\n1,b\nend\n", "!n:4: node \"end\" has no name", Options{}),
		with("one name twice", "0 1\n", "0 a\n1 a\n", "!two ids have the name \"a\"", Options{}),
		with("one id twice", "0 0\n", "0 a\n0 b\n", "!another name", Options{}),
		with("names for a matrix", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n2 1\n", "id\tname\n1\t10\n2\t20\n", "20>10", Options{}),
		{name: "parts", path: "e", options: Options{Nodes: []string{"v"}}, expected: "a>c b>a", files: files{
			"v/0": "0\ta\n1\tb\n", "v/1": "", "v/2": "2\tc\n", "v/3": "", "e/0": "0\t2\n", "e/1": "1\t0\n",
		}},
		{name: "in the same directory", path: "d", options: Options{Nodes: []string{"d/a"}}, expected: "x>y", files: files{"d/a": "0 x\n1 y\n", "d/b": "0 1\n"}},
	})
}

func TestPartitionsAndColumnMatching(t *testing.T) {
	type ab struct{ A, B int }
	type ba struct{ B, A int }
	type target struct{ Dst, Year int }
	cases := []loadCase{
		{name: "source key", path: "d", expected: "1>5 2>6", files: files{"d/src=1/p": writeParquet(t, target{5, 2020}), "d/src=2/p": writeParquet(t, target{6, 2021})}, options: Options{Weight: NoWeight}},
		{name: "unknown key", path: "d", expected: "!ambiguous source and target", files: files{"d/user=1/p": "friend,year,month\n5,2020,1\n"}},
		{name: "weight key", path: "d", expected: "1>2:9 2>3:4", files: files{"d/weight=4/p": "2,3\n", "d/weight=9/p": "1,2\n"}},
		{name: "escaped key", path: "d", expected: "a/b>c", files: files{"d/source=a%2Fb/p": "target\nc\n"}},
		{name: "other key", path: "d", expected: "a>b", files: files{"d/day=1/p": "source,target\na,b\n"}},
		{name: "Delta Lake", path: "d", expected: "!_delta_log", files: files{"d/_delta_log/0.json": "{}", "d/p": "1 2\n"}},
		{name: "Parquet by name", path: "d", expected: "1>2 3>4", files: files{"d/0": writeParquet(t, ab{1, 2}), "d/1": writeParquet(t, ba{4, 3})}},
		{name: "text by name", path: "d", expected: "1>2 3>4", files: files{"d/0": "a,b\n1,2\n", "d/1": "b,a\n4,3\n"}},
		{name: "other names", path: "d", expected: "!do not match", files: files{"d/0": "a,b\n1,2\n", "d/1": "c,d\n4,3\n"}},
	}
	for _, header := range []string{"target,source", "from,to"} {
		for _, row := range []string{"1,2\n", "a,b\n"} {
			text := "source,target\n" + strings.Repeat(row, 300) + header + "\n" + strings.Repeat(row, 30)
			cases = append(cases, loadCase{name: header, text: text, options: Options{SkipBadLines: true}, expected: "!g:302: \"" + header[:4]})
		}
	}
	for _, extension := range []string{".gz", ".zst", ".bz2", ".xz", ".parquet"} {
		contents, expected := files{"d/a": "1 2\n", "d/b" + extension: ""}, "!d/b"+extension+": truncated"
		cases = append(cases, loadCase{name: extension, path: "d", files: contents, expected: expected}, loadCase{name: extension, path: "d/b" + extension, files: contents, expected: expected})
	}
	runCases(t, cases)
}
