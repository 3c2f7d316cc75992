// Package urlhost resolves and normalizes URLs, and extracts their hosts.
package urlhost

import (
	"bytes"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// Kind classifies a URL reference by how it specifies its host.
type Kind uint8

// The kinds of reference.
const (
	Absolute   Kind = iota // https://example.org/a or //example.org/a
	Schemeless             // example.org/a, or a relative path such as index.html
	Relative               // /a, ../a, ?a or #a
	Opaque                 // mailto:a@example.org or file:///a, which have no host
)

// Authority returns the host and port of reference as written, without
// allocating. It is nil for a [Relative] or [Opaque] reference.
func Authority(reference []byte) ([]byte, Kind) {
	segment := firstSegment(reference)
	path := reference[len(segment):]
	if bytes.HasPrefix(path, []byte("//")) && (len(segment) == 0 || segment[len(segment)-1] == ':') {
		authority := firstSegment(path[2:])
		if len(authority) == 0 {
			return nil, Opaque
		}
		return authority[bytes.LastIndexByte(authority, '@')+1:], Absolute
	}
	if len(bytes.Trim(segment, ".")) == 0 {
		return nil, Relative
	}
	if colon := bytes.LastIndexByte(segment, ':'); colon > bytes.LastIndexByte(segment, ']') {
		port := segment[colon+1:]
		if len(port) == 0 || len(port) > 5 || len(bytes.Trim(port, "0123456789")) > 0 || bytes.EqualFold(segment[:colon], []byte("tel")) {
			return nil, Opaque
		}
	}
	return segment, Schemeless
}

func firstSegment(reference []byte) []byte {
	for i, c := range reference {
		if c == '/' || c == '?' || c == '#' {
			return reference[:i]
		}
	}
	return reference
}

// idnaProfile maps names as browsers do, so it allows underscores and any hyphens.
var idnaProfile = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// Normalize returns the host of an [Authority] in lower case and punycode,
// without its port or a trailing dot. An IPv6 address keeps its brackets.
func Normalize(authority string) (string, error) {
	parsed, err := url.Parse("//" + authority)
	if err != nil || strings.Trim(parsed.Hostname(), ".") == "" {
		return "", fmt.Errorf("invalid host %q", authority)
	}
	host := parsed.Hostname()
	if address, err := netip.ParseAddr(host); err == nil && address.Is6() {
		return "[" + address.String() + "]", nil
	}
	if ascii, err := idnaProfile.ToASCII(host); err == nil {
		host = ascii
	}
	return strings.TrimRight(strings.ToLower(host), "."), nil // crawls contain hosts that IDNA rejects
}

// Domain returns the registrable domain of a normalized host. It applies the
// ICANN section of the Public Suffix List, and with privateSuffixes also rules
// such as blogspot.com. An IP address or a public suffix is its own domain.
func Domain(host string, privateSuffixes bool) string {
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return host
	}
	suffix, isICANN := publicsuffix.PublicSuffix(host)
	for !privateSuffixes && !isICANN && strings.Contains(suffix, ".") {
		_, parent, _ := strings.Cut(suffix, ".")
		suffix, isICANN = publicsuffix.PublicSuffix(parent)
	}
	prefix := strings.TrimSuffix(host[:len(host)-len(suffix)], ".")
	return host[strings.LastIndexByte(prefix, '.')+1:]
}

// HasPublicTLD reports whether a normalized host is an IP address or has a label
// before a delegated top-level domain: example.org does, and index.html does not.
func HasPublicTLD(host string) bool {
	_, addressErr := netip.ParseAddr(strings.Trim(host, "[]"))
	suffix, isICANN := publicsuffix.PublicSuffix(host)
	return addressErr == nil || strings.Contains(suffix, ".") || isICANN && suffix != host
}
