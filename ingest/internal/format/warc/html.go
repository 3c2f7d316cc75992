package warc

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// maxAnchorSize limits the text that is collected for a link, in bytes.
const maxAnchorSize = 1 << 10

// An htmlScanner finds the tags that define links. It follows the tokenization rules of
// the HTML standard with scripting disabled, but builds no tokens: html.Tokenizer,
// against which it is fuzzed, is several times slower than decompression.
type htmlScanner struct {
	keepAnchors bool

	page       *page
	attributes [attributeCount][]byte // of the current tag; nil if absent
	isInLink   bool                   // the text of the last link is being collected
	anchor     []byte
	decoded    []byte
}

// The attributes that are read.
const (
	hrefAttribute = iota
	relAttribute
	nameAttribute
	contentAttribute
	attributeCount
)

// Classes of bytes.
const (
	spaceByte = 1 << iota
	slashByte
	closeByte
	equalsByte
)

var byteClasses = [256]uint8{' ': spaceByte, '\t': spaceByte, '\n': spaceByte, '\f': spaceByte, '\r': spaceByte, '/': slashByte, '>': closeByte, '=': equalsByte}

const nameEnd = spaceByte | slashByte | closeByte

// findClass returns the first index from i on whose byte is in class, or len(text).
func findClass(text []byte, i int, class uint8) int {
	for i < len(text) && byteClasses[text[i]]&class == 0 {
		i++
	}
	return i
}

// skipClass returns the first index from i on whose byte is not in class, or len(text).
func skipClass(text []byte, i int, class uint8) int {
	for i < len(text) && byteClasses[text[i]]&class != 0 {
		i++
	}
	return i
}

// findByte returns the first index of c from i on, or len(text).
func findByte(text []byte, i int, c byte) int {
	if offset := bytes.IndexByte(text[i:], c); offset >= 0 {
		return i + offset
	}
	return len(text)
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// equalFold reports whether text is word, which is in lower case, in any ASCII case.
func equalFold(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c != word[i] && (c-'A' >= 26 || c|0x20 != word[i]) {
			return false
		}
	}
	return true
}

// scan adds the links of a UTF-8 document to p.
func (s *htmlScanner) scan(text []byte, p *page) {
	s.page = p
	for i := 0; i < len(text); {
		start := i
		if text[i] != '<' {
			i = findByte(text, i, '<')
		}
		if s.isInLink && len(s.anchor) < maxAnchorSize {
			s.anchor = append(s.anchor, text[start:min(i, start+maxAnchorSize)]...)
		}
		if i+2 >= len(text) {
			break
		}
		switch c := text[i+1]; {
		case isLetter(c):
			i = s.scanStartTag(text, i+1)
		case c == '/' && isLetter(text[i+2]):
			end := findClass(text, i+3, nameEnd)
			if s.isInLink && equalFold(text[i+2:end], "a") {
				s.endAnchor()
			}
			i = s.scanAttributes(text, end, false) + 1
		case bytes.HasPrefix(text[i:], []byte("<!--")):
			i = skipComment(text, i+len("<!--"))
		case c == '!' || c == '?' || c == '/':
			i = findByte(text, i, '>') + 1
		default:
			i++
		}
	}
	s.endAnchor()
}

// scanStartTag reads the tag whose name is at start, and returns the index after it and any raw text.
func (s *htmlScanner) scanStartTag(text []byte, start int) int {
	i := findClass(text, start+1, nameEnd)
	name := text[start:i]
	kind := classifyElement(name)
	end := s.scanAttributes(text, i, kind >= linkElement)
	switch {
	case end == len(text) || kind == otherElement:
	case kind >= linkElement:
		s.addElement(kind)
	case text[end-1] != '/': // XHTML and SVG have empty elements like <script/>
		return skipRawText(text, end+1, name)
	}
	return end + 1
}

type elementKind uint8

// The kinds from linkElement on have attributes that are read.
const (
	otherElement elementKind = iota
	rawTextElement
	linkElement
	anchorElement
	areaElement
	baseElement
	metaElement
)

type element struct {
	name string
	kind elementKind
}

// elements is indexed by hashName, which has no collisions among them.
var elements = func() (table [256]element) {
	for name, kind := range map[string]elementKind{
		"a": anchorElement, "area": areaElement, "base": baseElement, "link": linkElement, "meta": metaElement,
		"script": rawTextElement, "style": rawTextElement, "textarea": rawTextElement, "title": rawTextElement, "xmp": rawTextElement,
		"iframe": rawTextElement, "noembed": rawTextElement, "noframes": rawTextElement, "plaintext": rawTextElement,
	} {
		table[hashName([]byte(name))] = element{name, kind}
	}
	return table
}()

func hashName(name []byte) byte { return name[0]&31 + 7*(name[len(name)-1]&31) + byte(len(name))<<5 }

func classifyElement(name []byte) elementKind {
	if candidate := &elements[hashName(name)]; equalFold(name, candidate.name) {
		return candidate.kind
	}
	return otherElement
}

// scanAttributes returns the index of the ">" that ends a tag, or len(text). With keep, it sets s.attributes.
func (s *htmlScanner) scanAttributes(text []byte, i int, keep bool) int {
	if keep {
		s.attributes = [attributeCount][]byte{}
	}
	for {
		i = skipClass(text, i, spaceByte|slashByte)
		if i == len(text) || text[i] == '>' {
			return i
		}
		nameStart := i
		i = findClass(text, i+1, nameEnd|equalsByte)
		name, value := text[nameStart:i], text[i:i]
		if i = skipClass(text, i, spaceByte); i < len(text) && text[i] == '=' {
			start := skipClass(text, i+1, spaceByte)
			if start < len(text) && (text[start] == '"' || text[start] == '\'') {
				i = findByte(text, start+1, text[start])
				value, i = text[start+1:i], min(i+1, len(text))
			} else {
				i = findClass(text, start, spaceByte|closeByte)
				value = text[start:i]
			}
		}
		if keep {
			for attribute, expected := range attributeNames {
				if equalFold(name, expected) && s.attributes[attribute] == nil {
					s.attributes[attribute] = value
				}
			}
		}
	}
}

var attributeNames = [attributeCount]string{"href", "rel", "name", "content"}

func (s *htmlScanner) addElement(kind elementKind) {
	href, rel := s.attributes[hrefAttribute], s.attributes[relAttribute]
	if kind == anchorElement || kind == areaElement {
		s.endAnchor()
	}
	switch {
	case kind == metaElement:
		s.page.addMeta(s.attributes[nameAttribute], s.attributes[contentAttribute])
	case href == nil:
	case kind == baseElement:
		s.page.setBase(s.decodeAttribute(href))
	case kind == linkElement:
		s.page.addRelation(s.decodeAttribute(href), rel)
	default:
		s.page.addLink(s.decodeAttribute(href), rel)
		s.isInLink = s.keepAnchors && kind == anchorElement
	}
}

func (s *htmlScanner) endAnchor() {
	if s.isInLink {
		s.page.setAnchor(html.UnescapeString(string(s.anchor)))
		s.isInLink, s.anchor = false, s.anchor[:0]
	}
}

// decodeAttribute replaces the character references in value. The result is valid until the next call.
func (s *htmlScanner) decodeAttribute(value []byte) []byte {
	if bytes.IndexByte(value, '&') < 0 {
		return value
	}
	s.decoded = s.decoded[:0]
	for rest := value; ; {
		before, after, found := bytes.Cut(rest, []byte("&"))
		s.decoded = append(s.decoded, before...)
		if !found {
			return s.decoded
		}
		s.decoded = append(s.decoded, '&')
		end := slices.IndexFunc(after, func(c byte) bool { return !isLetter(c) && c-'0' > 9 })
		if rest, found = bytes.CutPrefix(after, []byte("amp;")); !found && (end < 0 || after[end] != '=') {
			break // neither &amp; nor a query parameter
		}
	}
	// Unlike html.UnescapeString, the tokenizer applies the rules for attributes, which keep "&copy=1".
	tokenizer := html.NewTokenizer(strings.NewReader(`<a v="` + strings.ReplaceAll(string(value), `"`, "&#34;") + `">`))
	tokenizer.Next()
	_, value, _ = tokenizer.TagAttr()
	return value
}

// skipComment returns the index after the comment whose content is at start.
func skipComment(text []byte, start int) int {
	for i := findByte(text, start, '>'); i < len(text); i = findByte(text, i+1, '>') {
		if string(text[i-2:i]) == "--" || i-3 >= start && string(text[i-3:i]) == "--!" {
			return i + 1
		}
	}
	return len(text)
}

// skipRawText returns the index of the end tag of the element whose content is at i.
func skipRawText(text []byte, i int, name []byte) int {
	lowerName := elements[hashName(name)].name
	hasName := func(start int) bool {
		end := start + len(name)
		return end < len(text) && byteClasses[text[end]]&nameEnd != 0 && equalFold(text[start:end], lowerName)
	}
	if lowerName == "plaintext" {
		return len(text)
	}
	// Within "<!--" in a script, a nested <script> tag hides the next end tag.
	isEscaped, isNested := false, false
	for ; i < len(text); i++ {
		start := i
		i = findByte(text, i, '<')
		if isEscaped && bytes.Contains(text[start:i], []byte("-->")) {
			isEscaped, isNested = false, false
		}
		switch {
		case hasName(i+2) && text[i+1] == '/':
			if !isNested {
				return i
			}
			isNested = false
		case isEscaped:
			isNested = isNested || hasName(i+1)
		default:
			isEscaped = lowerName == "script" && bytes.HasPrefix(text[i:], []byte("<!--"))
		}
	}
	return len(text)
}
