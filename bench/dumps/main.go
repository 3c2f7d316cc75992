// Dumps writes synthetic web dumps for benchmarks, and times their decompression.
//
//	go run ./bench/dumps warc FILE.warc.gz MEGABYTES_OF_HTML
//	go run ./bench/dumps wiki DIRECTORY PERCENT_OF_ENGLISH_WIKIPEDIA
//	go run ./bench/dumps gunzip FILE...
package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

var random = rand.New(rand.NewPCG(1, 2))

func main() {
	var err error
	size, _ := strconv.Atoi(os.Args[len(os.Args)-1])
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "warc" && size > 0:
		err = writeFile(args[1], func(w io.Writer) error { return writeCrawl(w, size*1e6) })
	case len(args) == 3 && args[0] == "wiki" && size > 0:
		err = writeWiki(args[1], size)
	case len(args) > 1 && args[0] == "gunzip":
		for _, path := range args[1:] {
			err = errors.Join(err, decompress(path))
		}
	default:
		err = errors.New("usage: dumps warc FILE MEGABYTES | wiki DIRECTORY PERCENT | gunzip FILE")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func decompress(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder, err := gzip.NewReader(bufio.NewReaderSize(file, 64<<10))
	if err == nil {
		_, err = io.Copy(io.Discard, decoder)
	}
	return err
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	output := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(output), output.Flush(), file.Close())
}

// drawSkewed returns an index below n. Small ones are the most frequent.
func drawSkewed(n int) int {
	x := random.Float64()
	return int(x * x * x * float64(n))
}

var words = func() (words []string) {
	const letters = "etaoinshrdlcumwfgypbvk"
	for range 1 << 13 {
		word := make([]byte, 2+random.IntN(8))
		for i := range word {
			word[i] = letters[min(random.IntN(len(letters)), random.IntN(len(letters)))]
		}
		words = append(words, string(word))
	}
	return words
}()

func drawText(wordCount int) string {
	var text strings.Builder
	for range wordCount {
		text.WriteString(words[drawSkewed(len(words))])
		text.WriteByte(' ')
	}
	return text.String()
}

func formatTitle(index int) string {
	return words[index%len(words)] + "_" + words[index/len(words)%len(words)] + "_" + strconv.Itoa(index%97)
}

// writeCrawl writes pages of about 70 kB with 150 links, each in a gzip member.
func writeCrawl(w io.Writer, size int) error {
	const pagesPerHost = 20
	encoder, hostCount := gzip.NewWriter(w), size/70e3/pagesPerHost+1
	var page bytes.Buffer
	for index := 0; size > 0; index++ {
		page.Reset()
		fmt.Fprintf(&page, "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=UTF-8\r\nServer: nginx\r\n\r\n<!DOCTYPE html><html><head><title>%s</title></head><body>", drawText(8))
		for range 10 + random.IntN(11) {
			fmt.Fprintf(&page, "<script>for(var i=0;i<n;i++){load({\"id\":%d,\"text\":%q})}</script>\n<ul class=\"menu\">\n", random.Int(), drawText(150))
			for range 10 {
				href := "/article/" + formatTitle(drawSkewed(10*pagesPerHost))
				if random.IntN(5) == 0 {
					href = fmt.Sprintf("https://www.site%d.org%s", drawSkewed(10*hostCount), href)
				}
				fmt.Fprintf(&page, "  <li id=\"item-%d\" class=\"menu-item menu-item-type-post\"><a href=%q title=%q><span class=\"label\">%s</span></a></li>\n", random.IntN(1e4), href, drawText(2), drawText(3))
			}
			fmt.Fprintf(&page, "</ul>\n<div class=\"content\"><img src=\"/images/%x.jpg\" alt=\"\"><p>%s<b>%s</b></p></div>\n", random.Int(), drawText(270), drawText(3))
		}
		encoder.Reset(w)
		_, err := fmt.Fprintf(encoder, "WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: 2024-05-18T01:58:10Z\r\nWARC-Target-URI: https://www.site%d.org/article/%s\r\n"+
			"Content-Type: application/http; msgtype=response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", index/pagesPerHost, formatTitle(index%pagesPerHost), page.Len(), page.Bytes())
		if err := errors.Join(err, encoder.Close()); err != nil {
			return err
		}
		size -= page.Len()
	}
	return nil
}

// writeWiki writes, at 100 percent, 63 million pages (7 million articles and 11 million
// redirects), 42 million link targets, and 1.6 billion links, 700 million of them between articles.
func writeWiki(directory string, percent int) error {
	articleCount, redirectEnd, pageCount := 70_000*percent, 180_000*percent, 630_000*percent
	getID := func(index int) int { return 1 + index*1_000_003%pageCount } // a permutation, as the factor is prime
	getNamespace := func(index int) int { return min(1, index/redirectEnd) }
	writeTable := func(name, columns string, rowCount int, appendRow func(line []byte, index int) []byte) error {
		return writeFile(filepath.Join(directory, name+".sql.gz"), func(w io.Writer) error {
			encoder := gzip.NewWriter(w)
			_, err := fmt.Fprintf(encoder, "CREATE TABLE `%s` (\n  `%s` blob\n);\n", name, strings.ReplaceAll(columns, " ", "` blob,\n  `"))
			var line []byte
			for index := 0; index < rowCount && err == nil; index++ {
				if line = append(appendRow(append(line, '('), index), "),"...); len(line) > 1e6 || index == rowCount-1 {
					_, err = fmt.Fprintf(encoder, "INSERT INTO `%s` VALUES %s;\n", name, line[:len(line)-1])
					line = line[:0]
				}
			}
			return errors.Join(err, encoder.Close())
		})
	}
	const linksPerSource = 100
	return errors.Join(os.MkdirAll(directory, 0o750),
		writeTable("page", "page_id page_namespace page_title page_is_redirect page_random page_touched page_len page_content_model page_lang", pageCount, func(line []byte, index int) []byte {
			return fmt.Appendf(line, "%d,%d,'%s',%d,0.%d,'2024%010d',%d,'wikitext',NULL", getID(index), getNamespace(index), formatTitle(index),
				min(1, index/articleCount)-getNamespace(index), random.Int64N(1e12), random.IntN(1e9), random.IntN(1e5))
		}),
		writeTable("redirect", "rd_from rd_namespace rd_title rd_interwiki", redirectEnd-articleCount, func(line []byte, index int) []byte {
			return fmt.Appendf(line, "%d,0,'%s',''", getID(articleCount+index), formatTitle(random.IntN(articleCount)))
		}),
		writeTable("linktarget", "lt_id lt_namespace lt_title", pageCount*2/3, func(line []byte, index int) []byte {
			return fmt.Appendf(line, "%d,%d,'%s'", getID(index), getNamespace(index), formatTitle(index))
		}),
		writeTable("pagelinks", "pl_from pl_from_namespace pl_target_id", 16_000_000*percent, func(line []byte, index int) []byte {
			source := index / linksPerSource
			if source >= articleCount {
				source += redirectEnd
			}
			line = append(strconv.AppendInt(line, int64(getID(source)), 10), ',', byte('0'+getNamespace(source)), ',')
			return strconv.AppendInt(line, int64(getID(drawSkewed(redirectEnd))), 10)
		}))
}
