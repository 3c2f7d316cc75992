module github.com/surferrank/surfer/examples/crawler

go 1.27.0

require (
	github.com/gocolly/colly/v2 v2.3.0
	github.com/surferrank/surfer v0.0.0
	github.com/temoto/robotstxt v1.1.2
	golang.org/x/sync v0.25.0
)

require (
	github.com/PuerkitoBio/goquery v1.14.0 // indirect
	github.com/andybalholm/cascadia v1.3.6 // indirect
	github.com/antchfx/htmlquery v1.4.0 // indirect
	github.com/antchfx/xmlquery v1.6.0 // indirect
	github.com/antchfx/xpath v1.4.1 // indirect
	github.com/bits-and-blooms/bitset v1.30.3 // indirect
	github.com/edsrzf/mmap-go v1.2.0 // indirect
	github.com/gobwas/glob v0.2.3 // indirect; colly does not compile with v1
	github.com/golang/groupcache v0.0.0-20241129210726-2c02b8208cf8 // indirect
	github.com/golang/protobuf v1.5.4 // indirect
	github.com/james-bowman/sparse v0.0.0-20210729090128-1e6c7dd483e9 // indirect
	github.com/kennygrant/sanitize v1.2.4 // indirect
	github.com/klauspost/compress v1.21.1 // indirect
	github.com/nlnwa/whatwg-url v0.6.2 // indirect
	github.com/saintfish/chardet v0.0.0-20230101081208-5e3ef4b5456d // indirect
	github.com/zeebo/xxh3 v1.2.1 // indirect
	golang.org/x/net v0.65.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	gonum.org/v1/gonum v0.18.0 // indirect
	google.golang.org/appengine v1.6.8 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/surferrank/surfer => ../..
