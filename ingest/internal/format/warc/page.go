package warc

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// A page is what one capture of a URL contributes to the graph. References are
// as written, because a revisit record can give the same content another URL.
type page struct {
	url             []byte // normalized
	status          int
	isHTML          bool
	isNofollow      bool // robots may follow none of its links
	location        []byte
	base, canonical []byte
	links           linkList
	linkCount       int
}

func (p *page) reset() {
	*p = page{url: p.url[:0], location: p.location[:0], base: p.base[:0], canonical: p.canonical[:0], links: p.links[:0]}
}

func (p *page) isSuccess() bool { return p.status/100 == 2 }

func (p *page) isRedirect() bool { return p.status/100 == 3 && len(p.location) > 0 }

// hasToken reports whether a list that is separated by spaces or commas has one of the lower-case tokens.
func hasToken(list []byte, tokens ...string) bool {
	for field := range bytes.FieldsFuncSeq(list, func(c rune) bool { return c <= ' ' || c == ',' }) {
		if slices.ContainsFunc(tokens, func(token string) bool { return equalFold(field, token) }) {
			return true
		}
	}
	return false
}

// addHeader applies an HTTP response header.
func (p *page) addHeader(name, value []byte) {
	switch {
	case equalFold(name, "location"):
		p.location = append(p.location[:0], value...)
	case equalFold(name, "x-robots-tag"):
		// In "googlebot: nofollow", the rules apply to one crawler only.
		prefix, _, hasColon := bytes.Cut(value, []byte(":"))
		if !hasColon || bytes.ContainsAny(prefix, ",") || hasToken(prefix, "max-snippet", "max-image-preview", "max-video-preview", "unavailable_after") {
			p.addMeta([]byte("robots"), value)
		}
	case equalFold(name, "link"):
		for entry := range bytes.SplitSeq(value, []byte("<")) {
			href, parameters, _ := bytes.Cut(entry, []byte(">"))
			if _, rel, found := bytes.Cut(parameters, []byte("rel=")); found {
				rel, _, _ = bytes.Cut(rel, []byte(";"))
				p.addRelation(href, bytes.Trim(rel, `", `))
			}
		}
	}
}

// addMeta applies a <meta> element.
func (p *page) addMeta(name, content []byte) {
	p.isNofollow = p.isNofollow || equalFold(name, "robots") && hasToken(content, "nofollow", "none")
}

// setBase applies a <base> element. Only the first counts.
func (p *page) setBase(href []byte) {
	if len(p.base) == 0 {
		p.base = append(p.base, href...)
	}
}

// addRelation applies a <link> element. Only the first canonical URL counts.
func (p *page) addRelation(href, rel []byte) {
	if len(p.canonical) == 0 && hasToken(rel, "canonical") {
		p.canonical = append(p.canonical, href...)
	}
}

// addLink applies an <a> or <area> element.
func (p *page) addLink(href, rel []byte) {
	isNofollow := len(rel) > 0 && hasToken(rel, "nofollow", "ugc", "sponsored")
	p.links = appendField(appendField(append(p.links, encodeBool(isNofollow)), href), nil)
	p.linkCount++
}

// setAnchor sets the text of the last link, at most once.
func (p *page) setAnchor(text string) {
	p.links = appendField(p.links[:len(p.links)-1], []byte(strings.Join(strings.Fields(text), " ")))
}

// A linkList holds a nofollow byte, a reference and an anchor text for each link.
type linkList []byte

// takeLink removes the first link.
func (l *linkList) takeLink() (href, anchor []byte, isNofollow bool) {
	isNofollow = (*l)[0] == 1
	href, rest := cutField((*l)[1:])
	anchor, *l = cutField(rest)
	return href, anchor, isNofollow
}

// appendProperties encodes the fields of p, apart from its links.
func (p *page) appendProperties(buffer []byte) []byte {
	buffer = binary.LittleEndian.AppendUint16(append(buffer, encodeBool(p.isHTML), encodeBool(p.isNofollow)), uint16(p.status))
	for _, field := range [...][]byte{p.url, p.location, p.base, p.canonical} {
		buffer = appendField(buffer, field)
	}
	return buffer
}

// decodePage is the inverse of [page.appendProperties], followed by any links. The result refers to data.
func decodePage(data []byte) (p page) {
	p.isHTML, p.isNofollow, p.status = data[0] == 1, data[1] == 1, int(binary.LittleEndian.Uint16(data[2:]))
	p.url, data = cutField(data[4:])
	p.location, data = cutField(data)
	p.base, data = cutField(data)
	p.canonical, p.links = cutField(data)
	return p
}

func encodeBool(value bool) byte {
	if value {
		return 1
	}
	return 0
}

func appendField(buffer, field []byte) []byte {
	return append(binary.AppendUvarint(buffer, uint64(len(field))), field...)
}

func cutField(data []byte) (field, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size:][length:]
}
