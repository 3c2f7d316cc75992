package ingest

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/surferrank/surfer/graph"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

func TestDialectsGiveSameGraph(t *testing.T) {
	const clean, expected = "source,target,weight\na,b,0.5\nb,c,2\n", "a>b:0.5 b>c:2"
	with := func(sep string) string { return strings.ReplaceAll(clean, ",", sep) }
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(with("\t"))
		return text
	}
	var cases []loadCase
	for name, text := range map[string]string{
		"clean":               clean,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark":     stream.ByteOrderMark + clean,
		"UTF-16LE":            utf16(unicode.LittleEndian),
		"UTF-16BE":            utf16(unicode.BigEndian),
		"no final newline":    strings.TrimSpace(clean),
		"blank rows":          strings.ReplaceAll(clean, "\n", "\n\n,,\n \n"),
		"title":               "Links of the site\n" + clean,
		"padded titles":       "Report,,\nMade on Monday, by hand\n,,\n" + clean,
		"title, spaces":       "The links\n" + with(" "),
		"Excel's sep line":    "sep=;\n" + with(";"),
		"upper case":          strings.Replace(clean, "source,target,weight", "SOURCE,Target,WEIGHT", 1),
		"semicolons":          with(";"),
		"tabs":                with("\t"),
		"pipes":               with("|"),
		"runs of spaces":      with("   "),
		"spaces after commas": with(", "),
		"decimal commas":      strings.ReplaceAll(with(";"), ".", ","),
		"commas among tabs":   strings.ReplaceAll(with("\t"), ".", ","),
		"commas among spaces": "a b 0,5\nb c 2,0\n",
		"all quoted":          "\"source\",\"target\",\"weight\"\n\"a\",\"b\",\"0.5\"\n\"b\",\"c\",\"2\"\n",
		"quoted by R":         "\"from\" \"to\" \"weight\"\n\"a\" \"b\" 0.5\n\"b\" \"c\" 2\n",
		"trailing commas":     strings.ReplaceAll(clean, "\n", ",\n"),
		"pandas index":        ",source,target,weight\n0,a,b,0.5\n1,b,c,2\n",
		"other column order":  "Weight,To,note,From\n0.5,b,x,a\n2,c,,b\n",
		"unknown header":      "left,right,count\na,b,0.5\nb,c,2\n",
		"no header":           "a,b,0.5\nb,c,2\n",
		"joined parts":        "T\nsource,target,weight\na,b,0.5\n" + stream.ByteOrderMark + "T\nsource,target,weight\nb,c,2\n",
		"comments":            "# a b\n%\n##x\n" + clean + "% end",
		"long comments":       strings.Repeat("# comment\n", 20_000) + clean,
		"other numbers":       "a b 1/2\nb c 200%\n",
		"JSON lines":          `{"source":"a","target":"b","weight":0.5}` + "\n" + `{"weight":2,"target":"c","source":"b"}`,
	} {
		cases = append(cases, loadCase{name: name, text: text, expected: expected})
	}
	runCases(t, cases)
}

func TestNamesArePreserved(t *testing.T) {
	runCases(t, []loadCase{
		{name: "empty", text: "", expected: ""},
		{name: "only a header", text: "source,target\n", expected: ""},
		{name: "huge ids", text: "4294967296 9007199254740993\n18446744073709551615 18446744073709551616\n",
			expected: "18446744073709551615>18446744073709551616 4294967296>9007199254740993"},
		{name: "ids as floats", text: "source,target\n1,2.0\n2,1.0\n", expected: "1>2 2>1", note: "as integers"},
		{name: "a version after them", text: strings.Repeat("1,2.0\n", 128) + "1,v2.0\n", options: Options{BuildOptions: graph.BuildOptions{DropRepeats: true}}, expected: "1>2.0 1>v2.0"},
		{name: "those as typed", text: "source,target\n1,2.0\n", options: Options{Format: EdgeList}, expected: "1>2.0"},
		{name: "versions", text: "source,target\n1,2.0\n2.0,2.1\n", expected: "1>2.0 2.0>2.1"},
		{name: "leading zeros", text: "007 7\n7 -7\n", expected: "007>7 7>-7"},
		{name: "marks in names", text: "p#1\tq r\n#tag\t%C3%81\n", expected: "#tag>%C3%81 p#1>q r"},
		{name: "marks among ids", text: "#from to\n1 2\n%3 4\n", expected: "1>2"},
		{name: "a name among ids", text: "1 2\n2 NaN\n", expected: "1>2 2>NaN", note: `"NaN" is a name`},
		{name: "marks after ids", text: strings.Repeat("1 2\n", 200) + "#tag b\nb 1\n", options: Options{DropRepeats: true}, expected: "#tag>b 1>2 b>1"},
		{name: "quoted", text: "\"a,b\",\"c\nd\"\n\"say \"\"hi\"\"\",12\" disc\n", expected: "a,b>c\nd say \"hi\">12\" disc"},
		{name: "quoted among tabs", text: "\"a\tb\"\t\"c\r\nd\"\r\nx\ty\r\n", expected: "a\tb>c\nd x>y"},
		{name: "bare quotes", text: "\"Weird_Al\"_Y\tx\n\"Heroes\"\tHeroes\n", expected: "\"Heroes\">Heroes \"Weird_Al\"_Y>x"},
		{name: "unexpected quotes", text: "\"a\tb\nc\td\ne\"\tf\n", expected: "\"a>b c>d e\">f"},
		{name: "spaces in CSV", text: "New York,Los Angeles\nPage 1,New York\n", expected: "New York>Los Angeles Page 1>New York"},
		{name: "commas in URLs", text: "x/a,b x/c\nx/c x/d\n", expected: "x/a,b>x/c x/c>x/d"},
		{name: "tabs and spaces", text: "1 2\t3\n2\t1 4\n", expected: "1>2:3 2>1:4"},
		{name: "separator given", text: "a,b c,d\n", options: Options{Separator: Space}, expected: "a,b>c,d"},
		{name: "not Parquet", text: "PAR1 PAR2\n", expected: "PAR1>PAR2"},
		{name: "no escapes undone", text: "source,target\n'=a,c:\\new\n", expected: "'=a>c:\\new"},
		{name: "escapes undone", text: "escaped_source\tescaped_target\n# a\\tb\t\"c\" \n", expected: "# a\tb>\"c\" "},
	})
}

func TestHeaderDetection(t *testing.T) {
	runCases(t, []loadCase{
		{name: "text above numbers", text: "a b\n1 2\n", expected: "1>2", note: "as a header"},
		{name: "title above that", text: "My report on links\nalpha,beta\n1,2\n", expected: "1>2"},
		{name: "two rows of names above ids", text: "a b\nc d\n1 2\n", expected: "!g:2: ambiguous header \"c d\""},
		{name: "those as data", text: "a b\nc d\n1 2\n", options: Options{Header: NoHeader}, expected: "1>2 a>b c>d"},
		{name: "those as title and header", text: "a b\nc d\n1 2\n", options: Options{Header: HasHeader}, expected: "1>2"},
		{name: "a name among ids", text: "start 1\n1 2\n", expected: "1>2 start>1"},
		{name: "its names come back", text: "a b\nb 1\n1 2\n", expected: "1>2 a>b b>1"},
		{name: "letters", text: "u v\nv w\n", expected: "u>v v>w"},
		{name: "flow network", text: "source a\na sink\n", expected: "a>sink source>a"},
		{name: "words that come back", text: "from to\nto be\n", expected: "!g:1: ambiguous header \"from to\""},
		{name: "resolved by option as data", text: "from to\nto be\n", options: Options{Header: NoHeader}, expected: "from>to to>be"},
		{name: "resolved by option as header", text: "from to\nto be\nfrom to\n", options: Options{Header: HasHeader}, expected: "from>to to>be"},
		{name: "a header of numbers", text: "0,1\n0,1\n", options: Options{Header: HasHeader}, expected: "0>1"},
		{name: "ambiguous words", text: "parent,child\na,b\n", expected: "!ambiguous header"},
		{name: "words above URLs", text: "here,there\nhttp://a/,http://b/\n", expected: "!ambiguous header"},
		{name: "data above a header", text: "a,b\nsource,target\nc,d\n", expected: "!g:2: \"source target\" is a header"},
		{name: "long names", text: "ToNodeId\tpage_id_from\nb\ta\n", expected: "a>b"},
		{name: "chosen by name", text: "x,y,z\na,b,c\n", options: Options{Source: "Z", Target: "x"}, expected: "c>a"},
		{name: "chosen by number", text: "a,b\n", options: Options{Source: "2"}, expected: "b>a"},
		{name: "no such column", text: "from,to\n", options: Options{Weight: "w"}, expected: `!Weight="w": no such column`},
		{name: "paired names", text: "to_json,from_json\nemit,write\n", expected: "write>emit"},
		{name: "those as a header", text: "to_user,from_user\na,b\n", options: Options{Header: HasHeader}, expected: "b>a"},
		{name: "those with a weight", text: "to_json from_json 3\nemit write 2\n", expected: "emit>write:2 to_json>from_json:3"},
		{name: "those in a later part", path: "a b", files: files{"a": "from to\np q\n", "b": "to_x from_x\nr s\n"}, expected: "p>q s>r"},
		{name: "numbered hosts", text: "node1.lan node2.lan\n", expected: "node1.lan>node2.lan"},
		{name: "words beside ids", text: "user,friend,traffic_source\n1,2,ad\n", expected: "1>2"},
		{name: "paired, target first", text: "Title\n,userDst,userSrc\n0,1,2\n", expected: "2>1"},
		{name: "paired names further on", text: "tx,from_account,to_account\n9,1,2\n", expected: `!Source="from_account" Target="to_account"`},
		{name: "those chosen", text: "tx,from_account,to_account\n9,1,2\n", options: Options{Source: "2", Target: "3", Weight: NoWeight}, expected: "1>2"},
		{name: "dates beside the ends", text: "u,v,date_from,date_to\n1,2,3,4\n", expected: "1>2"},
		{name: "a direction in a name", text: "page,links_to\na,b\n", expected: "!ambiguous header"},
		{name: "numbered by pandas", text: ",0,1\n0,10,20\n1,20,30\n2,30,0\n", expected: "10>20 20>30 30>0"},
		{name: "Gephi, mixed", text: "Source,Target,Type\n" + strings.Repeat("1,2,Undirected\n", 200) + "2,3,Directed\n" + strings.Repeat("\n", 99), expected: "!g:202: the file mixes"},
		{name: "Gephi, mixed the other way", text: "Source,Target,Type\na,b,Directed\nb,c,Undirected\n", expected: "!g:3: the file mixes"},
		{name: "Gephi, resolved by option", text: "Source,Target,Type\na,b,Directed\nb,c,Undirected\n", options: Options{BuildOptions: graph.BuildOptions{Undirected: true}}, expected: "a>b b>a b>c c>b"},
		{name: "Gephi", text: "Source,Target,Type,Id,Weight\na,b,Undirected,0,2\n", expected: "a>b:2 b>a:2"},
	})
}

func TestWeights(t *testing.T) {
	const lateWeight = `{"source":"a","target":"b","tags":[1]}` + "\n" + `{"source":"a","target":"c","weight":9,"note":""}`
	cases := []loadCase{
		{name: "zero is no link", text: "a b 0\nb c 1e0\n", expected: "a b>c"},
		{name: "Unix times", text: "1 2 1217567877\n", expected: "!Unix times"},
		{name: "named as times", text: "from,to,year\n1,2,1999\n", expected: "!is not named as a weight"},
		{name: "named as weights", text: "from,to,count\n1,2,1217567877\n", expected: "1>2:1.217567877e+09"},
		{name: "more columns", text: "a\tb\tlink\t7\n", expected: "!4 columns and no header"},
		{name: "picked", text: "\"a\"\tb\tlink\t7\n", options: Options{Weight: "4"}, expected: "\"a\">b:7"},
		{name: "ignored", text: "1 2 {}\n2 3 {'w': 1}\n", options: Options{Weight: NoWeight}, expected: "1>2 2>3"},
		{name: "adjacency lists", text: "1 2\n2 3 4\n3 1 2 4\n4 1\n", expected: "!ambiguous format"},
		{name: "links are not ignored", text: "a b\nb c d\nc a b d\n", options: Options{Weight: NoWeight}, expected: "!ambiguous format"},
		{name: "unless asked", text: "a b\nb c d\nc a b d\n", options: Options{Weight: NoWeight, Format: EdgeList}, expected: "a>b b>c c>a"},
		{name: "text under a header", text: "from,to,anchor\na,b,Home\nb,a,7up\n", expected: "a>b b>a"},
		{name: "thousands", text: "a\tb\t1,234\n", expected: "!g:1: ambiguous number \"1,234\""},
		{name: "thousands by point", text: "a;b;0,5\na;c;1.234\n", expected: "!g:2: ambiguous number \"1.234\""},
		{name: "thousands beside units", text: "a;b;950\na;c;1.200\n", expected: "!g:2: ambiguous number \"1.200\""},
		{name: "thousands far down", text: strings.Repeat("1;2;950\n", 200) + strings.Repeat("1;3;1.200\n", 99), expected: "!g:201: ambiguous number \"1.200\""},
		{name: "a comma far down", text: strings.Repeat("a;b;1.200\n", 200) + "a;c;1,5\n", expected: "!g:1: ambiguous number \"1.200\""},
		{name: "points among semicolons", text: "a;b;2\na;c;1.125\nb;c;0.5\n", expected: "a>b:2 a>c:1.125 b>c:0.5"},
		{name: "JSON, a late weight", text: lateWeight, expected: "!g:1: the weight is missing"},
		{name: "JSON, that ignored", text: lateWeight, options: Options{Weight: NoWeight}, expected: "a>b a>c"},
		{name: "JSON, a null", text: strings.Replace(lateWeight, "9", "null", 1), expected: "a>b a>c"},
		{name: "JSON, lists", text: `{"source":"a","target":["b","c"]}`, expected: "a>b a>c"},
		{name: "no target", text: "source,weight\na,2\n", expected: "!column weight contains weights"},
		{name: "scores", text: "a,0.5\nb,0.5\n", expected: "!column 2 contains weights"},
		{name: "missing", text: "a b 1\nb c\n", expected: "!g:2: the weight is missing"},
	}
	for _, bad := range []string{"-1", "NaN", "inf", "1e999", "1e-999", "12x", "0x10", "1_0", "1/0"} {
		cases = append(cases, loadCase{name: bad, text: "a b " + bad + "\nc d 1\n", expected: "!g:1: weight \"" + bad})
	}
	runCases(t, cases)
}

func TestBadLines(t *testing.T) {
	const mixed = "1 2\noops\n\n2 3 4 5\n3 1\n"
	runCases(t, []loadCase{
		{name: "one field", text: "# c\n" + mixed, expected: "!g:3: \"oops\": expected a source and a target"},
		{name: "skipped", text: mixed, options: Options{SkipBadLines: true}, expected: "1>2 3>1", note: "2 bad lines; the first is g:2"},
		{name: "extra field", text: "a,b\nc,d\ne,f,g\n", expected: "!g:3: 3 columns, but the file has 2"},
		{name: "empty field", text: "a,b\nc,d\n,f\n", expected: "!g:3: the source is missing"},
		{name: "open quote", text: "a,b\nc,\"d\ne,f\n", expected: "!g:2: unterminated quote"},
		{name: "after a quoted newline", text: "a,\"b\nb\"\nc,d\n\"c\"x,d\n", expected: "!g:4: text follows a closing quote"},
		{name: "binary", text: "\x00\x01\x02", expected: "!not text"},
		{name: "zip", text: "PK\x03\x04\x00", expected: "!zip"},
		{name: "dense ids", text: "1 3\n", options: Options{DenseIDs: true}, expected: "0 1>3 2"},
		{name: "dense names", text: "1 3\n2 x\n", options: Options{DenseIDs: true}, expected: "!g:2: DenseIDs: target \"x\""},
		{name: "dense past 32 bits", text: "1 4294967296\n", options: Options{DenseIDs: true}, expected: "!g:1: DenseIDs: target"},
		{name: "dense and excessive", text: "1 4000000000\n", options: Options{DenseIDs: true}, expected: "!4000000001 nodes, for only 1 edge"},
		{name: "bad option", options: Options{Group: "town"}, expected: "!Group=\"town\""},
	})
}

func TestCrawlExport(t *testing.T) {
	const export = "\"All Inlinks\"\n" +
		"Type,Source,Destination,Anchor,Follow,Target\n" +
		"Hyperlink,a,b,\"two\nlines\",TRUE,_blank\nHREF,b,a,Source,true\nAHREF,b,c,,false\nIMG,a,x.png,\nIMG,b,x.png,,true\n"
	runCases(t, []loadCase{
		{name: "followed links", text: export, expected: "a>b b>a", note: "omitted 3 links: 2 IMG, 1 nofollow"},
		{name: "bad follow", text: export + "Hyperlink,a,b,,\n", expected: "!g:9: column Follow is \"\""},
	})
}

func TestGroup(t *testing.T) {
	const urls = "https://Blog.Example.co.uk:8080/a?b//c http://me@www.example.co.uk./\nexample.org/x http://10.0.0.1/\nhttp://[::1]:80/ //localhost\n"
	runCases(t, []loadCase{
		{name: "host", text: urls, options: Options{Group: ByHost}, expected: "[::1]>localhost blog.example.co.uk>www.example.co.uk example.org>10.0.0.1"},
		{name: "domain", text: urls, options: Options{Group: ByDomain}, expected: "[::1]>localhost example.co.uk>example.co.uk example.org>10.0.0.1"},
		{name: "reversed", text: "com.example.www org.go\n", options: Options{ReverseHosts: true}, expected: "www.example.com>go.org"},
		{name: "no host", text: "a.org /about\n", options: Options{Group: ByHost}, expected: "a.org>a.org"},
		{name: "mail", text: "a.org mailto:me@b.org\n", options: Options{Group: ByHost}, expected: "a.org"},
		{name: "ids", text: "1 2\n", options: Options{Group: ByHost}, expected: "!set Nodes"},
	})
}

func TestLongLines(t *testing.T) {
	if testing.Short() {
		t.Skip("tens of megabytes")
	}
	runCases(t, []loadCase{
		{name: "long first line", text: strings.Repeat("x", 21<<20), expected: "!g:1: the line exceeds the limit"},
		{name: "long later line", text: strings.Repeat("1 2\n", 99) + strings.Repeat("x", 18<<20), expected: "!g:100: the line exceeds"},
	})
}
