package urlhost

import "testing"

func TestAuthority(t *testing.T) {
	for reference, expected := range map[string]struct {
		authority string
		kind      Kind
	}{
		"https://me@Example.org:80/a?b//c": {"Example.org:80", Absolute},
		"//localhost":                      {"localhost", Absolute},
		"http://[::1]#a":                   {"[::1]", Absolute},
		"example.org:8080/a":               {"example.org:8080", Schemeless},
		"index.html?u=http://a/":           {"index.html", Schemeless},
		"../a":                             {"", Relative},
		"/a":                               {"", Relative},
		"":                                 {"", Relative},
		"mailto:a@example.org":             {"", Opaque},
		"tel:911":                          {"", Opaque},
		"file:///a":                        {"", Opaque},
	} {
		if authority, kind := Authority([]byte(reference)); string(authority) != expected.authority || kind != expected.kind {
			t.Errorf("%q: actual %q, %d; expected %v", reference, authority, kind, expected)
		}
	}
}

func TestNormalizeAndDomain(t *testing.T) {
	for authority, expected := range map[string][3]string{ // host, ICANN domain, private domain
		"Blog.Example.co.uk.:80": {"blog.example.co.uk", "example.co.uk", "example.co.uk"},
		"bücher.example":         {"xn--bcher-kva.example", "xn--bcher-kva.example", "xn--bcher-kva.example"},
		"w.a.公司.cn":              {"w.a.xn--55qx5d.cn", "a.xn--55qx5d.cn", "a.xn--55qx5d.cn"},
		"a_b.x.blogspot.com":     {"a_b.x.blogspot.com", "blogspot.com", "x.blogspot.com"},
		"co.uk":                  {"co.uk", "co.uk", "co.uk"},
		"10.0.0.1:80":            {"10.0.0.1", "10.0.0.1", "10.0.0.1"},
		"[0:0::1]:80":            {"[::1]", "[::1]", "[::1]"},
	} {
		host, err := Normalize(authority)
		if actual := [3]string{host, Domain(host, false), Domain(host, true)}; err != nil || actual != expected {
			t.Errorf("%q: actual %q, %v; expected %q", authority, actual, err, expected)
		}
	}
	for _, authority := range []string{"a b", ":80", "."} {
		if host, err := Normalize(authority); err == nil {
			t.Errorf("%q: actual %q, expected an error", authority, host)
		}
	}
}

func TestHasPublicTLD(t *testing.T) {
	for host, expected := range map[string]bool{"example.org": true, "x.blogspot.com": true, "10.0.0.1": true, "index.html": false, "shop": false} {
		if actual := HasPublicTLD(host); actual != expected {
			t.Errorf("%q: actual %v", host, actual)
		}
	}
}
