package warc

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/surferrank/surfer/internal/sys/mmap"
)

// A capture is the index entry of a page in the spool.
type capture struct {
	url         xxh3.Uint128 // a hash of the normalized URL
	originalURL uint64       // of a revisit: url.Lo of the URL that it refers to
	digest      uint64
	date        int64
	contentHash uint64 // orders captures of one date independently of the input order
	own         pageLocation
	content     pageLocation // own, or for a revisit that of its original
	isSuccess   bool
	isRevisit   bool
	isHTML      bool
}

// A pageLocation is the range of an encoded page in the spool.
type pageLocation struct {
	offset                          int64
	propertiesSize, size, linkCount uint32
}

// A spool is a temporary file that holds pages until it is known which captures are the latest.
type spool struct {
	file *os.File
	size atomic.Int64
}

// readPage reads a page into buffer, which it grows.
func (s *spool) readPage(location pageLocation, withLinks bool, buffer *[]byte) (page, error) {
	size := location.propertiesSize
	if withLinks {
		size = location.size
	}
	*buffer = slices.Grow((*buffer)[:0], int(size))[:size]
	if _, err := s.file.ReadAt(*buffer, location.offset); err != nil {
		return page{}, mmap.WrapTempError(err)
	}
	return decodePage(*buffer), nil
}

// addCapture keeps the page of the last record, unless it says nothing about the content of its URL.
func (r *extentReader) addCapture() error {
	const partialContent, notModified = 206, 304
	h, p := &r.header, &r.page
	if p.status == 0 || p.status == partialContent || p.status == notModified {
		return nil
	}
	if p.isRedirect() {
		r.redirects.SetBase(p.url)
		if r.buffer = r.redirects.Resolve(r.buffer, p.location); bytes.Equal(r.buffer, p.url) {
			return nil // it sets a cookie, or corrects the spelling
		}
	}
	date, err := h.parseDate()
	if err != nil {
		return err
	}
	c := capture{url: xxh3.Hash128(p.url), digest: h.digest, date: date, isSuccess: p.isSuccess(), isHTML: p.isHTML}
	if c.isRevisit = c.isSuccess && h.recordType == "revisit"; c.isRevisit {
		r.buffer = r.resolver.Resolve(r.buffer, h.originalURI)
		c.originalURL = xxh3.Hash128(r.buffer).Lo
	}
	start := len(r.pending)
	r.pending = p.appendProperties(r.pending)
	c.own = pageLocation{int64(start), uint32(len(r.pending) - start), uint32(len(r.pending) + len(p.links) - start), uint32(p.linkCount)}
	c.contentHash = xxh3.Hash(r.pending[start:])
	for links := p.links; len(links) > 0; {
		href, _, isNofollow := links.takeLink() // anchors are not always read, so they must not affect the order
		c.contentHash = xxh3.HashSeed(href, c.contentHash+uint64(encodeBool(isNofollow)))
	}
	r.pending, r.captures = append(r.pending, p.links...), append(r.captures, c)
	return nil
}

// flush moves the pending pages to the spool.
func (r *extentReader) flush() error {
	size := int64(len(r.pending))
	offset := r.spool.size.Add(size) - size
	_, err := r.spool.file.WriteAt(r.pending, offset)
	for ; r.spooled < len(r.captures); r.spooled++ {
		c := &r.captures[r.spooled]
		c.own.offset += offset
		c.content = c.own
	}
	r.pending = r.pending[:0]
	return mmap.WrapTempError(err)
}

// compareCaptures orders captures by date. At equal dates, a success is the later.
func compareCaptures(a, b *capture) int {
	return cmp.Or(cmp.Compare(a.date, b.date), cmp.Compare(encodeBool(a.isSuccess), encodeBool(b.isSuccess)), cmp.Compare(a.contentHash, b.contentHash), cmp.Compare(a.digest, b.digest))
}

// resolveRevisits gives each revisit the content of the capture with its digest, or else
// of the latest earlier capture of the URL that it refers to. It removes the revisits whose
// original is not in the input, and counts those of them that are HTML.
func resolveRevisits(captures []capture) (resolved []capture, missingCount int) {
	originals := map[uint64][]*capture{} // by digest and by URL; only the keys that revisits need
	for _, c := range captures {
		if c.isRevisit {
			originals[c.digest], originals[c.originalURL] = nil, nil
		}
	}
	delete(originals, 0)
	for i := range captures {
		c := &captures[i]
		for _, key := range [...]uint64{c.digest, c.url.Lo} {
			if candidates, isNeeded := originals[key]; isNeeded && c.isSuccess && !c.isRevisit {
				originals[key] = append(candidates, c)
			}
		}
	}
	for _, candidates := range originals {
		slices.SortFunc(candidates, compareCaptures)
	}
	for i := range captures {
		c := &captures[i]
		if !c.isRevisit {
			continue
		}
		candidates := originals[c.digest]
		if len(candidates) == 0 {
			candidates = originals[c.originalURL]
			candidates = candidates[:sort.Search(len(candidates), func(k int) bool { return candidates[k].date > c.date })]
		}
		if len(candidates) > 0 {
			original := candidates[len(candidates)-1]
			c.content, c.isHTML, c.isRevisit = original.own, original.isHTML, false
		} else if c.isHTML {
			missingCount++
		}
	}
	return slices.DeleteFunc(captures, func(c capture) bool { return c.isRevisit }), missingCount
}

// selectLatest returns the latest capture of each URL, in input order.
func selectLatest(captures []capture) []capture {
	latest := make(map[xxh3.Uint128]int, len(captures))
	for i := range captures {
		if other, found := latest[captures[i].url]; !found || compareCaptures(&captures[i], &captures[other]) > 0 {
			latest[captures[i].url] = i
		}
	}
	selected := captures[:0]
	for i, c := range captures {
		if latest[c.url] == i {
			selected = append(selected, c)
		}
	}
	return selected
}
