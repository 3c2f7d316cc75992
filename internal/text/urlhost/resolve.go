package urlhost

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
)

// A Resolver resolves references as a browser does, and normalizes the result as in
// section 6.2 of RFC 3986, without allocating for ASCII hosts. The zero value has no
// base, and accepts only absolute URLs.
//
// A normalized URL has the scheme http or https, a host as [Normalize] returns it, no
// default port, user or fragment, and a path with no dot segments. Unreserved characters
// are not percent-encoded; those that RFC 3986 disallows are, in upper case.
type Resolver struct {
	base []byte
	// Offsets in base: after "scheme:", of the path, after its last slash, and after the path.
	schemeEnd, pathStart, directoryEnd, pathEnd int
}

// SetBase makes a copy of the normalized URL the base.
func (r *Resolver) SetBase(url []byte) {
	r.base = append(r.base[:0], url...)
	r.schemeEnd = bytes.IndexByte(url, ':') + 1
	r.pathStart = r.schemeEnd + 2 + bytes.IndexByte(url[r.schemeEnd+2:], '/')
	path, _, _ := bytes.Cut(url, []byte("?"))
	r.directoryEnd, r.pathEnd = bytes.LastIndexByte(path, '/')+1, len(path)
}

// Resolve returns the normalized URL of reference, overwriting buffer. The result is
// empty if it is not a valid http or https URL.
func (r *Resolver) Resolve(buffer, reference []byte) []byte {
	url, reference := buffer[:0], cleanReference(reference)
	scheme := r.base[:r.schemeEnd]
	hasAuthority := false
	if length := measureScheme(reference); length > 0 {
		switch {
		case length == len(httpScheme) && bytes.EqualFold(reference[:length], httpScheme):
			scheme = httpScheme
		case length == len(httpsScheme) && bytes.EqualFold(reference[:length], httpsScheme):
			scheme = httpsScheme
		default:
			return url
		}
		reference, hasAuthority = reference[length:], length != r.schemeEnd
	} else if len(r.base) == 0 {
		return url
	}
	pathStart := r.pathStart
	switch {
	case hasAuthority || len(reference) > 1 && isSlash(reference[0]) && isSlash(reference[1]):
		for len(reference) > 0 && isSlash(reference[0]) {
			reference = reference[1:]
		}
		if url, reference = appendAuthority(append(append(url, scheme...), "//"...), reference); len(url) == 0 {
			return url
		}
		pathStart = len(url)
		url = append(url, '/')
	case len(reference) == 0 || reference[0] == '#':
		return append(url, r.base...)
	case reference[0] == '?':
		url = append(url, r.base[:r.pathEnd]...)
	case isSlash(reference[0]):
		url = append(url, r.base[:pathStart+1]...)
	default:
		url = append(url, r.base[:r.directoryEnd]...)
	}
	if len(reference) > 0 && isSlash(reference[0]) {
		reference = reference[1:]
	}
	segmentStart := len(url) - 1
	url, reference = appendEscaped(url, reference, pathByte)
	if bytes.Contains(url[segmentStart:], []byte("/.")) {
		url = removeDotSegments(url, pathStart)
	}
	if len(reference) > 0 && reference[0] == '?' {
		url, _ = appendEscaped(url, reference, queryByte)
	}
	return url
}

var httpScheme, httpsScheme = []byte("http:"), []byte("https:")

// Classes of bytes.
const (
	hostByte = 1 << iota // needs no normalization in a host
	schemeByte
	unreservedByte
	pathByte // is not percent-encoded in a path
	queryByte
)

var byteClasses = func() (classes [256]uint8) {
	const lower, upper = "abcdefghijklmnopqrstuvwxyz0123456789-.", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	const unreserved, delimiters = lower + upper + "_~", "!$&()*+,;=:@/"
	for class, members := range map[uint8]string{
		hostByte: lower, schemeByte: lower + upper + "+", unreservedByte: unreserved,
		pathByte: unreserved + delimiters + "'", queryByte: unreserved + delimiters + "?", // browsers encode ' in a query
	} {
		for _, c := range []byte(members) {
			classes[c] |= class
		}
	}
	return classes
}()

// measurePrefix returns the number of leading bytes of text that are in class.
func measurePrefix(text []byte, class uint8) int {
	for i, c := range text {
		if byteClasses[c]&class == 0 {
			return i
		}
	}
	return len(text)
}

func isSlash(c byte) bool { return c == '/' || c == '\\' }

// cleanReference removes surrounding spaces and control characters, and all tabs and line breaks.
func cleanReference(reference []byte) []byte {
	for len(reference) > 0 && reference[0] <= ' ' {
		reference = reference[1:]
	}
	for len(reference) > 0 && reference[len(reference)-1] <= ' ' {
		reference = reference[:len(reference)-1]
	}
	for _, c := range []byte("\t\n\r") {
		if bytes.IndexByte(reference, c) >= 0 {
			reference = bytes.ReplaceAll(reference, []byte{c}, nil)
		}
	}
	return reference
}

// measureScheme returns the length of the scheme of reference with its colon, or 0.
func measureScheme(reference []byte) int {
	length := measurePrefix(reference, schemeByte)
	if length == len(reference) || reference[length] != ':' || (reference[0]|0x20)-'a' >= 26 {
		return 0
	}
	return length + 1
}

// appendAuthority moves the host and port from the front of reference to url, which
// is "scheme://". The new url is empty if they are invalid.
func appendAuthority(url, reference []byte) (newURL, rest []byte) {
	end := measurePrefix(reference, hostByte)
	if end > 0 && reference[end-1] != '.' && (end == len(reference) || reference[end] == '/') {
		return append(url, reference[:end]...), reference[end:]
	}
	if end = bytes.IndexAny(reference, `/\?#`); end < 0 {
		end = len(reference)
	}
	authority := string(reference[bytes.LastIndexByte(reference[:end], '@')+1 : end])
	host, err := Normalize(authority)
	if err != nil || host == "" || !strings.HasPrefix(authority, "[") && strings.ContainsFunc(host, isForbiddenInHost) {
		return url[:0], nil
	}
	defaultPort := uint64(80)
	if bytes.HasPrefix(url, httpsScheme) {
		defaultPort = 443
	}
	url = append(url, host...)
	if _, digits, found := strings.CutLast(authority, ":"); found && digits != "" && !strings.HasSuffix(digits, "]") {
		port, err := strconv.ParseUint(digits, 10, 16)
		if err != nil {
			return url[:0], nil
		}
		if port != defaultPort {
			url = strconv.AppendUint(append(url, ':'), port, 10)
		}
	}
	return url, reference[end:]
}

func isForbiddenInHost(c rune) bool { return c >= 0x80 || byteClasses[c]&unreservedByte == 0 }

// appendEscaped moves the path or the query, as class says, from the front of reference to url.
func appendEscaped(url, reference []byte, class uint8) (newURL, rest []byte) {
	const hexDigits = "0123456789ABCDEF"
	for {
		length := measurePrefix(reference, class)
		url, reference = append(url, reference[:length]...), reference[length:]
		if len(reference) == 0 || reference[0] == '#' || reference[0] == '?' {
			return url, reference
		}
		c, size := reference[0], 1
		if c == '%' && len(reference) >= 3 {
			var decoded [1]byte
			if _, err := hex.Decode(decoded[:], reference[1:3]); err == nil {
				c, size = decoded[0], 3
			}
		}
		switch {
		case reference[0] == '\\' && class == pathByte:
			url = append(url, '/')
		case byteClasses[c]&unreservedByte != 0:
			url = append(url, c)
		default:
			url = append(url, '%', hexDigits[c>>4], hexDigits[c&15])
		}
		reference = reference[size:]
	}
}

// removeDotSegments rewrites the path, which is url[pathStart:], in place.
func removeDotSegments(url []byte, pathStart int) []byte {
	result := url[:pathStart+1]
	for rest, hasMore := url[pathStart+1:], true; hasMore; {
		var segment []byte
		segment, rest, hasMore = bytes.Cut(rest, []byte("/"))
		switch string(segment) {
		case ".":
		case "..":
			result = result[:max(pathStart, bytes.LastIndexByte(result[:len(result)-1], '/'))+1]
		default:
			result = append(result, segment...)
			if hasMore {
				result = append(result, '/')
			}
		}
	}
	return result
}
