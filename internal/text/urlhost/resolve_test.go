package urlhost

import (
	"net/url"
	"testing"
)

// resolvedURLs starts with examples from section 5.4 of RFC 3986, whose base is http://a/b/c/d;p?q.
var resolvedURLs = map[string]string{
	"g": "http://a/b/c/g", "./g": "http://a/b/c/g", "g/": "http://a/b/c/g/", "/g": "http://a/g", "//g": "http://g/", "?y": "http://a/b/c/d;p?y",
	"#s": "http://a/b/c/d;p?q", "": "http://a/b/c/d;p?q", ".": "http://a/b/c/", "..": "http://a/b/", "../../../g": "http://a/g", "/./g": "http://a/g",
	"g.": "http://a/b/c/g.", "..g": "http://a/b/c/..g", "g;x=1/../y": "http://a/b/c/y", "g?y/../x": "http://a/b/c/g?y/../x", "http:g": "http://a/b/c/g", "g:h": "",

	" HTTPS://u:p@Bücher.DE.:443?a b'\n": "https://xn--bcher-kva.de/?a%20b%27", `\\h:080\x\%2e%2E\%7e%2f%é`: "http://h/~%2F%25%C3%A9",
	"//[::0:1]:81/a\tb": "http://[::1]:81/ab", "https:h": "https://h/", "http://": "", "http://a b/": "", "//h:70000": "",
}

func resolveInExample(reference string) string {
	var r Resolver
	r.SetBase([]byte("http://a/b/c/d;p?q"))
	return string(r.Resolve(nil, []byte(reference)))
}

func TestResolve(t *testing.T) {
	for reference, expected := range resolvedURLs {
		if actual := resolveInExample(reference); actual != expected {
			t.Errorf("%q: actual %q, expected %q", reference, actual, expected)
		}
	}
}

// FuzzResolve checks that a result is a valid URL, and is unchanged by a second normalization.
func FuzzResolve(f *testing.F) {
	for reference := range resolvedURLs {
		f.Add(reference)
	}
	f.Fuzz(func(t *testing.T, reference string) {
		if result := resolveInExample(reference); result != "" {
			if _, err := url.Parse(result); err != nil || resolveInExample(result) != result {
				t.Errorf("%q resolves to %q and then to %q (%v)", reference, result, resolveInExample(result), err)
			}
		}
	})
}
