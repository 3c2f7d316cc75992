package warc

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// FuzzHTML compares the links that htmlScanner finds with those of html.Tokenizer.
func FuzzHTML(f *testing.F) {
	for _, text := range []string{
		`<a href=a href=b><AREA/href = 'c>'><p title="<a href=d>"></p x="><a href=e>"><a href><a href="f`,
		`<!--><a href=a><!-- > <a href=b> --!><a href=c><?x <a href=d><a href="&lt;&amp;&copy=1&copy &#65;">`,
		`<script><!--<script></script><a href=a>--></script><a href=b><script/><a href=c><noscript><a href=d>`,
		`<title><a href=a></title ><style><a href=b></STYLE><textarea><a href=c></textarea><xmp><a href=d></xmp><iframe><a href=e></iframe>` +
			`<noembed><a href=f></noembed><noframes><a href=g></noframes><a href=h><plaintext></plaintext><a href=i>`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var p page
		(&htmlScanner{keepAnchors: true}).scan(text, &p)
		if bytes.ContainsAny(text, "\r\x00") {
			return // the tokenizer replaces them
		}
		var actual, expected []string
		for len(p.links) > 0 {
			href, _, _ := p.links.takeLink()
			actual = append(actual, string(href))
		}
		for tokenizer := html.NewTokenizer(bytes.NewReader(text)); tokenizer.Next() != html.ErrorToken; {
			isEmpty, token := strings.HasSuffix(string(tokenizer.Raw()), "/>"), tokenizer.Token()
			if token.Type != html.StartTagToken && token.Type != html.SelfClosingTagToken {
				continue
			}
			if isEmpty || token.Data == "noscript" {
				tokenizer.NextIsNotRawText()
			}
			if i := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == "href" }); i >= 0 && (token.Data == "a" || token.Data == "area") {
				expected = append(expected, token.Attr[i].Val)
			}
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("actual %q, expected %q", actual, expected)
		}
	})
}
